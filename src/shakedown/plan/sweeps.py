"""What words such as `each` and `sweep` come to on this machine."""

import math
from collections.abc import Iterator, Sequence

from shakedown.config.benchmarks import Benchmark
from shakedown.config.storage import SHARED
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.model import Params, Scalar
from shakedown.plan.placement import last_caches

_ONLY_FOR = {
    **dict.fromkeys(["threads", "numa", "ranks"], "cpu"),
    **dict.fromkeys(["gpu", "gpus", "gpu_set", "core"], "gpu"),
}
# Each may depend on those before it.
_EXPANSION_ORDER = ("nodes", "numa", "threads", "ranks", "gpus", "gpu", "core", "copies")


def concrete_points(
    point: Params, benchmark: Benchmark, machine: Machine, cluster: Cluster
) -> Iterator[Params]:
    """The points that words such as `sweep` give, without the other device's parameters."""

    def expand(point: Params, names: list[str]) -> Iterator[Params]:
        if not names:
            yield point
            return
        name = names[0]
        for value in _values(name, point, benchmark, machine, cluster) or [point[name]]:
            yield from expand(point | {name: value}, names[1:])

    whole = _with_defaults(point, benchmark)
    return expand(whole, [name for name in _EXPANSION_ORDER if isinstance(whole.get(name), str)])


def _with_defaults(point: Params, benchmark: Benchmark) -> Params:
    device = point["device"]
    own = {name: value for name, value in point.items() if _ONLY_FOR.get(name, device) == device}
    defaults: Params = {"device": device}
    if device == "gpu" and "ranks" in point and "gpus" not in point:
        own["gpus"] = point["ranks"]  # one rank a GPU
    if "gpu_set" in own:
        own["gpus"] = len(str(own["gpu_set"]).split("+"))
    if device == "cpu" and "copies" in own:
        defaults["threads"] = 1  # a lone copy must get no more than each of many does
    elif "gpus" in own or "copies" in own:
        own.pop("gpu", None)
    elif benchmark.parallel == "none":
        defaults |= {"gpu": "each"} if device == "gpu" else {"threads": "all"}
    if benchmark.loads_scratch:
        defaults["nodes"] = "all" if point["scratch"] == SHARED else "each"
    elif benchmark.program and benchmark.program.passes_or_fails:
        defaults["nodes"] = "each"
    return defaults | own


def _doubling(first: int, last: int) -> list[Scalar]:
    powers = (2**power for power in range(last.bit_length()))
    return [*sorted(count for count in {*powers, last} if count >= first)]


def _values(
    name: str, point: Params, benchmark: Benchmark, machine: Machine, cluster: Cluster
) -> Sequence[Scalar]:
    """The values of a sweep; empty if the word is no sweep, or has nothing to sweep over here."""
    cores, nodes = machine.usable_cores, point.get("nodes")
    spanned = nodes if isinstance(nodes, int) else 1
    least = max(benchmark.min_ranks, spanned)
    match name, point[name]:
        case "nodes", "all":
            return [cluster.most_nodes]
        case "nodes", "sweep":
            return _doubling(1, cluster.most_nodes)
        case "numa", "each":
            return [*sorted({core.numa for core in cores})]
        case "threads", "sweep":
            available = sum(point.get("numa", core.numa) == core.numa for core in cores)
            return [*_doubling(1, available)[:-1], "all"]
        case "ranks", "sweep":
            return _doubling(least, spanned * len(cores)) or [least]
        case "gpus", "sweep" if machine.gpus:
            return _doubling(least, spanned * len(machine.gpus)) or [least]
        case "gpus", "each" if machine.gpus:
            return range(least, spanned * len(machine.gpus) + 1) or [least]
        case "gpu", "each":
            return [gpu.index for gpu in machine.gpus]
        case "core", "each":
            return [core.cpus[0] for core in cores]
        case "core", "groups":
            return _one_core_a_group(machine)
        case "copies", "all" | "sweep":
            most = _most_copies(point, machine)
            return _doubling(1, most) if point[name] == "sweep" else [most]
    return []


def _one_core_a_group(machine: Machine) -> list[Scalar]:
    """One core for each NUMA node and last-level cache, whose cores reach a GPU alike."""
    cache_of = {cpu: cache.cpus[0] for cache in last_caches(machine) for cpu in cache.cpus}
    firsts: dict[tuple[int, int | None], Scalar] = {}
    for core in machine.usable_cores:
        firsts.setdefault((core.numa, cache_of.get(core.cpus[0])), core.cpus[0])
    return list(firsts.values())


def _most_copies(point: Params, machine: Machine) -> int:
    on_gpu = point["device"] == "gpu"
    sizes = [point.get(name) for name in (("gpus",) if on_gpu else ("ranks", "threads"))]
    each = math.prod(size for size in sizes if isinstance(size, int))
    return max(1, len(machine.gpus if on_gpu else machine.usable_cores) // each)
