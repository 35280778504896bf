"""What really carried a case's messages, and between which hosts."""

from collections.abc import Iterator

from shakedown.analysis.context import Context, name_of
from shakedown.analysis.coordinates import grouped, number, speed
from shakedown.analysis.finding import Finding
from shakedown.analysis.wording import figure_of, listing, setting
from shakedown.dataset import Result

_FABRICS = {
    "ethernet": "Ethernet",
    "ipoib": "IP over InfiniBand",
    "infiniband": "InfiniBand",
    "roce": "RoCE",
}
_TRANSPORTS = {
    "shm": "shared memory",
    "tcp": "TCP",
    "rdma": "RDMA",
    "other": "an unidentified transport",
}
_QUOTED = ("latency", "bandwidth", "all_reduce")


def route_of(row: Result) -> str:
    """Such as "TCP on ib0 (IP over InfiniBand)". Only what was recorded: a variant is a wish."""
    if row.resolved.get("transport", "none") == "none":  # a lone rank has none
        return ""
    parts = []
    for used in str(row.resolved["transport"]).split(", "):
        kind, _, carriers = used.partition(":")
        on = f" on {listing(carriers.split('+'), 4)}" if carriers else ""
        parts.append(_TRANSPORTS.get(kind, kind) + on)
    kinds = filter(None, str(row.resolved.get("fabric", "")).split(", "))
    fabric = listing(_FABRICS.get(kind, kind) for kind in kinds)
    return listing(parts) + f" ({fabric})" * bool(fabric)


def hosts_of(row: Result) -> list[str]:
    if "hosts" in row.resolved:
        return str(row.resolved["hosts"]).split(",")
    ends = [row.params.get(end) for end in ("src", "dst")]
    return [end for end in ends if isinstance(end, str)] or ([row.host] if row.host else [])


def crosses_nodes(row: Result) -> bool:
    return (number(row, "nodes") or 1) > 1 or row.params.get("pairs") == "all"


def fabric_summaries(peaks: list[Result], context: Context) -> Iterator[Finding]:
    """Each route between nodes with its latency and bandwidth, from its plainest cases."""
    crossing = (row for row in peaks if crosses_nodes(row) and route_of(row))
    for rows in grouped(crossing, lambda row: (row.configuration, row.benchmark)).values():
        routes = grouped(sorted(rows, key=lambda row: _plainness(row, context)), route_of)
        for position, (route, alike) in enumerate(routes.items()):
            first = alike[0]
            same = [row for row in alike if _setup(row) == _setup(first)]
            by_operation = grouped(same, lambda row: row.params.get("operation"))
            quoted = [max(by_operation[one], key=speed) for one in _QUOTED if one in by_operation]
            hosts = list(dict.fromkeys(host for row in quoted or [first] for host in hosts_of(row)))
            how = listing(
                setting(name, first.params[name])
                for name in ("variant", "buffer")
                if first.params.get(name, "host") != "host"
            )
            text = (
                f"Between {listing(hosts, 4) if hosts[1:] else 'nodes'}{context.on(first)}, "
                f"{name_of(first.benchmark)}{f' ({how})' * bool(how)} communicates over {route}"
            )
            text += f", with {listing(map(_figure, quoted))}." if quoted else "."
            yield Finding.about(
                quoted or [first],
                "fabric",
                text,
                "notable" if quoted and position < 2 else "detail",
                hosts=hosts,
                has_figures=bool(quoted),
                transport=first.resolved["transport"],
                fabric=first.resolved.get("fabric"),
            )


def _setup(row: Result) -> tuple[object, ...]:
    return tuple(map(row.params.get, ("variant", "buffer", "socket", "nodes")))


def _plainness(row: Result, context: Context) -> tuple[bool, bool, bool, bool, float]:
    return (
        row.params.get("operation") not in _QUOTED,
        row.params.get("variant") not in (None, context.choices.baseline_variant),
        "socket" in row.params,
        row.params.get("buffer", "host") != "host",
        -(number(row, "nodes") or 1),
    )


def _figure(row: Result) -> str:
    what = {"busbw": "an all-reduce bus bandwidth"}.get(row.metric, f"a {row.metric}")
    at = f" at {setting('bytes', row.settings['bytes'])}" if "bytes" in row.settings else ""
    return f"{what} of {figure_of(row)}{at}"
