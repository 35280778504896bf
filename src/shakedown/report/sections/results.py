"""One benchmark's section: its results, then whatever structure analysis found in them."""

from collections.abc import Iterator
from functools import partial

from shakedown.analysis.context import Context, name_of
from shakedown.analysis.coordinates import ENERGY_UNITS, grouped, value_of
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.finding import Finding
from shakedown.analysis.wording import (
    capital,
    counted,
    digits,
    figure_of,
    listing,
    percent,
    quantity,
    times,
    unit_name,
)
from shakedown.dataset import Result
from shakedown.report.document import Block, Figure, Table, line, prose, table
from shakedown.report.figures.bars import Bar, bar_figure
from shakedown.report.sections import structure
from shakedown.report.sections.comparison import benchmark_comparisons
from shakedown.report.sections.naming import WHERE, by_group, case_names, full_names, shared

_MOST_BARS = 24
_MOST_PANELS = 4
_MOST_OTHER_METRICS = 3


def benchmark_blocks(benchmark: str, evaluation: Evaluation) -> list[Block]:
    dataset = evaluation.context.dataset
    rows = [row for row in dataset.results if row.benchmark == benchmark]
    if not any(row.status == "ok" for row in rows):
        reasons = listing(
            dict.fromkeys(f"{row.status}: {(row.reason or '')[:200]}" for row in rows), 2
        )
        why = f"no case gave a figure ({reasons})" if rows else "the database has no results for it"
        return [line(f"Not measured: {why}.")]
    by_kind = grouped(
        (one for one in evaluation.findings if one.benchmark == benchmark), lambda one: one.kind
    )

    def found(*kinds: str) -> list[Finding]:
        return [one for kind in kinds for one in by_kind.get(kind, [])]

    def of_kinds_in_order(*prefixes: str) -> list[Finding]:
        mine = (one for one in evaluation.findings if one.benchmark == benchmark)
        return [one for one in mine if one.kind.startswith(prefixes)]

    matrices = [one for one in evaluation.links if one.links[0].benchmark == benchmark]
    return [
        *_method(benchmark, rows, evaluation),
        *_headlines(benchmark, rows, evaluation, found("suspect", "shortfall", "ceiling")),
        *structure.affinity(benchmark, evaluation, of_kinds_in_order("affinity", "no-affinity")),
        *structure.links(matrices, of_kinds_in_order("link-", "slow-link", "slowest-link")),
        *structure.sweeps(benchmark, evaluation, found("sweep")),
        *structure.scaling(benchmark, evaluation, found("scaling")),
        *structure.peers(benchmark, evaluation, found("outlier", "spread")),
        *benchmark_comparisons(
            benchmark,
            evaluation,
            found("device-comparison", "variant-comparison", "system-comparison"),
        ),
        *prose(found("tcp-fallback", "failed", "invalid")),
    ]


def _method(benchmark: str, rows: list[Result], evaluation: Evaluation) -> Iterator[Block]:
    runs = evaluation.context.dataset.runs
    infos = [runs[run].benchmarks.get(benchmark) for run in dict.fromkeys(r.run for r in rows)]
    sentences = [info.method.strip() for info in infos if info][-1:]
    imported = (row for row in rows if runs[row.run].origin == "imported" and row.status == "ok")
    if programs := dict.fromkeys(row.program for row in imported):
        sentences.append(f"Imported results come from: {listing(programs)}.")
    if sentences:
        yield line(" ".join(sentences))


def _headlines(
    benchmark: str, every: list[Result], evaluation: Evaluation, findings: list[Finding]
) -> list[Block]:
    context = evaluation.context
    series = [one for one in evaluation.scaling if one.rows[0].benchmark == benchmark]
    scaled = {row.key for one in series for row in one.rows}
    peaks = [row for row in evaluation.peaks if row.benchmark == benchmark]
    quoted = {(row.run, row.case_id) for row in evaluation.typical}
    # Zeros have no place in ratios, so analysis passes them by; they are results all the same.
    peaks += [
        r
        for r in every
        if r.value == 0 and (r.run, r.case_id) not in quoted and "bytes" not in r.params
    ]
    if not peaks:
        return prose(findings)
    if len({row.configuration for row in peaks}) > 1:
        peaks = by_group(peaks, context)
    results = _table(benchmark, peaks, every, evaluation)
    ends = {one.rows[-1].key for one in series}
    barred = [row for row in peaks if row.key not in scaled or row.key in ends]
    bounded = any(context.ceiling(row) for row in barred)
    in_matrix = any(one.rows[0].benchmark == benchmark for one in evaluation.affinity)
    if not (
        bounded or (len([row for row in barred if row.key not in scaled]) > 1 and not in_matrix)
    ):
        return [*prose(findings, results, " gives the results."), results]
    figure = _bars(benchmark, barred, context)
    how = " sets them against the ceilings." if bounded else " shows them side by side."
    return [*prose(findings, results, " gives the results, and ", figure, how), figure, results]


