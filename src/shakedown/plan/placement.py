"""From a layout to the very cores and GPUs of one node."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TypeVar

from shakedown.machine import Cache, Core, Gpu, Machine, Nic
from shakedown.machine.fabric import active_compute_ports, rails_of
from shakedown.plan.compute_ports import nearest_gpu, nearest_ports
from shakedown.plan.sizing import UnsuitableError
from shakedown.plan.types import Layout

T = TypeVar("T")

# Unless they feed it, a GPU's host threads only set up and check; more would not help.
_MAX_CORES_FOR_A_GPU = 8


@dataclass(frozen=True)
class Slot:
    """Where one rank runs."""

    host: str
    cpus: list[int]
    threads: int
    gpus: list[str]  # UUIDs
    ports: list[str] = field(default_factory=list)  # RDMA ports, nearest first
    boot_id: str | None = None
    seat: int = 0  # in a pairing
    partners: list[int] = field(default_factory=list)  # their seats, by round


def place_together(layout: Layout, machines: list[Machine]) -> list[list[Slot]]:
    """Each node's slots. Nodes that are containers on one machine take different cores."""
    placed = []
    for position, machine in enumerate(machines):
        peers = [n for n, other in enumerate(machines) if _shares_cores(machine, other)] or [
            position
        ]
        cores = _split(machine.usable_cores, len(peers))[peers.index(position)]
        own = replace(machine, allowed_cpus=[cpu for core in cores for cpu in core.cpus])
        fits = len(cores) >= layout.ranks_per_node * (layout.threads or len(machine.usable_cores))
        placed.append(
            place(
                layout, own if fits and layout.numa is None and layout.socket is None else machine
            )
        )
    return placed


def _shares_cores(machine: Machine, other: Machine) -> bool:
    same_kernel = machine.boot_id is not None and machine.boot_id == other.boot_id
    return same_kernel and machine.allowed_cpus == other.allowed_cpus


def place(layout: Layout, machine: Machine) -> list[Slot]:
    """One slot for each local rank."""
    if layout.rails:
        return _beside_ports(layout, machine, _candidate_cores(layout, machine))
    slots = _slots(layout, machine, _candidate_cores(layout, machine))
    if layout.socket and layout.nodes > 1 and slots[0].ports:
        # One adapter for both, or the far ranks would just use the one that is near to them.
        return [replace(slot, ports=[_first_adapter(machine).name]) for slot in slots]
    return slots


def _slots(layout: Layout, machine: Machine, cores: list[Core]) -> list[Slot]:
    if not layout.gpus:
        shares = _split(cores, layout.ranks_per_node)
        return [_slot(machine, share, layout.threads, [], n) for n, share in enumerate(shares)]
    gpus = [[gpu_at(machine, index) for index in indices] for indices in layout.gpus]
    pools = [_cores_near(own, cores) for own in gpus]
    slots = []
    for rank, (own, pool) in enumerate(zip(gpus, pools, strict=True)):
        share = _split(pool, pools.count(pool))[pools[:rank].count(pool)]
        useful = len(share) if layout.feeds_gpu else min(len(share), _MAX_CORES_FOR_A_GPU)
        slots.append(_slot(machine, share, layout.threads or useful, own, rank))
    return slots


def _beside_ports(layout: Layout, machine: Machine, cores: list[Core]) -> list[Slot]:
    """A slot on each rail's port, with the cores and the GPU that are nearest to it here."""
    ports = list(map(rails_of(machine).get, layout.rails))
    pools = [[core for core in cores if port and core.numa == port.numa] or cores for port in ports]
    slots = []
    for rank, (rail, port, pool) in enumerate(zip(layout.rails, ports, pools, strict=True)):
        share = _split(pool, pools.count(pool))[pools[:rank].count(pool)]
        gpus = [gpu_at(machine, nearest_gpu(machine, rail).index)] if layout.gpus else []
        slot = _slot(machine, share, layout.threads, gpus, rank)
        slots.append(replace(slot, ports=[port.name] if port and port.active else []))
    return slots


def on_the_rails(layout: Layout, machines: list[Machine]) -> list[int]:
    """The positions of the nodes that can take part: one dead port must not cost the others."""
    rails = [{n for n, port in rails_of(machine).items() if port.active} for machine in machines]
    ports = set(layout.rails) if any(rails) else set()
    gpus = {index for own in layout.gpus for index in own}
    return [
        position
        for position, machine in enumerate(machines)
        if ports <= rails[position] and gpus <= {gpu.index for gpu in machine.gpus if not gpu.mig}
    ]


def contention_flags(slots: list[Slot]) -> list[str]:
    """The flags for cores and GPUs that these slots, which run at the same time, share."""
    flags = []
    cpus = {(slot.boot_id or slot.host, cpu) for slot in slots for cpu in slot.cpus}
    if sum(slot.threads for slot in slots) > len(cpus):
        flags.append("oversubscribed")
    if max(Counter(gpu for slot in slots for gpu in slot.gpus).values(), default=0) > 1:
        flags.append("shared-device")
    return flags


