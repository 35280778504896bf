from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


@pytest.fixture(scope="session")
def logs():
    """Other people's logs, which may not be redistributed, so they lie beside the checkout."""
    if not (SHARED / "logs").is_dir():
        pytest.skip("there is no collection of real logs")
    return SHARED / "logs"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "results.sqlite"
