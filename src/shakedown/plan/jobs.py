"""Packs groups into jobs, and orders the launches within one."""

from collections import defaultdict
from collections.abc import Iterator

from shakedown.plan.model import Group, Job


def jobs_for(groups: list[Group]) -> list[Job]:
    seconds = sum(group.repeats * group.launch_seconds for group in groups)
    return [Job("1", 1, [group.id for group in groups], seconds)] if groups else []


def blocks_of(groups: list[Group]) -> list[list[Group]]:
    blocks = defaultdict(list)
    for group in groups:
        blocks[group.block].append(group)
    return list(blocks.values())


def launch_order(groups: list[Group]) -> Iterator[tuple[Group, int]]:
    """Every case once, then every case again, so that its repeats span the job's drift.

    The variants of a case stay next to each other, and swap their order from repeat to repeat.
    """
    blocks = blocks_of(groups)
    for repeat in range(1, max(group.repeats for group in groups) + 1):
        for block in blocks:
            for group in block if repeat % 2 else reversed(block):
                if repeat <= group.repeats:
                    yield group, repeat
