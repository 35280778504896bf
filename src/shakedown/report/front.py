"""Page 1: the answer, the scorecard, one chart, the recommendations and the caveats."""

from dataclasses import replace

from shakedown.answers.base import (
    MAX_RECOMMENDATIONS,
    MAX_SCORES,
    MAX_SENTENCES,
    Answer,
    all_kinds,
    summed_up,
)
from shakedown.arguments.base import Assessment, Score
from shakedown.document.blocks import FrontPage, Table, table
from shakedown.document.charts import Status

_VERDICTS: dict[Status, str] = {
    "fault": "Fault",
    "weak": "Weak",
    "unknown": "Not judged",
    "good": "Good",
    "neutral": "",
}


def front_page(assessment: Assessment, question: str | None) -> FrontPage:
    usual_question, answer = _answer(assessment)
    return FrontPage(
        question=question or usual_question,
        answer=answer.sentences[:MAX_SENTENCES],
        scorecard=_scorecard(answer.scores[:MAX_SCORES], answer.reference),
        chart=answer.chart,
        recommendations=answer.recommendations[:MAX_RECOMMENDATIONS],
        caveat=answer.caveat,
    )


def _answer(assessment: Assessment) -> tuple[str | None, Answer]:
    kinds = all_kinds()
    declared = assessment.options.answer
    for name in sorted(kinds, key=lambda name: (name != declared, -kinds[name].fit(assessment))):
        if answer := kinds[name].answer(assessment):
            return kinds[name].question, answer
    return None, summed_up([])


def _scorecard(scores: list[Score], reference: str) -> Table | None:
    records = [
        {
            "Measure": score.measure,
            "Result": score.result,
            "Share of peak": score.of_peak,
            reference: score.reference,
            "Status": score.verdict or _VERDICTS[score.status],
        }
        for score in scores
    ]
    if not records:
        return None
    card = table("Scorecard.", records, (row for score in scores for row in score.rows))
    return replace(card, statuses=[score.status for score in scores])
