"""The ratios within one benchmark as tables and curves, and the tally of each variant."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.comparisons import Comparison, variant_of
from shakedown.analysis.dimensions import (
    ENDS,
    WHERE,
    chunks,
    grouped,
    number,
    thinned,
    uses_all_gpus,
)
from shakedown.analysis.pairs import Pair
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, digits, listing, plural, times
from shakedown.document import plots
from shakedown.document.blocks import (
    MAX_FIGURES,
    WHISKERS,
    Block,
    Figure,
    Table,
    Text,
    referring,
    table,
)
from shakedown.document.results import automatic, count_headings, program_name, value_text
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, describe
from shakedown.topics.comparisons import Compared, compared_names, imbalance, interval, ratio_label
from shakedown.topics.layout import case_names, main_counts, shared, with_all_gpus

KINDS = ("system", "device", "variant")
_MAX_ROWS = 24
_MAX_LISTED = 8  # points, beyond which counts become columns
_MAX_POINTS = 8
_LEVEL = 1.1  # a ratio of systems that varies less along its axis makes no picture
_Point = tuple[Comparison, Pair]
_MARKS = {"equivalent": "*", "inconclusive": "†"}


@dataclass(frozen=True, kw_only=True)
class VariantTally(Finding):
    """How a variant fared against its baseline, where several cases were compared."""

    kind: str = "overall-variant"
    priority = 70
    pairs: list[Pair]
    names_benchmarks: bool = True

    @property
    def variant(self) -> str:
        return variant_of(self.pairs[0].subject)

    @property
    def furthest(self) -> float:
        ratios = sorted(pair.ratio.value for pair in self.pairs)
        return max(ratios, key=lambda ratio: max(ratio, 1 / ratio))

    def interest(self) -> Interest:
        return Interest(self.priority, (len(self.rows),), [self.furthest], queue=self.kind)


def analyze(context: Analysis) -> Iterator[Finding]:
    return _tallies(context.comparisons)


def _tallies(comparisons: list[Comparison]) -> Iterator[VariantTally]:
    def sides(comparison: Comparison) -> Hashable:
        row = comparison.subject
        return variant_of(row), variant_of(comparison.baseline), row.configuration

    for group in grouped((each for each in comparisons if each.kind == "variant"), sides).values():
        if len(group) > 1:
            pairs = [pair for comparison in group for pair in comparison.pairs]
            yield VariantTally(rows=_rows(group), severity="notable", pairs=pairs)


@describe.register
def _describe_variant_tally(finding: VariantTally, context: Evaluation) -> Text:
    pairs, name, base = finding.pairs, finding.variant, variant_of(finding.pairs[0].baseline)
    names = listing(dict.fromkeys(program_name([pair.subject]) for pair in pairs), 4)
    scope = f" of {names}" if finding.names_benchmarks else ""
    scope += context.on_system(pairs[0].subject)
    verdicts, ratio = Counter(pair.verdict for pair in pairs), finding.furthest
    data = {"subject": name, "baseline": base, "verdicts": dict(verdicts), "ratio": ratio}
    if list(verdicts) == ["equivalent"]:
        every = "both" if len(pairs) == 2 else f"all {len(pairs)}"
        claim = f"{name} is equivalent to {base} within {digits(100 * context.margin)}%."
        return Text(claim, opening=f"In {every} cases{scope}", data=data)
    ratios = sorted(pair.ratio.value for pair in pairs)
    span = " to ".join(dict.fromkeys(map(times, (ratios[0], ratios[-1]))))
    tally = listing(
        f"{verdict} in {'all' if count == len(pairs) else count}"
        for verdict, count in verdicts.most_common()
    )
    claim = f"Over {len(pairs)} cases{scope}, {name} runs at {span} the speed of {base}"
    is_tested = any(pair.ratio.low for pair in pairs)
    return Text(f"{claim}: {tally}." if is_tested else f"{claim}.", data=data)


def ratio_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    findings = [
        each for each in context.found(Compared, benchmark) if each.comparison.kind in KINDS
    ]
    mine = [finding.comparison for finding in findings]
    if len(mine) > _MAX_ROWS:
        mine = context.at_best(mine)
    points = sum(len(thinned(comparison.pairs, _MAX_POINTS)) for comparison in mine)
    if points < 3:
        return context.prose(findings)
    is_long = len(findings) > 5 or sum(map(_is_equivalent, findings)) > 2
    sentences = _condensed(findings, mine, context) if is_long else findings
    crowded = len(mine) > _MAX_ROWS
    by_count = points > _MAX_LISTED
    by_axis = grouped(mine, lambda c: (_count_of(c) if by_count else "", c.kind if crowded else ""))
    tables = [
        _by_count(group, axis, context) if axis else _listed(group, context)
        for (axis, _), group in by_axis.items()
    ]
    figures = _figures(mine, context)
    lead = referring(tables, "give", " the ratios")
    lead += [", which ", *referring(figures, "draw")] if figures else []
    return [*context.prose(sentences, *lead, "."), *figures, *tables]


def _count_of(comparison: Comparison) -> str:
    """The count that tells the comparison's points apart, or "" if none does."""
    pairs, axis = comparison.pairs, next(iter(comparison.axes), "")
    distinct = len({number(pair.subject, axis) for pair in pairs}) == len(pairs) > 1
    return axis if axis in COUNTS and distinct else ""


