"""The limit that one result must reach: from healthy parts of its kind, or else from the design."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, cast

from shakedown.analysis.causes import causes_of
from shakedown.analysis.ceilings import (
    Ceiling,
    gpu_of,
    host_generation,
    host_link,
    is_coherent,
    is_saturating_collective,
    nvlink_count,
)
from shakedown.analysis.context import Context
from shakedown.analysis.design import links_of_a_pair
from shakedown.analysis.dimensions import MESSAGE_SIZE, gpus_in, number
from shakedown.config.catalogue import Catalogue, KnownSpeed, Part, Sizes
from shakedown.config.quantities import parse_bytes
from shakedown.core.errors import InputError
from shakedown.core.units import convert
from shakedown.machine import Gpu, Machine
from shakedown.machine.fabric import active_compute_ports
from shakedown.machine.merging import is_from_logs
from shakedown.machine.peak_rates import nvlinks_of
from shakedown.model import OUR_PROGRAM, Scalar, Tag, Trait, spelling
from shakedown.model.dataset import Result
from shakedown.plan.compute_ports import is_beside

_OTHER_WORK = {"numa", "size", "concurrent"}  # than that of a site's entry which names none of them
_PLAIN_VARIANTS = ("default", "container", "bare-metal")
_CHOSEN_TRAITS: tuple[Trait, ...] = (
    *("below_peak", "through_host", "both_ways", "gpu_buffer"),
    *("emulated", "on_device", "part_of_node"),
)
# No sound part is below this share of its peak. Each is above half of the best that is usual.
_SURE_SHARE = {
    "gpu triad": 0.6,
    "gpu matrix_product": 0.35,  # at a low power limit, tensor cores sustain under half
    "gpu fp64": 0.5,
    "gpu host_link": 0.5,
    "gpu peer": 0.55,
    "gpu collective": 0.5,
    "gpu fabric": 0.3,  # two sound nodes give 60% (mit-orcd/orcd-benchmarks@bca7147 b200-nodes)
    # With a port beside each GPU, 4 to 256 nodes give 85 to 95% (stas00/ml-engineering@744d01e
    # network/README.md; boeschf/nccl-benchmark-on-alps-2025@897cff4 results).
    "gpu rails": 0.5,
    "cpu triad": 0.45,
    "cpu matrix_product": 0.35,
    "cpu network": 0.35,
}
_LEAST_RAILED_NODES = 4
_LEAST_ARRAY, _SATURATING_A_GPU = 2**30, 2**24  # bytes of an all-reduce across nodes
_POWER_BOUND = ("triad", "matrix_product", "dense_solve", "sparse_solve")
_GBS_A_CORE = 10  # with fewer cores than this implies, sound memory cannot be kept busy


@dataclass(frozen=True)
class Limit:
    """The worst value that passes, in the result's unit."""

    value: float
    part: str
    healthy: tuple[float, float] | None = None  # the range behind it, unless it is from the design
    peak: float | None = None
    source: str = ""
    power_share: float = 1  # of a declared power cap, by which it was lowered
    borrowed_from: str = ""  # the other model whose range it is

    @property
    def basis(self) -> Literal["reference", "design"]:
        return "reference" if self.healthy else "design"

    @property
    def is_from_examples(self) -> bool:
        """Whether the range was measured with Shakedown, and so is no independent check."""
        return self.source.startswith("examples/")

    def rests_on(self, row: Result) -> bool:
        """Whether the result's own run is a source of the range."""
        return any(one.endswith(f"@{row.run}") for one in self.source.split("; "))

    def passes(self, row: Result) -> bool:
        value = row.value or 0
        return value >= self.value if row.better == "higher" else value <= self.value


@dataclass(frozen=True)
class Hardware:
    """What a result ran on."""

    node: Machine
    device: Literal["cpu", "gpu"]
    gpu: Gpu | None
    model: str  # its GPU's or CPU's, or else its system's name
    part: Part | None


