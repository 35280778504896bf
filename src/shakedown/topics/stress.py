"""A stress test: wrong answers, memory errors, heat, and whether the speed holds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import grouped, in_order, value_of
from shakedown.analysis.evidence import can_show_fault, is_smoke_size
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import capital, counted, digits, duration, listing, percent, with_detail
from shakedown.document.blocks import Block, Figure, Severity, Table, Text, table
from shakedown.document.charts import Panels
from shakedown.document.results import device_name, shown_in, value_text
from shakedown.model import OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.clocks import (
    FULL_LOAD,
    SENSORS,
    first_launch_traces,
    loaded_clock,
    sensor_names,
    trace_chart,
)
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose

_WORRYING_LOSS = 0.05
_MAX_ROWS = 16
_ERRORS = {"errors": "wrong answer", "ecc_errors": "ECC error"}
CaseValues = dict[str, Result]  # by quantity
_MOVE_CARD = "Repeat the test with the card in another slot, to tell the card from the server."
_CHECK_AIRFLOW = "Check the airflow and the inlet temperature, and repeat the test."


@dataclass(frozen=True)
class Stress:
    wholes: list[CaseValues]  # of each node: the rates summed, and otherwise its worst GPU
    gpus: list[CaseValues]  # the wholes again, where GPUs have no case of their own

    @property
    def rows(self) -> list[Result]:
        every = (row for case in (*self.wholes, *self.gpus) for row in case.values())
        return list({row.key: row for row in every}.values())

    def of(self, metric: str) -> list[Result]:
        return [case[metric] for case in self.gpus if metric in case]

    def name(self, row: Result) -> str:
        """What to call the GPU of this row."""
        hosts = len({row.host for case in self.gpus for row in case.values()}) > 1
        if "gpu" in row.params or hosts:
            return device_name(row, hosts)
        return "the GPU" if row.settings.get("copies", 1) == 1 else "the GPUs"


@dataclass(frozen=True, kw_only=True)
class StressFinding(Finding):
    urgency = 70
    stress: Stress


@dataclass(frozen=True, kw_only=True)
class StressErrors(Symptom, StressFinding):
    kind: str = "stress-errors"
    is_cause = True
    priority = 100


@dataclass(frozen=True, kw_only=True)
class StressTemperature(StressFinding):
    kind: str = "stress-temperature"
    priority = 110
    still_rising: list[Result]  # the peaks of the GPUs that had not levelled off
    settled_after: float | None


@dataclass(frozen=True, kw_only=True)
class StressSpeed(Symptom, StressFinding):
    kind: str = "stress-speed"
    loss: float
    worst: CaseValues


@dataclass(frozen=True, kw_only=True)
class StressThrottling(Symptom, StressFinding):
    kind: str = "stress-throttling"
    is_cause = True


@dataclass(frozen=True, kw_only=True)
class StressLoad(StressFinding):
    kind: str = "stress-load"


@computed_once
def stress_tests(context: Analysis) -> list[Stress]:
    results = context.dataset.results
    usable = (
        row
        for row in results
        if row.value is not None and row.kind != "energy" and not row.shares_device
    )
    tested = {(row.run, row.case_id) for row in results if row.quantity == "sustained_rate"}
    tested |= {(row.run, row.case_id) for row in results if row.quantity == "peak_temperature"}
    cases = grouped(
        (row for row in usable if (row.run, row.case_id) in tested), lambda r: (r.run, r.case_id)
    )
    found = []
    for group in grouped(cases.values(), lambda rows: _test(rows[0])).values():
        group.sort(key=lambda rows: (in_order(rows[0].host), in_order(rows[0].params.get("gpu"))))
        parts = grouped(group, lambda rows: rows[0].kind == "copy")
        wholes, gpus = (
            [
                {row.quantity or f"metric {row.metric}": row for row in rows}
                for rows in parts.get(side, [])
            ]
            for side in (False, True)
        )
        found.append(Stress(wholes, gpus or wholes))
    return found


def _test(row: Result) -> object:
    params = {k: v for k, v in row.params.items() if k not in ("gpu", "copies", "concurrent")}
    return row.configuration, row.benchmark, frozenset(params.items())


def loss_of(case: CaseValues) -> float | None:
    """The share of the first minute's speed that did not last."""
    first, last = case.get("first_minute_rate"), case.get("sustained_rate")
    return 1 - value_of(last) / first.value if first and first.value and last else None


