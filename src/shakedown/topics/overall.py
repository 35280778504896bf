"""Systems, devices and variants across all the benchmarks."""

import statistics
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.comparisons import Comparison
from shakedown.analysis.dimensions import (
    DATASET_SIZE,
    SCALING,
    WHERE,
    T,
    dataset_size,
    depends_on_size,
    grouped,
    is_on_cpu,
    key_without,
    speed,
    uses_all_gpus,
)
from shakedown.analysis.entries import Entry
from shakedown.analysis.rankings import SPEED_UNITS, baseline_among, rankings
from shakedown.analysis.scaling import Series
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import (
    capital,
    counted,
    digits,
    joined,
    percent,
    plural,
    times,
    with_detail,
)
from shakedown.document.blocks import WHISKERS, Block, Figure, Text
from shakedown.document.charts import Bars, Mark
from shakedown.document.rankings import ratio_bar, span
from shakedown.document.results import automatic, program_name
from shakedown.model import COUNTS
from shakedown.topics.base import Evaluation, Finding, Topic, TopicSection, describe
from shakedown.topics.comparisons import case_of, compared_names, imbalance, point_of, ratio_label
from shakedown.topics.layout import drawn_note, full_names
from shakedown.topics.rankings import ranking_blocks

_MAX_BARS = 24
_CAPTIONS = {
    "device": "The GPUs against the CPUs",
    "variant": "The variants against their baseline",
}


@dataclass(frozen=True, kw_only=True)
class Overall(Finding):
    """A system, or a group of systems, against the baseline over all their benchmarks."""

    kind: str = "overall"
    priority = 10
    pairs: list[tuple[Entry, Entry]]  # each with its baseline
    ratio: float


def analyze(context: Analysis) -> Iterator[Finding]:
    def sides(pair: tuple[Entry, Entry]) -> Hashable:
        return context.group(pair[0].row) or pair[0].system, pair[1].system

    for pairs in grouped(_on_equal_counts(context), sides).values():
        if len(pairs) > 1 or context.group(pairs[0][0].row):
            # Each benchmark weighs the same, however many cases it has.
            mean = statistics.geometric_mean(
                statistics.geometric_mean(own.merit / base.merit for own, base in same)
                for same in grouped(pairs, lambda pair: pair[0].row.benchmark).values()
            )
            rows = [entry.row for pair in pairs for entry in pair]
            yield Overall(rows=rows, severity="notable", pairs=pairs, ratio=mean)


def _on_equal_counts(context: Analysis) -> list[tuple[Entry, Entry]]:
    """Each system and its baseline in each work, on the most nodes and GPUs that both used."""
    pairs = []
    for ranking in (one for one in rankings(context) if one.unit in SPEED_UNITS):
        base = ranking.of(baseline_among(ranking.unscaled, context))
        pairs += [
            (own, base)
            for own in ranking.entries
            if own is not base and own.gpus is not None and own.row.program == base.row.program
            if (own.nodes, own.gpus) == (base.nodes, base.gpus)
        ]
    cases = grouped(pairs, lambda p: (p[0].system, p[1].system, p[0].work, p[0].is_on_gpus))
    return [max(own, key=lambda p: (p[0].nodes or 0, p[0].gpus or 0)) for own in cases.values()]


@describe.register
def _describe_overall(finding: Overall, context: Evaluation) -> Text:
    first, base = finding.pairs[0]
    name, baseline = context.name(first.system), context.name(base.system)
    group = context.group(first.row)
    who = f"the systems with {context.options.group_by} {group} are" if group else f"{name} is"
    scope = counted(len({row.benchmark for row in finding.rows}), "benchmark")
    if finding.benchmark:
        scope = f"the cases of {program_name(finding.rows)}"
    if all(own.nodes for own, _ in finding.pairs):
        scope += ", on equal numbers of nodes and of GPUs"
    ratios = span([own.merit / base.merit for own, base in finding.pairs])
    return Text(
        f"Over {scope}, {who} {times(finding.ratio)} as fast as {baseline} in the geometric mean.",
        f"Each is at its best configuration and the largest scale that both ran: {ratios}.",
        data={"baseline": baseline, "ratio": finding.ratio},
    )


def closing_blocks(context: Evaluation) -> list[Block]:
    blocks = context.prose(context.found(Overall)) if context.options.group_by else []
    blocks += ranking_blocks(context)
    for kind in _CAPTIONS:
        # Of one benchmark, its own section has them all.
        every = [one for one in context.comparisons if one.kind == kind and one.is_within_a_system]
        if len({one.subject.benchmark for one in every}) > 1:
            blocks.append(_ratios_figure(every, context))
    return blocks + _speedups(context)


def _ratios_figure(every: list[Comparison], context: Evaluation) -> Figure:
    """A bar for each comparison of one kind, as far as there is room."""
    kind, main = every[0].kind, _largest_problems(_without_lone_copies(context.at_best(every)))
    # A lead over one core or one socket does not belong on the axis of leads over whole nodes.
    main = [one for one in main if one.cpu_part in ("all", "share")] or main
    shown = _spread_over_benchmarks(main, context)
    labels = {ratio_label(one, context) for one in shown}
    bars = []
    for one in shown:
        name = _name(one, context) + (f": {ratio_label(one, context)}" if len(labels) > 1 else "")
        bars.append(ratio_bar(name, one.quoted.ratio, context.name(one.subject.configuration)))
    chart = Bars(capital(labels.pop()) if len(labels) == 1 else "Ratio", bars, [Mark(1, "equal")])
    caption = f"{_CAPTIONS[kind]}, across the benchmarks"
    caption += ", each at its largest scale." if any(each.axes for each in shown) else "."
    caption += WHISKERS if any(bar.interval for bar in bars) else ""
    caption += drawn_note(len(shown), len(every), "comparisons")
    rows = [row for each in shown for row in (each.quoted.subject, each.quoted.baseline)]
    return Figure(caption, lambda: chart, rows)


