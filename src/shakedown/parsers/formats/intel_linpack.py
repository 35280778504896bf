"""Intel's shared-memory LINPACK (xlinpack_xeon64)."""

import re

from shakedown.parsers.outcome import Measurement, Outcome, measurement
from shakedown.parsers.text import COUNT, NUMBER, count, cut_off, has, sections, wrong_answer

_TABLE = "Timing linear equation system solver"
_TRIAL = re.compile(rf"^{COUNT} \d+ \d+ {NUMBER} {NUMBER} \S+ \S+(?: \w+)?$", re.M)


def recognises(text: str) -> bool:
    return _TABLE in text


def parse(text: str) -> Outcome:
    launches = sections(r"^(?:Current date/time|CPU frequency)", text)
    return Outcome([trial for launch in launches if _TABLE in launch for trial in _trials(launch)])


def _trials(text: str) -> list[Measurement]:
    problem = wrong_answer(r"\bFAIL|\bfail$", text)
    if not (problem or has(r"^End of tests|^Residual checks PASSED", text)):
        problem = cut_off("'End of tests'", text)
    threads = count(rf"^Number of threads: {COUNT}", text)
    return [
        measurement(
            "linpack",
            "LINPACK-Intel",
            {"device": "cpu", "precision": "fp64", "threads": threads, "n": int(n) or None},
            {"rate": (float(rate), "GFLOP/s"), "elapsed": (float(seconds), "s")},
            problem,
        )
        for n, seconds, rate in _TRIAL.findall(text) or [("0", "0", "0")]
    ]
