"""What the verdict on health rests on, with each speed against its peak and healthy parts."""

from collections.abc import Iterator

from shakedown.analysis.dimensions import value_of
from shakedown.analysis.shared import computed_once
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.measures import Measure, measures
from shakedown.arguments.scores import limit_of, share_of_peak, status_of
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.core.wording import capital, listing, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.results import quantity, setting
from shakedown.health.verdict import Health
from shakedown.topics.base import Evaluation

_OF_A_GPU = Subject.GPU_MEMORY, Subject.GPU_ARITHMETIC, Subject.HOST_LINK, Subject.ENDURANCE
_MOST_BARS = 10
_OF_PARTS = ("triad", "matrix_product", "host_link", "peer", "collective", "network")
_BASES = {
    "reference": "speeds against those of healthy parts",
    "peers": "like devices against each other",
    "design": "parts against their design",
    "counters": "the hardware's own readings",
    "shape": "the steadiness of results",
}


def is_about_health(assessment: Assessment) -> bool:
    """Whether the study asks for a verdict or, if it names no answer, only tests the hardware."""
    options = assessment.options
    if options.answer or options.criteria:
        return options.answer in ("health", "acceptance") or bool(options.criteria)
    if only_fault_matters(assessment):
        return True
    return assessment.health.is_in_question and _tests_only_hardware(assessment.context)


def only_fault_matters(assessment: Assessment) -> bool:
    """Whether it is one system with a fault, of which no study or contract asked anything."""
    context, options = assessment.context, assessment.options
    has_study = any(run.study for run in context.dataset.runs.values())
    is_asked = options.answer or options.criteria or has_study
    return len(context.all_systems) == 1 and not is_asked and bool(assessment.health.faults)


@computed_once
def _tests_only_hardware(context: Evaluation) -> bool:
    rows = {row.benchmark: row for row in context.dataset.primary}.values()
    kinds = [{metric.reference for metric in row.definition.metrics.values()} for row in rows]
    others = (row for row, own in zip(rows, kinds, strict=True) if own.isdisjoint(_OF_PARTS))
    is_broad = len(rows) > 1 and any("triad" in own for own in kinds)
    is_pure = not any(subject_of(row) in (Subject.OTHER, Subject.JOBS) for row in others)
    return len(context.configurations) == 1 and is_broad and is_pure


def arguments(assessment: Assessment) -> Iterator[Argument]:
    health = assessment.health
    if not (is_about_health(assessment) and health.fine_nodes):
        return
    done = {one.basis for one in health.checks if one.outcome == "checked"}
    if not (kinds := [text for basis, text in _BASES.items() if basis in done]):
        return
    evidence = f"The tests checked {listing(kinds)}."
    if left := left_out(health):
        evidence += f" {capital(left)}."
    yield Argument(
        name="checks",
        section="health",
        claim=_claim(health),
        exhibit=None if health.faults else against_healthy(health.context),
        evidence=evidence,
        cause="",
        action="Keep these results, and compare with them after every repair or change of "
        "firmware or driver.",
        status="good" if health.verdict == "healthy" else "neutral",
        weight=0.88,
    )


def _claim(health: Health) -> str:
    total, fine = len(health.nodes), len(health.fine_nodes)
    if health.verdict == "healthy":
        whole = "the machine" if total == 1 else f"any of the {total:,} nodes"
        return f"No check finds a fault in {whole}"
    return f"{fine:,} of the {total:,} nodes {'passes' if fine == 1 else 'pass'} the checks made"


def left_out(health: Health) -> str:
    """A clause on what no check covered."""
    hidden = {one.name for one in health.checks if one.basis == "counters"}
    read = {
        one.name for one in health.checks if (one.basis, one.outcome) == ("counters", "checked")
    }
    if not hidden - read:
        return ""
    return f"{'some of ' if read else ''}the hardware's error counters could not be read"


def _with_direction(one: Measure, context: Evaluation) -> str:
    """A host link's two directions differ, and the scorecard may quote the other."""
    names = [name for name in one.worst.definition.tagged("host_link") if name in one.worst.params]
    return ", ".join([one.label(context), *(setting(one.worst, name) for name in names)])


@computed_once
def against_healthy(context: Evaluation) -> Figure | None:
    """The slowest device in each speed: as a share of its peak or, failing that, of healthy."""
    found = measures(context)
    peaks = ((one, share_of_peak(one.worst, context)) for one in found)
    by_peak = [(one, share) for one, share in peaks if share]
    by_healthy = [(one, own) for one in found if (own := _of_healthy(one, context))]
    is_by_peak = 2 * len(by_peak) > len(by_healthy)
    shares = by_peak if is_by_peak else by_healthy
    if len(shares) < 2:
        return None
    statuses = {id(one): status_of(one.worst, context) for one, _ in shares}
    shares = sorted(shares, key=lambda pair: statuses[id(pair[0])] not in ("fault", "weak"))
    shares = shares[:_MOST_BARS]
    bars = []
    for one, share in shares:
        healthy, status = _of_healthy(one, context), statuses[id(one)]
        bars.append(
            Bar(
                _with_direction(one, context),
                100 * share,
                f"{percent(share)} ({quantity(value_of(one.worst), one.worst.unit, 3)})",
                # Within the bar it would be hidden, and its legend would match nothing.
                limit=100 * share / healthy if healthy and healthy < 1 and is_by_peak else None,
                status="neutral" if status == "unknown" else status,
            )
        )
    whose = "The GPU" if all(one.subject in _OF_A_GPU for one, _ in shares) else "The machine"
    whose = "The slowest device" if any(len(one.rows) > 1 for one, _ in shares) else whose
    of = "peak" if is_by_peak else "the least that healthy parts give"
    chart = Bars(
        f"Share of {of} (%)",
        bars,
        [] if is_by_peak else [Mark(100, "healthy")],
        limit_name="least that healthy parts give",
    )
    (lowest, low), (highest, high) = (end(shares, key=lambda pair: pair[1]) for end in (min, max))
    caption = (
        f"{whose} reaches from {percent(low)} of {of} ({lowest.name}) to {percent(high)} "
        f"({highest.name})."
    )
    return Figure(caption, lambda: chart, [one.worst for one, _ in shares])


def _of_healthy(one: Measure, context: Evaluation) -> float | None:
    limit = limit_of(one.worst, context)
    if not (limit and limit.healthy and limit.healthy[0] > 0 and one.worst.better == "higher"):
        return None
    return value_of(one.worst) / limit.healthy[0]
