"""A laid-out chart as Vega-Lite. Text travels as data, so that no name is ever an expression."""

import json
from typing import Any

import altair as alt

from shakedown.document.plots.canvas import Canvas, Marks, Plot
from shakedown.document.plots.labels import FONT, LINE, SIZE
from shakedown.document.plots.palette import INK, WHITE
from shakedown.document.plots.scales import Scale

# From the back to the front, with what a mark has unless it says otherwise.
_MARKS: dict[str, dict[str, Any]] = {
    "rect": {"opacity": 1, "strokeWidth": 0.7},
    "rule": {"strokeWidth": 1, "strokeDash": (1, 0)},
    "line": {"order": False, "strokeJoin": "round"},
    "point": {"filled": True, "opacity": 1, "strokeWidth": 1.2},
    "text": {
        "angle": 0,
        "fontWeight": "normal",
        "lineBreak": "\n",
        "lineHeight": LINE,
        "baseline": "middle",
    },
}
_FIELDS = ("x", "y", "x2", "y2", "text", "tooltip", "anchor", "detail")
_CONFIG = {
    "font": FONT,
    "aria": False,  # its descriptions of marks would be lists of pixels
    "view": {"stroke": None},
    "text": {"fontSize": SIZE},
    "axis": {
        "labelFontSize": SIZE,
        "labelColor": INK,
        "labelFlush": False,
        "labelOverlap": False,
        "domainColor": "#A0A4AB",
        "tickColor": "#A0A4AB",
        "tickSize": 3,
    },
}


def described(canvas: Canvas) -> dict[str, Any]:
    datasets: dict[str, list[dict[str, Any]]] = {}

    def layers(marks: Marks, plot: Plot | None = None) -> list[Any]:
        found = []
        for kind in (kind for kind in _MARKS if kind in marks.rows):
            name = f"{kind}-{len(datasets)}"
            mark, encoding, datasets[name] = _layer(kind, marks.rows[kind], plot, canvas)
            found.append(alt.UnitSpec(data=alt.NamedData(name), mark=mark, encoding=encoding))
        return found

    # Checking against the schema takes longer than drawing, and is left to the tests.
    with alt.utils.schemapi.debug_mode(False):
        plots = [layers(plot.marks, plot) for plot in canvas.plots]
        chart = alt.TopLevelLayerSpec(
            layer=[
                *layers(canvas.under),
                *(alt.LayerSpec(layer=plot) for plot in plots if plot),
                *layers(canvas.over),
            ],
            resolve={"scale": {"x": "independent", "y": "independent"}},
            width=canvas.width,
            height=round(canvas.height),
            autosize="none",
            padding=0,
            background=WHITE,
            config=_CONFIG,
        )
        return {"$schema": alt.SCHEMA_URL, **chart.to_dict(validate=False), "datasets": datasets}


def _layer(
    kind: str, rows: list[dict[str, Any]], plot: Plot | None, canvas: Canvas
) -> tuple[dict[str, Any], dict[str, Any], list[dict[str, Any]]]:
    """A layer's mark, encoding and data. What all its rows share is said once, in the mark."""
    mark, encoding = {"type": kind, **_MARKS[kind]}, dict[str, Any]()
    data: list[dict[str, Any]] = [{} for _ in rows]
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row.get(name, mark.get(name)) for row in rows]
        if name not in _FIELDS and len(set(values)) == 1:
            mark[name] = values[0]
            continue
        for datum, value in zip(data, values, strict=True):
            if isinstance(value, float):
                value = float(f"{value:.7g}") if plot else round(value, 2)  # noqa: PLW2901
            if value is not None:
                datum[name] = list(value) if isinstance(value, tuple) else value
        if name in ("x", "y"):
            position = _position(name, plot, canvas) if plot else {"scale": None}
            encoding[name] = {"field": name, "type": "quantitative", **position}
        elif name in ("x2", "y2", "text", "detail"):
            encoding[name] = {"field": name}
        elif name == "tooltip":
            present = {"test": f"isValid(datum.{name})", "field": name}
            encoding[name] = {"condition": present} if None in values else {"field": name}
        elif name != "anchor":  # which the page's script reads on a click
            mark[name] = {"expr": f"datum.{name}"}
    return mark, encoding, data


def _position(name: str, plot: Plot, canvas: Canvas) -> dict[str, Any]:
    scale: Scale = getattr(plot, name)
    values, texts = json.dumps(list(scale.ticks)), json.dumps(list(scale.ticks.values()))
    axis = {
        "orient": "bottom" if name == "x" else "left",
        "offset": max(plot.y.pixels) - round(canvas.height) if name == "x" else -plot.x.pixels[0],
        "values": list(scale.ticks),
        "labelExpr": f"{texts}[indexof({values}, datum.value)]",
        "title": None,
        "grid": False,
        "domain": name == "x",
    }
    return {
        "scale": {
            "type": "log" if scale.is_log else "linear",
            "domain": list(scale.domain),
            "range": list(scale.pixels),
            "nice": False,
            **({} if scale.is_log else {"zero": False}),
        },
        "axis": axis if scale.ticks else None,
    }
