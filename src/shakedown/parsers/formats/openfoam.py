"""An OpenFOAM solver's log."""

import re
from pathlib import PurePosixPath

from shakedown.parsers.outcome import Measurement, Outcome, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    error_in,
    has,
    last_number,
    numbers,
    sections,
    word,
)

_START = r"^Build : .*\n(?:Arch : .*\n)?Exec : "
_TIMES = rf"^ExecutionTime = {NUMBER} s"
_FATAL = r"FOAM FATAL|Foam::sig(?:Fpe|Segv)::sigHandler|FOAM (?:parallel run )?aborting"


def recognises(text: str) -> bool:
    return "ExecutionTime = " in text or ("Exec : " in text and has(_START, text))


def parse(text: str) -> Outcome:
    launches = [_launch(launch) for launch in sections(_START, text)]
    # Meshing and other utilities end well and print no time.
    solvers = [
        found for found in launches if not found.problem or found.problem.status != "skipped"
    ]
    return Outcome(solvers or launches)


def _launch(text: str) -> Measurement:
    times = numbers(_TIMES, text)
    problem = error_in(_FATAL, text)
    if not (problem or has(r"^End\.?$", text.rpartition("ExecutionTime = ")[2])):
        problem = cut_off("'End'", text)
    if times and not has(_TIMES, text[text.rfind("\nTime = ") + 1 :]):
        problem = problem or cut_off("the time of its last step", text)
    steps = len(re.findall(r"^Time = ", text, re.M))
    # The first step's time includes reading the mesh.
    stepping = times[-1] - times[0] if len(times) == steps > 1 else 0
    case = word(r"^Case : (.+)\n", text)
    hosts = set(re.findall(r"^\((\S+) \d+\)$", text.partition("Pstream init")[0][:100_000], re.M))
    return measurement(
        "openfoam",
        "OpenFOAM",
        {
            "device": "cpu",
            "solver": word(r"^Exec : (?:\S*/)?(\w+)\s", text),
            "dataset": case and PurePosixPath(case).name,
            "nodes": len(hosts) or None,
            "ranks": count(rf"^nProcs : {COUNT}", text),
            "steps": steps or None,
        },
        {
            "elapsed": (times[-1] if times else None, "s"),
            "rate": (stepping and (steps - 1) / stepping, "steps/s"),
            "wall_time": (last_number(rf"ClockTime = {NUMBER} s", text), "s"),
        },
        problem,
        version=word(r"^Build : .*version=(\S+)|^Build : (\S+)", text),
    )
