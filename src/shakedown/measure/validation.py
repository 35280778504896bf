"""Decides whether a launch's figures count. A pure function of what the launch left."""

import re
import signal
import statistics
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import PurePosixPath

from shakedown.config.variants import Variant
from shakedown.core.errors import InputError
from shakedown.core.wording import duration
from shakedown.machine import Nic
from shakedown.measure.processes import ProcessResult
from shakedown.measure.protocol import CaseLine, Check, HarnessOutput, RankLine, parse_output
from shakedown.measure.records import Outcome
from shakedown.measure.telemetry import INTERVAL, Telemetry
from shakedown.measure.transports import in_effect, mislabelling, off_its_port
from shakedown.model import Metric, Status
from shakedown.plan.communication import Communication
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group

_BUSY_SHARE = 0.1  # of the timed region, spent waiting for a core
_MIN_WAIT_READINGS = 3
_REPORTERS = {
    "/s": "report_rate",
    "G/s": "report_giga_rate",
    "s": "report_seconds",
    "us": "report_microseconds",
    "": "report",
}
# What launchers and Open MPI add, before or after a rank has said what is wrong.
_CHATTER = re.compile(
    r"^-{60,}\n(?:.*\n){1,40}?-{60,}$"
    r"|^\[\S+:\d+] (?:\*\*\*|Signal|Failing at|\[ ?\d+]).*"
    r"|^srun: (?:(?!error)|error: \S+ tasks? ).*"
    r"|^.{0,80}\*\*\* STEP \S+ ON \S+ CANCELLED AT \S+ \*\*\*$",
    re.MULTILINE,
)
_MPIRUNS_RANK = re.compile(r"process rank (\d+) with PID \d+ on node (\S+)\s+exited")
_SRUNS_TASK = re.compile(r"^srun: error: (\S+): tasks? (\d+)\S*: ([^(\n]*)", re.MULTILINE)
_STATUS_BY_WORDS = {signal.strsignal(each): 128 + each for each in signal.Signals}


@dataclass(frozen=True)
class Expectation:
    group: Group
    metrics: Mapping[str, Metric]
    slots: list[Slot]  # by rank
    library_folders: list[str] | None
    variant: Variant
    communication: Communication
    nics: list[Nic]


def judge(result: ProcessResult, expected: Expectation) -> tuple[list[Outcome], list[RankLine]]:
    """An outcome for each of the group's cases, and each rank's account of itself.

    A launch without cases, a preflight, has an outcome only if something is wrong.
    """

    def all_cases(status: Status, reason: str) -> list[Outcome]:
        return [Outcome(status, reason)] * max(1, len(expected.group.cases))

    if problem := crash_reason(result, expected.group.time_limit):
        return all_cases("failed", problem), []
    try:
        printed = parse_output(result.stdout)
    except (InputError, ValueError) as error:
        return all_cases("failed", f"its output is damaged: {error}"), []
    if not printed.ranks:
        return all_cases("failed", "it ended without its results"), []
    if problem := _departure_from_plan(printed, expected):
        return all_cases("invalid", problem), printed.ranks
    if verdict := mislabelling(printed.ranks, expected.variant, expected.communication):
        return all_cases(*verdict), printed.ranks
    layout = expected.group.layout
    if layout.rails and (problem := off_its_port(printed.ranks, expected.slots)):
        return all_cases("invalid", problem), printed.ranks
    shared = in_effect(printed.ranks, expected.nics)
    lines = (replace(line, notes=shared | line.notes) for line in printed.cases)
    used = [rank.communication.get("transport", "") for rank in printed.ranks if layout.pairing]
    outcomes = [replace(_outcome(line, expected.metrics), transports=used) for line in lines]
    return outcomes, printed.ranks


def with_flags(outcome: Outcome, flags: list[str], telemetry: list[Telemetry]) -> Outcome:
    """Add what the sensors saw while this case was being timed."""
    found = {*outcome.flags, *flags}
    for node in telemetry:
        found.update(node.flags)
        if _mostly_waited(node, outcome):
            found.add("busy-cores")
        for flag, moments in node.moments.items():
            for begin, end in outcome.regions.values():
                if any(begin <= node.began + moment <= end + INTERVAL for moment in moments):
                    found.add(flag)
    if "oversubscribed" in found:
        found.discard("busy-cores")  # it was our own threads that waited for each other
    return replace(outcome, flags=sorted(found))


def _mostly_waited(node: Telemetry, outcome: Outcome) -> bool:
    """Whether the median wait for a core was high. The timed work may be anywhere in a launch."""
    trace, regions = node.trace("cores", "wait"), outcome.regions.values()
    shares = [
        share
        for time, share in (zip(trace.seconds, trace.values, strict=True) if trace else [])
        if not regions or any(begin <= node.began + time <= end for begin, end in regions)
    ]
    return len(shares) >= _MIN_WAIT_READINGS and statistics.median(shares) > _BUSY_SHARE


def wrong_job_size(ranks: list[RankLine], planned: int) -> str | None:
    sizes = {rank.ranks for rank in ranks}
    if sizes == {planned} and len(ranks) == planned:
        return None
    return (
        f"one job of {planned} ranks was planned, but {len(ranks)} processes ran "
        f"in jobs of {', '.join(map(str, sorted(sizes)))}"
    )


