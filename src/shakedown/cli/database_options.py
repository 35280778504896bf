"""The options of every command that reads results."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shakedown.dataset import Dataset
from shakedown.errors import InputError, suggest
from shakedown.measure.collect import collect_run, planned_attempts
from shakedown.measure.journal import DATABASE, runs_in
from shakedown.store.database import copy_database
from shakedown.store.write import store_runs


def add_database_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", type=Path, required=True, metavar="FILE", help="a results database")
    parser.add_argument(
        "--run", action="append", default=[], help="use only this run; may be given again"
    )


@contextmanager
def current_database(path: Path) -> Iterator[Path]:
    """The database or, while a run into it is unfinished, a copy with its launches so far."""
    unfinished = [
        run
        for run in runs_in(path.parent)
        if path.name == DATABASE
        and (attempts := planned_attempts(run))
        and not attempts[-1].has("aggregated.json")
    ]
    if not unfinished:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / path.name
        copy_database(path, copy)
        store_runs(copy, (collect_run(run, finished=False) for run in unfinished))
        yield copy


def chosen_runs(dataset: Dataset, runs: list[str]) -> Dataset:
    for run in runs:
        if run not in dataset.runs:
            raise InputError(f"--run: there is no run '{run}'; {suggest(run, dataset.runs)}")
    return dataset.of_runs(runs) if runs else dataset
