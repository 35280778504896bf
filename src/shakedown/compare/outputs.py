"""A comparison in words and table cells, for the terminal, JSON and reports."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shakedown.analysis.dimensions import (
    depends_on_size,
    grouped,
    in_order,
    node_of,
    nodes_at_ends,
    number,
    runs_behind,
    value_of,
)
from shakedown.analysis.pairs import Ratio, Verdict
from shakedown.compare.changes import FALSE_ALARMS, LARGE_FALL, NO_DIRECTION, Change, can_regress
from shakedown.compare.comparison import RunComparison, Unmatched
from shakedown.compare.matching import ResultSet
from shakedown.compare.unlike import (
    BASELINE,
    CANDIDATE,
    how_compared,
    idles_gpus,
    unlike_caveats,
)
from shakedown.core.wording import capital, counted, digits, joined, listing, percent, with_detail
from shakedown.document.gains import one_change
from shakedown.document.rankings import count_name, rows_in, work_name
from shakedown.document.results import case_name, name_of, quantity, run_caveats
from shakedown.document.rollcall import not_tested_texts, retirement_text
from shakedown.model.dataset import Result

VERDICTS: tuple[Verdict, ...] = ("slower", "faster", "inconclusive", "equivalent")
_NOT_SPEEDS = {"slower": "worse", "faster": "better"}
_MAX_VOID = 6


class Namer:
    """Names a result's system and node only where that tells it from another."""

    def __init__(self, comparison: RunComparison) -> None:
        both = (comparison.baseline, comparison.candidate)
        self._systems = any(len(results.systems) > 1 for results in both)
        self.names_nodes = any(
            len({node_of(row) for row in rows} - {None}) > 1
            for results in both
            for rows in grouped(results.dataset.results, lambda row: row.configuration).values()
        )
        self._ranked = rows_in(comparison.rankings)

    def of(self, change: Change) -> str:
        """The result's name, or its work's if the two sides ran that in different ways."""
        if not (ranking := change.ranking):
            return self(change.subject) + _other_counts(change)
        system = f"{change.subject.configuration}: " if self._systems else ""
        new, old = (ranking.of(side).gpus for side in (CANDIDATE, BASELINE))
        device = "CPUs" if idles_gpus(ranking) else ""
        is_unequal = new and old and new != old and ranking.unit != "gpu"
        gpus = f"{counted(new or 0, 'gpus')} against {digits(old or 0)}" if is_unequal else ""
        work = work_name(rows_in([ranking]), self._ranked)
        return system + with_detail(joined(work, device, count_name(ranking)), gpus)

    def __call__(self, row: Result) -> str:
        return (f"{row.configuration}: " if self._systems else "") + case_name(
            row, node=self.names_nodes
        )


def _other_counts(change: Change) -> str:
    """What the baseline ran on, where a case such as "all GPUs" came to another number there."""
    for name in ("nodes", "gpus", "ranks", "threads"):
        old, new = (number(row, name) for row in (change.baseline, change.subject))
        if old and new and old != new:
            return f" (against {counted(old, name)})"
    return ""


def result_set_name(results: ResultSet) -> str:
    runs = runs_behind(results.dataset, results.dataset.results)
    which = f"run {runs[0].id}" if len(runs) == 1 else counted(len(runs), "run")
    return f"{listing(results.systems, 4)}, {which}, in {results.source}"


def ranked(changes: Sequence[Change]) -> list[Change]:
    """The regressions first, then what looks like one; within each kind, the largest change."""

    def rank(change: Change) -> tuple[bool, bool, int, float]:
        ratio = change.known_ratio
        size = max(ratio.value, 1 / ratio.value) if ratio else float("inf")
        size = size if change.verdict != "equivalent" else 0
        return not change.regression, not change.looks_slower, VERDICTS.index(change.verdict), -size

    return sorted(changes, key=rank)


def verdict_word(change: Change) -> str:
    row = change.subject
    is_speed = not row.is_power and ("/" in row.unit or depends_on_size(row))
    return change.verdict if is_speed else _NOT_SPEEDS.get(change.verdict, change.verdict)


def interval(ratio: Ratio | None) -> str:
    if ratio is None or ratio.low is None or ratio.high is None:
        return "none"
    return f"{ratio.low:.3f}–{ratio.high:.3f}" if ratio.high < 1000 * ratio.low else "very wide"


