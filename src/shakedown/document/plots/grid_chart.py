"""Grids of cells: heat maps on one scale, and the statuses of any number of nodes."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from shakedown.analysis.dimensions import grouped
from shakedown.core.wording import digits, joined, printable
from shakedown.document.charts import Cell, Grid
from shakedown.document.plots.canvas import GAP, Canvas
from shakedown.document.plots.labels import (
    LINE,
    Area,
    height_of,
    shortened,
    spread,
    widest,
    width_of,
    wrapped,
)
from shakedown.document.plots.palette import (
    FAINT,
    INK,
    STATUS_NAMES,
    STATUSES,
    WHITE,
    ink_on,
    mixed,
    shade,
)
from shakedown.document.plots.scales import Scale, linear_ticks, with_ticks

_FLAGGED = ("fault", "weak")
_MOST_UNKNOWN = 24  # columns
_RANK = {status: at for at, status in enumerate(STATUSES)}
_TINTS = {"fault": 0, "weak": 0.35, "unknown": 0.55, "good": 0.78, "neutral": 0.5}
_MAX_ROWS, _MAX_CELLS = 64, 6400
_EMPTY = "#EEEEEE"
_LEAST = 9  # pixels: the width of a flagged cell, however many cells there are


def draw_grids(canvas: Canvas, charts: Mapping[str, Grid]) -> None:
    grids = {title: _condensed(_lying(grid)) for title, grid in charts.items()}
    ranges = {
        title: (min([0, *values]), max([0, *values]) or 1)
        for title, alike in grouped(grids.values(), lambda grid: grid.scale).items()
        if title is not None
        for values in [[value for grid in alike for value in _values(grid.cells)]]
    }
    most = max(_wanted_width(grid) for grid in grids.values())
    count = max(1, min(len(grids), int((canvas.width + GAP) / (most + GAP)), 4))
    count = 1 if canvas.is_narrow else math.ceil(len(grids) / math.ceil(len(grids) / count))
    wide = (canvas.width - GAP * (count - 1)) / count
    if count == 1 and all(grid.scale is not None for grid in grids.values()):
        wide = min(wide, max(1.6 * most, 380))
    margin = (canvas.width - count * wide - GAP * (count - 1)) / 2
    titles = list(grids)
    for start in range(0, len(titles), count):
        row = {t: margin + at * (wide + GAP) for at, t in enumerate(titles[start : start + count])}
        canvas.height += GAP / 2 if canvas.height else 0
        canvas.height += max(canvas.heading(title, left, wide) for title, left in row.items())
        canvas.height = max(
            _draw(canvas, grids[title], left, wide - 1, ranges.get(grids[title].scale or ""))
            for title, left in row.items()
        )
    for title, ends in ranges.items():
        _colour_bar(canvas, title, ends)
    seen = {
        c.status for g in grids.values() for c in g.cells if g.scale is None or c.status in _FLAGGED
    }
    names = STATUS_NAMES | next(iter(grids.values())).status_names
    canvas.key({name: STATUSES[status] for status, name in names.items() if status in seen})


def _shows_status(cell: Cell, is_by_status: bool) -> bool:
    return cell.status in _FLAGGED or (is_by_status and cell.status != "neutral")


def _flagged(grid: Grid) -> tuple[str, ...]:
    """The statuses that must stand out. A few untested nodes among hundreds must too."""
    unknown = {cell.column for cell in grid.cells if cell.status == "unknown"}
    is_rare = grid.scale is None and len(unknown) <= _MOST_UNKNOWN
    return (*_FLAGGED, "unknown") if is_rare else _FLAGGED


def _values(cells: Sequence[Cell]) -> list[float]:
    return [c.value for c in cells if c.value is not None and math.isfinite(c.value)]


def _names(grid: Grid) -> tuple[list[str], list[str]]:
    rows = list(dict.fromkeys(cell.row for cell in grid.cells))
    columns = list(dict.fromkeys(cell.column for cell in grid.cells))
    # A matrix without its diagonal mentions its first column late.
    return rows, rows if set(rows) == set(columns) else columns


def _wanted_width(grid: Grid) -> float:
    rows, columns = _names(grid)
    cell = max(widest(cell.text for cell in grid.cells) + 4, 18) if len(columns) <= 16 else 4
    return min(widest([*rows, grid.rows]), 150) + 12 + max(len(columns) * cell, 110)


def _lying(grid: Grid) -> Grid:
    """The grid with its long side across the page, if it would be tall."""
    rows, columns = _names(grid)
    if len(rows) <= max(10, len(columns)):
        return grid
    cells = [replace(cell, row=cell.column, column=cell.row) for cell in grid.cells]
    return replace(grid, rows=grid.columns, columns=grid.rows, cells=cells)


def _condensed(grid: Grid) -> Grid:
    """A grid too large to draw, as blocks. Each shows its worst or least usual cell."""
    rows, columns = _names(grid)
    down = math.ceil(len(rows) / _MAX_ROWS) or 1
    most = _MAX_ROWS if down > 1 else _MAX_CELLS // max(len(rows), 10)
    across = math.ceil(len(columns) / most) or 1
    if down == across == 1:
        return grid
    row_of = {name: rows[at - at % down] for at, name in enumerate(rows)}
    column_of = {name: columns[at - at % across] for at, name in enumerate(columns)}
    usual = statistics.median(_values(grid.cells) or [0])

    def oddness(cell: Cell) -> tuple[int, float]:
        return -_RANK[cell.status], -1 if cell.value is None else abs(cell.value - usual)

    blocks = grouped(grid.cells, lambda cell: (row_of[cell.row], column_of[cell.column]))
    cells = []
    for (row, column), block in blocks.items():
        odd = max(block, key=oddness)
        note = joined(f"of {len(block)} cells, {odd.row} and {odd.column} stands out", odd.note)
        cells.append(replace(odd, row=row, column=column, note=note))
    # A block is named after a flagged column in it, so that the name leads to the right node.
    worst = sorted(grid.cells, key=lambda cell: -_RANK[cell.status])
    names = {column_of[cell.column]: cell.column for cell in worst if cell.status in _FLAGGED}
    cells = [replace(cell, column=names.get(cell.column, cell.column)) for cell in cells]
    title = joined(grid.columns, f"in blocks of {across}, each by its least usual cell")
    return replace(grid, columns=title, cells=cells)


def _draw(
    canvas: Canvas, grid: Grid, left: float, wide: float, ends: tuple[float, float] | None
) -> float:
    """Draw one grid at the canvas's present height, and return where it ends."""
    rows, columns = _names(grid)
    if not rows:
        return canvas.height + LINE
    names = [shortened(row, 0.36 * wide) for row in rows]
    corner = shortened(grid.rows, max(widest(names), min(0.3 * wide, 70)))
    start = left + widest([*names, corner]) + 6
    step = min((left + wide - start) / len(columns), 130)
    tall = 20 if len(rows) <= 6 else 14 if len(rows) <= 16 else max(230 / len(rows), 3.5)
    span = start, start + step * len(columns)
    title = shortened(grid.columns, span[1] - span[0])
    canvas.text(title, sum(span) / 2, canvas.height + LINE / 2, "center", fill=FAINT)
    top = _name_columns(canvas, grid, span, canvas.height + height_of(title))
    canvas.text(corner, start - 5, top - LINE / 2 - 2, "right", fill=FAINT)
    for at in range(0, len(rows), math.ceil(LINE / tall)):
        canvas.text(names[at], start - 5, top + (at + 0.5) * tall, "right", tooltip=rows[at])
    if ends:
        canvas.under.box(
            Area(span[0] + 0.5, top + 0.5, span[1] - 0.5, top + len(rows) * tall - 0.5), _EMPTY
        )
    down = {name: top + (at + 0.5) * tall for at, name in enumerate(rows)}
    across = {name: start + (at + 0.5) * step for at, name in enumerate(columns)}
    has_texts = tall >= LINE and widest(cell.text for cell in grid.cells) + 2 <= step
    # Thin cells overlap a little, or a viewer would show seams between them.
    size = step - 1 if min(step, tall) > 6 else step + 0.4, tall - 1 if tall > 6 else tall + 0.4
    flagged = _flagged(grid)
    for cell in sorted(grid.cells, key=lambda cell: -_RANK[cell.status]):
        area = Area.around((across[cell.column], down[cell.row]), *size)
        if cell.status in flagged and step < _LEAST:
            x = min(max(area.centre[0], span[0] + _LEAST / 2), span[1] - _LEAST / 2)
            area = Area.around((x, area.centre[1]), _LEAST, max(size[1], _LEAST))
        status = (STATUS_NAMES | grid.status_names).get(cell.status)
        _draw_cell(canvas, cell, status, area, ends, has_texts)
    return top + len(rows) * tall + 2


