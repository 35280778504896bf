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
from shakedown.analysis.dimensions import chunks, grouped
from shakedown.config.report_options import BY_KNOWN_GOOD
from shakedown.core.errors import InputError
from shakedown.core.wording import capital, listing, percent
from shakedown.document.blocks import (
    Block,
    Bullets,
    Table,
    line,
    table,
    titled_lists,
)

_CRITERIA_A_TABLE = 40


def judged(name: str, files: Mapping[str, bytes], delivery: Delivery) -> AcceptanceResult | str:
    """The verdict by these criteria or, since a report is due all the same, why there is none."""
    remembered = delivery.context.remembered
    if (judged, name) not in remembered:
        try:
            remembered[judged, name] = judge_named(name, files, delivery)
        except InputError as error:
            remembered[judged, name] = str(error)
    verdict: AcceptanceResult | str = remembered[judged, name]
    return verdict


def acceptance_blocks(
    name: str | None, files: Mapping[str, bytes], delivery: Delivery
) -> list[Block]:
    if not name:
        return []
    if isinstance(acceptance := judged(name, files, delivery), str):
        return [line(f"The acceptance criteria could not be applied: {acceptance}.")]
    source = "which shakedown criteria writes out" if name == BY_KNOWN_GOOD else Path(name).name
    contract = f"“{heading}” ({source})" if (heading := acceptance.criteria.title) else source
    parts = chunks(acceptance.results, _CRITERIA_A_TABLE)
    opening = [headline(acceptance), f"The clauses are those of {contract}.", *caveats(acceptance)]
    blocks: list[Block] = [line(" ".join(opening)), *(_verdicts(p, acceptance) for p in parts)]
    whys = [(result, tuple(reasons(result, acceptance))) for result in acceptance.results]
    for (why, verdict), own in grouped(whys, lambda pair: (pair[1], pair[0].verdict)).items():
        if why:
            first = own[0][0]
            outcome = {"fail": "fails", "pass": "passes"}.get(verdict, f"is {verdict}")
            numbers = listing((result.number for result, _ in own), 20)
            which = (
                f"Each of clauses {numbers}"
                if len(own) > 1
                else f"Clause {numbers}, {title(first)},"
            )
            blocks += [line(f"{which} {outcome}:"), Bullets([_sentence(text) for text in why])]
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
    return [*blocks, *map(_scope, parts), line(rules)]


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
    return table("Each clause, with its verdict and its worst case.", records, rows)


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
