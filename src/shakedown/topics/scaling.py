"""Speed-up and efficiency over GPUs, nodes, ranks or threads, and the variant that scales best."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from shakedown.analysis.comparisons import variant_of
from shakedown.analysis.dimensions import (
    SCALING,
    chunks,
    differing,
    grouped,
    key_without,
    number,
    speed,
    uses_all_gpus,
    value_of,
)
from shakedown.analysis.pairs import Pair, compare_pair
from shakedown.analysis.scaling import Point, Series, problem_parameters
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import (
    capital,
    counted,
    digits,
    listing,
    percent,
    plural,
    plus_minus,
    times,
)
from shakedown.document import charts
from shakedown.document.blocks import MAX_FIGURES, Block, Figure, Table, Text, table
from shakedown.document.results import (
    automatic,
    count_headings,
    metric_name,
    program_name,
    shown_in,
    subject,
    subject_over_nodes,
    value_text,
    variant_name,
)
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.layout import (
    case_names,
    distinct,
    flags_note,
    full_names,
    half_width_of,
    main_counts,
    shared,
    with_all_gpus,
)

_MAX_PANELS, _MAX_LINES = 6, 9


@dataclass(frozen=True, kw_only=True)
class Scaling(Finding):
    kind: str = "scaling"
    series: Series
    superlinear: list[Point]


@dataclass(frozen=True, kw_only=True)
class Ranking(Finding):
    """The variants of one series at its largest count."""

    kind: str = "variant-ranking"
    ranked: list[Series]  # the fastest first
    leads: dict[str, Pair]  # the fastest against each other variant


def analyze(context: Analysis) -> Iterator[Finding]:
    for series in context.scaling:
        yield Scaling(
            rows=series.rows,
            severity="notable" if series.has_ideal else "detail",
            series=series,
            superlinear=[
                point for point in series.points if point.surely_above(1 + context.margin)
            ],
        )
    growing = (series for series in context.scaling if not series.spread)
    rivals = grouped(
        growing, lambda series: (series.axis, key_without(series.rows[-1], ("variant", "host")))
    )
    for group in rivals.values():
        ranked = sorted(group, key=lambda series: -speed(series.rows[-1]))
        best, *others = rows = [series.rows[-1] for series in ranked]
        leads = {variant_of(row): compare_pair(best, row, context.margin) for row in others}
        if any(lead.verdict == "faster" for lead in leads.values()):
            yield Ranking(rows=rows, severity="notable", ranked=ranked, leads=leads)


@describe.register
def _describe_scaling(finding: Scaling, context: Evaluation) -> Text:
    series, superlinear = finding.series, finding.superlinear
    first, stop = series.points[0], None if series.spread else series.stop
    name = subject_over_nodes if series.axis == "nodes" else subject
    claim, more = _scaling_words(series)
    if superlinear:
        counts = listing(digits(point.count) for point in superlinear)
        peak = percent(max(point.efficiency for point in superlinear))
        more.append(f"It is superlinear at {counts} (up to {peak}).")
    if series.has_ideal and (jump := series.jump):
        low, high = (f"{percent(one.efficiency)} on {digits(one.count)}" for one in jump)
        more.append(f"It is erratic: its efficiency rises from {low} to {high}.")
    data = {
        "axis": series.axis,
        "scaling": "weak" if series.weak else "strong",
        "baseline": first.count,
        "points": [
            {"count": point.count, "speedup": point.speedup.value, "efficiency": point.efficiency}
            for point in series.points
        ],
        "stops_at": stop and stop.count,
        "superlinear": [point.count for point in superlinear],
        "slower_at": series.slower and series.slower[1].count,
        "jumps_at": series.jump and series.jump[1].count,
    }
    what = capital(name(first.row, series.varying)) + context.on(first.row)
    return Text(f"{what} {claim}.", " ".join(filter(None, more)), data=data)


def _scaling_words(series: Series) -> tuple[str, list[str]]:
    """What the series does, and the sentences that follow."""
    first, last, stop = series.points[0], series.points[-1], series.stop
    start, end = (counted(point.count, series.axis) for point in (first, last))
    gain = times(last.speedup.value)
    if series.saturates:
        best = max(series.points, key=lambda point: point.speedup.value)
        more = [f"It saturates at {counted(stop.count, series.axis)}."] if stop else []
        if best not in (first, last):
            more.append(f"The best is {value_text(best.row)} on {digits(best.count)}.")
        ends = f"from {value_text(first.row)} on {start} to {value_text(last.row)} on {end}"
        return f"goes {ends} ({gain})", more
    if series.spread:
        same = f"with the same {counted(*series.spread)} spread over them"
        return f"runs on {end} at {gain} its speed on {start}, {same}", []
    how = "a weak-scaling" if series.weak else "an"
    if first.row.has("strong"):
        how = "a strong-scaling"
    against = f" over its baseline of {start}" if first.count > 1 else ""
    claim = f"scales {gain} on {end}{against}, {how} efficiency of {percent(last.efficiency)}"
    if stop is first:
        claim += f"; more {plural(series.axis)} bring no worthwhile gain"
    elif stop:
        claim += f"; scaling stops at {counted(stop.count, series.axis)}"
    return claim, [_decline(series)]


def _decline(series: Series) -> str:
    """A sentence on where efficiency is lost or the program gets slower outright, if it does."""
    if step := series.slower:
        before, after = step
        return (
            f"It is {percent(1 - after.speedup.value / before.speedup.value)} slower on "
            f"{counted(after.count, series.axis)} than on {digits(before.count)}."
        )
    for before, after in pairwise(series.points[1:]):
        if after.efficiency < 0.8 <= before.efficiency:
            return (
                f"Efficiency is still {percent(before.efficiency)} on "
                f"{counted(before.count, series.axis)}."
            )
    return ""


@describe.register
def _describe_ranking(finding: Ranking, context: Evaluation) -> Text:
    best, leads = finding.ranked[0], finding.leads
    last, fastest = best.points[-1], variant_of(finding.rows[0])
    titles = {variant_of(row): variant_name(row) for row in finding.rows}
    level = [name for name, lead in leads.items() if lead.verdict != "faster"]
    gaps = [
        f"{times(leads[name].ratio.value)} {'that' if position else 'the speed'} of {titles[name]}"
        for position, name in enumerate(name for name in leads if name not in level)
    ]
    efficiencies = {
        variant_of(series.rows[-1]): series.points[-1].efficiency for series in finding.ranked
    }
    shares = listing(
        f"{percent(share)} with {titles[name]}" for name, share in efficiencies.items()
    )
    what = subject(last.row, {*best.varying, "variant"}) + context.on(last.row)
    extent = counted(last.count, best.axis)
    if uses_all_gpus(last.row):
        extent += " with all their GPUs"
    winners = " or ".join(titles[name] for name in (fastest, *level))
    tied = ", which the launches do not separate" if level else ""
    # The fastest way on many nodes may still be slower than one node.
    gain = f"From {counted(best.points[0].count, best.axis)}, it scales {times(last.speedup.value)}"
    return Text(
        f"On {extent}, {what} is fastest with {winners}{tied}: {listing(gaps)}. {gain}.",
        f"Its efficiency is {shares}.",
        data={
            "axis": best.axis,
            "count": last.count,
            "fastest": fastest,
            "level": level,
            "ratios": {name: lead.ratio.value for name, lead in leads.items()},
            "efficiencies": efficiencies,
        },
    )


def scaling_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    """A figure for each kind of series, and in it a panel for each problem."""
    drawn = [series for series in context.scaling_of(benchmark) if len(series.points) > 2]
    figures = [
        _figure(panels, context)
        for group in _of_a_kind(drawn)
        for panels in chunks(_panels(group), _MAX_PANELS)
    ]
    return [*figures[:MAX_FIGURES]]


def scaling_tables(series: list[Series], context: Evaluation) -> list[Table]:
    """A row for each series and a column for each count, for more cases than a list can hold."""
    return [_table(group, context) for group in _of_a_kind(series)]


def _of_a_kind(series: list[Series]) -> list[list[Series]]:
    kinds = grouped(series, lambda s: (s.axis, s.weak, s.rows[0].metric, s.rows[0].unit))
    return list(kinds.values())


def _panels(series: list[Series]) -> list[list[Series]]:
    """One problem's series in each, where each problem is run in several ways."""

    def problem(series: Series) -> Hashable:
        row = series.rows[0]
        return *map(row.params.get, problem_parameters(row)), uses_all_gpus(row)

    parts = list(grouped(series, problem).values())
    parts = parts if len(series) > 3 and len(parts) < len(series) else [series]
    return [some for part in parts for some in chunks(part, _MAX_LINES)]


