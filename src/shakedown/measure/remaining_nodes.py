"""Puts a layer's groups on the nodes that remain, and records what the others miss."""

from dataclasses import replace
from itertools import combinations

from shakedown.measure.assignments import definition_of
from shakedown.measure.job import Allocation
from shakedown.measure.journal import Attempt
from shakedown.measure.progress import aside_text
from shakedown.measure.records import Assignment, JobRecord, in_force
from shakedown.model import FEWER_NODES, case_id
from shakedown.plan.resizing import resized
from shakedown.plan.types import Group


def set_aside(attempt: Attempt) -> dict[str, str]:
    """The nodes that the layers went on without, by the cluster's names: "n07 was …"."""
    records = sorted(attempt.job_records(), key=lambda record: record.turn)
    return records[-1].aside if records else {}


def place_layer(
    allocation: Allocation, groups: list[Group], earlier: list[JobRecord]
) -> tuple[list[Group], list[Assignment]]:
    """What is to be launched, now on record. `earlier` are the attempt's other turns.

    A case that needs more nodes than remain is left unmeasured. If it is of the whole machine,
    a case of its own runs on those nodes.
    """
    attempt, active = allocation.attempt, allocation.active
    before = in_force([*earlier, allocation.record], groups)
    absence = _Absence(allocation, earlier)
    runnable, missed = [], []
    for group in groups:
        if group.on:  # those of its sets that get no assignment count as missed
            runnable.append(group)
            continue
        own = [each for _, each in before[group.id] if attempt.run.tries(each, 1)]
        if group.layout.each_node:
            runnable.append(group)
            missed += absence.of_nodes(group, {each.hosts[0] for each in own})
            continue
        # What was measured stands, and a failure above all, though its nodes have since gone.
        gone = [a for a in own if not absence.hosts.keys().isdisjoint(a.hosts)]
        is_over = any(allocation.is_over(group, each) for each in gone)
        fewest = min(2, group.layout.nodes) if group.any_nodes else group.layout.nodes
        if not is_over and len(active) >= fewest:
            runnable.append(group)
            missed += absence.of_links(group) if len(active) < group.layout.nodes else []
            continue
        missed += [] if is_over else absence.of_whole(group)
        # A slow node spoils only its own pairs, so a test of ports that ended well is not repeated.
        has_failed = any(allocation.failed_repeat(group, each) for each in gone)
        if has_failed or not (is_over and group.layout.pairing):
            runnable += _on_the_rest(group, len(active), attempt)
    stand_ins = {group.id for group in runnable} - {group.id for group in groups}
    suspects = _earlier_suspects(attempt, [*earlier, allocation.record])
    assignments = [
        replace(
            each,
            flags=[*each.flags, FEWER_NODES] if each.group in stand_ins else each.flags,
            suspects=suspects.get((each.group, each.fingerprint), []),
        )
        for each in allocation.preflighted(runnable, allocation.assign(runnable, active))
    ]
    allocation.put_on_record([*groups, *runnable], assignments + missed)
    return runnable, assignments


def _on_the_rest(group: Group, count: int, attempt: Attempt) -> list[Group]:
    header, plan = attempt.header, attempt.plan
    if not 1 < count < group.layout.nodes == header.cluster.most_nodes:
        return []
    smaller = resized(group, count, header.setup, plan.machine, header.cluster)
    planned = {case_id(each.benchmark, case.params) for each in plan.groups for case in each.cases}
    is_new = smaller and all(
        case_id(group.benchmark, c.params) not in planned for c in smaller.cases
    )
    return [smaller] if smaller and is_new else []


def _earlier_suspects(
    attempt: Attempt, records: list[JobRecord]
) -> dict[tuple[str, str | None], list[str]]:
    """A case stays a suspect, or a -resume would judge it by its later launches as any other."""
    attempts = (each for each in attempt.run.attempts() if each != attempt)
    records = [*(record for each in attempts for record in each.job_records()), *records]
    assignments = (each for record in records for each in record.assignments)
    return {(a.group, a.fingerprint): a.suspects for a in assignments if a.suspects}


class _Absence:
    """The assignments that stand for the nodes that are set aside."""

    def __init__(self, allocation: Allocation, earlier: list[JobRecord]) -> None:
        self._attempt, aside = allocation.attempt, allocation.record.aside
        probed = {
            name: machine.host
            for record in (*earlier, allocation.record)
            for name, machine in zip(record.given, record.machines, strict=True)
        }
        wanted = {*allocation.names, *aside}
        self._all = {
            name: probed.get(name) or self._attempt.own_name(name)
            for name in dict.fromkeys([*self._attempt.header.cluster.nodes, *allocation.names])
            if name in wanted
        }
        self.hosts = {self._all[name]: why for name, why in aside.items()}

    def of_nodes(self, group: Group, measured: set[str]) -> list[Assignment]:
        hosts = (host for host in self.hosts if host not in measured)
        return [each for host in hosts for each in self._missed(group, [[host]], [host])]

    def of_links(self, group: Group) -> list[Assignment]:
        if (
            group.layout.pairing
        ):  # it chooses its links among those there, and `health` counts ports
            return []
        pairs = combinations(self._all.values(), 2)
        links = [list(pair) for pair in pairs if not self.hosts.keys().isdisjoint(pair)]
        return self._missed(group, links, list(self.hosts))

    def of_whole(self, group: Group) -> list[Assignment]:
        if group.any_nodes and not group.layout.pairing:
            return self.of_links(group)
        return self._missed(group, [list(self._all.values())], list(self.hosts))

    def _missed(self, group: Group, places: list[list[str]], absent: list[str]) -> list[Assignment]:
        reason = f"its job went on without {aside_text({h: self.hosts[h] for h in absent})}"
        definition = definition_of(group, self._attempt.header.setup)
        missed = Assignment(group.id, definition, [], [], status="failed", reason=reason)
        return [replace(missed, hosts=hosts) for hosts in places]
