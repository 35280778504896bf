"""The parts of a machine that a fault, a check or a gap in testing is about."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

from shakedown.analysis.dimensions import gpus_in, in_order, joins_gpus, nodes_used
from shakedown.model import RANK_GPUS, Scalar
from shakedown.model.dataset import Result

FabricKind = Literal["switch", "uplinks", "rail"]
ComponentKind = Literal[
    "node", "cpu", "memory", "gpu", "gpu-links", "port", "network", "storage", FabricKind
]
OF_THE_FABRIC = get_args(FabricKind)


@dataclass(frozen=True)
class Component:
    """A part of one node or, for `network`, the path between some nodes. `storage` is a node's
    scratch disk or, with no host, a shared file system.

    `ids` are the GPUs' indices, the ports' names or the GPUs at the ends of a link. With none,
    it stands for all such parts of the node, or for one that the evidence cannot name.
    A part of the fabric has the nodes on it. A switch's `ids` are its name, then its faulty rails.
    """

    system: str  # a configuration
    hosts: tuple[str, ...]  # none, if the results name no node
    kind: ComponentKind = "node"
    ids: tuple[Scalar, ...] = ()


def on_node(system: str, host: str, kind: ComponentKind = "node", *ids: Scalar) -> Component:
    """A part of one node. `host` is empty if nothing names the node."""
    return Component(system, (host,) if host else (), kind, ids)


def hosts_of(components: Iterable[Component]) -> list[str]:
    return list(dict.fromkeys(host for part in components for host in part.hosts))


def component_of(row: Result) -> Component:
    """The smallest component that a result depends on."""
    system, settings = row.configuration, row.settings
    hosts = tuple(sorted(nodes_used(row), key=in_order))
    if row.has("disk"):  # a shared file system is no part of the nodes that load it
        is_shared = row.has("shared_disk") or len(hosts) > 1 or not row.is_on_one_node
        return Component(system, () if is_shared else hosts, "storage")
    if RANK_GPUS in settings and joins_gpus(row):
        return links_of(row, row.ends)
    if len(hosts) > 1 or settings.get("nodes", 1) != 1:
        return Component(system, hosts, "network")
    if joins_gpus(row):
        return Component(system, hosts, "gpu-links", tuple(sorted(set(row.ends), key=in_order)))
    if "gpu" in row.params:
        return Component(system, hosts, "gpu", (settings["gpu"],))
    gpus = tuple(gpus_in(settings["gpu_set"])) if "gpu_set" in settings else ()
    # An average of bus bandwidths has no ceiling, and is the links' as they are.
    headline = row.definition.metrics.get(row.definition.headline) if row.value else None
    if row.ceiling_kind in ("bus", "peer") or (headline and headline.ceiling == "bus"):
        return Component(system, hosts, "gpu-links", gpus)
    if settings.get("device") == "gpu":
        return Component(system, hosts, "gpu", gpus)
    if settings.get("device") == "cpu":
        return Component(system, hosts, "memory" if row.ceiling_kind == "memory" else "cpu")
    return Component(system, hosts)


def links_of(row: Result, ends: Collection[Scalar]) -> Component:
    """The links of some GPUs of the row's matrix, or of all if there are no `ends`."""
    ids = tuple(sorted(set(ends), key=in_order))
    if RANK_GPUS not in row.resolved:
        return replace(component_of(row), ids=ids)
    ranks = dict[Scalar, str](enumerate(str(row.resolved[RANK_GPUS]).split(",")))
    gpus = [ranks[end].rpartition(":") for end in ids if end in ranks]
    hosts = {node for node in row.nodes for host, *_ in gpus if node in (host, host.split(".")[0])}
    if len(hosts) == 1 and len(gpus) == len(ids):
        return Component(row.configuration, (*hosts,), "gpu-links", tuple(int(g[2]) for g in gpus))
    return Component(row.configuration, tuple(sorted(hosts or row.nodes, key=in_order)), "network")
