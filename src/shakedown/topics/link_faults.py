"""The GPU, node or link that lags in a matrix of GPU pairs or node pairs."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.causes import Cause, causes_of
from shakedown.analysis.components import component_of, links_of
from shakedown.analysis.dimensions import (
    ENDS,
    MESSAGE_SIZE,
    grouped,
    in_order,
    key_without,
    median_result,
    speed,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.fabric_faults import fabrics
from shakedown.analysis.link_matrices import LinkMatrix, across_nodes
from shakedown.analysis.ports import switches_of
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.analysis.slow_links import slow_ends, slow_links, splits_fabric
from shakedown.analysis.uplinks import crossed
from shakedown.core.wording import percent
from shakedown.document.blocks import Text
from shakedown.document.components import pair_names
from shakedown.document.hardware import cause_names, explanation
from shakedown.document.results import name_of, quantity, subject, value_text
from shakedown.model import RANK_GPUS, Scalar
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.outliers import SlowDevice
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, diagnosis_of


@dataclass(frozen=True, kw_only=True)
class LinkFinding(Finding):
    matrix: LinkMatrix
    is_of_a_cluster: bool = False  # other nodes have this matrix too


@dataclass(frozen=True, kw_only=True)
class SlowEnd(SlowDevice, LinkFinding):
    """A GPU or a node whose links are all slow."""

    end: Scalar


@dataclass(frozen=True, kw_only=True)
class SlowLink(Symptom, LinkFinding):
    """Links far below the others. Between groups of nodes that may be the design, and no fault."""

    kind: str = "slow-link"
    usual: float
    causes: list[Cause]


@computed_once
def matrix_faults(context: Analysis) -> dict[int, list[SlowEnd | SlowLink]]:
    """Each matrix's faults, by its id."""
    return {id(matrix): list(_faults(matrix, context)) for matrix in context.matrices}


@computed_once
def of_a_cluster(context: Analysis) -> set[int]:
    """The ids of the matrices that other nodes have too."""
    clusters = (nodes for nodes in across_nodes(context.matrices) if len(nodes) > 1)
    return {id(matrix) for nodes in clusters for matrix in nodes}


def analyze(context: Analysis) -> Iterator[Finding]:
    """Each fault once, at the message size that shows it best."""
    faults = [one for own in matrix_faults(context).values() for one in own]
    worst = {id(max(own, key=_shortfall)) for own in grouped(faults, _fault_at_any_size).values()}
    for one in (one for one in faults if id(one) in worst):
        yield replace(one, is_of_a_cluster=id(one.matrix) in of_a_cluster(context))


def _fault_at_any_size(fault: SlowEnd | SlowLink) -> Hashable:
    case = key_without(fault.rows[0], (*ENDS, MESSAGE_SIZE, "host"))
    return case, frozenset(fault.components)


def _shortfall(fault: SlowEnd | SlowLink) -> float:
    return 1 - max(map(speed, fault.rows)) / max(map(speed, fault.matrix.links))


def pair_of(row: Result) -> tuple[Scalar, Scalar]:
    one, other = sorted(row.ends, key=in_order)
    return one, other


def pairs_of(rows: list[Result]) -> list[tuple[Scalar, Scalar]]:
    return sorted(set(map(pair_of, rows)), key=lambda pair: tuple(map(in_order, pair)))


