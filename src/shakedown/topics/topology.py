"""How a node's GPUs reach each other, the cores and the network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from shakedown.analysis.ceilings import is_switched, nvlink_count, nvlinks
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.shared import Analysis
from shakedown.analysis.topology import (
    PeerAccess,
    near_cpus,
    nearest_adapters,
    path_between,
    pcie_switches,
    peer_memory_driver,
)
from shakedown.core.wording import counted, joined, listing
from shakedown.document.blocks import Block, Figure, Severity, Text, table
from shakedown.document.charts import Cell, Grid
from shakedown.document.components import numbered, pair_names, spans
from shakedown.document.results import quantity
from shakedown.machine import Gpu, Machine
from shakedown.topics.base import Evaluation, Finding, Topic, TopicSection, describe

_MAX_SYSTEMS = 4
PATHS = {
    "PIX": "one PCIe switch",
    "PXB": "several PCIe switches",
    "PHB": "a host bridge",
    "NODE": "several host bridges of one NUMA node",
    "SYS": "the link between NUMA nodes",
}


@dataclass(frozen=True, kw_only=True)
class Wiring(Finding):
    """A finding about a system's first node. Nodes wired otherwise are a node difference."""

    node: Machine


@dataclass(frozen=True, kw_only=True)
class PeerGroups(Wiring):
    kind: str = "peer-groups"
    priority = 20
    access: PeerAccess


@dataclass(frozen=True, kw_only=True)
class Nvlinks(Wiring):
    kind: str = "nvlink"
    pairs: dict[int, list[tuple[int, int]]]  # by their number of links, the most first


@dataclass(frozen=True, kw_only=True)
class PcieSwitches(Wiring):
    kind: str = "pcie-switches"
    groups: list[list[int]]


@dataclass(frozen=True, kw_only=True)
class NearCores(Wiring):
    kind: str = "near-cores"


@dataclass(frozen=True, kw_only=True)
class GpuDirect(Wiring):
    kind: str = "gpudirect"
    priority = 30
    direct: list[int]
    bridged: list[int]
    far: list[int]


@dataclass(frozen=True, kw_only=True)
class Mig(Wiring):
    kind: str = "mig"
    priority = 40
    gpus: list[int]


def analyze(context: Analysis) -> Iterator[Finding]:
    for system, (node, *_) in context.systems.items():
        if access := context.peer_access(system, node):
            severity: Severity = "notable" if len(access.groups) > 1 else "detail"
            yield PeerGroups(system=system, node=node, severity=severity, access=access)
        if pairs := _nvlink_pairs(node):
            yield Nvlinks(system=system, node=node, pairs=pairs)
        if groups := pcie_switches(node):
            yield PcieSwitches(system=system, node=node, groups=groups)
        domains = {gpu.numa for gpu in node.gpus}
        if len(domains) > 1 and None not in domains:
            yield NearCores(system=system, node=node)
        yield from _gpudirect(system, node)
        if partitioned := [gpu.index for gpu in node.gpus if gpu.mig]:
            yield Mig(system=system, node=node, severity="notable", gpus=partitioned)


def _nvlink_pairs(node: Machine) -> dict[int, list[tuple[int, int]]]:
    pairs = combinations((gpu.index for gpu in node.gpus), 2)
    by_count = grouped(pairs, lambda pair: nvlink_count(node, *pair))
    return {count: by_count[count] for count in sorted(by_count, reverse=True) if count}


def _gpudirect(system: str, node: Machine) -> Iterator[Finding]:
    nearest = {gpu.index: near for gpu in node.gpus if (near := nearest_adapters(node, gpu))}
    if nearest:
        far = [gpu for gpu, near in nearest.items() if not near.usable]
        yield GpuDirect(
            system=system,
            node=node,
            severity="notable" if far else "detail",
            direct=[gpu for gpu, near in nearest.items() if near.direct],
            bridged=[gpu for gpu, near in nearest.items() if near.usable and not near.direct],
            far=far,
        )


def _where(finding: Wiring, context: Evaluation) -> str:
    return f" in {context.name(finding.configurations[0])}" if len(context.systems) > 1 else ""


