"""Lays slow links on the smallest part that explains them: a port, a GPU, a node or a switch."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from shakedown.analysis.components import Component, ComponentKind, on_node
from shakedown.analysis.dimensions import (
    ENDS,
    group_by_all_except,
    grouped,
    in_order,
    speed,
    value_of,
)
from shakedown.analysis.known_good import Limit
from shakedown.analysis.port_speeds import PortSpeed, gpu_at_end, port_speeds
from shakedown.analysis.ports import (
    Links,
    Port,
    Side,
    is_rough,
    links_by_case,
    port_component,
    ports_of,
    switches_of,
)
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.analysis.uplinks import crossed, slow_uplinks
from shakedown.core.hostlists import abbreviated
from shakedown.model import Scalar
from shakedown.model.dataset import Result

Place = Literal["port", "node", "gpu", "pair", "path", "switch", "uplinks", "rail", "fabric"]
_LIKE_THE_OTHERS = 0.9
# Of like links. Within a switch nothing is in the way; between switches, flows share cables.
_SLOW_WITHIN, _SLOW_BETWEEN, _MOST_STRAGGLERS = 0.7, 0.2, 0.02


@dataclass(frozen=True)
class FabricFault:
    place: Place
    component: Component
    links: list[Result]  # the slowest first
    ports: list[Port]
    usual: float | None
    limit: Limit | None = None  # if it missed one


@dataclass
class Fabric:
    """What the tests of one system's ports show."""

    cases: list[dict[Side, PortSpeed]] = field(default_factory=list)
    faults: list[FabricFault] = field(default_factory=list)
    unproven: list[Port] = field(default_factory=list)  # slow, but so were all their partners
    bisections: list[list[Result]] = field(default_factory=list)
    sound: set[int] = field(default_factory=set)  # by id, a bisection's links that no fault slowed


@computed_once
def fabrics(context: Analysis) -> dict[str, Fabric]:
    rows = (row for row in context.all_headlines if row.kind == "link" and row.has("all_pairs"))
    systems = grouped(rows, lambda row: row.configuration)
    return {system: _Blame(system, context).fabric(own) for system, own in systems.items()}


