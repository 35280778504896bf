"""What the parts of a system have, against what they are designed to have."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from shakedown.analysis.ceilings import is_coherent, nvlink_count
from shakedown.analysis.components import Component, on_node
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.analysis.topology import path_between
from shakedown.config.catalogue import Catalogue, Design
from shakedown.machine import Gpu, Machine
from shakedown.machine.fabric import active_compute_ports
from shakedown.machine.merging import is_from_logs
from shakedown.model import Scalar

Fact = Literal[
    "pcie-generation",
    "narrow-link",
    "uplink-generation",
    "narrow-uplink",
    "design-power",
    "multiprocessors",
    "memory-size",
    "memory-speed",
    "top-clock",
    "ecc-off",
    "missing-nvlinks",
    "port-rate",
]
Pair = tuple[Scalar, Scalar]
# Datasheets round, and vendors set these a little lower.
_LEAST_SHARE: dict[Fact, float] = {
    "design-power": 0.88,
    "memory-size": 0.95,
    "memory-speed": 0.93,
    "top-clock": 0.9,
}
_MESH_GPUS, _CUBE_GPUS = 4, 8


@dataclass(frozen=True)
class DesignReading:
    """One fact of one component."""

    fact: Fact
    component: Component
    found: float | None  # None: a virtual machine hides it
    designed: float
    model: str = ""  # whose design it is; of a port, empty where its like ports set the rate

    @property
    def is_short(self) -> bool:
        least = self.designed * _LEAST_SHARE.get(self.fact, 1)
        return self.found is not None and self.found < least


def design_readings(
    system: str, nodes: list[Machine], catalogue: Catalogue
) -> Iterator[DesignReading]:
    # A log's clock may be one that its job set, so it shows neither a sound part nor a bad one.
    for node in (node for node in nodes if not is_from_logs(node)):
        whole = on_node(system, node.host, "gpu")
        for gpu in node.gpus:
            component, design = replace(whole, ids=(gpu.index,)), catalogue.design_of(gpu)
            facts = [*_card_facts(node, gpu, design), *_pcie_facts(node, gpu, design)]
            for fact, found, designed in facts:
                if found is not None and designed:
                    yield DesignReading(fact, component, found, designed, gpu.name or "GPU")
        if len(node.gpus) > 1:
            yield from _nvlinks(node, replace(whole, kind="gpu-links"), catalogue)
    yield from _port_rates(system, nodes, catalogue)


def links_of_a_pair(node: Machine, design: Design, gpus: int = 0) -> int | None:
    """The NVLinks that the node's board gives every pair of its GPUs, if that is one number.

    `gpus` is a count that a result shows, where the description may list fewer.
    """
    if not (design.nvlinks and design.is_on_baseboard):
        return None
    if design.nvlink_board == "switch" or max(gpus, len(node.gpus)) > _MESH_GPUS:
        return design.nvlinks
    in_a_mesh = design.nvlinks // (_MESH_GPUS - 1)
    return design.nvlinks if max(_pair_links(node).values(), default=0) > in_a_mesh else in_a_mesh


def culprits(pairs: Collection[Pair], short: Collection[Pair]) -> list[tuple[Scalar, ...]]:
    """The ends whose every link is short, then the other short links; () if all links are."""
    every, bad = ({tuple(sorted(pair, key=in_order)) for pair in own} for own in (pairs, short))
    if len(bad) == len(every) > 1:
        return [()]
    links, bad_links = (Counter(end for pair in own for end in pair) for own in (every, bad))
    ends = {end for end, count in bad_links.items() if count == links[end] > 1}
    found = [*((end,) for end in ends), *(pair for pair in bad if ends.isdisjoint(pair))]
    return sorted(found, key=lambda ids: [*map(in_order, ids)])


def _card_facts(
    node: Machine, gpu: Gpu, design: Design
) -> Iterable[tuple[Fact, float | None, float | None]]:
    # A limit below the card's own default is a matter for the counters.
    power = gpu.default_power_limit_w or gpu.power_limit_w
    cap = node.declared.gpu_power_limit_w or design.power_cap_w
    yield "design-power", power, design.power_w and min(design.power_w, cap or design.power_w)
    yield "memory-speed", gpu.memory_gbs, design.memory_gbs
    yield "top-clock", gpu.max_sm_mhz, design.clock_mhz
    yield "ecc-off", gpu.ecc, design.ecc
    if not gpu.mig:
        yield "multiprocessors", gpu.multiprocessors, design.multiprocessors
        yield "memory-size", gpu.memory_bytes and gpu.memory_bytes / 1e9, design.memory_gb


def _pcie_facts(
    node: Machine, gpu: Gpu, design: Design
) -> Iterable[tuple[Fact, float | None, float | None]]:
    if is_coherent(node, gpu):
        return
    own, above = gpu.pcie, gpu.uplink
    lanes = design.pcie_width or own.max_width
    yield "pcie-generation", own.generation, design.pcie_generation or own.max_generation
    yield "narrow-link", own.width, lanes
    yield "uplink-generation", above.generation, design.pcie_generation
    yield "narrow-uplink", above.width, lanes and min(lanes, above.max_width or 0)


def _pair_links(node: Machine) -> dict[Pair, int]:
    pairs = combinations((gpu.index for gpu in node.gpus), 2)
    return {pair: nvlink_count(node, *pair) for pair in pairs if path_between(node, *pair)}


def _nvlinks(node: Machine, whole: Component, catalogue: Catalogue) -> Iterator[DesignReading]:
    design, model = catalogue.design_of(node.gpus[0]), node.gpus[0].name or ""
    counts = _pair_links(node)
    if not (counts and design.nvlinks) or any(gpu.mig or gpu.name != model for gpu in node.gpus):
        return
    is_whole_cube = design.nvlink_board == "cube" and len(node.gpus) >= _CUBE_GPUS
    designed = design.nvlinks if is_whole_cube else links_of_a_pair(node, design)
    if not designed:  # a bridge is optional, and a part of a cube may have any number
        return
    if node.virtual and not any(counts.values()):
        yield DesignReading("missing-nvlinks", whole, None, designed, model)
        return
    if is_whole_cube:
        counts = _as_if_switched(counts, designed)
    short = {pair: count for pair, count in counts.items() if count < designed}
    for ids in culprits(counts, short):
        found = max(count for pair, count in short.items() if set(ids) <= set(pair))
        yield DesignReading("missing-nvlinks", replace(whole, ids=ids), found, designed, model)
    if not short:
        yield DesignReading("missing-nvlinks", whole, designed, designed, model)


def _as_if_switched(counts: dict[Pair, int], designed: int) -> dict[Pair, int]:
    """For each pair, the lesser of its GPUs' totals, as an NVSwitch would show them."""
    if max(counts.values()) >= designed:
        return counts
    totals = Counter[Scalar]()
    for pair, count in counts.items():
        totals.update(dict.fromkeys(pair, count))
    return {pair: min(totals[end] for end in pair) for pair in counts}


def _port_rates(system: str, nodes: list[Machine], catalogue: Catalogue) -> Iterator[DesignReading]:
    """Each compute port against its adapter's least rate, and the fastest of its like ports."""
    ports = ((node, nic) for node in nodes for nic in active_compute_ports(node) if nic.speed_gbit)
    alike = grouped(
        ports,
        lambda on: (on[0].product, len(on[0].gpus) > 0, on[1].kind, on[1].model, on[1].board),
    )
    for (*_, kind, model, _), group in alike.items():
        adapter = catalogue.named(model) if kind == "infiniband" else None
        least = (adapter and adapter.design.port_gbit) or 0
        fastest = max(nic.speed_gbit or 0 for _, nic in group)
        name = adapter.name if adapter and least > fastest else ""
        if least or len(group) > 1:
            for node, nic in group:
                port = on_node(system, node.host, "port", nic.name)
                yield DesignReading("port-rate", port, nic.speed_gbit, max(least, fastest), name)