@describe.register
def _describe_peer_groups(finding: PeerGroups, context: Evaluation) -> Text:
    access, where, count = finding.access, _where(finding, context), len(finding.node.gpus)
    groups, every, more = access.groups, counted(count, "GPU"), []
    if len(groups) == count:
        claim = f"no two of the {every}{where} can access each other's memory"
        more.append("Copies between them pass through host memory.")
    elif len(groups) > 1:
        among = listing(f"among {numbered('GPU', group)}" for group in groups if len(group) > 1)
        claim = f"peer access{where} is possible only {among}"
        more.append("Copies from one group to another pass through host memory.")
    elif access.is_complete:
        claim = f"each of the {every}{where} can access the memory of every other"
    else:
        direct = sum(access.allowed.values()) // 2
        claim = f"{direct} of the {len(access.allowed) // 2} pairs of GPUs{where} have peer access"
    if not access.is_complete:
        more.append("Some GPUs reach each other only by way of a third.")
    if not access.from_driver:
        more.append("The p2p benchmark would give the driver's own answer.")
    basis = "The driver reports that" if access.from_driver else "The wiring suggests that"
    data = {"groups": groups, "from_driver": access.from_driver, "complete": access.is_complete}
    return Text(f"{basis} {claim}.", " ".join(more), data=data)


@describe.register
def _describe_nvlinks(finding: Nvlinks, context: Evaluation) -> Text:
    node, parts, links = finding.node, [], []
    for count, pairs in finding.pairs.items():
        ceiling = nvlinks(node, pairs[0][0], [pairs[0][1]])
        which = counted(len(pairs), "pair")
        if len(pairs) == math.comb(len(node.gpus), 2):
            which = "every pair of GPUs" if len(pairs) > 1 else "the two GPUs"
        elif len(pairs) <= 4:
            which = f"GPUs {pair_names(pairs)}"
        limit = f" (at most {quantity(ceiling.value, 'GB/s')} each way)" if ceiling else ""
        parts.append(f"{which} with {counted(count, 'link')}{limit}")
        links.append({"count": count, "pairs": pairs, "ceiling": ceiling and ceiling.value})
    switched = is_switched(node)
    how = ", through NVSwitch" if switched else ""
    claim = f"NVLink{_where(finding, context)} joins {listing(parts)}{how}."
    return Text(claim, data={"links": links, "switched": switched})


@describe.register
def _describe_pcie_switches(finding: PcieSwitches, context: Evaluation) -> Text:
    first, *others = finding.groups
    claim = f"{numbered('GPU', first)}{_where(finding, context)} share a PCIe switch"
    claim += f", as do {'; '.join(map(spans, others))}." if others else "."
    more = "GPUs behind one switch share its link to the host."
    return Text(claim, more, data={"groups": finding.groups})


@describe.register
def _describe_near_cores(finding: NearCores, context: Evaluation) -> Text:
    node, where = finding.node, _where(finding, context)
    by_numa = grouped(node.gpus, lambda gpu: gpu.numa)
    places = listing(
        f"{numbered('GPU', [gpu.index for gpu in gpus])} to node {numa}"
        for numa, gpus in by_numa.items()
    )
    return Text(
        f"The GPUs{where} are attached to {counted(len(by_numa), 'NUMA node')}: {places}.",
        data={"near_cpus": {str(gpu.index): near_cpus(node, gpu) for gpu in node.gpus}},
    )


@describe.register
def _describe_gpu_direct(finding: GpuDirect, context: Evaluation) -> Text:
    where, far, more = _where(finding, context), finding.far, []
    ways = listing(
        f"{numbered('GPU', gpus)} ({way})"
        for gpus, way in (
            (finding.direct, "an adapter behind the same PCIe switch"),
            (finding.bridged, "through a host bridge, which is usually slower"),
        )
        if gpus
    )
    claim = f"The wiring{where} allows GPUDirect RDMA {'only ' if far else ''}for {ways}."
    if not ways:
        claim = f"No GPU{where} is near an RDMA adapter, so none is wired for GPUDirect RDMA."
    if far:
        more.append(f"From {numbered('GPU', far)}, every adapter lies across {PATHS['SYS']}.")
    driver = peer_memory_driver(finding.node)
    if driver is False:
        more.append("It cannot be used until nvidia_peermem or the open kernel driver is loaded.")
    data = {"direct": finding.direct, "through_host_bridge": finding.bridged, "far": far}
    return Text(claim, " ".join(more), data=data | {"driver": driver})


