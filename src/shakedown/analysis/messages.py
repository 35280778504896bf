"""Latency and bandwidth between two nodes, by the size of the message."""

from dataclasses import dataclass
from itertools import pairwise

from shakedown.analysis.contests import crosses_nodes
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    WHERE,
    group_by_all_except,
    grouped,
    names_in,
    number,
    speed,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.model.dataset import Result

_ALONG = (MESSAGE_SIZE, *WHERE)


@dataclass(frozen=True)
class Road:
    """One way between two nodes. Each curve goes from the smallest message to the largest."""

    latencies: list[Result]
    bandwidths: list[Result]

    @property
    def rows(self) -> list[Result]:
        return [*self.latencies, *self.bandwidths]

    @property
    def first(self) -> Result:
        return self.rows[0]

    @property
    def latency(self) -> Result | None:
        return self.latencies[0] if self.latencies else None

    @property
    def bandwidth(self) -> Result | None:
        return max(self.bandwidths, key=speed, default=None)

    @property
    def step(self) -> tuple[Result, Result] | None:
        """The two sizes between which latency jumps far more than the added bytes explain."""
        if len(self.latencies) < 4 or not (largest := message_size(self.latencies[-1])):
            return None
        a_byte = value_of(self.latencies[-1]) / largest
        for small, large in pairwise(self.latencies):
            added = a_byte * (message_size(large) - message_size(small))
            if value_of(large) > 1.4 * value_of(small) + 1.5 * added:
                return small, large
        return None


def message_size(row: Result) -> float:
    return number(row, MESSAGE_SIZE) or 0


@computed_once
def roads(context: Analysis) -> list[Road]:
    """Those whose speeds are the machine's own, without the detours that were taken on purpose."""
    rows = [
        row
        for row in context.medians
        if row.has("point_to_point") and row.has("summary") and crosses_nodes(row)
        if can_show_fault(row, context.dataset) and not row.has("below_peak")
    ]
    curves = [sorted(own, key=message_size) for own in group_by_all_except(rows, _ALONG)]

    def way(curve: list[Result]) -> object:
        row = curve[0]
        varied = names_in(row, (*_ALONG, PATTERN))
        rest = frozenset(item for item in row.params.items() if item[0] not in varied)
        return row.configuration, row.benchmark, row.program, rest

    return [
        Road(*(next((one for one in own if one[0].unit == unit), []) for unit in ("us", "GB/s")))
        for own in grouped(curves, way).values()
        if any(one[0].unit in ("us", "GB/s") for one in own)
    ]
