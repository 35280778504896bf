"""Which socket and channel a memory slot belongs to, from the name that its maker gave it."""

import re
from collections import Counter
from dataclasses import replace

from shakedown.machine import Cpu, Dimm
from shakedown.parsers.text import count, word

# Memory channels a socket, by the model number of Intel's family 6.
_XEON_CHANNELS = {
    **dict.fromkeys([26, 44], 3),
    **dict.fromkeys([45, 62, 63, 79], 4),
    85: 6,
    **dict.fromkeys([106, 143, 207], 8),
}
_DELL = r"^(?:DIMM[_. ]?(?:Socket\.)?)?([A-H])(\d\d?)$"
_HPE = r"(?i)^(?:PROC|CPU) ?\d+ DIMM ?(\d\d?)[A-Z]?$"
_SOCKET = r"(?i)(?:^|[^A-Z])(?:PROC|CPU|SOCKET|NODE|P)[ _]?(\d\d?)"


def place(slots: list[tuple[Dimm, str]], cpu: Cpu, maker: str) -> list[Dimm]:
    """Each slot comes with its bank locator. A channel stays unknown unless a rule gives it."""
    names = [dimm.slot for dimm, _ in slots]
    # Dell's letter is the socket; on other boards the same names count channels.
    numbered = [re.match(_DELL, name) for name in names]
    highest = max((int(match[2]) for match in numbered if match), default=0)
    if all(numbered) and ("dell" in maker.lower() or highest > 3):
        dimms = [
            replace(dimm, socket=ord(match[1]) - ord("A"))
            for (dimm, _), match in zip(slots, numbered, strict=True)
            if match
        ]
        return _by_number(dimms, cpu, r"(\d+)$", adjacent=False)
    labels = [count(_SOCKET, dimm.slot) for dimm, _ in slots]
    if None in labels:
        labels = [count(_SOCKET, bank) for _, bank in slots]
    sockets = sorted({label for label in labels if label is not None})
    unlabelled = 0 if cpu.sockets == 1 else None
    dimms = [
        replace(
            dimm,
            socket=unlabelled if label is None else sockets.index(label),
            channel=_named_channel(dimm.slot, bank),
        )
        for (dimm, bank), label in zip(slots, labels, strict=True)
    ]
    if all(re.match(_HPE, name) for name in names) and re.match("(?i)hp|$", maker):
        return _by_number(dimms, cpu, _HPE, adjacent=True)
    return dimms


def _named_channel(slot: str, bank: str) -> str | None:
    letter = word(r"DIMM[_ -]?([A-X])\d?$|(?:^|[_ -])([A-X])\d$", slot)
    named = re.search(r"(?i)(?:(Controller\d)\W)?Ch(?:annel|an)[_ ]?(\w\d?)", f"{slot} {bank}")
    return letter or (named and "-".join(filter(None, named.groups())))


def _by_number(dimms: list[Dimm], cpu: Cpu, pattern: str, *, adjacent: bool) -> list[Dimm]:
    """HPE numbers a channel's slots one after another; Dell numbers every first slot first."""
    slots = max(Counter(dimm.socket for dimm in dimms).values())
    channels = _channels(cpu, slots, dimms)
    if not channels or (adjacent and slots % channels):
        return dimms
    placed = []
    for dimm in dimms:
        position = (count(pattern, dimm.slot) or 1) - 1
        channel = position // (slots // channels) if adjacent else position % channels
        placed.append(replace(dimm, channel=str(channel)))
    return placed


def _channels(cpu: Cpu, slots: int, dimms: list[Dimm]) -> int | None:
    if series := word(r"EPYC ([79])\w{3}", cpu.model or ""):
        return 8 if series == "7" else 12
    if cpu.model:
        is_xeon = "Xeon" in cpu.model and cpu.family == 6
        return _XEON_CHANNELS.get(cpu.model_number or 0) if is_xeon else None
    # Without the processor, as from `dmidecode -t memory`: the layouts that only one design has.
    fitted = [dimm for dimm in dimms if dimm.size_bytes]
    kinds = {dimm.kind for dimm in fitted}
    fastest = max((dimm.speed_mts or 0 for dimm in fitted), default=0)
    if slots == 12 and kinds == {"DDR4"} and fastest > 2400:
        return 6
    if slots == 12 and kinds == {"DDR5"}:
        return 12
    return 8 if slots == 16 and kinds <= {"DDR4", "DDR5"} else None
