"""A chart as Vega-Lite, as pictures, and as the records that it shows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from shakedown.document.charts import Bar, Bars, Chart, Diagram, Grid, Lines, Panels
from shakedown.document.plots.bar_chart import draw_bars
from shakedown.document.plots.canvas import Canvas
from shakedown.document.plots.diagram import draw_diagram
from shakedown.document.plots.grid_chart import draw_grids
from shakedown.document.plots.line_chart import draw_lines
from shakedown.document.plots.palette import UNASSIGNED, Colours, assigned

TEXT_WIDTH = 650  # pixels: the page's 172 mm, so that type is never rescaled
_MM = 25.4 / 96  # to a pixel


def colours_for(
    charts: Iterable[Chart], systems: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Colours:
    """One colour for each system, and for each series that several of the charts have."""
    return assigned(map(_series, charts), systems, aliases or {})


def _series(chart: Chart) -> list[str]:
    match chart:
        case Panels():
            return [name for each in chart.charts.values() for name in _series(each)]
        case Bars():
            return [bar.series for bar in chart.bars if bar.series]
        case Lines():
            return [line.label for line in chart.lines if line.role != "guide"]
    return []


def specification(
    chart: Chart, colours: Colours = UNASSIGNED, width: int = TEXT_WIDTH
) -> dict[str, Any]:
    """The chart as Vega-Lite, exactly `width` pixels wide."""
    from shakedown.document.plots.vega import described  # Altair is slow to import

    return described(_laid_out(chart, colours, width))


def picture(
    chart: Chart, formats: Sequence[str], colours: Colours = UNASSIGNED
) -> dict[str, bytes]:
    """The chart as "svg" or "png", as wide as the page's text."""
    import vl_convert

    described = specification(chart, colours)
    svg = vl_convert.vegalite_to_svg(described, allowed_base_urls=[])
    files = {}
    if "png" in formats:
        files["png"] = vl_convert.svg_to_png(svg, scale=72 / 96, ppi=240)
    if "svg" in formats:
        size = f'width="{TEXT_WIDTH * _MM:.1f}mm" height="{described["height"] * _MM:.1f}mm"'
        files["svg"] = re.sub(r'width="\d+" height="\d+"', size, svg, count=1).encode()
    return files


def height_mm(chart: Chart) -> float:
    return _laid_out(chart, UNASSIGNED, TEXT_WIDTH).height * _MM


def _laid_out(chart: Chart, colours: Colours, width: int) -> Canvas:
    canvas = Canvas(width)
    panels: dict[str, Any] = dict(chart.charts) if isinstance(chart, Panels) else {"": chart}
    match next(iter(panels.values()), None):
        case Bars():
            draw_bars(canvas, panels, colours)
        case Lines():
            draw_lines(canvas, panels, colours)
        case Grid():
            draw_grids(canvas, panels)
        case Diagram() as diagram:
            draw_diagram(canvas, diagram)
    if not canvas.over.rows:
        canvas.text("No values", width / 2, 10, "center")
    canvas.height = max(canvas.height + 1, 20)
    return canvas


def records(chart: Chart) -> list[dict[str, Any]]:
    """What the chart shows, unrounded. All have the same keys, none of which is always empty."""
    found = _records(chart)
    blank = (None, "", "neutral")
    names = [name for name in (found or [{}])[0] if any(r[name] not in blank for r in found)]
    return [{name: record[name] for name in names} for record in found]


def _records(chart: Chart) -> list[dict[str, Any]]:
    match chart:
        case Panels():
            return [{"panel": t} | r for t, each in chart.charts.items() for r in _records(each)]
        case Bars():
            return [_bar_record(bar, chart.axis) for bar in chart.bars]
        case Lines():
            return [
                {"line": line.label, "system": line.system, "label": point.label}
                | {"x_axis": chart.x.title, "x": point.x, "y_axis": chart.y.title, "y": point.y}
                | _ends(point.interval)
                | {"status": point.status}
                for line in chart.lines
                for point in line.points
            ]
        case Grid():
            return [
                {"row": cell.row, "column": cell.column, "scale": chart.scale, "value": cell.value}
                | {"text": cell.text, "status": cell.status, "note": cell.note}
                for cell in chart.cells
            ]
        case Diagram():
            return [{"kind": box.kind, "text": box.text.replace("\n", ", ")} for box in chart.boxes]


def _bar_record(bar: Bar, axis: str) -> dict[str, Any]:
    names = {"label": bar.label, "series": bar.series, "system": bar.system, "axis": axis}
    rest = {"limit": bar.limit, "status": bar.status}
    return names | {"value": bar.value} | _ends(bar.interval) | rest


def _ends(interval: tuple[float, float] | None) -> dict[str, Any]:
    return dict(zip(("low", "high"), interval or (None, None), strict=True))
