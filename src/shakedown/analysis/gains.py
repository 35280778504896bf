"""Whether one system's gain over another follows that of its memory or of its arithmetic."""

import math
from dataclasses import dataclass
from typing import Literal

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.overall_rankings import mean_ratio
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import Ranking, is_tie

Follows = Literal["memory", "arithmetic", "both", "neither"]
_APART = 1.1  # ratios that are closer cannot tell the two causes apart
_NEAR = 0.3  # of the way from one of the two ratios to the other
_SAME = 1.05
CLOSE = 3  # margins, within which a gap that no interval confirms is called close


@dataclass(frozen=True)
class Code:
    """A benchmark, or those of its works that follow one limit."""

    rankings: list[Ranking]
    whole: list[Ranking]  # all of the benchmark's
    ratios: list[float]  # of each work
    follows: Follows


@dataclass(frozen=True)
class Gains:
    memory: float  # the ratio in a test of memory bandwidth
    arithmetic: float  # the ratio in matrix products
    codes: list[Code]  # the other benchmarks
    margin: float
    products: list[float]  # the ratio in each precision, whose mean is `arithmetic`

    def is_steady(self, *ratios: float) -> bool:
        return all(is_tie(Ratio(ratio), CLOSE * self.margin) for ratio in ratios)

    @property
    def changed(self) -> Follows:
        """The resource that moved the more."""
        is_memory = abs(math.log(self.memory)) > abs(math.log(self.arithmetic))
        return "memory" if is_memory else "arithmetic"

    @property
    def unchanged(self) -> Follows:
        return "arithmetic" if self.changed == "memory" else "memory"

    @property
    def change(self) -> float:
        return self.memory if self.changed == "memory" else self.arithmetic

    @property
    def is_other_level(self) -> bool:
        ratios = self.products if self.changed == "memory" else [self.memory]
        return all(is_tie(Ratio(ratio), self.margin) for ratio in ratios)

    @property
    def bound(self) -> list[Code]:
        return [code for code in self.codes if code.follows == self.changed]

    @property
    def is_one_change(self) -> bool:
        """Whether just one resource changed, and a code, if any ran, went with it."""
        is_one = self.is_steady(self.memory) != self.is_steady(self.arithmetic)
        return is_one and bool(self.bound or not self.codes)


def gains(rankings: list[Ranking], system: str, baseline: str, margin: float) -> Gains | None:
    """None without both tests, if they gain alike, or if the codes that ran follow neither."""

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

    def follows(own: list[Ranking]) -> Follows:
        alike = [one for one in products if precision(one) in map(precision, own)]
        return _follows(ratio(own), memory, ratio(alike or products))

    codes: list[Code] = []
    for benchmark, whole in grouped(rankings, lambda one: one.benchmark).items():
        if benchmark not in tests:
            # A mean of works with unlike limits would describe none of them.
            ratios = [ratio([one]) for one in whole]
            is_split = max(ratios) / min(ratios) >= _APART
            parts = grouped(whole, lambda one: follows([one])).values() if is_split else [whole]
            for own in parts:
                kind = follows(own[:1] if is_split else own)
                codes.append(Code(own, whole, [ratio([one]) for one in own], kind))
    is_telling = abs(math.log(memory / arithmetic)) >= math.log(_APART)
    is_explained = not codes or any(code.follows in ("memory", "arithmetic") for code in codes)
    found = Gains(memory, arithmetic, codes, margin, [ratio([one]) for one in products])
    return found if is_telling and is_explained else None


def _follows(ratio: float, memory: float, arithmetic: float) -> Follows:
    gap = math.log(memory / arithmetic)
    if abs(gap) < math.log(_APART):
        return "neither"

    def is_near(resource: float) -> bool:
        # A code may miss a part of a large change, but should keep to what hardly changed.
        reach = max(_NEAR * abs(math.log(resource)), math.log(_SAME))
        return abs(math.log(ratio / resource)) <= min(reach, _NEAR * abs(gap))

    if is_near(arithmetic):
        return "arithmetic"
    if is_near(memory):
        return "memory"
    return "both" if 0 < math.log(ratio / arithmetic) / gap < 1 else "neither"
