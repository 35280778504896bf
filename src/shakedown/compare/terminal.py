"""A comparison as text for a terminal."""

from collections.abc import Iterator

from shakedown.compare.absences import ABSENT
from shakedown.compare.comparison import RunComparison
from shakedown.compare.outputs import (
    Namer,
    caveats,
    change_cells,
    gain_texts,
    last_line,
    method,
    ranked,
    result_set_name,
    roll_lists,
    tally,
    unmatched_cells,
)
from shakedown.compare.unlike import overall_texts
from shakedown.core.terminal import bullets, paragraph, table
from shakedown.core.wording import counted, listing

_MAX_ROWS = 100


def as_text(comparison: RunComparison) -> str:
    """The verdict comes last, where a terminal leaves it in view."""
    heading = (
        f"Baseline:  {result_set_name(comparison.baseline)}\n"
        f"Candidate: {result_set_name(comparison.candidate)}"
    )
    closing = caveats(comparison)
    if changes := comparison.changes:
        counts = f"{counted(len(changes), 'result')} compared: {tally(changes)}."
        closing = [method(comparison), *closing, counts]
    closing += gain_texts(comparison) or overall_texts(comparison.rankings)
    lines = [paragraph(line) for line in [*closing, last_line(comparison)]]
    roll = (bullets(f"{name}:", items) for name, items in roll_lists(comparison).items() if items)
    parts = [heading, *_changes(comparison), *_unmatched(comparison), *roll]
    parts += _differences(comparison)
    return "\n\n".join([*parts, "\n".join(lines)])


def _changes(comparison: RunComparison) -> Iterator[str]:
    name, changes = Namer(comparison), ranked(comparison.changes)
    records = [change_cells(change, name) for change in changes[:_MAX_ROWS]]
    if records:
        header = [column for column in records[0] if any(record[column] for record in records)]
        text = table(header, [[record[column] for column in header] for record in records])
        if rest := changes[_MAX_ROWS:]:
            text += f"\nAnd {tally(rest)}; --format json has all."
        yield text


def _unmatched(comparison: RunComparison) -> Iterator[str]:
    name = Namer(comparison)
    broken = [unmatched for unmatched in comparison.neither if unmatched.row.status != "skipped"]
    for title, unmatched in (
        ("Only in the baseline", comparison.only_baseline),
        ("Only in the candidate", comparison.only_candidate),
        ("No value on either side", broken),
        ("No longer gives a value", comparison.lost),
    ):
        cells = unmatched_cells(unmatched, name)
        items = [what if why == ABSENT else f"{what}: {why}" for what, why in cells]
        if items:
            yield bullets(f"{title}:", items)


def _differences(comparison: RunComparison) -> Iterator[str]:
    for (_, system), differences in comparison.differences.items():
        of = f" for {system}" if len(comparison.differences) > 1 else ""
        rows = [
            [difference.fact, listing(difference.baseline, 3), listing(difference.candidate, 3)]
            for difference in differences
        ]
        if rows:
            yield table([f"What differs{of}", "Baseline", "Candidate"], rows)
        elif comparison.changes:
            yield f"No recorded fact about the machine or the software differs{of}."
