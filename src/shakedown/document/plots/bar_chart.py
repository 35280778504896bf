"""Named rows of bars."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from shakedown.analysis.dimensions import grouped
from shakedown.core.wording import digits, joined, printable
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.plots.canvas import GAP, Canvas, Marks
from shakedown.document.plots.labels import LINE, Area, height_of, widest, width_of, wrapped
from shakedown.document.plots.palette import (
    FAINT,
    INK,
    PALE,
    STATUS_NAMES,
    STATUSES,
    WHITE,
    Colours,
    Key,
    Style,
    ink_on,
    mixed,
    styles,
)
from shakedown.document.plots.scales import Scale, finite, finite_marks, linear_ticks, with_ticks

_PITCH = 17  # pixels from one lone bar to the next
_FLAGGED = ("fault", "weak")
_LEAST = 135  # the width of a panel's bars with their values
Rows = dict[str, list[Bar]]


@dataclass(frozen=True)
class _Panel:
    title: str
    chart: Bars
    rows: Rows
    left: float
    names: float  # the width of their column, which is 0 if they are above the bars or left out
    right: float
    has_names: bool

    @property
    def start(self) -> float:
        return self.left + max(self.names, 5)

    def text(self, bar: Bar) -> str:
        return wrapped(bar.text, 0.55 * (self.right - self.start))


def draw_bars(canvas: Canvas, charts: Mapping[str, Bars], colours: Colours) -> None:
    charts = {title: _drawable(chart) for title, chart in charts.items()}
    lines = _arranged(canvas, charts)
    panels = [panel for line in lines for panel in line]
    bars = [bar for panel in panels for row in panel.rows.values() for bar in row]
    looks = styles((_key(bar) for chart in charts.values() for bar in chart.bars), colours)
    for line in lines:
        canvas.height += GAP / 2 if canvas.height else 0
        canvas.height += max(_heading(canvas, p, line) for p in line)
        scales = [_scale(p, [o for o in panels if o.chart.axis == p.chart.axis]) for p in line]
        placed = list(zip(line, scales, strict=True))
        top = canvas.height + max(_name_marks(canvas, p.chart.marks, x) for p, x in placed)
        shared = None if line[-1].has_names else line
        canvas.height = max(_draw(canvas, p, x, top, looks, shared or [p]) for p, x in placed)
    canvas.key(_entries(charts, bars, looks))


def _drawable(chart: Bars) -> Bars:
    bars = [
        replace(bar, interval=finite(bar.interval), limit=bar.limit if has_limit else None)
        for bar in chart.bars
        if math.isfinite(bar.value)
        for has_limit in [0 < (bar.limit or 0) < math.inf]
    ]
    return replace(chart, bars=bars, marks=finite_marks(chart.marks))


def _heading(canvas: Canvas, panel: _Panel, line: list[_Panel]) -> float:
    left = panel.left if line[-1].has_names else panel.start
    title = "" if panel.title == panel.chart.axis else panel.title
    return canvas.heading(title, left, panel.right - left)


def _key(bar: Bar) -> Key:
    return bar.system, bar.series or ""


def _rows(chart: Bars) -> Rows:
    rows = grouped(chart.bars, lambda bar: bar.label)

    def length(label: str) -> float:
        values = [bar.value for bar in rows[label]]
        return sum(values) if chart.is_stacked else max(values)

    order = sorted(rows, key=length, reverse=True) if chart.is_sorted else rows
    return {label: rows[label] for label in order}


def _arranged(canvas: Canvas, charts: Mapping[str, Bars]) -> list[list[_Panel]]:
    """Panels side by side where they have room. Those with the same rows name them once."""
    rows = {title: _rows(chart) for title, chart in charts.items()}
    first = next(iter(rows.values()))
    is_shared = all(each.keys() == first.keys() for each in rows.values())
    names = _names_width(canvas, [label for each in rows.values() for label in each])

    def room(count: int) -> float:
        return (canvas.width - names * (1 if is_shared else count) - GAP * (count - 1)) / count

    least = _LEAST if is_shared else 1.5 * _LEAST
    fitting = [n for n in (2, 3) if room(n) >= least and not canvas.is_narrow]
    count = min(len(charts), 2 if fitting and len(charts) == 4 else max(fitting, default=1))
    lines: list[list[_Panel]] = []
    for at, (title, chart) in enumerate(charts.items()):
        is_first = at % count == 0
        lines += [[]] if is_first else []
        left = 0 if is_first else lines[-1][-1].right + GAP
        own = {label: rows[title][label] for label in first} if is_shared else rows[title]
        has_names = is_first or not is_shared
        column = names if has_names else 0
        right = left + column + room(count) - 1
        lines[-1].append(_Panel(title, chart, own, left, column, right, has_names))
    return lines


def _names_width(canvas: Canvas, labels: Sequence[str]) -> float:
    """The width of the column of names, or 0 if they are better put above their rows."""
    most = 0.36 * canvas.width
    if canvas.is_narrow and widest(labels) > most:
        return 0
    if widest(labels) <= 0.45 * canvas.width:
        return widest(map(printable, labels)) + 8
    return widest(wrapped(label, most) for label in labels) + 8


def _end(bar: Bar) -> float:
    """Where its text begins. One wide interval must not shrink every bar."""
    high = min(bar.interval[1], 1.5 * bar.value) if bar.interval else 0
    return max(0, bar.value, high, bar.limit or 0)


def _room(panel: _Panel, bar: Bar) -> float:
    """The width of a bar's text, with its symbol and its margins."""
    return width_of(panel.text(bar)) + (21 if bar.status in _FLAGGED else 8)


