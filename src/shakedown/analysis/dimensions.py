"""The dimensions in which results differ, and choosing and grouping results by them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from shakedown.analysis.evidence import disturbance
from shakedown.model import SHARED_NAMES, UNEXPANDED, Params, RunInfo, Scalar, Tag, spelling
from shakedown.model.dataset import Dataset, Result

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Tagged(str):
    """A placeholder for the parameters to which a benchmark gives a role, trait or quantity."""

    tag: Tag

    def __new__(cls, tag: Tag) -> "Tagged":
        name = super().__new__(cls, f"<{tag}>")
        name.tag = tag
        return name


DEVICE_IDS = ("gpu", "host", "node")  # which of several like devices
ENDS = (Tagged("source"), Tagged("destination"))
PLACES = (*DEVICE_IDS, "numa", "core", *ENDS)
WHERE = (*DEVICE_IDS, "core")
SOURCE = ("system", "program")
MESSAGE_SIZE, PATTERN, TUNING = Tagged("message_size"), Tagged("pattern"), Tagged("tuning")
DATASET_SIZE = Tagged("dataset_size")
PROBLEM_SIZES = (Tagged("size"), DATASET_SIZE)
SIZES = (MESSAGE_SIZE, *PROBLEM_SIZES)
LOCAL_SIZES = (Tagged("local_x"), Tagged("local_y"), Tagged("local_z"))  # of each rank's part
GRID = (Tagged("grid_rows"), Tagged("grid_columns"))
SCALING = (Tagged("weak"), Tagged("strong"))
ALL_PAIRS = Tagged("all_pairs")
PLACEMENT = (*WHERE, *ENDS, ALL_PAIRS)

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
    """At most so many items, taken evenly, with the last one among them."""
    return items[::-1][:: 1 + (len(items) - 1) // most][::-1]


def names_in(result: Result, dimensions: Iterable[str]) -> list[str]:
    """The names that these dimensions have in the result's benchmark."""
    names: list[str] = []
    for dimension in dimensions:
        if isinstance(dimension, Tagged):
            names += result.definition.tagged(dimension.tag)
        else:
            names.append(dimension)
    return names


def param(result: Result, dimension: str) -> Scalar | None:
    """The value that was asked for, or None if the case has no such parameter."""
    names = names_in(result, [dimension])
    return next((result.params[name] for name in names if name in result.params), None)


def number(result: Result, dimension: str) -> float | None:
    """The number that a parameter came to, or None if it is absent or a word."""
    for name in names_in(result, [dimension]):
        value = result.resolved.get(name, result.params.get(name))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return value
    return None


def is_message_size(result: Result, name: str) -> bool:
    return result.definition.parameter(name).role == "message_size"


def work_parameters(result: Result) -> list[str]:
    """The parameters that may change how much work a case is.

    An undeclared one may. A time or an energy also grows with the length of the run.
    """
    roles = ["workload", "size", "dataset_size", "message_size"]
    if result.unit in _WORK_UNITS:
        roles.append("length")
    declared = result.definition.params
    return [name for name in declared if declared[name].role in roles and name not in SHARED_NAMES]


def coordinates(result: Result) -> Params:
    """The parameters as asked, so that `n: auto` matches, with the system, program and host.

    A time or an energy compares only for the same work, so there `auto` counts as what it was.
    """
    place = dict(result.params)
    if result.unit in _WORK_UNITS and not result.has("weak"):
        place |= resolved_work(result)
    place |= {"system": result.configuration, "program": result.program}
    return place | {"host": result.host} if result.host else place


def resolved_work(result: Result) -> Params:
    """The numbers that the sizes came to on this machine."""
    values = ((name, result.resolved.get(name)) for name in work_parameters(result))
    return {name: value for name, value in values if isinstance(value, int | float)}


def key_without(result: Result, dimensions: Iterable[str]) -> Hashable:
    """A key that is equal for two results that differ in nothing but these dimensions."""
    return case_key(result, coordinates(result), dimensions), result.unit


def case_key(result: Result, params: Params, without: Iterable[str]) -> Hashable:
    """What makes results comparable: the benchmark, the metric, and the rest of these `params`."""
    rest = dict(params)
    for name in names_in(result, without):
        rest.pop(name, None)
    for name, value in rest.items():
        if isinstance(value, (bool, str)):
            rest[name] = spelling(value)
    return result.benchmark, result.metric, frozenset(rest.items())


def group_by_all_except(
    results: Iterable[Result], dimensions: Collection[str]
) -> list[list[Result]]:
    """The results in groups, within which they differ only in these dimensions."""
    return list(grouped(results, lambda result: key_without(result, dimensions)).values())


def dataset_size(result: Result) -> float:
    """The size of the case's dataset, or 0 if it has none."""
    return number(result, DATASET_SIZE) or 0


def in_order(value: Scalar | None) -> tuple[bool, float, int, str]:
    """A sort key that puts numbers by size, and node2 before node10."""
    return (True, 0, len(value), value) if isinstance(value, str) else (False, value or 0, 0, "")


def value_of(result: Result) -> float:
    assert result.value is not None, "only results that are ok have a value"
    return result.value


def speed(result: Result) -> float:
    """The value, inverted where need be so that higher is better."""
    return value_of(result) if result.better == "higher" else 1 / value_of(result)


