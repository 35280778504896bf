"""The report of `shakedown compare`."""

from collections import Counter
from functools import partial
from typing import Any

from shakedown.analysis.dimensions import grouped, median_by, runs_behind
from shakedown.compare.absences import ABSENT
from shakedown.compare.changes import Change
from shakedown.compare.comparison import RunComparison, Unmatched
from shakedown.compare.history import History, history_blocks
from shakedown.compare.outputs import (
    VERDICTS,
    Namer,
    case_count,
    caveats,
    change_cells,
    headline,
    method,
    ranked,
    result_set_name,
    roll_lists,
    tally,
    unmatched_cells,
)
from shakedown.core.wording import capital, counted, listing
from shakedown.document.blocks import (
    Block,
    Bullets,
    Chapter,
    Document,
    Figure,
    FrontPage,
    Section,
    Table,
    line,
    prose,
    table,
    titled_lists,
)
from shakedown.document.plots.leaving import ratios_figure
from shakedown.document.results import SYNTHETIC, name_of
from shakedown.model.dataset import Result, configuration_name

_MAX_DRAWN = 20
_MAX_LISTED = 40
_MAX_NAMED = 3


def compose_comparison(comparison: RunComparison, histories: list[History]) -> Document:
    both = (comparison.baseline, comparison.candidate)
    old, new = (listing(results.systems, 3) for results in both)
    runs = [
        run for results in both for run in runs_behind(results.dataset, results.dataset.results)
    ]
    dates = sorted(run.started[:10] for run in runs)
    sections = [
        Section("differences", "What differs", _differences(comparison)),
        Section("roll-call", "Nodes and parts", titled_lists(roll_lists(comparison))),
        Section("results", "Results", _results(comparison)),
        Section("unmatched", "Cases that were not compared", _unmatched(comparison)),
        Section("history", "History", history_blocks(histories)),
        Section("method", "Method", _method(comparison)),
    ]
    return Document(
        title=f"Comparison of {new} with " + ("its baseline" if old == new else old),
        authors=[],
        byline=" to ".join(dict.fromkeys(dates[:1] + dates[-1:])),
        notice=SYNTHETIC if any(run.origin == "synthetic" for run in runs) else None,
        logo=None,
        front=FrontPage(None, [], added=_abstract(comparison)),
        chapters=[Chapter(None, [section for section in sections if section.blocks])],
        appendix=[],
    )


def _abstract(comparison: RunComparison) -> list[Block]:
    name, changes = Namer(comparison), comparison.changes
    text = headline(comparison)
    if changes:
        text += f" Of {counted(len(changes), 'result')} compared: {tally(changes)}."
    points = [
        f"There is no longer a value for {what}: {why}."
        for what, why in unmatched_cells(comparison.lost, name)[:_MAX_NAMED]
    ]
    points += comparison.parts_that_are("lost")[:_MAX_NAMED]
    for change in ranked(comparison.regressions)[:_MAX_NAMED]:
        cells = change_cells(change, name)
        points.append(
            f"{capital(cells['Result'])} is {cells['Verdict']}: {cells['Candidate']} against "
            f"{cells['Baseline']}."
        )
    return [
        line(text),
        *([Bullets(points)] if points else []),
        line(
            f"The baseline is {result_set_name(comparison.baseline)}. The candidate is "
            f"{result_set_name(comparison.candidate)}."
        ),
        *([line(doubts)] if (doubts := " ".join(caveats(comparison))) else []),
    ]


def _differences(comparison: RunComparison) -> list[Block]:
    several = len(comparison.differences) > 1
    records = [
        {
            "System": system if several else "",
            "Fact": difference.fact,
            "Baseline": listing(difference.baseline, 3),
            "Candidate": listing(difference.candidate, 3),
        }
        for (_, system), differences in comparison.differences.items()
        for difference in differences
    ]
    if not records:
        return [line("No recorded fact about the machines or the software differs.")]
    facts = table("What differs between the machines, the software and the settings.", records)
    return [*prose([], facts, " lists every recorded fact that differs."), facts]


