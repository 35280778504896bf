"""Lines and points, named where they end."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from shakedown.analysis.dimensions import chunks
from shakedown.core.wording import digits, joined, printable, size
from shakedown.document.charts import Axis, Line, Lines, Mark, Point
from shakedown.document.plots.bar_chart import mark_tip
from shakedown.document.plots.canvas import GAP, Canvas, Marks
from shakedown.document.plots.labels import (
    Area,
    Place,
    Room,
    beside,
    height_of,
    spread,
    widest,
    width_of,
    wrapped,
)
from shakedown.document.plots.palette import (
    FAINT,
    INK,
    PALE,
    STATUS_NAMES,
    STATUSES,
    Colours,
    Key,
    Style,
    as_text,
    styles,
)
from shakedown.document.plots.scales import Scale, finite, finite_marks, scale_for

_GUIDE = Style("#7C828B", "M-1.3,-.2H-.2V.2H-1.3ZM.2,-.2H1.3V.2H.2Z", (5, 3))
_MARK = Style(INK, "M-1.3,-.15h.6v.3h-.6zm1,0h.6v.3h-.6zm1,0h.6v.3h-.6z")
_LEAST = 115  # the width of a plot, under which a legend takes the place of labels
_MAX_MARKERS = 30  # of one line
_ORDER = ("guide", "measured", "subject", "points")  # from the back to the front
Looks = Mapping[Key, Style]
Names = list[tuple[Line, str]]  # lines, with their labels as wrapped


def draw_lines(canvas: Canvas, charts: Mapping[str, Lines], colours: Colours) -> None:
    charts = {title: _drawable(chart) for title, chart in charts.items()}
    every = [line for chart in charts.values() for line in chart.lines]
    looks = styles((_key(line) for line in every if line.role != "guide"), colours)
    count = 1 if canvas.is_narrow else 2 if len(charts) == 4 else min(len(charts), 3)
    tall = 185 if len(charts) == 1 else 150 if len(charts) <= count else 120
    rows = [dict(row) for row in chunks(list(charts.items()), count)]
    layout = _Layout(canvas, list(charts.values()), count, tall, looks)
    is_direct = all(layout.has_room(list(row.values())) for row in rows)
    for row in rows:
        layout.draw(row, is_direct=is_direct)
    unnamed = (one for one in every if (len(looks) > 1 if one.role == "points" else not is_direct))
    entries = {line.label: _style(line, looks) for line in unnamed if line.label}
    entries |= dict.fromkeys(layout.unnamed_marks, _MARK)
    seen = {point.status for line in every for point in line.points}
    canvas.key(entries | {name: STATUSES[s] for s, name in STATUS_NAMES.items() if s in seen})


def _drawable(chart: Lines) -> Lines:
    """The chart without what its axes cannot show."""

    def fits(value: float, axis: Axis, others: list[float]) -> bool:
        return math.isfinite(value) and (value > 0 or axis.scale == "linear" or not others)

    xs = [point.x for line in chart.lines for point in line.points if point.x > 0]
    ys = [point.y for line in chart.lines for point in line.points if point.y > 0]
    lines = [
        replace(
            line,
            points=[replace(p, interval=finite(p.interval)) if p.interval else p for p in points],
        )
        for line in chart.lines
        if (points := [p for p in line.points if fits(p.x, chart.x, xs) and fits(p.y, chart.y, ys)])
    ]
    sides = {"x": (chart.x, xs), "y": (chart.y, ys)}
    marks = [mark for mark in finite_marks(chart.marks) if fits(mark.value, *sides[mark.axis])]
    return replace(chart, lines=lines, marks=marks)


def _key(line: Line) -> Key:
    return line.system, line.label


def _style(line: Line, looks: Looks) -> Style:
    if line.role != "guide":
        return looks[_key(line)]
    own = [style for (system, _), style in looks.items() if system and system == line.system]
    is_one_of_several = len({system for system, _ in looks}) > 1
    return replace(_GUIDE, colour=own[0].colour) if own and is_one_of_several else _GUIDE


def _scale(chart: Lines, side: str, every: list[Lines], pixels: tuple[float, float]) -> Scale:
    """The scale of all the panels with this axis."""
    axis: Axis = getattr(chart, side)
    alike = [other for other in every if getattr(other, side) == axis]
    alike = alike if axis.is_shared else [chart]
    lines = [line for other in alike for line in other.lines]
    values = [getattr(point, side) for line in lines for point in line.points]
    marks = [mark for other in alike for mark in other.marks if mark.axis == side]
    values += [end for mark in marks for end in (mark.value, *(mark.band or ()))]
    if side == "x":
        measured = [point.x for line in lines if line.role != "guide" for point in line.points]
        return scale_for(axis, values, pixels, measured)
    # One wide interval must not flatten every line.
    for point in (point for line in lines for point in line.points if point.y > 0):
        values += [min(max(end, point.y / 1.3), point.y * 1.3) for end in point.interval or ()]
    if values and not axis.is_from_zero:  # or noise would look like a trend
        middle = (min(values) + max(values)) / 2
        values += [0.97 * middle, 1.03 * middle]
    return scale_for(axis, values, pixels)


@dataclass
class _Layout:
    """Rows of `count` panels, whose plots are `tall`."""

    canvas: Canvas
    every: list[Lines]
    count: int
    tall: float
    looks: Looks
    unnamed_marks: list[str] = field(default_factory=list)

    def names(self, row: list[Lines]) -> list[Names]:
        """The names beside each panel. The last one's serve those that have no other lines."""
        most = 120 if self.count > 1 or self.canvas.is_narrow else 0.37 * self.canvas.width
        last = {_key(line) for line in row[-1].lines}
        found = []
        for chart in row:
            lines = [line for line in chart.lines if line.label and line.role != "points"]
            if chart is not row[-1] and all(_key(x) in last for x in lines if x.role != "guide"):
                lines = [line for line in lines if _key(line) not in last]
            found.append([(line, wrapped(line.label, most, 3)) for line in lines])
        return found

    def widths(
        self, row: list[Lines], names: list[Names]
    ) -> tuple[list[float], float, list[float]]:
        """The room for each panel's ticks, for every plot, and for each panel's names."""
        scales = (_scale(chart, "y", self.every, (self.tall, 0)) for chart in row)
        margins = [widest(scale.ticks.values()) + 8 for scale in scales]
        gutters = [widest(text for _, text in each) + 15 for each in names]
        absent = (self.count - len(row)) * (margins[0] + 15)
        taken = sum(margins) + sum(gutters) + absent + GAP / 2 * (self.count - 1)
        return margins, (self.canvas.width - taken) / self.count, gutters

    def has_room(self, row: list[Lines]) -> bool:
        names = self.names(row)
        is_cut = any("…" in text for each in names for _, text in each)
        tallest = max(sum(height_of(text) for _, text in each) for each in names)
        # Several names of three lines each read as one block of text.
        is_dense = any(sum(text.count("\n") > 1 for _, text in each) > 2 for each in names)
        if is_cut or (is_dense and len(row) > 1):
            return False
        return tallest <= self.tall + 14 and self.widths(row, names)[1] >= _LEAST

    def draw(self, row: dict[str, Lines], *, is_direct: bool) -> None:
        canvas, charts = self.canvas, list(row.values())
        names = self.names(charts) if is_direct else [[] for _ in charts]
        margins, wide, gutters = self.widths(charts, names)
        spans = [margin + wide + gutter for margin, gutter in zip(margins, gutters, strict=True)]
        lefts = [sum(spans[:at]) + at * GAP / 2 for at in range(len(charts))]
        canvas.height += GAP / 2 if canvas.height else 0
        # "Clock (MHz)" needs no "Clock" above it.
        titles = [c.y.title if t and c.y.title.startswith(f"{t} (") else t for t, c in row.items()]
        canvas.height += max(map(canvas.heading, titles, lefts, spans))
        units = [
            "" if chart.y.title == title else wrapped(chart.y.title, span)
            for title, chart, span in zip(titles, charts, spans, strict=True)
        ]
        top = canvas.height + max(map(height_of, units)) + 7
        ends, bottom = [], top + self.tall
        for at, (chart, left) in enumerate(zip(charts, lefts, strict=True)):
            canvas.text(units[at], left, canvas.height + height_of(units[at]) / 2, fill=FAINT)
            x = _scale(chart, "x", self.every, (left + margins[at], left + margins[at] + wide))
            y = _scale(chart, "y", self.every, (bottom, top))
            room = _draw(canvas, chart, x, y, self.looks)
            for mark in chart.marks:
                if mark.label and not _name_mark(canvas, mark, x, y, room):
                    self.unnamed_marks.append(
                        mark_tip(mark) if len(chart.marks) > 1 else mark.label
                    )
            _name_ends(canvas, names[at], x, y, room, self.looks)
            ends.append(canvas.axis_title(chart.x.title, x, bottom, (left, left + spans[at])))
        canvas.height = max(ends)


