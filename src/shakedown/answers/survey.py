"""What do the results show? For results that answer no narrower question."""

from shakedown.answers.base import Answer, AnswerKind, summed_up
from shakedown.arguments.base import Assessment


def answer(assessment: Assessment) -> Answer:
    return summed_up(assessment.arguments)


KIND = AnswerKind("What do these results show?", answer, lambda _: 0.25)
