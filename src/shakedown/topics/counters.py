"""What the hardware's own counters, states and diagnostics say is wrong with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from shakedown.analysis.components import Component, component_of, hosts_of
from shakedown.analysis.counter_rules import (
    HARDWARE_XIDS,
    RULES,
    Breach,
    Fleet,
    fails_hardware,
)
from shakedown.analysis.dimensions import cases_of, grouped
from shakedown.analysis.part_records import PartRecord, latest_diagnostics, part_records
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import clipped, counted, listing
from shakedown.document.blocks import Text
from shakedown.document.counters import words_of
from shakedown.document.results import name_of
from shakedown.machine.readings import Diagnostic
from shakedown.model import FLAGS, THROTTLING_FLAGS
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, parts_text


@dataclass(frozen=True, kw_only=True)
class BadReading(Symptom):
    """Parts that break one rule, whose name is the kind."""

    is_cause = True
    urgency = 5
    breaches: list[Breach]  # by component


@dataclass(frozen=True, kw_only=True)
class Throttled(Symptom):
    """Parts that slowed down while they were measured. The kind is the results' flag."""

    is_cause = True
    urgency = 6


@dataclass(frozen=True, kw_only=True)
class FailedDiagnostic(Symptom):
    kind: str = "diagnostic-failed"
    is_cause = True
    urgency = 7
    test: str
    message: str


@dataclass(frozen=True, kw_only=True)
class OtherDiagnostics(Finding):
    """DCGM's verdicts of one status that show no fault of the hardware."""

    kind: str = "diagnostic"
    verdicts: list[tuple[Component, Diagnostic]]


@dataclass(frozen=True, kw_only=True)
class OtherXids(Finding):
    kind: str = "other-xids"
    xids: list[int]
    components: list[Component]


@computed_once
def _records(context: Analysis) -> dict[str, list[PartRecord]]:
    return grouped(part_records(context.dataset), lambda record: record.component.system)


def analyze(context: Analysis) -> Iterator[Finding]:
    for system, records in _records(context).items():
        yield from _bad_readings(system, records, Fleet(records, context.catalogue))
        yield from _other_xids(system, records)
    yield from _throttled(context)
    verdicts = latest_diagnostics(context.dataset)
    for system, own in grouped(verdicts, lambda pair: pair[0].system).items():
        yield from _diagnostics(system, own)


def _bad_readings(system: str, records: list[PartRecord], fleet: Fleet) -> Iterator[Finding]:
    by_kind = grouped(records, lambda record: record.component.kind)
    for rule in RULES:
        breaches = {
            _blamed(record.component, rule.name): breach
            for record in by_kind.get(rule.part, [])
            if (breach := rule.breach(record, fleet))
        }
        # Nodes that read alike share a finding, whose words are then true of each.
        nodes = grouped(breaches, lambda part: part.hosts).values()
        for alike in grouped(nodes, partial(_readings_of, breaches)).values():
            own = {part: breaches[part] for parts in alike for part in parts}
            yield BadReading(
                kind=rule.name, system=system, components=[*own], breaches=[*own.values()]
            )


def _readings_of(breaches: dict[Component, Breach], parts: list[Component]) -> frozenset[Breach]:
    return frozenset(breaches[part] for part in parts)


def _blamed(part: Component, rule: str) -> Component:
    if rule == "fabric-manager":
        return replace(part, kind="gpu-links", ids=())
    return replace(part, kind="gpu-links") if "nvlink" in rule else part


def _other_xids(system: str, records: list[PartRecord]) -> Iterator[Finding]:
    found = [
        (record.component, int(name[4:]))
        for record in records
        for _, reading in record.rises
        for name in reading.rises
        if name.startswith("xid_") and int(name[4:]) not in HARDWARE_XIDS
    ]
    if found:
        components, xids = (list(dict.fromkeys(column)) for column in zip(*found, strict=True))
        yield OtherXids(system=system, components=components, xids=sorted(xids))


