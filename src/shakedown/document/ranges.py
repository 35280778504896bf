"""Where a healthy range is from, for every place that quotes one."""

from shakedown.analysis.known_good import Limit
from shakedown.model.dataset import Result

OWN_RANGE = "Shakedown's own tests"  # which are no independent check


def range_origin(limit: Limit | None, row: Result) -> str:
    """Empty for others' tests of the result's own model."""
    if not (limit and limit.healthy):
        return ""
    if not limit.is_from_examples:
        return limit.borrowed_from and f"as for the {limit.borrowed_from}"
    model = limit.borrowed_from and f" of the {limit.borrowed_from}"
    return OWN_RANGE + model + ", this one among them" * limit.rests_on(row)
