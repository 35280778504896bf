"""Decides whether an external program's figures count. A pure function of what its launch left."""

import math
from dataclasses import asdict, replace

from shakedown.config.benchmarks import Benchmark
from shakedown.core.errors import InputError
from shakedown.core.units import convert
from shakedown.measure.external_log import Trailer, measurement_in, trailer_in, without_our_lines
from shakedown.measure.pass_or_fail import verdict_of
from shakedown.measure.processes import ProcessResult
from shakedown.measure.protocol import RankLine, parse_output
from shakedown.measure.records import Outcome
from shakedown.measure.transports import in_effect, mislabelling
from shakedown.measure.validation import (
    Expectation,
    crash_reason,
    failed_check,
    foreign_library,
    judge,
    wrong_job_size,
)
from shakedown.model import Params, Status
from shakedown.parsers.outcome import Measurement, Problem


def judge_external(
    result: ProcessResult, expected: Expectation, benchmark: Benchmark
) -> tuple[list[Outcome], list[RankLine]]:
    def all_cases(status: Status, reason: str, notes: Params | None = None) -> list[Outcome]:
        return [Outcome(status, reason, notes=notes or {})] * len(expected.group.cases)

    try:
        trailer, ranks = trailer_in(result.stdout), parse_output(result.stdout).ranks
    except (InputError, ValueError) as error:
        return all_cases("failed", f"its output is damaged: {error}"), []
    if trailer.problem and not trailer.began:
        return all_cases(trailer.status, trailer.problem, trailer.notes), []
    if not (benchmark.program and benchmark.is_read_from_log):
        return judge(result, expected)
    group, program = expected.group, benchmark.program
    if program.passes_or_fails:
        own = replace(result, stdout=without_our_lines(result.stdout))
        return [verdict_of(own, benchmark.info.headline, program.format, group.time_limit)], ranks
    case = group.cases[0].arguments
    benchmark = _narrowed(benchmark, case)
    found = measurement_in(result.stdout, result.stderr, program, benchmark.metrics, case)
    verdict = _judged(found, result, trailer, ranks, expected, benchmark)
    if isinstance(verdict, Measurement):
        return [_outcome(verdict, trailer, ranks, expected, benchmark)], ranks
    checks = [asdict(check) for check in trailer.checks]
    return [Outcome(verdict.status, verdict.reason, checks=checks, notes=trailer.notes)], ranks


def _narrowed(benchmark: Benchmark, case: Params) -> Benchmark:
    """The benchmark with the case's own metrics, of which the first is then its headline."""
    own = benchmark.metrics_of(case)
    if own == benchmark.metrics:
        return benchmark
    params = {name: replace(each, metrics={}) for name, each in benchmark.params.items()}
    return replace(benchmark, metrics=own, headline="", params=params)


def _judged(
    found: Measurement | Problem,
    result: ProcessResult,
    trailer: Trailer,
    ranks: list[RankLine],
    expected: Expectation,
    benchmark: Benchmark,
) -> Measurement | Problem:
    if isinstance(found, Problem) and found.status == "invalid":  # whatever the exit status
        return found
    if reason := crash_reason(result, expected.group.time_limit):
        return Problem("failed", reason)
    if problem := _misplacement(ranks, expected):
        return problem
    if isinstance(found, Problem):
        return found
    return _disproof(found, trailer, expected, benchmark) or found


def _misplacement(ranks: list[RankLine], expected: Expectation) -> Problem | None:
    if not ranks:
        if len(expected.slots) > 1 and expected.communication.transport:
            return Problem(
                "invalid", "its transport could not be observed, and the variant names one"
            )
        return None
    if reason := wrong_job_size(ranks, len(expected.slots)):
        return Problem("invalid", reason)
    for rank, slot in zip(ranks, expected.slots, strict=True):
        # It may pin its threads more narrowly than we do.
        if rank.host != slot.host or not set(rank.cpus) <= set(slot.cpus):
            return Problem(
                "invalid",
                f"rank {rank.rank} ran on {rank.host} with CPUs {rank.cpus}, "
                f"but the plan has {slot.host} and {slot.cpus}",
            )
        if reason := foreign_library(rank, expected.library_folders):
            return Problem("invalid", reason)
    verdict = mislabelling(ranks, expected.variant, expected.communication)
    return Problem(*verdict) if verdict else None


def _disproof(
    found: Measurement, trailer: Trailer, expected: Expectation, benchmark: Benchmark
) -> Problem | None:
    if reason := trailer.problem or failed_check(trailer.checks):
        return Problem("invalid", reason)
    group = expected.group
    planned = group.cases[0].arguments | {
        "device": group.toolchain.device,
        "ranks": group.layout.ranks,
    }
    for name in benchmark.program.echoes if benchmark.program else []:
        if name in found.params and name in planned and found.params[name] != planned[name]:
            return Problem(
                "invalid",
                f"its log has {name} = {found.params[name]}, and the plan {planned[name]}",
            )
    values = {name: each.value for name, each in found.figures.items() if name in benchmark.metrics}
    if benchmark.info.headline not in values:
        return Problem("failed", f"its log gives no '{benchmark.info.headline}'")
    for name, value in values.items():
        if value is None or not 0 <= value < math.inf:
            return Problem("invalid", f"its '{name}' is {value}")
    return None


def _outcome(
    found: Measurement,
    trailer: Trailer,
    ranks: list[RankLine],
    expected: Expectation,
    benchmark: Benchmark,
) -> Outcome:
    samples = {
        name: [convert(figure.value, figure.unit, benchmark.metrics[name].unit)]
        for name, figure in found.figures.items()
        if name in benchmark.metrics and figure.value is not None
    }
    timed = found.figures.get("elapsed")
    elapsed = convert(timed.value, timed.unit, "s") if timed and timed.value else None
    region, headline = trailer.region(elapsed), benchmark.info.headline
    notes: Params = in_effect(ranks, expected.nics) if ranks else {}
    said = {"program": found.program, "version": found.version}
    unobserved = benchmark.has_ranks and not ranks and len(expected.slots) > 1
    return Outcome(
        "ok",
        samples=samples,
        regions={headline: region} if region else {},
        step_seconds={headline: elapsed} if region and elapsed else {},
        checks=[asdict(check) for check in trailer.checks],
        notes=trailer.notes | notes | {name: text for name, text in said.items() if text},
        flags=[*found.flags, "unobserved"] if unobserved else found.flags,
    )
