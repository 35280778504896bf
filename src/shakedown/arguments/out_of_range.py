"""Results far below their peak, or impossibly above it, that no other argument accounts for."""

from collections.abc import Iterator
from functools import partial

from shakedown.analysis.dimensions import PATTERN, names_in, number
from shakedown.arguments.attained import attained
from shakedown.arguments.base import Argument, Score
from shakedown.arguments.measures import measure_name
from shakedown.arguments.rate_words import (
    MAX_BARS,
    code_name,
    rate,
    rounded,
    sentence,
    sentences,
    setting_words,
    share_bars,
    shortfall_action,
    shortfall_cause,
)
from shakedown.core.wording import capital, counted, joined, percent, with_detail
from shakedown.document.blocks import Figure
from shakedown.topics.base import Evaluation
from shakedown.topics.ceilings import Bounded, Shortfall, Suspect


def out_of_range(others: list[Argument], context: Evaluation) -> Iterator[Argument]:
    covered = {id(finding) for one in others for finding in one.covers}
    left = [
        finding
        for finding in context.found(Bounded)
        if finding.severity == "problem" and id(finding) not in covered
    ]
    left.sort(key=lambda finding: finding.share)
    if low := [finding for finding in left if isinstance(finding, Shortfall)]:
        yield _low([*low], context)
    if high := [finding for finding in reversed(left) if isinstance(finding, Suspect)]:
        yield _impossible([*high], context)


def _name(finding: Bounded, context: Evaluation) -> str:
    row = finding.row
    names = [name for name in names_in(row, (PATTERN, "precision", "device")) if name in row.params]
    words = [setting_words(row, name).replace("_", "-") for name in names]
    words += [counted(n, name) for name in ("gpus", "nodes") if (n := number(row, name) or 1) > 1]
    return with_detail(code_name(row, context), joined(*words))


def _evidence(found: list[Bounded], context: Evaluation) -> str:
    first = found[0]
    return sentences(
        sentence(
            f"it gives {rate(first.row)}, where the hardware's peak is "
            f"{rounded(first.ceiling.value, first.ceiling.unit)}"
        ),
        sentence(
            f"the same goes for {counted(len(found) - 1, 'more result')}, such as "
            f"{_name(found[-1], context)}{context.on_system(found[-1].row)}"
            if len(found) > 1
            else ""
        ),
    )


def _low(found: list[Bounded], context: Evaluation) -> Argument:
    first = found[0]
    name, worst = _name(first, context) + context.on_system(first.row), attained(first.row, context)
    plain = measure_name(first.row) + context.on_system(first.row)
    shown = found[:MAX_BARS]
    labelled = [(_name(one, context), attained(one.row, context)) for one in shown]
    figure = Figure(
        f"The best of these {len(shown)} results reaches {percent(shown[-1].share)} of its peak.",
        partial(share_bars, labelled, context),
        [one.row for one in shown],
    )
    return Argument(
        name="low-results",
        section=first.row.benchmark,
        claim=f"{capital(name)} reaches only {percent(first.share)} of its peak",
        exhibit=figure if len(shown) > 1 else None,
        evidence=_evidence(found, context),
        cause=shortfall_cause(worst, context),
        action=shortfall_action(worst, context),
        status="weak",
        summary=f"{capital(code_name(first.row, context))}{context.on_system(first.row)} is "
        f"further below its peak than sound hardware usually is, at {percent(first.share)}.",
        advice=f"Have the low result for {plain} explained before relying on it.",
        scores=[
            Score(
                capital(plain),
                rate(first.row),
                percent(first.share),
                status="weak",
                rows=[first.row],
            )
        ],
        covers=[*found],
    )


def _impossible(found: list[Bounded], context: Evaluation) -> Argument:
    first = found[0]
    code, on = code_name(first.row, context), context.on_system(first.row)
    return Argument(
        name="suspect-results",
        section=first.row.benchmark,
        claim=f"{capital(_name(first, context))}{on} reports more than the hardware can deliver",
        exhibit=None,
        evidence=_evidence(found, context),
        cause=f"It cannot be right, because the peak is {first.ceiling.derivation}.",
        action="Check that the data did not fit in a cache, how the work was counted, and the "
        "machine's description.",
        status="weak",
        weight=0.7,
        summary=f"A result of {code}{on} is suspect, at {percent(first.share)} of the peak.",
        advice=f"Do not quote {code}{on} until its result is explained.",
        covers=[*found],
    )
