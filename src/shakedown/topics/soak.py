"""The soak: each node's failures, availability and drift, and whether it ran for its whole time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import grouped, in_order, value_of
from shakedown.analysis.evidence import can_show_fault, is_smoke_size
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import clipped, counted, digits, duration, joined, with_detail
from shakedown.document.blocks import Block, Text, table
from shakedown.model import MetricQuantity
from shakedown.model.dataset import Dataset, Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, NotTested, Symptom, diagnose, parts_text

_LEAST_AVAILABILITY = 99  # per cent, as is the next
_MOST_DRIFT = 5
_MAX_ROWS = 16


@dataclass(frozen=True)
class Soaked:
    """The soak of one node, or of the collectives."""

    values: dict[MetricQuantity | None, Result]

    @property
    def row(self) -> Result:
        return self.values["soak_time"]

    @property
    def planned_seconds(self) -> float:
        return float(self.row.resolved.get("seconds") or 0)

    def value(self, quantity: MetricQuantity, otherwise: float = 0) -> float:
        return value_of(self.values[quantity]) if quantity in self.values else otherwise

    def part(self, gpu_key: str = "") -> Component:
        """The node, or the GPU that this key of `resolved` names."""
        whole = (
            component_of(self.row)
            if self.row.host
            else Component(self.row.configuration, (), "network")
        )
        gpu = self.row.resolved.get(gpu_key)
        return whole if gpu is None else replace(whole, kind="gpu", ids=(gpu,))


@dataclass(frozen=True, kw_only=True)
class SoakFinding(Finding):
    urgency = 8
    priority = 105
    soaked: list[Soaked]


@dataclass(frozen=True, kw_only=True)
class SoakSummary(SoakFinding):
    kind: str = "soak"


@dataclass(frozen=True, kw_only=True)
class SoakFailures(Symptom, SoakFinding):
    kind: str = "soak-failures"


@dataclass(frozen=True, kw_only=True)
class SoakOutage(Symptom, SoakFinding):
    kind: str = "soak-availability"


@dataclass(frozen=True, kw_only=True)
class SoakDrift(Symptom, SoakFinding):
    kind: str = "soak-drift"


@dataclass(frozen=True, kw_only=True)
class SoakUnfinished(NotTested, SoakFinding):
    kind: str = "soak-unfinished"


@computed_once
def soaks(context: Analysis) -> list[list[Soaked]]:
    """Each system's soak at each size."""
    every = _soaked(context.dataset.results)
    return [*grouped(every, lambda s: (s.row.configuration, s.row.params.get("size"))).values()]


def _soaked(rows: list[Result]) -> list[Soaked]:
    soaked = (r for r in rows if "soak" in r.definition.topics and r.status == "ok")
    cases = grouped(soaked, lambda row: (row.run, row.case_id)).values()
    every = (Soaked({row.quantity: row for row in own}) for own in cases)
    return [each for each in every if "soak_time" in each.values]


def _uncleared(dataset: Dataset) -> Iterator[Soaked]:
    """Replaced soaks that no later one as long answers for. After a failure that takes a retest."""
    every = _soaked([row for row in dataset.history if not row.excluded])
    current = {row.key for row in dataset.results}

    def clears(later: Soaked, earlier: Soaked) -> bool:
        row, run = earlier.row, dataset.runs[later.row.run]
        is_repeated = later.row.key in current and later.value("errors")  # and is named instead
        is_whole = "unfinished" not in later.row.resolved
        is_as_long = is_whole and later.planned_seconds >= earlier.planned_seconds
        is_repaired = run.retest and (
            not row.host or row.host in dataset.attendance[row.configuration].retested(run)
        )
        answers = is_repeated or (is_as_long and (is_repaired or not earlier.value("errors")))
        return bool(answers) and dataset.ages[run.id] > dataset.ages[row.run]

    for own in grouped(every, lambda each: (each.row.configuration, each.row.host)).values():
        replaced = (each for each in own if each.row.key not in current)
        yield from (each for each in replaced if not any(clears(other, each) for other in own))


