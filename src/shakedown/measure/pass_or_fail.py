"""The outcome of a program that gives a verdict and no speed. A pure function of its launch."""

from shakedown.core.errors import InputError
from shakedown.core.wording import clipped
from shakedown.measure.processes import ProcessResult
from shakedown.measure.records import Outcome
from shakedown.measure.validation import crash_reason
from shakedown.model import Params
from shakedown.parsers.logs import format_named
from shakedown.parsers.text import tidy

_NOT_RUNNABLE = (126, 127)  # as a shell exits
_LINES_QUOTED = 4


def verdict_of(
    result: ProcessResult, metric: str, format: str | None, time_limit: float
) -> Outcome:
    """A count of failures: by the tests that a log of this format lists, or by the exit status."""
    said, status = _last_words(result), result.status
    if status is None or status < 0:
        return Outcome("failed", crash_reason(result, time_limit))
    if status in _NOT_RUNNABLE:
        return Outcome("failed", f"cannot run it: {said}")
    if format is None:
        notes: Params = {"exit_status": status, "said": said} if status else {}
        return Outcome("ok", samples={metric: [float(status != 0)]}, notes=notes)
    parser, text = format_named(format), tidy(result.stdout)
    try:
        machines = parser.parse(text).machines if parser.recognises(text) else []
    except InputError as error:
        machines, said = [], str(error)
    verdicts = [verdict for machine in machines for verdict in machine.diagnostics]
    failed = {verdict.test for verdict in verdicts if verdict.status == "fail"}
    if not failed and (status or all(verdict.status == "skip" for verdict in verdicts)):
        why = "it skipped every test" if verdicts and not status else said
        return Outcome("failed", f"cannot get its verdict: {why}")
    return Outcome("ok", samples={metric: [float(len(failed))]}, diagnostics=verdicts)


def _last_words(result: ProcessResult) -> str:
    """The end of its output and of its errors, either of which may say what is wrong."""
    streams = (tidy(text).splitlines() for text in (result.stdout, result.stderr))
    worded = ([line for line in lines if any(map(str.isalnum, line))] for lines in streams)
    return " | ".join(clipped(line, 150) for lines in worded for line in lines[-_LINES_QUOTED:])