def _scale(panel: _Panel, alike: list[_Panel]) -> Scale:
    """The scale of the panels with one axis, on which the text of every bar has room."""
    length = min(other.right - other.start for other in alike)
    ends = [(mark.value, 18.0) for other in alike for mark in other.chart.marks]
    bars: list[tuple[_Panel, Bar]] = []
    for other in alike:
        if other.chart.is_stacked:
            ends += [(sum(max(bar.value, 0) for bar in row), 8) for row in other.rows.values()]
        else:
            bars += [(other, bar) for bar in other.chart.bars]
    low = min([0, *(end for end, _ in ends), *(bar.value for _, bar in bars)])

    def holding(more: list[tuple[float, float]]) -> Scale:
        spans = ((end - low) * length / max(length - room, 20) for end, room in ends + more)
        return Scale((low, low + (max(spans, default=0) or 1)), (panel.start, panel.start + length))

    ends += [(_end(bar), 18 if bar.limit else _room(other, bar)) for other, bar in bars]
    scale = holding([])
    if not all(_within(other, bar, scale) for other, bar in bars if bar.limit):
        scale = holding([(_end(bar), _room(other, bar)) for other, bar in bars])
    # The last label must end inside the panel.
    high = low + (scale.domain[1] - low) * (1 - 16 / length)
    longest = max(ends, default=(0, 0))[0]
    high = min(high, 1.1 * longest) if longest > 0 else high
    return with_ticks(scale, linear_ticks(low, high, length / 1.5))


def _within(panel: _Panel, bar: Bar, x: Scale) -> tuple[float, bool] | None:
    """Where its text begins, and whether on the bar, if it fits before its limit or a mark.

    Beyond a limit, a value would pass for the limit's.
    """
    room, lines = _room(panel, bar), [x(mark.value) for mark in panel.chart.marks]
    after = x(_end(replace(bar, limit=None)))
    walls = [*lines, x(bar.limit)] if bar.limit else lines
    if (
        not any(after + 2 < wall < after + room for wall in walls)
        and after + room < x.pixels[1] + 1
    ):
        return after + 5, False
    before = x(min(bar.value, bar.interval[0]) if bar.interval else bar.value) - room
    is_clear = before >= x(0) and not any(before < line < before + room - 3 for line in lines)
    return (before + 4, True) if is_clear and "\n" not in panel.text(bar) else None


