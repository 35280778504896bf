"""How good is this server? Whom it suits, with its strong and its weak point."""

from dataclasses import replace
from functools import partial

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.scaling import Point
from shakedown.answers.base import Answer, AnswerKind, all_kinds, summed_up
from shakedown.arguments.attained import (
    Attained,
    attained,
    is_quotable,
    is_stress_test,
    main_results,
)
from shakedown.arguments.base import Assessment, worst_first
from shakedown.arguments.rate_words import code_name, precision_name, rate, share_bars
from shakedown.core.wording import capital, counted, percent
from shakedown.document.blocks import Figure
from shakedown.document.hardware_names import hardware_name
from shakedown.machine import Machine
from shakedown.model import Trait
from shakedown.topics.base import Evaluation

_SCALES_WELL = 0.8
_MAX_BARS = 8
_NOT_ITS_BEST: tuple[Trait, ...] = ("below_peak", "through_host", "on_device", "both_ways")
_LINKS = {"transfer": "copying to and from the host", "peer": "copying between GPUs"}


def answer(assessment: Assessment) -> Answer | None:
    context = assessment.context
    if len(context.configurations) > 1:  # then the question is which
        choice = all_kinds().get("choice")
        return (choice and choice.answer(assessment)) or summed_up(assessment.arguments)
    if not context.best:
        return None
    overall, found = summed_up(assessment.arguments), _against_peaks(context)
    if not found:
        ran = any(row.params.get("device") == "gpu" for row in context.best)
        why = "no GPU result can be held against a peak" if ran else "no GPU was measured"
        verdict = f"These results do not show how good a GPU server it is: {why}."
        return replace(
            overall, sentences=[verdict, *overall.sentences[:2]], states=overall.states[:2]
        )
    node = context.machine(found[0].row) or Machine("")
    weak = [
        one for one in worst_first(assessment.arguments) if one.status == "weak" and one.summary
    ]
    best = max(found, key=lambda one: one.share)
    lowest, least = min(found, key=lambda one: one.share), ""
    if lowest is not best:
        least = f", and {_subject(lowest, context)} the weakest, at {percent(lowest.share)}"
    strong = (
        f"{capital(_subject(best, context))} is its strongest result, at {rate(best.row)} or "
        f"{percent(best.share)} of peak{least}."
    )
    # A weak point; or else why the lowest result is as low as it is.
    third = weak[:1] or [
        one for one in assessment.made_by("sustained") if is_stress_test(lowest.row) and one.summary
    ]
    if third and not weak:
        strong = strong.replace(least, "")
    leading = [
        one for one in assessment.made_by("memory", "arithmetic", "sustained") if one.weight > 0.5
    ]
    first = [one.scores[0] for one in leading]
    advice = [*(one.advice for one in weak if one.advice), _whom_for(context, node)]
    return Answer(
        sentences=[_verdict(assessment, node), strong, *(one.summary for one in third)],
        scores=[*first, *(score for score in overall.scores if score not in first)],
        chart=_chart(found, context) or overall.chart,
        recommendations=list(dict.fromkeys([*advice, *overall.recommendations])),
        states=tuple(one.name for one in third),
    )


def _against_peaks(context: Evaluation) -> list[Attained]:
    """Each kind of work on the GPUs in its worst case, among those meant to reach the peak."""
    links = (attained(matrix.median, context) for matrix in context.links if matrix.of_gpus)
    usable = (
        one
        for one in (*main_results(context), *links)
        if one.device == "gpu" and 0 < one.share <= 1 and can_show_fault(one.row, context.dataset)
        if not any(map(one.row.has, _NOT_ITS_BEST))
    )
    kinds = grouped(usable, lambda one: _subject(one, context)).values()
    return [min(own, key=lambda one: one.share) for own in kinds]