def analyze(context: Analysis) -> Iterator[Finding]:
    for stress in stress_tests(context):
        if counts := [row for name in _ERRORS for row in stress.of(name)]:
            bad = [row for row in counts if row.value]
            yield StressErrors(
                rows=bad or counts,
                severity="problem" if bad else "notable",
                stress=stress,
                components=_gpus(bad),
            )
        yield from _temperature(stress)
        yield from _speed(stress, context)
        if shares := stress.of("throttled_share"):
            slowed = sorted((row for row in shares if row.value), key=value_of, reverse=True)
            severity: Severity = "problem" if slowed else "detail"
            yield StressThrottling(
                rows=slowed or shares, severity=severity, stress=stress, components=_gpus(slowed)
            )
        if shares := stress.of("power_limit_share"):
            yield StressLoad(rows=shares, stress=stress)


def _gpus(rows: Iterable[Result]) -> list[Component]:
    return list(dict.fromkeys(replace(component_of(row), kind="gpu") for row in rows))


def checks(context: Evaluation) -> Iterator[Check]:
    for stress in stress_tests(context):
        tested = (row for row in stress.of("errors") if not is_smoke_size(row, context.dataset))
        yield Check("stress test", "shape", _gpus(tested))


@diagnose.register
def _diagnose_errors(symptom: StressErrors, context: Evaluation) -> Diagnosis:
    return Diagnosis("The GPU or its memory computes wrongly under load.", _MOVE_CARD)


@diagnose.register(StressSpeed)
@diagnose.register(StressThrottling)
def _diagnose_heat(symptom: Symptom, context: Evaluation) -> Diagnosis:
    return Diagnosis("The cooling or the power supply cannot sustain the load.", _CHECK_AIRFLOW)


def _temperature(stress: Stress) -> Iterator[Finding]:
    if peaks := stress.of("peak_temperature"):
        settled = stress.of("settling_time")
        unsettled = (case for case in stress.gpus if "settling_time" not in case)
        rising = [case["peak_temperature"] for case in unsettled if _is_traced(case)]
        yield StressTemperature(
            rows=peaks + settled,
            severity="notable",
            stress=stress,
            still_rising=rising,
            settled_after=max(map(value_of, settled)) if settled and not rising else None,
        )


def _is_traced(case: CaseValues) -> bool:
    """Whether its temperature was followed over time, as only our own test does."""
    return "peak_temperature" in case and case["peak_temperature"].program == OUR_PROGRAM


def _speed(stress: Stress, context: Analysis) -> Iterator[Finding]:
    if losses := [(loss, case) for case in stress.gpus if (loss := loss_of(case)) is not None]:
        loss, worst = max(losses, key=lambda pair: pair[0])
        slowed = (case["sustained_rate"] for own, case in losses if own > _WORRYING_LOSS)
        yield StressSpeed(
            rows=[
                case[rate] for _, case in losses for rate in ("first_minute_rate", "sustained_rate")
            ],
            severity="problem" if loss > _WORRYING_LOSS else "detail",
            stress=stress,
            components=_gpus(row for row in slowed if can_show_fault(row, context.dataset)),
            loss=loss,
            worst=worst,
        )


def _text(finding: StressFinding, context: Evaluation, claim: str, more: str, **data: Any) -> Text:
    opening = f"In the stress test{context.on(finding.stress.rows[0])}"
    return Text(claim, more, opening=opening, opening_again="", data=data)