def _draw(canvas: Canvas, chart: Lines, x: Scale, y: Scale, looks: Looks) -> Room:
    plot = canvas.plot(x, y)
    room = Room(Area(x.pixels[0] + 2, y.pixels[1] - 5, x.pixels[1] + 6, y.pixels[0] - 1))
    paths: list[list[Place]] = []
    for at, line in enumerate(sorted(chart.lines, key=lambda line: _ORDER.index(line.role))):
        path, style = [(x(point.x), y(point.y)) for point in line.points], _style(line, looks)
        if line.role == "measured" and any(_coincide(path, other) for other in paths):
            style = replace(style, dash=(4, 3 + at))  # so that the one under it shows
        paths += [path] if line.role == "measured" else []
        _draw_line(plot, chart, line, at, style, y)
        if line.role != "points":
            room.ink(path, 1 if line.role == "guide" else 2)
        for across, down in path if line.role == "points" or len(path) <= _MAX_MARKERS else ():
            room.ink([(across - 2, down - 2), (across + 2, down + 2)], 20)
    for mark in chart.marks:
        _draw_mark(canvas, plot, mark, x, y, room)
    for line in chart.lines:
        for point in (point for point in line.points if point.label):
            place, text = (x(point.x), y(point.y)), wrapped(point.label, 150)
            if area := room.take(text, beside(place, text, (8, 16, 28, 44, 64)), place):
                colour = as_text(_style(line, looks).colour) if len(looks) > 1 else INK
                canvas.backed(text, area.left + 1, area.centre[1], fill=colour, tooltip=point.label)
                if math.dist(place, edge := area.nearest(place)) > 10:
                    canvas.under.rule(place, edge, strokeWidth=0.6)
                    room.ink([place, edge], 4)
    return room


