"""Which reasons for a failed launch may be the hardware's doing."""

from types import SimpleNamespace

import pytest

from shakedown.analysis.failures import ran_and_failed
from shakedown.measure.protocol import Check
from shakedown.measure.validation import failed_check


@pytest.mark.parametrize(
    ("said", "counts"),
    [
        ("Unable to connect to the peer 10.1.0.5 on port 1024: Permission denied", True),
        ("connect(fd=23, dest_addr=10.1.0.5:4711) failed: Permission denied", True),
        ("/scratch/input.dat: Permission denied", False),
        ("licence: cannot connect to 10.1.0.9: Permission denied", False),
    ],
)
def test_a_refused_peer_is_a_fault_and_a_refused_file_is_not(said, counts):
    row = SimpleNamespace(status="failed", reason=f"it exited with status 1: {said}")
    assert ran_and_failed(row) == counts


def is_fault(reason):
    return ran_and_failed(SimpleNamespace(status="invalid", reason=reason))


def test_a_check_of_how_it_ran_blames_no_hardware_and_hides_no_wrong_answer():
    late, wrong = Check("the lost time", 8, 3, of_setup=True), Check("the residual", 1, 0.2)
    assert failed_check([late]).startswith("it did not run as planned")
    assert not is_fault(failed_check([late]))
    assert is_fault(failed_check([late, wrong]))


def test_nor_does_one_that_an_earlier_version_stored_as_a_wrong_answer():
    what = "the time that ExecutionTime left out, in s"
    assert not is_fault(f"wrong answer in '{what}': the error is 7.64, and the tolerance 3.5")
