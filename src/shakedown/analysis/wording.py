"""Numbers, lists and parameters as a sentence says them."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from shakedown.analysis.context import LARGE_SIZES, name_of
from shakedown.analysis.coordinates import COUNTS, DATASET_SIZES, in_order, value_of
from shakedown.dataset import Result
from shakedown.model import OUR_PROGRAM, Scalar

_NOUNS = {"gpus": "GPU", "nodes": "node", "ranks": "rank", "threads": "thread", "copies": "copy"}
_PHRASES: dict[str, dict[Scalar, str]] = {
    "device": {"cpu": "CPU", "gpu": "GPU"},
    "direction": {
        "h2d": "host to device",
        "d2h": "device to host",
        "d2d": "within the device",
        "uni": "one way",
        "bi": "both ways",
    },
    "operation": {"bibandwidth": "two-way bandwidth", "message_rate": "message rate"},
    "buffer": {"device": "GPU buffers", "staged": "staged GPU buffers"},
    "communication": {
        **dict.fromkeys(["on", True], "with communication"),
        **dict.fromkeys(["off", False], "without communication"),
    },
    "peer_access": {True: "peer access on", False: "peer access off"},
    "context": {"none": "no CUDA context", "created": "with a CUDA context"},
    "setting": {"lammps": "NVE liquid", "hoomd": "NVT liquid"},  # md is neither of those programs
    "model": {"resnet50": "ResNet-50", "inception3": "Inception-v3"},
    "dataset": {"synthetic": "random images"},  # measured, unlike a synthetic record
    "storage": {"in-place": "read in place", "shm": "staged to /dev/shm"},
    "src": {"each": "each source"},
    "dst": {"each": "each destination"},
    "gpus": {"all": "all GPUs"},
    "solver": {"shakedown": "own solver", "cusolver": "cuSOLVER", "scalapack": "ScaLAPACK"},
    "halo": {"mpi": "MPI halos", "nccl": "NCCL halos"},
}
_PATTERNS = {
    **dict.fromkeys(["dataset", "precision", "operation", "variant", "memory", "test"], "{}"),
    "gpu": "GPU {}",
    "numa": "NUMA node {}",
    "core": "core {}",
    "buffer": "{} buffers",
    "peer_access": "peer access {}",
    "scaling": "{} scaling",
    "socket": "{} socket",
    "pairs": "{} pairs",
    "concurrent": "{} GPUs busy",
    "size": "{} size",
    "of": "of {}",
    "src": "from {}",
    "dst": "to {}",
}
_ON_GPUS = {"buffer", "direction", "communication", "gpu_set", "context"}  # these say where
_LIKE_OFFICIAL_ONES = ("linpack", "cg")
_COUNTED = ("bodies", "options", "paths", "steps", *DATASET_SIZES)
_FIRST = (
    *("model", "dataset", "setting", "test", "operation", "device", "precision", "memory"),
    *("direction", "variant"),
)


def digits(value: float, significant: int = 4) -> str:
    """Without an exponent, unless the number is very large or very small."""
    size = abs(value)
    if size == 0 or not 1e-4 <= size < 1e10:
        return f"{value:.{significant}g}"
    text = f"{value:,.{max(0, significant - 1 - math.floor(math.log10(size)))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def unit_name(unit: str) -> str:
    return "µs" if unit == "us" else unit


def shown_in(value: float, unit: str) -> tuple[float, str]:
    """The divisor and the unit that keep a value of this size short."""
    if unit in ("GFLOP/s", "J") and value >= 10_000:
        return 1000, {"GFLOP/s": "TFLOP/s", "J": "kJ"}[unit]
    if unit == "GB/s" and 0 < value < 0.01:
        return 0.001, "MB/s"
    if unit == "interactions/s" and value >= 1e9:
        return 1e9, "billion interactions/s"
    if unit.startswith(("messages/s", "atom-steps/s", "interactions/s")) and value >= 1e6:
        return 1e6, f"million {unit}"
    return 1, unit_name(unit)


def quantity(value: float, unit: str, significant: int = 4) -> str:
    divisor, name = shown_in(value, unit)
    return f"{digits(value / divisor, significant)}{'' if name == '%' else ' '}{name}".strip()


def figure_of(result: Result) -> str:
    return quantity(value_of(result), result.unit)


def percent(share: float, decimals: int | None = None) -> str:
    if decimals is None:
        decimals = 1 if abs(share) < 0.0995 else 0
    return f"{share * 100 + 1e-9:.{decimals}f}%"


def times(ratio: float) -> str:
    if ratio < 0.1:
        return f"{digits(ratio, 2)}×"
    return f"{ratio:,.{2 if ratio < 1.25 else 1 if ratio < 100 else 0}f}×"


def size(count: float) -> str:
    """Binary units for round binary sizes, as benchmarks print them, and decimal for the rest."""
    base, prefixes = (1024, ("Ki", "Mi", "Gi")) if count % 256 == 0 else (1000, ("k", "M", "G"))
    for power in (3, 2, 1):
        if count >= base**power:
            return f"{digits(count / base**power, 3)} {prefixes[power - 1]}B"
    return f"{digits(count)} B"


def plural(noun: str, count: float = 2) -> str:
    noun = _NOUNS.get(noun, noun)
    return noun if count == 1 else "copies" if noun == "copy" else noun + "es"[noun[-1] != "h" :]


def counted(count: float, noun: str) -> str:
    return f"{digits(count)} {plural(noun, count)}"


def listing(items: Iterable[object], most: int = 8) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def spans(items: Iterable[Scalar]) -> str:
    """0, 1, 2, 3 and 6 as "0–3 and 6"."""
    runs: list[list[Scalar]] = []
    for item in sorted(items, key=in_order):
        if runs and isinstance(item, int) and runs[-1][-1] == item - 1:
            runs[-1].append(item)
        else:
            runs.append([item])
    return listing(
        word for run in runs for word in ([f"{run[0]}–{run[-1]}"] if len(run) > 2 else run)
    )


def numbered(noun: str, items: Collection[Scalar]) -> str:
    return f"{plural(noun, len(items))} {spans(items)}"


def gpus_in(gpu_set: Scalar) -> list[Scalar]:
    return [int(part) if part.isdecimal() else part for part in str(gpu_set).split("+")]


def meter_name(meter: str) -> str:
    return meter.upper() if meter in ("nvml", "rapl", "ipmi") else meter


def duration(seconds: float) -> str:
    return f"{digits(seconds / 60, 2)} min" if seconds >= 120 else f"{digits(seconds, 2)} s"


def setting(name: str, value: Scalar) -> str:
    if value in _PHRASES.get(name, {}):
        return _PHRASES[name][value]
    if name == "meter":
        return f"{meter_name(str(value))} meter"
    if name == "gpu_set":
        return numbered("GPU", gpus_in(value))
    if name in _COUNTED and not isinstance(value, str):
        return f"{digits(value, 6)} {name}"
    if name == "duration" and not isinstance(value, str):
        return f"{digits(value)} s"
    if value == "each":
        return "each " + (_PATTERNS.get(name, name).format("").strip() or name)
    if name in _PATTERNS:
        return _PATTERNS[name].format(value)
    if isinstance(value, str | bool):
        return f"{value} {name}" if name in COUNTS else f"{name} = {value}"
    if name in COUNTS:
        return counted(value, name)
    return size(value) if name == "bytes" else f"{name} = {digits(value, 6)}"


def _one_socket(result: Result) -> bool:
    """With one rank in one node, there is nothing for a socket to be near to."""
    return result.params.get("socket") == "near" and result.settings.get("ranks") == 1


def _implied(result: Result, without: Collection[str]) -> set[str]:
    """Parameters that the others make plain, or that mean nothing here."""
    params, settings, implied = result.params.keys(), result.settings, set()
    if {"gpu", "gpus"} & (params - set(without)) or params & _ON_GPUS:
        implied.add("device")
    if "gpu_set" in params or (isinstance(settings.get("src"), int) and "dst" in params):
        implied.add("gpus")
    if "peer_access" in params and result.metric == "latency":
        implied.add("bytes")  # the size of the copies that gave the bandwidth
    if settings.get("gpus", settings.get("ranks")) == 1 and settings.get("nodes", 1) == 1:
        implied.add("scaling")
    if settings.get("copies") == 1:
        implied.add("copies")
    return implied


def settings_of(result: Result, without: Collection[str] = (), said: Collection[str] = ()) -> str:
    """`said` names those to give even where the others imply them."""
    implied = _implied(result, without).difference(said)
    names = [name for name in result.params if name not in without and name not in implied]
    names.sort(
        key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST) + (name == "dst")
    )
    settings = result.settings
    return ", ".join(
        "one socket" if name == "socket" and _one_socket(result) else setting(name, settings[name])
        for name in names
    )


def automatic(result: Result) -> set[str]:
    """Parameters left to the benchmark, which a caption states and a sentence can do without."""
    names = {name for name, value in result.params.items() if value == "auto"}
    return names | {"size"} if result.params.get("size") in LARGE_SIZES else names


def names_metric(result: Result) -> bool:
    """Whether the operation already says what was measured."""
    return result.metric in str(result.params.get("operation", ""))


def program_name(results: Sequence[Result]) -> str:
    """Of their benchmark. Our solvers must not pass for the official ones."""
    name = results[0].benchmark
    ours = name in _LIKE_OFFICIAL_ONES and all(row.program == OUR_PROGRAM for row in results)
    return "Shakedown's " * ours + name_of(name)


def subject(result: Result, without: Collection[str] = ()) -> str:
    """Such as "STREAM triad (GPU, fp64)"."""
    name = program_name([result])
    operation = result.params.get("operation")
    if operation and "operation" not in without:
        name += " " + setting("operation", operation)
        without = {*without, "operation"}
    if result.metric not in ("rate", "elapsed") and not names_metric(result):
        name += " " + {"busbw": "bus bandwidth"}.get(result.metric, result.metric.replace("_", " "))
    settings = settings_of(result, {*without, *automatic(result)})
    return f"{name} ({settings})" if settings else name


def subject_over_nodes(result: Result, without: Collection[str]) -> str:
    """With the counts unsaid, a node's GPUs together must not pass for one GPU."""
    if result.params.get("gpus") != "all" or "nodes" not in without:
        return subject(result, without)
    as_asked = replace(result, resolved=result.resolved | {"gpus": "all"})
    return subject(as_asked, set(without) - {"gpus"})


def count_headings(counts: Sequence[float], noun: str) -> dict[float, str]:
    """For columns. The first says what they count."""
    return {count: digits(count) for count in counts} | {counts[0]: counted(counts[0], noun)}


def constant(results: Sequence[Result]) -> set[str]:
    """The parameters that do not tell these results apart."""
    first, *others = ({name: row.settings[name] for name in row.params} for row in results)
    return {name for name in first if all(other.get(name) == first[name] for other in others)}


def device_name(result: Result, with_host: bool) -> str:
    host = result.params.get("node", result.params.get("host", result.host))
    if "gpu" not in result.params:
        return f"node {host}"
    return f"GPU {result.params['gpu']}" + (f" of {host}" if with_host and host else "")


def clipped(text: str, most: int = 500) -> str:
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + " …"


def capital(text: str) -> str:
    """But not a name such as fp64 or all_reduce."""
    return text[:1].upper() + text[1:] if re.match(r"[a-z-]+\b", text) else text
