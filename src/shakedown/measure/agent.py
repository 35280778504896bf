"""Our process on each node of a job: it probes, locks, watches and launches there.

It reads the job's requests from standard input, as JSON lines that every agent receives. When that
input closes, because the job ended or died, it ends what it launched.
"""

import dataclasses
import json
import os
import queue
import signal
import sys
import threading
import time
from typing import Any

from shakedown.config.site import Site
from shakedown.core.node_lock import NodeLock
from shakedown.machine import Machine
from shakedown.machine.readings import Reading
from shakedown.measure.counter_watch import CounterWatch
from shakedown.measure.meters import find_meters
from shakedown.measure.nccl_files import with_nccl_files
from shakedown.measure.processes import LAUNCHED, OWNER, ProcessResult, end_owned, run_together
from shakedown.measure.scratch_disks import Claim, ScratchDisks
from shakedown.measure.telemetry import Sampler, Telemetry
from shakedown.plan.scratch import Load
from shakedown.probe.node import probe_machine
from shakedown.software.containers import engine_environment, load_uvm

REPLY = "SHAKEDOWN-AGENT"
# srun mixes the output of its tasks, and keeps only lines under 1024 bytes whole.
_PIECE = 900


class Agent:
    def __init__(self, node: int, site: Site) -> None:
        self._node = node
        self._site = site
        self._meters = find_meters(site.power)
        self._lock = NodeLock()
        self._disks = ScratchDisks(site.storage)
        self._owner: str | None = None
        self._sampler: Sampler | None = None
        self._machine: Machine | None = None
        self._watch = CounterWatch(Machine(""))

    def serve(self) -> None:
        requests: queue.Queue[str] = queue.Queue()
        threading.Thread(target=_forward_input, args=(requests,), daemon=True).start()
        try:
            while True:
                request = json.loads(requests.get())
                if request["action"] == "leave":
                    return
                if self._node in request["nodes"]:
                    self._reply(getattr(self, request["action"])(**request["arguments"]))
        finally:
            self._end_launch()

    def probe(self) -> Machine:
        site = self._site
        self._machine = with_nccl_files(probe_machine(site.declared), site.env, site.safe_env)
        if self._machine.gpus:
            load_uvm()
        self._watch = CounterWatch(self._machine)
        return self._machine

    def counters(self) -> list[Reading]:
        return self._watch.read()

    def lock(self, seconds: float) -> bool:
        return self._lock.acquire(seconds)

    def unlock(self) -> None:
        self._lock.release()

    def claim(self, load: dict[str, Any], names: list[str], seconds: float, **how: Any) -> Claim:
        return self._disks.claim(Load(**load), names, seconds, shared=how["shared"])

    def join(self, path: str, **_: object) -> bool:
        return self._disks.join(path)

    def release(self, **_: object) -> None:
        self._disks.release()

    def start_sampling(self, owner: str, gpus: list[int], processes: int, *, follow: bool) -> None:
        self._owner = owner
        fitted = self._machine.gpus if self._machine else []
        uuids = [gpu.uuid or "" for gpu in fitted if gpu.index in gpus]
        self._sampler = Sampler(uuids, processes, self._meters, owner if follow else None)
        self._watch.start_launch(uuids)

    def launch(
        self, script: str, copies: int, time_limit: float, delays: dict[str, float] | None = None
    ) -> list[ProcessResult]:
        """Run the copies, after this node's delay if the starts are staggered."""
        time.sleep((delays or {}).get(str(self._node), 0))
        commands = [["bash", script, str(self._node * copies + copy)] for copy in range(copies)]
        own = {OWNER: self._owner or "", LAUNCHED: str(round(1000 * time.time()))}
        return run_together(commands, engine_environment() | own, time_limit)

    def finish(self, most_readings: int | None = None) -> Telemetry | None:
        readings = self._sampler.finish() if self._sampler else None
        if readings:
            self._watch.end_launch(readings)
        self._end_launch()
        self.unlock()
        return readings.thinned(most_readings) if readings and most_readings else readings

    def _end_launch(self) -> None:
        if self._owner:
            end_owned(lambda owner: owner == self._owner)
        self._owner = None
        self._disks.release()

    def _reply(self, answer: Any) -> None:
        text = json.dumps(answer, default=dataclasses.asdict)
        for start in range(0, len(text), _PIECE):
            more = int(start + _PIECE < len(text))
            sys.stdout.write(f"{REPLY} {self._node} {more} {text[start : start + _PIECE]}\n")
            sys.stdout.flush()


def _forward_input(requests: queue.Queue[str]) -> None:
    # Not sys.stdin, whose lock a daemon thread must not hold when Python exits.
    with os.fdopen(os.dup(0)) as stream:
        for line in stream:
            requests.put(line)
            if json.loads(line)["action"] == "leave":
                return
    os.kill(os.getpid(), signal.SIGTERM)
