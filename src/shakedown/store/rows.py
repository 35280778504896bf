"""Every row of a run under a name that holds in any database, for comparing two."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from shakedown.store.database import JSON_COLUMNS, reading

RowName = tuple[str, tuple[object, ...]]  # the table, and the values that single the row out

_OF_LAUNCH = "JOIN launches ON launches.id = launch JOIN cases ON cases.id = case_row"
# Each table's way to its run, and the columns that name a row.
_TABLES = {
    "runs": ("WHERE id = ?", []),
    "machines": ("WHERE run = ?", ["host"]),
    "cases": ("WHERE run = ?", ["case_id"]),
    "figures": ("JOIN cases ON cases.id = case_row WHERE run = ?", ["case_id", "metric"]),
    "launches": ("JOIN cases ON cases.id = case_row WHERE run = ?", ["case_id", "repeat"]),
    "samples": (f"{_OF_LAUNCH} WHERE run = ?", ["case_id", "repeat", "metric"]),
    "traces": (f"{_OF_LAUNCH} WHERE run = ?", ["case_id", "repeat", "source", "quantity"]),
    "evidence": (
        f"{_OF_LAUNCH.replace('JOIN', 'LEFT JOIN')} WHERE evidence.run = ?",
        ["case_id", "repeat", "name"],
    ),
}
_NUMBERING = {"id", "run", "case_row", "launch"}


def rows_of_run(path: Path, run: str) -> dict[RowName, dict[str, Any]]:
    rows = {}
    seen: Counter[RowName] = Counter()
    with reading(path) as connection:
        for table, (way, naming) in _TABLES.items():
            selected = ", ".join([*naming, f"{table}.*"])
            query = f"SELECT {selected} FROM {table} {way} ORDER BY {table}.rowid"
            for row in connection.execute(query, (run,)):
                key = tuple(value for value in row[: len(naming)] if value is not None)
                seen[table, key] += 1
                if seen[table, key] > 1:
                    key += (f"number {seen[table, key]}",)
                rows[table, key] = {
                    column: json.loads(value) if column in JSON_COLUMNS else value
                    for column, value in dict(row).items()
                    if column not in _NUMBERING
                }
    return rows
