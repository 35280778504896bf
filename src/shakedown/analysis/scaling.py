"""Speed-up and efficiency over GPUs, nodes, ranks or threads."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from itertools import pairwise, product
from statistics import geometric_mean

from shakedown.analysis.dimensions import (
    DATASET_SIZE,
    GRID,
    LOCAL_SIZES,
    PATTERN,
    PLACES,
    PROBLEM_SIZES,
    SCALING,
    SIZES,
    Tagged,
    depends_on_size,
    group_by_all_except,
    grouped,
    names_in,
    number,
    param,
    speed,
    uses_all_gpus,
)
from shakedown.analysis.pairs import Ratio, ratio_of
from shakedown.analysis.sweeps import Sweep
from shakedown.model import CONTENDED_FLAGS, COUNTS, SHARED_NAMES
from shakedown.model.dataset import Result

# Scaling has stopped once a step brings less than this share of the gain that it ideally would.
_WORTHWHILE = 0.1
EFFICIENT = 0.7  # the least efficiency at which a job is worth its devices
_SLOWER, _ERRATIC = 0.95, 1.25  # of the speed, and of the efficiency, from one count to the next
_TIED = 0.98  # of another's speed
_IN_STEP = {"gpus": ("ranks",), "nodes": ("ranks", "gpus")}  # the counts that may grow with each


@dataclass(frozen=True)
class Point:
    row: Result
    count: float
    speedup: Ratio  # of the work done in a given time, over the series' first point
    efficiency: float

    def surely_above(self, efficiency: float) -> bool:
        least = (self.speedup.low or self.speedup.value) / self.speedup.value
        return self.efficiency * least > efficiency


@dataclass(frozen=True)
class Series:
    axis: str
    weak: bool
    points: list[Point]

    @property
    def rows(self) -> list[Result]:
        return [point.row for point in self.points]

    @property
    def last(self) -> Point:
        return self.points[-1]

    @property
    def span(self) -> float:
        return self.last.count / self.points[0].count

    @property
    def varying(self) -> set[str]:
        """The parameters that change along the series, or that only say where it ran."""
        first = self.points[0].row.settings
        changing = {n for row in self.rows for n in row.params if row.settings[n] != first.get(n)}
        return {*changing, "host", "node", "gpu", "core", *SCALING}

    @property
    def saturates(self) -> bool:
        """Whether levelling off is expected, because threads share their memory channels."""
        return self.axis == "threads" and self.points[0].row.unit == "GB/s"

    @property
    def spread(self) -> tuple[float, str] | None:
        """How many ranks or GPUs, where more nodes only hold the same ones further apart."""
        first, last = self.rows[0], self.rows[-1]
        name = "gpus" if number(first, "gpus") else "ranks"
        same = all(number(first, item) == number(last, item) for item in (name, "threads"))
        count = number(first, name)
        return (count, name) if self.axis == "nodes" and same and count else None

    @property
    def has_ideal(self) -> bool:
        return not (self.saturates or self.spread)

    @property
    def stop(self) -> Point | None:
        """The last point that was worth reaching, if later ones were not."""
        for position, point in enumerate(self.points[:-1]):
            if all(
                later.speedup.value / point.speedup.value - 1
                < _WORTHWHILE * min(later.count / point.count - 1, 1)
                for later in self.points[position + 1 :]
            ):
                return point
        return None

    @property
    def knee(self) -> Point:
        """The largest job that is efficient."""
        return next(one for one in reversed(self.points) if one.efficiency >= EFFICIENT)

    @property
    def slower(self) -> tuple[Point, Point] | None:
        """The first step on which more devices are slower than fewer."""
        for before, after in pairwise(self.points):
            ratio = ratio_of(after.row, before.row)
            is_slower = after.speedup.value < _SLOWER * before.speedup.value
            if is_slower and (ratio.high or 0) < 1:
                return before, after
        return None

    @property
    def jump(self) -> tuple[Point, Point] | None:
        """The step on which efficiency rises most, if it rises as no sound series does."""
        steps = [
            (before, after)
            for before, after in pairwise(self.points)
            if after.surely_above(_ERRATIC * before.efficiency)
        ]
        return max(steps, key=lambda step: step[1].efficiency / step[0].efficiency, default=None)


def scaling_series(results: list[Result], sweeps: list[Sweep]) -> list[Series]:
    """A series for each problem, with each count at its best tuning. Collectives have none."""
    tuned: dict[str, set[str]] = defaultdict(set)  # by benchmark
    for sweep in sweeps:
        first = sweep.rows[0]
        if sweep.has_best and sweep.asked.isdisjoint(names_in(first, PROBLEM_SIZES)):
            tuned[first.benchmark] |= sweep.asked
    usable = [
        row
        for row in results
        if param(row, PATTERN) is None
        and "copies" not in row.params  # throughput mode has its own analysis
        and CONTENDED_FLAGS.isdisjoint(row.flags)
    ]
    found = []
    by_kind = grouped(usable, lambda row: row.has("weak")).values()
    for rows in (own for kind in by_kind for own in grouped(kind, lambda r: r.benchmark).values()):
        first, weak = rows[0], rows[0].has("weak")
        varying = (*COUNTS, *GRID, *PLACES, *tuned[first.benchmark], *(SIZES if weak else ()))
        free = set(names_in(first, varying)).difference(names_in(first, ("numa", *LOCAL_SIZES)))
        families = group_by_all_except(rows, free)
        own = [series for family in families for series in _along_each_count(family, weak)]
        found += _with_envelopes(own, rows, free)
    return found


def _along_each_count(family: list[Result], weak: bool) -> Iterator[Series]:
    covered: set[int] = set()
    rated: set[int] = set()  # a result has one efficiency, however its devices are counted
    for axis, whole in sorted(
        _chains(family), key=lambda pair: (-len(pair[1]), pair[0] != "nodes")
    ):
        later = [row for row in whole[1:] if axis == "threads" or id(row) not in rated]
        chain = [whole[0], *later]
        if later and not covered.issuperset(map(id, chain)):
            covered.update(map(id, chain))
            rated.update(map(id, later) if axis != "threads" else ())
            # Work grows with the ranks, and never with the threads of one.
            yield _series(axis, chain, weak and axis != "threads")


def _with_envelopes(found: list[Series], rows: list[Result], free: set[str]) -> list[Series]:
    """Adds the fastest result on each number of GPUs, where users set each run up by hand.

    Their ranks, threads and the size of a rate's problem then follow no rule.
    """
    sizes = () if depends_on_size(rows[0]) else (Tagged("size"),)
    for family in group_by_all_except(
        (row for row in rows if number(row, "gpus")), {*free, *sizes}
    ):
        by_count = grouped(family, partial(_count, axis="gpus"))
        members = set(map(id, family))
        inside = [series for series in found if members.issuperset(map(id, series.rows))]
        reached = {_count(row, "gpus") for series in inside for row in series.rows}
        is_of_nodes = len({count / _count(own[0], "nodes") for count, own in by_count.items()}) == 1
        if len(by_count) > 1 and by_count.keys() - reached:
            chain = [min(by_count[count], key=_packing) for count in sorted(by_count)]
            rated = set(map(id, chain[1:]))
            repeated = {id(one) for one in inside if not rated.isdisjoint(map(id, one.rows[1:]))}
            found = [series for series in found if id(series) not in repeated]
            found.append(_series("nodes" if is_of_nodes else "gpus", chain, rows[0].has("weak")))
    return found


def leading_series(every: list[Series]) -> list[Series]:
    """Each problem's series on each system: the one that goes furthest, in its fastest way."""

    def problem(series: Series) -> Hashable:
        row = series.last.row
        return *_program(series), *map(row.params.get, problem_parameters(row)), series.weak

    def way(series: Series) -> Hashable:
        is_of_nodes = series.axis == "nodes"
        return problem(series), is_of_nodes, is_of_nodes and uses_all_gpus(series.last.row)

    plain = [one for one in every if one.has_ideal and not _is_held_back(one.last.row)]
    over_nodes = {problem(one) for one in plain if one.axis == "nodes"}
    beyond_threads = {_program(one) for one in plain if one.axis != "threads"}
    plain = [
        one
        for one in plain
        if not (one.axis == "ranks" and problem(one) in over_nodes)
        and not (one.axis == "threads" and _program(one) in beyond_threads)
    ]
    return [_fastest(ways) for ways in grouped(plain, way).values()]


