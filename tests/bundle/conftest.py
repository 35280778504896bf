from types import SimpleNamespace

import pytest

from support.bundles import FORMAT_1, unpacked


@pytest.fixture
def results(tmp_path):
    """An unpacked bundle, which is also a results folder."""
    folder = unpacked(FORMAT_1, tmp_path / "results")
    [run] = folder.glob("raw/*")
    return SimpleNamespace(
        folder=folder,
        db=folder / "results.sqlite",
        run=run,
        log=min(run.glob("launches/stream-*/*/1-1.out")),
    )
