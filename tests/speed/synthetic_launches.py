"""What the harness would print on the made-up cluster, and what its sensors would read."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from shakedown.measure.telemetry import INTERVAL, Telemetry, readings_kept
from shakedown.model import Trace
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group, PlannedCase
from speed.synthetic_cluster import SyntheticCluster, messages

LABEL = "SYNTHETIC: generated, not measured"
# How many samples of a metric the harness takes at the standard size.
_USUAL_SAMPLES = {"stream": 45, "gemm": 50, "mpi": 20, "nccl": 20}
_USUAL_OF_A_PAIR = 5
_SAMPLE_NOISE = {"stream": 0.001, "gemm": 0.005, "mpi": 0.02, "nccl": 0.01}
_STREAM = {"copy": 0.988, "scale": 0.988, "add": 1.0, "triad": 1.0}
_LIBRARIES = [
    f"/opt/synthetic/lib/lib{name}.so.1"
    for name in ("c", "dl", "gcc_s", "gomp", "m", "pthread", "rt", "stdc++", "cublas", "cudart")
]


def series_of(group: Group) -> tuple[int, int]:
    """How many series of samples one launch leaves, and how long each usually is."""
    if "pairs" in group.shared_params:
        nodes = group.layout.nodes
        return len(group.cases) * nodes * (nodes - 1) // 2, _USUAL_OF_A_PAIR
    metrics = {"stream": len(_STREAM), "nccl": 3}.get(group.benchmark, 1)
    return len(group.cases) * metrics, _USUAL_SAMPLES[group.benchmark]


@dataclass
class SyntheticLaunch:
    cluster: SyntheticCluster
    group: Group
    slots: list[Slot]
    began: float
    lengths: Iterator[int]  # of its series, in turn
    chance: random.Random

    def output(self) -> str:
        lines = [("case", self._case(at, case)) for at, case in enumerate(self.group.cases)]
        lines += [("rank", self._rank(rank, slot)) for rank, slot in enumerate(self.slots)]
        printed = (
            f"SHAKEDOWN {kind} {json.dumps(line, separators=(',', ':'))}" for kind, line in lines
        )
        return "\n".join([LABEL, *printed, ""])

    def telemetry(self) -> list[Telemetry]:
        gpus: dict[str, list[str]] = {}
        for slot in self.slots:
            gpus.setdefault(slot.host, []).extend(slot.gpus)
        noise = np.random.default_rng(self.chance.getrandbits(64))
        most = readings_kept(sum(map(len, gpus.values())), is_of_set_time=False)
        return [
            Telemetry(
                self.began,
                [trace for gpu in own for trace in self._sensors(gpu, noise)],
                ecc_errors=dict.fromkeys(own, 0),
            ).thinned(most)
            for own in gpus.values()
        ]

    def _case(self, position: int, case: PlannedCase) -> dict[str, Any]:
        group, params = self.group, case.params
        check = {"what": "synthetic", "error": 0.0, "tolerance": 0.0}
        line: dict[str, Any] = {"params": case.arguments, "checks": [check]}
        if "pairs" in params:
            return line | {
                "pairs": [
                    {"src": src, "dst": dst, "metric": metric, **self._series(value)}
                    for src, dst in combinations(range(len(self.slots)), 2)
                    for metric, value in messages(
                        params, 2, range(src, dst + 1), self.chance
                    ).items()
                ]
            }
        if group.benchmark in ("mpi", "nccl"):
            values = messages(params, len(self.slots), range(group.layout.nodes), self.chance)
        else:
            gpu = group.layout.gpus[0][0] if group.layout.gpus else None
            rate = self.cluster.rate(group.benchmark, self.slots[0].host, gpu, self.chance)
            shares = _STREAM if group.benchmark == "stream" else {"rate": 1.0}
            values = {metric: rate * share for metric, share in shares.items()}
        line["metrics"] = {}
        for turn, (metric, value) in enumerate(values.items()):
            in_turn = turn if group.benchmark == "stream" else 0
            begin = self.began + 1.5 + (position + in_turn) * 4 / 3 * group.seconds
            region = {"begin": begin, "end": begin + group.seconds, "step_seconds": 0.002}
            line["metrics"][metric] = self._series(value) | region
        return line

    def _series(self, value: float) -> dict[str, Any]:
        noise = _SAMPLE_NOISE[self.group.benchmark]
        samples = [value * self.chance.gauss(1, noise) for _ in range(next(self.lengths))]
        return {"samples": samples, "core_wait": 0.0004}

    def _rank(self, rank: int, slot: Slot) -> dict[str, Any]:
        apart, said = self.group.layout.nodes > 1, {}
        if self.group.benchmark == "nccl":
            said = {"nccl": "2.28.3", "nccl_transport": "NET/IB/GDRDMA+P2P" if apart else "P2P"}
        elif self.group.benchmark == "mpi":
            said = {"transport": f"rdma:{slot.ports[0]}" if apart else "shm"}
        place = {"host": slot.host, "cpus": slot.cpus, "threads": slot.threads, "gpus": slot.gpus}
        line = {"rank": rank, "ranks": len(self.slots), **place, "communication": said}
        return line | ({} if rank else {"libraries": _LIBRARIES})

    def _sensors(self, gpu: str, noise: np.random.Generator) -> list[Trace]:
        steps = np.arange(1, self.group.launch_seconds / INTERVAL) * INTERVAL
        seconds = steps + noise.uniform(0, 0.01, len(steps))
        busy = seconds > 1.5
        load = {"gemm": 620, "stream": 420}.get(self.group.benchmark, 120)
        watts = 71 + busy * load + noise.normal(0, 2, len(steps))
        readings = {
            ("power", "W"): watts.round(3),
            ("energy", "J"): (7000 + np.cumsum(watts) * INTERVAL).round(3),
            ("temperature", "°C"): (33 + np.cumsum(busy) * load / 1000).round(),
            ("sm_clock", "MHz"): np.where(busy, 1980.0, 345.0),
            ("throttle_reasons", "bits"): np.where(busy, 0.0, 1.0),
        }
        return [
            Trace(gpu, quantity, unit, (seconds + late / 1e3).round(4).tolist(), values.tolist())
            for late, ((quantity, unit), values) in enumerate(readings.items())
        ]
