"""The verdict: faulty on any fault, healthy only on enough evidence, and otherwise unknown."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from shakedown.analysis.components import Component, ComponentKind, component_of, on_node
from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.dimensions import grouped, runs_behind
from shakedown.analysis.evidence import disturbance, is_smoke_size, void_reason
from shakedown.health.faults import Fault, faults_of
from shakedown.model import Scalar
from shakedown.model.dataset import Dataset, Result, ResultKey
from shakedown.topics.base import Check, Evaluation, Finding, evaluate
from shakedown.topics.symptoms import Note, NotTested, Symptom
from shakedown.topics.system import DimmPopulation

Verdict = Literal["healthy", "faulty", "unknown"]
_ON_HOST: tuple[ComponentKind, ...] = ("cpu", "memory")


@dataclass(frozen=True)
class Void:
    """Components on which a benchmark gave only speeds that prove nothing."""

    reasons: tuple[str, ...]  # as `void_reason` gives them
    rows: list[Result]
    components: list[Component]


@dataclass(frozen=True)
class Health:
    context: Evaluation
    faults: list[Fault]
    not_tested: list[NotTested]
    void: list[Void]
    unjudged: list[Component]  # no speed of theirs was held against what the part should deliver
    doubts: list[Finding]  # problems that name no component
    checks: list[Check]
    nodes: set[Component]

    @property
    def verdict(self) -> Verdict:
        if self.faults:
            return "faulty"
        gaps = self.not_tested or self.void or self.unjudged or self.doubts
        return "unknown" if gaps or not self.nodes else "healthy"

    @cached_property
    def faulty_nodes(self) -> set[Component]:
        return nodes_of([fault.component for fault in self.faults])

    @cached_property
    def fine_nodes(self) -> set[Component]:
        """The nodes with no fault, no gap and no doubt."""
        gaps = [one for gap in self.not_tested for one in gap.components]
        gaps += [one for void in self.void for one in void.components]
        gaps += [component_of(row) for doubt in self.doubts for row in doubt.rows]
        uneven = [one for one in self.doubts if isinstance(one, DimmPopulation)]
        gaps += [on_node(one.system or "", host) for one in uneven for host in one.hosts]
        doubted = nodes_of([*gaps, *self.unjudged])
        unplaced = {one.system for one in doubted if not one.hosts}
        vague = (one for one in self.doubts if not (one.rows or one in uneven))
        unplaced |= {name for one in vague for name in one.configurations}
        return {
            one for one in self.nodes - self.faulty_nodes - doubted if one.system not in unplaced
        }

    @property
    def notes(self) -> list[Note]:
        """What must be mentioned and changes no verdict, the problems first."""
        return sorted(self.context.found(Note), key=lambda note: note.severity != "problem")

    @property
    def is_in_question(self) -> bool:
        """Whether a report should take it up. Tables that compare systems say nothing of it."""
        runs = self.context.dataset.runs.values()
        is_judged = any(check.basis in ("reference", "counters") for check in self.checks)
        is_measured = any(run.origin != "imported" for run in runs)
        return bool(self.faults or self.not_tested or self.notes) or is_judged or is_measured

    @property
    def is_synthetic(self) -> bool:
        dataset = self.context.dataset
        return any(run.origin == "synthetic" for run in runs_behind(dataset, dataset.results))


def nodes_of(components: list[Component]) -> set[Component]:
    """The nodes that these are part of. A node that the results do not name has no host."""
    places = {(one.system, one.hosts) for one in components}
    named = {Component(system, (host,)) for system, hosts in places for host in hosts}
    return named | {Component(system, ()) for system, hosts in places if not hosts}


def health_of(dataset: Dataset, options: AnalysisOptions | None = None) -> Health:
    """The health of the systems, without the old results of a lost device."""
    return _assess(evaluate(dataset.latest(strict=True), options))


def assess(context: Evaluation) -> Health:
    """As `health_of`, from a report's evaluation, which may have such results."""
    strict = context.dataset.latest(strict=True)
    if _result_keys(strict) != _result_keys(context.dataset):
        context = evaluate(strict, context.options, context.read_traces)
    return _assess(context)


def _result_keys(dataset: Dataset) -> set[tuple[ResultKey, bool]]:
    return {(row.key, row.is_outdated) for row in dataset.results}


