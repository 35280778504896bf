"""The appendix: the systems, the method, every table, and what was not measured."""

from dataclasses import replace
from pathlib import Path

from shakedown.acceptance.report import acceptance_blocks
from shakedown.arguments.acceptance import criteria_of
from shakedown.arguments.base import Argument, Assessment, is_plain
from shakedown.arguments.node_grid import node_evidence
from shakedown.compare.history import histories, history_blocks
from shakedown.core.wording import listing
from shakedown.document.blocks import Block, Figure, Labelled, Paragraph, Section
from shakedown.health.outputs import health_blocks
from shakedown.model.dataset import Result, ResultKey
from shakedown.report.body import in_brief
from shakedown.report.record import limits_blocks, method_blocks, reproduce_blocks
from shakedown.report.sections import section_order
from shakedown.topics.base import Evaluation
from shakedown.topics.symptoms import Symptom


def appendix(assessment: Assessment, argued: list[Argument], chart: Figure | None) -> list[Section]:
    """Its sections in order. Those without blocks may yet get the authors' text."""
    context, options, health = assessment.context, assessment.options, assessment.health
    past = histories(context.dataset, context.margin, lambda row: context.name(row.configuration))
    acceptance = acceptance_blocks(criteria_of(options), assessment.files, assessment.delivery)
    of_health = [*health_blocks(health), node_evidence(assessment)] if health.is_in_question else []
    computed: dict[str, tuple[str, list[Block]]] = {
        "acceptance": ("Acceptance", acceptance),
        "health": ("Health", [block for block in of_health if block]),
        "method": ("Method", method_blocks(context)),
        "results": ("Results", []),
        "other": ("Other findings", _without_a_place(context)),
        "history": ("History", history_blocks(past)),
        "limits": ("Limits, and what was not measured", limits_blocks(context)),
        "reproduce": ("How to reproduce", reproduce_blocks(context)),
    }
    for topic in context.by_topic:
        if own := topic.section:
            title = own.title if isinstance(own.title, str) else own.title(context)
            computed[own.name] = title, own.blocks(context)
    measured = dict.fromkeys(row.benchmark for row in context.dataset.results)
    sections: list[Section] = []
    for name, is_benchmark in section_order(options, measured):
        if is_benchmark:
            sections.append(Section(name, context.title(name), benchmark_blocks(name, context)))
        elif name in computed:
            sections.append(Section(name, *computed[name]))
    shown = [chart, *(argument.exhibit for argument in assessment.arguments)]
    drawn = [_results_of(figure) for figure in shown if isinstance(figure, Figure) and figure.rows]
    by_name = {one.name: replace(one, blocks=_not_drawn(one.blocks, drawn)) for one in sections}
    in_body = {argument.name for argument in argued}
    for argument in assessment.arguments:
        if argument.name not in in_body:
            blocks = (block for block in in_brief(argument) if block is not chart)
            by_name.get(argument.section, by_name["other"]).blocks.extend(blocks)
    return list(by_name.values())


def _results_of(figure: Figure) -> set[ResultKey]:
    return {row.key for row in figure.rows}


def _not_drawn(blocks: list[Block], drawn: list[set[ResultKey]]) -> list[Block]:
    """The blocks, without the figures of results that an argument's figure shows."""
    cited = [part for block in blocks if isinstance(block, Paragraph) for part in block.parts]
    return [
        block
        for block in blocks
        if not isinstance(block, Figure) or block in cited or _results_of(block) not in drawn
    ]


def _without_a_place(context: Evaluation) -> list[Block]:
    """The findings about no one benchmark, of the topics that have no layout."""
    plain = (topic for topic in context.by_topic if is_plain(topic))
    found = (f for topic in plain for f in context.by_topic[topic] if not f.benchmark)
    # The section on health lists the faults.
    return context.prose(
        f for f in found if not (isinstance(f, Symptom) and f.severity == "problem")
    )


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    rows = context.rows_of(benchmark)
    if not any(row.status == "ok" for row in rows):
        return []  # `limits` says why
    blocks: list[Block] = []
    for topic in context.by_topic:
        if topic.benchmark_opening:
            blocks += topic.benchmark_opening(benchmark, context)
    for topic, findings in context.by_topic.items():
        if topic.benchmark_blocks:
            blocks += topic.benchmark_blocks(benchmark, context)
        elif not topic.section:
            blocks += context.prose(each for each in findings if each.benchmark == benchmark)
    method = _method(benchmark, rows, context)
    return [*blocks, Labelled("Method", method)] if blocks and method else blocks


def _method(benchmark: str, rows: list[Result], context: Evaluation) -> str:
    """How measured results were obtained, and where imported ones came from."""
    runs = context.dataset.runs
    infos = [runs[run].benchmarks.get(benchmark) for run in dict.fromkeys(r.run for r in rows)]
    methods, sentences = ["", *(info.method.strip() for info in infos if info)], []
    imported = (row for row in rows if runs[row.run].origin == "imported" and row.status == "ok")
    files = {file.name: row.program for row in imported for file in row.evidence[:1]}
    if programs := dict.fromkeys(name for name in files.values() if name != "table"):
        sentences.append(f"Results were imported from the output of {listing(programs)}.")
    if tables := [Path(name).name for name, program in files.items() if program == "table"]:
        sentences.append(f"Results were imported from {listing(tables, 4)}.")
    return " ".join([methods[-1], *sentences]).strip()
