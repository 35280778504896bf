"""The whole report: page 1, the body and the appendix, with what the authors add."""

from dataclasses import replace

from shakedown.answers.choice import with_the_gap
from shakedown.arguments.base import Argument, Assessment
from shakedown.config.report_options import ReportOptions
from shakedown.core.wording import as_typed
from shakedown.document.blocks import Authored, Block, Document, Photo, Section
from shakedown.document.results import SYNTHETIC
from shakedown.report.appendix import appendix
from shakedown.report.body import chapters, fitting
from shakedown.report.editing import Editor
from shakedown.report.front import chosen_answer, front_page
from shakedown.report.inputs import ReportInputs
from shakedown.report.live_values import with_live_values
from shakedown.report.record import runs_used
from shakedown.report.scope import title_of
from shakedown.topics.base import Evaluation
from shakedown.topics.runs import Unfinished


def compose(context: Evaluation, inputs: ReportInputs) -> Document:
    # A benchmark that a user imported has its name for a title, and keeps its spelling.
    rows = context.dataset.results
    with as_typed({row.benchmark for row in rows if row.definition.title == row.benchmark}):
        return _composed(context, inputs)


def _composed(context: Evaluation, inputs: ReportInputs) -> Document:
    assessment = Assessment(context, inputs.options, inputs.files)
    options, editor = with_live_values(assessment), Editor(assessment)
    question, answer = chosen_answer(assessment, inputs.question, editor)
    answer = with_the_gap(answer, assessment, editor.shown)
    front = front_page(assessment, question, answer)
    argued = fitting(assessment, {*answer.states, *options.named_sections})
    authored = _Authored(options, [one for one in editor.shown if one in argued])
    body = [
        replace(chapter, sections=authored.sections(chapter.sections))
        for chapter in chapters(assessment, argued, front, answer.states)
    ]
    dates = sorted(run.started[:10] for run in runs_used(context) if run.origin != "imported")
    period = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    study = f"Study: {inputs.name}" if inputs.name and dates else None
    document = Document(
        title=options.title or title_of(assessment),
        authors=options.authors,
        byline=" · ".join(filter(None, [options.organisation, study, period])),
        notice=_notice(context),
        logo=options.logo,
        front=replace(front, added=authored.blocks("abstract")),
        chapters=[chapter for chapter in body if chapter.sections],
        appendix=authored.sections(appendix(assessment, argued, front.chart)),
        systems=[context.name(name) for name in context.all_systems],
    )
    return editor.document(document)


class _Authored:
    """The authors' text and photographs, each given to the first section that it suits."""

    def __init__(self, options: ReportOptions, argued: list[Argument]) -> None:
        self._options = options
        self._places = {argument.name: argument.section for argument in argued}
        self._used: set[str] = set()

    def sections(self, sections: list[Section]) -> list[Section]:
        """The sections with what is added, and without those that stay empty."""
        done = []
        for one in sections:
            added = self.blocks(self._places.get(one.name, "")) + self.blocks(one.name)
            is_theirs = added and (one.name == "conclusion" or not one.blocks)
            plain = is_theirs and one.name in ("introduction", "conclusion")
            title = self._options.titles.get(one.name, one.name.title() if plain else one.title)
            done.append(replace(one, title=title, blocks=added + one.blocks))
        return [one for one in done if one.blocks]

    def blocks(self, name: str) -> list[Block]:
        if name in self._used:
            return []
        self._used.add(name)
        text = [Authored(self._options.text[name])] if self._options.text.get(name) else []
        photos = (photo for photo in self._options.photographs if photo.section == name)
        return [*text, *(Photo(photo.caption, photo.file) for photo in photos)]


def _notice(context: Evaluation) -> str | None:
    notices = []
    if any(run.origin == "synthetic" for run in runs_used(context)):
        notices.append(SYNTHETIC)
    if context.found(Unfinished):
        notices.append("Unfinished run: partial results")
    return ". ".join(notices) or None
