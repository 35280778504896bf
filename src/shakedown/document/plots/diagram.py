"""Boxes and the wires between them."""

from shakedown.core.wording import printable
from shakedown.document.charts import Diagram
from shakedown.document.plots.canvas import Canvas
from shakedown.document.plots.labels import LINE, Area, width_of, wrapped
from shakedown.document.plots.palette import COLOURS, FAINT, WHITE

_FILLS = {
    "processor": "#D6E8F4",
    "adapter": "#FBEBC8",
    "gpu": "#D2EFE5",
    "switch": "#ECEDEF",
    "label": WHITE,
}


def draw_diagram(canvas: Canvas, chart: Diagram) -> None:
    for at, wire in enumerate(chart.wires):
        stroke = {"stroke": COLOURS[2] if wire.is_highlighted else FAINT, "strokeWidth": wire.width}
        for x, y in wire.path:
            canvas.under.add("line", x=x * canvas.width, y=y, detail=at, **stroke)
            canvas.height = max(canvas.height, y + 3)
    for box in chart.boxes:
        width = box.width * canvas.width or width_of(box.text) + 4
        area = Area.around((box.x * canvas.width, box.y), width, box.height)
        tip = printable(box.text.replace("\n", ", "))
        outline = WHITE if box.kind == "label" else FAINT
        canvas.over.box(area, _FILLS[box.kind], stroke=outline, cornerRadius=3, tooltip=tip)
        text = _fitted(box.text, width - 2, int(box.height // LINE))
        canvas.text(text, *area.centre, "center", tooltip=tip)
        canvas.height = max(canvas.height, area.bottom + 2)


def _fitted(text: str, width: float, most: int) -> str:
    """Its name, and as many of its other lines as fit whole. The tooltip has the rest."""
    name, *facts = text.split("\n")
    if most < 2 and width_of(name) > width:
        name = name.split()[-1]
    lines = wrapped(name, width, max(most, 1)).split("\n")
    for fact in facts:
        more = wrapped(fact, width, max(most - len(lines), 1)).split("\n")
        if len(lines) < most and not any("…" in line for line in more):
            lines += more
    return "\n".join(lines)
