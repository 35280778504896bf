"""A made-up Slurm partition, on which the pipeline's own stages run. No program is launched."""

import random
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from itertools import combinations, count

from shakedown.build.program import Program
from shakedown.config import benchmarks
from shakedown.config.options import read_options
from shakedown.core.hostlists import expanded
from shakedown.health.outputs import as_data
from shakedown.health.verdict import assess
from shakedown.measure.journal import DATABASE, Probed
from shakedown.measure.launch import Launched
from shakedown.measure.protocol import PairSeries
from shakedown.measure.records import LaunchRecord, Outcome
from shakedown.model import HUNG_AT_START, BuildInfo
from shakedown.pipeline import stages
from shakedown.pipeline.earlier_options import as_before
from shakedown.pipeline.soak import next_soak_job
from shakedown.pipeline.start import begin_attempt, whole_setup
from shakedown.plan.pairing import rounds_of
from shakedown.plan.placement import place
from shakedown.probe.slurm_nodes import SlurmNode
from shakedown.store.read import load_dataset
from shakedown.topics.base import evaluate
from support.layered import Agents
from support.machines import server
from support.rolls import CRASH

NO_START = Outcome("failed", f"{HUNG_AT_START}, and was stopped after 2 min")
_load_once = cache(benchmarks._load)  # a third of a run's time
RATES = {"GFLOP/s": 1000, "GB/s": 48, "us": 2}


@dataclass
class MadeUpSite:
    """Its faults are sets of node names, which a test changes between runs."""

    outdir: object
    nodes: list
    scheduler: str = "slurm"
    crashing: set = field(default_factory=set)
    throttled: set = field(default_factory=set)  # nodes, or pairs of them
    drained: set = field(default_factory=set)
    busy: set = field(default_factory=set)
    launched: list = field(default_factory=list)  # by the last run: benchmark and nodes
    after_launch: object = None
    fault: object = None  # (group, hosts, repeat) -> the Outcome of a launch that fails

    def stand_in(self, monkeypatch):
        """Take the place of Slurm, the nodes' agents and the launcher."""

        def agents(names, _):
            return nullcontext(Agents(names, _machine))

        for name, value in {
            "config.benchmarks._load": _load_once,
            "probe.slurm.shutil.which": lambda name: name == "sbatch",
            "probe.slurm.list_nodes": lambda: list(map(self._listed, self.nodes)),
            "probe.slurm.host_names": expanded,
            "probe.slurm.enclosing_job": lambda: None,
            "probe.slurm.slurm_configuration": dict,
            "probe.slurm._mpi_plugins": lambda: None,
            "probe.slurm._most_accepted": lambda _, cluster: cluster.most_nodes,
            "probe.survey.switches_by_node": lambda _: {},
            "pipeline.start.keep_source": lambda attempt, *_: attempt.source.pipeline.mkdir(
                0o755, True
            ),
            "pipeline.start.source_revision": lambda _: "made-up",
            "pipeline.stages.job_nodes": lambda *_: self._given,
            "pipeline.stages.Nodes": agents,
            "pipeline.layers.Nodes": agents,
            "pipeline.soak.Nodes": agents,
            "pipeline.soak.list_nodes": lambda: list(map(self._listed, self.nodes)),
            "pipeline.watchdog.users_jobs": list,
            "pipeline.watchdog.list_nodes": lambda: list(map(self._listed, self.nodes)),
            "measure.job.preflight": lambda *_: {},
            "measure.job.Launcher": lambda *parts: _Launcher(self, *parts),
        }.items():
            monkeypatch.setattr(f"shakedown.{name}", value)
        monkeypatch.setattr("os.fsync", lambda _: None)
        return self

    def begin(self, *, resume=False, **given):
        given = {"scheduler": self.scheduler, "outdir": self.outdir} | given
        setup = whole_setup(as_before(read_options(given), given))
        attempt = begin_attempt(setup, self.outdir, "session", resume=resume)
        attempt.save("header.json", replace(attempt.header, origin="synthetic"))
        self.launched = []
        self.attempt = type(attempt)(attempt.folder)
        return self.attempt

    def plan(self, attempt):
        attempt.save("probe.json", Probed(_machine(attempt.header.cluster.nodes[0]), None))
        stages.plan(attempt, "")
        groups = attempt.plan.all_groups
        builds = {group.build: BuildInfo(group.benchmark, "cpu", "container") for group in groups}
        attempt.save("programs.json", {name: Program(info) for name, info in builds.items()})

    def run(self, **given):
        self.plan(attempt := self.begin(**given))
        for job in attempt.plan.jobs:
            self._given = job.hosts or attempt.header.cluster.nodes[: job.nodes]
            stages.measure(attempt, job.name)
        for number in count(1):
            if not (job := next_soak_job(attempt, number)):
                break
            self._given = job.hosts
            with suppress(SystemExit):
                stages.soak(attempt, str(number))
        stages.aggregate(attempt, "")
        return attempt

    def latest(self):
        return load_dataset(self.outdir / DATABASE).latest(strict=True)

    def health(self):
        return as_data(assess(evaluate(self.latest())))

    def _listed(self, name):
        state = "drain" if name in self.drained else "allocated" if name in self.busy else "idle"
        return SlurmNode(name, "main", True, frozenset([state]), [], set(), None, 64, 2**40, "")


