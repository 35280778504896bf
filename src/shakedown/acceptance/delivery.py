"""The machine that is judged: its current results, its nodes, its roll call and its health."""

from collections import defaultdict
from functools import cached_property

from shakedown.acceptance.filters import Filter, wants_node
from shakedown.analysis.components import Component, ComponentKind, on_node
from shakedown.analysis.context import AnalysisOptions, Context
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.analysis.inventory import working_ports
from shakedown.analysis.rollcall import RollCall, roll_call
from shakedown.health.verdict import Health, health_of
from shakedown.machine import Machine
from shakedown.model.attendance import NodeHistory
from shakedown.model.dataset import Dataset, Result


class Delivery:
    def __init__(
        self, dataset: Dataset, options: AnalysisOptions | None = None, health: Health | None = None
    ) -> None:
        """`health` is the dataset's, if it is at hand."""
        self.dataset = health.context.dataset if health else dataset.latest(strict=True)
        self.context = Context(self.dataset, options or AnalysisOptions())
        self._health = health

    @cached_property
    def health(self) -> Health:
        return self._health or health_of(self.dataset, self.context.options)

    @cached_property
    def call(self) -> RollCall:
        return roll_call(self.dataset)

    @cached_property
    def nodes(self) -> dict[Component, NodeHistory]:
        """Without those that --nodes or the site file always left out. --only excuses none."""
        nodes = {}
        for system, attendance in self.dataset.attendance.items():
            is_narrowed = any("node" in (run.selection or "") for run in attendance.runs.values())
            for host in sorted(attendance.nodes, key=in_order):
                node = attendance.nodes[host]
                is_outside = node.member and node.member.left_out == "not-chosen" and node.seen < 0
                if is_narrowed or not is_outside:
                    nodes[on_node(system, host)] = node
        return nodes

    @cached_property
    def machines(self) -> dict[Component, Machine]:
        """The nodes that are described, and are still there."""
        described = {
            (system, attendance.name(machine.host)): machine
            for system, attendance in self.dataset.attendance.items()
            for machine in self.dataset.machines_of(system)
        }
        return {
            node: machine
            for node, history in self.nodes.items()
            if (machine := described.get((node.system, history.host)))
            or (machine := described.get((node.system, "")))
            if not history.is_gone
        }

    @cached_property
    def tested(self) -> set[Component]:
        return {on_node(node.system, node.host) for node in self.call.nodes if node.tested}

    @cached_property
    def known_nodes(self) -> dict[str, set[str]]:
        """By system, those that any run has described or measured."""
        dataset, known = self.dataset, defaultdict[str, set[str]](set)
        for row in dataset.history:
            known[row.system].update(row.nodes)
        # One program prints a node's full name, and another its short one.
        short = {(system, host.partition(".")[0]) for system in known for host in known[system]}
        for run in dataset.runs.values():
            hosts = filter(None, (node.host for node in dataset.machines.get(run.id, [])))
            known[run.system] |= {
                h for h in hosts if (run.system, h.partition(".")[0]) not in short
            }
        return known

    def scope(self, filters: list[Filter]) -> list[Component]:
        """The nodes that a clause is about."""
        systems = {
            name
            for name, attendance in self.dataset.attendance.items()
            for run in attendance.runs.values()
            if all(
                any(choice.allows(own) for choice in each.choices for own in (name, run.system))
                for each in filters
                if each.name == "system"
            )
        }
        wanted = (node for node, own in self.nodes.items() if wants_node(filters, own.host))
        return [node for node in wanted if node.system in systems]

    def nodes_of(self, row: Result) -> list[Component]:
        attendance = self.dataset.attendance.get(row.configuration)
        own = attendance.nodes_of(row) if attendance else []
        return [on_node(row.configuration, node.host) for node in own]

    def nodes_with(self, part: Component) -> list[Component]:
        """The nodes that a component is part of; none, if the evidence does not say which."""
        attendance = self.dataset.attendance.get(part.system)
        hosts = map(attendance.name, part.hosts or [""]) if attendance else []
        return [node for host in hosts if (node := on_node(part.system, host)) in self.nodes]

    def expected(self, node: Component, kind: ComponentKind) -> int:
        """The GPUs or compute ports that the node should have, as far as anything says."""
        history = self.nodes[node]
        member = history.member
        if kind == "gpu":
            counts = [len(history.gpus), *([member.gpus, member.declared_gpus] if member else [])]
        else:
            counts = [len(working_ports(history)), member.declared_ports if member else 0]
        return max(filter(None, [*counts, self._short.get((node, kind))]), default=0)

    @cached_property
    def _short(self) -> dict[tuple[Component, ComponentKind], int]:
        return {
            (node, part.kind): int(short.expected)
            for short in self.call.shortfalls
            if short.kind != "port-slow"
            for part in short.components
            for node in self.nodes_with(part)
        }


def fleets(nodes: list[Component]) -> list[list[Component]]:
    """The nodes that are counted together: a system's, or all if each is a server by itself."""
    systems = list(grouped(nodes, lambda node: node.system).values())
    return systems if any(len(own) > 1 for own in systems) else [nodes]
