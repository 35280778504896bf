"""From what a launch left to its outcomes. Pure, so that `shakedown verify` can do it again."""

import statistics
from collections.abc import Mapping
from dataclasses import asdict, replace

from shakedown.config.setup import Setup
from shakedown.core.wording import duration
from shakedown.machine import Machine
from shakedown.measure.assignments import communication_of
from shakedown.measure.external_validation import judge_external
from shakedown.measure.gpu_metrics import with_gpu_metrics
from shakedown.measure.processes import ProcessResult
from shakedown.measure.protocol import STARTED
from shakedown.measure.records import LaunchRecord, Outcome
from shakedown.measure.telemetry import Telemetry
from shakedown.measure.validation import Expectation, judge, with_flags
from shakedown.model import HUNG_AT_START, Metric
from shakedown.plan.types import Group


def judged(
    record: LaunchRecord, logs: dict[str, str], group: Group, machine: Machine, setup: Setup
) -> LaunchRecord:
    """The record with its `observed` and `outcomes`. `machine` is the launch's first node."""
    benchmark, ranks = setup.benchmarks[group.benchmark], group.layout.ranks
    metrics = benchmark.metrics
    copies = []
    observed: list[dict[str, object]] = []
    for copy, result in enumerate(_process_results(record, logs)):
        expected = Expectation(
            group,
            metrics,
            record.planned[copy * ranks : (copy + 1) * ranks],
            record.library_folders,
            setup.study.variants[group.variant],
            communication_of(group, machine, setup),
            machine.nics,
        )
        outcomes, rank_lines = (
            judge_external(result, expected, benchmark)
            if benchmark.program
            else judge(result, expected)
        )
        copies.append(_with_sensors(outcomes, expected, machine, record.telemetry[0]))
        observed += map(asdict, rank_lines)
    flagged = [
        with_flags(each, record.contention, record.telemetry) for each in combined(copies, metrics)
    ]
    if record.hung_at_start:
        reason = f"{HUNG_AT_START}, and was stopped after {duration(group.time_limit)}"
        flagged = [replace(each, reason=reason) for each in flagged]
    return replace(record, observed=observed, outcomes=flagged)


def hung_at_start(results: list[ProcessResult]) -> bool:
    """Whether all that went wrong is that the harness's ranks never connected."""
    bad = [each for each in results if each.status != 0]
    return bool(bad) and all(each.status is None and STARTED not in each.stdout for each in bad)


def joined_output(results: list[ProcessResult]) -> tuple[dict[str, str], dict[str, list[int]]]:
    """The copies' output as one log a suffix, and the line at which each later copy begins."""
    logs, starts = {}, {}
    for suffix, stream in ((".out", "stdout"), (".err", "stderr")):
        *earlier, last = (getattr(result, stream) for result in results)
        text, starts[suffix] = "", list[int]()
        for own in earlier:
            text += own if own[-1:] in ("", "\n") else f"{own}\n"
            starts[suffix].append(text.count("\n"))
        logs[suffix] = text + last
    return logs, starts


def _process_results(record: LaunchRecord, logs: dict[str, str]) -> list[ProcessResult]:
    def by_copy(suffix: str) -> list[str]:
        *whole, rest = logs.get(suffix, "").split("\n")
        lines, starts = [*(f"{line}\n" for line in whole), rest], record.copy_starts.get(suffix, [])
        return ["".join(lines[a:b]) for a, b in zip([0, *starts], [*starts, None], strict=True)]

    each = zip(record.statuses, by_copy(".out"), by_copy(".err"), strict=True)
    return [ProcessResult(status, out, err) for status, out, err in each]


def _with_sensors(
    outcomes: list[Outcome], expected: Expectation, machine: Machine, node: Telemetry
) -> list[Outcome]:
    """The outcomes with their GPU's readings, if the copy has exactly one GPU."""
    uuids = {uuid for slot in expected.slots for uuid in slot.gpus}
    if len(uuids) != 1:
        return outcomes
    gpu = next(gpu for gpu in machine.gpus if gpu.uuid in uuids)
    return [with_gpu_metrics(outcome, expected.metrics, gpu, node) for outcome in outcomes]


def combined(copies: list[list[Outcome]], metrics: Mapping[str, Metric]) -> list[Outcome]:
    """Each case's outcome in throughput mode, from those of its copies."""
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
    """The copies' value together: the sum of rates, watts and counts, or else the worst."""
    if "/" in metric.unit or metric.unit in ("W", "count"):
        return sum(values)
    return min(values) if metric.better == "higher" else max(values)
