"""Reads criteria from YAML, CSV, TSV or a workbook."""

import re
from pathlib import Path

from shakedown.acceptance.criteria import Criteria, Criterion
from shakedown.acceptance.limits import end_meant, number_and_unit, unsigned
from shakedown.acceptance.requirements import fact_named
from shakedown.config.yaml_files import parse_yaml, read_settings
from shakedown.core.charset import decode
from shakedown.core.decoding import convert, from_data, normal_key
from shakedown.core.errors import InputError
from shakedown.core.messages import say
from shakedown.core.units import DecimalMark, number_readings, parse_number
from shakedown.parsers.tables.cells import Cell, Row, Table, find_table, workbook_tables
from shakedown.parsers.tables.numbers import decimal_mark
from shakedown.parsers.tables.results import parameter

_YAML = (".yaml", ".yml", ".json")
_OTHER_FILES = {
    b"SQLite format 3": "it is a database, not criteria",
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected Office file; save it as xlsx or CSV",
    b"%PDF": "it is a PDF; copy its clauses into a spreadsheet",
}
_ALIASES = {
    **dict.fromkeys(["minimum", "min.", "lower_limit", "at_least"], "min"),
    **dict.fromkeys(["maximum", "max.", "upper_limit", "at_most"], "max"),
    **dict.fromkeys(["must_be", "equal_to", "exactly", "required", "expected"], "equals"),
    **dict.fromkeys(["nodes_passing", "must_pass", "nodes_that_must_pass", "quorum"], "min_nodes"),
    **dict.fromkeys(["clause", "id", "no.", "ref", "reference", "title"], "name"),
    **dict.fromkeys(["notes", "comment", "comments", "remark", "remarks", "description"], "note"),
}
_TEXTS = ("name", "note")
_OWN = ("benchmark", "metric", "unit", "min_launches", "min_devices", "min_nodes")
_ENDS = ("min", "max", "equals")
_SOME_OF = re.compile(r"\d (out )?of (the )?\d")
_BLANK = {"-", "–", "—", "n/a"}
_NO_HEADER = "no row has the columns benchmark, metric, min, max and unit"


def criteria_file(path: Path) -> bytes:
    """Its content, once that is known to be valid."""
    content = read_settings(path)
    unread: dict[str, list[str]] = {}
    parse_criteria(content, path, unread)
    for title in unread:
        say(f"{path}: the sheet '{title}' is not read: {_NO_HEADER}")
    return content


def parse_criteria(
    content: bytes, path: Path, unread: dict[str, list[str]] | None = None
) -> Criteria:
    """One bad criterion refuses the file: a contract must not lose a criterion unnoticed."""
    if path.suffix.lower() in _YAML:
        data = parse_yaml(content, path)
        return from_data(Criteria, {"clauses": data} if isinstance(data, list) else data, path)
    try:
        clauses = [each for table in _tables(content, unread) for each in _criteria(table)]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return from_data(Criteria, {"clauses": clauses}, path)


def _column(name: str) -> str:
    return _ALIASES.get(normal_key(name), normal_key(name))


def _is_header(columns: list[str]) -> bool:
    """So lenient that a sheet with a misspelt heading is refused, and not passed over."""
    names = set(map(_column, columns))
    of_results = "value" in names and names.isdisjoint(_ENDS)
    return len(names & {"benchmark", "metric", *_ENDS, "unit"}) > 1 and not of_results


def _tables(content: bytes, unread: dict[str, list[str]] | None) -> list[Table]:
    for signature, advice in _OTHER_FILES.items():
        if content.startswith(signature):
            raise InputError(advice)
    if content.startswith(b"PK\x03\x04"):
        tables = workbook_tables(content, _is_header, unread)
    else:
        table = find_table(decode(content), _is_header, "benchmark|metric", whole=True)
        tables = [table] if table else []
    if not tables:
        raise InputError(f"{_NO_HEADER} (the name of a YAML file must end in .yaml)")
    return tables


