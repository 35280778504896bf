"""A job's nodes at work: it puts groups on them, and makes the launches that the journal lacks."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shakedown.core.decoding import from_data, read_json
from shakedown.core.errors import ShakedownError
from shakedown.core.messages import say
from shakedown.machine import Machine
from shakedown.measure.agent_client import Nodes
from shakedown.measure.assignments import assign, on_nodes
from shakedown.measure.counter_log import CounterLog
from shakedown.measure.journal import Attempt
from shakedown.measure.launch import Launcher
from shakedown.measure.preflight import preflight
from shakedown.measure.progress import progress, tell_aside
from shakedown.measure.records import Assignment, JobRecord, LaunchRecord
from shakedown.plan.compute_ports import with_compute_ports
from shakedown.plan.jobs import blocks_of, launch_order
from shakedown.plan.types import Group, Job

_MOST_HANGS = 2  # of one node, for each of which all the others wait


@dataclass
class Allocation:
    """The nodes that a job holds. Each is known by its position in `names` and `machines`."""

    job: Job
    launcher: Launcher
    counters: CounterLog
    record: JobRecord
    _hangs: Counter[int] = field(default_factory=Counter)
    _launches: int = 0
    _unstartable: set[int] = field(default_factory=set)

    @property
    def attempt(self) -> Attempt:
        return self.launcher.attempt

    @property
    def names(self) -> list[str]:
        return self.launcher.nodes.names

    @property
    def machines(self) -> list[Machine]:
        return self.launcher.machines

    @property
    def active(self) -> list[int]:
        """The nodes that are not set aside."""
        return [node for node, name in enumerate(self.names) if name not in self.record.aside]

    def save(self, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        self.attempt.save(f"job-{self.record.label}.json", self.record)

    def set_aside(self, reasons: dict[int, str]) -> None:
        """Go on without these nodes. A reason completes "n07 was …"."""
        if by_name := {self.names[node]: reason for node, reason in reasons.items()}:
            tell_aside(by_name)
            self.save(aside=self.record.aside | by_name)

    def assign(self, groups: list[Group], nodes: list[int]) -> list[Assignment]:
        """The groups on each of these nodes, or on the first ones, or on those that they name.

        Nothing is recorded yet.
        """
        made = self._assigned([group for group in groups if not group.on], nodes)
        positions = {self.names[node]: node for node in nodes}
        for block in blocks_of([group for group in groups if group.on]):
            for names in (names for names in block[0].on if positions.keys() >= set(names)):
                made += self._assigned(block, [positions[name] for name in names])
        return made

    def _assigned(self, groups: list[Group], nodes: list[int]) -> list[Assignment]:
        attempt, machines = self.attempt, [self.machines[node] for node in nodes]
        made = assign(
            groups, machines, attempt.programs, attempt.header.setup, attempt.plan.machine
        )
        return [replace(each, nodes=[nodes[at] for at in each.nodes]) for each in made]

    def put_on_record(self, groups: list[Group], assignments: list[Assignment]) -> None:
        """Record the groups' assignments, in place of those that they follow."""
        planned = {group.id for group in self.attempt.plan.groups}
        per_node = {group.id for group in groups if group.layout.each_node or group.on}
        new = {each.slot(each_node=each.group in per_node) for each in assignments}
        old = self.record.assignments
        kept = [each for each in old if each.slot(each_node=each.group in per_node) not in new]
        others = {g.id: g for g in (*self.record.groups, *groups) if g.id not in planned}
        builds = {group.build: self.attempt.programs[group.build].info for group in groups}
        self.save(
            assignments=kept + assignments,
            groups=list(others.values()),
            builds=self.record.builds | builds,
        )

    def preflighted(self, groups: list[Group], assignments: list[Assignment]) -> list[Assignment]:
        """The assignments, with those that cannot start withdrawn. Finished ones need no trial."""
        by_id = {group.id: on_nodes(group, len(self.active)) for group in groups}
        due = [a for a in assignments if a.fingerprint and not self.is_over(by_id[a.group], a)]
        tried = [by_id[name] for name in dict.fromkeys(each.group for each in due)]
        label = "-".join(filter(None, [self.record.label, *{group.layer for group in groups}]))
        blocked, unfinished = preflight(self.launcher, tried, self.active, label), set(map(id, due))
        return [
            replace(each, fingerprint=None, status=verdict.status, reason=verdict.reason)
            if (verdict := blocked.get(each.group)) and id(each) in unfinished
            else each
            for each in assignments
        ]

    def work_through(self, groups: list[Group], assignments: list[Assignment], prefix: str) -> None:
        """Make the groups' planned launches. `prefix` starts each line of progress."""
        live = defaultdict(list)
        for assignment in assignments:
            if assignment.fingerprint:
                live[assignment.group].append(assignment)
        order, kept = launch_order(groups) if groups else [], 0
        launches = [(group, repeat) for group, repeat in order if self.job.makes(group, repeat)]
        for number, (group, repeat) in enumerate(launches, 1):
            here, before = self.in_service(live[group.id]), self._launches
            records = self.launch(group, repeat, here, f"{prefix}{number}/{len(launches)}")
            kept += bool(here) and self._launches == before
            # A case that has failed once has no figure, whatever its other repeats would give.
            live[group.id] = [a for a, made in zip(here, records, strict=True) if made.has_figures]
        if kept:
            say(f"{kept} launches were done already, and are kept")

    def measure(
        self, group: Group, places: list[list[int]], label: str
    ) -> list[list[LaunchRecord]]:
        """Extra launches of a group on disjoint sets of nodes, all at once: each set's records.

        A set's launches end with its first failure. One that cannot start has none.
        """
        made = [replace(a, is_extra=True) for at in places for a in self.assign([group], at)]
        self.put_on_record([group], made)
        records: list[list[LaunchRecord]] = [[] for _ in made]
        live = [at for at, each in enumerate(made) if each.fingerprint]
        for repeat in range(1, group.repeats + 1):
            fresh = self.launch(group, repeat, [made[at] for at in live], label)
            for at, record in zip(live, fresh, strict=True):
                records[at].append(record)
            live = [at for at in live if records[at][-1].has_figures]
        return records

    def launch(
        self, group: Group, repeat: int, assignments: list[Assignment], label: str
    ) -> list[LaunchRecord]:
        """This repeat's record of each assignment: the journal's, or else that of a new launch."""
        records = [self.finished(each, repeat) for each in assignments]
        if due := [at for at, record in enumerate(records) if record is None]:
            places = [assignments[at].nodes for at in due]
            fresh = self._started(group, repeat, [assignments[at] for at in due])
            for at, record in zip(due, fresh, strict=True):
                records[at] = record
            self._launches += 1
            benchmark = self.attempt.header.setup.benchmarks[group.benchmark]
            say(f"[{label}] {progress(benchmark, group, repeat, fresh)}")
            if self.counters.is_due or not all(record.has_figures for record in fresh):
                self.counters.take()
            if group.layer and group.layout.each_node:
                self._note_hangs(places, fresh)
        return [record for record in records if record]

    def _started(self, group: Group, repeat: int, due: list[Assignment]) -> list[LaunchRecord]:
        """New launches. MPI's start-up hangs now and then on sound nodes, so it has a second try,
        until that too has hung there."""
        records = self._committed(group, repeat, due)
        hung = (at for at, record in enumerate(records) if record.hung_at_start)
        planned = (at for at in hung if not due[at].is_extra)
        if again := [at for at in planned if self._unstartable.isdisjoint(due[at].nodes)]:
            say(f"A launch of {group.benchmark} hung while starting, and is tried again")
            second = self._committed(group, repeat, [due[at] for at in again])
            for at, record in zip(again, second, strict=True):
                records[at] = record
                self._unstartable.update(due[at].nodes if record.hung_at_start else ())
        return records

    def _committed(self, group: Group, repeat: int, due: list[Assignment]) -> list[LaunchRecord]:
        places = [each.nodes for each in due]
        launched = self.launcher.launch(on_nodes(group, len(places[0])), repeat, places)
        records = [replace(each.record, attempt=self.attempt.folder.name) for each in launched]
        for assignment, record, each in zip(due, records, launched, strict=True):
            self.attempt.run.commit(assignment, record, each.logs)
        return records

    def in_service(self, assignments: list[Assignment]) -> list[Assignment]:
        active = set(self.active)
        return [each for each in assignments if each.fingerprint and active.issuperset(each.nodes)]

    def finished(self, assignment: Assignment, repeat: int) -> LaunchRecord | None:
        """The launch's record, unless it crashed before a -resume. A wrong answer stands."""
        tries = self.attempt.run.tries(assignment, repeat)
        record = read_json(LaunchRecord, tries[-1]) if tries else None
        is_due = record and record.failed and record.attempt != self.attempt.folder.name
        return None if is_due else record

    def failed_repeat(self, group: Group, assignment: Assignment) -> int | None:
        """The planned launch that gave no figure, and so ended the others."""
        for repeat in range(1, group.repeats + 1):
            if not (record := self.finished(assignment, repeat)):
                break
            if not record.has_figures:
                return repeat
        return None

    def is_over(self, group: Group, assignment: Assignment) -> bool:
        """Whether its planned launches are all made, or ended by a failure."""
        last = self.finished(assignment, group.repeats)
        return bool(last or self.failed_repeat(group, assignment))

    def _note_hangs(self, places: list[list[int]], records: list[LaunchRecord]) -> None:
        if any(record.has_figures for record in records):
            hung = [at[0] for at, one in zip(places, records, strict=True) if None in one.statuses]
            self._hangs.update(hung)
            if nodes := [node for node in hung if self._hangs[node] >= _MOST_HANGS]:
                self.set_aside(dict.fromkeys(nodes, f"set aside after {_MOST_HANGS} launches hung"))


