"""Systems over all the work that they share, and what could not be compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import geometric_mean
from typing import Literal, get_args

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.entries import Entry, Unfit, is_rankable, is_rated_at_any_size
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import (
    SPEED_UNITS,
    Ranking,
    Unit,
    baseline_among,
    is_tie,
    problem_size,
    rankings,
    speed_entries,
)
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.model.dataset import Result

Reason = Unfit | Literal["no value", "alone", "other work", "other device", "uncounted", "part"]
_DEEPER = 3  # times as much work in common, for which systems are left out of the mean
_FIELD, _STRAY = 5, 5  # systems, and the ratio of the last but one to the last


def mean_ratio(own: Sequence[Ranking], system: str, baseline: str) -> Ratio:
    """The geometric mean, in which each benchmark weighs the same. Only one has an interval."""
    if len(own) == 1:
        return own[0].ratio(system, baseline)
    means = (
        geometric_mean(one.of(system).merit / one.of(baseline).merit for one in same)
        for same in grouped(own, lambda one: one.benchmark).values()
    )
    return Ratio(geometric_mean(means))


def fewest_of_each_work(every: list[Ranking]) -> list[Ranking]:
    """Each work's ranking on the fewest nodes or GPUs, where the devices alone decide it."""
    works = grouped(every, lambda one: one.work).values()
    return [min(own, key=lambda one: one.count or 0) for own in works]


@dataclass(frozen=True)
class OverallRanking:
    """The rankings by one unit in which all of a set of systems took part."""

    unit: Unit
    baseline: str
    at_every_count: list[Ranking]
    partial: list[Ranking]  # those with other systems, or without some of these
    margin: float

    @cached_property
    def main(self) -> list[Ranking]:
        return fewest_of_each_work(self.at_every_count)

    @cached_property
    def systems(self) -> list[str]:
        """The best first."""
        return sorted(self.main[0].systems, key=lambda name: (-self.ratio(name).value, name))

    @property
    def benchmarks(self) -> list[str]:
        return list(dict.fromkeys(one.benchmark for one in self.main))

    @property
    def rows(self) -> list[Result]:
        return [entry.row for one in self.at_every_count for entry in one.entries]

    @property
    def is_without_gpus(self) -> bool:
        """Whether systems that have GPUs are compared on their CPUs alone."""
        entries = [entry for one in self.main for entry in one.entries]
        return any(e.has_gpus for e in entries) and not any(e.is_on_gpus for e in entries)

    @property
    def has_unequal_gpus(self) -> bool:
        return any(len({entry.gpus for entry in one.entries} - {0}) > 1 for one in self.main)

    @property
    def stray(self) -> str | None:
        """The last of a field, if it is so far behind that its run is in doubt."""
        *_, before, last = self.systems
        is_far = len(self.systems) >= _FIELD and self.ratio(before, last).value > _STRAY
        return last if is_far else None

    def ratio(self, system: str, baseline: str | None = None) -> Ratio:
        return mean_ratio(self.main, system, baseline or self.baseline)

    @cached_property
    def places(self) -> list[list[str]]:
        return places(self.systems, self.main, self.margin)


def places(systems: list[str], own: Sequence[Ranking], margin: float) -> list[list[str]]:
    """The ordered systems in groups, each of which ties with its first."""
    groups: list[list[str]] = []
    for system in systems:
        if groups and is_tie(mean_ratio(own, system, groups[-1][0]), margin):
            groups[-1].append(system)
        else:
            groups.append([system])
    return groups


@computed_once
def overall_rankings(context: Analysis) -> list[OverallRanking]:
    """At most one for each unit, the one to lead with first."""
    by_unit = grouped(rankings(context), lambda one: one.unit)
    by_unit["node"] = [one for one in by_unit.get("node", []) if not repeats_by_gpu(one)]
    found = [_overall(own, context) for unit in get_args(Unit) if (own := by_unit.get(unit))]

    def extent(one: OverallRanking) -> tuple[bool, float]:
        if one.unit not in SPEED_UNITS:
            return False, 0
        return True, (len(one.systems) - 1) * len(one.benchmarks) / (
            4 if one.is_without_gpus else 1
        )

    found.sort(key=extent, reverse=True)
    by_gpu = next((one for one in found if one.unit == "gpu"), None)
    if by_gpu and found[0].has_unequal_gpus and _covers_half(by_gpu, found[0]):
        return [by_gpu, *(one for one in found if one is not by_gpu)]
    return found


def _covers_half(part: OverallRanking, whole: OverallRanking) -> bool:
    """Whether it has the leader, and half of the systems and of the benchmarks."""
    sizes = (len(part.systems) / len(whole.systems), len(part.benchmarks) / len(whole.benchmarks))
    return whole.systems[0] in part.systems and min(sizes) >= 0.5


