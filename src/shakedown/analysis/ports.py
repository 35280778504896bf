"""Links that were kept to one port at each end: which of them stand for a port, and which ports
have none.

A fault slows all of a port's links, and the fabric only some. So a port stands by its best link
each way.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from shakedown.analysis.ceilings import asks_for_tcp
from shakedown.analysis.components import Component, hosts_of, on_node
from shakedown.analysis.dimensions import ENDS, Tagged, grouped, key_without, param, speed
from shakedown.analysis.evidence import can_show_fault, has_small_messages
from shakedown.machine.fabric import active_compute_ports
from shakedown.model import Scalar
from shakedown.model.dataset import Dataset, Result

RAIL = Tagged("rail")


class Port(NamedTuple):
    host: str
    rail: Scalar | None
    name: str  # empty, if the launch could not tell


class Side(NamedTuple):
    """A port as the sender or as the receiver."""

    port: Port
    sends: bool


Links = dict[Side, list[Result]]


def is_port_link(row: Result) -> bool:
    return row.kind == "link" and row.has("rail")


def ports_of(row: Result) -> tuple[Port, Port]:
    """A link's sending port and its receiving one."""
    (source, target), rail = row.ends, param(row, RAIL)
    return (
        Port(str(source), rail, str(row.resolved.get("src_port", ""))),
        Port(str(target), rail, str(row.resolved.get("dst_port", ""))),
    )


def port_component(system: str, port: Port) -> Component:
    return on_node(system, port.host, "port", *filter(None, [port.name]))


def is_rough(row: Result, dataset: Dataset) -> bool:
    """Whether it is too small or too disturbed to show any but a gross fault."""
    return not can_show_fault(row, dataset) or has_small_messages(row)


def links_by_case(rows: Iterable[Result], dataset: Dataset) -> list[Links]:
    """For each case, on all its rails, the links that still speak for each port.

    A later run may pair a port with others, so that its links replace none by name. It replaces
    them here, unless it is rough where they are not, or the port only partnered a retested one.
    """
    links = [(row, ports_of(row)) for row in rows if row.value and is_port_link(row)]
    newest: dict[Hashable, int] = defaultdict(int)
    several_runs = len({row.run for row, _ in links}) > 1

    def place(row: Result, port: Port, *, rough: bool) -> Hashable:
        memory = row.has("gpu_buffer"), row.params.get("variant")
        return row.configuration, port.host, port.rail, memory, rough

    for row, ports in links if several_runs else ():
        attendance = dataset.attendance[row.configuration]
        retested = attendance.retested(dataset.runs[row.run])
        for port in (one for one in ports if not retested or attendance.name(one.host) in retested):
            for key in {place(row, port, rough=each) for each in (True, is_rough(row, dataset))}:
                newest[key] = max(newest[key], dataset.ages[row.run])
    cases: dict[Hashable, Links] = defaultdict(dict)
    for row, ports in links:
        case, age = key_without(row, (*ENDS, RAIL, "host")), dataset.ages[row.run]
        for port, sends in zip(ports, (True, False), strict=True):
            if not several_runs or age >= newest[place(row, port, rough=is_rough(row, dataset))]:
                cases[case].setdefault(Side(port, sends), []).append(row)
    return list(cases.values())


def standing_for_ports(rows: list[Result], dataset: Dataset) -> list[Result]:
    """The rows, with the links between ports down to each port's best."""
    cases = links_by_case(rows, dataset)
    best = {max(own, key=speed).key for links in cases for own in links.values()}
    return [row for row in rows if row.key in best or not (row.value and is_port_link(row))]


def tested_ports(rows: Iterable[Result]) -> set[Component]:
    links = (row for row in rows if row.value and is_port_link(row))
    return {port_component(row.configuration, port) for row in links for port in ports_of(row)}


def untested_ports(rows: list[Result], dataset: Dataset) -> Iterator[tuple[bool, list[Component]]]:
    """The working ports that these tests of ports lack, and whether that is from GPU memory."""
    tests = (r for r in rows if r.status != "skipped" and r.has("rail") and r.has("all_pairs"))
    for (system, on_gpu), own in grouped(tests, _memory).items():
        tested, attendance = tested_ports(own), dataset.attendance[system]
        reached = set(hosts_of(tested))
        over_rdma, missing = not all(map(asks_for_tcp, own)), []
        for node in dataset.machines_of(system):
            history = attendance.nodes.get(attendance.name(node.host))
            if not history or history.is_gone or (on_gpu and not node.gpus):
                continue
            names = [nic.name for nic in active_compute_ports(node) if over_rdma]
            ports = (on_node(system, node.host, "port", name) for name in names)
            missing += [port for port in ports if port not in tested]
            if not names and node.host not in reached:
                missing.append(on_node(system, node.host, "port"))
        if missing:
            yield on_gpu, missing


def _memory(row: Result) -> tuple[str, bool]:
    return row.configuration, row.has("gpu_buffer")


def switches_of(system: str, dataset: Dataset) -> dict[str, list[str]]:
    """The switches above each node, leaf first, as Slurm last had them."""
    nodes = dataset.attendance[system].nodes
    return defaultdict(list, {host: n.member.switches for host, n in nodes.items() if n.member})
