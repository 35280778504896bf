"""Speeds against what healthy parts of their kind deliver, and the parts that have no reference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from shakedown.analysis.causes import Cause, causes_of
from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import PLACEMENT, grouped, speed, value_of
from shakedown.analysis.evidence import void_reason
from shakedown.analysis.known_good import Limit
from shakedown.analysis.ratings import Rating, ratings
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, listing, percent, with_detail
from shakedown.document.blocks import Block, Severity, Table, Text, table
from shakedown.document.hardware import cause_names, explanation
from shakedown.document.ranges import range_origin
from shakedown.document.results import quantity, subject, value_text
from shakedown.topics.base import Check, Evaluation, Finding, Topic, TopicSection, describe
from shakedown.topics.symptoms import Diagnosis, Note, Symptom, diagnose, diagnosis_of, parts_text

_SPEEDS = {
    "triad": "{} memory bandwidth",
    "matrix_product": "{} matrix products",
    "host_link": "host link bandwidth",
    "peer": "peer-to-peer bandwidth",
    "collective": "collective bandwidth",
    "network": "network bandwidth",
}
_MOST_NODES_APART = 8  # beyond which one finding names them all
_VIRTUAL_SHARE = 0.55  # of the link's ceiling: no hypervisor explains less
_MOST_ROWS = 40


@dataclass(frozen=True, kw_only=True)
class Rated(Finding):
    worst: Rating
    limit: Limit


@dataclass(frozen=True, kw_only=True)
class BelowKnownGood(Symptom, Rated):
    kind: str = "below-known-good"
    urgency = 25
    causes: list[Cause]


@dataclass(frozen=True, kw_only=True)
class SlowVirtualLink(Note, Rated):
    """A host link that is below its limit in a guest, where no part need be at fault."""

    kind: str = "slow-virtual-link"
    severity: Severity = "problem"


@dataclass(frozen=True, kw_only=True)
class NoReference(Finding):
    kind: str = "no-reference"
    model: str
    candidates: list[str]  # the parts that its name could stand for
    is_known: bool  # the catalogue has its design


def analyze(context: Analysis) -> Iterator[Finding]:
    slow = (one for one in ratings(context) if one.is_slow)
    alike = grouped(
        slow,
        lambda one: (
            *(one.row.configuration, one.row.benchmark, one.row.metric, one.on.device),
            *(one.on.model, _is_virtual_loss(one, context)),
        ),
    )
    for (*_, is_virtual), group in alike.items():
        by_node = grouped(group, lambda one: one.component.hosts)
        for own in by_node.values() if len(by_node) <= _MOST_NODES_APART else [group]:
            yield _slow(own, context, is_virtual=bool(is_virtual))
    yield from _without_reference(context)


def _is_virtual_loss(one: Rating, context: Analysis) -> bool:
    if not (one.on.node.virtual and one.row.has("host_link")):
        return False
    ceiling = context.ceiling(one.row)
    return ceiling is not None and value_of(one.row) >= _VIRTUAL_SHARE * ceiling.value


def _slow(own: list[Rating], context: Analysis, *, is_virtual: bool) -> Finding:
    worst = min(own, key=_headroom)
    shared: dict[str, Any] = {
        "rows": [worst.row, *(one.row for one in own if one is not worst)],
        "components": list(dict.fromkeys(one.component for one in own)),
        "worst": worst,
        "limit": worst.limit,
    }
    if is_virtual:
        return SlowVirtualLink(**shared)
    return BelowKnownGood(**shared, causes=causes_of(worst.row, context))


def _headroom(one: Rating) -> float:
    limit = one.limit.value if one.limit else 1
    return speed(one.row) * (1 / limit if one.row.better == "higher" else limit)


def _without_reference(context: Analysis) -> Iterator[NoReference]:
    """The GPUs whose own speeds have no known-good value. Their host links may have one."""
    on_gpus = (one for one in ratings(context) if one.on.gpu and one.on.gpu.name)
    by_model = grouped(on_gpus, lambda one: (one.row.configuration, one.on.model))
    for (system, model), own in by_model.items():
        part = own[0].on.part
        if not (part and part.speeds):
            candidates = [] if part else [one.name for one in context.catalogue.candidates(model)]
            yield NoReference(
                system=system, model=model, candidates=candidates, is_known=bool(part)
            )


def checks(context: Evaluation) -> Iterator[Check]:
    found: dict[tuple[str, Any, Any, bool], dict[Component, None]] = {}
    limited = {_speed_name(one) for one in ratings(context) if one.limit and one.on.part}
    for one in ratings(context):
        if not one.limit and one.on.model == one.row.system:  # the results name no hardware
            continue
        if not one.limit:
            name = _rest_name(one) if _speed_name(one) in limited else _speed_name(one)
            key = name, "reference", "no reference", False
        elif one.is_slow or void_reason(one.row, context.dataset) in (None, "synthetic"):
            # A host link says nothing of the GPU itself, and processors have only their ceilings.
            is_own = one.limit.basis == "reference" and not one.row.has("host_link")
            key = _speed_name(one), one.limit.basis, "checked", is_own or one.on.device == "cpu"
        else:
            continue
        found.setdefault(key, {})[one.component] = None
        if one.limit and one.limit.basis == "design" and one.on.gpu and not one.on.part:
            found.setdefault((key[0], "reference", "no reference", False), {})[one.component] = None
    for (name, basis, outcome, shows_health), components in found.items():
        yield Check(name, basis, list(components), outcome, shows_health)


def _speed_name(one: Rating) -> str:
    row = one.row
    name = _SPEEDS.get(row.metric_info.reference or "", "").format(one.on.device.upper())
    return name or row.definition.short_name or row.benchmark


def _rest_name(one: Rating) -> str:
    """The name of a speed without a limit, where other cases of it have one."""
    name, precision = _speed_name(one), one.row.params.get("precision")
    is_product = precision and one.row.metric_info.reference == "matrix_product"
    return f"{name} in {precision}" if is_product else f"other cases of {name}"


def _range(limit: Limit, unit: str) -> str:
    if limit.healthy is None:
        return ""
    return " to ".join(dict.fromkeys(quantity(end, unit) for end in limit.healthy))


def _shortfall(finding: BelowKnownGood | SlowVirtualLink, context: Evaluation) -> str:
    row, limit = finding.worst.row, finding.limit
    value = ("as little as " if row.better == "higher" else "as much as ") + value_text(row)
    value = value if len(finding.components) > 1 else value_text(row)
    usual = f"a healthy {limit.part} gives {_range(limit, row.unit)}"
    usual = with_detail(usual, range_origin(limit, row))
    if limit.peak:
        usual = f"the peak is {quantity(limit.peak, row.unit)}"
    cap = " under the declared power cap" if limit.power_share < 1 else ""
    return (
        f"{subject(row, PLACEMENT)} gives {value} on {parts_text(finding.components, context)}, "
        f"where {usual} and the limit{cap} is {quantity(limit.value, row.unit)}"
    )


def _data(finding: Rated) -> dict[str, Any]:
    limit = finding.limit
    known = {"healthy": limit.healthy, "peak": limit.peak, "source": limit.source}
    return {"value": finding.worst.row.value, "limit": limit.value, "part": limit.part, **known}


@describe.register
def _describe_below_known_good(finding: BelowKnownGood, context: Evaluation) -> Text:
    return Text(
        f"{capital(_shortfall(finding, context))}.",
        explanation(finding.causes) if finding.causes else "",
        data=_data(finding) | {"causes": cause_names(finding.causes)},
    )


@diagnose.register
def _diagnose_below_known_good(symptom: BelowKnownGood, context: Evaluation) -> Diagnosis:
    return diagnosis_of(symptom.causes, symptom.worst.component, symptom.worst.row)


@describe.register
def _describe_slow_virtual_link(finding: SlowVirtualLink, context: Evaluation) -> Text:
    return Text(
        f"The virtual machine's host link is slow: {_shortfall(finding, context)}.",
        "That is usually the hypervisor, the placement of its memory or another guest, and not "
        "the card. Ask the provider, or measure again on bare metal.",
        data=_data(finding),
    )


@describe.register
def _describe_no_reference(finding: NoReference, context: Evaluation) -> Text:
    where = f" in {context.name(finding.configurations[0])}" if len(context.all_systems) > 1 else ""
    claim = f"There is no reference for the {finding.model}{where}"
    more = (
        "A fault that all of them share may pass. shakedown known-good makes one from a good run."
    )
    if finding.is_known:
        claim += ", so its speeds were held against its design alone"
    elif len(finding.candidates) > 1:
        more = f"The name fits {listing(finding.candidates)}; give one of those, or the driver's."
    return Text(f"{claim}.", more, data={"model": finding.model, "design": finding.is_known})


def _limits_table(context: Evaluation) -> Table | None:
    limited = (one for one in ratings(context) if one.limit)
    alike = grouped(
        limited,
        lambda one: (one.row.configuration, one.row.benchmark, one.limit, one.row.has("host_link")),
    )
    worst = [min(own, key=_headroom) for own in alike.values()][:_MOST_ROWS]
    records = [
        {
            "System": context.name(one.row.configuration) if context.on_system(one.row) else "",
            "Speed": capital(subject(one.row, PLACEMENT)),
            "Held against": (one.limit.borrowed_from or one.limit.part)
            if one.limit.healthy
            else "Design",
            "Healthy": _range(one.limit, one.row.unit),
            "Limit": _limit_text(one.limit, one.row.unit),
            "Slowest": value_text(one.row),
        }
        for one in worst
        if one.limit
    ]
    caption = "The slowest device against each limit."
    if sources := {one.limit.source for one in worst if one.limit and one.limit.healthy}:
        origins = sorted({name.split("@")[0] for own in sources for name in own.split("; ")})
        caption += f" Healthy values are from {listing(origins, 12)}."
    return table(caption, records, [one.row for one in worst], "Healthy") if records else None


def _limit_text(limit: Limit, unit: str) -> str:
    share = f" ({percent(limit.value / limit.peak)} of peak)" if limit.peak else ""
    return quantity(limit.value, unit) + share


def section_blocks(context: Evaluation) -> list[Block]:
    limits = _limits_table(context)
    return [*([limits] if limits else []), *context.prose(context.found(NoReference))]


TOPIC = Topic(
    8,
    analyze,
    section=TopicSection("known-good", "Known-good values", section_blocks),
    checks=checks,
)
