"""Which reasons for a failed launch may be the hardware's doing."""

from types import SimpleNamespace

import pytest

from shakedown.analysis.failures import ran_and_failed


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