def _departure_from_plan(printed: HarnessOutput, expected: Expectation) -> str | None:
    if problem := wrong_job_size(printed.ranks, len(expected.slots)):
        return problem
    if [line.params for line in printed.cases] != [c.arguments for c in expected.group.cases]:
        return "the cases that it reported are not the ones that it was given"
    for rank, slot in zip(printed.ranks, expected.slots, strict=True):
        for what, observed, wanted in (
            ("host", rank.host, slot.host),
            ("CPUs", rank.cpus, slot.cpus),
            ("threads", rank.threads, slot.threads),
            ("GPUs", rank.gpus, slot.gpus),
        ):
            if observed != wanted:
                return f"rank {rank.rank} ran with {what} {observed}, but the plan has {wanted}"
        if problem := foreign_library(rank, expected.library_folders):
            return problem
    return None


def foreign_library(rank: RankLine, folders: list[str] | None) -> str | None:
    for library in rank.libraries if folders else []:
        if not any(PurePosixPath(library).is_relative_to(folder) for folder in folders or []):
            return f"rank {rank.rank} loaded {library}, which is not from the image"
    return None


def _outcome(line: CaseLine, metrics: Mapping[str, Metric]) -> Outcome:
    if line.unsupported:
        return Outcome("skipped", line.unsupported)
    if line.error:
        return Outcome("failed", line.error)
    checks = [asdict(check) for check in line.checks]
    if problem := _wrong_answer(line) or bad_samples(line, metrics):
        return Outcome("invalid", problem, checks=checks, notes=line.notes)
    waits = [each.core_wait for each in line.metrics.values()] + [p.core_wait for p in line.pairs]
    busy = max(waits) > _BUSY_SHARE
    return Outcome(
        "ok",
        samples={name: [s or 0.0 for s in each.samples] for name, each in line.metrics.items()},
        regions={name: [each.begin, each.end] for name, each in line.metrics.items()},
        step_seconds={
            n: each.step_seconds for n, each in line.metrics.items() if each.step_seconds
        },
        pairs=line.pairs,
        checks=checks,
        notes=line.notes,
        flags=["busy-cores"] if busy else [],
    )


def _wrong_answer(line: CaseLine) -> str | None:
    return failed_check(line.checks) if line.checks else "it did not check its answer"


def failed_check(checks: list[Check]) -> str | None:
    for check in sorted(checks, key=lambda check: check.of_setup):  # a wrong answer comes first
        if not check.passed:
            error = "not a number" if check.error is None else f"{check.error:.3g}"
            kind = "it did not run as planned, going by" if check.of_setup else "wrong answer in"
            return (
                f"{kind} '{check.what}': the error is {error}, "
                f"and the tolerance {check.tolerance:.3g}"
            )
    return None


def bad_samples(line: CaseLine, metrics: Mapping[str, Metric]) -> str | None:
    for name, series in line.metrics.items():
        if name not in metrics:
            return f"it reported '{name}', which is not a metric in its benchmark.yaml"
        unit = metrics[name].unit
        if series.scale and series.scale != _scale_of(unit):
            return (
                f"it reported '{name}' with {_REPORTERS.get(series.scale, series.scale)}, but its "
                f"benchmark.yaml says {unit}, which needs {_REPORTERS[_scale_of(unit)]}"
            )
        if not series.samples or None in series.samples:
            return f"its samples of '{name}' are not finite numbers"
    return None if line.metrics or line.pairs else "it reported no figure"


def _scale_of(unit: str) -> str:
    if unit.endswith("/s"):
        return "G/s" if unit.startswith("G") else "/s"
    return unit if unit in ("s", "us") else ""


def crash_reason(result: ProcessResult, time_limit: float) -> str | None:
    if result.status == 0:
        return None
    if result.status is None:
        return f"it hung, or was too slow for its time limit of {duration(time_limit)}"
    what, culprit = _of_status(result.status), None
    if found := _MPIRUNS_RANK.search(result.stderr):
        culprit = found[1], found[2]
    elif tasks := _SRUNS_TASK.findall(result.stderr):
        # srun kills the others, and then exits with any rank's status.
        host, rank, how = min(tasks, key=lambda task: task[2] in ("Killed", "Terminated"))
        what, culprit = _of_task(how.strip()), (rank, host)
    if culprit:
        what += " (rank {} on {})".format(*culprit)
    own = _CHATTER.sub("", result.stderr)
    said = own if culprit or any(map(str.isalpha, own)) else result.stderr
    lines = [line.strip() for line in said.splitlines() if any(map(str.isalpha, line))]
    telling = [line for line in lines if "error" in line.lower()][:1] or lines[-1:]
    return ": ".join([what, *(line[:300] for line in telling)])


def _of_status(status: int) -> str:
    number = -status if status < 0 else status - 128
    if number in list(signal.Signals):
        return f"it crashed with {signal.Signals(number).name}"
    return f"it exited with status {status}"


def _of_task(how: str) -> str:
    if code := re.fullmatch(r"Exited with exit code (\d{1,3})", how):
        return _of_status(int(code[1]))
    if how in _STATUS_BY_WORDS:
        return _of_status(_STATUS_BY_WORDS[how])
    return f"Slurm ended it with '{how[:80]}'"
