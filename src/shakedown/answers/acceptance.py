"""Should we accept this delivery? The verdict of `shakedown accept`, and what to ask for."""

from dataclasses import replace

from shakedown.acceptance.checks import WORST_FIRST
from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.analysis.dimensions import grouped
from shakedown.answers import health as of_health
from shakedown.answers.base import MAX_SCORES, Answer, AnswerKind
from shakedown.arguments.acceptance import Clauses, judged_by
from shakedown.arguments.base import Assessment, Score
from shakedown.arguments.naming import nodes_text
from shakedown.arguments.subjects import subject_of
from shakedown.core.wording import counted, listing

_NO_FAULT = "The checks of health find no faulty part that would explain the miss."
_NOT_CLEARED = "No check of health finds a fault, but none shows the failing results to be normal."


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
    weak = [one for one in of_health.weak_points(assessment) if one not in doubts]
    said = [one for one in (*faults, *doubts, *unsettled, *weak) if one.summary][:2]
    clauses = Clauses(acceptance, assessment)
    sentences = [verdict.summary, *(one.summary for one in said)]
    is_sound = assessment.health.verdict == "healthy"
    if is_sound and clauses.failed:
        sentences.append(_NO_FAULT if clauses.miss_at_normal_speeds() else _NOT_CLEARED)
    elif not said:
        soak = [f"{one.claim}." for one in assessment.made_by("soak") if is_sound]
        sentences += [health.sentences[0], *soak, *health.sentences[1:]]
    elif is_sound:
        sentences.append("The checks of health find no faulty part.")
    advice = [one.advice for one in (verdict, *faults, *unsettled, *doubts) if one.advice]
    placed = assessment.health.faulty_nodes & assessment.health.nodes
    if faults and clauses.failed and placed <= set(clauses.nodes(clauses.failed, "fail")):
        advice[advice.index(faults[0].advice)] = "Until then, run no work on the faulty parts."
    if acceptance.verdict == "pass":
        first = "Sign for the delivery, and keep these results as its baseline."
        if said or not is_sound:
            first = (
                "The clauses are met, but raise the points above with the vendor before signing."
            )
        elif low := of_health.below_healthy(assessment.health):
            first = (
                "The clauses are met, but before signing ask the vendor why this machine gives "
                f"less than healthy ones in {listing(low)}."
            )
        advice.insert(0, first)
    advice += [one.advice for one in weak if one.advice]
    if acceptance.verdict == "pass" and not assessment.made_by("soak"):
        advice.append("If time allows, first test it under hours of load, which was not done.")
    return Answer(
        sentences=sentences,
        scores=_scores(clauses, assessment),
        chart=health.chart,
        recommendations=list(dict.fromkeys(advice)),
        reference="Limit",
        caveat="; ".join(filter(None, ["each clause shows its worst result", health.caveat])),
        states=(verdict.name, *(one.name for one in said)),
    )


def _scores(clauses: Clauses, assessment: Assessment) -> list[Score]:
    """The clauses that do not pass, the soak and weak points, then the tightest on each subject."""
    distinct = [own[0] for own in grouped(clauses.all, clauses.name).values()]
    subjects = grouped(distinct, lambda one: subject_of(one.rows[0]) if one.rows else one.number)
    turns = {one.number: turn for own in subjects.values() for turn, one in enumerate(own)}
    distinct.sort(key=lambda one: (WORST_FIRST.index(one.verdict), turns[one.number]))
    scores = sorted(map(clauses.score, distinct), key=lambda one: one.status != "fault")
    unmet = [one for one in scores if one.status != "good"]
    if len(clauses.open) > 2 and (nodes := clauses.awaited()):  # one row says it for them all
        result = f"no result on {nodes_text(nodes, clauses.health.context)}"
        waiting = Score(counted(len(clauses.open), "clause"), result, status="unknown")
        unmet = [*(one for one in unmet if one.status == "fault"), replace(waiting, verdict="Open")]
    others = [score for one in assessment.made_by("ports", "soak") for score in one.scores]
    return [*unmet, *others, *(one for one in scores if one.status == "good")][:MAX_SCORES]


KIND = AnswerKind(
    "Should we accept this delivery?",
    answer,
    lambda assessment: 0.9 * bool(assessment.options.criteria),
)
