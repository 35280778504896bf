"""GROMACS mdrun's log or console output."""

import re
from pathlib import PurePosixPath

from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    as_number,
    count,
    cut_off,
    error_in,
    has,
    last_number,
    ns_per_day,
    sections,
    word,
)

_BANNER = r"^:-\) (?:GROMACS - .*mdrun.*|G R O M A C S) \(-:"
_PERFORMANCE = re.compile(r"^((?:\(\S+\) ?)+)\nPerformance: (.*)", re.M)
_SELECTED = rf"{COUNT} GPUs? (?:auto-|user-)?selected for this run"


def recognises(text: str) -> bool:
    return "(ns/day) (hour/ns)" in text or (":-)" in text and has(_BANNER, text))


def parse(text: str) -> Outcome:
    return Outcome([_launch(launch) for launch in sections(_BANNER, text)])


def _launch(text: str) -> Measurement:
    units, values = next(reversed(_PERFORMANCE.findall(text)), ("", ""))
    by_unit = dict(zip(units.split(), map(as_number, values.split()), strict=False))
    hours = by_unit.get("(hour/ns)") if has(r"^Performance: .* \d+\.\d{3}\b", text) else None
    rate = ns_per_day(by_unit.get("(ns/day)"), hours) if hours is not None else None
    nodes = count(rf"^Running on {COUNT} nodes? with", text)
    per_node = count(_SELECTED, text)
    is_whole = has(r"^Using \d+ (?:MPI|OpenMP)", text)
    run_input = word(r"^Reading file (\S+\.tpr)|mdrun.* -s (\S+)", text)
    run_input = run_input or word(r"mdrun.* -deffnm (\S+)", text)
    return measurement(
        "gromacs",
        "GROMACS",
        {
            "device": "gpu" if per_node else "cpu" if is_whole else None,
            "dataset": run_input and PurePosixPath(run_input).name.removesuffix(".tpr"),
            "nodes": nodes,
            "ranks": count(rf"^Using {COUNT} MPI (?:process|thread)", text),
            "threads": count(rf"^Using {COUNT} OpenMP thread", text),
            "gpus": per_node and per_node * (nodes or 1),
            "steps": count(rf"^Overriding nsteps .*: {COUNT} steps", text)
            or count(rf"^nsteps = {COUNT}|^{COUNT} steps, ", text),
        },
        {"rate": (rate, "ns/day"), "elapsed": (last_number(rf"^Time: \S+ {NUMBER}", text), "s")},
        _problem(text, rate),
        version=word(r"^GROMACS: .*mdrun.*, (?:version|VERSION) (\S+)|mdrun\w*, (\S+) \(-:", text),
    )


def _problem(text: str, rate: float | None) -> Problem | None:
    if fatal := re.search(r"^(?:Fatal error|Error in user input):\n(.{0,200})", text, re.M):
        return Problem("failed", f"Fatal error: {fatal[1]}")
    # On a signal mdrun stops in good order, and prints the rate of what it had done.
    if stopped := error_in(r"^Received the (?:TERM|INT|second INT/TERM|remote \S+) signal", text):
        return stopped
    if rate is None and has(r"^(?:Steepest Descents|Polak-Ribiere.*) converged", text):
        return Problem("skipped", "a minimisation has no rate")
    return cut_off("the 'Performance' line", text) if rate is None else None
