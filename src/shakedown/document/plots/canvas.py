"""A chart once laid out: Vega-Lite's marks, on a plot's scales or by pixel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shakedown.document.plots.labels import (
    LINE,
    Area,
    Place,
    height_of,
    shortened,
    width_of,
    wrapped,
)
from shakedown.document.plots.palette import FAINT, INK, PALE, WHITE, Style
from shakedown.document.plots.scales import Scale

NARROW = 500  # pixels, under which panels stack
GAP = 14  # between panels


@dataclass
class Marks:
    """Marks by their type, each as its Vega-Lite channels."""

    rows: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def add(self, kind: str, **channels: Any) -> None:
        self.rows.setdefault(kind, []).append(channels)

    def symbol(self, x: float, y: float, style: Style, size: float = 56, **more: Any) -> None:
        self.add("point", x=x, y=y, shape=style.shape, size=size, **{"fill": style.colour} | more)

    def box(self, area: Area, fill: str, **more: Any) -> None:
        self.add("rect", x=area.left, x2=area.right, y=area.top, y2=area.bottom, fill=fill, **more)

    def rule(self, start: Place, end: Place, stroke: str = FAINT, **more: Any) -> None:
        self.add("rule", x=start[0], y=start[1], x2=end[0], y2=end[1], stroke=stroke, **more)


@dataclass(frozen=True)
class Plot:
    x: Scale
    y: Scale
    marks: Marks = field(default_factory=Marks)


@dataclass
class Canvas:
    width: float
    height: float = 0  # so far
    under: Marks = field(default_factory=Marks)
    plots: list[Plot] = field(default_factory=list)
    over: Marks = field(default_factory=Marks)

    @property
    def is_narrow(self) -> bool:
        return self.width < NARROW

    def plot(self, x: Scale, y: Scale) -> Marks:
        # Vega's own grid lines suppose that a plot fills the view.
        for across in map(x, x.ticks):
            self.under.rule((across, y.pixels[0]), (across, y.pixels[1]), PALE, strokeWidth=0.7)
        for down in map(y, y.ticks):
            self.under.rule((x.pixels[0], down), (x.pixels[1], down), PALE, strokeWidth=0.7)
        self.plots.append(Plot(x, y))
        return self.plots[-1].marks

    def text(self, text: str, x: float, y: float, align: str = "left", **more: Any) -> None:
        """Text with the middle of its lines at `y`."""
        if text:
            y -= (height_of(text) - LINE) / 2
            self.over.add("text", text=text, x=x, y=y, align=align, **{"fill": INK} | more)

    def backed(self, text: str, x: float, y: float, **more: Any) -> None:
        """Text from `x` on, which hides the lines behind it."""
        if text:
            area = Area.around((x + width_of(text) / 2, y), width_of(text) + 2, height_of(text) - 2)
            self.over.box(area, WHITE, opacity=0.85)
            self.text(text, x, y, **more)

    def heading(self, title: str, left: float, width: float) -> float:
        """Write a panel's title at the present height, and return the room that it takes."""
        text = wrapped(title, width / 1.09, 3)
        self.text(text, left, self.height + height_of(text) / 2, fontWeight="bold", tooltip=title)
        return height_of(text) + 3 if text else 0

    def axis_title(self, title: str, x: Scale, bottom: float, within: Place) -> float:
        """Write the title under the ticks of an axis, and return the height that it reaches."""
        text = wrapped(title, within[1] - within[0], 3)
        half = width_of(text) / 2
        centre = min(max(sum(x.pixels) / 2, within[0] + half), within[1] - half)
        self.text(text, centre, bottom + 20 + height_of(text) / 2, "center", fill=FAINT)
        return bottom + 21 + height_of(text)

    def key(self, entries: Mapping[str, Style]) -> None:
        """Add a legend at the foot, for what has no room for a label of its own."""
        lines: list[list[tuple[str, Style]]] = []
        used = self.width
        for name, style in entries.items():
            text = shortened(name, self.width - 32)
            if used + width_of(text) + 30 > self.width:
                lines.append([])
                used = 0
            lines[-1].append((text, style))
            used += width_of(text) + 30
        self.height += 3 if lines else 0
        for line in lines:
            x = (self.width - sum(width_of(text) + 30 for text, _ in line)) / 2 + 12
            for text, style in line:
                self.over.symbol(x, self.height + 7, style, 80)
                self.text(text, x + 9, self.height + 7)
                x += width_of(text) + 30
            self.height += LINE + 2