def _name_marks(canvas: Canvas, marks: Sequence[Mark], x: Scale) -> float:
    """Write the marks' labels above the plot, and return the height that they take."""
    taken: list[Area] = []
    for mark in marks:
        text = wrapped(mark.label, x.pixels[1] - x.pixels[0], 1)
        half = width_of(text) / 2
        centre = min(max(x(mark.value), x.pixels[0] + half), x.pixels[1] - half)
        area = Area.around((centre, canvas.height + LINE / 2), 2 * half + 6, LINE)
        while any(map(area.meets, taken)):
            area = replace(area, top=area.top + LINE, bottom=area.bottom + LINE)
        taken += [area] if text else []
        canvas.text(text, *area.centre, "center", tooltip=mark_tip(mark))
    return max((area.bottom - canvas.height + 1 for area in taken), default=0)


def mark_tip(mark: Mark) -> str:
    return f"{mark.label}: {digits(mark.value)}".removeprefix(": ")


def _draw_marks(canvas: Canvas, plot: Marks, marks: Sequence[Mark], x: Scale, y: Scale) -> None:
    top, bottom = y.pixels
    for mark in marks:
        if mark.band:
            canvas.under.box(Area(x(mark.band[0]), top, x(mark.band[1]), bottom), PALE, opacity=0.7)
        ends = (mark.value, top), (mark.value, bottom)
        plot.rule(*ends, WHITE, tooltip=mark_tip(mark))  # so that it shows on a dark bar
        plot.rule(*ends, INK, strokeDash=(4, 2), tooltip=mark_tip(mark))


def _name_row(canvas: Canvas, label: str, left: float, names: float, y: float, tall: float) -> Area:
    """Write a row's name, beside it or above it, and return the area of the row itself."""
    text = wrapped(label, names - 7.9 if names else canvas.width - 8)
    if names:
        tall = max(tall, height_of(text) + 2)
        canvas.text(text, left + names - 6, y + tall / 2, "right", tooltip=label)
    else:
        canvas.backed(text, left + 5, y + 3 + height_of(text) / 2, tooltip=label)
        y += height_of(text) + 2
    return Area(left, y, left, y + tall)


def _draw(
    canvas: Canvas,
    panel: _Panel,
    x: Scale,
    top: float,
    looks: Mapping[Key, Style],
    abreast: list[_Panel],
) -> float:
    """Draw one panel, whose rows line up with those `abreast`, and return where it ends."""
    chart, plot, y = panel.chart, Marks(), top + 2
    for label, row in panel.rows.items():
        most = 1 if chart.is_stacked else max(len(other.rows[label]) for other in abreast)
        texts = [height_of(other.text(bar)) for other in abreast for bar in other.rows[label]]
        lone = _PITCH + (4 if chart.is_stacked or len(panel.rows) <= 6 else 0)
        pitch = max(lone if most == 1 else LINE, 0 if chart.is_stacked else max(texts))
        namer = canvas if panel.has_names else Canvas(canvas.width)
        tall = most * pitch + (6 if most > 1 else 0)
        area = _name_row(namer, label, panel.left, abreast[0].names, y, tall)
        middle, y = area.centre[1], area.bottom
        if chart.is_stacked:
            _stack(canvas, plot, row, x, middle, looks)
            continue
        for at, bar in enumerate(row):
            is_plain = len(looks) == 1 and bar.status in _FLAGGED
            colour = (STATUSES[bar.status] if is_plain else looks[_key(bar)]).colour
            centre = middle + (at - (len(row) - 1) / 2) * pitch
            _bar(canvas, plot, panel, bar, x, centre, 0.35 * lone if most == 1 else 5.5, colour)
    down = Scale((top, y + 2), (top, y + 2))
    _draw_marks(canvas, plot, chart.marks, x, down)
    canvas.plot(x, down).rows = plot.rows
    return canvas.axis_title(chart.axis, x, y + 2, (panel.left, panel.right))