def _name_columns(canvas: Canvas, grid: Grid, span: tuple[float, float], top: float) -> float:
    """Write all the names that fit, else the flagged columns', and return where they end."""
    columns = _names(grid)[1]
    step = (span[1] - span[0]) / len(columns)
    places = {name: span[0] + (at + 0.5) * step for at, name in enumerate(columns)}
    texts = {name: wrapped(name, step - 3, 3) for name in columns} if step > 9 else {}
    if texts and not any("…" in text for text in texts.values()):
        bottom = top + max(map(height_of, texts.values()))
        for name, text in texts.items():
            canvas.text(text, places[name], bottom - height_of(text) / 2, "center", tooltip=name)
        return bottom + 2
    if step >= LINE - 1 and widest(columns) > 24:
        texts = {name: wrapped(name, 84, min(2, max(1, int(step / LINE)))) for name in columns}
        bottom = top + widest(texts.values()) + 2
        for name, text in texts.items():
            x = places[name] - (height_of(text) - LINE) / 2
            upright = {"align": "left", "angle": 270, "fill": INK, "tooltip": name}
            canvas.over.add("text", text=text, x=x, y=bottom, **upright)
        return bottom + 3
    texts = {name: shortened(name, 110) for name in columns}
    room = widest(texts.values()) + 8
    worst = sorted(grid.cells, key=lambda cell: _RANK[cell.status])
    statuses = _flagged(grid)
    flagged = list(dict.fromkeys(cell.column for cell in worst if cell.status in statuses))
    shown: list[str] = []
    for name in flagged:  # of many, those that can stand over their columns
        is_crowded = len(flagged) > 3 and any(abs(places[name] - places[n]) < room for n in shown)
        shown += [name] if not is_crowded and (len(shown) + 1) * room <= span[1] - span[0] else []
    for name in columns[:: 2 ** math.ceil(math.log2(max(1, 1.2 * room / step)))]:
        is_clear = all(abs(places[name] - places[other]) > 1.5 * room for other in flagged)
        shown += [name] if is_clear and (len(shown) + 1) * room <= span[1] - span[0] else []
    wanted = [places[name] for name in shown]
    for name, x in zip(
        shown, spread(wanted, [room] * len(shown), span[0] - 4, span[1] + 4), strict=True
    ):
        weight = "bold" if name in flagged else "normal"
        canvas.text(texts[name], x, top + LINE / 2, "center", fontWeight=weight, tooltip=name)
        half = width_of(texts[name]) / 2
        foot = min(max(places[name], x - half), x + half)
        canvas.under.rule((foot, top + LINE), (places[name], top + LINE + 6), strokeWidth=0.7)
    return top + LINE + 6


