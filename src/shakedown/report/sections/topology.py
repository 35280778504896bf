"""How the GPUs reach each other, the cores and the network."""

from functools import partial

from shakedown.analysis.coordinates import grouped
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.topology import (
    PATHS,
    PeerAccess,
    near_cpus,
    nearest_adapters,
    path_between,
    pcie_switches,
)
from shakedown.analysis.wiring import KINDS
from shakedown.analysis.wording import listing, spans
from shakedown.machine import Gpu, Machine
from shakedown.report.document import Block, Figure, Table, line, prose, table
from shakedown.report.figures.heatmaps import access_map

_MOST_SYSTEMS = 4


def topology_blocks(evaluation: Evaluation) -> list[Block]:
    """Systems that are wired alike are described once."""
    context, blocks = evaluation.context, list[Block]()
    nodes = {name: nodes[0] for name, nodes in evaluation.systems.items() if nodes[0].gpus}
    alike = grouped(nodes, lambda name: repr((nodes[name].links, _places(nodes[name], None))))
    for first, *others in list(alike.values())[:_MOST_SYSTEMS]:
        findings = [
            one for one in evaluation.findings if one.kind in KINDS and first in one.configurations
        ]
        if not findings:
            continue
        node, access = nodes[first], context.peer_access(first, nodes[first])
        of = f" of {listing(map(context.name, [first, *others]), 4)}" * (len(nodes) > 1)
        places = table(f"Where each GPU{of} is attached.", _places(node, access))
        lead: list[str | Figure | Table] = [places, f" places each GPU{of}."]
        exhibits: list[Block] = [places]
        if access:
            figure = _access_figure(node, access, of)
            lead = [figure, f" shows the path between each pair of GPUs{of}, and "]
            lead += [places, " where each is attached."]
            exhibits = [figure, places]
        blocks += [*prose(findings, *lead), *exhibits]
    return blocks


def why_no_topology(evaluation: Evaluation) -> Block:
    gpus = max((len(nodes[0].gpus) for nodes in evaluation.systems.values()), default=0)
    if gpus > 1:
        return line("Not described: neither a probe nor an import gave the links between the GPUs.")
    which = "a single GPU has no peers" if gpus else "the database describes no GPU"
    return line(f"Nothing to describe: {which}.")


def _access_figure(node: Machine, access: PeerAccess, of: str) -> Figure:
    paths = {pair: path_between(node, *pair) or "" for pair in access.allowed}
    used = set(paths.values())
    key = [f"{name} crosses {meaning}" for name, meaning in PATHS.items() if name in used]
    key = ["NVn is n NVLinks"] * any(name.startswith("NV") for name in used) + key
    basis = "as the driver reports it" if access.from_driver else "inferred from the wiring"
    caption = f"Peer access between the GPUs{of}, {basis}." + f" {'; '.join(key)}." * bool(key)
    return Figure(caption, partial(access_map, access.allowed, paths))


def _places(node: Machine, access: PeerAccess | None) -> list[dict[str, str]]:
    """A row for each set of GPUs that are attached alike."""
    switches, groups = pcie_switches(node), access.groups if access else []

    def among(gpu: Gpu, sets: list[list[int]]) -> str:
        return next((spans(one) for one in sets if gpu.index in one and one[1:]), "")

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
