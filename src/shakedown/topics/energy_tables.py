"""The tables of power and energy, and the names of the readings in them."""

from shakedown.analysis.dimensions import (
    PROBLEM_SIZES,
    SCALING,
    WHERE,
    Tagged,
    constant,
    differing,
    grouped,
    names_in,
    number,
)
from shakedown.analysis.energy import (
    EnergyResult,
    energy_results,
    misses_the_work,
    partial_device,
)
from shakedown.core.wording import (
    capital,
    digits,
    joined,
    listing,
    with_detail,
)
from shakedown.document.blocks import (
    Block,
    Table,
    line,
    table,
)
from shakedown.document.results import (
    automatic,
    meter_name,
    name_of,
    program_name,
    quantity,
    setting_names,
    settings_of,
    unit_name,
)
from shakedown.model import OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation

_SCOPES = {
    "nvml": "the boards of the GPUs in use, without the host",
    "rapl": "the processors, without GPUs, fans or power supplies",
    "ipmi": "the whole node, as its management controller reports it",
    "site": "whatever the site's command reports",
}
_MAX_ROWS = 24  # of one table for all the benchmarks and meters
_COMMON_STEPS = 1000


def reading_names(
    readings: list[EnergyResult], context: Evaluation, *, as_nouns: bool = False
) -> list[str]:
    """What tells each reading of a set from the others."""
    rows = [reading.row for reading in readings]
    omitted = {*constant(rows), *automatic(rows[0]), *WHERE, *SCALING}
    systems = len({row.configuration for row in rows}) > 1
    programs = len({row.program for row in rows}) > 1
    names = []
    for row in rows:
        settings = settings_of(row, omitted, kept=("copies",))
        if systems:
            names.append(with_detail(context.name(row.configuration), settings))
        elif as_nouns:
            names.append(_as_noun(row, omitted, row.program if programs else ""))
        else:
            names.append(settings or (row.program if programs else "default"))
    return names


def work_name(readings: list[EnergyResult], context: Evaluation) -> str:
    rows = [reading.row for reading in readings]
    omitted = {*differing(rows), *automatic(rows[0]), *WHERE, "meter", *SCALING}
    name = with_detail(program_name(rows), settings_of(rows[0], omitted))
    return name + (context.on(rows[0]) if len({row.configuration for row in rows}) == 1 else "")


def _as_noun(row: Result, omitted: set[str], fallback: str) -> str:
    """A case's name for a sentence, such as "the GPU (fp64)" or "the case with 4 GPUs"."""
    settings = setting_names(row, omitted, kept=("copies",))
    if next(iter(settings), None) == "device":
        return with_detail(f"the {settings.pop('device')}", joined(*settings.values()))
    name = joined(*settings.values()) or fallback
    return f"the case with {name}" if name else "the default case"


def per_watt_unit(reading: EnergyResult) -> str:
    return f"{unit_name(reading.rate.unit)} per watt" if reading.rate else ""


def energy_tables(context: Evaluation) -> list[Block]:
    if not (every := energy_results(context)):
        return []
    sets = _widest_meters(every)
    crowded = sum(map(len, sets)) > _MAX_ROWS
    parts = grouped(sets, lambda readings: readings[0].row.benchmark if crowded else "")
    notes = _scopes(sets)
    if any(reading.peak for readings in sets for reading in readings):
        notes += (
            " A peak is a single reading, and can exceed a GPU's limit, which governs the mean."
        )
    if len(sets) < len(every):
        notes += " Beside a meter of the whole node, the others are left to shakedown export."
    tables = [_table(part, context) for part in parts.values()]
    return [line(notes.strip()), *tables] if notes else [*tables]


def _widest_meters(sets: list[list[EnergyResult]]) -> list[list[EnergyResult]]:
    """The sets to show. If there are many, a whole-node meter stands for those of one device."""
    if sum(map(len, sets)) <= _MAX_ROWS:
        return sets
    whole = [readings for readings in sets if not partial_device(readings[0].row)]
    seen = {reading.rate.key for readings in whole for reading in readings if reading.rate}
    return [
        readings
        for readings in sets
        if not partial_device(readings[0].row)
        or not all(reading.rate and reading.rate.key in seen for reading in readings)
    ]


