"""The most that a node's hardware could deliver, with the derivation. Unknown stays unknown."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from shakedown.analysis.dimensions import ENDS, MESSAGE_SIZE, is_peer_capable, number, param
from shakedown.analysis.topology import SWITCHED, path_between
from shakedown.config.catalogue import shipped_catalogue
from shakedown.machine import PEAK_UNITS, Gpu, Machine
from shakedown.machine.fabric import active_compute_ports
from shakedown.machine.merging import is_from_logs
from shakedown.machine.peak_rates import MULTIPROCESSORS, fp64_flops_per_cycle, nvlinks_of
from shakedown.model import Scalar
from shakedown.model.dataset import Result

# Per lane: GT/s, and the payload and total bits of the line code.
_PCIE = {
    1: (2.5, 8, 10),
    2: (5, 8, 10),
    3: (8, 128, 130),
    4: (16, 128, 130),
    5: (32, 128, 130),
    6: (64, 242, 256),
}
# A datasheet's rate this far below its chip's is that of a product whose units were cut.
_CUT_SHARE = 0.7


@dataclass(frozen=True)
class Ceiling:
    value: float
    unit: str
    formula: str  # for one device
    hard: bool = True  # a result above a hard ceiling cannot be right
    declared: bool = False  # it rests on facts from the site file
    is_stated: bool = False  # the value itself was declared, and the formula says so
    factors: tuple[str, ...] = ()
    caveat: str = ""  # why it is not hard
    turbo: float = 1  # of a ceiling at the base clock, the factor to the top clock
    is_loose: bool = False  # sound hardware may be far below it

    @property
    def derivation(self) -> str:
        return " × ".join([self.formula, *self.factors]) + self.caveat

    def is_multiple_of(self, other: "Ceiling") -> bool:
        shared = len(other.factors)
        is_longer = len(self.factors) > shared and self.factors[:shared] == other.factors
        return is_longer and self.formula == other.formula

    def rules_out(self, value: float) -> bool:
        return self.hard and value > self.value * self.turbo

    def times(self, factor: float, why: str) -> "Ceiling":
        if factor == 1:
            return self
        return replace(self, value=self.value * factor, factors=(*self.factors, why))


def gpu_memory(machine: Machine, gpu: Gpu) -> Ceiling | None:
    if not gpu.memory_gbs:
        return _declared(machine, "gpu_memory")
    derivation = f"{gpu.memory_bus_bits}-bit bus × {gpu.max_memory_mhz:g} MHz × 2 transfers a clock"
    return Ceiling(gpu.memory_gbs, "GB/s", derivation)


def gpu_arithmetic(
    machine: Machine, gpu: Gpu, precision: str, *, tensor: bool = True
) -> Ceiling | None:
    """A GPU's arithmetic peak; with `tensor`, its tensor cores' if they do this precision."""
    design = MULTIPROCESSORS.get(gpu.compute_capability or "")
    if design and gpu.multiprocessors and gpu.max_sm_mhz:
        on_tensor = tensor and precision in design.tensor
        if per_clock := (design.tensor if on_tensor else design.vector).get(precision):
            part, unit = shipped_catalogue().part_of(gpu), "tensor" if on_tensor else "vector"
            value = gpu.multiprocessors * per_clock * gpu.max_sm_mhz / 1000
            stated = part and 1000 * part.design.tflops.get(precision, 0)
            if part and stated and stated < _CUT_SHARE * value:
                formula = f"the {precision} rate in the datasheet of the {part.name}"
                return Ceiling(stated, "GFLOP/s", formula, False, caveat=", which boost can exceed")
            return Ceiling(
                value,
                "GFLOP/s",
                f"{gpu.multiprocessors} SMs × {per_clock} {precision} {unit} FLOP a clock"
                f" × {gpu.max_sm_mhz:g} MHz",
                is_loose=on_tensor and not (part and part.design.tflops),  # it may have been cut
            )
    return _declared(machine, f"gpu_{precision}")


def is_coherent(machine: Machine, gpu: Gpu) -> bool:
    """Whether the GPU reaches its host over NVLink, so that its PCIe link carries no data."""
    designed = shipped_catalogue().design_of(gpu).coherent_host_link
    return bool(gpu.coherent_host_link or designed or machine.cpu.architecture == "ppc64le")


def host_generation(gpu: Gpu) -> int | None:
    """The lowest PCIe generation that was seen between the GPU and its root port."""
    return min(filter(None, [gpu.pcie.generation, gpu.uplink.generation]), default=None)


def pcie_ceiling(generation: int | None, width: int | None) -> Ceiling | None:
    if not width or generation not in _PCIE:
        return None
    rate, payload, total = _PCIE[generation]
    derivation = f"PCIe Gen{generation}: {width} lanes × {rate:g} GT/s × {payload}/{total}"
    return Ceiling(width * rate * payload / total / 8, "GB/s", derivation)


def host_link(machine: Machine, gpu: Gpu) -> Ceiling | None:
    """One direction of the slowest link to the root port.

    Each link counts at its full width, so that a badly seated card shows as a shortfall.
    """
    own, design = _own_link(gpu), shipped_catalogue().design_of(gpu)
    if not own or is_coherent(machine, gpu):
        return _declared(machine, "host_link")
    if above := pcie_ceiling(gpu.uplink.generation, gpu.uplink.max_width or gpu.uplink.width):
        above = replace(above, formula=f"{above.formula}, above the GPU's switch")
    elif above := pcie_ceiling(design.pcie_generation, 16):
        above = replace(above, hard=False, caveat=", which is the usual host's link")
    return above if above and above.value < own.value else own


def _own_link(gpu: Gpu) -> Ceiling | None:
    least = shipped_catalogue().design_of(gpu).pcie_width
    width = max(least, gpu.pcie.width or 0) if least else gpu.pcie.max_width or gpu.pcie.width
    return pcie_ceiling(gpu.pcie.generation, width)


def cpu_memory(machine: Machine) -> Ceiling | None:
    """The whole node's. Only root can read the DIMMs, so they are declared or imported."""
    fitted = [dimm for dimm in machine.dimms if dimm.size_bytes]
    if dimms := machine.declared.dimms:
        channels, speed = min(dimms.count, dimms.channels), dimms.speed_mts
    elif fitted and all(dimm.channel and dimm.speed_mts for dimm in fitted):
        channels = len({(dimm.socket, dimm.channel) for dimm in fitted})
        speed = min(dimm.speed_mts or 0 for dimm in fitted)
    else:
        return _declared(machine, "cpu_memory")
    derivation = f"{channels} channels × {speed:g} MT/s × 8 bytes"
    return Ceiling(channels * speed * 8 / 1000, "GB/s", derivation, declared=dimms is not None)