def _omitted(series: list[Series]) -> set[str]:
    return {*SCALING, *(name for item in series for name in item.varying)}


def _names(series: list[Series], context: Evaluation) -> list[str]:
    firsts = [item.rows[0] for item in series]
    names = full_names(firsts, context, _omitted(series) | automatic(firsts[0]))
    names = with_all_gpus(names, list(map(_of_every_gpu, series)))
    return distinct([name or "result" for name in names])


def _of_every_gpu(series: Series) -> bool:
    return series.axis == "nodes" and uses_all_gpus(series.rows[-1])


def _of_one_gpu_a_node(series: Series) -> bool:
    last = series.points[-1]
    lone = number(last.row, "gpus") == last.count and not _of_every_gpu(series)
    return series.axis == "nodes" and lone


def _what(series: list[Series], context: Evaluation) -> str:
    firsts, first = [item.rows[0] for item in series], series[0]
    kind = "Weak scaling" if first.weak else "Scaling" if first.saturates else "Strong scaling"
    text = f"{kind} of {program_name(firsts)}{shared(firsts, context, _omitted(series))}"
    each = ", with all their GPUs" if all(map(_of_every_gpu, series)) else ""
    each += ", with one GPU each" if all(map(_of_one_gpu_a_node, series)) else ""
    return f"{text} over {plural(first.axis)}{each}"


