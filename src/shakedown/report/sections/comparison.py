"""Ratios: within a benchmark, and the closing chart across all of them."""

import math
from functools import partial

from shakedown.analysis.comparisons import Comparison, Pair
from shakedown.analysis.context import Context, name_of
from shakedown.analysis.contrasts import set_name
from shakedown.analysis.coordinates import COUNTS, ENDS, grouped
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.finding import Finding
from shakedown.analysis.verdicts import (
    case_of,
    comparison_finding,
    interval,
    point_of,
    variant_tallies,
)
from shakedown.analysis.wording import capital, counted, digits, figure_of, plural, times
from shakedown.report.document import Block, Figure, line, prose, table
from shakedown.report.figures.bars import Bar, RatioBar, bar_figure, ratio_figure
from shakedown.report.sections.naming import WHERE, case_names, full_names, shared

_MOST_BARS = 24
_MOST_POINTS = 8
_MOST_CONTRASTS = 4
_CAPTIONS = {
    "system": "the systems against their baseline",
    "device": "the GPUs against the CPUs",
    "variant": "the variants against their baseline",
}


def benchmark_comparisons(
    benchmark: str, evaluation: Evaluation, findings: list[Finding]
) -> list[Block]:
    context = evaluation.context
    mine = [one for one in _of(benchmark, evaluation) if one.kind in _CAPTIONS]
    points = [(one, pair) for one in mine for pair in _thinned(one.pairs)]
    if len(points) > _MOST_BARS:
        points = [(one, one.pairs[-1]) for one in mine]
    if len(points) < 3:
        return prose(findings)
    if len(findings) > 5 or sum(one.data["verdict"] == "equivalent" for one in findings) > 2:
        findings = _condensed(findings, mine, context)
    if len(points) > _MOST_BARS:
        points = _widest(points, context)
    unsaid = {*WHERE, *ENDS, "meter", context.choices.group_by or ""}
    if len(kinds := {one.kind for one in mine}) == 1:
        unsaid |= kinds
    names = case_names([pair.subject for _, pair in points], unsaid)
    systems = len({pair.baseline.configuration for _, pair in points}) > 1
    names = [
        name + (context.on(pair.subject) if systems and one.kind != "system" else "")
        for name, (one, pair) in zip(names, points, strict=True)
    ]
    records = [
        {
            "Comparison": _sides(one) + ("" if one.like_for_like else " (not like for like)"),
            "Case": name,
            "Result": figure_of(pair.subject),
            "Baseline": figure_of(pair.baseline),
            "Ratio": times(pair.ratio.value),
            "95% interval": interval(pair.ratio),
            "Verdict": pair.ratio.verdict(context.margin) if pair.ratio.low else "",
        }
        for name, (one, pair) in zip(names, points, strict=True)
    ]
    rows = [row for one in mine for row in one.rows]
    what = name_of(benchmark) + shared([pair.subject for _, pair in points], context, unsaid)
    what = name_of(benchmark) if "system" in kinds else what
    caption = f"{what}: ratios of speed; above 1 is faster than the baseline."
    if len(points) < len(mine):
        caption += f" Of {len(mine):,} comparisons, the {len(points)} with the widest gaps."
    ratios = table(caption, records, rows, "Result")
    several = len({one.subject for one in mine if one.kind != "device"}) > 1
    relative = [
        RatioBar(
            ": ".join(filter(None, [one.subject * several, name])) or one.subject,
            pair.ratio,
            _group(one, context),
            one.like_for_like,
        )
        for name, (one, pair) in zip(names, points, strict=True)
        if one.kind != "device" and len(one.pairs) > 1
    ]
    if not 2 < len(relative) <= _MOST_BARS:
        return [*prose(findings, ratios, " gives the ratios."), ratios]
    caption = (
        f"{capital(name_of(benchmark))} relative to the baseline, with 95% intervals where known."
    )
    figure = Figure(caption, partial(ratio_figure, relative, context.margin), rows)
    return [*prose(findings, figure, " and ", ratios, " give the ratios."), figure, ratios]


