"""Power and energy: what each case drew, what the GPUs draw at rest, and the meters' traces."""

from collections.abc import Callable
from functools import partial

from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import grouped, in_order, value_of
from shakedown.analysis.energy import Use, use_names, work_name
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.finding import Finding
from shakedown.analysis.meters import SCOPES, meter_of, misses_the_work
from shakedown.analysis.wording import (
    capital,
    device_name,
    figure_of,
    listing,
    meter_name,
    quantity,
)
from shakedown.report.document import Block, Figure, Table, line, prose, table
from shakedown.report.figures.bars import Bar, bar_figure
from shakedown.report.sections.traces import TraceReader, power_traces

_MOST_COMPARED = 2
_MOST_TOLD = 6


def energy_blocks(evaluation: Evaluation, read_traces: TraceReader) -> list[Block]:
    findings = [one for one in evaluation.findings if one.kind.startswith("energy")]
    missing = [one for one in findings if one.kind == "energy-not-measured"]
    blocks: list[Block] = []
    if evaluation.energy:
        drawn = _table(evaluation)
        lead = " gives what each case drew." + _scopes(evaluation)
        told = _weightiest([one for one in findings if one not in missing])
        blocks += [*prose([], drawn, lead), *prose(told), drawn]
        blocks += _comparisons(evaluation)
    if traces := power_traces(evaluation, read_traces):
        blocks += [*prose([], traces, " follows the power through single launches."), traces]
    blocks += prose(missing)
    return blocks or [line("Not measured: the results hold no reading of power under load.")]


def idle_blocks(evaluation: Evaluation) -> list[Block]:
    context = evaluation.context
    findings = [one for one in evaluation.findings if one.kind == "idle"]
    records, rows = [], [row for rest in evaluation.idle for row in rest.rows]
    for rest in evaluation.idle:
        hosts = len({row.host for row in rest.rows}) > 1
        devices = grouped(rest.rows, lambda r: (in_order(r.host), in_order(r.params.get("gpu"))))
        for _, (first, *others) in sorted(devices.items()):
            watts = {row in rest.after: value_of(row) for row in (first, *others)}
            rise = watts[True] - watts[False] if len(watts) == 2 else None
            records.append(
                {
                    "System": context.name(first.configuration) if context.on(first) else "",
                    "Meter": meter_name(rest.meter),
                    "Device": device_name(first, hosts) if "gpu" in first.params else "",
                    "Without a context": _watts(watts.get(False)),
                    "With a context": _watts(watts.get(True)),
                    "Rise": "" if rise is None else f"{rise:+.1f} W".replace("-", "−"),
                }
            )
    if len(records) < 2:
        return prose(findings) or [line("Not measured: no meter gave a reading at rest.")]
    resting = table("Mean power at rest.", records, rows, "Without a context")
    return [*prose(findings, resting, " gives the power at rest."), resting]


def _watts(watts: float | None) -> str:
    return f"{watts:,.1f} W" if watts else "not measured"


def _scopes(evaluation: Evaluation) -> str:
    meters = dict.fromkeys(meter_of(uses[0].rows[0]) for uses in evaluation.energy)
    known = [f"the {meter_name(one)} meter sees {SCOPES[one]}" for one in meters if one in SCOPES]
    text = f" {capital('; '.join(known))}." if known else ""
    return text + " Figures from different meters are never compared." * (len(meters) > 1)


def _weightiest(findings: list[Finding]) -> list[Finding]:
    if len(findings) < _MOST_TOLD:  # otherwise the table has them all
        return findings
    told = [one for one in findings if one.severity != "detail" or "mismatch" in one.data]
    return told[:_MOST_TOLD]


def _table(evaluation: Evaluation) -> Table:
    context, records = evaluation.context, []
    uses = [use for alike in evaluation.energy for use in alike]
    one_unit = len({use.per_watt_unit for use in uses if use.per_watt}) == 1
    unit = next((use.per_watt_unit for use in uses if use.per_watt), "")
    for alike in evaluation.energy:
        for name, use in zip(use_names(alike, context), alike, strict=True):
            per_watt = use.per_watt and quantity(
                use.per_watt, "" if one_unit else use.per_watt_unit, 3
            )
            records.append(
                {
                    "Work": work_name(alike, context) if use is alike[0] else "",
                    "Case": name if alike[1:] else "",
                    "Meter": use.meter,
                    "Time": figure_of(use.elapsed) if use.elapsed else "",
                    "Mean power": _unbroken(use.watts, "W"),
                    "Peak power": _unbroken(use.peak.value if use.peak else None, "W"),
                    "Energy": _unbroken(use.joules, "J"),
                    unit if one_unit else "Work per watt": per_watt or "",
                }
            )
    caption = "Power and energy to solution, over the timed region."
    if any(use.peak and use.energy for use in uses):
        caption += " Of Shakedown's own benchmarks, the energy is that of one step."
    if blind := dict.fromkeys(use.meter for use in uses if misses_the_work(use.rows[0])):
        caption += f" Where {listing(blind)} misses the device at work, only its power is given."
    return table(caption, records, [row for use in uses for row in use.rows], "Time")


def _unbroken(value: float | None, unit: str) -> str:
    return quantity(value, unit).replace(" ", "\u00a0") if value else ""


def _comparisons(evaluation: Evaluation) -> list[Block]:
    """Of each benchmark, the meter that saw the most ways of doing the work."""
    sets = (uses for uses in evaluation.energy if uses[1:] and not misses_the_work(uses[0].rows[0]))
    compared = grouped(sets, lambda uses: uses[0].rows[0].benchmark)
    blocks: list[Block] = []
    for alike in list(compared.values())[:_MOST_COMPARED]:
        uses, context = max(alike, key=len)[:12], evaluation.context
        figure = _bars(uses, context)
        lead = f" compares the ways of running {work_name(uses, context)}."
        blocks += [*prose([], figure, lead), figure]
    return blocks


def _bars(uses: list[Use], context: Context) -> Figure:
    quantities: dict[str, Callable[[Use], float | None]] = {
        "Time (s), lower is better": lambda use: use.elapsed.value if use.elapsed else None,
        "Mean power (W)": lambda use: use.watts,
    }
    if uses[0].per_watt:
        quantities[uses[0].per_watt_unit] = lambda use: use.per_watt
    else:
        quantities["Energy (kJ), lower is better"] = lambda use: use.joules and use.joules / 1000
    named = list(zip(use_names(uses, context), uses, strict=True))
    panels = {
        title: bars
        for title, read in quantities.items()
        if (bars := [Bar(name, value) for name, use in named if (value := read(use))])
    }
    rows = [row for use in uses for row in use.rows]
    caption = f"{capital(work_name(uses, context))}, by the {uses[0].meter} meter."
    return Figure(caption, partial(bar_figure, panels), rows)
