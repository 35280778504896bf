"""Each node's failed launches and faults. What a retest has replaced is only a note."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.facts import Evidence, Observation, against, unseen
from shakedown.acceptance.requirements import Requirement
from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import cases_of, grouped
from shakedown.analysis.failures import counts_against_machine
from shakedown.analysis.rollcall import is_unfinished
from shakedown.core.wording import clipped, counted, listing
from shakedown.document.components import component_names
from shakedown.document.results import name_of
from shakedown.health.explanation import Explanation
from shakedown.model import HUNG_AT_START
from shakedown.model.dataset import Result
from shakedown.topics.references import Rated
from shakedown.topics.rollcall import Dated
from shakedown.topics.soak import SoakFailures

NOT_SHOWN = "not shown"
Error = tuple[list[Component], str]  # the nodes to blame, and what happened


def observe(asked: Requirement, nodes: list[Component], delivery: Delivery) -> Evidence:
    errors = faults(delivery) if asked.fact == "faults" else _failed_launches(delivery)
    by_place, scope = defaultdict(list), set(nodes)
    for blamed, text in errors:
        if not blamed or scope.intersection(blamed):
            by_place[tuple(blamed)].append(text)
    found = [
        Observation([*place], against(asked.limit, len(own)), f"{len(own):,}", _summary(own))
        for place, own in by_place.items()
    ]
    waiting = (gap for gap in delivery.call.gaps if gap.kind == "unfinished")
    unfinished = (delivery.nodes_with(part) or nodes for gap in waiting for part in gap.components)
    done = delivery.tested.difference(*unfinished)
    unrun = _not_run(delivery) if asked.fact != "faults" else {}
    for node in nodes:
        if node in unrun and not delivery.nodes[node].is_gone:
            found.append(Observation([node], "inconclusive", NOT_SHOWN, _summary(unrun[node])))
        elif node not in done:
            found.append(unseen(node, delivery, "its tests did not run to their end"))
        elif (node,) not in by_place:
            found.append(Observation([node], "pass", "0"))
    return Evidence(found, list(_history(scope, delivery)))


def faults(delivery: Delivery) -> Iterator[Error]:
    for fault in delivery.health.faults:
        words = Explanation(delivery.health).fault(fault)
        yield delivery.nodes_with(fault.component), f"{words.name}: {words.evidence[0].rstrip('.')}"


def _summary(texts: list[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    more = f"; and {counted(len(distinct) - 2, 'other')}" if len(distinct) > 2 else ""
    return "; ".join(distinct[:2]) + more


def _lost(rows: list[Result]) -> list[Result]:
    """One row for each launch that failed. A launch may hold several cases."""
    own = (row for row in rows if row.kind in ("performance", "link") and not row.excluded)
    cases = cases_of([row for row in own if row.status in ("failed", "invalid")])
    launches = grouped(cases, lambda row: (row.run, *row.nodes, tuple(row.evidence) or row.case_id))
    return [same[0] for same in launches.values()]


def _failure_text(row: Result) -> str:
    return f"{name_of(row)}: {clipped(row.reason or 'no reason recorded', 200)}"


def _not_run(delivery: Delivery) -> dict[Component, list[str]]:
    """By node, the launches that their software or set-up kept from testing it."""
    found = defaultdict(list)
    for row in _lost([row for row in delivery.dataset.results if not is_unfinished(row)]):
        if not counts_against_machine(row):
            whole = (node for node in delivery.nodes if node.system == row.configuration)
            for node in delivery.nodes_of(row) or whole:
                found[node].append(f"the test's software or set-up failed in {_failure_text(row)}")
    return found


def _failed_launches(delivery: Delivery) -> Iterator[Error]:
    dataset, call = delivery.dataset, delivery.call
    blamed = {
        row.key[:2]: delivery.nodes_with(failure.component)
        for failure in call.failures
        for row in failure.rows
    }
    for row in _lost([row for row in dataset.results if not is_unfinished(row)]):
        if counts_against_machine(row):
            yield blamed.get(row.key[:2]) or delivery.nodes_of(row), _failure_text(row)
    # A soak keeps no row for a launch, only a count of those that failed.
    for symptom in delivery.health.context.found(SoakFailures):
        [soak], [part] = symptom.soaked, symptom.components
        why = clipped(str(soak.row.resolved.get("first_failure", "no reason recorded")), 200)
        yield from [(delivery.nodes_with(part), f"in the soak, {why}")] * int(soak.value("errors"))
    # A launch that -resume tried again has failed all the same, until another run replaces it.
    resumed = (row for row in dataset.results if dataset.runs[row.run].failed_tries)
    standing = grouped(
        (row for row in resumed if row.status == "ok"), lambda row: (row.run, row.benchmark)
    )
    for (run, benchmark), rows in standing.items():
        system = rows[0].configuration
        places = {(host, len(row.nodes) > 1) for row in rows for host in row.nodes}
        tries = dataset.runs[run].failed_tries  # a start-up that hangs again is among the faults
        for each in (each for each in tries if not each.reason.startswith(HUNG_AT_START)):
            own = {(host, len(each.hosts) > 1) for host in each.hosts}
            tried = replace(rows[0], status=each.status, reason=each.reason)
            if each.benchmark == benchmark and own <= places and counts_against_machine(tried):
                nodes = delivery.nodes_with(Component(system, tuple(each.hosts)))
                yield nodes, f"{name_of(rows[0])}, before -resume: {clipped(each.reason, 200)}"


def _history(scope: set[Component], delivery: Delivery) -> Iterator[str]:
    """Measuring until it passes must leave a mark."""
    past = (row for row in _lost(delivery.dataset.superseded) if not is_unfinished(row))
    for run, rows in grouped(past, lambda row: row.run).items():
        nodes = [node for row in rows for node in delivery.nodes_of(row)]
        if not nodes or scope.intersection(nodes):
            alone = [own[0] for own in map(delivery.nodes_of, rows) if len(own) == 1]
            where = f" on {component_names(alone or nodes)}" if nodes else ""
            names = listing(dict.fromkeys(map(name_of, rows)), 4)
            yield (
                f"{counted(len(rows), 'launch')} of {names} failed{where} in run {run}, "
                "and later results stand in"
            )
    words = Explanation(delivery.health)
    for note, text in zip(delivery.health.notes, words.notes(), strict=True):
        nodes = [node for part in note.components for node in delivery.nodes_with(part)]
        if not isinstance(note, Dated | Rated) and scope.intersection(nodes):
            yield text.rstrip(".")
