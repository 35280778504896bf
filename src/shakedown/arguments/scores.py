"""Rows of the scorecard: results beside their peak and what healthy parts give."""

from collections.abc import Sequence

from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import median_result, speed, value_of
from shakedown.analysis.evidence import can_show_fault, void_reason
from shakedown.analysis.known_good import Limit, hardware_of, path_of, shipped_limit, site_limit
from shakedown.analysis.ratings import ratings
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.arguments.base import Score, severity
from shakedown.core.wording import digits, percent, with_detail
from shakedown.document.charts import Status
from shakedown.document.ranges import range_origin
from shakedown.document.results import quantity, shown_in
from shakedown.model.dataset import Result, ResultKey
from shakedown.topics.base import Evaluation
from shakedown.topics.symptoms import Symptom
from shakedown.topics.top500 import is_small_solve

WITHIN_MARGIN = "Within margin"  # below the healthy range, but not by enough to be a fault


def limit_of(row: Result, context: Analysis) -> Limit | None:
    """The limit that `shakedown health` holds such a result to."""
    if row.key in (rated := _rated(context)):
        return rated[row.key]
    if not can_show_fault(row, context.dataset):
        return None
    on = hardware_of(row, context)
    own = site_limit(row, on)
    if own or not row.metric_info.reference:
        return own
    return shipped_limit(row, on, path_of(row, on, {}), context)


@computed_once
def _rated(context: Analysis) -> dict[ResultKey, Limit]:
    return {one.row.key: one.limit for one in ratings(context) if one.limit}


def status_of(row: Result, context: Evaluation) -> Status:
    """A fault only where `shakedown health` names one, and good only against a limit."""
    if row.key in faulty_rows(context):
        return "fault"
    if void_reason(row, context.dataset) not in (None, "synthetic"):
        return "unknown"
    if not (limit := limit_of(row, context)):
        return "unknown"
    if not limit.passes(row):
        return "weak"
    # Half of a GPU's speed may pass a share of its peak.
    is_on_gpu = component_of(row).kind in ("gpu", "gpu-links")
    return "unknown" if limit.basis == "design" and is_on_gpu else "good"


@computed_once
def faulty_rows(context: Evaluation) -> set[ResultKey]:
    """The results that show a fault, without the sound ones that they are set against."""
    return {
        row.key
        for symptom in context.found(Symptom)
        if symptom.severity == "problem"
        for row in blamed_rows(symptom)
    }


def blamed_rows(symptom: Symptom) -> list[Result]:
    on_host: dict[str, list[Component]] = {}
    for part in symptom.components:
        for host in part.hosts or [""]:
            on_host.setdefault(host, []).append(part)

    def is_blamed(used: Component) -> bool:
        near = (part for host in (*used.hosts, "") for part in on_host.get(host, ()))
        return any(
            not (part.ids and used.ids) or not set(part.ids).isdisjoint(used.ids)
            for part in (near if used.hosts else symptom.components)
        )

    return [row for row in symptom.rows if is_blamed(component_of(row))]


def healthy_text(limit: Limit | None, unit: str) -> str:
    """Such as "2,970–3,130 GB/s"; empty, for a limit that is only a share of the peak."""
    if not (limit and limit.healthy):
        return ""
    divisor, name = shown_in(limit.healthy[1], unit)
    ends = dict.fromkeys(digits(float(f"{end / divisor:.3g}")) for end in limit.healthy)
    return f"{'–'.join(ends)} {name}"


def share_of_peak(row: Result, context: Analysis) -> float | None:
    """None above the ceiling, which is then no peak: switches that reduce beat their links."""
    bounded = context.bounded(row)
    if _is_of_a_guests_cores(bounded, context):
        return None
    ceiling = context.ceiling(bounded)
    if not ceiling or ceiling.value <= 0 or ceiling.rules_out(value_of(bounded)):
        return None
    if round(100 * value_of(bounded) / ceiling.value) > 100:
        return None
    return value_of(bounded) / ceiling.value


def _is_of_a_guests_cores(row: Result, context: Analysis) -> bool:
    """They are a share of a host and may be hardware threads, so their peak is not known."""
    machine = context.machine(row)
    if not (machine and machine.virtual and row.ceiling_kind in ("memory", "arithmetic", "vector")):
        return False
    return hardware_of(row, context).device == "cpu"


def score_of(measure: str, rows: Sequence[Result], context: Evaluation) -> Score:
    """Of one result, or of the same case on like devices: their median, and the worst."""
    rows = [row for row in rows if can_show_fault(row, context.dataset)] or rows
    median, worst = median_result(rows), min(rows, key=speed)
    if not can_show_fault(median, context.dataset):
        return Score(measure, "ran, but shows no speed", status="unknown", rows=[median])
    faulty = [row for row in rows if row.key in faulty_rows(context)]
    statuses = [status_of(row, context) for row in (median, worst, *faulty[:1])]
    status, limit = min(statuses, key=severity), limit_of(median, context)
    result = quantity(value_of(median), median.unit, 3)
    if (lowest := quantity(value_of(worst), worst.unit, 3)) != result:
        result += f", worst {lowest}"
    verdict = ""
    if status == "unknown" and not (limit and limit.healthy):
        verdict = "Small problem" if is_small_solve(median, context) else "No reference"
    elif status == "good" and not all(is_in_range(row, limit) for row in (median, worst)):
        verdict = WITHIN_MARGIN
    share = share_of_peak(median, context)
    reference = with_detail(healthy_text(limit, median.unit), range_origin(limit, median))
    if limit and verdict == WITHIN_MARGIN:
        reference += f", limit {quantity(limit.value, median.unit, 3)}"
    if limit and limit.peak and (status == "good" or not limit.passes(worst)):
        reference = f"over {quantity(limit.value, median.unit, 3)}"
    shown = list({row.key: row for row in (median, worst)}.values())
    return Score(
        measure, result, percent(share) if share else "", reference, status, verdict, shown
    )


def is_in_range(row: Result, limit: Limit | None) -> bool:
    if not (limit and limit.healthy):
        return True
    # As printed, since the reader sees the result beside the range.
    value, low, high = (float(f"{one:.3g}") for one in (value_of(row), *limit.healthy))
    return value >= low if row.better == "higher" else value <= high