@describe.register
def _describe_stress_errors(finding: StressErrors, context: Evaluation) -> Text:
    stress = finding.stress
    if finding.severity == "problem":
        errors = listing(
            f"{stress.name(row)} had {counted(value_of(row), _ERRORS[str(row.quantity)])}"
            for row in finding.rows
        )
        devices = list(dict.fromkeys(map(stress.name, finding.rows)))
        return _text(finding, context, f"{errors}.", _MOVE_CARD, bad=devices)
    none = listing(f"no {noun}" for name, noun in _ERRORS.items() if stress.of(name))
    more = "" if stress.of("ecc_errors") else "ECC errors were not measured."
    return _text(finding, context, f"there was {none}.", more, bad=[])


@describe.register
def _describe_stress_temperature(finding: StressTemperature, context: Evaluation) -> Text:
    stress, settled = finding.stress, finding.settled_after
    peaks, rising = stress.of("peak_temperature"), list(map(stress.name, finding.still_rising))
    hottest = max(peaks, key=value_of)
    claim = f"the temperature peaked at {_span(peaks, ' °C')}"
    more = [f"The hottest was {stress.name(hottest)}."] if len(peaks) > 1 else []
    if settled is not None:
        claim += f" and had levelled off after {duration(settled)}."
    elif not rising:
        claim += "."
    else:
        where = f" on {listing(rising, 4)}" if stress.of("settling_time") else ""
        claim += f" and had not levelled off{where}."
        more.append("Only a longer test can show where it settles.")
    data = {"peak": hottest.value, "settled_after": settled, "still_rising": rising}
    return _text(finding, context, claim, " ".join(more), **data)


@describe.register
def _describe_stress_speed(finding: StressSpeed, context: Evaluation) -> Text:
    first, last = finding.worst["first_minute_rate"], finding.worst["sustained_rate"]
    rates = f"{value_text(last)} sustained against {value_text(first)} at the start"
    if finding.loss > context.margin:
        peak = finding.worst.get("peak_temperature")
        heat = f" as it reached {value_of(peak):.0f} °C" if peak else ""
        lost = f"{finding.stress.name(last)} lost {percent(finding.loss)} of its speed"
        cases = (case for case in finding.stress.gpus if case is not finding.worst)
        others = [
            finding.stress.name(case["sustained_rate"])
            for case in cases
            if (loss_of(case) or 0) > _WORRYING_LOSS
        ]
        also = f"; {listing(others)} also lost over {percent(_WORRYING_LOSS, 0)}" if others else ""
        claim = f"{lost}{heat}: {rates}{also}."
    elif len(finding.rows) > 2:
        margin = digits(100 * context.margin)
        claim = f"every GPU kept its speed within {margin}%, the worst with {rates}."
    else:
        claim = f"the speed held, with {rates}."
    more = _CHECK_AIRFLOW if finding.severity == "problem" else ""
    return _text(finding, context, claim, more, loss=finding.loss)


@describe.register
def _describe_stress_throttling(finding: StressThrottling, context: Evaluation) -> Text:
    if finding.severity != "problem":
        claim = "neither heat nor a hardware brake throttled any GPU"
        clock = loaded_clock(finding.rows[0], context)
        if clock and clock.has_fallen:
            claim += f", but {clock.story}"
        return _text(finding, context, f"{claim}.", "", throttled=False)
    gpus = (
        f"{finding.stress.name(row)} for {percent(value_of(row) / 100)}" for row in finding.rows
    )
    claim = f"heat or a hardware brake throttled {listing(gpus, 4)} of the time."
    more = "Running at the power limit is normal, and is not counted."
    return _text(finding, context, claim, more, throttled=True)