def _subject(one: Attained, context: Evaluation) -> str:
    row = one.row
    if is_stress_test(row):
        return "sustained load"
    if row.metric_info.reference == "triad":
        return "GPU memory"
    if row.metric_info.reference == "matrix_product":
        return f"arithmetic in {precision_name(one.precision)}"
    return _LINKS.get(row.ceiling_kind or "") or code_name(row, context)


def _widest_points(context: Evaluation) -> list[Point]:
    """Each code where it scales the worst over a node's GPUs."""
    ends = (
        series.points[-1]
        for series in context.scaling
        if series.axis == "gpus" and series.has_ideal
        if all(is_quotable(row, context) and row.is_on_one_node for row in series.rows)
    )
    by_code = grouped(ends, lambda point: point.row.benchmark).values()
    return sorted(
        (min(own, key=lambda p: p.efficiency) for own in by_code), key=lambda p: p.efficiency
    )


def _memory(node: Machine) -> str:
    """Such as "640 GB of GPU memory", in the gigabytes that the cards are sold by."""
    sizes = [round(gpu.memory_bytes / 2**30) for gpu in node.gpus if gpu.memory_bytes]
    return f"{sum(sizes):,} GB of GPU memory" if sizes else "GPU memory"


def _verdict(assessment: Assessment, node: Machine) -> str:
    context = assessment.context
    name = hardware_name(context, context.configurations[0]) or "server"
    is_faulty = any(one.status == "fault" for one in assessment.arguments)
    suits = f"Once repaired, this {name} would suit" if is_faulty else f"This {name} suits"
    suits += f" work that fits in its {_memory(node)}"
    if not (points := _widest_points(context)):
        if len(node.gpus) < 2:
            return f"{suits}; it has one GPU, so nothing was measured across several."
        return f"{suits}; how one job scales over its GPUs was not measured."
    worst, good = points[0], sum(point.efficiency >= _SCALES_WELL for point in points)
    gpus, code = counted(worst.count, "GPU"), code_name(worst.row, context)
    kept = f"{percent(worst.efficiency)} of the ideal speed on {gpus}"
    if good == len(points):
        return f"{suits} and can use several GPUs at once: every code tested keeps at least {kept}."
    if good:
        tally = f"{good} of {len(points)} codes scale well"
        return (
            f"{suits} and divides well among GPUs: {tally}, but {code} keeps as little as {kept}."
        )
    return f"{suits}, as separate jobs more than as one: {code} keeps as little as {kept}."


def _whom_for(context: Evaluation, node: Machine) -> str:
    points = _widest_points(context)
    if points and points[0].efficiency < _SCALES_WELL:
        return "Before buying it for one large job, time that job on one GPU and on all."
    if len(node.gpus) < 2:
        return "Test a server with all its GPUs before buying it for work that needs several."
    return "Choose it for codes that run on GPUs and whose data stays in their memory."


def _chart(found: list[Attained], context: Evaluation) -> Figure | None:
    ranked = sorted(found, key=lambda one: one.share)
    if len(ranked) > _MAX_BARS:
        ranked = ranked[: _MAX_BARS // 2] + ranked[-_MAX_BARS // 2 :]
    if len(ranked) < 2:
        return None
    shares = f"{percent(ranked[0].share)} to {percent(ranked[-1].share)}"
    labelled = [(_subject(one, context), one) for one in ranked]
    return Figure(
        f"The GPU tests reach {shares} of their peaks, each in its least favourable case.",
        partial(share_bars, labelled, context, each=True),
        [one.row for one in ranked],
    )


def fit(assessment: Assessment) -> float:
    context = assessment.context
    is_one_server = len(context.configurations) == 1 and all(
        len(n) == 1 for n in context.systems.values()
    )
    is_measured = all(context.dataset.runs[row.run].origin != "imported" for row in context.best)
    return 0.35 if is_one_server and is_measured and len(_against_peaks(context)) > 1 else 0


KIND = AnswerKind("How good is this server?", answer, fit)
