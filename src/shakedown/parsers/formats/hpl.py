"""High-Performance Linpack: netlib's, and the builds of Intel, AMD and NVIDIA."""

import re

from shakedown.model import Scalar
from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    cut_off,
    error_in,
    has,
    sections,
    word,
    wrong_answer,
)

_BANNER = r"^(?:HPL-NVIDIA \S+ --.*\n(?:.*\n){0,6}?)?HPLinpack \d"
_CODE = r"^W[RC]\d[0-9A-Z]{0,12} (?=\d)"
_ROW = re.compile(rf"(\S+) {COUNT} {COUNT} {COUNT} {COUNT} {NUMBER} {NUMBER}")
_BUILDS = [
    (r"HPL-NVIDIA|Gflops \( ?per GPU", "HPL-NVIDIA", "gpu"),
    (r"rocHPL", "rocHPL", "gpu"),
    (
        r"Intel\(R\) Distribution for LINPACK|Kernel= ?[\d.]+ Mflops=|xhpl_intel64",
        "HPL-Intel",
        "cpu",
    ),
    (r"HybBcast|AMD Zen HPL", "HPL-AMD", "cpu"),
    (r"", "HPL", "cpu"),
]


def recognises(text: str) -> bool:
    if "HPL-AI" in text and "HPLinpack" not in text:
        return False
    return ("HPLinpack " in text and has(_BANNER, text)) or "T/V N NB P Q Time Gflops" in text


def parse(text: str) -> Outcome:
    # HPC Challenge prints HPL's banner a first time before its other tests.
    text = text.rpartition("Begin of HPL section")[2]
    return Outcome([found for launch in sections(_BANNER, text) for found in _tests(launch)])


def _tests(text: str) -> list[Measurement]:
    program, device = next(build[1:] for build in _BUILDS if has(build[0], text))
    version = word(r"^HPL-NVIDIA (\d\S*)|^HPLinpack (\d\S*)", text)
    blocks = [block for block in sections(_CODE, text) if _ROW.match(block)]
    if not blocks:
        problem: Problem | None = error_in("HPL ERROR", text) or cut_off("a result row", text)
        known = {"device": device, "precision": "fp64"}
        return [measurement("hpl", program, known, {"rate": (None, "GFLOP/s")}, problem)]
    several_algorithms = len({block.split(" ", 1)[0] for block in blocks}) > 1
    emulated = has(r"HPL_EMULATE_DOUBLE_PRECISION\D{1,40}1\b", text)
    tests = []
    for block in blocks:
        algorithm, n, nb, p, q, seconds, rate = next(_ROW.finditer(block)).groups()
        ranks = int(p) * int(q)
        params: dict[str, Scalar | None] = {
            "device": device,
            "precision": "emulated-fp64" if emulated else "fp64",
            "emulation": "on" if emulated else None,
            "ranks": ranks,
            "gpus": ranks if device == "gpu" else None,
            **dict(zip(("n", "nb", "p", "q"), map(int, (n, nb, p, q)), strict=True)),
            "algorithm": algorithm if several_algorithms else None,
        }
        printed = {"rate": (float(rate), "GFLOP/s"), "elapsed": (float(seconds), "s")}
        problem = _verdict(block, text)
        tests.append(measurement("hpl", program, params, printed, problem, version=version))
    return tests


def _verdict(block: str, launch: str) -> Problem | None:
    if failed := wrong_answer(r"\.\.\. FAILED", block):
        return failed
    if has(r"\.\.\. PASSED", block):
        return None
    if has(r"\d tests completed without checking", launch):
        return Problem("invalid", "the residual check was turned off")
    return cut_off("the residual check", block)
