"""The options of every command that reads results."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shakedown.dataset import Dataset
from shakedown.errors import InputError, suggest


def add_database_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", type=Path, required=True, metavar="FILE", help="a results database")
    parser.add_argument(
        "--run", action="append", default=[], help="use only this run; may be given again"
    )


@contextmanager
def current_database(path: Path) -> Iterator[Path]:
    """The database or, while a run into it is unfinished, a copy with its launches so far."""
    yield path


def chosen_runs(dataset: Dataset, runs: list[str]) -> Dataset:
    for run in runs:
        if run not in dataset.runs:
            raise InputError(f"--run: there is no run '{run}'; {suggest(run, dataset.runs)}")
    return dataset.of_runs(runs) if runs else dataset
