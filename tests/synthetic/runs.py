"""A shipped study as the real planner lays it out on a described system, with modelled figures."""

import math
import random
from dataclasses import asdict, dataclass, replace

from shakedown.analysis.topology import path_between
from shakedown.config.benchmarks import Benchmark
from shakedown.config.variants import Variant
from shakedown.machine import Machine
from shakedown.measure.mpi_profile import PROFILE_INFO, PROFILE_METRICS
from shakedown.model import OUR_PROGRAM, PROFILE, Case, Launch, Run, RunInfo, Trace, case_id
from shakedown.model.power import PowerStats, meter_metrics, meter_samples
from shakedown.plan.planner import make_plan
from shakedown.plan.types import Group
from support.machines import setup_of
from synthetic.models import MODELS, profile, watts
from synthetic.network import road_of
from synthetic.systems import CLUSTER, ETHERNET_CLUSTER, FITTINGS, SERVER, SITE

NOISE = 0.002
# Of each study: its systems, each with its --only. The sources compare systems where these do.
STUDIES = {
    "gpu-server": [(SERVER, None)],
    "power-affinity": [(SERVER, None), (CLUSTER, "transfer,gromacs")],
    "gpudirect": [(CLUSTER, None), (ETHERNET_CLUSTER, "md")],
    "interconnect": [(CLUSTER, None)],
    "vendor-lab": [(SERVER, None), (CLUSTER, None), *((one, "stream") for one in FITTINGS)],
}


@dataclass(frozen=True)
class ModelledCase:
    group: Group
    benchmark: Benchmark
    variant: Variant
    settings: dict
    node: Machine

    @property
    def layout(self):
        return self.group.layout

    @property
    def gpus(self):
        """Of one copy, as are the cores."""
        return self.layout.nodes * sum(map(len, self.layout.gpus)) // self.layout.copies

    @property
    def cores(self):
        return self.layout.ranks * self.settings.get("threads", 1)


def runs_of(study, folder, size="source"):
    return [_run(study, system, only, folder, size) for system, only in STUDIES[study]]


def _run(study, system, only, folder, size):
    setup = setup_of(folder, None, SITE, study, size=size, only=only)
    machines, noise = system.machines, random.Random(f"{study} {system.name}")
    plan, cases = make_plan(setup, machines[0], system.cluster), []
    for group in plan.groups:
        benchmark, variant = setup.benchmarks[group.benchmark], setup.study.variants[group.variant]
        hosts = [machine.host for machine in machines[: group.layout.nodes]]
        for planned in group.cases:
            settings = planned.params | planned.resolved
            modelled = ModelledCase(group, benchmark, variant, settings, machines[0])
            cases += _cases(modelled, planned, hosts, noise)
        if group.profile and group.layout.ranks > 1:
            cases += _profile_cases(modelled)
    for skipped in plan.skipped:
        benchmark = setup.benchmarks[skipped.benchmark]
        case = _case(benchmark, skipped.params)
        cases.append(replace(case, unlaunched_reason=skipped.reason))
    info = RunInfo(
        f"synthetic-{study}-{system.name}",
        "synthetic",
        system.name,
        "2026-01-01T00:00:00Z",
        size=size,
        study={name: value for name, value in asdict(setup.study).items() if name != "file"},
        benchmarks={name: one.info for name, one in setup.benchmarks.items()}
        | {PROFILE: PROFILE_INFO},
    )
    return Run(info, cases, machines)


def _case(benchmark, params, **fields):
    name, metrics = benchmark.name, fields.pop("metrics", benchmark.metrics)
    return Case(case_id(name, params), name, benchmark.program_name, params, metrics, **fields)


