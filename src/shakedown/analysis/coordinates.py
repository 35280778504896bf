"""Where a result stands among the others: the axes along which results can be compared."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from shakedown.analysis.roles import is_reading, is_speed
from shakedown.dataset import Dataset, Result
from shakedown.model import Params, Scalar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

COUNTS = ("gpus", "nodes", "ranks", "threads", "copies")
PEERS = ("gpu", "host", "node")  # which of several like devices
PLACES = (*PEERS, "numa", "core", "src", "dst")
LOCAL_SIZES = ("nx", "ny", "nz")  # of each rank's part
DATASET_SIZES = ("atoms", "particles", "cells", "elements", "pixels")  # each is another problem
PROBLEM_SIZES = ("n", "bodies", *DATASET_SIZES, "array_mb", "size_class", *LOCAL_SIZES)
SIZES = ("bytes", *PROBLEM_SIZES)
ENDS = ("src", "dst")
GRID = ("p", "q")
SOURCE = ("system", "program")

_PREFERRED = ("triad", "rate", "busbw", "bandwidth", "message_rate", "latency", "elapsed")
_WORK_UNITS = ("s", "J")
_PER_STEP_UNITS = ("steps/s", "timesteps/s", "iterations/s", "cycles/s", "ns/day")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def chunks(items: Sequence[T], most: int) -> list[list[T]]:
    return [list(items[start : start + most]) for start in range(0, len(items), most)]


def thinned(items: list[T], most: int) -> list[T]:
    """Evenly through a long sweep, keeping its last point."""
    return items[::-1][:: 1 + (len(items) - 1) // most][::-1]


def sizes_of(result: Result) -> tuple[str, ...]:
    """The parameters that say how much work it is. A time also grows with the steps."""
    return (*SIZES, "steps") if result.unit in _WORK_UNITS else SIZES


def coordinates(result: Result) -> Params:
    """The parameters as asked, so that `n: auto` matches, with the system, program and host.

    A time or an energy compares only for the same work, so there `auto` counts as what it was.
    """
    place = dict(result.params)
    if result.unit in _WORK_UNITS and place.get("scaling") != "weak":
        place |= {
            name: result.resolved[name] for name in sizes_of(result) if name in result.resolved
        }
    place |= {"system": result.configuration, "program": result.program}
    return place | {"host": result.host} if result.host else place


def apart_from(result: Result, names: Collection[str]) -> Hashable:
    """Equal for two results that differ in nothing but these coordinates."""
    rest = frozenset(item for item in coordinates(result).items() if item[0] not in names)
    return result.benchmark, result.metric, result.unit, rest


def along(results: Iterable[Result], names: Collection[str]) -> list[list[Result]]:
    return list(grouped(results, lambda result: apart_from(result, names)).values())


def number(result: Result, name: str) -> float | None:
    value = result.resolved.get(name, result.params.get(name))
    return None if isinstance(value, bool | str) else value


def dataset_size(result: Result) -> float:
    """0 if it has none."""
    return max(number(result, name) or 0 for name in DATASET_SIZES)


def in_order(value: Scalar | None) -> tuple[bool, float, int, str]:
    """Sorts numbers by size, and node2 before node10."""
    return (True, 0, len(value), value) if isinstance(value, str) else (False, value or 0, 0, "")


def value_of(result: Result) -> float:
    assert result.value is not None, "only results that are ok have a value"
    return result.value


def speed(result: Result) -> float:
    """Higher is better, whatever the metric."""
    return value_of(result) if result.better == "higher" else 1 / value_of(result)


def middle(results: Sequence[Result]) -> Result:
    """The median result: a real row, with its own interval and log."""
    return sorted(results, key=speed)[(len(results) - 1) // 2]


def depends_on_size(result: Result) -> bool:
    """True of times and step rates, which a larger problem worsens on any machine."""
    return result.unit in (*_WORK_UNITS, *_PER_STEP_UNITS, "us")


def is_cell(result: Result) -> bool:
    return "src" in result.params and "dst" in result.params


def headlines(dataset: Dataset) -> list[Result]:
    """Of each case the metric that summaries quote; all its metrics, if none is known."""
    chosen = []
    usable = (row for row in dataset.results if row.value and row.value > 0 and is_speed(row))
    for rows in grouped(usable, lambda row: (row.run, row.case_id)).values():
        info = dataset.runs[rows[0].run].benchmarks.get(rows[0].benchmark)
        by_metric = {row.metric: row for row in rows}
        known = [name for name in (info and info.headline, *_PREFERRED) if name in by_metric]
        if known and known[0] and not is_cell(rows[0]):
            chosen.append(by_metric[known[0]])
        else:
            chosen += rows
    return [row for row in chosen if not is_reading(row)]


def typical(results: Iterable[Result]) -> list[Result]:
    """One result for each set of like GPUs or nodes: the median, each at its best placement."""
    chosen = []
    for rows in along((row for row in results if not is_cell(row)), (*PEERS, "core")):
        chosen.append(middle(best_of_each_device(rows)))
    return chosen


def best_of_each_device(results: Iterable[Result]) -> list[Result]:
    devices = grouped(results, lambda row: (row.host, *map(row.params.get, PEERS)))
    return [max(rows, key=speed) for rows in devices.values()]
