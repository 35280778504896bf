"""The nodes, GPUs and cases that the baseline had and the candidate lacks."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Literal

from shakedown.analysis.dimensions import grouped, in_order
from shakedown.analysis.failures import Failure
from shakedown.analysis.inventory import Shortfall
from shakedown.analysis.rollcall import RollCall
from shakedown.compare.matching import like_case
from shakedown.core.wording import counted, listing, plural
from shakedown.document.hardware_names import cpu_name
from shakedown.document.results import why_no_value
from shakedown.document.rollcall import failure_text, shortfall_text
from shakedown.model.attendance import Names, NodeHistory
from shakedown.model.dataset import Dataset, Result

ABSENT = "the other side has no such case"
# `lost` is a regression. `untested` leaves the answer open. `unasked` is only listed.
Absence = Literal["lost", "untested", "unasked"]


def _may_be_one(old: NodeHistory, new: NodeHistory) -> bool:
    """Whether two nodes of one name share a GPU and a model of CPU, as far as that is known."""
    gpus = ({gpu.uuid for gpu in node.gpus.values()} - {None} for node in (old, new))
    cpus = ({cpu_name(m.cpu.model or "") for m in node.descriptions} - {""} for node in (old, new))
    return all(before & after or not (before and after) for before, after in (gpus, cpus))


def _benchmark(row: Result) -> Hashable:
    return row.benchmark, row.params.get("device")


class Absences:
    """For the rows of one system on each side."""

    def __init__(
        self, datasets: tuple[Dataset, Dataset], before: list[Result], after: list[Result]
    ) -> None:
        self._datasets, self._before, self._after = datasets, before, after
        self._name = Names((node for row in (*before, *after) for node in row.nodes), [])
        self._old, self._new = self._nodes(0, before), self._nodes(1, after)
        self._cases = {like_case(row) for row in after}
        self._compared = {_benchmark(row) for row in before if like_case(row) in self._cases}
        self._crashes = {
            (row.benchmark, *row.nodes): row
            for row in after
            if row.status in ("failed", "invalid") and not row.excluded
        }
        retirements = datasets[1].retirements
        self._retired = {self._name(each.host) for each in retirements if not each.undone}
        shared = self._old.keys() & self._new.keys() - {""}
        self.is_same_machine = before[0].system == after[0].system or any(
            _may_be_one(self._old[host], self._new[host]) for host in shared
        )
        self._runs = runs = [datasets[1].runs[run] for run in {row.run for row in after}]
        # A retest of some nodes, or a cap on their number, does not mean to cover the rest.
        self._is_partial = all(run.retest for run in runs) or any(
            "node" in (run.selection or "")
            or run.site.get("slurm", {}).get("max_nodes")
            or any(member.left_out == "not-chosen" for member in run.roll)
            for run in runs
        )

    def _nodes(self, side: int, rows: list[Result]) -> dict[str, NodeHistory]:
        attendance = self._datasets[side].attendance.get(rows[0].configuration)
        return (
            {self._name(host): node for host, node in attendance.nodes.items()}
            if attendance
            else {}
        )

    def of(self, row: Result) -> tuple[Absence, str]:
        """What it means that the candidate has nothing in the place of this value."""
        hosts = [self._name(host) for host in row.nodes]
        if retired := self._retired.intersection(hosts):
            return "unasked", f"{listing(sorted(retired))} was returned or retired"
        nodes = [self._new[host] for host in hosts or [""] if host in self._new]
        if gone := [node for node in nodes if node.is_gone]:
            return "lost", f"{gone[0].host} was found {gone[0].gone_because}"
        is_run = like_case(row) in self._cases
        for node in nodes if self.is_same_machine else []:
            is_probed = any(each.is_probed for each in node.descriptions)
            if set(row.gpus_named) - node.gpus.keys() and (is_probed or (is_run and node.gpus)):
                return "lost", f"{node.host or 'the machine'} no longer has this GPU"
        if not is_run:
            crash = self._crashes.get((row.benchmark, *row.nodes))
            if crash and crash.params.items() < row.params.items():  # its log ends early
                return "lost", f"candidate {why_no_value(crash)}"
            is_open = _benchmark(row) not in self._compared and not self._was_left_out(row)
            return "untested" if is_open else "unasked", ABSENT
        if self._is_partial or (hosts and not self.is_same_machine):
            return "unasked", ABSENT
        if not (missing := [host for host in hosts if host not in self._new]):
            return "untested", "the candidate has this case on other devices only"
        if not self._successors:
            return "lost", f"the candidate no longer has {listing(missing)}"
        return "lost", f"nothing in the candidate takes the place of this on {listing(missing)}"

    def _was_left_out(self, row: Result) -> bool:
        """Whether the candidate ran another study than this row's, or a chosen part of it."""
        study = self._datasets[0].runs[row.run].study
        return any(run.selection or (run.study and run.study != study) for run in self._runs)

    @cached_property
    def _successors(self) -> list[str]:
        tested = {self._name(node) for row in self._after for node in row.nodes}
        return sorted(tested - self._old.keys(), key=in_order)

    def replaced(self) -> Iterator[tuple[Absence, str]]:
        """The nodes whose results faced those of other nodes, which hides that they have gone."""
        valued = (
            row for row in self._before if row.status == "ok" and like_case(row) in self._cases
        )
        tested = {self._name(node) for row in valued for node in row.nodes} - self._retired
        if not (self._successors and self.is_same_machine):
            return
        for host in sorted(tested & self._new.keys(), key=in_order):
            if (node := self._new[host]).is_gone:
                yield "lost", f"{host} was found {node.gone_because}."
        if absent := sorted(tested - self._new.keys(), key=in_order):
            old, new = absent, self._successors
            kind: Absence = "lost" if len(new) < len(old) and not self._is_partial else "unasked"
            yield (
                kind,
                (
                    f"The candidate lacks {counted(len(old), 'node')} ({listing(old)}), and has "
                    f"{len(new):,} {plural('other', len(new))} ({listing(new)})."
                ),
            )

    def new_faults(self, before: RollCall, after: RollCall) -> Iterator[tuple[Absence, str]]:
        """The missing parts and the failures that the baseline did not have."""
        old, new = self._before[0].configuration, self._after[0].configuration

        def what(fault: Shortfall | Failure) -> Hashable:
            """Without its node's name, if that is a new one."""
            part = fault.component if isinstance(fault, Failure) else fault.components[0]
            hosts = {*map(self._name, part.hosts)} & self._old.keys() & self._new.keys()
            return fault.kind, frozenset(hosts), isinstance(fault, Shortfall) and fault.found

        def faults(call: RollCall, system: str) -> list[Shortfall | Failure]:
            failed = (each for each in call.failures if each.state == "intermittent")
            return [
                *(each for each in call.shortfalls if each.components[0].system == system),
                *(each for each in failed if each.component.system == system),
            ]

        known = grouped(faults(before, old), what)
        for key, own in grouped(faults(after, new), what).items():
            for fault in own if len(own) > len(known.get(key, [])) else []:
                if isinstance(fault, Failure):
                    yield "untested", failure_text(fault)
                else:
                    yield "untested" if fault.is_doubtful else "lost", shortfall_text(fault)
