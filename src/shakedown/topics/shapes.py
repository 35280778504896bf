"""Shapes of results that mean trouble on any hardware, without peers or a reference."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.ceilings import is_coherent
from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import (
    ENDS,
    MESSAGE_SIZE,
    Tagged,
    group_by_all_except,
    grouped,
    is_peer_capable,
    joins_gpus,
    key_without,
    median_by,
    names_in,
    number,
    speed,
    value_of,
)
from shakedown.analysis.evidence import (
    LARGE_MESSAGE,
    can_show_fault,
    has_small_messages,
    launches_disagree,
    ran_alone,
)
from shakedown.analysis.scaling import Series
from shakedown.analysis.shared import Analysis
from shakedown.analysis.topology import path_between
from shakedown.core.wording import capital, counted, percent, size, times
from shakedown.document.blocks import Severity, Text
from shakedown.document.results import name_of, quantity, setting, subject, value_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import (
    Diagnosis,
    NotTested,
    Symptom,
    diagnose,
    diagnosis_of,
    sound_findings,
)

_COLLAPSED = 0.5  # of a sweep's peak
_COLLAPSED_OR_CACHED = 0.2  # the same, where messages may have stayed in one node's caches
_CLEARLY_SLOWER = 0.8
_LOPSIDED = 0.75  # one direction over the other
_SATURATING_SHARE = 0.25  # of the ceiling on one GPU, below which a problem is too small to split
_DIRECTION, _STAGING = Tagged("host_link"), Tagged("through_host")
Contrast = tuple[Result, Result]  # a result, and the one that it should at least equal


@dataclass(frozen=True, kw_only=True)
class Shape(Symptom):
    """One shape in one benchmark on one component. Its first rows are the worst example."""

    urgency = 30
    count: int  # of the cases that show it


@dataclass(frozen=True, kw_only=True)
class NoThroughput(Shape):
    kind: str = "zero"


@dataclass(frozen=True, kw_only=True)
class Collapse(Shape):
    kind: str = "collapse"


@dataclass(frozen=True, kw_only=True)
class Disagreement(Shape):
    kind: str = "launches-disagree"


@dataclass(frozen=True, kw_only=True)
class NegativeScaling(Shape):
    kind: str = "negative-scaling"


@dataclass(frozen=True, kw_only=True)
class DirectSlower(Shape):
    kind: str = "direct-slower"
    is_cause = True


@dataclass(frozen=True, kw_only=True)
class Lopsided(Finding):
    """One direction of the host link far below the other, which some processors have by design."""

    kind: str = "direction-gap"
    severity: Severity = "notable"
    priority = 170


@dataclass(frozen=True, kw_only=True)
class LoneRanks(NotTested):
    kind: str = "lone-ranks"
    urgency = 30


def analyze(context: Analysis) -> Iterator[Finding]:
    dataset = context.dataset
    rates = [r for r in context.headlines if r.better == "higher" and can_show_fault(r, dataset)]
    large = [row for row in rates if not (has_small_messages(row) or row.has("below_peak"))]
    for rows in grouped(_zeros(context), _subject).values():
        yield NoThroughput(rows=rows, components=_components(rows), count=len(rows))
    unsteady = (row for row in context.all_headlines if launches_disagree(row, dataset))
    for rows in grouped(unsteady, _subject).values():
        rows.sort(key=lambda row: min(row.launch_values) / max(row.launch_values))
        blamed = (row for row in rows if not _shares_cores(row, context))
        yield Disagreement(rows=rows, components=_components(blamed), count=len(rows))
    yield from _shapes(Collapse, _collapses(large))
    yield from _shapes(DirectSlower, _direct_slower(large, context))
    doubled = (series for series in context.scaling if _should_double(series, context))
    yield from _shapes(NegativeScaling, ((one.rows[1], one.rows[0]) for one in doubled))
    for pairs in grouped(_lopsided(rates, context), lambda pair: pair[0].configuration).values():
        slow, fast = median_by(pairs, _ratio)
        yield Lopsided(rows=[slow, fast])
    alone = (row for row in dataset.primary if row.status == "ok" and ran_alone(row))
    for rows in grouped(alone, lambda row: (row.configuration, row.benchmark)).values():
        lone = [replace(one, kind="network", ids=()) for one in _components(rows)]
        yield LoneRanks(rows=rows, components=lone)


def _subject(row: Result) -> Hashable:
    """What one finding is about: a benchmark on one component, or on one matrix's links."""
    if row.kind == "link":
        return row.benchmark, row.configuration, joins_gpus(row) and row.host
    return row.benchmark, component_of(row)


