"""A node as a block diagram: adapters above the processors, switches and GPUs below."""

import itertools
import math
import statistics
from dataclasses import dataclass

from shakedown.analysis.ceilings import is_switched, nvlink_count
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.topology import pcie_switches
from shakedown.core.wording import counted, printable, size
from shakedown.document.charts import Box, Diagram, Wire
from shakedown.machine import Gpu, Machine, Nic
from shakedown.machine.merging import LOG_SOURCE

_MAX_NICS = 16


@dataclass(frozen=True)
class _Domain:
    text: str
    gpus: list[Gpu]
    nics: list[Nic]


def has_topology(machine: Machine) -> bool:
    is_from_logs = machine.source.split(",")[0].endswith(LOG_SOURCE)
    return bool(machine.gpus or machine.cpu.cores or machine.numa) and not is_from_logs


def topology_figure(machine: Machine) -> Diagram:
    domains = _domains(machine)
    gpus = [gpu for domain in domains for gpu in domain.gpus]
    switched = any(len(group) > 1 for group in _switches(machine, gpus))
    cpu_y = 88 if any(domain.nics for domain in domains) else 26
    gpu_y = cpu_y + (96 if switched else 70)
    weights = [max(len(domain.gpus), len(domain.nics), 2) for domain in domains]
    unit = min(1 / sum(weights), 0.18)
    left, centres, places = (1 - unit * sum(weights)) / 2, [], dict[int, float]()
    diagram = Diagram([], [])
    boxes, wires = diagram.boxes, diagram.wires
    for domain, weight in zip(domains, weights, strict=True):
        span = weight * unit
        centres.append(centre := left + span / 2)
        boxes.append(Box(centre, cpu_y, min(span - 0.02, 0.35), 46, domain.text, "processor"))
        for x, nic in zip(_spread(left, span, len(domain.nics)), domain.nics, strict=True):
            speed = f"\n{nic.speed_gbit:g} Gb/s" if nic.speed_gbit else ""
            wires.append(_wire((x, 20), (centre, cpu_y), 51))
            width = min(span / len(domain.nics) - 0.006, 0.16)
            boxes.append(Box(x, 20, width, 32, printable(nic.name) + speed, "adapter"))
        xs = _spread(left, span, len(domain.gpus))
        places |= {gpu.index: x for gpu, x in zip(domain.gpus, xs, strict=True)}
        for group in _switches(machine, domain.gpus):
            middle = statistics.fmean(places[gpu.index] for gpu in group)
            hub = middle, gpu_y - 44 if len(group) > 1 else gpu_y
            wires.append(_wire((centre, cpu_y), hub, cpu_y + 34))
            if len(group) > 1:
                boxes.append(Box(*hub, min(unit * 1.8, 0.2), 17, "PCIe switch", "switch"))
            for gpu in group:
                x, width = places[gpu.index], min(span / len(domain.gpus) - 0.008, 0.2)
                if len(group) > 1:
                    wires.append(_wire(hub, (x, gpu_y), gpu_y - 28))
                boxes.append(Box(x, gpu_y, width, 40, _gpu_text(gpu), "gpu"))
        left += span
    wires.append(Wire([(centres[0], cpu_y), (centres[-1], cpu_y)], 3))
    _add_nvlinks(diagram, machine, places, gpu_y + 20)
    return diagram


def _domains(machine: Machine) -> list[_Domain]:
    """NUMA nodes; sockets where those are too many; the whole node where places are unknown."""
    nics = [nic for nic in machine.nics if nic.rdma] or [n for n in machine.nics if n.active]
    nics, cores = nics[:_MAX_NICS], machine.cpu.cores
    numa = sorted(
        {core.numa for core in cores}
        or {node.index for node in machine.numa if node.cpus}
        or {gpu.numa for gpu in machine.gpus if gpu.numa is not None}
    )
    sockets = {core.numa: core.socket for core in cores}
    parts = {f"NUMA node {index}": [index] for index in numa}
    if len(numa) > 4 and sockets:
        parts = {f"Socket {at}": part for at, part in grouped(numa, sockets.get).items()}
    if len(parts) < 2 or len(parts) > 8 or any(gpu.numa not in numa for gpu in machine.gpus):
        text = _cpu_text("Host", len(cores), machine.memory_bytes)
        return [_Domain(text, machine.gpus, nics)]
    return [
        _Domain(
            _cpu_text(
                name,
                sum(core.numa in part for core in cores),
                sum(node.memory_bytes or 0 for node in machine.numa if node.index in part),
            ),
            [gpu for gpu in machine.gpus if gpu.numa in part],
            [nic for nic in nics if _numa_of(nic, machine) in part],
        )
        for name, part in parts.items()
    ]


def _numa_of(nic: Nic, machine: Machine) -> int | None:
    near = (
        gpu.numa
        for gpu in machine.gpus
        if machine.links.get(f"GPU{gpu.index}", {}).get(nic.name) in ("PIX", "PXB", "PHB", "NODE")
    )
    return next(near, None) if nic.numa is None else nic.numa


def _cpu_text(name: str, cores: int, memory: int | None) -> str:
    facts = [
        counted(cores, "core") if cores else "",
        size(memory, binary=True) if memory else "",
    ]
    return "\n".join(filter(None, [name, ", ".join(filter(None, facts))]))


def _gpu_text(gpu: Gpu) -> str:
    link = gpu.pcie
    if not link.width:
        return f"GPU {gpu.index}"
    generation = f"Gen{link.generation} " if link.generation else ""
    return f"GPU {gpu.index}\n{generation}x{link.width}"


def _switches(machine: Machine, gpus: list[Gpu]) -> list[list[Gpu]]:
    """The GPUs by PCIe switch, with a group of its own for one that shares none."""
    switch = {index: group[0] for group in pcie_switches(machine) for index in group}
    return list(grouped(gpus, lambda gpu: switch.get(gpu.index, gpu.index)).values())


def _add_nvlinks(diagram: Diagram, machine: Machine, at: dict[int, float], y: float) -> None:
    pairs = itertools.combinations(at, 2)
    linked = {pair: count for pair in pairs if (count := nvlink_count(machine, *pair))}
    if not linked:
        return
    left, right = min(at.values()), max(at.values())
    if is_switched(machine):
        diagram.wires.extend(Wire([(x, y), (x, y + 26)], 2.5, True) for x in at.values())
        text = f"NVSwitch: {counted(next(iter(linked.values())), 'NVLink')} from each GPU"
        width = max(right - left + 0.04, 0.55)
        diagram.boxes.append(Box((left + right) / 2, y + 30, width, 22, text, "gpu"))
        return
    for (one, other), count in linked.items():
        half, middle = abs(at[one] - at[other]) / 2, (at[one] + at[other]) / 2
        depth = 12 + 100 * half / (right - left)
        angles = (math.pi * step / 24 for step in range(25))
        arc = [(middle + half * math.cos(angle), y + depth * math.sin(angle)) for angle in angles]
        diagram.wires.append(Wire(arc, min(0.9 * count, 3.5), True))
        if len(linked) <= 6:
            diagram.boxes.append(Box(middle, y + depth, 0, 13, f"NV{count}", "label"))


def _spread(left: float, span: float, count: int) -> list[float]:
    return [left + span * (at + 0.5) / count for at in range(count)]


def _wire(start: tuple[float, float], end: tuple[float, float], bend: float) -> Wire:
    return Wire([start, (start[0], bend), (end[0], bend), end])
