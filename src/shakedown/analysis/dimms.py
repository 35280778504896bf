"""Whether a node's memory modules fill its channels evenly."""

from dataclasses import dataclass
from typing import Literal

from shakedown.analysis.coordinates import grouped
from shakedown.analysis.wording import counted, digits, listing
from shakedown.machine import DeclaredDimms, Dimm, Machine

Balance = Literal["balanced", "near-balanced", "unbalanced", "unknown"]


@dataclass(frozen=True)
class Population:
    balance: Balance
    modules: str
    why: str
    declared: bool = False


def population_of(machine: Machine) -> Population | None:
    """Balanced: every channel holds the same, of one size. Near-balanced: the same mix of sizes.

    Empty channels, or channels of unequal content, are unbalanced.
    """
    fitted = [dimm for dimm in machine.dimms if dimm.size_bytes]
    if not fitted:
        return _declared(machine.declared.dimms) if machine.declared.dimms else None
    sizes = grouped(fitted, lambda dimm: dimm.size_bytes)
    modules = listing(f"{len(sizes[one])} × {digits(one / 2**30)} GiB" for one in sorted(sizes))
    if not all(dimm.channel for dimm in machine.dimms):
        return _without_channels(machine.dimms, modules)
    contents = [
        tuple(sorted(dimm.size_bytes for dimm in slots if dimm.size_bytes))
        for slots in grouped(machine.dimms, lambda dimm: (dimm.socket, dimm.channel)).values()
    ]
    if empty := contents.count(()):
        verb = "is" if empty == 1 else "are"
        return Population(
            "unbalanced", modules, f"{empty} of {len(contents)} channels {verb} empty"
        )
    if len(set(contents)) > 1:
        return Population("unbalanced", modules, "the channels hold different amounts of memory")
    if len(sizes) > 1:
        why = f"all {len(contents)} channels hold the same mix of sizes"
        return Population("near-balanced", modules, why)
    return Population("balanced", modules, f"all {len(contents)} channels are filled alike")


def _without_channels(slots: list[Dimm], modules: str) -> Population:
    if len({dimm.size_bytes for dimm in slots}) == 1:
        return Population("balanced", modules, "every slot is filled alike")
    sockets = grouped(slots, lambda dimm: dimm.socket).values()
    if len({sum(dimm.size_bytes for dimm in socket) for socket in sockets}) > 1:
        return Population("unbalanced", modules, "the sockets hold different amounts of memory")
    return Population("unknown", modules, "the description does not give each slot's channel")


def _declared(dimms: DeclaredDimms) -> Population:
    modules = (
        f"{dimms.count} × {dimms.size_gb:g} GB" if dimms.size_gb else counted(dimms.count, "module")
    )
    if dimms.count % dimms.channels == 0:
        return Population("balanced", modules, f"they divide among {dimms.channels} channels", True)
    why = f"they cannot fill {dimms.channels} channels alike"
    return Population("unbalanced", modules, why, declared=True)
