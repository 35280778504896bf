"""Which cores are near which GPUs, from a core × GPU matrix, and what the far ones cost."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import along, apart_from, grouped, in_order, speed, value_of
from shakedown.analysis.finding import Finding
from shakedown.analysis.ratios import standard_error
from shakedown.analysis.tiers import tiers_of
from shakedown.analysis.wording import (
    constant,
    figure_of,
    listing,
    numbered,
    percent,
    quantity,
    settings_of,
    subject,
)
from shakedown.dataset import Result
from shakedown.model import Scalar

AXES = ("core", "gpu")


@dataclass(frozen=True)
class Group:
    cores: list[Scalar]
    gpus: list[Scalar]


@dataclass(frozen=True)
class AffinityMatrix:
    rows: list[Result]
    groups: list[Group]  # none, unless this matrix itself splits
    near: list[Result]  # by its own groups, or else by those of the node's other matrices
    far: list[Result]

    @property
    def means(self) -> tuple[float, float]:
        return statistics.fmean(map(value_of, self.near)), statistics.fmean(map(value_of, self.far))

    @property
    def penalty(self) -> float:
        near, far = self.means
        return 1 - (far / near if self.rows[0].better == "higher" else near / far)


def affinity_matrices(results: list[Result], context: Context) -> list[AffinityMatrix]:
    placed = (row for row in results if all(axis in row.params for axis in AXES))
    matrices = []
    for rows in along(placed, AXES):
        columns = grouped(rows, lambda row: row.params["gpu"])
        if min(map(len, columns.values())) > 1:
            groups = _groups(rows, context.margin)
            matrices.append(AffinityMatrix(rows, groups, *_near_and_far(rows, groups)))
    known = {_node(matrix): matrix.groups for matrix in matrices if matrix.groups}
    for position, matrix in enumerate(matrices):
        if not matrix.groups:
            near, far = _near_and_far(matrix.rows, known.get(_node(matrix), []))
            matrices[position] = replace(matrix, near=near, far=far)
    # In a cluster, one node stands for all that split the same way.
    alike = grouped(
        matrices, lambda one: (apart_from(one.rows[0], (*AXES, "host")), repr(one.groups))
    )
    return [nodes[0] for nodes in alike.values()]


def affinity_findings(matrices: list[AffinityMatrix], context: Context) -> Iterator[Finding]:
    for node in grouped(matrices, _node).values():
        common = {*AXES, *(constant([one.rows[0] for one in node]) if len(node) > 1 else ())}
        split = [matrix for matrix in node if matrix.groups]
        for alike in grouped(split, lambda matrix: repr(matrix.groups)).values():
            yield _group_finding(alike, common, context)
        for matrix in node:
            yield _penalty_finding(matrix, context)


def _node(matrix: AffinityMatrix) -> tuple[str, str, str | None]:
    first = matrix.rows[0]
    return first.benchmark, first.configuration, first.host


def _groups(rows: list[Result], margin: float) -> list[Group]:
    """One slow card must hide nothing, so the matrix is tried again against each GPU's own best,
    and then without the slow GPUs."""
    columns = grouped(rows, lambda row: row.params["gpu"])
    best = {gpu: max(map(speed, column)) for gpu, column in columns.items()}
    usual = statistics.median(best.values()) / (1 + 2 * margin)
    sound = [row for row in rows if best[row.params["gpu"]] >= usual]
    # Each best becomes exactly 1, which hides the scatter unless a GPU has several near cores.
    relative = rows if len(rows) >= 4 * len(columns) else []
    return (
        _split(rows, [speed(row) for row in rows], margin)
        or _split(relative, [speed(row) / best[row.params["gpu"]] for row in relative], margin)
        or _split(sound, [speed(row) for row in sound], margin)
    )


def _split(rows: list[Result], speeds: list[float], margin: float) -> list[Group]:
    """Groups need a top tier that gives every GPU some cores, shared wholly or not at all."""
    noise = standard_error(rows)
    top = tiers_of(speeds, margin, noise)[0]
    if len(rows) < 4 and noise:  # too few to show scatter, but their launches do
        floor = max(speeds) * (1 - max(2 * margin, 8 * noise))
        top = [position for position, one in enumerate(speeds) if one >= floor]
    near = grouped((rows[position] for position in top), lambda row: row.params["gpu"])
    by_cores = grouped(near, lambda gpu: frozenset(row.params["core"] for row in near[gpu]))
    disjoint = sum(map(len, by_cores)) == len(frozenset().union(*by_cores))
    if len(top) == len(rows) or not disjoint or near.keys() != {r.params["gpu"] for r in rows}:
        return []
    groups = [
        Group(sorted(cores, key=in_order), sorted(gpus, key=in_order))
        for cores, gpus in by_cores.items()
    ]
    return sorted(groups, key=lambda group: in_order(group.gpus[0]))


def _near_and_far(rows: list[Result], groups: list[Group]) -> tuple[list[Result], list[Result]]:
    near = {gpu: set(group.cores) for group in groups for gpu in group.gpus}
    sides = grouped(
        (row for row in rows if row.params["gpu"] in near),
        lambda row: row.params["core"] in near[row.params["gpu"]],
    )
    return (sides[True], sides[False]) if len(sides) == 2 else ([], [])


def _cores(cores: list[Scalar], every: set[Scalar]) -> str:
    for name, remainder in (("even", 0), ("odd", 1)):
        half = {core for core in every if isinstance(core, int) and core % 2 == remainder}
        if len(cores) > 2 and set(cores) == half:
            return f"the {name} cores ({listing(cores, 5)})"
    return numbered("core", cores)


def _group_finding(matrices: list[AffinityMatrix], common: set[str], context: Context) -> Finding:
    worst = max(matrices, key=lambda matrix: matrix.penalty)
    first = worst.rows[0]
    every = {row.params["core"] for row in worst.rows}
    nearness = listing(
        f"{_cores(group.cores, every)} {'is' if len(group.cores) == 1 else 'are'} near "
        + numbered("GPU", group.gpus)
        for group in worst.groups
    )
    where = settings_of(first, common)
    return Finding.about(
        [row for matrix in matrices for row in matrix.rows],
        "affinity",
        f"Placement matters{context.on(first)}: {nearness}, and a far core loses up to "
        f"{percent(worst.penalty)} of the {first.metric}{f' ({where})' if where else ''}.",
        "notable",
        more="Each process should be bound to a core near its GPU.",
        groups=[{"cores": group.cores, "gpus": group.gpus} for group in worst.groups],
        worst_penalty=worst.penalty,
        host=first.host,
    )


def _penalty_finding(matrix: AffinityMatrix, context: Context) -> Finding:
    first = matrix.rows[0]
    what = subject(first, AXES) + context.on(first)
    if matrix.near:
        near, far = matrix.means
        means = f"{quantity(near, first.unit)} near and {quantity(far, first.unit)} far"
        data = {"near": near, "far": far, "penalty": matrix.penalty}
    else:
        slowest, fastest = min(matrix.rows, key=speed), max(matrix.rows, key=speed)
        means = f"between {figure_of(slowest)} and {figure_of(fastest)}"
        data = {}
    if matrix.groups:
        text = f"In {what}, the mean is {means}, a penalty of {percent(matrix.penalty)}."
    else:
        text = f"No split into near and far cores shows in {what}: {means}."
    kind = "affinity-penalty" if matrix.groups else "no-affinity"
    return Finding.about(matrix.rows, kind, text, "detail", "", **data)
