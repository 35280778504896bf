"""The test for drift, on synthetic series."""

import random

import pytest

from shakedown.core.drift import drift_of

RISK = 0.01


def day(speed, rounds=144):
    return [(600.0 * n, speed(n)) for n in range(rounds)]


@pytest.mark.parametrize("rounds", [16, 40, 144])
def test_scatter_alone_shows_drift_no_more_often_than_the_risk(rounds):
    noise = random.Random(rounds)
    found = [drift_of(day(lambda _: noise.gauss(1, 0.01), rounds), RISK) for _ in range(1000)]
    assert sum(map(bool, found)) <= 1.5 * RISK * 1000


def test_warming_up_and_a_few_slow_launches_are_no_drift():
    assert drift_of(day(lambda n: 1.2 if n < 3 else 0.5 if n in (130, 141) else 1), RISK) == 0


def test_a_loss_is_measured_and_a_gain_is_none():
    assert drift_of(day(lambda n: 0.9 if n > 72 else 1), RISK) == pytest.approx(0.1)
    assert drift_of(day(lambda n: 1.1 if n > 72 else 1), RISK) == 0


def test_too_few_or_too_scattered_launches_do_not_show_steadiness():
    noise = random.Random(1)
    assert drift_of(day(lambda _: 1, 8), RISK) is None
    assert drift_of(day(lambda _: noise.lognormvariate(0, 0.5)), 1e-6) is None
