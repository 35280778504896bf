"""BabelStream, once called GPU-STREAM, as a table or with --csv."""

from shakedown.parsers.outcome import Measurement, Outcome, measurement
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

_BANNER = r"^(?:BabelStream|GPU-STREAM)\nVersion"
_HEADER = r"^Function ([KMGT]i?B)(?:ytes)?/s(?:ec)? Min"
_CSV_HEADER = r"^function,num_times,n_elements,sizeof,max_([kmgtKMGT]i?)(?:bytes|B)_per_sec"
_METRICS = {"Triad": "triad", "Copy": "copy", "Mul": "scale", "Add": "add"}
_SOMETIMES = {"Dot": "dot", "Nstream": "nstream"}
_GPU_NAMES = r"(?i)^Using .*device .*(?:nvidia|tesla|geforce|radeon|instinct|gfx\d|gpu|graphics)"


def recognises(text: str) -> bool:
    signs = ("BabelStream", "GPU-STREAM", "Min (sec)", "num_times")
    return any(sign in text for sign in signs) and has(f"{_BANNER}|{_HEADER}|{_CSV_HEADER}", text)


def parse(text: str) -> Outcome:
    start = _BANNER if has(_BANNER, text) else f"{_HEADER}|{_CSV_HEADER}"
    launches = sections(start, text)
    # Errors go to standard error, which may reach the log before the banner does.
    launches[0] = text[: text.index(launches[0])] + launches[0]
    return Outcome([_launch(launch) for launch in launches])


def _launch(text: str) -> Measurement:
    rates = {
        metric: number(rf"^{name} {NUMBER} \d", text) or _csv_rate(name, text)
        for name, metric in (_METRICS | _SOMETIMES).items()
    }
    prefix = word(_CSV_HEADER, text)
    unit = f"{prefix.capitalize()}B" if prefix else word(_HEADER, text)
    problem = wrong_answer(r"(?i)validation failed|failed validation", text)
    one_kernel = has(r"^Running (?:triad|nstream|(?!Classic|All)\w+ kernels?) ", text)
    complete = any(rates.values()) if one_kernel else all(map(rates.get, _METRICS.values()))
    if not (problem or (unit and complete)):
        problem = cut_off("a whole table of rates", text)
    precision = word(r"^Precision: (\w+)|^Triad,\d+,\d+,(\d),", text)
    return measurement(
        "stream",
        "BabelStream",
        {
            "device": _device(text),
            "precision": {"double": "fp64", "8": "fp64", "float": "fp32", "4": "fp32"}.get(
                precision or ""
            ),
            "n": count(rf"^Number of elements: {COUNT}|^Triad,\d+,(\d{{1,18}}),", text),
            "array_mb": number(rf"^Array size: {NUMBER} MB", text),
            "model": word(r"^Implementation: (.+)\n", text),
        },
        {metric: (rate, f"{unit or 'MB'}/s") for metric, rate in rates.items()},
        problem,
        version=word(r"^Version: (\S+)", text),
    )


def _csv_rate(kernel: str, text: str) -> float | None:
    return number(rf"^{kernel},\d+,\d+,\d+,(\d{{1,20}}(?:\.\d+)?(?:e[+-]\d\d)?),", text)


def _device(text: str) -> str | None:
    """Most programming models can run on either, and do not say which they did."""
    if has(r"^Implementation: (?:CUDA|HIP|Thrust)", text) or has(_GPU_NAMES, text):
        return "gpu"
    return "cpu" if has(r"^Implementation: (?:OpenMP|TBB|Serial)$", text) else None
