"""Is this machine healthy? The verdict of `shakedown health`, with its reasons."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.dimensions import grouped, speed
from shakedown.answers.base import MAX_SCORES, Answer, AnswerKind
from shakedown.arguments.base import Argument, Assessment, Score, severity, worst_first
from shakedown.arguments.checked import (
    against_healthy,
    is_about_health,
    left_out,
    only_fault_matters,
)
from shakedown.arguments.measures import Measure, measures
from shakedown.arguments.naming import this_machine
from shakedown.arguments.node_grid import node_grid
from shakedown.arguments.node_states import NodeStates, node_states
from shakedown.arguments.rate_words import precision_name
from shakedown.arguments.scores import is_in_range, limit_of, score_of, share_of_peak, status_of
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.core.wording import capital, listing, percent
from shakedown.document.blocks import Figure
from shakedown.health.explanation import Explanation
from shakedown.health.verdict import Health
from shakedown.topics.rollcall import Dated, Retired

_GAPS = ("not-tested", "failed-tests", "no-proof", "no-reference")  # the gravest first
_COUNTED = {"fault": "faulty", "weak": "weak", "unknown": "not judged", "good": "passed"}
_PLAIN = {
    Subject.GPU_MEMORY: "GPU memory",
    Subject.GPU_ARITHMETIC: "matrix products",
    Subject.CPU_MEMORY: "main memory",
    Subject.CPU_ARITHMETIC: "CPU arithmetic",
    Subject.NETWORK: "network links",
}


def answer(assessment: Assessment) -> Answer:
    health = assessment.health
    faults, doubts = assessment.made_by("faults")[:1], open_points(assessment)
    said = [*faults, *doubts][:2]
    weak = [one for one in weak_points(assessment) if one not in doubts]
    sentences = [_verdict(health), *(one.summary for one in said)]
    if health.verdict == "unknown" and not said:
        sentences.append(_doubt(health))
    if len(sentences) + bool(weak) < 3 and (delivered := _delivered(node_states(assessment))):
        sentences.append(delivered)
    others = weak or [one for one in assessment.made_by("uniformity") if one.summary]
    added = others[: 3 - len(sentences)]
    advice = [one.advice for one in [*faults, *doubts, *weak] if one.advice]
    return Answer(
        sentences=[*sentences, *(one.summary for one in added)],
        scores=scores(assessment),
        chart=chart(assessment),
        recommendations=list(dict.fromkeys(_recommendations(advice, assessment))),
        caveat=caveat(health),
        states=tuple(one.name for one in [*said, *added]),
    )


def weak_points(assessment: Assessment) -> list[Argument]:
    """What is below par, and is not a fault told again."""
    return [
        one
        for one in worst_first(assessment.arguments)
        if one.status == "weak" and one.summary
        if all(score.status != "fault" for score in one.scores)
    ]


def open_points(assessment: Assessment) -> list[Argument]:
    """The arguments on what keeps some part from being called healthy."""
    health, named = assessment.health, {one.name: one for one in assessment.arguments}
    if health.verdict == "healthy":
        return []
    doubted = {one.kind for one in health.doubts}
    of_doubts = [
        one
        for one in worst_first(assessment.arguments)
        if one.name not in _GAPS and one.status != "fault"
        if any(each.severity == "problem" and each.kind in doubted for each in one.covers)
    ]
    found = [*(named[name] for name in _GAPS if name in named), *of_doubts]
    return [one for one in found if one.summary]


def _verdict(health: Health) -> str:
    machine, total = this_machine(health), len(health.nodes)
    if not total:
        return "The machine's health is unknown, because no test gave a result."
    if health.verdict == "healthy":
        clean = "it failed no check" if total == 1 else "no node failed a check"
        is_plain = not any(note.severity == "problem" for note in health.notes)
        return f"{capital(machine)} is healthy" + (f": {clean}." if is_plain else ".")
    tally = f": {Explanation(health).states()}" if total > 1 else ""
    if health.verdict == "faulty":
        if total > 1 and health.faulty_nodes.isdisjoint(health.nodes):
            tally = ": what its nodes share is faulty"
        return f"{capital(machine)} is not healthy{tally}."
    return f"The health of {machine} is unknown{tally if health.fine_nodes else ''}."


def _doubt(health: Health) -> str:
    if any(one.kind == "unfinished" for one in health.doubts):
        return "The tests had not finished."
    return "Some tests were disturbed or cut short, and the appendix says which."


def _delivered(states: NodeStates) -> str:
    """The main speeds that are sound, on the median device."""
    health, context, clauses = states.health, states.health.context, []
    for subject, own in grouped(measures(context), lambda one: one.subject).items():
        is_sound = all(
            status_of(one.worst, context) == "good" for one in own if _is_judged(one, health)
        )
        first = next((one for one in own if _is_judged(one, health)), None)
        share = first and share_of_peak(first.median, context)
        is_sound &= all(states.of(node, subject).status != "fault" for node in states.nodes)
        if subject in _PLAIN and first and share and is_sound:
            precision = first.median.params.get("precision")
            within = f" in {precision_name(precision)}" if precision else ""
            clauses.append((_PLAIN[subject] + within, percent(share)))
    if not clauses or len(context.all_systems) > 1:
        return ""
    (name, of_peak), *others = clauses[:3]
    reach = "reach" if name.partition(" in ")[0].endswith("s") else "reaches"
    parts = [f"{name} {reach} {of_peak} of peak", *(f"{name} {share}" for name, share in others)]
    opening = "Its" if health.verdict == "healthy" else "Otherwise its"
    limits = (limit_of(one.median, context) for one in measures(context))
    is_capped = any(limit and limit.power_share < 1 for limit in limits)
    verdict = "is normal"
    if is_capped:
        verdict = "passes under the declared power cap"
    elif low := below_healthy(health):
        verdict = f"passes, though healthy parts usually give more in {listing(low)}"
    return f"{opening} {listing(parts)}, which {verdict}."


def below_healthy(health: Health) -> list[str]:
    """The subjects whose main speed passes, though its median is under the healthy range."""
    context, low = health.context, []
    judged = (one for one in measures(context) if _is_judged(one, health))
    for subject, own in grouped(judged, lambda one: one.subject).items():
        limit = limit_of(own[0].median, context)
        passes = all(status_of(one.worst, context) == "good" for one in own)
        is_low = limit and limit.power_share == 1 and not is_in_range(own[0].median, limit)
        if subject in _PLAIN and passes and is_low:
            low.append(_PLAIN[subject])
    return low


def _is_judged(one: Measure, health: Health) -> bool:
    return status_of(one.worst, health.context) != "unknown"


def _recommendations(advice: list[str], assessment: Assessment) -> Iterator[str]:
    health, states = assessment.health, node_states(assessment)
    if health.verdict == "healthy":
        yield f"Put the {'machine' if len(health.nodes) == 1 else 'nodes'} into service."
    yield from advice
    if health.verdict == "unknown" and not advice:
        yield "Run the tests again, undisturbed and to their end."
    is_local = health.faulty_nodes <= health.nodes  # and not in a file system that all use
    if health.verdict != "healthy" and is_local and (fine := len(health.fine_nodes)):
        passed = f"{fine:,} nodes" if fine > 1 else "node"
        yield f"The {passed} that passed can take work meanwhile."
    if health.verdict == "healthy" and Subject.ENDURANCE not in states.subjects:
        yield "Before accepting new hardware, also test it under hours of load."


def chart(assessment: Assessment) -> Figure | None:
    return node_grid(assessment) or against_healthy(assessment.health.context)


def caveat(health: Health) -> str:
    notes = {type(note) for note in health.notes}
    clauses = {
        "some results date from an earlier run": Dated in notes,
        "returned nodes are not counted": Retired in notes,
        left_out(health): left_out(health),
    }
    return "; ".join(clause for clause, holds in clauses.items() if holds)


def scores(assessment: Assessment) -> list[Score]:
    """One row for each subject before any has two, and those in trouble before the others."""
    states = node_states(assessment)
    rows = [
        (turn + (score.verdict == "No reference"), score)
        for subject in states.subjects
        for turn, score in enumerate(_scores_of(subject, assessment))
    ]
    health = assessment.health
    total, doubted = len(health.nodes), len(health.nodes - health.fine_nodes - health.faulty_nodes)
    if doubted and total > 1:
        result = f"{len(health.fine_nodes):,} of {total:,}"
        row = Score("Nodes shown to be healthy", result, status="unknown")
        rows.insert(0, (0, replace(row, verdict=f"{doubted:,} not judged")))
    kept = sorted(rows, key=lambda pair: (pair[0] > 0, _rank(pair[1]), pair[0]))[:MAX_SCORES]
    chosen = {id(score) for _, score in kept}
    return [score for _, score in rows if id(score) in chosen]


def _scores_of(subject: Subject, assessment: Assessment) -> list[Score]:
    """The worst first. Where no speed shows how the nodes fared, a count of them does."""
    context, states = assessment.health.context, node_states(assessment)
    found = (one for one in measures(context) if one.subject is subject)
    own = sorted((score_of(one.label(context), one.rows, context) for one in found), key=_gravity)
    argued = [
        score
        for one in assessment.arguments
        for score in one.scores
        if score.rows and score.status != "neutral" and subject_of(score.rows[0]) is subject
    ]
    argued.sort(key=_rank)
    # The body's own rows come first, so that page 1 quotes one value for one speed.
    if argued and len(states.nodes) == 1 and all(_rank(argued[0]) <= _rank(one) for one in own):
        own = argued
    by_nodes = _by_nodes(subject, states)
    is_worse = _rank(by_nodes) < min([severity("good"), *map(_rank, own)])
    if by_nodes.status == "unknown" and own and len(states.nodes) > 1:
        return own  # one row counts the nodes that are not judged
    is_of_all = all(states.of(node, subject).status == "good" for node in states.health.fine_nodes)
    return (
        [by_nodes, *own]
        if is_worse or (by_nodes.status == "good" and is_of_all and not own)
        else own
    )


def _gravity(score: Score) -> tuple[int, float]:
    speeds = [speed(row) for row in score.rows]
    return _rank(score), min(speeds) / max(speeds) if score.status == "fault" else 1


def _rank(score: Score) -> int:
    """By status, but a speed without a reference comes last."""
    return severity("neutral" if score.verdict == "No reference" else score.status)


def _by_nodes(subject: Subject, states: NodeStates) -> Score:
    """A subject that no one speed stands for, by how its nodes fared."""
    own = [states.of(node, subject) for node in states.nodes]
    worst = min(own, key=lambda state: severity(state.status))
    name = capital(subject.value)
    if subject is Subject.HARDWARE and worst.status == "good":
        name = _what_passed(states.health)
    score = Score(name, worst.note, status=worst.status)
    if len(own) == 1 or worst.status == "neutral":
        return score
    count = Counter(state.status for state in own)[worst.status]
    return replace(score, result=f"{count:,} of {len(own):,} nodes {_COUNTED[worst.status]}")


def _what_passed(health: Health) -> str:
    """The checks of the hardware, without any that could not be made."""
    done = {one.basis for one in health.checks if one.outcome == "checked"}
    counters = "readable counters" if left_out(health) else "error counters"
    parts = {"parts as designed": "design" in done, counters: "counters" in done}
    return capital(listing(name for name, is_done in parts.items() if is_done) or "checks")


def fit(assessment: Assessment) -> float:
    return 1 if only_fault_matters(assessment) else 0.6 * is_about_health(assessment)


KIND = AnswerKind("Is this machine healthy?", answer, fit)
