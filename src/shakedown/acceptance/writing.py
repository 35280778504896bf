"""Writes criteria as YAML or CSV, which read back as the same criteria."""

import csv
import io
from typing import Any

import yaml

from shakedown.acceptance.criteria import Criteria, Criterion
from shakedown.ingest.export_table import spreadsheet_safe

_FIRST = ("name", "benchmark", "metric", "equals", "min", "max", "unit")


def as_yaml(criteria: Criteria) -> str:
    data = {"title": criteria.title, "clauses": list(map(_keys, criteria.clauses))}
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=200)


def as_csv(criteria: Criteria) -> str:
    rows = [keys.pop("params", {}) | keys for keys in map(_keys, criteria.clauses)]
    names = dict.fromkeys([*_FIRST, *(name for row in rows for name in row if name != "note")])
    stream = io.StringIO()
    writer = csv.DictWriter(stream, [*names, "note"], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: spreadsheet_safe(cell) for name, cell in row.items()} for row in rows)
    return stream.getvalue()


def _keys(clause: Criterion) -> dict[str, Any]:
    params = {name: " | ".join(map(str, values)) for name, values in clause.params.items()}
    keys = {name: getattr(clause, name) for name in _FIRST} | {
        "params": params,
        "note": clause.note,
    }
    given = {name: value for name, value in keys.items() if value not in (None, "", {})}
    return {n: int(v) if isinstance(v, float) and v.is_integer() else v for n, v in given.items()}
