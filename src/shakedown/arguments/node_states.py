"""How each node stands in each subject, by the verdict on health."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from shakedown.analysis.components import Component, ComponentKind
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.analysis.evidence import can_show_fault, is_error_count, is_smoke_size
from shakedown.analysis.ratings import ratings
from shakedown.arguments.base import Assessment, severity
from shakedown.arguments.fault_evidence import BlamedRows
from shakedown.arguments.measures import measures
from shakedown.arguments.scores import is_in_range, limit_of, status_of
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.core.wording import capital
from shakedown.document.charts import Status
from shakedown.document.components import part_name
from shakedown.health.verdict import Health
from shakedown.model.dataset import Result
from shakedown.topics.system import DimmPopulation

_ON_GPUS = Subject.GPU_MEMORY, Subject.GPU_ARITHMETIC, Subject.HOST_LINK, Subject.GPU_LINKS
_TESTED_BY: dict[ComponentKind, tuple[Subject, ...]] = {
    "gpu": _ON_GPUS,
    "gpu-links": (Subject.GPU_LINKS,),
    "port": (Subject.NETWORK,),
    "network": (Subject.NETWORK,),
    "storage": (Subject.STORAGE,),
}


@dataclass(frozen=True)
class State:
    status: Status
    note: str


PASSED = State("good", "Passed")
IN_MARGIN = State("good", "Below the healthy range, but within the limit")
NOT_TESTED = State("unknown", "Not tested")
NOT_RUN = State("neutral", "Not part of this test")
_NO_REFERENCE = State("neutral", "Ran, with nothing to be held against")
_VOID = State("unknown", "Ran, but its speed proves nothing")
_NO_RESULT = State("unknown", "Gave no result")
_UNEVEN = State("weak", "Memory fitted unevenly")
_WEAK = State("weak", "Below healthy parts, but no fault")


class NodeStates:
    def __init__(self, health: Health) -> None:
        self.health = health
        self.nodes = sorted(health.nodes, key=lambda one: (one.system, *map(in_order, one.hosts)))
        self._of_system = grouped(self.nodes, lambda node: node.system)
        self._states: dict[Subject, dict[Component, State]] = defaultdict(dict)
        self._mark_results()
        self._mark_faults()
        self._mark_gaps()

    @property
    def subjects(self) -> list[Subject]:
        return [subject for subject in Subject if self._states.get(subject)]

    def of(self, node: Component, subject: Subject) -> State:
        return self._states[subject].get(node, NOT_RUN)

    def verdict(self, node: Component) -> State:
        if node in self.health.faulty_nodes:
            return State("fault", "Faulty")
        if node in self.health.fine_nodes:
            return State("good", "Healthy")
        return State("unknown", "Not shown to be healthy")

    def nodes_with(self, system: str, hosts: Iterable[str]) -> list[Component]:
        """The named nodes or, where none is named, all of the system's."""
        named = [Component(system, (host,)) for host in hosts]
        if not named:
            return self._of_system.get(system, [])
        return [node for node in named if node in self.health.nodes]

    def _mark(self, nodes: Iterable[Component], subject: Subject, state: State) -> None:
        own = self._states[subject]
        for node in nodes:
            if node not in own or _gravity(state) < _gravity(own[node]):
                own[node] = state

    def _mark_rows(self, rows: Iterable[Result], state: State) -> None:
        hosts: dict[tuple[str, Subject], set[str]] = defaultdict(set)
        for row in rows:
            hosts[row.configuration, subject_of(row)].update(row.nodes)
        for (system, subject), own in hosts.items():
            self._mark(self.nodes_with(system, own), subject, state)

    def _mark_results(self) -> None:
        health, context = self.health, self.health.context
        ran = [row for row in context.all_headlines if row.kind != "link"]
        self._mark_rows(ran, _NO_REFERENCE)
        for one in (one for one in measures(context) if one.rows[0].kind == "link"):
            nodes = self.nodes_with(one.worst.configuration, filter(None, one.slowest_of))
            self._mark(nodes, one.subject, PASSED if len(one.rows) > 2 else _NO_REFERENCE)
        self._mark_rows(self._passed(), PASSED)
        low = (
            row
            for one in measures(context)
            for row in one.slowest_of.values()
            if not is_in_range(row, limit_of(row, context)) and status_of(row, context) == "good"
        )
        self._mark_rows(low, IN_MARGIN)
        slow = (one.row for one in ratings(context) if one.is_slow)
        self._mark_rows((row for row in slow if status_of(row, context) == "weak"), _WEAK)
        for check in health.checks:
            is_of_hardware = check.basis in ("design", "counters") and check.outcome == "checked"
            for system, hosts in {(part.system, part.hosts) for part in check.components}:
                if is_of_hardware and not check.shows_health:
                    self._mark(self.nodes_with(system, hosts), Subject.HARDWARE, PASSED)
        for void in health.void:
            self._mark_rows(void.rows, _VOID)

    def _passed(self) -> Iterator[Result]:
        """The results that a limit, their peers or their own checks could have failed."""
        context = self.health.context
        yield from (one.row for one in ratings(context) if one.limit)
        with_peers = (row for devices in context.like_devices for row in devices.rows)
        yield from (row for row in with_peers if can_show_fault(row, context.dataset))
        yield from (
            row
            for row in context.dataset.primary
            if row.status == "ok" and is_error_count(row) and row.is_on_one_node
            if subject_of(row) in (Subject.ENDURANCE, Subject.HARDWARE)
            if not is_smoke_size(row, context.dataset)
        )

    def _mark_faults(self) -> None:
        blamed = BlamedRows()
        for fault in self.health.faults:
            part = fault.component
            # A shared file system's fault is on none of the nodes.
            nodes = self.nodes_with(part.system, part.hosts)
            state = State("fault", capital(f"a fault of {_part(part)}"))
            for symptom in fault.evidence:
                rows = blamed.of(symptom, part) or symptom.rows[:1]
                for subject in set(map(subject_of, rows)) or {Subject.HARDWARE}:
                    self._mark(nodes, subject, state)

    def _mark_gaps(self) -> None:
        for doubt in self.health.doubts:
            if isinstance(doubt, DimmPopulation) and doubt.system:
                self._mark(self.nodes_with(doubt.system, doubt.hosts), Subject.HARDWARE, _UNEVEN)
        for gap in self.health.not_tested:
            self._mark_rows(gap.rows, _NO_RESULT)
        for gap in (gap for gap in self.health.not_tested if not gap.rows):
            for part in gap.components:
                usual = _TESTED_BY.get(part.kind, self.subjects)
                for subject in [one for one in usual if one in self.subjects] or usual[:1]:
                    self._mark(self.nodes_with(part.system, part.hosts), subject, NOT_TESTED)


def _gravity(state: State) -> tuple[int, bool]:
    return severity(state.status), state != IN_MARGIN


def _part(part: Component) -> str:
    is_of_fabric = part.kind in ("switch", "uplinks", "rail")
    return "the network" if is_of_fabric else part_name(part.kind, part.ids) or "the node"


def node_states(assessment: Assessment) -> NodeStates:
    remembered = assessment.context.remembered
    if NodeStates not in remembered:
        remembered[NodeStates] = NodeStates(assessment.health)
    states: NodeStates = remembered[NodeStates]
    return states
