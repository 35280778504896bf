"""What one GPU, or else one node, draws at rest and under each load."""

import statistics
from dataclasses import dataclass

from shakedown.analysis.ceilings import gpu_of
from shakedown.analysis.dimensions import (
    grouped,
    is_on_cpu,
    median_result,
    number,
    thinned,
)
from shakedown.analysis.energy import (
    EnergyResult,
    energy_results,
    meter_of,
    misses_the_work,
    partial_device,
)
from shakedown.analysis.evidence import why_blameless
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import code_name
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, digits, listing, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.results import quantity
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import first_launch_traces, sensor_names
from shakedown.topics.idle import idle_powers
from shakedown.topics.top500 import is_small_solve

_NAME = "power"
_SMALL = ", small problem"
_MAX_LOADS = 8
_AT_THE_LIMIT = 0.97
_DISTINCT = 1.1
_HOURS_A_YEAR = 8766
_PARTS = {"gpu": "a GPU", None: "a node", "cpu": "the CPU side of a node"}  # by what the meter sees


@dataclass(frozen=True)
class _Draw:
    name: str
    watts: float
    row: Result
    is_idle: bool = False
    peak: float = 0  # the highest single reading
    gflops_per_watt: float | None = None  # in double precision


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    every = [*_idle(context), *_loads(context)]
    sound = [one for one in every if not why_blameless(one.row, context.dataset)]
    if not sound:
        return unjudged(_NAME, "the measurement of power", [one.row for one in every], context)
    meters = grouped(sound, lambda one: (one.row.configuration, _meter(one.row))).values()
    draws = max(meters, key=lambda own: (any(one.is_idle for one in own), len(own)))
    draws.sort(key=lambda one: one.watts)
    idle = [one for one in draws if one.is_idle]
    # Of a benchmark's cases, the one that draws most.
    cases = [one for one in draws if not one.is_idle]
    heaviest = {one.name.removesuffix(_SMALL): one for one in cases}
    loads = sorted(heaviest.values(), key=lambda one: one.watts)
    is_level = bool(loads) and loads[-1].watts < _DISTINCT * loads[0].watts
    if not idle and (is_level or any(is_on_cpu(one.row) for one in loads)):
        return []  # one value makes no argument, and `energy` sets CPUs against GPUs
    row = draws[0].row
    part = _PARTS[partial_device(row)] + context.on_system(row)
    limit, parts = _limit(loads, context), []
    if _rise(idle):
        parts += [f"{_span(idle[:1])} idle", f"{_span(idle[-1:])} when held by an idle program"]
    elif idle:
        parts += [f"{_span(idle)} idle"]
    parts += [f"{_most(loads)} under load"] if loads else []
    scores = [
        Score(f"Power of {part}, {state}", words(own), rows=[one.row for one in own])
        for state, own, words in (("idle", idle, _span), ("under load", loads, _most))
        if own
    ]
    peak = max((one.peak for one in draws), default=0)
    return [
        Argument(
            name=_NAME,
            section=idle[0].row.benchmark if idle else "energy",
            claim=_claim(part, idle, loads),
            exhibit=_figure(idle, loads, limit, context, of_several=len(cases) > len(loads)),
            evidence=_evidence(idle, loads, cases) + _elsewhere(row, sound, context),
            cause=_cause(idle, loads, limit, context),
            action=_action(part, idle, limit or (loads[-1].watts if loads else None), peak),
            weight=0.5 if idle else 0.25,
            summary=f"{capital(part)} draws {listing(parts)}.",
            advice="End programs that hold a GPU without using it." if _rise(idle) else "",
            scores=scores,
        )
    ]


def _meter(row: Result) -> str:
    return meter_of(row).lower()


def _idle(context: Evaluation) -> list[_Draw]:
    return [
        _Draw(name, row.value or 0, row, is_idle=True)
        for idle in idle_powers(context)
        for name, rows in (("Idle", idle.before), ("Idle, held by a program", idle.after))
        if rows and (row := median_result(rows))
    ]


