"""Why a series scales as it does, from a second measurement."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from shakedown.analysis.contests import fabric_of
from shakedown.analysis.dimensions import (
    DATASET_SIZE,
    dataset_size,
    grouped,
    is_on_cpu,
    names_in,
    number,
    speed,
    uses_all_gpus,
    value_of,
)
from shakedown.analysis.scaling import (
    EFFICIENT,
    Point,
    Series,
    problem_parameters,
    without_communication,
)
from shakedown.arguments.cases import amount, is_judged, profile_of, time_in_mpi
from shakedown.core.wording import counted, digits, percent, plural, times
from shakedown.document.results import setting
from shakedown.topics.base import Evaluation

_NOTABLE = 0.1  # of efficiency, between two series


def cause_of(series: Series, context: Evaluation) -> str | None:
    is_efficient = series.last.efficiency >= EFFICIENT
    causes = [_communication, _too_little_work]
    causes += [_grows] if is_efficient else [_other_fabric, _uneven_links]
    found = [text for cause in causes if (text := cause(series, context))]
    return " ".join(found[:2]) or ("" if is_efficient else _on_the_cpus(series, context))


def _on_the_cpus(series: Series, context: Evaluation) -> str | None:
    """The same problem on as many ranks without the GPUs."""
    if is_on_cpu(series.last.row):
        return None
    for other, point in _beside(series, context, ["device"]):
        gain = speed(series.points[0].row) / speed(other.points[0].row)
        is_like = is_on_cpu(point.row) and other.weak == series.weak
        if is_like and point.efficiency >= EFFICIENT and gain > 2:
            return (
                "Likely the part of a run that GPUs do not shorten, because the same problem "
                f"keeps {percent(point.efficiency)} on the CPUs, where a run takes {times(gain)} "
                "as long to begin with."
            )
    return None


def _grows(series: Series, context: Evaluation) -> str | None:
    if not series.weak:
        return None
    lost = 1 - series.last.efficiency
    return (
        "The problem grows with the job, which likely helps, because each "
        f"{plural(series.axis, 1)} keeps its work."
    ) + (f" That does not explain the {percent(lost)} that it loses." if lost > _NOTABLE else "")


def _beside(
    series: Series, context: Evaluation, but: Collection[str] = (), *, elsewhere: bool = False
) -> Iterator[tuple[Series, Point]]:
    """The series of the same problem apart from these parameters, each at this one's last count."""
    row = series.last.row
    same = set(problem_parameters(row)).difference(names_in(row, but))
    for other in context.scaling_of(row.benchmark):
        own = other.last.row
        if (
            (other.axis, other.points[0].count) == (series.axis, series.points[0].count)
            and (own.configuration != row.configuration) == elsewhere
            and (own.params.get("gpus") == "all") == (row.params.get("gpus") == "all")
            and all(own.params.get(name) == row.params.get(name) for name in same)
            and is_judged(other.rows, context)
        ):
            yield from ((other, one) for one in other.points if one.count == series.last.count)


def on_slower_fabric(group: list[Series], context: Evaluation) -> list[Series]:
    """The same problems on the system's other fabric, if these all share one."""
    fabrics = {fabric_of(one.last.row) for one in group}
    if len(fabrics) > 1 or "" in fabrics:
        return []
    rivals = (
        [
            other
            for other, point in _beside(series, context)
            if point is other.last and other.weak == series.weak
            if fabric_of(point.row) not in ("", *fabrics) and not without_communication(point.row)
        ]
        for series in group
    )
    return [max(own, key=lambda one: speed(one.last.row)) for own in rivals if own]


def has_one_gpu_a_node(series: Series, context: Evaluation) -> bool:
    """Whether it leaves its nodes' other GPUs idle."""
    row, machine = series.last.row, context.machine(series.last.row)
    is_spread = series.axis == "nodes" and number(row, "gpus") == series.last.count
    return is_spread and not uses_all_gpus(row) and bool(machine and len(machine.gpus) > 1)


def packed_and_spread(group: list[Series], context: Evaluation) -> Iterator[tuple[Point, Point]]:
    """The same problem on all GPUs of one node, and on as many nodes with one GPU each."""
    for series in (one for one in group if has_one_gpu_a_node(one, context)):
        row = series.last.row
        for first in (one.points[0] for one in group if uses_all_gpus(one.last.row)):
            own = first.row
            if (own.configuration, own.benchmark) == (row.configuration, row.benchmark) and all(
                own.params.get(name) == row.params.get(name) for name in problem_parameters(row)
            ):
                gpus = number(own, "gpus") if first.count == 1 else None
                yield from ((first, point) for point in series.points[1:] if point.count == gpus)


def _larger(series: Series, context: Evaluation) -> tuple[Series, Point] | None:
    """The most efficient run with more work for each device."""
    size = dataset_size(series.last.row)
    found = (
        (other, point)
        for other, point in _beside(series, context, [DATASET_SIZE])
        if not (series.weak or without_communication(point.row))
        and (other.weak or dataset_size(point.row) > size > 0)
    )
    return max(found, key=lambda pair: pair[1].efficiency, default=None)


def larger_problem(series: Series, context: Evaluation) -> Series | None:
    """A series with more work for each device that stays efficient where this one ends."""
    found = _larger(series, context)
    return found[0] if found and found[1].efficiency >= EFFICIENT else None


