"""One benchmark's section: its results, then whatever structure analysis found in them."""

from functools import partial
from pathlib import Path

from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import (
    COUNTS,
    PROBLEM_SIZES,
    along,
    apart_from,
    depends_on_size,
    grouped,
    is_cell,
    number,
    value_of,
)
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.finding import Finding
from shakedown.analysis.roles import (
    is_idle,
    is_metered,
    is_one_copy,
    is_primary,
    is_reading,
    is_speed,
)
from shakedown.analysis.wording import (
    capital,
    clipped,
    constant,
    figure_of,
    listing,
    percent,
    program_name,
    settings_of,
    shown_in,
    subject,
)
from shakedown.dataset import Result
from shakedown.model import PROFILE
from shakedown.report.document import Block, Figure, Paragraph, Table, line, prose, references
from shakedown.report.figures.bars import Bar, bar_figure
from shakedown.report.sections.communication import (
    is_crowded,
    most_telling,
    operation_tables,
    route_blocks,
)
from shakedown.report.sections.comparison import benchmark_contrasts
from shakedown.report.sections.energy import idle_blocks
from shakedown.report.sections.matrices import affinity_blocks, link_blocks
from shakedown.report.sections.naming import WHERE, by_group, case_names, full_names, shared
from shakedown.report.sections.peers import peer_blocks
from shakedown.report.sections.populations import population_blocks
from shakedown.report.sections.profile import profile_blocks
from shakedown.report.sections.ratios import ratio_blocks
from shakedown.report.sections.results_table import results_table
from shakedown.report.sections.scaling import scaling_blocks, scaling_tables
from shakedown.report.sections.solvers import rmax_tables
from shakedown.report.sections.stress import stress_blocks
from shakedown.report.sections.sweeps import sweep_blocks
from shakedown.report.sections.throughput import is_transfer, throughput_blocks
from shakedown.report.sections.traces import TraceReader

_MOST_BARS = 18
_MOST_PANELS = 4
_MOST_LISTED = 18  # points of scaling series, beyond which counts become columns


