"""Should we accept this delivery? The verdict of `shakedown accept`, and what to ask for."""

from dataclasses import replace

from shakedown.acceptance.checks import WORST_FIRST
from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.analysis.dimensions import grouped
from shakedown.answers import health as of_health
from shakedown.answers.base import MAX_SCORES, Answer, AnswerKind
from shakedown.arguments.acceptance import Clauses, judged_by
from shakedown.arguments.base import Assessment, Score
from shakedown.arguments.subjects import subject_of


def answer(assessment: Assessment) -> Answer | None:
    if (acceptance := judged_by(assessment)) is None:
        return None
    verdict, *unsettled = assessment.made_by("acceptance")
    health = of_health.answer(assessment)
    if not isinstance(acceptance, AcceptanceResult):
        return replace(
            health,
            sentences=[verdict.summary, *health.sentences[:2]],
            recommendations=[verdict.advice, *health.recommendations],
            states=(verdict.name, *health.states[:1]),
        )
    faults, doubts = assessment.made_by("faults")[:1], of_health.open_points(assessment)
    said = [one for one in (*faults, *doubts, *unsettled) if one.summary][:2]
    sentences = [verdict.summary, *(one.summary for one in said)]
    if not said:
        sentences += health.sentences[:2]
    clauses = Clauses(acceptance, assessment)
    advice = [one.advice for one in (verdict, *faults, *unsettled, *doubts) if one.advice]
    if faults and assessment.health.faulty_nodes <= set(clauses.nodes(clauses.failed, "fail")):
        advice[advice.index(faults[0].advice)] = "Until then, run no work on the faulty parts."
    if acceptance.verdict == "pass":
        is_sound = assessment.health.verdict == "healthy"
        first = "Sign for the delivery, and keep these results as its baseline."
        if not is_sound:
            first = (
                "The clauses are met, but raise the points above with the vendor before signing."
            )
        weak = [one.advice for one in assessment.arguments if one.status == "weak" and one.advice]
        advice = [first, *advice, *weak]
    return Answer(
        sentences=sentences,
        scores=_scores(clauses),
        chart=health.chart,
        recommendations=list(dict.fromkeys(advice)),
        reference="Limit",
        caveat="; ".join(filter(None, ["each result is the worst device's", health.caveat])),
        states=(verdict.name, *(one.name for one in said)),
    )


def _scores(clauses: Clauses) -> list[Score]:
    """The clauses that do not pass, then the tightest on each subject, then the others."""
    distinct = [own[0] for own in grouped(clauses.all, clauses.name).values()]
    subjects = grouped(distinct, lambda one: subject_of(one.rows[0]) if one.rows else one.number)
    turns = {one.number: turn for own in subjects.values() for turn, one in enumerate(own)}

    distinct.sort(key=lambda one: (WORST_FIRST.index(one.verdict), turns[one.number]))
    return sorted(map(clauses.score, distinct), key=lambda one: one.status != "fault")[:MAX_SCORES]


KIND = AnswerKind(
    "Should we accept this delivery?",
    answer,
    lambda assessment: 0.9 * bool(assessment.options.criteria),
)