def hardware_of(row: Result, context: Context) -> Hardware:
    node, catalogue = context.machine(row) or Machine(""), context.catalogue
    implied = row.ceiling_kind in ("transfer", "peer", "bus") or "gpu" in row.params or row.gpu_uuid
    if row.settings.get("device", "gpu" if implied else "cpu") != "gpu":
        model = node.cpu.model or row.system
        return Hardware(node, "cpu", None, model, catalogue.named(model))
    gpu = gpu_of(row, node)
    # A log or a table may name the model itself, and one host's logs may name several.
    is_seen = gpu and gpu.multiprocessors and not is_from_logs(node)
    said = None if is_seen else _model_in(row, catalogue, gpu)
    if said and not (gpu and gpu.name == said):
        gpu = replace(gpu, name=said) if gpu and not gpu.name else Gpu(0, said)
    if gpu and gpu.name:
        return Hardware(node, "gpu", gpu, gpu.name, None if gpu.mig else catalogue.part_of(gpu))
    return Hardware(node, "gpu", gpu, row.system, catalogue.named(row.system))


def _model_in(row: Result, catalogue: Catalogue, described: Gpu | None) -> str | None:
    """The GPU's model by the result's own columns, where no probe saw the card."""
    said = row.labels | row.settings
    if "gpu_model" in said or (described and described.name):
        return str(said.get("gpu_model", "")) or None
    parts = ((name, catalogue.named(name)) for name in said.values() if isinstance(name, str))
    return next((name for name, part in parts if part and part.design.memory_gbs), None)


def chosen_settings(row: Result) -> set[str]:
    """The parameters by which a case is, on purpose, not its device alone at its best."""
    definition = row.definition
    names = {
        name
        for trait in _CHOSEN_TRAITS
        for name in definition.tagged(trait)
        if name in row.params and definition.has_trait({name: row.params[name]}, trait)
    }
    if row.params.get("variant", "default") not in _PLAIN_VARIANTS:
        names.add("variant")
    counts = ["copies", "concurrent"] if row.has("host_link") else ["copies"]
    if row.ceiling_kind not in ("peer", "bus", "network"):
        counts.append("gpus" if _gpus(row) > 1 else "nodes")
    return names | {name for name in counts if stated(row, name) != 1}


def site_limit(row: Result, on: Hardware) -> Limit | None:
    """The limit from a site's entry that names the result's benchmark and metric."""
    for known in on.part.speeds if on.part else ():
        if (known.benchmark.lower(), known.metric.lower()) == (row.benchmark, row.metric.lower()):
            unnamed = (row.params.keys() & _OTHER_WORK) - known.conditions.keys()
            if not unnamed and _fits(known, row, None):
                return _known_limit(known, row, on.part.name if on.part else "")
    return None


