"""Power and energy: what each case drew, and the sensors' traces."""

from collections.abc import Callable
from functools import partial

from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import grouped, speed
from shakedown.analysis.energy import Use, use_names, work_name
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.wording import capital, figure_of, quantity, subject
from shakedown.dataset import Result
from shakedown.model import Trace
from shakedown.report.document import Block, Figure, line, prose, table
from shakedown.report.figures.bars import Bar, bar_figure
from shakedown.report.figures.curves import trace_figure

TraceReader = Callable[[str, str], dict[int, list[Trace]]]  # a run's case, to traces by repeat

_MOST_TRACES = 4
_MOST_COMPARED = 2
_LEAST_READINGS = 5


def energy_blocks(evaluation: Evaluation, read_traces: TraceReader) -> list[Block]:
    traces = _traces(evaluation, read_traces)
    blocks: list[Block] = []
    if evaluation.energy:
        context = evaluation.context
        records = [
            {
                "Work": work_name(uses, context),
                "Case": name if uses[1:] else "",
                "Meter": use.meter,
                "Time": figure_of(use.elapsed) if use.elapsed else "",
                "Power": quantity(use.watts, "W") if use.watts else "",
                "Energy": quantity(use.joules, "J") if use.joules else "",
                "Work per watt": quantity(use.per_watt, use.per_watt_unit, 3)
                if use.per_watt
                else "",
            }
            for uses in evaluation.energy
            for name, use in zip(use_names(uses, context), uses, strict=True)
        ]
        rows = [row for uses in evaluation.energy for use in uses for row in use.rows]
        drawn = table("Mean power and energy to solution.", records, rows, "Time")
        findings = [one for one in evaluation.findings if one.kind.startswith("energy")]
        if len(findings) > 5:  # the table has them all
            findings = [
                one for one in findings if one.severity != "detail" or "mismatch" in one.data
            ][:6]
        blocks += [*prose(findings, drawn, " gives what each case drew."), drawn]
        compared = grouped(
            (u for u in evaluation.energy if u[1:]), lambda u: u[0].rows[0].benchmark
        )
        for uses, *_ in list(compared.values())[:_MOST_COMPARED]:
            figure = _bars(uses[:12], context)
            blocks += [*prose([], figure, " compares the ways of doing this work."), figure]
    if traces:
        blocks += [*prose([], traces, " follows the sensors through single launches."), traces]
    return blocks or [line("Not measured: the results hold no reading of power or energy.")]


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


def _traces(evaluation: Evaluation, read_traces: TraceReader) -> Figure | None:
    """Each benchmark's fastest case, in its first launch."""
    context = evaluation.context
    launches: dict[str, list[Trace]] = {}
    sources: dict[str, str] = {}
    rows: list[Result] = []
    for peaks in grouped(evaluation.peaks, lambda row: (row.configuration, row.benchmark)).values():
        row = max(peaks, key=lambda row: (row.params.get("device") != "cpu", speed(row)))
        repeats = read_traces(row.run, row.case_id)
        traces = [
            trace
            for trace in (repeats[min(repeats)] if repeats else [])
            if trace.quantity in ("power", "temperature") and len(trace.values) >= _LEAST_READINGS
        ]
        if traces:
            machine = context.machine(row)
            sources |= {
                trace.source: trace.source for trace in traces if trace.source not in sources
            }
            sources |= {
                g.uuid: f"GPU {g.index}" for g in (machine.gpus if machine else []) if g.uuid
            }
            launches[subject(row, ("core", "gpu")) + context.on(row)] = traces
            rows.append(row)
    if not launches:
        return None
    longest = sorted(launches, key=lambda name: -launches[name][0].seconds[-1])[:_MOST_TRACES]
    shown = {name: launches[name] for name in launches if name in longest}
    caption = "Sensor readings over one whole launch, with its set-up and its check."
    return Figure(caption, partial(trace_figure, shown, sources), rows)
