"""Whether one system's gain over another follows that of its memory or of its arithmetic."""

import math
from dataclasses import dataclass
from typing import Literal

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.overall_rankings import mean_ratio
from shakedown.analysis.rankings import Ranking

Follows = Literal["memory", "arithmetic", "both", "neither"]
_APART = 1.1  # ratios that are closer cannot tell the two causes apart
_NEAR = 0.3  # of the way from one of the two ratios to the other
_CLOSE = 1.05


@dataclass(frozen=True)
class Gains:
    memory: float  # the ratio in a test of memory bandwidth
    arithmetic: float  # the ratio in matrix products
    codes: dict[Follows, dict[str, float]]  # the other benchmarks' ratios


def gains(rankings: list[Ranking], system: str, baseline: str) -> Gains | None:
    """None without both tests and another benchmark, or if the two tests gain alike."""

    def reference(ranking: Ranking) -> str | None:
        return ranking.entries[0].row.metric_info.reference

    def precision(ranking: Ranking) -> object:
        return ranking.entries[0].row.settings.get("precision")

    def ratio(own: list[Ranking]) -> float:
        return mean_ratio(own, system, baseline).value

    # A GPU's memory explains nothing of a code that ran on the CPUs.
    is_on_gpus = any(one.is_on_gpus for one in rankings)
    rankings = [one for one in rankings if one.is_on_gpus == is_on_gpus]
    streams = [one for one in rankings if reference(one) == "triad"]
    products = [one for one in rankings if reference(one) == "matrix_product"]
    products = products or [one for one in rankings if reference(one) == "dense_solve"]
    if not (streams and products):
        return None
    memory, arithmetic = ratio(streams), ratio(products)
    tests = {one.benchmark for one in (*streams, *products)}
    codes: dict[Follows, dict[str, float]] = {}
    for benchmark, own in grouped(rankings, lambda one: one.benchmark).items():
        if benchmark not in tests:
            alike = [one for one in products if precision(one) in map(precision, own)]
            follows = _follows(ratio(own), memory, ratio(alike or products))
            codes.setdefault(follows, {})[benchmark] = ratio(own)
    is_telling = abs(math.log(memory / arithmetic)) >= math.log(_APART)
    explained = codes.keys() & {"memory", "arithmetic"}
    return Gains(memory, arithmetic, codes) if is_telling and explained else None


def _follows(ratio: float, memory: float, arithmetic: float) -> Follows:
    gap = math.log(memory / arithmetic)
    if abs(gap) < math.log(_APART):
        return "neither"

    def is_near(resource: float) -> bool:
        # A code may miss a part of a large change, but should keep to what hardly changed.
        reach = max(_NEAR * abs(math.log(resource)), math.log(_CLOSE))
        return abs(math.log(ratio / resource)) <= min(reach, _NEAR * abs(gap))

    if is_near(arithmetic):
        return "arithmetic"
    if is_near(memory):
        return "memory"
    return "both" if 0 < math.log(ratio / arithmetic) / gap < 1 else "neither"
