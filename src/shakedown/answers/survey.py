"""What do the results show? For results that answer no narrower question."""

from dataclasses import replace

from shakedown.answers.base import ANY_REFERENCE, MAX_SCORES, Answer, AnswerKind, summed_up
from shakedown.arguments.base import Assessment, Score


def answer(assessment: Assessment) -> Answer:
    found = summed_up(assessment.arguments)
    has_results = any(row.status == "ok" for row in assessment.context.dataset.results)
    nothing = "The results support no conclusion." if has_results else "No test gave a result."
    scores = found.scores
    # With no grade to show, the other columns would stand nearly empty and squeeze the results.
    remarks = [one for one in scores if one.status != "unknown"][:MAX_SCORES]
    if len(remarks) > MAX_SCORES / 2 and all(one.status == "neutral" for one in remarks):
        scores = list(map(_in_one_cell, remarks))
    sentences = found.sentences or [nothing]
    return replace(found, sentences=sentences, scores=scores, reference=ANY_REFERENCE)


def _in_one_cell(score: Score) -> Score:
    text = f"{score.verdict}. {score.result}" if score.verdict else score.result
    text += f"; against {score.reference}" if score.reference else ""
    text += f"; {score.of_peak} of peak" if score.of_peak else ""
    return Score(score.measure, text, rows=score.rows)


KIND = AnswerKind("What do these results show?", answer, lambda _: 0.25)
