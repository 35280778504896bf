"""The known-good criteria of a machine that is only named: a study's plan, without its results."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import permutations

from shakedown.acceptance.criteria import Criteria
from shakedown.acceptance.known_good import SOUNDNESS, TITLE, Build, machine_clauses, speed_clauses
from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.ratings import ratings
from shakedown.analysis.shared import Analysis
from shakedown.config.catalogue import KNOWN_GOOD, Catalogue, Design, catalogue_of
from shakedown.config.setup import Setup
from shakedown.core.errors import InputError, suggest
from shakedown.core.wording import listing
from shakedown.machine import Core, Cpu, Gpu, Machine, Nic, NumaNode, PcieLink
from shakedown.machine.cluster import Cluster
from shakedown.model import OUR_PROGRAM, Params, RunInfo, case_id
from shakedown.model.dataset import Dataset, Result
from shakedown.plan.planner import make_plan
from shakedown.store.annotation import annotated

# Of the host, which a plan needs and no limit depends on.
_CORES, _MEMORY_BYTES = 128, 2**41
_ANY_SPEED = 1e9


def tender_criteria(setup: Setup, nodes: int, build: Build) -> tuple[Criteria, list[str]]:
    """The criteria, and the parts that have no reference."""
    infos = {name: benchmark.info for name, benchmark in setup.benchmarks.items()}
    site = {KNOWN_GOOD: list(map(asdict, setup.site.known_good))}
    run = RunInfo("tender", "synthetic", "tender", "", benchmarks=infos, site=site)
    catalogue = catalogue_of([run])
    names = [build.model] if build.gpus else []
    names += [f"{build.port_gbit:g}G port"] if build.ports else []
    build = replace(build, model=_part_name(build.model, catalogue) if build.gpus else "")
    parts = {name: catalogue.candidates(name) for name in names}
    design = parts[names[0]][0].design if build.gpus else Design()
    hosts = [f"node{number}" for number in range(nodes)]
    machines = [_node(host, build, design) for host in hosts]
    rows = annotated(list(_planned(setup, machines)), {run.id: run})
    context = Analysis(Dataset({run.id: run}, rows, {run.id: machines}), AnalysisOptions())
    clauses = [
        *machine_clauses(nodes, {build: []}, is_cluster=nodes > 1),
        *speed_clauses(ratings(context), rows, [], context.dataset),
        *SOUNDNESS,
    ]
    return Criteria(clauses, TITLE), [n for n, own in parts.items() if not (own and own[0].speeds)]


def _part_name(model: str, catalogue: Catalogue) -> str:
    parts = catalogue.candidates(model)
    if len(parts) > 1:
        raise InputError(f"'{model}' fits {listing(part.name for part in parts)}; name one")
    if not (parts and parts[0].design.memory_gbs):
        known = (part.name for part in catalogue.known_good if part.design.memory_gbs)
        raise InputError(f"the catalogue has no GPU '{model}'; {suggest(model, known)}")
    return parts[0].name


def _node(host: str, build: Build, design: Design) -> Machine:
    cpus, generation, lanes = list(range(_CORES)), design.pcie_generation, design.pcie_width or 16
    card = Gpu(0, build.model, memory_bytes=round(1e9 * (design.memory_gb or 16)), numa=0)
    card = replace(card, pcie=PcieLink(generation, lanes, generation, lanes), near_cpus=cpus)
    port = Nic("", "infiniband", True, True, build.port_gbit, numa=0, compute=True)
    ethernet = Nic("eth0", "ethernet", active=True, routed=True)
    links = {
        f"GPU{gpu}": {f"mlx5_{at}": "PIX" for at in range(gpu, build.ports, build.gpus)}
        for gpu in range(build.gpus)
    }
    for one, other in permutations(links, 2) if design.is_on_baseboard else ():
        links[one][other] = f"NV{design.nvlinks}"
    return Machine(
        host,
        cpu=Cpu(cores=[Core([cpu]) for cpu in cpus]),
        allowed_cpus=cpus,
        memory_bytes=_MEMORY_BYTES,
        numa=[NumaNode(0, cpus, _MEMORY_BYTES)],
        gpus=[replace(card, index=at, uuid=f"GPU-{host}-{at}") for at in range(build.gpus)],
        nics=[ethernet, *(replace(port, name=f"mlx5_{at}") for at in range(build.ports))],
        links=links,
        rdma_drivers=["dma-buf"],
    )


def _ends(machines: list[Machine], rail: int) -> Params:
    """The ports and GPUs of a link on this rail, as a launch reports them."""
    ends: Params = {}
    for end, node in zip(("src", "dst"), machines, strict=False):
        ends[f"{end}_port"] = f"mlx5_{rail}"
        ends[f"{end}_gpu"] = f"GPU-{node.host}-{rail % (len(node.gpus) or 1)}"
    return ends


def _planned(setup: Setup, machines: list[Machine]) -> Iterator[Result]:
    """A row for each planned speed or count of errors. Only its case counts, and not its value."""
    hosts = [machine.host for machine in machines]
    cluster = Cluster("slurm", hosts, len(hosts), gpus_per_node=len(machines[0].gpus))
    for group in make_plan(setup, machines[0], cluster).groups:
        info = setup.benchmarks[group.benchmark].info
        for case in group.cases:
            params, resolved = case.params, case.resolved
            if info.has_trait(params, "all_pairs"):
                params = params | dict(zip(info.endpoints, hosts, strict=False))
                for name in params.keys() & info.tagged("rail"):
                    resolved = resolved | _ends(machines, int(params[name]))
            elif group.layout.nodes > 1:
                resolved = resolved | {"hosts": ",".join(hosts[: group.layout.nodes])}
            # A case gives the metric that its operation is named after, if there is one.
            named = [name for name in info.metrics if name in map(str, params.values())]
            for name in named or info.metrics:
                metric = info.metrics[name]
                yield Result(
                    run="tender",
                    system="tender",
                    labels={},
                    case_id=case_id(group.benchmark, params),
                    benchmark=group.benchmark,
                    program=OUR_PROGRAM,
                    params=params,
                    resolved=resolved,
                    host=hosts[0],
                    gpu_uuid=None,
                    metric=name,
                    unit=metric.unit,
                    better=metric.better,
                    value=_ANY_SPEED,
                    ci_low=None,
                    ci_high=None,
                    n=1,
                    status="ok",
                    reason=None,
                    flags=[],
                    ceiling_kind=metric.ceiling,
                )
