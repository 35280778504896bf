"""Synthetic soaks: the real plan, rounds, journal and store, over launches that are made up."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from shakedown.build.program import Program
from shakedown.health.verdict import assess
from shakedown.measure.collect import collect_run
from shakedown.measure.journal import DATABASE, Header, RunFolder
from shakedown.measure.launch import Launched
from shakedown.measure.records import LaunchRecord, Outcome
from shakedown.measure.soak_log import tally_of
from shakedown.measure.soak_rounds import Rounds
from shakedown.model import BuildInfo
from shakedown.pipeline import soak as chain
from shakedown.plan.planner import make_plan
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from shakedown.topics.base import evaluate
from support.machines import partition, server, setup_of

HOUR = 3600
CRASH, HANG = "it crashed with SIGSEGV", "it hung, or was too slow for its time limit"
MIX = """
experiments:
  - {layer: soak, benchmark: burn, params: {nodes: each}, duration: 8min}
  - layer: soak
    benchmark: nccl
    params: {nodes: all, gpus: all, operation: all_reduce, bytes: 1GiB}
    duration: 2min
"""


class LostError(Exception):
    """Raised by a test's fault, to end the job with this problem."""


class Soak:
    """A test sets `fault` and `speed`, which are asked at every launch, and `outages`."""

    def __init__(self, folder, monkeypatch, nodes=4, study=MIX, limit=None, **options):
        self.setup = setup_of(folder, study, **({"size": "full"} | options))
        self.cluster = partition(nodes, time_limit=limit, name="made-up")
        self.machines = {name: server(host=name) for name in self.cluster.nodes}
        self.run, self.database = RunFolder(folder / "raw/run"), folder / DATABASE
        self.fault = lambda benchmark, hosts, hours: None
        self.speed = lambda host, copy, hours: 1
        self.outages, self.busy = lambda hours: {}, lambda hours: set()
        self.clock, self.jobs, self._random = 0.0, [], random.Random(1)
        self.longest_job = self._queued = 0.0
        monkeypatch.setattr("os.fsync", lambda _: None)
        monkeypatch.setattr(chain, "_states", self._states)

    def attempt(self):
        """Start or resume the run, and go through its jobs."""
        attempt = self.run.next_attempt()
        plan = make_plan(self.setup, server(host="n0"), self.cluster)
        header = Header(self._date(), "", "", "", self.setup, self.cluster, "synthetic")
        builds = {
            g.build: Program(BuildInfo(g.benchmark, "gpu", "container")) for g in plan.soak.groups
        }
        for name, value in {"header": header, "plan": plan, "programs": builds}.items():
            attempt.save(f"{name}.json", value)
        number = 1
        while job := chain.next_soak_job(attempt, number):
            self.jobs.append(job)
            try:
                self._job(attempt, job)
            except LostError as lost:
                attempt.note_problem(f"job-{job.name}", str(lost))
            self._queued += 5 * HOUR
            number += 1
        store_runs(self.database, [collect_run(self.run, finished=True)])
        return self

    @property
    def hours(self):
        """The time in jobs so far."""
        return self.clock / HOUR

    def values(self, metric):
        rows = load_dataset(self.database).results
        return {row.host: row.value for row in rows if row.metric == metric}

    def health(self):
        return assess(evaluate(load_dataset(self.database).latest()))

    def faults(self):
        parts = ((fault.component, fault.symptoms) for fault in self.health().faults)
        return {(*p.hosts, p.kind, *p.ids): {one.kind for one in own} for p, own in parts}

    def _states(self, attempt, names):
        down = {name: why for name, why in self.outages(self.hours).items() if name in names}
        return down, self.busy(self.hours) & set(names)

    def _job(self, attempt, job):
        if self.busy(self.hours) & set(job.hosts):
            raise LostError("its job was cancelled before it started, since a node is busy")
        machines = [self.machines[name] for name in job.hosts]

        def launch(group, repeat, places):
            made = [self._launched(group, [job.hosts[n] for n in place]) for place in places]
            seconds = max(each.record.seconds for each in made)
            self.clock += seconds
            return [replace(each, record=replace(each.record, seconds=seconds)) for each in made]

        launcher = SimpleNamespace(attempt=attempt, machines=machines, launch=launch)
        rounds = Rounds(launcher, job.name, job.hosts, tally_of(self.run.attempts()))
        begun = self.clock
        chain.run_rounds(attempt, job, rounds, lambda: None, lambda: self.clock - begun)
        self.longest_job = max(self.longest_job, self.clock - begun)

    def _launched(self, group, hosts):
        reason = self.fault(group.benchmark, hosts, self.hours)
        metric = self.setup.benchmarks[group.benchmark].info.headline
        speeds = (self.speed(hosts[0], n, self.hours) for n in range(group.layout.copies))
        copies = [{metric: [speed * self._random.gauss(1000, 10)]} for speed in speeds]
        outcome = Outcome("failed", reason) if reason else Outcome("ok", copies=copies)
        status, seconds = (None, group.time_limit) if reason == HANG else (0, group.launch_seconds)
        record = LaunchRecord(1, self._date(), seconds, "", {}, [status], [], [])
        return Launched(replace(record, outcomes=[outcome] * len(group.cases)), {".out": "made up"})

    def _date(self):
        return (
            datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=self.clock + self._queued)
        ).isoformat()


def once(fault):
    """The fault, until it has struck."""
    struck = []

    def first(*launch):
        if not struck and (reason := fault(*launch)):
            struck.append(reason)
            if reason.startswith("its job"):
                raise LostError(reason)
            return reason
        return None

    return first
