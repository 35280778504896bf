"""The figure of power through single launches, for the section on energy."""

from shakedown.analysis.dimensions import SCALING, grouped, is_on_cpu, number, speed
from shakedown.analysis.energy import energy_results
from shakedown.core.wording import capital
from shakedown.document.blocks import Figure
from shakedown.document.charts import Panels
from shakedown.document.results import meter_name, subject
from shakedown.model import Trace
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import first_launch_traces, sensor_names, trace_chart
from shakedown.topics.stress import stress_tests

_MAX_PANELS = 6


def power_traces(context: Evaluation) -> Figure | None:
    """Each benchmark's largest case in its first launch: metered cases, if there are any."""
    readings = [reading for group in energy_results(context) for reading in group]
    metered = [reading.rate for reading in readings if reading.rate]
    stressed = {stress.rows[0].benchmark for stress in stress_tests(context)}
    launches: dict[str, list[Trace]] = {}
    names: dict[str, str] = {}
    rows: list[Result] = []
    cases = grouped(metered or context.best, lambda row: (row.configuration, row.benchmark))
    for group in cases.values():
        logged = {
            reading.rate.key: (reading.power, traces)
            for reading in readings
            if reading.rate
            and reading.power
            and reading.rate in group
            and reading.power.run != reading.rate.run
            if (traces := first_launch_traces(reading.power, context, ("power",)))
        }
        row = max(group, key=lambda row: (row.key in logged, *_extent(row)))
        title = capital(subject(row, ("core", "gpu", *SCALING)) + context.on(row))
        gpus = sensor_names(row, context)
        traces = first_launch_traces(row, context, ("power",))
        if row.key in logged:
            rows.append(logged[row.key][0])
            traces += logged[row.key][1]
        if row.benchmark in stressed:  # its own section has the GPUs' traces
            traces = [trace for trace in traces if trace.source not in gpus]
        # A whole node's power would flatten the GPUs' in one panel.
        for on_gpu, some in grouped(traces, lambda trace: trace.source in gpus).items():  # noqa: B023
            suffix = ": by GPU" if len(some) > 1 else ""
            launches[title + (suffix if on_gpu else ": meters")] = some
            names |= {t.source: gpus.get(t.source, f"{meter_name(t.source)} meter") for t in some}
        rows += [row] if traces else []
    if not launches:
        return None
    longest = sorted(launches, key=lambda name: -launches[name][0].seconds[-1])[:_MAX_PANELS]
    shown = {name: launches[name] for name in launches if name in longest}
    caption = (
        "Power through one launch, with its set-up and its check. GPUs are read by NVML; a single "
        "reading can exceed the power limit, which governs the mean."
    )
    return Figure(caption, lambda: Panels({t: trace_chart(shown[t], names) for t in shown}), rows)


def _extent(row: Result) -> tuple[bool, float, float]:
    devices = (number(row, "gpus") or 1) * (number(row, "copies") or 1)
    return not is_on_cpu(row), devices, speed(row)
