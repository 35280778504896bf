"""The verdict on each criterion of a contract."""

import re
from collections.abc import Mapping
from pathlib import Path

from shakedown.acceptance.checks import GUARD_BAND
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.known_good import judge_named
from shakedown.acceptance.results import CriterionResult
from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.acceptance.wording import (
    caveats,
    cells,
    extent,
    headline,
    reasons,
    roll_lists,
    scope_text,
    title,
)
from shakedown.config.report_options import BY_KNOWN_GOOD
from shakedown.core.errors import InputError
from shakedown.core.wording import capital, listing, percent
from shakedown.document.blocks import (
    Block,
    Bullets,
    Table,
    line,
    prose,
    references,
    table,
    titled_lists,
)

_CRITERIA_A_TABLE = 40


def acceptance_blocks(
    name: str | None, files: Mapping[str, bytes], delivery: Delivery
) -> tuple[list[Block], list[Block]]:
    """What the abstract and the conclusion say, and the section."""
    if not name:
        return [], []
    try:
        acceptance = judge_named(name, files, delivery)
    except InputError as error:  # hours of measuring must still end in a report
        refusal: list[Block] = [line(f"The acceptance criteria could not be applied: {error}.")]
        return refusal, refusal
    summary = headline(acceptance)
    source = "which shakedown criteria writes out" if name == BY_KNOWN_GOOD else Path(name).name
    contract = f"“{heading}” ({source})" if (heading := acceptance.criteria.title) else source
    parts = [
        acceptance.results[start : start + _CRITERIA_A_TABLE]
        for start in range(0, len(acceptance.results), _CRITERIA_A_TABLE)
    ]
    verdicts, scopes = [_verdicts(part, acceptance) for part in parts], list(map(_scope, parts))
    verb = "give" if len(parts) > 1 else "gives"
    lead = [
        *references(verdicts),
        f" {verb} each clause of {contract} with its worst case, and ",
        *references(scopes),
        " what it covers.",
    ]
    opening = line(" ".join([summary, *caveats(acceptance)]))
    blocks: list[Block] = [opening, *prose([], *lead), *verdicts]
    for result in acceptance.results:
        if why := list(reasons(result, acceptance)):
            outcome = {"fail": "fails", "pass": "passes"}.get(
                result.verdict, f"is {result.verdict}"
            )
            criterion = line(f"Clause {result.number}, {title(result)}, {outcome}:")
            sentences = [_sentence(text) for text in why]
            blocks += [criterion, Bullets(sentences)]
    blocks += titled_lists(roll_lists(acceptance))
    if notes := _notes(acceptance):
        blocks += [line("These bear on the verdicts:"), Bullets(notes)]
    rules = (
        "A clause passes if the whole 95% interval of every matching case meets its limit, and "
        "fails if that of any case lies beyond it. A single launch has no interval, and settles "
        f"nothing within {percent(GUARD_BAND, 0)} of the limit unless its clause says so. A case "
        "without a value is not measured, which is never a pass. A speed that is smoke-size, "
        "synthetic, partial, throttled or disturbed passes nothing, and a smoke-size or disturbed "
        "one fails nothing. A margin is negative beyond the limit."
    )
    return [line(f"Acceptance test. {summary}")], [*blocks, *scopes, line(rules)]


def _sentence(text: str) -> str:
    """A node's name keeps its case."""
    starts_with_nodes = re.match(r"[\w.-]+(, [\w.-]+)*( and [\w.-]+)?: ", text)
    return (text if starts_with_nodes else capital(text)) + ("" if text.endswith("?") else ".")


def _verdicts(results: list[CriterionResult], acceptance: AcceptanceResult) -> Table:
    records = [
        cells(result, acceptance) | {"Verdict": result.verdict.upper(), "Of": ""}
        for result in results
    ]
    # Each criterion's worst case first, since only the first rows get links to their logs.
    rows = [result.checks[0].row for result in results if result.checks]
    rows += [row for result in results for row in result.rows]
    return table("The clauses and their verdicts.", records, rows)


def _scope(results: list[CriterionResult]) -> Table:
    records = [
        {
            "No.": str(result.number),
            "Results": scope_text(result),
            "Note": result.criterion.note,
            "Measured on": extent(result),
            "Cases": "" if result.observations else f"{len(result.rows):,}",
        }
        for result in results
    ]
    rows = [row for result in results for row in result.rows]
    return table("What each clause covers.", records, rows, "Measured on")


def _notes(acceptance: AcceptanceResult) -> list[str]:
    numbers: dict[str, list[int]] = {}
    for result in acceptance.results:
        for note in result.notes:
            numbers.setdefault(note, []).append(result.number)
    return [
        f"{'Clauses' if len(some) > 1 else 'Clause'} {listing(some, 20)}: {note}."
        for note, some in numbers.items()
    ]