def analyze(context: Analysis) -> Iterator[Finding]:
    for each in _uncleared(context.dataset):
        yield from _symptoms(each, context)
    for soak in soaks(context):
        if nodes := [each for each in soak if each.row.host]:
            yield SoakSummary(rows=[each.row for each in nodes], severity="notable", soaked=soak)
        for each in soak:
            yield from _symptoms(each, context)
        for why, own in grouped(soak, lambda each: each.row.resolved.get("unfinished")).items():
            if why:
                parts, rows = [each.part() for each in own], [each.row for each in own]
                yield SoakUnfinished(rows=rows, components=parts, soaked=own)


def _symptoms(each: Soaked, context: Analysis) -> Iterator[Finding]:
    values = each.values
    if each.value("errors"):
        part = each.part("failed_gpu")
        yield SoakFailures(rows=[values["errors"]], components=[part], soaked=[each])
    elif each.value("availability", 100) < _LEAST_AVAILABILITY and "outage" in each.row.resolved:
        yield SoakOutage(rows=[values["availability"]], components=[each.part()], soaked=[each])
    if each.value("drift") > _MOST_DRIFT and can_show_fault(values["drift"], context.dataset):
        part = each.part("drifted_gpu")
        yield SoakDrift(rows=[values["drift"]], components=[part], soaked=[each])


def checks(context: Evaluation) -> Iterator[Check]:
    for soak in soaks(context):
        whole = (each for each in soak if each.row.host and "unfinished" not in each.row.resolved)
        nodes = [each for each in whole if not is_smoke_size(each.row, context.dataset)]
        yield Check("soak", "shape", [each.part() for each in nodes])
        yield Check("drift", "shape", [each.part() for each in nodes if "drift" in each.values])


def _subject(finding: SoakFailures | SoakOutage | SoakDrift, context: Evaluation) -> str:
    is_node = finding.soaked[0].row.host
    return parts_text(finding.components, context) if is_node else "the whole machine"


def _text(
    finding: SoakFinding, context: Evaluation, claim: str, more: str = "", **data: object
) -> Text:
    opening = f"In the soak{context.on(finding.soaked[0].row)}"
    return Text(claim, more, opening=opening, opening_again="", data=data)


@describe.register
def _describe_summary(finding: SoakSummary, context: Evaluation) -> Text:
    nodes = [each for each in finding.soaked if each.row.host]
    seconds = max(each.value("soak_time") for each in nodes)
    failures = sum(each.value("errors") for each in finding.soaked)
    lowest = min(each.value("availability") for each in nodes)
    is_whole = not any("unfinished" in each.row.resolved for each in finding.soaked)
    ran = f"{counted(len(nodes), 'node')} ran {nodes[0].row.resolved.get('mix')}"
    time = duration(seconds) + ("" if is_whole else " of an unfinished soak")
    failed = counted(failures, "failure") if failures else "no failure"
    least = availability_text(lowest)
    claim = f"{ran} for {time}, with {failed} and an availability of at least {least}."
    drifts = [each.value("drift") for each in nodes if "drift" in each.values]
    more = "" if any(drifts) else "No node's speed drifted."
    if len(drifts) < len(nodes):
        more = f"{counted(len(nodes) - len(drifts), 'node')} had too few rounds to judge drift."
    data = {"seconds": seconds, "failures": failures, "availability": lowest, "whole": is_whole}
    return _text(finding, context, claim, more, **data)


@describe.register
def _describe_failures(finding: SoakFailures, context: Evaluation) -> Text:
    [each] = finding.soaked
    facts, count = each.row.resolved, each.value("errors")
    when = str(facts.get("failed_at", ""))[:16].replace("T", " ")
    first = clipped(str(facts.get("first_failure")), 300).rstrip(".")
    which = joined("the first" if count > 1 else "", when and f"at about {when} UTC")
    failures = counted(count, "failure") + ("" if each.row.host else " that no node was found for")
    claim = f"{_subject(finding, context)} had {with_detail(failures, which)}: {first}."
    more = f"See {facts['log']}." if "log" in facts else ""
    if each.row.host:
        available = availability_text(each.value("availability"))
        more = f"The node was available {available} of the time. {more}"
    return _text(finding, context, claim, more.strip(), failures=count)


