"""A document as a Quarto project, which builds to HTML, PDF and Word without Shakedown."""

import csv
import io
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shakedown.core.errors import InputError
from shakedown.document import plots
from shakedown.document.blocks import Document, Figure, Table
from shakedown.document.charts import Chart
from shakedown.ingest.export_table import spreadsheet_safe
from shakedown.report.inputs import ReportInputs
from shakedown.report.labels import labelled, section_ids
from shakedown.report.markup import TEMPLATES, Markdown, authored, escape, templates
from shakedown.report.web import chart_library, live_figure, live_table
from shakedown.report.word import reference_document

_MAX_RECORDS = 20_000  # a map of every pair of 512 nodes would be 40 MB


def project_files(document: Document, inputs: ReportInputs) -> dict[str, bytes]:
    """The project's files by their paths. The same document gives the same bytes."""
    document = labelled(document)
    files = {f"theme/{path.name}": path.read_bytes() for path in (TEMPLATES / "theme").iterdir()}
    files["_quarto.yml"] = (TEMPLATES / "_quarto.yml").read_bytes()
    options = inputs.options
    house_style = _authors_file(options.word_template, inputs) if options.word_template else None
    files["theme/reference.docx"] = reference_document(house_style, document.notice)
    # Under our own names, so that no name from a study reaches a path or the Markdown.
    pictures: dict[str, Markdown] = {}
    for name in options.files:
        if name not in (options.criteria, options.word_template):
            stem = "logo" if name == options.logo else f"picture-{len(pictures) + 1}"
            pictures[name] = Markdown(f"pictures/{stem}{Path(name).suffix.lower()}")
            files[pictures[name]] = _authors_file(name, inputs)
    figures = [one for one in document.blocks if isinstance(one, Figure)]
    charts = {one.label: one.draw() for one in figures}
    aliases = {alias: name for one in figures for alias, name in one.aliases.items()}
    colours = plots.colours_for(charts.values(), document.systems, aliases)
    for block in document.blocks:
        if isinstance(block, Figure):
            files |= _figure_files(block, charts[block.label], colours)
            files["theme/vega.js"] = chart_library()
        elif isinstance(block, Table) and (live := live_table(block)):
            files[f"web/{block.label}.html"] = live
    files["report.qmd"] = _source(document, pictures).encode()
    return {str(name): files[name] for name in sorted(files)}


def _figure_files(figure: Figure, chart: Chart, colours: plots.Colours) -> dict[str, bytes]:
    stem = f"figures/{figure.label}"
    description = plots.specification(chart, colours)
    return {
        f"{stem}.svg": plots.picture(chart, ["svg"], colours)["svg"],
        f"{stem}.csv": _csv(plots.records(chart)).encode(errors="replace"),
        f"{stem}.vl.json": json.dumps(description, ensure_ascii=False).encode(),
        f"web/{figure.label}.html": live_figure(figure, chart, description, colours),
    }


def _csv(records: list[dict[str, Any]]) -> str:
    lines: list[Iterable[object]] = [*records[:1]]
    lines += [record.values() for record in records[:_MAX_RECORDS]]
    if len(records) > _MAX_RECORDS:
        lines.append(
            [f"The first {_MAX_RECORDS} of {len(records)} rows. shakedown export has all."]
        )
    data = io.StringIO()
    csv.writer(data, lineterminator="\n").writerows(map(spreadsheet_safe, line) for line in lines)
    return data.getvalue()


def _authors_file(name: str, inputs: ReportInputs) -> bytes:
    if name not in inputs.files or not Path(name).suffix[1:].isalnum():
        raise InputError(f"the report's file '{name}' is not in the database; give --study")
    return inputs.files[name]


def _source(document: Document, pictures: dict[str, Markdown]) -> str:
    markdown = templates(finalize=escape, comment_start_string="{##", keep_trailing_newline=True)
    markdown.filters |= {"authored": authored, "own": Markdown}
    ids = map(Markdown, section_ids(document))
    template = markdown.get_template("report.qmd.jinja")
    return template.render(document=document, pictures=pictures, next_id=lambda: next(ids))
