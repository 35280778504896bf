"""A study with layers on a synthetic cluster. Only the agents and the launches are made up."""

import random
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from unittest.mock import patch

from shakedown.build.program import Program
from shakedown.health.verdict import assess
from shakedown.measure import job as job_module
from shakedown.measure.agent_client import LostContactError
from shakedown.measure.collect import collect_run
from shakedown.measure.journal import DATABASE, Header, RunFolder
from shakedown.measure.launch import Launched, Launcher
from shakedown.measure.records import LaunchRecord, Outcome
from shakedown.model import BuildInfo
from shakedown.pipeline import layers
from shakedown.plan.placement import place
from shakedown.plan.planner import make_plan
from shakedown.store.read import load_dataset
from shakedown.store.write import store_runs
from shakedown.topics.base import evaluate
from support.machines import partition, server, setup_of
from support.parts import H100

STUDY = """
repeats: 3
experiments:
  - {layer: node, benchmark: stream, params: {device: gpu, nodes: each}}
  - {layer: node, benchmark: gemm, params: {device: gpu, nodes: each, precision: bf16}}
  - {layer: collectives, benchmark: linpack, params: {device: gpu, nodes: all}}
  - {layer: last, benchmark: gemm, params: {device: gpu, nodes: each, precision: fp64, gpu: 0}}
"""
CRASH = Outcome("failed", "it crashed with SIGSEGV")
HANG = Outcome("failed", "it hung, and was stopped after 2 min")
_SPEEDS = {"stream": 3080, "bf16": 690_000, "fp64": 55_500, "linpack": 45_000}


def h100_node(host, gpus=2):
    node = server(gpus, gpus, host)
    own = ("index", "numa", "near_cpus")
    cards = [
        replace(H100, uuid=f"GPU-{host}-{gpu.index}", **{name: getattr(gpu, name) for name in own})
        for gpu in node.gpus
    ]
    return replace(node, gpus=cards)


class SyntheticRun:
    """`fault(benchmark, hosts, gpu, repeat)` gives a launch's Outcome, or a factor on its speed."""

    def __init__(self, folder, study=STUDY, nodes=4, fault=None, **cluster):
        self.folder, self.fault = folder, fault or (lambda *_: None)
        self.cluster = partition(nodes, name="synthetic", **cluster)
        self.machines = {name: h100_node(name) for name in self.cluster.nodes}
        self.setup = setup_of(folder, study, scheduler="slurm")
        self.run = RunFolder(folder / "raw" / "synthetic")
        self.launches, self.dead = [], set()

    def begin(self):
        """Start the run, or resume it."""
        self.attempt = attempt = self.run.next_attempt()
        self.plan = make_plan(self.setup, self.machines["n0"], self.cluster)
        identity = datetime.now(UTC).isoformat(), "", "0", "synthetic"
        attempt.save("header.json", Header(*identity, self.setup, self.cluster, "synthetic"))
        attempt.save("plan.json", self.plan)
        builds = {g.build: BuildInfo(g.benchmark, "gpu", "container") for g in self.plan.groups}
        attempt.save("programs.json", {name: Program(info) for name, info in builds.items()})
        for number, name in enumerate(self.setup.study.report.files):
            (attempt.folder / "author-files").mkdir(exist_ok=True)
            (attempt.folder / "author-files" / str(number)).write_text(
                (self.folder / name).read_text()
            )
        return self

    def job(self, number=1, without=()):
        names = [name for name in self.cluster.nodes if name not in without]

        def agents(_, names):
            return nullcontext(Agents(names, self.machines.get, self.dead))

        with (
            patch("os.fsync", lambda _: None),
            patch.object(layers, "_agents", agents),
            patch.object(job_module, "preflight", lambda *_: {}),
            patch.object(Launcher, "launch", lambda *arguments: self._launch(*arguments)),  # noqa: PLW0108
        ):
            layers.measure_layers(self.attempt, self.plan.jobs[number - 1], names)
        return self

    def whole(self):
        """One attempt, whose jobs may each be cut short."""
        for number in range(1, len(self.begin().plan.jobs) + 1):
            with suppress(SystemExit):
                self.job(number)
        return self

    def dataset(self):
        store_runs(self.folder / DATABASE, [collect_run(self.run, finished=True)])
        return load_dataset(self.folder / DATABASE)

    def health(self):
        return assess(evaluate(self.dataset().latest(strict=True)))

    def count(self, benchmark):
        """The launches of the benchmark, by their hosts."""
        return Counter(" ".join(hosts) for name, hosts, *_ in self.launches if name == benchmark)

    def _launch(self, launcher, group, repeat, places):
        made = [self._one(group, repeat, [launcher.machines[at] for at in own]) for own in places]
        launcher.nodes.ask("finish", [])
        return made

    def _one(self, group, repeat, machines):
        hosts, params = [machine.host for machine in machines], group.cases[0].params
        what = group.benchmark, hosts, params.get("gpu"), repeat
        self.launches.append(what)
        outcome = self.fault(*what) or 1
        if not isinstance(outcome, Outcome):
            speed = _SPEEDS.get(group.benchmark) or _SPEEDS[params["precision"]]
            speed *= group.layout.ranks * outcome * random.Random(repr(what)).gauss(1, 0.003)
            metric = self.setup.benchmarks[group.benchmark].info.headline
            outcome = Outcome("ok", samples={metric: [speed]})
        slots = [slot for machine in machines for slot in place(group.layout, machine)]
        statuses = [None if outcome is HANG else 0]
        record = LaunchRecord(repeat, "2026-01-01T00:00:00+00:00", 1, "", {}, statuses, slots, [])
        return Launched(
            replace(record, outcomes=[outcome] * len(group.cases)), {".out": "SYNTHETIC"}
        )


class Agents:
    """`machine(name)` is what a node's agent probes. `dead` nodes end the conversation."""

    def __init__(self, names, machine, dead=()):
        self.names, self._machine, self._dead = names, machine, dead

    def ask(self, action, nodes):
        if any(name in self._dead for name in self.names):
            raise LostContactError("lost contact")
        return [asdict(self._machine(self.names[n])) if action == "probe" else [] for n in nodes]
