"""A criterion's limit: absolute, a share of the ceiling or the median, or a spread."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.core.errors import InputError
from shakedown.core.units import convert, is_known, parse_number, split_quantity
from shakedown.core.wording import digits
from shakedown.document.results import unit_name

Kind = Literal["absolute", "ceiling", "median", "spread"]
Bound = float | str | None  # one end, as it is written
Between = Literal["gpus", "nodes"]

_PERCENT = re.compile(r"%|\bper ?cent\b|\bpct\b")
_OF_CEILING = re.compile(r"(of )?(the )?(theoretical )?(ceiling|peak|rpeak)")
_SPREAD = re.compile(r"spread(?: (?:between |across |of )?(?:the )?(gpu|node)s?)?")
_OF_MEDIAN = re.compile(
    r"(of )?(the )?((fleet|cluster)(['’]?s)? )?median( of (the )?(fleet|cluster))?"
)
_SIGNS = {
    "min": re.compile(
        r"(?i)^\s*(≥|>=|at least|not? less than|min(imum)?\b\.?)| or (more|higher|later|newer)$"
    ),
    "max": re.compile(r"(?i)^\s*(≤|<=|at most|not? more than|max(imum)?\b\.?)| or (less|fewer)$"),
}
_PLAIN = ("", "1", "count")
_OPERATIONS = re.compile(
    r"([km]?) ?(?:iops|(?:op|operation|io|file|create)s?(?:/s|/sec| per second))"
)
_PREFIXES = {"": 1, "k": 1e3, "m": 1e6}
_CELSIUS = ("°c", "ºc", "℃", "c", "degc", "deg c", "celsius")


@dataclass(frozen=True)
class Limit:
    kind: Kind
    low: float | None
    high: float | None
    unit: str
    between: Between | None = None  # None: any like devices

    def __str__(self) -> str:
        low, high = (None if end is None else digits(end, 9) for end in (self.low, self.high))
        bounds = f"{low} to {high}" if low and high else f"≥ {low}" if low else f"≤ {high}"
        if self.low == self.high:
            bounds = str(low)
        if self.kind == "spread":
            devices = {"gpus": " between GPUs", "nodes": " between nodes", None: ""}[self.between]
            return f"spread {bounds}%{devices}"
        return bounds + (self.suffix if self.kind == "absolute" else f"% of {self.kind}")

    @property
    def suffix(self) -> str:
        return (
            "" if self.unit in _PLAIN else "%" if self.unit == "%" else f" {unit_name(self.unit)}"
        )

    def for_metric(self, unit: str) -> "Limit":
        """A bare percentage is of the ceiling, unless the metric is itself a percentage."""
        if (self.kind, self.unit) == ("absolute", "%") and unit != "%":
            if self.low is None:
                raise InputError("a max in % is ambiguous: write '% spread' or '% of ceiling'")
            return replace(self, kind="ceiling")
        if not self.unit and unit not in _PLAIN:
            if self.low or self.high:
                raise InputError(f"the unit is missing; the results are in {unit}")
            return replace(self, unit=unit)
        return self

    def factor_from(self, unit: str) -> float:
        """What turns a value in this unit into the limit's own."""
        own, given = self.unit.casefold(), unit.casefold()
        if any(own in same and given in same for same in (_PLAIN, _CELSIUS)):
            return 1
        if (theirs := _OPERATIONS.fullmatch(given)) and (ours := _OPERATIONS.fullmatch(own)):
            return _PREFIXES[theirs[1]] / _PREFIXES[ours[1]]
        if own == given and not is_known(unit):
            return 1
        try:
            return convert(1, unit, self.unit)
        except InputError:
            raise InputError(
                f"the limit is in '{self.unit}', but the results in '{unit}'"
            ) from None


def end_meant(written: object) -> str | None:
    """`min` for a text such as "at least 8", and `max` for "≤ 2 us"."""
    return next((name for name, sign in _SIGNS.items() if sign.search(str(written))), None)


def unsigned(name: str, written: str) -> str:
    return (_SIGNS[name].sub("", written) if name in _SIGNS else written).strip()


def number_and_unit(name: str, written: str) -> tuple[str, str]:
    """A contract's "≥ 2.9 TB/s", under `min`."""
    try:
        return split_quantity(unsigned(name, written))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def limit_of(low: Bound, high: Bound, unit: str) -> Limit:
    """Each end may bring its own unit."""
    ends: dict[str, tuple[float, str]] = {}
    for name, written in (("min", low), ("max", high)):
        if isinstance(written, str):
            number, own = number_and_unit(name, written)
            ends[name] = parse_number(number), own
        elif written is not None:
            ends[name] = written, ""
    if not ends:
        raise InputError("there is neither a min nor a max")
    units = [name for name in (unit.strip(), *(own for _, own in ends.values())) if name]
    relative = [meaning for name in units if (meaning := _percentage(name))]
    if relative and len(relative) < len(units):
        raise InputError(f"'{' and '.join(dict.fromkeys(units))}' mixes a percentage with a unit")
    if len(meanings := {one for one in relative if one[0] != "absolute"}) > 1:
        raise InputError(f"'{' and '.join(dict.fromkeys(units))}' are different kinds of limit")
    kind, between = meanings.pop() if meanings else ("absolute", None)
    common = "%" if relative else units[0] if units else ""
    is_known(common)  # refuses one that may mean bits or bytes
    values = {
        name: convert(value, own, common) if own and not relative else value
        for name, (value, own) in ends.items()
    }
    limit = Limit(kind, values.get("min"), values.get("max"), common, between)
    _check(limit, signed=any(own for _, own in ends.values()))
    return limit


def _percentage(unit: str) -> tuple[Kind, Between | None] | None:
    text = unit.lower().replace("％", "%")
    words = " ".join(re.sub(r"[()_:,-]", " ", _PERCENT.sub(" ", text)).split())
    if spread := _SPREAD.fullmatch(words):
        return "spread", None if not spread[1] else "gpus" if spread[1] == "gpu" else "nodes"
    if not _PERCENT.search(text):
        return None
    if _OF_MEDIAN.fullmatch(words):
        return "median", None
    if words and not _OF_CEILING.fullmatch(words):
        raise InputError(
            f"'{unit}' is not a unit; a percentage is '% of ceiling', '% of median', '% spread', "
            "'% spread between GPUs' or '% spread between nodes'"
        )
    return "ceiling" if words else "absolute", None


def _check(limit: Limit, *, signed: bool) -> None:
    ends = [end for end in (limit.low, limit.high) if end is not None]
    if ends != sorted(ends):
        raise InputError(f"the min ({ends[0]:g}) is above the max ({ends[1]:g})")
    if ends[0] < 0 and (limit.unit == "%" or is_known(limit.unit)):
        raise InputError(f"{ends[0]:g} {limit.unit} is not a possible limit")
    if limit.kind == "spread" and limit.low is not None:
        raise InputError("a spread has a max, and no min")
    # Read as 0.85%, a fraction would let anything pass.
    if limit.unit == "%" and not signed and 0 < (limit.low or 0) < 1:
        raise InputError(
            f"a min of {ends[0]:g} is ambiguous: write {100 * ends[0]:g}% or {ends[0]:g}%"
        )
