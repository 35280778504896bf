"""Where what a bundle states departs from what its evidence gives."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from shakedown.bundle.earlier_imports import as_read_then, is_earlier_import, with_hardware_as_read
from shakedown.config.site import Site
from shakedown.config.study import Study
from shakedown.core.decoding import from_data
from shakedown.machine import Machine
from shakedown.model import PROFILE, RunInfo
from shakedown.plan.types import describe
from shakedown.store.rows import RowName, rows_of_run

# Machines round logarithms differently, and SciPy's versions differ in their t quantiles.
_TOLERANCE = 1e-12
_INTERVAL_TOLERANCE = 1e-6
_NOUNS = {"runs": "the run", "machines": "machine", "launches": "launch", "figures": "result"}


@dataclass(frozen=True)
class Difference:
    key: str  # the innermost
    text: str


def differences(stated: Any, derived: Any, where: str, key: str = "") -> Iterator[Difference]:
    """The differences of two JSON values. A key that was added since equals an empty one."""
    if isinstance(stated, dict) and isinstance(derived, dict):
        for name in stated | derived:
            if (name in stated and name in derived) or stated.get(name) or derived.get(name):
                inner = f"{where}{'.' if key else ': '}{name}"
                yield from differences(stated.get(name), derived.get(name), inner, name)
    elif isinstance(stated, list) and isinstance(derived, list) and len(stated) == len(derived):
        for position, pair in enumerate(
            zip(stated, derived, strict=True) if stated != derived else []
        ):
            yield from differences(*pair, f"{where}[{position + 1}]", key)
    elif stated != derived and not _close(stated, derived, key):
        yield Difference(
            key, f"{where} is {stated!r:.200}, but the evidence gives {derived!r:.200}"
        )


def run_differences(
    database: Path, derived: Path, run: RunInfo, unread: set[str]
) -> Iterator[Difference]:
    """The differences of a run's rows. `unread` gathers what an earlier import did not read."""
    stated, found = (_in_todays_form(path, run) for path in (database, derived))
    if is_earlier_import(run):
        found = as_read_then(stated, found, unread)
    elif run.origin == "imported":
        found = with_hardware_as_read(stated, found, unread)
    for name in {"failed_tries", "searches"} - stated["runs", ()]["details"].keys():  # in format 1
        found["runs", ()]["details"].pop(name)
    rows = found | stated
    for name in rows:
        table, key = name
        where = f"{database.name}: run {run.id}, {_NOUNS.get(table, table.removesuffix('s'))}"
        where = " ".join([where, *map(str, key)])
        if case := rows.get(("cases", key[:1])):
            where += f" ({describe(case['benchmark'], case['params'])})"
        if name in stated and name in found:
            yield from differences(stated[name], found[name], where)
        elif table == "figures" and name in stated and stated[name]["value"] is not None:
            yield from differences({"value": stated[name]["value"]}, {"value": None}, where)
        elif (
            table == "cases"
            or not case
            or all(("cases", key[:1]) in each for each in (stated, found))
        ):
            problem = "has no evidence" if name in stated else "is missing, but has evidence"
            yield Difference(table, f"{where} {problem}")


def _close(stated: object, derived: object, key: str) -> bool:
    if not (isinstance(stated, float) and isinstance(derived, float)):
        return False
    tolerance = _INTERVAL_TOLERANCE if key in ("ci_low", "ci_high") else _TOLERANCE
    return math.isclose(stated, derived, rel_tol=tolerance)


def _in_todays_form(path: Path, run: RunInfo) -> dict[RowName, dict[str, Any]]:
    """The run's rows with the defaults of newer keys, and without what no evidence decides."""
    rows = rows_of_run(path, run.id)
    if run.origin == "measured":  # earlier versions kept traces of later launches, and drew none
        rows = {name: row for name, row in rows.items() if name[0] != "traces" or name[1][1] == 1}
    # An import in format 1 chose its ceilings without definitions.
    is_old_import = is_earlier_import(run)
    for (table, _), row in rows.items():
        if table == "figures" and is_old_import:
            del row["ceiling_kind"]
        if table == "machines":
            row["description"] = asdict(from_data(Machine, row["description"], path))
        elif table == "runs":
            details = row["details"]
            details.pop("reading", None)
            details["site"].pop("figures", None)  # a digest of a meter's, to their last bit
            details["benchmarks"].pop(PROFILE, None)  # this version's wording
            if is_old_import:
                details["benchmarks"] = {}
            if run.origin == "measured":
                details["study"] = asdict(from_data(Study, details["study"], path))
                details["site"] = asdict(from_data(Site, details["site"], path))
    return rows