def _throttled(context: Analysis) -> Iterator[Finding]:
    seen = defaultdict(set)
    for record in (record for own in _records(context).values() for record in own):
        for run, reading in record.rises:
            if "throttled_samples" in reading.rises:
                seen[run, *record.component.hosts].add(record.component)
    watched = {
        (run, machine.host)
        for run, machines in context.dataset.machines.items()
        for machine in machines
        if any("throttled_samples" in reading.values for reading in machine.readings)
    }

    def parts(row: Result, flag: str) -> list[Component]:
        """The throttled parts. A flag is of a whole launch, and the readings tell which GPUs."""
        used = component_of(row)
        if used.kind in ("cpu", "memory"):
            return [replace(used, kind="cpu")]
        gpus = [gpu for host in used.hosts for gpu in seen.get((row.run, host), ())]
        gpus = [gpu for gpu in gpus if not used.ids or gpu.ids[0] in used.ids]
        if gpus or used.kind == "network":
            return gpus
        if flag == "thermal-throttle" and (row.run, *used.hosts) in watched:
            return [replace(used, kind="cpu", ids=())]
        return [replace(used, kind="gpu", ids=used.ids if len(used.ids) == 1 else ())]

    flagged = [row for row in context.dataset.results if row.flags and not row.excluded]
    for flag in THROTTLING_FLAGS:
        found = [
            (row, parts(row, flag)) for row in cases_of([r for r in flagged if flag in r.flags])
        ]
        for system, own in grouped(found, lambda pair: pair[0].configuration).items():
            blamed = {part for _, parts_ in own for part in parts_}
            named = {(part.hosts, part.kind) for part in blamed if part.ids}
            components = [p for p in blamed if p.ids or (p.hosts, p.kind) not in named]
            if components:
                cases = {(row.run, row.case_id) for row, parts_ in own if parts_}
                rows = [row for row in flagged if (row.run, row.case_id) in cases]
                components.sort(key=repr)
                yield Throttled(kind=flag, system=system, rows=rows, components=components)


def _diagnostics(system: str, verdicts: list[tuple[Component, Diagnostic]]) -> Iterator[Finding]:
    failed = {(part.hosts, verdict.test) for part, verdict in verdicts if verdict.status == "fail"}
    verdicts = [
        (p, v) for p, v in verdicts if v.status == "fail" or (p.hosts, v.test) not in failed
    ]
    faults = [pair for pair in verdicts if fails_hardware(pair[1])]
    others = [pair for pair in verdicts if not fails_hardware(pair[1])]
    alike = grouped(faults, lambda pair: (pair[1].test, pair[1].message))
    for (test, message), own in alike.items():
        parts = list(dict.fromkeys(part for part, _ in own))
        yield FailedDiagnostic(system=system, components=parts, test=test, message=message)
    for status, own in grouped(others, lambda pair: pair[1].status).items():
        is_notable = status in ("fail", "warn")
        yield OtherDiagnostics(
            system=system, severity="notable" if is_notable else "detail", verdicts=own
        )


def checks(context: Evaluation) -> Iterator[Check]:
    for system, records in _records(context).items():
        by_kind = grouped(records, lambda record: record.component.kind)
        for (name, kind), rules in grouped(RULES, lambda rule: (rule.check, rule.part)).items():
            read, unread = Check(name, "counters", []), Check(name, "counters", [], "not readable")
            for record in by_kind.get(kind, []):
                is_read = any(rule.is_readable(record) for rule in rules)
                (read if is_read else unread).components.append(record.component)
            yield from (check for check in (read, unread) if check.components)
        with_edac = {record.component.hosts for record in by_kind.get("memory", [])}
        probed = [(node.host,) for node in context.systems.get(system, []) if node.is_probed]
        blind = [Component(system, hosts, "memory") for hosts in probed if hosts not in with_edac]
        if blind:
            yield Check("EDAC", "counters", blind, "not readable")
    for part, verdict in latest_diagnostics(context.dataset):
        if verdict.status != "skip":
            yield Check(f"DCGM's {verdict.test} test", "counters", [part])