def _figure(panels: list[list[Series]], context: Evaluation) -> Figure:
    series = [item for panel in panels for item in panel]
    caption = f"{_what(series, context)}: each case's speed-up over its own first point."
    if any(item.spread for item in series):
        caption += " Where the ranks stay as many, more nodes add no cores or GPUs, so the ideal"
        caption += " is out of reach."
    if len({item.points[0].count for item in series}) > 1:
        caption += " A series with a later baseline starts on the ideal line."

    def draw() -> charts.Lines | charts.Panels:
        if len(panels) == 1:
            return _speedups(series, context)
        varied = {name for panel in panels for name in differing([s.rows[0] for s in panel])}
        firsts = [panel[0].rows[0] for panel in panels]
        titles = case_names(firsts, _omitted(series) | varied | {"variant"})
        titles = distinct(with_all_gpus(titles, [_of_every_gpu(panel[0]) for panel in panels]))
        drawn = (_speedups(panel, context) for panel in panels)
        return charts.Panels(dict(zip(titles, drawn, strict=True)))

    return Figure(caption, draw, [row for item in series for row in item.rows])


def _speedups(series: list[Series], context: Evaluation) -> charts.Lines:
    least, most = min(s.points[0].count for s in series), max(s.last.count for s in series)
    systems = [context.name(item.rows[0].configuration) for item in series]
    lines = [
        charts.Line(
            name,
            [charts.Point(one.count, one.efficiency * one.count / least) for one in item.points],
            system if len(set(systems)) == len(series) > 1 else None,
        )
        for name, system, item in zip(_names(series, context), systems, series, strict=True)
    ]
    ends = [charts.Point(least, 1), charts.Point(most, most / least)]
    x = charts.Axis(capital(plural(series[0].axis)), "counts")
    ideal = charts.Line("ideal", ends, role="guide")
    return charts.Lines(x, charts.Axis("Speed-up", "log"), [*lines, ideal])


def is_imprecise(row: Result) -> bool:
    """Whether its interval reaches beyond twice its value."""
    return (half_width_of(row) or 0) > 1


def _table(series: list[Series], context: Evaluation) -> Table:
    rows = [row for item in series for row in item.rows]
    counts = sorted({point.count for item in series for point in item.points})
    shown = main_counts(counts)
    headings = count_headings(shown, series[0].axis)
    divisor, unit = shown_in(max(map(value_of, rows)), rows[0].unit)
    records = []
    for name, item in zip(_names(series, context), series, strict=True):
        cells = {
            point.count: digits(value_of(point.row) / divisor) + _marks(point.row)
            for point in item.points
        }
        record = {"Case": name if len(series) > 1 else ""}
        record |= {title: cells.get(count, "") for count, title in headings.items()}
        record["Efficiency"] = percent(item.points[-1].efficiency) if item.has_ideal else ""
        records.append(record)
    caption = f"{_what(series, context)}: {metric_name(rows[0])} in {unit} at each"
    caption += " count, and the efficiency at the largest against the row's first."
    caption += " The figures have the other counts." if shown != counts else ""
    if any(map(is_imprecise, rows)):
        caption += " † Too uncertain to use: its 95% interval reaches beyond twice its value."
    elif widths := [width for row in rows if (width := half_width_of(row)) is not None]:
        caption += f" The widest 95% interval is {plus_minus(max(widths))}."
    return table(caption + flags_note(rows), records, rows, headings[shown[0]])


def _marks(row: Result) -> str:
    return ("*" if row.flags else "") + ("†" if is_imprecise(row) else "")


TOPIC = Topic(70, analyze, scaling_blocks)
