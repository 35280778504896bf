"""Copies between the host and each GPU, by direction and kind of host memory."""

from dataclasses import dataclass

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    Tagged,
    best_of_each_device,
    grouped,
    median_result,
    number,
    param,
    speed,
)
from shakedown.analysis.evidence import can_show_fault, has_small_messages
from shakedown.analysis.known_good import chosen_settings
from shakedown.analysis.shared import Analysis
from shakedown.analysis.throughput import Throughput, throughputs
from shakedown.model.dataset import Result

DIRECTION = Tagged("host_link")


@dataclass(frozen=True)
class HostTransfers:
    """One system's. A case is a row for each GPU, at its largest size and from its best core."""

    full: list[list[Result]]  # a case for each direction, the slowest first
    reduced: list[list[Result]]  # likewise, from the slower kind of host memory
    together: list[Throughput]  # the most slowed first

    @property
    def row(self) -> Result:
        """The median GPU, in the slower direction."""
        return median_result(self.full[0])


def memory_kind(row: Result) -> str | None:
    """The parameter that every case must choose a value of, and may choose a slow one."""
    declared = row.definition
    names = (name for name in declared.tagged("below_peak") if name in row.params)
    return next((name for name in names if not declared.parameter(name).implied), None)


def host_rows(context: Analysis) -> list[Result]:
    rows = (row for row in context.case_headlines if row.has("host_link"))
    return [row for row in rows if row.unit == "GB/s" and not has_small_messages(row)]


def host_transfers(context: Analysis) -> list[HostTransfers]:
    sound = (row for row in host_rows(context) if can_show_fault(row, context.dataset))
    found = []
    for rows in grouped(sound, lambda row: row.configuration).values():
        if not (full := _cases([row for row in rows if not chosen_settings(row)])):
            continue
        keys = {row.key for row in rows}
        together = [
            one
            for one in throughputs(context)
            if {one.lone.key, one.together[-1].key} <= keys and not one.lone.has("below_peak")
        ]
        together.sort(key=lambda one: one.share(one.together[-1]).value)
        reduced = _cases([row for row in rows if chosen_settings(row) == {memory_kind(row)}])
        found.append(HostTransfers(full, reduced, together))
    return found


def _cases(rows: list[Result]) -> list[list[Result]]:
    cases = []
    for every in grouped(rows, lambda row: param(row, DIRECTION)).values():
        named = [row for row in every if "gpu" in row.params] or every
        by_size = grouped(named, lambda row: number(row, MESSAGE_SIZE) or 0)
        cases.append(best_of_each_device(by_size[max(by_size)]))
    return sorted(cases, key=lambda case: speed(median_result(case)))
