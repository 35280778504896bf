"""Numbers and units as people write them, and the one unit that each quantity is stored in."""

import functools
import math
import re
import unicodedata
from decimal import Decimal
from typing import Literal

from shakedown.core.errors import InputError

DecimalMark = Literal["point", "comma"]
IMPOSSIBLY_LARGE = 1e100  # no result is, and sums and squares of smaller ones stay finite

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5, "e": 6}
_PREFIX_WORDS = {"kilo": "k", "mega": "M", "giga": "G", "tera": "T", "peta": "P", "exa": "E"}
_PER_SECOND = r"/(?:s|secs?|seconds?)"
_BYTES = re.compile(rf"([kmgtp]?)(i?)(b|bytes?|bits?)({_PER_SECOND}|ps)?", re.I)
_FLOPS = re.compile(rf"([kmgtpe]?)flops?(?:{_PER_SECOND})?|([mgtp])f(?:{_PER_SECOND})?", re.I)
_ELECTRIC = re.compile(r"([kmgu]?)(w|watts?|j|joules?|wh|watt-?hours?)", re.I)
_COUNTED = re.compile(rf"([kmg]?)([a-z_-]+?)s?{_PER_SECOND}", re.I)
_THINGS = {
    **dict.fromkeys(["step", "timestep", "time-step"], "steps/s"),
    **dict.fromkeys(["atom-step", "atomstep", "atom-timestep", "atom_step"], "atom-steps/s"),
    **dict.fromkeys(["image", "img"], "images/s"),
    **dict.fromkeys(["message", "msg"], "messages/s"),
    "option": "options/s",
    **dict.fromkeys(["token", "tok"], "tokens/s"),
    "interaction": "interactions/s",
}
_SPELLED_OUT = {
    spelling: (Decimal(factor), unit)
    for factor, unit, spellings in [
        ("0.001", "us", "ns nsec nsecs nanosecond nanoseconds"),
        ("1", "us", "us usec usecs microsecond microseconds"),
        ("0.001", "s", "ms msec msecs millisecond milliseconds"),
        ("1", "s", "s sec secs second seconds"),
        ("60", "s", "min mins minute minutes"),
        ("3600", "s", "h hr hrs hour hours"),
        ("1", "steps/s", "tps"),
        ("1", "ns/day", "ns/day ns/d"),
        ("1000", "ns/day", "us/day us/d"),
    ]
    for spelling in spellings.split()
}
_MICROSECONDS_A_SECOND = 10**6

_GROUP_MARKS = re.compile(r"(?<=\d)[ '’_](?=\d{3}(?!\d))")
_WRITTEN = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:{group}\d\d)*|(?:{group}\d{{3}})*){group}\d{{3}})"
        rf"(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, point, group in [("point", r"\.", ","), ("comma", ",", r"\.")]
}
_QUANTITY = re.compile(r"([+-]?[.,]?\d(?:[\d.,'’_]| (?=\d))*(?:[eE][+-]?\d+)?)\s*(.*)", re.S)
_LONGEST_NUMBER = 64


def to_canonical(value: float, unit: str) -> tuple[float, str]:
    """The value in its quantity's one unit. An application's own unit stays as it is.

    Times have two units: us and ns become `us`, anything longer `s`. See `convert`.
    """
    factor, canonical = _meaning(unit) or (Decimal(1), unit.strip())
    return _scaled(value, factor), canonical


def convert(value: float, unit: str, target: str) -> float:
    """The value in `target`, which must measure the same quantity."""
    (factor, canonical), (target_factor, target_canonical) = (
        _meaning(name) or (Decimal(1), name.strip()) for name in (unit, target)
    )
    if (canonical, target_canonical) == ("s", "us"):
        factor *= _MICROSECONDS_A_SECOND
    elif (canonical, target_canonical) == ("us", "s"):
        factor /= _MICROSECONDS_A_SECOND
    elif canonical.casefold() != target_canonical.casefold():
        raise InputError(f"'{unit}' cannot be converted to '{target}'")
    return _scaled(value, factor / target_factor)


def is_known(unit: str) -> bool:
    return _meaning(unit) is not None


def parse_quantity(text: str) -> tuple[float, str]:
    """`3.35 TB/s` gives (3350.0, "GB/s"). A bare number has an empty unit."""
    number, unit = split_quantity(text)
    return to_canonical(parse_number(number), unit)


def split_quantity(text: str) -> tuple[str, str]:
    match = _QUANTITY.fullmatch(_plain(text))
    if not match:
        raise InputError(f"'{text[:80]}' is not a number")
    return match[1], match[2]


