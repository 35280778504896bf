"""Which results still count, after later runs, lost hardware and retired nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from shakedown.machine import Machine
from shakedown.model import METERS, PROFILE_PARAMS, UNEXPANDED, RunInfo, Status
from shakedown.model.attendance import Names
from shakedown.model.partial_runs import PartialRuns

if TYPE_CHECKING:
    from shakedown.model.dataset import Dataset, Result, ResultKey, Retirement


def latest_results(dataset: Dataset, *, strict: bool) -> Dataset:
    """The dataset as `Dataset.latest` gives it."""
    for retirement in dataset.retirements:
        if not retirement.undone:
            dataset = _without_node(dataset, retirement)
    return _latest(dataset, strict=strict)


def _latest(dataset: Dataset, *, strict: bool) -> Dataset:
    age = dataset.ages
    newest: dict[Hashable, tuple[bool, bool, int, str]] = {}
    for result in dataset.results:
        rank = result.status != "skipped", not result.excluded, age[result.run], result.run
        identity = identity_of(result)
        newest[identity] = max(rank, newest.get(identity, rank))
    current = [row for row in dataset.results if row.run == newest[identity_of(row)][-1]]
    kept = {row.key for row in _without_stale_readings(dataset, current)}
    partial = PartialRuns(dataset)
    kept -= partial.replaced() | partial.out_of_reach(current)
    if strict or any(run.retest for run in dataset.runs.values()):
        kept = _without_unconfirmed(dataset, kept, partial, strict=strict)
    crashes = _ImportedCrashes(dataset)
    kept -= crashes.mended
    results, superseded = [], []
    for row in dataset.history:
        stand_in = None
        if is_kept := row.key in kept:
            stand_in = _stand_in(dataset, row, crashes) if strict and row.status == "ok" else None
            results.append(stand_in or row)
        if stand_in or not is_kept:
            superseded.append(row)
    return replace(dataset, results=results, superseded=superseded)


def _stand_in(dataset: Dataset, row: Result, crashes: _ImportedCrashes) -> Result | None:
    """The row without its value, if a later run casts doubt on it."""
    attendance, age = dataset.attendance.get(row.configuration), dataset.ages[row.run]
    if attendance is None or age >= next(reversed(attendance.runs)):
        return None
    status: Status = "skipped"
    if crash := crashes.superseding.get(row.key):
        status, reason = crash.status, crash.reason
    else:
        reasons = (node.why_outdated(row, age) for node in attendance.nodes_of(row))
        if not (reason := next(filter(None, reasons), None)):
            return None
    blank = replace(row, value=None, ci_low=None, ci_high=None, n=0, launch_values=[])
    return replace(blank, status=status, reason=reason, is_outdated=True)


def _without_node(dataset: Dataset, retirement: Retirement) -> Dataset:
    """The dataset without the node, up to the first run that reaches another of its name."""
    runs = [run for run in dataset.runs.values() if run.system == retirement.system]
    name = Names([retirement.host], (member for run in runs for member in run.roll))
    own = name(retirement.host)
    spellings = {own, own.partition(".")[0]} if own[:1].isalpha() else {own}

    def is_among(hosts: Iterable[str]) -> bool:
        return any(host in spellings or name(host) == own for host in hosts)

    named = (host for row in dataset.history if row.run in retirement.runs for host in row.nodes)
    if all(is_among([host]) for host in named):  # then results that name none are its own
        spellings.add("")

    def describes(machine: Machine) -> bool:
        return is_among([machine.host])

    rows = {row.key: row for row in dataset.history if is_among(row.nodes or [""])}
    reached = {run for run, nodes in dataset.machines.items() if any(map(describes, nodes))}
    reached |= {
        row.run
        for row in rows.values()
        if row.status == "ok" or dataset.runs[row.run].origin == "imported"
    }
    # An import is dated by its file, which may be older than the retirement and yet be new.
    last = max((run.started for run in runs if run.id in retirement.runs), default="")
    covered, is_replaced = dict[str, RunInfo](), False
    for run in runs:
        cutoff = last if run.origin == "imported" else retirement.date
        is_old = run.id in retirement.runs or run.started < cutoff
        is_replaced = is_replaced or (not is_old and run.id in reached)
        if is_old or not is_replaced:
            covered[run.id] = replace(
                run,
                roll=[member for member in run.roll if not is_among([member.host])],
                failed_tries=[each for each in run.failed_tries if not is_among(each.hosts)],
            )
    retired = {key for key, row in rows.items() if row.run in covered}
    return replace(
        dataset,
        runs=dataset.runs | covered,
        results=[row for row in dataset.results if row.key not in retired],
        superseded=[row for row in dataset.superseded if row.key not in retired],
        machines={
            run: left
            for run, nodes in dataset.machines.items()
            if (left := [node for node in nodes if not (run in covered and describes(node))])
        },
    )


def _without_unconfirmed(
    dataset: Dataset, kept: set[ResultKey], partial: PartialRuns, *, strict: bool
) -> set[ResultKey]:
    """Drops the missing cases that were made up for. If `strict`, later ones displace values."""
    sources, age = defaultdict(list), dataset.ages
    for row in dataset.history:
        sources[row.configuration, row.program].append(row)
    outdated, decisive = set(), set()
    answers: dict[ResultKey, tuple[Result, list[Result]]] = {}
    for rows in sources.values():
        missing = MissingResults(row for row in rows if dataset.runs[row.run].origin != "imported")
        for row in rows:
            if row.status == "ok":  # even one that was replaced since has made up for a case
                covering = sorted(missing.covering(row), key=lambda other: age[other.run])
                for other in (other for other in covering if age[other.run] < age[row.run]):
                    answers.setdefault(other.key, (other, []))[1].append(row)
                later = [o for o in covering if age[o.run] > age[row.run] and not o.excluded]
                later = [other for other in later if partial.reaches(other.run, row)]
                if later and strict and row.key in kept:
                    outdated.add(row.key)
                    decisive.add(later[-1].key)
    # A case without a value has a row for every metric, of which its later values have some.
    made_up = {key[:2] for key, answer in answers.items() if partial.is_made_up(*answer)}
    outdated |= {key for key in kept if key[:2] in made_up}
    return (kept - outdated) | decisive


def _without_stale_readings(dataset: Dataset, current: list[Result]) -> list[Result]:
    """The rows, without a meter's readings of a case that a later run measured."""
    runs = {
        (row.configuration, row.program, row.case_id): row.run
        for row in current
        if row.kind != "energy" and not row.excluded
    }

    def is_stale(reading: Result) -> bool:
        run = dataset.runs[reading.run]
        if run.origin == "imported" and METERS not in run.site:
            return False
        described = run.site.get(METERS, run.id)
        parent = reading.configuration, reading.program, reading.parent or ""
        return bool(runs.get(parent, described) != described)

    return [row for row in current if not (row.kind == "energy" and is_stale(row))]


