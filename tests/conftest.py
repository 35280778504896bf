import os

import pytest

from shakedown.cli.main import main


@pytest.fixture
def shakedown(capsys):
    def command(*words, status=0):
        found = main([str(word) for word in words])
        output = "".join(capsys.readouterr())
        assert found == status, output
        return output

    return command


def pytest_runtest_setup(item):
    if item.get_closest_marker("application") and not os.environ.get("SHAKEDOWN_ALL_TESTS"):
        pytest.skip("it runs under tests/run --all")
