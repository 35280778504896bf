"""shakedown export"""

import argparse
import json
import sys
from pathlib import Path

from shakedown.bundle.opening import database_of
from shakedown.cli.database_options import add_database_options, chosen_runs
from shakedown.core.errors import missing_module
from shakedown.ingest.export_table import as_csv, export_rows
from shakedown.model.dataset import Dataset
from shakedown.store.read import load_dataset


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_database_options(parser)
    parser.add_argument(
        "--format",
        choices=["csv", "json", "prometheus"],
        default="csv",
        help="prometheus gives only the current results, with the verdict of health",
    )


def run(arguments: argparse.Namespace) -> int:
    with database_of(arguments.db) as database:
        dataset = chosen_runs(load_dataset(database), arguments.run)
        if arguments.format == "prometheus":
            content = _metrics(dataset, database)
        elif arguments.format == "csv":
            content = as_csv(export_rows(dataset)).encode()
        else:
            content = f"{json.dumps(export_rows(dataset), indent=1, ensure_ascii=False)}\n".encode()
    sys.stdout.flush()
    sys.stdout.buffer.write(content)  # UTF-8 whatever the locale
    sys.stdout.flush()
    return 0


def _metrics(dataset: Dataset, database: Path) -> bytes:
    try:  # The other formats need none of this.
        from shakedown.health.prometheus import as_prometheus
        from shakedown.report.inputs import analysis_options, kept_or, stored_inputs
    except ModuleNotFoundError as error:
        raise missing_module("--format prometheus", error) from error
    options = kept_or(stored_inputs(database, dataset), database.parent).options
    return as_prometheus(dataset, analysis_options(options))
