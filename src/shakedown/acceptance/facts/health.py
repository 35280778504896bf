"""The verdict of `health` on each node, and whether each part has known-good values."""

from collections.abc import Iterator

from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.facts import Evidence, Observation
from shakedown.acceptance.facts.errors import faults
from shakedown.acceptance.requirements import Requirement
from shakedown.analysis.components import Component
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.known_good import port_gbit
from shakedown.analysis.ratings import Rating, ratings
from shakedown.core.wording import uncapital
from shakedown.health.explanation import Explanation


def observe(asked: Requirement, nodes: list[Component], delivery: Delivery) -> Evidence:
    found = _verdicts(nodes, delivery) if asked.fact == "verdict" else _references(nodes, delivery)
    scope = set(nodes)
    return Evidence([one for one in found if not one.nodes or scope.intersection(one.nodes)])


def _verdicts(nodes: list[Component], delivery: Delivery) -> Iterator[Observation]:
    health, words = delivery.health, Explanation(delivery.health)
    found = [Observation(blamed, "fail", "faulty", text) for blamed, text in faults(delivery)]
    fine = {node for one in health.fine_nodes for node in delivery.nodes_with(one)}
    for gap in (*words.not_tested(), *words.not_judged()):
        why = uncapital(gap.reason).rstrip(".")
        own = delivery.nodes_with(Component(gap.system, tuple(gap.hosts)))
        found += [Observation([n], "inconclusive", "unknown", why) for n in own if n not in fine]
    doubt = uncapital(next(iter(words.doubts()), "health does not find it fine")).rstrip(".")
    named = {node for one in found for node in one.nodes}
    for node in nodes:
        if node in fine:
            found.append(Observation([node], "pass", "healthy"))
        elif node not in named:
            found.append(Observation([node], "inconclusive", "unknown", doubt))
    if health.verdict != "healthy" and all(one.verdict == "pass" for one in found):
        found.append(Observation([], "inconclusive", "unknown", doubt))
    yield from found


def _references(nodes: list[Component], delivery: Delivery) -> Iterator[Observation]:
    """A share of a part's peak shows half speed at best, so it accepts no part."""
    rated = grouped(
        ratings(delivery.health.context), lambda one: (one.row.configuration, _part(one))
    )
    judged: set[Component] = set()
    for (_, part), own in rated.items():
        if part:
            places = {node for one in own for node in delivery.nodes_with(one.component)}
            judged |= places
            if any(one.limit and one.limit.basis == "reference" for one in own):
                yield from (Observation([node], "pass", "all") for node in places)
            else:
                why = f"there is no reference for {part}; shakedown known-good makes one"
                yield from (Observation([node], "inconclusive", "none", why) for node in places)
    why = "it has no speed that could be held against a reference"
    yield from (Observation([n], "inconclusive", "none", why) for n in nodes if n not in judged)


def _part(one: Rating) -> str | None:
    """The part that a speed shows to be sound. A host's processors only feed its GPUs."""
    if one.row.ceiling_kind == "network":
        gbit = port_gbit(one.on.node)
        return f"{gbit:g} Gb/s ports" if gbit else "the network"
    if one.row.has("host_link") or (one.on.device == "cpu" and one.on.node.gpus):
        return None
    return f"the {one.on.model}"
