"""From the rows of a results table to measurements."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace

from shakedown.core.errors import InputError, suggest
from shakedown.core.files import canonical_json
from shakedown.core.units import (
    IMPOSSIBLY_LARGE,
    DecimalMark,
    convert,
    is_known,
    number_readings,
    parse_number,
    split_quantity,
)
from shakedown.model import COUNTS, Better, Params, Scalar, Status
from shakedown.parsers.outcome import Figure, Measurement, Outcome, Problem, figure
from shakedown.parsers.tables.cells import Cell, Row, Table
from shakedown.parsers.tables.numbers import decimal_mark
from shakedown.parsers.tables.summary_rows import without_summary_rows

_NOT_PARAMETERS = {"system", "benchmark", "metric", "value", "unit", "repeat"}
_NOT_PARAMETERS |= {"program", "host", "better", "status"}
_COUNTS = {"nodes", "ranks", "gpus", "threads", "gpu", "core", "numa", "src", "dst", "copies"}
_COUNTS |= {"bytes", "n", "nb", "p", "q", "bodies", "steps", "atoms", "repeat"}
# Shakedown's own words, which are in lower case whatever the table's are.
_KEYWORDS = {"device", "precision", "direction", "memory", "operation", "buffer", "scaling"}
_KEYWORDS |= {"peer_access", "meter"} | _COUNTS - {"src", "dst"}
_NO_VALUE = {"", "-", "–", "—", "n/a", "na", "#n/a", "nan", "none", "null", "skipped"}
_FAILED = {"failed", "fail", "error", "crashed", "timeout", "invalid"}
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(["ok", "pass", "passed", "success", "successful", "valid", "good"], "ok"),
    **dict.fromkeys(["done", "complete", "completed", "finished", "yes", "true"], "ok"),
    **dict.fromkeys([*_FAILED, "failure", "aborted", "cancelled", "no", "false"], "failed"),
    **dict.fromkeys([*_NO_VALUE, "skip", "not run", "pending"], "skipped"),
    "invalid": "invalid",
}
# Costs of a nanosecond, and how many of each unit make a day.
_PER_NANOSECOND = {"days/ns": 1, "day/ns": 1, "hours/ns": 24, "hour/ns": 24, "h/ns": 24}
_CODE = r"0\d+|\d+[eE]\d+|\d{16,}"  # digits that name something, such as a commit
_BETTER: dict[str, Better] = {"higher": "higher", "lower": "lower"}


def parse_table(table: Table, decimal: DecimalMark | None = None) -> dict[str | None, Outcome]:
    """By system; None is for rows that name none. One bad row refuses the whole table."""
    if not table.rows:
        raise InputError("the table has a header but no rows")
    table, left_out = without_summary_rows(table)
    texts = {row.where: _number_part(row.cells.get("value", "")) for row in table.rows}
    decimal, notes = (decimal, []) if decimal else decimal_mark(table, texts)
    notes += left_out + _doubt_about_the_end(table)
    spelling = _Spellings()
    places: dict[tuple[object, ...], str] = {}
    by_system: dict[str | None, list[Measurement]] = defaultdict(list)
    for row in table.rows:
        try:
            measured = _measurement(row, decimal, spelling)
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
        system = spelling.first("system", _text(row.cells.get("system", ""))) or None
        key = (system, *_case(measured), *measured.figures, measured.repeat)
        if places.setdefault(key, row.where) != row.where:
            raise InputError(
                f"{row.where} has the same case and metric as {places[key]}; number launches in "
                "a 'repeat' column, or add the parameter in which they differ"
            )
        by_system[system].append(measured)
    return {system: _outcome(rows, notes) for system, rows in by_system.items()}


def parameter(name: str, cell: Cell, decimal: DecimalMark = "point") -> Scalar:
    """A number where it is one, so that 8, 8.0 and a workbook's 8 are the same case."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    readings = number_readings(cell)
    if name in _COUNTS:
        # A count has no fraction, so 1,024 and 1.024 can only be 1024.
        whole = [readings[mark] for mark in sorted(readings, key=lambda mark: mark != decimal)]
        for value in filter(float.is_integer, whole):
            return int(cell) if cell.isascii() and cell.isdigit() else int(value)
        if name == "bytes" and re.fullmatch(r"[\d.,]+ ?[kKMGT]?i?B", cell):
            amount, unit = split_quantity(cell)
            return round(convert(parse_number(amount, decimal), unit, "B"))
    elif not (re.search("version|driver|release", name) or re.fullmatch(_CODE, cell)):
        for mark in (decimal, "point"):
            if mark in readings:
                return parameter(name, readings[mark])
    return _keyword(cell) if name in _KEYWORDS else cell


class _Spellings:
    """Names that differ only in letter case are one name, spelt as it first was."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], str] = {}

    def first(self, column: str, name: str) -> str:
        return self._first.setdefault((column, name.casefold()), name)


def _doubt_about_the_end(table: Table) -> list[str]:
    """Editors leave out the last line's end too, so only a cell that looks cut is refused."""
    if not (column := table.unended):
        return []
    *others, last = table.rows
    cell = str(last.cells[column])
    looks_cut = False
    if column == "value" and others:
        looks_cut = all(_decimals(row.cells.get(column, "")) > _decimals(cell) for row in others)
    elif column == "unit":
        alike = (row for row in others if row.cells.get("metric") == last.cells.get("metric"))
        units = {str(row.cells.get(column, "")) for row in alike}
        looks_cut = cell not in units and any(unit.startswith(cell) for unit in units)
    doubt = f"{last.where}: the file ends in mid-line, so the {column} '{cell[:80]}' may be cut off"
    if looks_cut:
        raise InputError(f"{doubt}; if it is whole, end the line")
    return [doubt]


