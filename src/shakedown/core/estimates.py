"""From the launches of a case to its value and interval."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None


@lru_cache
def t_quantile(confidence: float, degrees_of_freedom: float) -> float:
    """The multiple of the standard error that spans a two-sided interval."""
    from scipy.special import stdtrit  # only here, since every node's agent imports this module

    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def stage_confidence(stages: int) -> float:
    """The level at which the intervals of all stages hold together with 95% confidence.

    They are repeated confidence intervals, so any rule may decide whether the next stage runs.
    """
    return 1 - 0.05 / stages


def estimate(launch_values: Sequence[float], confidence: float = 0.95) -> Estimate:
    """The geometric mean, with Student's t interval on the logarithms.

    One launch has no interval. Counts can be zero and have no logarithm, so a series with a
    value that is not positive gets the arithmetic mean and its interval.
    """
    least, most = min(launch_values), max(launch_values)
    if least == most:  # through logarithms, 34 would come back as 34.00000000000001
        return Estimate(least, least, least) if len(launch_values) > 1 else Estimate(least)
    geometric = least > 0
    points = [math.log(value) for value in launch_values] if geometric else launch_values
    centre, count = statistics.fmean(points), len(points)
    standard_error = math.dist(points, [centre] * count) / math.sqrt(count * (count - 1))
    reach = t_quantile(confidence, count - 1) * standard_error
    bounds = (centre, centre - reach, centre + reach)
    value, low, high = (math.exp(min(bound, 700)) if geometric else bound for bound in bounds)
    value = min(max(value, least), most)
    return Estimate(value, min(low, value), max(high, value))
