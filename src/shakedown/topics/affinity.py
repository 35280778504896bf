"""Which cores are near which GPUs, from a core × GPU matrix, and what the far ones cost."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.dimensions import (
    chunks,
    constant,
    group_by_all_except,
    grouped,
    in_order,
    key_without,
    speed,
    value_of,
)
from shakedown.analysis.outliers import tiers_of
from shakedown.analysis.pairs import standard_error
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import capital, digits, listing, percent, with_detail
from shakedown.document.blocks import MAX_FIGURES, Block, Figure, Text, table
from shakedown.document.charts import Cell, Grid, Panels
from shakedown.document.components import numbered
from shakedown.document.results import (
    metric_name,
    name_of,
    quantity,
    settings_of,
    subject,
    unit_name,
    value_text,
)
from shakedown.model import Scalar
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.layout import distinct, full_names, shared, with_hosts

AXES = ("core", "gpu")


@dataclass(frozen=True)
class AffinityGroup:
    cores: list[Scalar]
    gpus: list[Scalar]


@dataclass(frozen=True)
class AffinityMatrix:
    rows: list[Result]
    groups: list[AffinityGroup]  # none, unless this matrix itself splits
    near: list[Result]  # by its own groups, or else by those of the node's other matrices
    far: list[Result]

    @property
    def means(self) -> tuple[float, float]:
        return statistics.fmean(map(value_of, self.near)), statistics.fmean(map(value_of, self.far))

    @property
    def penalty(self) -> float:
        near, far = self.means
        return 1 - (far / near if self.rows[0].better == "higher" else near / far)


@dataclass(frozen=True, kw_only=True)
class Affinity(Finding):
    kind: str = "affinity"
    priority = 80
    worst: AffinityMatrix  # of the node's matrices that split in this way
    common: set[str]  # the parameters that all the node's matrices share


@dataclass(frozen=True, kw_only=True)
class Penalty(Finding):
    """What a far core costs in one matrix, or that the matrix does not split."""

    matrix: AffinityMatrix


@computed_once
def affinity_matrices(context: Analysis) -> list[AffinityMatrix]:
    placed = (row for row in context.headlines if all(axis in row.params for axis in AXES))
    matrices = []
    for rows in group_by_all_except(placed, AXES):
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
    group = grouped(
        matrices, lambda matrix: (key_without(matrix.rows[0], (*AXES, "host")), repr(matrix.groups))
    )
    return [nodes[0] for nodes in group.values()]


def analyze(context: Analysis) -> Iterator[Finding]:
    for node in grouped(affinity_matrices(context), _node).values():
        common = {*AXES, *(constant([matrix.rows[0] for matrix in node]) if len(node) > 1 else ())}
        split = [matrix for matrix in node if matrix.groups]
        for group in grouped(split, lambda matrix: repr(matrix.groups)).values():
            rows = [row for matrix in group for row in matrix.rows]
            worst = max(group, key=lambda matrix: matrix.penalty)
            yield Affinity(rows=rows, severity="notable", worst=worst, common=common)
        for matrix in node:
            kind = "affinity-penalty" if matrix.groups else "no-affinity"
            yield Penalty(kind=kind, rows=matrix.rows, matrix=matrix)


def has_affinity_matrix(benchmark: str, context: Analysis) -> bool:
    return any(matrix.rows[0].benchmark == benchmark for matrix in affinity_matrices(context))


def _node(matrix: AffinityMatrix) -> tuple[str, str, str | None]:
    first = matrix.rows[0]
    return first.benchmark, first.configuration, first.host


def _groups(rows: list[Result], margin: float) -> list[AffinityGroup]:
    """The groups of cores and GPUs that are near each other.

    A slow card could hide them, so they are also sought against each GPU's best, and without it.
    """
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


def _split(rows: list[Result], speeds: list[float], margin: float) -> list[AffinityGroup]:
    """The groups, if the top tier gives every GPU some cores, shared wholly or not at all."""
    noise = standard_error(rows)
    top = tiers_of(speeds, margin, noise)[0]
    if len(rows) < 4 and noise:  # too few to show scatter, but their launches do
        floor = max(speeds) * (1 - max(2 * margin, 8 * noise))
        top = [position for position, value in enumerate(speeds) if value >= floor]
    near = grouped((rows[position] for position in top), lambda row: row.params["gpu"])
    by_cores = grouped(near, lambda gpu: frozenset(row.params["core"] for row in near[gpu]))
    disjoint = sum(map(len, by_cores)) == len(frozenset().union(*by_cores))
    if len(top) == len(rows) or not disjoint or near.keys() != {r.params["gpu"] for r in rows}:
        return []
    groups = [
        AffinityGroup(sorted(cores, key=in_order), sorted(gpus, key=in_order))
        for cores, gpus in by_cores.items()
    ]
    return sorted(groups, key=lambda group: in_order(group.gpus[0]))


def _near_and_far(
    rows: list[Result], groups: list[AffinityGroup]
) -> tuple[list[Result], list[Result]]:
    near = {gpu: set(group.cores) for group in groups for gpu in group.gpus}
    sides = grouped(
        (row for row in rows if row.params["gpu"] in near),
        lambda row: row.params["core"] in near[row.params["gpu"]],
    )
    return (sides[True], sides[False]) if len(sides) == 2 else ([], [])


def core_names(cores: list[Scalar], every: set[Scalar]) -> str:
    for name, remainder in (("even", 0), ("odd", 1)):
        half = {core for core in every if isinstance(core, int) and core % 2 == remainder}
        if len(cores) > 2 and set(cores) == half:
            return f"the {name} cores"
    return numbered("core", cores)


@describe.register
def _describe_affinity(finding: Affinity, context: Evaluation) -> Text:
    worst, first = finding.worst, finding.worst.rows[0]
    every = {row.params["core"] for row in worst.rows}
    nearness = listing(
        f"{core_names(group.cores, every)} {'is' if len(group.cores) == 1 else 'are'} near "
        + numbered("GPU", group.gpus)
        for group in worst.groups
    )
    lost = with_detail(metric_name(first), settings_of(first, finding.common))
    groups = [{"cores": group.cores, "gpus": group.gpus} for group in worst.groups]
    return Text(
        f"Placement matters{context.on(first)}: {nearness}, and a far core loses up to "
        f"{percent(worst.penalty)} of the {lost}.",
        "Each process should be bound to a core near its GPU.",
        data={"groups": groups, "worst_penalty": worst.penalty, "host": first.host},
    )


@describe.register
def _describe_penalty(finding: Penalty, context: Evaluation) -> Text:
    matrix, first = finding.matrix, finding.rows[0]
    what = subject(first, AXES) + context.on(first)
    if matrix.near:
        near, far = matrix.means
        means = f"{quantity(near, first.unit)} near and {quantity(far, first.unit)} far"
        data = {"near": near, "far": far, "penalty": matrix.penalty}
    else:
        slowest, fastest = min(matrix.rows, key=speed), max(matrix.rows, key=speed)
        means, data = f"between {value_text(slowest)} and {value_text(fastest)}", {}
    if not matrix.groups:
        return Text(f"No split into near and far cores shows in {what}: {means}.", data=data)
    claim = f"the mean is {means}, a penalty of {percent(matrix.penalty)}."
    return Text(claim, opening=f"In {what}", data=data)


def affinity_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    matrices = [each for each in affinity_matrices(context) if each.rows[0].benchmark == benchmark]
    if not matrices:
        return []
    firsts = [matrix.rows[0] for matrix in matrices]
    names = with_hosts(firsts, full_names(firsts, context, AXES))
    named = dict(
        zip(distinct([name or name_of(firsts[0]) for name in names]), matrices, strict=True)
    )
    what = f"{name_of(firsts[0])}{shared(firsts, context)}"
    figures = [_maps(dict(page), what) for page in chunks(list(named.items()), 2)[:MAX_FIGURES]]
    records = [
        {
            "Case": name,
            "Near": quantity(matrix.means[0], matrix.rows[0].unit),
            "Far": quantity(matrix.means[1], matrix.rows[0].unit),
            "Penalty": percent(matrix.penalty) if matrix.groups else "no split",
        }
        for name, matrix in zip(names, matrices, strict=True)
        if matrix.near
    ]
    rows = [row for matrix in matrices for row in matrix.rows]
    caption = "Mean over the near and over the far pairings."
    return [*figures, *([table(caption, records, rows, "Near")] if records else [])]


def _maps(matrices: dict[str, AffinityMatrix], what: str) -> Figure:
    def grid(rows: list[Result]) -> Grid:
        ordered = sorted(rows, key=lambda row: [in_order(row.params[axis]) for axis in AXES])
        cells = [
            Cell(
                str(row.params["core"]), str(row.params["gpu"]), row.value, digits(value_of(row), 3)
            )
            for row in ordered
        ]
        return Grid("Core", "GPU", cells, unit_name(rows[0].unit))

    def draw() -> Panels:
        return Panels({name: grid(matrix.rows) for name, matrix in matrices.items()})

    rows = [row for matrix in matrices.values() for row in matrix.rows]
    return Figure(capital(f"{what}: each core with each GPU."), draw, rows)


TOPIC = Topic(30, analyze, affinity_blocks)