def benchmark_blocks(
    benchmark: str, evaluation: Evaluation, read_traces: TraceReader
) -> list[Block]:
    dataset = evaluation.context.dataset
    rows = [row for row in dataset.results if row.benchmark == benchmark]
    rows = [row for row in rows if not is_metered(row)] or rows
    if not any(row.status == "ok" for row in rows):
        reasons = listing(
            dict.fromkeys(f"{row.status}: {clipped(row.reason or '', 200)}" for row in rows), 2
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

    def alone(row: Result) -> bool:
        """The throughput section takes the GPUs under full load, if it has this benchmark."""
        summed = any(one.lone.benchmark == benchmark for one in evaluation.throughput)
        return not (is_one_copy(row) and summed and not is_transfer(row))

    shares = found("suspect", "shortfall") + (found("rmax") or found("ceiling"))
    shares += found("result")[:2] + found("official")
    outliers = grouped(found("outlier", "spread"), _is_about_links)
    ratios = found("device-comparison", "variant-comparison", "system-comparison")
    if benchmark == PROFILE:
        blocks = profile_blocks(evaluation)
    elif any(map(is_idle, rows)):
        blocks = idle_blocks(evaluation)
    else:
        stress = stress_blocks(benchmark, evaluation, read_traces)
        blocks = [
            *(
                prose(shares) + stress
                if stress
                else _headlines(benchmark, rows, evaluation, shares)
            ),
            *affinity_blocks(benchmark, evaluation, of_kinds_in_order("affinity", "no-affinity")),
            *link_blocks(
                benchmark,
                evaluation,
                outliers.get(True, []) + of_kinds_in_order("link-", "slow-link", "slowest-link"),
            ),
            *(population_blocks(evaluation) if benchmark == "stream" else []),
            *sweep_blocks(benchmark, evaluation, found("sweep")),
            *scaling_blocks(benchmark, evaluation, found("scaling", "variant-ranking")),
            *throughput_blocks(evaluation, benchmark),
            *peer_blocks(benchmark, evaluation, outliers.get(False, []), alone),
            *benchmark_contrasts(benchmark, evaluation),
            *ratio_blocks(benchmark, evaluation, ratios),
        ]
        routes = route_blocks(rows, found("fabric"), evaluation.context)
        blocks = routes + blocks if "operation" in rows[0].params else blocks + routes
    blocks += prose(found("shared-device", "tcp-fallback", "failed", "invalid"))
    if not blocks and all(map(is_reading, rows)):
        blocks = [line("These results are readings of power, which the section on energy gives.")]
    method, origin = _method(benchmark, rows, evaluation)
    if blocks and isinstance(blocks[0], Paragraph):
        blocks[0] = Paragraph([origin, *blocks[0].parts])
    return [line(method), *blocks] if method else blocks


def _is_about_links(finding: Finding) -> bool:
    """True of one end of a matrix; false of one node's matrix among other nodes'."""
    return is_cell(finding.rows[0]) and "median" not in finding.data


def _method(benchmark: str, rows: list[Result], evaluation: Evaluation) -> tuple[str, str]:
    """How measured results were obtained, and where imported ones came from."""
    runs = evaluation.context.dataset.runs
    infos = [runs[run].benchmarks.get(benchmark) for run in dict.fromkeys(r.run for r in rows)]
    methods, sentences = ["", *(info.method.strip() for info in infos if info)], []
    imported = (row for row in rows if runs[row.run].origin == "imported" and row.status == "ok")
    files = {file.name: row.program for row in imported for file in row.evidence[:1]}
    if programs := dict.fromkeys(name for name in files.values() if name != "table"):
        sentences.append(f"Results were imported from the output of {listing(programs)}.")
    if tables := [Path(name).name for name, program in files.items() if program == "table"]:
        sentences.append(f"Results were imported from {listing(tables, 4)}.")
    return methods[-1], "".join(f"{sentence} " for sentence in sentences)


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
        if r.value == 0
        and is_speed(r)
        and is_primary(r)
        and (r.run, r.case_id) not in quoted
        and "bytes" not in r.params
    ]
    # Several copies at once have a table of their own.
    summed = {row.key for one in evaluation.throughput for row in one.together}
    free = (*WHERE, "copies", "bytes")
    plain = {apart_from(row, free) for row in peaks if "copies" not in row.params}
    summed |= {
        row.key for row in peaks if number(row, "copies") == 1 and apart_from(row, free) in plain
    }
    peaks = [row for row in peaks if row.key not in summed]
    findings = [
        one for one in findings if one.severity == "problem" or one.rows[0].key not in summed
    ]
    findings = _in_few_sentences(findings, context)
    if not peaks:
        return prose(findings)
    if len({row.configuration for row in peaks}) > 1:
        peaks = by_group(peaks, context)
    peaks = [
        row
        for rows in along(peaks, COUNTS)
        for row in sorted(rows, key=lambda row: [number(row, name) or 0 for name in COUNTS])
    ]
    if is_crowded(peaks):
        tables, figure = (
            operation_tables(peaks, context),
            _bars(most_telling(peaks), context),
        )
        lead = _giving(tables)
        lead += [", and ", figure, " shows the main ones."] if figure else ["."]
        return [*prose(findings, *lead), *tables, *filter(None, [figure])]
    peaks = [row for rows in grouped(peaks, lambda row: row.unit).values() for row in rows]
    tables = rmax_tables(peaks, evaluation)
    if not tables and sum(row.key in scaled for row in peaks) > _MOST_LISTED:
        tables = scaling_tables(series, context)
        if rest := [row for row in peaks if row.key not in scaled]:
            tables.append(results_table(benchmark, rest, every, evaluation))
        return [*prose(findings, *_giving(tables), "."), *tables]
    tables = tables or [results_table(benchmark, peaks, every, evaluation)]
    # Under weak scaling, only the first point's steps hold as much work as other cases' do.
    ends = {one.rows[0 if one.weak and depends_on_size(one.rows[0]) else -1].key for one in series}
    barred = [context.bounded(row) for row in peaks if row.key not in scaled or row.key in ends]
    bounded = any(context.ceiling(row) for row in barred)
    in_matrix = any(one.rows[0].benchmark == benchmark for one in evaluation.affinity)
    elsewhere = in_matrix or all(row.key in scaled for row in barred)
    figure = _bars(barred, context) if bounded or not elsewhere else None
    if figure is None or (len(peaks) == 1 and len(barred) == 1):
        return [*prose(findings, *_giving(tables), "."), *tables]
    how = " sets them against the ceilings." if bounded else " shows them side by side."
    return [*prose(findings, *_giving(tables), ", and ", figure, how), figure, *tables]


