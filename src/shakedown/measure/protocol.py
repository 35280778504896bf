"""The lines that the harness prints: `SHAKEDOWN case {…}` for each case, then one for each rank."""

import json
import re
from dataclasses import dataclass, field
from typing import TypeVar

from shakedown.core.decoding import from_data
from shakedown.core.errors import InputError
from shakedown.model import Params

T = TypeVar("T")

STARTED = "SHAKEDOWN started"  # once several ranks have connected, before the first case
_LINE = re.compile(r"^SHAKEDOWN (case|rank) (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Series:
    samples: list[float | None]  # JSON has no infinity or NaN, so they arrive as null
    begin: float = 0.0
    end: float = 0.0
    core_wait: float = 0.0
    step_seconds: float = 0.0
    scale: str = ""  # "/s", "G/s", "s" or "us", if the program knows what its samples are in


@dataclass(frozen=True)
class Check:
    what: str
    error: float | None
    tolerance: float
    of_setup: bool = False  # of how it ran, so failing it is no wrong answer and no fault

    @property
    def passed(self) -> bool:
        return self.error is not None and self.error <= self.tolerance


@dataclass(frozen=True, slots=True)  # a large launch has hundreds of thousands
class PairSeries:
    src: int  # ranks
    dst: int
    metric: str
    samples: list[float]
    core_wait: float = 0.0


@dataclass(frozen=True)
class CaseLine:
    params: Params = field(default_factory=dict)
    metrics: dict[str, Series] = field(default_factory=dict)
    pairs: list[PairSeries] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    notes: Params = field(default_factory=dict)
    unsupported: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class RankLine:
    rank: int
    ranks: int
    host: str
    cpus: list[int]
    threads: int | None = None  # unknown for an external program
    numa: list[int] = field(default_factory=list)
    gpus: list[str] = field(default_factory=list)
    communication: dict[str, str] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)  # left out if the previous rank's


@dataclass(frozen=True)
class HarnessOutput:
    cases: list[CaseLine]
    ranks: list[RankLine]


def read_line(kind: type[T], content: str, name: str) -> T:
    try:
        data = json.loads(content)
        if "\\u" in content:  # half a surrogate pair could not be stored
            json.dumps(data, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: {error}") from None
    return from_data(kind, data, name)


def parse_output(text: str) -> HarnessOutput:
    """The case and rank lines in a program's output. Raises InputError if one is damaged."""
    lines = _LINE.findall(text)
    return HarnessOutput(
        [read_line(CaseLine, line, "a case line") for kind, line in lines if kind == "case"],
        [read_line(RankLine, line, "a rank line") for kind, line in lines if kind == "rank"],
    )
