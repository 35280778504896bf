"""What a run on only some nodes replaces, and what it leaves alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Set
from typing import TYPE_CHECKING

from shakedown.model import FEWER_NODES, RunInfo
from shakedown.model.attendance import Attendance, is_narrowed

if TYPE_CHECKING:
    from shakedown.model.dataset import Dataset, Result, ResultKey


class PartialRuns:
    """A dataset's retests, and its runs that --only, --skip or --nodes kept from some nodes."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._all: dict[str, tuple[RunInfo, Attendance, Set[str]]] = {}  # with its nodes
        for attendance in dataset.attendance.values():
            for run in attendance.runs.values():
                if run.origin != "imported":
                    chosen = [member.host for member in run.roll if not member.left_out]
                    probed = [machine.host for machine in dataset.machines.get(run.id, [])]
                    hosts = attendance.retested(run) or set(map(attendance.name, chosen or probed))
                    self._all[run.id] = run, attendance, hosts
        self._runs = {name: each for name, each in self._all.items() if is_narrowed(each[0])}

    def reaches(self, name: str, row: Result) -> bool:
        """Whether the run was meant to measure this result's case on these nodes."""
        if name not in self._runs:
            return True
        run, attendance, hosts = self._runs[name]
        nodes = set(map(attendance.name, row.nodes))
        if run.retest:
            return not nodes.isdisjoint(hosts)
        return nodes <= hosts and len(nodes) <= _most_nodes(run, hosts)

    def is_made_up(self, missing: Result, later: list[Result]) -> bool:
        """Whether later values answer for a case that a run lost on all its nodes."""
        run, attendance, hosts = self._all[missing.run]
        is_lost = missing.status != "skipped" or not run.finished
        if not is_lost or (missing.nodes and not missing.has("all_pairs")):
            return True
        for name in {row.run for row in later}:
            retest = self._dataset.runs[name].retest
            if name not in self._runs or (retest and missing.case_id in retest.again):
                return True
        reached = {attendance.name(host) for row in later for host in row.nodes}
        return len(reached & hosts) >= _most_nodes(run, hosts)

    def out_of_reach(self, current: list[Result]) -> set[ResultKey]:
        """The cases that such runs skipped, of a benchmark that has values on other nodes."""
        skipped = defaultdict(list)
        for row in current:
            if row.status == "skipped" and row.run in self._runs and not row.nodes:
                skipped[row.configuration, row.benchmark, row.run].append(row.key)
        return {
            key
            for (system, benchmark, run), keys in skipped.items()
            if any(
                (row.benchmark, row.status) == (benchmark, "ok")
                and row.configuration == system
                and not self.reaches(run, row)
                for row in current
            )
            for key in keys
        }

    def replaced(self) -> set[ResultKey]:
        """The results that a retest replaces, though its own cases are not the same."""
        history, age = self._dataset.history, self._dataset.ages
        gone = self._stand_ins()
        for run, attendance, hosts in self._runs.values():
            if not run.retest:
                continue
            own = [row for row in history if row.run == run.id and not row.excluded]
            own = [row for row in own if row.status == "ok" or row.evidence]  # it was launched
            # A node's links lead to other partners than before, and the machine may have grown.
            linked = {
                (_work(row), host)
                for row in own
                if row.kind == "link" and len(row.nodes) > 1
                for host in hosts & set(map(attendance.name, row.nodes))
            }
            widest = {_work(r): len(r.nodes) for r in sorted(own, key=lambda r: len(r.nodes))}
            avoided = set(map(attendance.name, run.retest.avoided))
            for row in history:
                if age[row.run] >= age[run.id]:
                    continue
                if row.kind == "link" and len(row.nodes) > 1:
                    ends = set(map(attendance.name, row.nodes))
                    # A link to a node that is still faulty may be the evidence against it.
                    is_retested = any((_work(row), end) in linked for end in ends)
                    is_remade = row.has("bisection") and _work(row) in widest
                    if is_remade or (is_retested and not ends & avoided):
                        gone.add(row.key)
                elif row.case_id in run.retest.again and widest.get(_work(row), 0) > len(row.nodes):
                    gone.add(row.key)
        return gone

    def _stand_ins(self) -> set[ResultKey]:
        """What ran on the rest of the machine, where a later run has had more of it."""
        history, age = self._dataset.history, self._dataset.ages
        lesser = [row for row in history if FEWER_NODES in row.flags]
        names, later = {row.benchmark for row in lesser}, defaultdict(list)
        for row in history:
            if row.benchmark in names and row.kind == "performance" and row.status == "ok":
                later[_work(row)].append(row)
        return {
            row.key
            for row in lesser
            for other in later[_work(row)]
            if age[other.run] > age[row.run] and len(other.nodes) > len(row.nodes)
        }


def _most_nodes(run: RunInfo, hosts: Set[str]) -> int:
    return int(min(run.site.get("slurm", {}).get("max_nodes") or len(hosts), len(hosts)))


def _work(row: Result) -> Hashable:
    """What was measured, on whichever nodes and however many."""
    places = ("nodes", *row.definition.endpoints)
    params = frozenset(item for item in row.params.items() if item[0] not in places)
    return row.configuration, row.program, row.benchmark, row.kind, params
