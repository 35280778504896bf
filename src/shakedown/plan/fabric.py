"""A node's adapters: which carry the fast traffic, and which are nearest to a rank."""

from shakedown.machine import Gpu, Machine, Nic

# nvidia-smi's names for a path between devices, shortest first.
PATHS = ["PIX", "PXB", "PHB", "NODE", "SYS"]


def fast_ports(machine: Machine) -> list[Nic]:
    """The active RDMA ports of the best kind; slower ones are for storage or management."""

    def grade(nic: Nic) -> tuple[float, bool]:
        return nic.speed_gbit or 0, nic.kind == "infiniband"

    active = [nic for nic in machine.nics if nic.rdma and nic.active]
    best = max(map(grade, active), default=None)
    return [nic for nic in active if grade(nic) == best]


def nearest_ports(machine: Machine, gpu: Gpu | None, numa: int, turn: int) -> list[Nic]:
    """Nearest first. Among equally near ones, ranks take turns, so that they share the load."""
    ports = fast_ports(machine)
    ranked = sorted(ports, key=lambda nic: _distance(machine, gpu, numa, nic))
    distances = [_distance(machine, gpu, numa, nic) for nic in ranked]
    tied = distances.count(distances[0]) if ranked else 1
    return ranked[turn % tied : tied] + ranked[: turn % tied] + ranked[tied:]


def ucx_name(port: str) -> str:
    return port if ":" in port else f"{port}:1"


def _distance(machine: Machine, gpu: Gpu | None, numa: int, nic: Nic) -> int:
    path = machine.links.get(f"GPU{gpu.index}", {}).get(nic.name) if gpu else None
    if path not in PATHS:
        path = "NODE" if nic.numa in (None, numa) else "SYS"
    return PATHS.index(path)