def cpu_arithmetic(machine: Machine, precision: str, cores: int | None = None) -> Ceiling | None:
    cpu = machine.cpu
    total = len(cpu.cores)
    cores = min(cores or total, total)
    per_cycle, mhz = fp64_flops_per_cycle(cpu), cpu.nominal_mhz or cpu.max_mhz
    if not (per_cycle and mhz and cores and precision in ("fp64", "fp32")):
        whole = _declared(machine, f"cpu_{precision}")
        return whole and whole.times(cores / total if total else 1, f"{cores}/{total} cores")
    per_cycle *= 2 if precision == "fp32" else 1
    clock = "base clock, which turbo can exceed" if cpu.nominal_mhz else "top clock"
    derivation = f"{cores} cores × {per_cycle} {precision} FLOP a cycle × {mhz:.0f} MHz ({clock})"
    return Ceiling(
        cores * per_cycle * mhz / 1000,
        "GFLOP/s",
        derivation,
        hard=bool(cpu.max_mhz),
        turbo=max((cpu.max_mhz or mhz) / mhz, 1),
        is_loose=not cpu.nominal_mhz,  # only a few cores at once reach the top clock
    )


def nvlink_count(machine: Machine, source: Scalar, destination: Scalar) -> int:
    link = path_between(machine, source, destination) or ""
    return int(link[2:]) if re.fullmatch("NV[0-9]{1,3}", link) else 0


def is_switched(machine: Machine) -> bool:
    """Whether there is an NVSwitch, through which the pairs show more links than a GPU has."""
    gpus = [name[3:] for name in machine.links if name.startswith("GPU")]
    counts = [nvlink_count(machine, gpus[0], other) for other in gpus[1:]]
    design = nvlinks_of(machine.gpus[0]) if machine.gpus else None
    return sum(counts) > (design.count if design else 18)


def nvlinks(machine: Machine, source: Scalar, destinations: Collection[Scalar]) -> Ceiling | None:
    """One direction of the NVLinks from a GPU to these others, if it reaches each that way."""
    counts = [nvlink_count(machine, source, other) for other in destinations if other != source]
    design = next((nvlinks_of(gpu) for gpu in machine.gpus if gpu.index == source), None)
    if not (design and counts and all(counts)):
        return None
    count = min(sum(counts), design.count)
    return Ceiling(count * design.gbs, "GB/s", f"{count} NVLinks × {design.gbs:g} GB/s")


