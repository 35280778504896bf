"""What a matrix of GPU pairs or node pairs says: tiers, symmetry, slowest link and aggregate."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.ceilings import Ceiling, is_switched, nvlink_count, nvlinks
from shakedown.analysis.dimensions import (
    ENDS,
    SOURCE,
    group_by_all_except,
    grouped,
    joins_gpus,
    speed,
    value_of,
)
from shakedown.analysis.link_matrices import LinkMatrix
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import counted, percent, plural, times
from shakedown.document.blocks import Block, Text
from shakedown.document.components import numbered, pair_names
from shakedown.document.results import quantity, subject, value_text
from shakedown.model import Scalar
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, describe
from shakedown.topics.link_faults import (
    LinkFinding,
    SlowEnd,
    SlowLink,
    case_text,
    matrix_faults,
    of_a_cluster,
    pair_of,
    pairs_of,
    where,
)
from shakedown.topics.link_maps import link_figures

COUNT_WORDS = {2: "two", 3: "three", 4: "four"}
UNIFORM = 0.1  # links within this share of each other are alike


@dataclass(frozen=True, kw_only=True)
class Tiers(LinkFinding):
    kind: str = "link-tiers"
    priority = 240


@dataclass(frozen=True, kw_only=True)
class Symmetry(LinkFinding):
    """How the two directions agree. Its rows are those of the most uneven pair, slower first."""

    kind: str = "link-symmetry"

    gap: float
    symmetric: bool


@dataclass(frozen=True, kw_only=True)
class Aggregate(LinkFinding):
    kind: str = "link-aggregate"
    priority = 230
    totals: dict[Scalar, float]  # by source
    ceiling: Ceiling | None


@dataclass(frozen=True, kw_only=True)
class Diagonal(LinkFinding):
    kind: str = "link-diagonal"


@dataclass(frozen=True, kw_only=True)
class Coverage(LinkFinding):
    kind: str = "link-coverage"
    missing: list[int]


@dataclass(frozen=True, kw_only=True)
class SlowestLink(Finding):
    """A system's slowest link against the best system's: collectives wait for that link."""

    kind: str = "slowest-link"
    priority = 180

    ratio: float

    def interest(self) -> Interest:
        return Interest(self.priority, ratios=[self.ratio])


def analyze(context: Analysis) -> Iterator[Finding]:
    """A description of the representative nodes' matrices."""
    described = set(map(id, context.links))
    faults, in_cluster = matrix_faults(context), of_a_cluster(context)
    covered = set()
    for matrix in (matrix for matrix in context.matrices if id(matrix) in described):
        first, is_of_a_cluster = matrix.links[0], id(matrix) in in_cluster
        found = [_tiers(matrix, has_faults=bool(faults[id(matrix)]))]
        found += [*_symmetry(matrix, context.margin), *_aggregate(matrix, context)]
        place = first.configuration, first.params.get("size"), is_of_a_cluster and first.host
        if matrix.of_gpus and place not in covered:
            covered.add(place)
            found += _coverage(matrix, context)
        yield from (replace(finding, is_of_a_cluster=is_of_a_cluster) for finding in found)
    yield from _slowest_links(context)


def mean_of(rows: list[Result]) -> float:
    return statistics.fmean(map(value_of, rows))


def _tiers(matrix: LinkMatrix, *, has_faults: bool) -> LinkFinding:
    """The matrix's tiers, which are only a detail where faults made them."""
    slowest = matrix.slowest
    is_main = slowest.better == "higher" and not slowest.has("through_host")
    is_notable = is_main and len(matrix.links) > 1 and not has_faults
    return Tiers(rows=matrix.links, severity="notable" if is_notable else "detail", matrix=matrix)


def _symmetry(matrix: LinkMatrix, margin: float) -> Iterator[LinkFinding]:
    pairs = grouped(matrix.links, pair_of).values()
    if both := [sorted(rows, key=speed) for rows in pairs if len(rows) == 2]:
        slow, fast = max(both, key=lambda rows: speed(rows[1]) / speed(rows[0]))
        gap = speed(fast) / speed(slow) - 1
        # Each direction may be off by the margin.
        yield Symmetry(rows=[slow, fast], matrix=matrix, gap=gap, symmetric=gap <= 2 * margin)


