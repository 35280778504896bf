"""Synthetic tests of a fleet's ports, in the plan's real rounds, with faults planted."""

import random
from dataclasses import dataclass, field, replace

from health.fleets import Fleet
from shakedown.plan.pairing import rounds_of
from support.parts import speed

_TRAITS = {"few": "few_pairs", "once": "one_pair", "bisection": "bisection"}
_ALONE = {"host": 48.5, "device": 48.0}


@dataclass
class Wiring:
    """Leaf switches of `leaf` nodes, numbered from 1, and pods of `pod` leaves."""

    leaf: int = 8
    pod: int = 10**6
    taper: float = 1  # the oversubscription
    collisions: float = 0  # the share of the flows between switches that share a cable
    is_known: bool = True  # to Slurm
    pairs: str = "few"
    caps: list = field(default_factory=list)

    def switches(self, host):
        leaf = (int(host[1:]) - 1) // self.leaf
        return [f"leaf{leaf + 1}", f"pod{leaf // self.pod + 1}", "core"]


class Fabric(Fleet):
    """A fleet whose ports were tested from host and GPU memory, and then all at once."""

    has_all_pairs = True

    def __init__(self, *fleet, **wiring):
        super().__init__(*fleet)
        self.wiring = Wiring(**wiring)
        for host in self.nodes if self.wiring.is_known else ():
            self.roll[host] = replace(self.roll[host], switches=self.wiring.switches(host))

    def cap(self, share, applies):
        """Holds the links for which `applies(src, dst, rail, buffer)` to a share of their rate."""
        self.wiring.caps.append((share, applies))
        return self

    def slow_port(self, share, hosts, rail=None, buffer=None, ends=slice(2)):
        def applies(*link):
            is_used = not set(hosts.split()).isdisjoint(link[ends])
            return is_used and rail in (None, link[2]) and buffer in (None, link[3])

        return self.cap(share, applies)

    def slow_switch(self, share, name, rail=None, *, uplinks=False):
        def applies(src, dst, own, _):
            below = sum(name in self.wiring.switches(host) for host in (src, dst))
            return rail in (None, own) and (below == 1 if uplinks else below > 0)

        return self.cap(share, applies)

    def _healthy(self):
        yield from (r for r in super()._healthy() if self.has_all_pairs or r.benchmark != "mpi")
        draw, pairs = random.Random(f"ports {self.seed}"), self.wiring.pairs
        rails = range(max(len(node.nics) for node in self.nodes.values()))
        for buffer in _ALONE:
            for rail in rails:
                for src, dst, is_near in self._links(pairs, [rail]):
                    rate = self._rate(draw, is_near, src, dst, rail, buffer)
                    ends = {"src_port": f"mlx5_{rail}", "dst_port": f"mlx5_{rail}"}
                    ends |= {"transport": f"rdma:mlx5_{rail}", "partner": ["far", "near"][is_near]}
                    if buffer == "device":
                        ends |= {"src_gpu": f"GPU-{src}-{rail}", "dst_gpu": f"GPU-{dst}-{rail}"}
                    yield self._row(rate, src, dst, ends, buffer, pairs=pairs, rail=rail)
        for src, dst, _ in self._links("bisection", rails) if pairs == "few" else ():
            rate = sum(self._rate(draw, False, src, dst, rail, "host") for rail in rails)
            yield self._row(rate, src, dst, {}, "host", pairs="bisection")

    def _links(self, pairs, rails):
        hosts = [h for h, node in self.nodes.items() if all(node.nics[r].active for r in rails)]
        for one, other in (p for own in rounds_of(_TRAITS[pairs], len(hosts)) for p in own):
            is_near = abs(one - other) in (1, len(hosts) - 1)
            yield hosts[one], hosts[other], is_near
            yield hosts[other], hosts[one], is_near

    def _rate(self, draw, is_near, *link):
        wiring, shares = self.wiring, [1]
        if wiring.switches(link[0]) != wiring.switches(link[1]):
            shares = [0.95]
            if not is_near:
                flows = 1
                while draw.random() < wiring.collisions:
                    flows += 1
                shares.append(1 / wiring.taper / min(flows, 4))
        shares += [share for share, applies in wiring.caps if applies(*link)]
        return _ALONE[link[3]] * min(shares) * draw.gauss(1, 0.01)

    def _row(self, rate, src, dst, resolved, buffer, **params):
        params |= {"device": "cpu" if buffer == "host" else "gpu", "buffer": buffer}
        params |= {"operation": "bandwidth", "bytes": 2**20, "src": src, "dst": dst}
        return speed("mpi", rate, src, (), resolved | {"nodes": len(self.nodes)}, **params)