def _bars(benchmark: str, rows: list[Result], context: Context) -> Figure:
    def panel(row: Result) -> str:
        """CPUs apart from GPUs where ceilings would otherwise dwarf them."""
        device = str(row.params.get("device", "")).upper() if apart else ""
        better = ", lower is better" if row.better == "lower" else ""
        return f"{device} {unit_name(row.unit)}{better}".strip()

    values = [value_of(row) for row in rows]
    apart = max(values) > 20 * min(values)
    panels = list(grouped(rows[:_MOST_BARS], panel).items())[:_MOST_PANELS]
    shown = [row for _, alike in panels for row in alike]
    label = context.choices.group_by
    names = dict(
        zip((row.key for row in shown), full_names(shown, (*WHERE, label or "")), strict=True)
    )
    few_systems = len({row.configuration for row in shown}) <= 6

    def bar(row: Result) -> Bar:
        ceiling, group = context.ceiling(row), context.group(row)
        return Bar(
            names[row.key] or capital(row.metric),
            value_of(row),
            row.ci_low,
            row.ci_high,
            ceiling.value if ceiling else None,
            f"{label} = {group}" if group else row.configuration * few_systems,
        )

    metrics = listing(dict.fromkeys(row.metric.replace("_", " ") for row in shown), 3)
    caption = f"{name_of(benchmark)}: {metrics}{shared(shown, context)}."
    if any(row.ci_low for row in shown):
        caption += " Whiskers are 95% intervals."
    if len(shown) < len(rows):
        caption += f" The first {len(shown)} of {len(rows):,} cases."
    bars = {title: list(map(bar, alike)) for title, alike in panels}
    return Figure(caption, partial(bar_figure, bars), shown)


def _table(
    benchmark: str, rows: list[Result], every: list[Result], evaluation: Evaluation
) -> Table:
    context = evaluation.context
    points = {point.row.key: point for one in evaluation.scaling for point in one.points}
    quoted = {row.key for row in rows}
    cases = {(row.run, row.case_id) for row in rows}
    others = [
        row
        for row in every
        if (row.run, row.case_id) in cases
        and row.key not in quoted
        and row.value is not None
        and row.unit not in ENERGY_UNITS
    ]
    extra = list(dict.fromkeys(row.metric for row in others))[:_MOST_OTHER_METRICS]
    beside = {row.key: row for row in others}
    launches = {row.n for row in rows}
    one_metric = len({row.metric for row in rows}) == 1
    headline = capital(rows[0].metric.replace("_", " ")) if one_metric else "Result"
    headline = "Result" if headline in ("System", "Program", "Case") else headline
    differ = {
        name: len({getattr(r, name) for r in rows}) > 1 for name in ("configuration", "program")
    }
    records = []
    for row, name in zip(rows, case_names(rows), strict=True):
        ceiling, point = context.ceiling(row), points.get(row.key)
        flags = f" [{', '.join(row.flags)}]" if row.flags else ""
        record = {
            "System": row.configuration * differ["configuration"],
            "Program": row.program * differ["program"],
            "Case": (name + flags).strip(),
            headline: _unbroken(figure_of(row)),
            "95% interval": _interval(row),
            "Launches": str(row.n) if len(launches) > 1 else "",
            "Of ceiling": percent(value_of(row) / ceiling.value) + "†" * ceiling.declared
            if ceiling
            else "",
            "Speed-up": times(point.speedup.value) if point else "",
            "Efficiency": percent(point.efficiency) if point and row.unit != "GB/s" else "",
        }
        for metric in extra:
            other = beside.get((row.run, row.case_id, metric))
            record[capital(metric.replace("_", " ")) + " "] = (
                _unbroken(figure_of(other)) if other else ""
            )
        records.append(record)
    caption = f"{name_of(benchmark)} results{shared(rows, context)}"
    caption += f", from {counted(rows[0].n, 'launch')} each." if len(launches) == 1 else "."
    if any(one.rows[0].benchmark == benchmark for one in evaluation.peers):
        caption += " Of like GPUs or nodes, the median is given."
    if any(one.rows[0].benchmark == benchmark for one in evaluation.affinity):
        caption += " Each GPU counts with its best core."
    if any(one.rows[0].benchmark == benchmark and one.has_best for one in evaluation.sweeps):
        caption += " Sweeps are given at their best point."
    if any("†" in record["Of ceiling"] for record in records):
        caption += " † The ceiling rests on declared facts."
    return table(caption, records, [*rows, *others], numeric=headline)


def _interval(row: Result) -> str:
    """As a distance from the value, which is easier to read than two nearly equal bounds."""
    if row.ci_low is None or row.ci_high is None or not row.value:
        return ""
    reach = row.ci_high / row.value - 1
    if reach < 0.1:
        return f"±{percent(reach, 2 if reach < 0.001 else 1)}"
    scale = 1000 if not quantity(row.value, row.unit).endswith(" " + unit_name(row.unit)) else 1
    return f"{digits(row.ci_low / scale, 3)}–{digits(row.ci_high / scale, 3)}"


def _unbroken(text: str) -> str:
    return text.replace(" ", "\u00a0", 1)