def _aggregate(matrix: LinkMatrix, context: Analysis) -> Iterator[LinkFinding]:
    """The sum of one GPU's links, where they can all be used at once."""
    first, source = matrix.links[0], matrix.ends[0]
    machine = context.machine(first)
    if not matrix.of_gpus or first.unit != "GB/s" or (machine and is_switched(machine)):
        return  # through a switch, each pair alone already uses all of a GPU's links
    if first.has("through_host"):
        return  # every copy would use the same link to the host
    outgoing = grouped(matrix.links, lambda row: row.ends[0])
    whole = {end: rows for end, rows in outgoing.items() if len(rows) == len(matrix.ends) - 1}
    if len(whole) < max(len(matrix.ends), 3):
        return
    ceiling = nvlinks(machine, source, matrix.ends) if machine else None
    ceiling = ceiling or context.options.gpu_links.get(first.system)
    is_pcie = (
        machine
        and machine.links
        and not any(nvlink_count(machine, source, end) for end in matrix.ends)
    )
    if is_pcie and ceiling is None:
        return  # likewise
    if ceiling and first.has("both_ways"):
        ceiling = ceiling.times(2, "2 directions")
    yield Aggregate(
        rows=whole[source],
        severity="notable" if ceiling else "detail",
        matrix=matrix,
        totals={end: sum(map(value_of, rows)) for end, rows in whole.items()},
        ceiling=ceiling,
    )


def _coverage(matrix: LinkMatrix, context: Analysis) -> Iterator[LinkFinding]:
    if matrix.local:
        yield Diagonal(rows=matrix.local, matrix=matrix)
    if missing := unmeasured_gpus(matrix, context):
        yield Coverage(rows=matrix.links, matrix=matrix, missing=missing)


def unmeasured_gpus(matrix: LinkMatrix, context: Analysis) -> list[int]:
    machine = context.machine(matrix.links[0])
    highest = min(max(end for end in matrix.ends if isinstance(end, int)), 1024)
    present = {gpu.index for gpu in machine.gpus} if machine and machine.gpus else range(highest)
    return sorted(index for index in present if index not in matrix.ends)


def _slowest_links(context: Analysis) -> Iterator[Finding]:
    """Of the systems whose every GPU was measured: the others' slowest link is unknown."""
    whole = (one for one in context.links if not (one.of_gpus and unmeasured_gpus(one, context)))
    for rows in group_by_all_except((one.slowest for one in whole), (*ENDS, *SOURCE, "host")):
        systems = grouped(rows, lambda row: row.configuration).values()
        best, *others = sorted((min(own, key=speed) for own in systems), key=speed, reverse=True)
        for row in others:
            if (ratio := speed(best) / speed(row)) >= 1 + context.margin:
                yield SlowestLink(rows=[row, best], severity="notable", ratio=ratio)


def _route(row: Result) -> str:
    if row.has("all_pairs"):
        return "between {} and {}".format(*pair_of(row))
    noun = "GPU " if joins_gpus(row) else ""
    return f"from {noun}{row.ends[0]} to {noun}{row.ends[1]}"


@describe.register
def _describe_tiers(finding: Tiers, context: Evaluation) -> Text:
    matrix = finding.matrix
    slowest, unit = matrix.slowest, matrix.slowest.unit
    tiers = [(pairs_of(tier), mean_of(tier)) for tier in matrix.tiers]
    pairs, mean = tiers[0]
    if len(tiers) > 1:
        claim = _tiers_text(tiers, unit)
    elif len(pairs) == 1:
        verb = "reaches" if slowest.better == "higher" else "takes"
        claim = f"the one pair measured, {pair_names(pairs)}, {verb} {quantity(mean, unit)}."
    else:
        spread = max(map(speed, matrix.links)) / speed(slowest) - 1
        shape = "are uniform" if spread < UNIFORM else "show no distinct tiers"
        claim = (
            f"the links {shape}: {counted(len(pairs), 'pair')} at a mean of "
            f"{quantity(mean, unit)}, within {percent(spread)} of each other."
        )
    more = f"The slowest link, {_route(slowest)}, gives {value_text(slowest)}."
    data = {
        "tiers": [{"mean": mean, "pairs": list(map(list, pairs))} for pairs, mean in tiers],
        "uniform": len(tiers) == 1,
        "slowest": {"value": slowest.value, "src": slowest.ends[0], "dst": slowest.ends[1]},
    }
    opening = f"In {case_text(finding, context)}"
    return Text(claim, more if len(matrix.links) > 2 else "", opening=opening, data=data)


