"""A node's topology put into words."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.ceilings import is_switched, nvlink_count, nvlinks
from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import grouped
from shakedown.analysis.finding import Finding
from shakedown.analysis.topology import (
    PATHS,
    NearestAdapters,
    near_cpus,
    nearest_adapters,
    pcie_switches,
    peer_memory_driver,
)
from shakedown.analysis.wording import counted, listing, numbered, quantity, spans
from shakedown.machine import Machine

KINDS = ("peer-groups", "nvlink", "pcie-switches", "near-cores", "gpudirect", "mig")


def wiring_findings(systems: dict[str, list[Machine]], context: Context) -> Iterator[Finding]:
    """Of each system's first node. Nodes that are wired otherwise are a node difference."""
    for configuration, (node, *_) in systems.items():
        where = f" in {context.name(configuration)}" if len(systems) > 1 else ""
        for finding in (
            *_peer_groups(configuration, node, where, context),
            *_nvlinks(node, where),
            *_switches(node, where),
            *_cores(node, where),
            *_gpudirect(node, where),
            *_mig(node, where),
        ):
            yield replace(finding, configurations=[configuration])


def _peer_groups(
    configuration: str, node: Machine, where: str, context: Context
) -> Iterator[Finding]:
    access = context.peer_access(configuration, node)
    if access is None:
        return
    groups, every = access.groups, counted(len(node.gpus), "GPU")
    basis = "The driver reports that" if access.from_driver else "The wiring suggests that"
    more = []
    if len(groups) == len(node.gpus):
        text = f"no two of the {every}{where} can access each other's memory"
        more.append("Copies between them pass through host memory.")
    elif groups[1:]:
        among = listing(f"among {numbered('GPU', group)}" for group in groups if group[1:])
        text = f"peer access{where} is possible only {among}"
        more.append("Copies from one group to another pass through host memory.")
    elif access.is_complete:
        text = f"each of the {every}{where} can access the memory of every other"
    else:
        direct = sum(access.allowed.values()) // 2
        text = f"{direct} of the {len(access.allowed) // 2} pairs of GPUs{where} have peer access"
    if not access.is_complete:
        more.append("Some GPUs reach each other only by way of a third.")
    if not access.from_driver:
        more.append("The p2p benchmark would give the driver's own answer.")
    data = {"groups": groups, "from_driver": access.from_driver, "complete": access.is_complete}
    yield Finding(
        "peer-groups",
        f"{basis} {text}.",
        "notable" if groups[1:] else "detail",
        " ".join(more),
        data=data,
    )


def _nvlinks(node: Machine, where: str) -> Iterator[Finding]:
    pairs = list(itertools.combinations((gpu.index for gpu in node.gpus), 2))
    by_count = grouped(pairs, lambda pair: nvlink_count(node, *pair))
    parts, links = [], []
    for count in sorted(filter(None, by_count), reverse=True):
        alike = by_count[count]
        ceiling = nvlinks(node, alike[0][0], alike[0][1:])
        which = counted(len(alike), "pair")
        if len(alike) == len(pairs):
            which = "every pair of GPUs" if pairs[1:] else "the two GPUs"
        elif len(alike) <= 4:
            which = "GPUs " + listing(f"{one}–{other}" for one, other in alike)
        limit = f" (at most {quantity(ceiling.value, 'GB/s')} each way)" if ceiling else ""
        parts.append(f"{which} with {counted(count, 'link')}{limit}")
        links.append({"count": count, "pairs": alike, "ceiling": ceiling and ceiling.value})
    if parts:
        switched = is_switched(node)
        text = f"NVLink{where} joins {listing(parts)}{', through NVSwitch' * switched}."
        yield Finding("nvlink", text, data={"links": links, "switched": switched})


def _switches(node: Machine, where: str) -> Iterator[Finding]:
    if groups := pcie_switches(node):
        first, *others = groups
        text = f"{numbered('GPU', first)}{where} share a PCIe switch"
        text += f", as do {'; '.join(map(spans, others))}." if others else "."
        more = "GPUs behind one switch share its link to the host."
        yield Finding("pcie-switches", text, more=more, data={"groups": groups})


def _cores(node: Machine, where: str) -> Iterator[Finding]:
    by_numa = grouped(node.gpus, lambda gpu: gpu.numa)
    if len(by_numa) > 1 and None not in by_numa:
        places = listing(
            f"{numbered('GPU', [gpu.index for gpu in gpus])} to node {numa}"
            for numa, gpus in by_numa.items()
        )
        text = f"The GPUs{where} are attached to {counted(len(by_numa), 'NUMA node')}: {places}."
        cpus = {str(gpu.index): near_cpus(node, gpu) for gpu in node.gpus}
        yield Finding("near-cores", text, data={"near_cpus": cpus})


def _gpudirect(node: Machine, where: str) -> Iterator[Finding]:
    nearest = {gpu.index: near for gpu in node.gpus if (near := nearest_adapters(node, gpu))}
    if not nearest:
        return
    kinds = grouped(nearest, lambda index: _reach(nearest[index]))
    direct, bridged, far = (kinds.get(kind, []) for kind in ("direct", "bridged", "far"))
    text = f"No GPU{where} is near an RDMA adapter, so none is wired for GPUDirect RDMA."
    if direct or bridged:
        ways = [
            f"{numbered('GPU', indices)} ({way})"
            for indices, way in (
                (direct, "an adapter behind the same PCIe switch"),
                (bridged, "through a host bridge, which is usually slower"),
            )
            if indices
        ]
        text = f"The wiring{where} allows GPUDirect RDMA {'only ' * bool(far)}for {listing(ways)}."
    more = (
        [f"From {numbered('GPU', far)}, every adapter lies across {PATHS['SYS']}."] if far else []
    )
    driver = peer_memory_driver(node)
    if driver is False:
        more.append("It cannot be used until nvidia_peermem or the open kernel driver is loaded.")
    yield Finding(
        "gpudirect",
        text,
        "notable" if far else "detail",
        " ".join(more),
        data={"direct": direct, "through_host_bridge": bridged, "far": far, "driver": driver},
    )


def _reach(adapters: NearestAdapters) -> str:
    return "direct" if adapters.direct else "bridged" if adapters.usable else "far"


def _mig(node: Machine, where: str) -> Iterator[Finding]:
    if indices := [gpu.index for gpu in node.gpus if gpu.mig]:
        yield Finding(
            "mig",
            f"MIG is on for {numbered('GPU', indices)}{where}, so a program gets only part of "
            "the card.",
            "notable",
            "An instance has no peer access, and the card's ceilings do not apply to it.",
            data={"gpus": indices},
        )
