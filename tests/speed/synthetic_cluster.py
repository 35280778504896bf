"""A made-up cluster of eight-GPU nodes: what a probe would say, and how fast each part is."""

import math
import random
import uuid
from dataclasses import dataclass, replace

from shakedown.machine import Machine, PcieLink
from shakedown.model import Params
from support.machines import server

GPUS_A_NODE = 8
_NODES_A_SWITCH = 32
# Healthy figures, and the standard deviations of their logarithms: between nodes, between the
# devices of a node, and between launches. DGEMM runs at the power limit, so chips differ in it.
_NOMINAL = {
    ("stream", "gpu"): (3080.0, 0.002, 0.003, 0.0005),
    ("stream", "cpu"): (480.0, 0.01, 0.0, 0.01),
    ("gemm", "gpu"): (55500.0, 0.005, 0.012, 0.005),
    ("gemm", "cpu"): (1900.0, 0.015, 0.0, 0.015),
}
# What each planted GPU lacks: slow memory; a hot chip; and a lower clock, which costs both.
_DEFICITS = ({"stream": 0.05}, {"gemm": 0.15}, {"stream": 0.04, "gemm": 0.12})
_MESSAGE_NOISE = 0.015


@dataclass(frozen=True)
class Planted:
    host: str
    gpu: int
    deficits: dict[str, float]  # by benchmark


class SyntheticCluster:
    def __init__(self, nodes: int, seed: int) -> None:
        self.seed = seed
        chance = random.Random(seed)
        self.machines = [_node(f"synthetic{number:04}", chance) for number in range(nodes)]
        places = chance.sample(range(nodes * GPUS_A_NODE), len(_DEFICITS))
        self.planted = [
            Planted(self.machines[place // GPUS_A_NODE].host, place % GPUS_A_NODE, deficits)
            for place, deficits in zip(places, _DEFICITS, strict=True)
        ]

    def rate(self, benchmark: str, host: str, gpu: int | None, chance: random.Random) -> float:
        """Of one launch of stream or gemm."""
        nominal, of_nodes, of_gpus, noise = _NOMINAL[benchmark, "cpu" if gpu is None else "gpu"]
        lasting = self._lasting(of_nodes, benchmark, host, gpu is None)
        lasting *= self._lasting(of_gpus, benchmark, host, gpu)
        for one in self.planted:
            if (one.host, one.gpu) == (host, gpu):
                lasting *= 1 - one.deficits.get(benchmark, 0)
        return nominal * lasting * chance.lognormvariate(0, noise)

    def _lasting(self, deviation: float, *part: object) -> float:
        return random.Random(repr((self.seed, part))).lognormvariate(0, deviation)


def messages(params: Params, ranks: int, span: range, chance: random.Random) -> dict[str, float]:
    """Of one launch of mpi or nccl, on a fat tree. `span` is from its first node to its last."""
    size, operation = int(params["bytes"]), params["operation"]
    microseconds, gb_per_second = (0.4, 60.0) if len(span) == 1 else (1.4, 48.0)
    if span[0] // _NODES_A_SWITCH != span[-1] // _NODES_A_SWITCH:
        microseconds, gb_per_second = 1.9, 47.0
    if params.get("buffer") == "staged":
        microseconds, gb_per_second = microseconds + 15, 18.0
    noise, rounds = chance.lognormvariate(0, _MESSAGE_NOISE), math.log2(ranks)
    if "buffer" not in params:
        share = {"all_reduce": 2.0, "broadcast": 0.0, "sendrecv": 0.0}.get(str(operation), 1.0)
        factor = share * (ranks - 1) / ranks or 1
        bus = 340e3  # bytes a microsecond
        if len(span) > 1 and operation in ("alltoall", "sendrecv"):  # a GPU has one port
            leaving = (ranks - GPUS_A_NODE) / (ranks - 1) if operation == "alltoall" else 1
            bus = 46e3 / leaving
        latency = (6 * rounds + factor * size / bus) * noise
        rate = size / latency / 1e3
        return {"latency": latency, "algbw": rate, "busbw": rate * factor}
    transfer = size / gb_per_second / 1e3
    if operation == "message_rate":
        return {"message_rate": 4e6 * ranks / 2 / noise}
    if operation in ("bandwidth", "bibandwidth"):
        directions = 1 + (operation == "bibandwidth")
        return {"bandwidth": directions * size / (0.5 + transfer) / 1e3 / noise**0.3}
    steps = ranks - 1 if operation == "alltoall" else rounds
    return {"latency": (microseconds * rounds + transfer * steps) * noise}


def _node(host: str, chance: random.Random) -> Machine:
    def identifier() -> uuid.UUID:
        return uuid.UUID(int=chance.getrandbits(128))

    node = server(GPUS_A_NODE, host=host)
    gpus = [
        replace(
            gpu,
            name="Synthetic GPU",
            uuid=f"GPU-{identifier()}",
            multiprocessors=132,
            memory_bus_bits=5120,
            max_memory_mhz=2619.0,
            max_sm_mhz=1980.0,
            power_limit_w=700.0,
            pcie=PcieLink(5, 16, 5, 16),
        )
        for gpu in node.gpus
    ]
    links = {
        name: own | {other: "NV18" for other in node.links if other != name}
        for name, own in node.links.items()
    }
    cpu = replace(node.cpu, model="Synthetic CPU")
    return replace(node, cpu=cpu, gpus=gpus, links=links, boot_id=str(identifier()))