def _tiers_text(tiers: list[tuple[list[tuple[Scalar, Scalar]], float]], unit: str) -> str:
    largest, parts = max(tiers, key=lambda tier: len(tier[0])), []
    for tier in tiers:
        pairs, mean = tier
        which = f"{plural('pair', len(pairs))} {pair_names(pairs)}"
        if tier is largest or len(pairs) > 4:
            other = "the other " if len(tiers) == 2 and tier is tiers[1] else ""
            which = other + counted(len(pairs), "pair")
        parts.append(f"{which} at {quantity(mean, unit, 3)}")
    low, high = sorted((tiers[0][1], tiers[-1][1]))
    return (
        f"the links fall into {COUNT_WORDS[len(tiers)]} tiers, {times(high / low)} apart: "
        f"{', '.join(parts[:-1])}, and {parts[-1]}."
    )


@describe.register
def _describe_symmetry(finding: Symmetry, context: Evaluation) -> Text:
    (slow, fast), gap = finding.rows, finding.gap
    claim = f"the two directions of every pair agree within {percent(max(gap, 0.001))}."
    if not finding.symmetric:
        claim = (
            f"the two directions of a pair differ by up to {percent(gap)}: "
            f"{value_text(slow)} {_route(slow)}, and {value_text(fast)} back."
        )
    data = {"symmetric": finding.symmetric, "gap": gap}
    return Text(claim, opening=f"In {case_text(finding, context)}", data=data)


@describe.register
def _describe_aggregate(finding: Aggregate, context: Evaluation) -> Text:
    source, ceiling = finding.matrix.ends[0], finding.ceiling
    total = finding.totals[source]
    claim = (
        f"The links from GPU {source}{where(finding, context)}, each measured alone, add up to "
        f"{quantity(total, 'GB/s', 5)}"
    )
    if ceiling:
        claim += f", {percent(total / ceiling.value, 1)} of their {quantity(ceiling.value, 'GB/s')}"
        claim += f" ({ceiling.derivation})"
    data = {
        "source": source,
        "aggregate": total,
        "by_source": {str(end): own for end, own in finding.totals.items()},
        "ceiling": ceiling and ceiling.value,
        "share": ceiling and total / ceiling.value,
    }
    return Text(f"{claim}.", data=data)


@describe.register
def _describe_diagonal(finding: Diagonal, context: Evaluation) -> Text:
    mean = quantity(mean_of(finding.rows), finding.rows[0].unit, 3)
    return Text(
        f"The diagonal (mean {mean}) is copying within one GPU, not a link, and is left out."
    )


@describe.register
def _describe_coverage(finding: Coverage, context: Evaluation) -> Text:
    verb = "was" if len(finding.missing) == 1 else "were"
    claim = f"{numbered('GPU', finding.missing)} {verb} not measured{context.on(finding.rows[0])}."
    return Text(claim, data={"missing": finding.missing})


@describe.register
def _describe_slowest_link(finding: SlowestLink, context: Evaluation) -> Text:
    row, best = finding.rows
    is_fair = row.program == best.program
    caveat = "" if is_fair else f" ({row.program} against {best.program}, so not like for like)"
    return Text(
        f"the slowest link of {context.name(row.configuration)}, {value_text(row)}, is "
        f"{times(finding.ratio)} slower than that of {context.name(best.configuration)}, "
        f"{value_text(best)}{caveat}.",
        opening=f"In {subject(row, ENDS)}",
        data={"ratio": finding.ratio, "like_for_like": is_fair},
    )


def link_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    """The matrices, and of the findings those that neither they nor an argument make plain."""
    matrices = [matrix for matrix in context.links if matrix.links[0].benchmark == benchmark]
    if not matrices:
        return []
    matrices.sort(key=lambda matrix: matrix.links[0].better)
    told = [
        one
        for one in context.found(LinkFinding, benchmark)
        if isinstance(one, SlowEnd | SlowLink)
        or (isinstance(one, Symmetry) and not one.symmetric)
        or (isinstance(one, Tiers) and not one.matrix.of_gpus)
    ]
    return [*context.prose(told), *link_figures(matrices, context)]


TOPIC = Topic(40, analyze, link_blocks)
