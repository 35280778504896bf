"""How good is this server? Whom it suits, with its strong and its weak point."""

from dataclasses import replace
from functools import partial

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.evidence import is_smoke_size
from shakedown.analysis.scaling import EFFICIENT, Point
from shakedown.answers.base import MAX_SENTENCES, Answer, AnswerKind, all_kinds, summed_up
from shakedown.arguments.attained import (
    Attained,
    is_quotable,
    is_stress_test,
    main_results,
    scored,
    worst_of,
)
from shakedown.arguments.base import Argument, Assessment, Score, worst_first
from shakedown.arguments.rate_words import (
    case_words,
    code_name,
    precision_name,
    sentence,
    share_bars,
    work_words,
)
from shakedown.arguments.scores import WITHIN_MARGIN
from shakedown.core.wording import capital, counted, listing, percent, uncapital, with_detail
from shakedown.document.blocks import Figure
from shakedown.document.hardware_names import hardware_name
from shakedown.document.ranges import OWN_RANGE
from shakedown.machine import Machine
from shakedown.machine.merging import is_from_logs
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import loaded_clock

_MAX_BARS = 8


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
        if all(is_smoke_size(row, context.dataset) for row in context.best):
            why = "the tests ran at a size that is too small to judge by"
        verdict = f"These results do not show how good a GPU server it is: {why}."
        return replace(
            overall, sentences=[verdict, *overall.sentences[:2]], states=overall.states[:2]
        )
    codes = [one for one in assessment.made_by("solvers", "other_results") if one.summary]
    if len(codes) > 1 and not assessment.made_by("arithmetic", "sustained"):
        return _of_the_codes(codes, overall, _chart(found, context), context)
    node = context.machine(found[0].row) or Machine("")
    weak = [
        one for one in worst_first(assessment.arguments) if one.status == "weak" and one.summary
    ]
    sentences, states = [_verdict(assessment, node), _speed(found, assessment)], []
    for one in weak[:1]:
        which = "Its weak point" if len(weak) == 1 else f"One of its {len(weak)} weak points"
        sentences.append(f"{which}: {uncapital(one.summary)}")
        states.append(one.name)
    leading = assessment.made_by("memory", "arithmetic", "sustained")
    on_gpus = (one for one in leading if one.name.startswith(("gpu", "sustained")))
    first = [score for one in on_gpus for score in one.scores[:1]]
    others = [score for score in overall.scores if score not in first]
    others.sort(
        key=lambda score: (score.status not in ("fault", "weak"), score.status == "unknown")
    )
    advice = [*(one.advice for one in weak if one.advice), _whom_for(context, node)]
    return Answer(
        sentences=sentences,
        scores=[*first, *others],
        chart=_chart(found, context) or overall.chart,
        recommendations=list(dict.fromkeys([*advice, *overall.recommendations])),
        states=tuple(states),
    )


def _of_the_codes(
    codes: list[Argument], overall: Answer, chart: Figure | None, context: Evaluation
) -> Answer:
    """A study of solvers and applications, which has too few tests to judge the server by."""
    stated = worst_first(codes)[: MAX_SENTENCES - 1]
    own = [score for one in codes for score in one.scores]
    listed = {row.benchmark for score in overall.scores for row in score.rows if not row.is_power}
    listed |= {row.benchmark for score in own for row in score.rows}
    rest = (
        one
        for one in main_results(context)
        if one.device == "gpu" and one.row.benchmark not in listed
    )
    for cases in grouped(rest, lambda one: one.row.benchmark).values():
        worst = worst_of(cases)
        name = code_name(worst.row, context).removeprefix("the ")
        own.append(scored(capital(with_detail(name, work_words(worst.row))), worst, context))
    scores = [*own, *(score for score in overall.scores if score not in own)]
    return Answer(
        sentences=[_verdict_on_codes(scores, context), *(one.summary for one in stated)],
        scores=scores,
        chart=chart or overall.chart,
        recommendations=[
            *overall.recommendations,
            "Time your own codes before choosing it: these tests only stand in for them.",
        ],
        states=tuple(one.name for one in stated),
    )


def _verdict_on_codes(scores: list[Score], context: Evaluation) -> str:
    """What passes or falls short, and that the rest is not judged."""
    name = hardware_name(context, context.configurations[0]) or "server"
    short = [one for one in scores if one.status in ("fault", "weak")]
    passed = [one.measure for one in scores if one.status == "good" and one.reference]
    if short:
        speeds = [one for one in short if one.of_peak or one.reference] or short
        return f"This {name} falls short in {listing((f'“{one.measure}”' for one in speeds), 2)}."
    if not passed:
        return f"These results neither pass nor fail this {name}: no healthy range judges them."
    text = f"This {name} passes the tests that have a healthy range ({listing(passed, 2)})"
    if any(one.status == "unknown" for one in scores):
        text += "; the other speeds neither pass nor fail it"
    return f"{text}."


