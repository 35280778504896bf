"""What all figures share: size, type, colours that colour-blind readers can tell apart."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullLocator

from shakedown.analysis.dimensions import value_of
from shakedown.core.wording import digits, printable
from shakedown.model.dataset import Result

WIDTH = 6.6  # inches: the text width of the PDF, so that type is never rescaled
# Okabe and Ito's palette. Lines also differ in marker and dash, for print in grey.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#B8A800")
ALERT, INK, FAINT, PALE = "#D55E00", "#222222", "#8A8F98", "#E4E6EA"
MAX_LINES, MAX_PANELS = len(COLOURS), 6  # of one figure
_MARKERS = "os^DvPX*"
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.edgecolor": FAINT,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.6,
    **{f"{axis}tick.color": FAINT for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 7.5 for axis in "xy"},
    "text.color": INK,
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "svg.hashsalt": "shakedown",
}


def old_picture(draw: Callable[[], Any], formats: Sequence[str]) -> dict[str, bytes]:
    """The figure in each format, whatever the user's own matplotlibrc says."""
    defaults = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, files = draw(), {}
        for kind in formats:
            stream = io.BytesIO()
            figure.savefig(stream, format=kind, dpi=200, metadata={"Date": None})
            files[kind] = stream.getvalue()
        return files


def canvas(height: float) -> Figure:
    matplotlib.rcParams.update(_STYLE)
    return Figure(figsize=(WIDTH, height), layout="constrained")


def panels(count: int, columns: int, height: float, extra: float = 0) -> tuple[Figure, list[Axes]]:
    """A figure and its panels. `height` is that of a row, and `extra` is room for a legend."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = canvas(rows * height + extra)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def stroke(position: int) -> dict[str, Any]:
    """A line's style. Markers are hollow, so that a line under another still shows."""
    dash = ("-", "--", "-.")[position // len(COLOURS) % 3]
    marker = {"marker": _MARKERS[position % 8], "markerfacecolor": "none", "markersize": 4.8}
    return {"color": colour(position), "linestyle": dash, **marker}


def label(text: str, width: int = 40, lines: int = 2) -> str:
    wrapped = textwrap.wrap(printable(text), width, max_lines=lines, placeholder="…")
    return "\n".join(wrapped)


def tick_name(text: str, width: int) -> str:
    """The name cut short in its middle, because long host names differ at their ends."""
    text = printable(text)
    return text if len(text) <= width else f"{text[:3]}…{text[4 - width :]}"


def name_rows(panel: Axes, names: Sequence[str], width: int, title: str) -> None:
    """Name a panel's horizontal bars from the top down, and the axis that they run along."""
    panel.set_yticks(range(len(names)), [label(name, width) for name in names], fontsize=7)
    panel.set_ylim(len(names) - 0.45, -0.55)
    panel.tick_params(axis="y", length=0)
    panel.set_xlabel(label(title, 70, 1))
    panel.grid(axis="x")


def margin_entry(margin: float) -> dict[str, Patch]:
    return {f"margin of {digits(100 * margin)}%": Patch(color=PALE)}


def bounds(rows: Sequence[Result], divisor: float = 1) -> tuple[list[float], list[float]]:
    """The lower and the upper ends of the rows' intervals. A lone launch has its value as both."""
    lows = [(row.ci_low or value_of(row)) / divisor for row in rows]
    return lows, [(row.ci_high or value_of(row)) / divisor for row in rows]


def legend(figure: Figure, entries: dict[str, Any]) -> None:
    """Add a legend below the panels, where it covers no data."""
    if entries:
        names = [label(name, 90, 1) for name in entries]
        columns = _legend_columns(names)
        figure.legend(list(entries.values()), names, loc="outside lower center", ncols=columns)


def legend_height(names: Sequence[str]) -> float:
    return 0.1 + 0.17 * math.ceil(len(names) / _legend_columns(names)) if names else 0


def _legend_columns(names: Sequence[str]) -> int:
    return max(1, min(len(names), 112 // (max(map(len, names)) + 9)))


def mark(axis: Axis, values: Sequence[float], name: Callable[[float], str], most: int) -> None:
    """Put ticks at the values that were measured, as far as a logarithmic axis has room."""
    ordered = sorted(set(values))
    room = math.log(ordered[-1] / ordered[0]) / most
    ticks = ordered[:1]
    for value in ordered[1:]:
        if math.log(value / ticks[-1]) >= room:
            ticks.append(value)
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: name(value)))


def plain_numbers(axis: Axis, suffix: str = "", divisor: float = 1) -> None:
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        steps = (1,) if high / low > 300 else (1, 2, 5) if high / low > 6 else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: digits(round(value / divisor, 9), 5) + suffix)
    )