def median_by(items: Iterable[T], merit: Callable[[T], float]) -> T:
    """The median item. Of two in the middle it is the worse, so that it flatters no machine."""
    ordered = sorted(items, key=merit)
    return ordered[(len(ordered) - 1) // 2]


def median_result(results: Iterable[Result]) -> Result:
    """The median as a real row, with its own interval and log."""
    return median_by(results, lambda row: value_of(row) * (1 if row.better == "higher" else -1))


def depends_on_size(result: Result) -> bool:
    """Whether a larger problem worsens it on any machine, as it does times and step rates."""
    declared = result.metric_info.depends_on_size
    return result.unit in (*_WORK_UNITS, *_PER_STEP_UNITS, "us") if declared is None else declared


_NO_SPEEDS = ("failed_checks", "errors", "counter_errors", "availability", "drift")


def headlines(results: Iterable[Result]) -> list[Result]:
    """The speed that stands for each case. A link, or a case with no headline, gives them all."""
    chosen: list[Result] = []
    usable = (row for row in results if row.value and row.value > 0 and not row.shares_device)
    for rows in grouped(usable, lambda row: (row.run, row.case_id)).values():
        by_metric = {row.metric: row for row in rows if not row.is_power}
        known = [by_metric[name] for name in rows[0].definition.headlines if name in by_metric]
        known.sort(key=lambda row: not names_metric(row))  # OSU's message rate has a bandwidth too
        chosen += known[:1] if known and rows[0].kind != "link" else by_metric.values()
    speeds = (row for row in chosen if row.quantity not in _NO_SPEEDS)
    return [row for row in speeds if not row.metric_info.informational]


def names_metric(result: Result) -> bool:
    """Whether the name of its communication pattern already says what was measured."""
    metric = result.metric_info.label or result.metric.replace("_", " ")
    return any(
        metric in result.definition.parameter(name).labels.get(str(value), str(value))
        for name in result.definition.tagged("pattern")
        if (value := result.params.get(name))
    )


def median_devices(results: Iterable[Result]) -> list[Result]:
    """One result for each set of like GPUs or nodes: the median, each at its best placement."""
    cases = group_by_all_except((row for row in results if row.kind != "link"), WHERE)
    return [median_result(best_of_each_device(undisturbed(rows))) for rows in cases]


def with_direction(results: Iterable[Result]) -> list[Result]:
    """The results of which one can be called better than another."""
    return [row for row in results if row.has_direction]


def undisturbed(results: list[Result]) -> list[Result]:
    """The results that had the hardware to themselves, or all if none had."""
    return [row for row in results if not disturbance(row)] or results


def best_of_each_device(results: Iterable[Result]) -> list[Result]:
    devices = grouped(results, lambda row: (row.host, *map(row.params.get, DEVICE_IDS)))
    return [max(rows, key=speed) for rows in devices.values()]


def joins_gpus(result: Result) -> bool:
    """Whether it is a link between GPUs, which have numbers where nodes have names."""
    return isinstance(param(result, ENDS[0]), int) and param(result, ENDS[1]) is not None


def is_peer_capable(result: Result) -> bool:
    """Whether the two GPUs can access each other's memory, as far as the driver said."""
    return spelling(result.resolved.get("peer_capable", True)) == "on"


def rankable_sizes(result: Result) -> tuple[Tagged, ...]:
    """The sizes at which its values compare. The smallest problem always takes the least time."""
    return () if depends_on_size(result) else (Tagged("size"), MESSAGE_SIZE)


def cases_of(results: list[Result]) -> list[Result]:
    """One row for each case."""
    return list({(row.run, row.case_id): row for row in results}.values())


def runs_behind(dataset: Dataset, rows: Iterable[Result]) -> list[RunInfo]:
    used = {row.run for row in rows}
    return [run for run in dataset.runs.values() if run.id in used]


def node_of(row: Result) -> str | None:
    """The node of a result, which a table may name in a column of its own."""
    node = row.params.get("node", row.host)
    return None if node is None else str(node)


def nodes_at_ends(row: Result) -> list[str]:
    """The nodes at the ends of a link. A link between GPUs has none."""
    ends = (param(row, end) for end in ENDS)
    return [end for end in ends if isinstance(end, str) and end not in UNEXPANDED]


def nodes_used(row: Result) -> list[str]:
    return row.nodes


def gpus_in(gpu_set: Scalar) -> list[Scalar]:
    return [int(part) if part.isdecimal() else part for part in str(gpu_set).split("+")]


def constant(results: Sequence[Result]) -> set[str]:
    """The parameters that do not tell these results apart."""
    first, *others = ({name: row.settings[name] for name in row.params} for row in results)
    return {name for name in first if all(other.get(name) == first[name] for other in others)}


def differing(results: Sequence[Result]) -> set[str]:
    """The first result's parameters that tell these results apart."""
    return results[0].params.keys() - constant(results)


def is_on_cpu(result: Result) -> bool:
    return result.params.get("device") == "cpu"


def uses_all_gpus(result: Result) -> bool:
    return result.params.get("gpus") == "all"


def retuned_among(results: Sequence[Result]) -> set[str]:
    """The tuning parameters that these results asked for different values of."""
    names = names_in(results[0], [TUNING])
    return {name for name in names if len({row.params.get(name) for row in results}) > 1}