def _fastest(ways: list[Series]) -> Series:
    """Of those that end alike, the one that is fastest along the way."""
    top = max(ways, key=lambda series: (series.span, speed(series.last.row)))
    counts = [point.count for point in top.points]
    alike = (
        one
        for one in ways
        if [point.count for point in one.points] == counts
        and speed(one.last.row) >= _TIED * speed(top.last.row)
    )
    return max(alike, key=lambda series: geometric_mean(map(speed, series.rows)))


def problem_parameters(row: Result) -> list[str]:
    """The parameters that say which problem was solved and on what, and not how."""
    leading = (name for name in row.definition.name_order if name not in SHARED_NAMES)
    own = [name for name in leading if row.definition.parameter(name).role == "workload"]
    return names_in(row, (*own, "dataset", DATASET_SIZE, "precision", "device"))


def without_communication(row: Result) -> bool:
    return bool(row.definition.tagged("communicates")) and not row.has("communicates")


def _is_held_back(row: Result) -> bool:
    """Whether it is a control, and not a way in which anyone would run the program."""
    return row.has("below_peak") or without_communication(row)


def _program(series: Series) -> tuple[str, str]:
    return series.last.row.configuration, series.last.row.benchmark


def _chains(family: list[Result]) -> Iterator[tuple[str, list[Result]]]:
    """The results along each count, in which the other counts stay or grow in step with it."""
    for axis, in_step in product(COUNTS, (True, False)):
        rows = (row for row in family if (number(row, axis) or 0) > 0)
        for group in grouped(rows, partial(_others, axis=axis, in_step=in_step)).values():
            by_count = grouped(group, partial(_count, axis=axis))
            if len(by_count) > 1:
                yield axis, [min(by_count[count], key=_packing) for count in sorted(by_count)]


