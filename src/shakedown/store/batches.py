"""Inserting millions of rows."""

import sqlite3
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from typing import Any

Rows = dict[str, list[tuple[Any, ...]]]  # by table

# Parents first.
_COLUMNS = {
    "runs": "id, origin, system, labels, started, details",
    "machines": "run, host, description",
    "cases": "id, run, case_id, benchmark, program, params, resolved, host, gpu_uuid, build, "
    "status, reason, flags",
    "figures": "case_row, metric, unit, better, ceiling_kind, value, ci_low, ci_high, n",
    "launches": "id, case_row, repeat, status, reason, flags, command, started, details",
    "samples": "launch, metric, median, samples",
    "traces": "launch, source, quantity, unit, seconds, readings",
    "contents": "sha256, zlib",
    "evidence": "run, launch, name, sha256",
}
_MOST_VALUES = 8000  # in one statement
_CACHE_KIB = 64_000  # for a large run's indices, which grow in no order
_QUICK_PACKING = 1  # zlib's default takes three times as long, to save a tenth of a log


class Batches:
    """A second thread packs and inserts one batch while the next is made.

    zlib and SQLite work without Python's lock, the latter only within a statement, so each
    statement has many rows.
    """

    def __init__(self, connection: sqlite3.Connection, thread: ThreadPoolExecutor) -> None:
        self._connection, self._thread = connection, thread
        self._sent: Future[None] | None = None
        self._rows: Rows = {table: [] for table in _COLUMNS}

    def add(self, table: str, *values: object) -> None:
        """The contents of a file are given as they are, and packed later."""
        self._rows[table].append(values)

    def send(self) -> None:
        if self._sent:
            self._sent.result()
        self._sent = self._thread.submit(self._insert, self._rows)
        self._rows = {table: [] for table in _COLUMNS}

    def flush(self) -> None:
        """After this the connection is free, until the next `send`."""
        self.send()
        assert self._sent
        self._sent.result()

    def _insert(self, batch: Rows) -> None:
        files = batch["contents"]
        files[:] = [(digest, zlib.compress(file, _QUICK_PACKING)) for digest, file in files]
        most = min(_MOST_VALUES, self._connection.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER))
        for table, rows in batch.items():
            width = _COLUMNS[table].count(",") + 1
            verb = "INSERT OR IGNORE" if table == "contents" else "INSERT"
            for start in range(0, len(rows), most // width):
                some = rows[start : start + most // width]
                marks = ", ".join([f"({', '.join('?' * width)})"] * len(some))
                statement = f"{verb} INTO {table} ({_COLUMNS[table]}) VALUES {marks}"
                self._connection.execute(statement, list(chain.from_iterable(some)))
            rows.clear()


@contextmanager
def inserting(connection: sqlite3.Connection) -> Iterator[Batches]:
    connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    with ThreadPoolExecutor(max_workers=1) as thread:
        batches = Batches(connection, thread)
        yield batches
        batches.flush()
