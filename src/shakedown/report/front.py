"""Page 1: the answer, the scorecard, one chart, the recommendations and the caveats."""

from dataclasses import replace

from shakedown.answers.base import (
    ANY_REFERENCE,
    HEALTHY,
    MAX_RECOMMENDATIONS,
    MAX_SCORES,
    MAX_SENTENCES,
    Answer,
    all_kinds,
    summed_up,
)
from shakedown.arguments.base import Argument, Assessment, Score, severity, worst_first
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.config.report_options import ChapterPlan
from shakedown.document.blocks import FrontPage, Table, table
from shakedown.document.charts import Status
from shakedown.model.dataset import Result
from shakedown.report.editing import Editor
from shakedown.report.scope import caveat_line

_MIN_SCORES = 5
_SPOILT = "faulty hardware may have lowered some results"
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
        refusal = "These results cannot answer the question."
        answer = replace(answer, sentences=[refusal, *answer.sentences], states=())
    answer = _of_every_chapter(answer, assessment.options.chapters, editor.shown)
    answer = _with_the_worst(editor.answer(answer, name), editor.shown)
    return question or kinds[declared or name].question, answer


def front_page(assessment: Assessment, question: str, answer: Answer) -> FrontPage:
    sentences = answer.sentences[:MAX_SENTENCES]
    return FrontPage(
        question=question,
        answer=sentences,
        scorecard=_scorecard(answer.scores[:MAX_SCORES], answer.reference),
        chart=answer.chart,
        recommendations=answer.recommendations[:MAX_RECOMMENDATIONS],
        caveat=caveat_line(assessment, answer.caveat, " ".join(sentences)),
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
    is_spoilt = any(one.name.startswith("fault-") for one in unsaid)
    return replace(
        _with_the_worst_score(answer, summed_up(ranked).scores),
        sentences=[*said, *own],
        caveat="; ".join(filter(None, [_SPOILT * is_spoilt, answer.caveat])),
        recommendations=list(dict.fromkeys([*advice, *answer.recommendations])),
        states=(*answer.states, *(one.name for one in unsaid)),
    )


def _of_every_chapter(answer: Answer, plans: list[ChapterPlan], found: list[Argument]) -> Answer:
    """The answer with a score and a recommendation from each chapter that it leaves out."""
    unsaid = [one for one in worst_first(found) if one.name not in answer.states]
    chapters = [[one for one in unsaid if one.section in plan.sections] for plan in plans]
    leads = worst_first(one for own in chapters for one in [x for x in own if x.scores][:1])
    if not leads:
        return answer
    scores = [one.scores[0] for one in leads][: MAX_SCORES - 2]
    first, others = answer.recommendations[:1], answer.recommendations[1:]
    # What a sentence of the answer finds gets its remedy before any other chapter's.
    advice = [one.advice for one in found if one.name in answer.states and one.advice in others]
    advice += [one.advice for one in leads if one.advice]
    return replace(
        _with_scores(answer, answer.scores[: MAX_SCORES - len(scores)], scores),
        recommendations=[*first, *advice, *others],
    )


def _with_the_worst_score(answer: Answer, others: list[Score]) -> Answer:
    shown = answer.scores[:MAX_SCORES]
    measures = {score.measure for score in shown}
    rest = [one for one in [*answer.scores[MAX_SCORES:], *others] if one.measure not in measures]
    rest.sort(key=lambda score: min(severity(score.status), severity("unknown")))
    worst = min([severity("unknown"), *(severity(score.status) for score in shown)])
    is_worse = bool(rest) and severity(rest[0].status) < worst
    # To fill the card, a row must tell of something new: no second fault, no subject again.
    added = rest[:is_worse]
    for one in sorted(rest[is_worse:], key=lambda score: score.status == "unknown"):
        card = [*shown, *added]
        is_new = all(_topics(one).isdisjoint(_topics(other)) for other in card)
        if len(card) < _MIN_SCORES and is_new and one.status != "fault":
            added.append(one)
    return _with_scores(answer, shown[: MAX_SCORES - len(added)], added)


def _topics(score: Score) -> set[object]:
    """What a row tells of on each system: power, a part of the hardware, or else a program."""

    def topic(row: Result) -> object:
        if row.unit == "W" or "meter" in row.params:
            return "power"
        subject = subject_of(row)
        return row.benchmark if subject in (Subject.OTHER, Subject.JOBS) else subject

    return {(topic(row), row.configuration) for row in score.rows} or {score.measure}


def _with_scores(answer: Answer, own: list[Score], added: list[Score]) -> Answer:
    added = [one for one in added if all(one.measure != score.measure for score in own)]
    is_mixed = any(one.reference and one not in answer.scores for one in added)
    reference = ANY_REFERENCE if is_mixed and answer.reference != HEALTHY else answer.reference
    return replace(answer, scores=[*own, *added], reference=reference)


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