def _work_each(series: Series, point: Point) -> str:
    """Such as "11,500 atoms", or "" if the benchmark does not say what its size counts."""
    row = point.row
    labels = [row.definition.parameter(name).label for name in names_in(row, [DATASET_SIZE])]
    if series.weak or not (dataset_size(row) and any(labels)):
        return ""
    each = float(f"{dataset_size(row) / point.count:.3g}")
    return next(filter(None, labels)).replace("{}", digits(each))


def least_work(series: Series, context: Evaluation) -> str:
    """The least work for each device with which a job as large stayed efficient."""
    efficient = [
        (other, point)
        for other, point in _beside(series, context, [DATASET_SIZE])
        if point.efficiency >= EFFICIENT and _work_each(other, point)
    ]
    if not efficient:
        return ""
    least = min(efficient, key=lambda pair: dataset_size(pair[1].row))
    return f"{_work_each(*least)} a {plural(series.axis, 1)}"


def _too_little_work(series: Series, context: Evaluation) -> str | None:
    found = _larger(series, context)
    if not found or found[1].efficiency < series.last.efficiency + _NOTABLE:
        return None
    other, point = found
    left, noun = _work_each(series, series.last), plural(series.axis, 1)
    start = f"Each {noun} likely has too little work"
    start += f", {left}" if left else ""
    if other.weak:
        with_more = "a problem that grows with the job"
    else:
        more = _work_each(other, point)
        with_more = f"{more} each" if more else setting(point.row, DATASET_SIZE)
    return f"{start}: with {with_more} the efficiency is {percent(point.efficiency)}."


def _communication(series: Series, context: Evaluation) -> str | None:
    last, loss = series.last, 1 - series.last.efficiency
    where = f"on {counted(last.count, series.axis)}"
    if profile := profile_of(last.row, context):
        spent = f"the ranks spend {time_in_mpi(profile)} of their time in MPI {where}"
        if loss < _NOTABLE:
            return f"Little is lost, because {spent}." if profile.in_mpi < 200 * _NOTABLE else None
        if profile.in_mpi / 100 < loss / 2:
            return f"Messages explain less than half of the loss, because {spent}."
        call, share = next(iter(profile.calls.items()))
        most = f", most of it in {call}" if profile.in_mpi > share > profile.in_mpi / 2 else ""
        return f"Speed is lost because {spent}{most}."
    for row in context.dataset.described_by(last.row):
        if row.quantity == "communication_share" and row.value and row.value / 100 >= loss / 2 > 0:
            return f"Speed is lost because communication takes {amount(row)} of a step {where}."
    for other, point in _beside(series, context):
        is_control = without_communication(point.row) and other.weak == series.weak
        if is_control and point.efficiency - last.efficiency >= loss / 2 > 0:
            kept = percent(point.efficiency)
            return f"The loss is communication, because the same run without it keeps {kept}."
    return None


def _other_fabric(series: Series, context: Evaluation) -> str | None:
    own = fabric_of(series.last.row)
    others = (
        point
        for _, point in _beside(series, context, elsewhere=True)
        if own and fabric_of(point.row) not in ("", own)
    )
    best = max(others, key=lambda point: point.efficiency, default=None)
    if not best or best.efficiency < 1.25 * series.last.efficiency:
        return None
    there = f"over {fabric_of(best.row)} on {context.name(best.row.configuration)}"
    kept = percent(best.efficiency)
    if best.efficiency < EFFICIENT:
        return f"{own} is not the only limit, because the same case keeps only {kept} {there}."
    return f"{own} is likely the limit, because the same case keeps {kept} {there}."


def _is_no_better_elsewhere(series: Series, context: Evaluation) -> bool:
    """Whether a system with faster links loses as much, on the most GPUs that both ran."""
    matrices = (one for one in context.links if one.of_gpus and one.slowest.unit == "GB/s")
    plain = (one.slowest for one in matrices if not one.slowest.has("both_ways"))
    slowest = {
        name: max(map(value_of, rows))
        for name, rows in grouped(plain, lambda row: row.configuration).items()
    }
    own = slowest.get(series.last.row.configuration, 0)
    for end in range(len(series.points), 1, -1):
        part = replace(series, points=series.points[:end])
        if others := [
            point.efficiency
            for _, point in _beside(part, context, elsewhere=True)
            if slowest.get(point.row.configuration, 0) > 2 * own
        ]:
            return max(others) <= part.last.efficiency < EFFICIENT
    return False


def _uneven_links(series: Series, context: Evaluation) -> str | None:
    row = series.last.row
    if series.axis != "gpus" or is_on_cpu(row) or _is_no_better_elsewhere(series, context):
        return None
    if series.points[-2].efficiency < EFFICIENT:  # it is lost before a job needs every link
        return None
    for matrix in context.links:
        slow, fast = matrix.slowest, matrix.tiers[0][0]
        is_own = matrix.of_gpus and slow.configuration == row.configuration
        is_plain = slow.unit == "GB/s" and not (slow.has("both_ways") or fast.has("through_host"))
        is_spanned = series.last.count >= len(matrix.ends)
        if is_own and is_plain and is_spanned and value_of(slow) < value_of(fast) / 2:
            return (
                f"The links between the GPUs likely add to it, because the slowest pair copies at "
                f"{amount(slow)}, against {amount(fast)} for the fastest."
            )
    return None
