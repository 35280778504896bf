"""How alike the like devices are, in speed and in how they are built."""

from collections.abc import Iterator

from shakedown.analysis.components import Component, component_of, on_node
from shakedown.analysis.dimensions import grouped, speed, value_of
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.checked import is_about_health
from shakedown.arguments.measures import Measure, measures
from shakedown.arguments.naming import nodes_text
from shakedown.arguments.scores import faulty_rows
from shakedown.arguments.subjects import Subject
from shakedown.core.wording import counted, listing, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars
from shakedown.document.hardware import layout_text, modules_text
from shakedown.document.results import device_name, quantity
from shakedown.health.verdict import nodes_of
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.firmware import VersionDifference
from shakedown.topics.outliers import Spread, TwoGroups
from shakedown.topics.system import DimmPopulation, NodeDifference

_LEAST_DEVICES, _MOST_BARS = 4, 10
_WIDE = 0.15  # below the median


def arguments(assessment: Assessment) -> Iterator[Argument]:
    found = _speeds(assessment), _builds(assessment), _modules(assessment)
    return filter(None, found)


def differences_explained(assessment: Assessment) -> list[NodeDifference | DimmPopulation]:
    """The odd builds that are only another view of a fault, such as a link with lanes missing."""
    context, faults = assessment.context, assessment.health.faults
    with_cause = nodes_of([fault.component for fault in faults if fault.has_cause])
    of_memory = nodes_of([fault.component for fault in faults if fault.component.kind == "memory"])
    return [
        *(one for one in context.found(NodeDifference) if with_cause.issuperset(_nodes(one))),
        *(one for one in context.found(DimmPopulation) if of_memory.issuperset(_nodes(one))),
    ]


def _nodes(finding: NodeDifference | DimmPopulation) -> list[Component]:
    return [on_node(finding.configurations[0], host) for host in finding.hosts]


def _lag(one: Measure) -> float:
    return 1 - speed(one.worst) / speed(one.median)


def _speeds(assessment: Assessment) -> Argument | None:
    context, faulty = assessment.health.context, faulty_rows(assessment.health.context)
    # Links differ by design, and so do the paths to the host from one fixed place.
    own = (one for one in measures(context) if one.rows[0].kind != "link")
    own = (
        one for one in own if one.subject is not Subject.HOST_LINK or "numa" not in one.worst.params
    )
    parts = grouped((fault.component for fault in assessment.health.faults), lambda one: one.hosts)

    def is_sound(row: Result) -> bool:
        """A faulty part is left out of every speed, even of those that did not show its fault."""
        used = component_of(row)
        return row.key not in faulty and not any(
            (part.system, part.kind) == (used.system, used.kind) and part.ids in ((), used.ids)
            for part in parts.get(used.hosts, ())
        )

    sound = (Measure(list(filter(is_sound, one.rows))) for one in own)
    found = sorted((one for one in sound if len(one.rows) >= _LEAST_DEVICES), key=_lag)[::-1]
    is_asked = is_about_health(assessment)
    is_measured = any(context.dataset.runs[one.worst.run].origin != "imported" for one in found)
    if not (found and (is_asked or is_measured)):
        return None
    widest, lag = found[0], _lag(found[0])
    noun = "GPU" if any("gpu" in one.worst.params for one in found) else "node"
    nouns = (
        "GPUs and nodes" if len({"gpu" in one.worst.params for one in found}) > 1 else f"{noun}s"
    )
    apart = "Faults apart, like" if assessment.health.faults else "Like"
    digits = 3 if lag > 0.01 else 4
    worst, median = (quantity(value_of(r), r.unit, digits) for r in (widest.worst, widest.median))
    name = device_name(widest.worst, len(assessment.health.nodes) > 1)
    evidence = (
        f"The widest gap is in {widest.name}{context.on_system(widest.worst)}, where {name} gives "
        f"{worst} and the median of {len(widest.rows):,} is {median}."
    )
    is_by_clock = widest.subject in (Subject.GPU_ARITHMETIC, Subject.ENDURANCE)
    within = percent(max(lag, 0.001))
    return Argument(
        name="uniformity",
        section="health" if is_asked else "other",
        claim=f"{apart} {nouns} keep within {within} of their median",
        exhibit=_spread_figure(found[:_MOST_BARS], context),
        evidence=evidence,
        cause="Likely the silicon, because each chip holds its own clock at the power limit."
        if is_by_clock and lag > context.margin
        else "",
        action="A job that spans devices runs at the pace of the slowest, so plan with its speed "
        "and not the median's.",
        status="weak" if lag > _WIDE else "neutral",
        weight=0.7 if is_asked else 0.35,
        summary=f"No {'sound ' if assessment.health.faults else ''}device is more than {within} "
        "slower than the median of its kind.",
        covers=[*assessment.context.found(Spread), *assessment.context.found(TwoGroups)],
    )


