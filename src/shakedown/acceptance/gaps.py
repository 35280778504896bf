"""What a criterion is about, and what it should have been about but nobody measured."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from shakedown.acceptance.criteria import Criterion
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.filters import (
    Filter,
    listed_nodes,
    names_of,
    values_among,
    values_of,
    wants_node,
)
from shakedown.acceptance.whole_machine import is_on_whole_machine
from shakedown.analysis.components import Component, component_of, on_node
from shakedown.analysis.dimensions import (
    ENDS,
    grouped,
    in_order,
    names_in,
    node_of,
    nodes_at_ends,
    nodes_used,
    number,
)
from shakedown.analysis.ports import RAIL, untested_ports
from shakedown.analysis.rollcall import RollCall
from shakedown.core.decoding import normal_key
from shakedown.core.errors import suggest
from shakedown.core.hostlists import abbreviated
from shakedown.core.wording import counted, listing, plural
from shakedown.document.components import component_names, numbered
from shakedown.document.rollcall import failure_text, gap_text, shortfall_text
from shakedown.model import case_id
from shakedown.model.dataset import Dataset, Result

_GONE = ("outage", "unlisted", "gone")


@dataclass(frozen=True)
class Gap:
    """Something that the criterion covers and that has no usable value."""

    why: str
    rows: list[Result] = field(default_factory=list)
    parts: list[Component] = field(default_factory=list)  # where it has no rows


def matching(criterion: Criterion, results: list[Result], dataset: Dataset) -> list[Result]:
    rows = _named(_named(results, "benchmark", criterion.benchmark), "metric", criterion.metric)
    if any(condition.is_whole_machine for condition in criterion.filters):
        rows = [row for row in rows if is_on_whole_machine(row, dataset)]
    asked = {normal_key(name) for row in rows for name in row.params}
    reported = {normal_key(name) for row in rows for name in row.resolved} - asked
    for condition in criterion.filters:
        # A launch that crashed never told its transport or library, and must not slip out.
        rows = [
            row
            for row in rows
            if condition.allows(row)
            or (
                condition.name in reported
                and row.status == "failed"
                and not values_of(row, condition.name)
            )
        ]
    return rows


def why_no_match(criterion: Criterion, results: list[Result]) -> str:
    """Names the first part of the criterion that leaves nothing, which is often a misspelling."""
    rows = _named(results, "benchmark", criterion.benchmark)
    if not rows:
        hint = suggest(criterion.benchmark, {row.benchmark for row in results})
        return f"no result is of the benchmark '{criterion.benchmark}'; {hint}"
    metrics, rows = {row.metric for row in rows}, _named(rows, "metric", criterion.metric)
    if not rows:
        hint = suggest(criterion.metric, metrics)
        return f"no result of {criterion.benchmark} has the metric '{criterion.metric}'; {hint}"
    names = {name for row in rows for name in names_of(row)}
    for condition in criterion.filters:
        allowed = [row for row in rows if condition.allows(row)]
        if not allowed and condition.name not in names and not values_among(rows, condition.name):
            return (
                f"no result has the parameter '{condition.name}'; {suggest(condition.name, names)}"
            )
        if not allowed:
            found = listing(values_among(rows, condition.name))
            return f"no result has {condition}" + (f"; there is only {found}" if found else "")
        rows = allowed
    return "no such result is of the whole machine"


def unmeasured(criterion: Criterion, rows: list[Result], delivery: Delivery) -> Iterator[Gap]:
    """The listed values, systems, nodes, GPUs and ports that have no case at all."""
    filters, dataset, call = criterion.filters, delivery.dataset, delivery.call
    for condition in filters:
        for choice in condition.choices:
            if not any(condition.chooses(choice, row) for row in rows):
                node = on_node(rows[0].configuration, choice.written)
                parts = [node] if condition.names_nodes else []
                yield Gap(f"no result has {Filter(condition.name, [choice])}", parts=parts)
    by_system = grouped(rows, lambda row: row.system)
    if not any(condition.name == "system" or condition.names_nodes for condition in filters):
        labels = [
            condition
            for condition in filters
            if any(condition.name in map(normal_key, r.labels) for r in rows)
        ]
        described = {row.system: row for row in dataset.results if _all(labels, row)}
        if absent := [system for system in described if system not in by_system]:
            yield Gap(
                f"never measured on the {plural('system', len(absent))} {listing(absent)} "
                "(name the system, to leave the others out)"
            )
    for system, own in by_system.items():
        of = f" of {system}" if len(by_system) > 1 else ""
        yield from _absent(criterion, own, dataset, call)
        lacking = (
            _nodes_without(filters, some, delivery) for some in _of_each_choice(filters, own)
        )
        if nodes := sorted(set[str]().union(*lacking), key=in_order):
            parts = [on_node(own[0].configuration, node) for node in nodes]
            yield Gap(
                f"never measured on {plural('node', len(nodes))} {listing(nodes)}{of}", [], parts
            )
        if gpus := _gpus_without(filters, own, dataset):
            parts = [on_node(own[0].configuration, node or "") for node in gpus]
            yield Gap(f"never measured on {listing(gpus.values(), 4)}{of}", [], parts)
    if not any(condition.name in names_in(rows[0], [*ENDS, RAIL]) for condition in filters):
        for _, ports in untested_ports(rows, dataset):
            if wanted := [port for port in ports if wants_node(filters, port.hosts[0])]:
                yield Gap(f"never measured on {component_names(wanted)}", [], wanted)
    if any(choice.hosts for each in filters for choice in each.choices) and not criterion.quorum:
        known = (node for system in by_system for node in delivery.known_nodes[system])
        if unknown := listed_nodes(filters, without=known):
            yield Gap(f"no run has seen {abbreviated(unknown)}")
    if criterion.min_devices:
        yield from _too_few(criterion, criterion.min_devices, rows)


def _of_each_choice(filters: list[Filter], rows: list[Result]) -> Iterator[list[Result]]:
    """The rows, and those of each listed value: a node's write does not stand in for its read."""
    yield rows
    for one in filters:
        is_declared = one.name != "variant" and one.name in rows[0].definition.params
        if len(one.choices) > 1 and is_declared and not one.names_nodes:
            chosen = ([row for row in rows if one.chooses(choice, row)] for choice in one.choices)
            yield from filter(None, chosen)


