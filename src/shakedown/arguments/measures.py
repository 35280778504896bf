"""The speeds that health is judged by, each on all the like devices that gave it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PLACES,
    grouped,
    key_without,
    median_result,
    number,
    speed,
)
from shakedown.analysis.evidence import can_show_fault, has_small_messages
from shakedown.analysis.fabric_faults import fabrics
from shakedown.analysis.known_good import chosen_settings, hardware_of
from shakedown.analysis.link_matrices import across_nodes
from shakedown.analysis.ratings import ratings
from shakedown.analysis.shared import computed_once
from shakedown.arguments.base import severity
from shakedown.arguments.rate_words import precision_name
from shakedown.arguments.scores import faulty_rows, limit_of, status_of
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.core.wording import capital, counted
from shakedown.document.results import name_of
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation


@dataclass(frozen=True)
class Measure:
    rows: list[Result]

    @cached_property
    def median(self) -> Result:
        return median_result(self.rows)

    @cached_property
    def worst(self) -> Result:
        return min(self.rows, key=speed)

    @cached_property
    def subject(self) -> Subject:
        return subject_of(self.rows[0])

    @cached_property
    def name(self) -> str:
        return measure_name(self.rows[0])

    @cached_property
    def slowest_of(self) -> dict[str, Result]:
        """By node; by "" where the results name none."""
        rows = sorted(self.rows, key=speed, reverse=True)
        return {node: row for row in rows for node in row.nodes or [""]}

    def label(self, context: Evaluation) -> str:
        return capital(self.name) + context.on_system(self.rows[0])


def measure_name(row: Result) -> str:
    """Such as "GPU matrix products, FP16"."""
    subject, kind = subject_of(row), row.metric_info.reference
    if subject in (Subject.GPU_ARITHMETIC, Subject.CPU_ARITHMETIC, Subject.ENDURANCE):
        precision = row.params.get("precision")
        # A GPU's other code has a lower peak, without the tensor cores.
        name = "GPU matrix products" if subject is Subject.GPU_ARITHMETIC else subject.value
        return f"{name}, {precision_name(precision)}" if precision else name
    if kind == "triad":
        return f"{subject} bandwidth" + (", one domain" if "numa" in row.params else "")
    if kind == "collective":
        nodes = number(row, "nodes") or 1
        return f"exchange among {counted(nodes, 'node') if nodes > 1 else 'the GPUs of a node'}"
    if kind == "network":
        return "network link" + (", from GPU memory" if row.has("gpu_buffer") else "")
    return name_of(row) if subject in (Subject.OTHER, Subject.JOBS) else subject.value


@computed_once
def measures(context: Evaluation) -> list[Measure]:
    """One for each kind of speed of each system, in the order of their subjects."""
    usable = ([r for r in rows if can_show_fault(r, context.dataset)] for rows in _cases(context))
    found = [Measure(rows) for rows in usable if rows]
    alike = grouped(found, lambda one: _kind(one, context)).values()
    chosen = (min(own, key=lambda one: _preference(one, context)) for own in alike)
    order = list(Subject)
    return sorted(chosen, key=lambda one: order.index(one.subject))


def _kind(one: Measure, context: Evaluation) -> tuple[object, ...]:
    row = one.rows[0]
    work = row.metric_info.reference or row.benchmark, row.params.get("precision")
    model = hardware_of(row, context).model
    return row.configuration, model, one.subject, *work, row.has("gpu_buffer")


def _preference(one: Measure, context: Evaluation) -> tuple[float, ...]:
    """A case that shows trouble, then the one with a limit and the most nodes."""
    is_faulty = not faulty_rows(context).isdisjoint(row.key for row in one.rows)
    trouble = min(severity(status_of(one.worst, context)), severity("unknown"))
    # A link is as good as its slower direction; a sweep of threads, as its best.
    merit = speed(one.median) * (-1 if one.subject is Subject.HOST_LINK else 1)
    has_limit = limit_of(one.median, context) is not None
    is_port_by_port = one.rows[0].has("rail")
    return -is_faulty, trouble, -has_limit, -len(one.slowest_of), -is_port_by_port, -merit


def _cases(context: Evaluation) -> Iterator[list[Result]]:
    devices = (one for one in ratings(context) if one.row.kind != "link")
    # Each device is rated at its own best size.
    alike = grouped(
        devices,
        lambda one: (
            key_without(one.row, (*PLACES, MESSAGE_SIZE)),
            *("numa" in one.row.params, one.on.model),
        ),
    )
    for own in alike.values():
        if own[0].limit or not has_small_messages(own[0].row):
            yield [one.row for one in own]
    for nodes in across_nodes([matrix for matrix in context.matrices if matrix.of_gpus]):
        first = nodes[0].links[0]
        if first.metric_info.reference and not chosen_settings(first):
            yield [row for matrix in nodes for row in matrix.links]
    for matrix in (matrix for matrix in context.matrices if not matrix.of_gpus):
        if matrix.links[0].metric_info.reference and not has_small_messages(matrix.links[0]):
            yield matrix.links
    for fabric in fabrics(context).values():
        for case in fabric.cases:
            best = {one.best.key: one.best for one in case.values()}
            if best and (first := next(iter(best.values()))).metric_info.reference:
                kind = first.metric, first.has("gpu_buffer")
                slow = (fault.links[0] for fault in fabric.faults)
                best |= {r.key: r for r in slow if (r.metric, r.has("gpu_buffer")) == kind}
                yield list(best.values())
