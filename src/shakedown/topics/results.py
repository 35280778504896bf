"""A benchmark's best results, and the table that opens its section of the appendix."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PLACEMENT,
    PROBLEM_SIZES,
    WHERE,
    Tagged,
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
from shakedown.analysis.known_good import chosen_settings
from shakedown.analysis.peaks import peak_of
from shakedown.analysis.shared import Analysis
from shakedown.analysis.throughput import throughputs
from shakedown.core.wording import capital, counted, listing, percent, times
from shakedown.document.blocks import Block, Table, Text, table
from shakedown.document.results import (
    metric_name,
    program_name,
    subject,
    value_text,
)
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.affinity import has_affinity_matrix
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.ceilings import plainest_cases
from shakedown.topics.communication import between_nodes, is_crowded, operation_tables
from shakedown.topics.layout import (
    by_group,
    case_names,
    interval_of,
    shared,
    unbroken,
)
from shakedown.topics.scaling import scaling_tables
from shakedown.topics.stress import stress_tests
from shakedown.topics.top500 import Official, linpack_results, rmax_tables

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
    # A guest's result is no bare-metal one, whether or not it had a container.
    machine = context.machine(row)
    is_plain = machine and machine.virtual and "variant" not in chosen_settings(row)
    what = capital(subject(row, (*PLACEMENT, "variant") if is_plain else PLACEMENT))
    claim = f"{what}{context.on(row)} {verb} {value_text(row)}."
    return Text(claim, data={"value": row.value})


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    every = context.rows_of(benchmark)
    if (
        every[0].kind == "profile"
        or "soak" in every[0].definition.topics
        or any(map(is_idle, every))
        or any(stress.rows[0].benchmark == benchmark for stress in stress_tests(context))
    ):
        return []  # each has a table of its own
    best = [row for row in context.best if row.benchmark == benchmark] + _zeros(every, context)
    # So have several copies at once.
    summed = {row.key for throughput in throughputs(context) for row in throughput.together}
    free = (*WHERE, "copies", MESSAGE_SIZE)
    plain = {key_without(row, free) for row in best if "copies" not in row.params}
    summed |= {r.key for r in best if number(r, "copies") == 1 and key_without(r, free) in plain}
    best = [row for row in best if row.key not in summed]
    rules = context.prose(context.found(Official, benchmark))
    return [*(_tables(best, context) if best else []), *rules]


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


def _tables(peaks: list[Result], context: Evaluation) -> list[Table]:
    series = context.scaling_of(peaks[0].benchmark)
    scaled = {row.key for item in series for row in item.rows}
    if len({row.configuration for row in peaks}) > 1:
        peaks = by_group(peaks, context)
    peaks = [
        row
        for rows in group_by_all_except(peaks, COUNTS)
        for row in sorted(rows, key=lambda row: [number(row, name) or 0 for name in COUNTS])
    ]
    if is_crowded(peaks):
        return operation_tables(peaks, context)
    peaks = [row for rows in grouped(peaks, lambda row: row.unit).values() for row in rows]
    if tables := rmax_tables(peaks, context):
        return tables
    if sum(row.key in scaled for row in peaks) <= _MAX_LISTED:
        return [results_table(peaks, context)]
    rest = [row for row in peaks if row.key not in scaled]
    return [*scaling_tables(series, context), *([results_table(rest, context)] if rest else [])]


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
        ceiling, point = peak_of(bounded, context), points.get(row.key)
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
