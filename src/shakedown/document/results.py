"""Results in words: their values, parameters, cases and caveats."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    SCALING,
    gpus_in,
    joins_gpus,
    names_in,
    names_metric,
    node_of,
    nodes_at_ends,
    value_of,
)
from shakedown.core.wording import (
    clipped,
    counted,
    digits,
    listing,
    size,
)
from shakedown.document.components import numbered
from shakedown.model import (
    COUNTS,
    DISTURBING_FLAGS,
    FLAGS,
    OUR_PROGRAM,
    THROTTLING_FLAGS,
    BenchmarkInfo,
    RunInfo,
    Scalar,
    spelling,
)
from shakedown.model.dataset import Result

SYNTHETIC = "Synthetic data: generated, not measured"
LARGE_SIZES = ("full", "source")  # said only where results of several sizes stand together
_COUNT_RATE = re.compile("[a-z-]{3,}s/s")  # such as messages/s, which takes no SI prefix
_SHARED_LABELS: dict[str, dict[Scalar, str]] = {
    "device": {"cpu": "CPU", "gpu": "GPU"},
    "gpus": {"all": "all GPUs"},
}
_SHARED_PATTERNS = {
    **dict.fromkeys(["dataset", "precision", "variant"], "{}"),
    "gpu": "GPU {}",
    "numa": "NUMA node {}",
    "core": "core {}",
    "socket": "{} socket",
    "concurrent": "{} GPUs busy",
    "size": "{} size",
    "of": "of {}",
}
_NAME_ORDER = ["dataset", "device", "precision", "variant"]  # after the benchmark's own
_SELF_EVIDENT = ("rate", "elapsed")  # metric labels that add nothing to the unit


def unit_name(unit: str) -> str:
    return "µs" if unit == "us" else unit


def shown_in(value: float, unit: str) -> tuple[float, str]:
    """The divisor and the unit that keep a value of this size short."""
    if unit in ("GFLOP/s", "J") and value >= 10_000:
        return 1000, {"GFLOP/s": "TFLOP/s", "J": "kJ"}[unit]
    if unit == "GB/s" and 0 < value < 0.01:
        return 0.001, "MB/s"
    if value >= 1e6 and _COUNT_RATE.match(unit):
        return (1e9, f"billion {unit}") if value >= 1e10 else (1e6, f"million {unit}")
    return 1, unit_name(unit)


def quantity(value: float, unit: str, significant: int = 3) -> str:
    divisor, name = shown_in(value, unit)
    return f"{digits(value / divisor, significant)}{'' if name == '%' else ' '}{name}".strip()


def value_text(result: Result, significant: int = 3) -> str:
    return quantity(value_of(result), result.unit, significant)


def interval_of(result: Result, divisor: float = 1) -> tuple[float, float] | None:
    low, high = result.ci_low, result.ci_high
    return (low / divisor, high / divisor) if low and high else None


def meter_name(meter: str) -> str:
    return meter.upper() if meter in ("nvml", "rapl", "ipmi") else meter


def name_of(result: Result) -> str:
    """The short name of its benchmark, for the middle of a sentence."""
    return result.definition.short_name or result.benchmark


def metric_name(result: Result) -> str:
    return result.metric_info.label or result.metric.replace("_", " ")


def setting(result: Result, dimension: str) -> str:
    """One parameter of the result with its value, such as "host to device" or "4 GPUs"."""
    settings = result.settings
    name = next(name for name in names_in(result, [dimension]) if name in settings)
    return value_name(result.definition, name, settings[name])


def variant_name(result: Result) -> str:
    """The title of its variant, such as "MPICH over Ethernet"."""
    return setting(result, "variant") if "variant" in result.params else "default"


def value_name(definition: BenchmarkInfo, name: str, value: Scalar) -> str:
    declared = definition.parameter(name)
    if label := declared.labels.get(spelling(value)) or _SHARED_LABELS.get(name, {}).get(value):
        return label
    if name == "meter":
        return f"{meter_name(str(value))} meter"
    if name == "gpu_set":
        return numbered("GPU", gpus_in(value))
    if declared.role in ("source", "destination"):
        preposition = "from" if declared.role == "source" else "to"
        return f"each {declared.role}" if value == "each" else f"{preposition} {value}"
    pattern = declared.label or _SHARED_PATTERNS.get(name)
    if value == "each":
        return "each " + ((pattern or "").replace("{}", "").strip() or name)
    if not isinstance(value, str | bool):
        if name in COUNTS:
            return counted(value, name)
        if declared.role == "message_size":
            return size(value)
        return (pattern or f"{name} = {{}}").replace("{}", digits(value, 6))
    if pattern and declared.role not in ("size", "dataset_size", "length"):
        return pattern.replace("{}", spelling(value) if isinstance(value, bool) else value)
    return f"{value} {name}" if name in COUNTS else f"{name} = {value}"


def _one_socket(result: Result) -> bool:
    """Whether `near` means one socket: a lone rank has nothing to be near to."""
    return result.params.get("socket") == "near" and result.settings.get("ranks") == 1


def _implied(result: Result, without: Collection[str]) -> set[str]:
    """Parameters that the others make plain, or that mean nothing here."""
    params, settings, implied = result.params.keys(), result.settings, set()
    names_gpus = {"gpu", "gpus"} & (params - set(without)) or "gpu_set" in params
    if names_gpus or result.has("implies_device"):
        implied.add("device")
    if "gpu_set" in params or joins_gpus(result):
        implied.add("gpus")
    if result.metric_info.own_message_size:
        implied.update(names_in(result, [MESSAGE_SIZE]))
    if settings.get("gpus", settings.get("ranks")) == 1 and settings.get("nodes", 1) == 1:
        implied.update(names_in(result, SCALING))
    if settings.get("copies") == 1:
        implied.add("copies")
    return implied


def settings_of(result: Result, without: Collection[str] = (), kept: Collection[str] = ()) -> str:
    """The parameters in words. `kept` names those to give even where the others imply them."""
    return ", ".join(setting_names(result, without, kept).values())


def setting_names(
    result: Result, without: Collection[str] = (), kept: Collection[str] = ()
) -> dict[str, str]:
    omitted = set(names_in(result, without))
    omitted |= _implied(result, omitted).difference(names_in(result, kept))
    order = [*result.definition.name_order, *_NAME_ORDER]
    destination = result.definition.endpoints[1]
    names = sorted(
        (name for name in result.params if name not in omitted),
        key=lambda name: (order.index(name) if name in order else len(order), name == destination),
    )
    return {
        name: "one socket" if name == "socket" and _one_socket(result) else setting(result, name)
        for name in names
    }


def automatic(result: Result) -> set[str]:
    """Parameters left to the benchmark, which a caption states and a sentence can do without."""
    names = {name for name, value in result.params.items() if value == "auto"}
    return names | {"size"} if result.params.get("size") in LARGE_SIZES else names


def program_name(results: Sequence[Result]) -> str:
    """The benchmark's name, marked as ours where it could pass for an official program."""
    first = results[0]
    is_ours = first.definition.unofficial and all(row.program == OUR_PROGRAM for row in results)
    return f"Shakedown's {name_of(first)}" if is_ours else name_of(first)


