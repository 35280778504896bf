"""The short table at the end of a run."""

from collections import Counter, defaultdict

from shakedown.analysis.ceilings import Ceiling, ceiling_of
from shakedown.analysis.dimensions import (
    ENDS,
    TUNING,
    headlines,
    median_result,
    names_in,
    rankable_sizes,
    speed,
)
from shakedown.analysis.evidence import launches_disagree
from shakedown.core.terminal import table
from shakedown.core.wording import digits
from shakedown.model.dataset import Dataset, Result
from shakedown.plan.types import describe

_MOST_ROWS_A_BENCHMARK = 8
_MOST_REMARKS = 12
# Cases that differ only in these share a row.
_PEERS = ("gpu", "numa", "core", *ENDS, "size")
_COUNTS = ("threads", "ranks", "gpus", "copies")


def summary(dataset: Dataset, run: str) -> str:
    results = dataset.of_runs([run]).results
    cases = list({result.case_id: result for result in results}.values())
    counts = Counter(str(case.status) for case in cases)
    tally = ", ".join(
        f"{counts[s]} {s}" for s in ("ok", "failed", "invalid", "skipped") if counts[s]
    )
    by_reason = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.status):
        if case.status != "ok":
            by_reason[case.status, case.reason].append(case)
    remarks = [_remark(alike) for alike in by_reason.values()][:_MOST_REMARKS]
    rows = _headline_rows(dataset, run)
    header = ["case", "metric", "result", "95% interval", "of ceiling", "flags"]
    lines = ["", table(header, rows), ""] if rows else [""]
    return "\n".join([*lines, f"Cases: {tally}", *remarks])


def _remark(alike: list[Result]) -> str:
    first = alike[0]
    which = "" if first.status == "skipped" else f" ({describe(first.benchmark, first.params)}"
    which += which and (", …)" if len(alike) > 1 else ")")
    return f"  {len(alike)} {first.status}{which}: {first.reason}"


def _headline_rows(dataset: Dataset, run: str) -> list[list[str]]:
    series: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in headlines(dataset.of_runs([run]).primary):
        sweep = result.definition.sweep or ""
        folded = names_in(result, (*_PEERS, *_COUNTS, sweep, TUNING, *rankable_sizes(result)))
        params = {key: value for key, value in result.params.items() if key not in folded}
        label = describe(result.benchmark, params)
        series[result.benchmark][f"{label}\t{result.metric}"].append(result)
    return [
        _row(label.partition("\t")[0], members, dataset)
        for own in series.values()
        for label, members in list(own.items())[:_MOST_ROWS_A_BENCHMARK]
    ]


def _row(label: str, members: list[Result], dataset: Dataset) -> list[str]:
    """The best point of the sweep, on the middle one of its devices."""
    points, places = defaultdict(list), names_in(members[0], _PEERS)
    for result in members:
        points[str({k: v for k, v in result.params.items() if k not in places})].append(result)
    peers = max(points.values(), key=lambda each: speed(median_result(each)))
    middle = median_result(peers)
    value, ceiling = middle.value or 0, ceiling_of(middle, dataset.machine_of(middle))
    # Of a sweep, say which point this is.
    varied = {
        name: setting
        for name, setting in middle.params.items()
        if name not in places and any(row.params.get(name) != setting for row in members)
    }
    if launches_disagree(middle, dataset):
        ends = (digits(end(middle.launch_values), 4) for end in (min, max))
        apart = f"{' to '.join(ends)} {middle.unit}"
        return [describe(label, varied), middle.metric, apart, "", "", "launches disagree"]
    bounds = (middle.ci_low, middle.ci_high)
    return [
        describe(label, varied),
        middle.metric,
        f"{digits(value, 4)} {middle.unit}",
        " to ".join(digits(bound, 4) for bound in bounds if bound is not None),
        _share(value, ceiling) if ceiling else "",
        ", ".join(sorted({flag for result in peers for flag in result.flags})),
    ]


def _share(value: float, ceiling: Ceiling) -> str:
    share = f"{value / ceiling.value:.0%}"
    if ceiling.rules_out(value):
        return f"{share} (suspect)"
    return f"{share} (not a hard limit)" if value > ceiling.value else share
