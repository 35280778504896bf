"""Text that fits: its width, its wrapping, and places where labels do not collide."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from shakedown.core.wording import printable

SIZE, LINE = 11, 13  # pixels: the type, about 8 points in print, and a line of it
# vl-convert carries the first, the next two have its widths, and the tools' lock has the fourth.
FONT = "Liberation Sans, Arial, Helvetica, Ubuntu, sans-serif"
_CLASSES = {
    0.26: "ijl'",
    0.29: " !,./:;I[\\]|",
    0.38: '()-frt`{}"*',
    0.51: "Jcksvxyz",
    0.57: "0123456789#$?L_abdeghnopquµ",
    0.62: "+<=>~×±FTZ",
    0.69: "&ABEKPSVXY",
    0.85: "Mm",
    1.02: "%@W…—",
}
_EMS = {letter: ems for ems, letters in _CLASSES.items() for letter in letters}
Place = tuple[float, float]


@lru_cache(4096)
def width_of(text: str) -> float:
    """The width of its longest line in pixels, erring on the wide side."""

    def ems(letter: str) -> float:
        return _EMS.get(letter) or (1.1 if unicodedata.east_asian_width(letter) in "WF" else 0.78)

    return SIZE * max(sum(map(ems, line)) for line in text.split("\n"))


def height_of(text: str) -> float:
    return LINE * (text.count("\n") + 1) if text else 0


def widest(texts: Iterable[str]) -> float:
    return max(map(width_of, texts), default=0)


def shortened(text: str, width: float) -> str:
    """One line, cut in its middle, because long names tend to differ at their ends."""
    text = short = printable(text)
    kept = min(len(text), int(width / 2))
    while width_of(short) > width and kept > 1:
        kept -= 1
        short = f"{text[: kept // 2]}…{text[kept // 2 - kept :]}"
    return short


def wrapped(text: str, width: float, most: int = 2) -> str:
    """The text on at most so many lines of that width."""
    lines = [""]
    words = re.findall(r"[^ ]+ *", printable(text))
    parts = (re.split(r"(?<=[_-])", word) if width_of(word) > width else [word] for word in words)
    for word in itertools.chain.from_iterable(parts):
        if lines[-1] and len(lines) < most and width_of((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(shortened(line.strip(), width) for line in lines)


def spread(wanted: Sequence[float], sizes: Sequence[float], low: float, high: float) -> list[float]:
    """Centres near those wanted and in their order, such that no two labels overlap."""
    runs: list[list[int]] = []  # of labels that touch

    def start(run: list[int]) -> float:
        total = sum(sizes[at] for at in run)
        return max(low, min(sum(wanted[at] for at in run) / len(run) - total / 2, high - total))

    for at in sorted(range(len(wanted)), key=wanted.__getitem__):
        runs.append([at])
        while len(runs) > 1 and start(runs[-2]) + sum(sizes[i] for i in runs[-2]) > start(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    centres = list(wanted)
    for run in runs:
        edge = start(run)
        for at in run:
            centres[at], edge = edge + sizes[at] / 2, edge + sizes[at]
    return centres


@dataclass(frozen=True)
class Area:
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, place: Place, width: float, height: float) -> "Area":
        x, y = place
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def centre(self) -> Place:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def meets(self, other: "Area") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def nearest(self, place: Place) -> Place:
        x, y = place
        return min(max(x, self.left), self.right), min(max(y, self.top), self.bottom)

    def holds(self, other: "Area") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


@dataclass
class Room:
    """A plot's free space. A label never covers another, and covers a line only if it must."""

    bounds: Area
    labels: list[Area] = field(default_factory=list)
    inked: dict[tuple[int, int], int] = field(default_factory=dict)  # by square of 4 pixels

    def ink(self, path: Sequence[Place], weight: int = 1) -> None:
        for start, end in itertools.pairwise(path):
            for x, y in _along(start, end):
                square = int(x / 4), int(y / 4)
                self.inked[square] = max(weight, self.inked.get(square, 0))

    def take(
        self, text: str, centres: Iterable[Place], near: Place | None = None, most: float = math.inf
    ) -> Area | None:
        """The first of the places that costs least, in what it covers and in its distance."""
        best, least = None, most
        for centre in centres:
            area = Area.around(centre, width_of(text) + 2, height_of(text))
            if self.bounds.holds(area) and not any(map(area.meets, self.labels)):
                across = range(int(area.left / 4), int(area.right / 4) + 1)
                down = range(int(area.top / 4), int(area.bottom / 4) + 1)
                cost: float = sum(self.inked.get(at, 0) for at in itertools.product(across, down))
                cost += self._leader_cost(near, area.nearest(near)) if near else 0
                if cost < least:
                    best, least = area, cost
                if not cost:
                    break
        self.labels += [best] if best else []
        return best

    def _leader_cost(self, start: Place, end: Place) -> float:
        steps = [Area.around(place, 1, 1) for place in _along(start, end)]
        is_crossing = any(label.meets(step) for label in self.labels for step in steps)
        return max(0, math.dist(start, end) - 10) / 3 + (200 if is_crossing else 0)


def _along(start: Place, end: Place) -> list[Place]:
    steps = int(math.dist(start, end) / 3) + 1
    across, down = (end[0] - start[0]) / steps, (end[1] - start[1]) / steps
    return [(start[0] + step * across, start[1] + step * down) for step in range(steps + 1)]


def beside(place: Place, text: str, gaps: Iterable[float]) -> list[Place]:
    """Centres for a label around a point, the nearest first."""
    sides = [(1, 0), (-1, 0), (0, -1), (0, 1), (1, 1), (1, -1), (-1, -1), (-1, 1)]
    x, y = place
    return [
        (x + dx * (width_of(text) / 2 + reach), y + dy * (height_of(text) / 2 + reach))
        for gap in gaps
        for dx, dy in sides
        for reach in [gap / math.hypot(dx, dy)]
    ]
