"""What an answer is made of, and which kind a report gets."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from shakedown import answers as package
from shakedown.analysis.evidence import is_smoke_size
from shakedown.arguments.base import Argument, Assessment, Score, worst_first
from shakedown.core.modules import members
from shakedown.document.blocks import Figure

MAX_SENTENCES, MAX_SCORES, MAX_RECOMMENDATIONS = 3, 8, 3
HEALTHY, ANY_REFERENCE = "A healthy machine", "Reference"


@dataclass(frozen=True)
class Answer:
    """Each list has its most important item first, and page 1 cuts it to length."""

    sentences: list[str]
    scores: list[Score]
    chart: Figure | None  # its own, or an argument's, which the body then refers to
    recommendations: list[str]
    reference: str = HEALTHY  # the heading of the scores' `reference`
    caveat: str = ""  # a clause on what the answer leaves out
    states: tuple[str, ...] = ()  # the names of the arguments that its sentences sum up


@dataclass(frozen=True)
class AnswerKind:
    """A module's KIND. A study chooses it by the module's name."""

    question: str  # for a study that asks none
    answer: Callable[[Assessment], Answer | None]  # None if the results cannot answer it
    # From 0 to 1, how far the results are about this question, where no study says.
    fit: Callable[[Assessment], float] = lambda _: 0


def all_kinds() -> dict[str, AnswerKind]:
    return members(package, "KIND")


def smoke_verdict(assessment: Assessment, subject: str) -> str:
    """That the run cannot tell of the subject, if every result is of the smoke size; or ""."""
    dataset = assessment.context.dataset
    rows = [row for row in dataset.primary if row.status == "ok"]
    if not rows or not all(is_smoke_size(row, dataset) for row in rows):
        return ""
    return f"This run says nothing about {subject}, because the smoke size only tests the software."


def summed_up(found: Iterable[Argument]) -> Answer:
    """An answer made of the arguments' own summaries, scores and advice."""
    ranked = worst_first(found)
    stated = [one for one in ranked if one.summary][:MAX_SENTENCES]
    # Each argument's first score comes before any second one.
    turns = zip_longest(*(one.scores for one in ranked))
    return Answer(
        sentences=[one.summary for one in stated],
        scores=[score for turn in turns for score in turn if score],
        chart=next((one.exhibit for one in ranked if isinstance(one.exhibit, Figure)), None),
        recommendations=list(dict.fromkeys(one.advice for one in ranked if one.advice)),
        states=tuple(one.name for one in stated),
    )
