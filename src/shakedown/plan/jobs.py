"""Packs groups into few jobs, and orders the launches within one."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from shakedown.machine.cluster import Cluster
from shakedown.plan.durations import TIMED_FACTOR, usable_seconds
from shakedown.plan.types import Group, Job

# Expected times are rough, and a job that runs out loses its place in the queue.
_SAFETY_FACTOR = 3
_SPARE_SECONDS = 600  # for probing, preflights, and a few launches that hang
PROFILE_REPEAT = 0


def jobs_for(groups: list[Group], cluster: Cluster) -> list[Job]:
    """A job for each kind of allocation, or more where one would not fit the time limit."""
    by_allocation, long = defaultdict(list), []
    for block in blocks_of(groups):
        if is_too_long(block, cluster):
            long.append(block)
        else:
            by_allocation[_allocation(block[0], cluster)].append(block)
    jobs: list[Job] = []
    for (nodes, fewest), blocks in sorted(by_allocation.items()):
        timed = ((block, _allowance(_job("", block, nodes, fewest))) for block in blocks)
        for batch in batches_of(timed, cluster):
            jobs.append(_job(str(len(jobs) + 1), batch, nodes, fewest))
    for block in long:
        jobs += jobs_of_long_block(block, cluster, len(jobs) + 1)
    return jobs


def batches_of(
    blocks: Iterable[tuple[list[Group], float]], cluster: Cluster, fixed_seconds: float = 0
) -> list[list[Group]]:
    """The blocks, each given with its time, in batches that fit a job's time and its steps."""
    batches: list[list[Group]] = [[]]
    seconds, steps = fixed_seconds, 0
    for block, own_seconds in blocks:
        own_steps = sum(most_steps(group, cluster) for group in block)
        seconds, steps = seconds + own_seconds, steps + own_steps
        is_full = seconds > (cluster.time_limit or math.inf) or steps > usable_steps(cluster)
        if batches[-1] and is_full:
            batches.append([])
            seconds, steps = fixed_seconds + own_seconds, own_steps
        batches[-1] += block
    return batches


def steps_a_place(group: Group) -> int:
    """Slurm's job steps for a launch on one set of nodes. The agents start what has no ranks."""
    return group.layout.copies if group.toolchain.mpi else 0


def most_steps(group: Group, cluster: Cluster) -> int:
    places = len(group.on) or (cluster.most_nodes if group.layout.each_node else 1)
    return (group.most_launches + group.profile) * places * steps_a_place(group)


def usable_steps(cluster: Cluster) -> float:
    """The steps that a job may plan. The rest are for searches, which take one for each pair."""
    return (cluster.max_steps or math.inf) / 2


def _job(name: str, groups: list[Group], nodes: int, fewest: int) -> Job:
    names, seconds = [group.id for group in groups], expected_seconds(groups)
    timed = expected_seconds([group for group in groups if group.timings])
    return Job(name, nodes, names, seconds, _launches(groups), fewest, timed_seconds=timed)


def is_too_long(block: list[Group], cluster: Cluster) -> bool:
    """Whether it lasts a set time that one job cannot hold."""
    return bool(block[0].timings) and expected_seconds(block) > usable_seconds(cluster)


def jobs_of_long_block(block: list[Group], cluster: Cluster, first_name: int) -> Iterator[Job]:
    """Jobs that each make some of its repeats, all on the same nodes."""
    nodes, fewest = _allocation(block[0], cluster)
    hosts = cluster.nodes[:nodes] if nodes < len(cluster.nodes) else []
    each = max(1, int(usable_seconds(cluster) / sum(group.launch_seconds for group in block)))
    every = range(1, block[0].repeats + 1)
    for name, first in enumerate(every[::each], first_name):
        own = [*every[first - 1 :][:each]]
        part = [replace(g, repeats=len(own), profile=g.profile and first == 1) for g in block]
        own += [PROFILE_REPEAT] if first == 1 else []
        job = _job(str(name), part, nodes, nodes if hosts else fewest)
        yield replace(job, hosts=hosts, repeats=dict.fromkeys(job.groups, own))


def _allocation(group: Group, cluster: Cluster) -> tuple[int, int]:
    """The nodes that its job asks for, and the fewest that it can start with."""
    if cluster.kind != "slurm":  # without a queue, one job does
        return cluster.most_nodes, cluster.most_nodes
    if group.layout.each_node:
        return cluster.most_nodes, 1
    return group.layout.nodes, min(2, group.layout.nodes) if group.any_nodes else group.layout.nodes


def expected_seconds(groups: list[Group]) -> float:
    return sum((group.repeats + group.profile) * group.launch_seconds for group in groups)


def _launches(groups: list[Group]) -> int:
    return sum(group.repeats + group.profile for group in groups)


def start_seconds(nodes: int) -> float:
    """The time for containers to start from a shared file system, and for all ranks to connect."""
    return 5 + 4 * math.log2(nodes)


def _allowance(job: Job) -> float:
    estimated = _SAFETY_FACTOR * (job.expected_seconds - job.timed_seconds)
    return estimated + TIMED_FACTOR * job.timed_seconds + job.launches * start_seconds(job.nodes)


def seconds_to_request(job: Job) -> float:
    return (job.allowed_seconds or _allowance(job)) + _SPARE_SECONDS


def blocks_of(groups: list[Group]) -> list[list[Group]]:
    blocks = defaultdict(list)
    for group in groups:
        blocks[group.block].append(group)
    return list(blocks.values())


def launch_order(groups: list[Group]) -> Iterator[tuple[Group, int]]:
    """Every case once, then every case again, so that its repeats span the job's drift.

    The variants of a case stay next to each other, and swap their order from repeat to repeat.
    Profiled launches come after all the timed ones.
    """
    blocks = blocks_of(groups)
    for repeat in range(1, max(group.repeats for group in groups) + 1):
        for block in blocks:
            for group in block if repeat % 2 else reversed(block):
                if repeat <= group.repeats:
                    yield group, repeat
    yield from ((group, PROFILE_REPEAT) for group in groups if group.profile)
