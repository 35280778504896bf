"""McCalpin's STREAM, its MPI and CUDA ports, and its section of HPC Challenge."""

from collections.abc import Mapping

from shakedown.model import Scalar
from shakedown.parsers.launches import each_launch
from shakedown.parsers.outcome import Measurement, Outcome, Platform, Problem, measurement
from shakedown.parsers.platforms import sole, stated_gpu
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    damaged,
    distinct,
    has,
    number,
    sections,
    word,
    wrong_answer,
)

_KERNELS = ("Copy", "Scale", "Add", "Triad")
_HEADER = r"^Function (?:Best )?Rate \(?([KMGT]i?B/s)"
_CUDA = "STREAM Benchmark implementation in CUDA"
_BANNER = rf"^NVIDIA-STREAM .*(?:\n(?:.*\n){{0,40}}?{_CUDA})?|^STREAM [Vv]ersion|^{_CUDA}"
_WORD_SIZE = r"^This system uses \d+ bytes"
_PRECISIONS = {"8": "fp64", "4": "fp32", "double": "fp64", "single": "fp32", "float": "fp32"}


def recognises(text: str) -> bool:
    return ("STREAM" in text and has(_BANNER, text)) or ("Rate" in text and has(_HEADER, text))


def parse(text: str) -> Outcome:
    if "Begin of StarSTREAM section" in text:
        launches = sections("^This is the DARPA/DOE HPC Challenge", text)
        return Outcome([found for launch in launches for found in _hpc_challenge(launch)])
    start = next((sign for sign in (_BANNER, _WORD_SIZE) if has(sign, text)), _HEADER)
    end = r"^Solution Validates|^Failed Validation on array a" if "Validates" in text else "^Triad:"
    return Outcome(each_launch(start, end, text, _tables, separable=True))


def _tables(launch: str, _: str) -> list[Measurement]:
    return [_table(table, launch) for table in sections(_HEADER, launch)]


def _params(launch: str) -> dict[str, Scalar | None]:
    precision = word(r"uses ([48]) bytes per|Array size \((double|single|float)", launch)
    return {
        "device": "gpu" if has(_CUDA, launch) else "cpu",
        "precision": _PRECISIONS.get(precision or ""),
        "n": count(rf"[Aa]rray size = {COUNT}|Array size \(\w+\) ?= ?{COUNT}\*", launch),
        "threads": count(rf"Threads counted (?:for rank 0 )?= {COUNT}", launch)
        or count(rf"Threads requested (?:for each MPI rank )?= {COUNT}", launch),
        "ranks": count(rf"distributed across {COUNT} MPI ranks", launch),
        "gpu": count(rf"^Device Selected {COUNT}", launch),
    }


def _table(table: str, launch: str) -> Measurement:
    rates = {name: number(rf"^{name}: ?{NUMBER} \d", table) for name in _KERNELS}
    program = "NVIDIA-STREAM" if has("NVIDIA-STREAM", launch) else "STREAM"
    if program == "STREAM" and has(_CUDA, launch):
        program = "STREAM-CUDA"
    if chosen := word(r"^STREAM tests: (.+)", launch):
        rates = {name: rate for name, rate in rates.items() if name.upper() in chosen} or rates
    problem = _verdict(table, rates, validates=not has(_CUDA, launch) and launch != table)
    params, excerpt = _params(launch), not has(f"{_BANNER}|{_WORD_SIZE}", launch)
    if excerpt and not has("Best Rate|Solution Validates", table):  # which no CUDA port prints
        params["device"] = None
    return measurement(
        "stream",
        program,
        params,
        _figures(rates, word(_HEADER, table) or "MB/s"),
        problem,
        flags=[] if problem or "Solution Validates" in table else ["unverified"],
        platform=Platform(
            gpu_model=sole(r'^Device Selected \d+: "(.+)"', launch), gpu_facts=stated_gpu(launch)
        ),
        excerpt=excerpt,
        version=word(r"\$Revision: (\d\S*)|^NVIDIA-STREAM (\d\S*)", launch),
    )


def _figures(rates: dict[str, float | None], unit: str) -> dict[str, tuple[float | None, str]]:
    return {name.lower(): (rates[name], unit) for name in reversed(rates)}


def _verdict(text: str, rates: Mapping[str, float | None], *, validates: bool) -> Problem | None:
    if wrong := wrong_answer(r"Failed Validation|Node\(s\) with error [1-9]", text):
        return wrong
    if any(not rate and f"\n{name}:" in text for name, rate in rates.items()):
        return damaged("a whole table of rates", text)
    if not (all(rates.values()) and has(rf"{_HEADER}|^Single STREAM", text)):
        return cut_off("a whole table of rates", text)
    if validates and "Solution Validates" not in text:
        return cut_off("'Solution Validates'", text)
    return None


def _hpc_challenge(text: str) -> list[Measurement]:
    """Star is the mean of ranks that all run at once; single is one rank alone."""
    found, version = [], word(r"Challenge Benchmark version (\d\S*)", text)
    where = Platform(distinct(r"^Hostname: '(.+)'", text))
    for mode, label in (("Star", "Average"), ("Single", "Single STREAM")):
        part, end, _ = text.partition(f"Begin of {mode}STREAM")[2].partition(f"End of {mode}STREAM")
        rates = {name: number(rf"^{label} {name} GB/s {NUMBER}", part) for name in _KERNELS}
        problem = _verdict(part, rates, validates=False) if end else cut_off("its end", part)
        params = _params(text) | {
            "mode": "per-rank mean, all busy" if mode == "Star" else "one rank"
        }
        figures = _figures(rates, "GB/s")
        found.append(
            measurement("stream", "HPCC", params, figures, problem, version=version, platform=where)
        )
    return found
