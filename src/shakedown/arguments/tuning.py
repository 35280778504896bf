"""The settings that change a code's speed: block sizes, batches and precision."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.dimensions import grouped, number, speed, thinned
from shakedown.arguments.attained import attained, is_quotable, reference_result
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.rate_words import (
    MAX_BARS,
    bar_label,
    code_name,
    rate,
    rate_bars,
    sentence,
    sentences,
    setting_words,
)
from shakedown.core.wording import capital, counted, joined, listing, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.rankings import span
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.sweeps import SweepResult

_MATTERS = 1.05


@dataclass(frozen=True)
class _Choice:
    """Cases that differ only in these parameters."""

    names: tuple[str, ...]
    rows: list[Result]
    runner_up: Result | None = None  # if the launches do not separate it from the best

    @property
    def best(self) -> Result:
        return max(self.rows, key=speed)

    @property
    def worst(self) -> Result:
        return min(self.rows, key=speed)

    @property
    def gain(self) -> float:
        return speed(self.best) / speed(self.worst)

    def at(self, row: Result) -> str:
        return joined(*(setting_words(row, name) for name in self.names if name in row.settings))


def _choices(context: Evaluation) -> Iterator[_Choice]:
    for finding in context.found(SweepResult):
        if finding.sweep.is_tuning:
            asked = [name for name in finding.sweep.axes if name in finding.sweep.asked]
            yield _Choice(tuple(asked), finding.rows, finding.runner_up)
    for comparison in context.at_best([c for c in context.comparisons if c.switch == "precision"]):
        pair = comparison.pairs[0]
        yield _Choice(("precision",), [pair.subject, pair.baseline])


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    usable = (
        one
        for one in _choices(context)
        # A language model's precision has an argument of its own.
        if not (one.names == ("precision",) and "job_share" in one.best.definition.topics)
        and all(is_quotable(row, context) for row in one.rows)
        and one.gain >= _MATTERS
        and one.runner_up is not one.worst  # or the launches show no gain at all
    )
    kinds = grouped(
        usable, lambda one: (one.best.benchmark, one.best.params.get("device"), one.names)
    )
    found = [max(own, key=lambda one: one.gain) for own in kinds.values()]
    if not (found := sorted(found, key=lambda one: -one.gain)[:MAX_BARS]):
        return
    first = found[0]
    name = _name(first, context)
    tie = first.runner_up and f"the launches do not separate it from {first.at(first.runner_up)}"
    nodes = number(first.best, "nodes") or 1
    where = f"on {counted(nodes, 'nodes')} " if nodes > 1 else ""
    is_version = first.names == ("program_version",)
    others = [
        f"{times(one.gain)} for {_name(one, context)} with {one.at(one.best)}" for one in found[1:3]
    ]
    best, worst = first.at(first.best), first.at(first.worst)
    # Of the cases in which this was tried, it is the one that gains most.
    gains = {times(one.gain) for own in kinds.values() if first in own for one in own}
    gain = f"{'up to ' if len(gains) > 1 else ''}{times(first.gain)}"
    # The evidence ends on the other settings, whose causes were not looked for.
    unexplained = f"No second measurement shows why {name} gains with {best}." if others else None
    yield Argument(
        name="tuning",
        section=first.best.benchmark,
        claim=f"{capital(name)} runs {gain} as fast with {best} as with {worst}"
        if len(first.names) == 1
        else f"The right settings make {name} {gain} as fast as the worst",
        exhibit=_figure(found, context),
        evidence=sentences(
            sentence(
                f"{where}the result is {rate(first.best)} with {best}, and "
                f"{rate(first.worst)} with {worst}",
                tie or "",
            ),
            sentence(f"other settings gain {listing(others)}" if others else ""),
        ),
        cause=_cause(first, context) or unexplained,
        action="Start from these settings, and check that a lower precision is accurate enough."
        if any("precision" in one.names for one in found)
        else "Compare machines with one version of the program."
        if is_version
        else "Start from these settings, and sweep them again when the problem changes.",
        weight=0.45,
        summary=f"{'The version changes' if is_version else 'Settings change'} the speed of {name} "
        f"by up to {times(first.gain)}.",
        advice=f"Run {name} with {best}"
        + (", if that is accurate enough." if "precision" in first.names else "."),
    )


def _code(choice: _Choice, context: Evaluation) -> str:
    is_on_cpus = choice.best.params.get("device") == "cpu" and "gpu" in _devices(context)
    return code_name(choice.best, context) + (" (CPU)" if is_on_cpus else "")


def _devices(context: Evaluation) -> set[object]:
    return {row.params.get("device") for row in context.best}


def _name(choice: _Choice, context: Evaluation) -> str:
    return _code(choice, context) + context.on_system(choice.best)


def _cause(choice: _Choice, context: Evaluation) -> str | None:
    if choice.names != ("precision",):
        return None
    fast, slow = (
        reference_result(one, "matrix_product", context, one.precision)
        for one in (attained(choice.best, context), attained(choice.worst, context))
    )
    if not (fast and slow and fast.value > slow.value):
        return None
    return (
        f"{capital(_name(choice, context))} likely gains because matrix products alone are "
        f"{times(fast.value / slow.value)} as fast in {choice.at(choice.best)}."
    )


def _figure(found: list[_Choice], context: Evaluation) -> Figure:
    if len(found) == 1:
        [one] = found
        rows = thinned(sorted(one.rows, key=speed), MAX_BARS)
        rank = "better of the two" if len(one.rows) == 2 else f"best of the {len(one.rows)}"
        caption = f"{capital(one.at(one.best))} is the {rank} that were tried."
        return Figure(
            caption, partial(rate_bars, [(one.at(row), row) for row in rows], context), rows
        )
    bests = [one.best for one in found]
    bars = [
        Bar(
            bar_label(one.best, bests, context, _code(one, context), one.at(one.best)),
            one.gain,
            times(one.gain),
            context.name(one.best.configuration),
        )
        for one in found
    ]
    chart = Bars("Speed over that of the worst setting", bars, [Mark(1, "worst setting")])
    caption = (
        f"The best setting is {span([one.gain for one in found])} as fast as the worst. Each bar "
        "is the case that gains most."
    )
    caption += " Another system may gain as much." if len(context.configurations) > 1 else ""
    return Figure(caption, lambda: chart, [row for one in found for row in (one.best, one.worst)])
