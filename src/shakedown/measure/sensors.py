"""Watches one node during one launch."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from shakedown.model import Trace
from shakedown.probe import nvml, sysfs

INTERVAL = 0.1
_SM_CLOCK = 1
# NVML's reasons for a lower clock. Running at the power limit (0x4) is normal, and is not here.
_THROTTLES = {"thermal-throttle": 0x20 | 0x40, "hardware-throttle": 0x8 | 0x80}


@dataclass(frozen=True)
class Observations:
    began: float  # Unix time by this node's clock; the traces' seconds count from it
    traces: list[Trace] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # of the whole launch
    moments: dict[str, list[float]] = field(default_factory=dict)  # when each other flag held


class Watch:
    """`processes` is how many of our own may appear on a GPU."""

    def __init__(self, gpu_uuids: list[str], processes: int) -> None:
        handles = {uuid: nvml.ask("DeviceGetHandleByUUID", uuid) for uuid in gpu_uuids}
        self._gpus = {uuid: handle for uuid, handle in handles.items() if handle is not None}
        self._own_processes = processes
        self._traces: dict[tuple[str, str], Trace] = {}
        self._moments: dict[str, list[float]] = defaultdict(list)
        self._flags: set[str] = set()
        self._cpu_throttles = _cpu_throttle_count()
        self._note_foreign_processes(own=0)
        self._began = time.time()
        self._finished = threading.Event()
        self._sampler = threading.Thread(target=self._sample_until_finished, daemon=True)
        self._sampler.start()

    def finish(self) -> Observations:
        self._finished.set()
        self._sampler.join()
        if _cpu_throttle_count() > self._cpu_throttles:
            self._flags.add("thermal-throttle")
        traces = list(self._traces.values())
        return Observations(self._began, traces, sorted(self._flags), dict(self._moments))

    def _sample_until_finished(self) -> None:
        while self._gpus and not self._finished.wait(INTERVAL):
            for uuid, handle in self._gpus.items():
                self._sample_gpu(uuid, handle)
            self._note_foreign_processes(self._own_processes)

    def _sample_gpu(self, uuid: str, handle: object) -> None:
        milliwatts = nvml.ask("DeviceGetPowerUsage", handle)
        self._add(uuid, "power", "W", milliwatts and milliwatts / 1000)
        self._add(uuid, "temperature", "°C", nvml.ask("DeviceGetTemperature", handle, 0))
        self._add(uuid, "sm_clock", "MHz", nvml.ask("DeviceGetClockInfo", handle, _SM_CLOCK))
        reasons = nvml.ask("DeviceGetCurrentClocksEventReasons", handle)
        if reasons is None:
            reasons = nvml.ask("DeviceGetCurrentClocksThrottleReasons", handle) or 0
        for flag, bits in _THROTTLES.items():
            if reasons & bits:
                self._moments[flag].append(self._elapsed())

    def _add(self, source: str, quantity: str, unit: str, value: float | None) -> None:
        if value is not None:
            trace = self._traces.setdefault(
                (source, quantity), Trace(source, quantity, unit, [], [])
            )
            trace.seconds.append(self._elapsed())
            trace.values.append(float(value))

    def _elapsed(self) -> float:
        return round(time.time() - self._began, 4)

    def _note_foreign_processes(self, own: int) -> None:
        # By count, because NVML's process ids are the host's and ours may be a namespace's.
        for handle in self._gpus.values():
            if len(nvml.ask("DeviceGetComputeRunningProcesses", handle) or []) > own:
                self._flags.add("foreign-gpu-process")


def _cpu_throttle_count() -> int:
    counters = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/thermal_throttle/*_throttle_count")
    return sum(sysfs.integer(counter) or 0 for counter in counters)
