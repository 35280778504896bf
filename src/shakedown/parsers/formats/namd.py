"""NAMD's log. The rate is its last benchmark line, taken when load balancing has settled."""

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
    sections,
    sections_ending,
    word,
)

_BANNER = r"^Info: NAMD (\S+) for "
_BENCHMARK = rf"^Info: Benchmark time: \d+ CPUs \S+ s/step {NUMBER} (days/ns|ns/day)"


def recognises(text: str) -> bool:
    return "Info: Benchmark time:" in text or ("Info: NAMD " in text and has(_BANNER, text))


def parse(text: str) -> Outcome:
    # GPUs are bound before the banner, so a launch runs from the end of the one before.
    found = []
    for part in filter(recognises, sections_ending(r"^WallClock: .*\n?", text)):
        gpus = set(re.findall(r"binding to (?:CUDA|HIP) device (\d+ on \S+)", part))
        found += [_launch(launch, gpus) for launch in sections(_BANNER, part)]
    return Outcome(found)


def _launch(text: str, gpus: set[str]) -> Measurement:
    seconds = last_number(rf"^WallClock: {NUMBER}", text)
    problem = error_in("FATAL ERROR", text) or (None if seconds else cut_off("'WallClock'", text))
    on_gpu = bool(gpus) or has(r"^Info: NAMD \S+ for \S*(?:CUDA|HIP)", text)
    cores = count(rf"^Info: Running on {COUNT} processors|Benchmark time: {COUNT} CPUs", text)
    processes = count(rf"processors, {COUNT} nodes", text)
    structure = word(r"^Info: STRUCTURE FILE (.+)\n", text)
    average = last_number(rf"^PERFORMANCE: \d+ averaging {NUMBER} ns/day", text)
    steps = re.findall(rf"^TCL: Running for {COUNT} steps", text, re.M)
    return measurement(
        "namd",
        "NAMD",
        {
            "device": "gpu" if on_gpu else "cpu",
            "dataset": structure and PurePosixPath(structure).stem,
            "nodes": count(rf"{COUNT} physical nodes", text),
            "ranks": processes or cores,
            "threads": cores // processes if cores and processes else None,
            "gpus": len(gpus) or None,
            "atoms": count(rf"^Info: {COUNT} ATOMS$", text),
            "steps": sum(map(int, steps)) or count(rf"^Info: NUMBER OF STEPS {COUNT}", text),
        },
        {
            "rate": (_benchmark_rate(text) or average, "ns/day"),
            "elapsed": (seconds, "s"),
            "average_rate": (average, "ns/day"),
        },
        problem,
        version=word(_BANNER, text),
    )


def _benchmark_rate(text: str) -> float | None:
    """One version prints days/ns or ns/day there, depending on the build."""
    value, unit = next(reversed(re.findall(_BENCHMARK, text, re.M)), ("0", ""))
    return float(value) and (1 / float(value) if unit == "days/ns" else float(value))
