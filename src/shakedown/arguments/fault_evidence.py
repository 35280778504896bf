"""What shows each fault: its slow results beside sound ones, and the hardware's own readings."""

from dataclasses import dataclass
from functools import singledispatch

from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import grouped, speed, value_of
from shakedown.arguments.base import Assessment
from shakedown.arguments.fault_kinds import SLOW, FaultKind, kind_of
from shakedown.arguments.naming import names_of
from shakedown.arguments.scores import blamed_rows, limit_of
from shakedown.arguments.subjects import subject_of
from shakedown.core.wording import capital, counted, digits, duration, listing, with_detail
from shakedown.document.ranges import range_origin
from shakedown.document.results import name_of
from shakedown.health.explanation import Explanation
from shakedown.health.faults import Fault
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.counters import BadReading, FailedDiagnostic, reading_text
from shakedown.topics.culprits import Culprit
from shakedown.topics.link_faults import SlowEnd, SlowLink
from shakedown.topics.outliers import Outlier
from shakedown.topics.ports import SlowPorts
from shakedown.topics.references import BelowKnownGood
from shakedown.topics.rollcall import FailedPart
from shakedown.topics.site_checks import FailedCheck, check_name
from shakedown.topics.soak import SoakDrift, SoakFailures
from shakedown.topics.symptoms import Diagnosis, Symptom

_LIKE_PARTS = "the median of like parts"
_LIKE_LINKS = "the median of like links"
LIMIT = "the limit for a sound part"


@dataclass(frozen=True)
class Lag:
    """A slow result, and the value that it should have had."""

    row: Result
    usual: float
    of: str  # what that value is, such as "the median of like parts"
    is_best: bool = False  # of the links of a node that are all slow

    @property
    def share(self) -> float:
        value = value_of(self.row)
        return value / self.usual if self.row.better == "higher" else self.usual / value


@dataclass(frozen=True)
class Diagnosed:
    fault: Fault
    kind: FaultKind
    symptom: Symptom  # that gave the diagnosis
    diagnosis: Diagnosis
    lags: list[Lag]  # one for each subject: those that its kind explains, then the worst

    @property
    def part(self) -> Component:
        return self.fault.component

    @property
    def lead(self) -> Symptom:
        return self.fault.evidence[0]

    @property
    def is_explained(self) -> bool:
        """Whether a reading of the hardware accounts for its slow result."""
        return bool(self.lags) and subject_of(self.lags[0].row) in self.kind.slows


class BlamedRows:
    """Each symptom's results by node, since one symptom may be of hundreds of faults."""

    def __init__(self) -> None:
        self._by_symptom: dict[int, dict[str, list[tuple[Component, Result]]]] = {}

    def of(self, symptom: Symptom, part: Component) -> list[Result]:
        if id(symptom) not in self._by_symptom:
            on_host = self._by_symptom[id(symptom)] = {}
            for row in blamed_rows(symptom):
                used = component_of(row)
                for host in used.hosts or [""]:
                    on_host.setdefault(host, []).append((used, row))
        on_host = self._by_symptom[id(symptom)]
        hosts = [*part.hosts, ""] if part.hosts else list(on_host)
        has_gpus = part.kind in ("gpu", "gpu-links") and part.ids
        found = {
            row.key: row
            for host in hosts
            for used, row in on_host.get(host, ())
            if not (has_gpus and used.ids and set(used.ids).isdisjoint(part.ids))
        }
        return list(found.values())


def diagnosed(assessment: Assessment) -> list[Diagnosed]:
    """The faults of the verdict on health, the gravest first."""
    health, blamed, found = assessment.health, BlamedRows(), []
    words = Explanation(health)
    for fault in health.faults:
        kind = kind_of(fault.evidence[0].kind)
        lags = [
            lag
            # Several faults may share an effect, which is then no measure of one of them.
            for symptom in (fault.symptoms if kind is SLOW else fault.evidence)
            if (lag := _lag(symptom, blamed.of(symptom, fault.component), health.context))
            and lag.usual > 0
        ]
        lags = _one_a_subject(lags)
        lags.sort(key=lambda lag: (subject_of(lag.row) not in kind.slows, lag.share))
        found.append(Diagnosed(fault, kind, *words.diagnosis(fault), lags))
    return sorted(found, key=lambda one: (one.lead.urgency, one.lags[0].share if one.lags else 1))