def _too_few(criterion: Criterion, least: int, rows: list[Result]) -> Iterator[Gap]:
    """Each system must have so many; and each node, if some node has them by itself."""

    def counts(groups: dict[str, list[Result]]) -> dict[str, int]:
        valued = {name: [row for row in own if row.status == "ok"] for name, own in groups.items()}
        return {name: devices_among(own)[0] for name, own in valued.items()}

    _, noun = devices_among(rows)
    systems = grouped(rows, lambda row: row.system)
    found = counts(systems)
    are_nodes = criterion.limit.between == "nodes" or (noun == "node" and max(found.values()) == 1)
    if are_nodes and max(found.values()) < least:  # servers that were measured one by one
        found = {"": sum(found.values())}
    short = {name if len(found) > 1 else "": n for name, n in found.items() if n < least}
    for own in systems.values():
        nodes = counts(grouped(own, lambda row: node_of(row) or row.system))
        if noun == "GPU" and max(nodes.values()) >= least:
            short |= {node: count for node, count in nodes.items() if count < least}
    for count, names in grouped(short, short.__getitem__).items():
        of = f" of {listing(names)}" if any(names) else ""
        yield Gap(f"measured on {counted(count, noun)}{of}, and the clause asks for {least}")


def _absent(
    criterion: Criterion, rows: list[Result], dataset: Dataset, call: RollCall
) -> Iterator[Gap]:
    """What the roll call finds gone, missing or since broken, within the clause's scope."""
    filters, systems = criterion.filters, {row.configuration for row in rows}

    def covered(parts: list[Component]) -> list[Component]:
        own = (part for part in parts if part.system in systems)
        return [
            part
            for part in own
            if not part.hosts or any(wants_node(filters, h) for h in part.hosts)
        ]

    for gap in call.gaps:
        if gap.kind in _GONE and not gap.is_expected and (parts := covered(gap.components)):
            yield Gap(gap_text(replace(gap, components=parts)).rstrip("."), [], parts)
    uses_gpus = any(row.gpus_used != [] or row.gpu_uuid for row in rows)
    uses = {
        "gpu": uses_gpus and not _names_gpus(filters),
        "port": any(component_of(row).kind == "network" for row in rows),
    }
    wants_each = any(condition.is_each for condition in filters)
    for short in call.shortfalls:
        is_used = uses.get(short.components[0].kind) and short.kind != "port-slow"
        if is_used and (wants_each or not short.is_doubtful) and covered(short.components):
            yield Gap(shortfall_text(short).rstrip("."), [], short.components)
    valued = grouped((row for row in rows if row.status == "ok"), node_of)
    for failure in call.failures:
        part, since = failure.component, dataset.ages[failure.rows[-1].run]
        if failure.state == "present" and len(part.hosts) < 2 and covered([part]):
            earlier = [
                row
                for row in valued.get(next(iter(part.hosts), None), [])
                if dataset.ages[row.run] < since and _depends_on(row, part)
            ]
            if earlier:
                yield Gap(
                    f"its value is older than a failure. {failure_text(failure)[:-1]}", earlier
                )


