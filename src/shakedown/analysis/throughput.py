"""Throughput mode: independent copies at once, against as many times a lone copy."""

from dataclasses import dataclass

from shakedown.analysis.dimensions import (
    DEVICE_IDS,
    MESSAGE_SIZE,
    group_by_all_except,
    number,
    speed,
    value_of,
    with_direction,
)
from shakedown.analysis.pairs import Ratio, ratio_of
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.model.dataset import Result

COPY_DIMENSIONS = ("copies", *DEVICE_IDS, "core")
SLOWED = 0.9  # below this share of the ideal, the copies noticeably slow each other


@dataclass(frozen=True)
class Throughput:
    lone: Result
    together: list[Result]  # the fewest copies first

    def ideal(self, row: Result) -> float:
        """The ideal value of the copies together: rates add up, and a time stays as it was."""
        return value_of(self.lone) * (copies_of(row) if row.better == "higher" else 1)

    def share(self, row: Result) -> Ratio:
        ratio, scale = ratio_of(row, self.lone), copies_of(row) if row.better == "higher" else 1
        return Ratio(ratio.value / scale, *(end and end / scale for end in (ratio.low, ratio.high)))


def copies_of(row: Result) -> float:
    return number(row, "copies") or 1


@computed_once
def throughputs(context: Analysis) -> list[Throughput]:
    """The cases that ran both alone and as copies; of a message-size sweep, the largest."""
    found, medians = [], with_direction(context.medians)
    for family in group_by_all_except(medians, (*COPY_DIMENSIONS, MESSAGE_SIZE)):
        if many := [row for row in family if copies_of(row) > 1]:
            largest = max(number(row, MESSAGE_SIZE) or 0 for row in many)
            rows = [row for row in family if (number(row, MESSAGE_SIZE) or 0) == largest]
            lone = [row for row in rows if copies_of(row) == 1]
            by_count = {copies_of(row): row for row in rows if copies_of(row) > 1}
            if lone:
                alone = max(lone, key=lambda row: ("copies" in row.params, speed(row)))
                found.append(Throughput(alone, [by_count[count] for count in sorted(by_count)]))
    return found


def is_transfer(row: Result) -> bool:
    """Whether it tests the host's links, so that its copies belong with the other transfers."""
    return row.ceiling_kind == "transfer"