def _span(numbers: Iterable[int]) -> str:
    ordered = sorted(numbers)
    return " to ".join(dict.fromkeys(f"{end:,}" for end in (ordered[0], ordered[-1])))


def _text(
    parts: list[Component], context: Evaluation, claim: str, more: str = "", **data: object
) -> Text:
    named = [{"hosts": [*part.hosts], "kind": part.kind, "ids": [*part.ids]} for part in parts]
    data = {"hosts": hosts_of(parts), "parts": named, **data}
    return Text(claim, more, f"On {parts_text(parts, context)}", "There too", data=data)


def reading_text(finding: BadReading, during: str) -> str:
    """What the parts read. `during` names the runs in which their counters rose."""
    breaches = finding.breaches
    return words_of(finding.kind).evidence.format(
        found=_span(breach.found for breach in breaches),
        expected=_span(breach.expected for breach in breaches),
        when=f"during {during}" if any(one.run for one in breaches) else "since the last reset",
    )


@describe.register
def _describe_bad_reading(finding: BadReading, context: Evaluation) -> Text:
    breaches = finding.breaches
    runs = list(dict.fromkeys(breach.run for breach in breaches if breach.run))
    claim = reading_text(finding, f"run {listing(runs, 2)}")
    found = [breach.found for breach in breaches]
    step = diagnose(finding, context).next_step
    return _text(finding.components, context, f"{claim}.", step, found=found, runs=runs)


@describe.register
def _describe_throttled(finding: Throttled, context: Evaluation) -> Text:
    names = listing(dict.fromkeys(map(name_of, finding.rows)), 4)
    claim = f"{FLAGS[finding.kind]} while {names} ran."
    return _text(finding.components, context, claim, words_of(finding.kind).action)


@describe.register
def _describe_failed_diagnostic(finding: FailedDiagnostic, context: Evaluation) -> Text:
    said = _quoted([finding.message])
    claim = f"DCGM's {finding.test} test failed{said}."
    return _text(finding.components, context, claim, test=finding.test, status="fail")


@describe.register
def _describe_other_diagnostics(finding: OtherDiagnostics, context: Evaluation) -> Text:
    parts, verdicts = zip(*finding.verdicts, strict=True)
    status, tests = verdicts[0].status, list(dict.fromkeys(verdict.test for verdict in verdicts))
    verb = {"pass": "passed", "fail": "failed", "warn": "warned in", "skip": "skipped"}[status]
    said = _quoted(verdict.message for verdict in verdicts)
    claim = f"DCGM's diagnostic {verb} {counted(len(tests), 'test')} ({listing(tests, 30)}){said}."
    more = "That is about the software's set-up, not the hardware." if status == "fail" else ""
    return _text([*dict.fromkeys(parts)], context, claim, more, tests=tests, status=status)


def _quoted(messages: Iterable[str]) -> str:
    first = next(filter(None, messages), "")
    return f": “{clipped(first, 300).rstrip('.')}”" if first else ""


@describe.register
def _describe_other_xids(finding: OtherXids, context: Evaluation) -> Text:
    claim = f"the driver reported Xid {listing(finding.xids)}."
    more = "By themselves these show no fault of the hardware: programs cause most of them."
    return _text(finding.components, context, claim, more, xids=finding.xids)


@diagnose.register(BadReading)
@diagnose.register(Throttled)
@diagnose.register(FailedDiagnostic)
def _diagnose(symptom: Symptom, context: Evaluation) -> Diagnosis:
    words = words_of(symptom.kind)
    return Diagnosis(words.cause, words.action, usage=words.usage)


TOPIC = Topic(2, analyze, checks=checks)