def _assess(context: Evaluation) -> Health:
    tested = grouped(context.all_headlines, lambda row: _placed(component_of(row), context))
    failed = (row for row in context.dataset.results if row.status in ("failed", "invalid"))
    tried = {_placed(component_of(row), context) for row in failed if not row.excluded}
    gpus = _gpus(context, [*tested, *tried])
    checks = [
        replace(check, components=[_placed(one, context) for one in check.components])
        for topic in context.by_topic
        for check in (topic.checks(context) if topic.checks else ())
        if check.components
    ]
    problems = [one for one in context.findings if one.severity == "problem"]
    symptoms = [one for one in problems if isinstance(one, Symptom) and one.components]
    shown = ((_placed(one, context), symptom) for symptom in symptoms for one in symptom.components)
    faults = faults_of(shown, gpus)
    not_tested = [one for one in context.found(NotTested) if not one.is_expected]
    named = [*gpus, *(one for gap in not_tested for one in gap.components)]
    nodes = nodes_of([*named, *(fault.component for fault in faults)])
    with_hosts = {one.system for one in nodes if one.hosts}
    nodes = {one for one in nodes if one.hosts or one.system not in with_hosts}
    void = list(_void(tested, context))
    doubts = _doubts(problems, [*symptoms, *not_tested], context.dataset)
    # A report on memory modules finds no fault in an uneven fitting, but may not call it fine.
    doubts += [
        one
        for one in context.found(DimmPopulation)
        if one.population.balance == "unbalanced" and one.severity != "problem"
    ]
    absent = (one for gap in not_tested for one in gap.components)
    accounted = {*absent, *(one for own in void for one in own.components)}
    accounted |= {fault.component for fault in faults}
    unjudged = list(_unjudged({one: gpus[one] for one in gpus if one in nodes}, checks, accounted))
    return Health(context, faults, not_tested, void, unjudged, doubts, checks, nodes)


def _doubts(problems: list[Finding], named: list[Finding], dataset: Dataset) -> list[Finding]:
    """The problems that no fault or gap explains, and that no void result raises."""
    explained = {row.key[:2] for one in named for row in one.rows}
    explained |= {row.key[:2] for row in dataset.results if disturbance(row)}
    known = set(map(id, named))
    return [
        one
        for one in problems
        if one.casts_doubt
        and id(one) not in known
        and not (one.rows and all(row.key[:2] in explained for row in one.rows))
    ]


def _placed(component: Component, context: Evaluation) -> Component:
    """The component, with the only node and the only GPU named where its result left them out."""
    machines = context.systems.get(component.system, [])
    if len(machines) != 1:
        return component
    [machine] = machines
    if not component.hosts and machine.host and component.kind not in ("network", "storage"):
        component = replace(component, hosts=(machine.host,))
    is_lone = len(machine.gpus) == 1 and component.hosts in ((), (machine.host,))
    if component.kind == "gpu" and is_lone and not component.ids:
        component = replace(component, ids=(machine.gpus[0].index,))
    return component


def _gpus(context: Evaluation, tested: list[Component]) -> dict[Component, set[Scalar]]:
    """Each node that was described or measured, with its GPUs."""
    gpus: dict[Component, set[Scalar]] = {
        node: set() for node in sorted(nodes_of(tested), key=repr)
    }
    for system, machines in context.systems.items():
        for machine in machines:
            node = on_node(system, machine.host)
            gpus.setdefault(node, set()).update(gpu.index for gpu in machine.gpus)
    for one in tested:
        if one.kind in ("gpu", "gpu-links"):
            gpus[Component(one.system, one.hosts)].update(one.ids)
    return gpus


def _void(tested: dict[Component, list[Result]], context: Evaluation) -> Iterator[Void]:
    dataset = context.dataset
    by_reasons: dict[tuple[str, ...], dict[Component, list[Result]]] = defaultdict(dict)
    for component, rows in tested.items():
        sized = [row for row in rows if not is_smoke_size(row, dataset)]
        for own in grouped(sized or rows, lambda row: row.benchmark).values():
            reasons = {void_reason(row, dataset) for row in own}
            if reasons.isdisjoint({None, "synthetic"}) and not own[0].shares_device:
                # The smoke size hides a disturbance from `void_reason`, and both need a remedy.
                both = filter(None, [void_reason(own[0], dataset), disturbance(own[0])])
                by_reasons[tuple(dict.fromkeys(both))].setdefault(component, []).extend(own)
    for why, voided in by_reasons.items():
        yield Void(why, [row for rows in voided.values() for row in rows], list(voided))


def _unjudged(
    gpus: dict[Component, set[Scalar]], checks: list[Check], accounted: set[Component]
) -> Iterator[Component]:
    """The GPUs, and the nodes without any, that no check shows to be healthy."""
    done = accounted | {one for check in checks if check.shows_health for one in check.components}
    for node, indices in gpus.items():
        kinds: tuple[ComponentKind, ...] = ("gpu",) if indices else ("gpu", *_ON_HOST)
        if done.isdisjoint([node, *(replace(node, kind=kind) for kind in kinds)]):
            parts = [replace(node, kind="gpu", ids=(index,)) for index in indices] or [node]
            yield from (one for one in parts if one not in done)