def notes(change: Change) -> list[str]:
    """What a reader should know before trusting the verdict."""
    if change.is_same_measurement:
        return ["the same measurement"]
    baseline, candidate, found = change.baseline, change.subject, []
    if change.ranking:
        found.append(how_compared(change.ranking))
    if baseline.program != candidate.program:
        found.append(f"different programs: {baseline.program} → {candidate.program}")
    for name in change.changed_sizes:
        sizes = f"{name} {baseline.resolved[name]} → {candidate.resolved[name]}"
        found.append(f"not the same work: {sizes}" if change.is_other_work else sizes)
    if change.ground not in (None, "interval"):
        found.append(str(change.ground))
    if not candidate.has_direction:
        found.append(NO_DIRECTION)
    if change.ranked_among:
        noun = "links" if nodes_at_ends(baseline) else "nodes"
        found.append("matched by rank among {:,} and {:,} {}".format(*change.ranked_among, noun))
    if min(baseline.n, candidate.n) < 2:
        found.append("one launch")
    for flag in dict.fromkeys([*candidate.flags, *baseline.flags]):
        if flag not in candidate.flags:
            found.append(f"{flag} in baseline")
        else:
            found.append(f"{flag} in {'both' if flag in baseline.flags else 'candidate'}")
    if not can_regress(candidate):
        found.append("for information")
    return found


def change_cells(change: Change, name: Namer) -> dict[str, str]:
    before, after = change.baseline, change.subject
    return {
        "Result": name.of(change),
        "Baseline": quantity(value_of(before), before.unit, 4).removesuffix(" count"),
        "Candidate": quantity(value_of(after), after.unit, 4).removesuffix(" count"),
        "Ratio": f"{change.known_ratio.value:.3f}" if change.known_ratio else "none",
        "Interval": interval(change.known_ratio),
        "Verdict": verdict_word(change) if after.has_direction else "none",
        "Notes": "; ".join(
            ["looks slower", *notes(change)] if change.looks_slower else notes(change)
        ),
    }


def unmatched_cells(unmatched: Sequence[Unmatched], name: Namer) -> list[tuple[str, str]]:
    """What and why, with a benchmark's cases together where they share the reason."""
    cells = []
    for (_, why), group in grouped(
        unmatched, lambda unmatched: (unmatched.row.benchmark, unmatched.why)
    ).items():
        failed = group[0].counterpart
        about_it = failed and failed.status in ("failed", "invalid")
        rows = [
            unmatched.counterpart if about_it and unmatched.counterpart else unmatched.row
            for unmatched in group
        ]
        cases = list(grouped(rows, lambda row: (row.run, row.case_id)).values())
        if len(cases) > 2:
            what = f"{len(cases):,} cases of {name_of(rows[0])}, such as {name(rows[0])}"
            cells.append((what, why))
        else:
            for first, *others in cases:
                more = f" and {counted(len(others), 'other metric')}" if others else ""
                cells.append((name(first) + more, why))
    return cells


def case_count(unmatched: Sequence[Unmatched]) -> int:
    """One of the baseline's nodes can stand against several that failed."""

    def case(unmatched: Unmatched) -> object:
        return [(row.run, row.case_id) for row in (unmatched.row, unmatched.counterpart) if row]

    return len({str(case(item)) for item in unmatched})


def headline(comparison: RunComparison) -> str:
    if not comparison.changes and not comparison.regressed:
        return "Nothing was compared: no case has a value on both sides."
    if comparison.outcome == "inconclusive":
        return f"Inconclusive: {listing(_doubts(comparison))}."
    if not comparison.regressed:
        is_open = all(change.verdict == "inconclusive" for change in comparison.changes)
        if is_open and not all(map(is_far_ahead, comparison.changes)):
            return "No regression is shown, though a small one is not ruled out."
        return "No regression is shown."
    parts = []
    if slower := len(comparison.regressions):
        parts.append(f"{counted(slower, 'result')} {'is' if slower == 1 else 'are'} worse")
    if lost := case_count(comparison.lost):
        parts.append(
            f"{counted(lost, 'case')} no longer {'gives' if lost == 1 else 'give'} a value"
        )
    if comparison.parts_that_are("lost"):
        parts.append("hardware is missing")
    return f"Regression: {listing(parts)}{_on_nodes(comparison)}."


def _on_nodes(comparison: RunComparison) -> str:
    rows = [change.subject for change in comparison.regressions]
    rows += [each.counterpart or each.row for each in comparison.lost]
    nodes = sorted({node for row in rows for node in row.nodes}, key=in_order)
    # The hosts that another machine's best jobs happened to run on are not at fault.
    is_placed = comparison.lost or not all(change.ranking for change in comparison.regressions)
    return f", on {listing(nodes)}" if nodes and is_placed and Namer(comparison).names_nodes else ""


def sides_of(comparison: RunComparison) -> tuple[str, str]:
    """The candidate's name and the baseline's, where they are two systems."""
    new, old = (listing(one.systems, 3) for one in (comparison.candidate, comparison.baseline))
    return (new, old) if new != old else ("the candidate", "the baseline")


def opening(side: str) -> str:
    """At the start of a sentence, where a system's name keeps its own spelling."""
    return capital(side) if side.startswith("the ") else side


