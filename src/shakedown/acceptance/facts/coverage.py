"""How many of the nodes, GPUs or ports were tested."""

from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.acceptance.delivery import Delivery, fleets
from shakedown.acceptance.facts import Evidence, Observation, unseen
from shakedown.acceptance.requirements import Requirement
from shakedown.acceptance.whole_machine import nodes_lacking
from shakedown.analysis.ceilings import is_tcp
from shakedown.analysis.components import Component, ComponentKind, on_node
from shakedown.analysis.inventory import Shortfall, working_ports
from shakedown.analysis.ports import tested_ports
from shakedown.core.wording import counted
from shakedown.document.components import component_names, part_name
from shakedown.document.results import name_of
from shakedown.model import Scalar
from shakedown.topics.rollcall import Untested

_Tested = dict[Component, dict[Scalar, bool]]  # by node and part


@dataclass(frozen=True)
class _Count:
    tested: int
    total: int
    why: str  # the others were not


def observe(asked: Requirement, nodes: list[Component], delivery: Delivery) -> Evidence:
    assert asked.quorum, "a share has one"
    count = {"nodes": _nodes, "GPUs": _gpus, "ports": _ports}[asked.fact]
    counts, evidence = dict(zip(nodes, count(nodes, delivery), strict=True)), Evidence()
    for fleet in fleets(nodes):
        tested, total = sum(counts[n].tested for n in fleet), sum(counts[n].total for n in fleet)
        found = f"{tested:,} of {counted(total, asked.fact[:-1])}"
        short = [node for node in fleet if counts[node].tested < counts[node].total]
        if tested >= asked.quorum.needed(total):
            evidence.observations.append(Observation(fleet, "pass", found))
            if short:
                evidence.notes.append(f"not all of {component_names(short)} was tested")
        else:
            evidence.observations.append(Observation([], "not measured", found, f"tested: {found}"))
            evidence.observations.extend(unseen(n, delivery, counts[n].why) for n in short)
    return evidence


def _nodes(nodes: list[Component], delivery: Delivery) -> Iterator[_Count]:
    """A node is tested if nothing that it should have run is missing."""
    reasons, health = dict[Component, str](), delivery.health
    short, _ = nodes_lacking(delivery.dataset.results, nodes, delivery)
    for row in (row for row in delivery.dataset.results if row.key in short):
        why = f"{name_of(row)} ran on the whole machine without it"
        reasons |= dict.fromkeys(short[row.key], why)
    for gap in health.not_tested:
        if isinstance(gap, Untested) and isinstance(gap.why, Shortfall):
            continue  # GPUs that no probe saw count among the GPUs
        why = health.context.text(gap).summary.rstrip(".")
        for part in gap.components:
            own = delivery.nodes_with(part) or (n for n in nodes if n.system == part.system)
            reasons |= dict.fromkeys(own, why)
    for node in nodes:
        is_tested = node in delivery.tested and node not in reasons
        yield _Count(is_tested, 1, reasons.get(node, "it has no current result"))


def _gpus(nodes: list[Component], delivery: Delivery) -> Iterator[_Count]:
    dates = {on_node(one.system, one.host): one.gpus for one in delivery.call.nodes}
    tested: _Tested = {node: {i: bool(date) for i, date in dates[node].items()} for node in nodes}
    return _parts("gpu", tested, delivery)


def _ports(nodes: list[Component], delivery: Delivery) -> Iterator[_Count]:
    """Of a node without RDMA ports, its one way to the others counts."""
    rows = delivery.dataset.primary
    used = {(n, *port.ids) for port in tested_ports(rows) for n in delivery.nodes_with(port)}
    between = [row for row in rows if row.value and len(row.nodes) > 1 and not row.has("disk")]
    reached = {node for row in between for node in delivery.nodes_of(row)}
    direct = (row for row in between if not is_tcp(row.resolved.get("transport")))
    over_rdma = {node for row in direct for node in delivery.nodes_of(row)}
    tested: _Tested = {}
    for node in nodes:
        names = [nic.name for nic in working_ports(delivery.nodes[node])]
        if len(names) > 1:
            tested[node] = {name: (node, name) in used for name in names}
        else:
            tested[node] = {names[0]: node in over_rdma} if names else {"": node in reached}
    return _parts("port", tested, delivery)


def _parts(kind: ComponentKind, tested: _Tested, delivery: Delivery) -> Iterator[_Count]:
    most = max(map(len, tested.values()))
    for node, own in tested.items():
        # A node that nothing describes is taken to be like the others.
        is_unknown = node not in delivery.machines and node not in delivery.tested
        total = max(len(own), delivery.expected(node, kind), most if is_unknown else 0)
        left = [name for name, is_tested in own.items() if not is_tested]
        name = "its link to the other nodes" if left == [""] else part_name(kind, left)
        why = f"there is no result for {name}"
        if not left and (own or node in delivery.tested):
            why = f"it shows {len(own)}, and should have {total}"
        yield _Count(len(own) - len(left), total, why)
