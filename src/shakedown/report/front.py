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
from shakedown.arguments.base import Argument, Assessment, Score, severity, worst_first
from shakedown.document.blocks import FrontPage, Table, table
from shakedown.document.charts import Status
from shakedown.report.editing import Editor
from shakedown.report.scope import caveat_line

_MIN_SCORES = 5
_VERDICTS: dict[Status, str] = {
    "fault": "Fault",
    "weak": "Weak",
    "unknown": "Not judged",
    "good": "Good",
    "neutral": "",
}


def chosen_answer(
    assessment: Assessment, question: str | None, editor: Editor
) -> tuple[str, Answer]:
    """The study's kind of answer, or else the one that suits the results, with its question."""
    kinds, declared = all_kinds(), assessment.options.answer
    ranked = sorted(kinds, key=lambda name: (name != declared, -kinds[name].fit(assessment)))
    answers = ((name, kinds[name].answer(assessment)) for name in ranked)
    name, answer = next((name, answer) for name, answer in answers if answer)
    if declared and name != declared:
        refusal = "These results cannot answer that, because the tests that it needs gave none."
        answer = replace(answer, sentences=[refusal, *answer.sentences], states=())
    answer = _with_the_worst(editor.answer(answer), editor.shown)
    return question or kinds[declared or name].question, answer


def front_page(assessment: Assessment, question: str, answer: Answer) -> FrontPage:
    return FrontPage(
        question=question,
        answer=answer.sentences[:MAX_SENTENCES],
        scorecard=_scorecard(answer.scores[:MAX_SCORES], answer.reference),
        chart=answer.chart,
        recommendations=answer.recommendations[:MAX_RECOMMENDATIONS],
        caveat=caveat_line(assessment.context, answer.caveat),
    )


def _with_the_worst(answer: Answer, arguments: list[Argument]) -> Answer:
    """Whatever was asked, page 1 has the verdict on the criteria, a fault, and the worst score."""
    ranked = worst_first(arguments)
    urgent = [one for one in ranked if one.name == "acceptance"]
    urgent += [one for one in ranked if one.status == "fault" and one.name != "acceptance"][:1]
    unsaid = [one for one in urgent if one.name not in answer.states]
    said = [one.summary or f"{one.claim}." for one in unsaid]
    own = [sentence for sentence in answer.sentences if sentence not in said]
    advice = [one.advice for one in unsaid if one.advice]
    return replace(
        answer,
        sentences=[*own[: MAX_SENTENCES - len(said)], *said],
        recommendations=list(dict.fromkeys([*advice, *answer.recommendations])),
        scores=_scores(answer, summed_up(ranked)),
        states=(*answer.states, *(one.name for one in unsaid)),
    )


def _scores(answer: Answer, overall: Answer) -> list[Score]:
    others = overall.scores
    if answer.reference != overall.reference:
        others = [replace(score, reference="") for score in others]
    shown = answer.scores[:MAX_SCORES]
    measures = {score.measure for score in shown}
    rest = [one for one in [*answer.scores[MAX_SCORES:], *others] if one.measure not in measures]
    worst = min([*shown, *rest], key=lambda score: severity(score.status), default=None)
    if worst in rest and worst.status in ("fault", "weak"):
        shown = [*shown[: MAX_SCORES - 1], worst]
    more = [score for score in rest if score not in shown]
    return shown + more[: max(0, _MIN_SCORES - len(shown))]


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
    has_status = "Status" in card.header
    return replace(card, statuses=[score.status for score in scores if has_status])