def rdma_ports(machine: Machine, *, every: bool) -> Ceiling | None:
    """One direction of the fastest of a node's active compute ports, or of all of them."""
    speeds = [nic.speed_gbit for nic in active_compute_ports(machine) if nic.speed_gbit]
    if not speeds:
        return None
    if every:
        derivation = f"{sum(speeds):g} Gbit/s over the node's RDMA ports"
        return Ceiling(sum(speeds) / 8, "GB/s", derivation)
    alone = sum(1 for nic in machine.nics if nic.rdma and nic.active) == 1
    rails = "" if alone else ", which several rails can exceed"
    return Ceiling(
        max(speeds) / 8, "GB/s", f"one RDMA port of {max(speeds):g} Gbit/s", alone, caveat=rails
    )


def ceiling_of(result: Result, machine: Machine | None) -> Ceiling | None:
    """The ceiling for the part of the machine that this result used."""
    if machine is None or result.ceiling_kind is None or result.shares_device:
        return None
    if result.ceiling_kind == "bus":
        ceiling = _bus_ceiling(result, machine)
    elif result.ceiling_kind == "peer":
        ceiling = _peer_ceiling(result, machine)
    elif result.ceiling_kind == "network":
        ceiling = _network_ceiling(result, machine)
    elif result.settings.get("device") == "gpu" or result.ceiling_kind == "transfer":
        ceiling = _gpu_ceiling(result, machine)
    else:
        ceiling = _cpu_ceiling(result, machine)
    return ceiling if ceiling and ceiling.unit == result.unit else None


def gpu_of(result: Result, machine: Machine) -> Gpu | None:
    """The GPU that a result names; if it names none, any of a node whose GPUs are alike."""
    for gpu in machine.gpus:
        if result.gpu_uuid and gpu.uuid == result.gpu_uuid:
            return gpu
    for gpu in machine.gpus:
        if gpu.index == result.settings.get("gpu"):
            return gpu
    return machine.gpus[0] if len({gpu.name for gpu in machine.gpus}) == 1 else None


def is_saturating_collective(result: Result) -> bool:
    """Whether its array is large enough for the links, and not the steps, to set its rate."""
    gpus = _count(result, "gpus") or _count(result, "ranks") or 1
    least = max(2**30, gpus * 2**26)
    return (number(result, MESSAGE_SIZE) or least) >= least


def asks_for_tcp(result: Result) -> bool:
    """A variant's launch that falls back to TCP is invalid, so one that used it asked for it."""
    if "variant" in result.params and "fabric" in result.resolved:
        return is_tcp(result.resolved.get("transport"))
    asked = [result.params.get(name) for name in ("variant", "transport")]
    return any(is_tcp(name) or name in ("ipoib", "ethernet") for name in asked)


def is_tcp(transport: object) -> bool:
    return any(word in str(transport).lower() for word in ("tcp", "socket"))


def _declared(machine: Machine, name: str) -> Ceiling | None:
    if name not in machine.declared.peaks:
        return None
    value = machine.declared.peaks[name]
    return Ceiling(
        value,
        PEAK_UNITS[name],
        "declared in the site file",
        hard=False,
        declared=True,
        is_stated=True,
    )


def _count(result: Result, name: str) -> int | None:
    value = result.settings.get(name)
    return value if isinstance(value, int) and value > 0 else None


def _gpu_ceiling(result: Result, machine: Machine) -> Ceiling | None:
    gpu = gpu_of(result, machine)
    if gpu is None or gpu.mig:  # a MIG instance has an unknown part of the card
        return None
    if is_from_logs(machine) and result.resolved.get("gpu_model", gpu.name) != gpu.name:
        return None  # the peak is another log's, of another GPU
    kind = result.ceiling_kind
    if kind == "memory" or (kind == "transfer" and result.has("on_device")):
        item = gpu_memory(machine, gpu)
    elif kind == "transfer" and result.has("host_link"):
        item = host_link(machine, gpu)
    elif kind in ("arithmetic", "vector"):
        precision = str(result.settings.get("precision", "fp64"))
        item = gpu_arithmetic(machine, gpu, precision, tensor=kind != "vector")
    else:
        return None
    gpus = _count(result, "gpus") or 1
    if copies := _count(result, "copies"):
        gpus = min(gpus * copies, max(gpus, len(machine.gpus)))
    return item and item.times(gpus, f"{gpus} GPUs")


def _is_on_one_socket(result: Result) -> bool:
    return result.params.get("socket") == "near" and (_count(result, "ranks") or 1) == 1


