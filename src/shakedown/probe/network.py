"""Network interfaces and RDMA ports."""

from dataclasses import replace
from pathlib import Path

from shakedown.machine import Nic
from shakedown.probe import sysfs

_KINDS = {1: "ethernet", 32: "ipoib"}  # ARPHRD_ETHER and ARPHRD_INFINIBAND


def probe_nics(root: Path) -> list[Nic]:
    routes = (sysfs.text(root / "proc/net/route") or "").splitlines()[1:]
    routed = {line.split()[0] for line in routes}
    interfaces = [_interface(folder) for folder in sorted(root.glob("sys/class/net/*"))]
    ports = [_rdma_port(port) for port in sorted(root.glob("sys/class/infiniband/*/ports/*"))]
    return [replace(nic, routed=nic.name in routed) for nic in interfaces if nic] + ports


def probe_rdma_drivers(root: Path) -> list[str]:
    modules = ["nvidia_peermem", "nv_peer_mem", "gdrdrv"]
    loaded = [name for name in modules if (root / "sys/module" / name).exists()]
    is_open = "Open Kernel Module" in (sysfs.text(root / "proc/driver/nvidia/version") or "")
    return loaded + (["dma-buf"] if is_open else [])


def _interface(folder: Path) -> Nic | None:
    kind = _KINDS.get(sysfs.integer(folder / "type") or 0)
    active = sysfs.text(folder / "operstate") in ("up", "unknown")
    is_hardware = (folder / "device").exists()
    # A bridge over an adapter holds its address. Any other is for containers and guests.
    is_internal = (folder / "bridge").exists() and not any(folder.glob("lower_*/device"))
    if kind is None or not (is_hardware or active) or is_internal:
        return None
    megabits = sysfs.integer(folder / "speed") if is_hardware else None
    return _nic(folder, folder.name, kind, active, megabits and megabits / 1000, rdma=False)


def _rdma_port(port: Path) -> Nic:
    adapter = port.parents[1]
    name = adapter.name if port.name == "1" else f"{adapter.name}:{port.name}"
    kind = "roce" if sysfs.text(port / "link_layer") == "Ethernet" else "infiniband"
    active = (sysfs.text(port / "state") or "").endswith(": ACTIVE")
    return _nic(adapter, name, kind, active, sysfs.quantity(sysfs.text(port / "rate")), rdma=True)


def _nic(
    folder: Path, name: str, kind: str, active: bool, gigabits: float | None, *, rdma: bool
) -> Nic:
    device = sysfs.fields(folder / "device/uevent", "=")
    numa = sysfs.integer(folder / "device/numa_node")
    driver, address = device.get("DRIVER"), device.get("PCI_SLOT_NAME")
    return Nic(name, kind, rdma, active, gigabits, driver, address, numa)
