"""A benchmark's parameters: their kinds, and reading a sweep of their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from shakedown.config.quantities import parse_bytes, parse_count
from shakedown.core.errors import InputError, suggest
from shakedown.core.units import parse_number
from shakedown.model import ParameterInfo, Scalar, spelling

_NUMERIC_ROLES = ("size", "dataset_size", "length", "message_size")
_RANGE = re.compile(r"(.{1,64}?)\s*\.\.\s*(.{1,64}?)(?:\s+[x×]\s*(\d+))?")


@dataclass(frozen=True)
class Parameter(ParameterInfo):
    """A parameter as a benchmark.yaml declares it."""

    help: str = ""
    kind: Literal["count", "index", "bytes", "number", "text", "word", "set"] = "word"
    words: list[str] = field(default_factory=list)  # its choices, or what may replace a number
    default: Any = None  # one value or a sweep; None: absent unless the study gives it
    together: bool = False  # one launch measures all its values
    metrics: dict[str, list[str]] = field(default_factory=dict)  # by value, if it gives only some

    @property
    def info(self) -> ParameterInfo:
        info = ParameterInfo(**{key.name: getattr(self, key.name) for key in fields(ParameterInfo)})
        return replace(
            info,
            sides={spelling(value): name for value, name in self.sides.items()},
            labels={spelling(value): label for value, label in self.labels.items()},
        )

    def check_meaning(self) -> None:
        """Raise ValueError for a declaration that analysis could not use."""
        if self.role in _NUMERIC_ROLES and self.kind not in ("count", "bytes", "number"):
            raise ValueError(f"role: a {self.role} needs the kind count, bytes or number")
        if self.role == "switch" and self.baseline is None:
            raise ValueError("baseline: a switch needs the value that the others are compared with")
        if self.role != "switch" and (self.baseline or self.sides):
            raise ValueError("role: only a switch has a baseline or sides")
        if self.sides and self.baseline not in self.sides:
            raise ValueError(f"sides: the baseline, '{self.baseline}', needs a name too")
        mentioned: dict[str, Sequence[str | None]] = {
            "baseline": [self.baseline],
            "implied": [self.implied],
            "sides": list(self.sides),
            "labels": list(self.labels),
            "metrics": list(self.metrics),
            "traits": [value for values in self.traits.values() for value in values],
        }
        for key, values in mentioned.items():
            for value in values:
                if self.kind == "word" and value is not None and value not in self.words:
                    raise ValueError(f"{key}: no word '{value}'; {suggest(value, self.words)}")

    def values(self, written: object) -> list[Scalar]:
        """The values of one word, a list, or a range that doubles: `1..8`, `4KiB..1GiB x16`."""
        items = written if isinstance(written, list) else [written]
        if not items:
            raise ValueError("the list is empty")
        return list(dict.fromkeys(value for item in items for value in self._expand(item)))

    def _expand(self, item: object) -> list[Scalar]:
        if not isinstance(item, str | int | float):
            raise ValueError("expected a value or a list of values")
        text = str(item).strip()
        if self.kind == "text":
            return [text]
        if self.kind == "set":
            return ["+".join(str(parse_count(index)) for index in text.split("+"))]
        if text.lower() in self.words:
            return [text.lower()]
        if self.kind == "word" or (self.words and text[:1].isalpha()):
            raise ValueError(f"'{text}' is not valid; {suggest(text, self.words)}")
        if self.kind == "number":
            return [parse_number(text)]
        if bounds := _RANGE.fullmatch(text):
            return list(self._range(bounds[1], bounds[2], int(bounds[3] or 2)))
        return [self._integer(text)]

    def _integer(self, text: str) -> int:
        value = parse_bytes(text) if self.kind == "bytes" else parse_count(text)
        if value == 0 and self.kind != "index":
            raise ValueError("expected at least 1, found 0")
        return value

    def _range(self, first: str, last: str, factor: int) -> list[int]:
        values, end = [self._integer(first)], self._integer(last)
        if self.kind == "index":
            raise InputError("list the indices, or write 'each'")
        if factor < 2 or end < values[0]:
            raise ValueError("a range runs upwards, by a factor of at least 2")
        while values[-1] * factor < end:
            values.append(values[-1] * factor)
        return [*values, end]
