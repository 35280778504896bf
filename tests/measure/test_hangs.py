"""Launches that reach their time limit."""

import os

import pytest

from shakedown.measure import processes
from shakedown.measure.outcomes import hung_at_start
from shakedown.measure.processes import ProcessResult, run_together


@pytest.mark.parametrize(
    ("copies", "expected"),
    [
        ([(None, "")], True),
        ([(None, "a warning\n"), (0, "SHAKEDOWN started {}\n")], True),
        ([(None, "SHAKEDOWN started {}\n")], False),
        ([(None, ""), (139, "")], False),
        ([(0, "")], False),
    ],
)
def test_a_hang_in_starting_is_told_from_one_at_work(copies, expected):
    assert hung_at_start([ProcessResult(*each, "") for each in copies]) == expected


def test_launchers_that_are_slow_to_end_are_waited_for_together(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_GRACE_SECONDS", 2)
    # Each ends only once the other has been asked to.
    script = "trap 'touch $0; until [ -e $1 ]; do sleep 0.05; done; echo ended; exit' TERM"
    one, other = str(tmp_path / "one"), str(tmp_path / "other")
    commands = [
        ["sh", "-c", f"{script}; sleep 60 & wait", *own] for own in [(one, other), (other, one)]
    ]
    results = run_together(commands, os.environ, 0.5)
    assert [(each.status, each.stdout) for each in results] == [(None, "ended\n")] * 2
