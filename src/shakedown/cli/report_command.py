"""shakedown report: the evaluation report of a database."""

import argparse
from pathlib import Path

from shakedown.bundle.archive import is_archive
from shakedown.bundle.opening import database_of
from shakedown.cli.database_options import add_database_options, chosen_runs
from shakedown.cli.report_options import (
    add_study_option,
    given_inputs,
    with_criteria,
)
from shakedown.config.report_options import Format
from shakedown.core.decoding import from_data
from shakedown.core.errors import InputError
from shakedown.core.node_lock import RENDERING_PATIENCE_SECONDS, between_launches
from shakedown.report.inputs import KEPT_FOLDER, keep, kept_or, stored_inputs
from shakedown.report.project import project_in
from shakedown.report.render import write_report
from shakedown.store.read import load_dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_database_options(parser)
    parser.add_argument(
        "--outdir", type=Path, metavar="DIR", help="where to write (default: beside the database)"
    )
    add_study_option(parser)
    parser.add_argument(
        "--criteria", type=Path, metavar="FILE", help="add a section on these acceptance criteria"
    )
    parser.add_argument(
        "--format", metavar="LIST", help="some of html,pdf,docx (default: the study's, or html,pdf)"
    )
    parser.add_argument("--docx", action="store_true", help="also write report.docx")
    parser.add_argument("--runtime", choices=["host"], help="use the site's Python and Quarto")


def run(arguments: argparse.Namespace) -> int:
    outdir = arguments.outdir or _usual_outdir(arguments.db)
    if outdir.exists() and not outdir.is_dir():
        raise InputError(f"--outdir: {outdir} is a file")
    asked = from_data(list[Format], arguments.format and arguments.format.split(","), "--format")
    with between_launches(RENDERING_PATIENCE_SECONDS), database_of(arguments.db) as database:
        dataset = chosen_runs(load_dataset(database), arguments.run).latest()
        stored = stored_inputs(database, dataset)
        if arguments.study:
            inputs = given_inputs(arguments.study, dataset)
        else:
            own = (outdir / KEPT_FOLDER).is_dir() or not is_archive(arguments.db)
            inputs = kept_or(stored, outdir if own else database.parent)
        if arguments.criteria:
            inputs = with_criteria(inputs, arguments.criteria, dataset)
        formats = list(asked or inputs.options.formats)
        if arguments.docx:
            formats.append("docx")
        sent = project_in(database.parent) if is_archive(arguments.db) else None
        files = write_report(database, dataset, inputs, formats, outdir, sent)
    if arguments.study or arguments.criteria:
        keep(inputs, stored, outdir)
    print(*files, sep="\n")
    return 0


def _usual_outdir(results: Path) -> Path:
    """A bundle gets a folder of its own, so that its report replaces nobody else's."""
    if is_archive(results):
        return results.with_name(f"{results.stem.removesuffix('.tar')}-report")
    return results if results.is_dir() else results.parent
