"""An acceptance result as text and as JSON."""

from collections import Counter

from shakedown.acceptance.checks import WORST_FIRST, Check
from shakedown.acceptance.results import CriterionResult
from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.acceptance.wording import (
    caveats,
    cells,
    device,
    headline,
    limit_text,
    reasons,
    roll_lists,
    runs_judged,
    title,
)
from shakedown.analysis.components import hosts_of
from shakedown.core.terminal import bullets, table
from shakedown.core.wording import clipped, listing
from shakedown.model.dataset import row_as_data

_MOST_SUMMARIZED = 5


def as_text(acceptance: AcceptanceResult) -> str:
    """The verdict comes last, where a terminal leaves it in view."""
    details = [
        bullets(f"{result.number}. {title(result)}: {result.verdict}", items)
        for result in acceptance.results
        if (items := _details(result, acceptance))
    ]
    records = [cells(result, acceptance) for result in acceptance.results]
    header = [column for column in records[0] if any(record[column] for record in records)]
    runs = runs_judged(acceptance)
    systems = listing(dict.fromkeys(run.system for run in runs))
    judged = f"Results of {systems}, from {listing((run.id for run in runs), 4)}" if runs else ""
    parts = [
        "\n".join(filter(None, [acceptance.criteria.title, judged])),
        *details,
        *(bullets(f"{name}:", items) for name, items in roll_lists(acceptance).items() if items),
        table(header, [[record[column] for column in header] for record in records]),
        "\n".join([*caveats(acceptance), headline(acceptance)]),
    ]
    return "\n\n".join(filter(None, parts))


def as_summary(acceptance: AcceptanceResult) -> str:
    """The verdict, under the first reason of the worst clauses."""
    missed = [result for result in acceptance.results if result.verdict != "pass"]
    missed.sort(key=lambda result: WORST_FIRST.index(result.verdict))
    lines = [
        f"{title(result)}: {result.verdict}; {clipped(next(reasons(result, acceptance)), 200)}"
        for result in missed[:_MOST_SUMMARIZED]
    ]
    lines += ["shakedown accept gives every clause."] if missed else []
    name = acceptance.criteria.title or "Acceptance criteria"
    return "\n".join([*([bullets(f"{name}:", lines)] if lines else []), headline(acceptance)])


def as_data(acceptance: AcceptanceResult) -> dict[str, object]:
    runs = runs_judged(acceptance)
    counts = Counter(result.verdict for result in acceptance.results)
    not_tested, returned = roll_lists(acceptance).values()
    return {
        "verdict": acceptance.verdict,
        "summary": headline(acceptance),
        "title": acceptance.criteria.title,
        "counts": {verdict: counts[verdict] for verdict in WORST_FIRST},
        "caveats": caveats(acceptance),
        "not_tested": not_tested,
        "returned": returned,
        "runs": [run.id for run in runs],
        "synthetic": any(run.origin == "synthetic" for run in runs),
        "clauses": [_criterion_data(result, acceptance) for result in acceptance.results],
    }


def _details(result: CriterionResult, acceptance: AcceptanceResult) -> list[str]:
    return [*reasons(result, acceptance), *(f"note: {note}" for note in result.notes)]


def _criterion_data(result: CriterionResult, acceptance: AcceptanceResult) -> dict[str, object]:
    criterion, limit = result.criterion, result.limit
    checks = [_check_data(check, acceptance) for check in result.checks]
    observations = [
        {"verdict": one.verdict, "hosts": hosts_of(one.nodes), "found": one.found, "why": one.why}
        for one in result.observations
    ]
    own: dict[str, object] = {}
    if criterion.requirement:
        own |= {"limit": limit_text(result), "observations": observations}
    if result.tally:
        own["nodes_not_passing"] = hosts_of(result.tally.others)
    return {
        "number": result.number,
        "name": title(result),
        "note": criterion.note,
        "benchmark": criterion.benchmark,
        "metric": criterion.metric,
        "params": {
            condition.name: [choice.written for choice in condition.choices]
            for condition in criterion.filters
        },
        "kind": criterion.requirement.subject if criterion.requirement else limit.kind,
        "min": limit.low,
        "max": limit.high,
        "unit": limit.unit,
        "between": limit.between,
        "verdict": result.verdict,
        "margin": checks[0]["margin"] if checks else None,
        "margin_percent": checks[0]["margin_percent"] if checks else None,
        "worst_device": checks[0]["device"] if checks else None,
        "reasons": list(reasons(result, acceptance)),
        "notes": result.notes,
        "checks": checks,
        "not_measured": [
            {"why": gap.why, "results": list(map(row_as_data, gap.rows))} for gap in result.gaps
        ],
        **own,
    }


def _check_data(check: Check, acceptance: AcceptanceResult) -> dict[str, object]:
    relative = check.relative_margin
    return {
        "verdict": check.verdict,
        "device": device(check.row, acceptance),
        "value": check.estimate.value,
        "ci_low": check.estimate.low,
        "ci_high": check.estimate.high,
        "margin": check.margin,
        "margin_percent": None if relative is None else 100 * relative,
        "ceiling": check.ceiling and check.ceiling.value,
        "why": check.why,
        "results": list(map(row_as_data, check.rows)),
    }
