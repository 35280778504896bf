"""The stress test: its verdicts, each GPU's figures, and the sensors through the run."""

from shakedown.analysis.coordinates import value_of
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.stress import Figures, Stress, loss_of
from shakedown.analysis.wording import capital, digits, duration, percent, shown_in
from shakedown.report.document import Block, Table, prose, table
from shakedown.report.sections.traces import TraceReader, stress_traces

_MOST_ROWS = 16


def stress_blocks(benchmark: str, evaluation: Evaluation, read: TraceReader) -> list[Block]:
    blocks: list[Block] = []
    for stress in (one for one in evaluation.stress if one.rows[0].benchmark == benchmark):
        keys = {row.key for row in stress.rows}
        findings = [
            one
            for one in evaluation.findings
            if one.kind.startswith("stress-") and one.rows[0].key in keys
        ]
        figures, traces = _table(stress), stress_traces(stress, evaluation.context, read)
        if traces:
            lead = " follows the sensors through the test."
            blocks += [*prose(findings, figures, " gives each GPU's figures, and ", traces, lead)]
            blocks += [figures, traces]
        else:
            blocks += [*prose(findings, figures, " gives each GPU's figures."), figures]
    return blocks


def _table(stress: Stress) -> Table:
    cases = stress.gpus
    if len(cases) > _MOST_ROWS:
        cases = sorted(cases, key=_trouble, reverse=True)[:_MOST_ROWS]
    rates = stress.of("sustained_rate")
    divisor, unit = shown_in(value_of(rates[0]), rates[0].unit) if rates else (1, "")

    def record(case: Figures) -> dict[str, str]:
        def cell(metric: str, pattern: str, scale: float = 1) -> str:
            row = case.get(metric)
            return pattern.format(digits(value_of(row) / scale, 3)) if row else "not measured"

        loss, settled = loss_of(case), case.get("settling_time")
        rising = "not yet" if "peak_temperature" in case else "not measured"
        return {
            " ": capital(stress.name(next(iter(case.values())))).replace(" ", "\u00a0"),
            f"At the start ({unit})": cell("first_minute_rate", "{}", divisor),
            f"Sustained ({unit})": cell("sustained_rate", "{}", divisor),
            "Change": "" if loss is None else "−+"[loss <= 0] + percent(abs(loss)),
            "Wrong answers": cell("errors", "{}"),
            "ECC errors": cell("ecc_errors", "{}"),
            "Peak (°C)": cell("peak_temperature", "{}"),
            "Level after": duration(value_of(settled)) if settled else rising,
            "Time throttled": cell("throttled_share", "{}%"),
            "Of power limit": cell("power_limit_share", "{}%"),
        }

    caption = "Each GPU under the stress test."
    if len(cases) < len(stress.gpus):
        caption = f"The {len(cases)} most troubled of {len(stress.gpus):,} GPUs in the stress test."
    return table(caption, list(map(record, cases)), stress.rows, f"At the start ({unit})")


def _trouble(case: Figures) -> list[float]:
    signs = ("errors", "ecc_errors", "throttled_share", "peak_temperature")
    return [value_of(case[metric]) if metric in case else 0 for metric in signs]
