"""gpu-burn. A GPU's figure is its last reading, when it is warmest."""

import re

from shakedown.parsers.outcome import Measurement, Outcome, Problem, measurement
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    error_in,
    has,
    numbers,
    sections_ending,
)

_PROGRESS = re.compile(r"% proc'd: (.*?) errors: (.*?)(?: temps: (.*))?$", re.M)
_VERDICT = re.compile(r"^GPU (\d{1,4}): (OK|FAULTY)\b", re.M)
_END = r"(?<=\n)(?:GPU \d+: (?:OK|FAULTY)(?:\n|\Z))+|No clients are alive.*\n"
_NO_RATE = Problem("skipped", "gpu-burn found no fault, but ended before it had measured a rate")


def recognises(text: str) -> bool:
    return "% proc'd:" in text or (
        ("Tested " in text or "Burning for" in text)
        and has(r"^Tested \d+ GPUs:|Burning for \d+ seconds", text)
    )


def parse(text: str) -> Outcome:
    launches = sections_ending(_END, text)
    return Outcome([gpu for launch in launches if recognises(launch) for gpu in _gpus(launch)])


def _gpus(text: str) -> list[Measurement]:
    work, errors, temperatures = next(reversed(_PROGRESS.findall(text)), ("", "", ""))
    rates = numbers(rf"\({NUMBER} Gflop/s\)", work)
    degrees = numbers(rf"{NUMBER} C\b", temperatures)
    verdicts = {int(gpu): verdict for gpu, verdict in _VERDICT.findall(text)}
    gpus = count(rf"^Tested {COUNT} GPUs", text) or len(rates) or 1
    problem = error_in("No clients are alive", text)
    if len(verdicts) != gpus or len(rates) not in (0, gpus):
        problem = problem or cut_off("a verdict on each GPU", text)
        gpus = len(rates) or 1
    states = re.findall(r"-?\d+(?: \((DIED|WARNING)!\))?", errors)
    uuids = dict(re.findall(r"^GPU (\d+): .* \(UUID: (\S+)\)", text, re.M))
    # With -i it burns one GPU, calls it 0, and lists them all.
    identified = len(uuids) in (0, gpus)
    tensor = "using Tensor Cores" in text
    precision = "fp64" if "using DOUBLES" in text else "fp32" if "using FLOATS" in text else None
    if tensor and precision == "fp32":
        precision = "mixed"
    return [
        measurement(
            "burn",
            "gpu-burn",
            {"device": "gpu", "precision": precision}
            | {
                "gpu": gpu
                if identified or gpus > 1
                else count(rf"Initialized device {COUNT}", text)
            },
            {
                "rate": (rates[gpu] if rates else None, "GFLOP/s"),
                "temperature": (degrees[gpu] if rates and len(degrees) == gpus else None, "°C"),
            },
            _verdict(verdicts.get(gpu), states[gpu] if gpu < len(states) else "")
            or problem
            or (None if rates and rates[gpu] else _NO_RATE),
            gpu_uuid=uuids.get(str(gpu)) if identified else None,
        )
        for gpu in range(gpus)
    ]


def _verdict(verdict: str | None, state: str) -> Problem | None:
    if state == "DIED":
        return Problem("failed", "the process on this GPU died")
    if verdict == "FAULTY" or state == "WARNING":
        return Problem("invalid", "its own check failed: gpu-burn calls this GPU FAULTY")
    return None
