"""A candidate against its baseline: which results changed, regressed or were lost."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Literal

from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.gains import Gains
from shakedown.analysis.pairs import is_statistical_test
from shakedown.analysis.rankings import Ranking, Unit
from shakedown.analysis.rollcall import RollCall, roll_call
from shakedown.compare.absences import ABSENT, Absence, Absences
from shakedown.compare.changes import Change, can_regress, changes_of, corrected_confidence
from shakedown.compare.differences import Difference, differences
from shakedown.compare.matching import Match, ResultSet, like_case, matched_systems, matches
from shakedown.compare.noise import Sample
from shakedown.compare.unlike import (
    BASELINE,
    CANDIDATE,
    best_against_best,
    one_change_in,
    sample_of,
)
from shakedown.core.wording import listing
from shakedown.document.results import why_no_value
from shakedown.model.dataset import Dataset, Result

MatchedSystems = dict[tuple[str, str], tuple[list[Result], list[Result]]]  # by the systems' names
Outcome = Literal["regression", "inconclusive", "no regression"]


@dataclass(frozen=True)
class Unmatched:
    """A result with no value to set it against."""

    row: Result
    why: str
    counterpart: Result | None = None
    is_open: bool = False  # a value was to be expected, though none is known to be lost


@dataclass(frozen=True)
class RunComparison:
    baseline: ResultSet
    candidate: ResultSet
    margin: float
    tests: int
    changes: list[Change]
    lost: list[Unmatched] = field(default_factory=list)  # the candidate should have a value
    only_baseline: list[Unmatched] = field(default_factory=list)
    only_candidate: list[Unmatched] = field(default_factory=list)
    neither: list[Unmatched] = field(default_factory=list)
    differences: dict[tuple[str, str], list[Difference]] = field(default_factory=dict)
    roll_call: RollCall = field(default_factory=RollCall)  # the candidate's
    parts: list[tuple[Absence, str]] = field(default_factory=list)  # sentences on nodes and parts
    rankings: list[Ranking] = field(default_factory=list)  # of unlike systems, at their best
    two_machines: list[tuple[str, str]] = field(default_factory=list)  # not one before and after
    gains: Gains | None = None  # of two machines that differ in memory or arithmetic alone

    @property
    def is_a_choice(self) -> bool:
        """Whether it sets one machine against another, and not against its own past."""
        return bool(self.two_machines) and len(self.candidate.systems) == 1

    @property
    def has_losses(self) -> bool:
        return bool(self.lost or self.parts_that_are("lost"))

    @property
    def confidence(self) -> float:
        return corrected_confidence(self.tests)

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.regression]

    def parts_that_are(self, absence: Absence) -> list[str]:
        return [text for kind, text in self.parts if kind == absence]

    @property
    def regressed(self) -> bool:
        return bool(self.regressions) or self.has_losses

    @property
    def untested(self) -> list[Unmatched]:
        return [each for each in (*self.only_baseline, *self.neither) if each.is_open]

    @property
    def has_evidence(self) -> bool:
        """Whether any result could have shown a regression."""
        return any(can_regress(each.subject) and not each.is_other_work for each in self.changes)

    @property
    def outcome(self) -> Outcome:
        if self.regressed:
            return "regression"
        doubts = any(change.looks_slower or change.void for change in self.changes)
        is_open = doubts or self.untested or self.parts_that_are("untested")
        return "inconclusive" if is_open or not self.has_evidence else "no regression"


def compare(
    baseline: ResultSet,
    candidate: ResultSet,
    margin: float,
    by: Unit | None = None,
    declared: AnalysisOptions | None = None,
) -> RunComparison:
    """`declared` has the prices and heights that `by` may need."""
    matched = {
        (old, new): (baseline.rows_of(old), candidate.rows_of(new))
        for old, new in matched_systems(baseline, candidate)
    }
    before, after = (
        roll_call(side.dataset.of_systems(side.systems)) for side in (baseline, candidate)
    )
    return compare_systems(baseline, candidate, margin, matched, (before, after), by, declared)


def compare_systems(
    baseline: ResultSet,
    candidate: ResultSet,
    margin: float,
    matched: MatchedSystems,
    calls: tuple[RollCall, RollCall] | None = None,
    by: Unit | None = None,
    declared: AnalysisOptions | None = None,
) -> RunComparison:
    """Without the two sides' roll calls, it asks nothing about what the candidate lacks."""
    datasets, samples = (baseline.dataset, candidate.dataset), list[Sample]()
    comparison = RunComparison(baseline, candidate, margin, 0, [])
    options, bests = declared or AnalysisOptions(), list[Ranking]()
    for names, rows in matched.items():
        own, absences = list(matches(*rows)), calls and Absences(datasets, *rows)
        pairs = [
            (match.baseline, match.candidate) for match in own if match.baseline and match.candidate
        ]
        # Between like systems nothing takes the place of a case, so that nothing hides its fall.
        is_like = not absences or absences.is_same_machine
        comparison.two_machines.extend([] if is_like else [names])
        if not (is_like or by) and len(matched) == 1:
            comparison = replace(comparison, gains=one_change_in(_sides(datasets, rows), margin))
        is_renamed = absences and not pairs and rows[0][0].system != rows[1][0].system
        cases = {like_case(before) for before, _ in pairs}
        is_wanted = by or is_renamed or not is_like
        rankings = _unlike(datasets, rows, cases, by, options) if is_wanted else []
        comparison.rankings.extend(rankings)
        ranked = set() if is_like else {one.benchmark for one in rankings}
        facing = [(one.of(BASELINE).row, one.of(CANDIDATE).row) for one in rankings]
        comparison.differences[names] = differences(*datasets, [*pairs, *facing])
        bests += [one for one in rankings if (by and not is_like) or not _is_matched(one, cases)]
        taken = {(row.run, row.case_id) for pair in facing for row in pair}
        for match in own:
            before, after = match.baseline, match.candidate
            if before and after and before.status == after.status == "ok":
                if not (by and before.benchmark in ranked):
                    samples.append(Sample(before, after, match.ranked_among))
            elif (row := _lone_value(match)) and row.benchmark in ranked:
                listed = comparison.only_baseline if before else comparison.only_candidate
                listed += [] if (row.run, row.case_id) in taken else [Unmatched(row, ABSENT)]
            else:
                _account_for(match, comparison, absences)
        if calls and absences:
            comparison.parts.extend([*absences.replaced(), *absences.new_faults(*calls)])
    paired = [{row.key for rows in matched.values() for row in rows[side]} for side in (0, 1)]
    for row in baseline.dataset.results:
        if row.key not in paired[0]:
            _account_for(Match(row, None), comparison, None)
    unpaired = (row for row in baseline.dataset.results if row.key not in paired[0])
    known = {run.system for run in candidate.dataset.runs.values()}
    if absent := dict.fromkeys(row.system for row in unpaired if row.system not in known):
        comparison.parts.append(("untested", f"The candidate has no run of {listing(absent)}."))
    for row in candidate.dataset.results:
        if row.key not in paired[1]:
            _account_for(Match(None, row), comparison, None)
    plain = len(samples)
    samples += [sample_of(one, options.currency) for one in bests]
    tests = sum(is_statistical_test(each.candidate, each.baseline) for each in samples)
    changes = changes_of(samples, margin, corrected_confidence(tests), datasets)
    changes[plain:] = (
        replace(change, ranking=one) for change, one in zip(changes[plain:], bests, strict=True)
    )
    call = calls[1] if calls else RollCall()
    return replace(comparison, tests=tests, changes=changes, roll_call=call)


