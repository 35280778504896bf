"""Energy to solution and work per watt, and what each meter sees."""

from dataclasses import dataclass

from shakedown.analysis.dimensions import (
    WHERE,
    Tagged,
    coordinates,
    depends_on_size,
    grouped,
    is_on_cpu,
    median_by,
    number,
    param,
    resolved_work,
    speed,
    value_of,
)
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.model import COUNTS
from shakedown.model.dataset import Result

# Those that see only one kind of device. Any other is taken to see all that did the work.
PARTIAL = {"nvml": "gpu", "rapl": "cpu"}
_FREE = {"system", "program", "device", "variant", *COUNTS, *WHERE}
_NOT_THE_WORK = ("settling_time", "setup_time")
MAX_MISMATCH = 0.05


def meter_of(row: Result) -> str:
    return str(row.settings.get("meter", "unnamed"))


def partial_device(row: Result) -> str | None:
    return PARTIAL.get(meter_of(row).lower())


def misses_the_work(row: Result) -> bool:
    """Whether the meter misses the device at work, as RAPL does a GPU, and would flatter it."""
    on_gpu = "gpu" in row.params or "gpus" in row.params
    device = row.params.get("device", "gpu" if on_gpu else None)
    return device is not None and partial_device(row) not in (None, device)


def is_idle(row: Result) -> bool:
    """Whether it is a reading at rest, with or without a CUDA context."""
    return "idle" in row.definition.topics and param(row, Tagged("cuda_context")) is not None


@dataclass(frozen=True)
class EnergyResult:
    """What one case drew, by one meter."""

    power: Result | None
    energy: Result | None
    elapsed: Result | None
    rate: Result | None
    peak: Result | None = None
    efficiency: Result | None = None  # work per watt, launch by launch

    @property
    def rows(self) -> list[Result]:
        rows = self.energy, self.power, self.peak, self.efficiency, self.elapsed, self.rate
        return [row for row in rows if row]

    @property
    def row(self) -> Result:
        """The result that names the case."""
        return self.rows[0]

    @property
    def meter(self) -> str:
        return meter_of(self.row)

    @property
    def watts(self) -> float | None:
        if self.power is None and self.energy and self.elapsed:
            return value_of(self.energy) / value_of(self.elapsed)
        return self.power.value if self.power else None

    @property
    def peak_watts(self) -> float | None:
        """The highest of any launch. The result's own value is their mean."""
        return max([value_of(self.peak), *self.peak.launch_values]) if self.peak else None

    @property
    def joules(self) -> float | None:
        if misses_the_work(self.row):
            return None
        if self.energy is None and self.power and self.elapsed:
            return value_of(self.power) * value_of(self.elapsed)
        return self.energy.value if self.energy else None

    @property
    def per_watt(self) -> float | None:
        if misses_the_work(self.row):
            return None
        if self.efficiency and self.rate:
            return self.efficiency.value
        return value_of(self.rate) / self.watts if self.rate and self.watts else None

    @property
    def mismatch(self) -> float | None:
        if not (self.power and self.energy and self.elapsed) or self.peak:  # ours is for one step
            return None
        return _mismatch(self.power, self.elapsed, self.energy)


@computed_once
def energy_results(context: Analysis) -> list[list[EnergyResult]]:
    """The results in sets of the same work under the same meter, with the baseline first."""
    dataset = context.dataset
    metered = [
        row
        for row in dataset.of_kind("energy", "performance", "link")
        if row.is_power and _is_usable(row) and not is_idle(row)
    ]
    rates = {row.key for row in context.headlines if row.better == "higher"}
    readings = []
    for rows in grouped(metered, lambda row: (row.run, row.case_id)).values():
        by_quantity = {row.quantity: row for row in rows}
        peak, efficiency = by_quantity.get("peak_power"), by_quantity.get("work_per_watt")
        rows.sort(key=lambda row: row.quantity in ("power", "energy"))
        by_unit = {row.unit: row for row in rows if row is not peak}
        power, energy = by_unit.get("W"), by_unit.get("J")
        if power or energy:
            work = list(filter(_is_usable, dataset.described_by(rows[0])))
            times = [row for row in work if row.unit == "s" and row.quantity not in _NOT_THE_WORK]
            rate = next((row for row in reversed(work) if row.key in rates), None)
            elapsed = _time_among(times, power, energy, peak)
            readings.append(EnergyResult(power, energy, elapsed, rate, peak, efficiency))
    devices = grouped(readings, lambda reading: _key_without(reading, set(WHERE))).values()
    medians = [median_by(group, lambda reading: -value_of(reading.row)) for group in devices]

    def precedence(reading: EnergyResult) -> tuple[bool, bool, list[float]]:
        row = reading.row
        counts = [number(row, name) or 1 for name in ("nodes", "gpus", "copies")]
        counts.append(-(number(row, "threads") or 0))  # the whole processor is the fair baseline
        return not context.is_baseline(row), not is_on_cpu(row), counts

    sets = grouped(medians, lambda reading: _key_without(reading, _FREE)).values()
    return [sorted(group, key=precedence) for group in sets]


def _mismatch(power: Result, elapsed: Result, energy: Result) -> float:
    return abs(value_of(power) * value_of(elapsed) / value_of(energy) - 1)


def _time_among(
    durations: list[Result], power: Result | None, energy: Result | None, peak: Result | None
) -> Result | None:
    """The time that goes with the energy. Our meters give one step's, and not a whole run's."""
    if peak and power and energy:
        durations = [row for row in durations if _mismatch(power, row, energy) <= MAX_MISMATCH]
    return durations[-1] if durations else None


def _is_usable(row: Result) -> bool:
    return row.value is not None and row.value > 0 and not row.shares_device


def _key_without(reading: EnergyResult, names: set[str]) -> object:
    row = reading.row
    place = coordinates(row)
    if reading.rate:  # work per watt compares across sizes, so `auto` may differ
        place = {name: value for name, value in place.items() if name not in resolved_work(row)}
        place |= row.params
    if partial_device(row):  # it sees one kind of device, so cannot weigh one against the other
        names = names - {"device"}
    return row.benchmark, reading.meter, frozenset(i for i in place.items() if i[0] not in names)


def speedup_over(reading: EnergyResult, base: EnergyResult) -> float | None:
    for own, other in ((reading.rate, base.rate), (reading.elapsed, base.elapsed)):
        if own and other and own.unit == other.unit:
            return speed(own) / speed(other)
    return None


def energy_saving(reading: EnergyResult, base: EnergyResult) -> float | None:
    """How many times less energy it needs for the same work.

    A rate gives that even where the two ran for different lengths.
    """
    first = reading.row
    weak = first.has("weak")
    if misses_the_work(first) or (weak and reading.rate and depends_on_size(reading.rate)):
        return None
    if reading.per_watt and base.per_watt and _rate_unit(reading) == _rate_unit(base):
        return reading.per_watt / base.per_watt
    if weak or "copies" in first.params:
        return None
    return base.joules / reading.joules if reading.joules and base.joules else None


def _rate_unit(reading: EnergyResult) -> str | None:
    return reading.rate.unit if reading.rate else None
