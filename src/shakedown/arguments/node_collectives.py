"""Collectives among the GPUs of one node, explained by the links between them."""

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    best_of_each_device,
    grouped,
    median_result,
    number,
    param,
    speed,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault, has_small_messages
from shakedown.analysis.known_good import chosen_settings, stated
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.scores import score_of, share_of_peak
from shakedown.arguments.unjudged import unjudged, without_fault
from shakedown.core.wording import capital, digits, percent, size
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars
from shakedown.document.results import metric_name, quantity, setting
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.gpu_fabrics import gpu_fabrics

_MAX_BARS = 12
_DISTINCT = 1.1  # bars that are nearer than this make no figure
_NEAR = 0.6  # of a link's rate, from which that link explains a collective's


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    rows = [
        row
        for row in context.case_headlines
        if row.ceiling_kind == "bus" and row.is_on_one_node and _gpus(row) > 1
        if not (has_small_messages(row) or chosen_settings(row) or "gpu_set" in row.params)
    ]
    if not (sound := [row for row in rows if can_show_fault(row, context.dataset)]):
        return unjudged("node-collectives", "the test of collectives in a node", rows, context)
    systems = [_cases(own) for own in grouped(sound, lambda row: row.configuration).values()]
    systems.sort(key=lambda cases: speed(median_result(cases[0])))
    main, *others = systems[0]
    row, where = median_result(main), context.on_system(main[0])
    score = score_of(f"Exchange among {_gpus(row)} GPUs{where}", main, context)
    share = share_of_peak(row, context)
    reach = f"{percent(share)} of their links" if share else _rate(row)
    # Bus bandwidth counts each byte of an all-reduce 2(n−1)/n times.
    milliseconds = 2000 * (1 - 1 / _gpus(row)) / value_of(row)
    array = number(row, MESSAGE_SIZE)
    evidence = f"For an array of {size(array)}, its" if array else "Its"
    evidence += f" {metric_name(row)} is {score.result}"
    evidence += f", where healthy nodes give {score.reference}." if score.reference else "."
    if others:
        slowest = min(map(median_result, others), key=speed)
        evidence += f" No other operation is below {_rate(slowest)}"
        is_apart = _DISTINCT * speed(slowest) < speed(row)
        evidence += f", which {_name(slowest)} gives." if is_apart else "."
    return [
        Argument(
            name="node-collectives",
            section=row.benchmark,
            claim=f"{capital(_name(row))} among {_gpus(row)} GPUs{where} reaches {reach}",
            exhibit=_figure(systems, context),
            evidence=evidence,
            cause=_cause(row, context),
            action=f"Allow about {digits(milliseconds, 2)} ms for each gigabyte that the GPUs "
            "sum, such as the gradients of a training step."
            if row.has("summary")
            else "Overlap these exchanges with computation.",
            status=without_fault(score.status),
            weight=0.5,
            summary=f"Working together, {_gpus(row)} GPUs{where} exchange data at {score.result}.",
            scores=[score],
        )
    ]


def _gpus(row: Result) -> int:
    return int(stated(row, "gpus") or 1)


def _rate(row: Result) -> str:
    return quantity(value_of(row), row.unit, 3)


def _name(row: Result) -> str:
    has_pattern = param(row, PATTERN) is not None
    return setting(row, PATTERN).replace("_", "-") if has_pattern else "a collective"


def _cases(rows: list[Result]) -> list[list[Result]]:
    """Each operation on each node, on the most GPUs at the largest size; the main one first."""
    cases = []
    for own in grouped(rows, lambda row: param(row, PATTERN)).values():
        by_size = grouped(own, lambda row: (_gpus(row), number(row, MESSAGE_SIZE) or 0))
        cases.append(best_of_each_device(by_size[max(by_size)]))
    return sorted(cases, key=lambda case: not case[0].has("summary"))


def _cause(row: Result, context: Evaluation) -> str | None:
    if (ceiling := context.ceiling(row)) and value_of(row) > ceiling.value:
        return (
            f"That is more than the links' {quantity(ceiling.value, row.unit, 3)}, likely because "
            "the switches do part of the work, so that fewer bytes travel than this measure counts."
            if row.has("summary") and not ceiling.rules_out(value_of(row))
            else None
        )
    fabrics = (one for one in gpu_fabrics(context) if len(one.matrix.ends) == _gpus(row))
    fabric = next((one for one in fabrics if one.slowest.configuration == row.configuration), None)
    if fabric is None:
        return None
    slowest = min(fabric.matrix.links, key=speed)
    if _NEAR <= speed(row) / speed(slowest) <= 1 / _NEAR:
        return (
            "The links set the pace, because every byte passes from GPU to GPU, and the slowest "
            f"pair copies at {_rate(slowest)} by itself."
        )
    total = fabric.aggregate and min(fabric.aggregate.totals.values())
    if total and _NEAR <= value_of(row) / total <= 1 / _NEAR:
        return (
            "The links set the pace, because a collective uses all of a GPU's links at once, and "
            f"those add up to {quantity(total, row.unit, 3)} when measured in pairs."
        )
    return None


def _figure(systems: list[list[list[Result]]], context: Evaluation) -> Figure | None:
    """Each operation of one system, or the main one of several."""
    is_one = len(systems) == 1
    cases = systems[0] if is_one else [own[0] for own in systems]
    rows = sorted(map(median_result, cases), key=speed)[:_MAX_BARS]
    if speed(rows[-1]) < _DISTINCT * speed(rows[0]):
        return None
    bars = []
    for row in rows:
        system, ceiling = context.name(row.configuration), context.ceiling(row)
        label = _name(row) if is_one else f"{system}: {_name(row)}, {_gpus(row)} GPUs"
        limit = ceiling.value if ceiling else None
        bars.append(Bar(label, value_of(row), digits(value_of(row), 3), system, limit=limit))
    chart = Bars(f"{capital(metric_name(rows[0]))} ({rows[0].unit})", bars, limit_name="links")
    what = "operations" if is_one else "systems"
    caption = f"The {what} range from {digits(value_of(rows[0]), 3)} to {_rate(rows[-1])}."
    return Figure(caption, lambda: chart, rows)
