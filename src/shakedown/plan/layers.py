"""The jobs of a study with layers: the whole machine once, or in turns that fit the time limit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from shakedown.config.study import INVENTORY
from shakedown.machine.cluster import Cluster
from shakedown.plan.jobs import (
    batches_of,
    blocks_of,
    is_too_long,
    jobs_of_long_block,
    start_seconds,
)
from shakedown.plan.types import Group, Job

# These three are estimates for a shared file system. A launch locks its nodes, gathers their
# sensors' readings and writes a record for each; a review reads the layer's records back.
_CONTAINER_SECONDS = 1.5
_SECONDS_A_NODE = 0.02
_SECONDS_TO_REVIEW_A_RECORD = 0.002
_REVIEW_SECONDS = 3
_SAFETY_FACTOR = 1.2  # on top of a second stage for every case


def launch_seconds(group: Group, cluster: Cluster) -> float:
    """The time from one of its launches to the next, with its share of the layer's review."""
    if cluster.kind == "local":
        return group.launch_seconds
    nodes = cluster.most_nodes if group.layout.each_node else group.layout.nodes
    start = start_seconds(nodes) if group.toolchain.mpi else _CONTAINER_SECONDS
    records = nodes * len(group.cases)
    return (
        group.launch_seconds
        + start
        + nodes * _SECONDS_A_NODE
        + records * _SECONDS_TO_REVIEW_A_RECORD
    )


def layer_seconds(groups: list[Group], cluster: Cluster) -> Iterator[tuple[str, float, float]]:
    """Each layer with its expected time, and its time if every case were measured again."""
    for layer in dict.fromkeys([INVENTORY, *(group.layer for group in groups)]):
        own = [(g, launch_seconds(g, cluster)) for g in groups if g.layer == layer]
        fixed = _REVIEW_SECONDS
        if layer == INVENTORY and cluster.kind != "local":  # the agents start, and probe
            fixed += round(
                start_seconds(cluster.most_nodes) + 5 * _SECONDS_A_NODE * cluster.most_nodes
            )
        expected = sum((group.repeats + group.profile) * each for group, each in own)
        longest = sum((group.most_launches + group.profile) * each for group, each in own)
        yield layer, fixed + expected, fixed + longest


def jobs_in_turn(groups: list[Group], cluster: Cluster) -> list[Job]:
    """The jobs, to be run strictly in this order. `groups` are in the order of their layers."""
    jobs: list[Job] = []
    for is_long, blocks in groupby(blocks_of(groups), lambda block: is_too_long(block, cluster)):
        if is_long:
            jobs += (job for block in blocks for job in _pieces(block, cluster))
        else:
            jobs += (_job(batch, cluster) for batch in _batches(blocks, cluster))
    # Each job must have the nodes that passed the layers before it.
    is_choice = len(jobs) > 1 and cluster.most_nodes < len(cluster.nodes)
    hosts = cluster.nodes[: cluster.most_nodes] if is_choice else []
    return [replace(job, name=str(number), hosts=hosts) for number, job in enumerate(jobs, 1)]


def _batches(blocks: Iterable[list[Group]], cluster: Cluster) -> list[list[Group]]:
    start = _allowed_seconds([], cluster)
    timed = ((block, _allowed_seconds(block, cluster) - start) for block in blocks)
    return batches_of(timed, cluster, start)


def _allowed_seconds(groups: list[Group], cluster: Cluster) -> float:
    return _SAFETY_FACTOR * sum(longest for *_, longest in layer_seconds(groups, cluster))


def _job(groups: list[Group], cluster: Cluster) -> Job:
    return Job(
        "",
        cluster.most_nodes,
        [group.id for group in groups],
        sum(expected for _, expected, _ in layer_seconds(groups, cluster)),
        sum(group.repeats + group.profile for group in groups),
        fewest_nodes=1,
        layers=list(dict.fromkeys(group.layer for group in groups)),
        allowed_seconds=_allowed_seconds(groups, cluster),
    )


def _pieces(block: list[Group], cluster: Cluster) -> list[Job]:
    """The jobs of a set time that one cannot hold. Each also makes the launches still missing."""
    whole = replace(_job(block, cluster), allowed_seconds=cluster.time_limit)
    return [
        replace(
            whole,
            expected_seconds=job.expected_seconds,
            repeats={name: [*range(max(own) + 1)] for name, own in job.repeats.items()},
        )
        for job in jobs_of_long_block(block, cluster, 0)
    ]