def subject(result: Result, without: Collection[str] = ()) -> str:
    """What was measured, such as "STREAM triad (GPU, fp64)"."""
    words, omitted = [program_name([result])], names_in(result, without)
    for name in names_in(result, [PATTERN]):
        if name in result.params and name not in omitted:
            words.append(setting(result, name))
    if metric_name(result) not in _SELF_EVIDENT and not names_metric(result):
        words.append(metric_name(result))
    if settings := settings_of(result, {*omitted, PATTERN, *automatic(result)}):
        words.append(f"({settings})")
    return " ".join(words)


def subject_over_nodes(result: Result, without: Collection[str]) -> str:
    """The subject of a series over nodes, in which a node's GPUs must not pass for one GPU."""
    if result.params.get("gpus") != "all" or "nodes" not in without:
        return subject(result, without)
    as_asked = replace(result, resolved=result.resolved | {"gpus": "all"})
    return subject(as_asked, set(without) - {"gpus"})


def count_headings(counts: Sequence[float], noun: str) -> dict[float, str]:
    """The headings of columns of counts. The first says what they count."""
    return {count: digits(count) for count in counts} | {counts[0]: counted(counts[0], noun)}


def device_name(result: Result, with_host: bool) -> str:
    host = result.params.get("node", result.params.get("host", result.host))
    if "gpu" not in result.params:
        return f"node {host}"
    return f"GPU {result.params['gpu']}" + (f" of {host}" if with_host and host else "")


def run_caveats(runs: list[RunInfo]) -> Iterator[str]:
    if any(run.origin == "synthetic" for run in runs):
        yield f"{SYNTHETIC}."
    for run in runs:
        if not run.finished:
            yield f"Run {run.id} had not finished, so its results are partial."
    if any(run.size == "smoke" for run in runs):
        yield "Cases at the smoke size are too small and too short to judge the hardware by."


def void_text(reason: str) -> str:
    """The words for a reason from `analysis.evidence`."""
    own = {
        "smoke": "the smoke size only tests the software",
        "synthetic": "the value is synthetic",
    }
    return (own | FLAGS)[reason]


def void_remedy(reasons: Collection[str]) -> str:
    """How to repeat tests so that none of these reasons holds, to follow "Repeat the tests"."""
    remedies = {"smoke": "at the standard size", "synthetic": "on real hardware"}
    remedies |= dict.fromkeys(DISTURBING_FLAGS, "with the hardware to themselves")
    remedies |= dict.fromkeys(THROTTLING_FLAGS, "after checking the cooling and power")
    return listing(dict.fromkeys(remedies.get(reason, "in full") for reason in reasons))


def disagreement_text(row: Result) -> str:
    least, most = (quantity(end(row.launch_values), row.unit) for end in (min, max))
    return f"its launches disagree, from {least} to {most}"


def case_name(row: Result, *, node: bool) -> str:
    where = node_of(row) if node and not nodes_at_ends(row) else None
    size = row.params.get("size")
    at = f" at the {size} size" if size in LARGE_SIZES else ""
    return subject(row, ("node",)) + at + (f" on {where}" if where else "")


def why_no_value(row: Result) -> str:
    reason = clipped((row.reason or "no reason recorded").rstrip("."), 300)
    return reason if row.excluded else f"{row.status}: {reason}"