def _described(points: list[_Point], context: Evaluation, *without: str) -> tuple[str, list[str]]:
    """What the points share, and what tells each from the others, apart from its two sides."""
    omitted = {*WHERE, *ENDS, "meter", context.options.group_by or "", *without}
    if len(kinds := {comparison.kind for comparison, _ in points}) == 1:
        omitted |= kinds
    rows = [
        pair.as_asked("variant") if comparison.kind == "variant" else pair.as_asked()
        for comparison, pair in points
    ]
    omitted |= set.intersection(*map(automatic, rows))
    systems = len({row.configuration for row in rows}) > 1
    names = [
        (name + (context.on(row) if systems and comparison.kind != "system" else "")).strip()
        for name, row, (comparison, _) in zip(
            case_names(rows, omitted, defaults=False), rows, points, strict=True
        )
    ]
    on_one = kinds.isdisjoint(["system"])
    return program_name(rows) + shared(rows, context, omitted, named=on_one), names


def _comparison_cell(comparison: Comparison, context: Evaluation) -> str:
    caveat = "" if comparison.like_for_like else " (not like for like)"
    return ratio_label(comparison, context) + caveat


def _rows(comparisons: list[Comparison]) -> list[Result]:
    return [row for comparison in comparisons for row in comparison.rows]


def _listed(comparisons: list[Comparison], context: Evaluation) -> Table:
    points = [(each, pair) for each in comparisons for pair in thinned(each.pairs, _MAX_POINTS)]
    if len(points) > _MAX_ROWS:
        points = _widest([(comparison, comparison.quoted) for comparison in comparisons], context)
    what, names = _described(points, context)
    records = [
        {
            "Comparison": _comparison_cell(comparison, context),
            "Case": name + (f" ({imbalance(pair)})" if pair.unequal_counts else ""),
            "Result": value_text(pair.subject),
            "Baseline": value_text(pair.baseline),
            "Ratio": times(pair.ratio.value),
            "95% interval": interval(pair.ratio),
            "Verdict": pair.verdict if pair.ratio.low else "",
        }
        for name, (comparison, pair) in zip(names, points, strict=True)
    ]
    caption = f"{what}: ratios of speed; above 1 is faster than the baseline."
    if len(points) < len(comparisons):
        caption += f" Of {len(comparisons):,} comparisons, the {len(points)} with the widest gaps."
    return table(caption, records, _rows(comparisons), "Result")


def _by_count(comparisons: list[Comparison], axis: str, context: Evaluation) -> Table:
    what, names = _described_series(comparisons, context)
    pairs = [pair for comparison in comparisons for pair in comparison.pairs]
    counts = sorted({number(pair.subject, axis) or 0 for pair in pairs})
    headings = count_headings(main_counts(counts), axis)
    records = []
    for name, comparison in zip(names, comparisons, strict=True):
        cells = {number(pair.subject, axis): _marked(pair) for pair in comparison.pairs}
        record = {"Comparison": _comparison_cell(comparison, context), "Case": name}
        records.append(record | {title: cells.get(count, "") for count, title in headings.items()})
    caption = f"{what}: ratios of speed by the number of {plural(axis)}; above 1 is faster than"
    caption += " the baseline."
    shown = {pair.verdict for pair in pairs if number(pair.subject, axis) in headings}
    if used := [f"{sign} is {verdict}" for verdict, sign in _MARKS.items() if verdict in shown]:
        caption += f" {', and '.join(used)}."
    return table(caption, records, _rows(comparisons), next(iter(headings.values())))


def _marked(pair: Pair) -> str:
    return times(pair.ratio.value) + _MARKS.get(pair.verdict, "")


def _described_series(comparisons: list[Comparison], context: Evaluation) -> tuple[str, list[str]]:
    """What the series share and what tells them apart, such as whether they use all GPUs."""
    points = [(comparison, comparison.pairs[-1]) for comparison in comparisons]
    axes = {name for comparison in comparisons for name in comparison.axes}
    what, names = _described(points, context, *axes)
    every = [uses_all_gpus(pair.subject) for _, pair in points]
    what += ", with all of each node's GPUs" if all(every) and "nodes" in axes else ""
    return what, with_all_gpus(names, every)


