"""What a figure shows, as plain data. `plots` draws it, the same in PDF, Word and HTML."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["fault", "weak", "unknown", "good", "neutral"]  # the worst first


@dataclass(frozen=True)
class Mark:
    """A labelled line across a chart: a baseline, a threshold or a knee."""

    value: float
    label: str
    axis: Literal["x", "y"] = "x"
    band: tuple[float, float] | None = None  # shaded around it, such as the margin


@dataclass(frozen=True)
class Axis:
    title: str  # with its unit
    scale: Literal["linear", "log", "counts", "bytes"] = "linear"
    is_from_zero: bool = True  # if it is linear and upright
    is_shared: bool = True  # with the equal axes of other panels


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str  # written at its end
    system: str | None = None  # as the report names it; it has one colour throughout
    series: str | None = None  # bars with one label and several series stand together
    interval: tuple[float, float] | None = None
    limit: float | None = None  # its ceiling, or what a healthy part gives
    status: Status = "neutral"


@dataclass(frozen=True)
class Bars:
    """Horizontal bars on one scale from zero."""

    axis: str  # with its unit
    bars: list[Bar]
    marks: list[Mark] = field(default_factory=list)
    limit_name: str = "ceiling"
    is_sorted: bool = True  # the longest first; otherwise as given
    is_stacked: bool = False  # a label's series are the parts of one bar


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    interval: tuple[float, float] | None = None
    label: str = ""  # written beside it
    status: Status = "neutral"


@dataclass(frozen=True)
class Line:
    label: str  # written at its end
    points: list[Point]
    system: str | None = None
    # A guide is an ideal or a roof; the subject is drawn over the others.
    role: Literal["subject", "measured", "guide", "points"] = "measured"


@dataclass(frozen=True)
class Lines:
    x: Axis
    y: Axis
    lines: list[Line]
    marks: list[Mark] = field(default_factory=list)


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    value: float | None = None
    text: str = ""  # written in it, where there is room
    status: Status = "neutral"
    note: str = ""  # its tooltip
    anchor: str = ""  # in HTML, the `Section.name` that it leads to


@dataclass(frozen=True)
class Grid:
    """Cells coloured by value on one scale, or by status if `scale` is None."""

    rows: str
    columns: str
    cells: list[Cell]  # rows and columns come in the order of first mention
    scale: str | None = None  # the colour bar's title
    status_names: dict[Status, str] = field(default_factory=dict)  # for the key, if not the usual


@dataclass(frozen=True)
class Panels:
    """Charts of one kind side by side, by their titles. Equal axes share their scale."""

    charts: dict[str, Bars] | dict[str, Lines] | dict[str, Grid]


@dataclass(frozen=True)
class Box:
    """A part of a diagram, by its centre. Across is a share of the width, and down is in pixels."""

    x: float
    y: float
    width: float  # or 0, for that of its text
    height: float
    text: str
    kind: Literal["processor", "adapter", "gpu", "switch", "label"]


@dataclass(frozen=True)
class Wire:
    path: list[tuple[float, float]]
    width: float = 1
    is_highlighted: bool = False


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    wires: list[Wire]


Chart = Bars | Lines | Grid | Panels | Diagram