def _giving(tables: list[Table]) -> list[str | Figure | Table]:
    return [*references(tables), f" give{'s' * (len(tables) == 1)} the results"]


def _in_few_sentences(findings: list[Finding], context: Context) -> list[Finding]:
    """Problems in full. The other shares of a ceiling make one sentence for each device."""
    told = [one for one in findings if one.kind != "ceiling" or one.more]
    sound = [one for one in findings if one.kind == "ceiling" and not one.more]
    devices = grouped(sound, lambda one: (*one.configurations, one.rows[0].params.get("device")))
    for alike in list(devices.values())[:4]:
        alike[:] = [one for one in alike if one.severity == "notable"][:6] or [
            max(alike, key=lambda one: one.data["share"])
        ]
        if len(alike) == 1:
            told += alike
            continue
        rows, unsaid = [one.rows[0] for one in alike], (*WHERE, "src", "dst", "pairs")
        first, *rest = (
            (
                figure_of(row),
                ", ".join(filter(None, [name, "median link" * is_cell(row)])) or "default",
                percent(one.data["share"]),
            )
            for one, row, name in zip(alike, rows, case_names(rows, unsaid), strict=True)
        )
        parts = ["{2} of its ceiling with {0} ({1})".format(*first)]
        parts += ["{2} with {0} ({1})".format(*figures) for figures in rest]
        what = capital(program_name(rows)) + shared(rows, context, unsaid)
        if len({row.metric for row in rows}) == 1:
            what = capital(subject(rows[0], {*unsaid, *(rows[0].params.keys() - constant(rows))}))
            what += context.on(rows[0])
        told.append(Finding("ceiling", f"{what} reaches {listing(parts)}."))
    return told


def _bars(rows: list[Result], context: Context) -> Figure | None:
    values = [value_of(row) for row in rows]
    apart = {"device", "direction"} - constant(rows) if max(values) > 20 * min(values) else set()

    def part(row: Result) -> str:
        """Only times of the same work share an axis, and the fast must not dwarf the slow."""
        names = {"dataset", "operation", *PROBLEM_SIZES} if depends_on_size(row) else apart
        return settings_of(row, row.params.keys() - names)

    scales = {
        (name, unit): shown_in(max(map(value_of, alike)), unit)
        for (name, unit), alike in grouped(rows, lambda row: (part(row), row.unit)).items()
    }

    def panel(row: Result) -> str:
        _, unit = scales[part(row), row.unit]
        better = ", lower is better" if row.better == "lower" else ""
        return ": ".join(filter(None, [part(row), unit + better]))

    panels = [
        (title, alike)
        for title, alike in grouped(rows[:_MOST_BARS], panel).items()
        if alike[1:] or context.ceiling(alike[0])
    ][:_MOST_PANELS]
    shown = [row for _, alike in panels for row in alike]
    if not shown:
        return None
    label = context.choices.group_by
    names = dict(
        zip(
            (row.key for row in shown),
            full_names(shown, context, (*WHERE, label or "")),
            strict=True,
        )
    )
    few_systems = len({row.configuration for row in shown}) <= 6

    def bar(row: Result) -> Bar:
        ceiling, group = context.ceiling(row), context.group(row)
        divisor, _ = scales[part(row), row.unit]
        return Bar(
            names[row.key] or ("default" if shown[1:] else row.metric),
            value_of(row) / divisor,
            row.ci_low and row.ci_low / divisor,
            row.ci_high and row.ci_high / divisor,
            ceiling=ceiling.value / divisor if ceiling else None,
            group=f"{label} = {group}" if group else context.name(row.configuration) * few_systems,
        )

    metrics = listing(dict.fromkeys(row.metric.replace("_", " ") for row in shown), 3)
    caption = f"{program_name(shown)}: {metrics}{shared(shown, context)}."
    if any(row.ci_low for row in shown):
        caption += " Whiskers are 95% intervals."
    if len(shown) < len(rows):
        caption += f" {len(shown)} of {len(rows):,} cases are drawn."
    bars = {title: list(map(bar, alike)) for title, alike in panels}
    return Figure(capital(caption), partial(bar_figure, bars), shown)
