"""Which of a job's RDMA ports are the compute fabric, and which of those each rank gets."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from shakedown.config.site import Site
from shakedown.machine import Gpu, Machine, Nic
from shakedown.machine.fabric import (
    PORT_VARIABLES,
    active_compute_ports,
    ports_by_wiring,
    rails_of,
    ucx_name,
)

# nvidia-smi's names for a path between devices, shortest first.
PATHS = ["PIX", "PXB", "PHB", "NODE", "SYS"]


def with_compute_ports(machines: list[Machine], site: Site) -> list[Machine]:
    """The nodes with each RDMA port marked, and with the site's port variables that apply."""
    marked = [_marked(machine, site) for machine in machines]
    # Where the site's variables differ from node to node, so may the ports.
    alike = all(each.port_variables == marked[0].port_variables for each in marked)
    return _with_rails(_agreed(marked) if alike and not site.mpi.ports else marked)


def _marked(machine: Machine, site: Site) -> Machine:
    from_site = {name: site.env[name] for name in PORT_VARIABLES if name in site.env}
    if site.mpi.ports:
        variables = from_site  # the site file comes before what a node's shell happens to export
        chosen = _named(machine, site.mpi.ports)
    else:
        variables = machine.port_variables | from_site
        chosen = _by_variables(machine, variables)
    nics = [
        replace(nic, compute=nic in chosen, rail=None) if nic.rdma else nic for nic in machine.nics
    ]
    return replace(machine, nics=nics, port_variables=variables)


def _named(machine: Machine, names: list[str]) -> list[Nic]:
    wanted = set(map(ucx_name, names))
    return [nic for nic in machine.nics if nic.rdma and ucx_name(nic.name) in wanted]


def _by_variables(machine: Machine, variables: Mapping[str, str]) -> list[Nic]:
    if chosen := _by_nccl_ib_hca(machine, variables.get("NCCL_IB_HCA", "")):
        return chosen
    wired = ports_by_wiring(machine)
    for_ucx = _named(machine, variables.get("UCX_NET_DEVICES", "").split(","))
    # Sites often give UCX one rail of many, which says nothing against the others.
    return wired if all(nic in wired for nic in for_ucx) else for_ucx


def _by_nccl_ib_hca(machine: Machine, value: str) -> list[Nic]:
    """The ports that it names. Among those that it merely allows, the wiring decides."""
    excludes, value = value.startswith("^"), value.removeprefix("^")
    exact, value = value.startswith("="), value.removeprefix("=")
    entries = [[*entry.split(":"), ""][:2] for entry in value.split(",") if entry]
    if not entries:
        return []
    names = [f"{adapter}:{number or 1}" for adapter, number in entries]
    if not excludes and (named := _named(machine, names)):
        return named

    def matches(nic: Nic) -> bool:
        own, own_number = ucx_name(nic.name).split(":")[:2]
        return any(
            (own == adapter if exact else own.startswith(adapter)) and number in ("", own_number)
            for adapter, number in entries
        )

    allowed = [nic for nic in machine.nics if matches(nic) != excludes]
    return ports_by_wiring(replace(machine, nics=allowed))


def _slot(nic: Nic) -> tuple[str | None, ...]:
    # Not by name where there is an address: a lost adapter renumbers those after it.
    return nic.model, nic.pci_address or nic.name, ucx_name(nic.name).split(":")[1]


def _with_rails(machines: list[Machine]) -> list[Machine]:
    """The nodes with their compute ports numbered. One that has lost an adapter keeps the gap."""
    ports = [list(rails_of(machine).values()) for machine in machines]
    layouts = Counter(tuple(map(_slot, own)) for own in ports)
    usual = max(layouts, key=lambda slots: (len(slots), layouts[slots]), default=())

    def numbered(machine: Machine, own: list[Nic]) -> Machine:
        is_part = all(_slot(nic) in usual for nic in own)
        rails = {nic.name: usual.index(_slot(nic)) if is_part else n for n, nic in enumerate(own)}
        nics = [replace(nic, rail=rails.get(nic.name)) if nic.rdma else nic for nic in machine.nics]
        return replace(machine, nics=nics)

    return list(map(numbered, machines, ports))


def _agreed(machines: list[Machine]) -> list[Machine]:
    """The nodes with their ports marked by vote, as a dead or slow port may mislead one node."""

    def bandwidth(machine: Machine) -> float:
        return sum(nic.speed_gbit or 0 for nic in machine.nics if nic.rdma and nic.active)

    votes: dict[tuple[str | None, ...], Counter[bool | None]] = {}
    for machine in sorted(machines, key=bandwidth, reverse=True):  # a tie goes to the first
        for nic in (each for each in machine.nics if each.rdma):
            votes.setdefault(_slot(nic), Counter())[nic.compute] += 1

    def overruled(nic: Nic) -> Nic:
        return replace(nic, compute=votes[_slot(nic)].most_common(1)[0][0]) if nic.rdma else nic

    return [replace(machine, nics=list(map(overruled, machine.nics))) for machine in machines]


def nearest_ports(machine: Machine, gpu: Gpu | None, numa: int, turn: int) -> list[Nic]:
    """The compute ports, nearest first. Ranks take turns among equally near ones."""
    ports = active_compute_ports(machine)
    ranked = sorted(ports, key=lambda nic: _distance(machine, gpu, numa, nic))
    distances = [_distance(machine, gpu, numa, nic) for nic in ranked]
    tied = distances.count(distances[0]) if ranked else 1
    return ranked[turn % tied : tied] + ranked[: turn % tied] + ranked[tied:]


def nearest_gpu(machine: Machine, rail: int) -> Gpu:
    """The GPU nearest to the rail's port. Rails take turns among equally near ones."""
    port = rails_of(machine).get(rail)
    far = [_distance(machine, gpu, gpu.numa or 0, port) if port else 0 for gpu in machine.gpus]
    nearest = [gpu for gpu, own in zip(machine.gpus, far, strict=True) if own == min(far)]
    return nearest[rail % len(nearest)]


def is_beside(machine: Machine, gpu: Gpu, port: Nic) -> bool:
    """Whether the two share a PCIe switch, so that GPUDirect RDMA passes no processor."""
    return _distance(machine, gpu, gpu.numa or 0, port) <= PATHS.index("PXB")


def port_variables(machine: Machine, ports: list[str], rails: int | None) -> dict[str, str]:
    """The variables of a rank with these ports: UCX gets the first, and NCCL picks its own.

    The site's own values stand, unless the case is about which ports are used.
    """
    if not ports:
        return machine.port_variables
    ours = {
        "UCX_NET_DEVICES": ",".join(map(ucx_name, ports[: rails or 1])),
        "NCCL_IB_HCA": "=" + ",".join(map(ucx_name, ports[:rails] if rails else sorted(ports))),
    }
    is_confined = rails or len(ports) < len(active_compute_ports(machine))
    return ours if is_confined else ours | machine.port_variables


def _distance(machine: Machine, gpu: Gpu | None, numa: int, nic: Nic) -> int:
    path = machine.links.get(f"GPU{gpu.index}", {}).get(nic.name) if gpu else None
    if path not in PATHS and gpu and gpu.pci_address in nic.switch_gpus:
        path = "PXB"
    if path not in PATHS:
        path = "NODE" if nic.numa in (None, numa) else "SYS"
    return PATHS.index(path)
