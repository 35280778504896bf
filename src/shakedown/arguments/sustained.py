"""Whether the GPUs hold their speed under a long load, and at what clock."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.dimensions import grouped, median_by, value_of
from shakedown.analysis.peaks import gpus_behind
from shakedown.arguments.attained import Attained, attained, is_quotable
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import precision_name, rate, rounded, sentence, sentences
from shakedown.arguments.scores import score_of
from shakedown.core.wording import counted, digits, duration, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Lines, Mark, Panels
from shakedown.machine import Machine
from shakedown.model import Trace
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding
from shakedown.topics.clocks import (
    FULL_LOAD,
    SENSORS,
    LoadedClock,
    first_launch_traces,
    loaded_clock,
    sensor_names,
    trace_chart,
)
from shakedown.topics.stress import (
    Stress,
    StressFinding,
    StressTemperature,
    loss_of,
    stress_tests,
)

_DRAWN = ("sm_clock", "temperature")
_WARM_S = 300  # a chassis takes minutes to warm, though a chip levels off in seconds


@dataclass(frozen=True)
class _Load:
    """One stress test, by its median node."""

    stress: Stress
    whole: Attained
    clock: LoadedClock | None
    findings: list[StressFinding]
    seconds: float | None  # how long its sensors were recorded

    @property
    def is_brief(self) -> bool:
        return self.seconds is not None and self.seconds < _WARM_S

    @property
    def row(self) -> Result:
        return self.whole.row

    @property
    def share(self) -> float:
        return self.whole.share

    @property
    def has_fault(self) -> bool:
        return any(finding.severity == "problem" for finding in self.findings)

    @property
    def loss(self) -> float | None:
        """That of the GPU that lost the most."""
        losses = (loss_of(case) for case in self.stress.gpus)
        return max((loss for loss in losses if loss is not None), default=None)

    def highest(self, quantity: str) -> float | None:
        return max(map(value_of, self.stress.of(quantity)), default=None)


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    loads = [load for stress in stress_tests(context) if (load := _load(stress, context))]
    if not loads:
        return
    load = min(loads, key=lambda one: (not one.has_fault, one.share or 2))
    clock, is_weak = load.clock, load.has_fault or load.whole.status == "weak"
    capped = clock if clock and clock.is_capped else None
    is_guest = (context.machine(load.row) or Machine("")).virtual
    covered: list[Finding] = [finding for one in loads for finding in one.whole.findings]
    covered += [finding for finding in load.findings if finding.severity != "problem"]
    yield Argument(
        name="sustained-load",
        section=load.row.benchmark,
        claim=_claim(load, context),
        exhibit=_figure(load, context),
        evidence=_evidence(load, context),
        cause=_cause(load),
        action=_action(load),
        # The argument on health states a fault, and this one only adds its course.
        status="neutral" if load.has_fault else load.whole.status,
        weight=0.3 if load.has_fault else 0.7,
        summary="" if load.has_fault else _summary(load, context),
        advice=f"Provide power and cooling for the full {digits(capped.limit_w or 0)} W a GPU."
        if capped and not (is_weak or is_guest)
        else "",
        scores=[_score(load, context)],
        covers=covered,
    )


def _load(stress: Stress, context: Evaluation) -> _Load | None:
    cases = [
        case
        for case in stress.wholes or stress.gpus
        if (row := case.get("sustained_rate"))
        and value_of(row) > 0
        and is_quotable(replace(row, kind="performance"), context)
    ]
    if not cases:
        return None
    case = median_by(cases, lambda one: value_of(one["sustained_rate"]))
    whole = attained(case["sustained_rate"], context)
    if whole.peak and whole.peak.rules_out(whole.value):
        return None
    findings = [one for one in context.found(StressFinding) if one.stress is stress]
    traces = first_launch_traces(whole.row, context, _DRAWN)
    seconds = max((one.seconds[-1] - one.seconds[0] for one in traces), default=None)
    return _Load(stress, whole, loaded_clock(whole.row, context), findings, seconds)


def _claim(load: _Load, context: Evaluation) -> str:
    clock, loss = load.clock, load.loss
    under = f"Under sustained load{context.on_system(load.row)}"
    if load.highest("errors") or load.highest("ecc_errors"):
        return f"{under} a GPU makes errors"
    if loss is not None and loss > context.margin:
        return f"{under} a GPU loses {percent(loss)} of its speed"
    if load.highest("throttled_share"):
        return f"{under} a GPU is throttled"
    if clock and clock.is_capped:
        return f"{under} the {clock.limit_name} holds the clock at {clock.mhz:,.0f} MHz"
    if clock and clock.has_fallen:
        return f"{under} the clock falls to {clock.mhz:,.0f} MHz"
    return f"{under} the speed {f'is {_rate(load)}' if loss is None else 'holds'}"


def _rate(load: _Load) -> str:
    gpus = gpus_behind(load.row)
    return rate(load.row, gpus) + (" a GPU" if gpus > 1 else "")


def _evidence(load: _Load, context: Evaluation) -> str:
    precision, loss = load.row.settings.get("precision"), load.loss
    first = f"{precision_name(precision) + ' ' if precision else ''}matrix products sustain "
    first += _rate(load)
    if peak := load.whole.peak:
        top = rounded(peak.value / gpus_behind(load.row), peak.unit)
        first += f", {percent(load.share)} of a peak of {top}"
    if loss is not None and loss <= context.margin:
        who = "the GPU keeps" if len(load.stress.gpus) == 1 else "every GPU keeps at least"
        first += f", and {who} {percent(min(1 - loss, 1), 1)} of its first speed"
    heat, errors = "", load.highest("errors")
    for finding in (one for one in load.findings if isinstance(one, StressTemperature)):
        heat = f"the temperature peaks at {load.highest('peak_temperature'):.0f} °C"
        if finding.settled_after is not None and not load.is_brief:
            heat += f" and is level after {duration(finding.settled_after)} of load"
        elif finding.still_rising:
            heat += " and had not levelled off"
    wrong = sum(map(value_of, load.stress.of("errors")))
    answers = f"there {'was' if wrong == 1 else 'were'} {counted(wrong, 'wrong answer')}"
    answers = "" if errors is None else answers if wrong else "no answer was wrong"
    return sentences(sentence(first), sentence(heat, answers))


def _cause(load: _Load) -> str | None:
    clock, throttled = load.clock, load.highest("throttled_share")
    if throttled:
        return (
            "Speed is likely lost because heat or a hardware brake throttled a GPU for "
            f"{percent(throttled / 100)} of the time."
        )
    drawn = load.highest("power_limit_share") or 0
    if not clock and drawn >= 100 * FULL_LOAD:
        return (
            f"Power is likely the limit, because a GPU draws {drawn:.0f}% of what it may. The "
            "clock was not recorded, and would confirm it."
        )
    if not (clock and clock.is_capped):
        return None
    no_heat = ", and not because of heat" if throttled == 0 else ""
    cause = f"The clock falls {clock.fall} because the GPU draws all the power it may{no_heat}."
    if share := clock.share_of(load.row, load.whole.peak):
        cause += f" At that clock the rate is {percent(share)} of what the GPU can do."
    return cause


def _action(load: _Load) -> str:
    if load.has_fault:
        return "Repeat this test after the repair, and for at least as long."
    if any(isinstance(one, StressTemperature) and one.still_rising for one in load.findings):
        return "Run a longer test before signing off the cooling."
    if load.is_brief:
        return (
            f"Plan such arithmetic on {_rate(load)}, and not on the peak. Run a longer test "
            f"before signing off the cooling: {duration(load.seconds or 0)} is too short to judge."
        )
    precision = load.row.settings.get("precision")
    work = f"{precision_name(precision)} matrix products" if precision else "such arithmetic"
    return f"Plan long jobs of {work} on {_rate(load)}."


def _summary(load: _Load, context: Evaluation) -> str:
    clock, on = load.clock, context.on_system(load.row)
    gives = f"{percent(load.share)} of peak" if load.share else _rate(load)
    gives += f" in {precision_name(name)}" if (name := load.row.settings.get("precision")) else ""
    if clock and clock.is_capped:
        return (
            f"Under sustained load{on}, power is the limit: at {digits(clock.limit_w or 0)} W the "
            f"clock settles {percent(1 - clock.share)} lower, and arithmetic at {gives}."
        )
    return f"Under sustained load{on}, arithmetic settles at {gives}."


def _score(load: _Load, context: Evaluation) -> Score:
    precision = load.row.settings.get("precision")
    measure = "Sustained load" + (f", {precision_name(precision)}" if precision else "")
    score = score_of(measure + context.on_system(load.row), [load.whole.row], context)
    score = replace(score, result=_rate(load), of_peak=percent(load.share) if load.share else "")
    if load.has_fault:
        return replace(score, status="fault", verdict="")
    is_steady = load.loss is not None and load.loss <= context.margin
    if score.status == "unknown" and is_steady:
        return replace(score, status="good", verdict="Steady")
    return score


def _figure(load: _Load, context: Evaluation) -> Figure | None:
    names = sensor_names(load.row, context)
    traces = [t for t in first_launch_traces(load.row, context, _DRAWN) if t.source in names]
    by_quantity = grouped(traces, lambda trace: trace.quantity)
    if not by_quantity:
        return None
    heats = sorted(by_quantity.get("temperature", traces), key=lambda trace: max(trace.values))
    shown = {trace.source: names[trace.source] for trace in (heats[0], heats[-1])}
    clock, course = load.clock, heats[-1].seconds
    caption = f"In the {duration(course[-1] - course[0])} recorded, "
    if clock and clock.has_fallen:
        caption += f"the clock runs {percent(1 - clock.share)} below its top."
    elif "temperature" in by_quantity:
        rise = max(heats[-1].values) - heats[-1].values[0]
        caption += f"the load warms the {'hottest ' * (len(heats) > 1)}GPU by {rise:.0f} °C."
    else:
        caption += f"the clock reaches {max(heats[-1].values):,.0f} MHz."
    if len(heats) > len(shown):
        caption += f" The coolest and the hottest of {len(heats)} GPUs are drawn."
    return Figure(caption, partial(_chart, traces, shown, clock), [load.row])


def _chart(traces: list[Trace], names: dict[str, str], clock: LoadedClock | None) -> Panels | Lines:
    charts = {}
    for quantity in _DRAWN:
        if own := [one for one in traces if one.quantity == quantity and one.source in names]:
            top = (
                [Mark(clock.top_mhz, "top clock", "y")] if clock and quantity == "sm_clock" else []
            )
            charts[SENSORS[quantity]] = replace(trace_chart(own, names), marks=top)
    return Panels(charts) if len(charts) > 1 else charts.popitem()[1]
