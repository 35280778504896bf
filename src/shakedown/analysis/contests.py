"""One case run in several variants, and what those variants differ in."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from shakedown.analysis.comparisons import variant_of
from shakedown.analysis.dimensions import (
    MESSAGE_SIZE,
    PATTERN,
    WHERE,
    group_by_all_except,
    grouped,
    key_without,
    number,
    param,
    speed,
    uses_all_gpus,
    with_direction,
)
from shakedown.analysis.pairs import Pair, compare_pair
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.config.variants import STACK_NAMES, Variant, built_in_variants, variants_in
from shakedown.model import COUNTS
from shakedown.model.dataset import Result

Subject = Literal["gpu-route", "stack", "other"]
Part = Literal["library", "fabric"]  # of a stack
_SIDES = ("variant", "program", *WHERE)
_OF_GPU_ROUTE = ("cuda_aware", "gpudirect", "gpudirect_threshold", "gdrcopy")
FABRICS = {
    "ethernet": "Ethernet",
    "ipoib": "IP over InfiniBand",
    "infiniband": "InfiniBand",
    "roce": "RoCE",
}


@dataclass(frozen=True)
class Contest:
    subject: Subject
    points: list[dict[str, Result]]  # by variant, from the smallest job or message to the largest

    @property
    def deciding(self) -> dict[str, Result]:
        """The largest job that most variants ran, or a latency's smallest message."""
        first = next(iter(self.points[0].values()))
        is_latency = first.unit == "us" and param(first, PATTERN) is not None
        return max(self.points if is_latency else reversed(self.points), key=len)

    @property
    def ranked(self) -> list[Result]:
        """The deciding results, the fastest first."""
        return sorted(self.deciding.values(), key=speed, reverse=True)

    @property
    def gap(self) -> float:
        return speed(self.ranked[0]) / speed(self.ranked[-1])

    @property
    def is_of_messages(self) -> bool:
        """Whether it times messages, and not an application."""
        return param(self.ranked[0], PATTERN) is not None

    @property
    def rows(self) -> list[Result]:
        return [row for point in self.points for row in point.values()]

    def curve(self, row: Result) -> list[Result]:
        """The results of that row's variant."""
        return [point[variant_of(row)] for point in self.points if variant_of(row) in point]


@computed_once
def contests(context: Analysis) -> list[Contest]:
    def case(rows: list[Result]) -> Hashable:
        row = rows[0]
        crosses = param(row, PATTERN) is not None and crosses_nodes(row)
        return key_without(row, (*_SIDES, *COUNTS, MESSAGE_SIZE)), uses_all_gpus(row), crosses

    varied = {row.benchmark for row in context.medians if "variant" in row.params}
    rows = with_direction(row for row in context.medians if row.benchmark in varied)
    points = (
        own for own in group_by_all_except(rows, _SIDES) if len(set(map(variant_of, own))) > 1
    )
    found = []
    for group in grouped(points, case).values():
        group.sort(key=lambda own: [number(own[0], name) or 0 for name in (*COUNTS, MESSAGE_SIZE)])
        by_variant = [{variant_of(row): row for row in own} for own in group]
        sides = {name: row for point in by_variant for name, row in point.items()}
        found.append(Contest(_subject(list(sides.values()), context), by_variant))
    return found


def stack_contests(context: Analysis) -> Iterator[Contest]:
    """Those between stacks, and the parts of others in which one GPU route took several."""
    for contest in contests(context):
        if contest.subject == "stack":
            yield contest
        elif contest.subject == "gpu-route":
            routes = grouped(contest.ranked, lambda row: _route(variant_settings(row, context)))
            for own in (own for own in routes.values() if _subject(own, context) == "stack"):
                names = list(map(variant_of, own))
                points = (point for point in contest.points if point.keys() >= set(names))
                yield Contest("stack", [{name: one[name] for name in names} for one in points])


def _route(variant: Variant) -> Hashable:
    return tuple(getattr(variant, name) for name in _OF_GPU_ROUTE)


def _subject(sides: list[Result], context: Analysis) -> Subject:
    settings = [variant_settings(row, context) for row in sides]

    def differ(*names: str) -> bool:
        return len({tuple(getattr(one, name) for name in names) for one in settings}) > 1

    if differ(*_OF_GPU_ROUTE):
        return "gpu-route"
    is_routed = len({stack_of(row, context) for row in sides}) > 1
    is_stack = differ("mpi", "transport", "interface") or (is_routed and not differ("container"))
    return "stack" if is_stack and not differ("rails") else "other"


@computed_once
def _variants(context: Analysis) -> dict[str, Variant]:
    """An import that names a built-in variant is taken at its word."""
    return built_in_variants() | variants_in(context.dataset.runs.values())


def variant_settings(row: Result, context: Analysis) -> Variant:
    return _variants(context).get(variant_of(row), Variant())


def crosses_nodes(row: Result) -> bool:
    return (number(row, "nodes") or 1) > 1 or row.has("all_pairs")


def fabric_of(row: Result) -> str:
    """The network that the ranks reported, or else that the variant names, or else ""."""
    kinds = str(row.resolved.get("fabric", "")).split(", ")
    if row.resolved.keys().isdisjoint(("fabric", "transport")):
        kinds = [word for word in re.split(r"[\W_]+", variant_of(row).lower()) if word in FABRICS]
    named = " and ".join((FABRICS | {"ipoib": "IPoIB"}).get(kind, kind) for kind in kinds if kind)
    used = str(row.resolved.get("transport", ""))
    return named or next((kind.upper() for kind in ("rdma", "tcp") if kind in used), "")


def stack_of(row: Result, context: Analysis) -> tuple[str, str]:
    """The MPI library and the fabric, each "" if it is unknown."""
    reported = str(row.resolved.get("mpi", ""))
    known = next((name for name in STACK_NAMES.values() if reported.startswith(name)), reported)
    asked = variant_settings(row, context).mpi
    return STACK_NAMES[asked] if asked else known, fabric_of(row)


def versus(row: Result, baseline: Result, context: Analysis) -> Pair:
    """Two variants of a case. One run launches them in turn, so their common drift cancels."""
    interleaved = row.run == baseline.run and context.dataset.runs[row.run].origin != "imported"
    return compare_pair(row, baseline, context.margin, interleaved=interleaved)


def differing_only_in(part: Part, contest: Contest, context: Analysis) -> Iterator[Pair]:
    """The deciding results that share the rest of their stack, each faster over a slower."""
    varied = 0 if part == "library" else 1
    for faster, slower in combinations(contest.ranked, 2):
        one, other = stack_of(faster, context), stack_of(slower, context)
        is_known = all(one) and all(other)
        if is_known and one[varied] != other[varied] and one[1 - varied] == other[1 - varied]:
            yield versus(faster, slower, context)