def _spread_figure(found: list[Measure], context: Evaluation) -> Figure | None:
    if len(found) < 2 or _lag(found[0]) < 0.01:
        return None
    bars = [Bar(one.label(context), 100 * _lag(one), percent(_lag(one))) for one in found]
    chart = Bars("Slowest sound device, below the median (%)", bars)
    caption = f"The devices are most alike in {found[-1].name}, and least in {found[0].name}."
    return Figure(caption, lambda: chart, [one.worst for one in found])


def _builds(assessment: Assessment) -> Argument | None:
    context, explained = assessment.context, differences_explained(assessment)
    hardware = [one for one in context.found(NodeDifference) if one not in explained]
    versions = context.found(VersionDifference)
    if not (findings := [*hardware, *versions]):
        return None
    odd = [node for one in hardware for node in _nodes(one)]
    odd += [version.part for one in versions for version in one.odd]
    texts = [context.text(one) for one in findings]
    facts = listing(dict.fromkeys(str(text.data["fact"]) for text in texts), 3)
    nodes = nodes_text(odd, context)
    return Argument(
        name="unlike-nodes",
        section="health",
        claim=f"Parts that should be alike differ in {facts}",
        exhibit=None,
        evidence=" ".join(text.summary for text in texts[:2]),
        cause="",
        action="Bring them in line, or keep jobs from spanning both kinds: such a job runs at the "
        "pace of the slower, and its results may differ.",
        status="weak" if hardware else "neutral",
        weight=0.75 if hardware else 0.5,
        summary=f"The nodes are not all alike: {nodes} and the others differ in {facts}."
        if hardware
        else "",
        advice=f"Bring {nodes} in line with the other nodes." if hardware else "",
        covers=list(findings),
    )


def _modules(assessment: Assessment) -> Argument | None:
    context, explained = assessment.context, differences_explained(assessment)
    found = (one for one in context.found(DimmPopulation) if one not in explained)
    uneven = [one for one in found if one.severity == "problem"]
    if not uneven:
        return None
    parts = [node for one in uneven for node in _nodes(one)]
    nodes, first = nodes_text(parts, context), uneven[0].population
    others = f" The appendix has {counted(len(uneven) - 1, 'more layout')}." if uneven[1:] else ""
    return Argument(
        name="unbalanced-memory",
        section="health",
        claim=f"The memory of {nodes} is unbalanced",
        exhibit=None,
        evidence=f"The modules are {modules_text(first)}, and {layout_text(first)}.{others}",
        cause="That likely costs bandwidth, because only channels that are filled alike work "
        "together over all of the memory.",
        action="Fill every channel alike, and measure the memory bandwidth again.",
        status="weak",
        weight=0.75,
        summary=f"The memory modules of {nodes} are fitted unevenly, which costs bandwidth.",
        advice=f"Have the memory modules of {nodes} fitted evenly.",
        covers=list(uneven),
    )