def _speedups(context: Evaluation) -> list[Block]:
    """Each benchmark on its most GPUs, or else nodes, against the ideal."""
    axis = "gpus" if any(series.axis == "gpus" for series in context.scaling) else "nodes"
    every = [series for series in context.scaling if series.axis == axis and series.has_ideal]
    fastest = _fastest_variants(every) if len(every) > _MAX_BARS else every
    series = _round_robin(fastest, lambda series: series.rows[0].benchmark)
    if len({item.rows[0].benchmark for item in series}) < 2:
        return []
    spans = {
        id(item): f"{digits(item.points[0].count)} to {counted(item.points[-1].count, axis)}"
        for item in series
    }
    extents = set(spans.values())
    bars = []
    for group in grouped(series, lambda series: series.rows[0].benchmark).values():
        lasts = [series.rows[-1] for series in group]
        cases = full_names(lasts, context, (*WHERE, *COUNTS, *SCALING, *automatic(lasts[0])))
        for item, case in zip(group, cases, strict=True):
            every_gpu = "all GPUs" if axis == "nodes" and uses_all_gpus(item.rows[-1]) else ""
            extent = spans[id(item)] if len(extents) > 1 else ""
            name = joined(capital(program_name(lasts)), case, every_gpu, extent)
            gain, ideal = item.points[-1].speedup, item.points[-1].count / item.points[0].count
            bar = ratio_bar(joined(name, "weak scaling" if item.weak else ""), gain, None)
            text = with_detail(bar.text, percent(gain.value / ideal))
            system = context.name(item.rows[0].configuration)
            bars.append(replace(bar, text=text, limit=ideal, system=system))
    where = f"from {extents.pop()}" if len(extents) == 1 else f"on the most {plural(axis)}"
    caption = f"Speed-up {where}, and in brackets the efficiency."
    if len(series) < len(every):
        caption += f" {len(series)} of {len(every):,} series are drawn"
        caption += ", each in its fastest variant." if len(fastest) < len(every) else "."
    rows = [row for item in series for row in (item.rows[0], item.rows[-1])]
    return [Figure(caption, lambda: Bars("Speed-up", bars, limit_name="ideal"), rows)]


def _name(comparison: Comparison, context: Evaluation) -> str:
    row = comparison.quoted.subject
    # A label has two lines, so what goes without saying is left out.
    obvious = {"nodes"} if row.settings.get("nodes") == 1 else set()
    obvious |= set() if depends_on_size(row) else set(SCALING)
    obvious |= set(comparison.quoted.unequal_counts)
    point = imbalance(comparison.quoted) or point_of(row, comparison.axes[:1])
    name = case_of(comparison, context, obvious)
    return joined(name, point)


def _without_lone_copies(comparisons: list[Comparison]) -> list[Comparison]:
    """The comparisons without those of one copy, which repeat a benchmark's plain cases."""
    rows = [comparison.quoted.subject for comparison in comparisons]
    plain = {row.benchmark for row in rows if "copies" not in row.params}
    return [
        comparison
        for comparison, row in zip(comparisons, rows, strict=True)
        if row.params.get("copies") != 1 or row.benchmark not in plain
    ]


def _largest_problems(comparisons: list[Comparison]) -> list[Comparison]:
    """The comparisons; if there are too many, each on its largest dataset."""
    if len(comparisons) <= _MAX_BARS:
        return comparisons
    cases = grouped(comparisons, lambda each: key_without(each.quoted.subject, [DATASET_SIZE]))
    return [
        max(same, key=lambda each: dataset_size(each.quoted.subject)) for same in cases.values()
    ]


def _fastest_variants(series: list[Series]) -> list[Series]:
    rivals = grouped(series, lambda series: key_without(series.rows[-1], ("variant", "host")))
    return [max(group, key=lambda series: speed(series.rows[-1])) for group in rivals.values()]


def _round_robin(items: list[T], queue_of: Callable[[T], Hashable]) -> list[T]:
    """The items that fit, in their own order, with a fair share for each queue."""
    turns = [pair for queue in grouped(items, queue_of).values() for pair in enumerate(queue)]
    kept = {id(item) for _, item in sorted(turns, key=lambda pair: pair[0])[:_MAX_BARS]}
    return [item for item in items if id(item) in kept]


def _spread_over_benchmarks(comparisons: list[Comparison], context: Evaluation) -> list[Comparison]:
    """The comparisons that fit, shared among the benchmarks, with GPUs before CPUs."""
    ranked = sorted(comparisons, key=lambda comparison: is_on_cpu(comparison.quoted.subject))
    taken = _round_robin(ranked, lambda c: (c.subject.benchmark, compared_names(c, context)[0]))
    kept = set(map(id, taken))
    chosen = [comparison for comparison in comparisons if id(comparison) in kept]
    cases = grouped(chosen, partial(case_of, context=context)).values()
    return [each for group in cases for each in group]


TOPIC = Topic(
    115, analyze, section=TopicSection("comparison", "Across the benchmarks", closing_blocks)
)
