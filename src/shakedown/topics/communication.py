"""What carried a benchmark's messages, and a compact table of many patterns."""

import statistics
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.contests import FABRICS, crosses_nodes
from shakedown.analysis.dimensions import (
    ENDS,
    MESSAGE_SIZE,
    PATTERN,
    WHERE,
    Tagged,
    grouped,
    names_in,
    names_metric,
    number,
    param,
    speed,
    value_of,
)
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import (
    capital,
    counted,
    digits,
    joined,
    listing,
    plus_minus,
    size,
    with_detail,
)
from shakedown.document.blocks import Block, Severity, Table, Text, line, table
from shakedown.document.results import (
    metric_name,
    name_of,
    program_name,
    setting,
    shown_in,
    value_text,
    variant_name,
)
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.layout import (
    WIDE_INTERVAL,
    flags_note,
    full_names,
    half_width_of,
    named_default,
    shared,
)

_TRANSPORTS = {
    "shm": "shared memory",
    "tcp": "TCP",
    "rdma": "RDMA",
    "other": "an unidentified transport",
}
_HANDED = {"direct": "GPU memory", "staged": "a host copy"}
_CROWDED = 12  # rows, beyond which operations become columns
_MAX_COLUMNS = 4


@dataclass(frozen=True, kw_only=True)
class Route(Finding):
    """One route between nodes, from its plainest cases."""

    kind: str = "fabric"
    plainest: Result
    quoted: list[Result]  # its latency and bandwidth, if they were measured


def analyze(context: Analysis) -> Iterator[Finding]:
    for rows in grouped(between_nodes(context), lambda r: (r.configuration, r.benchmark)).values():
        routes = grouped(sorted(rows, key=lambda row: _plainness(row, context)), _route)
        for position, group in enumerate(routes.values()):
            first = group[0]
            same = grouped(
                (r for r in group if _setup(r) == _setup(first)), lambda r: param(r, PATTERN)
            )
            quoted = [max(same[name], key=speed) for name in _summarised(first) if name in same]
            severity: Severity = "notable" if quoted and position < 2 else "detail"
            yield Route(rows=quoted or [first], severity=severity, plainest=first, quoted=quoted)


def between_nodes(context: Analysis) -> list[Result]:
    """The best results whose messages crossed a network that the ranks reported."""
    return [row for row in context.best if crosses_nodes(row) and _has_route(row)]


def _has_route(row: Result) -> bool:
    return row.resolved.get("transport", "none") != "none"  # a lone rank has none


def _route(row: Result) -> Hashable:
    return row.resolved["transport"], row.resolved.get("fabric", "")


def hosts_of(row: Result) -> list[str]:
    if "hosts" in row.resolved:
        return str(row.resolved["hosts"]).split(",")
    ends = [param(row, end) for end in ENDS]
    return [end for end in ends if isinstance(end, str)] or ([row.host] if row.host else [])


def _setup(row: Result) -> tuple[object, ...]:
    return tuple(map(row.params.get, names_in(row, ("variant", "nodes", Tagged("switch")))))


def _summarised(row: Result) -> list[str]:
    """The communication patterns whose values sum up a route."""
    declared = map(row.definition.parameter, row.definition.tagged("summary"))
    return [value for parameter in declared for value in parameter.traits["summary"]]


def _plainness(row: Result, context: Analysis) -> tuple[bool, bool, bool, bool, float]:
    return (
        not row.has("summary"),
        row.params.get("variant") not in (None, context.options.baseline_variant),
        "socket" in row.params,
        row.has("gpu_buffer"),
        -(number(row, "nodes") or 1),
    )