@describe.register
def _describe_stress_load(finding: StressLoad, context: Evaluation) -> Text:
    shares = [value_of(row) for row in finding.rows]
    claim = f"the load drew {_span(finding.rows, '%')} of the power limit."
    doubt = "Below the limit, the test may understate what the cooling and supply must bear."
    return _text(
        finding, context, claim, doubt if max(shares) < 100 * FULL_LOAD else "", lowest=min(shares)
    )


def _span(rows: list[Result], unit: str) -> str:
    values = sorted(map(value_of, rows))
    return " to ".join(dict.fromkeys(f"{value:.0f}{unit}" for value in (values[0], values[-1])))


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    for stress in stress_tests(context):
        if stress.rows[0].benchmark == benchmark:
            blocks += filter(None, [_table(stress, context), stress_traces(stress, context)])
    return blocks


def _table(stress: Stress, context: Evaluation) -> Table:
    cases = stress.gpus
    if len(cases) > _MAX_ROWS:
        cases = sorted(cases, key=_trouble, reverse=True)[:_MAX_ROWS]
    rates = stress.of("sustained_rate")
    divisor, unit = shown_in(value_of(rates[0]), rates[0].unit) if rates else (1, "")
    start, sustained = (with_detail(name, unit) for name in ("At the start", "Sustained"))

    def record(case: CaseValues) -> dict[str, str]:
        def cell(metric: str, pattern: str, scale: float = 1) -> str:
            row = case.get(metric)
            return pattern.format(digits(value_of(row) / scale, 3)) if row else "not measured"

        loss, settled = loss_of(case), case.get("settling_time")
        clock = loaded_clock(next(iter(case.values())), context)
        rising = "not yet" if _is_traced(case) else "not measured"
        return {
            " ": capital(stress.name(next(iter(case.values())))).replace(" ", "\u00a0"),
            start: cell("first_minute_rate", "{}", divisor),
            sustained: cell("sustained_rate", "{}", divisor),
            "Change": "" if loss is None else ("+" if loss <= 0 else "−") + percent(abs(loss)),
            "Wrong answers": cell("errors", "{}"),
            "ECC errors": cell("ecc_errors", "{}"),
            "Peak (°C)": cell("peak_temperature", "{}"),
            "Level after": duration(value_of(settled)) if settled else rising,
            "Of power limit": cell("power_limit_share", "{}%"),
            "Clock (MHz)": f"{clock.mhz:,.0f} of {clock.top_mhz:,.0f}" if clock else "",
            "Slowed by heat or a brake": cell("throttled_share", "{}%"),
        }

    caption = "Each GPU under the stress test."
    if len(cases) < len(stress.gpus):
        caption = f"The {len(cases)} most troubled of {len(stress.gpus):,} GPUs in the stress test."
    return table(caption, list(map(record, cases)), stress.rows, start)


def _trouble(case: CaseValues) -> list[float]:
    signs = ("errors", "ecc_errors", "throttled_share", "peak_temperature")
    return [value_of(case[metric]) if metric in case else 0 for metric in signs]


def stress_traces(stress: Stress, context: Evaluation) -> Figure | None:
    """The sensors of the hottest node through the test."""
    peaks = [case["peak_temperature"] for case in stress.wholes if "peak_temperature" in case]
    row = max(peaks, key=value_of) if peaks else stress.rows[0]
    names = sensor_names(row, context)
    traces = [
        trace for trace in first_launch_traces(row, context, SENSORS) if trace.source in names
    ]
    if not traces:
        return None
    by_quantity = grouped(traces, lambda trace: trace.quantity).items()
    chart = Panels({SENSORS[name]: trace_chart(own, names) for name, own in by_quantity})
    where = f" on {row.host}, the hottest node" if len(stress.wholes) > 1 else context.on(row)
    caption = f"Each GPU's sensors (NVML) through the stress test{where}, with its set-up."
    return Figure(caption, lambda: chart, [row])


TOPIC = Topic(25, analyze, benchmark_blocks, checks=checks)
