"""Results as charts, of the kinds that several topics or commands draw."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.analysis.dimensions import grouped, in_order, is_message_size, number, value_of
from shakedown.analysis.outliers import LikeDevices
from shakedown.core.wording import capital, digits, with_detail
from shakedown.document.charts import Axis, Cell, Grid, Line, Lines, Mark, Panels, Point
from shakedown.document.results import device_name, metric_name, shown_in, unit_name
from shakedown.model import Scalar, Trace
from shakedown.model.dataset import Result

MAX_LINES, MAX_PANELS = 8, 6  # of one figure
_MAX_NAMED = 6
_MAX_TRACES, _MAX_READINGS = 16, 400  # of a panel, and of a trace


@dataclass(frozen=True)
class Curve:
    name: str
    rows: list[Result]
    ceiling: float | None = None
    panel: str = ""


@dataclass(frozen=True)
class Heatmap:
    title: str
    cells: list[Result]
    axes: tuple[str, str]  # the parameters down and across
    names: tuple[str, str]
    ends: list[Scalar] | None = None  # of a square matrix


def interval_of(row: Result, divisor: float = 1) -> tuple[float, float] | None:
    return (row.ci_low / divisor, row.ci_high / divisor) if row.ci_low and row.ci_high else None


def _cut(unit: str) -> Axis:
    return Axis(unit, is_from_zero=False, is_shared=False)


def _unflattened(panels: dict[str, Lines]) -> Panels:
    """The panels on one scale, except those so high that they would flatten the others."""
    tops = {
        title: max((point.y for line in chart.lines for point in line.points), default=0)
        for title, chart in panels.items()
    }
    for title, chart in panels.items():
        if any(other.y == chart.y and tops[title] > 5 * tops[t] for t, other in panels.items()):
            panels[title] = replace(chart, y=replace(chart.y, is_shared=False))
    return Panels(panels)


def _point(x: float, row: Result, divisor: float) -> Point:
    return Point(x, value_of(row) / divisor, interval_of(row, divisor))


def sweep_figure(curves: list[Curve], axis: str) -> Panels:
    """Curves along one parameter."""
    every = [row for curve in curves for row in curve.rows]
    xs = [number(row, axis) or 0 for row in every]
    scale: Literal["counts", "linear"] = "counts" if 0 < 8 * min(xs) <= max(xs) else "linear"
    across = (
        Axis("Message size", "bytes")
        if is_message_size(every[0], axis)
        else Axis(capital(axis), scale)
    )
    panels = {}
    for title, shown in grouped(curves, lambda curve: curve.panel).items():
        first = shown[0].rows[0]
        values = [value_of(row) for row in every if row.metric == first.metric]
        divisor, unit = shown_in(max(values), first.unit)
        is_wide = first.better == "lower" and max(values) > 30 * min(values)
        up = Axis(with_detail(capital(metric_name(first)), unit), "log" if is_wide else "linear")
        lines = [
            Line(curve.name, [_point(number(row, axis) or 0, row, divisor) for row in curve.rows])
            for curve in shown
        ]
        ceilings = sorted({curve.ceiling / divisor for curve in shown if curve.ceiling})
        marks = [Mark(ceiling, f"ceiling, {digits(ceiling)}", "y") for ceiling in ceilings]
        panels[capital(title)] = Lines(across, up, lines, marks)
    return _unflattened(panels)


def trace_figure(launches: dict[str, list[Trace]], sources: dict[str, str]) -> Panels:
    """A panel for each launch and quantity. `sources` gives sensors their readable names."""
    panels = {}
    for title, every in launches.items():
        by_quantity = grouped(every, lambda trace: trace.quantity)
        for quantity, traces in by_quantity.items():
            name = capital({"sm_clock": "SM clock"}.get(quantity, quantity))
            up = Axis(with_detail(name, traces[0].unit))
            is_long = max(trace.seconds[-1] for trace in traces) > 300
            lines = []
            for trace in traces[:_MAX_TRACES]:
                readings = list(zip(trace.seconds, trace.values, strict=True))
                shown = readings[:: 1 + len(readings) // _MAX_READINGS]
                points = [Point(time / (60 if is_long else 1), value) for time, value in shown]
                lines.append(Line(sources[trace.source], points))
            across = Axis(f"{'Minutes' if is_long else 'Seconds'} since launch", is_shared=False)
            heading = title if len(by_quantity) == 1 else f"{title} {up.title}".strip()
            panels[heading] = Lines(across, up, lines)
    return _unflattened(panels)


def heatmaps_figure(maps: list[Heatmap]) -> Panels:
    """A panel for each matrix. Those of one unit share their colours."""
    panels: dict[str, Grid] = {}
    has_units = len({heatmap.cells[0].unit for heatmap in maps}) > 1
    for heatmap in maps:
        down, across = heatmap.axes
        values = {(row.params[down], row.params[across]): value_of(row) for row in heatmap.cells}
        if heatmap.cells[0].has("all_pairs"):  # each pair was measured once, for both ends
            values = {(b, a): value for (a, b), value in values.items()} | values
        rows, columns = (
            heatmap.ends or sorted({pair[side] for pair in values}, key=in_order) for side in (0, 1)
        )
        # Empty cells in the first row keep the columns in their order.
        cells = [
            Cell(str(row), str(column), value, "" if value is None else digits(value))
            for row in rows
            for column in columns
            if (value := values.get((row, column))) is not None or row == rows[0] or row == column
        ]
        unit = unit_name(heatmap.cells[0].unit)
        title = with_detail(capital(heatmap.title), unit if has_units else "")
        title = with_detail(title, str(len(panels) + 1) if title in panels else "")
        panels[title] = Grid(*heatmap.names, cells, unit)
    return Panels(panels)


def access_map(allowed: dict[tuple[int, int], bool], paths: dict[tuple[int, int], str]) -> Grid:
    cells = [
        Cell(str(pair[0]), str(pair[1]), None, paths[pair], "good" if allowed[pair] else "unknown")
        for pair in sorted(allowed)
    ]
    return Grid("From GPU", "To GPU", cells, None, {"good": "peer access", "unknown": "none"})


def like_devices_figure(named: dict[str, LikeDevices]) -> Panels:
    """Every device as a point, so that thousands fit, with the slow ones named."""
    panels = {}
    for title, peers in named.items():
        divisor, unit = shown_in(value_of(peers.rows[0]), peers.rows[0].unit)
        points = [_point(at, row, divisor) for at, row in enumerate(peers.rows)]
        for rank, at in enumerate(laggard.position for laggard in peers.laggards):
            name = device_name(peers.rows[at], peers.several_hosts) if rank < _MAX_NAMED else ""
            points[at] = Point(at, points[at].y, points[at].interval, name, "fault")
        panels[capital(title)] = Lines(
            Axis(f"Each {peers.noun}, in order"),
            _cut(unit),
            [Line("", points, role="points")],
            [Mark(statistics.median(point.y for point in points), "median", "y")],
        )
    return Panels(panels)


def history_figure(named: Sequence[tuple[str, list[Result]]], numbers: dict[str, int]) -> Panels:
    """A panel for each result. `numbers` gives each run's place on the axis."""
    panels = {}
    for title, rows in named:
        good = [row for row in rows if row.status == "ok"]
        divisor, unit = shown_in(value_of(good[0]), good[0].unit)
        line = Line("", [_point(numbers[row.run], row, divisor) for row in good], role="subject")
        gaps = [Mark(numbers[row.run], "no value") for row in rows if row.status != "ok"]
        panels[title] = Lines(Axis("Run"), _cut(unit), [line], gaps)
    return Panels(panels)