def parse_number(text: str, decimal: DecimalMark | None = None) -> float:
    """Without `decimal`, 1.234 has a decimal point and 1,234 is refused as ambiguous."""
    readings = number_readings(text)
    if not readings:
        raise InputError(f"'{text[:80]}' is not a number")
    if decimal:
        if decimal not in readings:
            raise InputError(f"'{text}' is not a number with a decimal {decimal}")
        return readings[decimal]
    if len(set(readings.values())) > 1 and "," in text:
        raise InputError(
            f"'{text}' is ambiguous: write {readings['point']:g} or {readings['comma']:g}"
        )
    return next(iter(readings.values()))


def number_readings(text: str) -> dict[DecimalMark, float]:
    """What the text means under each decimal mark with which it is a number."""
    digits = _GROUP_MARKS.sub("", _plain(text))
    readings: dict[DecimalMark, float] = {}
    if len(digits) <= _LONGEST_NUMBER:
        if _WRITTEN["point"].fullmatch(digits):
            readings["point"] = float(digits.replace(",", ""))
        if _WRITTEN["comma"].fullmatch(digits):
            readings["comma"] = float(digits.replace(".", "").replace(",", "."))
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}


def _plain(text: str) -> str:
    """No-break spaces, full-width digits and the typographer's minus become the usual ones."""
    return unicodedata.normalize("NFKC", text).replace("−", "-").strip()


def _scaled(value: float, factor: Decimal) -> float:
    # In decimal, so that 3699 MB/s and 3.699 GB/s are the same float.
    result = float(Decimal(str(value)) * factor)
    if not math.isfinite(result):
        raise InputError(f"{value} is out of range")
    return result


@functools.lru_cache(maxsize=1024)
def _meaning(written: str) -> tuple[Decimal, str] | None:
    """The factor to the canonical unit, and that unit."""
    unit = re.sub(" per ", "/", " ".join(_plain(written).split()).strip("()[]."), flags=re.I)
    unit = re.sub(r"[ ·*]s\^?-1$", "/s", unit)
    unit = re.sub("[μΜ]", "u", "".join(unit.split()))
    if unit.lower() in _SPELLED_OUT:
        return _SPELLED_OUT[unit.lower()]
    for word, prefix in _PREFIX_WORDS.items():
        if unit.lower().startswith(word):
            unit = prefix + unit[len(word) :]
    if match := _BYTES.fullmatch(unit):
        return _data(written, *match.groups(""))
    if match := _FLOPS.fullmatch(unit):
        return _thousands(match[1] or match[2] or "") / 10**9, "GFLOP/s"
    if match := _ELECTRIC.fullmatch(unit):
        return _electric(written, match[1], match[2].lower())
    if match := _COUNTED.fullmatch(unit):
        for prefix, thing in (("", match[1] + match[2]), (match[1], match[2])):
            if thing.lower() in _THINGS:
                return _thousands(prefix), _THINGS[thing.lower()]
    return None


def _thousands(prefix: str) -> Decimal:
    return Decimal(1000) ** _POWERS[prefix.lower()]


def _data(written: str, prefix: str, binary: str, what: str, rate: str) -> tuple[Decimal, str]:
    # Letter case tells Gb from GB only where the writer has used both cases.
    if what + rate == "BPS" or (what == "b" and rate.isupper()):
        raise InputError(f"'{written}' may mean bits or bytes: write GB/s or Gbit/s, for example")
    bits = what.lower().startswith("bit") or (what == "b" and (prefix.isupper() or rate == "ps"))
    factor = Decimal(1024 if binary else 1000) ** _POWERS[prefix.lower()] / (8 if bits else 1)
    return (factor / 10**9, "GB/s") if rate else (factor, "B")


def _electric(written: str, prefix: str, what: str) -> tuple[Decimal, str]:
    if prefix == "m" and written.islower():
        raise InputError(f"'{written}' may mean milli or mega: write mW or MW, mJ or MJ")
    factor = {"m": Decimal("1e-3"), "u": Decimal("1e-6"), "U": Decimal("1e-6")}.get(prefix)
    factor = factor or _thousands(prefix)
    if "h" in what:
        return factor * 3600, "J"
    return factor, "W" if what.startswith("w") else "J"


def is_cost_per_work(unit: str) -> bool:
    """Whether it is a time or an energy for some amount of work, such as s/step."""
    cost = r"(?i)(?:[mun]?s|sec\w*|min\w*|h|hours?|days?|[mk]?j|k?wh|cycles)/(?!day$).+"
    return bool(re.fullmatch(cost, unit))