def _components(rows: Iterable[Result]) -> list[Component]:
    return list(dict.fromkeys(map(component_of, rows)))


def _ratio(pair: Contrast) -> float:
    return speed(pair[0]) / speed(pair[1])


def _shapes(
    kind: type[Collapse | DirectSlower | NegativeScaling], contrasts: Iterable[Contrast]
) -> Iterator[Shape]:
    for pairs in grouped(contrasts, lambda pair: _subject(pair[0])).values():
        pairs.sort(key=_ratio)
        components = _components(pair[0] for pair in pairs)
        if kind is NegativeScaling:  # which does not show what part of the node is to blame
            components = [replace(one, kind="node", ids=()) for one in components]
        yield kind(
            rows=[r for pair in pairs for r in pair], components=components, count=len(pairs)
        )


def _zeros(context: Analysis) -> Iterator[Result]:
    """The rates of zero, but not those that a program rounds to it at a tiny message."""
    for row in context.dataset.of_kind("performance", "link", "copy"):
        if row.value == 0 and row.has_direction and row.better == "higher" and "/" in row.unit:
            is_headline = row.metric in (row.definition.headlines or [row.metric])
            is_local = row.kind == "link" and row.ends[0] == row.ends[1]
            if is_headline and not (is_local or has_small_messages(row) or ran_alone(row)):
                yield row


def _shares_cores(row: Result, context: Analysis) -> bool:
    machine = context.machine(row)
    return bool(machine and machine.virtual and row.settings.get("device") == "cpu")


def _collapses(large: list[Result]) -> Iterator[Contrast]:
    """Sweeps over the message size that end far below their peak."""
    swept = (r for r in large if number(r, MESSAGE_SIZE) and not r.metric_info.own_message_size)
    for rows in group_by_all_except((r for r in swept if not r.has("on_device")), [MESSAGE_SIZE]):
        last = max(rows, key=lambda row: number(row, MESSAGE_SIZE) or LARGE_MESSAGE)
        is_uncached = last.ceiling_kind in ("bus", "peer", "transfer")
        is_uncached |= (number(last, "nodes") or 1) > 1 or last.kind == "link"
        pair = last, max(rows, key=speed)
        if _ratio(pair) < (_COLLAPSED if is_uncached else _COLLAPSED_OR_CACHED):
            yield pair


def _direct_slower(large: list[Result], context: Analysis) -> Iterator[Contrast]:
    """Direct copies slower than staged ones. Between sockets that can be normal."""
    copies = [row for row in large if joins_gpus(row) and row.ends[0] != row.ends[1]]
    staged = {key_without(row, [_STAGING]): row for row in copies if row.has("through_host")}
    direct = (row for row in copies if not row.has("through_host") and is_peer_capable(row))
    for rows in group_by_all_except(direct, ENDS) if staged else []:
        pairs = [
            (row, other) for row in rows if (other := staged.get(key_without(row, [_STAGING])))
        ]
        slower = [pair for pair in pairs if _ratio(pair) < _CLEARLY_SLOWER]
        machine = context.machine(rows[0])
        if machine and machine.links:
            yield from (pair for pair in slower if path_between(machine, *pair[0].ends) != "SYS")
        elif len(slower) >= 0.75 * len(pairs):
            yield from slower


