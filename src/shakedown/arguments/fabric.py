"""The fabric's latency, bandwidth and message rate against its port, and collectives at scale."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.comparisons import variant_of
from shakedown.analysis.contests import crosses_nodes, fabric_of
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    group_by_all_except,
    grouped,
    number,
    param,
    speed,
    value_of,
)
from shakedown.analysis.messages import Road, message_size, roads
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import (
    MAX_LINES,
    amount,
    cases_run,
    is_judged,
    job_axis,
    line_over,
    port_gbit,
    program,
    stated,
)
from shakedown.arguments.scores import score_of, share_of_peak
from shakedown.arguments.stacks import stack_name
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, counted, digits, listing, percent, plural, size, times
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Axis, Chart, Lines, Mark, Panels
from shakedown.document.results import metric_name, setting, variant_name
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.communication import Route
from shakedown.topics.layout import distinct

_FULL, _HELD = 0.8, 0.7  # of a port's rate, and of a collective's bandwidth in the smallest job
_SIZE = Axis("Message size", "bytes")


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    if own := host_roads(context):
        yield _fabric(own, context)
    else:
        between = [
            row for row in cases_run(context) if row.has("point_to_point") and crosses_nodes(row)
        ]
        if between and not any(is_judged([row], context) for row in between):
            yield from unjudged(
                "fabric", "the speed of the network", between, context, is_main=True
            )
    if curves := _collectives(context):
        yield _at_scale(curves, context)


def host_roads(context: Evaluation) -> list[Road]:
    """The roads from host memory, the best first."""

    def merit(road: Road) -> tuple[int, float, float]:
        # Bandwidths within a few per cent are the same port's.
        rate = float(f"{value_of(road.bandwidth):.2g}") if road.bandwidth else 0
        return (
            len({row.unit for row in road.rows}),
            rate,
            speed(road.latency) if road.latency else 0,
        )

    own = (road for road in roads(context) if not road.first.has("gpu_buffer"))
    ways = grouped(own, lambda road: (road.first.configuration, variant_of(road.first))).values()
    return sorted((max(alike, key=merit) for alike in ways), key=merit, reverse=True)


def road_names(own: list[Road], context: Evaluation) -> list[str]:
    names = []
    for road in own:
        row = road.first
        beside = [one.first for one in own if one.first.configuration == row.configuration]
        name = stack_name(row, beside, context) if len(beside) > 1 else fabric_of(row)
        is_mixed = len(beside) < len(own)
        names.append((name or "the network") + (context.on_system(row) if is_mixed else ""))
    return distinct(names)


def message_rate(road: Road, context: Evaluation) -> Result | None:
    rates = (
        row
        for row in context.medians
        if row.unit == "messages/s" and crosses_nodes(row) and is_judged([row], context)
        if (row.configuration, fabric_of(row)) == (road.first.configuration, fabric_of(road.first))
    )
    return max(rates, key=speed, default=None)


def _delivers(road: Road, rate: Result | None = None) -> str:
    parts = [f"a latency of {amount(road.latency)}"] if road.latency else []
    parts += [f"{amount(road.bandwidth)} with large messages"] if road.bandwidth else []
    if rate:
        ranks = number(rate, "ranks") or 0
        parts.append(amount(rate) + (f" among {counted(ranks, 'ranks')}" if ranks > 2 else ""))
    return listing(parts)


def _fabric(own: list[Road], context: Evaluation) -> Argument:
    best, worst, names = own[0], own[-1], road_names(own, context)
    fabric, rate = fabric_of(best.first) or "the network", message_rate(best, context)
    peak, latency = best.bandwidth, best.latency
    share = share_of_peak(peak, context) if peak else None
    scores = [score_of("Bandwidth between nodes", [peak], context)] if peak else []
    for measure, row in (("Latency between nodes", latency), ("Message rate", rate)):
        scores += [Score(measure, amount(row), rows=[row])] if row else []
    is_weak = share is not None and share < _FULL
    if share is not None:
        claim = f"delivers {'only ' if is_weak else ''}{percent(share)} of its port's bandwidth"
    else:
        claim = f"carries {amount(peak)}" if peak else f"has {_delivers(best)}"
        claim += " between two nodes"
    evidence = f"Between two nodes, {names[0]} gives {_delivers(best, rate)}."
    if len(own) > 1:
        evidence += f" The slowest way, {names[-1]}, gives {_delivers(worst)}."
    summary = f"Between two nodes, {fabric}{context.on_system(best.first)} gives {_delivers(best)}"
    summary += f", {percent(share)} of what its port allows." if share is not None else "."
    rows = [row for road in own for row in road.rows]
    return Argument(
        name="fabric",
        section=best.first.benchmark,
        claim=f"{capital(fabric)}{context.on_system(best.first)} {claim}",
        exhibit=_curves(own, names, context),
        evidence=evidence,
        cause=_fabric_cause(best, worst, share, context),
        action=_fabric_action(best, is_weak=is_weak),
        status="weak" if is_weak else "neutral" if share is None else "good",
        weight=0.55,
        summary=summary,
        advice="Have the network's links and adapters checked." if is_weak else "",
        scores=scores,
        covers=stated(Route, rows, context),
    )


def _half_size(road: Road) -> float | None:
    """The smallest message that gets half of the bandwidth, if smaller ones were measured."""
    half = value_of(road.bandwidth) / 2 if road.bandwidth else 0
    first = next((row for row in road.bandwidths if value_of(row) >= half), None)
    return message_size(first) if first and first is not road.bandwidths[0] else None


def _fabric_action(road: Road, *, is_weak: bool) -> str:
    if is_weak:
        return "Check the adapter's PCIe link and the port's rate, and bind ranks near the adapter."
    if half := _half_size(road):
        return f"Gather data into messages of {size(half)} or more where a program allows it."
    return "Keep these values, to check the network against after any change."


def _fabric_cause(best: Road, worst: Road, share: float | None, context: Evaluation) -> str | None:
    causes, peak = [], best.bandwidth
    ceiling = context.ceiling(peak) if peak else None
    if ceiling and share is not None and share >= _FULL:
        limit = f"{digits(ceiling.value, 3)} GB/s"
        causes.append(f"Large messages go no faster because the port allows {limit}.")
    used = [str(road.first.resolved.get("transport", "")) for road in (best, worst)]
    if "rdma" in used[0] and "tcp" in used[1]:
        slow, port = fabric_of(worst.first), _full_port(worst, context)
        causes += [f"{slow} is held to its own port's {digits(port, 3)} GB/s."] if port else []
        if worst.latency or not port:
            lags = "Its latency is likely higher" if port else f"{slow} likely lags"
            causes.append(f"{lags} because it uses TCP, which passes through the operating system.")
    elif "tcp" in used[0]:
        causes.append("The ranks reported TCP, whose path through the kernel likely sets the pace.")
    return " ".join(causes) or None


def _full_port(road: Road, context: Evaluation) -> float | None:
    """The GB/s of its port, if large messages nearly fill it."""
    rate = port_gbit(road.first, context) / 8
    peak = value_of(road.bandwidth) if road.bandwidth else 0
    return rate if 0 < _FULL * rate <= peak <= rate else None


def size_panels(named: dict[str, Road], marks: list[Mark]) -> Chart | None:
    """Latency and bandwidth by the size of the message. The first road is the subject."""
    charts = {}
    for title, axis in (("Latency", Axis("µs", "log")), ("Bandwidth", Axis("GB/s"))):
        curves = {
            name: road.latencies if title == "Latency" else road.bandwidths
            for name, road in named.items()
        }
        lines = [
            line_over(MESSAGE_SIZE, name, rows, leads=at == 0)
            for at, (name, rows) in enumerate(curves.items())
            if len(rows) > 2
        ]
        if lines:
            charts[title] = Lines(_SIZE, axis, lines, marks if title == "Bandwidth" else [])
    return Panels(charts) if charts else None


def roads_exhibit(
    caption: str, named: dict[str, Road], marks: list[Mark], *, otherwise: str
) -> Figure | Table:
    rows = [row for road in named.values() for row in road.rows]
    if chart := size_panels(named, marks):
        return Figure(caption, lambda: chart, rows)
    records = [
        {
            "Route": capital(name),
            "Latency": amount(road.latency) if road.latency else "",
            "Bandwidth": amount(road.bandwidth) if road.bandwidth else "",
        }
        for name, road in named.items()
    ]
    return table(otherwise, records, rows, "Latency")


def _curves(own: list[Road], names: list[str], context: Evaluation) -> Figure | Table:
    pairs = list(zip(names, own, strict=True))
    named, best = dict([*pairs[: MAX_LINES - 3], pairs[-1]]), own[0]
    ceiling = context.ceiling(best.bandwidth) if best.bandwidth else None
    caption = "Latency and bandwidth between two nodes, by the size of the message."
    if half := _half_size(best):
        which = f"With {names[0]}, half" if len(own) > 1 else "Half"
        caption = f"{which} of the best bandwidth is reached with messages of {size(half)}."
    marks = [Mark(ceiling.value, "port", "y")] if ceiling else []
    exhibit = roads_exhibit(caption, named, marks, otherwise="Between two nodes, at best.")
    aliases = {name: variant_name(r.first) for name, r in pairs if "variant" in r.first.params}
    return replace(exhibit, aliases=aliases) if isinstance(exhibit, Figure) else exhibit


def _collectives(context: Evaluation) -> list[list[Result]]:
    """Each collective as the job grows: a rate at its best message, a time at its smallest."""
    rows = [
        row
        for row in context.medians
        if param(row, PATTERN) is not None and not row.has("point_to_point")
        if "gpu_set" not in row.params and not row.has("below_peak") and is_judged([row], context)
    ]
    curves = []
    for family in group_by_all_except(rows, (*COUNTS, MESSAGE_SIZE, "host", "node")):
        # Within a node a collective takes other links, so its rate there is no baseline.
        across = [row for row in family if crosses_nodes(row)]
        by_count = grouped(across, lambda row: number(row, "nodes") or 1)
        least = max((min(map(message_size, own)) for own in by_count.values()), default=0)
        curve = [
            max(own, key=speed) if own[0].better == "higher" else _nearest(own, least)
            for _, own in sorted(by_count.items())
        ]
        curves += [curve] if len(curve) > 1 else []
    units = {curve[0].unit for curve in curves}
    unit = "GB/s" if "GB/s" in units else min(units, default="")
    return sorted((curve for curve in curves if curve[0].unit == unit), key=_kept)


def _nearest(rows: list[Result], wanted: float) -> Result:
    return min(rows, key=lambda row: (abs(message_size(row) - wanted), -speed(row)))


def _kept(curve: list[Result]) -> float:
    return speed(curve[-1]) / speed(curve[0])


def _at_scale(curves: list[list[Result]], context: Evaluation) -> Argument:
    def name(curve: list[Result]) -> str:
        row = curve[0]
        operation = setting(row, PATTERN).replace("_", "-")
        way = f" with {setting(row, 'variant')}" if "variant" in row.params else ""
        return f"{program(row, context)} {operation}{way}{context.on_system(row)}"

    worst, axis = curves[0], job_axis(curves[0])
    first, last, kept = worst[0], worst[-1], _kept(worst)
    start, end = digits(number(first, axis) or 1), counted(number(last, axis) or 1, axis)
    is_rate = first.better == "higher"
    is_weak = is_rate and kept < _HELD and "variant" not in first.params
    if is_rate:
        does = f"keeps {'only ' if is_weak else ''}{percent(kept)} of its bandwidth on {end}"
    else:
        does = f"takes {times(1 / kept)} as long on {end} as on {start}"
    evidence = f"Its {metric_name(first)} goes from {amount(first)} on {start} to {amount(last)}."
    if len(curves) > 1:
        evidence += f" {capital(name(curves[-1]))} holds up best, at {times(_kept(curves[-1]))}."
    shown = curves[:MAX_LINES]
    y = Axis(f"{capital(metric_name(first))} ({first.unit.replace('us', 'µs')})")
    labels = distinct(list(map(name, shown)))
    lines = [
        line_over(axis, label, curve, leads=curve is worst)
        for label, curve in zip(labels, shown, strict=True)
    ]
    caption = (
        f"A collective {'loses little' if kept >= _HELD else 'slows down'} as nodes are added."
    )
    x, rows = Axis(capital(plural(axis)), "counts"), [row for curve in shown for row in curve]
    share = share_of_peak(last, context)
    return Argument(
        name="collectives",
        section=first.benchmark,
        claim=f"{capital(name(worst))} {does}",
        exhibit=Figure(caption, lambda: Lines(x, y, lines), rows),
        evidence=evidence,
        cause=_scale_cause(last, share, is_weak=is_weak, context=context),
        action="Look for a slow link, or for too few uplinks between the switches."
        if is_weak
        else "Allow for this cost in jobs that exchange data among all their ranks.",
        status="weak" if is_weak else "neutral",
        weight=0.55 if is_weak else 0.4,
        summary=f"An exchange among all nodes {does}." if is_weak else "",
        scores=[score_of(f"Exchange among {end}", [last], context)] if is_rate else [],
    )


def _scale_cause(
    last: Result, share: float | None, *, is_weak: bool, context: Evaluation
) -> str | None:
    if share is not None and _FULL <= share <= 1:
        return f"It goes no faster because it uses {percent(share)} of what the ports allow."
    own = (road for road in host_roads(context) if road.first.configuration == last.configuration)
    peak = next((road.bandwidth for road in own), None)
    if is_weak and peak and (alone := share_of_peak(peak, context) or 0) >= _FULL:
        return (
            "The loss is likely in the switches or in one node, because a lone pair of nodes gets "
            f"{percent(alone)} of its port."
        )
    return None
