"""Throughput mode: independent copies of a case, started together, as one outcome."""

import statistics
from collections.abc import Mapping
from dataclasses import replace

from shakedown.measure.records import Outcome
from shakedown.model import Metric


def combined(copies: list[list[Outcome]], metrics: Mapping[str, Metric]) -> list[Outcome]:
    """From each copy's outcomes to each case's."""
    if len(copies) == 1:
        return copies[0]
    return [_together(list(outcomes), metrics) for outcomes in zip(*copies, strict=True)]


def _together(copies: list[Outcome], metrics: Mapping[str, Metric]) -> Outcome:
    for status in ("invalid", "failed", "skipped"):
        for number, copy in enumerate(copies, 1):
            if copy.status == status:
                return replace(copy, reason=f"copy {number}: {copy.reason}")
    regions, step_seconds = {}, {}
    for name in [name for name in copies[0].regions if all(name in c.regions for c in copies)]:
        begins, ends = zip(*(copy.regions[name] for copy in copies), strict=True)
        # Copies that took turns would add up to a rate that the machine never gave.
        if max(begins) > min(ends):
            return Outcome("invalid", f"the copies were not measuring '{name}' at the same time")
        regions[name] = [min(begins), max(ends)]  # each keeps working until the last has finished
    for name in [name for name in copies[0].step_seconds if name in regions]:
        step_seconds[name] = 1 / sum(1 / copy.step_seconds[name] for copy in copies)
    samples = {
        name: [_aggregate([statistics.median(copy.samples[name]) for copy in copies], metric)]
        for name, metric in metrics.items()
        if all(name in copy.samples for copy in copies)
    }
    return Outcome(
        "ok",
        samples=samples,
        regions=regions,
        step_seconds=step_seconds,
        copies=[copy.samples for copy in copies],
        checks=[check for copy in copies for check in copy.checks],
        notes=copies[0].notes,
        flags=sorted({flag for copy in copies for flag in copy.flags}),
    )


def _aggregate(values: list[float], metric: Metric) -> float:
    """Rates, watts and counts add up. Anything else is the worst copy's."""
    if "/" in metric.unit or metric.unit in ("W", "count"):
        return sum(values)
    return min(values) if metric.better == "higher" else max(values)
