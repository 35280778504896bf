"""Whether a speed is evidence about the machine, for every verdict."""

import statistics

from shakedown.model import DISTURBING_FLAGS, OUR_PROGRAM, SUSPECTED, THROTTLING_FLAGS
from shakedown.model.dataset import Dataset, Result

_PARTIAL_FLAGS = ("excerpt", "in-progress", "stopped-early", "ran-alone")
LARGE_MESSAGE = 2**20  # below it, a rate shows latency and jitter more than the link


def disturbance(row: Result) -> str | None:
    """The flag for which a speed can neither pass nor fail a check."""
    return next((flag for flag in row.flags if flag in DISTURBING_FLAGS), None)


def is_smoke_size(row: Result, dataset: Dataset) -> bool:
    return row.params.get("size", dataset.runs[row.run].size) == "smoke"


def void_reason(row: Result, dataset: Dataset) -> str | None:
    """Why a speed cannot pass a check: `smoke`, `synthetic` or one of its flags."""
    if is_smoke_size(row, dataset):
        return "smoke"
    voiding = (*DISTURBING_FLAGS, *THROTTLING_FLAGS, *_PARTIAL_FLAGS)
    flag = next((flag for flag in voiding if flag in row.flags), None)
    return flag or ("synthetic" if dataset.runs[row.run].origin == "synthetic" else None)


def is_error_count(row: Result) -> bool:
    """Whether it counts what went wrong, which no load, size or throttling excuses."""
    return row.quantity == "errors" or (row.unit in ("count", "errors") and row.better == "lower")


def is_exact(row: Result) -> bool:
    """Whether it is counted or clocked, so that one launch leaves no doubt."""
    return row.metric_info.exact or is_error_count(row)


def why_void(row: Result, dataset: Dataset) -> str | None:
    """Why a result of any kind passes nothing: as `void_reason`, but only a speed can be spoilt."""
    reason = void_reason(row, dataset)
    measures_throttling = reason in THROTTLING_FLAGS and (row.unit, row.better) == ("%", "lower")
    if not (is_error_count(row) or measures_throttling):
        return reason
    partial = next((flag for flag in _PARTIAL_FLAGS if flag in row.flags), None)
    return partial or ("synthetic" if dataset.runs[row.run].origin == "synthetic" else None)


def why_blameless(row: Result, dataset: Dataset) -> str | None:
    """Why a bad result would not be the machine's fault: `smoke` or one of its flags."""
    if is_error_count(row):
        return None
    return "smoke" if is_smoke_size(row, dataset) else disturbance(row)


def can_show_fault(row: Result, dataset: Dataset) -> bool:
    """Whether the machine is to blame if this speed is bad."""
    return row.has_direction and not (is_smoke_size(row, dataset) or disturbance(row))


def is_own_solve_across_nodes(row: Result) -> bool:
    """Whether a low rate may be our solver's doing, which has not been timed on a real fabric."""
    is_ours = "top500" in row.definition.topics and row.program == OUR_PROGRAM
    nodes = row.resolved.get("nodes", row.params.get("nodes"))
    return is_ours and isinstance(nodes, int | float) and nodes > 1


def has_small_messages(row: Result) -> bool:
    names = () if row.metric_info.own_message_size else row.definition.tagged("message_size")
    sizes = (row.resolved.get(name, row.params.get(name)) for name in names)
    return row.unit == "us" or any(isinstance(n, int | float) and n < LARGE_MESSAGE for n in sizes)


def is_sampled_link(row: Result) -> bool:
    """Whether it is one of the few links by which ports or the bisection were tested."""
    return row.kind == "link" and (row.has("rail") or row.has("bisection"))


def launches_disagree(row: Result, dataset: Dataset) -> bool:
    """Whether it has no one value, or is a suspect whose trouble came and went."""
    is_spell = SUSPECTED in row.flags and _has_stray(row.launch_values)
    return has_no_one_value(row, dataset) or (is_spell and _should_be_steady(row, dataset))


def has_no_one_value(row: Result, dataset: Dataset) -> bool:
    """Whether its launches are so far apart that their mean describes none of them."""
    values = row.launch_values
    # An application's first launch may read cold files; a kernel at its limit has no such excuse.
    apart = 1.5 if row.ceiling_kind else 2
    if len(values) < 2 or max(values) <= apart * min(values):
        return False
    # Each launch's flows over a sampled link may be routed otherwise.
    return _should_be_steady(row, dataset) and not is_sampled_link(row)


def _should_be_steady(row: Result, dataset: Dataset) -> bool:
    is_excused = has_small_messages(row) or row.has("below_peak") or is_own_solve_across_nodes(row)
    return can_show_fault(row, dataset) and not is_excused


def _has_stray(values: list[float]) -> bool:
    """Whether one is over 5% from their median, and far beyond the others' scatter."""
    if len(values) < 2:
        return False
    centre = statistics.median(values)
    distances = [abs(value - centre) for value in values]
    # Two values show no scatter of their own.
    scatter = statistics.median(distances) if len(values) > 2 else 0
    return max(distances) > max(0.05 * centre, 6 * scatter)


def ran_alone(row: Result) -> bool:
    """Whether it is a test of communication with a single rank."""
    if row.params.get("ranks") != 1 or row.params.get("gpus", 1) != 1:
        return "ran-alone" in row.flags
    return any(metric.ceiling in ("bus", "network") for metric in row.definition.metrics.values())
