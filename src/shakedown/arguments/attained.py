"""What a node attains in each kind of work, beside its peak: the stuff of several arguments."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from shakedown.analysis.causes import Cause, causes_of
from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.dimensions import (
    WHERE,
    best_of_each_device,
    grouped,
    key_without,
    number,
    speed,
    undisturbed,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault, is_own_solve_across_nodes
from shakedown.analysis.known_good import hardware_of
from shakedown.analysis.peaks import peak_of
from shakedown.analysis.shared import computed_once
from shakedown.arguments.base import Score
from shakedown.arguments.scores import faulty_rows, is_in_range, limit_of, score_of, status_of
from shakedown.core.wording import percent
from shakedown.document.charts import Status
from shakedown.model import spelling
from shakedown.model.dataset import Result, ResultKey
from shakedown.topics.base import Evaluation, Finding
from shakedown.topics.ceilings import Bounded, Shortfall, Suspect, lacks_balance, plainest_cases


@dataclass(frozen=True)
class Attained:
    """One case on the median of its like devices."""

    headline: Result
    row: Result  # the metric that the peak bounds
    peak: Ceiling | None
    peers: list[Result]  # the same on each device
    device: str
    status: Status  # never "fault", which the argument on health states
    has_fault: bool  # on any device
    findings: list[Finding]

    @property
    def value(self) -> float:
        return value_of(self.row)

    @property
    def share(self) -> float:
        """Its share of the peak, or 0 if that is unknown."""
        return self.value / self.peak.value if self.peak else 0

    @property
    def precision(self) -> str:
        return str(self.row.settings.get("precision", "fp64"))


def attained(headline: Result, context: Evaluation) -> Attained:
    row = _bounded(headline, context)
    like = _like_devices(context).get(key_without(headline, WHERE), [headline])
    peers = [_bounded(peer, context) for peer in best_of_each_device(undisturbed(like))]
    findings = _findings(context).get(row.key, [])
    status = status_of(row, context)
    if status == "fault" or any(isinstance(one, Shortfall) for one in findings):
        status = "weak"
    peak = peak_of(row, context)
    return Attained(
        headline,
        row,
        peak if peak and peak.value > 0 else None,
        peers,
        hardware_of(row, context).device,
        "neutral" if status == "unknown" else status,
        any(peer.key in faulty_rows(context) for peer in peers),
        findings,
    )


def _bounded(row: Result, context: Evaluation) -> Result:
    """The case's metric that has a ceiling, even in another unit: steps move so many bytes."""
    own = (context.bounded(row), *context.dataset.described_by(row))
    return next((one for one in own if one.ceiling_kind and one.value and one.value > 0), row)


def is_quotable(row: Result, context: Evaluation) -> bool:
    """Whether it is the machine's speed: undisturbed, large enough, and possible."""
    is_suspect = _bounded(row, context).key in _suspects(context)
    return row.kind == "performance" and can_show_fault(row, context.dataset) and not is_suspect


@computed_once
def main_results(context: Evaluation) -> list[Attained]:
    """Each kind of work on its fewest devices, where that can be quoted."""
    plainest = (row for row in plainest_cases(context.best) if not is_own_solve_across_nodes(row))
    rows = (row for row in plainest if is_quotable(row, context))
    found, varied = (attained(row, context) for row in rows), context.options.memory_study
    # Memory that was unbalanced on purpose shows nothing of the machine.
    return [
        one
        for one in found
        if not (one.row.configuration in varied and lacks_balance(one.row, context))
    ]


def one_of_each(found: Iterable[Attained], key: Callable[[Attained], Hashable]) -> list[Attained]:
    """For each system and key the fastest, unless an option made it so: FP8's fast sums."""
    groups = grouped(found, lambda one: (one.row.configuration, one.device, key(one))).values()
    return [max(own, key=lambda one: (_is_usual(one.row), speed(one.row))) for own in groups]


def _is_usual(row: Result) -> bool:
    implied = {name: row.definition.parameter(name).implied for name in row.params}
    return all(usual in (None, spelling(row.params[name])) for name, usual in implied.items())


def reference_result(
    like: Attained, reference: str, context: Evaluation, precision: str | None = None
) -> Attained | None:
    """The triad or the matrix product on one of the same devices."""
    found = (
        one
        for one in main_results(context)
        if one.row.metric_info.reference == reference
        and (one.row.configuration, one.device) == (like.row.configuration, like.device)
        and precision in (None, one.precision)
        and not is_stress_test(one.row)
        and all((number(one.row, name) or 1) == 1 for name in ("gpus", "nodes", "copies"))
    )
    return next(iter(one_of_each(found, lambda _: 0)), None)


def is_stress_test(row: Result) -> bool:
    return any(one.quantity == "sustained_rate" for one in row.definition.metrics.values())


def worst_of(found: Sequence[Attained]) -> Attained:
    """A weak one before the others, and then the one that is furthest from its peak."""
    return min(found, key=lambda one: (one.status != "weak", one.share or 2, speed(one.row)))


def status_of_all(found: Sequence[Attained]) -> Status:
    statuses = {one.status for one in found}
    return "weak" if "weak" in statuses else "good" if statuses == {"good"} else "neutral"


def is_normal(found: Sequence[Attained], context: Evaluation) -> bool:
    """Whether all are what healthy parts give, which needs no cause."""
    return all(one.status == "good" for one in found) and not only_passes(found, context)


def only_passes(found: Sequence[Attained], context: Evaluation) -> bool:
    """Whether one that meets its limit is under the healthy range, with no power cap to blame."""
    limits = ((one.row, limit_of(one.row, context)) for one in found if one.status == "good")
    return any(own and own.power_share == 1 and not is_in_range(row, own) for row, own in limits)


def findings_of(found: Iterable[Attained]) -> list[Finding]:
    return [finding for one in found for finding in one.findings]


def scored(measure: str, one: Attained, context: Evaluation) -> Score:
    score = score_of(measure + context.on_system(one.row), one.peers, context)
    if one.status == "weak" and score.status not in ("fault", "weak"):
        score = replace(score, status="weak", verdict="")
    return replace(score, of_peak=percent(one.share)) if one.peak else score


def known_causes(one: Attained, context: Evaluation) -> list[Cause]:
    return causes_of(one.row, context) if one.status == "weak" else []


@computed_once
def _like_devices(context: Evaluation) -> dict[Hashable, list[Result]]:
    rows = (row for row in context.case_headlines if row.kind == "performance")
    return grouped(rows, lambda row: key_without(row, WHERE))


@computed_once
def _findings(context: Evaluation) -> dict[ResultKey, list[Finding]]:
    by_row = grouped(context.found(Bounded), lambda finding: finding.row.key)
    return {key: [*own] for key, own in by_row.items()}


@computed_once
def _suspects(context: Evaluation) -> set[ResultKey]:
    return {row.key for finding in context.found(Suspect) for row in finding.rows}
