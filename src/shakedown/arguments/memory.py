"""What the GPUs' and the CPUs' memory delivers."""

from collections.abc import Iterator
from functools import partial

from shakedown.analysis.dimensions import grouped, key_without, number, speed, value_of
from shakedown.analysis.known_good import hardware_of
from shakedown.arguments.attained import (
    Attained,
    findings_of,
    is_normal,
    is_quotable,
    main_results,
    one_of_each,
    only_passes,
    scored,
    status_of_all,
    worst_of,
)
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.rate_words import (
    ASK_WHY,
    MAX_BARS,
    against_peak,
    code_name,
    extremes,
    guest_cause,
    rate,
    rate_bars,
    rate_span,
    sentence,
    sentences,
    share_bars,
    shortfall_action,
    shortfall_cause,
    slowest_device,
    span,
)
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import counted, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Axis, Line, Lines, Mark, Point
from shakedown.document.results import metric_name
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.dimms import ByPopulation

_NEARLY_ALL = 0.9
_ALIKE = 0.05


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    # Memory that was filled in several ways has an argument of its own.
    is_varied = bool(context.found(ByPopulation))
    triads = (
        one
        for one in main_results(context)
        if one.row.metric_info.reference == "triad"
        and not one.row.has("part_of_node")
        and not (one.device == "cpu" and is_varied)
    )
    by_device = grouped(one_of_each(triads, lambda _: 0), lambda one: one.device)
    for device, found in by_device.items():
        yield _argument(found, context, is_main=device == "gpu" or len(by_device) == 1)
    # Beside the other device's section, silence on a spoilt test would read as health.
    every = (row for row in context.best if row.metric_info.reference == "triad")
    for device, rows in grouped(every, lambda row: hardware_of(row, context).device).items():
        if by_device and not any(is_quotable(row, context) for row in rows):
            subject = f"the test of the {device.upper()}'s memory"
            yield from unjudged(f"{device}-memory", subject, rows, context)


def _argument(found: list[Attained], context: Evaluation, *, is_main: bool) -> Argument:
    worst, status = worst_of(found), status_of_all(found)
    device, is_weak = worst.device.upper(), status == "weak"
    rates = rate_span((one.value for one in found), worst.row.unit)
    has_peaks = all(one.peak for one in found)
    amount = f"{span(one.share for one in found)} of its peak" if has_peaks else rates
    users = _users(worst, context) if len(found) == 1 else []
    curve = _by_threads(worst.row, context) if len(found) == 1 else []
    each = "each GPU" if worst.device == "gpu" else "each node"
    of_peak = f", {amount}" if has_peaks else ""
    action = f"Plan on at most {rates} from {each} for codes that stream through memory."
    cause = (
        guest_cause(worst, context) or _gap_cause(found, context) or _cause(worst, curve, context)
    )
    if len(found) == 1 and is_normal(found, context):
        cause = cause or ""
    elif only_passes([worst], context):
        action = ASK_WHY
    summary = f"The {device}'s memory moves {rates}{of_peak}."
    if is_weak:
        least = f"{percent(worst.share)} of its peak" if worst.peak else rate(worst.row)
        amount = f"only {least}{context.on_system(worst.row)}"
    return Argument(
        name=f"{worst.device}-memory",
        section=worst.row.benchmark,
        claim=f"{device} memory delivers {amount}",
        exhibit=_figure(found, users, curve, context),
        evidence=_evidence(found, users, context),
        cause=shortfall_cause(worst, context) if is_weak else cause,
        action=shortfall_action(worst, context) if is_weak else action,
        status=status,
        weight=0.8 if is_main else 0.3,
        summary="" if worst.has_fault else summary,
        advice=f"Find out why the {device}'s memory is slow before relying on it."
        if is_weak and not worst.has_fault
        else "",
        scores=[scored(f"{device} memory bandwidth", worst, context)],
        covers=findings_of([*found, *users]),
    )


def _users(triad: Attained, context: Evaluation) -> list[Attained]:
    """The other codes that are held against the same memory, each in its worst case."""
    others = (
        one
        for one in main_results(context)
        if one.row.ceiling_kind == "memory"
        and one.peak
        and (one.row.configuration, one.device) == (triad.row.configuration, triad.device)
        and one.row.metric_info.reference != "triad"
        and not (one.row.has("below_peak") or one.row.has("part_of_node"))
        and "socket" not in one.row.params
    )
    by_code = grouped(others if triad.peak else [], lambda one: one.row.benchmark)
    return sorted(map(worst_of, by_code.values()), key=lambda one: one.share)[: MAX_BARS - 1]


def _by_threads(row: Result, context: Evaluation) -> list[Result]:
    """The same case on ever more cores, or nothing if there are too few points for a curve."""
    free = ("threads", "variant", "host", "node")
    same = (
        one
        for one in context.best
        if one.benchmark == row.benchmark
        and key_without(one, free) == key_without(row, free)
        and one.params.get("variant") in (None, row.params.get("variant"))
        and is_quotable(one, context)
    )
    by_count = {count: one for one in (*same, row) if (count := number(one, "threads"))}
    return [by_count[count] for count in sorted(by_count)] if len(by_count) > 2 else []


