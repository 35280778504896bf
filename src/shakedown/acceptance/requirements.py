"""What a clause can ask of the machine itself, in the words of a tender."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.acceptance.limits import Bound, Limit, limit_of, number_and_unit, unsigned
from shakedown.acceptance.quorum import Quorum, quorum_of
from shakedown.core.errors import InputError, suggest
from shakedown.core.units import parse_number
from shakedown.core.wording import listing

Form = Literal["count", "bytes", "rate", "version", "model", "share", "state"]

# By subject and fact: the form of its limit, and its other names.
FACTS: dict[str, dict[str, tuple[Form, str]]] = {
    "inventory": {
        "nodes": ("count", "servers"),
        "GPUs": ("count", "accelerators"),
        "GPU model": ("model", "GPU type, GPU name"),
        "GPU memory": ("bytes", "HBM, VRAM"),
        "ports": ("count", "network ports, InfiniBand ports, RDMA ports, compute ports"),
        "port speed": ("rate", "port rate, link speed, link rate"),
        "CPU model": ("model", "CPU type, processor model"),
        "CPUs": ("count", "sockets, processors"),
        "cores": ("count", "CPU cores"),
        "memory": ("bytes", "RAM, host memory, main memory, system memory"),
        "driver": ("version", "GPU driver, NVIDIA driver"),
        "CUDA": ("version", "CUDA driver"),
        "VBIOS": ("version", "GPU firmware"),
        "port firmware": ("version", "adapter firmware, NIC firmware, HCA firmware"),
        "BIOS": ("version", ""),
        "kernel": ("version", ""),
        "OS": ("model", "operating system"),
    },
    "counters": {
        "Xid events": ("count", "Xids, Xid errors"),
        "ECC errors": ("count", "ECC, GPU ECC errors"),
        "uncorrectable ECC errors": ("count", "uncorrectable ECC, uncorrected ECC errors"),
        "remapped rows": ("count", ""),
        "PCIe replays": ("count", ""),
        "NVLink errors": ("count", ""),
        "throttling": ("count", "throttling events"),
        "link drops": ("count", "link flaps, link downed"),
        "port errors": ("count", "link errors"),
        "memory errors": ("count", "EDAC, EDAC errors, DIMM errors"),
        "uncorrectable memory errors": ("count", ""),
    },
    "errors": {
        "failed launches": ("count", "failures, failed tests, failed runs, failed jobs, crashes"),
        "faults": ("count", "hardware faults"),
    },
    "coverage": {"nodes": ("share", "servers"), "GPUs": ("share", ""), "ports": ("share", "")},
    "health": {"verdict": ("state", "status"), "references": ("state", "known-good values")},
}
SAME = "same"  # on every node
_STATES = {"verdict": "healthy", "references": "all"}
_FILLERS = re.compile(r"(?i)\b(number of|(per|each|every|a) (node|server)|count|version|tested)\b")
_NOUNS = re.compile(r"(?i)^[x×*](?![a-z])|\b(gpu|port|core|event|error)s?\b|\b(of|at|each)\b")
_NONE = ("none", "no", "zero", "nil")
_GBIT = {"edr": 100, "hdr100": 100, "hdr": 200, "ndr200": 200, "ndr": 400, "xdr": 800}
_RATE = re.compile(r"(?i)([\d.,]+) ?(g|gb|gbe|gbps|gb/s|gbits?(/s)?|)")
_FABRIC = re.compile(r"(?i)\b(infiniband|ib|ethernet|roce)\b")


@dataclass(frozen=True)
class Requirement:
    subject: str
    fact: str
    form: Form
    text: str  # the limit, for the reader
    limit: Limit | None = None  # of a count, bytes or a rate
    part: str = ""  # only GPUs of this model, or ports of this rate, count
    choices: tuple[str, ...] = ()  # of a model or a version
    versions: tuple[str | None, str | None] = (None, None)  # the oldest and the newest
    quorum: Quorum | None = None  # of a share

    def __str__(self) -> str:
        return self.text


def fact_named(subject: object, metric: object) -> tuple[str, str, Form] | None:
    """The subject, fact and form that a clause names, or None if it is about a benchmark."""
    if not (known := next((name for name in FACTS if _key(name) == _key(str(subject))), None)):
        return None
    for fact, (form, others) in FACTS[known].items():
        if _key(str(metric)) in map(_key, filter(None, [fact, *others.split(", ")])):
            return known, fact, form
    raise InputError(f"{known} has no '{metric}'; {suggest(str(metric), FACTS[known])}")


def requirement_of(
    named: tuple[str, str, Form], ends: tuple[Bound, Bound], unit: str, part: str
) -> Requirement:
    """`ends` are the same for an exact value. `part` is from a column for the model or rate."""
    blank, low = Requirement(*named, ""), ends[0]
    if part and (blank.subject, blank.fact) not in (("inventory", "GPUs"), ("inventory", "ports")):
        raise InputError("a model or a speed goes with the inventory of GPUs or of ports")
    if blank.form == "count":
        return _count(blank, ends, unit, part)
    if blank.form in ("bytes", "rate"):
        return _amount(blank, ends, unit)
    if blank.form == "share":
        if low is None:
            raise InputError("coverage needs a min, such as all, 95% or 31 of 32")
        written = f"{low:g}" if isinstance(low, float) else low
        quorum = quorum_of(f"{written} {unit.replace('count', '')}", blank.fact.lower()[:-1])
        return replace(blank, text=str(quorum), quorum=quorum)
    return _words(blank, *(None if end is None else _text(end) for end in ends))


def port_rate(written: str) -> float:
    """The Gb/s of "NDR", "400G" or "400 Gb/s"."""
    text = _FABRIC.sub("", written).strip(" ()")
    words = text.replace("(", " ").split()
    named = [_GBIT[word.lower()] for word in words if word.lower() in _GBIT]
    rest = " ".join(word for word in words if word.lower() not in _GBIT).strip(" ,)")
    if "GB/s" not in rest and (found := _RATE.fullmatch(rest)):
        return parse_number(found[1])
    if rest or len(named) != 1:
        raise InputError(f"'{written}' is not a port's speed, such as 400 Gb/s or NDR")
    return named[0]


def count_and_part(written: float | str) -> tuple[float, str]:
    """The 8 and the model of "8 x H100 SXM"."""
    if not isinstance(written, str):
        return written, ""
    if written.strip().lower() in _NONE:
        return 0, ""
    number, rest = number_and_unit("min", written)
    return parse_number(number), _part(rest)


def _part(text: str) -> str:
    return " ".join(_NOUNS.sub("", _FILLERS.sub("", text).strip()).split())


def _key(name: str) -> str:
    text = unicodedata.normalize("NFKC", name).lower().replace("_", " ")
    words = re.findall(r"[a-z0-9]+", _FILLERS.sub("", text))
    return "".join(re.sub(r"(?<=[hs])es$|s$", "", word) for word in words)


def _text(end: float | str) -> str:
    return f"{end:.15g}" if isinstance(end, float) else end.strip()


def _count(blank: Requirement, ends: tuple[Bound, Bound], unit: str, part: str) -> Requirement:
    low, high = (None if end is None else count_and_part(end) for end in ends)
    parts = [_part(unit), part, *(end[1] for end in (low, high) if end)]
    parts = list(dict.fromkeys(one for one in parts if _key(one) not in ("", _key(blank.fact))))
    limit = limit_of(low[0] if low else None, high[0] if high else None, "")
    if any(end < 0 or end % 1 for end in (limit.low or 0, limit.high or 0)):
        raise InputError(f"{blank.fact} are counted in whole numbers")
    if len(parts) > (blank.fact in ("GPUs", "ports")):
        raise InputError(f"a count of {blank.fact} cannot be in '{' and '.join(parts)}'")
    if blank.subject != "inventory" and (limit.high is None or limit.low):
        raise InputError(f"{blank.fact} need a max, such as 0, and no min")
    if parts and blank.fact == "ports":
        parts = [f"{port_rate(parts[0]):g} Gb/s"]
    return replace(blank, text=" × ".join([str(limit), *parts]), limit=limit, part="".join(parts))


def _amount(blank: Requirement, ends: tuple[Bound, Bound], unit: str) -> Requirement:
    if blank.form == "rate":
        low, high = (None if end is None else port_rate(f"{_text(end)} {unit}") for end in ends)
        limit = limit_of(low, high, "Gb/s")
    else:
        limit = limit_of(*ends, _FILLERS.sub("", unit))
        if not re.fullmatch(r"(?i)[mgt]i?b(ytes?)?", limit.unit):
            raise InputError(f"{blank.fact} needs a unit such as GB or TB")
    return replace(blank, text=str(limit), limit=limit)


def _words(blank: Requirement, low: str | None, high: str | None) -> Requirement:
    if blank.form == "state":
        if (low or high or "").lower() not in (state := _STATES[blank.fact], "yes", "pass"):
            raise InputError(f"the {blank.fact} can only be required to equal '{state}'")
        return replace(blank, text=state)
    if low and low == high:
        choices = [word.strip() for word in re.split(r"\||, | or ", low) if word.strip()]
        if re.fullmatch(r"(?i)(the )?(same|identical)( on (all|every) nodes?)?", low):
            choices = [SAME]
        if not choices or not all(re.search(r"[^\W_]", word) for word in choices):
            raise InputError(f"'{low}' names no {blank.fact}")
        text = listing(choices).replace(" and ", " or ")
        return replace(blank, text=text, choices=tuple(choices))
    low, high = (end and unsigned(name, end) for name, end in (("min", low), ("max", high)))
    if blank.form == "model" or not all(re.search(r"\d", end) for end in (low, high) if end):
        raise InputError(f"write the {blank.fact} under equals; only a version has a min or max")
    text = f"{low} to {high}" if low and high else f"≥ {low}" if low else f"≤ {high}"
    return replace(blank, text=text, versions=(low, high))
