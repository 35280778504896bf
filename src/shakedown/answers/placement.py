"""What do placement and power cost? How to bind, how to fill the memory, and the GPUs' energy."""

from dataclasses import replace

from shakedown.analysis.dimms import population_of
from shakedown.analysis.overall_rankings import overall_rankings
from shakedown.answers.base import MAX_SENTENCES, Answer, AnswerKind, smoke_verdict, summed_up
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.pair_scores import range_score
from shakedown.document.blocks import Figure
from shakedown.document.hardware import layout_text, modules_text
from shakedown.topics.base import Evaluation

_PLACEMENT, _POWER = ("affinity", "dimms"), ("energy", "power")
_BESIDE = ("transfers", "gpu_over_cpu", "throughput")
_HIDDEN = "Placement could not be tested: the virtual machine shows only one processor."


def answer(assessment: Assessment) -> Answer | None:
    context = assessment.context
    binding, memory = (_judged(assessment, module) for module in _PLACEMENT)
    power, beside = _judged(assessment, *_POWER), _judged(assessment, *_BESIDE)
    main = [*binding, *memory, *power]
    if not main:
        return _unjudged(assessment)
    # A study of memory modules alone does not ask about binding.
    unplaced = [] if binding or not (power or beside) else [_why_no_placement(assessment)]
    compared, ratios = _comparison(assessment)
    told = [*main[:2], *compared, *main[2:], *(one for one in beside if one.summary)]
    stated = told[: MAX_SENTENCES - len(unplaced)]
    # GPUs that a job cannot keep busy waste energy, so poor scaling qualifies the saving.
    poor = [one for one in assessment.made_by("scaling") if one.status == "weak" and power][:1]
    scores = [score for one in binding for score in one.scores[: 2 - len(poor)]]
    scores += [one.scores[0] for one in memory if one.scores]
    scores += [score for one in power for score in one.scores]
    firsts = [one.scores[0] for one in (*poor, *beside) if one.scores]
    scores += [one for one in firsts if one.status == "weak"] + ratios
    scores += [one for one in firsts if one.status != "weak"]
    scores += [score for one in beside for score in one.scores[1:]]
    # A weak point of the scorecard gets its remedy before the lesser advice on power.
    advised = [*binding, *memory, *(one for one in beside if one.status == "weak"), *power, *beside]
    advice = [one.advice for one in advised if one.advice]
    if _HIDDEN in unplaced:
        advice.append("To learn what placement costs, run this study on the host itself.")
    return Answer(
        sentences=[*(one.summary for one in stated), *unplaced],
        scores=scores + ([] if memory else _modules(context)),
        chart=next((one.exhibit for one in main if isinstance(one.exhibit, Figure)), None),
        recommendations=list(dict.fromkeys(advice)),
        caveat=_caveat(assessment) if power else "",
        states=tuple(one.name for one in stated),
    )


def _judged(assessment: Assessment, *modules: str) -> list[Argument]:
    return [one for one in assessment.made_by(*modules) if one.status != "unknown"]


def _comparison(assessment: Assessment) -> tuple[list[Argument], list[Score]]:
    """Of two systems, the leading comparison, and their ratios in speed and in work per watt."""
    context, made = assessment.context, {one.name: one for one in assessment.made_by("systems")}
    pairs = [one for one in overall_rankings(context) if len(one.systems) == 2]
    pairs = [one for one in pairs if made[f"systems-by-{one.unit}"].summary]
    # The lead by GPU and by watt may both go to the system that is slower by node.
    shown = [one for one in pairs if one is pairs[0] or one.unit in ("node", "watt")]
    scores = [
        Score(score.measure, f"{score.result} that of {score.reference}", rows=score.rows)
        for score in (range_score(one, context) for one in shown)
    ]
    return [made[f"systems-by-{one.unit}"] for one in shown[:1]], scores


def _unjudged(assessment: Assessment) -> Answer | None:
    """Where the study asks, and nothing that it measured can answer."""
    if assessment.options.answer != "placement":
        return None
    rest = summed_up(assessment.arguments)
    power = "No reading of power shows what the work costs in energy."
    verdict = smoke_verdict(assessment, "placement or power")
    placement = _why_no_placement(assessment)
    sentences = [*([verdict, placement] if verdict else [placement, power]), *rest.sentences[:1]]
    return replace(rest, sentences=sentences, states=rest.states[:1])


def _why_no_placement(assessment: Assessment) -> str:
    nodes = [nodes[0] for nodes in assessment.context.systems.values()]
    if assessment.made_by("affinity"):
        return "The test of placement ran, but cannot be judged."
    if nodes and all(node.is_probed and not node.gpus for node in nodes):
        return "With no GPU, there is nothing to place a program near."
    if nodes and all(len(node.numa) == node.cpu.sockets == 1 for node in nodes):
        if any(node.virtual for node in nodes):  # whose host may well have several
            return _HIDDEN
        return "Placement does not matter here: with one processor, no core is far from a GPU."
    return "What placement costs was not measured: no GPU was tried from several cores."


def _modules(context: Evaluation) -> list[Score]:
    """How the memory is filled, where it is described but was not varied."""
    known = (population_of(nodes[0]) for nodes in context.systems.values())
    populations = [one for one in dict.fromkeys(known) if one and one.balance != "unknown"]
    return [
        Score(
            "Memory modules",
            f"{modules_text(one)}: {layout_text(one)}",
            status="weak" if one.balance == "unbalanced" else "good",
        )
        for one in sorted(populations, key=lambda one: one.balance != "unbalanced")[:1]
    ]


def _caveat(assessment: Assessment) -> str:
    if _judged(assessment, "energy"):
        return "idle GPUs inflate the CPU runs' energy"
    return "whether GPUs save energy over CPUs was not measured"


def fit(assessment: Assessment) -> float:
    """High where most of what was measured is about cores or memory modules."""
    placed = {one.section for one in _judged(assessment, *_PLACEMENT)}
    measured = {row.benchmark for row in assessment.context.case_headlines}
    return 0.95 if 2 * len(placed) >= len(measured) > 0 else 0.2 if placed else 0


KIND = AnswerKind("What do placement and power cost?", answer, fit)
