"""Systems ranked on the same work, each at its best: by node, GPU, watt, cost and density."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.analysis.dimensions import Tagged, grouped, names_in, number, value_of
from shakedown.analysis.energy import EnergyResult, energy_results, misses_the_work
from shakedown.analysis.entries import Entry, entries_of, is_rated_at_any_size, is_sized_to_fit
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.config.report_options import DeclaredNode

# By `system` is as each was run, for results that do not say on how many nodes.
Unit = Literal["node", "gpu", "system", "watt", "cost", "density"]
SPEED_UNITS: tuple[Unit, ...] = ("node", "gpu", "system")


@dataclass(frozen=True)
class Ranking:
    unit: Unit
    entries: list[Entry]  # one for each system, the best first
    count: float | None = None  # the nodes or GPUs that the speeds are for
    bars_gpus: bool = False  # only results on CPUs could take part

    @property
    def systems(self) -> set[str]:
        return {entry.system for entry in self.entries}

    @property
    def benchmark(self) -> str:
        return self.entries[0].row.benchmark

    @property
    def is_on_gpus(self) -> bool:
        return any(entry.is_on_gpus for entry in self.entries)

    @property
    def work(self) -> Hashable:
        return self.entries[0].work, self.bars_gpus, self.entries[0].meter

    def is_scaled(self, system: str) -> bool:
        """Whether the system ran on another count, so that its speed is taken in proportion."""
        return self.count is not None and self.of(system).divisor != 1

    @property
    def unscaled(self) -> set[str]:
        return {system for system in self.systems if not self.is_scaled(system)}

    def of(self, system: str) -> Entry:
        return next(entry for entry in self.entries if entry.system == system)

    def ratio(self, system: str, baseline: str) -> Ratio:
        return self.of(system).over(self.of(baseline))

    def among(self, systems: set[str]) -> "Ranking":
        return replace(self, entries=[one for one in self.entries if one.system in systems])


def is_tie(ratio: Ratio, margin: float) -> bool:
    """Whether the gap is within the margin, or its interval does not lie wholly beyond it."""
    is_open = ratio.low is not None and ratio.verdict(margin) not in ("faster", "slower")
    return is_open or abs(math.log(ratio.value)) <= math.log1p(margin)


@computed_once
def speed_entries(context: Analysis) -> list[Entry]:
    return entries_of(context.medians, context)


@computed_once
def watt_entries(context: Analysis) -> list[Entry]:
    """An entry for each reading of power, with the watts as its divisor."""
    readings: dict[Hashable, list[tuple[EnergyResult, float]]] = {}
    rows = {}
    for reading in (one for same in energy_results(context) for one in same):
        row = reading.rate or reading.elapsed
        if row and not misses_the_work(reading.row):
            if reading.rate:
                drawn = reading.per_watt and value_of(row) / reading.per_watt
            else:
                drawn = reading.joules and reading.joules / value_of(row)
            if drawn:
                rows[row.key] = row
                readings.setdefault(row.key, []).append((reading, drawn))
    known = {entry.system: entry for entry in speed_entries(context)}
    return [
        replace(
            entry,
            divisor=drawn,
            meter=reading.meter,
            watts=reading.watts or drawn,
            mismatch=reading.mismatch,
            per_watt=reading.efficiency if reading.rate else None,
            has_gpus=known.get(entry.system, entry).has_gpus,
        )
        for entry in entries_of(list(rows.values()), context)
        for reading, drawn in readings[entry.row.key]
    ]


@computed_once
def rankings(context: Analysis) -> list[Ranking]:
    if len(context.configurations) < 2:
        return []
    entries = (one for one in (*speed_entries(context), *watt_entries(context)) if not one.unfit)
    return rank(list(entries), context.options.systems)


def rank(entries: list[Entry], declared: Mapping[str, DeclaredNode]) -> list[Ranking]:
    """Every ranking of two or more systems. `declared` is by system or configuration."""
    found: list[Ranking] = []
    for same in grouped(entries, lambda entry: (entry.work, entry.meter)).values():
        on_gpus, on_cpus = _by_device(same)
        found += _by_each_unit(on_gpus, declared)
        found += [replace(one, bars_gpus=True) for one in _by_each_unit(on_cpus, declared)]
    return [ranking for ranking in found if len(ranking.entries) > 1]


def _by_each_unit(entries: list[Entry], declared: Mapping[str, DeclaredNode]) -> list[Ranking]:
    if not entries:
        return []
    entries = _at_one_size(entries)
    if entries[0].meter:
        return [Ranking("watt", _best(entries))]
    found = _by_node([entry for entry in entries if entry.fills_node])
    if found and found[0].unit == "node":
        found += _by_declared_size(found[0], declared)
    return found + _at_equal_counts("gpu", entries, lambda entry: entry.gpus)


def _by_device(entries: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """GPUs face GPUs and whole nodes that have none. A GPU node's CPUs face only CPUs."""
    on_gpus = [entry for entry in entries if entry.is_on_gpus]
    on_cpus = [entry for entry in entries if not entry.is_on_gpus]
    whole = [one for one in on_cpus if one.fills_node and not (one.has_gpus or one.is_share)]
    is_met = any(entry.fills_node for entry in on_gpus) and len(whole) == len(on_cpus)
    return on_gpus + whole if on_gpus else [], [] if is_met else on_cpus


