"""How far does it scale, and by which route?"""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.contests import crosses_nodes, fabric_of
from shakedown.analysis.dimensions import (
    dataset_size,
    grouped,
    is_on_cpu,
    number,
    speed,
    uses_all_gpus,
)
from shakedown.analysis.scaling import EFFICIENT, Series
from shakedown.answers.base import MAX_SCORES, Answer, AnswerKind, summed_up
from shakedown.answers.communication import by_name, not_measured, without_an_answer
from shakedown.arguments.base import Assessment, Score
from shakedown.arguments.cases import program
from shakedown.arguments.gpu_routes import DIRECT, route_contests
from shakedown.arguments.scaling import (
    efficiency,
    gain_words,
    graded,
    judged_series,
    reach,
    series_label,
)
from shakedown.arguments.scaling_causes import has_one_gpu_a_node, packed_and_spread
from shakedown.core.wording import capital, counted, digits, percent, times
from shakedown.document.blocks import Figure
from shakedown.model import OUR_PROGRAM
from shakedown.topics.base import Evaluation

_MODULES = ("scaling", "anomalies", "gpu_routes", "thresholds", "stacks", "fabric")
_UNDO_THE_ROUTE = ("messages-across-sockets", "message-size-limit")
_OURS = "Shakedown's own "
_LEAST_ROWS = 5


def answer(assessment: Assessment) -> Answer | None:
    context, made = assessment.context, assessment.made_by(*_MODULES)
    named, every = by_name(made), judged_series(context)
    if not every:
        wanted = {
            "gpudirect": "Messages from GPU to GPU",
            "gpu-route": "Jobs on the GPUs of several nodes",
            "mpi-and-fabric": "Gain from a faster network",
        }
        is_asked = "scaling" in named
        return without_an_answer(assessment, made, "scaling", wanted) if is_asked else None
    group = [one for one in every if not is_on_cpu(one.last.row)] or every
    worst, furthest = min(group, key=efficiency), _furthest(group)
    scaling = assessment.made_by("scaling")
    leads = [named[name] for name in ("irregular-scaling", "gpu-route") if name in named]
    leads += [named[name] for name in ("mpi-and-fabric", "gpudirect") if name in named]
    leads = [one for one in leads if one.summary and one.status != "unknown"][:1]
    sentences = _how_far(furthest, worst, every, group, context, is_brief=bool(leads))
    sentences += [one.summary for one in leads]
    of_routes = ("irregular-scaling", "gpu-route", "mpi-and-fabric", "gpudirect", "fabric")
    scores = [named[name].scores[0] for name in of_routes if name in named and named[name].scores]
    scores = [replace(score, reference="") for score in scores]
    scores.sort(key=lambda score: score.status != "weak")
    shown = _scored(group, every, furthest, worst)[: MAX_SCORES - min(len(scores), 3)]
    own = [_score(one, every, context) for one in shown]
    if len(every) == 1:  # the argument's own row would say the same
        own = [replace(own[0], measure=scaling[0].scores[0].measure)]
    scores = [*own, *scores]
    scores += [score for one in made for score in one.scores[1:]][: max(0, 6 - len(scores))]
    if len(scores) < _LEAST_ROWS and any(crosses_nodes(one.last.row) for one in every):
        scores += not_measured(named, {"fabric": "Messages between nodes"})
    of_worst = [one for one in scaling if one.section == worst.last.row.benchmark]
    charted = [*([named["gpu-route"]] if "gpu-route" in named else []), *of_worst, *scaling]
    advice = [named[name].advice for name in ("irregular-scaling", "gpu-route") if name in named]
    others = summed_up(one for one in made if one not in scaling).recommendations
    if "gpu-route" in named and DIRECT in advice[-1]:
        conditions = [named[name].advice for name in _UNDO_THE_ROUTE if name in named]
        advice[-1] = " ".join(filter(None, [advice[-1], *conditions]))
        others = [one for one in others if one not in advice[-1]]
    advice += [_packing(furthest, group, context) or _advice(furthest, every, context), *others]
    efficient = f"efficient means {percent(EFFICIENT)} or more of the ideal speed"
    if any(one.points[0].count > 1 for one in shown):
        efficient += ", reckoned from the smallest job that ran"
    caveats = [efficient]
    if any("variant" in one.last.row.params for one in shown):
        caveats.append("each problem ran the fastest way tried")
    if "host staging" in " ".join([*sentences, *(score.result for score in scores)]):
        caveats.append("host staging copies data through CPU memory")
    return Answer(
        sentences=sentences,
        scores=scores,
        chart=next((one.exhibit for one in charted if isinstance(one.exhibit, Figure)), None),
        recommendations=list(dict.fromkeys(filter(None, advice))),
        reference="Efficient up to",
        caveat="; ".join([*caveats, *_spelled_out(shown, context)]),
        states=tuple(one.name for one in (*leads, *of_worst)),
    )