def _knee(curve: list[Result]) -> Result:
    return next(row for row in curve if speed(row) >= _NEARLY_ALL * max(map(speed, curve)))


def _cores(row: Result) -> str:
    return counted(number(row, "threads") or 1, "core")


def _kernels(row: Result, context: Evaluation) -> list[Result]:
    own = context.dataset.described_by(row)
    return [one for one in own if one.ceiling_kind == "memory" and one.value and one.value > 0]


def _evidence(found: list[Attained], users: list[Attained], context: Evaluation) -> str:
    worst, best = worst_of(found), max(found, key=lambda one: one.value)
    first = f"{context.short_name(worst.row.benchmark)} sustains {against_peak(worst, context)}"
    fastest = f"the most is {rate(best.row)}{context.on_system(best.row)}"
    least = f"{code_name(users[0].row, context)} draws {rate(users[0].row)}" if users else ""
    least += ", the least of the codes that stream through memory" if len(users) > 1 else ""
    others = "" if best is worst else fastest
    if len(found) == 2:
        other = next(one for one in found if one is not worst)
        others = f"it sustains {against_peak(other, context)}"
    return sentences(sentence(first), sentence(slowest_device(worst, context), others, least))


def _gap_cause(found: list[Attained], context: Evaluation) -> str | None:
    """For systems that are apart, and get like shares of their peaks."""
    slow, fast = (end(found, key=lambda one: one.value) for end in (min, max))
    if not (slow.peak and fast.peak) or fast.value <= slow.value * (1 + 2 * _ALIKE):
        return None
    if abs(fast.share / slow.share - 1) > _ALIKE:
        return None
    return (
        f"The gap arises because the memory{context.on_system(fast.row)} has "
        f"{times(fast.peak.value / slow.peak.value)} the peak of that"
        f"{context.on_system(slow.row)}, and both get a like share of it."
    )


def _cause(one: Attained, curve: list[Result], context: Evaluation) -> str | None:
    if curve:
        before, last = curve[-2:]
        change = f"{_cores(last)} draw {times(speed(last) / speed(before))} as much as"
        limit = "cores and not the memory are" if _knee(curve) is last else "memory is"
        return f"The {limit} likely the limit, because {change} {_cores(before)}."
    values = [value_of(row) for row in _kernels(one.row, context)]
    if len(values) < 2 or (gap := max(values) / min(values) - 1) > _ALIKE:
        return None
    return (
        f"The {one.device.upper()}'s memory is likely the limit, because {len(values)} loops "
        f"with different arithmetic agree within {percent(max(gap, 0.001))}."
    )


def _figure(
    found: list[Attained], users: list[Attained], curve: list[Result], context: Evaluation
) -> Figure | None:
    worst, name = worst_of(found), context.short_name(found[0].row.benchmark)
    if len(found) > 1:
        shown = extremes(found)
        rows, values = [one.row for one in shown], [one.value for one in found]
        caption = f"The fastest system's memory moves {times(max(values) / min(values))} as much "
        caption += "as the slowest's."
        if not all(one.peak for one in found):
            return Figure(caption, partial(rate_bars, [("", row) for row in rows], context), rows)
        return Figure(caption, partial(share_bars, [("", one) for one in shown], context), rows)
    peak = worst.peak.value if worst.peak else None
    if curve:
        knee = _knee(curve)
        caption = f"It takes {_cores(knee)} to draw {percent(_NEARLY_ALL)} of the most measured; "
        caption += f"{_cores(curve[0])} can draw {rate(curve[0])}."
        return Figure(caption, partial(_curve, name, curve, peak, context), curve)
    if users:
        labelled = [(name, worst.row), *((code_name(one.row, context), one.row) for one in users)]
        shares = span(one.value / worst.value for one in users)
        who = "the other codes get" if len(users) > 1 else f"{labelled[1][0]} gets"
        caption = sentence(f"{who} {shares} of {name}'s bandwidth")
    else:
        labelled = [(metric_name(row), row) for row in _kernels(worst.row, context)]
        if len(labelled) < 2:
            return None
        (slow, low), *_, (_, high) = sorted(labelled, key=lambda pair: value_of(pair[1]))
        best, least = value_of(high), value_of(low)
        if best <= least * (1 + _ALIKE):
            return None
        caption = f"The slowest loop, {slow}, reaches {percent(least / best)} of the fastest."
    rows = [row for _, row in labelled]
    return Figure(caption, partial(rate_bars, labelled, context, peak), rows)


def _curve(name: str, curve: list[Result], peak: float | None, context: Evaluation) -> Lines:
    points = [Point(number(row, "threads") or 1, value_of(row)) for row in curve]
    knee = _knee(curve)
    marks = [Mark(peak, "peak", "y")] if peak else []
    marks += [] if knee is curve[-1] else [Mark(number(knee, "threads") or 1, "levels off")]
    line = Line(name, points, context.name(curve[0].configuration), "subject")
    return Lines(Axis("Cores", "counts"), Axis(f"Bandwidth ({curve[0].unit})"), [line], marks)
