"""NVIDIA's HPL-MxP. It factorises in low precision, so its rate is not HPL's."""

from shakedown.core.errors import InputError
from shakedown.parsers.launches import unless_interleaved
from shakedown.parsers.outcome import Measurement, Outcome, Platform, measurement
from shakedown.parsers.platforms import stated_gpu
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    has,
    number,
    sections,
    word,
    wrong_answer,
)

_BANNER = r"^HPL-(?:MxP|AI)-NVIDIA (\S+)"
_LOOP = r"test loop \d+ of \d+ starts"
_PRECISIONS = {"1": "fp8", "2": "fp16"}


def recognises(text: str) -> bool:
    return "HPL MxP Result" in text or ("-NVIDIA" in text and has(_BANNER, text))


def parse(text: str) -> Outcome:
    if has(r"^HPL-AI W[RC]\d", text):
        raise InputError(
            "the table of HPL-AI-NVIDIA 1 is not read; put its rate in a results table"
        )
    found = [
        _loop(loop, launch)
        for launch in sections(_BANNER, text)
        for loop in sections(_LOOP, launch)
    ]
    start = _LOOP if has(_LOOP, text) else _BANNER
    return Outcome(unless_interleaved(found, text, (start, "^GFLOPS = ")))


def _loop(text: str, launch: str) -> Measurement:
    n, nb, p, q = (
        count(rf"\b{name} = {COUNT}", text) or count(rf"--{name.lower()} = {COUNT}", launch)
        for name in ("N", "NB", "NPROW", "NPCOL")
    )
    sloppy = word(r"(?i)sloppy-type = (\w+)\s", launch)
    rate = number(rf"^GFLOPS = {NUMBER}", text)
    problem = wrong_answer(r"\.\.\. FAILED", text)
    if not (problem or (rate and has(r"\.\.\. PASSED", text))):
        problem = cut_off("the checked result", text)
    return measurement(
        "hpl-mxp",
        "HPL-MxP-NVIDIA",
        {"device": "gpu", "precision": sloppy and _PRECISIONS.get(sloppy, sloppy.lower())}
        | {"ranks": p and q and p * q, "gpus": p and q and p * q, "n": n, "nb": nb, "p": p, "q": q},
        {
            "rate": (rate, "GFLOP/s"),
            "lu_rate": (number(rf"^LU GFLOPS = {NUMBER}", text), "GFLOP/s"),
        },
        problem,
        version=word(_BANNER, launch),
        platform=Platform(gpu_facts=stated_gpu(launch)),
        excerpt=not has(_BANNER, launch),
    )