def _tip(bar: Bar, limit_name: str = "") -> str:
    system = bar.system if bar.system not in (bar.label, bar.series) else None
    interval = bar.interval and "95% interval " + " to ".join(digits(e) for e in bar.interval)
    limit = f"{limit_name} {digits(bar.limit)}" if bar.limit else None
    facts = joined(bar.text or digits(bar.value), interval, limit, STATUS_NAMES.get(bar.status))
    return printable(f"{joined(bar.label, bar.series, system)}: {facts}")


def _bar(
    canvas: Canvas,
    plot: Marks,
    panel: _Panel,
    bar: Bar,
    x: Scale,
    y: float,
    half: float,
    colour: str,
) -> None:
    tip, end = _tip(bar, panel.chart.limit_name), _end(bar)
    if bar.limit:
        plot.box(Area(0, y - half, x.clamped(bar.limit), y + half), PALE, tooltip=tip)
    plot.box(Area(0, y - half, bar.value, y + half), colour, tooltip=tip)
    if bar.limit:
        limit = x.clamped(bar.limit)
        plot.rule((limit, y - half), (limit, y + half), strokeWidth=1.5, tooltip=tip)
    if bar.interval:
        low, high = x.clamped(bar.interval[0]), min(bar.interval[1], end)
        if x(high) - x(low) > 2:
            plot.rule((low, y), (high, y), INK, tooltip=tip)
            for edge in (low, high):
                plot.rule((edge, y - 2.5), (edge, y + 2.5), INK, tooltip=tip)
    start, is_on_bar = _within(panel, bar, x) or (x(end) + 5, False)
    if bar.status in _FLAGGED:
        style = STATUSES[bar.status]
        fill = ink_on(colour) if is_on_bar else style.colour
        canvas.over.symbol(start + 4, y, style, 70, fill=fill, tooltip=tip)
        start += 13
    if is_on_bar or (bar.limit and start < x(bar.limit)):
        canvas.text(
            panel.text(bar), start, y, fill=ink_on(colour if is_on_bar else PALE), tooltip=tip
        )
    else:
        canvas.backed(panel.text(bar), start, y, tooltip=tip)


def _stack(
    canvas: Canvas, plot: Marks, row: list[Bar], x: Scale, y: float, looks: Mapping[Key, Style]
) -> None:
    start = 0.0
    for bar in sorted(row, key=lambda bar: list(looks).index(_key(bar))):
        end, colour = start + max(bar.value, 0), looks[_key(bar)].colour
        plot.box(Area(start, y - 8, end, y + 8), colour, stroke=WHITE, tooltip=_tip(bar))
        if width_of(text := printable(bar.text)) + 3 < x(end) - x(start):
            middle = x((start + end) / 2)
            canvas.text(text, middle, y, "center", fill=ink_on(colour), tooltip=_tip(bar))
        start = end


def _entries(
    charts: Mapping[str, Bars], bars: list[Bar], looks: Mapping[Key, Style]
) -> dict[str, Style]:
    """The legend: of what the names of the rows and panels do not already say."""
    named = [(f"{title} {bar.label}", bar) for title, each in charts.items() for bar in each.bars]
    says_system = all(bar.system in name for name, bar in named if bar.system)
    says_system |= len({system for system, _ in looks}) == 1
    says_series = all(bar.series in name for name, bar in named if bar.series)
    entries: dict[str, Style] = {}
    if len(looks) > 1 and not (says_system and says_series):
        for (system, series), style in looks.items():
            is_said = says_system or not system or system in series
            if name := series if is_said else joined(system, series):
                entries.setdefault(name, Style(style.colour))
    for chart in charts.values():
        if any(bar.limit for bar in chart.bars):
            entries[chart.limit_name] = Style(mixed(PALE, FAINT, 0.15))
    flagged = (status for status in STATUSES if any(bar.status == status for bar in bars))
    return entries | {STATUS_NAMES[s]: STATUSES[s] for s in flagged if s in _FLAGGED}
