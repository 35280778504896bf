"""The same work on a system's GPUs and on its own CPUs."""

from dataclasses import replace

from shakedown.analysis.comparisons import Comparison
from shakedown.analysis.dimensions import (
    Tagged,
    grouped,
    is_on_cpu,
    names_in,
    number,
    speed,
    thinned,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.pairs import Pair
from shakedown.arguments.attained import attained
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import code_name, setting_words
from shakedown.arguments.scores import share_of_peak
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import (
    capital,
    counted,
    digits,
    listing,
    percent,
    plural,
    times,
    uncapital,
    with_detail,
)
from shakedown.document.blocks import Figure
from shakedown.document.charts import Axis, Bar, Bars, Line, Lines, Mark, Point
from shakedown.document.devices import cpu_efficiency, devices_used
from shakedown.document.results import setting
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation

_NAME = "gpu-over-cpu"
_MAX_BARS, _MAX_LINES = 10, 6
_LEVEL = 1.1  # a ratio that changes less holds


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    every = [
        one
        for one in context.at_best([c for c in context.comparisons if c.kind == "device"])
        if one.is_within_a_system and one.like_for_like and one.cpu_part in ("all", "share")
        if "copies" not in one.subject.params
    ]
    sound = [
        replace(one, pairs=pairs)
        for one in every
        if (pairs := [pair for pair in one.pairs if _is_sound(pair, context)])
    ]
    if not sound:
        rows = [row for one in every for row in one.rows]
        return unjudged(_NAME, "the comparison of GPUs with CPUs", rows, context)
    # The system that gains least, so that no summary flatters.
    least = min(sound, key=_least_quoted)
    own = [one for one in sound if one.subject.configuration == least.subject.configuration]
    works = grouped(own, lambda one: _work(one.subject, context)).values()
    # Of a work's precisions and sizes, the longest series with the least flattering ratio.
    chosen = [min(same, key=lambda c: (-len(c.pairs), _least_quoted(c))) for same in works]
    is_share = chosen[0].cpu_part == "share"
    if all(map(_axis, chosen)) and not is_share:
        return [_along(chosen, context)]
    pairs = sorted((one.pairs[0] for one in chosen), key=lambda pair: pair.ratio.value)
    gpus = devices_used(pairs[0].subject)  # one span must be of one number of GPUs
    pairs = [pair for pair in pairs if devices_used(pair.subject) == gpus]
    argument = _by_work(pairs, context)
    return [_against_a_share(argument, pairs, context) if is_share else argument]


def _least_quoted(comparison: Comparison) -> float:
    return min(pair.ratio.value for pair in comparison.pairs[: None if _axis(comparison) else 1])


def _is_sound(pair: Pair, context: Evaluation) -> bool:
    return all(can_show_fault(row, context.dataset) for row in (pair.subject, pair.baseline))


def _work(row: Result, context: Evaluation) -> str:
    name = code_name(row, context)
    return f"{name} ({setting(row, 'dataset')})" if "dataset" in row.params else name


def _case(row: Result, context: Evaluation) -> str:
    """Its work, with its precision where the CPUs ran several."""
    own = (one for one in context.best if one.benchmark == row.benchmark and is_on_cpu(one))
    is_varied = len({one.params.get("precision") for one in own}) > 1 and "precision" in row.params
    return with_detail(_work(row, context), setting_words(row, "precision") if is_varied else "")


def _axis(comparison: Comparison) -> str | None:
    """The count that grows on both sides, if there is one."""
    pairs = comparison.pairs
    for name in ("ranks", "nodes"):
        counts = [number(pair.subject, name) for pair in pairs]
        is_shared = counts == [number(pair.baseline, name) for pair in pairs]
        if is_shared and all(counts) and len(set(counts)) == len(pairs) > 1:
            return name
    return None


def _plain_count(count: float, axis: str) -> str:
    """In words that page 1 can use."""
    if axis != "ranks":
        return counted(count, axis)
    return f"{digits(count)} {'process' if count == 1 else 'processes'}"


def _along(comparisons: list[Comparison], context: Evaluation) -> Argument:
    """Where the CPUs' side grows with the GPUs'."""
    comparisons = sorted(comparisons, key=lambda one: one.pairs[-1].ratio.value)[:_MAX_LINES]
    main, axis = comparisons[0], _axis(comparisons[0]) or ""
    first, last = main.pairs[0], main.pairs[-1]
    start, end = times(first.ratio.value), times(last.ratio.value)
    few, many = (_plain_count(number(pair.subject, axis) or 0, axis) for pair in (first, last))
    work, where = _work(main.subject, context), context.on_system(main.subject)
    change = last.ratio.value / first.ratio.value
    trend = "falling" if change < 1 / _LEVEL else "rising" if change > _LEVEL else ""
    verb = {"falling": "falls", "rising": "grows", "": "holds"}[trend]
    gpus, cpus = (
        times(speed(after) / speed(before))
        for before, after in ((first.subject, last.subject), (first.baseline, last.baseline))
    )
    course = f"{start} on {few}, {trend or 'and'}{' to' if trend else ''} {end} on {many}"
    measure = f"Speed of GPUs over CPUs in {work}{where}"
    each = (number(last.subject, "gpus") or 0) / (number(last.subject, "nodes") or 1)
    layout = f" of {counted(each, 'gpus')} each" if axis == "nodes" and each else ""
    if others := comparisons[1:]:
        rest = sorted((pair for one in others for pair in one.pairs), key=lambda p: p.ratio.value)
        which = _work(others[0].subject, context) if len(others) == 1 else "the others"
        measure = f"Speed of GPUs over CPUs{where}"
        course = f"{capital(work)}: {course}; {which}: {_span(rest)}"
    return Argument(
        name=_NAME,
        section=main.subject.benchmark,
        claim=f"The GPUs' gain over the CPUs{where} {verb} as {plural(axis)} are added",
        exhibit=_lines(comparisons, axis, context),
        evidence=" ".join(_series_text(one, context) for one in comparisons[:2]),
        cause=f"The gain {verb} because the two sides scale {'differently' if trend else 'alike'}: "
        f"with {many}{layout}, {work} runs {gpus} as fast as with {few} on the GPUs, and {cpus} "
        "on the CPUs.",
        action=f"Judge the GPUs by their gain with as many {plural(axis)} as real jobs will have.",
        weight=0.6,
        summary=f"On the GPUs{where.replace(' on ', ' of ')}, {work} runs {start} as fast as on "
        f"the CPUs with {few} each, and {end} with {many}.",
        scores=[Score(measure, course, rows=[row for one in comparisons for row in one.rows])],
    )


def _series_text(comparison: Comparison, context: Evaluation) -> str:
    axis, pairs = _axis(comparison) or "", thinned(comparison.pairs, 4)
    counts = listing(digits(number(pair.subject, axis) or 0) for pair in pairs)
    text = (
        f"{capital(_work(comparison.subject, context))} runs at "
        f"{listing(times(pair.ratio.value) for pair in pairs)} the CPUs' speed with {counts} "
        f"{plural(axis)} on each side"
    )
    lacking = sorted(filter(None, {number(row, axis) for row in comparison.unmatched}))
    text += f"; the CPUs have no result with {listing(map(digits, lacking))}" if lacking else ""
    share = cpu_efficiency(pairs[-1].baseline, context)
    return text + (f", where the CPUs reach {percent(share)} of their peak." if share else ".")


def _lines(comparisons: list[Comparison], axis: str, context: Evaluation) -> Figure:
    lines = [
        Line(
            _work(one.subject, context),
            [Point(number(pair.subject, axis) or 0, pair.ratio.value) for pair in one.pairs],
        )
        for one in comparisons
        if _axis(one) == axis
    ]
    x = Axis(f"{capital(plural(axis))} on each side", "counts")
    chart = Lines(x, Axis("GPU speed over CPU speed"), lines, [Mark(1, "CPUs", "y")])
    least = min(point.y for line in lines for point in line.points)
    rows = [row for one in comparisons for row in one.rows]
    caption = f"The GPUs{context.on_system(rows[0])} give at least {times(least)} the CPUs' speed."
    return Figure(caption, lambda: chart, rows)


def _span(pairs: list[Pair]) -> str:
    return " to ".join(dict.fromkeys(times(pair.ratio.value) for pair in (pairs[0], pairs[-1])))


def _sides(pairs: list[Pair]) -> tuple[str, str]:
    cpus = " or ".join(dict.fromkeys(devices_used(pair.baseline) for pair in pairs))
    return devices_used(pairs[0].subject), cpus


def _is_resized(pair: Pair) -> bool:
    names = names_in(pair.subject, [Tagged("size")])
    return any(number(pair.subject, name) != number(pair.baseline, name) for name in names)


def _by_work(pairs: list[Pair], context: Evaluation) -> Argument:
    """Each work on its fewest GPUs against all the CPUs, the least gain first."""
    least, where, span = pairs[0], context.on_system(pairs[0].subject), _span(pairs)
    gpus, cpus = _sides(pairs)
    verb = "gives" if gpus.startswith("1 ") else "give"
    gpus = gpus.replace("1 ", "one ", 1) if verb == "gives" else gpus
    ends = listing(
        f"{times(pair.ratio.value)} in {_case(pair.subject, context)}"
        for pair in (pairs if len(pairs) == 1 else (least, pairs[-1]))
    )
    if resized := [_work(one.subject, context) for one in pairs if _is_resized(one)]:
        ends += "; each side had a problem of its own size"
        ends += f" in {listing(resized, 3)}" if len(resized) < len(pairs) else ""
    known = [pair for pair in pairs if attained(pair.baseline, context).share]
    shares = sorted(attained(pair.baseline, context).share for pair in known)
    effort = "How near the CPUs came to their peak is not known."
    if shares:
        reach = " to ".join(dict.fromkeys(map(percent, (shares[0], shares[-1]))))
        works = listing((_case(pair.subject, context) for pair in known), 3)
        effort = f"The CPUs reach {reach} of their peak"
        effort += "." if known == pairs else f" in {works}."
    has_gain = least.ratio.value > 1
    return Argument(
        name=_NAME,
        section=least.subject.benchmark,
        claim=f"{capital(gpus)}{where} {verb} {span} the speed of {cpus}",
        exhibit=_bars(pairs, context),
        evidence=f"The ratio of speeds is {ends}. {effort}",
        cause=_peaks(pairs, context),
        action="Estimate the gain of a code from the work here that is most like it."
        if has_gain
        else f"Keep {_work(least.subject, context)} on the CPUs.",
        weight=0.5,
        summary=f"Against {cpus}, the same work runs {span} as fast on {gpus}{where}.",
        scores=[
            Score(
                f"Speed of {gpus} over {cpus}{where}",
                span,
                rows=[row for pair in pairs for row in (pair.subject, pair.baseline)],
            )
        ],
    )


def _against_a_share(argument: Argument, pairs: list[Pair], context: Evaluation) -> Argument:
    """The same without a headline: the CPUs are whatever part of a host the job was given."""
    gpus, cpus = _sides(pairs)
    return replace(
        argument,
        claim=f"The {cpus} are only a share of a host, and no fair yardstick for a GPU",
        evidence=f"With {gpus} against them, {uncapital(argument.evidence)}",
        cause="",  # to explain the ratios would lend them weight
        action="Do not quote these ratios: repeat the CPU cases on a whole server of the kind "
        f"that the GPUs{context.on_system(pairs[0].subject)} would replace.",
        weight=0.2,
        summary="",
        scores=[],
    )


def _peaks(pairs: list[Pair], context: Evaluation) -> str | None:
    """The gains whose two sides have ceilings, split into the peaks and the shares reached."""
    sentences = {}
    for pair in pairs:
        gpu, cpu = (share_of_peak(row, context) for row in (pair.subject, pair.baseline))
        is_memory = context.bounded(pair.subject).ceiling_kind == "memory"
        peak = "memory bandwidth" if is_memory else "arithmetic"
        if gpu and cpu:
            sentences[peak] = (
                f"{capital(_work(pair.subject, context))} gains {times(pair.ratio.value)} because "
                f"the peaks of {peak} are {times(pair.ratio.value * cpu / gpu)} apart, and "
                f"the GPU reaches {percent(gpu)} of its own, the CPUs {percent(cpu)}."
            )
    return " ".join(sentences.values()) or None


def _bars(pairs: list[Pair], context: Evaluation) -> Figure | None:
    if len(pairs) < 2:
        return None
    shown = [pairs[0], *thinned(pairs[1:], _MAX_BARS - 1)]
    bars = [
        Bar(
            capital(_case(pair.subject, context).removeprefix("the ")),
            pair.ratio.value,
            times(pair.ratio.value),
            context.name(pair.subject.configuration),
        )
        for pair in shown
    ]
    axis = "Speed of {} over {}".format(*_sides(pairs))
    chart = Bars(axis, bars, [Mark(1, "CPUs")])
    least, most = (_work(pair.subject, context) for pair in (pairs[0], pairs[-1]))
    rows = [row for pair in shown for row in (pair.subject, pair.baseline)]
    return Figure(
        f"{capital(most)} gains most from the GPU, and {least} least.", lambda: chart, rows
    )