def _coincide(path: list[Place], other: list[Place]) -> bool:
    return all(math.dist(*pair) < 2 for pair in zip(path, other, strict=False))


def _value_text(value: float, axis: Axis) -> str:
    return size(value) if axis.scale == "bytes" else digits(value)


def _tip(chart: Lines, line: Line, point: Point) -> str:
    interval = point.interval and "95% interval " + " to ".join(digits(e) for e in point.interval)
    facts = [
        joined(point.label, line.label),
        f"{chart.x.title}: {_value_text(point.x, chart.x)}",
        joined(f"{chart.y.title}: {_value_text(point.y, chart.y)}", interval),
    ]
    return printable(" · ".join(filter(None, facts)))


def _draw_line(plot: Marks, chart: Lines, line: Line, order: int, style: Style, y: Scale) -> None:
    count, colour = len(line.points), style.colour
    if line.role != "points":
        stroke = {"stroke": colour, "strokeDash": style.dash, "detail": order}
        width = {"guide": 1.1, "measured": 1.5, "subject": 2.4}[line.role]
        for point in line.points:
            tip = printable(line.label or chart.y.title)
            plot.add("line", x=point.x, y=point.y, strokeWidth=width, tooltip=tip, **stroke)
    if line.role == "guide":
        return
    is_dense = count > _MAX_MARKERS and line.role != "points"
    for at, point in enumerate(line.points):
        tip = _tip(chart, line, point)
        if point.interval and count <= 64:
            low, high = map(y.clamped, point.interval)
            plot.rule((point.x, low), (point.x, high), colour, tooltip=tip)
        if point.status != "neutral":
            plot.symbol(point.x, point.y, STATUSES[point.status], 80, tooltip=tip)
        elif is_dense and not point.label:
            if at % (count // _MAX_MARKERS) == 0:  # unseen, for the tooltip
                plot.symbol(point.x, point.y, style, 120, opacity=0, tooltip=tip)
        elif line.role == "measured":  # hollow, so that a line under another still shows
            plot.symbol(point.x, point.y, style, 38, fill="#FFFFFF00", stroke=colour, tooltip=tip)
        else:
            area = 26 if line.role == "subject" else 9 if count > 64 else 52
            plot.symbol(point.x, point.y, style, area, tooltip=tip)


def _draw_mark(canvas: Canvas, plot: Marks, mark: Mark, x: Scale, y: Scale, room: Room) -> None:
    def ends(low: float, high: float) -> tuple[tuple[float, float], tuple[float, float]]:
        if mark.axis == "x":
            return (low, y.domain[1]), (high, y.domain[0])
        return (x.domain[0], high), (x.domain[1], low)

    if mark.band:
        (left, top), (right, bottom) = ends(*mark.band)
        canvas.under.box(Area(x(left), y(top), x(right), y(bottom)), PALE, opacity=0.7)
    line = ends(mark.value, mark.value)
    plot.rule(*line, INK, strokeDash=(2, 2), tooltip=mark_tip(mark))
    room.ink([(x(across), y(down)) for across, down in line])


def _name_mark(canvas: Canvas, mark: Mark, x: Scale, y: Scale, room: Room) -> bool:
    """Write the label along its line, if there is a place where it covers little."""
    bounds = room.bounds
    sides = x(mark.value) - bounds.left, bounds.right - x(mark.value)
    text = wrapped(mark.label, min(220, max(sides) - 10 if mark.axis == "x" else sum(sides) - 8), 3)
    wide, tall = width_of(text) / 2 + 2, height_of(text) / 2
    shares = [step / 8 for step in range(9)]
    if mark.axis == "x":
        downs = [
            bounds.top + tall + 1 + s * (bounds.bottom - bounds.top - 2 * tall) for s in shares
        ]
        places = [(x(mark.value) + side * (wide + 4), down) for down in downs for side in (1, -1)]
    else:
        acrosses = [bounds.left + wide + s * (sum(sides) - 2 * wide) for s in shares]
        places = [(at, y(mark.value) + side * (tall + 4)) for at in acrosses for side in (-1, 1)]
    if area := room.take(text, places, most=16):
        canvas.backed(text, area.left + 1, area.centre[1], tooltip=mark_tip(mark))
    return area is not None


def _name_ends(canvas: Canvas, named: Names, x: Scale, y: Scale, room: Room, looks: Looks) -> None:
    """Name the lines beside the plot, or in it where one stops early and has room."""
    outside = []
    for line, text in named:
        last = max(line.points, key=lambda point: point.x)
        end, colour = (x(last.x), y(last.y)), as_text(_style(line, looks).colour)
        said = {"fill": colour, "tooltip": printable(line.label)}
        is_early = end[0] < x.pixels[1] - 30
        if is_early and (area := room.take(text, beside(end, text, [8]), most=1)):
            canvas.text(text, area.left + 1, area.centre[1], **said)
        else:
            outside.append((text, end, said))
    wanted, sizes = [end[1] for _, end, _ in outside], [height_of(text) for text, _, _ in outside]
    places = spread(wanted, sizes, y.pixels[1] - 7, y.pixels[0] + 7)
    for (text, end, said), down in zip(outside, places, strict=True):
        edge = x.pixels[1] + 11
        canvas.text(text, edge + 2, down, **said)
        if abs(down - end[1]) > 3 or edge - end[0] > 30:
            leader = {"strokeWidth": 0.6, "strokeDash": (1, 2) if edge - end[0] > 30 else (1, 0)}
            canvas.under.rule((end[0] + 5, end[1]), (edge, down), said["fill"], **leader)
