"""The verdict on a clause about a benchmark's results."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from shakedown.acceptance.checks import (
    WORST_FIRST,
    Check,
    check_result,
    check_spread,
    doubted,
    like_devices,
    same_cases,
)
from shakedown.acceptance.criteria import Criterion
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.gaps import Gap, matching, unmeasured, why_no_match
from shakedown.acceptance.limits import Limit
from shakedown.acceptance.results import CriterionResult
from shakedown.acceptance.whole_machine import nodes_lacking
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import (
    case_key,
    cases_of,
    grouped,
    median_result,
    node_of,
    nodes_used,
    value_of,
)
from shakedown.analysis.evidence import is_exact, is_smoke_size, why_blameless
from shakedown.analysis.known_good import hardware_of
from shakedown.analysis.ports import standing_for_ports
from shakedown.core.decoding import normal_key
from shakedown.core.wording import counted, listing
from shakedown.document.components import component_names
from shakedown.document.results import why_no_value
from shakedown.model import FEWER_NODES, FLAGS
from shakedown.model.dataset import Dataset, Result, ResultKey

_LEAST_FOR_A_MEDIAN = 3


def judge_results(number: int, criterion: Criterion, delivery: Delivery) -> CriterionResult:
    dataset, context = delivery.dataset, delivery.context
    rows = _without_trials(matching(criterion, dataset.results, dataset), dataset)
    if not rows:
        return CriterionResult(
            number, criterion, criterion.limit, gaps=[Gap(why_no_match(criterion, dataset.results))]
        )
    # A case without a value may have no unit either.
    unit = max(rows, key=lambda row: row.status == "ok").unit
    limit = criterion.limit.for_metric(unit) if unit else criterion.limit
    short, replaced = nodes_lacking(rows, delivery.scope(criterion.filters), delivery)
    # A clause that states a number of nodes is about that many.
    counts = (choice for one in criterion.filters if one.name == "nodes" for choice in one.choices)
    stated = {choice.value for choice in counts if not choice.bound}
    as_planned = (row for row in rows if FEWER_NODES not in row.flags)
    asked = {row.key for row in as_planned if row.params.get("nodes") in stated}
    rows = [row for row in rows if row.key in asked or row.key not in replaced]
    medians = _medians(criterion, context) if limit.kind == "median" else {}

    def obstacle(row: Result) -> str | None:
        if why := _obstacle(row, limit, context):
            return why
        if row.key not in asked and (lacking := short.get(row.key)):
            return f"it is a case on the whole machine, and ran without {component_names(lacking)}"
        if limit.kind == "median" and row.key not in medians:
            return f"a median needs the same case on at least {_LEAST_FOR_A_MEDIAN} like devices"
        return None

    obstacles = grouped(rows, obstacle)
    usable = standing_for_ports(obstacles.pop(None, []), dataset)
    gaps = [Gap(why or "", some) for why, some in obstacles.items()]
    checks = sorted(
        _checks(usable, criterion, limit, context, medians),
        key=lambda check: (WORST_FIRST.index(check.verdict), check.margin),
    )
    if usable and not checks:
        devices = {"gpus": "GPUs", "nodes": "nodes", None: "GPUs or nodes"}[limit.between]
        gaps.append(Gap(f"a spread needs the same case on at least two {devices}"))
    elif limit.kind == "spread" and (alone := _without_peers(usable, checks, limit, dataset)):
        gaps.append(Gap("no other device has this case, so it is in no spread", alone))
    gaps += unmeasured(criterion, rows, delivery)
    result = CriterionResult(number, criterion, limit, rows, checks, gaps)
    return replace(result, notes=list(_notes(result, delivery)))


def _without_trials(rows: list[Result], dataset: Dataset) -> list[Result]:
    """Without the smoke-size values of cases that were also run at a real size."""

    def case(row: Result) -> Hashable:
        return row.configuration, row.host, case_key(row, row.params, ["size"])

    trials = {row.key for row in rows if row.status == "ok" and is_smoke_size(row, dataset)}
    sized = {case(row) for row in rows if trials and not is_smoke_size(row, dataset)}
    return [row for row in rows if not (row.key in trials and case(row) in sized)]


def _medians(criterion: Criterion, context: Context) -> dict[ResultKey, float]:
    """For each result, the median of its case on the devices of its model, on whatever node."""
    named = {one.name for one in criterion.filters if one.names_nodes} | {"gpu", "gpu_uuid"}
    params = {name: own for name, own in criterion.params.items() if normal_key(name) not in named}
    rows = matching(replace(criterion, params=params), context.dataset.results, context.dataset)
    valued = [row for row in rows if row.value is not None and not row.shares_device]
    standing = {row.key for row in standing_for_ports(valued, context.dataset)}
    medians: dict[ResultKey, float] = {}
    for own in grouped(valued, lambda row: _model(row, context)).values():
        for devices in same_cases(own, None):
            best = [row for row in devices if row.key in standing]
            peers = [row for row in best if not why_blameless(row, context.dataset)] or best
            if len(peers) >= _LEAST_FOR_A_MEDIAN and (median := value_of(median_result(peers))) > 0:
                medians |= dict.fromkeys((row.key for row in devices), median)
    return medians


def _model(row: Result, context: Context) -> str | None:
    on = hardware_of(row, context)
    return on.gpu.name if on.gpu else on.node.cpu.model


def _without_peers(
    rows: list[Result], checks: list[Check], limit: Limit, dataset: Dataset
) -> list[Result]:
    """The results of the devices that no spread includes."""

    def device(row: Result) -> Hashable:
        return row.system, node_of(row), limit.between != "nodes" and row.params.get("gpu")

    compared = {device(row) for check in checks for row in check.rows}
    asked = (row for row in rows if limit.between != "gpus" or row.gpus_named)
    return [row for row in asked if device(row) not in compared and not why_blameless(row, dataset)]


def _obstacle(row: Result, limit: Limit, context: Context) -> str | None:
    if row.status != "ok":
        return why_no_value(row)
    if row.shares_device:
        return "several logical devices shared one GPU, so the value says nothing about it"
    if limit.kind == "ceiling" and row.ceiling_kind is None:
        return "this metric has no ceiling; give an absolute limit"
    if limit.kind == "ceiling" and context.ceiling(row) is None:
        return "the ceiling is unknown; describe the hardware, or give an absolute limit"
    if limit.kind == "spread" and min(row.launch_values, default=0) <= 0:
        return "a value that is not above zero has no spread"
    return None


def _checks(
    rows: list[Result],
    criterion: Criterion,
    limit: Limit,
    context: Context,
    medians: dict[ResultKey, float],
) -> Iterator[Check]:
    if limit.kind == "spread":
        age = context.dataset.ages
        sets = (devices for devices in like_devices(rows, limit.between, age) if len(devices) > 1)
        checks = [_spread(devices, criterion, limit, context.dataset) for devices in sets]
    else:
        checks = []
        for row in rows:
            ceiling = context.ceiling(row) if limit.kind == "ceiling" else None
            whole = ceiling.value if ceiling else medians.get(row.key)
            factor = 100 / whole if whole else limit.factor_from(row.unit)
            check = check_result(row, factor, limit, criterion.min_launches)
            checks.append(replace(check, ceiling=ceiling))
    for check in checks:
        yield doubted(check, context, criterion.min_launches)


def _spread(devices: list[Result], criterion: Criterion, limit: Limit, dataset: Dataset) -> Check:
    """A disturbed device does not excuse the spread between the others."""
    sound = [row for row in devices if not why_blameless(row, dataset)]
    if 1 < len(sound) < len(devices):
        check = check_spread(sound, limit, criterion.min_launches)
        if check.verdict == "fail":
            return check
    return check_spread(devices, limit, criterion.min_launches)


def _notes(result: CriterionResult, delivery: Delivery) -> Iterator[str]:
    """What whoever signs should know, whatever the verdict."""
    rows, limit = [row for check in result.checks for row in check.rows], result.limit
    context = delivery.context
    if not rows:
        return
    if single := sum(row.n == 1 and not is_exact(row) for row in rows):
        yield f"{_some(single, rows)} had one launch, and so no interval"
    for flag in sorted({flag for row in rows for flag in row.flags}):
        flagged = sum(flag in row.flags for row in rows)
        yield f"in {_some(flagged, rows)}, {FLAGS.get(flag, 'a flag is set')} (flag {flag})"
    programs = list(dict.fromkeys(row.program for row in rows))
    if len(programs) > 1:
        yield f"the values come from different programs: {listing(programs)}"
    if imported := sum(context.dataset.runs[row.run].origin == "imported" for row in rows):
        yield f"{_some(imported, rows)} came from an imported file"
    if ceiling := result.checks[0].ceiling:
        declared = ceiling.declared and not ceiling.is_stated
        yield f"the ceiling is {ceiling.derivation}{', as declared' if declared else ''}"
    open_end = limit.low if rows[0].better == "higher" else limit.high
    if open_end is None and limit.kind != "spread" and rows[0].has_direction:
        yield f"{rows[0].better} is better here, so this limit lets any poor result pass"
    for system, own in grouped(result.rows, lambda row: row.system).items():
        used, known = (
            {node for row in own for node in nodes_used(row)},
            delivery.known_nodes[system],
        )
        if not used and len(known) > 1:
            yield f"the results do not say which of the {len(known):,} nodes of {system} gave them"
        elif used and used < known and not result.gaps:
            yield f"measured on {len(used):,} of the {len(known):,} nodes of {system}"
    yield from _about_earlier_runs(result, context)


def _about_earlier_runs(result: CriterionResult, context: Context) -> Iterator[str]:
    """Measuring until it passes, or withdrawing what does not, must leave a mark."""
    rows = matching(result.criterion, context.dataset.superseded, context.dataset)
    if withdrawn := [row for row in rows if row.excluded]:
        reasons = listing(dict.fromkeys(map(why_no_value, withdrawn)), 2)
        yield f"other runs stand in for {counted(len(cases_of(withdrawn)), 'case')} ({reasons})"
    missed = sum(row.status in ("failed", "invalid") and not row.excluded for row in rows)
    units = {row.unit for row in result.rows}
    medians = {
        check.row.case_id: 100 * value_of(check.row) / check.estimate.value
        for check in result.checks
        if result.limit.kind == "median" and check.estimate.value
    }
    usable = [
        row for row in rows if row.unit in units and not _obstacle(row, result.limit, context)
    ]
    for earlier in grouped(usable, lambda row: row.run).values():
        known = {row.key: median for row in earlier if (median := medians.get(row.case_id))}
        own = [row for row in earlier if row.key in known or result.limit.kind != "median"]
        checks = _checks(
            standing_for_ports(own, context.dataset), result.criterion, result.limit, context, known
        )
        missed += sum(check.verdict == "fail" for check in checks)
    if missed and result.verdict != "fail":
        yield f"earlier runs, now superseded, failed in {counted(missed, 'case')}"


def _some(count: int, rows: list[Result]) -> str:
    if count < len(rows):
        return f"{count:,} of {len(rows):,} cases"
    return "every case" if len(rows) > 1 else "the only case"
