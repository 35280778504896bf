"""From criteria and a delivery to a verdict on each criterion."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from shakedown.acceptance.checks import WORST_FIRST, Verdict
from shakedown.acceptance.criteria import Criteria, Criterion
from shakedown.acceptance.delivery import Delivery, fleets
from shakedown.acceptance.facts import (
    Evidence,
    Observation,
    counters,
    coverage,
    errors,
    health,
    inventory,
)
from shakedown.acceptance.filters import listed_nodes
from shakedown.acceptance.limits import Limit
from shakedown.acceptance.quorum import Outcome, Tally, tallied
from shakedown.acceptance.requirements import Requirement
from shakedown.acceptance.results import CriterionResult
from shakedown.acceptance.speeds import judge_results
from shakedown.analysis.components import Component
from shakedown.core.errors import InputError
from shakedown.core.hostlists import abbreviated
from shakedown.document.results import void_text
from shakedown.model.dataset import Result

_OBSERVERS = {
    "inventory": inventory.observe,
    "counters": counters.observe,
    "errors": errors.observe,
    "coverage": coverage.observe,
    "health": health.observe,
}


@dataclass(frozen=True)
class AcceptanceResult:
    criteria: Criteria
    delivery: Delivery
    results: list[CriterionResult]

    @cached_property
    def several_systems(self) -> bool:
        systems = {row.configuration for result in self.results for row in result.rows}
        return len(systems | {node.system for result in self.results for node in result.nodes}) > 1

    @property
    def verdict(self) -> Verdict:
        return min((result.verdict for result in self.results), key=WORST_FIRST.index)


def judge(criteria: Criteria, delivery: Delivery, source: object) -> AcceptanceResult:
    """`source` names the criteria's file, should a unit not fit its metric."""
    results = []
    for number, criterion in enumerate(criteria.clauses, 1):
        try:
            if asked := criterion.requirement:
                result = _judge_machine(number, criterion, asked, delivery)
            else:
                result = judge_results(number, criterion, delivery)
        except InputError as error:
            which = f"clause {number} ({criterion.benchmark} {criterion.metric})"
            raise InputError(f"{source}: {which}: {error}") from None
        results.append(replace(result, tally=_tally(result, delivery)))
    return AcceptanceResult(criteria, delivery, results)


def _judge_machine(
    number: int, criterion: Criterion, asked: Requirement, delivery: Delivery
) -> CriterionResult:
    nodes = delivery.scope(criterion.filters)
    evidence = _OBSERVERS[asked.subject](asked, nodes, delivery) if nodes else Evidence()
    found = [_unless_synthetic(one, delivery) for one in evidence.observations]
    known = (delivery.nodes[node].host for node in nodes)
    if (absent := listed_nodes(criterion.filters, without=known)) and not criterion.quorum:
        found.append(Observation([], "not measured", why=f"no run has seen {abbreviated(absent)}"))
    found = found or [Observation([], "not measured", why="no node is in its scope")]
    found.sort(key=lambda one: WORST_FIRST.index(one.verdict))
    limit = asked.limit or Limit("absolute", None, None, "")
    return CriterionResult(
        number, criterion, limit, nodes=nodes, observations=found, notes=evidence.notes
    )


def _unless_synthetic(one: Observation, delivery: Delivery) -> Observation:
    attendance = delivery.dataset.attendance
    systems = {node.system for node in one.nodes}
    runs = (run for system in systems for run in attendance[system].runs.values())
    if one.verdict == "pass" and any(run.origin == "synthetic" for run in runs):
        return replace(one, verdict="inconclusive", why=void_text("synthetic"))
    return one


def _tally(result: CriterionResult, delivery: Delivery) -> Tally | None:
    """The count of the nodes that pass, in the system that fares worst."""
    if not (quorum := result.criterion.quorum):
        return None
    found = list(outcomes(result, delivery))
    systems = {node.system for ends, _ in found for node in ends}
    nodes = [node for node in delivery.scope(result.criterion.filters) if node.system in systems]
    tallies = (tallied(quorum, fleet, found) for fleet in fleets(nodes))
    return min(tallies, key=lambda tally: WORST_FIRST.index(tally.verdict))


def outcomes(result: CriterionResult, delivery: Delivery) -> Iterator[Outcome]:
    """Each verdict within a clause, with the nodes that it can be laid on."""

    def place(row: Result) -> tuple[Component, ...]:
        """A job on several nodes cannot be laid on one of them."""
        nodes = delivery.nodes_of(row)
        return tuple(nodes) if len(nodes) <= (2 if row.kind == "link" else 1) else ()

    for check in result.checks:
        if check.verdict == "pass":
            yield tuple(delivery.nodes_of(check.row)), "pass"
        else:
            yield place(check.row), check.verdict
    for gap in result.gaps:
        places = [*map(place, gap.rows)]
        places += [(node,) for part in gap.parts for node in delivery.nodes_with(part)]
        yield from ((ends, "not measured") for ends in places or [()])
    for one in result.observations:
        yield tuple(one.nodes) if len(one.nodes) <= 2 else (), one.verdict