def benchmark_contrasts(benchmark: str, evaluation: Evaluation) -> list[Block]:
    """A paragraph for each setting that was changed. Sets of GPUs also get their bars."""
    context, blocks = evaluation.context, list[Block]()
    changed = (one for one in _of(benchmark, evaluation) if one.kind not in _CAPTIONS)
    for kind, alike in grouped(changed, lambda one: one.kind).items():
        findings = [comparison_finding(one, context) for one in alike[:_MOST_CONTRASTS]]
        if kind != "gpu_set":
            blocks += prose(findings)
            continue
        firsts = [one.pairs[-1].subject for one in alike[:_MOST_BARS]]
        cases = case_names(firsts, (*WHERE, "gpu_set", "gpus"))
        bars = [
            RatioBar(
                ", ".join(filter(None, [set_name(row, context), case])),
                one.pairs[-1].ratio,
                f"over {set_name(one.pairs[-1].baseline, context)}",
            )
            for one, row, case in zip(alike, firsts, cases, strict=False)
        ]
        caption = f"{capital(name_of(benchmark))} on different sets of as many GPUs."
        rows = [row for one in alike for row in one.rows]
        figure = Figure(caption, partial(ratio_figure, bars, context.margin), rows)
        blocks += [*prose(findings, figure, " compares the sets of GPUs."), figure]
    return blocks


def closing_blocks(evaluation: Evaluation) -> list[Block]:
    context, blocks = evaluation.context, list[Block]()
    tuned = (one for one in evaluation.sweeps if one.has_best and "bytes" not in one.axes)
    lesser = {row.key for one in tuned for row in one.rows} - {row.key for row in evaluation.peaks}
    by_kind = grouped(evaluation.comparisons, lambda one: one.kind)
    for kind in (kind for kind in ("system", "device", "variant") if kind in by_kind):
        every = by_kind[kind]
        if kind == "variant" and len({one.pairs[0].subject.benchmark for one in every}) == 1:
            name = name_of(every[0].pairs[0].subject.benchmark)
            blocks.append(line(f"Only the section on {name} compares variants."))
            continue
        at_best = [one for one in every if one.pairs[-1].subject.key not in lesser]
        shown = _spread_over_benchmarks(at_best or every, context)
        bars = [
            RatioBar(
                _name(one, context), one.pairs[-1].ratio, _group(one, context), one.like_for_like
            )
            for one in shown
        ]
        caption = f"{capital(_CAPTIONS[kind])}, across the benchmarks"
        caption += ", each at its largest scale." if any(one.axes for one in shown) else "."
        if any(bar.ratio.low for bar in bars):
            caption += " Whiskers are 95% intervals."
        if len(shown) < len(every):
            caption += f" {len(shown)} of {len(every):,} comparisons are drawn."
        rows = [row for one in shown for row in (one.pairs[-1].subject, one.pairs[-1].baseline)]
        figure = Figure(caption, partial(ratio_figure, bars, context.margin), rows)
        overall = {"system": "overall", "variant": "overall-variant"}.get(kind)
        findings = [one for one in evaluation.findings if one.kind == overall]
        lead = f" sets {_CAPTIONS[kind]}."
        blocks += [*prose(findings, figure, lead), figure]
    blocks += _speedups(evaluation)
    return blocks or [
        line("Nothing to compare: no case has results on two systems, devices or variants.")
    ]


def _speedups(evaluation: Evaluation) -> list[Block]:
    """Each benchmark on its most GPUs, or else nodes, against the ideal."""
    context = evaluation.context
    axis = "gpus" if any(one.axis == "gpus" for one in evaluation.scaling) else "nodes"
    series = [one for one in evaluation.scaling if one.axis == axis][:_MOST_BARS]
    if len({one.rows[0].benchmark for one in series}) < 2:
        return []
    spans = {
        id(one): f"{digits(one.points[0].count)} to {counted(one.points[-1].count, axis)}"
        for one in series
    }
    span = set(spans.values())
    bars = []
    for benchmark, alike in grouped(series, lambda one: one.rows[0].benchmark).items():
        cases = full_names([one.rows[-1] for one in alike], context, (*WHERE, *COUNTS))
        for one, case in zip(alike, cases, strict=True):
            parts = [capital(name_of(benchmark)), case, spans[id(one)] * (len(span) > 1)]
            gain, ideal = one.points[-1].speedup, one.points[-1].count / one.points[0].count
            kind = "weak scaling" if one.weak else "strong scaling"
            name = ", ".join(filter(None, parts))
            bars.append(Bar(name, round(gain.value, 2), gain.low, gain.high, ideal, kind))
    where = f"from {span.pop()}" if len(span) == 1 else f"on the most {plural(axis)}"
    caption = f"Speed-up {where}, and in brackets the efficiency."
    rows = [row for one in series for row in (one.rows[0], one.rows[-1])]
    figure = Figure(caption, partial(bar_figure, {"Speed-up": bars}, "ideal"), rows)
    return [*prose([], figure, " gathers the speed-ups."), figure]


