"""Heat maps of one benchmark's pairs of GPUs or of nodes."""

from functools import partial

from shakedown.analysis.dimensions import chunks, constant, grouped, value_of
from shakedown.analysis.link_matrices import LinkMatrix
from shakedown.core.wording import capital, digits, with_detail
from shakedown.document.blocks import MAX_FIGURES, Figure
from shakedown.document.charts import Cell, Grid, Panels
from shakedown.document.results import name_of, subject, unit_name
from shakedown.topics.base import Evaluation
from shakedown.topics.layout import drawn_note, full_names, with_hosts

_MAX_PANELS = 6


def link_figures(matrices: list[LinkMatrix], context: Evaluation) -> list[Figure]:
    firsts = [matrix.links[0] for matrix in matrices]
    omitted = {name for matrix in matrices for name in matrix.omitted}
    # The unit in a title tells bandwidth from latency.
    units = {row.unit for row in firsts}
    has_metrics = len({row.metric for row in firsts}) > len(units)
    names = full_names(firsts, context, omitted, metrics=has_metrics)
    if all(matrix.of_gpus for matrix in matrices):
        names = with_hosts(firsts, names)
    titled: dict[str, LinkMatrix] = {}
    for name, row, matrix in zip(names, firsts, matrices, strict=True):
        title = with_detail(name or row.metric, unit_name(row.unit) if len(units) > 1 else "")
        if len(matrix.ends) > 2 or matrix.of_gpus:  # one pair of nodes makes no picture
            titled[with_detail(title, str(len(titled) + 1) if title in titled else "")] = matrix
    pages = [
        dict(shown)
        for is_small, group in grouped(titled.items(), lambda item: len(item[1].ends) <= 8).items()
        for shown in chunks(group, _MAX_PANELS if is_small else 2)
    ][:MAX_FIGURES]
    what = subject(firsts[0], {*(firsts[0].params.keys() - constant(firsts)), *omitted})
    what = what if len({row.metric for row in firsts}) == 1 else name_of(firsts[0])
    caption = f"{capital(what)} for each pair. Grey cells are not links, or not measured."
    if any(row.has("all_pairs") for row in firsts):
        caption += " Each pair of nodes was measured once, and is drawn for both its ends."
    caption += drawn_note(sum(map(len, pages)), len(titled), "matrices")
    return [
        Figure(caption, partial(_panels, page), [row for one in page.values() for row in one.links])
        for page in pages
    ]


def _panels(titled: dict[str, LinkMatrix]) -> Panels:
    return Panels({title: _grid(matrix) for title, matrix in titled.items()})


def _grid(matrix: LinkMatrix) -> Grid:
    first, noun = matrix.links[0], "GPU" if matrix.of_gpus else "node"
    down, across = first.definition.endpoints
    values = {(row.params[down], row.params[across]): value_of(row) for row in matrix.links}
    if first.has("all_pairs"):
        values = {(b, a): value for (a, b), value in values.items()} | values
    cells = [Cell(str(end), str(end)) for end in matrix.ends]  # these set the order
    cells += [Cell(str(a), str(b), value, digits(value)) for (a, b), value in values.items()]
    return Grid(f"From {noun}", f"To {noun}", cells, unit_name(first.unit))
