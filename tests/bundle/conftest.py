from types import SimpleNamespace

import pytest

from shakedown.cli.main import main
from support.bundles import FORMAT_1, unpacked


@pytest.fixture
def shakedown(capsys):
    def command(*words, status=0):
        found = main([str(word) for word in words])
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return command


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
