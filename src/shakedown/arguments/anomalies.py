"""Results that should not be taken at their word: erratic scaling, and very wide intervals."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.dimensions import (
    PROBLEM_SIZES,
    dataset_size,
    names_in,
    number,
    speed,
    value_of,
)
from shakedown.analysis.scaling import Point, Series, leading_series
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import MAX_LINES, amount, is_judged, job_label
from shakedown.arguments.scaling import judged_parts, series_label
from shakedown.core.wording import capital, counted, digits, listing, percent, plural, times
from shakedown.document import charts
from shakedown.document.blocks import Figure, table
from shakedown.document.results import metric_name
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.layout import distinct
from shakedown.topics.scaling import is_imprecise

_SUPERLINEAR = 1.1  # of efficiency; less is common, where a larger problem suits the device better
_MAX_LISTED = 5


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    judged = [one for one in judged_parts(context) if one.has_ideal]
    # A variant that is held back on purpose may well jump where its limit stops applying.
    plain = [one for one in judged if "variant" not in one.last.row.params]
    chosen = {id(one): one for one in (*plain, *leading_series(judged))}.values()
    if odd := [one for one in chosen if one.jump or _superlinear(one)]:
        yield _irregular(sorted(odd, key=_oddness, reverse=True), context)
    quoted = {
        row.key: row for row in (*context.best, *(r for s in context.scaling for r in s.rows))
    }
    if wide := [row for row in quoted.values() if is_imprecise(row) and is_judged([row], context)]:
        yield _imprecise(sorted(wide, key=_scatter, reverse=True), context)


def _superlinear(series: Series) -> Point | None:
    above = (point for point in series.points if point.surely_above(_SUPERLINEAR))
    return max(above, key=lambda point: point.efficiency, default=None)


def _oddness(series: Series) -> tuple[bool, float]:
    """More devices that are slower, and then faster again, come first."""
    shares = [point.efficiency for point in series.points]
    rises = (after / min(shares[: at + 1]) for at, after in enumerate(shares[1:]))
    return bool(series.slower), max(rises)


def _gains(series: Series) -> str:
    """Such as "0.73× on 2 GPUs and 2.16× on 4"."""
    points = series.points[1:]
    if len(points) > 4:
        marked = [*(series.jump or ()), _superlinear(series), series.last]
        points = [point for point in points if any(point is one for one in marked)]
    gains = [f"{times(point.speedup.value)} on {digits(point.count)}" for point in points]
    gains[0] += f" {plural(series.axis, points[0].count)}"
    return listing(gains)


def _start(series: Series) -> str:
    return counted(series.points[0].count, series.axis)


def _irregular(odd: list[Series], context: Evaluation) -> Argument:
    first = odd[0]
    label, noun = series_label(first, odd, context), plural(first.axis)
    peak, jump = _superlinear(first), first.jump
    if jump and (step := first.slower):
        does = f"is slower on {counted(step[1].count, first.axis)} than on {digits(step[0].count)}"
    elif peak and not (jump and jump[0].efficiency < 1):
        does = f"gains more than its {noun} can explain"
    else:
        does = f"scales erratically over {noun}"
    others = [series_label(one, odd, context) for one in odd[1:]]
    evidence = f"Against {_start(first)}, its speed is {_gains(first)}."
    if others:
        evidence += f" Efficiency also rises in {listing(dict.fromkeys(others), 3)}."
    before, after = jump or (first.points[0], peak or first.last)
    caption = (
        f"Efficiency should fall as a job grows, but it rises from {percent(before.efficiency)} on "
        f"{counted(before.count, first.axis)} to {percent(after.efficiency)} on "
        f"{digits(after.count)}."
    )
    shown = [one for one in odd if one.axis == first.axis][: MAX_LINES - 3]
    rows = [row for one in shown for row in one.rows]
    measure = f"Speed-up of {label} over {_start(first)}"
    made = Argument(
        name="irregular-scaling",
        section=first.last.row.benchmark,
        claim=f"{capital(label)} {does}",
        exhibit=Figure(caption, lambda: _efficiencies(shown, odd, context), rows),
        evidence=evidence,
        cause=_irregular_cause(first, before, after, context),
        action="Repeat the series, set up alike and several times at each size, before quoting it.",
        status="weak",
        weight=0.65,
        summary=f"{capital(label)} scales too irregularly to rely on: against {_start(first)}, "
        f"its speed is {_gains(first)}.",
        advice=f"Measure the scaling of {label} again before planning jobs by it.",
        scores=[Score(measure, _gains(first), "", "", "weak", "Irregular", first.rows)],
    )
    if any(one.jump for one in odd):
        return made
    # A smooth rise is common and may be real, but so is a first job that was held back.
    return replace(
        made,
        action=f"Check that the job on {_start(first)} had memory enough and was set up alike.",
        status="neutral",
        summary=f"{capital(label)} {does}, with {percent(after.efficiency)} of the ideal speed on "
        f"{counted(after.count, first.axis)}.",
        advice=f"Check the result of {label} on {_start(first)}, on which its speed-ups rest.",
        scores=[replace(made.scores[0], status="neutral", verdict="Above ideal")],
    )


def _efficiencies(shown: list[Series], odd: list[Series], context: Evaluation) -> charts.Lines:
    labels = distinct([series_label(one, odd, context) for one in shown])
    is_by_system = len({one.last.row.configuration for one in shown}) == len(shown)
    lines = [
        charts.Line(
            label,
            [charts.Point(point.count, 100 * point.efficiency) for point in series.points],
            context.name(series.last.row.configuration) if is_by_system else None,
            role="subject" if series is shown[0] else "measured",
        )
        for label, series in zip(labels, shown, strict=True)
    ]
    x, y = charts.Axis(capital(plural(shown[0].axis)), "counts"), charts.Axis("Efficiency (%)")
    return charts.Lines(x, y, lines, [charts.Mark(100, "ideal", "y")])


def _irregular_cause(
    series: Series, before: Point, after: Point, context: Evaluation
) -> str | None:
    causes = [_even_part(series, before, after, context)]
    ends = before.row, after.row
    counts = f"on {counted(before.count, series.axis)} and on {digits(after.count)}"
    for name in names_in(before.row, PROBLEM_SIZES):
        low, high = (number(row, name) for row in ends)
        if low and high and low != high:
            causes.append(
                f"The runs {counts} solved problems of different sizes, {digits(low, 6)} and "
                f"{digits(high, 6)}, which likely plays a part."
            )
    layouts = [_layout(row) for row in ends]
    if all(layouts) and len({number(row, "threads") for row in ends}) > 1:
        causes.append(
            f"The runs {counts} were set up differently, with {layouts[0]} against {layouts[1]}, "
            "which likely plays a part."
        )
    if not any(causes) and after.efficiency > 1 and not series.weak and dataset_size(after.row):
        return (
            "Each part of the problem likely comes to fit a cache; a larger problem would show it."
        )
    if before.row.n == 1:
        causes.append(f"The result on {counted(before.count, series.axis)} is of a single launch.")
    return " ".join([cause for cause in causes if cause][:2]) or None


def _layout(row: Result) -> str:
    ranks, threads = number(row, "ranks"), number(row, "threads")
    return (
        f"{counted(ranks, 'ranks')} of {counted(threads, 'threads')}" if ranks and threads else ""
    )


def _even_part(series: Series, before: Point, after: Point, context: Evaluation) -> str | None:
    """Another rate of the same runs that scales evenly, which places the trouble outside it."""
    by_metric = [
        {
            other.metric: other
            for other in context.dataset.described_by(point.row)
            if other.unit == point.row.unit and other.metric != point.row.metric and other.value
        }
        for point in (before, after)
    ]
    for metric in sorted(by_metric[0].keys() & by_metric[1].keys()):
        low, high = (rows[metric] for rows in by_metric)
        gain, whole = speed(high) / speed(low), speed(after.row) / speed(before.row)
        if low.better == "higher" and 0 < gain < 1.15 * after.count / before.count < whole:
            return (
                f"The jump likely lies outside the phase that its {metric_name(low)} times, "
                f"because that gains only {times(gain)} from {digits(before.count)} to "
                f"{counted(after.count, series.axis)}, where the whole gains {times(whole)}."
            )
    return None


def _scatter(row: Result) -> float:
    return (row.ci_high or 0) / value_of(row)


def _imprecise(wide: list[Result], context: Evaluation) -> Argument:
    def between(row: Result, values: list[float | None]) -> str:
        return " to ".join(
            amount(replace(row, value=value)) for value in values if value is not None
        )

    def launches(row: Result) -> str:
        return between(
            row, [min(row.launch_values, default=None), max(row.launch_values, default=None)]
        )

    def case(row: Result) -> str:
        """With its threads, where the same job also ran with others."""
        label, threads = job_label(row, context), number(row, "threads")
        rivals = (one for one in context.medians if number(one, "threads") not in (None, threads))
        alike = (one for one in rivals if one.configuration == row.configuration)
        if threads and any(job_label(one, context) == label for one in alike):
            label += f" with {counted(threads, 'threads')} a process"
        return capital(label)

    first, listed = wide[0], wide[:_MAX_LISTED]
    records = [
        {
            "Case": case(row),
            "Launches": str(row.n),
            "They gave": launches(row),
            "95% interval": between(row, [row.ci_low, row.ci_high]),
        }
        for row in listed
    ]
    caption = "Each interval is so wide that its result means little."
    caption += f" The widest {len(listed)} are listed." if len(listed) < len(wide) else ""
    is_one = len(wide) == 1
    return Argument(
        name="imprecise-results",
        section=first.benchmark,
        claim=f"{'One result is' if is_one else f'{len(wide):,} results are'} too uncertain to use",
        exhibit=None if is_one else table(caption, records, listed, "Launches"),
        evidence=f"{case(first)} is given as {amount(first)}, but its 95% interval reaches beyond "
        "twice that.",
        cause=f"The interval is so wide because it rests on {counted(first.n, 'launch')} "
        f"that disagree{f', from {launches(first)}' if first.launch_values else ''}.",
        action=f"Repeat {'it' if is_one else 'each'} at least five times, and check that the "
        "launches did the same work.",
        status="unknown",
        weight=0.35,
    )
