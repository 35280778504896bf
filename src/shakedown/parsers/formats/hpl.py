"""High-Performance Linpack: netlib's, vendors' builds, and mixed-precision ones like them."""

import re

from shakedown.model import Scalar
from shakedown.parsers.launches import each_launch
from shakedown.parsers.outcome import Measurement, Outcome, Platform, Problem, measurement
from shakedown.parsers.platforms import stated_gpu
from shakedown.parsers.text import (
    as_number,
    cut_off,
    distinct,
    error_in,
    has,
    sections,
    word,
    wrong_answer,
)

_BANNER = (
    r"^(?:HPL(?:-AI)?-NVIDIA \S+ --.*\n(?:.*\n){0,6}?)?HPLinpack \d|^HPL-AI Mixed-Precision .*--"
)
_HEADER = r"^(T/V N NB P Q .*Gflops)"
_CODE = r"^W[RC]\d[0-9A-Z]{0,12} (?=\d)"
_ERROR = r"HPL ERROR.*(?:\n>>>.*)?"
_CHALLENGE = "This is the DARPA/DOE HPC Challenge"
# A sign, and the benchmark, program and device that it shows. The first that fits counts.
_BUILDS = [
    (r"^HPL-AI Mixed-Precision", "hpl-mxp", "HPL-AI", None),
    (r"rocHPL-MxP|^W[RC]\d \d.*\n(?:HPL.*\n){0,2}Final Score:", "hpl-mxp", "rocHPL-MxP", "gpu"),
    (r"HPL-NVIDIA|Gflops \( ?per GPU", "hpl", "HPL-NVIDIA", "gpu"),
    (r"rocHPL|^Final Score:|^Residual Check:|^Local matrix size =", "hpl", "rocHPL", "gpu"),
    (r"Assigning device \d+ to process", "hpl", "HPL-CUDA", "gpu"),
    (r"HPL-GPU|CALDGEMM", "hpl", "HPL-GPU", "gpu"),
    (r"xhpl_intel64\w*_gpu", "hpl", "HPL-Intel", "gpu"),
    (r"Distribution for LINPACK|Kernel= ?[\d.]+ Mflops=|xhpl_intel64", "hpl", "HPL-Intel", "cpu"),
    (r"HybBcast|AMD Zen HPL", "hpl", "HPL-AMD", "cpu"),
    (r"^HPLinpack", "hpl", "HPL", "cpu"),
    (r"", "hpl", "HPL", None),
]
# GFLOP/s a rank. The HPL.out of a GPU build may look just like netlib's, but for its rate.
_BEYOND_CPUS = 20_000


def recognises(text: str) -> bool:
    return (
        ("HPLinpack " in text and has(_BANNER, text))
        or ("T/V N NB P Q " in text and has(_HEADER, text))
        or "HPL ERROR from process" in text
    )


def parse(text: str) -> Outcome:
    # HPC Challenge prints HPL's banner a first time before its other tests, and may leave HPL out.
    logs = text.split(_CHALLENGE)
    for at, challenge in enumerate(logs[1:], 1):
        if "Begin of HPL section" in challenge or "End of HPC Challenge" in challenge:
            logs[at] = re.split("Begin of HPL section|End of HPC Challenge", challenge, maxsplit=1)[
                1
            ]
    return Outcome(
        [
            test
            for log in filter(recognises, logs)
            for test in each_launch(_BANNER, "^End of Tests", log, _tests)
        ]
    )


def _tests(text: str, before: str) -> list[Measurement]:
    if text.startswith("HPL-AI-NVIDIA"):
        return []
    said = text + "".join(re.findall(r"Assigning device.*\n|Distribution for LINPACK", before))
    benchmark, program, device = next(build[1:] for build in _BUILDS if has(build[0], said))
    emulated = has(r"HPL_EMULATE_DOUBLE_PRECISION\D{1,40}1\b", text)
    precision = "mixed" if benchmark != "hpl" else "emulated-fp64" if emulated else "fp64"
    known: dict[str, Scalar | None] = {"device": device, "precision": precision}
    known["emulation"] = "on" if emulated else None
    version = word(r"^HPL-NVIDIA (\d\S*)|^HPLinpack (\d\S*)", text)
    header = (word(_HEADER, text) or "").split()
    rows = [(row, block) for block in sections(_CODE, text) if (row := _row(header, block))]
    several_algorithms = len({block.split(" ", 1)[0] for _, block in rows}) > 1
    tests, facts = [], stated_gpu(text)
    for row, block in rows:
        sizes = {name.lower(): int(row[name]) for name in ("N", "NB", "P", "Q")}
        ranks = sizes["p"] * sizes["q"]
        params = known | {"ranks": ranks, "gpus": ranks if device == "gpu" else None} | sizes
        params["algorithm"] = block.split(" ", 1)[0] if several_algorithms else None
        if program == "HPL" and row["Gflops"] > _BEYOND_CPUS * ranks:
            params["device"] = None
        # NVIDIA's names only the slowest rank's host.
        hosts = distinct(r"\[rank 0, host (\S+),", text) if ranks == 1 else ()
        tests.append(
            measurement(
                benchmark,
                program,
                params,
                {"rate": (row["Gflops"], "GFLOP/s"), "elapsed": (row["Time"], "s")},
                _verdict(block, text),
                version=version,
                platform=Platform(hosts, gpu_facts=facts),
                excerpt=not has(_BANNER, text),
            )
        )
    # It skips a test for which memory is short, and goes on.
    problem = error_in(_ERROR, text if rows else text + before)
    if problem or not rows:
        problem = problem or cut_off("a result row", text)
        nothing = {"rate": (None, "GFLOP/s")}
        tests.append(measurement(benchmark, program, known, nothing, problem, version=version))
    return tests


def _row(header: list[str], block: str) -> dict[str, float] | None:
    """The values of the block's first line, by their column."""
    line, whole, _ = block.partition("\n")
    cells = zip(header[1:], map(as_number, line.split()[1:]), strict=False)
    row = {name: value for name, value in cells if value is not None}
    return row if whole and has(_CODE, line) and {*header[1:], "Time"} == row.keys() else None


def _verdict(block: str, launch: str) -> Problem | None:
    if failed := wrong_answer(r"\.\.\. FAILED|^Residual Check: FAILED", block):
        return failed
    if has(r"\.\.\. PASSED|^Residual Check: PASSED", block):
        return None
    if has(r"\d tests completed without checking", launch):
        return Problem("invalid", "the residual check was turned off")
    return cut_off("the residual check", block)