def merged(slots: list[Slot], copies: int) -> list[Slot]:
    """One slot for each copy, with all that its ranks have."""
    each = len(slots) // copies
    return [
        replace(
            own[0],
            cpus=sorted({cpu for slot in own for cpu in slot.cpus}),
            gpus=list(dict.fromkeys(gpu for slot in own for gpu in slot.gpus)),
        )
        for own in (slots[first : first + each] for first in range(0, len(slots), each))
    ]


def gpu_at(machine: Machine, index: int) -> Gpu:
    for gpu in machine.gpus:
        if gpu.index == index and gpu.mig:
            raise UnsuitableError(
                f"GPU {index} is split by MIG, and a slice says nothing about the card; "
                "switch MIG off to measure it"
            )
        if gpu.index == index:
            return gpu
    raise UnsuitableError(f"there is no GPU {index}" if machine.gpus else no_gpu_reason(machine))


def no_gpu_reason(machine: Machine) -> str:
    return f"no usable GPU: {machine.gpu_problem}" if machine.gpu_problem else "no GPU was found"


def last_caches(machine: Machine) -> list[Cache]:
    level = max((cache.level for cache in machine.cpu.caches), default=0)
    return [cache for cache in machine.cpu.caches if cache.level == level]


def _candidate_cores(layout: Layout, machine: Machine) -> list[Core]:
    cores = [core for core in machine.usable_cores if layout.numa in (None, core.numa)]
    if not cores:
        raise UnsuitableError(f"NUMA node {layout.numa} has no core that this job may use")
    if layout.core is not None:
        cores = [replace(core, cpus=[layout.core]) for core in cores if layout.core in core.cpus]
        if not cores:
            raise UnsuitableError(f"this job may not use core {layout.core}")
    if layout.socket:
        cores = _on_socket(layout, machine, cores)
    return sorted(cores, key=lambda core: (core.socket, core.numa, core.cpus[0]))


def _on_socket(layout: Layout, machine: Machine, cores: list[Core]) -> list[Core]:
    sockets = {core.numa: core.socket for core in cores}
    near = layout.socket == "near"
    if len(set(sockets.values())) < 2 and not (near and layout.nodes == 1):
        raise UnsuitableError("near and far need two sockets")
    if layout.nodes == 1:
        return [core for core in cores if not near or core.socket == cores[0].socket]
    home = sockets.get(_first_adapter(machine).numa or 0)
    return [core for core in cores if (core.socket == home) == near]


def _first_adapter(machine: Machine) -> Nic:
    adapters = active_compute_ports(machine) or [n for n in machine.nics if n.active and n.routed]
    if not adapters or adapters[0].numa is None:
        raise UnsuitableError("the kernel does not say which socket the network adapter is on")
    return adapters[0]


def _cores_near(gpus: list[Gpu], cores: list[Core]) -> list[Core]:
    near = {cpu for gpu in gpus for cpu in gpu.near_cpus}
    return [core for core in cores if core.cpus[0] in near] or cores


def _split(cores: list[Core], parts: int) -> list[list[Core]]:
    """Neighbouring blocks of one size, spread evenly. With too few cores, some are shared."""
    size = max(1, len(cores) // parts)
    starts = (len(cores) * part // parts for part in range(parts))
    return [cores[start : start + size] for start in starts]


def _slot(
    machine: Machine, share: list[Core], threads: int | None, gpus: list[Gpu], rank: int
) -> Slot:
    ordered = _spread(share, machine) if threads and threads < len(share) else share
    # Second hardware threads come into use only when every core is taken.
    cpus = _round_robin([core.cpus for core in ordered])[: threads or len(share)]
    ports = nearest_ports(machine, gpus[0] if gpus else None, share[0].numa, rank)
    uuids = [gpu.uuid or "" for gpu in gpus]
    return Slot(
        machine.host,
        sorted(cpus),
        threads or len(share),
        uuids,
        [p.name for p in ports],
        machine.boot_id,
    )


def _spread(cores: list[Core], machine: Machine, depth: int = 0) -> list[Core]:
    """The cores, ordered so that any first few reach the most sockets, NUMA nodes and caches."""
    cache_of = {cpu: cache.cpus[0] for cache in last_caches(machine) for cpu in cache.cpus}
    domains = defaultdict(list)
    for core in cores:
        domains[(core.socket, core.numa, cache_of.get(core.cpus[0]))[depth]].append(core)
    return _round_robin(
        [_spread(part, machine, depth + 1) if depth < 2 else part for part in domains.values()]
    )


def _round_robin(lists: list[list[T]]) -> list[T]:
    return [item for layer in zip_longest(*lists) for item in layer if item is not None]
