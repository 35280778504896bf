"""Power and energy: what each case drew, and against which other."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.dimensions import (
    cases_of,
    grouped,
    is_on_cpu,
)
from shakedown.analysis.energy import (
    MAX_MISMATCH,
    EnergyResult,
    energy_results,
    energy_saving,
    meter_of,
    speedup_over,
)
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import (
    counted,
    listing,
    percent,
    times,
)
from shakedown.document.blocks import (
    Block,
    Text,
)
from shakedown.document.devices import is_share_of_a_host, sides_text
from shakedown.document.results import (
    meter_name,
    name_of,
    quantity,
    value_text,
)
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, TopicSection, describe
from shakedown.topics.energy_tables import energy_tables, per_watt_unit, reading_names, work_name
from shakedown.topics.power_traces import power_traces


@dataclass(frozen=True, kw_only=True)
class Energy(Finding):
    """What one case drew."""

    kind: str = "energy"
    priority = 120
    readings: list[EnergyResult]  # of the same work, under one meter
    position: int = 0
    baseline: int = 0  # the position of the reading that it is set against
    speedup: float | None = None
    saving: float | None = None

    def interest(self) -> Interest:
        return Interest(self.priority, ratios=[self.saving or 1], queue=self.kind)


@dataclass(frozen=True, kw_only=True)
class EnergyCheck(Finding):
    """Whether a table's time × power agrees with its energy."""

    kind: str = "energy-check"
    readings: list[EnergyResult]
    cases: int
    mismatch: float


@dataclass(frozen=True, kw_only=True)
class NotMetered(Finding):
    kind: str = "energy-not-measured"
    meter: str


def analyze(context: Analysis) -> Iterator[Finding]:
    for readings in energy_results(context):
        yield from _against_baselines(readings, context)
        if checked := [reading for reading in readings if reading.mismatch is not None]:
            worst = max(reading.mismatch or 0 for reading in checked)
            yield EnergyCheck(
                rows=[row for reading in checked for row in reading.rows],
                severity="problem" if worst > MAX_MISMATCH else "detail",
                readings=readings,
                cases=len(checked),
                mismatch=worst,
            )
    lacking = (row for row in context.dataset.of_kind("energy") if row.status == "skipped")
    for (system, meter), rows in grouped(lacking, lambda r: (r.configuration, meter_of(r))).items():
        yield NotMetered(rows=rows, system=system, meter=meter)


def _against_baselines(readings: list[EnergyResult], context: Analysis) -> Iterator[Finding]:
    """Each reading against the first; GPUs against their own system's CPUs, if those were read."""
    first, *others = readings
    is_notable = first.per_watt and not (others and is_on_cpu(first.row))
    yield Energy(rows=first.rows, severity="notable" if is_notable else "detail", readings=readings)
    cpus = {r.row.configuration: at for at, r in [*enumerate(readings)][::-1] if is_on_cpu(r.row)}
    found = []
    for position, reading in enumerate(others, 1):
        at = 0 if is_on_cpu(reading.row) else cpus.get(reading.row.configuration, 0)
        found.append(
            Energy(
                rows=reading.rows + readings[at].rows,
                readings=readings,
                position=position,
                baseline=at,
                speedup=speedup_over(reading, readings[at]),
                saving=energy_saving(reading, readings[at]),
            )
        )
    fair = sorted((one for one in found if _is_fair(one, context)), key=lambda one: one.saving or 1)
    # The most and the least efficient, if they differ from their baseline at all.
    extremes = {one.position for one in (*fair[:1], *fair[-1:])}
    for one in found:
        stands_out = abs(math.log(one.saving or 1)) > 5 * context.margin
        yield replace(one, severity="notable") if stands_out and one.position in extremes else one


def _gpu_and_cpu(finding: Energy) -> tuple[Result, Result] | None:
    """The work of its two sides, if it sets GPUs against CPUs."""
    sides = (finding.readings[at] for at in (finding.position, finding.baseline))
    own, base = (side.rate or side.elapsed or side.row for side in sides)
    return (own, base) if own.params.get("device") == "gpu" and is_on_cpu(base) else None


def _is_fair(finding: Energy, context: Analysis) -> bool:
    if not (sides := _gpu_and_cpu(finding)):
        return True
    gpu, cpu = sides
    return gpu.configuration == cpu.configuration and not is_share_of_a_host(cpu, context)


