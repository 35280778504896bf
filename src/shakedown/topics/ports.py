"""Every port by itself and all at once: faults of ports and switches, gaps, and the bisection."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.dimensions import grouped, speed, value_of
from shakedown.analysis.fabric_faults import Fabric, FabricFault, Place, fabrics
from shakedown.analysis.ports import is_rough, port_component, ports_of, untested_ports
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, counted, percent
from shakedown.document.blocks import Severity, Text
from shakedown.document.results import quantity, value_text
from shakedown.machine.fabric import active_compute_ports
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import (
    Diagnosis,
    Note,
    NotTested,
    Symptom,
    diagnose,
    parts_text,
    sound_findings,
)

_OVERSUBSCRIBED = 0.75
_ON_THE_FABRIC = "Read the ports' rates and errors with iblinkinfo and ibqueryerrors, or ethtool."
_DIAGNOSES: dict[Place, tuple[str, str]] = {
    "port": (
        "Its partners are fast with others, so the fault is in its cable, adapter or slot.",
        "Read its errors and its PCIe link with mlxlink or ethtool and lspci -vv; swap the cable.",
    ),
    "node": (
        "All its ports are slow, so it is hardly a cable: usually PCIe, the IOMMU or the BIOS.",
        "Compare lspci -vv, the kernel's command line and the BIOS settings with a good node's.",
    ),
    "gpu": (
        "The port is fast from host memory, so it is the GPU's PCIe link or GPUDirect RDMA.",
        "Check that nvidia_peermem is loaded, and the GPU's link and ACSCtl in lspci -vv.",
    ),
    "pair": (
        "Neither end had a sound partner, so it may be either port, or the path between them.",
        "Measure each against a third node, as the study cluster does.",
    ),
    "path": ("Both ports are fast with others, so it is a cable between switches.", _ON_THE_FABRIC),
    "switch": ("Every port on it is slow, so it is the switch or its settings.", _ON_THE_FABRIC),
    "uplinks": (
        "Its ports are fast with their neighbours, so some uplinks are down, slow or miswired.",
        _ON_THE_FABRIC,
    ),
    "rail": (
        "The rail is slow on every node, so it is its switches, or the slot that it has in each.",
        _ON_THE_FABRIC,
    ),
    "fabric": (
        "Every node is slow alike, so it is a setting: PCIe, ACS, the IOMMU, the MTU or a driver.",
        "Run ib_write_bw between two nodes, and compare their settings with the vendor's.",
    ),
}


@dataclass(frozen=True, kw_only=True)
class SlowPorts(Symptom):
    urgency = 15
    fault: FabricFault


@dataclass(frozen=True, kw_only=True)
class UntestedPorts(NotTested):
    on_gpu: bool = False
    had_slow_partners: bool = False


@dataclass(frozen=True, kw_only=True)
class PortSpread(Finding):
    """The sound ports of one case. Its rows are their best links, the slowest first."""

    kind: str = "port-speeds"
    severity: Severity = "notable"
    priority = 70
    ports: int


@dataclass(frozen=True, kw_only=True)
class Bisection(Finding):
    kind: str = "bisection"
    severity: Severity = "notable"
    priority = 65
    share: float | None  # of what the same ports give alone, or else of their rates
    is_of_rates: bool


@dataclass(frozen=True, kw_only=True)
class Oversubscribed(Bisection, Note):
    """A bisection well below its ports, which every verdict mentions."""


def analyze(context: Analysis) -> Iterator[Finding]:
    for system, fabric in fabrics(context).items():
        for fault in fabric.faults:
            kind = "slow-switch" if fault.place in ("switch", "uplinks") else "slow-port"
            yield SlowPorts(kind=kind, rows=fault.links, components=[fault.component], fault=fault)
        if fabric.unproven:
            parts = [port_component(system, port) for port in fabric.unproven]
            yield UntestedPorts(system=system, components=parts, had_slow_partners=True)
        for case in fabric.cases:
            slow = {side.port for side, one in case.items() if one.is_slow}
            if sound := {side: one.best for side, one in case.items() if side.port not in slow}:
                ports = len({side.port for side in sound})
                yield PortSpread(rows=sorted(sound.values(), key=speed), ports=ports)
        yield from (_bisection(rows, fabric, context) for rows in fabric.bisections)
    for on_gpu, parts in untested_ports(context.dataset.results, context.dataset):
        yield UntestedPorts(system=parts[0].system, components=parts, on_gpu=on_gpu)


def _bisection(rows: list[Result], fabric: Fabric, context: Analysis) -> Bisection:
    alone: dict[str, float] = defaultdict(float)
    for side, one in fabric.cases[0].items() if fabric.cases else ():
        alone[side.port.host] += value_of(one.best) if side.sends else 0
    if is_of_rates := not alone:
        for node in context.dataset.machines_of(rows[0].configuration):
            alone[node.host] = sum(nic.speed_gbit or 0 for nic in active_compute_ports(node)) / 8
    sound = (row for row in rows if id(row) in fabric.sound and not is_rough(row, context.dataset))
    shares = [value_of(row) / most for row in sound if (most := alone[str(row.ends[0])])]
    share = statistics.fmean(shares) if shares else None
    if share and share < _OVERSUBSCRIBED:
        return Oversubscribed(rows=rows, share=share, is_of_rates=is_of_rates, components=[])
    return Bisection(rows=rows, share=share, is_of_rates=is_of_rates)


def checks(context: Evaluation) -> Iterator[Check]:
    for system, fabric in fabrics(context).items():
        for case in fabric.cases:
            sure = [each for each in case.items() if not is_rough(each[1].best, context.dataset)]
            for limit, own in grouped(sure, lambda each: each[1].limit).items():
                name = f"port bandwidth{_memory(own[0][1].best)}"
                parts = list(dict.fromkeys(port_component(system, side.port) for side, _ in own))
                if limit:
                    yield Check(name, limit.basis, parts)
                else:
                    yield Check(name, "reference", parts, "no reference")
                if own[0][1].usual:
                    yield Check(name, "peers", parts)


def _memory(row: Result) -> str:
    return " from GPU memory" if row.has("gpu_buffer") else ""


@describe.register
def _describe_slow_ports(finding: SlowPorts, context: Evaluation) -> Text:
    fault, row = finding.fault, finding.rows[0]
    source, target = (" ".join(filter(None, (p.host, p.name))) for p in ports_of(row))
    how = "under load" if fault.place in ("uplinks", "path") else "at best"
    against = [f"like links give {quantity(fault.usual, row.unit)}"] if fault.usual else []
    against += [f"the limit is {quantity(fault.limit.value, row.unit)}"] if fault.limit else []
    ports = [{"host": port.host, "port": port.name, "rail": port.rail} for port in fault.ports]
    return Text(
        f"Messages{_memory(row)} are slow on {parts_text(finding.components, context)}: "
        f"{value_text(row)} {how}, from {source} to {target}, where {' and '.join(against)}.",
        data={
            "place": fault.place,
            "hosts": list(fault.component.hosts),
            "ports": ports,
            "usual": fault.usual,
            "limit": fault.limit and fault.limit.value,
        },
    )


@diagnose.register
def _diagnose_slow_ports(symptom: SlowPorts, context: Evaluation) -> Diagnosis:
    return Diagnosis(*_DIAGNOSES[symptom.fault.place])


@describe.register
def _describe_untested(finding: UntestedPorts, context: Evaluation) -> Text:
    names = parts_text(finding.components, context)
    claim = f"No link was measured{' from GPU memory' if finding.on_gpu else ''} on {names}."
    if finding.had_slow_partners:
        claim = f"{capital(names)} had no sound neighbour to be measured with."
    ports = [
        {"host": part.hosts[0], "port": min(part.ids, default=None)} for part in finding.components
    ]
    hosts = list(dict.fromkeys(port["host"] for port in ports))
    return Text(claim, data={"why": "port", "host": hosts[0], "hosts": hosts, "ports": ports})


@describe.register
def _describe_spread(finding: PortSpread, context: Evaluation) -> Text:
    slowest, *_, fastest = finding.rows * 2
    return Text(
        f"With its best partner, each of {counted(finding.ports, 'port')}{context.on(slowest)} "
        f"carries {value_text(slowest)} to {value_text(fastest)}{_memory(slowest)}.",
        data={"ports": finding.ports, "slowest": slowest.value, "fastest": fastest.value},
    )


@describe.register
def _describe_bisection(finding: Bisection, context: Evaluation) -> Text:
    first, share = finding.rows[0], finding.share
    total, nodes = sum(map(value_of, finding.rows)) / 2, len(finding.rows)
    claim = (
        f"The bisection of {counted(nodes, 'node')}{context.on(first)} carries "
        f"{quantity(total, first.unit)} each way{_memory(first)}"
    )
    more = ""
    if share:
        whole = "its ports' rates" if finding.is_of_rates else "what its ports give alone"
        claim += f"; a sound node gets {percent(share)} of {whole}"
    if share and isinstance(finding, Oversubscribed):
        more = (
            f"That is an oversubscription of about {1 / share:.1f}:1, in the switches, their "
            "routing or each node's PCIe. It counts as no fault, so compare it with the design."
        )
    return Text(f"{claim}.", more, data={"bisection": total, "nodes": nodes, "share": share})


TOPIC = Topic(42, analyze, partial(sound_findings, (PortSpread, Bisection)), checks=checks)
