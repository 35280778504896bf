"""Throughput mode: independent copies of a case, started together, as one outcome."""

import statistics
from collections.abc import Mapping
from dataclasses import replace

from shakedown.measure.records import Outcome
from shakedown.model import Metric

# Copies that did not overlap would add up to a rate that the machine never gave.
_LEAST_OVERLAP = 0.5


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
    samples, regions = {}, {}
    for name in copies[0].samples:
        medians = [statistics.median(copy.samples[name]) for copy in copies]
        # Rates add up; the time of them all is the slowest one's.
        samples[name] = [sum(medians) if metrics[name].better == "higher" else max(medians)]
        begins, ends = zip(*(copy.regions[name] for copy in copies), strict=True)
        regions[name] = [max(begins), min(ends)]
        if min(ends) - max(begins) < _LEAST_OVERLAP * (max(ends) - min(begins)):
            return Outcome("invalid", f"the copies were not measuring '{name}' at the same time")
    return Outcome(
        "ok",
        samples=samples,
        regions=regions,
        checks=[check for copy in copies for check in copy.checks],
        notes=copies[0].notes,
        flags=sorted({flag for copy in copies for flag in copy.flags}),
    )
