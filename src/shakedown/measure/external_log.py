"""Reads an external program's figures from its log, with the parser that imports use."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from shakedown.config.programs import Outside
from shakedown.core.errors import InputError
from shakedown.core.units import parse_number
from shakedown.measure.processes import ProcessResult
from shakedown.measure.protocol import Check, read_line
from shakedown.model import Metric, Params, Status
from shakedown.parsers.logs import format_named
from shakedown.parsers.outcome import Figure, Measurement, Problem
from shakedown.parsers.text import tidy

_TRAILER = re.compile(r"^SHAKEDOWN outside (.*)$", re.MULTILINE)
_NODE = re.compile(r"^SHAKEDOWN node (.*)\n", re.MULTILINE)
_OURS = re.compile(r"^SHAKEDOWN \w+ .*\n?", re.MULTILINE)
_SET_UP_SHARE = 0.1  # of a launch; with more, the end of the timed work is too uncertain


@dataclass(frozen=True)
class Trailer:
    """What we add to the log, as its last line. Times are Unix times."""

    began: float | None = None
    ended: float | None = None
    marked: float | None = None  # when the program said that its timed work was done
    checks: list[Check] = field(default_factory=list)
    problem: str | None = None
    status: Status = "failed"  # if there is a problem
    notes: Params = field(default_factory=dict)

    def region(self, elapsed: float | None) -> list[float] | None:
        """When the timed work ran, if that is known well enough to measure its energy."""
        if not (elapsed and self.began and self.ended) or elapsed > self.ended - self.began:
            return None
        if self.marked:
            return [max(self.began, self.marked - elapsed), self.marked]
        is_most = elapsed >= (1 - _SET_UP_SHARE) * (self.ended - self.began)
        return [self.ended - elapsed, self.ended] if is_most else None


def timed_trailer(
    result: ProcessResult, timed_until: str | None, *, or_exit: bool = False
) -> Trailer:
    if not result.arrivals:
        return Trailer()
    marked = result.arrivals[-1][0] if or_exit or timed_until == "exit" else None
    pattern = None if timed_until == "exit" else timed_until
    if pattern and (marks := list(re.finditer(pattern, result.stdout, re.MULTILINE))):
        length = len(result.stdout[: marks[-1].end()].encode())
        marked = next((time for time, size in result.arrivals if size >= length), None)
    return Trailer(result.arrivals[0][0], result.arrivals[-1][0], marked)


def trailer_line(trailer: Mapping[str, object]) -> str:
    # A check's error may not be a number, which JSON cannot say.
    plain = json.loads(json.dumps(trailer, default=float), parse_constant=lambda _: None)
    return f"SHAKEDOWN outside {json.dumps(plain)}\n"


def trailer_in(log: str) -> Trailer:
    lines = _TRAILER.findall(log)
    return read_line(Trailer, lines[-1], "our last line") if lines else Trailer()


@dataclass(frozen=True)
class _Node:
    """What precedes a node's output, where several worked together without MPI."""

    host: str
    ended: float  # seconds after all were asked to start, so that no two clocks need agree


def node_line(host: str, arrivals: list[list[float]]) -> str:
    node = _Node(host, arrivals[-1][0] - arrivals[0][0] if arrivals else 0.0)
    return f"SHAKEDOWN node {json.dumps(vars(node))}\n"


def without_our_lines(log: str) -> str:
    return _OURS.sub("", log)


def measurement_in(
    log: str, errors: str, external: Outside, metrics: Mapping[str, Metric], case: Params
) -> Measurement | Problem:
    """The case's measurement, of all the nodes that the log has."""
    _, *parts = _NODE.split(log)
    if not parts:
        return _of_one_job(log, errors, external, metrics, case)
    try:
        nodes = [read_line(_Node, line, "a node's line") for line in parts[::2]]
    except InputError as error:
        return Problem("failed", f"its output is damaged: {error}")
    found = [_of_one_job(own, errors, external, metrics, case) for own in parts[1::2]]
    problems = [
        replace(each, reason=f"{each.reason} (on {node.host})")
        for node, each in zip(nodes, found, strict=True)
        if isinstance(each, Problem)
    ]
    if problems:
        return min(problems, key=lambda problem: problem.status != "invalid")
    return _aggregate(nodes, [each for each in found if isinstance(each, Measurement)])


def _aggregate(nodes: list[_Node], found: list[Measurement]) -> Measurement | Problem:
    """Rates as all the work over the time from the first start to the last end; else the worst.

    A sum of the nodes' rates would count what the slower ones gain once the faster have finished.
    """
    spans = [each.seconds or 0 for each in found]
    if not all(spans):
        return Problem("failed", "cannot add up its nodes' rates, as its log has no times")
    ends = [node.ended for node in nodes]
    window = max(ends) - min(end - span for end, span in zip(ends, spans, strict=True))
    figures = {}
    for name, first in found[0].figures.items():
        values = [each.figures[name].value or 0 for each in found if name in each.figures]
        if len(values) == len(found):
            work = sum(value * span for value, span in zip(values, spans, strict=True))
            figures[name] = replace(
                first, value=work / window if "/" in first.unit else max(values)
            )
    return replace(found[0], figures=figures)


def _of_one_job(
    log: str, errors: str, external: Outside, metrics: Mapping[str, Metric], case: Params
) -> Measurement | Problem:
    """The last in the log, since earlier ones warm up. A problem with any is the launch's."""
    own = without_our_lines(log)
    if external.format is None:
        return _by_patterns(f"{own}\n{errors}", external, metrics)
    parser = format_named(external.format)
    try:
        text = tidy(own)
        found = parser.parse(text).measurements if parser.recognises(text) else []
    except InputError as error:
        return Problem("failed", f"its output is damaged: {error}")
    # A launch's log is never a pasted part, so it must have its ending.
    problems = [problem for each in found if (problem := each.problem or each.unfinished)]
    if problems:
        return min(problems, key=lambda problem: problem.status != "invalid")
    for theirs, ours in external.selects.items():
        found = [each for each in found if each.params.get(theirs) == case.get(ours)]
    if not found:
        return Problem("failed", f"it printed no {external.format} results")
    return replace(found[-1], flags=[flag for flag in found[-1].flags if flag != "excerpt"])


def _by_patterns(
    text: str, external: Outside, metrics: Mapping[str, Metric]
) -> Measurement | Problem:
    if external.failure and (wrong := re.search(external.failure, text, re.MULTILINE)):
        return Problem("invalid", f"it printed '{wrong[0][:200]}'")
    if not re.search(external.success or "", text, re.MULTILINE):
        return Problem("failed", f"its output lacks the sign of success, '{external.success}'")
    figures = {}
    for metric, pattern in external.patterns.items():
        printed = [found[1] or "" for found in re.finditer(pattern, text, re.MULTILINE)]
        if not printed:
            return Problem("failed", f"nothing in its output matches the pattern of '{metric}'")
        try:
            figures[metric] = Figure(parse_number(printed[-1]), metrics[metric].unit)
        except InputError as error:
            return Problem("failed", f"its '{metric}' cannot be read: {error}")
    return Measurement("", "", {}, figures)