def _unlike(
    datasets: tuple[Dataset, Dataset],
    rows: tuple[list[Result], list[Result]],
    matched: set[Hashable],
    by: Unit | None,
    options: AnalysisOptions,
) -> list[Ranking]:
    """Best against best: on request, or where two systems ran a work in different ways."""
    rankings = best_against_best(_sides(datasets, rows), by, options)
    new = {one.benchmark for one in rankings if not _is_matched(one, matched)}
    return rankings if by or any(_ran_otherwise(name, rows) for name in new) else []


def _sides(
    datasets: tuple[Dataset, Dataset], rows: tuple[list[Result], list[Result]]
) -> tuple[Dataset, Dataset]:
    return replace(datasets[0], results=rows[0]), replace(datasets[1], results=rows[1])


def _is_matched(ranking: Ranking, matched: set[Hashable]) -> bool:
    """Whether it only repeats a case that both sides have."""
    cases = {like_case(entry.row) for entry in ranking.entries}
    return len(cases) == 1 and cases <= matched and all(e.divisor == 1 for e in ranking.entries)


def _ran_otherwise(benchmark: str, rows: tuple[list[Result], list[Result]]) -> bool:
    old, new = ({like_case(row) for row in side if row.benchmark == benchmark} for side in rows)
    return old != new


def _lone_value(match: Match) -> Result | None:
    """The value of a case that the other side did not attempt."""
    row = None if match.baseline and match.candidate else match.baseline or match.candidate
    return row if row and row.status == "ok" else None


def _account_for(match: Match, comparison: RunComparison, absences: Absences | None) -> None:
    """Files a match that lacks a value on one side or both."""
    before, after = match.baseline, match.candidate
    if before and before.status == "ok":
        kind: Absence
        if after is None:
            kind, why = absences.of(before) if absences else ("unasked", ABSENT)
        else:
            # A user's own exclusion is no fault of the machine, and no evidence for it.
            kind, why = "untested" if after.excluded else "lost", f"candidate {why_no_value(after)}"
        if before.kind == "energy":  # a meter that did not answer; its case speaks for itself
            kind = "unasked"
        listed = comparison.lost if kind == "lost" else comparison.only_baseline
        listed.append(Unmatched(before, why, after, is_open=kind == "untested"))
    elif after and after.status == "ok":
        why = f"baseline {why_no_value(before)}" if before else ABSENT
        comparison.only_candidate.append(Unmatched(after, why, before))
    elif row := after or before:
        why = f"{'candidate' if after else 'baseline'} {why_no_value(row)}"
        is_new = after is not None and _has_failed(after) and not (before and _has_failed(before))
        comparison.neither.append(Unmatched(row, why, before if after else None, is_open=is_new))


def _has_failed(row: Result) -> bool:
    return row.status in ("failed", "invalid") and not (row.excluded or row.kind == "energy")
