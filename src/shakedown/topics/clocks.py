"""The GPUs' sensors through a launch, and the clock that they held under its load."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.dimensions import is_on_cpu, median_by, thinned, value_of
from shakedown.core.wording import capital, digits, percent
from shakedown.document.charts import Axis, Line, Lines, Point
from shakedown.machine import Gpu
from shakedown.model import THROTTLING_FLAGS, Trace
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation

_MIN_READINGS, _MAX_POINTS = 5, 200
_MAX_LINES = 8
SENSORS = {"sm_clock": "Clock", "temperature": "Temperature", "power": "Power"}
_BUSY = 0.6  # of the highest power; below it a launch is setting up or checking its answer
_FALLEN = 0.97  # of the top clock
FULL_LOAD = 0.95  # of the power limit


@dataclass(frozen=True)
class LoadedClock:
    """The median readings of one GPU while it was busy."""

    mhz: float
    top_mhz: float
    watts: float
    limit_w: float | None
    is_throttled: bool  # by heat or a hardware brake

    @property
    def share(self) -> float:
        return self.mhz / self.top_mhz

    @property
    def has_fallen(self) -> bool:
        return self.share < _FALLEN

    @property
    def is_capped(self) -> bool:
        """Whether the power limit is what lowered it."""
        is_at_limit = bool(self.limit_w and self.watts >= FULL_LOAD * self.limit_w)
        return self.has_fallen and is_at_limit and not self.is_throttled

    @property
    def limit_name(self) -> str:
        return f"{digits(self.limit_w or 0)} W limit"

    @property
    def fall(self) -> str:
        return f"from {self.top_mhz:,.0f} to {self.mhz:,.0f} MHz"

    @property
    def story(self) -> str:
        why = f"the {self.limit_name} lowered the clock" if self.is_capped else "the clock fell"
        return f"{why} {self.fall}"

    def share_of(self, row: Result, peak: Ceiling | None) -> float | None:
        """A rate's share of what this clock allows. A data sheet's peak has an unknown clock."""
        share = value_of(row) / (peak.value * self.share) if peak and peak.hard else None
        return share if share and share <= 1 else None


def loaded_clock(row: Result, context: Evaluation) -> LoadedClock | None:
    """That of the case's median GPU, over all its launches; None if it was not recorded."""
    key = loaded_clock, row.run, row.case_id
    if key not in context.remembered:
        machine = None if is_on_cpu(row) else context.machine(row)
        launches = list(context.read_traces(row.run, row.case_id).values()) if machine else []
        gpus = machine.gpus if machine else []
        clocks = [clock for gpu in gpus if (clock := _of_gpu(gpu, launches, row))]
        context.remembered[key] = median_by(clocks, lambda one: one.mhz) if clocks else None
    found: LoadedClock | None = context.remembered[key]
    return found


def _of_gpu(gpu: Gpu, launches: list[list[Trace]], row: Result) -> LoadedClock | None:
    readings: list[tuple[float, float]] = []
    for traces in launches:
        own = {trace.quantity: trace.values for trace in traces if trace.source == gpu.uuid}
        readings += zip(own.get("power", []), own.get("sm_clock", []), strict=False)
    highest = max((watts for watts, _ in readings), default=0)
    busy = [(watts, mhz) for watts, mhz in readings if watts >= _BUSY * highest and mhz > 0]
    if len(busy) < _MIN_READINGS or not gpu.max_sm_mhz:
        return None
    watts, mhz = (statistics.median_low(values) for values in zip(*busy, strict=True))
    is_throttled = any(flag in THROTTLING_FLAGS for flag in row.flags)
    return LoadedClock(mhz, gpu.max_sm_mhz, watts, gpu.power_limit_w, is_throttled)


def clock_remark(row: Result, peak: Ceiling | None, context: Evaluation) -> str:
    """A finding's sentence on an arithmetic rate whose clock had fallen, or else ""."""
    clock = loaded_clock(row, context) if row.ceiling_kind in ("arithmetic", "vector") else None
    if not (clock and clock.has_fallen):
        return ""
    share = clock.share_of(row, peak)
    at_clock = f"; of the ceiling at that clock it reaches {percent(share)}" if share else ""
    return f"{capital(clock.story)}{at_clock}."


def first_launch_traces(
    row: Result, context: Evaluation, quantities: Collection[str]
) -> list[Trace]:
    repeats = context.read_traces(row.run, row.case_id)
    return [
        trace
        for trace in (repeats[min(repeats)] if repeats else [])
        if trace.quantity in quantities and len(trace.values) >= _MIN_READINGS
    ]


def sensor_names(row: Result, context: Evaluation) -> dict[str, str]:
    machine = context.machine(row)
    return {gpu.uuid: f"GPU {gpu.index}" for gpu in (machine.gpus if machine else []) if gpu.uuid}


def trace_chart(traces: Sequence[Trace], names: Mapping[str, str]) -> Lines:
    """Readings of one quantity, by the names of their sources."""
    is_long = max(trace.seconds[-1] for trace in traces) > 300
    lines = []
    for trace in traces[:_MAX_LINES]:
        times = (second / (60 if is_long else 1) for second in trace.seconds)
        points = thinned(list(map(Point, times, trace.values)), _MAX_POINTS)
        lines.append(Line(names[trace.source], points))
    quantity = f"{SENSORS[traces[0].quantity]} ({traces[0].unit})"
    return Lines(Axis(f"Time ({'min' if is_long else 's'})"), Axis(quantity), lines)