def _for_equal_work(readings: list[EnergyResult]) -> tuple[list[float], str]:
    """The factors that scale runs of different lengths to the same work, and a note on them.

    Problems of different sizes get 0, and so no time or energy: only work per watt compares.
    """
    rows = [reading.row for reading in readings]
    if len({tuple(number(row, n) for n in names_in(row, PROBLEM_SIZES)) for row in rows}) > 1:
        return [0] * len(readings), ""
    steps = [number(row, Tagged("steps")) or 0 for row in rows]
    if not all(steps) or len(set(steps)) == 1:
        return [1] * len(readings), ""
    return [_COMMON_STEPS / own for own in steps], f", per {digits(_COMMON_STEPS)} steps"


def _scopes(sets: list[list[EnergyResult]]) -> str:
    meters = dict.fromkeys(readings[0].meter for readings in sets)
    known = [
        f"the {meter_name(name)} meter sees {_SCOPES[name]}" for name in meters if name in _SCOPES
    ]
    text = f" {capital('; '.join(known))}." if known else ""
    return text + (" Values from different meters are never compared." if len(meters) > 1 else "")


def _table(sets: list[list[EnergyResult]], context: Evaluation) -> Table:
    records = []
    readings = [reading for group in sets for reading in group]
    meters = {reading.meter for reading in readings}
    one_unit = len({per_watt_unit(reading) for reading in readings if reading.per_watt}) == 1
    unit = next((per_watt_unit(reading) for reading in readings if reading.per_watt), "")
    for group in sets:
        scales, note = _for_equal_work(group)
        for name, reading, scale in zip(reading_names(group, context), group, scales, strict=True):
            seconds = reading.elapsed.value if reading.elapsed else None
            own_unit = "" if one_unit else per_watt_unit(reading)
            per_watt = quantity(reading.per_watt, own_unit, 3) if reading.per_watt else ""
            records.append(
                {
                    "Work": work_name(group, context) + note if reading is group[0] else "",
                    "Case": name if len(group) > 1 else "",
                    "Meter": meter_name(reading.meter) if len(meters) > 1 else "",
                    "Time": _unbroken(seconds and seconds * scale, "s"),
                    "Mean power": _unbroken(reading.watts, "W"),
                    "Peak power": _unbroken(reading.peak_watts, "W"),
                    "Energy": _unbroken(reading.joules and reading.joules * scale, "J"),
                    unit if one_unit else "Work per watt": per_watt,
                }
            )
    caption = "power and energy to solution, over the timed region"
    caption += f", by the {meter_name(readings[0].meter)} meter." if len(meters) == 1 else "."
    if len({reading.row.benchmark for reading in readings}) == 1:
        caption = f"{program_name([reading.row for reading in readings])}: {caption}"
    measured = [reading.row for reading in readings if reading.peak and reading.energy]
    stepped = [row for row in measured if row.definition.energy_per_step]
    stepwise = dict.fromkeys(
        "Shakedown's own benchmarks" if row.program == OUR_PROGRAM else name_of(row)
        for row in sorted(stepped, key=lambda row: row.program != OUR_PROGRAM)
    )
    if stepwise:
        steps = {row.benchmark: row.definition.step for row in stepped if row.definition.step}
        longer = listing(steps[name] for name in sorted(steps))
        caption += f" Of {listing(stepwise)}, the energy is that of one step"
        caption += f"; a step is {longer}." if longer else "."
    if blind := dict.fromkeys(meter_name(r.meter) for r in readings if misses_the_work(r.row)):
        caption += f" Where {listing(blind)} misses the device at work, only its power is given."
    return table(caption, records, [row for reading in readings for row in reading.rows], "Time")


def _unbroken(value: float | None, unit: str) -> str:
    return quantity(value, unit).replace(" ", "\u00a0") if value else ""