def _machine(name):
    return server(gpus=0, ports=1, host=name)


@dataclass
class _Launcher:
    site: MadeUpSite
    attempt: object
    nodes: Agents
    machines: list
    staging: object

    def launch(self, group, repeat, places):
        used = [node for nodes in places for node in nodes]
        assert len(used) == len(set(used))
        if self.site.after_launch and self.site.launched:
            self.site.after_launch()
        return [self._launched(group, repeat, nodes) for nodes in places]

    def _launched(self, group, repeat, nodes):
        hosts = [self.nodes.names[node] for node in nodes]
        self.site.launched.append((group.benchmark, *hosts))
        slots = [slot for node in nodes for slot in place(group.layout, self.machines[node])]
        chance = random.Random(repr((group.id, repeat, hosts)))
        bad = self.site.fault and self.site.fault(group, hosts, repeat)
        outcomes = [bad or self._outcome(group, case, hosts, chance) for case in group.cases]
        now = datetime.now(UTC).isoformat()
        record = LaunchRecord(repeat, now, 10.0, "made up", {}, [0], slots, [], outcomes=outcomes)
        record = replace(record, hung_at_start=bad is NO_START)
        return Launched(record, {".out": "SYNTHETIC: generated, not measured\n"})

    def _outcome(self, group, case, hosts, chance):
        if self.site.crashing.intersection(hosts):
            return Outcome("failed", CRASH)
        benchmark = self.attempt.header.setup.benchmarks[group.benchmark]
        metric = (
            "bandwidth" if case.params.get("operation") == "bandwidth" else benchmark.info.headline
        )
        rate = RATES[benchmark.metrics[metric].unit]

        def samples(*ends):
            is_slow = self.site.throttled & {*ends, ends}
            return [rate * (0.1 if is_slow else 1) * chance.gauss(1, 0.001) for _ in range(3)]

        if "pairs" not in case.params:
            return Outcome("ok", samples={metric: samples()})
        links = combinations(range(len(hosts)), 2)
        if pairing := group.layout.pairing:
            met = (pair for pairs in rounds_of(pairing, len(hosts)) for pair in pairs)
            links = (ends for pair in met for ends in (pair, pair[::-1]))
        pairs = [PairSeries(a, b, metric, samples(hosts[a], hosts[b])) for a, b in links]
        return Outcome("ok", pairs=pairs, transports=["rdma:mlx5_0"] * len(hosts))
