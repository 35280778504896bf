"""The options that say which results a command is about."""

import argparse
from pathlib import Path

from shakedown.config.options import parse_labels
from shakedown.core.errors import InputError, suggest
from shakedown.model import Params
from shakedown.model.dataset import Dataset, configuration_name
from shakedown.parsers.tables.results import parameter


def add_database_options(
    parser: argparse.ArgumentParser,
    takes: str = "a database, results folder or bundle",
    *,
    required: bool = True,
) -> None:
    parser.add_argument("--db", type=Path, required=required, metavar="FILE", help=takes)
    parser.add_argument(
        "--run", action="append", default=[], help="use only this run; may be given again"
    )


def add_system_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--system",
        action="append",
        default=[],
        metavar="NAME",
        help="judge only this system; may be given again",
    )


def parse_params(text: str | None) -> Params:
    try:
        pairs = parse_labels(text)
    except InputError as error:
        raise InputError(str(error).replace("--labels", "--params", 1)) from None
    return {name.lower(): parameter(name.lower(), value) for name, value in pairs.items()}


def chosen_runs(dataset: Dataset, runs: list[str]) -> Dataset:
    for run in runs:
        if run not in dataset.runs:
            raise InputError(f"--run: there is no run '{run}'; {suggest(run, dataset.runs)}")
    return dataset.of_runs(runs) if runs else dataset


def chosen_systems(dataset: Dataset, systems: list[str]) -> Dataset:
    runs = dataset.runs.values()
    known = {
        name for run in runs for name in (run.system, configuration_name(run.system, run.labels))
    }
    for system in systems:
        if system not in known:
            raise InputError(f"--system: no result has '{system}'; {suggest(system, known)}")
    return dataset.of_systems(systems) if systems else dataset
