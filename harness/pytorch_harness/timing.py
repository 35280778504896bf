"""Warm-up and sampling, by the harness's rules."""

import math
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch.distributed as dist

from .world import World

_SAMPLES = 10  # few, since a GPU's queue runs empty at the end of each
_WARM_UP_SHARE = 0.2
_GONE = 2**20  # more arrivals than any launch has


@dataclass(frozen=True)
class Timings:
    step_seconds: list[float]  # of each sample
    shares: list[list[float]]  # of each sample's time, by each of this rank's own clocks
    begin: float  # Unix times
    end: float
    core_wait: float

    def series(self, samples: list[float]) -> dict[str, Any]:
        """A metric's entry in a case's line."""
        region = {"begin": self.begin, "end": self.end, "core_wait": self.core_wait}
        return {"samples": samples, "step_seconds": statistics.median(self.step_seconds), **region}

    def rate(self, work: float) -> dict[str, Any]:
        return self.series([work / seconds for seconds in self.step_seconds])


class Copies:
    """In throughput mode, none measures while another is still starting, or has stopped."""

    def __init__(self, world: World) -> None:
        self._world, self._awaited = world, 0
        self._count = int(os.environ.get("SHAKEDOWN_COPIES", "1").split()[0])
        speaks = self._count > 1 and world.rank == 0
        # The working folders of the copies have one parent.
        self._store = dist.FileStore("../copies") if speaks else None

    def work_until_all_arrive(self, work: Callable[[], object]) -> None:
        self._awaited += self._count
        if self._store:
            self._store.add("arrivals", 1)
        while self._world.max(bool(self._store and self._store.add("arrivals", 0) < self._awaited)):
            work()

    def leave(self) -> None:
        if self._store:
            self._store.add("arrivals", _GONE)


@dataclass(frozen=True)
class Timer:
    world: World
    copies: Copies
    seconds: float
    min_samples: int

    def sample(
        self,
        step: Callable[[], object],
        clocks: Sequence[Callable[[], float]] = (),
        period: int = 1,
        buffered: int = 0,
    ) -> Timings:
        """The times of `step`, whose pace repeats after `period` steps.

        Each of the `clocks` gives the seconds so far in some part of the steps.
        """

        def run(steps: int) -> float:
            """The slowest rank's seconds, so that all take the same decisions from them."""
            self.world.max(0)
            begin = time.perf_counter()
            for _ in range(steps):
                step()
            self.world.wait_for_device()
            return self.world.max(time.perf_counter() - begin)

        # Batches that were decoded ahead would make a slow loader look fast.
        run(max(1, 2 * buffered))
        spent, periods = 0.0, 0
        while not periods or spent < _WARM_UP_SHARE * self.seconds:
            spent, periods = spent + run(period), periods + 1
        steps = period * max(1, math.ceil(self.seconds / _SAMPLES / (spent / periods)))

        self.copies.work_until_all_arrive(lambda: run(steps))
        seconds: list[float] = []
        shares: list[list[float]] = [[] for _ in clocks]
        begin, before = time.time(), _scheduling()
        while sum(seconds) < self.seconds or len(seconds) < self.min_samples:
            earlier = [clock() for clock in clocks]
            seconds.append(run(steps))
            for own, clock, was in zip(shares, clocks, earlier, strict=True):
                own.append((clock() - was) / seconds[-1])
        end, core_wait = time.time(), _waited_for_others(before, _scheduling())
        self.copies.work_until_all_arrive(lambda: run(steps))
        core_wait = self.world.max(core_wait / (end - begin))
        return Timings([each / steps for each in seconds], shares, begin, end, core_wait)


def _scheduling() -> dict[str, tuple[bool, float, float]]:
    """By thread: whether it only loads or communicates, and its seconds on a core and waiting."""
    found = {}
    for pid in [os.getpid(), *(loader.pid for loader in multiprocessing.active_children())]:
        for task in Path(f"/proc/{pid}/task").glob("*"):
            with suppress(OSError):
                running, waiting = map(int, (task / "schedstat").read_text().split()[:2])
                helps = pid != os.getpid() or "gloo" in (task / "comm").read_text()
                found[task.name] = helps, running / 1e9, waiting / 1e9
    return found


def _waited_for_others(
    before: dict[str, tuple[bool, float, float]], after: dict[str, tuple[bool, float, float]]
) -> float:
    """The main thread's wait for a core, beyond what our own helpers account for."""
    main, both = str(os.getpid()), before.keys() & after.keys()
    helped = sum(after[task][1] - before[task][1] for task in both if after[task][0])
    return max(0.0, after[main][2] - before[main][2] - helped) if main in both else 0.0
