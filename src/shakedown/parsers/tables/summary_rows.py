"""Rows such as "Average", which a spreadsheet computes from the others, and which are no node."""

import re
from dataclasses import replace

from shakedown.core.wording import listing
from shakedown.parsers.tables.cells import Row, Table

_LABELLED = ("host", "node", "system", "gpu", "gpu_id", "gpu_index", "device_id", "repeat")
_COMPUTED = re.compile(
    r"(?:(?:all|overall|grand|fleet|cluster|geometric|arithmetic|harmonic) )?"
    r"(?:average|avg|mean|geo ?mean|median|(?:sub ?)?totals?|sum|spread|variance"
    r"|st(?:d|andard)? ?dev(?:iation)?|std|mittelwert|durchschnitt|summe|gesamt|moyenne|promedio)"
    r"(?: (?:of |over )?(?:all|(?:\w+ )?(?:nodes|hosts|gpus|runs)))?|overall|all (?:nodes|hosts)"
)
_CHOSEN = re.compile(r"min(?:imum)?|max(?:imum)?|best|worst|slowest|fastest")


def without_summary_rows(table: Table) -> tuple[Table, list[str]]:
    """The table of the other rows, and a note on what was left out."""
    columns = [name for name in _LABELLED if name in table.columns]
    kinds = {
        cell: _kind(cell) for cell in {one for row in table.rows for one in _labels(row, columns)}
    }
    marked = [any(kinds[cell] for cell in _labels(row, columns)) for row in table.rows]
    values = {
        row.cells.get("value") for row, mark in zip(table.rows, marked, strict=True) if not mark
    }
    kept, left_out = [], []
    for row in table.rows:
        # A machine may be called max. A maximum repeats another row's value.
        allowed = (_COMPUTED, _CHOSEN) if row.cells.get("value") in values else (_COMPUTED,)
        if values and (own := [cell for cell in _labels(row, columns) if kinds[cell] in allowed]):
            left_out.append(f"{row.where} ('{own[0]}')")
        else:
            kept.append(row)
    if not left_out:
        return table, []
    unended = table.unended if kept[-1] is table.rows[-1] else None
    note = f"rows that summarise the others are left out: {listing(left_out, 4)}"
    return replace(table, rows=kept, unended=unended), [note]


def _labels(row: Row, columns: list[str]) -> list[str]:
    return [cell for name in columns if isinstance(cell := row.cells.get(name), str)]


def _kind(label: str) -> re.Pattern[str] | None:
    words = " ".join(re.findall(r"[^\W_]+", label.lower()))
    return next((kind for kind in (_COMPUTED, _CHOSEN) if kind.fullmatch(words)), None)