def _of(benchmark: str, evaluation: Evaluation) -> list[Comparison]:
    return [one for one in evaluation.comparisons if one.pairs[0].subject.benchmark == benchmark]


def _widest(
    points: list[tuple[Comparison, Pair]], context: Context
) -> list[tuple[Comparison, Pair]]:
    """As many as fit, shared among the pairs of sides."""
    sides = grouped(points, lambda point: _group(point[0], context)).values()
    each = max(1, _MOST_BARS // len(sides))
    return [
        point
        for alike in sides
        for point in sorted(alike, key=lambda one: -abs(math.log(one[1].ratio.value)))[:each]
    ]


def _condensed(findings: list[Finding], mine: list[Comparison], context: Context) -> list[Finding]:
    """Beside a table of every ratio: the tallies, and of each pair of sides its largest gap."""
    tallies = list(variant_tallies(mine, context))
    telling = (one for one in findings if one.data["verdict"] != "equivalent")
    by_sides = grouped(telling, lambda one: (one.data["subject"], one.data["baseline"])).values()

    def gap(finding: Finding) -> float:
        return max(abs(math.log(point["ratio"])) for point in finding.data["points"])

    if len(by_sides) > 2:
        tallied = {one.data["subject"] for one in tallies}
        untold = (alike for alike in by_sides if alike[0].data["subject"] not in tallied)
        return tallies + [max(alike, key=gap) for alike in untold]
    return tallies + [one for alike in by_sides for one in sorted(alike, key=gap, reverse=True)[:2]]


def _thinned(pairs: list[Pair]) -> list[Pair]:
    """Evenly through a long sweep, keeping its last point."""
    return pairs[::-1][:: 1 + (len(pairs) - 1) // _MOST_POINTS][::-1]


def _sides(comparison: Comparison) -> str:
    ours, theirs = comparison.subject, comparison.baseline
    return "GPU over CPU" if (ours, theirs) == ("the GPU", "the CPU") else f"{ours} over {theirs}"


def _group(comparison: Comparison, context: Context) -> str:
    group = context.group(comparison.pairs[-1].subject) if comparison.kind == "system" else None
    if group:
        return f"{context.choices.group_by} = {group}, over {comparison.baseline}"
    return _sides(comparison)


def _name(comparison: Comparison, context: Context) -> str:
    row = comparison.pairs[-1].subject
    name = ", ".join(
        filter(None, [case_of(comparison, context), point_of(row, comparison.axes[:1])])
    )
    two_systems = row.configuration != comparison.pairs[-1].baseline.configuration
    return (
        f"{name} on {context.name(row.configuration)}"
        if two_systems and len(context.configurations) > 2
        else name
    )


def _spread_over_benchmarks(comparisons: list[Comparison], context: Context) -> list[Comparison]:
    """As many as fit, taking turns among benchmarks and subjects."""
    queues = grouped(comparisons, lambda one: (one.pairs[0].subject.benchmark, one.subject))
    turns = [(turn, one) for queue in queues.values() for turn, one in enumerate(queue)]
    chosen = [one for _, one in sorted(turns, key=lambda pair: pair[0])[:_MOST_BARS]]
    kept = set(map(id, chosen))
    cases = grouped(
        (one for one in comparisons if id(one) in kept), lambda one: case_of(one, context)
    )
    return [
        one
        for alike in cases.values()
        for one in sorted(alike, key=lambda one: _group(one, context))
    ]
