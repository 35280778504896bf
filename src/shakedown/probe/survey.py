"""Which nodes a run has: this one, a list of hosts, or a Slurm partition."""

import socket
from dataclasses import replace

from shakedown.config.selection import IDLE
from shakedown.config.setup import Setup
from shakedown.core.errors import InputError
from shakedown.machine.cluster import Cluster, Member
from shakedown.probe.slurm import survey_slurm
from shakedown.probe.slurm_topology import switches_by_node


def survey_cluster(setup: Setup) -> Cluster:
    inventory = setup.site.inventory
    cluster = _surveyed(setup, list(dict.fromkeys(n for each in inventory for n in each.nodes)))
    members = {member.host: member for member in cluster.members}
    names = {name.partition(".")[0]: name for name in members} | {name: name for name in members}
    for entry in inventory:
        stated = {f"declared_{key}": value for key, value in vars(entry).items() if key != "nodes"}
        stated = {key: value for key, value in stated.items() if value is not None}
        for name in filter(None, map(names.get, entry.nodes or list(members))):
            members[name] = replace(members[name], **stated)
    return replace(cluster, members=list(members.values()))


def _surveyed(setup: Setup, declared: list[str]) -> Cluster:
    if setup.options.scheduler == "slurm":
        cluster = survey_slurm(setup.site.slurm, setup.selection, declared=declared)
        switches = switches_by_node(cluster.members[0].partition or "")
        members = [replace(one, switches=switches.get(one.host, [])) for one in cluster.members]
        return replace(cluster, members=members)
    if setup.selection.only.idle:
        raise InputError(f"--only {IDLE} needs -profile slurm, since only Slurm knows who is busy")
    names = list(dict.fromkeys(setup.site.hosts)) or [socket.gethostname()]
    setup.selection.check_nodes(names)
    kept = [name for name in names if setup.selection.keeps_node(name)]
    if not kept:
        raise InputError("--only and --skip leave no node to measure")
    members = [Member(name, None if name in kept else "not-chosen") for name in names]
    if not setup.site.hosts:
        return Cluster("local", kept, len(kept), name=names[0], members=members)
    known = {*names, *(name.partition(".")[0] for name in names)}
    members += [Member(name, "unlisted") for name in declared if name not in known]
    return Cluster("hosts", kept, len(kept), name=names[0], members=members)
