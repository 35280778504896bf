"""A comparison as JSON."""

from dataclasses import asdict

from shakedown.analysis.dimensions import (
    runs_behind,
)
from shakedown.compare.changes import Change
from shakedown.compare.comparison import RunComparison, Unmatched
from shakedown.compare.matching import ResultSet
from shakedown.compare.outputs import caveats, headline, notes, roll_lists
from shakedown.compare.unlike import (
    overall_texts,
)
from shakedown.model.dataset import row_as_data


def as_data(comparison: RunComparison) -> dict[str, object]:
    gone, not_tested, returned = roll_lists(comparison).values()
    return {
        "verdict": comparison.outcome,
        "regression": comparison.regressed,
        "summary": " ".join([*overall_texts(comparison.rankings), headline(comparison)]),
        "caveats": caveats(comparison),
        "baseline": _result_set_data(comparison.baseline),
        "candidate": _result_set_data(comparison.candidate),
        "margin_percent": round(100 * comparison.margin, 9),
        "comparisons": comparison.tests,
        "confidence": comparison.confidence,
        "results": [_change_data(change) for change in comparison.changes],
        "lost": list(map(_unmatched_data, comparison.lost)),
        "only_in_baseline": list(map(_unmatched_data, comparison.only_baseline)),
        "only_in_candidate": list(map(_unmatched_data, comparison.only_candidate)),
        "in_neither": list(map(_unmatched_data, comparison.neither)),
        "gone": gone,
        "not_tested": not_tested,
        "returned": returned,
        "differences": [
            {"systems": list(systems)} | asdict(difference)
            for systems, differences in comparison.differences.items()
            for difference in differences
        ],
    }


def _result_set_data(results: ResultSet) -> dict[str, object]:
    runs = runs_behind(results.dataset, results.dataset.results)
    return {
        "source": results.source,
        "systems": results.systems,
        "runs": [run.id for run in runs],
        "synthetic": any(run.origin == "synthetic" for run in runs),
    }


def _change_data(change: Change) -> dict[str, object]:
    row, ratio = change.subject, change.known_ratio
    return {
        **{name: getattr(row, name) for name in ("benchmark", "params", "metric", "unit")},
        "better": row.better if row.has_direction else "unknown",
        "ratio": ratio and ratio.value,
        "ci_low": ratio and ratio.low,
        "ci_high": ratio and ratio.high,
        "verdict": change.verdict,
        "regression": change.regression,
        "looks_slower": change.looks_slower,
        "void": change.void,
        "by": change.ranking and change.ranking.unit,
        "notes": notes(change),
        "baseline": row_as_data(change.baseline),
        "candidate": row_as_data(row),
    }


def _unmatched_data(unmatched: Unmatched) -> dict[str, object]:
    other = unmatched.counterpart
    return row_as_data(unmatched.row) | {
        "why": unmatched.why,
        "counterpart": other and row_as_data(other),
    }
