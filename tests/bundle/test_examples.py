"""The shipped measurements still follow from their own logs."""

import pytest

from shakedown.core.paths import PROJECT


@pytest.mark.slow
@pytest.mark.parametrize(("example", "launches"), [("h100", 106), ("h100-h200", 23)])
def test_an_examples_bundle_verifies(shakedown, tmp_path, example, launches):
    bundle = tmp_path / "example.tar.gz"
    shakedown("bundle", PROJECT / "examples" / example / "results.sqlite", "--output", bundle)
    assert f"measured launches: {launches}," in shakedown("verify", bundle)
