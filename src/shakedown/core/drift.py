"""Whether a series of speeds has fallen, beyond what its scatter explains."""

import math
import statistics
from collections.abc import Sequence

from shakedown.core.estimates import t_quantile

_WARM_UP_SECONDS = 1800  # or a quarter of a shorter series
_FEWEST_A_QUARTER = 3
_TRIMMED = 0.2  # at each end, so that one odd launch decides nothing
_WIDEST = math.log(1.1)  # an interval that reaches further could hide a loss that matters


def drift_of(series: Sequence[tuple[float, float]], risk: float) -> float | None:
    """The share of speed lost from the first quarter after warming up to the last.

    It is 0 unless Yuen's one-sided test on the logarithms shows a loss at that risk, and None
    if the series of times and speeds is too short or too scattered to tell.
    """
    warm = min(_WARM_UP_SECONDS, series[-1][0] / 4)
    logs = [math.log(speed) for time, speed in series if time >= warm and speed > 0]
    if (count := len(logs) // 4) < _FEWEST_A_QUARTER:
        return None
    (early, first), (late, last) = _trimmed(logs[:count]), _trimmed(logs[-count:])
    # The fewer degrees of freedom of one side, which errs towards seeing no drift.
    freedom = count - 2 * int(_TRIMMED * count) - 1
    reach = t_quantile(1 - 2 * risk, freedom) * math.sqrt(first + last)
    if early - late > reach:
        return 1 - math.exp(late - early)
    return 0.0 if early - late + reach <= _WIDEST else None


def _trimmed(values: list[float]) -> tuple[float, float]:
    """The trimmed mean, and the square of its standard error."""
    cut = int(_TRIMMED * len(values))
    kept = sorted(values)[cut : len(values) - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    spread = math.dist(winsorized, [statistics.fmean(winsorized)] * len(values)) ** 2
    return statistics.fmean(kept), spread / (len(kept) * (len(kept) - 1))
