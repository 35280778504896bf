"""A benchmark's parameters: their kinds, and reading a sweep of their values."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

from shakedown.config.quantities import parse_bytes, parse_count
from shakedown.errors import InputError, suggest
from shakedown.model import Scalar
from shakedown.units import parse_number

_RANGE = re.compile(r"(.{1,64}?)\s*\.\.\s*(.{1,64}?)(?:\s+[x×]\s*(\d+))?")


@dataclass(frozen=True)
class Parameter:
    help: str = ""
    kind: Literal["count", "index", "bytes", "number", "text", "word", "set"] = "word"
    words: list[str] = field(default_factory=list)  # its choices, or what may replace a number
    default: Any = None  # one value or a sweep; None: absent unless the study gives it
    together: bool = False  # one launch measures all its values

    def values(self, written: object) -> list[Scalar]:
        """One value, a list, or a range that doubles: `1..8`, or `4KiB..1GiB x16`."""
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