def _figures(comparisons: list[Comparison], context: Evaluation) -> list[Figure]:
    """A panel for each case, and in it a line for each variant or system."""

    def is_drawn(comparison: Comparison) -> bool:
        ratios = [pair.ratio.value for pair in comparison.pairs]
        on_an_axis = _count_of(comparison) or (comparison.is_over_message_size and len(ratios) > 1)
        varies = comparison.kind == "variant" or max(ratios) > _LEVEL * min(ratios)
        return bool(on_an_axis) and comparison.kind != "device" and varies

    figures = []
    for kind, group in grouped(filter(is_drawn, comparisons), lambda each: each.kind).items():
        _, names = _described_series(group, context)
        if len(set(names)) > plots.MAX_PANELS:  # the table shows those that make no difference
            group[:] = list(filter(_has_a_gap, group)) or group
            _, names = _described_series(group, context)
        cases = grouped(zip(names, group, strict=True), lambda named: named[0]).values()
        for some in chunks(list(cases), plots.MAX_PANELS):
            shown = [comparison for case in some for _, comparison in case[: plots.MAX_LINES]]
            what, titles = _described_series(shown, context)
            order = _variant_order(shown, context) if kind == "variant" else []
            trends = [
                _trend(title, comparison, order, context)
                for title, comparison in zip(titles, shown, strict=True)
            ]
            caption = f"{what}: the {kind}s relative to their baseline; above 1 is faster."
            caption += WHISKERS if any(trend.intervals for trend in trends) else ""
            draw = partial(plots.relative_figure, trends, context.margin)
            figures.append(Figure(capital(caption), draw, _rows(shown)))
    return figures[:MAX_FIGURES]


def _has_a_gap(comparison: Comparison) -> bool:
    return any(pair.verdict in ("faster", "slower") for pair in comparison.pairs)


def _variant_order(comparisons: list[Comparison], context: Evaluation) -> list[str]:
    """The variants in the study's order, by which the other figures colour them too."""
    shown = {row.key for row in _rows(comparisons)}
    return list(dict.fromkeys(variant_of(r) for r in context.dataset.results if r.key in shown))


def _trend(
    panel: str, comparison: Comparison, order: list[str], context: Evaluation
) -> "plots.Trend":
    axis = comparison.axes[0]
    ratios = {number(pair.subject, axis) or 1: pair.ratio for pair in comparison.pairs}
    values = {x: ratio.value for x, ratio in sorted(ratios.items())}
    intervals = {x: (r.low, r.high) for x, r in ratios.items() if r.low and r.high}
    position = order.index(variant_of(comparison.subject)) if order else None
    name = _comparison_cell(comparison, context)
    return plots.Trend(panel, name, axis, values, intervals, position)


def _gap(pair: Pair) -> float:
    return abs(math.log(pair.ratio.value))


def _widest(points: list[_Point], context: Evaluation) -> list[_Point]:
    """The points with the widest gaps, as many as fit, shared among the pairs of sides."""
    if len(points) <= _MAX_ROWS:
        return points
    sides = grouped(points, lambda point: ratio_label(point[0], context)).values()
    each = max(1, _MAX_ROWS // len(sides))
    return [
        point
        for group in sides
        for point in sorted(group, key=lambda point: -_gap(point[1]))[:each]
    ]


def _is_equivalent(finding: Compared) -> bool:
    return all(pair.verdict == "equivalent" for pair in finding.comparison.pairs)


def _condensed(
    findings: list[Compared], shown: list[Comparison], context: Evaluation
) -> Sequence[Finding]:
    """The findings beside a table of every ratio: tallies, and each two sides' largest gap."""
    tallies = [replace(tally, names_benchmarks=False) for tally in _tallies(shown)]

    def gap(finding: Compared) -> float:
        return max(map(_gap, finding.comparison.pairs))

    # That a variant costs nothing is a result, which a tally or its own finding must give.
    needed = (
        finding
        for finding in findings
        if not _is_equivalent(finding)
        or (finding.comparison.kind == "variant" and not is_tallied(finding, tallies))
    )
    by_names = grouped(needed, lambda each: compared_names(each.comparison, context)).values()
    if len(by_names) > 2:
        untallied = (group for group in by_names if not is_tallied(group[0], tallies))
        return [*tallies, *(max(group, key=gap) for group in untallied)]
    widest = (sorted(group, key=gap, reverse=True)[:2] for group in by_names)
    return [*tallies, *(finding for group in widest for finding in group)]


def is_tallied(finding: Compared, tallies: list[VariantTally]) -> bool:
    """Whether it compares a variant that one of the tallies sums up."""
    comparison, variants = finding.comparison, {tally.variant for tally in tallies}
    return comparison.kind == "variant" and variant_of(comparison.subject) in variants


TOPIC = Topic(110, analyze, ratio_blocks)