def _results(comparison: RunComparison) -> list[Block]:
    name, blocks = Namer(comparison), list[Block]()
    if comparison.lost:
        lost = _unmatched_table("Cases that no longer give a value.", comparison.lost, name)
        lead = " lists the cases that gave a value in the baseline only. Each is a regression."
        blocks += [*prose([], lost, lead), lost]
    by_benchmark = grouped(comparison.changes, lambda change: name_of(change.subject))
    if not by_benchmark:
        return blocks or [line(headline(comparison))]
    records = [_counts(benchmark, changes) for benchmark, changes in by_benchmark.items()]
    counts = table("Verdicts by benchmark.", records, _rows(comparison.changes), "Results")
    blocks += [*prose([], counts, " counts the verdicts."), counts]
    lines = [(capital(benchmark), _judged(some)) for benchmark, some in by_benchmark.items()]
    blocks += _drawn(lines, comparison.changes, comparison, "every ratio, by benchmark")
    changes = ranked(comparison.changes)
    moved = [
        change
        for change in changes
        if change.verdict in ("slower", "faster") or change.looks_slower
    ]
    lines = [(capital(name(change.subject)), _judged([change])) for change in moved[:_MAX_DRAWN]]
    blocks += _drawn(lines, moved[:_MAX_DRAWN], comparison, "the main changes with their intervals")
    listed = (moved if len(changes) > _MAX_LISTED and moved else changes)[:_MAX_LISTED]
    caption = "Results side by side, the regressions first."
    if len(changes) > len(listed):
        caption += f" These are {len(listed)} of {len(changes):,}; --format json has all."
    cells = [change_cells(change, name) for change in listed]
    for record in cells:
        record["Result"] = capital(record["Result"])
        for column in ("Baseline", "Candidate", "Interval"):  # so that only the names wrap
            record[column] = record[column].replace("–", " to ").replace(" ", "\N{NO-BREAK SPACE}")
        record["Verdict"] += f" ({notes})" if (notes := record.pop("Notes")) else ""
    details = table(caption, cells, _rows(listed), "Baseline")
    details.numeric[-1] = False
    return [*blocks, *prose([], details, " gives the values."), details]


def _counts(benchmark: str, changes: list[Change]) -> dict[str, str]:
    verdicts = Counter(change.verdict for change in changes)
    ratios = sorted(change.known_ratio.value for change in changes if change.known_ratio)
    return {
        "Benchmark": capital(benchmark),
        "Results": f"{len(changes):,}",
        **{capital(verdict): f"{verdicts[verdict]:,}" for verdict in VERDICTS},
        "Median ratio": f"{median_by(ratios, float):.3f}" if ratios else "",
        "Lowest": f"{ratios[0]:.3f}" if ratios else "",
    }


def _judged(changes: list[Change]) -> list[Any]:
    return [(change.known_ratio, change.verdict) for change in changes if change.known_ratio]


def _rows(changes: list[Change]) -> list[Result]:
    return [row for change in ranked(changes) for row in (change.baseline, change.subject)]


def _drawn(
    lines: list[tuple[str, list[Any]]],
    changes: list[Change],
    comparison: RunComparison,
    what: str,
) -> list[Block]:
    if not (lines := [one for one in lines if one[1]]):
        return []
    draw = partial(ratios_figure, lines[: 2 * _MAX_DRAWN], comparison.margin)
    figure = Figure(f"{capital(what)}.", draw, _rows(changes))
    return [*prose([], figure, f" shows {what}."), figure]


def _unmatched(comparison: RunComparison) -> list[Block]:
    name, blocks = Namer(comparison), list[Block]()
    for what, unmatched in (
        ("with a value in the baseline only", comparison.only_baseline),
        ("with a value in the candidate only", comparison.only_candidate),
        ("with no value on either side", comparison.neither),
    ):
        if unmatched:
            cases = _unmatched_table(f"Cases {what}.", unmatched, name)
            count = counted(case_count(unmatched), "case")
            blocks += [*prose([], cases, f" lists the {count} {what}."), cases]
    return blocks


def _unmatched_table(caption: str, unmatched: list[Unmatched], name: Namer) -> Table:
    records = [
        {"Case": capital(what), "Why": "" if why == ABSENT else why}
        for what, why in unmatched_cells(unmatched, name)
    ]
    rows = [row for item in unmatched for row in (item.counterpart, item.row) if row]
    return table(caption, records, rows)


def _method(comparison: RunComparison) -> list[Block]:
    records = [
        {
            "Side": title,
            "Run": run.id,
            "System": configuration_name(run.system, run.labels),
            "Origin": run.origin,
            "Date (UTC)": run.started[:16].replace("T", " "),
        }
        for title, results in (
            ("Baseline", comparison.baseline),
            ("Candidate", comparison.candidate),
        )
        for run in runs_behind(results.dataset, results.dataset.results)
    ]
    runs = table("The runs that were compared.", records)
    text = (
        "Cases match on their benchmark and the parameters that were asked for. A ratio's interval "
        "is Welch's, on the logarithms of the launches, with the scatter of like results and "
        f"Bonferroni's correction; a single launch gives none. {method(comparison)} Anything else "
        "is inconclusive. "
    )
    return [*prose([], text, runs, " names the runs."), runs]
