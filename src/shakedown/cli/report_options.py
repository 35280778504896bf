"""What `report` and `findings` share: the study that says how to read the results."""

import argparse
from dataclasses import replace
from pathlib import Path

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.reading import parse_criteria
from shakedown.acceptance.verdicts import judge
from shakedown.analysis.dimensions import grouped
from shakedown.config.study import load_study
from shakedown.config.yaml_files import read_settings
from shakedown.model.dataset import Dataset
from shakedown.report.author_files import author_files
from shakedown.report.checking import check_options
from shakedown.report.inputs import ReportInputs, usual_inputs


def add_study_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--study",
        metavar="NAME|FILE",
        help="take the report options from this study, not from the one in the database",
    )


def given_inputs(name_or_path: str, dataset: Dataset) -> ReportInputs:
    study = load_study(name_or_path)
    by_benchmark = grouped(dataset.results, lambda row: row.benchmark)
    metrics = {name: {row.metric for row in rows} for name, rows in by_benchmark.items()}
    check_options(study.report, name_or_path, metrics)
    files = {file.name: file.content for file in author_files(study.report, Path(study.folder))}
    name = study.name if study.experiments else None  # a file of edits is no study that ran
    return ReportInputs(study.report, name, study.question, files).over(usual_inputs(dataset))


def with_criteria(inputs: ReportInputs, path: Path, dataset: Dataset) -> ReportInputs:
    content = read_settings(path)
    judge(
        parse_criteria(content, path), Delivery(dataset), path
    )  # refuses a unit that does not fit
    files = {name: one for name, one in inputs.files.items() if name != inputs.options.criteria}
    options = replace(inputs.options, criteria=path.name)
    return replace(inputs, options=options, files=files | {path.name: content})