@describe.register
def _describe_energy(finding: Energy, context: Evaluation) -> Text:
    readings = finding.readings
    reading, base = readings[finding.position], readings[finding.baseline]
    work, meter = work_name(readings, context), meter_name(base.meter)
    data = {
        "meter": reading.meter,
        "power": reading.watts,
        "peak_power": reading.peak_watts,
        "energy": reading.joules,
        "per_watt": reading.per_watt,
    }
    if len(readings) == 1:
        opening = f"By the {meter} meter"
        return Text(f"{work} {_draw(reading)}.", opening=opening, opening_again="", data=data)
    names = reading_names(readings, context, as_nouns=True)
    opening = f"For {work}, by the {meter} meter"
    name, claim = names[finding.position], _against(finding, names[finding.baseline])
    if reading is not base:
        is_fair = reading.row.program == base.row.program
        claim += " (another program, so not like for like)" if claim and not is_fair else ""
        data["baseline"] = names[finding.baseline]
        data |= {"speedup": finding.speedup, "energy_ratio": finding.saving}
        data["like_for_like"] = is_fair
    more = f"It {_draw(reading)}." if claim else ""
    if claim and (sides := _gpu_and_cpu(finding)):
        more = f"{sides_text(*sides, context)} {more}"
    return Text(f"{name} {claim or _draw(reading)}.", more, opening=opening, data=data)


def _against(finding: Energy, baseline: str) -> str:
    """The case's speed and energy against the baseline's, or "" if neither is known."""
    speedup, saving = finding.speedup, finding.saving
    parts = [f"runs at {times(speedup)} the speed of {baseline}"] if speedup else []
    if saving:
        factor = max(saving, 1 / saving)
        amount = times(factor) if factor >= 1.25 else percent(abs(1 - 1 / saving))
        needs = f"needs {amount} {'less' if saving >= 1 else 'more'} energy"
        needs += "" if speedup else f" than {baseline}"
        sides = finding.baseline, finding.position
        copies = {finding.readings[at].row.params.get("copies") for at in sides}
        parts.append(f"{needs} for the same work" if len(copies) > 1 else needs)
    return " and ".join(parts)


@describe.register
def _describe_energy_check(finding: EnergyCheck, context: Evaluation) -> Text:
    data = {"mismatch": finding.mismatch}
    if finding.severity == "problem":
        return Text(
            f"time × power differs from the recorded energy by up to {percent(finding.mismatch)}, "
            "so the three do not cover the same period, or one is wrong.",
            opening=f"For {work_name(finding.readings, context)}",
            data=data,
        )
    return Text(
        "Time × power agrees with the recorded energy within "
        f"{max(math.ceil(finding.mismatch * 100), 1)}% in {counted(finding.cases, 'case')}.",
        data=data,
    )


@describe.register
def _describe_not_metered(finding: NotMetered, context: Evaluation) -> Text:
    cases = cases_of(finding.rows)
    reasons = [reason for reason, _ in Counter(map(_reason, cases)).most_common(2)]
    names = listing(dict.fromkeys(map(name_of, cases)), 5)
    return Text(
        f"Power by the {meter_name(finding.meter)} meter was not measured{context.on(cases[0])} "
        f"for {counted(len(cases), 'case')} of {names}: {'; or '.join(reasons)}.",
        data={"meter": finding.meter, "cases": len(cases)},
    )


def _reason(row: Result) -> str:
    return (row.reason or "no reason recorded").removeprefix("not measured: ").rstrip(".")


def _draw(reading: EnergyResult) -> str:
    parts = [f"draws {quantity(reading.watts, 'W')}"] if reading.watts else []
    if reading.joules and not (reading.peak and reading.per_watt):  # one step's mean little alone
        took = f" in {value_text(reading.elapsed)}" if reading.elapsed else ""
        parts.append(f"uses {quantity(reading.joules, 'J')}{took}")
    text, unit = " and ".join(parts), per_watt_unit(reading)
    return f"{text}, which is {quantity(reading.per_watt, unit, 3)}" if reading.per_watt else text


def energy_blocks(context: Evaluation) -> list[Block]:
    checks = context.found(EnergyCheck)
    worst = [max(checks, key=lambda check: check.mismatch)] if checks else []
    traces = power_traces(context)
    return [*energy_tables(context), *context.prose(worst), *([traces] if traces else [])]


TOPIC = Topic(130, analyze, section=TopicSection("energy", "Power and energy", energy_blocks))
