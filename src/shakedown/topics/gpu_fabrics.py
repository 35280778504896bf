"""Each system's links between GPUs, as its one plain matrix and the findings about it show them."""

from dataclasses import dataclass

from shakedown.analysis.dimensions import MESSAGE_SIZE, grouped, number, speed
from shakedown.analysis.evidence import can_show_fault, has_small_messages
from shakedown.analysis.known_good import chosen_settings
from shakedown.analysis.link_matrices import LinkMatrix, across_nodes, median_matrix
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.link_faults import matrix_faults, pair_of
from shakedown.topics.links import UNIFORM, Aggregate, mean_of, unmeasured_gpus


@dataclass(frozen=True)
class GpuFabric:
    matrix: LinkMatrix  # direct copies one way at the largest size; of a cluster, the median node's
    tiers: list[list[Result]]  # without the faulty links, which are no tier
    faulty: list[Result]
    slowest: Result  # on any node
    missing: list[int]
    aggregate: Aggregate | None
    others: list[Result]  # the same node's copies both ways or through the host

    @property
    def gap(self) -> float:
        return mean_of(self.tiers[0]) / mean_of(self.tiers[-1])

    @property
    def is_uniform(self) -> bool:
        speeds = [speed(row) for tier in self.tiers for row in tier]
        return max(speeds) < (1 + UNIFORM) * min(speeds)

    @property
    def has_laggard(self) -> bool:
        """Whether a faulty link, or another node's, is below all the tiers."""
        return (1 + UNIFORM) * speed(self.slowest) < min(map(speed, self.tiers[-1]))

    @property
    def staged(self) -> float | None:
        """The mean rate of a copy that is sent through the host."""
        rows = [row for row in self.others if row.has("through_host") and not row.has("both_ways")]
        return mean_of(rows) if rows else None

    def both_ways(self, tier: list[Result]) -> float | None:
        pairs = set(map(pair_of, tier))
        direct = (row for row in self.others if not row.has("through_host"))
        rows = [row for row in direct if pair_of(row) in pairs]
        return mean_of(rows) if rows else None


def gpu_fabrics(context: Evaluation) -> list[GpuFabric]:
    usable = (
        matrix
        for matrix in context.matrices
        if matrix.of_gpus
        and matrix.slowest.unit == "GB/s"
        and not has_small_messages(matrix.slowest)
        and all(can_show_fault(row, context.dataset) for row in matrix.links)
    )
    found = []
    for own in grouped(usable, lambda matrix: matrix.links[0].configuration).values():
        plain = across_nodes([matrix for matrix in own if not _is_indirect(matrix.links[0])])
        if plain:
            found.append(_fabric(max(plain, key=_plainness), own, context))
    return found


def _is_indirect(row: Result) -> bool:
    return row.has("both_ways") or row.has("through_host")


def _plainness(nodes: list[LinkMatrix]) -> tuple[int, int, float]:
    first = nodes[0].links[0]
    return -len(chosen_settings(first)), len(nodes[0].ends), number(first, MESSAGE_SIZE) or 0


def _fabric(nodes: list[LinkMatrix], every: list[LinkMatrix], context: Evaluation) -> GpuFabric:
    matrix = median_matrix(nodes)
    first = matrix.links[0]
    faulty = {row.key: row for fault in matrix_faults(context)[id(matrix)] for row in fault.rows}
    # The two directions of a lone pair are no tiers.
    levels = matrix.tiers if len(matrix.ends) > 2 else [matrix.links]
    tiers = [[row for row in tier if row.key not in faulty] for tier in levels]

    def setup(row: Result) -> object:
        return row.host, row.program, number(row, MESSAGE_SIZE), row.has("below_peak")

    others = (row for one in every for row in one.links if _is_indirect(row))
    return GpuFabric(
        matrix,
        [tier for tier in tiers if tier] or levels,
        list(faulty.values()),
        nodes[0].slowest,
        unmeasured_gpus(matrix, context),
        next((one for one in context.found(Aggregate) if one.matrix is matrix), None),
        [row for row in others if setup(row) == setup(first)],
    )
