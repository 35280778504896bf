"""Nodes, parts and machines, named shortly enough for a heading or page 1."""

from collections.abc import Iterable

from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import grouped, in_order
from shakedown.core.hostlists import abbreviated
from shakedown.core.wording import counted, listing
from shakedown.document.hardware_names import hardware_name
from shakedown.health.verdict import Health
from shakedown.topics.base import Evaluation
from shakedown.topics.symptoms import parts_text

_MOST_LISTED = 6
_SHARED = {"storage": "the shared file system", "network": "the network"}
_LONGEST_LIST = 48  # characters


def names_of(parts: Iterable[Component], context: Evaluation) -> str:
    """Parts of any systems."""
    names = []
    for system, own in grouped(parts, lambda part: part.system).items():
        within = f" of {context.name(system)}" if len(context.all_systems) > 1 else ""
        is_cluster = len(context.systems.get(system, [])) > 1
        shared = [one for one in own if is_cluster and not one.hosts and one.kind in _SHARED]
        placed = [one for one in own if one not in shared]
        names += [parts_text(placed, context)] if placed else []
        names += dict.fromkeys(_SHARED[one.kind] + within for one in shared)
    return listing(names, _MOST_LISTED)


def nodes_text(parts: Iterable[Component], context: Evaluation) -> str:
    """The parts' nodes: by name, as Slurm lists them, or else by their number."""
    names = []
    for system, own in grouped(parts, lambda part: part.system).items():
        hosts = sorted({host for part in own for host in part.hosts}, key=in_order)
        text = listing(hosts) if len(hosts) <= _MOST_LISTED else abbreviated(hosts)
        if len(hosts) > _MOST_LISTED and len(text) > _LONGEST_LIST:
            text = f"{counted(len(hosts), 'node')} between {hosts[0]} and {hosts[-1]}"
        within = f" in {context.name(system)}" if len(context.all_systems) > 1 else ""
        names.append(text + within if hosts else context.name(system))
    return listing(names, _MOST_LISTED)


def this_machine(health: Health) -> str:
    """Such as "this 8 × H100 SXM server", or "this set of 3 systems"."""
    context = health.context
    if len(context.all_systems) != 1:
        return f"this set of {counted(len(context.all_systems), 'system')}"
    [system] = context.all_systems
    return f"this {hardware_name(context, system, len(health.nodes)) or 'machine'}"
