"""Putting runs into the database."""

import sqlite3
import statistics
import zlib
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from shakedown.dataset import ResultKey
from shakedown.estimates import estimate
from shakedown.files import canonical_json
from shakedown.model import Case, Evidence, Launch, Run, Status
from shakedown.store.database import writing


def store_runs(path: Path, runs: Iterable[Run]) -> None:
    """Add the runs, all or none. One that is there already is replaced, never counted twice."""
    with writing(path) as connection:
        for run in runs:
            connection.execute("DELETE FROM runs WHERE id = ?", (run.info.id,))
            _insert_run(connection, run)


def exclude_results(path: Path, keys: Iterable[ResultKey], reason: str, date: str) -> None:
    """Withdraw rows of the `results` view. One that is withdrawn already keeps its first reason."""
    with writing(path) as connection:
        connection.executemany(
            "INSERT OR IGNORE INTO exclusions VALUES (?, ?, ?, ?, ?)",
            [(*key, reason, date) for key in keys],
        )


def case_outcome(case: Case) -> tuple[Status, str | None]:
    """One bad launch condemns its case: the others alone would flatter the machine."""
    if not case.launches:
        return case.unlaunched_status, case.unlaunched_reason
    for status in ("invalid", "failed", "skipped"):
        for launch in case.launches:
            if launch.status == status:
                return launch.status, launch.reason
    return "ok", None


def _insert(connection: sqlite3.Connection, table: str, **columns: object) -> int:
    values = [
        canonical_json(value) if isinstance(value, dict | list) else value
        for value in columns.values()
    ]
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    cursor = connection.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", values)
    return cursor.lastrowid or 0


def _insert_run(connection: sqlite3.Connection, run: Run) -> None:
    details = asdict(run.info)
    columns = {name: details.pop(name) for name in ("id", "origin", "system", "labels", "started")}
    _insert(connection, "runs", **columns, details=details)
    for machine in run.machines:
        _insert(
            connection, "machines", run=run.info.id, host=machine.host, description=asdict(machine)
        )
    digests: dict[Evidence, str] = {}
    _insert_evidence(connection, run.info.id, None, run.evidence, digests)
    for case in run.cases:
        case_row = _insert_case(connection, run.info.id, case)
        for launch in case.launches:
            launch_row = _insert_launch(connection, case_row, launch)
            _insert_evidence(connection, run.info.id, launch_row, launch.evidence, digests)


def _insert_case(connection: sqlite3.Connection, run: str, case: Case) -> int:
    status, reason = case_outcome(case)
    case_row = _insert(
        connection,
        "cases",
        run=run,
        case_id=case.id,
        benchmark=case.benchmark,
        program=case.program,
        params=case.params,
        resolved=case.resolved,
        host=case.host,
        gpu_uuid=case.gpu_uuid,
        build=case.build,
        status=status,
        reason=reason,
        flags=sorted({*case.flags, *(flag for launch in case.launches for flag in launch.flags)}),
    )
    for name, metric in case.metrics.items():
        series = [launch.samples.get(name) for launch in case.launches if status == "ok"]
        medians = [statistics.median(samples) for samples in series if samples]
        if status == "ok" and not medians:
            continue
        figure = estimate(medians) if medians else None
        _insert(
            connection,
            "figures",
            case_row=case_row,
            metric=name,
            unit=metric.unit,
            better=metric.better,
            ceiling_kind=metric.ceiling,
            value=figure and figure.value,
            ci_low=figure and figure.low,
            ci_high=figure and figure.high,
            n=len(medians),
        )
    return case_row


def _insert_launch(connection: sqlite3.Connection, case_row: int, launch: Launch) -> int:
    row = _insert(
        connection,
        "launches",
        case_row=case_row,
        repeat=launch.repeat,
        status=launch.status,
        reason=launch.reason,
        flags=launch.flags,
        command=launch.command,
        started=launch.started,
        details=launch.details,
    )
    for metric, samples in launch.samples.items():
        if samples:
            median = statistics.median(samples)
            _insert(
                connection, "samples", launch=row, metric=metric, median=median, samples=samples
            )
    for trace in launch.traces:
        sensor = {"source": trace.source, "quantity": trace.quantity, "unit": trace.unit}
        _insert(
            connection, "traces", launch=row, **sensor, seconds=trace.seconds, readings=trace.values
        )
    return row


def _insert_evidence(
    connection: sqlite3.Connection,
    run: str,
    launch: int | None,
    files: list[Evidence],
    digests: dict[Evidence, str],
) -> None:
    """`digests` remembers what is stored, because one file can back thousands of launches."""
    for file in files:
        if file not in digests:
            digests[file] = file.sha256
            connection.execute(
                "INSERT OR IGNORE INTO contents VALUES (?, ?)",
                (digests[file], zlib.compress(file.content)),
            )
        _insert(
            connection, "evidence", run=run, launch=launch, name=file.name, sha256=digests[file]
        )
