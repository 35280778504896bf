"""What must hold for the value and interval of any launches."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shakedown.estimates import estimate

rates = st.lists(st.floats(1e-3, 1e9), min_size=2, max_size=12)
anything = st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=12)


def ends(figure):
    return figure.low, figure.value, figure.high


@given(rates | anything, st.randoms())
def test_the_value_lies_among_the_launches_in_any_order_and_within_its_interval(values, chance):
    figure = estimate(values)
    assert min(values) <= figure.value <= max(values)
    assert -math.inf < figure.low <= figure.value <= figure.high < math.inf
    assert estimate(chance.sample(values, len(values))) == figure


@given(rates, st.floats(1e-6, 1e6))
def test_a_change_of_unit_or_from_rate_to_time_changes_no_conclusion(values, factor):
    figure = ends(estimate(values))
    scaled, inverse = ([f(value) for value in values] for f in (factor.__mul__, factor.__truediv__))
    assert ends(estimate(scaled)) == pytest.approx(
        [factor * end for end in figure], rel=1e-9, abs=0
    )
    assert ends(estimate(inverse))[::-1] == pytest.approx(
        [factor / end for end in figure], rel=1e-9, abs=0
    )


@given(rates.filter(lambda values: max(values) > 1.001 * min(values)), st.floats(0.5, 0.95))
def test_the_interval_is_students_on_the_logarithms(values, confidence):
    test = stats.ttest_1samp([math.log(value) for value in values], 0)
    low, high = map(math.exp, test.confidence_interval(confidence))
    expected = (low, stats.gmean(values), high)
    assert ends(estimate(values, confidence)) == pytest.approx(expected, rel=1e-6, abs=0)


@given(st.floats(0, 1e100), st.integers(2, 9))
def test_launches_that_agree_give_their_very_value(value, launches):
    assert ends(estimate([value] * launches)) == (value, value, value)
