"""LS-DYNA's messag, d3hsp or console output."""

import re

from shakedown.parsers.outcome import Measurement, Outcome, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    error_in,
    has,
    number,
    sections_ending,
    word,
)

_NORMAL = "N o r m a l t e r m i n a t i o n"
_ERROR = "E r r o r t e r m i n a t i o n"
_ELAPSED = rf"^Elapsed time {NUMBER} sec"


def recognises(text: str) -> bool:
    signs = (_NORMAL, _ERROR, "T i m i n g i n f o r m a t i o n", "termination time reached")
    return any(sign in text for sign in signs) or (
        "Livermore" in text and has(r"LS-DYNA,? A Program for Nonlinear", text)
    )


def parse(text: str) -> Outcome:
    # A launch ends with its elapsed time and a second termination line.
    last_lines = rf"^Elapsed time .*\n(?:\(.*\n)?(?:{_NORMAL}|{_ERROR}).*"
    launches = sections_ending(last_lines, text)
    return Outcome([_launch(launch) for launch in launches if recognises(launch)])


def _launch(text: str) -> Measurement:
    seconds = number(_ELAPSED, text)
    problem = error_in(_ERROR, text)
    if not (problem or (seconds is not None and _NORMAL in text)):
        problem = cut_off("a normal termination with its elapsed time", text)
    cycles = count(rf"^Problem cycle = {COUNT}|for {COUNT} cycles", text)
    zone = re.search(rf"^Clock time per zone cycle ?= ?{NUMBER} (nano|pico|micro)sec", text, re.M)
    per_microsecond = {"micro": 1, "nano": 1e3, "pico": 1e6}
    ranks = count(rf"using {COUNT} MPP proc|MPP execution with {COUNT} proc", text)
    threads = count(rf"{COUNT} SMP thread", text)
    return measurement(
        "lsdyna",
        "LS-DYNA",
        {
            "device": "cpu",
            "ranks": ranks,
            "threads": threads or (None if ranks else count(rf"^Number of CPU's {COUNT}", text)),
            "end_time": number(rf"^Problem time = {NUMBER}", text),
        },
        {
            "elapsed": (seconds, "s"),
            "rate": (seconds and cycles and cycles / seconds, "steps/s"),
            "zone_cycle": (zone and float(zone[1]) / per_microsecond[zone[2]], "us"),
        },
        problem,
        version=word(r"Revision ?: (\S+)", text),
    )
