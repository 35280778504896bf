"""Narrows a study's groups and jobs to what a retest measures again."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.config.setup import Setup
from shakedown.core.errors import InputError
from shakedown.core.hostlists import abbreviated
from shakedown.machine import Machine
from shakedown.machine.cluster import Cluster
from shakedown.model import SOAK, Params, Retest, case_id
from shakedown.plan.resizing import resized
from shakedown.plan.types import Group, Job

_START_SECONDS = 3


def link_test(benchmark: str, params: Params) -> str:
    """The id of a case that measures links, whatever the size of its job."""
    return case_id(benchmark, {name: value for name, value in params.items() if name != "nodes"})


def retested_groups(
    groups: list[Group], setup: Setup, machine: Machine, cluster: Cluster
) -> list[Group]:
    """The groups that are due, each on its nodes. A block's variants go together."""
    retest = setup.retest or Retest([])
    hosts = [name for name in retest.hosts if name in cluster.nodes]
    rounds = _rounds([pair for pair in retest.links if set(pair) <= set(cluster.nodes)])
    kept, unknown, earlier = set(retest.kept), set(), {}
    for group in groups:
        for case in group.cases:
            names = {case_id(group.benchmark, case.params)}
            names |= {link_test(group.benchmark, case.params)} if group.layout.pairing else set()
            if due := names & retest.again.keys():
                earlier[group.block] = retest.again[due.pop()]
            elif kept.isdisjoint(names):
                unknown.add(group.block)

    def narrowed(group: Group) -> Iterator[Group]:
        tests = {link_test(group.benchmark, case.params) for case in group.cases}
        if group.layout.each_node:
            if earlier.get(group.block) == []:  # no node has had it
                yield group
            elif hosts:
                yield replace(group, on=[[name] for name in hosts])
        elif group.layout.nodes > 1 and tests <= set(retest.link_tests):
            if rounds and (pair := resized(group, 2, setup, machine, cluster)):
                yield from _in_rounds(pair, group, rounds)
        elif group.block in earlier or group.block in unknown:
            # Where it ran before, since passing elsewhere would clear nothing.
            wanted = dict.fromkeys([*earlier.get(group.block, []), *hosts, *cluster.nodes])
            chosen = [name for name in wanted if name in cluster.nodes][: group.layout.nodes]
            on = [[name for name in cluster.nodes if name in chosen]]
            yield group if on == [cluster.nodes] else replace(group, on=on)

    return [each for group in groups for each in narrowed(group)]


def nodes_to_soak(setup: Setup, cluster: Cluster) -> Cluster:
    """The cluster; in a retest only its nodes, unless the soak's collectives are due."""
    size: Params = {} if setup.options.size == "standard" else {"size": setup.options.size}
    wholes = (case_id(SOAK, size | {"nodes": n + 1}) for n in range(len(cluster.members)))
    if not setup.retest or not setup.retest.again.keys().isdisjoint(wholes):
        return cluster
    hosts = [name for name in cluster.nodes if name in setup.retest.hosts]
    return replace(cluster, nodes=hosts, most_nodes=min(len(hosts), cluster.most_nodes))


def on_their_nodes(jobs: list[Job], groups: list[Group], cluster: Cluster) -> list[Job]:
    """The jobs, of which each asks only for the nodes that its groups name, if all do."""
    by_id, placed = {group.id: group for group in groups}, []
    for job in jobs:
        # All the turns of a study with layers have the same nodes.
        sets = [by_id[name].on for name in (by_id if job.layers else job.groups)]
        named = {name for own in sets for nodes in own for name in nodes}
        hosts = [name for name in cluster.nodes if name in named]
        if len(hosts) > cluster.most_nodes:
            raise InputError(
                f"--retest needs {abbreviated(hosts)} in one job, which may have "
                f"{cluster.most_nodes}; retest fewer nodes at a time"
            )
        is_named = sets and all(sets)
        placed.append(
            replace(job, nodes=len(hosts), hosts=hosts, fewest_nodes=None) if is_named else job
        )
    return placed


def _in_rounds(pair: Group, whole: Group, rounds: list[list[list[str]]]) -> Iterator[Group]:
    """A group for each round, which takes about its share of the whole machine's time."""
    share = _START_SECONDS + 2 * whole.launch_seconds / whole.layout.nodes
    pair = replace(pair, launch_seconds=min(share, whole.launch_seconds))
    for number, on in enumerate(rounds, 1):
        yield replace(pair, id=f"{pair.id}-{number}", block=f"{pair.block}-{number}", on=on)


def _rounds(pairs: list[list[str]]) -> list[list[list[str]]]:
    """The pairs in rounds, within which no node is used twice."""
    rounds: list[list[list[str]]] = []
    for pair in pairs:
        free = (own for own in rounds if all(set(pair).isdisjoint(other) for other in own))
        if (found := next(free, None)) is None:
            rounds.append([pair])
        else:
            found.append(pair)
    return rounds
