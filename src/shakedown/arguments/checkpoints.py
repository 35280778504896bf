"""How long a training job's checkpoint takes to write."""

import math
from collections.abc import Iterator
from functools import partial

from shakedown.analysis.dimensions import Tagged, grouped, number, value_of
from shakedown.arguments.attained import is_quotable
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import bar_label, rate, sentence, sentences, span
from shakedown.core.wording import capital, counted, duration, size, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.job_share import JobShare

_TOLERABLE = 0.02  # of a job's time


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    trained = {finding.rows[0].configuration for finding in context.found(JobShare)}
    writes = (
        row
        for row in context.medians
        if row.configuration in trained and _is_write(row) and is_quotable(row, context)
    )
    places = grouped(writes, lambda row: (row.configuration, row.has("shared_disk"))).values()
    rows = sorted((max(own, key=_seconds) for own in places), key=_seconds)
    if not rows:
        return
    fastest, slowest = rows[0], rows[-1]
    took = span(map(_seconds, rows), _time)
    every = counted(math.ceil(_seconds(slowest) / _TOLERABLE / 60), "minute")
    ratio = times(_seconds(slowest) / _seconds(fastest))
    caption = f"Writing to {_place(slowest)} takes {ratio} as long."
    volume = span(map(_bytes, rows), size)
    cause = None
    if _nodes(slowest) > 1 and value_of(slowest) < _nodes(slowest) * value_of(fastest):
        cause = (
            f"{capital(_place(slowest))} is slower because {counted(_nodes(slowest), 'node')} "
            f"write to it at once, which leaves each {rate(slowest, _nodes(slowest))}."
        )
    yield Argument(
        name="checkpoints",
        section=slowest.benchmark,
        claim=f"A checkpoint of {volume} a node would take {took} to write",
        exhibit=Figure(caption, partial(_chart, rows, context), rows) if len(rows) > 1 else None,
        evidence=sentences(
            *(
                sentence(
                    f"{size(_bytes(row))} from {'each of ' * (_nodes(row) > 1)}"
                    f"{counted(_nodes(row), 'node')}{context.on_system(row)} goes to {_place(row)} "
                    f"at {rate(row)}"
                )
                for row in [fastest, slowest][: len(rows)]
            ),
            "These are plain writes: no model's state was saved.",
        ),
        cause=cause,
        action=f"To lose under {_TOLERABLE:.0%} of a job's time, write to {_place(slowest)} at "
        f"most once in {every}, or in the background.",
        weight=0.6,
        summary=f"Saving {volume} of a job's state from each node would take {took}.",
        advice=f"To lose under {_TOLERABLE:.0%} of a job's time, save a checkpoint of "
        f"{size(_bytes(slowest))} to {_place(slowest)} at most once in {every}.",
        scores=[
            Score(
                f"Checkpoint to {_place(slowest)}, estimated",
                f"{_time(_seconds(slowest))} for {size(_bytes(slowest))} a node",
                rows=[slowest],
            )
        ],
    )


def _is_write(row: Result) -> bool:
    operations = (row.params.get(name) for name in row.definition.tagged("disk"))
    return row.unit == "GB/s" and "write" in operations and _bytes(row) > 0


def _bytes(row: Result) -> float:
    """What each node wrote."""
    return number(row, Tagged("length")) or 0


def _nodes(row: Result) -> float:
    return (number(row, "nodes") or 1) if row.has("shared_disk") else 1


def _seconds(row: Result) -> float:
    return _bytes(row) * _nodes(row) / 1e9 / value_of(row)


def _time(seconds: float) -> str:
    return duration(seconds) if seconds >= 10 else f"{seconds:.2g} s"


def _place(row: Result) -> str:
    return "the shared file system" if row.has("shared_disk") else "the local disk"


def _chart(rows: list[Result], context: Evaluation) -> Bars:
    bars = [
        Bar(
            bar_label(row, rows, context, _place(row)),
            _seconds(row),
            _time(_seconds(row)),
            context.name(row.configuration),
        )
        for row in rows[-12:]
    ]
    return Bars("Time to write (s)", bars)
