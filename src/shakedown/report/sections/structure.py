"""Matrices, sweeps, scaling and peers: each as a paragraph of findings and its figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from shakedown.analysis.affinity import AXES
from shakedown.analysis.context import name_of
from shakedown.analysis.coordinates import COUNTS, ENDS, grouped, number, speed
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.finding import Finding
from shakedown.analysis.roles import is_on
from shakedown.analysis.wording import (
    capital,
    constant,
    counted,
    digits,
    listing,
    percent,
    plural,
    quantity,
    setting,
    settings_of,
    subject,
    times,
)
from shakedown.dataset import Result
from shakedown.report.document import Block, Figure, Table, prose, references, table
from shakedown.report.figures.bars import peers_figure
from shakedown.report.figures.curves import Curve, scaling_figure, sweep_figure
from shakedown.report.figures.heatmaps import Heatmap, heatmaps
from shakedown.report.sections.naming import WHERE, full_names, shared

T = TypeVar("T")

_MOST_FIGURES = 4  # of one kind in one section
_MOST_LINES = 8
_MOST_PANELS = 6


def affinity(benchmark: str, evaluation: Evaluation, findings: list[Finding]) -> list[Block]:
    matrices = [one for one in evaluation.affinity if one.rows[0].benchmark == benchmark]
    if not matrices:
        placed = (row for row in evaluation.typical if row.benchmark == benchmark)
        if any("core" in row.params for row in placed):
            return prose(
                [],
                "Each GPU was measured from one core only, so there is no near and far to compare.",
            )
        return []
    firsts = [one.rows[0] for one in matrices]
    names = _with_hosts(firsts, full_names(firsts, evaluation.context, AXES))
    maps = [
        Heatmap(name or one.rows[0].metric, one.rows, AXES, ("Core", "GPU"))
        for name, one in zip(names, matrices, strict=True)
    ]
    context = evaluation.context
    caption = f"{name_of(benchmark)}{shared(firsts, context)}: each core with each GPU."
    figures = _heatmaps(caption, maps)
    records = [
        {
            "Case": name,
            "Near": quantity(one.means[0], one.rows[0].unit),
            "Far": quantity(one.means[1], one.rows[0].unit),
            "Penalty": percent(one.penalty) if one.groups else "no split",
        }
        for name, one in zip(names, matrices, strict=True)
        if one.near
    ]
    lead = _lead(figures, "every pairing of a core and a GPU")
    if len(records) < 2:
        return [*prose(findings, *lead), *figures]
    rows = [row for one in matrices for row in one.rows]
    means = table("Mean over the near and over the far pairings.", records, rows, "Near")
    told = [one for one in findings if one.kind != "affinity-penalty"]
    return [*prose(told, *lead, " ", means, " gives the means."), *figures, means]


def links(benchmark: str, evaluation: Evaluation, findings: list[Finding]) -> list[Block]:
    matrices = [one for one in evaluation.links if one.links[0].benchmark == benchmark]
    matrices.sort(key=lambda one: one.links[0].better)
    if not matrices:
        return []
    firsts = [one.links[0] for one in matrices]
    unsaid = {name for one in matrices for name in one.unsaid}
    # The unit in a title tells bandwidth from latency.
    alike = len({row.metric for row in firsts}) > len({row.unit for row in firsts})
    names = full_names(firsts, evaluation.context, unsaid, metrics=alike)
    if all(one.of_gpus for one in matrices):
        names = _with_hosts(firsts, names)
    maps = []
    for name, one in zip(names, matrices, strict=True):
        if len(one.ends) == 2 and not one.of_gpus:
            continue  # one pair makes no picture
        noun = "GPU" if one.of_gpus else "node"
        title = name or one.links[0].metric
        maps.append(Heatmap(title, one.links, ENDS, (f"From {noun}", f"To {noun}"), one.ends))
    what = subject(firsts[0], firsts[0].params.keys() - constant(firsts) | unsaid)
    what = what if len({row.metric for row in firsts}) == 1 else name_of(firsts[0].benchmark)
    caption = f"{what} for each pair. Grey cells are not links, or not measured."
    if any(row.params.get("pairs") == "all" for row in firsts):
        caption += " Each pair of nodes was measured once, and is drawn for both its ends."
    figures = _heatmaps(caption, maps)
    if len(matrices) > 3:
        findings = _main_links(findings)
    # A paragraph for each system, and one for what compares them.
    systems = list(
        grouped(
            findings, lambda one: one.configurations[0] if not one.configurations[1:] else ""
        ).values()
    )
    blocks = prose(systems[0], *_lead(figures, "every pair that was measured"))
    return [*blocks, *(block for more in systems[1:6] for block in prose(more)), *figures]


def _main_links(findings: list[Finding]) -> list[Finding]:
    """Beside the pictures of many matrices: faults, the plain cases, and the worst asymmetry."""
    symmetry = [one for one in findings if one.kind == "link-symmetry"]
    plain = [one for one in symmetry if one.rows[0].better == "higher"]
    worst = {
        id(max(alike, key=lambda one: one.data["gap"]))
        for alike in grouped(plain, lambda one: one.configurations[0]).values()
    }
    return [
        one
        for one in findings
        if id(one) in worst
        or (one.kind != "link-symmetry" and is_on(one.rows[0].params.get("peer_access", True)))
        or one.severity != "detail"
    ]


def sweeps(benchmark: str, evaluation: Evaluation, findings: list[Finding]) -> list[Block]:
    context, figures = evaluation.context, []
    mine = (one for one in evaluation.sweeps if one.rows[0].benchmark == benchmark)
    for axis, alike in grouped(mine, lambda one: one.axes[0]).items():
        lines = [line for one in alike for line in _lines(one.rows, one.axes)]
        lines = [rows for rows in lines if len(rows) > 2]
        if not lines:
            continue
        firsts = [rows[0] for rows in lines]
        # Directions and operations get a panel each; what is left tells the lines apart.
        split = [n for n in ("operation", "direction", "test") if n not in constant(firsts)]
        unsaid = {*WHERE, axis, *split, *(name for one in alike for name in one.axes[2:])}
        curves = []
        for units in grouped(lines, lambda rows: rows[0].metric).values():
            names = full_names([rows[0] for rows in units], context, unsaid)
            for name, rows in zip(names, units, strict=True):
                ceiling, first = context.ceiling(rows[-1]), rows[0]
                title = settings_of(first, first.params.keys() - split)
                title = title or (first.metric if len({r.metric for r in firsts}) > 1 else "")
                curves.append(Curve(name, rows, ceiling.value if ceiling else None, title))
        crowded = {curve.panel for curve in curves if curve.name}
        curves = [replace(c, name=c.name or "default" * (c.panel in crowded)) for c in curves]
        panels = [
            (title, chunk)
            for (title, _), crowd in grouped(curves, lambda c: (c.panel, c.rows[0].unit)).items()
            for chunk in _chunks(crowd, _MOST_LINES)
        ]
        along = "message size" if axis == "bytes" else axis
        caption = f"{name_of(benchmark)}{shared(firsts, context, unsaid - set(split))} by {along}."
        for shown in _packed(panels):
            rows = [row for curve in shown for row in curve.rows]
            figures.append(Figure(capital(caption), partial(sweep_figure, shown, axis), rows))
    figures = figures[:_MOST_FIGURES]
    if (figures or findings[8:]) and all(one.severity == "detail" for one in findings):
        findings = findings[
            : 3 if figures else 0
        ]  # the curves and the table of peaks tell the rest
    return [*prose(findings, *_lead(figures, "the sweep")), *figures]


def scaling(benchmark: str, evaluation: Evaluation, findings: list[Finding]) -> list[Block]:
    figures = []
    mine = (one for one in evaluation.scaling if one.rows[0].benchmark == benchmark)
    kinds = grouped(mine, lambda one: (one.axis, one.weak, one.rows[0].metric, one.rows[0].unit))
    for (axis, weak, _, _), alike in kinds.items():
        for shown in _chunks(alike, _MOST_LINES):
            firsts = [one.rows[0] for one in shown]
            unsaid = {"scaling", *(name for one in shown for name in one.varying)}
            names = _distinct(
                [name or "measured" for name in full_names(firsts, evaluation.context, unsaid)]
            )
            kind = "Weak scaling" if weak else "Scaling" if shown[0].saturates else "Strong scaling"
            caption = (
                f"{kind} of {name_of(benchmark)}"
                f"{shared(firsts, evaluation.context, unsaid)} over {plural(axis)}."
            )
            if len({one.points[0].count for one in shown}) > 1:
                caption += " A series with a later baseline starts on the ideal line."
            draw = partial(scaling_figure, dict(zip(names, shown, strict=True)))
            figures.append(
                Figure(capital(caption), draw, [row for one in shown for row in one.rows])
            )
    figures = figures[:_MOST_FIGURES]
    told = _condensed_scaling(findings, evaluation)
    return [*prose(told, *_lead(figures, "the scaling against the ideal")), *figures]


def _condensed_scaling(findings: list[Finding], evaluation: Evaluation) -> list[Finding]:
    """Series that end alike, and have nothing more to say, make one sentence."""

    def ending(one: Finding) -> object:
        data = one.data
        plain = one.severity == "notable" and not (one.more or data["stops_at"])
        shape = data["axis"], data["scaling"], data["baseline"], data["points"][-1]["count"]
        return (*one.configurations, *shape) if plain else id(one)

    told = []
    for alike in grouped(findings, ending).values():
        if len(alike) == 1:
            told += alike
            continue
        data, rows = alike[0].data, [one.rows[0] for one in alike]
        names = full_names(rows, evaluation.context, (*WHERE, *COUNTS))
        ends = [one.data["points"][-1] for one in alike]
        parts = listing(
            f"{times(end['speedup'])} ({name}; {percent(end['efficiency'])} of the ideal)"
            for end, name in zip(ends, names, strict=True)
        )
        how = ", with the work growing in step" * (data["scaling"] == "weak")
        span = f"From {digits(data['baseline'])} to {counted(ends[0]['count'], data['axis'])}"
        what = name_of(rows[0].benchmark) + evaluation.context.on(rows[0])
        told.append(Finding("scaling", f"{span}{how}, {what} scales {parts}.", "notable"))
    return told


def peers(
    benchmark: str,
    evaluation: Evaluation,
    findings: list[Finding],
    wanted: Callable[[Result], bool],
) -> list[Block]:
    mine = [
        one
        for one in evaluation.peers
        if one.rows[0].benchmark == benchmark and wanted(one.rows[0])
    ]
    findings = [
        one for one in findings if one.kind in ("outlier", "spread") and wanted(one.rows[0])
    ]
    in_matrix = any(one.rows[0].benchmark == benchmark for one in evaluation.affinity)
    drawn = [one for one in mine if one.laggards or (len(one.rows) > 3 and not in_matrix)]
    drawn = [one for one in drawn if one.laggards][:3] or drawn[:1]
    devices = grouped(
        (one for one in findings if one.kind == "outlier"),
        lambda one: (*one.configurations, one.data["device"]),
    )
    faults = [max(same, key=lambda one: one.data["shortfall"]) for same in devices.values()]
    spreads = [one for one in findings if one.kind == "spread"]
    pictured = [one for one in spreads if drawn and one.rows is drawn[0].rows]
    findings = faults + (pictured or sorted(spreads, key=lambda one: -one.data["spread"]))[:1]
    if not drawn:
        return prose(findings)
    context = evaluation.context
    names = _distinct(
        [subject(one.rows[0], (*WHERE, *ENDS)) + context.on(one.rows[0]) for one in drawn]
    )
    figure = Figure(
        f"{capital(name_of(benchmark))} on each {drawn[0].noun}. The vertical axis is cut.",
        partial(peers_figure, dict(zip(names, drawn, strict=True))),
        [one.rows[slow.position] for one in drawn for slow in one.laggards]
        + [row for one in drawn for row in one.rows],
    )
    return [*prose(findings, *_lead([figure], f"each {drawn[0].noun} among its peers")), figure]


def _lines(rows: list[Result], axes: list[str]) -> list[list[Result]]:
    """A line for each value of the second axis, at the best of any further axes."""
    by_second = grouped(
        rows, lambda row: (axes[1:] and setting(axes[1], row.settings[axes[1]])) or ""
    )
    return [
        [max(same, key=speed) for same in grouped(line, lambda row: number(row, axes[0])).values()]
        for line in by_second.values()
    ]


def _packed(panels: list[tuple[str, list[Curve]]]) -> list[list[Curve]]:
    """Panels into figures, none of which has a title twice or more names than colours."""
    figures: list[list[Curve]] = []
    for title, curves in panels:
        last = figures[-1] if figures else []
        titles = {curve.panel for curve in last}
        names = {curve.name for curve in last + curves}
        if (
            last
            and title not in titles
            and len(titles) < _MOST_PANELS
            and len(names) <= _MOST_LINES
        ):
            last += curves
        else:
            figures.append(list(curves))
    return figures


def _heatmaps(caption: str, maps: list[Heatmap]) -> list[Figure]:
    figures = []
    for small, alike in grouped(
        maps, lambda one: len({r.params[one.axes[1]] for r in one.cells}) <= 8
    ).items():
        for shown in _chunks(alike, _MOST_PANELS if small else 2):
            cells = [row for one in shown for row in one.cells]
            figures.append((shown, cells))
    figures = figures[:_MOST_FIGURES]
    if (count := sum(len(shown) for shown, _ in figures)) < len(maps):
        caption += f" {count} of {len(maps):,} matrices are drawn."
    return [Figure(capital(caption), partial(heatmaps, shown), cells) for shown, cells in figures]


def _with_hosts(rows: list[Result], names: list[str]) -> list[str]:
    if len({row.host for row in rows}) <= len({row.configuration for row in rows}):
        return names
    return [
        ", ".join(filter(None, pair)) for pair in zip(names, (r.host for r in rows), strict=True)
    ]


def _distinct(names: list[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} ({names[: at + 1].count(name)})"
        for at, name in enumerate(names)
    ]


def _chunks(items: Sequence[T], most: int) -> list[list[T]]:
    return [list(items[start : start + most]) for start in range(0, len(items), most)]


def _lead(figures: list[Figure], what: str) -> list[str | Figure | Table]:
    return [*references(figures), f" show{'s' * (len(figures) == 1)} {what}."] if figures else []
