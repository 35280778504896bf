"""The opening of a benchmark's section: its best results, in sentences, bars and a table."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    PLACEMENT,
    PROBLEM_SIZES,
    WHERE,
    Tagged,
    constant,
    depends_on_size,
    group_by_all_except,
    grouped,
    key_without,
    names_in,
    number,
    param,
    speed,
    undisturbed,
    value_of,
)
from shakedown.analysis.energy import is_idle
from shakedown.analysis.shared import Analysis
from shakedown.analysis.throughput import throughputs
from shakedown.core.wording import capital, counted, listing, percent, times
from shakedown.document import plots
from shakedown.document.blocks import WHISKERS, Block, Figure, Part, Table, Text, referring, table
from shakedown.document.results import (
    metric_name,
    program_name,
    settings_of,
    shown_in,
    subject,
    value_text,
)
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.affinity import has_affinity_matrix
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.ceilings import Share, Shortfall, Suspect, plainest_cases, shares_in_brief
from shakedown.topics.communication import between_nodes, is_crowded, main_peaks, operation_tables
from shakedown.topics.layout import (
    by_group,
    case_names,
    drawn_note,
    full_names,
    interval_of,
    result_bar,
    shared,
    unbroken,
)
from shakedown.topics.scaling import scaling_tables
from shakedown.topics.stress import stress_tests
from shakedown.topics.top500 import Official, Rmax, linpack_results, rmax_tables

_MAX_BARS = 18
_MAX_PANELS = 4
_MAX_LISTED = 18  # points of scaling series, beyond which counts become columns
_MAX_OTHER_METRICS = 3


@dataclass(frozen=True, kw_only=True)
class BestResult(Finding):
    """A benchmark's best result on one device, where no ceiling is known."""

    kind: str = "result"
    priority = 270


def analyze(context: Analysis) -> Iterator[Finding]:
    def device(row: Result) -> Hashable:
        return row.configuration, row.benchmark, row.params.get("device"), row.unit

    for rows in grouped(plainest_cases(_not_quoted_elsewhere(context)), device).values():
        if not any(context.ceiling(context.bounded(row)) for row in rows):
            yield BestResult(rows=[max(undisturbed(rows), key=_merit)], severity="notable")


def _merit(row: Result) -> tuple[float, float]:
    """A sort key that prefers the largest problem, since the smallest takes the least time."""
    sizes = (number(row, name) or 1 for name in names_in(row, PROBLEM_SIZES))
    return math.prod(sizes) if depends_on_size(row) else 0, speed(row)


def _not_quoted_elsewhere(context: Analysis) -> list[Result]:
    compared = (each for each in context.comparisons if each.kind in ("device", "system"))
    quoted = {row.key for series in context.scaling if series.has_ideal for row in series.rows}
    quoted |= {row.key for comparison in compared for row in comparison.rows}
    quoted |= {row.key for throughput in throughputs(context) for row in throughput.together}
    quoted |= {solve.row.key for solve in linpack_results(context)}
    routed = {(row.configuration, row.benchmark) for row in between_nodes(context)}
    return [
        row
        for row in context.best
        if row.key not in quoted
        and (row.configuration, row.benchmark) not in routed
        and "core" not in row.params
    ]


@describe.register
def _describe_best_result(finding: BestResult, context: Evaluation) -> Text:
    [row] = finding.rows
    verb = "takes" if row.unit in ("s", "us") else "is"
    verb = "reaches" if row.better == "higher" and row.has_direction else verb
    claim = f"{capital(subject(row, PLACEMENT))}{context.on(row)} {verb} {value_text(row)}."
    return Text(claim, data={"value": row.value})


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    every = context.rows_of(benchmark)
    if (
        every[0].kind == "profile"
        or "soak" in every[0].definition.topics
        or any(map(is_idle, every))
    ):
        return []
    if any(stress.rows[0].benchmark == benchmark for stress in stress_tests(context)):
        return context.prose(_opening_findings(benchmark, context))  # it has its own table
    best = [row for row in context.best if row.benchmark == benchmark] + _zeros(every, context)
    # Several copies at once have a table of their own.
    summed = {row.key for throughput in throughputs(context) for row in throughput.together}
    free = (*WHERE, "copies", MESSAGE_SIZE)
    plain = {key_without(row, free) for row in best if "copies" not in row.params}
    summed |= {r.key for r in best if number(r, "copies") == 1 and key_without(r, free) in plain}
    findings = _opening_findings(benchmark, context)
    findings = [f for f in findings if f.severity == "problem" or f.rows[0].key not in summed]
    shares = [finding for finding in findings if isinstance(finding, Share)]
    others = [finding for finding in findings if not isinstance(finding, Share)]
    sentences = [*others, *shares_in_brief(shares, context)]
    best = [row for row in best if row.key not in summed]
    return _laid_out(best, sentences, context) if best else context.prose(sentences)


