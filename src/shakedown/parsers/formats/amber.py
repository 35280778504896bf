"""AMBER's mdout and mdinfo. The rate is the average over all steps."""

from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    error_in,
    has,
    number,
    sections,
    word,
)

_BANNER = r"^Amber (\d+) (?:SANDER|PMEMD)"
_ALL_STEPS = "Average timings for all steps"
_ENERGIES = r"^NSTEP = ?\d+ TIME\(PS\)|^NSTEP ENERGY RMS GMAX"


def recognises(text: str) -> bool:
    signs = ("Amber ", "NSTEP")
    return _ALL_STEPS in text or (
        any(sign in text for sign in signs) and has(f"{_BANNER}|{_ENERGIES}", text)
    )


def parse(text: str) -> Outcome:
    return Outcome([_launch(launch) for launch in sections(_BANNER, text)])


def _launch(text: str) -> Measurement:
    timing = text.rpartition(_ALL_STEPS)[2][:200] if _ALL_STEPS in text else ""
    rate = number(rf"ns/day = {NUMBER}", timing)
    seconds = number(rf"Elapsed\(s\) = {NUMBER}", timing)
    is_mdout = has(_BANNER, text)
    running = not is_mdout and bool(count(rf"Remaining : {COUNT}", text))
    on_gpu = has(r"GPU IN USE|GPU DEVICE INFO", text)
    gpus = text.count("Device ID in use") or None
    return measurement(
        "amber",
        "AMBER",
        {
            "device": "gpu" if on_gpu else "cpu" if is_mdout else None,
            "ranks": count(rf"MPI version on {COUNT} (?:nodes|MPI task)", text),
            "gpus": gpus if on_gpu else None,
            "atoms": count(rf"^NATOM = ?{COUNT}", text),
            "steps": count(rf"Completed : {COUNT}" if running else rf"nstlim ?= ?{COUNT}", text),
        },
        {"rate": (rate, "ns/day"), "elapsed": (seconds, "s")},
        _problem(text, is_mdout, rate),
        flags=["in-progress"] * running,
        version=word(_BANNER, text),
    )


def _problem(text: str, is_mdout: bool, rate: float | None) -> Problem | None:
    if error := error_in(r"^\|? ?ERROR\b|Terminated Abnormally|cudaMemcpy.*failed", text):
        return error
    if has(r"Etot = ?(?:NaN|\*{5})|TEMP\(K\) = ?(?:NaN|\*{5})", text):
        return Problem("invalid", "the simulation blew up: its energy is not a number")
    if is_mdout and not has(r"(?:Total|Master Total) wall time|wallclock\(\) was called", text):
        return cut_off("the final timings", text)
    if rate is None and has("^NSTEP ENERGY", text):
        return Problem("skipped", "a minimisation has no rate")
    return cut_off("the average over all steps", text) if rate is None else None