@describe.register
def _describe_route(finding: Route, context: Evaluation) -> Text:
    first, quoted = finding.plainest, finding.quoted
    hosts = list(dict.fromkeys(host for row in finding.rows for host in hosts_of(row)))
    how = [setting(first, "variant")] if "variant" in first.params else []
    if first.has("gpu_buffer"):
        how.append(setting(first, Tagged("gpu_buffer")))
    claim = (
        f"Between {listing(hosts, 4) if len(hosts) > 1 else 'nodes'}{context.on(first)}, "
        f"{with_detail(name_of(first), listing(how))} communicates over {route_of(first)}"
    )
    claim += f", with {listing(map(_value_at_size, quoted))}." if quoted else "."
    route = {"transport": first.resolved["transport"], "fabric": first.resolved.get("fabric")}
    return Text(claim, data={"hosts": hosts, "has_figures": bool(quoted), **route})


def route_of(row: Result) -> str:
    """The recorded route, such as "TCP on ib0 (IP over InfiniBand)". A variant is only a wish."""
    parts = []
    for used in str(row.resolved["transport"]).split(", "):
        kind, _, carriers = used.partition(":")
        on = f" on {listing(carriers.split('+'), 4)}" if carriers else ""
        parts.append(_TRANSPORTS.get(kind, kind) + on)
    kinds = filter(None, str(row.resolved.get("fabric", "")).split(", "))
    fabric = listing(FABRICS.get(kind, kind) for kind in kinds)
    return with_detail(listing(parts), fabric)


def _value_at_size(row: Result) -> str:
    what = metric_name(row) if names_metric(row) else f"{setting(row, PATTERN)} {metric_name(row)}"
    what = f"an {what}" if what[0] in "aeiou" else f"a {what}"
    at = f" at {setting(row, MESSAGE_SIZE)}" if number(row, MESSAGE_SIZE) is not None else ""
    return f"{what} of {value_text(row)}{at}"


def route_blocks(benchmark: str, context: Evaluation, *, as_opening: bool) -> list[Block]:
    """The routes, which open a benchmark of communication and close an application."""
    rows = context.rows_of(benchmark)
    is_communication = param(rows[0], PATTERN) is not None
    routed = [
        row for row in rows if row.status == "ok" and not row.shares_device and _has_route(row)
    ]
    within = {row.resolved["transport"] for row in routed if not crosses_nodes(row)}
    # Of an application, shared memory goes without saying, unless it stands beside another route.
    if not is_communication and within == {"shm"}:
        routed = [row for row in routed if crosses_nodes(row)]
    if not routed or as_opening != is_communication:
        return []
    routes = _routes_table(routed, context)
    if len(routes.body) > 1:
        return [routes]
    where = "Between nodes" if crosses_nodes(routed[0]) else "Within a node"
    return [line(f"{where}, the messages went over {route_of(routed[0])}.")]


def _routes_table(routed: list[Result], context: Evaluation) -> Table:
    """A table of the routes, in which variants that took the same one share a row."""
    systems = len({row.configuration for row in routed}) > 1
    of_gpus = any("gpu_route" in row.resolved for row in routed)

    def handed(row: Result) -> str:
        if of_gpus and row.settings.get("device") == "cpu":
            return "host memory"
        return _HANDED.get(str(row.resolved.get("gpu_route")), "")

    def facts(row: Result) -> tuple[tuple[str, str], ...]:
        resolved = row.resolved
        library = f"NCCL {resolved['nccl']}" if "nccl" in resolved else resolved.get("mpi", "")
        library = "Gloo" if resolved.get("collectives") == "gloo" else library
        library = " ".join(str(library).replace("Version:", "").split())
        return (
            ("System", context.name(row.configuration) if systems else ""),
            ("Variant", ""),
            ("Library", library + (", UCX" if resolved.get("ucx") == "yes" else "")),
            ("Messages", "between nodes" if crosses_nodes(row) else "within a node"),
            ("Carried by", route_of(row)),
            ("MPI is given", handed(row)),
        )

    groups = grouped(sorted(routed, key=lambda row: not crosses_nodes(row)), facts)
    named = any("variant" in row.params for row in routed)
    records = []
    for same, group in groups.items():
        hosts = dict.fromkeys(host for row in group for host in hosts_of(row))
        variants = "; ".join(dict.fromkeys(map(variant_name, group))) if named else ""
        where = listing(hosts) if len(hosts) < 3 else counted(len(hosts), "nodes")
        records.append(dict(same) | {"Variant": variants, "Hosts": where})
    caption = f"{program_name(routed)}: what carried the messages, as the ranks reported it."
    return table(caption, records, [group[0] for group in groups.values()])


