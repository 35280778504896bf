"""Counts, sizes and durations as people write them in studies and sites."""

import re
from typing import Annotated

from shakedown.core.decoding import Parsed
from shakedown.core.units import parse_number

_BYTES = re.compile(r"(.{1,64}?)\s*(?:([kmgt])(i?b?)|b|bytes?)?", re.IGNORECASE)
_SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hour", "hours"], 3600.0),
    **dict.fromkeys(["d", "day", "days"], 86400.0),
    "ms": 0.001,
}
_LARGEST = 2**62


def parse_count(written: object) -> int:
    """A count from 1024000, 1,024,000, 1_024_000, 1e6 or 2^20."""
    text = str(written).strip().replace("_", "")
    if power := re.fullmatch(r"(\d{1,2})\s*(?:\^|\*\*)\s*(\d{1,2})", text):
        return _whole(float(int(power[1]) ** int(power[2])), written)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise ValueError(f"'{text}' is ambiguous: write it without the point")
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text):  # a count has no decimals to confuse it with
        text = text.replace(",", "")
    return _whole(parse_number(text), written)


def parse_bytes(written: object) -> int:
    """A size from 4096, 4KiB or 4K (both 4096), or 4kB (4000)."""
    parts = _BYTES.fullmatch(str(written).strip())
    if parts is None:
        raise ValueError("expected a size such as 256MiB")
    number, prefix, suffix = parts.groups()
    if prefix is None:
        return parse_count(number)
    base = 1000 if suffix.lower() == "b" else 1024
    return _whole(parse_number(number) * base ** ("kmgt".index(prefix.lower()) + 1), written)


def parse_seconds(written: object) -> float:
    """A time from 90, 90 s, 1.5 min, 1h30m, or one of Slurm's forms."""
    text = str(written).strip().lower()
    if (clock := slurm_seconds(text)) is not None:
        seconds = clock
    elif re.fullmatch(r"([\d.,]+\s*[a-z]+\s*)+", text):
        parts = re.findall(r"([\d.,]+)\s*([a-z]+)", text)
        if unknown := [unit for _, unit in parts if unit not in _SECONDS_IN]:
            raise ValueError(f"'{unknown[0]}' is not a unit of time; use s, min, h or d")
        seconds = sum(parse_number(number) * _SECONDS_IN[unit] for number, unit in parts)
    else:
        seconds = parse_number(text)
    if not 0 < seconds <= 366 * 86400:
        raise ValueError(f"expected a time above zero and under a year, found '{written}'")
    return seconds


def seconds_or_zero(written: object) -> float:
    """A time, or 0 for one that is written as zero or `off`."""
    is_zero = re.fullmatch(
        r"0+(?:[.,:]0+)*\s*[a-z]*|off|no|none|false", str(written).lower().strip()
    )
    return 0.0 if is_zero else parse_seconds(written)


def slurm_seconds(text: str) -> float | None:
    """The seconds in MM:SS, HH:MM:SS, D-HH, D-HH:MM or D-HH:MM:SS; None for any other text."""
    clock = re.fullmatch(r"(\d{1,9})-(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?", text)
    clock = clock or re.fullmatch(r"()(?:(\d{1,9}):)?(\d{1,9}):(\d\d)", text)
    if clock is None:
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _whole(number: float, written: object) -> int:
    if not (0 <= number <= _LARGEST and float(number).is_integer()):
        raise ValueError(f"expected a whole number that is not negative, found '{written}'")
    return int(number)


def _positive(written: object) -> int:
    if (count := parse_count(written)) == 0:
        raise ValueError("expected at least 1, found 0")
    return count


Count = Annotated[int, Parsed(_positive, minimum=1)]
Seconds = Annotated[float, Parsed(parse_seconds, exclusiveMinimum=0)]
SecondsOrZero = Annotated[float, Parsed(seconds_or_zero, minimum=0)]