def _should_double(series: Series, context: Analysis) -> bool:
    """Whether a second GPU slowed work that is large enough to gain from one."""
    first, second = series.points[:2]
    if (series.axis, first.count, second.count) != ("gpus", 1, 2) or series.spread:
        return False
    if (second.speedup.high or 1.05 * second.speedup.value) >= 1 - context.margin:
        return False
    if not all(can_show_fault(point.row, context.dataset) for point in (first, second)):
        return False
    if ceiling := context.ceiling(context.bounded(first.row)):
        return value_of(context.bounded(first.row)) >= _SATURATING_SHARE * ceiling.value
    # An application may well be slower on two GPUs, by its halos or by how it was set up.
    return series.weak or bool(first.row.ceiling_kind)


def _lopsided(rates: list[Result], context: Analysis) -> Iterator[Contrast]:
    transfers = [r for r in rates if r.has("host_link") and r.kind == "performance"]
    transfers = [row for row in transfers if not has_small_messages(row)]
    transfers = [row for row in transfers if not row.has("below_peak")] or transfers
    for rows in group_by_all_except(transfers, [_DIRECTION, MESSAGE_SIZE, "core"]):
        directions = grouped(rows, lambda row: row.params.get(names_in(row, [_DIRECTION])[0]))
        peaks = sorted((max(own, key=speed) for own in directions.values()), key=speed)
        machine, is_one_way = context.machine(rows[0]), not any(r.has("both_ways") for r in rows)
        is_pcie = not (machine and any(is_coherent(machine, gpu) for gpu in machine.gpus))
        if is_pcie and is_one_way and _ratio((peaks[0], peaks[-1])) < _LOPSIDED:
            yield peaks[0], peaks[-1]


def checks(context: Evaluation) -> Iterator[Check]:
    rows = [row for row in context.all_headlines if can_show_fault(row, context.dataset)]
    yield Check("agreement of launches", "shape", _components(row for row in rows if row.n > 1))
    swept = (row for sweep in context.sweeps if sweep.has_message_size for row in sweep.rows[-1:])
    judged = (row for row in swept if can_show_fault(row, context.dataset))
    yield Check(
        "large messages", "shape", _components(r for r in judged if not has_small_messages(r))
    )


def _what(row: Result, context: Evaluation, *without: str) -> str:
    hosts = component_of(row).hosts
    where = f" on {' and '.join(hosts)}" if 0 < len(hosts) <= 2 and row.kind != "link" else ""
    return subject(row, without) + where + context.on(row)


def _text(finding: Shape, context: Evaluation, claim: str, **data: object) -> Text:
    others = f" ({counted(finding.count - 1, 'more case')} like it)" if finding.count > 1 else ""
    diagnosis = diagnose(finding, context)
    more = f"{diagnosis.hedged_cause} {diagnosis.action}"
    return Text(f"{capital(claim)}{others}.", more, data=data)


@describe.register
def _describe_zero(finding: NoThroughput, context: Evaluation) -> Text:
    row = finding.rows[0]
    return _text(finding, context, f"{_what(row, context)} gives {value_text(row)}")


@describe.register
def _describe_collapse(finding: Collapse, context: Evaluation) -> Text:
    last, peak = finding.rows[:2]
    high, low = (f"{value_text(r)} at {size(number(r, MESSAGE_SIZE) or 0)}" for r in (peak, last))
    claim = f"{_what(last, context, MESSAGE_SIZE)} falls from {high} to {low}"
    return _text(finding, context, claim, peak=peak.value, last=last.value)


@describe.register
def _describe_disagreement(finding: Disagreement, context: Evaluation) -> Text:
    # The few worst, since none of these cases is quoted anywhere else.
    def launches(row: Result) -> str:
        high, low = max(row.launch_values), min(row.launch_values)
        apart = f" {times(high / low)}" if low > 0 else ""
        values = f"{quantity(high, row.unit)} and {quantity(low, row.unit)}"
        return f"those of {_what(row, context)} differ{apart}, between {values}"

    shown = finding.rows[:3]
    claim = f"launches disagree, so they have no one value: {'; '.join(map(launches, shown))}"
    rest = replace(finding, count=finding.count - len(shown) + 1)
    return _text(rest, context, claim, launches=shown[0].launch_values)


