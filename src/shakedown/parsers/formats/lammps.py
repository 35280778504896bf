"""LAMMPS's log or screen output."""

import re

from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    aborted,
    count,
    cut_off,
    error_in,
    has,
    ns_per_day,
    number,
    sections,
    stage,
    word,
)

_BANNER = r"^LAMMPS \((\d+ \w+ \d{4}[^)\n]*)\)"
_LOOP = re.compile(
    rf"^Loop time of {NUMBER} on {COUNT} procs (?:\(.*\) )?for {COUNT} steps with {COUNT} atoms",
    re.M,
)
_RUN_STARTS = r"^(?:Per MPI rank memory|Memory usage per processor|Setting up \w+ run|run \d|Step )"
_ON_GPU = (
    r"use up to [1-9]\d* GPU|^package (?:gpu|cuda)|^\w+_style \S+/(?:gpu|cuda)"
    r"|Device Time Info|Using acceleration for"
)
_FIRST_YEAR_WITH_WALL_TIME = 2016


def recognises(text: str) -> bool:
    return "Loop time of " in text or ("LAMMPS (" in text and has(_BANNER, text))


def parse(text: str) -> Outcome:
    return Outcome([run for launch in sections(_BANNER, text) for run in _runs(launch)])


def _runs(text: str) -> list[Measurement]:
    parts = sections("^Loop time of ", text)
    loops = [(loop, part) for part in parts if (loop := _LOOP.match(part))]
    problem = error_in(r"^ERROR(?: on proc \d+)?:", text) or _unfinished(text, parts[-1])
    if len(loops) < len(parts):
        problem = problem or cut_off("a whole 'Loop time' line", text)
    timed = [(loop, part) for loop, part in loops if int(loop[3])]
    # Old Kokkos builds do not say where they run.
    device = "gpu" if has(_ON_GPU, text) else None if "KOKKOS mode" in text else "cpu"
    version = word(_BANNER, text)
    runs = []
    for position, (loop, part) in enumerate(timed):
        seconds, steps, atoms = float(loop[1]), int(loop[3]), int(loop[4])
        ranks = count(rf"with {COUNT} MPI tasks|\({COUNT} MPI x", part) or int(loop[2])
        params = {
            "device": device,
            "ranks": ranks,
            "threads": count(rf"MPI (?:tasks )?x {COUNT} OpenMP", part),
            "atoms": atoms,
            "steps": steps,
            "stage": stage(position, len(timed)),
        }
        figures = _figures(part, seconds, steps, atoms)
        runs.append(measurement("lammps", "LAMMPS", params, figures, problem, version=version))
    nothing = {"rate": (None, "atom-steps/s")}
    return runs or [measurement("lammps", "LAMMPS", {"device": device}, nothing, problem)]


def _figures(
    text: str, seconds: float, steps: int, atoms: int
) -> dict[str, tuple[float | None, str]]:
    """The rates of steps come from the loop time, which has more digits and is in every version."""
    printed = (word(r"^Performance: (.*)", text) or "") + "\n"
    simulated = ns_per_day(
        number(f"{NUMBER} ns/day", printed), number(f"{NUMBER} hours/ns", printed)
    )
    return {
        "rate": (seconds and atoms * steps / seconds, "atom-steps/s"),
        "elapsed": (seconds, "s"),
        "step_rate": (seconds and steps / seconds, "steps/s"),
        "simulation_rate": (simulated, "ns/day"),
        "reduced_time_rate": (number(f"{NUMBER} tau/day", printed), "tau/day"),
    }


def _unfinished(text: str, last_part: str) -> Problem | None:
    if has(r"^Total wall time: ", last_part):
        return None
    year = count(r"^LAMMPS \(\d+ \w+ (\d{4})", text) or 0
    if year >= _FIRST_YEAR_WITH_WALL_TIME:
        return cut_off("'Total wall time'", text)
    if has(_RUN_STARTS, last_part) or (year and "Dangerous builds" not in last_part):
        return cut_off("the end of its last run", text)
    return aborted(last_part)