def _cpu_ceiling(result: Result, machine: Machine) -> Ceiling | None:
    nodes = _count(result, "nodes") or 1
    if result.ceiling_kind == "memory":
        item = cpu_memory(machine)
        domains = sum(1 for node in machine.numa if node.cpus)
        if item and domains and isinstance(result.settings.get("numa"), int):
            item = item.times(1 / domains, f"1/{domains} NUMA nodes")
        elif item and _is_on_one_socket(result) and machine.cpu.sockets > 1:
            item = item.times(1 / machine.cpu.sockets, f"1/{machine.cpu.sockets} sockets")
    elif result.ceiling_kind in ("arithmetic", "vector"):
        threads = _count(result, "threads")
        processes = (_count(result, "ranks") or 1) * (_count(result, "copies") or 1)
        cores = threads and threads * processes // nodes
        item = cpu_arithmetic(machine, str(result.settings.get("precision", "fp64")), cores)
    else:
        return None
    return item and item.times(nodes, f"{nodes} nodes")


def _peer_ceiling(result: Result, machine: Machine) -> Ceiling | None:
    source, destination = (param(result, end) for end in ENDS)
    ends = [gpu for gpu in machine.gpus if gpu.index in (source, destination)]
    if len(ends) != 2 or source is None or destination is None:
        return None
    staged = result.has("through_host") or not is_peer_capable(result)
    if not staged and nvlink_count(machine, source, destination):
        item = nvlinks(machine, source, [destination])
    elif staged or f"GPU{destination}" in machine.links.get(f"GPU{source}", {}):
        in_a_switch = not staged and path_between(machine, source, destination) in SWITCHED
        found = (_own_link(gpu) if in_a_switch else host_link(machine, gpu) for gpu in ends)
        links = [link for link in found if link]
        item = min(links, key=lambda link: link.value) if len(links) == 2 else None
    else:
        return None  # without the topology, the pair may or may not have NVLink
    return item and item.times(2 if result.has("both_ways") else 1, "2 directions")


def _network_ceiling(result: Result, machine: Machine) -> Ceiling | None:
    settings = result.settings
    crosses = (_count(result, "nodes") or 1) > 1 or len({param(result, end) for end in ENDS}) > 1
    every = result.has("bisection")
    item = rdma_ports(machine, every=every) if crosses and not asks_for_tcp(result) else None
    if item and (rails := _rails(str(settings.get("transport", "")), machine)) > 1:
        port = replace(item, caveat="")
        item = port.times(rails, f"{rails} rails")
    return item and item.times(2 if result.has("both_ways") else 1, "2 directions")


def _rails(transport: str, machine: Machine) -> int:
    """The most compute ports that any rank used, of "rdma:mlx5_0+mlx5_3, rdma:mlx5_4"."""
    others = {nic.name for nic in machine.nics} - {n.name for n in active_compute_ports(machine)}
    by_rank = (each.removeprefix("rdma:").split("+") for each in transport.split(", "))
    return max(len(set(ports) - others) for ports in by_rank)


def _bus_ceiling(result: Result, machine: Machine) -> Ceiling | None:
    """The ceiling of a ring's bus bandwidth, which a cleverer algorithm can exceed."""
    if asks_for_tcp(result):
        return None
    nodes = _count(result, "nodes") or 1
    gpus = _count(result, "gpus") or _count(result, "ranks") or 1
    named = str(result.params.get("gpu_set", "")).split("+")
    used = [int(part) for part in named if part.isdecimal()] or list(range(max(gpus // nodes, 1)))
    if nodes == 1:  # in send/receive a GPU has one neighbour, and only the links to that one
        item = nvlinks(machine, used[0], used[:2] if result.has("send_receive") else used)
    elif result.has("send_receive"):  # one rank of a node sends to the next
        port = rdma_ports(machine, every=False)
        return port and replace(port, hard=False)
    else:
        item = _ports_of(machine, len(used) if gpus >= nodes else len(machine.gpus))
        if result.has("all_to_all"):  # no ring: every rank sends its own
            if not item or gpus < nodes:
                return None
            own = gpus // nodes
            why = f"{gpus - 1}/({own} × {gpus - own}), as each GPU sends its own data"
            return replace(item.times((gpus - 1) / (own * (gpus - own)), why), hard=False)
        pcie = _own_link(machine.gpus[0]) if machine.gpus else None
        has_nvlink = nvlink_count(machine, used[0], used[-1]) or nvlinks(machine, used[0], used[:2])
        if item and pcie and pcie.value < item.value and machine.links and not has_nvlink:
            item = item if is_coherent(machine, machine.gpus[0]) else pcie  # every ring crosses it
    why = ", which bus bandwidth exceeds with trees or reduction in the switch"
    return item and replace(item, hard=False, caveat=why)


def _ports_of(machine: Machine, gpus: int) -> Ceiling | None:
    """The share of a node's compute ports that so many of its GPUs can use."""
    item, ports = rdma_ports(machine, every=True), len(active_compute_ports(machine))
    used = min(ports, gpus * -(-ports // (len(machine.gpus) or gpus or 1))) or ports
    return item and item.times(used / ports, f"{used}/{ports} ports")
