"""The transformer's program on CPUs: what it counts, and that its checks can fail."""

import statistics

import pytest

from kernels.building import assert_right, failed_checks
from support.transformer import CACHE, GRADIENTS, SERVED, TRAINED, ran

pytestmark = [pytest.mark.slow, pytest.mark.long]

MULTIPLIED = 2 * 256 * (512 + 256 + 3 * 768) + 256 * 1024
# The fault, its case, the ranks, and a check that must notice.
FAULTS = {
    "no update": (
        ("trainer.py", "self._optimizer.step()", "pass"),
        TRAINED,
        1,
        "the loss on a repeated batch",
    ),
    "a rank's gradients doubled": (
        ("trainer.py", "loss.backward()", "(loss * (1 + self._world.rank)).backward()"),
        TRAINED | {"shards": 2},
        2,
        GRADIENTS,
    ),
    "wrong position": (
        ("generator.py", "self.turns[position, None]", "self.turns[position - 1, None]"),
        SERVED,
        1,
        CACHE,
    ),
}


def test_what_a_step_counts(tmp_path):
    printed = ran(tmp_path, [TRAINED, SERVED])
    assert_right(printed)
    trained, served = ({n: s.samples[0] for n, s in c.metrics.items()} for c in printed.cases)
    assert 1e9 * trained["flops"] / trained["rate"] == pytest.approx(
        6 * (MULTIPLIED + 2 * 256 * 64)
    )
    cache = 2 * 2 * 2 * 128 * 71.5  # layers, sequences, keys and values, and their mean length
    assert 1e9 * served["bandwidth"] / served["rate"] * 2 == pytest.approx(4 * (MULTIPLIED + cache))
    assert "communication" not in trained


@pytest.mark.parametrize(("ranks", "shards"), [(2, [2]), (4, [4, 2])])
def test_several_ranks_agree_with_one(tmp_path, ranks, shards):
    cases = [TRAINED | {"shards": n, "recompute": "on" if n < ranks else "off"} for n in shards]
    for line in ran(tmp_path, cases, ranks=ranks).cases:
        errors = [check.error for check in line.checks if "against one rank's" in check.what]
        assert len(errors) == 2
        assert max(errors) < 1e-5
        rate = line.metrics["rate"]
        assert statistics.median(1 / each for each in rate.samples) * ranks * 128 == pytest.approx(
            rate.step_seconds
        )
        assert 0 < line.metrics["communication"].samples[0] < 100


def test_a_slow_rank_is_named_and_not_taken_for_communication(tmp_path):
    line = "self._optimizer.step()"
    fault = "trainer.py", line, f"{line}; __import__('time').sleep(0.5 * self._world.rank)"
    [slowed] = ran(tmp_path, [TRAINED | {"shards": 2}], fault, ranks=2).cases
    assert slowed.notes["slowest_rank"] == 1
    assert slowed.metrics["rank_lag"].samples[0] > 100
    assert slowed.metrics["communication"].samples[0] < 50


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_mistake_has_no_figure(tmp_path, name):
    fault, case, ranks, check = FAULTS[name]
    [line] = ran(tmp_path, [case], fault, ranks=ranks).cases
    assert check in failed_checks(line)