def path_of(row: Result, on: Hardware, port_gbits: dict[Scalar, float]) -> float | None:
    """The NVLinks that a result's GPUs should have between them, or its nodes' port rate."""
    if row.ceiling_kind == "network":
        ends = [port_gbits.get(end, 0) for end in row.ends] if row.kind == "link" else []
        return min(ends, default=0) or port_gbit(on.node)
    if row.ceiling_kind not in ("peer", "bus") or not on.part:
        return None
    used = gpus_in(row.params["gpu_set"]) if "gpu_set" in row.params else [0, 1]
    ends_used = row.ends if row.kind == "link" else (used[0], used[-1])
    found = nvlink_count(on.node, *ends_used)
    if on.node.virtual and not found:
        return None
    shown = max(end + 1 if isinstance(end, int) else 0 for end in ends_used)
    gpus = max(shown, _gpus(row) // int(number(row, "nodes") or 1))
    return links_of_a_pair(on.node, on.part.design, gpus) or found or None


def port_gbit(node: Machine) -> float:
    return max((nic.speed_gbit or 0 for nic in active_compute_ports(node)), default=0)


def shipped_limit(row: Result, on: Hardware, path: float | None, context: Context) -> Limit | None:
    """The limit for the kind of work that the definition says the metric is."""
    kind = row.metric_info.reference
    least = context.catalogue.least_sizes.get(on.device, {}).get(kind, {}) if kind else {}
    if not _is_large(row, least) or (on.gpu and on.gpu.mig):
        return None
    part, power_share = on.part, _power_share(on) if kind in _POWER_BOUND else 1
    if kind == "host_link":
        part = context.catalogue.named(_host_link_name(on, context))
    elif kind == "network":
        part = context.catalogue.named(f"{path or 0:g}G port")
    within_node = kind != "collective" or (number(row, "nodes") or 1) == 1
    for known in part.speeds if part and within_node else ():
        if known.reference == kind and _fits(known, row, path):
            limit = _known_limit(known, row, part.name if part else "", power_share)
            lender = context.catalogue.first_with(known)
            return limit and replace(limit, borrowed_from="" if lender == limit.part else lender)
    if chosen_settings(row):
        return None
    work, peak = _design_peak(row, on, path, context)
    if not (peak and (share := _SURE_SHARE.get(f"{on.device} {work}"))):
        return None
    name = part.name if part else on.model
    if not within_node and (array := number(row, MESSAGE_SIZE)):
        # A smaller array takes no longer, so its rate falls at most in proportion.
        share *= min(array / (_SATURATING_A_GPU * _gpus(row)), 1)
    return Limit(peak * share * power_share, name, peak=peak, power_share=power_share)


def _design_peak(
    row: Result, on: Hardware, path: float | None, context: Context
) -> tuple[str | None, float | None]:
    """The key of the result's sure share, and the peak that it is a share of."""
    kind, ceiling = row.metric_info.reference, context.ceiling(row)
    peak = ceiling.value if ceiling else None
    if on.device == "cpu":
        return kind, peak if ceiling and _is_sure_on_cpu(row, on.node, ceiling, context) else None
    design = on.part.design if on.part else None
    if kind == "triad":
        return kind, peak or (design.memory_gbs if design else None)
    precision = str(row.settings.get("precision", ""))
    if kind == "matrix_product" and design and design.tflops and precision not in ("", "int8"):
        stated = 1000 * design.tflops.get(precision, 0)
        return "fp64" if precision == "fp64" else kind, stated or peak
    if kind == "host_link":
        return kind, peak
    if kind == "collective" and row.has("summary") and (number(row, "nodes") or 1) > 1:
        # Between bridged pairs, a ring crosses PCIe.
        is_bridged = design and design.nvlink_board == "bridge" and not _is_joined(on.node)
        is_known = (path and not is_bridged) or _gpus(row) == number(row, "nodes")
        return _fabric_peak(row, on.node, peak) if peak and is_known else (None, None)
    if kind == "collective" and not (row.has("summary") and is_saturating_collective(row)):
        return None, None
    if kind in ("peer", "collective") and path and on.gpu and (links := nvlinks_of(on.gpu)):
        in_a_ring = min(path * (_gpus(row) - 1), links.count) if kind == "collective" else path
        return kind, in_a_ring * links.gbs if design and design.is_on_baseboard else peak
    return None, None


def _is_joined(node: Machine) -> bool:
    return all(nvlink_count(node, node.gpus[0].index, gpu.index) for gpu in node.gpus[1:])


def _fabric_peak(row: Result, node: Machine, peak: float) -> tuple[str, float | None]:
    """As `_design_peak`, for an all-reduce across nodes whose ports allow this peak."""
    if (number(row, MESSAGE_SIZE) or _LEAST_ARRAY) < _LEAST_ARRAY:
        return "fabric", None
    nodes, ports = number(row, "nodes") or 1, active_compute_ports(node)
    is_railed = len(ports) == len(node.gpus) == _gpus(row) / nodes and all(
        any(is_beside(node, gpu, port) for port in ports) for gpu in node.gpus
    )
    if not is_railed or nodes < _LEAST_RAILED_NODES:
        return "fabric", peak
    link = host_link(node, node.gpus[0])
    return "rails", min(peak, link.value * len(ports)) if link else peak


def _is_sure_on_cpu(row: Result, node: Machine, ceiling: Ceiling, context: Context) -> bool:
    if row.ceiling_kind == "network":
        return True
    # Another program may be unpinned or untuned, and a guest's cores may be hardware threads.
    if row.program != OUR_PROGRAM or node.virtual or ceiling.is_loose:
        return False
    if row.ceiling_kind != "memory":
        return True
    cores = sum(row.settings.get("numa") in (None, core.numa) for core in node.cpu.cores)
    used = min(number(row, "threads") or cores, cores)
    is_unbalanced = any(cause.name == "unbalanced-memory" for cause in causes_of(row, context))
    return is_unbalanced or (2 * used > cores and used * _GBS_A_CORE >= ceiling.value)


def _host_link_name(on: Hardware, context: Context) -> str | None:
    """The link as it is, or else as designed. A card with lanes missing is held to them all."""
    if not on.gpu or is_coherent(on.node, on.gpu):
        return None
    design = context.catalogue.design_of(on.gpu)
    generations = filter(None, [host_generation(on.gpu), design.pcie_generation])
    lanes = design.pcie_width or on.gpu.pcie.max_width or on.gpu.pcie.width or 16
    return f"PCIe Gen{min(generations, default=0)} x{min(lanes, on.gpu.uplink.max_width or lanes)}"


def _power_share(on: Hardware) -> float:
    """A declared cap over the design's power. No speed falls faster than that."""
    cap = on.node.declared.gpu_power_limit_w or (on.part and on.part.design.power_cap_w)
    full = on.gpu and ((on.part and on.part.design.power_w) or on.gpu.default_power_limit_w)
    return min(cap / full, 1) if cap and full else 1


def _known_limit(known: KnownSpeed, row: Result, part: str, power_share: float = 1) -> Limit | None:
    try:
        low, high = (_converted(end(known.healthy), known.unit, row.unit) for end in (min, max))
    except InputError:  # a metric of the same name that measures something else
        return None
    margin = known.margin / 100
    value = low * (1 - margin) * power_share if row.better == "higher" else high * (1 + margin)
    return Limit(value, part, (low, high), source=known.source, power_share=power_share)


_converted = cache(convert)


def _fits(known: KnownSpeed, row: Result, path: float | None) -> bool:
    for name, allowed in known.conditions.items():
        own = name if name in row.params else next(iter(_with_role(row, name)), name)
        values = [path] if name == "nvlinks" else [row.params.get(own), stated(row, own)]
        if {*map(_normal, values)}.isdisjoint(map(_normal, allowed)):
            return False
    return _is_large(row, known.at_least) and chosen_settings(row) <= known.conditions.keys()


def _is_large(row: Result, least: Sizes) -> bool:
    """Whether it has the least sizes. A parameter's own overrides that of its role."""
    return all(
        (number(row, name) or size) >= size
        for key, size in least.items()
        for name in [key.lower(), *(own for own in _with_role(row, key) if own not in least)]
    )


def _with_role(row: Result, key: str) -> tuple[str, ...]:
    return row.definition.tagged(cast("Tag", key))


def stated(row: Result, name: str) -> Scalar | None:
    """What a parameter came to. A count that the case leaves out is 1."""
    if name == "gpus":
        return _gpus(row)
    absent = 1 if name in ("nodes", "copies", "concurrent") else None
    return row.resolved.get(name, row.params.get(name, absent))


def _gpus(row: Result) -> int:
    """The number of GPUs, for which a log may give only its ranks."""
    ranks = number(row, "ranks") if row.settings.get("device") == "gpu" else None
    return int(number(row, "gpus") or ranks or 1)


@cache
def _normal(value: Scalar | None) -> Scalar | None:
    """A value alike for 256MiB and 268435456, and for "FP64" and "fp64"."""
    with suppress(ValueError, InputError):
        return parse_bytes(value)
    return None if value is None else spelling(value).lower()