def _draw_cell(
    canvas: Canvas,
    cell: Cell,
    status: str | None,
    area: Area,
    ends: tuple[float, float] | None,
    has_texts: bool,
) -> None:
    style, values = STATUSES[cell.status], _values([cell])
    fill = mixed(style.colour, WHITE, _TINTS[cell.status])
    if ends:
        fill = shade((values[0] - ends[0]) / (ends[1] - ends[0])) if values else _EMPTY
    text = printable(cell.text)
    said = joined(text or "".join(digits(v) for v in values), status)
    tip = printable(f"{cell.row}, {cell.column}: {joined(said, cell.note)}")
    link = {"tooltip": tip} | ({"anchor": cell.anchor, "cursor": "pointer"} if cell.anchor else {})
    is_flagged = cell.status in _FLAGGED
    canvas.over.box(area, fill, **link, **({"stroke": style.colour} if ends and is_flagged else {}))
    (x, y), wide = area.centre, area.right - area.left
    has_symbol = _shows_status(cell, ends is None) and (is_flagged or wide >= _LEAST)
    text = text if has_texts else ""
    if text and has_symbol and width_of(text) + 14 > wide:
        text, has_symbol = ("", True) if is_flagged else (text, False)
    if has_symbol:
        ink = style.colour if cell.status == "good" else ink_on(fill)
        at = x - (width_of(text) / 2 + 2 if text else 0)
        canvas.over.symbol(at, y, style, 46, fill=ink, **link)
    canvas.text(text, x + (6 if has_symbol else 0), y, "center", fill=ink_on(fill), **link)


def _colour_bar(canvas: Canvas, title: str, ends: tuple[float, float]) -> None:
    text = wrapped(title, canvas.width - 200)
    left = (canvas.width + width_of(text) - 160) / 2
    top, steps = canvas.height + 8, 32
    canvas.text(text, left - 8, top + max(4, height_of(text) / 2 - 6), "right", fill=FAINT)
    x = with_ticks(Scale(ends, (left, left + 160)), linear_ticks(*ends, 160))
    plot = canvas.plot(x, Scale((top, top + 8), (top, top + 8)))
    size = (ends[1] - ends[0]) / steps
    for at in range(steps):
        low = ends[0] + at * size
        area = Area(low, top, x.clamped(low + 1.2 * size), top + 8)
        plot.box(area, shade((at + 0.5) / steps), tooltip=digits(low + size / 2))
    canvas.height = top + 26