def _speed(found: list[Attained], assessment: Assessment) -> str:
    """Both ends of the range, so that it flatters nothing."""
    context, lowest = assessment.context, min(found, key=lambda one: one.share)
    # Of those that read alike, the plain test of the hardware is the one that a reader knows.
    best = max(found, key=lambda one: (round(one.share, 2), bool(one.row.metric_info.reference)))
    text = f"a GPU reaches {percent(best.share)} of its peak in {_label(best, context)}"
    if percent(lowest.share) != percent(best.share):
        text += f", and as little as {percent(lowest.share)} in {_label(lowest, context)}"
        clock = loaded_clock(lowest.row, context)
        if clock and clock.is_capped and lowest.row.ceiling_kind != "memory":
            extent = "mostly" if 1 - clock.share > (1 - lowest.share) / 2 else "partly"
            text += f", {extent} because its power is held to the {clock.limit_name}"
    sound = {
        one.name: one.scores
        for one in assessment.arguments
        if one.name in ("gpu-memory", "gpu-arithmetic") and one.status == "good"
        if all(score.verdict != WITHIN_MARGIN for score in one.scores)
    }
    is_amiss = any(one.status == "weak" or one.has_fault for one in found)
    if len(sound) == 2 and not is_amiss:
        ours = {name for name, own in sound.items() if any(OWN_RANGE in s.reference for s in own)}
        if not ours:
            text = f"GPU memory and arithmetic are as fast as on healthy machines: {text}"
        elif "gpu-memory" not in ours:
            text = f"GPU memory is as fast as on healthy machines; {text}"
    return sentence(text)


def _against_peaks(context: Evaluation) -> list[Attained]:
    """Each kind of work on a GPU in its worst case. The links have arguments of their own."""
    usable = (
        one
        for one in main_results(context)
        if one.device == "gpu" and 0 < one.share <= 1 and not one.row.has("below_peak")
        if one.row.ceiling_kind in ("memory", "arithmetic", "vector")
    )
    kinds = grouped(usable, lambda one: _subject(one, context)).values()
    return [min(own, key=lambda one: one.share) for own in kinds]


def _subject(one: Attained, context: Evaluation) -> str:
    row = one.row
    if is_stress_test(row):
        return "sustained load"
    if row.metric_info.reference == "triad":
        return "memory bandwidth"
    if row.metric_info.reference == "matrix_product":
        return f"matrix products in {precision_name(one.precision)}"
    return code_name(row, context)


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
        if len(node.gpus) == 1 and not is_from_logs(node):
            return f"{suits}; it has one GPU, so nothing was measured across several."
        return f"{suits}; how one job scales over its GPUs was not measured."
    worst, good = points[0], sum(point.efficiency >= EFFICIENT for point in points)
    gpus, code = counted(worst.count, "GPU"), code_name(worst.row, context)
    kept = f"{percent(worst.efficiency)} of the ideal speed on {gpus}"
    if good == len(points):
        return f"{suits} and can use several GPUs at once: every code tested keeps at least {kept}."
    if good:
        tally = f"{good} of {len(points)} codes scale well"
        if growing := sum(one.efficiency >= EFFICIENT and one.row.has("weak") for one in points):
            tally += f" ({growing} on a growing problem)"
        names = assessment.options.stand_ins.get(worst.row.benchmark, ())
        real = (one for one in points if one.row.benchmark in names and one.count == worst.count)
        if (original := next(real, None)) and original.efficiency >= EFFICIENT:
            name, share = code_name(original.row, context), percent(original.efficiency)
            if original.row.has("weak") == worst.row.has("weak"):
                return (
                    f"{suits}, and {tally}; {code} keeps as little as {kept}, "
                    f"but the real {name} {share}."
                )
        return (
            f"{suits} and divides well among GPUs: {tally}, but {code} keeps as little as {kept}."
        )
    return f"{suits}, as separate jobs more than as one: {code} keeps as little as {kept}."


def _whom_for(context: Evaluation, node: Machine) -> str:
    points = _widest_points(context)
    if points and points[0].efficiency < EFFICIENT:
        return "Before buying it for one large job, time that job on one GPU and on all."
    if not points and len(node.gpus) < 2:
        return "Test a server with all its GPUs before buying it for work that needs several."
    return "Use it for codes that run on GPUs and whose data stays in their memory."


def _label(one: Attained, context: Evaluation) -> str:
    """With its case, where one setting tells that from the code's others."""
    subject = _subject(one, context)
    others = (own for own in main_results(context) if own.device == one.device)
    case = case_words(one.row, (own.row for own in others if _subject(own, context) == subject))
    # A bar is of the fewest GPUs, so the name of a series over many would mislead.
    return with_detail(subject, "" if ", " in case or case.endswith(" scaling") else case)


def _chart(found: list[Attained], context: Evaluation) -> Figure | None:
    ranked = sorted(found, key=lambda one: one.share)
    if len(ranked) > _MAX_BARS:
        ranked = ranked[: _MAX_BARS // 2] + ranked[-_MAX_BARS // 2 :]
    if len(ranked) < 2:
        return None
    shares = f"{percent(ranked[0].share)} to {percent(ranked[-1].share)}"
    labelled = [(_label(one, context), one) for one in ranked]
    return Figure(
        f"The tests drawn reach {shares} of a GPU's peak. A job on several GPUs may reach less.",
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