def _count(row: Result, axis: str) -> float:
    return number(row, axis) or 1


def _others(row: Result, axis: str, in_step: bool) -> Hashable:
    counts = {name: number(row, name) for name in COUNTS if name != axis and name in row.params}
    if axis in ("gpus", "ranks"):
        counts.pop("nodes", None)  # more of either spill over onto more nodes
    for name in _IN_STEP.get(axis, ()) if in_step else ():
        if count := counts.get(name):
            counts[name] = count / _count(row, axis)
    return frozenset(counts.items())


def _packing(row: Result) -> tuple[float, float]:
    return number(row, "nodes") or 1, -speed(row)


def _series(axis: str, rows: list[Result], weak: bool) -> Series:
    base, points = _count(rows[0], axis), []
    for row in rows:
        count = _count(row, axis)
        ratio = ratio_of(row, rows[0]) if row is not rows[0] else Ratio(1.0)
        # Under weak scaling a step holds more work, so an unchanged time a step is ideal.
        work = count / base if weak and depends_on_size(row) else 1
        speedup = Ratio(*(end and end * work for end in astuple(ratio)))
        points.append(Point(row, count, speedup, speedup.value * base / count))
    # A problem that is sized from the memory grows with the machine.
    sizes = names_in(rows[0], PROBLEM_SIZES)
    grows = any(len({number(row, name) for row in rows}) > 1 for name in sizes)
    return Series(axis, weak or grows, points)