@contextmanager
def allocation_of(
    attempt: Attempt, job: Job, nodes: Nodes, record: JobRecord
) -> Iterator[Allocation]:
    """The nodes, probed, with their counters read before and after. `record` starts its own."""
    machines = from_data(list[Machine], nodes.ask("probe", range(len(nodes.names))), "an agent")
    machines = with_compute_ports(machines, attempt.header.setup.site)
    counters = CounterLog(attempt, record.label, nodes, machines)
    counters.take()
    with tempfile.TemporaryDirectory(prefix=".prepared-", dir=attempt.folder) as staging:
        launcher = Launcher(attempt, nodes, machines, Path(staging))
        yield Allocation(job, launcher, counters, replace(record, machines=machines))
    with suppress(ShakedownError):  # losing a node now costs no measurement
        counters.take()


def measure_job(attempt: Attempt, job: Job, nodes: Nodes) -> None:
    """Measure a job of a study without layers."""
    by_id = {group.id: group for group in attempt.plan.groups}
    groups = [by_id[name] for name in job.groups]
    with allocation_of(attempt, job, nodes, JobRecord([], {}, [], job.name)) as allocation:
        assignments = allocation.preflighted(groups, allocation.assign(groups, allocation.active))
        allocation.put_on_record(groups, assignments)
        prefix = f"job {job.name}: " if len(attempt.plan.jobs) > 1 else ""
        allocation.work_through(groups, assignments, prefix)
