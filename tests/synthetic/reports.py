"""Renders the five studies' reports from synthetic records: tests/synthetic-reports OUTDIR."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from shakedown.store.write import store_runs
from support.runs import SHAKEDOWN
from synthetic.runs import STUDIES, runs_of


def store(study, folder):
    """Its runs replace those that an earlier call left in this folder."""
    database = folder / "results.sqlite"
    with tempfile.TemporaryDirectory() as scratch:
        store_runs(database, runs_of(study, Path(scratch)))
    return database


def main():
    parser = argparse.ArgumentParser(prog="tests/synthetic-reports", description=__doc__)
    parser.add_argument("outdir", type=Path, help="receives a folder synthetic-STUDY for each")
    parser.add_argument("--study", choices=STUDIES, action="append", help="default: all five")
    arguments = parser.parse_args()
    for study in arguments.study or STUDIES:
        folder = arguments.outdir / f"synthetic-{study}"
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([SHAKEDOWN, "report", "--db", store(study, folder)], check=True)


if __name__ == "__main__":
    main()