class _Blame:
    def __init__(self, system: str, context: Analysis) -> None:
        self._system, self._context, self._found = system, context, Fabric()
        self._switches = switches_of(system, context.dataset)
        self._nodes = {node.host: node for node in context.dataset.machines_of(system)}
        self._gbits = {
            (h, n.name): n.speed_gbit for h, own in self._nodes.items() for n in own.nics
        }
        self._blamed, self._passed = set[Port](), set[Port]()
        self._slow_uplinks: dict[str, set[Scalar | None]] = defaultdict(set)

    def fabric(self, rows: list[Result]) -> Fabric:
        """Host memory goes first: what is slow there too is not the GPU's fault."""
        dataset, found = self._context.dataset, self._found
        cases = links_by_case(rows, dataset)
        for links in sorted(cases, key=lambda own: next(iter(own.values()))[0].has("gpu_buffer")):
            self._judge_ports(links)
        halves = (row for row in rows if row.has("bisection"))
        for own in group_by_all_except(halves, (*ENDS, "host")):
            last = max((row.run for row in own), key=dataset.ages.__getitem__)
            found.bisections.append(newest := [row for row in own if row.run == last])
            hosts, switches = {port.host for port in self._blamed}, self._slow_uplinks.keys()
            self._judge_paths([r for r in newest if self._is_clear(r, hosts, switches)])
            found.sound |= {id(r) for r in newest if self._is_clear(r, hosts, switches)}
        return found

    def _is_clear(self, row: Result, hosts: set[str], switches: Iterable[str]) -> bool:
        return hosts.isdisjoint(row.ends) and crossed(row, self._switches).isdisjoint(switches)

    def _judge_ports(self, links: Links) -> None:
        if self._blamed:
            kept = ((s, [r for r in own if self._is_sound(r)]) for s, own in links.items())
            links = {side: own for side, own in kept if own}
        speeds = port_speeds(links, self._context)
        self._found.cases.append(speeds)
        slow = {side: one for side, one in speeds.items() if one.is_slow}
        ports = {side.port for side in speeds}
        if slow:
            self._lay(slow, ports, links)
        self._passed |= ports - self._blamed
        received = {id(row) for side, own in links.items() if not side.sends for row in own}
        sent = (row for side, own in links.items() if side.sends for row in own)
        self._judge_paths([row for row in sent if id(row) in received and self._is_sound(row)])

    def _is_sound(self, row: Result) -> bool:
        return self._blamed.isdisjoint(ports_of(row))

    def _lay(self, slow: dict[Side, PortSpeed], ports: set[Port], links: Links) -> None:
        left = grouped(slow, lambda side: side.port)
        on_gpus = next(iter(slow.values())).best.has("gpu_buffer") and left.keys() <= self._passed
        certain = self._certain(slow, links)
        self._blamed |= left.keys()

        def blame(place: Place, component: Component, own: Iterable[Port]) -> None:
            own = sorted(own, key=lambda port: (in_order(port.host), in_order(port.rail)))
            speeds = [slow[side] for port in own for side in left.pop(port)]
            worst = min(speeds, key=lambda one: speed(one.best))
            rows = sorted({id(one.best): one.best for one in speeds}.values(), key=speed)
            usual, limit = worst.usual, worst.limit if worst.is_below_limit else None
            fault = FabricFault(place, component, rows, own, usual if worst.lags else None, limit)
            self._found.faults.append(fault)

        for wide in self._wide_faults(set(left), ports, certain, on_gpus=on_gpus):
            blame(*wide)
        counts = grouped(ports, lambda port: port.host)
        for host, own in grouped(sorted(left.keys() & certain), lambda port: port.host).items():
            if len(own) == len(counts[host]) > 1 and not on_gpus:
                names = sorted((port.name for port in own), key=in_order)
                blame("node", on_node(self._system, host, "port", *names), own)
                continue
            for port in own:
                side = left[port][0]
                gpu = gpu_at_end(slow[side].best, self._nodes.get(host), sends=side.sends)
                if gpu and port in self._passed:
                    blame("gpu", on_node(self._system, host, "gpu", gpu.index), [port])
                else:
                    blame("port", port_component(self._system, port), [port])
        # What is left was slow only with partners that were slow too.
        pairs: dict[frozenset[Scalar], set[Port]] = defaultdict(set)
        for best in (slow[sides[0]].best for sides in left.values()):
            if left.keys() >= set(ports_of(best)):
                pairs[frozenset(best.ends)].update(ports_of(best))
        for ends in pairs.values():
            if rest := ends & left.keys():
                blame("pair", self._among(ends, "network"), rest)
        self._found.unproven += left

    def _certain(self, slow: dict[Side, PortSpeed], links: Links) -> set[Port]:
        """The ports that were slow with a sound partner, and not just as the loaded fabric is."""

        def is_sound(side: Side, row: Result) -> bool:
            return Side(ports_of(row)[side.sends], not side.sends) not in slow

        sound = ((s, row) for s, own in links.items() if s not in slow for row in own)
        far = [value_of(row) for side, row in sound if _is_far(row) and is_sound(side, row)]
        loaded = _LIKE_THE_OTHERS * statistics.median(far) if far else float("inf")
        return {
            side.port
            for side in slow
            for row in links[side]
            if is_sound(side, row) and not (_is_far(row) and value_of(slow[side].best) > loaded)
        }

    def _wide_faults(
        self, slow: set[Port], ports: set[Port], certain: set[Port], *, on_gpus: bool
    ) -> Iterator[tuple[Place, Component, list[Port]]]:
        """The fabric, the rails and the leaf switches whose every port is slow."""
        rails = grouped(ports, lambda port: port.rail)
        whole = {rail: own for rail, own in rails.items() if len(own) > 2 and slow.issuperset(own)}
        if whole and (on_gpus or len(whole) == len(rails)):
            every = [port for own in whole.values() for port in own]
            yield "fabric", self._among(every, "network"), every
            return
        for rail, own in whole.items():
            if len(leaves := set(map(self._leaf, own))) > 1 or None in leaves:
                yield "rail", self._among(own, "rail", rail or 0), own
                slow = slow.difference(own)
        for leaf, below in grouped(() if on_gpus else ports, self._leaf).items():
            on_rails = grouped(below, lambda port: port.rail)
            bad = {
                rail or 0: own
                for rail, own in on_rails.items()
                if slow.issuperset(own) and len(own) > (2 if certain.isdisjoint(own) else 1)
            }
            if leaf and bad:
                every = [port for own in bad.values() for port in own]
                named = sorted(bad, key=in_order) if len(bad) < len(on_rails) else []
                yield "switch", self._among(every, "switch", leaf, *named), every

    def _judge_paths(self, links: list[Result]) -> None:
        """Links between sound ports: a switch's uplinks, and then single paths."""
        links = [row for row in links if not is_rough(row, self._context.dataset)]
        loaded = [row for row in links if _is_far(row) and not self._takes_slow_uplink(row)]
        rails = {ports_of(row)[0].rail for row in links}
        found = slow_uplinks(loaded, self._switches)
        for names, own in grouped(found, lambda one: frozenset(one.switches)).items():
            rows = sorted((row for one in own for row in one.links), key=speed)
            ends = (port for row in rows for port in ports_of(row))
            below = [port for port in ends if names.intersection(self._switches[port.host])]
            bad = {one.rail for one in own}
            named = sorted((rail or 0 for rail in bad), key=in_order) if bad < rails else []
            part = self._among(below, "uplinks", abbreviated(names), *named)
            self._found.faults.append(FabricFault("uplinks", part, rows, [], own[0].usual))
            for name in names:
                self._slow_uplinks[name] |= bad
        for (_, within, *_), like in grouped(links, self._kind_of_path).items():
            usual = statistics.median(map(value_of, like))
            least = usual * (_SLOW_WITHIN if within else _SLOW_BETWEEN)
            slow = [r for r in like if value_of(r) < least and not self._takes_slow_uplink(r)]
            if within or len(slow) <= max(2, _MOST_STRAGGLERS * len(like)):
                for rows in grouped(sorted(slow, key=speed), lambda r: frozenset(r.ends)).values():
                    pair = list(ports_of(rows[0]))
                    part = self._among(pair, "network")
                    self._found.faults.append(FabricFault("path", part, rows, pair, usual))

    def _kind_of_path(self, row: Result) -> tuple[object, ...]:
        ports = ports_of(row)
        is_within = self._leaf(ports[0]) == self._leaf(ports[1]) is not None
        rate = min(self._gbits.get((port.host, port.name)) or 0 for port in ports)
        return _is_far(row), is_within, len(crossed(row, self._switches)), ports[0].rail, rate

    def _takes_slow_uplink(self, row: Result) -> bool:
        names = crossed(row, self._switches) & self._slow_uplinks.keys()
        return any(ports_of(row)[0].rail in self._slow_uplinks[name] for name in names)

    def _leaf(self, port: Port) -> str | None:
        return next(iter(self._switches[port.host]), None)

    def _among(self, ports: Iterable[Port], kind: ComponentKind, *ids: Scalar) -> Component:
        hosts = sorted({port.host for port in ports}, key=in_order)
        return Component(self._system, tuple(hosts), kind, ids)


def _is_far(row: Result) -> bool:
    """Whether it was measured while every pair crossed the fabric."""
    return row.resolved.get("partner") != "near" or row.has("bisection")