def _one_a_subject(lags: list[Lag]) -> list[Lag]:
    """The slowest result of each, against its peers where it has any."""
    chosen, lags = [], [lag for lag in lags if lag.of != LIMIT] or lags
    for own in grouped(lags, lambda lag: subject_of(lag.row)).values():
        with_peers = [lag for lag in own if lag.of in (_LIKE_PARTS, _LIKE_LINKS)]
        chosen.append(min(with_peers or own, key=lambda lag: lag.share))
    return chosen


def _lag(symptom: Symptom, rows: list[Result], context: Evaluation) -> Lag | None:
    if not (rows := [row for row in rows if row.value and row.value > 0]):
        return None
    worst = min(rows, key=speed)
    if isinstance(symptom, Outlier):
        return Lag(symptom.rows[0], value_of(symptom.rows[1]), _LIKE_PARTS)
    if isinstance(symptom, SlowEnd):
        best, share = max(symptom.rows, key=speed), 1 - symptom.laggard.shortfall
        if share <= 0:
            return None
        usual = value_of(best) / share ** (1 if best.better == "higher" else -1)
        return Lag(best, usual, _LIKE_LINKS, is_best=True)
    if isinstance(symptom, SlowLink):
        return Lag(worst, symptom.usual, _LIKE_LINKS)
    if isinstance(symptom, SlowPorts):
        worst, usual_speed, limit = symptom.rows[0], symptom.fault.usual, symptom.fault.limit
        # Where every port is slow, they are no measure of each other.
        if usual_speed and not (limit and usual_speed < limit.value):
            return Lag(worst, usual_speed, _LIKE_LINKS)
    elif isinstance(symptom, BelowKnownGood):
        limit = limit_of(worst, context) or symptom.limit
    else:
        return None
    if limit and limit.healthy and limit.power_share == 1:
        is_rate = worst.better == "higher"
        end = limit.healthy[0 if is_rate else 1]
        bound = f"the {'least' if is_rate else 'most'} that a healthy part gives"
        return Lag(worst, end, with_detail(bound, range_origin(limit, worst)))
    return Lag(worst, limit.value, LIMIT) if limit else None


@singledispatch
def plain_evidence(symptom: Symptom, context: Evaluation) -> str:
    """The symptom in a sentence, without the words of any program."""
    return capital(context.text(symptom).summary)


@plain_evidence.register
def _reading(symptom: BadReading, context: Evaluation) -> str:
    return f"On {names_of(symptom.components, context)}, {reading_text(symptom, 'the tests')}."


@plain_evidence.register
def _failure(symptom: FailedPart, context: Evaluation) -> str:
    names = listing(dict.fromkeys(map(name_of, symptom.failure.rows)), 4)
    how = {"crash": "crashed", "hang": "hung", "wrong-answer": "gave a wrong answer"}
    since = ", and passed there later" if symptom.failure.state == "intermittent" else ""
    where = names_of(symptom.components, context)
    return f"On {where}, {names} {how[symptom.failure.kind]}{since}."


@plain_evidence.register
def _diagnostic(symptom: FailedDiagnostic, context: Evaluation) -> str:
    return f"On {names_of(symptom.components, context)}, DCGM's {symptom.test} test failed."


@plain_evidence.register
def _check(symptom: FailedCheck, context: Evaluation) -> str:
    names = listing(dict.fromkeys(f"“{check_name(row)}”" for row in symptom.rows_of_one), 4)
    return f"On {names_of(symptom.components, context)}, {names} did not pass."


@plain_evidence.register
def _soak(symptom: SoakFailures, context: Evaluation) -> str:
    [soaked] = symptom.soaked
    failures = counted(soaked.value("errors"), "failure")
    if not soaked.row.host:
        return f"In the soak, the jobs across all nodes had {failures}, traced to no single node."
    who, time = names_of(symptom.components, context), duration(soaked.value("soak_time"))
    return f"In {time} of the soak, {who} had {failures}."


@plain_evidence.register
def _drift(symptom: SoakDrift, context: Evaluation) -> str:
    who, lost = names_of(symptom.components, context), digits(symptom.soaked[0].value("drift"), 2)
    return f"In the soak, {who} lost {lost}% in speed after warming up."


@plain_evidence.register
def _culprit(symptom: Culprit, context: Evaluation) -> str:
    evidence, used = symptom.traced.evidence, symptom.suspect.launches
    how = "failed or were slow" if symptom.failures else "were slow"
    return (
        f"{capital(context.short_name(evidence.search.benchmark))} was run on smaller groups of "
        f"nodes, and {len(used & evidence.bad):,} of the {len(used):,} that used "
        f"{names_of(symptom.components, context)} {how}."
    )
