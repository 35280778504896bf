"""Puts the sections in order, with what the authors add to them."""

from itertools import takewhile

from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.wording import listing
from shakedown.comparing.history import histories
from shakedown.config.report_options import SECTIONS
from shakedown.report.authorship import Authorship
from shakedown.report.document import Authored, Block, Document, Photo, Section, line
from shakedown.report.sections.acceptance import acceptance_blocks
from shakedown.report.sections.comparison import closing_blocks
from shakedown.report.sections.energy import energy_blocks
from shakedown.report.sections.history import history_blocks
from shakedown.report.sections.record import (
    limits_blocks,
    method_blocks,
    reproduce_blocks,
    runs_used,
)
from shakedown.report.sections.results import benchmark_blocks
from shakedown.report.sections.summary import abstract_blocks, conclusion_blocks
from shakedown.report.sections.system import system_blocks
from shakedown.report.sections.throughput import throughput_blocks, why_no_throughput
from shakedown.report.sections.topology import topology_blocks, why_no_topology
from shakedown.report.sections.traces import TraceReader


def compose(evaluation: Evaluation, authorship: Authorship, read_traces: TraceReader) -> Document:
    context, options = evaluation.context, authorship.options
    several = len(context.configurations) > 1
    question = [line(f"The study asks: {authorship.question}")] if authorship.question else []
    past = histories(context.dataset, context.margin, lambda row: row.configuration)
    verdict, acceptance = acceptance_blocks(authorship, context.dataset)
    computed: dict[str, tuple[str, list[Block]]] = {
        "introduction": ("Introduction", [*question]),
        "acceptance": ("Acceptance", acceptance),
        "system": ("Systems" if several else "System", system_blocks(evaluation)),
        "topology": ("GPU topology", topology_blocks(evaluation)),
        "throughput": ("Throughput", throughput_blocks(evaluation)),
        "method": ("Method", method_blocks(evaluation)),
        "results": ("Results", []),
        "energy": ("Power and energy", energy_blocks(evaluation, read_traces)),
        "comparison": ("Across the benchmarks", closing_blocks(evaluation)),
        "history": ("History", history_blocks(past)),
        "conclusion": ("Conclusion", verdict + conclusion_blocks(evaluation)),
        "limits": ("Limits, and what was not measured", limits_blocks(evaluation)),
        "reproduce": ("How to reproduce", reproduce_blocks(evaluation)),
    }
    # These two are of interest only where there is something to show, or the study asks.
    for name, why in (("topology", why_no_topology), ("throughput", why_no_throughput)):
        if name in options.named_sections and not computed[name][1]:
            computed[name][1].append(why(evaluation))

    def added(name: str) -> list[Block]:
        text = [Authored(options.text[name])] if options.text.get(name) else []
        photos = [
            Photo(one.caption, one.file) for one in options.photographs if one.section == name
        ]
        return [*text, *photos]

    named = [*(row.benchmark for row in context.dataset.results), *options.named_sections]
    measured = {row.benchmark for row in context.dataset.results}
    benchmarks = [name for name in dict.fromkeys(named) if name not in SECTIONS or name in measured]
    sections = []
    for name, is_benchmark in _order(options.sections, benchmarks):
        if is_benchmark:
            title, blocks = context.title(name), benchmark_blocks(name, evaluation, read_traces)
        else:
            title, blocks = computed[name]
        if blocks := added(name) + blocks:
            sections.append(Section(name, options.titles.get(name, title), blocks))
    runs = runs_used(context)
    names = [context.name(name) for name in evaluation.all_systems]
    subject = listing(names) if 0 < len(names) <= 2 else f"{len(names)} systems"
    dates = sorted(run.started[:10] for run in runs if run.origin != "imported")
    period = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    study = f"Study: {authorship.name}" if authorship.name and dates else None
    return Document(
        title=options.title or f"Evaluation of {subject}",
        authors=options.authors,
        byline=" · ".join(filter(None, [options.organisation, study, period])),
        notice=_notice(evaluation),
        logo=options.logo,
        abstract=added("abstract") + verdict + abstract_blocks(evaluation),
        sections=sections,
    )


def _order(chosen: list[str], benchmarks: list[str]) -> list[tuple[str, bool]]:
    """No section is ever dropped: a report must not lose its limits by being reordered."""
    order = []
    if chosen and "acceptance" not in chosen:  # a study's order must not bury the verdict
        opening = list(takewhile(lambda name: name in ("abstract", "introduction"), chosen))
        chosen = [*opening, "acceptance", *chosen]
    for name in dict.fromkeys([*chosen, *SECTIONS]):
        if name != "abstract":
            order.append((name, name not in SECTIONS))
        if name == "results":
            order += [(one, True) for one in benchmarks if one not in chosen or one in SECTIONS]
    return order


def _notice(evaluation: Evaluation) -> str | None:
    notices = []
    if any(run.origin == "synthetic" for run in runs_used(evaluation.context)):
        notices.append("Synthetic data: generated, not measured")
    if any(one.kind == "unfinished" for one in evaluation.findings):
        notices.append("Unfinished run: partial results")
    return ". ".join(notices) or None
