"""What a reader would see of a chart, from the scene that Vega makes of it."""

import itertools
import json

import vl_convert

from shakedown.document import plots
from shakedown.document.plots.labels import LINE, Area, height_of, width_of


def drawn(chart, kind, systems=(), width=650, others=()):
    """The items of one type of mark, from the back to the front, at their place on the page."""

    def walk(mark, x, y):
        for item in mark.get("items", []):
            placed = item | {"x": x + (item.get("x") or 0), "y": y + (item.get("y") or 0)}
            if mark["marktype"] == kind:
                yield placed | {"tooltip": item.get("description") or ""}
            for inner in item.get("items", []):
                yield from walk(inner, placed["x"], placed["y"])

    # The scene omits tooltips, but keeps descriptions.
    described = plots.specification(chart, plots.colours_for(others or [chart], systems), width)
    vega = json.dumps(vl_convert.vegalite_to_vega(described))
    scene = vl_convert.vega_to_scenegraph(
        vega.replace('"tooltip": {', '"description": {').replace('"tooltip": [', '"description": [')
    )
    return list(walk(scene["scenegraph"], 0, 0))


def texts(chart, width=650):
    return [item["text"].replace("\n", " ") for item in drawn(chart, "text", width=width)]


def misplaced(chart, width):
    """The texts that cover one another or pass the edge."""
    page = Area(-1, -1, width + 1, plots.specification(chart, width=width)["height"] + 1)
    areas = [(item["text"], _area(item)) for item in drawn(chart, "text", width=width)]
    pairs = itertools.combinations(areas, 2)
    covered = [(one, other) for (one, here), (other, there) in pairs if here.meets(there)]
    return covered + [text for text, area in areas if not page.holds(area)]


def _area(item):
    wide, tall = 0.96 * width_of(item["text"]), height_of(item["text"]) - 4
    x, y = item["x"], item["y"]
    if item.get("angle"):
        return Area(x - 4, y - wide, x - 4 + tall, y)
    left = x - wide * {"left": 0, "center": 0.5, "right": 1}[item["align"]]
    top = y + {"top": 1, "middle": 2 - LINE / 2}[item["baseline"]]
    return Area(left, top, left + wide, top + tall)
