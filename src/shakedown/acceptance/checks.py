"""A value, or the spread between like devices, against a limit."""

import math
import statistics
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.acceptance.limits import Between, Limit
from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import (
    DEVICE_IDS,
    ENDS,
    grouped,
    joins_gpus,
    key_without,
    node_of,
    param,
    speed,
    value_of,
)
from shakedown.analysis.evidence import (
    is_error_count,
    is_exact,
    launches_disagree,
    why_blameless,
    why_void,
)
from shakedown.analysis.ports import RAIL
from shakedown.core.estimates import Estimate, t_quantile
from shakedown.core.wording import counted, percent
from shakedown.document.results import case_name, disagreement_text, quantity, void_text
from shakedown.model import SHARED_NAMES, ParameterInfo, Params
from shakedown.model.dataset import Result

Verdict = Literal["fail", "not measured", "inconclusive", "pass"]
WORST_FIRST: tuple[Verdict, ...] = ("fail", "not measured", "inconclusive", "pass")

# One launch has no interval, so it settles nothing this near to the limit.
GUARD_BAND = 0.02
_RISK = 0.05


@dataclass(frozen=True)
class Check:
    rows: list[Result]  # one; or for a spread the like devices, from the worst to the best
    estimate: Estimate  # in the limit's unit
    verdict: Verdict
    margin: float  # to the nearer end of the limit, in its unit; negative beyond it
    bound: float  # that end
    why: str | None = None  # of one that is inconclusive
    ceiling: Ceiling | None = None

    @property
    def row(self) -> Result:
        return self.rows[0]

    @property
    def relative_margin(self) -> float | None:
        return self.margin / abs(self.bound) if self.bound else None


def check_of(
    rows: list[Result], estimate: Estimate, limit: Limit, guard: tuple[float, float] | None = None
) -> Check:
    """`guard` stands in for the interval that a value lacks."""
    low, high = (estimate.value, estimate.value) if guard is None else guard
    if estimate.low is not None and estimate.high is not None:
        low, high = estimate.low, estimate.high
    margins = [(_excess(estimate.value, limit.low), limit.low)] if limit.low is not None else []
    margins += [(_excess(limit.high, estimate.value), limit.high)] if limit.high is not None else []
    least = -math.inf if limit.low is None else limit.low
    most = math.inf if limit.high is None else limit.high
    if _excess(high, least) < 0 or _excess(most, low) < 0:
        return Check(rows, estimate, "fail", *min(margins))
    if _excess(low, least) >= 0 and _excess(most, high) >= 0:
        return Check(rows, estimate, "pass", *min(margins))
    why = "the interval spans the limit"
    if estimate.low is None:
        why = f"one launch, within {percent(GUARD_BAND, 0)} of the limit"
    return Check(rows, estimate, "inconclusive", *min(margins), why)


def check_result(row: Result, factor: float, limit: Limit, min_launches: int | None) -> Check:
    """`factor` turns the result's unit into the limit's."""
    if is_error_count(row) or limit.high == 0:
        # Errors are counted, not estimated: one launch that has them is enough.
        values = row.launch_values or [value_of(row)]
        checks = (check_of([row], Estimate(factor * value), limit) for value in values)
        return min(checks, key=lambda check: check.margin)
    value = factor * value_of(row)
    low, high = (None if end is None else factor * end for end in (row.ci_low, row.ci_high))
    half_width = 0 if min_launches == 1 or is_exact(row) else GUARD_BAND * abs(value)
    return check_of(
        [row], Estimate(value, low, high), limit, (value - half_width, value + half_width)
    )


def doubted(check: Check, context: Context, min_launches: int | None) -> Check:
    """A value that cannot be relied on passes nothing, and a disturbed one fails nothing."""
    dataset = context.dataset
    if few := [row for row in check.rows if row.n < (min_launches or 0)]:
        why = f"{counted(few[0].n, 'launch')}, where the clause asks for {min_launches}"
        return replace(check, verdict="inconclusive", why=why)
    for row in check.rows:
        if check.verdict != "fail":
            doubt = _why_no_pass(row, context)
        else:
            reason = why_blameless(row, dataset)
            doubt = reason and void_text(reason)
        if doubt:
            about = "" if row is check.row else f"in {case_name(row, node=True)}, "
            return replace(check, verdict="inconclusive", why=about + doubt)
    return check


