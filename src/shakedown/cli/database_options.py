"""The options of every command that reads results."""

import argparse
from pathlib import Path

from shakedown.dataset import Dataset
from shakedown.errors import InputError, suggest


def add_database_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db",
        type=Path,
        required=True,
        metavar="FILE",
        help="a database, results folder or bundle",
    )
    parser.add_argument(
        "--run", action="append", default=[], help="use only this run; may be given again"
    )


def chosen_runs(dataset: Dataset, runs: list[str]) -> Dataset:
    for run in runs:
        if run not in dataset.runs:
            raise InputError(f"--run: there is no run '{run}'; {suggest(run, dataset.runs)}")
    return dataset.of_runs(runs) if runs else dataset