def is_crowded(peaks: list[Result]) -> bool:
    operations = {param(row, PATTERN) for row in peaks}
    return len(peaks) > _CROWDED and len(operations) > 1 and None not in operations


def operation_tables(peaks: list[Result], context: Evaluation) -> list[Table]:
    """A column for each operation, and a row for each way of running them."""
    tables = []
    kinds = grouped(peaks, lambda row: row.has("point_to_point"))
    for paired, rows in sorted(kinds.items(), reverse=True):
        columns = list(grouped(rows, lambda row: (param(row, PATTERN), row.metric)).values())
        step = _MAX_COLUMNS if len(columns) <= _MAX_COLUMNS else _MAX_COLUMNS - 1
        for start in range(0, len(columns), step):
            kind = "point to point" if paired else "collectives"
            tables.append(_pivot(columns[start : start + step], kind, context))
    return tables


def _kept_together(name: str) -> str:
    """A short name with unbreakable spaces, so that long headings wrap before it does."""
    return name.replace(" ", "\u00a0") if len(name) < 28 else name


def _interval_mark(row: Result) -> str:
    if (half_width := half_width_of(row)) is None:
        return ""
    return "\u00a0" + (plus_minus(half_width) if half_width < WIDE_INTERVAL else "±?")


def _pivot(columns: list[list[Result]], kind: str, context: Evaluation) -> Table:
    rows = [row for column in columns for row in column]
    rows.sort(key=lambda row: number(row, "nodes") or 1)
    omitted = (*WHERE, *ENDS, PATTERN, MESSAGE_SIZE)
    names = full_names(rows, context, omitted, metrics=False)
    if any("variant" in row.params for row in rows):
        names = [
            name if "variant" in row.params or has_default else joined("default", name)
            for row, name, has_default in zip(
                rows, names, named_default(rows, omitted), strict=True
            )
        ]
    records = {name: {"Case": _kept_together(name or "default")} for name in names}
    named = {row.key: name for row, name in zip(rows, names, strict=True)}
    for column in columns:
        first, sizes = column[0], {number(row, MESSAGE_SIZE) for row in column}
        divisor, unit = shown_in(statistics.median_low(map(value_of, column)), first.unit)
        at = f" at {size(only)}" if len(sizes) == 1 and (only := sizes.pop()) else ""
        what = setting(first, PATTERN)
        if len({param(own[0], PATTERN) for own in columns}) < len(columns):
            what = what if names_metric(first) else f"{what}: {metric_name(first)}"
        title = f"{capital(what)}{at} ({unit})"
        for row in column:
            text = digits(value_of(row) / divisor) + _interval_mark(row)
            records[named[row.key]].setdefault(title, text + ("*" if row.flags else ""))
    caption = f"{name_of(rows[0])} {kind}{shared(rows, context, omitted)}."
    caption += " Times are those of the smallest message, and rates the best over the sizes."
    if any(row.n > 1 for row in rows):
        caption += " ± gives the 95% interval"
        wide = any((half_width_of(row) or 0) >= WIDE_INTERVAL for row in rows)
        caption += ", and ±? one that is wider than 10%." if wide else "."
    else:
        caption += f" Each is from {counted(1, 'launch')}."
    caption += flags_note(rows)
    shown = list(records.values())
    return table(caption, shown, rows, numeric=list(shown[0])[1])


TOPIC = Topic(
    120, analyze, partial(route_blocks, as_opening=False), partial(route_blocks, as_opening=True)
)
