"""What do the results show? For results that answer no narrower question."""

from dataclasses import replace

from shakedown.answers.base import ANY_REFERENCE, Answer, AnswerKind, summed_up
from shakedown.arguments.base import Assessment


def answer(assessment: Assessment) -> Answer:
    found = summed_up(assessment.arguments)
    has_results = any(row.status == "ok" for row in assessment.context.dataset.results)
    nothing = "The results support no conclusion." if has_results else "No test gave a result."
    return replace(found, sentences=found.sentences or [nothing], reference=ANY_REFERENCE)


KIND = AnswerKind("What do these results show?", answer, lambda _: 0.25)
