"""How far a run has come, from its folder and Slurm's queue. It writes nothing."""

import json
import socket
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from shakedown.core.decoding import read_json
from shakedown.measure.collect import placed_groups, planned_attempts, system_of
from shakedown.measure.journal import Attempt, launches_of, runs_in
from shakedown.measure.launch_index import Entry, noted_launches, progress_folder
from shakedown.measure.records import Assignment
from shakedown.measure.remaining_nodes import set_aside
from shakedown.measure.roll import roll_of
from shakedown.measure.soak_log import tally_of
from shakedown.model import SOAK
from shakedown.pipeline.faults_so_far import FaultSoFar, faults_file
from shakedown.pipeline.orphans import process_mark
from shakedown.pipeline.watchdog import QueuedJob, queued_jobs
from shakedown.plan.layers import launch_seconds
from shakedown.plan.types import Group, Soak

State = Literal[
    "preparing", "waiting", "running", "reporting", "finished", "interrupted", "unknown"
]
ANYWHERE = ""  # in place of a node, for cases whose nodes Slurm has yet to choose
BETWEEN_NODES = "*"  # ends the name of a test on several nodes


@dataclass
class Cell:
    """One test's launches on one node; of the soak, hundredths of its time."""

    done: int = 0
    planned: int = 0
    failed: bool = False
    missed: bool = False  # the node was not there for some


@dataclass(frozen=True)
class Failure:
    test: str
    reason: str
    hosts: list[str]


@dataclass
class Status:
    run: str
    study: str
    size: str
    system: str | None
    retest: list[str] | None
    started: str
    state: State
    jobs: list[QueuedJob]
    left_out: dict[str, str]  # why, by node
    tests: list[str] = field(default_factory=list)
    grid: dict[str, dict[str, Cell]] = field(default_factory=dict)  # by node and test
    failures: list[Failure] = field(default_factory=list)
    faults: list[FaultSoFar] = field(default_factory=list)
    seconds_left: float | None = None  # of measuring, without any wait in the queue


def latest_attempt(outdir: Path) -> Attempt | None:
    """The one that began last, which may resume an older run than the newest."""

    def started(attempt: Attempt) -> str:
        return str(json.loads((attempt.folder / "header.json").read_bytes())["started"])

    return max((run.attempts()[-1] for run in runs_in(outdir)), key=started, default=None)


def status_of(attempt: Attempt) -> Status:
    header, run = attempt.header, attempt.run
    setup, planned = header.setup, planned_attempts(run)
    jobs = queued_jobs(attempt) if header.cluster.kind == "slurm" else []
    left_out = {
        member.host: member.outage or member.left_out
        for member in header.cluster.members
        if member.left_out and member.left_out != "not-chosen"
    }
    avoided = setup.retest.avoided if setup.retest else []
    left_out = dict.fromkeys(avoided, "still faulty or untested") | left_out
    status = Status(
        run.id,
        setup.study.name,
        setup.options.size,
        system_of(attempt),
        setup.retest.hosts if setup.retest else None,
        header.started,
        _state(attempt, jobs),
        jobs,
        left_out | set_aside(attempt),
    )
    if (file := faults_file(attempt)).exists():
        status.faults = read_json(list[FaultSoFar], file)
    # Without its index, a run's launches would all seem to be still due.
    if planned and (progress_folder(run.folder).exists() or not (run.folder / "launches").exists()):
        _Tally(status, planned).count()
    return status


def _state(attempt: Attempt, jobs: list[QueuedJob]) -> State:
    starter = json.loads((attempt.folder / "starter.json").read_bytes())
    is_here, mark = starter["host"] == socket.gethostname(), starter.get("process", "")
    is_alive = is_here and mark and process_mark(mark.partition(":")[0]) == mark
    if attempt.has("aggregated.json"):
        return "reporting" if is_alive else "finished"
    if not (is_alive or (jobs and not is_here)):
        return "interrupted" if is_here else "unknown"
    if jobs and all(job.state == "pending" for job in jobs):
        return "waiting"
    return "running" if attempt.has("programs.json") else "preparing"


