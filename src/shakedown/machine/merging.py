"""One picture of a node from several partial descriptions of it."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from shakedown.machine import Gpu, Machine, Nic

# Where two disagree, the earlier is believed. dmidecode cannot tell how the kernel numbers cores.
_TRUST = ["probe", "nvidia-smi -q", "ibstat", "hwloc", "nvidia-smi topo", "dmidecode"]
LOG_SOURCE = " log"  # ends the source of what a benchmark's log names: the parts that it used


def is_from_logs(machine: Machine) -> bool:
    """Whether nothing but benchmarks' logs describes it."""
    return machine.source.split(",")[0].endswith(LOG_SOURCE)


def combine(newest_first: list[Machine]) -> Machine:
    """Each source's newest description fills in what the more trusted ones leave unknown."""
    by_source: dict[str, Machine] = {}
    for machine in newest_first:
        known = by_source.setdefault(_source(machine), machine)
        if (
            machine.source.endswith(LOG_SOURCE)
            and len(machine.gpus) > len(known.gpus)
            and known.gpus[:1] in ([], machine.gpus[:1])
        ):
            by_source[machine.source] = _filled(replace(known, gpus=[]), machine)
    combined, *others = sorted(by_source.values(), key=_distrust)
    for other in others:
        # The probe saw the devices that the results were measured on, even if it saw none.
        closed = combined.is_probed
        if is_from_logs(other):
            other = _as_far_as_it_applies(other, combined)  # noqa: PLW2901
        gpus = _gpus(combined.gpus, other.gpus, closed)
        renumbered = [gpu.index for gpu in gpus] != [gpu.index for gpu in other.gpus]
        combined = replace(
            _filled(combined, other),
            source=f"{combined.source}, {other.source}",
            gpus=gpus,
            nics=_nics(combined.nics, other.nics),
            links=combined.links if closed and renumbered else _links(combined, other),
        )
    return combined


def _as_far_as_it_applies(log: Machine, known: Machine) -> Machine:
    """A log's clocks and counts complete only other logs of the same model of GPU."""
    names = {gpu.name for gpu in (*known.gpus, *log.gpus)} - {None}
    if is_from_logs(known) and len(names) < 2:
        return log
    return replace(log, gpus=[Gpu(gpu.index, gpu.name) for gpu in log.gpus if gpu.name])


def _source(machine: Machine) -> str:
    return "probe" if machine.is_probed else machine.source


def _distrust(machine: Machine) -> tuple[int, int, str]:
    source = _source(machine)
    if source.endswith(LOG_SOURCE):
        return len(_TRUST) + 1, -len(machine.gpus), source
    return _TRUST.index(source) if source in _TRUST else len(_TRUST), 0, source


def _filled(known: Any, other: Any) -> Any:
    if is_dataclass(known) and is_dataclass(other) and not isinstance(known, type):
        names = (field.name for field in fields(known))
        merged = {name: _filled(getattr(known, name), getattr(other, name)) for name in names}
        return replace(known, **merged)
    return other if known in (None, "", [], {}) else known


def _gpus(known: list[Gpu], others: list[Gpu], closed: bool) -> list[Gpu]:
    if not known:
        return [] if closed else others
    pairs = ((gpu, _same_gpu(gpu, others, len(known)) or gpu) for gpu in known)
    # Another node's description can stand for this one's, but not for its serial numbers.
    return [
        _filled(gpu, other if gpu.uuid in (None, other.uuid) else replace(other, serial=None))
        for gpu, other in pairs
    ]


def _same_gpu(gpu: Gpu, others: list[Gpu], count: int) -> Gpu | None:
    for other in others:
        if gpu.pci_address and other.pci_address:
            if gpu.pci_address.lower()[-12:] == other.pci_address.lower()[-12:]:
                return other
        # Indices agree only when both descriptions saw all the GPUs.
        elif gpu.index == other.index and len(others) == count:
            return other
    return None


def _nics(known: list[Nic], others: list[Nic]) -> list[Nic]:
    by_name = {nic.name: nic for nic in known}
    for nic in others:
        by_name[nic.name] = _filled(by_name.get(nic.name, nic), nic)
    return list(by_name.values())


def _links(known: Machine, other: Machine) -> dict[str, dict[str, str]]:
    """The driver's own matrix is better than the one worked out from hwloc's tree."""
    if other.source == "nvidia-smi topo" and not known.is_probed:
        return other.links if len(known.gpus) in (0, len(other.gpus)) else known.links
    return known.links or other.links
