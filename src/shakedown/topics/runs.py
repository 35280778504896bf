"""What went wrong in the runs: failures, flags, and a fabric that was not used."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from shakedown.analysis.causes import Cause, causes_of, fell_back_to_tcp
from shakedown.analysis.dimensions import cases_of, grouped
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import clipped, counted, listing
from shakedown.document.blocks import Text
from shakedown.document.hardware import explanation
from shakedown.document.results import name_of
from shakedown.model import FLAGS
from shakedown.model.dataset import Result, configuration_name
from shakedown.topics.base import Evaluation, Finding, Topic, describe

_DISTURBING_FLAGS = ("thermal-throttle", "hardware-throttle", "foreign-gpu-process", "busy-cores")
_PROBLEM_FLAGS = (*_DISTURBING_FLAGS, "missed-own-limit", "stopped-early")
SHARED_DEVICE_CAVEAT = (
    "That exercises the code for several GPUs, but says nothing about links or scaling, so these "
    "rates are not quoted."
)


@dataclass(frozen=True, kw_only=True)
class Unfinished(Finding):
    kind: str = "unfinished"
    urgency = 0
    run: str


@dataclass(frozen=True, kw_only=True)
class NoResult(Finding):
    """Cases of one benchmark that failed, or were invalid."""

    urgency = 0


@dataclass(frozen=True, kw_only=True)
class Flagged(Finding):
    kind: str = "flag"
    urgency = 0
    flag: str


@dataclass(frozen=True, kw_only=True)
class SharedDevice(Finding):
    kind: str = "shared-device"


@dataclass(frozen=True, kw_only=True)
class TcpFallback(Finding):
    kind: str = "tcp-fallback"
    urgency = 0
    causes: list[Cause]


def analyze(context: Analysis) -> Iterator[Finding]:
    dataset = context.dataset
    used = {row.run for row in dataset.results}
    newest = {configuration_name(run.system, run.labels): run.id for run in dataset.runs.values()}
    for run in dataset.runs.values():
        if not run.finished and (run.id in used or run.id in newest.values()):
            yield Unfinished(severity="problem", run=run.id)
    launched = dataset.of_kind("performance", "link", "profile")
    bad = (row for row in launched if row.status in ("failed", "invalid") and not row.excluded)
    for rows in grouped(bad, lambda row: (row.configuration, row.benchmark, row.status)).values():
        yield NoResult(kind=rows[0].status, rows=rows, severity="problem")
    ok = [row for row in dataset.primary if row.status == "ok"]
    for rows in _by_benchmark(row for row in ok if row.shares_device):
        yield SharedDevice(rows=rows)
    for flag in sorted({flag for row in ok for flag in row.flags} - {"shared-device", "ran-alone"}):
        rows = [row for row in ok if flag in row.flags]
        yield Flagged(
            rows=rows, severity="problem" if flag in _PROBLEM_FLAGS else "detail", flag=flag
        )
    routed = (row for row in ok if "transport" in row.resolved)
    for rows in _by_benchmark(row for row in routed if fell_back_to_tcp(row, context.machine(row))):
        yield TcpFallback(rows=rows, severity="problem", causes=causes_of(rows[0], context))


def _by_benchmark(rows: Iterable[Result]) -> Iterable[list[Result]]:
    return grouped(rows, lambda row: (row.configuration, row.benchmark)).values()


@describe.register
def _describe_unfinished(finding: Unfinished, context: Evaluation) -> Text:
    claim = f"Run {finding.run} had not finished, so these results are partial."
    return Text(claim, data={"run": finding.run})


@describe.register
def _describe_no_result(finding: NoResult, context: Evaluation) -> Text:
    cases = cases_of(finding.rows)
    outcome = "failed" if finding.kind == "failed" else "gave no valid result"
    reasons = dict.fromkeys((row.reason or "no reason recorded").rstrip(".!") for row in cases)
    nodes = dict.fromkeys(node for row in cases for node in row.nodes)
    where = f" on {listing(nodes)}" if nodes else ""
    return Text(
        f"{_cases_named(finding, context)} {outcome}{where}.",
        f"The record says: {'; '.join(map(clipped, list(reasons)[:3]))}.",
    )


@describe.register
def _describe_flagged(finding: Flagged, context: Evaluation) -> Text:
    flag, names = finding.flag, listing(dict.fromkeys(map(name_of, finding.rows)))
    meaning = f"{FLAGS[flag]} (flag {flag})" if flag in FLAGS else f"the flag {flag} is set"
    advice = "Their values may understate the machine, and are worth measuring again."
    return Text(
        f"{meaning}.",
        advice if flag in _DISTURBING_FLAGS else "",
        opening=f"In {counted(len(cases_of(finding.rows)), 'case')} of {names}",
        data={"flag": flag},
    )


@describe.register
def _describe_shared_device(finding: SharedDevice, context: Evaluation) -> Text:
    is_unverified = any("unverified" in row.flags for row in finding.rows)
    answer = "" if is_unverified else " and gave the right answer"
    claim = f"several logical devices shared one GPU{answer}."
    return Text(claim, SHARED_DEVICE_CAVEAT, opening=f"In {_cases_named(finding, context)}")


@describe.register
def _describe_tcp_fallback(finding: TcpFallback, context: Evaluation) -> Text:
    first = finding.rows[0]
    claim = f"{name_of(first)}{context.on(first)} did not use the fast fabric."
    return Text(claim, explanation(finding.causes))


def _cases_named(finding: Finding, context: Evaluation) -> str:
    cases = cases_of(finding.rows)
    return f"{counted(len(cases), 'case')} of {name_of(cases[0])}{context.on(cases[0])}"


TOPIC = Topic(900, analyze, benchmark_blocks=lambda *_: [])  # the section on limits lists them
