"""From the shared parameters of a case to its layout."""

import math
from dataclasses import replace
from typing import get_args

from shakedown.config.benchmarks import Benchmark
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.machine.fabric import rails_of
from shakedown.model import Params
from shakedown.plan.compute_ports import nearest_gpu
from shakedown.plan.placement import no_gpu_reason
from shakedown.plan.sizing import UnsuitableError, given_count
from shakedown.plan.types import Layout, Pairing

_MAX_OVERSUBSCRIBED = 1024


def layout_of(
    point: Params, benchmark: Benchmark, machine: Machine, cluster: Cluster, *, oversubscribe: bool
) -> Layout:
    on_gpu = point["device"] == "gpu"
    if on_gpu and not machine.gpus:
        raise UnsuitableError(no_gpu_reason(machine))
    units = len(machine.gpus) if on_gpu else len(machine.usable_cores)  # of one node
    nodes, per_node = _spread(point, benchmark, units, spans=not oversubscribe)
    copies = given_count(point, "copies") or 1
    if nodes > cluster.most_nodes:
        raise UnsuitableError(
            f"it needs {nodes} nodes, and a job here can have {cluster.most_nodes}"
        )
    if nodes > 1 and copies > 1:
        raise UnsuitableError("copies run side by side on one node")
    if "gpu_set" in point and nodes * copies > 1:
        raise UnsuitableError("a gpu_set names the GPUs of one copy on one node")
    if per_node * copies > units and not oversubscribe:
        what = "GPUs" if on_gpu else "cores"
        raise UnsuitableError(f"it needs {per_node * copies} {what} on a node, which has {units}")
    if per_node * copies > max(units, _MAX_OVERSUBSCRIBED):
        raise UnsuitableError(
            f"even oversubscribed, a node takes at most {_MAX_OVERSUBSCRIBED} ranks"
        )
    has_ranks = benchmark.has_ranks
    layout = Layout(
        nodes=nodes,
        each_node=point.get("nodes") == "each" and cluster.kind != "local",
        ranks_per_node=copies * (per_node if has_ranks else 1),
        copies=copies,
        threads=given_count(point, "threads")
        or (1 if has_ranks and "threads" not in point else None),
        numa=given_count(point, "numa"),
        core=given_count(point, "core"),
        socket=str(point["socket"]) if "socket" in point else None,
    )
    traits = (trait for trait in get_args(Pairing) if benchmark.info.has_trait(point, trait))
    pairing, named = next(traits, None), benchmark.info.tagged("rail")
    if (rails := [int(point[name]) for name in named if name in point]) or pairing:
        return _on_rails(replace(layout, rails=rails, pairing=pairing), machine, on_gpu=on_gpu)
    if not on_gpu:
        return layout
    indices = _gpu_indices(point, machine, per_node * copies)
    each = 1 if has_ranks else per_node
    gpus = [indices[start : start + each] for start in range(0, len(indices), each)]
    return replace(layout, gpus=gpus, threads=None, feeds_gpu=benchmark.feeds_gpu)


def _on_rails(layout: Layout, machine: Machine, *, on_gpu: bool) -> Layout:
    """The layout with a rank on the port that it names, or else on every port."""
    if layout.nodes < 2:
        raise UnsuitableError("a test of ports needs at least two nodes")
    if layout.ranks_per_node > 1 or layout.socket:
        raise UnsuitableError("a test of ports places its own ranks; give it only `nodes`")
    ports = rails_of(machine)
    present = list(ports) or [0]  # without RDMA, the network is one rail
    rails = layout.rails or present
    if rails[0] not in present:
        raise UnsuitableError(f"there is no rail {rails[0]}; the last is {present[-1]}")
    if len({ports[rail].subnet for rail in rails if rail in ports} - {None}) > 1:
        raise UnsuitableError("the rails are separate subnets, which one MPI job cannot span")
    gpus = [[nearest_gpu(machine, rail).index] for rail in rails] if on_gpu else []
    return replace(layout, rails=rails, ranks_per_node=len(rails), gpus=gpus, threads=1)


def in_one_process(layout: Layout) -> Layout:
    """One node's layout with each copy's ranks as one, which has all their GPUs and cores."""
    gpus = [index for own in layout.gpus for index in own]
    each = len(gpus) // layout.copies
    shares = [gpus[first : first + each] for first in range(0, len(gpus), each)]
    return replace(layout, ranks_per_node=layout.copies, gpus=shares, feeds_gpu=True)


def _spread(point: Params, benchmark: Benchmark, units: int, *, spans: bool) -> tuple[int, int]:
    """The nodes, and the ranks or GPUs on each."""
    counted = "gpus" if point["device"] == "gpu" else "ranks"
    nodes = 1 if point.get("nodes") == "each" else given_count(point, "nodes")
    total = given_count(point, counted)
    if point.get(counted) == "all":
        per_node, nodes = units, nodes or 1
    else:
        total = total or max(nodes or 1, benchmark.min_ranks)
        nodes = nodes or (math.ceil(total / units) if benchmark.has_ranks and spans else 1)
        if total % nodes:
            raise UnsuitableError(f"{total} {counted} do not divide evenly among {nodes} nodes")
        per_node = total // nodes
    if nodes * per_node < benchmark.min_ranks:
        what = "GPUs" if counted == "gpus" else counted
        raise UnsuitableError(f"it needs at least {benchmark.min_ranks} {what}")
    return nodes, per_node


def _gpu_indices(point: Params, machine: Machine, count: int) -> list[int]:
    """The GPUs to use. Beyond those that there are, logical devices share them in turn."""
    if "gpu_set" in point:
        return [int(index) for index in str(point["gpu_set"]).split("+")]
    if (gpu := given_count(point, "gpu")) is not None:
        return [gpu] * count
    return [machine.gpus[position % len(machine.gpus)].index for position in range(count)]
