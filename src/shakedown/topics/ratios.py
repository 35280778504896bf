"""The ratios within one benchmark as tables and curves, and the tally of each variant."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.comparisons import Comparison, variant_of
from shakedown.analysis.dimensions import (
    ENDS,
    WHERE,
    grouped,
    number,
    thinned,
    uses_all_gpus,
)
from shakedown.analysis.evidence import disturbance
from shakedown.analysis.pairs import Pair
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, digits, listing, plural, times
from shakedown.document.blocks import (
    Block,
    Figure,
    Table,
    Text,
    table,
)
from shakedown.document.charts import Axis, Chart, Line, Lines, Mark, Panels, Point
from shakedown.document.results import (
    automatic,
    count_headings,
    program_name,
    value_text,
    variant_name,
)
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.comparisons import compared_names, imbalance, interval, ratio_label
from shakedown.topics.layout import case_names, drawn_note, main_counts, shared, with_all_gpus

KINDS = ("system", "device", "variant")
_MAX_ROWS = 24
_MAX_LISTED = 8  # points, beyond which counts become columns
_MAX_POINTS = 8
_MAX_PANELS, _MAX_LINES = 6, 7
_LEVEL = 1.1  # a ratio that varies less along its axis makes no picture
_Point = tuple[Comparison, Pair]
_MARKS = {"equivalent": "*", "inconclusive": "†"}


@dataclass(frozen=True, kw_only=True)
class VariantTally(Finding):
    """How a variant fared against its baseline, where several cases were compared."""

    kind: str = "overall-variant"
    pairs: list[Pair]

    @property
    def variant(self) -> str:
        return variant_of(self.pairs[0].subject)

    @property
    def furthest(self) -> float:
        ratios = sorted(pair.ratio.value for pair in self.pairs)
        return max(ratios, key=lambda ratio: max(ratio, 1 / ratio))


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
    scope = f" of {names}{context.on_system(pairs[0].subject)}"
    verdicts, ratio = Counter(pair.verdict for pair in pairs), finding.furthest
    data = {"subject": name, "baseline": base, "verdicts": dict(verdicts), "ratio": ratio}
    name, base = variant_name(pairs[0].subject), variant_name(pairs[0].baseline)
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
    mine = [each for each in context.comparisons_of(benchmark) if each.kind in KINDS]
    if len(mine) > _MAX_ROWS:
        mine = context.at_best(mine)
    points = sum(len(thinned(comparison.pairs, _MAX_POINTS)) for comparison in mine)
    crowded = len(mine) > _MAX_ROWS
    by_count = points > _MAX_LISTED
    by_axis = grouped(mine, lambda c: (_count_of(c) if by_count else "", c.kind if crowded else ""))
    tables = [
        _by_count(group, axis, context) if axis else _listed(group, context)
        for (axis, _), group in by_axis.items()
    ]
    return [*_figures(mine, context), *tables]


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
    if comparison.kind == "variant":
        return " against ".join(_sides(comparison, context)) + caveat
    return ratio_label(comparison, context) + caveat


def _rows(comparisons: list[Comparison]) -> list[Result]:
    return [row for comparison in comparisons for row in comparison.rows]


def _verdict(pair: Pair) -> str:
    if flag := disturbance(pair.subject) or disturbance(pair.baseline):
        return f"not judged [{flag}]"
    return pair.verdict if pair.ratio.low else ""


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
            "Verdict": _verdict(pair),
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
    """For variants and for systems: a panel for each case whose ratios change as the job grows."""

    def is_drawn(comparison: Comparison) -> bool:
        ratios = [pair.ratio.value for pair in comparison.pairs]
        varies = len(ratios) > 2 and max(ratios) > _LEVEL * min(ratios)
        return varies and bool(_count_of(comparison)) and comparison.kind != "device"

    figures = []
    drawn = grouped(filter(is_drawn, comparisons), lambda each: (each.kind, _count_of(each)))
    for (kind, axis), group in drawn.items():
        _, names = _described_series(group, context)
        cases = grouped(zip(names, group, strict=True), lambda named: named[0]).values()
        shown = [each for case in list(cases)[:_MAX_PANELS] for _, each in case[:_MAX_LINES]]
        what, titles = _described_series(shown, context)
        caption = f"{what}: the {kind}s relative to their baseline; above 1 is faster."
        caption += drawn_note(len(shown), len(group), "comparisons")
        draw = partial(_relative, list(zip(titles, shown, strict=True)), axis, context)
        figures.append(Figure(capital(caption), draw, _rows(shown)))
    return figures


def _relative(titled: list[tuple[str, Comparison]], axis: str, context: Evaluation) -> Chart:
    def line(comparison: Comparison) -> Line:
        points = [Point(number(p.subject, axis) or 1, p.ratio.value) for p in comparison.pairs]
        is_system = comparison.kind == "system" and not comparison.is_within_a_system
        system = context.name(comparison.subject.configuration) if is_system else None
        return Line(system or _sides(comparison, context)[0], points, system)

    def panel(own: list[Comparison]) -> Lines:
        base = listing(dict.fromkeys(_sides(comparison, context)[1] for comparison in own))
        x, y = Axis(capital(plural(axis)), "counts"), Axis("Relative speed")
        return Lines(x, y, list(map(line, own)), [Mark(1, base, "y")])

    by_title = grouped(titled, lambda named: named[0])
    charts = {title: panel([each for _, each in own]) for title, own in by_title.items()}
    return Panels(charts) if len(charts) > 1 else next(iter(charts.values()))


def _sides(comparison: Comparison, context: Evaluation) -> tuple[str, str]:
    if comparison.kind == "variant":
        return variant_name(comparison.subject), variant_name(comparison.baseline)
    return compared_names(comparison, context)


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


TOPIC = Topic(110, analyze, ratio_blocks)
