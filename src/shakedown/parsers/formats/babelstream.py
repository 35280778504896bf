"""BabelStream, once called GPU-STREAM, as a table or with --csv."""

from shakedown.parsers.launches import each_launch
from shakedown.parsers.outcome import Measurement, Outcome, Platform, measurement
from shakedown.parsers.platforms import cuda_version, sole, stated_gpu, versions
from shakedown.parsers.text import (
    COUNT,
    NUMBER,
    count,
    cut_off,
    has,
    number,
    word,
    wrong_answer,
)

_BANNER = r"^(?:BabelStream|GPU-STREAM)\nVersion"
_HEADER = r"^Function ([KMGT]i?B)(?:ytes)?/s(?:ec)? Min"
_CSV_HEADER = r"^function,num_times,n_elements,sizeof,max_([kmgtKMGT]i?)(?:bytes|B)_per_sec"
_WRONG = r"[Vv]alidation failed|(?:FAILED|[Ff]ailed) validation"
_GPU = r'^CUDA Device \d+: "(.+)"|^Using (?:CUDA|HIP) device (.+?)(?: \(compute_units.*)?\n'
_METRICS = {"Triad": "triad", "Copy": "copy", "Mul": "scale", "Add": "add"}
_SOMETIMES = {"Dot": "dot", "Nstream": "nstream"}
_GPU_NAMES = r"(?i)^Using .*device .*(?:nvidia|tesla|geforce|radeon|instinct|gfx\d|gpu|graphics)"


def recognises(text: str) -> bool:
    signs = ("BabelStream", "GPU-STREAM", "Min (sec)", "num_times")
    return any(sign in text for sign in signs) and has(f"{_BANNER}|{_HEADER}|{_CSV_HEADER}", text)


def parse(text: str) -> Outcome:
    start = _BANNER if has(_BANNER, text) else f"{_HEADER}|{_CSV_HEADER}"
    return Outcome(each_launch(start, r"^Triad[ ,]\d", text, _launch, separable=True))


def _launch(text: str, before: str) -> list[Measurement]:
    rates = {
        metric: number(rf"^{name} {NUMBER} \d", text) or _csv_rate(name, text)
        for name, metric in (_METRICS | _SOMETIMES).items()
    }
    prefix = word(_CSV_HEADER, text)
    unit = f"{prefix.capitalize()}B" if prefix else word(_HEADER, text)
    # Errors go to standard error, which may reach the log before the banner does.
    problem = wrong_answer(_WRONG, text) or wrong_answer(_WRONG, before)
    one_kernel = has(r"^Running (?:triad|nstream|(?!Classic|All)\w+ kernels?) ", text)
    complete = any(rates.values()) if one_kernel else all(map(rates.get, _METRICS.values()))
    if not (problem or (unit and complete)):
        problem = cut_off("a whole table of rates", text)
    precision = word(r"^Precision: (\w+)|^Triad,\d+,\d+,(\d),", text)
    found = measurement(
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
        platform=_platform(text),
        excerpt=not has(f"{_BANNER}|{_CSV_HEADER}", text),
    )
    return [found]


def _platform(text: str) -> Platform:
    driver = count(rf"^(?:CUDA )?Driver: {COUNT}", text) if "CUDA" in text else None
    other = word(r"^Using \w+ device (.+)\n", text) if has(_GPU_NAMES, text) else None
    software = versions({"CUDA driver": cuda_version(driver)})
    return Platform(
        gpu_model=sole(_GPU, text) or other, software=software, gpu_facts=stated_gpu(text)
    )


def _csv_rate(kernel: str, text: str) -> float | None:
    return number(rf"^{kernel},\d+,\d+,\d+,(\d{{1,20}}(?:\.\d+)?(?:e[+-]\d\d)?),", text)


def _device(text: str) -> str | None:
    """Most programming models can run on either, and do not say which they did."""
    if has(r"^Implementation: (?:CUDA|HIP|Thrust)", text) or has(_GPU_NAMES, text):
        return "gpu"
    return "cpu" if has(r"^Implementation: (?:OpenMP|TBB|Serial)$", text) else None
