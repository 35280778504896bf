"""Which of a node's RDMA ports are the compute fabric, and not for storage or management."""

from collections import defaultdict

from shakedown.machine import Machine, Nic

# By these a site may have chosen ports for a library.
PORT_VARIABLES = ("UCX_NET_DEVICES", "NCCL_IB_HCA")


def ucx_name(port: str) -> str:
    """A port's name with its number, which `Nic.name` leaves out for an adapter's first."""
    return port if ":" in port else f"{port}:1"


def compute_ports(machine: Machine) -> list[Nic]:
    """The compute fabric's ports, up or down: as a run marked them, or else by their wiring."""
    ports = [nic for nic in machine.nics if nic.rdma]
    if any(nic.compute is not None for nic in ports):
        return [nic for nic in ports if nic.compute]
    return ports_by_wiring(machine)


def active_compute_ports(machine: Machine) -> list[Nic]:
    """The one list that UCX, NCCL and the network's ceiling all go by."""
    return [nic for nic in compute_ports(machine) if nic.active]


def rails_of(machine: Machine) -> dict[int, Nic]:
    """The compute ports by rail: as a run marked them, or else in the order of their slots."""
    ports = compute_ports(machine)
    marked = {nic.rail: nic for nic in ports if nic.rail is not None}
    ports.sort(key=lambda nic: (nic.pci_address or "", len(nic.name), nic.name))
    return dict(sorted(marked.items()) or enumerate(ports))


def ports_by_wiring(machine: Machine) -> list[Nic]:
    """The ports beside the GPUs, unless another network has more bandwidth than they have."""
    networks = defaultdict(list)
    for nic in machine.nics:
        if nic.rdma:
            beside = bool(_gpus_beside(machine, nic))
            # Each rail of a GPU fabric may be a subnet of its own.
            networks[nic.kind, beside, None if beside else nic.subnet].append(nic)
    candidates = [
        _rails_of(machine, ports) if beside else _fastest(ports)
        for (_, beside, _), ports in networks.items()
        if any(nic.active for nic in ports)
    ]

    def grade(ports: list[Nic]) -> tuple[float, bool, bool]:
        beside = bool(_gpus_beside(machine, ports[0]))
        # Several slow ports that no GPU is near are no match for one fast port.
        speed = sum(map(_speed, ports)) if beside else _speed(ports[0])
        return speed, ports[0].kind == "infiniband", beside

    best = max(candidates, key=lambda ports: (grade(ports), len(ports)), default=[])
    return _with_their_equals(machine, best) if _leaves_a_gpu_out(machine, best) else best


def _leaves_a_gpu_out(machine: Machine, ports: list[Nic]) -> bool:
    served = {gpu for nic in ports for gpu in _gpus_beside(machine, nic)}
    return 0 < len(served) < len(machine.gpus)


def _with_their_equals(machine: Machine, ports: list[Nic]) -> list[Nic]:
    """Where only some GPUs have a port beside them, the others use like ports further away."""
    like = {(nic.kind, nic.subnet, _speed(nic)) for nic in _fastest(ports)}
    return [
        nic
        for nic in machine.nics
        if nic in ports or (nic.rdma and (nic.kind, nic.subnet, _speed(nic)) in like)
    ]


def _gpus_beside(machine: Machine, nic: Nic) -> set[str]:
    """The GPUs that share a PCIe switch with the port."""
    return set(nic.switch_gpus) or {
        name
        for name, row in machine.links.items()
        if name.startswith("GPU") and row.get(nic.name) in ("PIX", "PXB")
    }


def _speed(nic: Nic) -> float:
    return (nic.speed_gbit or 0) if nic.active else 0


def _fastest(ports: list[Nic]) -> list[Nic]:
    active = [nic for nic in ports if nic.active]
    best = max(map(_speed, active), default=0)
    return [nic for nic in active if _speed(nic) == best]


def _rails_of(machine: Machine, ports: list[Nic]) -> list[Nic]:
    """The best port of each switch. One that is down or slow is a faulty rail, and still a rail."""
    models = {nic.model for nic in _fastest(ports)}
    switches = defaultdict(list)
    for nic in ports:
        if nic.model in models:
            switches[frozenset(_gpus_beside(machine, nic))].append(nic)
    best = {gpus: _fastest(own) or own for gpus, own in switches.items()}
    # A switch with a port to spare may hold a storage adapter, which its subnet gives away.
    subnets = {nic.subnet for gpus, own in best.items() if len(own) <= len(gpus) for nic in own}
    rails = [
        nic
        for gpus, own in best.items()
        for nic in (len(own) > len(gpus) and [n for n in own if n.subnet in subnets]) or own
    ]
    return [nic for nic in ports if nic in rails]
