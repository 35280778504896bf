"""Times that hold for the whole machine: cutting them into launches, and staggering the starts."""

import math
from dataclasses import replace

from shakedown.config.setup import Setup
from shakedown.machine.cluster import Cluster
from shakedown.plan.types import Group

TIMED_FACTOR = 1.1  # the most that a launch of a set time should take, over what is expected
_LONGEST_LAUNCH = 3600  # an interruption loses no more than this
_SHORTEST_SAMPLING = 0.05
_GAP_SECONDS, _LONGEST_RAMP = 0.5, 30
_HEAVY_SECONDS = 60  # from which any load of a set time is staggered


def usable_seconds(cluster: Cluster) -> float:
    """The expected time of timed launches that a job can hold, beside its own start and end."""
    if not (limit := cluster.time_limit):
        return math.inf
    return max(limit / 4, (limit - 300) / TIMED_FACTOR)


def pieces_of(seconds: float, cluster: Cluster, variants: int = 1) -> int:
    """The fewest launches for this time. A job holds one of each variant, and their starts."""
    return math.ceil(seconds / min(_LONGEST_LAUNCH, 0.75 * usable_seconds(cluster) / variants))


def lasting(group: Group, seconds: float) -> Group:
    """The timed group, with launches whose work takes this long, warm-ups included."""
    sampling = max(_SHORTEST_SAMPLING, seconds / group.timings)
    expected = group.launch_seconds + group.timings * (sampling - group.seconds)
    return replace(group, seconds=sampling, launch_seconds=expected)


def default_time_limit(group: Group) -> int:
    """The time after which a launch has hung. Only the part that is estimated can be far out."""
    timed = group.timings * group.seconds
    return math.ceil(120 + 1.5 * timed + 10 * (group.launch_seconds - timed))


def completed(group: Group, setup: Setup, cluster: Cluster) -> Group:
    """The group with a time limit, and staggered starts if it is a heavy load on each node."""
    group = replace(group, time_limit=group.time_limit or default_time_limit(group))
    benchmark = setup.benchmarks[group.benchmark]
    is_heavy = benchmark.heavy or (group.timings and group.seconds >= _HEAVY_SECONDS)
    gaps = cluster.most_nodes - 1
    if not (is_heavy and group.layout.each_node and gaps):
        return group
    gap = setup.site.power.stagger
    group = replace(group, stagger=min(_GAP_SECONDS, _LONGEST_RAMP / gaps) if gap is None else gap)
    return replace(group, launch_seconds=group.launch_seconds + added_seconds(group, gaps + 1))


def added_seconds(group: Group, places: int) -> float:
    """What staggering adds to a launch on this many nodes."""
    return group.stagger * (places - 1) * (2 if group.timings else 1)


def as_launched(group: Group, places: int) -> Group:
    """The group as it is started. A set time is lengthened so that all nodes overlap for it.

    Every node runs equally long, so the load also ends one node at a time.
    """
    ramp = group.stagger * (places - 1)
    seconds = group.seconds + (ramp / group.timings if group.timings else 0)
    return replace(group, seconds=seconds, time_limit=group.time_limit + ramp)
