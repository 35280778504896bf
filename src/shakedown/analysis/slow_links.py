"""The ends and the links of a matrix that are slower than its design explains."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import median_result, speed
from shakedown.analysis.evidence import can_show_fault, has_small_messages
from shakedown.analysis.link_matrices import LinkMatrix
from shakedown.analysis.outliers import Laggard, laggards_among
from shakedown.analysis.ports import switches_of
from shakedown.analysis.topology import path_between
from shakedown.analysis.uplinks import crossed
from shakedown.model import Scalar
from shakedown.model.dataset import Result

_HOP_COST = 0.15  # a path over more switches costs a healthy fabric up to about a tenth
_LATENCY_COST = 0.5  # more hops, or the far socket, can nearly double a sound link's latency
_CLEARLY_SLOWER = 0.96  # than the typical link between the other ends


@dataclass(frozen=True)
class LaggingEnd:
    end: Scalar
    links: list[Result]
    laggard: Laggard  # its best link among the other ends' best


def slow_ends(matrix: LinkMatrix, context: Context) -> list[LaggingEnd]:
    """The ends whose best link lags: topology slows some of an end's links, a fault slows all."""
    links, of_end = _judged(matrix, context), defaultdict(list)
    for row in links:
        for end in row.ends:
            of_end[end].append(row)
    like_paths = _has_like_paths(matrix, context)
    if len(of_end) < (3 if like_paths else 4):
        return []
    ends, best = list(of_end), [max(own, key=speed) for own in of_end.values()]
    is_latency = matrix.of_gpus and has_small_messages(best[0])
    least = max(context.margin, _LATENCY_COST if is_latency else 0)
    lagging = laggards_among(best, least, like_paths=like_paths)
    suspects = {ends[one.position] for one in lagging}
    others = [row for row in links if suspects.isdisjoint(row.ends)]
    if not (lagging and others):
        return []
    # An end with no neighbour on its own switch has a slower best link, and is sound.
    usual = speed(median_result(others))
    switches = switches_of(best[0].configuration, context.dataset)

    def limit(end: Scalar) -> float:
        is_alone = not matrix.of_gpus and all(crossed(row, switches) for row in of_end[end])
        return usual * (1 - _HOP_COST if is_alone else _CLEARLY_SLOWER)

    return [
        LaggingEnd(ends[one.position], of_end[ends[one.position]], one)
        for one in lagging
        if speed(best[one.position]) < limit(ends[one.position])
    ]


def slow_links(matrix: LinkMatrix, without: set[Scalar], context: Context) -> list[Result]:
    """The links far below the others, leaving out those of some ends."""
    links = [row for row in _judged(matrix, context) if without.isdisjoint(row.ends)]
    if len({frozenset(row.ends) for row in links}) < 3 or links[0].has("through_host"):
        return []
    like_paths = _has_like_paths(matrix, context)
    usual = _LATENCY_COST if has_small_messages(links[0]) else 0 if matrix.of_gpus else _HOP_COST
    least = max(context.margin, usual)
    slow = [links[one.position] for one in laggards_among(links, least, like_paths=like_paths)]
    if like_paths or not slow:
        return slow
    # A tier that the design made reaches most of the ends; a few stragglers do not.
    keys, stragglers = {row.key for row in slow}, []
    for tier in reversed(matrix.tiers[1:]):
        own = [row for row in tier if without.isdisjoint(row.ends)]
        if 4 * len({frozenset(row.ends) for row in own}) > len(matrix.ends):
            break
        stragglers += [row for row in own if row.key in keys]
    return stragglers


def splits_fabric(slow: list[Result], others: list[Result]) -> bool:
    """Whether the slow links are those between groups of nodes, as oversubscription makes them."""
    number = {end: at for at, end in enumerate({end for row in others for end in row.ends})}
    if not all(end in number for row in slow for end in row.ends):
        return False
    edges = np.array([[number[end] for end in row.ends] for row in others]).T
    graph = coo_array((np.ones(len(others)), tuple(edges)), shape=(len(number),) * 2)
    group = connected_components(graph, directed=False)[1]
    return all(group[number[row.ends[0]]] != group[number[row.ends[1]]] for row in slow)


def _judged(matrix: LinkMatrix, context: Context) -> list[Result]:
    return [row for row in matrix.links if can_show_fault(row, context.dataset)]


def _has_like_paths(matrix: LinkMatrix, context: Context) -> bool:
    """Whether the design gives every pair about the same speed."""
    first = matrix.links[0]
    if not matrix.of_gpus:
        return not has_small_messages(first)
    machine = context.machine(first)
    paths = {path_between(machine, *row.ends) for row in matrix.links} if machine else {None}
    return len(paths) == 1 and None not in paths and not first.has("through_host")
