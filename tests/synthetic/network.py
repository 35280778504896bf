"""A latency-and-bandwidth model of the road that a case's messages take."""

import math
from dataclasses import dataclass
from itertools import combinations

from shakedown.analysis.topology import path_between
from shakedown.machine.fabric import active_compute_ports

_LIBRARIES = {"openmpi": "Open MPI", "mpich": "MPICH", "site": "the site's MPI"}
_OVERHEAD = {"openmpi": 1.0, "mpich": 1.15, "site": 0.9}
LINK_GBS = {"NV6": 132, "PIX": 52, "PHB": 44, "SYS": 24}  # between two GPUs; SYS is by the host


@dataclass(frozen=True)
class Road:
    latency_us: float
    gbs: float
    notes: dict  # as the ranks would report it

    def seconds(self, size):
        return self.latency_us * 1e-6 + size / self.gbs / 1e9


def road_of(case, size=0):
    layout, stack, variant, settings = (
        case.layout,
        case.group.toolchain.mpi,
        case.variant,
        case.settings,
    )
    if stack is None or layout.ranks == 1:
        return Road(0, math.inf, {})
    ports = [port.name for port in active_compute_ports(case.node)][: variant.rails or 1]
    carrier = case.benchmark.parallel_in(settings)
    gloo = carrier == "nccl" and not layout.gpus
    tcp = gloo or variant.transport == "tcp" or (layout.nodes > 1 and not ports)
    if layout.nodes == 1:
        latency, gbs = (8, 6) if tcp else (0.4, 40)
        notes = {"transport": "tcp:lo" if tcp else "shm"}
    elif tcp:
        latency, gbs, notes = 28, 2.9, {"transport": "tcp:eth0", "fabric": "ethernet"}
    else:
        latency, gbs = 1.5, 24 * len(ports)
        notes = {"transport": f"rdma:{'+'.join(ports)}", "fabric": "infiniband"}
    if layout.gpus:
        staged = variant.cuda_aware is False or settings.get("buffer") == "staged"
        notes["gpu_route"] = "staged" if staged else "direct"
        piped = variant.gpudirect is False or size > (variant.gpudirect_threshold or math.inf)
        if layout.nodes > 1 and (staged or piped or tcp):
            latency, gbs = latency + (9 if staged else 14), gbs * 0.62
        else:
            latency += 3 if variant.gdrcopy is False else 0.8
    if settings.get("socket") == "far":
        latency, gbs = latency + 0.5, gbs * (0.2 if layout.gpus and layout.nodes > 1 else 0.74)
    if gloo:
        return Road(latency, gbs, notes | {"collectives": "gloo"})
    if carrier == "nccl":
        pairs = combinations({index for own in layout.gpus for index in own}, 2)
        gbs = min([gbs, *(LINK_GBS[path_between(case.node, *pair)] for pair in pairs)])
        return Road(latency + 4, gbs, {"nccl": "synthetic", "transport": notes["transport"]})
    return Road(latency * _OVERHEAD[stack], gbs, notes | {"mpi": _LIBRARIES[stack]})


@dataclass(frozen=True)
class Step:
    """One step of a program that divides a box among its ranks. Times are in seconds."""

    computing: float
    halos: float = 0
    sums: float = 0
    message_bytes: int = 0

    @property
    def seconds(self):
        return self.computing + self.halos + self.sums


def step_of(case, items, speed, *, exchanges=1, floor=0.0):
    """`speed` is one rank's, in items a second, and `floor` the time of an empty step."""
    layout = case.layout
    each = items / layout.ranks
    computing = floor + each / speed
    if layout.ranks == 1:
        return Step(computing)
    size = int(40 * each ** (2 / 3))
    road = road_of(case, size)
    sharing = layout.ranks_per_node ** (2 / 3) if layout.nodes > 1 else 1
    halos = exchanges * min(6, 2 * math.log2(layout.ranks)) * road.seconds(size * sharing)
    return Step(computing, halos, exchanges * math.log2(layout.ranks) * road.seconds(8), size)
