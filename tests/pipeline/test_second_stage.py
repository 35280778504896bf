"""The false-verdict rate of more launches for a close result, in a seeded simulation."""

import random
from collections import Counter

import pytest

from shakedown.acceptance.checks import check_of
from shakedown.acceptance.limits import limit_of
from shakedown.core.estimates import estimate, stage_confidence
from shakedown.pipeline.review import is_close

TRIALS, LIMIT = 10_000, limit_of(1, None, "")
NOMINAL = 0.025  # of either false verdict, by one 95% interval


def verdicts(true_value, stages, confidence):
    """The share of each verdict against a limit of 1, where launches scatter by 2%."""
    draw, found = random.Random(1), Counter()
    for _ in range(TRIALS):
        launches = [true_value * draw.lognormvariate(0, 0.02) for _ in range(stages[-1])]
        for count in stages:
            so_far = estimate(launches[:count], confidence)
            if not is_close(so_far, 1):
                break
        found[check_of([], so_far, LIMIT).verdict] += 1 / TRIALS
    return found


@pytest.mark.parametrize("stages", [(3, 9), (5, 15)])
def test_at_the_limit_two_stages_err_no_more_often_than_one(stages):
    found = verdicts(1, stages, stage_confidence(2))
    assert max(found["pass"], found["fail"]) < NOMINAL + 0.003  # twice the simulation's error


def test_two_ordinary_intervals_would_err_nearly_twice_as_often():
    assert verdicts(1, (3, 9), stage_confidence(1))["pass"] > 1.6 * NOMINAL


def test_the_second_stage_settles_a_result_three_per_cent_from_its_limit():
    one, two = (
        verdicts(1.03, (3,), stage_confidence(1)),
        verdicts(1.03, (3, 9), stage_confidence(2)),
    )
    assert one["pass"] < 0.35 < 0.9 < two["pass"]