def _loads(context: Evaluation) -> list[_Draw]:
    """The cases on one node; by a meter of the GPUs' boards, as the watts of each GPU."""
    found = []
    for reading in (reading for readings in energy_results(context) for reading in readings):
        row = reading.row
        if reading.watts and row.is_on_one_node and not misses_the_work(row):
            gpus = (number(row, "gpus") or 1) * (number(row, "copies") or 1)
            sharers = gpus if partial_device(row) == "gpu" else 1
            device = " on CPUs" if is_on_cpu(row) and not partial_device(row) else ""
            is_double = row.params.get("precision") == "fp64"
            counts_flops = is_double and reading.rate and reading.rate.unit == "GFLOP/s"
            small = _SMALL if is_small_solve(reading.rate or row, context) else ""
            found.append(
                _Draw(
                    code_name(row, context).removeprefix("the ") + device + small,
                    reading.watts / sharers,
                    row,
                    peak=max((reading.peak_watts or 0) / sharers, _traced_peak(reading, context)),
                    gflops_per_watt=reading.per_watt if counts_flops else None,
                )
            )
    return found


def _traced_peak(reading: EnergyResult, context: Evaluation) -> float:
    """A GPU's highest reading in whole launches: a supply must bear their untimed start too."""
    row = reading.rate or reading.elapsed
    if not row or partial_device(reading.row) != "gpu":
        return 0
    gpus, launches = sensor_names(row, context), context.read_traces(row.run, row.case_id).values()
    traces = (one for own in launches for one in own if one.quantity == "power")
    return max((watts for one in traces if one.source in gpus for watts in one.values), default=0)


def _rise(idle: list[_Draw]) -> float:
    """The watts that a program adds by merely holding the GPU, if they are clearly more."""
    if idle and idle[-1].row.has("cuda_context") and idle[-1].watts > _DISTINCT * idle[0].watts:
        return idle[-1].watts - idle[0].watts
    return 0


def _watts(value: float) -> str:
    return quantity(value, "W", 3)


def _span(draws: list[_Draw]) -> str:
    ends = dict.fromkeys(digits(one.watts, 3) for one in (draws[0], draws[-1]))
    return f"{' to '.join(ends)} W"


def _most(loads: list[_Draw]) -> str:
    """No lower end, because lighter cases, and codes that were not metered, may draw less."""
    return f"a mean of up to {_span(loads[-1:])}"


def _limit(loads: list[_Draw], context: Evaluation) -> float | None:
    if not loads or partial_device(row := loads[0].row) != "gpu":
        return None
    gpu = gpu_of(row, machine) if (machine := context.machine(row)) else None
    return gpu.power_limit_w if gpu else None


def _claim(part: str, idle: list[_Draw], loads: list[_Draw]) -> str:
    if idle and loads:
        share = percent(idle[-1].watts / loads[-1].watts)
        most = "up to " if len(idle) > 1 else ""
        return f"Doing nothing, {part} draws {most}{share} as much as under its heaviest load"
    if idle:
        return f"Doing nothing, {part} draws {_span(idle)}"
    return f"Under load, {part} draws {_most(loads)}"


def _evidence(idle: list[_Draw], loads: list[_Draw], cases: list[_Draw]) -> str:
    sentences = []
    if idle:
        states = (
            _watts(one.watts)
            + (" while a program holds a GPU" if one.row.has("cuda_context") else "")
            for one in idle
        )
        sentences.append(f"At rest it takes {', and '.join(states)}.")
    if loads:
        low, high = (f"{_watts(one.watts)} ({one.name})" for one in (loads[0], loads[-1]))
        span = f"runs from {low} to {high}" if len(loads) > 1 else f"is {low}"
        sentences.append(f"In the heaviest case of each code that was metered, its mean {span}.")
    if rated := sorted((one.gflops_per_watt, one.name) for one in cases if one.gflops_per_watt):
        ends = dict.fromkeys(
            f"{digits(rate, 3)} GFLOP/s in {name}" for rate, name in (rated[0], rated[-1])
        )
        sentences.append(f"In double precision, each watt yields {' and '.join(ends)}.")
    return " ".join(sentences)