class MissingResults:
    """Finds the cases without a value that stand for a result.

    One that never ran has no node, may still say `gpu: each`, or may stand for every link.
    """

    def __init__(self, rows: Iterable[Result]) -> None:
        self._open: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._rows: dict[Hashable, list[Result]] = defaultdict(list)
        for row in rows:
            if row.status != "ok":
                host = row.host
                names = frozenset(name for name, value in row.params.items() if value in UNEXPANDED)
                if row.has("all_pairs") and row.kind != "link":
                    host, names = None, names | {"nodes", *row.definition.endpoints}
                self._open[row.benchmark].add(names)
                self._rows[self._key(row, names, host)].append(row)

    def covering(self, row: Result) -> list[Result]:
        return [
            other
            for names in sorted(self._open.get(row.benchmark, ()), key=sorted)
            for host in dict.fromkeys([row.host, None])
            for other in self._rows.get(self._key(row, names, host), ())
        ]

    @staticmethod
    def _key(row: Result, names: frozenset[str], host: str | None) -> Hashable:
        fixed = frozenset(item for item in row.params.items() if item[0] not in names)
        return row.benchmark, row.metric, host, names, fixed


def identity_of(row: Result) -> Hashable:
    """What a later run replaces: a case, or a whole profile with calls that only it saw."""
    if row.kind == "profile":
        parts = PROFILE_PARAMS - {"of"}
        return row.configuration, frozenset(i for i in row.params.items() if i[0] not in parts)
    return row.configuration, row.program, row.case_id


class _ImportedCrashes:
    """Crashed logs beside whole ones. They lack some parameters, so their cases differ."""

    def __init__(self, dataset: Dataset) -> None:
        self.mended: set[ResultKey] = set()  # the crashes of a node that has passed since
        self.superseding: dict[ResultKey, Result] = {}  # by value, a later crash
        crashes, ages = defaultdict(list), dataset.ages
        for row in dataset.history:
            is_lost = row.status in ("failed", "invalid") and not row.excluded
            if is_lost and dataset.runs[row.run].origin == "imported":
                crashes[row.configuration, row.program, row.benchmark, row.host].append(row)
        for row in (row for row in dataset.history if crashes and row.status == "ok"):
            for crash in crashes.get((row.configuration, row.program, row.benchmark, row.host), ()):
                if crash.params.items() < row.params.items():
                    if ages[crash.run] > ages[row.run]:
                        self.superseding[row.key] = crash
                    elif ages[crash.run] < ages[row.run] and row.host:
                        self.mended.add(crash.key)
