"""Every device's speeds against their limits."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.causes import causes_of
from shakedown.analysis.components import Component, component_of, links_of
from shakedown.analysis.design import culprits
from shakedown.analysis.dimensions import (
    SIZES,
    TUNING,
    group_by_all_except,
    grouped,
    in_order,
    is_peer_capable,
    names_in,
    speed,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.fabric_faults import Fabric, fabrics
from shakedown.analysis.known_good import (
    Hardware,
    Limit,
    chosen_settings,
    hardware_of,
    path_of,
    port_gbit,
    shipped_limit,
    site_limit,
)
from shakedown.analysis.link_matrices import LinkMatrix
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.model import Scalar
from shakedown.model.dataset import Result, ResultKey


@dataclass(frozen=True)
class Rating:
    """A component's result against its limit. Of many links, the slowest stands for them."""

    row: Result
    on: Hardware
    component: Component
    limit: Limit | None  # None: there is no reference

    @property
    def is_slow(self) -> bool:
        return self.limit is not None and not self.limit.passes(self.row)

    @property
    def is_known_good(self) -> bool:
        """Whether it is as fast as healthy parts of its kind were."""
        return self.limit is not None and self.limit.basis == "reference" and not self.is_slow


@computed_once
def ratings(context: Analysis) -> list[Rating]:
    named = {
        known.benchmark.lower() for part in context.catalogue.known_good for known in part.speeds
    }
    found, others = [], []
    for row in context.headlines:
        if row.kind == "link" or not (row.metric_info.reference or row.benchmark in named):
            continue
        if not is_evidence(row, context):
            continue
        if row.benchmark in named and (limit := site_limit(row, on := hardware_of(row, context))):
            found.append(Rating(row, on, _component(row, on), limit))
        elif row.metric_info.reference:
            others.append(row)
    found += _devices(others, context)
    for matrix in context.matrices:
        if matrix.links[0].metric_info.reference or matrix.links[0].benchmark in named:
            found += _links(matrix, context)
    for fabric in fabrics(context).values():
        found += (one for one in _ports(fabric, context) if is_evidence(one.row, context))
    return [one for one in found if not (one.is_slow and _was_slowed_on_purpose(one.row, context))]


def is_evidence(row: Result, context: Analysis) -> bool:
    """Whether a low value would be the machine's doing."""
    is_partial = "in-progress" in row.flags or "ran-alone" in row.flags
    return can_show_fault(row, context.dataset) and not is_partial


def _devices(rows: list[Result], context: Analysis) -> Iterator[Rating]:
    """Each device at its run's best size, tuning and placement among those that have a limit."""
    cases = grouped(rows, lambda row: (row.run, row.benchmark, row.metric, *_work(row)))
    families: dict[Hashable, list[Result]] = {}
    for own in cases.values():
        first = own[0]
        if _is_rated(first, context):
            free = {*names_in(first, [*SIZES, TUNING]), "core", "size"}
            free |= {"numa"} if first.has("host_link") else set()
            work = frozenset(item for item in _work(first) if item[0] not in free)
            for row in own:
                place = row.host, row.params.get("gpu"), row.gpu_uuid
                key = row.run, row.program, row.benchmark, work, place
                families.setdefault(key, []).append(row)
    for family in families.values():
        on, limit = hardware_of(family[0], context), None
        family.sort(key=speed, reverse=True)
        for row in family:
            if limit := shipped_limit(row, on, path_of(row, on, {}), context):
                break
        yield Rating(row, on, _component(row, on), limit)


def _was_slowed_on_purpose(row: Result, context: Analysis) -> bool:
    """Whether it ran far from its GPU, on one of several cores, or in a study of DIMM layouts."""
    causes = {cause.name for cause in causes_of(row, context)}
    if "unbalanced-memory" in causes and row.configuration in context.options.memory_study:
        return True
    is_far = "far-numa-node" in causes
    return is_far or ("core" in row.params and row.key not in _best_placed(context))