def _criteria(table: Table) -> list[Criterion]:
    names = [name for name in map(_column, table.columns) if name not in _TEXTS]
    if twice := {name for name in names if names.count(name) > 1}:
        raise InputError(f"the table has the column '{min(twice)}' twice")
    for wanted in (["benchmark"], ["metric"], _ENDS):
        if not set(wanted) & set(names):
            raise InputError(f"the table lacks the column {' or '.join(wanted)}")
    mark, clauses = _decimal_mark(table), []
    for row in table.rows:
        try:
            clauses.append(convert(Criterion, _fields(row, mark), ""))
        except InputError as error:
            raise InputError(f"{row.where}: {error}".replace("the key ", "the cell ")) from None
    return clauses


def _filled(row: Row) -> list[tuple[str, Cell]]:
    """Its cells, each under the key that it means."""
    cells = {name: cell for name, cell in row.cells.items() if str(cell).lower() not in _BLANK}
    is_alone = sum(_column(name) in _ENDS for name in cells) == 1
    filled: list[tuple[str, Cell]] = []
    for heading, cell in cells.items():
        name = _column(heading)
        if name == "equals" and is_alone and (end := end_meant(cell)):
            name = end
        elif name in ("nodes", "min_devices") and _SOME_OF.search(str(cell)):
            name = "min_nodes"
        filled.append((name, cell))
    return filled


def _numbers(row: Row) -> dict[str, Cell]:
    """The cells that hold a number, and not a model, a version or a word such as none."""
    cells = dict(_filled(row))
    ends = {name: cells[name] for name in _ENDS if name in cells}
    named = "metric" in cells and fact_named(cells.get("benchmark"), cells["metric"])
    if not named:
        return {name: cell for name, cell in ends.items() if name != "equals"}
    _, fact, form = named
    has_fraction = any(isinstance(cell, float) and cell % 1 for cell in ends.values())
    if has_fraction and form == "version" and fact != "CUDA":  # whose minor has one digit
        raise InputError(f"as a number, 5.90 is 5.9; format the {fact}'s version as text")
    is_numeric = form in ("count", "bytes", "rate", "share")
    return {
        n: cell for n, cell in ends.items() if is_numeric and unsigned(n, str(cell))[:1].isdigit()
    }


def _decimal_mark(table: Table) -> DecimalMark:
    """Never assumed: 2,900 read as 2.9 would let anything pass."""
    numbers = {}
    for row in table.rows:
        try:
            for name, cell in _numbers(row).items():
                if isinstance(cell, str):
                    numbers[f"{row.where}, {name}"] = number_and_unit(name, cell)[0]
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
    readings = {where: number_readings(text) for where, text in numbers.items()}
    if not any(len(found) == 1 for found in readings.values()):
        for where, found in readings.items():
            if len(set(found.values())) > 1 and (table.delimiter != "," or "," in numbers[where]):
                small, large = sorted(found.values())
                raise InputError(
                    f"{where}: '{numbers[where]}' is ambiguous; write {large:.0f} for the one, or "
                    f"{numbers[where]}0 for {small:g}"
                )
    return decimal_mark(table, numbers)[0]


def _fields(row: Row, mark: DecimalMark) -> dict[str, object]:
    fields: dict[str, object] = {}
    params: dict[str, object] = {}
    numbers = _numbers(row)
    for name, cell in _filled(row):
        text = cell if isinstance(cell, str) else f"{cell:.15g}"
        if name in numbers:
            number, unit = number_and_unit(name, text)
            value = parse_number(number, mark) if isinstance(cell, str) else cell
            fields[name] = f"{value!r} {unit}" if unit else value
        elif name in _TEXTS:
            fields[name] = f"{fields.get(name, '')} {text}".strip()
        elif name in (*_OWN, *_ENDS):
            fields[name] = text
        else:
            # Only a fraction is rewritten, since that is where the decimal mark matters.
            read = parameter(name, cell, mark)
            params[name] = read if isinstance(read, float) else text
    return fields | {"params": params}
