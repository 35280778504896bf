"""Results over a message size, a problem size or a tuning parameter, and their best point."""

from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import (
    COUNTS,
    DATASET_SIZES,
    PLACES,
    SIZES,
    along,
    depends_on_size,
    grouped,
    number,
    speed,
)
from shakedown.analysis.finding import Finding
from shakedown.analysis.ratios import ratio_of
from shakedown.analysis.wording import capital, figure_of, setting, size, subject, times
from shakedown.dataset import Result

# How long a run was, and which part of a log it is: neither has a best value.
_NOT_CHOICES = ("steps", "end_time", "stage", "seconds")


@dataclass(frozen=True)
class Sweep:
    axes: list[str]  # the one with the most values first
    rows: list[Result]  # in the order of the first axis

    @property
    def asked(self) -> set[str]:
        """Without the axes that only follow from others, as an automatic N does from NB."""
        return {n for n in self.axes if len({row.params.get(n) for row in self.rows}) > 1}

    @property
    def best(self) -> Result:
        if self.rows[0].unit == "us" and self.axes == ["bytes"]:
            return self.rows[0]  # latency is quoted at the smallest size
        return max(self.rows, key=speed)

    @property
    def has_best(self) -> bool:
        """The smallest problem is always the quickest, and no dataset is better than another."""
        first = self.rows[0]
        if not set(self.axes).isdisjoint(DATASET_SIZES):
            return False
        return first.unit == "us" or not (depends_on_size(first) and set(self.axes) & set(SIZES))


def sweeps_of(results: list[Result], context: Context) -> list[Sweep]:
    found = []
    for rows in grouped(results, lambda row: (row.benchmark, row.metric)).values():
        names = {name for row in rows for name in row.params if number(row, name) is not None}
        names -= {*COUNTS, *PLACES, *_NOT_CHOICES, context.choices.group_by}
        for family in along(rows, {*names, "host", "gpu", "node", "core"}):
            values = {name: {number(row, name) for row in family} for name in sorted(names)}
            axes = [name for name, seen in values.items() if len(seen) > 1 and None not in seen]
            if axes:
                axes.sort(key=lambda name: -len(values[name]))
                family.sort(key=lambda row: number(row, axes[0]) or 0)
                found.append(Sweep(axes, family))
    return found


def peaks(results: list[Result], sweeps: list[Sweep]) -> list[Result]:
    """The results, with each sweep down to its best point."""
    lesser = set()
    for sweep in sweeps:
        if sweep.has_best:
            best = sweep.best
            lesser |= {row.key for row in sweep.rows if row is not best}
    return [row for row in results if row.key not in lesser]


def sweep_findings(sweep: Sweep, context: Context) -> Iterator[Finding]:
    best, first, last = sweep.best, sweep.rows[0], sweep.rows[-1]
    what = subject(best, {*sweep.axes, "gpu", "core", "host", "node"}) + context.on(best)

    def at(row: Result) -> str:
        return ", ".join(setting(name, row.settings[name]) for name in sweep.axes)

    more, tied = "", []
    if best.unit == "us" or not sweep.has_best:
        text = (
            f"{what} goes from {figure_of(first)} at {at(first)} to {figure_of(last)} at "
            f"{at(last)}."
        )
    elif sweep.axes == ["bytes"]:
        half = next(row for row in sweep.rows if speed(row) >= speed(best) / 2)
        text = f"{what} peaks at {figure_of(best)} with {at(best)}"
        rise = f", and passes half of that by {size(_bytes(half))}"
        text += rise * (half is not first and half is not best) + "."
    else:
        worst = min(sweep.rows, key=speed)
        text = (
            f"The best of {len(set(map(at, sweep.rows)))} settings for {what} is {at(best)}, with "
            f"{figure_of(best)}: {times(speed(best) / speed(worst))} the worst ({at(worst)})."
        )
        tied = [
            row
            for row in sweep.rows
            if at(row) != at(best) and ratio_of(row, best).verdict(context.margin) != "slower"
        ]
        if tied and best.n > 1:
            more = f"The launches do not separate it from {at(max(tied, key=speed))}."
    yield Finding.about(
        sweep.rows,
        "sweep",
        capital(text),
        "notable" if sweep.has_best and not set(sweep.axes) <= set(SIZES) else "detail",
        more=more,
        axes=sweep.axes,
        best={name: best.settings[name] for name in sweep.axes} if sweep.has_best else None,
        runner_up=at(max(tied, key=speed)) if more else None,
        value=best.value if sweep.has_best else None,
    )


def _bytes(row: Result) -> float:
    return number(row, "bytes") or 0