def _depends_on(row: Result, part: Component) -> bool:
    if part.kind not in ("gpu", "gpu-links"):
        return part.kind == "node" or component_of(row).kind == part.kind
    used = row.gpus_used
    return used is None or bool(set(used) & set(part.ids or used))


def _names_gpus(filters: list[Filter]) -> bool:
    return any(each.name in ("gpu", "gpu_uuid") and not each.is_each for each in filters)


def devices_among(rows: list[Result]) -> tuple[int, str]:
    """The GPUs that have cases of their own; if none has, the nodes."""
    gpus = {(row.system, node_of(row), row.params["gpu"]) for row in rows if "gpu" in row.params}
    nodes = {(row.system, node) for row in rows for node in nodes_used(row) or [""]}
    unnamed = (int(number(row, "nodes") or 1) for row in rows)  # a log may only count its nodes
    return (len(gpus), "GPU") if gpus else (max(len(nodes), max(unnamed, default=0)), "node")


def _named(rows: list[Result], column: str, name: str) -> list[Result]:
    by_name = grouped(rows, lambda row: str(getattr(row, column)))
    return [
        row for item in by_name if normal_key(item) == normal_key(name) for row in by_name[item]
    ]


def _all(filters: list[Filter], row: Result) -> bool:
    return all(condition.allows(row) for condition in filters)


def _is_per_node(row: Result, dataset: Dataset) -> bool:
    """Whether the case is about its very node, and not just one that happened to run there."""
    if "node" in row.params or nodes_at_ends(row):
        return True
    counts = {row.settings.get(name, 1) for name in ("nodes", "ranks")}
    on_one = (
        row.program == "shakedown" or dataset.runs[row.run].origin == "measured" or counts == {1}
    )
    return bool(row.host) and on_one and case_id(row.benchmark, row.params, row.host) in row.case_id


def _nodes_without(filters: list[Filter], rows: list[Result], delivery: Delivery) -> set[str]:
    named = [condition for condition in filters if condition.names_nodes]
    each = any(condition.is_each for condition in filters if condition.name in ("nodes", "gpu"))
    if any(condition.name in names_in(rows[0], (*ENDS, "gpu_uuid")) for condition in filters):
        return set()
    if not (each or named or any(_is_per_node(row, delivery.dataset) for row in rows)):
        return set()
    covered = {node for row in rows for node in nodes_used(row)}
    known, systems = {*delivery.known_nodes[rows[0].system]}, {row.configuration for row in rows}
    for gap in delivery.call.gaps:
        hosts = {host for part in gap.components if part.system in systems for host in part.hosts}
        if gap.kind in _GONE:  # these are named with their reason
            known -= hosts
        elif not (gap.rows or gap.is_expected or gap.components[0].ids):
            known |= hosts
    if not covered and (len(known) < 2 or all(row.status != "ok" for row in rows)):
        return set()
    return {node for node in known - covered if wants_node(filters, node)}


def _gpus_without(
    filters: list[Filter], rows: list[Result], dataset: Dataset
) -> dict[str | None, str]:
    """Their names, by node."""
    if _names_gpus(filters):
        return {}
    by_node = grouped((row for row in rows if isinstance(row.params.get("gpu"), int)), node_of)
    missing = {}
    for node, own in by_node.items():
        machines = (dataset.machine_of(row) for row in {row.run: row for row in own}.values())
        fitted = {gpu.index for machine in machines if machine for gpu in machine.gpus}
        attendance = dataset.attendance.get(own[0].configuration)
        fitted.update(*(each.gpus for each in attendance.nodes_of(own[0])) if attendance else ())
        if absent := fitted.difference(row.params["gpu"] for row in own):
            where = f" of {node}" if len(by_node) > 1 else ""
            missing[node] = numbered("GPU", sorted(absent)) + where
    return missing