def _spelled_out(shown: list[Series], context: Evaluation) -> Iterator[str]:
    """What the programs' initials stand for."""
    for name in dict.fromkeys(one.last.row.benchmark for one in shown):
        title, short = context.title(name).partition(" (")[0], context.short_name(name)
        if "".join(word[0] for word in title.upper().split()) == short:
            is_ours = any(
                one.last.row.program == OUR_PROGRAM
                for one in shown
                if one.last.row.benchmark == name
            )
            yield f"{short} is {_OURS if is_ours else ''}{title.lower()}"


def _furthest(group: list[Series]) -> Series:
    """The series that stays efficient longest."""
    return max(group, key=lambda one: (one.knee.count, one.last.speedup.value))


def _how_far(
    furthest: Series,
    worst: Series,
    every: list[Series],
    group: list[Series],
    context: Evaluation,
    *,
    is_brief: bool,
) -> list[str]:
    """The verdict and the worst case. If brief, the best case is left to the scorecard."""
    best_case, worst_case = (series_label(one, every, context) for one in (furthest, worst))
    work = "The work" if group == every else "Work on GPUs"
    knee = counted(furthest.knee.count, furthest.axis)
    if efficiency(worst) >= EFFICIENT:
        verdict = f"{work} scales well as far as it was tested, {_tested(group)}"
        least = f"At worst, {worst_case}" if len(group) > 1 else capital(worst_case)
        return [f"{verdict}.", f"{least} {_gain(worst, context)}."]
    if furthest.knee is furthest.points[0]:
        verdict = f"{work} does not scale efficiently beyond {knee}"
    elif furthest.knee is furthest.last:
        verdict = f"{work} scales well up to {knee} in some cases only"
    else:
        verdict = f"{work} scales efficiently up to {knee} at most"
    if furthest is worst:
        return [f"{verdict}: {worst_case} {_gain(worst, context)}."]
    least = _no_gain(worst, group, context) or f"At worst, {worst_case} {_gain(worst, context)}."
    best = [] if is_brief else [f"At best, {best_case} {_gain(furthest, context)}."]
    if is_brief and furthest.knee.count > 1 and has_one_gpu_a_node(furthest, context):
        full = [one for one in group if one.axis == "nodes" and uses_all_gpus(one.last.row)]
        most = max((one.knee.count for one in full), default=0)
        is_less = 0 < most < furthest.knee.count
        verdict += (
            f" with one GPU each, and {counted(most, 'nodes')} with all GPUs"
            if is_less
            else ", with one GPU each"
        )
    return [f"{verdict}.", least, *best]


def _tested(group: list[Series]) -> str:
    least, most = (pick(group, key=lambda one: one.last.count) for pick in (min, max))
    if reach(least) == reach(most):
        return f"up to {reach(most)}"
    return f"which is up to {reach(least)} in one case and {reach(most)} in another"


def _gain(series: Series, context: Evaluation) -> str:
    """With what the ends alone would hide."""
    words, peak = gain_words(series), max(series.points, key=lambda point: point.speedup.value)
    if has_one_gpu_a_node(series, context):
        words = words.replace(reach(series), f"{reach(series)} with one GPU each", 1)
    if series.slower and peak is not series.points[0] and peak is not series.last:
        words += f", and is fastest on {digits(peak.count)}"
    return words