def _why_no_pass(row: Result, context: Context) -> str | None:
    dataset, ceiling = context.dataset, context.ceiling(row)
    if not is_error_count(row) and launches_disagree(row, dataset):
        return disagreement_text(row)
    if ceiling and ceiling.rules_out(value_of(row)):
        return (
            f"it is above the {quantity(ceiling.value, ceiling.unit, 4)} "
            "that the hardware can deliver"
        )
    reason = "incomplete" if "incomplete" in row.flags else why_void(row, dataset)
    return reason and void_text(reason)


def _excess(value: float, bound: float) -> float:
    """A mean of logarithms is not exact, and a value that is at its limit meets it."""
    return 0.0 if math.isclose(value, bound, rel_tol=1e-12) else value - bound


def like_devices(
    rows: list[Result], between: Between | None, age: dict[str, int]
) -> list[list[Result]]:
    """Each case on its devices, the worst first. Of several cores, a device stands by the best."""
    return [
        sorted(
            (
                max(own, key=lambda row: (age[row.run], speed(row)))
                for own in grouped(group, _device).values()
            ),
            key=speed,
        )
        for group in same_cases(rows, between)
    ]


def _device(row: Result) -> Hashable:
    return row.system, node_of(row), *(param(row, name) for name in ("gpu", *ENDS, RAIL))


def same_cases(rows: list[Result], between: Between | None) -> list[list[Result]]:
    """Those that differ only in their device. Servers measured one by one count as nodes."""
    if between == "gpus":
        rows = [row for row in rows if "gpu" in row.params or row.gpu_uuid or joins_gpus(row)]
    describing = _fixed_for_each(grouped(rows, _device).values())

    def case(row: Result) -> Hashable:
        free: list[str] = ["system", "core", "host", "node", *describing]
        if between != "nodes":
            free += [*DEVICE_IDS, *ENDS, RAIL]
        elif not joins_gpus(row):
            free += ENDS
        labels = frozenset(item for item in row.labels.items() if item[0] not in describing)
        within_one = row.kind == "link" and row.ends[0] == row.ends[1]
        return key_without(row, free), labels, within_one

    return list(grouped(rows, case).values())


def _fixed_for_each(devices: Iterable[list[Result]]) -> set[str]:
    """The labels and undeclared columns that describe a device, as a rack or a serial does."""
    fixed, varied = set[str](), set[str]()
    for rows in devices:
        facts = [{**row.labels, **_undeclared(row)} for row in rows]
        for name in set[str]().union(*facts):
            is_fixed = len({own.get(name) for own in facts}) == 1
            (fixed if is_fixed else varied).add(name)
    return fixed - varied


def _undeclared(row: Result) -> Params:
    return {
        name: value
        for name, value in row.params.items()
        if name not in SHARED_NAMES and row.definition.parameter(name) == ParameterInfo()
    }


def check_spread(devices: list[Result], limit: Limit, min_launches: int | None) -> Check:
    values = [math.log(value_of(row)) for row in devices]
    spread = _percent(max(values) - min(values))
    series = [list(map(math.log, row.launch_values)) for row in devices]
    dof = sum(len(item) - 1 for item in series)
    if dof < 1:
        # Noise only widens a spread, so the doubt is on one side.
        slack = 0 if min_launches == 1 else 100 * GUARD_BAND
        return check_of(devices, Estimate(spread), limit, (spread - slack, spread))
    variances = [statistics.variance(item) if len(item) > 1 else 0 for item in series]
    pooled = sum(v * (len(item) - 1) for v, item in zip(variances, series, strict=True)) / dof
    errors = [
        math.sqrt(max(v, pooled) / len(item)) for v, item in zip(variances, series, strict=True)
    ]

    def ends(sign: int, confidence: float) -> list[float]:
        half_width = sign * t_quantile(confidence, dof)
        return [value + half_width * error for value, error in zip(values, errors, strict=True)]

    # Among many devices some lie far out by chance, so to show a spread all must hold together.
    together = 1 - _RISK / len(devices)
    least = max(0, max(ends(-1, together)) - min(ends(1, together)))
    most = max(ends(1, 1 - _RISK)) - min(ends(-1, 1 - _RISK))
    return check_of(devices, Estimate(spread, _percent(least), _percent(most)), limit)


def _percent(logarithm: float) -> float:
    return 100 * math.expm1(min(logarithm, 100))