class _Tally:
    """Fills in a status from the plan, the assignments and the launches so far."""

    def __init__(self, status: Status, attempts: list[Attempt]) -> None:
        self._status, self._attempts = status, attempts
        self._noted = noted_launches(attempts[-1].run.folder)
        self._names = {each.probed_as: each.host for each in roll_of(attempts) if each.probed_as}
        self._names |= {attempts[-1].own_name(node): node for node in status.left_out}
        self._failures: dict[tuple[str, str], list[str]] = defaultdict(list)

    def count(self) -> None:
        status, seconds = self._status, 0.0
        for group, placed in placed_groups(self._attempts):
            test = group.benchmark + (BETWEEN_NODES if group.layout.nodes > 1 else "")
            status.tests += [] if test in status.tests else [test]
            own = [each for _, each in placed if not each.is_extra]
            due = [self._add(group, test, each) for each in own]
            reached = {host for each in own for host in self._hosts(each)}
            for host in self._expected_hosts(group) if group.layout.each_node or not placed else ():
                if host not in reached and host not in status.left_out:
                    self._cell(host, test).planned += group.repeats
                    due.append(group.repeats)
            seconds += max(due, default=0) * self._pace(group, own)
        if soak := self._attempts[-1].plan.soak:
            seconds += self._add_soak(soak)
        status.failures = [
            Failure(test, reason, list(dict.fromkeys(hosts)))
            for (test, reason), hosts in self._failures.items()
        ]
        if status.state in ("preparing", "waiting", "running"):
            status.seconds_left = round(seconds)

    def _add(self, group: Group, test: str, assignment: Assignment) -> int:
        """Count the assignment's launches, and return how many are still due."""
        if assignment.status == "skipped" and not assignment.is_missed:
            return 0
        entries, hosts = self._entries(assignment), self._hosts(assignment)
        failure = next((each.failure for each in entries if each.failure is not None), None)
        failure = failure if assignment.is_missed else failure or assignment.reason
        if failure is not None:
            self._failures[test, failure] += hosts
        done = sum(0 < each.repeat <= group.repeats for each in entries)
        is_over = not (assignment.fingerprint and all(each.has_figures for each in entries))
        is_aside = not self._status.left_out.keys().isdisjoint(hosts)
        due = 0 if is_over or is_aside else group.repeats - done
        for host in hosts:
            cell = self._cell(host, test)
            if assignment.is_missed:
                cell.missed |= host in self._status.left_out or not is_aside
            else:
                cell.done, cell.planned = cell.done + done, cell.planned + done + due
                cell.failed |= failure is not None
                cell.missed |= host in self._status.left_out and done < group.repeats
        return due

    def _add_soak(self, soak: Soak) -> float:
        """Count the soak, as a percentage of its time, and return the time that is left."""
        tally = tally_of(self._attempts)
        self._status.tests.append(SOAK)
        for host in soak.nodes:
            cell, failures = self._cell(host, SOAK), tally.failures_of(host)
            cell.done = min(100, int(100 * tally.accounts[host].covered / soak.seconds))
            cell.missed, cell.failed = host in self._status.left_out, bool(failures)
            cell.planned = cell.done if cell.missed else 100
            for reason in dict.fromkeys(each.reason for each in failures):
                self._failures[SOAK, reason].append(host)
        return max(0, soak.seconds - tally.seconds)

    def _expected_hosts(self, group: Group) -> Iterable[str]:
        cluster = self._attempts[-1].header.cluster
        if group.on:
            return [host for hosts in group.on for host in hosts]
        count = cluster.most_nodes if group.layout.each_node else group.layout.nodes
        if cluster.kind != "slurm" or count == len(cluster.nodes):
            return cluster.nodes[:count]
        return [] if self._has_started(group) else [ANYWHERE]

    def _has_started(self, group: Group) -> bool:
        return any(name.startswith(f"launches/{group.id}/") for name in self._noted)

    def _pace(self, group: Group, assignments: list[Assignment]) -> float:
        """The time of one launch: as seen so far, or else as planned."""
        entries = (each for own in assignments for each in self._entries(own) if each.has_figures)
        cluster = self._attempts[-1].header.cluster
        planned = launch_seconds(group, cluster) if group.layer else group.launch_seconds
        return max((each.seconds for each in entries), default=planned)

    def _entries(self, assignment: Assignment) -> list[Entry]:
        return list(self._noted.get(launches_of(assignment), {}).values())

    def _hosts(self, assignment: Assignment) -> list[str]:
        return [self._names.get(host, host) for host in assignment.hosts]

    def _cell(self, host: str, test: str) -> Cell:
        return self._status.grid.setdefault(host, {}).setdefault(test, Cell())
