"""Clauses on the machine itself: one module for each subject."""

from dataclasses import dataclass, field

from shakedown.acceptance.checks import Verdict
from shakedown.acceptance.delivery import Delivery
from shakedown.acceptance.limits import Limit
from shakedown.analysis.components import Component


@dataclass(frozen=True)
class Observation:
    nodes: list[Component]  # none, if it is about the machine as a whole
    verdict: Verdict
    found: str = ""  # short enough for a table's cell
    why: str = ""  # of one that does not pass


@dataclass(frozen=True)
class Evidence:
    observations: list[Observation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def against(limit: Limit | None, value: float) -> Verdict:
    assert limit, "a count, a size and a rate have one"
    is_beyond = value < (limit.low or 0) or (limit.high is not None and value > limit.high)
    return "fail" if is_beyond else "pass"


def unseen(node: Component, delivery: Delivery, otherwise: str) -> Observation:
    history = delivery.nodes[node]
    why = f"it was found {history.gone_because}" if history.is_gone else otherwise
    return Observation([node], "not measured", why=why)
