"""Watches one node during one launch."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from shakedown.measure import core_waits
from shakedown.measure.meters import Meter
from shakedown.model import Trace
from shakedown.probe import nvml, sysfs

INTERVAL = 0.1
_FEWEST_KEPT = 300  # readings of a sensor; an hour has 36,000
_KEPT_IN_ALL = 300_000  # by all of a launch's GPUs, or an hour on 4,096 would make 10 GB
_SM_CLOCK = 1
_INSTANT_POWER = 186  # NVML's usual figure is a one-second average on newer GPUs
# NVML's reasons for a lower clock. Running at the power limit (0x4) is normal, and is not here.
_THROTTLES = {"thermal-throttle": 0x20 | 0x40, "hardware-throttle": 0x8 | 0x80}


@dataclass(frozen=True)
class Telemetry:
    began: float  # Unix time by this node's clock; the traces' seconds count from it
    traces: list[Trace] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # of the whole launch
    moments: dict[str, list[float]] = field(default_factory=dict)  # when each other flag held
    ecc_errors: dict[str, int] = field(default_factory=dict)  # new ones, by GPU

    def trace(self, source: str, quantity: str) -> Trace | None:
        wanted = (
            each for each in self.traces if (each.source, each.quantity) == (source, quantity)
        )
        return next(wanted, None)

    def thinned(self, most: int) -> "Telemetry":
        """The same with at most so many readings of each sensor, evenly spaced."""

        def some(series: list[float]) -> list[float]:
            return series[:: math.ceil(len(series) / most) or 1]

        traces = [replace(t, seconds=some(t.seconds), values=some(t.values)) for t in self.traces]
        return replace(self, traces=traces, moments={f: some(m) for f, m in self.moments.items()})


class Sampler:
    """`processes` is how many of our own may appear on a GPU. `followed` is an owner."""

    def __init__(
        self,
        gpu_uuids: list[str],
        processes: int,
        meters: Sequence[Meter] = (),
        followed: str | None = None,
    ) -> None:
        handles = {uuid: nvml.ask("DeviceGetHandleByUUID", uuid) for uuid in gpu_uuids}
        self._gpus = {uuid: handle for uuid, handle in handles.items() if handle is not None}
        self._own_processes = processes
        self._traces: dict[tuple[str, str], Trace] = {}
        self._moments: dict[str, list[float]] = defaultdict(list)
        self._flags: set[str] = set()
        self._cpu_throttles = _cpu_throttle_count()
        self._ecc_errors = self._ecc_counts()
        self._note_foreign_processes(own=0)
        self._began = time.time()
        self._finished = threading.Event()
        # A thread each, because a wall meter can take a second to answer.
        self._threads = [self._every(each.interval, partial(self._read, each)) for each in meters]
        if self._gpus:
            self._threads.append(self._every(INTERVAL, self._sample_gpus))
        if followed:
            waits = partial(self._read_waits, core_waits.CoreWaits(followed))
            self._threads.append(self._every(core_waits.INTERVAL, waits))

    def finish(self) -> Telemetry:
        self._finished.set()
        for thread in self._threads:
            thread.join()
        if _cpu_throttle_count() > self._cpu_throttles:
            self._flags.add("thermal-throttle")
        counts = self._ecc_counts()
        ecc = {gpu: counts[gpu] - old for gpu, old in self._ecc_errors.items() if gpu in counts}
        traces = list(self._traces.values())
        return Telemetry(self._began, traces, sorted(self._flags), dict(self._moments), ecc)

    def _every(self, interval: float, sample: Callable[[], None]) -> threading.Thread:
        def repeat() -> None:
            while not self._finished.wait(interval):
                sample()

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    def _read(self, meter: Meter) -> None:
        self._add(meter.name, "power", "W", meter.read())

    def _read_waits(self, waits: core_waits.CoreWaits) -> None:
        self._add("cores", "wait", "share", waits.worst_share())

    def _sample_gpus(self) -> None:
        for uuid, handle in self._gpus.items():
            self._add(uuid, "power", "W", _thousandths(_milliwatts(handle)))
            millijoules = nvml.ask("DeviceGetTotalEnergyConsumption", handle)
            self._add(uuid, "energy", "J", _thousandths(millijoules))
            self._add(uuid, "temperature", "°C", nvml.ask("DeviceGetTemperature", handle, 0))
            self._add(uuid, "sm_clock", "MHz", nvml.ask("DeviceGetClockInfo", handle, _SM_CLOCK))
            reasons = nvml.ask("DeviceGetCurrentClocksEventReasons", handle)
            if reasons is None:
                reasons = nvml.ask("DeviceGetCurrentClocksThrottleReasons", handle)
            self._add(uuid, "throttle_reasons", "bits", reasons)
            for flag, bits in _THROTTLES.items():
                if (reasons or 0) & bits:
                    self._moments[flag].append(self._elapsed())
        self._note_foreign_processes(self._own_processes)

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

    def _ecc_counts(self) -> dict[str, int]:
        """Corrected and uncorrected errors since the driver was loaded, where ECC is on."""
        counts = {
            uuid: [nvml.ask("DeviceGetTotalEccErrors", handle, kind, 0) for kind in (0, 1)]
            for uuid, handle in self._gpus.items()
        }
        return {uuid: sum(both) for uuid, both in counts.items() if None not in both}


def readings_kept(gpus: int, *, is_of_set_time: bool) -> int:
    """The most of each sensor in the record of a launch on so many GPUs."""
    return _FEWEST_KEPT if is_of_set_time else max(_FEWEST_KEPT, _KEPT_IN_ALL // max(gpus, 1))


def is_throttled(reasons: float) -> bool:
    return any(int(reasons) & bits for bits in _THROTTLES.values())


def _milliwatts(handle: object) -> float | None:
    for answer in nvml.ask("DeviceGetFieldValues", handle, [_INSTANT_POWER]) or []:
        if answer.nvmlReturn == 0:
            return float(answer.value.uiVal)
    averaged: float | None = nvml.ask("DeviceGetPowerUsage", handle)
    return averaged


def _thousandths(value: float | None) -> float | None:
    return value / 1000 if value else None


def _cpu_throttle_count() -> int:
    counters = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/thermal_throttle/*_throttle_count")
    return sum(sysfs.integer(counter) or 0 for counter in counters)
