"""The report's sections in order, each benchmark's among them, with what the authors add."""

from pathlib import Path

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.report import acceptance_blocks
from shakedown.compare.history import histories, history_blocks
from shakedown.core.wording import clipped, listing
from shakedown.document.blocks import Authored, Block, Document, Paragraph, Photo, Section, line
from shakedown.document.results import SYNTHETIC
from shakedown.health.outputs import health_blocks
from shakedown.health.verdict import assess
from shakedown.model.dataset import Result
from shakedown.report.inputs import ReportInputs
from shakedown.report.record import limits_blocks, method_blocks, reproduce_blocks, runs_used
from shakedown.report.sections import section_order
from shakedown.report.summary import abstract_blocks, conclusion_blocks
from shakedown.topics.base import Evaluation
from shakedown.topics.runs import Unfinished


def compose(context: Evaluation, inputs: ReportInputs) -> Document:
    options = inputs.options
    question = [line(f"The study asks: {inputs.question}")] if inputs.question else []
    past = histories(context.dataset, context.margin, lambda row: row.configuration)
    health = assess(context)
    delivery = Delivery(context.dataset, context.options, health)
    verdict, acceptance = acceptance_blocks(options.criteria, inputs.files, delivery)
    computed: dict[str, tuple[str, list[Block]]] = {
        "introduction": ("Introduction", [*question]),
        "acceptance": ("Acceptance", acceptance),
        "health": ("Health", health_blocks(health) if health.is_in_question else []),
        "method": ("Method", method_blocks(context)),
        "results": ("Results", []),
        "other": ("Other findings", _without_a_place(context)),
        "history": ("History", history_blocks(past)),
        "conclusion": ("Conclusion", verdict + conclusion_blocks(context, health)),
        "limits": ("Limits, and what was not measured", limits_blocks(context)),
        "reproduce": ("How to reproduce", reproduce_blocks(context)),
    }
    for topic in context.by_topic:
        if own := topic.section:
            blocks = own.blocks(context)
            if not blocks and own.why_empty and own.name in options.named_sections:
                blocks = [own.why_empty(context)]
            title = own.title if isinstance(own.title, str) else own.title(context)
            computed[own.name] = title, blocks

    def added(name: str) -> list[Block]:
        text = [Authored(options.text[name])] if options.text.get(name) else []
        photos = (photo for photo in options.photographs if photo.section == name)
        return [*text, *(Photo(photo.caption, photo.file) for photo in photos)]

    measured = dict.fromkeys(row.benchmark for row in context.dataset.results)
    sections = []
    for name, is_benchmark in section_order(options, measured):
        if is_benchmark:
            title, blocks = context.title(name), benchmark_blocks(name, context)
        else:
            title, blocks = computed[name]
        if blocks := added(name) + blocks:
            sections.append(Section(name, options.titles.get(name, title), blocks))
    runs = runs_used(context)
    names = [context.name(name) for name in context.all_systems]
    subject = listing(names) if 0 < len(names) <= 2 else f"{len(names)} systems"
    dates = sorted(run.started[:10] for run in runs if run.origin != "imported")
    period = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    study = f"Study: {inputs.name}" if inputs.name and dates else None
    return Document(
        title=options.title or f"Evaluation of {subject}",
        authors=options.authors,
        byline=" · ".join(filter(None, [options.organisation, study, period])),
        notice=_notice(context),
        logo=options.logo,
        abstract=added("abstract") + verdict + abstract_blocks(context, health),
        sections=sections,
    )


def _without_a_place(context: Evaluation) -> list[Block]:
    """The findings about no one benchmark, of the topics that have no layout."""
    plain = (topic for topic in context.by_topic if not (topic.section or topic.benchmark_blocks))
    return context.prose(f for topic in plain for f in context.by_topic[topic] if not f.benchmark)


def _notice(context: Evaluation) -> str | None:
    notices = []
    if any(run.origin == "synthetic" for run in runs_used(context)):
        notices.append(SYNTHETIC)
    if context.found(Unfinished):
        notices.append("Unfinished run: partial results")
    return ". ".join(notices) or None


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    rows = context.rows_of(benchmark)
    if not any(row.status == "ok" for row in rows):
        reasons = listing(
            dict.fromkeys(f"{row.status}: {clipped(row.reason or '', 200)}" for row in rows), 2
        )
        why = f"no case gave a value ({reasons})" if rows else "the database has no results for it"
        return [line(f"Not measured: {why}.")]
    blocks: list[Block] = []
    for topic in context.by_topic:
        if topic.benchmark_opening:
            blocks += topic.benchmark_opening(benchmark, context)
    for topic, findings in context.by_topic.items():
        if topic.benchmark_blocks:
            blocks += topic.benchmark_blocks(benchmark, context)
        elif not topic.section:
            blocks += context.prose(each for each in findings if each.benchmark == benchmark)
    if not blocks and all(row.is_power for row in rows):
        blocks = [line("These results are readings of power, which the section on energy gives.")]
    method, origin = _method(benchmark, rows, context)
    if blocks and isinstance(blocks[0], Paragraph):
        blocks[0] = Paragraph([origin, *blocks[0].parts])
    return [line(method), *blocks] if method else blocks


def _method(benchmark: str, rows: list[Result], context: Evaluation) -> tuple[str, str]:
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
    return methods[-1], "".join(f"{sentence} " for sentence in sentences)
