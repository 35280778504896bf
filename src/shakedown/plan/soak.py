"""The soak's plan: a round of launches, which is repeated for a set time."""

import math
from dataclasses import replace

from shakedown.config.setup import Setup
from shakedown.core.errors import InputError
from shakedown.machine.cluster import Cluster
from shakedown.plan.durations import (
    completed,
    lasting,
    usable_seconds,
)
from shakedown.plan.types import Group, Job, Soak, describe

JOB_PREFIX = "soak-"
_ROUND_SECONDS = 600
_FEWEST_ROUNDS = 24  # drift needs 16


def soak_of(groups: list[Group], setup: Setup, cluster: Cluster) -> Soak:
    """The soak of these timed groups, which share a round in proportion to their times."""
    seconds = setup.soak_seconds
    a_round = min(_ROUND_SECONDS, seconds / _FEWEST_ROUNDS, usable_seconds(cluster) / 2)
    weights = [group.repeats * group.timings * group.seconds for group in groups]
    mix = []
    for weight, group in zip(weights, groups, strict=True):
        name = f"{setup.study.file}: in the soak, {describe(group.benchmark, group.shared_params)}"
        if 1 < group.layout.nodes < cluster.most_nodes:
            raise InputError(f"{name} would leave nodes idle; use `nodes: each` or `nodes: all`")
        layout = replace(group.layout, each_node=group.layout.nodes == 1)
        one = replace(group, layout=layout, repeats=1)
        # An external program takes as long as it does.
        one = lasting(one, a_round * weight / sum(weights)) if weight else one
        if one.launch_seconds > (cluster.time_limit or math.inf):
            raise InputError(f"{name} takes longer than a job may")
        mix.append(completed(one, setup, cluster))
    jobs = [soak_job(1, seconds, mix, cluster.most_nodes, cluster)]
    while (left := seconds - sum(job.expected_seconds for job in jobs)) > 1:
        jobs.append(soak_job(len(jobs) + 1, left, mix, cluster.most_nodes, cluster))
    return Soak(seconds, mix, jobs, cluster.nodes[: cluster.most_nodes])


def soak_job(number: int, left: float, mix: list[Group], nodes: int, cluster: Cluster) -> Job:
    """A job for as much of the time that is left as fits the limit."""
    seconds, a_round = min(left, usable_seconds(cluster)), sum(g.launch_seconds for g in mix)
    launches = len(mix) * math.ceil(seconds / a_round)
    return Job(f"{JOB_PREFIX}{number}", nodes, [], seconds, launches, timed_seconds=seconds)