@describe.register
def _describe_outage(finding: SoakOutage, context: Evaluation) -> Text:
    [each] = finding.soaked
    share = each.value("availability")
    claim = (
        f"{_subject(finding, context)} was available only {availability_text(share)} of the time."
    )
    return _text(
        finding, context, claim, f"It was {each.row.resolved['outage']}.", availability=share
    )


@describe.register
def _describe_drift(finding: SoakDrift, context: Evaluation) -> Text:
    [each] = finding.soaked
    work = each.row.resolved.get("drift_in")
    lost = f"lost {digits(each.value('drift'), 2)}% of its speed in {work}"
    claim = f"{_subject(finding, context)} {lost}, after it had warmed up."
    return _text(finding, context, claim, drift=each.value("drift"))


@describe.register
def _describe_unfinished(finding: SoakUnfinished, context: Evaluation) -> Text:
    nodes = [part for part in finding.components if part.hosts]
    who = parts_text(nodes, context) if nodes else "the whole machine"
    why = clipped(str(finding.rows[0].resolved["unfinished"]), 300).rstrip(".")
    return Text(f"The soak of {who} is not whole: {why}.")


def availability_text(percent: float) -> str:
    """A percentage that is rounded down, so that only a node that never failed shows 100%."""
    return f"{digits(int(percent * 100) / 100, 4)}%"


@diagnose.register(SoakFailures)
@diagnose.register(SoakOutage)
def _diagnose_failures(symptom: SoakFinding, context: Evaluation) -> Diagnosis:
    if not symptom.soaked[0].row.host:
        return Diagnosis(
            "A link or a switch that fails now and then, since no node failed by itself.",
            "Read the launch's log, and the switches' logs from that time.",
            is_guess=True,
        )
    return Diagnosis(
        "A part that fails under long load, usually its memory, power supply or cooling.",
        "Read the kernel's log and the BMC's from that time. Soak it again after the repair.",
        is_guess=True,
    )


@diagnose.register
def _diagnose_drift(symptom: SoakDrift, context: Evaluation) -> Diagnosis:
    cause = "Heat that builds up over hours, or errors that are corrected at a cost in speed."
    action = "Compare its temperatures, clocks and counters with a good node's under load."
    return Diagnosis(cause, action, is_guess=True)


def _trouble(each: Soaked) -> tuple[object, ...]:
    signs = each.value("errors"), -each.value("availability", 100), each.value("drift")
    return *(-sign for sign in signs), -each.value("counter_errors"), in_order(each.row.host)


def _record(each: Soaked) -> dict[str, str]:
    def cell(quantity: MetricQuantity, unit: str = "") -> str:
        return digits(each.value(quantity), 3) + unit if quantity in each.values else "not measured"

    return {
        "Node": each.row.host or "Collectives",
        "Under load": duration(each.value("soak_time")),
        "Availability": availability_text(each.value("availability")) if each.row.host else "",
        "Failures": cell("errors"),
        "Drift": cell("drift", "%"),
        "Counter errors": cell("counter_errors") if each.row.host else "",
    }


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    for soak in (soak for soak in soaks(context) if soak[0].row.benchmark == benchmark):
        shown = sorted(soak, key=_trouble)[:_MAX_ROWS]
        which = "Each node" if len(shown) == len(soak) else "The most troubled nodes"
        rows = [row for each in shown for row in each.values.values()]
        caption = f"{which} in the soak{context.on(soak[0].row)}."
        blocks.append(table(caption, list(map(_record, shown)), rows, "Under load"))
    return blocks


TOPIC = Topic(28, analyze, benchmark_blocks, checks=checks)
