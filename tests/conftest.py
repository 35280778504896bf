import os
import sys
from pathlib import Path

import pytest

from shakedown.cli.main import main
from support.slurm import cluster_obstacle, slurm_site

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Under --runtime host, since the machine's own python3 may lack what that needs.
os.environ.setdefault("SHAKEDOWN_PYTHON", sys.executable)


@pytest.fixture(scope="session")
def logs():
    """Other people's logs, which may not be redistributed, so they lie beside the checkout."""
    if not (SHARED / "logs").is_dir():
        pytest.skip("there is no collection of real logs")
    return SHARED / "logs"


@pytest.fixture
def shakedown(capsys):
    def command(*words, status=0):
        found = main([str(word) for word in words])
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return command


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if obstacle := cluster_obstacle():
        pytest.skip(obstacle)
    with slurm_site(tmp_path_factory.getbasetemp()) as started:
        yield started


@pytest.fixture
def four_nodes(tmp_path):
    """A larger site, for this test alone."""
    if obstacle := cluster_obstacle():
        pytest.skip(obstacle)
    with slurm_site(tmp_path, nodes=4) as started:
        yield started


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if {"cluster", "four_nodes"} & set(item.fixturenames):
            item.add_marker("site")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not os.environ.get("SHAKEDOWN_ALL_TESTS"):
        pytest.skip("it runs under tests/run --all")