def _faults(matrix: LinkMatrix, context: Analysis) -> Iterator[SlowEnd | SlowLink]:
    """An end whose links are all slow; then links far below the others."""
    lagging = slow_ends(matrix, context)
    for one in lagging:
        best = max(one.links, key=speed)
        own = (
            links_of(best, [one.end])
            if matrix.of_gpus
            else replace(component_of(best), hosts=(str(one.end),))
        )
        partners = {end for row in one.links for end in row.ends}
        if len(partners) == 2 and partners <= {other.end for other in lagging}:
            own = component_of(best)  # they were measured only with each other
        node = min(own.hosts, default=None) if RANK_GPUS in best.resolved else best.host
        yield SlowEnd(
            rows=one.links,
            components=[own],
            matrix=matrix,
            end=one.end,
            device=(node, min(own.ids, default=one.end)) if matrix.of_gpus else (one.end, None),
            laggard=one.laggard,
            causes=causes_of(best, context),
        )
    bad = {one.end for one in lagging}
    if slow := slow_links(matrix, bad, context):
        keys = {row.key for row in slow}
        others = [row for row in matrix.links if row.key not in keys and bad.isdisjoint(row.ends)]
        is_split = not matrix.of_gpus and splits_fabric(slow, others)
        yield SlowLink(
            rows=slow,
            severity="notable" if is_split and _has_sound_uplinks(slow, context) else "problem",
            components=[] if is_split else list(dict.fromkeys(map(component_of, slow))),
            matrix=matrix,
            usual=value_of(median_result(others)),
            causes=causes_of(min(slow, key=speed), context),
        )


def _has_sound_uplinks(slow: list[Result], context: Analysis) -> bool:
    """Whether all these links are between Slurm's switches, which the test of ports has judged."""
    system = slow[0].configuration
    fabric, switches = fabrics(context).get(system), switches_of(system, context.dataset)
    return bool(fabric and fabric.cases) and all(crossed(row, switches) for row in slow)


def checks(context: Evaluation) -> Iterator[Check]:
    for matrix in context.matrices:
        first = matrix.links[0]
        if len(matrix.ends) > 2 and can_show_fault(first, context.dataset):
            pair = component_of(first)
            nodes = [replace(pair, hosts=(str(end),)) for end in matrix.ends]
            yield Check(name_of(first), "peers", [links_of(first, ())] if matrix.of_gpus else nodes)


def where(finding: LinkFinding, context: Evaluation) -> str:
    first = finding.matrix.links[0]
    return context.on(first) + (f" in {first.host}" if finding.is_of_a_cluster else "")


def case_text(finding: LinkFinding, context: Evaluation) -> str:
    return subject(finding.matrix.links[0], finding.matrix.omitted) + where(finding, context)


@describe.register
def _describe_slow_end(finding: SlowEnd, context: Evaluation) -> Text:
    best, laggard, of_gpus = max(finding.rows, key=speed), finding.laggard, finding.matrix.of_gpus
    node, gpu = finding.device
    name = f"GPU {gpu}" if of_gpus else f"node {node}"
    whole = f"{name} of {node}" if of_gpus and node else name
    name = f"rank {finding.end} ({whole})" if RANK_GPUS in best.resolved else name
    return Text(
        f"Every link of {name} is slow in {case_text(finding, context)}: its best, "
        f"{value_text(best)}, is {percent(laggard.shortfall)} short of its peers' best.",
        explanation(finding.causes),
        data={
            "device": whole,
            "shortfall": laggard.shortfall,
            "z": laggard.z,
            "causes": cause_names(finding.causes),
        },
    )


@describe.register
def _describe_slow_link(finding: SlowLink, context: Evaluation) -> Text:
    worst, pairs = min(finding.rows, key=speed), pairs_of(finding.rows)
    which = f"connection {pair_names(pairs)} is"
    if len(pairs) > 1:
        which = f"{len(pairs):,} connections {pair_names(pairs)} are"
    split = (
        "They are the ones between groups of nodes: either the fabric is oversubscribed by design, "
        "or an uplink is down. Check with iblinkinfo."
    )
    return Text(
        f"The {which} out of line in {case_text(finding, context)}: {value_text(worst)} at worst, "
        f"where the others have {quantity(finding.usual, worst.unit)}.",
        explanation(finding.causes) if finding.components else split,
        data={"pairs": list(map(list, pairs)), "causes": cause_names(finding.causes)},
    )


@diagnose.register
def _diagnose_slow_link(symptom: SlowLink, context: Evaluation) -> Diagnosis:
    return diagnosis_of(symptom.causes, symptom.components[0], symptom.rows[0])


TOPIC = Topic(39, analyze, benchmark_blocks=lambda *_: [], checks=checks)  # `links` lays them out