def gain_texts(comparison: RunComparison) -> list[str]:
    (new, old), found = sides_of(comparison), comparison.gains
    return [f"{one_change(found, opening(new), old)}."] if found else []


def last_line(comparison: RunComparison) -> str:
    """A machine that is slower than another has not regressed."""
    new, old = sides_of(comparison)
    if not comparison.is_a_choice or comparison.has_losses or comparison.outcome == "inconclusive":
        return headline(comparison)
    if not comparison.regressions:
        return f"No result shows {new} to be behind {old}."
    total = counted(len(comparison.changes), "result")
    behind = f"{len(comparison.regressions):,} of {total}{_on_nodes(comparison)}"
    return f"{opening(new)} is behind {old} in {behind}."


def is_far_ahead(change: Change) -> bool:
    """Whether it gained as much as would count as a fall without an interval."""
    return bool(change.known_ratio and change.known_ratio.value * (1 - LARGE_FALL) > 1)


def _doubts(comparison: RunComparison) -> Iterator[str]:
    changes = comparison.changes
    if suspects := sum(change.looks_slower for change in changes):
        yield f"{counted(suspects, 'result')} {'looks' if suspects == 1 else 'look'} worse"
    if void := sum(bool(change.void) for change in changes):
        yield f"{counted(void, 'result')} cannot be judged"
    if untested := case_count(comparison.untested):
        yield f"a value is missing in {counted(untested, 'case')}"
    if comparison.parts_that_are("untested"):
        yield "some hardware is in doubt"
    if not comparison.has_evidence:
        yield "no result could show a regression"


def roll_lists(comparison: RunComparison) -> dict[str, list[str]]:
    """What is known of the candidate's nodes and parts, under its headings."""
    call, lost = comparison.roll_call, comparison.parts_that_are("lost")
    texts = [*(text for _, text in comparison.parts), *not_tested_texts(call)]
    return {
        "Gone since the baseline": lost,
        "Missing or not tested": [text for text in dict.fromkeys(texts) if text not in lost],
        "Returned": list(map(retirement_text, call.retired)),
    }


def tally(changes: Sequence[Change]) -> str:
    counts = Counter(change.verdict for change in changes)
    return listing(f"{counts[verdict]:,} {verdict}" for verdict in VERDICTS if counts[verdict])


def method(comparison: RunComparison) -> str:
    text = (
        "A ratio above 1 favours the candidate. Faster or slower needs the whole interval beyond "
        f"a margin of {digits(100 * comparison.margin)}%, and equivalent needs it within. "
        f"A fall of {percent(LARGE_FALL, 0)} is slower without an interval, and so is a smaller "
        "one that several launches or like devices agree on."
    )
    if comparison.tests > 1:
        text += (
            f" The intervals are widened to hold together with {percent(1 - FALSE_ALARMS)} "
            f"confidence over {comparison.tests:,} comparisons."
        )
    return text


def caveats(comparison: RunComparison) -> list[str]:
    both, changes = (comparison.baseline, comparison.candidate), comparison.changes
    runs = [
        run for results in both for run in runs_behind(results.dataset, results.dataset.results)
    ]
    found = list(dict.fromkeys(run_caveats(runs)))
    if changes and all(change.is_same_measurement for change in changes):
        found.append(
            "Both sides hold the same measurements; --baseline-run and --candidate-run compare "
            "two runs of one database."
        )
    found += unlike_caveats(comparison.rankings)
    name = Namer(comparison)
    doubted = (change for change in ranked(changes) if change.void)
    for why, own in list(grouped(doubted, lambda change: change.void).items())[:_MAX_VOID]:
        more = f" and {counted(len(own) - 1, 'other result')}" if len(own) > 1 else ""
        found.append(f"{capital(name(own[0].subject))}{more} cannot rule out a regression: {why}.")
    if suspects := sum(change.looks_slower and not change.void for change in changes):
        found.append(
            f"{counted(suspects, 'inconclusive result')} {'looks' if suspects == 1 else 'look'} "
            "slower; more launches would settle that."
        )
    if programs := sum(change.baseline.program != change.subject.program for change in changes):
        found.append(
            f"In {counted(programs, 'result')} the programs differ, so the ratio is not that of "
            "the machines alone."
        )
    if flagged := sum(bool(change.subject.flags) for change in comparison.regressions):
        found.append(
            f"The candidate is flagged in {flagged:,} of the regressions, which may explain them."
        )
    broken = [
        unmatched
        for unmatched in comparison.neither
        if unmatched.row.status in ("failed", "invalid")
    ]
    if broken := [unmatched for unmatched in broken if not unmatched.row.excluded]:
        found.append(
            f"{counted(case_count(broken), 'case')} failed or gave no valid result, with no value "
            "on the other side either."
        )
    return found
