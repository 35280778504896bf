"""Serving a language model, against the memory's bandwidth."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from shakedown.analysis.dimensions import (
    DATASET_SIZE,
    Tagged,
    grouped,
    names_in,
    number,
    speed,
    thinned,
    value_of,
)
from shakedown.arguments.attained import attained, reference_result
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import (
    MAX_BARS,
    case_words,
    rate,
    rate_bars,
    rate_span,
    sentence,
    sentences,
    span,
)
from shakedown.arguments.training import main_jobs, model_words
from shakedown.core.wording import percent, times
from shakedown.document.blocks import Figure
from shakedown.document.results import metric_name
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.job_share import DecodeShare, devices_text

_BOUND = 0.6  # of the measured bandwidth


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    if not (served := main_jobs(context.found(DecodeShare), context)):
        return
    served.sort(key=lambda one: speed(one.rows[0]))
    rows, slowest, fastest = [one.rows[0] for one in served], served[0], served[-1]
    rates = rate_span(map(value_of, rows), rows[0].unit)
    shares = [one.share for one in served if one.share]
    of_peak = span(shares) if shares else ""
    labelled = [(_label(row, rows), row) for row in thinned(rows, MAX_BARS)]
    gain = times(speed(fastest.rows[0]) / speed(slowest.rows[0]))
    fewest, most = (number(row, Tagged("size")) for row in (rows[0], rows[-1]))
    is_batched = fewest and most and most > fewest
    is_batched = is_batched and rows[0].configuration == rows[-1].configuration
    caption, ends = f"The fastest case is {gain} as fast as the slowest.", [slowest, fastest]
    by_system = grouped(served, lambda one: one.rows[0].configuration)
    if len(by_system) > 1:
        bests = sorted((own[-1] for own in by_system.values()), key=lambda one: speed(one.rows[0]))
        ends = [bests[0], bests[-1]]
        slow, fast = (context.name(one.rows[0].configuration) for one in ends)
        gain = times(speed(ends[1].rows[0]) / speed(ends[0].rows[0]))
        caption = f"Each in its fastest case, {fast} is {gain} as fast as {slow}."
    trend = ", rising with the requests taken at once" if is_batched else ""
    if trend and len({number(row, DATASET_SIZE) for row in rows}) > 1:
        trend = ", depending on the number of requests taken at once and on their length"
    model, devices = model_words(rows), devices_text(rows[-1])
    figure = Figure(
        f"{caption} Rates are of decoding alone, over all the requests.",
        partial(rate_bars, labelled, context),
        [row for _, row in labelled],
    )
    yield Argument(
        name="serving",
        section=rows[0].benchmark,
        claim=f"Serving{model} draws {of_peak} of the memory's peak"
        if shares
        else f"Serving {'draws' if rows[0].ceiling_kind else 'gives'} {rates}",
        exhibit=figure if len(rows) > 1 else None,
        evidence=sentences(*(_case(one, served, context) for one in ends[: len(rows)])),
        cause=_cause(served, context),
        action="Compare offers for serving by tokens a second on your own model."
        if rows[0].ceiling_kind  # a rate of bytes does not show what batching gains
        else "Batch requests as far as the wait for the first token allows.",
        weight=0.85,
        summary=f"Serving{model or ' a model'} on {devices} gives {rates}{trend}; the time to read "
        "the prompts is not counted.",
        scores=[
            Score(
                f"Serving on {devices}, decoding alone",
                rates,
                of_peak and f"{of_peak} (memory)",
                "",
                "unknown",
                "No reference",
                rows,
            )
        ],
        covers=[*served],
    )


def _label(row: Result, rows: list[Result]) -> str:
    """With its length of prompt where those differ, even if it was left to the default."""
    names = (name for name in names_in(row, [DATASET_SIZE]) if name in row.settings)
    spelled = replace(row, params=row.params | {name: row.settings[name] for name in names})
    return case_words(spelled, rows, automatic_too=True)


def _case(one: DecodeShare, served: list[DecodeShare], context: Evaluation) -> str:
    row, _, *waits = one.rows
    case = _label(row, [other.rows[0] for other in served])
    wait = "".join(f", and its {metric_name(each)} is {rate(each)}" for each in waits[:1])
    verb = "reads" if row.ceiling_kind else "decodes"
    opening = f"with {case}, " if case else ""
    return sentence(f"{opening}the model{context.on_system(row)} {verb} {rate(row)}{wait}")


def _cause(served: list[DecodeShare], context: Evaluation) -> str | None:
    most = max(served, key=lambda one: value_of(one.rows[1]))
    triad = reference_result(attained(most.rows[0], context), "triad", context)
    if not triad:
        return None
    share = value_of(most.rows[1]) / triad.value
    reading = (
        f"reading the weights and the cache takes up to {rate(most.rows[1])}, {percent(share)} of "
        f"what {context.short_name(triad.row.benchmark)} measured{context.on_system(triad.row)}"
    )
    if share < _BOUND:
        return f"Memory is likely not the only limit, because {reading}."
    return f"Memory limits it, because {reading}."
