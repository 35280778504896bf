"""shakedown known-good: catalogue entries from a good run, and adding them to a database."""

import argparse
import sys
from datetime import UTC, datetime
from pathlib import Path

import yaml

from shakedown.analysis.components import Component, component_of
from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.dimensions import (
    PLACEMENT,
    best_of_each_device,
    grouped,
    key_without,
    names_in,
)
from shakedown.analysis.evidence import void_reason
from shakedown.analysis.known_good import chosen_settings, hardware_of, site_limit, stated
from shakedown.analysis.ratings import ratings
from shakedown.analysis.shared import Analysis
from shakedown.bundle.opening import database_of
from shakedown.cli.database_options import add_database_options, chosen_runs
from shakedown.config.catalogue import KNOWN_GOOD
from shakedown.config.yaml_files import read_settings
from shakedown.core.errors import InputError
from shakedown.core.messages import message
from shakedown.core.wording import counted
from shakedown.health.verdict import health_of, nodes_of
from shakedown.ingest.known_good import entries_run
from shakedown.measure.journal import DATABASE
from shakedown.model import Evidence, spelling
from shakedown.model.dataset import Result
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from shakedown.topics.base import Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_database_options(parser)
    parser.add_argument(
        "--add", type=Path, metavar="FILE", help="store these entries in the database instead"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.add:
        db = arguments.db
        return _add(arguments.add, db / DATABASE if db.is_dir() else db)
    with database_of(arguments.db) as database:
        health = health_of(chosen_runs(load_dataset(database), arguments.run))
    context, faulty = health.context, health.faulty_nodes
    cases = _cases(context)
    sound = [[row for row in rows if _is_off(row, faulty)] for rows in cases]
    if not any(sound):
        why = (
            "health finds a fault on every node"
            if cases
            else "all are slow, smoke-size, synthetic or disturbed"
        )
        raise InputError(f"none of these results can be known-good: {why}")
    if faulty:
        left_out = (
            f"shakedown: {counted(len(faulty), 'faulty node')} left out; see shakedown health"
        )
        print(message(left_out), file=sys.stderr)
    entries = {KNOWN_GOOD: _parts([rows for rows in sound if rows], context)}
    print(yaml.safe_dump(entries, sort_keys=False, default_flow_style=None, width=200), end="")
    return 0


def _is_off(row: Result, nodes: set[Component]) -> bool:
    """Whether it ran on none of these nodes. One that names no node may have run on any."""
    own = component_of(row)
    if not own.hosts:
        return all(node.system != own.system for node in nodes)
    return nodes_of([own]).isdisjoint(nodes)


def _add(file: Path, db: Path) -> int:
    runs = list(load_dataset(db).runs.values())
    if not runs:
        raise InputError(f"{db}: it has no results to add the entries to")
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    entries = entries_run(
        Evidence(file.name, read_settings(file)), runs[-1].system, runs[-1].labels, now
    )
    store_runs(db, [entries])
    context = Analysis(load_dataset(db).latest(), AnalysisOptions())
    fitting = sum(bool(site_limit(row, hardware_of(row, context))) for row in context.headlines)
    parts = counted(len(entries.info.site[KNOWN_GOOD]), "part")
    print(f"Stored the entries for {parts}. The site's speeds fit {counted(fitting, 'result')}.")
    return 0


def _cases(context: Evaluation) -> list[list[Result]]:
    """Each case's results on every device; of a sweep, only its best point."""
    chosen = {key_without(row, PLACEMENT) for row in context.best}
    rows = [row for row in context.case_headlines if row.kind != "link" and row.has_direction]
    alike = grouped(rows, lambda row: key_without(row, PLACEMENT))
    cases = [best_of_each_device(own) for key, own in alike.items() if key in chosen]
    cases += [matrix.links for matrix in context.matrices]
    slow = {one.row.key for one in ratings(context) if one.is_slow}  # an entry would excuse these
    usable = (
        [row for row in own if not (void_reason(row, context.dataset) or row.key in slow)]
        for own in cases
    )
    return [own for own in usable if own]


def _parts(cases: list[list[Result]], context: Evaluation) -> list[dict[str, object]]:
    rows = (row for own in cases for row in own)
    parts: list[dict[str, object]] = []
    for model, own in grouped(rows, lambda row: _part_name(row, context)).items():
        alike = grouped(
            own, lambda row: (row.benchmark, row.metric, row.unit, *_params(row).items())
        )
        # The first entry that fits is used, so the most particular go first.
        ordered = sorted(alike.values(), key=lambda same: -len(_params(same[0])))
        parts.append({"name": model, "speeds": list(map(_speed, ordered))})
    return parts


def _part_name(row: Result, context: Evaluation) -> str:
    on = hardware_of(row, context)
    return on.part.name if on.part else on.model


def _params(row: Result) -> dict[str, str]:
    places = names_in(row, PLACEMENT)
    names = {*row.params, *chosen_settings(row)} - set(places)
    return {name: spelling(row.params.get(name, stated(row, name) or "")) for name in sorted(names)}


def _speed(rows: list[Result]) -> dict[str, object]:
    first, values = rows[0], [value for row in rows for value in row.launch_values]
    return {
        "benchmark": first.benchmark,
        "metric": first.metric,
        "params": _params(first),
        "healthy": sorted({float(f"{end(values):.4g}") for end in (min, max)}),
        "unit": first.unit,
        "source": f"run {first.run}",
    }