def _decimals(cell: Cell) -> int:
    fraction = re.search(r"[.,](\d*)$", str(cell))
    return len(fraction[1]) if fraction else 0


def _keyword(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().rstrip(".") or text


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _number_part(cell: Cell) -> str:
    return (
        split_quantity(cell)[0]
        if isinstance(cell, str) and re.match(r"[+-]?[.,]?[0-9]", cell)
        else ""
    )


def _case(measured: Measurement) -> tuple[object, ...]:
    return measured.benchmark, measured.program, measured.host, canonical_json(measured.params)


def _measurement(row: Row, decimal: DecimalMark, spelling: _Spellings) -> Measurement:
    words = {name: _text(cell) for name, cell in row.cells.items()}
    for name in ("benchmark", "metric"):
        if name not in words:
            raise InputError(f"the {name} is missing")
    params: Params = {}
    stated = _stated_problem(words)
    for name, cell in row.cells.items():
        if name not in _NOT_PARAMETERS and not (name == "reason" and "status" in words):
            value = parameter(name, cell, decimal)
            if name in COUNTS and isinstance(value, int | float) and value < 0:
                raise InputError(f"{name} cannot be {value}; leave the cell empty if it is unknown")
            params[name] = spelling.first(name, value) if isinstance(value, str) else value
    repeat = parameter("repeat", row.cells.get("repeat", 1.0), decimal)
    if not (isinstance(repeat, int) and 0 <= repeat < 2**31):
        raise InputError(f"the repeat '{repeat}' is not a launch's number")
    better = words.get("better", "").lower()
    if better and better not in _BETTER:
        raise InputError(f"better: {suggest(better, _BETTER)}")
    metric = _keyword(words["metric"])
    cell = row.cells.get("value", "")
    if stated:  # its value does not count, but may hold the unit
        cell, words["unit"] = "", words.get("unit") or re.sub(r"^[^ ]* ?", "", _text(cell))
    found, problem = _figure(metric, cell, words.get("unit", ""), decimal)
    found = replace(found, unit=spelling.first("unit", found.unit), better=_BETTER.get(better))
    return Measurement(
        _keyword(words["benchmark"]),
        spelling.first("program", words.get("program", "table")),
        params,
        {metric: found},
        stated or problem,
        host=spelling.first("host", words.get("host", "")) or None,
        repeat=repeat,
    )


def _stated_problem(words: dict[str, str]) -> Problem | None:
    """What a row's `status` and `reason` say against it."""
    word = words.get("status", "ok")
    if not (status := _STATUSES.get(_keyword(word))):
        raise InputError(f"the status '{word[:80]}' is not one of ok, failed, invalid and skipped")
    reason = words.get("reason") or f"the table says '{word}'"
    return None if status == "ok" else Problem(status, reason)


def _figure(
    metric: str, cell: Cell, unit: str, decimal: DecimalMark
) -> tuple[Figure, Problem | None]:
    if isinstance(cell, str):
        if cell.lower() in _NO_VALUE | _FAILED:
            failed = Problem("failed", f"the table says '{cell}'")
            absent = Problem("skipped", "the table gives no value")
            unit = "ns/day" if unit.lower() in _PER_NANOSECOND else unit
            return figure(metric, None, unit), failed if cell.lower() in _FAILED else absent
        amount, own_unit = split_quantity(cell)
        if own_unit and own_unit.lower() != unit.lower() and (unit or not is_known(own_unit)):
            wanted = f"a number of {unit}" if unit else "a number"
            raise InputError(f"'{cell[:80]}' is not {wanted}")
        cell, unit = parse_number(amount, decimal), unit or own_unit
    if not unit:
        raise InputError("the unit is missing (write 1 for a plain number)")
    if not abs(cell) < IMPOSSIBLY_LARGE or (cell < 0 and is_known(unit)):
        raise InputError(f"{cell:g} {unit} is not a possible result")
    if per_day := _PER_NANOSECOND.get(unit.lower()):
        if cell < 1 / IMPOSSIBLY_LARGE:
            raise InputError(f"{cell:g} {unit} is not a possible result")
        cell, unit = per_day / cell, "ns/day"
    return figure(metric, cell, unit), None


def _outcome(rows: list[Measurement], notes: list[str]) -> Outcome:
    # An empty cell beside filled ones is a gap in the table, not a launch that was skipped.
    filled = {_case(row) for row in rows if not row.problem}
    kept = [
        row
        for row in rows
        if not (row.problem and row.problem.status == "skipped" and _case(row) in filled)
    ]
    units = {found.unit for row in kept for found in row.figures.values()}
    unconverted = [
        f"the unit '{unit}' is not one that Shakedown converts, so it is kept as it is"
        for unit in sorted(units)
        if unit not in ("", "1", "%") and not is_known(unit)
    ]
    return Outcome(kept, notes=notes + unconverted)