def problem_size(entry: Entry) -> list[float]:
    return [number(entry.row, name) or 0 for name in names_in(entry.row, [Tagged("size")])]


def _at_one_size(entries: list[Entry]) -> list[Entry]:
    """Of problems sized to fit, the largest that all were asked for, or else each one's largest.

    Never the fastest, which may be one that fits in a cache. A kernel such as GEMM, whose rate is
    not quoted across sizes, is taken at the size that most systems ran.
    """
    first = entries[0].row
    if not is_sized_to_fit(first):
        return entries
    names = names_in(first, [Tagged("size"), "size"])
    systems = {entry.system for entry in entries}
    asked = grouped(entries, lambda entry: tuple(map(entry.row.params.get, names))).values()
    if shared := [same for same in asked if {entry.system for entry in same} == systems]:
        return max(shared, key=lambda same: max(map(problem_size, same)))
    if not is_rated_at_any_size(first):
        sizes = grouped(entries, lambda entry: tuple(problem_size(entry)))
        return sizes[max(sizes, key=lambda size: (len({e.system for e in sizes[size]}), size))]
    kept = []
    for own in grouped(entries, lambda entry: (entry.system, entry.nodes, entry.gpus)).values():
        largest = max(map(problem_size, own))
        kept += [entry for entry in own if problem_size(entry) == largest]
    return kept


def _best(entries: list[Entry]) -> list[Entry]:
    systems = grouped(entries, lambda entry: entry.system).values()
    best = (max(own, key=lambda entry: entry.merit) for own in systems)
    return sorted(best, key=lambda entry: -entry.merit)


def _by_node(entries: list[Entry]) -> list[Ranking]:
    counted = {entry.system for entry in entries if entry.nodes}
    found = _at_equal_counts("node", entries, lambda entry: entry.nodes)
    as_run = [entry for entry in entries if entry.system not in counted]
    if len(counted) == 1:
        as_run += [entry for entry in entries if entry.nodes == 1]
    return [*found, Ranking("system", _best(as_run))] if as_run else found


def _at_equal_counts(
    unit: Unit, entries: list[Entry], count_of: Callable[[Entry], float | None]
) -> list[Ranking]:
    """A ranking at each count that systems share, and first at the one that most do.

    A system that lacks that count joins it from its nearest, in proportion.
    """
    by_count = grouped(filter(count_of, entries), lambda entry: count_of(entry) or 0)
    best = {count: _best(own) for count, own in sorted(by_count.items())}
    if not best:
        return []
    usual = max(best, key=lambda count: len(best[count]))
    widest = best.pop(usual)
    for count in sorted(best, key=lambda count: abs(math.log(count / usual))):
        have = {entry.system for entry in widest}
        widest += [replace(e, divisor=count / usual) for e in best[count] if e.system not in have]
    others = [Ranking(unit, own, count) for count, own in best.items()]
    return [Ranking(unit, _best(widest), usual), *others]


def declared_node(entry: Entry, declared: Mapping[str, DeclaredNode]) -> DeclaredNode:
    row = entry.row
    return declared.get(row.configuration) or declared.get(row.system) or DeclaredNode()


def _by_declared_size(by_node: Ranking, declared: Mapping[str, DeclaredNode]) -> list[Ranking]:
    def by(unit: Unit, size_of: Callable[[DeclaredNode], float | None]) -> Ranking:
        sizes = ((one, size_of(declared_node(one, declared))) for one in by_node.entries)
        divided = [replace(one, divisor=size * (one.nodes or 1)) for one, size in sizes if size]
        return Ranking(unit, _best(divided))

    return [by("cost", lambda node: node.price), by("density", lambda node: node.rack_units)]


def baseline_among(systems: set[str], context: Analysis) -> str:
    """The report's baseline. Where that took no part, the system with the fewest results."""
    return min(systems, key=_baseline_order(context).index)


@computed_once
def _baseline_order(context: Analysis) -> list[str]:
    rows = context.dataset.results
    first = next((row for row in rows if context.is_baseline(row)), rows[0]).configuration
    results = Counter(row.configuration for row in rows)
    return sorted(context.configurations, key=lambda name: (name != first, results[name]))
