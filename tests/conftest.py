import os

import pytest


def pytest_runtest_setup(item):
    if item.get_closest_marker("application") and not os.environ.get("SHAKEDOWN_ALL_TESTS"):
        pytest.skip("it runs under tests/run --all")
