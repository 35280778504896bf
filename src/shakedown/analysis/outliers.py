"""What stands apart among like values: the GPUs or nodes that lag, and distinct tiers."""

import math
import statistics
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from shakedown.analysis.ceilings import gpu_of
from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    WHERE,
    best_of_each_device,
    group_by_all_except,
    grouped,
    in_order,
    median_by,
    number,
    speed,
    value_of,
)
from shakedown.analysis.evidence import (
    can_show_fault,
    disturbance,
    has_small_messages,
    is_own_solve_across_nodes,
)
from shakedown.analysis.pairs import standard_error
from shakedown.model.dataset import Result

_MIN_Z = 5
_MAD_TO_DEVIATION = 1.4826
_MAX_TIERS = 4
_GAP_IN_DEVIATIONS = 4
# How far healthy devices differ, as a standard deviation. A GPU's arithmetic follows the clock
# that its silicon can hold at the power limit, while its memory's clock is fixed.
_SCATTER = {"memory": 0.01, "transfer": 0.015, "peer": 0.015, "network": 0.015, "bus": 0.02}
_OTHER_SCATTER, _SMALL_MESSAGE_SCATTER = 0.02, 0.05
_DISK_SCATTER = 0.08  # an SSD's speed follows its wear, and how full and how warm it is
_SCATTER_WEIGHT = 8  # it counts as much as this many devices' own
# The lead by which fewer than half of the devices show the rest to be slow.
_GROUP_LEAD, _LONE_LEAD = 1.08, 1.25


@dataclass(frozen=True)
class Laggard:
    position: int
    z: float
    shortfall: float
    median: int  # the position of the healthy devices' median


@dataclass(frozen=True)
class LikeDevices:
    """The same case on like devices, in the order of their hosts and indices."""

    rows: list[Result]
    laggards: list[Laggard]

    @property
    def noun(self) -> str:
        return "GPU" if "gpu" in self.rows[0].params else "node"

    @property
    def several_hosts(self) -> bool:
        return _place(self.rows[0])[:-1] != _place(self.rows[-1])[:-1]


def laggards_among(rows: Sequence[Result], margin: float, *, like_paths: bool) -> list[Laggard]:
    """The results far below those of the healthy devices, the worst first.

    The healthy ones are the majority or, on `like_paths`, a distinct faster group of any size.
    """
    speeds, usual = [speed(row) for row in rows], _usual_scatter(rows[0])
    noise = standard_error(list(rows))
    healthy = sorted(range(len(speeds)), key=lambda at: -speeds[at])
    if like_paths and not has_small_messages(rows[0]):
        healthy = healthy[: _fast_group([speeds[at] for at in healthy], usual, noise)]
    if len(rows) == len(healthy) < 3:
        return []
    # z is taken from between the two in the middle, or a second slow device would hide the first.
    centre = statistics.median(speeds[at] for at in healthy)
    median = median_by(healthy, speeds.__getitem__)
    scale = _scale([speeds[at] / centre - 1 for at in healthy], usual, noise)
    # The slowest of many healthy cards is further out, and their scatter has a slow tail.
    z = _MIN_Z + max(0, math.log2(len(rows) / 32)) / 4
    least = max(z * scale, 2 * usual, margin)
    found = [
        Laggard(position, math.log(centre / value) / scale, 1 - value / speeds[median], median)
        for position, value in enumerate(speeds)
        if math.log(centre / value) > least and 1 - value / centre > margin
    ]
    return sorted(found, key=lambda laggard: -laggard.shortfall)


def _usual_scatter(row: Result) -> float:
    if row.has("disk"):
        return _DISK_SCATTER
    if has_small_messages(row):
        return _SMALL_MESSAGE_SCATTER
    on_cpu = row.params.get("device") == "cpu" and row.ceiling_kind == "memory"
    return _OTHER_SCATTER if on_cpu else _SCATTER.get(row.ceiling_kind or "", _OTHER_SCATTER)


def _scale(deviations: Sequence[float], usual: float, noise: float) -> float:
    """A robust standard deviation. A few devices can agree by chance, so it leans on the usual."""
    robust, count = _MAD_TO_DEVIATION * statistics.median(map(abs, deviations)), len(deviations) - 1
    # The median deviation is itself noisy, so the spread of all but the far ones backs it up.
    near = [value for value in deviations if abs(value) <= _MIN_Z * robust]
    own = max(robust, math.hypot(*near) / math.sqrt(max(1, len(near) - 1)))
    variance = (count * own**2 + _SCATTER_WEIGHT * usual**2) / (count + _SCATTER_WEIGHT)
    return max(math.sqrt(variance), own, noise)