def _opening_findings(benchmark: str, context: Evaluation) -> list[Finding]:
    rmax = context.found(Rmax, benchmark)
    return [
        *context.found(Suspect, benchmark),
        *context.found(Shortfall, benchmark),
        *rmax,
        *(() if rmax else context.found(Share, benchmark)),
        *context.found(BestResult, benchmark)[:2],
        *context.found(Official, benchmark),
    ]


def _zeros(every: list[Result], context: Evaluation) -> list[Result]:
    """The results of zero. They have no place in ratios, so analysis passes them by."""
    quoted = {(row.run, row.case_id) for row in context.medians}
    return [
        row
        for row in every
        if row.value == 0
        and row.kind in ("performance", "link")
        and not row.shares_device
        and (row.run, row.case_id) not in quoted
        and param(row, MESSAGE_SIZE) is None
    ]


def _laid_out(
    peaks: list[Result], findings: list[Finding | Text], context: Evaluation
) -> list[Block]:
    benchmark = peaks[0].benchmark
    series = context.scaling_of(benchmark)
    scaled = {row.key for item in series for row in item.rows}
    if len({row.configuration for row in peaks}) > 1:
        peaks = by_group(peaks, context)
    peaks = [
        row
        for rows in group_by_all_except(peaks, COUNTS)
        for row in sorted(rows, key=lambda row: [number(row, name) or 0 for name in COUNTS])
    ]
    if is_crowded(peaks):
        tables, figure = operation_tables(peaks, context), _bars(main_peaks(peaks), context)
        lead = _giving(tables)
        lead += [", and ", figure, " shows the main ones."] if figure else ["."]
        return [*context.prose(findings, *lead), *tables, *filter(None, [figure])]
    peaks = [row for rows in grouped(peaks, lambda row: row.unit).values() for row in rows]
    tables = rmax_tables(peaks, context)
    if not tables and sum(row.key in scaled for row in peaks) > _MAX_LISTED:
        tables = scaling_tables(series, context)
        if rest := [row for row in peaks if row.key not in scaled]:
            tables.append(results_table(rest, context))
        return [*context.prose(findings, *_giving(tables), "."), *tables]
    tables = tables or [results_table(peaks, context)]
    # Under weak scaling, only the first point's steps hold as much work as other cases' do.
    ends = {
        item.rows[0 if item.weak and depends_on_size(item.rows[0]) else -1].key for item in series
    }
    barred = [context.bounded(row) for row in peaks if row.key not in scaled or row.key in ends]
    bounded = any(context.ceiling(row) for row in barred)
    in_matrix = has_affinity_matrix(benchmark, context)
    elsewhere = in_matrix or all(row.key in scaled for row in barred)
    figure = _bars(barred, context) if bounded or not elsewhere else None
    if figure is None or (len(peaks) == 1 and len(barred) == 1):
        return [*context.prose(findings, *_giving(tables), "."), *tables]
    how = " sets them against the ceilings." if bounded else " shows them side by side."
    return [*context.prose(findings, *_giving(tables), ", and ", figure, how), figure, *tables]


def _giving(tables: list[Table]) -> list[Part]:
    return referring(tables, "give", " the results")


def _bars(rows: list[Result], context: Evaluation) -> Figure | None:
    values = [value_of(row) for row in rows]
    places = set(names_in(rows[0], ("device", Tagged("on_device"))))
    apart = places - constant(rows) if max(values) > 20 * min(values) else set()

    def part(row: Result) -> str:
        """The row's panel. Only times of the same work share one, and nothing dwarfs the rest."""
        work = set(names_in(row, ("dataset", PATTERN, *PROBLEM_SIZES)))
        return settings_of(row, row.params.keys() - (work if depends_on_size(row) else apart))

    scales = {
        (name, unit): shown_in(max(map(value_of, group)), unit)
        for (name, unit), group in grouped(rows, lambda row: (part(row), row.unit)).items()
    }

    def panel(row: Result) -> str:
        _, unit = scales[part(row), row.unit]
        better = ", lower is better" if row.better == "lower" else ""
        return ": ".join(filter(None, [part(row), unit + better]))

    panels = [
        (title, group)
        for title, group in grouped(rows[:_MAX_BARS], panel).items()
        if len(group) > 1 or context.ceiling(group[0])
    ][:_MAX_PANELS]
    shown = [row for _, group in panels for row in group]
    if not shown:
        return None
    label = context.options.group_by
    every_name = full_names(shown, context, (*WHERE, label or ""))
    names = {row.key: name for row, name in zip(shown, every_name, strict=True)}
    few_systems = len({row.configuration for row in shown}) <= 6

    def bar(row: Result) -> plots.Bar:
        ceiling, (divisor, _) = context.ceiling(row), scales[part(row), row.unit]
        system = context.name(row.configuration) if few_systems else ""
        group = f"{label} = {context.group(row)}" if context.group(row) else system
        name = names[row.key] or ("default" if len(shown) > 1 else row.metric)
        return result_bar(name, row, divisor, ceiling.value if ceiling else None, group)

    metrics = listing(dict.fromkeys(metric_name(row) for row in shown), 3)
    caption = f"{program_name(shown)}: {metrics}{shared(shown, context)}."
    caption += WHISKERS if any(row.ci_low for row in shown) else ""
    caption += drawn_note(len(shown), len(rows), "cases")
    bars = {title: list(map(bar, group)) for title, group in panels}
    return Figure(capital(caption), partial(plots.bar_figure, bars), shown)


