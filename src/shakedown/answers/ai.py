"""How well does it train and serve language models?"""

from dataclasses import replace

from shakedown.answers.base import Answer, AnswerKind, summed_up
from shakedown.arguments.base import Assessment, worst_first
from shakedown.document.blocks import Figure
from shakedown.model.dataset import Result

_OWN = ("training", "serving", "checkpoints")  # modules of arguments
_DRAWN_ON = ("arithmetic", "memory")
_CAVEAT = "the weights are random, so only speed was measured"


def _model_rows(assessment: Assessment) -> list[Result]:
    return [row for row in assessment.context.best if "job_share" in row.definition.topics]


def answer(assessment: Assessment) -> Answer | None:
    if not _model_rows(assessment):
        return None
    own = assessment.made_by(*_OWN)
    if not own:
        overall = summed_up(assessment.arguments)
        verdict = "The language model ran, but these results do not show how well it would perform."
        gaps = summed_up(assessment.made_by("untested")).recommendations
        again = [one for one in overall.recommendations if one not in gaps]
        return replace(
            overall,
            sentences=[verdict, *overall.sentences[:1]],
            recommendations=[*gaps[:1], *again[:1]],  # the others all say to run the study again
            states=(),
        )
    stated = [one for one in own if one.summary][:3]
    support = [one for one in assessment.made_by(*_DRAWN_ON) if one.weight > 0.5]
    weak = [one for one in worst_first(assessment.arguments) if one.status == "weak"]
    figures = (one.exhibit for one in own if isinstance(one.exhibit, Figure))
    return Answer(
        sentences=[one.summary for one in stated],
        scores=[score for one in (*own, *support) for score in one.scores],
        chart=next(figures, None),
        recommendations=summed_up([*own, *weak[:1]]).recommendations,
        caveat=_CAVEAT,
        states=tuple(one.name for one in stated),
    )


def fit(assessment: Assessment) -> float:
    context = assessment.context
    is_about_models = 4 * len(_model_rows(assessment)) > len(context.best)
    return 0.6 if is_about_models and len(context.configurations) == 1 else 0


KIND = AnswerKind("How well does it train and serve language models?", answer, fit)
