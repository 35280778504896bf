"""The switches above each node, as Slurm's tree or block topology has them."""

import os
import re
from collections import defaultdict

from shakedown.core.commands import output_if_any
from shakedown.core.hostlists import abbreviated, expanded

# A tree's switch has a level, and a block of blocks is larger than its parts.
_UNIT = re.compile(
    r"^(?:SwitchName|BlockName|AggregatedBlock)=(\S+)(?: Level=(\d+))?.*? Nodes=(\S+)"
    r"(?: BlockSize=(\d+))?",
    re.MULTILINE,
)


def switches_by_node(partition: str) -> dict[str, list[str]]:
    """Each node's switches in the partition's topology; none if Slurm knows of none."""
    described = output_if_any(["scontrol", "show", "partition", partition]) or ""
    own = re.findall(r"\bTopology=(\w\S*)", described)
    whole_lines = {name: value for name, value in os.environ.items() if name != "SLURM_TOPO_LEN"}
    return parse_topology(output_if_any(["scontrol", "show", "topology", *own], whole_lines) or "")


def parse_topology(shown: str) -> dict[str, list[str]]:
    """By node, leaf first. Several switches of one level, as rails have them, count as one."""
    levels: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, level, nodes, size in _UNIT.findall(shown):
        try:
            hosts = expanded(nodes)
        except ValueError:  # such as "(null)", for a switch without nodes
            continue
        for host in hosts:
            levels[host][int(level or size or 0)].append(name)
    return {host: [abbreviated(own[at]) for at in sorted(own)] for host, own in levels.items()}