def _no_gain(worst: Series, group: list[Series], context: Evaluation) -> str:
    """That the worst one's system, unlike another, gains nothing at all from further nodes."""
    row, start = worst.last.row, worst.points[0].count
    own = [one for one in group if one.last.row.configuration == row.configuration]
    is_futile = all(
        (reach(one), one.points[0].count) == (reach(worst), start) and one.last.speedup.value < 1
        for one in own
    )
    if not (is_futile and 1 < len(own) < len(group)):
        return ""
    over = f", over {fabric_of(row)}" if fabric_of(row) else ""
    jobs = "job" if is_on_cpu(row) else "GPU job"
    if len({one.last.row.benchmark for one in own}) == 1:
        jobs += f" of {program(row, context)}"
    return (
        f"On {context.name(row.configuration)}{over}, every {jobs} is slower on {reach(worst)} "
        f"than on {digits(start)}, at worst {times(worst.last.speedup.value)} as fast."
    )


def _scored(
    group: list[Series], every: list[Series], furthest: Series, worst: Series
) -> list[Series]:
    """The best, the worst, each program's worst on each system, the CPUs' best, then the rest."""
    kinds = grouped(group, lambda one: one.last.row.configuration)
    largest = [
        max(own, key=lambda one: (dataset_size(one.last.row), efficiency(one)))
        for own in kinds.values()
    ]
    programs = grouped(group, lambda one: (one.last.row.configuration, one.last.row.benchmark))
    poorest = sorted((min(own, key=efficiency) for own in programs.values()), key=efficiency)
    on_cpus = sorted((one for one in every if one not in group), key=efficiency)[-1:]
    largest = [
        one for one in largest if one.last.row.configuration != furthest.last.row.configuration
    ]
    ordered = (furthest, worst, *poorest, *on_cpus, *largest, *every)
    return list({id(one): one for one in ordered}.values())


def _score(series: Series, every: list[Series], context: Evaluation) -> Score:
    first, last = series.points[0], series.last
    against = f" against {digits(first.count)}" if first.count > 1 else ""
    each = " (1 GPU each)" if has_one_gpu_a_node(series, context) else ""
    score = Score(
        capital(series_label(series, every, context)),
        f"{times(last.speedup.value)} on {reach(series)}{each}{against}, "
        f"{percent(last.efficiency)} of ideal",
        reference=counted(series.knee.count, series.axis),
        rows=[first.row, last.row],
    )
    return graded(score, series)


def _packing(furthest: Series, group: list[Series], context: Evaluation) -> str:
    """Where spreading a job over nodes gains nothing that one full node does not give."""
    own = [one for one in group if one.last.row.configuration == furthest.last.row.configuration]
    pairs = [(speed(a.row) / speed(b.row), b) for a, b in packed_and_spread(own, context)]
    gain, spread = min(pairs, key=lambda pair: pair[0], default=(0, furthest.knee))
    gpus = number(furthest.knee.row, "gpus") or 0
    if gain < 1 or gpus > spread.count:
        return ""
    return (
        f"Keep a job within one node where it fits: {program(spread.row, context)}"
        f"{context.on_system(spread.row)} runs "
        f"{times(gain)} as fast on one node's {counted(spread.count, 'gpus')} as on "
        f"{counted(spread.count, 'nodes')} with one each."
    )


def _advice(furthest: Series, every: list[Series], context: Evaluation) -> str:
    knee, case = counted(furthest.knee.count, furthest.axis), series_label(furthest, every, context)
    if all(efficiency(one) >= EFFICIENT for one in every):
        if len(set(map(reach, every))) > 1:
            return "Size each job as needed, up to the largest that was tested for its problem."
        return f"Give jobs like these up to {knee}."
    if furthest.knee is furthest.points[0]:
        return f"Run each job on {knee}, and several jobs side by side."
    each = " with one GPU each" if has_one_gpu_a_node(furthest, context) else ""
    return f"Plan on {knee}{each} for a job like {case}, and time other work first."


def fit(assessment: Assessment) -> float:
    """By the share of the results that are points of a series over devices, on one system."""
    context = assessment.context
    if route_contests(context):  # nothing else asks for an application by several routes
        return 0.7
    scaled = {row.key for one in context.scaling if one.axis != "threads" for row in one.rows}
    share = len(scaled) / (len(context.best) or 1)
    return 0.5 * min(share, 1) if len(context.configurations) == 1 else 0


KIND = AnswerKind("How far does it scale?", answer, fit)
