"""The whole report: page 1, the body and the appendix, with what the authors add."""

from dataclasses import replace

from shakedown.arguments.base import Assessment
from shakedown.config.report_options import ReportOptions
from shakedown.core.wording import listing
from shakedown.document.blocks import Authored, Block, Document, Photo
from shakedown.document.results import SYNTHETIC
from shakedown.report.appendix import appendix
from shakedown.report.body import chapters
from shakedown.report.front import front_page
from shakedown.report.inputs import ReportInputs
from shakedown.report.record import runs_used
from shakedown.topics.base import Evaluation
from shakedown.topics.runs import Unfinished


def compose(context: Evaluation, inputs: ReportInputs) -> Document:
    options = inputs.options
    assessment = Assessment(context, options, inputs.files)
    front = front_page(assessment, inputs.question)
    sections = [
        replace(one, title=options.titles.get(one.name, one.title), blocks=blocks)
        for one in appendix(assessment)
        if (blocks := _added(one.name, options) + one.blocks)
    ]
    names = [context.name(name) for name in context.all_systems]
    subject = listing(names) if 0 < len(names) <= 2 else f"{len(names)} systems"
    dates = sorted(run.started[:10] for run in runs_used(context) if run.origin != "imported")
    period = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    study = f"Study: {inputs.name}" if inputs.name and dates else None
    return Document(
        title=options.title or f"Evaluation of {subject}",
        authors=options.authors,
        byline=" · ".join(filter(None, [options.organisation, study, period])),
        notice=_notice(context),
        logo=options.logo,
        front=replace(front, added=_added("abstract", options)),
        chapters=chapters(assessment, front.chart),
        appendix=sections,
        systems=names,
    )


def _added(name: str, options: ReportOptions) -> list[Block]:
    text = [Authored(options.text[name])] if options.text.get(name) else []
    photos = (photo for photo in options.photographs if photo.section == name)
    return [*text, *(Photo(photo.caption, photo.file) for photo in photos)]


def _notice(context: Evaluation) -> str | None:
    notices = []
    if any(run.origin == "synthetic" for run in runs_used(context)):
        notices.append(SYNTHETIC)
    if context.found(Unfinished):
        notices.append("Unfinished run: partial results")
    return ". ".join(notices) or None
