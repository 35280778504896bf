"""The verdict on one criterion, with its evidence."""

from dataclasses import dataclass, field

from shakedown.acceptance.checks import WORST_FIRST, Check, Verdict
from shakedown.acceptance.criteria import Criterion
from shakedown.acceptance.facts import Observation
from shakedown.acceptance.gaps import Gap
from shakedown.acceptance.limits import Limit
from shakedown.acceptance.quorum import Tally
from shakedown.analysis.components import Component
from shakedown.model.dataset import Result


@dataclass(frozen=True)
class CriterionResult:
    number: int
    criterion: Criterion
    limit: Limit
    # Of a clause on a benchmark:
    rows: list[Result] = field(default_factory=list)  # all that match
    checks: list[Check] = field(default_factory=list)  # the worst first
    gaps: list[Gap] = field(default_factory=list)
    # Of a clause on the machine:
    nodes: list[Component] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)  # the worst first
    notes: list[str] = field(default_factory=list)
    tally: Tally | None = None  # if some nodes may miss it

    @property
    def verdict(self) -> Verdict:
        if self.tally:
            return self.tally.verdict
        verdicts: list[Verdict] = [one.verdict for one in self.checks]
        verdicts += [one.verdict for one in self.observations]
        if self.gaps or not verdicts:
            verdicts.append("not measured")
        return min(verdicts, key=WORST_FIRST.index)