@computed_once
def _best_placed(context: Analysis) -> set[ResultKey]:
    tried = group_by_all_except(
        (row for row in context.headlines if "core" in row.params), ["core"]
    )
    return {max(rows, key=speed).key for rows in tried}


def _work(row: Result) -> list[tuple[str, Scalar]]:
    return [item for item in row.params.items() if item[0] != "gpu"]


def _is_rated(row: Result, context: Analysis) -> bool:
    """Whether the case is meant to show what the hardware can do."""
    kind = row.metric_info.reference
    if kind == "host_link" and not row.has("host_link"):
        return False
    if kind == "network" and not context.ceiling(row):  # within a node, or over TCP by choice
        return False
    return chosen_settings(row) <= ({"gpus"} if kind in ("dense_solve", "sparse_solve") else set())


def _component(row: Result, on: Hardware) -> Component:
    component = component_of(row)
    if component.kind == "gpu" and on.gpu and row.gpu_uuid and on.gpu.uuid == row.gpu_uuid:
        return replace(component, ids=(on.gpu.index,))
    return component


def _ports(fabric: Fabric, context: Analysis) -> Iterator[Rating]:
    for fault in (fault for fault in fabric.faults if fault.limit):
        yield Rating(
            fault.links[0], hardware_of(fault.links[0], context), fault.component, fault.limit
        )
    for case in fabric.cases:
        passed = (one for one in case.values() if one.limit and not one.is_below_limit)
        for limit, own in grouped(passed, lambda one: one.limit).items():
            row = min((one.best for one in own), key=speed)
            hosts = sorted({host for one in own for host in one.best.nodes}, key=in_order)
            whole = Component(row.configuration, tuple(hosts), "network")
            yield Rating(row, hardware_of(row, context), whole, limit)


def _links(matrix: LinkMatrix, context: Analysis) -> Iterator[Rating]:
    first = matrix.links[0]
    on, is_rated = hardware_of(first, context), _is_rated(first, context)
    nodes = [] if matrix.of_gpus else context.systems.get(first.configuration, [])
    gbits: dict[Scalar, float] = {node.host: port_gbit(node) for node in nodes}
    own, limits = site_limit(first, on), dict[float | None, Limit | None]()
    if not (own or (is_rated and first.metric_info.reference)):
        return
    judged: dict[tuple[Scalar, Scalar], tuple[Result, Limit]] = {}
    for row in (row for row in matrix.links if is_evidence(row, context)):
        path = None if own else path_of(row, on, gbits)
        if path not in limits:
            limits[path] = own or shipped_limit(row, on, path, context)
        if (limit := limits[path]) and (path or is_peer_capable(row)):
            judged[row.ends] = row, limit
    whole = links_of(first, ())
    if not matrix.of_gpus:
        whole = replace(whole, hosts=tuple(map(str, matrix.ends)))
    if not judged:
        yield from [Rating(first, on, whole, None)] if limits else []
        return
    short = {ends: pair for ends, pair in judged.items() if not pair[1].passes(pair[0])}
    worst: dict[tuple[Scalar, ...], tuple[Result, Limit]] = {}
    for ends, pair in sorted(short.items(), key=lambda item: -speed(item[1][0])):
        worst |= dict.fromkeys([(), ends[:1], ends[1:], tuple(sorted(ends, key=in_order))], pair)
    # Some pairs of nodes are slow wherever a fabric is oversubscribed, so their peers judge them.
    blamed = [ids for ids in culprits(judged, short) if matrix.of_gpus or len(ids) in (0, 1)]
    if len(matrix.ends) == 2 and short:
        blamed = [()]
    for ids in blamed:
        hosts = tuple(map(str, ids)) or whole.hosts
        component = links_of(first, ids) if matrix.of_gpus else replace(whole, hosts=hosts)
        yield Rating(worst[ids][0], on, component, worst[ids][1])
    if passed := [pair for ends, pair in judged.items() if ends not in short]:
        row, limit = min(passed, key=lambda pair: speed(pair[0]))
        yield Rating(row, on, whole, limit)