def _elsewhere(row: Result, draws: list[_Draw], context: Evaluation) -> str:
    """A sentence on the other systems under load, by the same meter."""
    others = (
        one
        for one in sorted(draws, key=lambda one: one.watts)
        if one.row.configuration != row.configuration and not one.is_idle
        if _meter(one.row) == _meter(row)
    )
    spans = [
        f"{_span(own)} on {context.name(system)} in "
        + listing(dict.fromkeys(one.name for one in own), 3)
        + (f" (peaks of {_watts(peak)})" if (peak := max(one.peak for one in own)) else "")
        for system, own in grouped(others, lambda one: one.row.configuration).items()
    ]
    return f" Of what was metered elsewhere, the mean is {listing(spans, 3)}." if spans else ""


def _clock(draw: _Draw, context: Evaluation) -> float | None:
    traces = first_launch_traces(draw.row, context, ["sm_clock"])
    own = [one for one in traces if draw.row.gpu_uuid in (None, "", one.source)]
    return statistics.median_low(mhz for one in own for mhz in one.values) if own else None


def _cause(
    idle: list[_Draw], loads: list[_Draw], limit: float | None, context: Evaluation
) -> str | None:
    sentences = []
    if limit and (held := sum(one.watts >= _AT_THE_LIMIT * limit for one in loads)):
        which = f"{held} of the {len(loads)} loads {'is' if held == 1 else 'are'}"
        sentences.append(
            f"The driver's limit of {_watts(limit)} likely sets the highest mean: "
            f"{which if len(loads) > 1 else 'the load is'} within 3% of that."
        )
    if rise := _rise(idle):
        extra = f"The extra {_watts(rise)} at rest"
        free, kept = (_clock(one, context) for one in (idle[0], idle[-1]))
        if not (free and kept):
            sentences.append(f"{extra} is likely due to a higher clock, which was not recorded.")
        elif kept > _DISTINCT * free:
            sentences.append(
                f"{extra} is drawn because a program keeps the clock at {kept:,.0f} MHz, where it "
                f"would fall to {free:,.0f} MHz."
            )
    return " ".join(sentences) or None


def _action(part: str, idle: list[_Draw], most: float | None, peak: float) -> str:
    sentences = []
    if most:
        brief = f", and a supply that bears brief peaks of at least {_watts(peak)}"
        brief = brief if peak * _AT_THE_LIMIT > most else ""
        sentences.append(f"Allow {part} {_watts(most)} of power and cooling{brief}.")
    if idle:
        energy = digits(idle[-1].watts * _HOURS_A_YEAR / 1000, 3)
        state = "held by an idle program" if _rise(idle) else "at rest"
        sentences.append(f"Keep it busy or switch it off: a year {state} takes up to {energy} kWh.")
    return " ".join(sentences)


def _figure(
    idle: list[_Draw],
    loads: list[_Draw],
    limit: float | None,
    context: Evaluation,
    *,
    of_several: bool,
) -> Figure | None:
    shown = [*idle, *loads[:1], *(thinned(loads[1:], _MAX_LOADS - 1) if len(loads) > 1 else [])]
    if len(shown) < 2 or shown[-1].watts < _DISTINCT * shown[0].watts:
        return None
    system = context.name(shown[0].row.configuration)
    bars = [Bar(capital(one.name), one.watts, digits(one.watts, 3), system) for one in shown]
    chart = Bars("Mean power (W)", bars, [Mark(limit, "power limit")] if limit else [])
    caption = "A program that merely holds the GPU raises its power."
    if loads:
        caption = f"{capital(loads[-1].name)} draws the most."
    if idle and len(loads) > 1 and loads[0].watts > idle[-1].watts:
        factors = dict.fromkeys(times(loads[0].watts / idle[at].watts) for at in (-1, 0))
        caption = f"Even the lightest of these loads draws {' to '.join(factors)} the idle power."
    caption += " Each is a code's heaviest metered case." if of_several else ""
    return Figure(caption, lambda: chart, [one.row for one in shown])
