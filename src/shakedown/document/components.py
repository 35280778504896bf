"""Components in words."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from shakedown.analysis.components import OF_THE_FABRIC, Component, ComponentKind
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.core.wording import counted, listing, plural
from shakedown.model import Scalar

_WHOLE = {
    "gpu": "the GPUs",
    "gpu-links": "the links between the GPUs",
    "cpu": "the processors",
    "memory": "the memory",
    "network": "the network",
    "port": "the ports",
    "storage": "the storage",
}
_NUMBERED = {"gpu": "GPU", "memory": "memory controller", "cpu": "CPU"}
MOST_NODES_LISTED = 8


def component_names(components: Iterable[Component], system: str | None = None) -> str:
    """A phrase such as "GPUs 0–3 of n01 and GPU 5 of n02". `system` names a nameless node."""
    paths, nodes_with = [], defaultdict(list)
    places = grouped(dict.fromkeys(components), lambda part: (part.system, part.hosts, part.kind))
    for (own_system, hosts, kind), own in places.items():
        if kind in OF_THE_FABRIC:
            paths += [fabric_name(kind, part.ids) for part in own]
        elif len(hosts) > 1:
            paths.append(f"the network between {node_names(hosts)}")
        else:
            nodes_with[_on_a_node(own)].append(hosts[0] if hosts else system or own_system)
    names = [
        f"{parts} of {node_names(nodes)}" if parts else node_names(nodes)
        for parts, nodes in nodes_with.items()
    ]
    return listing([*names, *paths], 6)


def node_names(hosts: Iterable[str]) -> str:
    """The nodes in order or, if there are many, their number and the first few."""
    names = sorted(set(hosts), key=in_order)
    if len(names) <= MOST_NODES_LISTED:
        return listing(names)
    return f"{counted(len(names), 'node')} ({listing(names, 4)})"


def part_name(kind: ComponentKind, ids: Collection[Scalar]) -> str:
    """Some parts of one node, such as "GPU 3" or "the ports"; empty for the node itself."""
    if not ids:
        return _WHOLE.get(kind, "")
    if kind != "gpu-links":
        return numbered(_NUMBERED.get(kind, kind), ids)
    if len(ids) == 1:
        return f"the links of {numbered('GPU', ids)}"
    return f"the {'link' if len(ids) == 2 else 'links'} between {numbered('GPU', ids)}"


def fabric_name(kind: ComponentKind, ids: Sequence[Scalar]) -> str:
    """A part of the fabric, such as "the uplinks of switch leaf3 on rail 2"."""
    if kind == "rail":
        return numbered("rail", ids)
    name, *rails = ids
    switch = f"switch {name}" + (f" on {numbered('rail', rails)}" if rails else "")
    return switch if kind == "switch" else f"the uplinks of {switch}"


def _on_a_node(parts: list[Component]) -> str:
    """The name of one node's parts of one kind."""
    kind, ids = parts[0].kind, {name for part in parts for name in part.ids}
    if not all(part.ids for part in parts):
        return part_name(kind, ())
    if kind != "gpu-links":
        return part_name(kind, ids)
    if all(len(part.ids) == 1 for part in parts):
        return f"the links of {numbered('GPU', ids)}"
    return listing((part_name(kind, part.ids) for part in parts), 4)


def pair_names(pairs: Iterable[tuple[Scalar, Scalar]]) -> str:
    """Pairs of GPUs, such as 0–1, or of nodes, such as n1/n4: n1–n4 would be four nodes."""
    return listing(
        f"{first}/{second}" if isinstance(first, str) else f"{first}–{second}"
        for first, second in pairs
    )


def spans(items: Iterable[Scalar]) -> str:
    """A list with its ranges shortened, such as "0–3 and 6"."""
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
