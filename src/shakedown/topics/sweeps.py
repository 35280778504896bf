"""Results over a message size, a problem size or a tuning parameter, and their best point."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.dimensions import (
    PATTERN,
    WHERE,
    Tagged,
    chunks,
    constant,
    grouped,
    is_message_size,
    key_without,
    names_in,
    number,
    retuned_among,
    speed,
    value_of,
)
from shakedown.analysis.pairs import compare_pair
from shakedown.analysis.shared import Analysis
from shakedown.analysis.sweeps import Sweep
from shakedown.core.wording import capital, listing, times
from shakedown.document.blocks import (
    MAX_FIGURES,
    Block,
    Figure,
    Severity,
    Table,
    Text,
    table,
)
from shakedown.document.charts import Axis, Line, Lines, Mark, Panels, Point
from shakedown.document.results import (
    interval_of,
    metric_name,
    program_name,
    setting,
    settings_of,
    shown_in,
    subject,
    value_text,
)
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.layout import full_names, shared

_MAX_LINES, _MAX_PANELS = 8, 4
_DWARFS = 10


@dataclass(frozen=True)
class _Curve:
    name: str
    rows: list[Result]
    ceiling: float | None
    panel: str


@dataclass(frozen=True, kw_only=True)
class SweepResult(Finding):
    kind: str = "sweep"
    priority = 260
    sweep: Sweep
    runner_up: Result | None  # the next best setting, if the launches do not separate the two


def analyze(context: Analysis) -> Iterator[Finding]:
    for sweep in context.sweeps:
        severity: Severity = "notable" if sweep.is_tuning else "detail"
        runner_up = _runner_up(sweep, context.margin)
        yield SweepResult(rows=sweep.rows, severity=severity, sweep=sweep, runner_up=runner_up)


def _runner_up(sweep: Sweep, margin: float) -> Result | None:
    best = sweep.best
    if not sweep.has_best or sweep.is_over_message_size or best.n < 2:
        return None
    others = (row for row in sweep.rows if sweep.point_of(row) != sweep.point_of(best))
    tied = (row for row in others if compare_pair(row, best, margin).verdict != "slower")
    return max(tied, key=speed, default=None)


@describe.register
def _describe_sweep_result(finding: SweepResult, context: Evaluation) -> Text:
    sweep, best = finding.sweep, finding.sweep.best
    first, last = sweep.rows[0], sweep.rows[-1]
    retuned = retuned_among(sweep.rows).difference(sweep.axes)
    what = capital(subject(best, {*sweep.axes, *WHERE, *retuned})) + context.on(best)
    if retuned:
        what += f", at its best {listing(sorted(retuned))},"
    if sweep.is_latency_curve or not sweep.has_best:
        claim = (
            f"{what} goes from {value_text(first)} at {_at(sweep, first)} to {value_text(last)} at "
            f"{_at(sweep, last)}."
        )
    elif sweep.is_over_message_size:
        half = next(row for row in sweep.rows if speed(row) >= speed(best) / 2)
        claim = f"{what} peaks at {value_text(best)} with {_at(sweep, best)}"
        is_between = half is not first and half is not best
        claim += f", and passes half of that by {_at(sweep, half)}." if is_between else "."
    elif not (sweep.is_tuning or sweep.has_message_size):
        worst = min(sweep.rows, key=speed)
        claim = (
            f"{what} is fastest at {_at(sweep, best)}, with {value_text(best)}: "
            f"{times(speed(best) / speed(worst))} the slowest size ({_at(sweep, worst)})."
        )
    else:
        worst, settings = min(sweep.rows, key=speed), len(set(map(sweep.point_of, sweep.rows)))
        claim = (
            f"The best of {settings} settings for {subject(best, {*sweep.axes, *WHERE})}"
            f"{context.on(best)} is {_at(sweep, best)}, with {value_text(best)}: "
            f"{times(speed(best) / speed(worst))} the worst ({_at(sweep, worst)})."
        )
    runner_up = _at(sweep, finding.runner_up) or None
    data = {
        "axes": sweep.axes,
        "best": {name: best.settings[name] for name in sweep.axes} if sweep.has_best else None,
        "runner_up": runner_up,
        "value": best.value if sweep.has_best else None,
    }
    more = f"The launches do not separate it from {runner_up}." if runner_up else ""
    return Text(claim, more, data=data)


def _at(sweep: Sweep, row: Result | None) -> str:
    return ", ".join(setting(row, axis) for axis in sweep.axes) if row else ""


def sweep_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    # Datasets that each have a scaling curve are shown by those curves.
    scaled = {row.key for series in context.scaling_of(benchmark) for row in series.rows}
    every = (sweep for sweep in context.sweeps if sweep.rows[0].benchmark == benchmark)
    own = (each for each in every if each.has_best or any(r.key not in scaled for r in each.rows))
    # Of one sweep at several thread counts, that on the most; the scaling has each one's best.
    by_threads = grouped(own, lambda sweep: key_without(sweep.best, ("threads", *sweep.axes)))
    sweeps = [max(g, key=lambda s: number(s.best, "threads") or 0) for g in by_threads.values()]
    shown = set(map(id, sweeps))
    findings = [each for each in context.found(SweepResult, benchmark) if id(each.sweep) in shown]
    kinds = grouped(sweeps, _kind).values()
    figures = [figure for group in kinds for figure in _figures(group, context)][:MAX_FIGURES]
    ranked = [one for one in findings if one.sweep.has_best and not one.sweep.is_over_message_size]
    return [*([_best_settings(ranked, context)] if ranked else []), *figures]


def _figures(sweeps: list[Sweep], context: Evaluation) -> Iterator[Figure]:
    """The curves of sweeps of one kind. Settings that are words make no line."""
    lines = [rows for sweep in sweeps for rows in _lines(sweep.rows, sweep.axes) if len(rows) > 2]
    if not lines:
        return
    axis, firsts = sweeps[0].axes[0], [rows[0] for rows in lines]
    # Directions and operations get a panel each; what is left tells the lines apart.
    split = set(names_in(firsts[0], (PATTERN, Tagged("own_panel")))) - constant(firsts)
    if "socket" in firsts[0].params and "nodes" not in constant(firsts):
        split.add("nodes")  # only what leaves a node has the network's ceiling
    omitted = {*WHERE, axis, *split, *(name for sweep in sweeps for name in sweep.axes[2:])}
    omitted |= {name for rows in lines for name in retuned_among(rows)}
    curves, by_metric = [], grouped(lines, lambda rows: rows[0].metric)
    for metric, same in by_metric.items():
        names = full_names([rows[0] for rows in same], context, omitted)
        for name, rows in zip(names, same, strict=True):
            ceiling, first = context.ceiling(rows[-1]), rows[0]
            title = settings_of(first, first.params.keys() - split)
            title = title or (metric if len(by_metric) > 1 else "")
            curves.append(_Curve(name, rows, ceiling.value if ceiling else None, title))
    crowded = {curve.panel for curve in curves if curve.name}
    curves = [replace(c, name=c.name or ("default" if c.panel in crowded else "")) for c in curves]
    axis_name = "message size" if is_message_size(firsts[0], axis) else axis
    caption = f"{program_name(firsts)}{shared(firsts, context, omitted - split)} by {axis_name}."
    for shown in _packed(curves):
        rows = [row for curve in shown for row in curve.rows]
        yield Figure(capital(caption), partial(_chart, shown, axis), rows)


def _chart(curves: list[_Curve], axis: str) -> Lines | Panels:
    by_panel = grouped(curves, lambda curve: curve.panel)
    charts = {capital(title): _panel(own, axis) for title, own in by_panel.items()}
    tops = [max(value_of(row) for one in own for row in one.rows) for own in by_panel.values()]
    for (title, chart), top in zip(charts.items(), tops, strict=True):
        if top > _DWARFS * min(tops):  # an axis with a title of its own has a scale of its own
            charts[title] = replace(chart, y=replace(chart.y, title=f"{chart.y.title}, own scale"))
    return Panels(charts) if len(charts) > 1 else charts.popitem()[1]


def _panel(curves: list[_Curve], axis: str) -> Lines:
    rows = [row for curve in curves for row in curve.rows]
    values, places = list(map(value_of, rows)), [number(row, axis) or 0 for row in rows]
    divisor, unit = shown_in(max(values), rows[0].unit)

    def point(row: Result) -> Point:
        interval = interval_of(row, divisor)
        return Point(number(row, axis) or 0, value_of(row) / divisor, interval)

    x = Axis(axis, "counts" if 0 < 8 * min(places) <= max(places) else "linear")
    is_wide = rows[0].better == "lower" and max(values) > 30 * min(values)
    ceilings = sorted({curve.ceiling for curve in curves if curve.ceiling})
    return Lines(
        Axis("Message size", "bytes") if is_message_size(rows[0], axis) else x,
        Axis(f"{capital(metric_name(rows[0]))} ({unit})", "log" if is_wide else "linear"),
        [Line(curve.name, list(map(point, curve.rows))) for curve in curves],
        [Mark(ceiling / divisor, "ceiling", "y") for ceiling in ceilings],
    )


def _best_settings(findings: list[SweepResult], context: Evaluation) -> Table:
    bests = [max(finding.rows, key=speed) for finding in findings]
    omitted = {*WHERE, *(axis for finding in findings for axis in finding.sweep.axes)}
    names = full_names(bests, context, omitted)
    records = [
        {
            "Case": name,
            "Best": _at(finding.sweep, best),
            "Not separated from": _at(finding.sweep, finding.runner_up),
            "Result": value_text(best),
            "Over the worst": times(speed(best) / min(map(speed, finding.rows))),
        }
        for name, finding, best in zip(names, findings, bests, strict=True)
    ]
    caption = f"{program_name(bests)}{shared(bests, context, omitted)}: the best of each sweep."
    return table(caption, records, [row for finding in findings for row in finding.rows], "Result")


def _kind(sweep: Sweep) -> tuple[str, object, bool]:
    """A key that is equal for the sweeps that share their figures."""
    row = sweep.rows[0]
    return sweep.axes[0], row.params.get("device"), "socket" in row.params


def _lines(rows: list[Result], axes: list[str]) -> list[list[Result]]:
    """A line for each value of the second axis, at the best of any further axes."""
    by_second = grouped(rows, lambda row: setting(row, axes[1]) if len(axes) > 1 else "")
    return [
        [max(same, key=speed) for same in grouped(line, lambda row: number(row, axes[0])).values()]
        for line in by_second.values()
    ]


def _packed(every: list[_Curve]) -> list[list[_Curve]]:
    """The curves of each figure, none of which has a title twice or more names than colours."""
    figures: list[list[_Curve]] = []
    panels = grouped(every, lambda curve: (curve.panel, curve.rows[0].unit)).values()
    for curves in (chunk for panel in panels for chunk in chunks(panel, _MAX_LINES)):
        last = figures[-1] if figures else []
        titles, names = {curve.panel for curve in last}, {curve.name for curve in last + curves}
        has_room = 0 < len(titles) < _MAX_PANELS and len(names) <= _MAX_LINES
        if has_room and curves[0].panel not in titles:
            last += curves
        else:
            figures.append(list(curves))
    return figures


TOPIC = Topic(60, analyze, sweep_blocks)