def _fast_group(descending: Sequence[float], usual: float, noise: float) -> int:
    """The size of a distinct fastest group, if so many are slower that they would hide it."""
    levels, count = [math.log(value) for value in descending], len(descending)
    for size in range(1, max(count // 2, min(3 * count // 4, count - 3)) + 1):
        gap, lead = levels[size - 1] - levels[size], levels[size // 2] - levels[(size + count) // 2]
        needed = _GROUP_LEAD if size >= max(2, count / 8) else _LONE_LEAD
        if lead > math.log(needed) and gap > math.log(needed) / 2:
            # Four fast devices show their own scatter, however unevenly slow the others are.
            groups = [levels[:size]] if size >= 4 else [levels[:size], levels[size:]]
            deviations = [level for own in groups for level in np.subtract(own, np.median(own))]
            if gap > _GAP_IN_DEVIATIONS * _scale(deviations, usual, noise):
                return size
    return count


def like_device_sets(results: list[Result], context: Context) -> list[LikeDevices]:
    """Each case on its like devices, at the largest message, where jitter matters least."""
    found: list[LikeDevices] = []
    placed = (row for row in results if row.kind != "link" and _names_its_nodes(row))
    for sweep in group_by_all_except(placed, (*WHERE, MESSAGE_SIZE)):
        sizes = [number(row, MESSAGE_SIZE) or 0 for row in sweep]
        largest = max(sizes)
        devices = best_of_each_device(compress(sweep, (size == largest for size in sizes)))
        found += by_model(devices, context)
    return found


def _names_its_nodes(row: Result) -> bool:
    """Whether it is of one GPU, or names half of them: a job's log may name only its writer."""
    return "gpu" in row.params or (number(row, "nodes") or 1) <= 2 * max(len(row.nodes), 1)


def by_model(devices: list[Result], context: Context) -> Iterator[LikeDevices]:
    """The devices in a set for each model, from one undisturbed result for each."""
    undisturbed = (row for row in devices if not disturbance(row))
    for rows in grouped(undisturbed, lambda row: _model(row, context)).values():
        if len(rows) > 1:
            rows.sort(key=_place)
            if is_own_solve_across_nodes(rows[0]) or not can_show_fault(rows[0], context.dataset):
                yield LikeDevices(rows, [])
                continue
            like_paths = _have_like_paths(rows, context)
            yield LikeDevices(rows, laggards_among(rows, context.margin, like_paths=like_paths))


def _have_like_paths(rows: list[Result], context: Context) -> bool:
    """Whether the design treats them all alike, and none is impossibly fast."""
    fastest = max(rows, key=speed)
    if (ceiling := context.ceiling(fastest)) and ceiling.rules_out(value_of(fastest)):
        return False
    if not fastest.has("host_link"):
        return True
    # Some GPUs share a switch, and a fixed core is far from half of them.
    is_fixed = "core" in fastest.params and not context.tried_other_cores(fastest)
    return not (fastest.kind == "copy" or "numa" in fastest.params or is_fixed)


def _place(row: Result) -> tuple[object, ...]:
    places = (row.params.get("host"), row.params.get("node"), row.host, row.params.get("gpu"))
    return tuple(map(in_order, places))


def _model(row: Result, context: Context) -> Hashable:
    """What makes devices unlike by design. A slower model is no fault."""
    machine = context.machine(row)
    if machine is None:
        return None
    on_gpu = "gpu" in row.params or row.params.get("device") == "gpu" or row.kind == "link"
    gpu = gpu_of(row, machine) if on_gpu else None
    if gpu is None:
        return machine.cpu.model
    # The host's design bounds a transfer, and a node's rate sums its GPUs.
    host = machine.cpu.model if row.has("host_link") else None
    return gpu.name, host, None if "gpu" in row.params else row.settings.get("gpus")


def tiers_of(speeds: Sequence[float], margin: float, noise: float = 0.0) -> list[list[int]]:
    """The positions of the values in each tier, fastest tier first.

    Tiers are parted by an empty gap that is wider than the margin, and far wider than both the
    scatter within tiers and the `noise` of one value.
    """
    logarithms = np.log(speeds)
    order = np.argsort(-logarithms, kind="stable")
    levels = logarithms[order]
    gaps = -np.diff(levels)
    widest = np.argsort(-gaps, kind="stable")
    for count in range(min(_MAX_TIERS, len(speeds) // 2), 1, -1):
        cuts = [0, *sorted(int(gap) + 1 for gap in widest[: count - 1]), len(speeds)]
        dof = len(speeds) - count
        squares = sum(float(np.var(levels[a:b])) * (b - a) for a, b in pairwise(cuts))
        # Few values often part by chance, so need a clearer gap, most of all without repeats.
        scatter = math.sqrt(squares / dof) * (1 + (6 if noise else 60) / dof**1.5)
        needed = max(2 * math.log1p(margin), _GAP_IN_DEVIATIONS * max(scatter, noise))
        if gaps[widest[count - 2]] > needed:
            return [sorted(map(int, order[a:b])) for a, b in pairwise(cuts)]
    return [list(range(len(speeds)))]