@describe.register
def _describe_mig(finding: Mig, context: Evaluation) -> Text:
    return Text(
        f"MIG is on for {numbered('GPU', finding.gpus)}{_where(finding, context)}, so a program "
        "gets only part of the card.",
        "An instance has no peer access, and the card's ceilings do not apply to it.",
        data={"gpus": finding.gpus},
    )


def topology_blocks(context: Evaluation) -> list[Block]:
    """The section's blocks, in which systems that are wired alike are described once."""
    blocks = list[Block]()
    nodes = {name: nodes[0] for name, nodes in context.systems.items() if nodes[0].gpus}
    group = grouped(nodes, lambda name: repr((nodes[name].links, _places(nodes[name], None))))
    for first, *others in list(group.values())[:_MAX_SYSTEMS]:
        findings = [finding for finding in context.found(Wiring) if finding.system == first]
        if not findings:
            continue
        node, access = nodes[first], context.peer_access(first, nodes[first])
        of = f" of {listing(map(context.name, [first, *others]), 4)}" if len(nodes) > 1 else ""
        places = table(f"Where each GPU{of} is attached.", _places(node, access))
        # The table and the figure hold the rest.
        told = [one for one in findings if isinstance(one, PeerGroups | Nvlinks | GpuDirect | Mig)]
        figure = _access_figure(node, access, of) if access else None
        blocks += [*context.prose(told), *([figure] if figure else []), places]
    return blocks


def _access_figure(node: Machine, access: PeerAccess, of: str) -> Figure | None:
    paths = {pair: path_between(node, *pair) or "" for pair in access.allowed}
    if len({(path, access.allowed[pair]) for pair, path in paths.items()}) < 2:
        return None  # one sentence says it
    used = set(paths.values())
    key = [f"{name} crosses {meaning}" for name, meaning in PATHS.items() if name in used]
    key = (["NVn is n NVLinks"] if any(name.startswith("NV") for name in used) else []) + key
    basis = "as the driver reports it" if access.from_driver else "inferred from the wiring"
    caption = f"Peer access between the GPUs{of}, {basis}." + (f" {'; '.join(key)}." if key else "")
    caption += " Pairs without it are marked “no”." if not all(access.allowed.values()) else ""
    cells = [
        _access_cell(one.index, other.index, access, paths)
        for one in node.gpus
        for other in node.gpus
    ]
    chart = Grid("From GPU", "To GPU", cells, status_names={"good": "peer access"})
    return Figure(caption, lambda: chart)


def _access_cell(
    one: int, other: int, access: PeerAccess, paths: dict[tuple[int, int], str]
) -> Cell:
    if (allowed := access.allowed.get((one, other))) is None:
        return Cell(str(one), str(other))
    text = joined(paths[one, other], "" if allowed else "no") or "yes"
    return Cell(str(one), str(other), text=text, status="good" if allowed else "neutral")


def _places(node: Machine, access: PeerAccess | None) -> list[dict[str, str]]:
    """A row for each set of GPUs that are attached alike."""
    switches, groups = pcie_switches(node), access.groups if access else []

    def among(gpu: Gpu, sets: list[list[int]]) -> str:
        return next((spans(item) for item in sets if gpu.index in item and len(item) > 1), "")

    def facts(gpu: Gpu) -> tuple[tuple[str, str], ...]:
        near, cpus = nearest_adapters(node, gpu), near_cpus(node, gpu)
        rdma = near and ("yes" if near.direct else "via host bridge" if near.usable else "no")
        return (
            ("NUMA node", "" if gpu.numa is None or gpu.numa < 0 else str(gpu.numa)),
            ("Near CPUs", spans(cpus)),
            ("On one switch", among(gpu, switches)),
            ("Peer group", among(gpu, groups)),
            ("Nearest adapter", f"{listing(near.names, 3)} ({near.path})" if near else ""),
            ("GPUDirect RDMA", rdma or ""),
            ("MIG", "on" if gpu.mig else ""),
        )

    return [
        {"GPU": spans(gpu.index for gpu in gpus), **dict(same)}
        for same, gpus in grouped(node.gpus, facts).items()
    ]


TOPIC = Topic(5, analyze, section=TopicSection("topology", "GPU topology", topology_blocks))