@describe.register
def _describe_negative_scaling(finding: NegativeScaling, context: Evaluation) -> Text:
    two, one = finding.rows[:2]
    claim = (
        f"{_what(two, context, 'gpus', 'ranks')} is slower on two GPUs than on one: "
        f"{value_text(two)} against {value_text(one)}"
    )
    return _text(finding, context, claim, ratio=_ratio((two, one)))


@describe.register
def _describe_direct_slower(finding: DirectSlower, context: Evaluation) -> Text:
    direct, staged = median_by(zip(finding.rows[::2], finding.rows[1::2], strict=True), _ratio)
    ratio = _ratio((direct, staged))
    where = (f" in {direct.host}" if direct.host else "") + context.on(direct)
    claim = (
        f"direct copies between GPUs{where} run at {ratio:.2f} of the speed of copies staged "
        f"through the host: {value_text(direct)} against {value_text(staged)}"
    )
    return _text(finding, context, claim, ratio=ratio)


@describe.register
def _describe_lopsided(finding: Lopsided, context: Evaluation) -> Text:
    slow, fast = finding.rows
    gap = 1 - _ratio((slow, fast))
    return Text(
        f"{setting(slow, _DIRECTION)} is {percent(gap)} below {setting(fast, _DIRECTION)}: "
        f"{value_text(slow)} against {value_text(fast)}.",
        "A PCIe link is as fast both ways, so the host is the limit: its processor, the IOMMU, "
        "relaxed ordering or the placement of its memory.",
        opening=f"In {_what(slow, context, _DIRECTION, MESSAGE_SIZE)}",
        data={"gap": gap},
    )


@describe.register
def _describe_lone_ranks(finding: LoneRanks, context: Evaluation) -> Text:
    first = finding.rows[0]
    return Text(
        "each process ran alone, so nothing was communicated.",
        "Build the program with MPI, and start it with a launcher whose PMI matches that MPI.",
        opening=f"In {name_of(first)}{context.on(first)}",
    )


_DIAGNOSES: dict[type[Shape], Diagnosis] = {
    NoThroughput: Diagnosis(
        "The device did no work: it has hung or dropped off its bus.",
        "Read the kernel log for Xid or link errors, restart the node, and test it again.",
    ),
    NegativeScaling: Diagnosis(
        "Scaling alone shows no cause: it may be a slow second GPU, their link or the binding.",
        "Test each GPU alone, and the copies between them.",
        is_guess=True,
    ),
    DirectSlower: Diagnosis(
        "Peer traffic is probably redirected through the root complex, by ACS or the IOMMU.",
        "Check ACSCtl in lspci -vv, and turn ACS off or set the IOMMU to pass-through.",
    ),
}
_UNSTEADY = Diagnosis(
    "Something changed between launches: a link's speed, a clock, or other load on the host.",
    "Repeat the case on an idle host, while logging the link's state and the clocks.",
    is_guess=True,
)
_OTHER_SET_UP = Diagnosis(
    "Something changed between launches: a link's speed, a clock, placement or the set-up.",
    "Repeat the case while logging the link's state and the clocks. Import logs of different "
    "set-ups under different labels.",
    is_guess=True,
)
_CONGESTED = Diagnosis(
    "Sustained traffic is being lost and sent again, through link errors or congestion.",
    "Read the ports' error and pause counters at both ends while the largest size runs.",
    is_guess=True,
)


@diagnose.register
def _diagnose_shape(symptom: Shape, context: Evaluation) -> Diagnosis:
    if isinstance(symptom, Disagreement):
        is_imported = context.dataset.runs[symptom.rows[0].run].origin == "imported"
        return _OTHER_SET_UP if is_imported else _UNSTEADY
    if known := _DIAGNOSES.get(type(symptom)):
        return known
    component = symptom.components[0]
    if isinstance(symptom, Collapse) and component.kind == "network":
        return _CONGESTED
    return diagnosis_of([], component, symptom.rows[0])


TOPIC = Topic(15, analyze, partial(sound_findings, (Lopsided, Disagreement)), checks=checks)
