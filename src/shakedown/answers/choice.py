"""Which machine for which work? For several systems that ran the same things."""

from dataclasses import replace

from shakedown.analysis.gains import gains
from shakedown.analysis.overall_rankings import OverallRanking, left_out, overall_rankings
from shakedown.analysis.rankings import rankings
from shakedown.answers.base import (
    ANY_REFERENCE,
    MAX_SCORES,
    MAX_SENTENCES,
    Answer,
    AnswerKind,
    smoke_verdict,
    summed_up,
)
from shakedown.arguments.base import Argument, Assessment, Score, worst_first
from shakedown.arguments.pair_scores import range_score, scores_by_work
from shakedown.arguments.system_causes import rivals
from shakedown.arguments.system_fields import scores_by_system
from shakedown.arguments.system_pairs import in_brief
from shakedown.arguments.systems import omissions
from shakedown.core.wording import listing
from shakedown.document.rankings import BY_UNIT, remarks
from shakedown.topics.base import Evaluation


def answer(assessment: Assessment) -> Answer | None:
    context, every = assessment.context, overall_rankings(assessment.context)
    if not every:
        return _only_tried(assessment) or _of_one_system(assessment)
    lead, *others = sorted(assessment.made_by("systems"), key=lambda one: -one.weight)
    units = {f"systems-by-{one.unit}": one for one in every}
    firsts = [_one_row(one, units[one.name], context) for one in others if one.scores]
    firsts = firsts[: MAX_SCORES // 2]
    unrelated = [one for one in assessment.arguments if one.section != lead.section]
    # Page 1 adds the worst score of any other subject.
    has_worse = any(s.status in ("fault", "weak") for one in unrelated for s in one.scores)
    room = MAX_SCORES - len(firsts) - has_worse
    scores, is_field = lead.scores[:room], len(every[0].systems) > 2
    if not is_field:
        scores = scores_by_work(every[0], context, room)
    elif len(every[0].main) == 1 and len(lead.scores) > room:
        scores = scores_by_system(every[0], context, room)
    # Page 1 quotes every unit, so the gravest remark on any of them belongs there.
    unlike = remarks(every[0].main, context.name) or [
        f"{BY_UNIT[one.unit]}, {clause}"
        for one in every[1:]
        for clause in remarks(one.main, context.name)
    ]
    notes = [*omissions(every[0], context)[:1], *unlike[:1]]
    ranked = {system for one in rankings(context) for system in one.systems}
    if unranked := [context.name(name) for name in context.configurations if name not in ranked]:
        notes = [f"not compared, for want of shared work: {listing(unranked, 4)}", *notes[-1:]]
    elif not notes and left_out(context):
        notes = ["the appendix lists the work that could not be compared"]
    own = summed_up([lead, *others])
    if assessment.options.chapters and len(every[0].systems) == 2:
        return _among_chapters(own, every, unrelated, assessment, "; ".join(notes))
    # Advice on how to run a system is beside the question: only warnings, or a field's weightiest.
    warnings = [one for one in unrelated if one.status in ("fault", "weak")]
    advice = summed_up(unrelated if is_field else warnings).recommendations[
        : 1 if is_field else None
    ]
    # With one unit there is room to say why, unless the summary has already.
    found = gains(every[0].main, *rivals(every[0]), context.margin)
    is_told = others or (found and found.codes)
    why = [lead.cause] if lead.cause and not is_told else []
    return replace(
        own,
        sentences=[*own.sentences, *why],
        recommendations=[*own.recommendations, *advice],
        scores=[*scores, *firsts],
        reference="Compared with",
        caveat="; ".join(notes),
    )


def _only_tried(assessment: Assessment) -> Answer | None:
    """Where the study asks, and ran only at the smoke size."""
    verdict = smoke_verdict(assessment, "which machine to choose")
    if assessment.options.answer != "choice" or not verdict:
        return None
    rest = summed_up(assessment.arguments)
    gaps = [one for one in assessment.made_by("untested") if one.summary][: MAX_SENTENCES - 1]
    sentences = [verdict, *(one.summary for one in gaps)]
    return replace(rest, sentences=sentences, states=tuple(one.name for one in gaps))


def _of_one_system(assessment: Assessment) -> Answer | None:
    """Where the study asks and there is nothing to choose between: each chapter's finding."""
    options, context = assessment.options, assessment.context
    if options.answer != "choice" or len(context.configurations) > 1:
        return None
    told = [one for one in worst_first(assessment.arguments) if one.summary]
    chapters = ([one for one in told if one.section in plan.sections] for plan in options.chapters)
    found = summed_up([own[0] for own in chapters if own] or told)
    caveat = "only one system was tested, so none is ranked"
    return replace(found, reference=ANY_REFERENCE, caveat=caveat) if found.sentences else None


def _one_row(argument: Argument, overall: OverallRanking, context: Evaluation) -> Score:
    is_range = len(overall.systems) == 2 and len(argument.scores) > 1
    return range_score(overall, context) if is_range else argument.scores[0]


def _among_chapters(
    own: Answer,
    every: list[OverallRanking],
    unrelated: list[Argument],
    assessment: Assessment,
    caveat: str,
) -> Answer:
    """The comparison in brief and speed first, which leaves room for the other chapters."""
    context, made = assessment.context, {one.name: one for one in assessment.made_by("systems")}
    pairs = [one for one in every if len(one.systems) == 2]
    told = [made[f"systems-by-{one.unit}"] for one in pairs][: MAX_SENTENCES - 1]
    briefs = [in_brief(a, context) or b.summary for a, b in zip(pairs, told, strict=False)]
    weightiest = sorted((one for one in unrelated if one.summary), key=lambda one: -one.weight)[:1]
    ranges = [range_score(one, context) for one in pairs]
    # A way of running holds for the work of every chapter, so no chapter's row stands for it.
    ways = [score for one in assessment.made_by("variants") for score in one.scores]
    return replace(
        own,
        sentences=[*filter(None, briefs), *(one.summary for one in weightiest)],
        scores=[*ranges[: len(told)], *ways, *ranges[len(told) :]],
        # Together, since either alone would tell half of the choice.
        recommendations=[
            *filter(None, [" ".join(one.advice for one in told if one.advice)]),
            *summed_up(unrelated).recommendations,
        ],
        reference="Compared with",
        caveat=caveat,
        states=(*made, *(one.name for one in weightiest)),
    )


def with_the_gap(answer: Answer, assessment: Assessment, shown: list[Argument]) -> Answer:
    """Any answer about two like machines, with the one thing in which they differ."""
    context, every = assessment.context, overall_rankings(assessment.context)
    if not every or len(context.configurations) != 2 or len(answer.sentences) >= MAX_SENTENCES:
        return answer
    found = gains(every[0].main, *rivals(every[0]), context.margin)
    lead = next((one for one in shown if one.name == f"systems-by-{every[0].unit}"), None)
    if not (found and found.is_one_change and lead) or lead.name in answer.states:
        return answer
    sentences, states = [*answer.sentences, lead.summary], (*answer.states, lead.name)
    return replace(answer, sentences=sentences, states=states)


def fit(assessment: Assessment) -> float:
    """High if most of the systems share most of the benchmarks."""
    context = assessment.context
    if not (found := rankings(context)):
        return 0
    systems = {system for one in found for system in one.systems}
    benchmarks = {row.benchmark for row in context.case_headlines}
    share = len(systems) / len(context.configurations)
    share *= len({one.benchmark for one in found}) / len(benchmarks)
    return 0.85 if share >= 0.4 else share / 2


KIND = AnswerKind("Which machine for which work?", answer, fit)
