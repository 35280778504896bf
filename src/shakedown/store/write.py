"""Putting runs into the database."""

import sqlite3
import statistics
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from shakedown.dataset import ResultKey
from shakedown.estimates import estimate
from shakedown.files import canonical_json
from shakedown.model import Case, Evidence, Launch, Run, RunInfo, Status
from shakedown.store.batches import Batches, inserting
from shakedown.store.database import writing

_CASES_A_BATCH = 500


def store_runs(path: Path, runs: Iterable[Run]) -> None:
    """Add the runs, all or none. One that is there already is replaced, never counted twice."""
    with writing(path) as connection:
        for run in runs:
            connection.execute("DELETE FROM runs WHERE id = ?", (run.info.id,))
            with inserting(connection) as batches:
                _RunWriter(connection, batches, run.info).write(run)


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


class _RunWriter:
    """Keeps no case: a cluster's run does not fit in memory."""

    def __init__(self, connection: sqlite3.Connection, batches: Batches, info: RunInfo) -> None:
        self._connection, self._batches, self._info = connection, batches, info
        self._add = batches.add
        self._case_row, self._launch_row = (
            connection.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0]
            for table in ("cases", "launches")
        )
        self._case_ids: set[str] = set()
        self._digests: set[str] = set()  # one file can back thousands of launches

    def write(self, run: Run) -> None:
        details = asdict(run.info)
        columns = ("id", "origin", "system", "labels", "started")
        name, origin, system, labels, started = map(details.pop, columns)
        self._add("runs", name, origin, system, _json(labels), started, _json(details))
        for machine in run.machines:
            self._add("machines", name, machine.host, _json(asdict(machine)))
        self._add_evidence(None, run.evidence)
        for number, case in enumerate(run.cases, 1):
            self._make_room_for(case)
            self._add_case(case)
            if number % _CASES_A_BATCH == 0:
                self._batches.send()

    def _make_room_for(self, case: Case) -> None:
        """Two jobs may measure one link, and the later counts. In an import it is an error."""
        if case.id in self._case_ids and self._info.origin != "imported":
            self._batches.flush()
            self._connection.execute(
                "DELETE FROM cases WHERE run = ? AND case_id = ?", (self._info.id, case.id)
            )
        self._case_ids.add(case.id)

    def _add_case(self, case: Case) -> None:
        self._case_row += 1
        status, reason = case_outcome(case)
        flags = sorted({*case.flags, *(flag for launch in case.launches for flag in launch.flags)})
        what = case.id, case.benchmark, case.program, _json(case.params), _json(case.resolved)
        where = case.host, case.gpu_uuid, case.build
        self._add(
            "cases", self._case_row, self._info.id, *what, *where, status, reason, _json(flags)
        )
        by_launch = [self._add_launch(launch) for launch in case.launches]
        for name, metric in case.metrics.items():
            medians = [own[name] for own in by_launch if name in own] if status == "ok" else []
            if medians or status != "ok":
                figure = estimate(medians) if medians else None
                values = (figure.value, figure.low, figure.high) if figure else (None,) * 3
                kind = metric.unit, metric.better, metric.ceiling
                self._add("figures", self._case_row, name, *kind, *values, len(medians))

    def _add_launch(self, launch: Launch) -> dict[str, float]:
        """Returns its medians."""
        self._launch_row = row = self._launch_row + 1
        ending = launch.status, launch.reason, _json(launch.flags)
        account = launch.command, launch.started, _json(launch.details)
        self._add("launches", row, self._case_row, launch.repeat, *ending, *account)
        medians = {}
        for metric, samples in launch.samples.items():
            if samples:
                medians[metric] = statistics.median(samples)
                self._add("samples", row, metric, medians[metric], _json(samples))
        for trace in launch.traces:
            sensor = trace.source, trace.quantity, trace.unit
            self._add("traces", row, *sensor, _json(trace.seconds), _json(trace.values))
        self._add_evidence(row, launch.evidence)
        return medians

    def _add_evidence(self, launch: int | None, files: list[Evidence]) -> None:
        for file in files:
            if file.sha256 not in self._digests:
                self._digests.add(file.sha256)
                self._add("contents", file.sha256, file.content)
            self._add("evidence", self._info.id, launch, file.name, file.sha256)


def _json(value: list[Any] | dict[str, Any]) -> str:
    return canonical_json(value) if value else repr(value)  # most flags and details are empty