def repeats_by_gpu(ranking: Ranking) -> bool:
    """Whether it is of nodes that all have as many GPUs."""
    counts = {(entry.node_gpus, entry.nodes) for entry in ranking.entries}
    return (
        ranking.unit == "node" and len(counts) == 1 and all(entry.gpus for entry in ranking.entries)
    )


def _overall(every: list[Ranking], context: Analysis) -> OverallRanking:
    """Of the most systems that share any work, unless fewer share far more."""

    def shared(systems: frozenset[str]) -> list[Ranking]:
        own = [one.among(set(systems)) for one in every if systems <= one.systems]
        own = [one for one in own if one.unscaled == systems] or own
        # Each benchmark is taken on GPUs if it ran there, and by the meter that saw most of it.
        chosen: list[Ranking] = []
        for same in grouped(own, lambda one: one.benchmark).values():
            kinds = grouped(same, lambda one: (one.bars_gpus, one.entries[0].meter))
            preferred = max(kinds.values(), key=_preference)
            chosen += preferred
        return chosen

    def depth(systems: frozenset[str]) -> int:
        own = sets[systems]
        return len(own) if own[0].unit == "gpu" else len({one.work for one in own})

    sets = {systems: shared(systems) for systems in (frozenset(one.systems) for one in every)}
    chosen = max(sets, key=lambda systems: (len(systems), depth(systems)))
    deepest = max(sets, key=lambda systems: (len(systems) - 1) * depth(systems))
    if depth(deepest) >= _DEEPER * depth(chosen):
        chosen = deepest
    partial = [one for one in every if one.systems != chosen]
    eligible = sets[chosen][0].unscaled or set(chosen)
    baseline = baseline_among(eligible, context)
    overall = OverallRanking(every[0].unit, baseline, sets[chosen], partial, context.margin)
    # A stray that nobody chose for the baseline would inflate every ratio.
    is_chosen = context.is_baseline(overall.main[0].of(baseline).row)
    if overall.stray == baseline and not is_chosen and (others := eligible - {baseline}):
        return replace(overall, baseline=next(s for s in context.configurations if s in others))
    return overall


def _preference(own: list[Ranking]) -> tuple[bool, int, float]:
    """Of two meters, the one that reads more watts sees more of the node."""
    return not own[0].bars_gpus, len(own), own[0].entries[0].divisor


@dataclass(frozen=True)
class LeftOut:
    """Work of one system that is in no ranking."""

    system: str
    reason: Reason
    rows: list[Result]  # one for each work


@computed_once
def left_out(context: Analysis) -> list[LeftOut]:
    if len(context.configurations) < 2:
        return []
    found = grouped(_unranked(context), lambda one: (one.system, one.reason)).values()
    return [replace(own[0], rows=[one.rows[0] for one in own]) for own in found]


def _unranked(context: Analysis) -> Iterator[LeftOut]:
    entries = speed_entries(context)
    ranked = {(entry.system, entry.work) for one in rankings(context) for entry in one.entries}
    by_benchmark = grouped(entries, lambda entry: entry.row.benchmark)
    for (system, work), own in grouped(entries, lambda entry: (entry.system, entry.work)).items():
        if (system, work) not in ranked:
            others = [one for one in by_benchmark[own[0].row.benchmark] if one.system != system]
            yield LeftOut(system, _reason(own, others), [own[0].row])
    valued = {(row.configuration, row.benchmark) for row in context.dataset.results if row.value}
    lacking = (
        row
        for row in context.dataset.primary
        if (row.configuration, row.benchmark) not in valued and row.benchmark in by_benchmark
    )
    for rows in grouped(lacking, lambda row: (row.configuration, row.benchmark)).values():
        if is_rankable(rows[0]):
            yield LeftOut(rows[0].configuration, "no value", rows[:1])


def _reason(own: list[Entry], others: list[Entry]) -> Reason:
    fit = [entry for entry in own if not entry.unfit]
    if not fit:
        return own[0].unfit or "alone"
    rivals = [entry for entry in others if entry.work == own[0].work and not entry.unfit]
    if not rivals:
        is_other = others and all(entry.work != own[0].work for entry in others)
        return "other work" if is_other else "alone"
    if not any(entry.fills_node for entry in fit):
        return "part"
    sizes = list(map(problem_size, fit))
    if not (is_rated_at_any_size(fit[0].row) or any(problem_size(e) in sizes for e in rivals)):
        return "other work"
    is_uncounted = not any(entry.nodes for entry in fit)
    return "uncounted" if is_uncounted else "other device"
