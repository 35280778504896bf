"""Packs groups into few jobs, and orders the launches within one."""

from collections import defaultdict
from collections.abc import Iterator

from shakedown.cluster import Cluster
from shakedown.plan.model import Group, Job

# Expected times are rough, and a job that runs out loses its place in the queue.
_SAFETY_FACTOR = 3
_SPARE_SECONDS = 600
PROFILE_REPEAT = 0


def jobs_for(groups: list[Group], cluster: Cluster) -> list[Job]:
    """One for each number of nodes, or more where one would not fit the time limit."""
    by_nodes = defaultdict(list)
    for block in blocks_of(groups):
        layout = block[0].layout
        whole = layout.each_node or cluster.kind != "slurm"  # without a queue, one job does
        by_nodes[cluster.most_nodes if whole else layout.nodes].append(block)
    budget = cluster.time_limit / _SAFETY_FACTOR if cluster.time_limit else float("inf")
    jobs: list[Job] = []
    for nodes, blocks in sorted(by_nodes.items()):
        batches: list[list[Group]] = [[]]
        filled = 0.0
        for block in blocks:
            seconds = expected_seconds(block)
            if batches[-1] and filled + seconds > budget:
                batches.append([])
                filled = 0
            batches[-1] += block
            filled += seconds
        for batch in batches:
            names = [group.id for group in batch]
            jobs.append(Job(str(len(jobs) + 1), nodes, names, expected_seconds(batch)))
    return jobs


def expected_seconds(groups: list[Group]) -> float:
    return sum((group.repeats + group.profile) * group.launch_seconds for group in groups)


def seconds_to_request(job: Job) -> float:
    return _SAFETY_FACTOR * job.expected_seconds + _SPARE_SECONDS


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
