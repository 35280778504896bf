"""Whether a node's memory modules fill its channels evenly."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from shakedown.analysis.dimensions import grouped, is_on_cpu
from shakedown.machine import DeclaredDimms, Dimm, Machine
from shakedown.model.dataset import Dataset

Balance = Literal["balanced", "near-balanced", "unbalanced", "unknown"]
DimmLayout = Literal[
    "channels-alike",
    "slots-alike",
    "divisible",
    "same-mix",
    "empty-channels",
    "unequal-channels",
    "unequal-sockets",
    "indivisible",
    "no-channels",
]
_BALANCE: dict[DimmLayout, Balance] = {
    "channels-alike": "balanced",
    "slots-alike": "balanced",
    "divisible": "balanced",
    "same-mix": "near-balanced",
    "no-channels": "unknown",
}


@dataclass(frozen=True)
class Population:
    layout: DimmLayout
    modules: tuple[tuple[int, float], ...]  # how many, and their GiB; if declared, GB or 0
    channels: int = 0
    empty_channels: int = 0
    declared: bool = False

    @property
    def balance(self) -> Balance:
        return _BALANCE.get(self.layout, "unbalanced")


def population_of(machine: Machine) -> Population | None:
    """How its modules are fitted, or None if they are not described."""
    sizes = Counter(dimm.size_bytes for dimm in machine.dimms if dimm.size_bytes)
    if not sizes:
        return _declared(machine.declared.dimms) if machine.declared.dimms else None
    modules = tuple((sizes[size], size / 2**30) for size in sorted(sizes))
    if not all(dimm.channel for dimm in machine.dimms):
        return Population(_layout_without_channels(machine.dimms), modules)
    contents = [
        tuple(sorted(dimm.size_bytes for dimm in slots if dimm.size_bytes))
        for slots in grouped(machine.dimms, lambda dimm: (dimm.socket, dimm.channel)).values()
    ]
    if empty := contents.count(()):
        return Population("empty-channels", modules, len(contents), empty)
    if len(set(contents)) > 1:
        return Population("unequal-channels", modules, len(contents))
    return Population("same-mix" if len(sizes) > 1 else "channels-alike", modules, len(contents))


def varied_on_purpose(dataset: Dataset, *, is_choice: bool) -> frozenset[str]:
    """The configurations of a declared experiment on memory modules.

    A label on their memory declares it, as does a study that chooses among three fittings or more.
    They have one kind of processor, measured bandwidths and a balanced one among them. A failed
    module shows otherwise: one node differs from its peers, or one socket from the other.
    """
    measured = {
        row.configuration: row.labels
        for row in dataset.results
        if "dimms" in row.definition.topics and is_on_cpu(row) and row.value
    }
    by_processor: dict[tuple[str | None, int], dict[str, Population]] = defaultdict(dict)
    for name in measured:
        nodes = dataset.machines_of(name)
        own = set(map(population_of, nodes))
        if len(own) == 1 and (population := own.pop()) and _has_like_sockets(nodes[0]):
            by_processor[nodes[0].cpu.model, nodes[0].cpu.sockets][name] = population
    return frozenset(
        name
        for group in by_processor.values()
        if (fittings := len(set(group.values()))) > 1
        if any(one.balance == "balanced" for one in group.values())
        for name in group
        if (is_choice and fittings > 2) or any("dimm" in key.lower() for key in measured[name])
    )


def _has_like_sockets(machine: Machine) -> bool:
    sockets = grouped(machine.dimms, lambda dimm: dimm.socket).values()
    return len({sum(dimm.size_bytes for dimm in socket) for socket in sockets} - {0}) < 2


def _layout_without_channels(slots: list[Dimm]) -> DimmLayout:
    if len({dimm.size_bytes for dimm in slots}) == 1:
        return "slots-alike"
    sockets = grouped(slots, lambda dimm: dimm.socket).values()
    amounts = {sum(dimm.size_bytes for dimm in socket) for socket in sockets}
    return "unequal-sockets" if len(amounts) > 1 else "no-channels"


def _declared(dimms: DeclaredDimms) -> Population:
    layout: DimmLayout = "indivisible" if dimms.count % dimms.channels else "divisible"
    return Population(layout, ((dimms.count, dimms.size_gb or 0),), dimms.channels, declared=True)