def _cases(modelled, planned, hosts, noise):
    """The case itself, each GPU's part of it in throughput mode, and what the meters read."""
    group, benchmark, copies = modelled.group, modelled.benchmark, modelled.layout.copies
    true = {
        name: value
        for name, value in MODELS[group.benchmark](modelled).items()
        if name in benchmark.metrics
    }
    resolved = planned.resolved | _notes(modelled, hosts)

    def case(params, figures, traces=(), **fields):
        launches = []
        for repeat in range(1, group.repeats + 1):
            error = noise.lognormvariate(0, NOISE)
            samples = {name: [value * error] for name, value in figures.items()}
            if "peak_temperature" in benchmark.metrics and "meter" not in params:
                samples["peak_temperature"] = [_peak_temperature(modelled, params.get("gpu"))]
            launches.append(Launch(repeat, samples=samples, traces=list(traces) * (repeat == 1)))
        return _case(
            benchmark, params, launches=launches, resolved=resolved, host=hosts[0], **fields
        )

    whole = {
        name: value * (copies if "/" in benchmark.metrics[name].unit else 1)
        for name, value in true.items()
    }
    yield case(planned.params, whole, _traces(modelled) if group.energy else ())
    if copies > 1 and modelled.gpus == 1:
        shared = {name: value for name, value in planned.params.items() if name != "copies"}
        for (gpu,) in modelled.layout.gpus:
            yield case(shared | {"gpu": gpu, "concurrent": copies}, true)
    if group.energy:
        headline = benchmark.info.headline
        metrics = meter_metrics(benchmark.metrics[headline])
        for meter, draw in watts(modelled).items():
            samples = meter_samples(
                PowerStats(draw, 1.04 * draw), true.get("elapsed"), whole[headline]
            )
            figures = {name: value for name, (value,) in samples.items()}
            yield case(planned.params | {"meter": meter}, figures, metrics=metrics)


def _notes(modelled, hosts):
    """What the program would have said of itself."""
    settings, name = modelled.settings, modelled.group.benchmark
    notes = road_of(modelled).notes | ({"hosts": ",".join(hosts)} if hosts[1:] else {})
    if name == "p2p":
        path = path_between(modelled.node, settings["src"], settings["dst"])
        notes["peer_capable"] = "no" if path == "SYS" else "yes"
    return notes | ({"meter": "nvml"} if name == "idle" else {})


def _traces(modelled):
    """Of the first node: a tenth of the launch at rest, then the load."""
    length, draws = modelled.group.seconds / 0.85, watts(modelled)
    seconds = [length * at / 40 for at in range(41)]
    load = [0.1 * length <= second <= 0.95 * length for second in seconds]
    rest = 430 + 70 * len(modelled.node.gpus)
    node = draws["ipmi"] / modelled.layout.nodes
    yield Trace("ipmi", "power", "W", seconds, [node if on else rest for on in load])
    indices = [index for own in modelled.layout.gpus for index in own]
    for index in indices:
        uuid, each = modelled.node.gpus[index].uuid, draws["nvml"] / len(indices)
        yield Trace(uuid, "power", "W", seconds, [each - index if on else 118 for on in load])
        warm = (max(0, second - 0.1 * length) for second in seconds)
        heat = [32 + (36 - index / 4) * (1 - math.exp(-second / 140)) for second in warm]
        yield Trace(uuid, "temperature", "°C", seconds, heat)


def _peak_temperature(modelled, gpu):
    """What the traces show, of one GPU or of the hottest."""
    uuids = {one.uuid for one in modelled.node.gpus if gpu in (None, one.index)}
    heat = (one for one in _traces(modelled) if one.unit == "°C" and one.source in uuids)
    return max(max(one.values) for one in heat)


def _profile_cases(modelled):
    group = modelled.group
    for own, metric, value in profile(modelled):
        params = {"of": group.benchmark} | group.shared_params | own
        yield Case(
            case_id(PROFILE, params),
            PROFILE,
            OUR_PROGRAM,
            params,
            {metric: PROFILE_METRICS[metric]},
            [Launch(1, samples={metric: [value]})],
            {"ranks": group.layout.ranks},
            modelled.node.host,
        )
