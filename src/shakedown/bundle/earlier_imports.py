"""Imports that were stored in format 1, from whose files today's parsers read more.

What such a run states must still be what its files give. What it leaves out is only noted.
"""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import Any

from shakedown.core.files import canonical_json
from shakedown.machine.merging import LOG_SOURCE
from shakedown.model import RunInfo
from shakedown.store.rows import RowName

Rows = dict[RowName, dict[str, Any]]
_OF_THE_RUN, _VALUES = ("runs", "machines"), ("figures", "samples")
_ZONES = timedelta(hours=14)  # a log's time zone was not applied then


def is_earlier_import(run: RunInfo) -> bool:
    """Whether the run is an import in format 1, which kept no definitions."""
    return run.origin != "measured" and not run.benchmarks


def as_read_then(stated: Rows, found: Rows, unread: set[str]) -> Rows:
    """`found` under the stated cases' ids, without what was not read then, which joins `unread`."""
    ids = _stated_ids(*(_cases(rows) for rows in (stated, found)))
    benchmarks = {case["benchmark"] for case in _cases(stated).values()}
    rows = {}
    for (table, key), row in found.items():
        case = found.get(("cases", key[:1])) if table not in _OF_THE_RUN else None
        name = table, ((ids.get(key[0], key[0]), *key[1:]) if case else key)
        has_case = ("cases", name[1][:1]) in stated
        if name in stated:
            own = row | {"case_id": name[1][0]} if case else row
            rows[name] = own if table in _VALUES else _as_stated(stated[name], own, unread)
        elif case and not has_case and case["benchmark"] not in benchmarks:
            unread.add(f"results of {case['benchmark']}")
        elif table == "machines":
            unread.add("a machine's description")
        elif table in _VALUES and has_case and _lacks_metric(stated, name):
            unread.add(str(key[-1]))
        else:
            rows[name] = row
    return rows


def with_hardware_as_read(stated: Rows, found: Rows, unread: set[str]) -> Rows:
    """`found` without the facts of a log's GPUs that an import in any format did not yet read."""
    rows = dict(found)
    for name, row in found.items():
        if name[0] == "machines" and (node := row["description"])["source"].endswith(LOG_SOURCE):
            if name in stated:
                gpus = _as_stated(stated[name]["description"]["gpus"], node["gpus"], unread)
                rows[name] = row | {"description": node | {"gpus": gpus}}
            elif not (node["cpu"]["model"] or any(gpu["name"] for gpu in node["gpus"])):
                unread.add("a machine's description")
                del rows[name]
    return rows


def _cases(rows: Rows) -> dict[object, dict[str, Any]]:
    return {key[0]: row for (table, key), row in rows.items() if table == "cases"}


def _lacks_metric(stated: Rows, name: RowName) -> bool:
    case, *_, metric = name[1]
    return ("figures", (case, metric)) not in stated


def _stated_ids(
    stated: dict[object, dict[str, Any]], found: dict[object, dict[str, Any]]
) -> dict[object, object]:
    """The stated id of each found one. Cases that agree are paired, then the rest in order."""
    ids: dict[object, object] = {one: one for one in found if one in stated}
    shapes = dict.fromkeys(tuple(case["params"]) for case in stated.values())
    for names in (*sorted(shapes, key=len, reverse=True), (), None):

        def likeness(case: dict[str, Any], names: tuple[str, ...] | None = names) -> str:
            own = [case["benchmark"], *map(case["params"].get, names or ())]
            return "" if names is None else canonical_json(own)

        taken, waiting = set(ids.values()), defaultdict(list)
        for one, case in reversed(stated.items()):
            if one not in taken and (not names or names == tuple(case["params"])):
                waiting[likeness(case)].append(one)
        for one, case in found.items():
            if one not in ids and (alike := waiting[likeness(case)]):
                ids[one] = alike.pop()
    return ids


def _as_stated(stated: Any, found: Any, unread: set[str], key: str = "") -> Any:
    """The found value, without the parts that the stated one leaves empty."""
    if stated == found or (stated is None and found in ([], {})):  # a newer field, left empty
        return stated
    if isinstance(stated, dict) and isinstance(found, dict):
        return {name: _as_stated(stated.get(name), found[name], unread, name) for name in found}
    if key == "flags" and set(stated or ()) <= set(found):
        unread.update(f"the flag {flag}" for flag in found if flag not in (stated or ()))
        return stated
    if isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found):
        return [_as_stated(*pair, unread, key) for pair in zip(stated, found, strict=True)]
    if stated in (None, "", [], {}) or (key == "started" and _differ_by_zone(stated, found)):
        unread.add("the time zone" if key == "started" else key)
        return stated
    return found


def _differ_by_zone(stated: str, found: str | None) -> bool:
    apart = datetime.fromisoformat(stated) - datetime.fromisoformat(found or stated)
    return abs(apart) <= _ZONES and not apart % timedelta(minutes=15)
