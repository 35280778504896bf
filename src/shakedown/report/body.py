"""The body: the arguments that fit, in the study's order."""

from shakedown.arguments.base import Argument, Assessment, worst_first
from shakedown.document.blocks import Block, Chapter, Figure, Labelled, Paragraph, Section
from shakedown.report.sections import section_order

NO_CAUSE = "No second measurement here shows the cause."


def chapters(assessment: Assessment, front_chart: Figure | None) -> list[Chapter]:
    measured = dict.fromkeys(row.benchmark for row in assessment.context.dataset.results)
    order = [name for name, _ in section_order(assessment.options, measured)]
    ranked = worst_first(assessment.arguments)
    ranked.sort(key=lambda one: order.index(one.section) if one.section in order else len(order))
    return [Chapter(None, [section_of(one, front_chart) for one in ranked])]


def section_of(argument: Argument, front_chart: Figure | None) -> Section:
    exhibit = argument.exhibit
    blocks: list[Block] = [exhibit] if exhibit and exhibit is not front_chart else []
    is_elsewhere = exhibit and exhibit is front_chart
    see = [" See ", exhibit, "."] if exhibit and is_elsewhere else []
    blocks += [
        Paragraph([argument.evidence, *see]),
        Labelled("Why", argument.cause or NO_CAUSE),
        Labelled("What to do", argument.action),
    ]
    return Section(argument.name, argument.claim, blocks)
