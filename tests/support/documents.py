"""Composing a report without rendering it, and reading its parts."""

from shakedown.arguments.base import Assessment
from shakedown.config.report_options import ReportOptions
from shakedown.document.blocks import Bullets, Figure, Labelled, Paragraph, Table
from shakedown.report.compose import compose
from shakedown.report.inputs import ReportInputs, report_analysis
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from shakedown.topics.base import evaluate


def stored(tmp_path, *runs):
    store_runs(tmp_path / "results.sqlite", runs)
    return load_dataset(tmp_path / "results.sqlite").latest()


def assessed(dataset, **options):
    options = ReportOptions(**options)
    return Assessment(evaluate(dataset, report_analysis(options, dataset)), options, {})


def composed(dataset, **options):
    options = ReportOptions(**options)
    return compose(evaluate(dataset, report_analysis(options, dataset)), ReportInputs(options))


def section(document, name):
    """The blocks of the section of that name, in the body or else in the appendix."""
    return next(one for one in [*document.body, *document.appendix] if one.name == name).blocks


def front_words(document):
    return words(document.front.blocks)


def body_words(document):
    return " ".join(f"{one.title}. {words(one.blocks)}" for one in document.body)


def words(blocks):
    texts = []
    for block in blocks:
        if isinstance(block, Paragraph):
            texts += [part for part in block.parts if isinstance(part, str)]
        elif isinstance(block, Labelled):
            texts.append(block.text)
        elif isinstance(block, Bullets):
            texts += block.items
        elif isinstance(block, Table):
            texts += [block.caption, *(cell for row in block.body for cell in row)]
        elif isinstance(block, Figure):
            texts.append(block.caption)
    return " ".join(texts)
