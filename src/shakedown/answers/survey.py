"""What do the results show? For results that answer no narrower question."""

from dataclasses import replace

from shakedown.answers.base import (
    ANY_REFERENCE,
    MAX_SCORES,
    MAX_SENTENCES,
    Answer,
    AnswerKind,
    summed_up,
)
from shakedown.arguments.base import Assessment, Score, worst_first


def answer(assessment: Assessment) -> Answer:
    # Arguments list a comparison from its best, and here the worst leads.
    ranked = [
        replace(one, scores=sorted(one.scores, key=lambda s: not s.verdict.startswith("Behind")))
        for one in worst_first(assessment.arguments)
    ]
    found, in_order = summed_up(ranked), [score for one in ranked for score in one.scores]
    has_results = any(row.status == "ok" for row in assessment.context.dataset.results)
    nothing = "The results support no conclusion." if has_results else "No test gave a result."
    scores = found.scores
    # With no grade to show, the other columns would stand nearly empty and squeeze the results.
    remarks = [one for one in scores if one.status != "unknown"][:MAX_SCORES]
    if len(remarks) > MAX_SCORES / 2 and all(one.status == "neutral" for one in remarks):
        scores = list(map(_in_one_cell, sorted(remarks, key=in_order.index)))
    found = replace(
        found, sentences=found.sentences or [nothing], scores=scores, reference=ANY_REFERENCE
    )
    unreferenced = [one for one in scores if one.verdict == "No reference" and not one.of_peak]
    is_judged = any(one.of_peak or one.status == "fault" for one in scores)
    return _as_unjudged(found) if 2 * len(unreferenced) > len(scores) and not is_judged else found


def _as_unjudged(found: Answer) -> Answer:
    """Bare speeds would read as praise, so the answer says that nothing grades them."""
    doubt = "Most speeds have no peak or healthy range to go by, so they show nothing of health."
    if all(one.verdict == "No reference" for one in found.scores):
        doubt = "Such work has no peak or healthy range to go by, so it shows nothing of health."
    advice = "Before judging the machine, run the same work on one known to be sound."
    return replace(
        found,
        sentences=[*found.sentences[: MAX_SENTENCES - 1], doubt],
        recommendations=[*found.recommendations, advice],
        states=found.states[: MAX_SENTENCES - 1],
    )


def _in_one_cell(score: Score) -> Score:
    text = f"{score.verdict}. {score.result}" if score.verdict else score.result
    text += f"; against {score.reference}" if score.reference else ""
    text += f"; {score.of_peak} of peak" if score.of_peak else ""
    return Score(score.measure, text, rows=score.rows)


KIND = AnswerKind("What do these results show?", answer, lambda _: 0.25)