def _other_metrics(rows: list[Result], context: Evaluation) -> list[Result]:
    """The other results of these rows' cases."""
    quoted, cases = {row.key for row in rows}, {(row.run, row.case_id) for row in rows}
    every = (row for row in context.rows_of(rows[0].benchmark) if (row.run, row.case_id) in cases)
    others = [r for r in every if r.key not in quoted and r.value is not None and not r.is_power]
    steps = {number(row, Tagged("steps")) for row in rows if param(row, Tagged("steps")) == "auto"}
    # The times of unequal work do not compare.
    return [row for row in others if len(steps) <= 1 or row.quantity != "elapsed"]


def results_table(rows: list[Result], context: Evaluation) -> Table:
    benchmark, others = rows[0].benchmark, _other_metrics(rows, context)
    series = context.scaling_of(benchmark)
    points = {point.row.key: point for each in series for point in each.points}
    no_ideal = {row.key for each in series if not each.has_ideal for row in each.rows}
    extra = list({row.metric: metric_name(row) for row in others}.items())[:_MAX_OTHER_METRICS]
    beside = {row.key: row for row in others}
    launches = {row.n for row in rows}
    one_metric = len({row.metric for row in rows}) == 1
    headline = capital(metric_name(rows[0])) if one_metric else "Result"
    headline = "Result" if headline in ("System", "Program", "Case") else headline
    differ = [n for n in ("configuration", "program") if len({getattr(r, n) for r in rows}) > 1]
    names = case_names(rows)
    roomy = max(map(len, names)) + 12 * (len(extra) + len(differ)) < 75
    common = [flag for flag in rows[0].flags if all(flag in row.flags for row in rows)]
    records = []
    for row, name in zip(rows, names, strict=True):
        bounded = context.bounded(row)
        ceiling, point = context.ceiling(bounded), points.get(row.key)
        own = [flag for flag in row.flags if flag not in common]
        flags = f" [{', '.join(own)}]" if own else ""
        share = percent(value_of(bounded) / ceiling.value) if ceiling else ""
        record = {
            "System": context.name(row.configuration) if "configuration" in differ else "",
            "Program": row.program if "program" in differ else "",
            "Case": ((name or ("default" if any(names) else "")) + flags).strip(),
            headline: unbroken(value_text(row)),
            "95% interval": interval_of(row),
            "Launches": str(row.n) if len(launches) > 1 else "",
            "Of ceiling": share + ("†" if ceiling and ceiling.declared else ""),
            "Speed-up": times(point.speedup.value) if point else "",
            "Efficiency": percent(point.efficiency) if point and row.key not in no_ideal else "",
        }
        for metric, label in extra if roomy else []:
            other = beside.get((row.run, row.case_id, metric))
            record[capital(label) + " "] = unbroken(value_text(other)) if other else ""
        records.append(record)
    caption = f"{program_name(rows)} results{shared(rows, context)}"
    caption += f", from {counted(rows[0].n, 'launch')} each." if len(launches) == 1 else "."
    if any(devices.rows[0].benchmark == benchmark for devices in context.like_devices):
        caption += " Of like GPUs or nodes, the median is given."
    if has_affinity_matrix(benchmark, context):
        caption += " Each GPU counts with its best core."
    if any(sweep.rows[0].benchmark == benchmark and sweep.has_best for sweep in context.sweeps):
        caption += " Sweeps are given at their best point."
    if other_metric := {context.bounded(row).metric for row in rows} - {row.metric for row in rows}:
        caption += f" The share of the ceiling is that of the {listing(sorted(other_metric))}."
    if common:
        caption += f" Flagged {listing(common)}."
    if any(ceiling.declared for row in rows if (ceiling := context.ceiling(context.bounded(row)))):
        caption += " † The ceiling rests on declared facts."
    return table(caption, records, [*rows, *others], numeric=headline)


TOPIC = Topic(20, analyze, benchmark_blocks)
