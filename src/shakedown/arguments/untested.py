"""What keeps the verdict from being known: parts not tested, failed tests, speeds without proof."""

from collections import Counter
from collections.abc import Iterator

from shakedown.analysis.components import Component, component_of, on_node
from shakedown.analysis.dimensions import cases_of, grouped
from shakedown.analysis.failures import failure_kind, is_unbuilt, ran_and_failed
from shakedown.analysis.inventory import Shortfall
from shakedown.analysis.rollcall import Gap, is_unfinished
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.checked import is_about_health
from shakedown.arguments.naming import names_of, nodes_text
from shakedown.arguments.subjects import Subject, subject_of
from shakedown.core.wording import capital, counted, listing
from shakedown.document.blocks import table
from shakedown.document.results import name_of, void_remedy, void_text
from shakedown.health.verdict import Health, nodes_of
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding
from shakedown.topics.ports import UntestedPorts
from shakedown.topics.retests import Retested
from shakedown.topics.rollcall import PastFailure, Untested, WentDown
from shakedown.topics.runs import NoResult
from shakedown.topics.symptoms import NotTested

_MOST_SHOWN = 6
_LONGEST_SUMMARY = 120  # characters
_NOT_STARTED = "did not get to run"
_UNBUILT = "could not be installed or built"
REINSTALL = "Have whoever ran the tests mend the installation of their software, and repeat them."
_WHY = {
    "reserved": "reserved for other work",
    "held": "held by the job that started the run",
    "busy": "busy with other work",
    "fewer-gpus": "short of the GPUs that the tests ask for",
    "not-chosen": "outside the run",
    "no-result": "without any result",
    "omitted": "left out of a test that like devices had",
    "gpu-missing": "fewer GPUs found than expected",
    "gpu-problem": "unable to report on GPUs",
    "lone-ranks": "tested by processes that never communicated",
    "scratch-unlike": "on another disk than most nodes use",
    "soak-unfinished": "not under load for the whole soak",
}
_SPEEDS = {
    "GPUs": (Subject.GPU_MEMORY, Subject.GPU_ARITHMETIC),
    "processors": (Subject.CPU_MEMORY, Subject.CPU_ARITHMETIC),
}
_ENDINGS = {"crash": "crashed", "hang": "hung", "wrong-answer": "gave a wrong answer"}


def arguments(assessment: Assessment) -> Iterator[Argument]:
    health, context = assessment.health, assessment.context
    gaps = [one for one in health.not_tested if not _is_of_cases(one)]
    unused = [] if is_about_health(assessment) else list(filter(_is_unused, gaps))
    if unused:
        gaps = [one for one in gaps if not _is_unused(one)]
        yield _unused(unused, health)
    if gaps:
        yield _not_tested(gaps, assessment, is_of_all=not unused)
    if rows := _lost_cases(health):
        yield _failed(rows, assessment)
    if is_about_health(assessment):
        yield from filter(None, [_void(health), _unjudged(health)])
    earlier = [
        one for one in context.findings if isinstance(one, PastFailure | WentDown | Retested)
    ]
    if earlier:
        yield _earlier(earlier, context)


def _is_of_cases(gap: NotTested) -> bool:
    return isinstance(gap, Untested) and bool(gap.rows)


def _is_unused(gap: NotTested) -> bool:
    """Whether these are nodes that nothing kept from running, and that no case was given."""
    is_spare = isinstance(gap, Untested) and gap.why.kind == "no-result"
    return is_spare and all(part.kind == "node" for part in gap.components)


def _unused(gaps: list[NotTested], health: Health) -> Argument:
    spare = nodes_of([part for gap in gaps for part in gap.components])
    systems = {node.system for node in spare}
    nodes = {node for node in health.nodes if node.system in systems}
    names = listing(sorted(map(health.context.name, systems)))
    return Argument(
        name="unused-nodes",
        section="other",
        claim=f"The study used {len(nodes - spare):,} of the {len(nodes):,} nodes of {names}",
        exhibit=None,
        evidence=f"It says nothing of the health of {nodes_text(spare, health.context)}.",
        cause="",
        action="",
        weight=0.1,
        covers=list(gaps),
    )


def _why(gap: NotTested) -> str:
    if isinstance(gap, UntestedPorts):
        return "without a measured link to a sound partner"
    kind = gap.why.kind if isinstance(gap, Untested) else gap.kind
    is_gone = isinstance(gap, Untested) and isinstance(gap.why, Gap)
    return _WHY.get(kind, "out of service" if is_gone else "unlike the other nodes")


def _not_tested(gaps: list[NotTested], assessment: Assessment, *, is_of_all: bool) -> Argument:
    """`is_of_all` if the study used every node, so that a count implies the rest were tested."""
    context = assessment.health.context
    by_reason = {
        why: [part for gap in own for part in gap.components]
        for why, own in grouped(gaps, _why).items()
    }
    parts = [part for own in by_reason.values() for part in own]
    count, total = len(nodes_of(parts)), len(assessment.health.nodes)
    with_results = {
        on_node(row.configuration, host)
        for row in context.dataset.primary
        if row.value and row.kind != "link"
        for host in row.nodes
    }
    is_whole = all(
        part.kind == "node" and part.hosts and part not in with_results for part in parts
    )
    how = "tested" if is_whole else "fully tested"
    who = f"{count:,} of the {total:,} nodes" if total > max(count, 1) else "The machine"
    if not is_of_all:
        who = counted(count, "node")
    clauses = [f"{names_of(own, context)} ({why})" for why, own in by_reason.items()]
    short = [gap.why for gap in gaps if isinstance(gap, Untested)]
    counts = [one for one in short if isinstance(one, Shortfall) and one.kind == "gpu-missing"]
    evidence = f"The evidence is missing for {listing(clauses, _MOST_SHOWN)}."
    if len(counts) == len(gaps) == 1:
        evidence = (
            f"{capital(names_of(parts, context))} gave no result: a node showed "
            f"{counts[0].found:g} where {counts[0].expected:g} were expected."
        )
    is_partly = any(part.kind == "node" and part in with_results for part in parts)
    summary = f"The tests did not reach {listing(clauses)}."
    if len(clauses) > 2 or len(summary) > _LONGEST_SUMMARY or is_partly:
        verb = "reach" if is_whole else "cover all of"
        summary = (
            f"The tests did not {verb} {nodes_text(parts, context)} ({listing(by_reason, 2)})."
        )
    nodes = nodes_text(parts, context)
    return Argument(
        name="not-tested",
        section="health",
        claim=f"{who} {'were' if count > 1 and who != 'The machine' else 'was'} not {how}",
        exhibit=None,
        evidence=evidence,
        cause="",
        action="Count no untested part as healthy. Make it available, and test it as the rest.",
        status="unknown",
        weight=0.9,
        summary=summary,
        advice=f"Test {nodes} in full before relying on {'them' if count > 1 else 'it'}.",
        covers=[one for one in assessment.context.found(NotTested) if not _is_of_cases(one)],
    )


def _lost_cases(health: Health) -> list[Result]:
    """The cases without a value that no fault accounts for."""
    explained = {
        row.key[:2] for fault in health.faults for one in fault.evidence for row in one.rows
    }
    findings = [*health.context.found(NoResult), *filter(_is_of_cases, health.not_tested)]
    rows = {row.key[:2]: row for one in findings for row in cases_of(one.rows)}
    return [row for case, row in rows.items() if case not in explained]


def _ending(row: Result) -> str:
    if is_unfinished(row) or row.status == "skipped":
        return _NOT_STARTED
    if is_unbuilt(row):
        return _UNBUILT
    if ran_and_failed(row):
        return _ENDINGS[failure_kind(row)]
    return "did not run as planned" if row.status == "invalid" else "ended with an error"


def _failed(rows: list[Result], assessment: Assessment) -> Argument:
    context = assessment.health.context
    alike = grouped(rows, lambda row: (name_of(row) + context.on_system(row), _ending(row)))
    groups = sorted(alike.items(), key=lambda item: -len(item[1]))
    records = [
        {
            "Test": capital(name),
            "What happened": capital(ending),
            "Where": nodes_text(map(component_of, own), context),
            "Cases": f"{len(own):,}",
        }
        for (name, ending), own in groups[:_MOST_SHOWN]
    ]
    names = listing(dict.fromkeys(map(name_of, rows)), 3)
    endings = Counter(map(_ending, rows))
    happened = listing(f"{count:,} {ending}" for ending, count in endings.most_common())
    total = len(cases_of(context.dataset.primary))
    passed = {row.benchmark for row in context.dataset.primary if row.status == "ok"}
    never = listing(dict.fromkeys(name_of(row) for row in rows if row.benchmark not in passed), 3)
    evidence = f"Of {counted(max(total, len(rows)), 'case')} in all, {happened}"
    evidence += f", on {records[0]['Where']}." if len(groups) == 1 else "."
    summary = f"{counted(len(rows), 'test')} ({names}) ended without a result."
    advice = "Find out why the tests failed, and repeat them."
    if endings.keys() == {_UNBUILT}:
        cause = "They say nothing about the machine, because their programs never ran on it."
        summary, advice = f"The software for {names} {_UNBUILT}, so it tested nothing.", REINSTALL
    elif endings.keys() == {_NOT_STARTED}:
        cause = "Likely their job ended, or their nodes were set aside, before their turn came."
    elif never and len({node for row in rows for node in row.nodes}) > 1:
        cause = f"The software or its set-up is the likely cause, because {never} passed nowhere."
    else:
        cause = "No second measurement ties these failures to a part of the hardware."
    own = assessment.context
    return Argument(
        name="failed-tests",
        section="health",
        claim=f"{counted(len(rows), 'case')} of {names} gave no result",
        exhibit=table("The failures leave these unmeasured.", records, rows, "Cases")
        if len(groups) > 1
        else None,
        evidence=evidence,
        cause=cause,
        action="Read the reasons in the appendix, mend what they name, and run these cases again.",
        status="weak",
        weight=0.85,
        summary=summary,
        advice=advice,
        covers=[*own.found(NoResult), *filter(_is_of_cases, own.found(NotTested))],
    )


def _void(health: Health) -> Argument | None:
    if not health.void:
        return None
    rows = [row for void in health.void for row in void.rows]
    reasons = dict.fromkeys(reason for void in health.void for reason in void.reasons)
    names = listing(dict.fromkeys(map(name_of, rows)), 5)
    nodes = nodes_text((part for void in health.void for part in void.components), health.context)
    if reasons.keys() == {"smoke"}:
        return Argument(
            name="no-proof",
            section="health",
            claim="The tests ran, but were too small to judge the hardware",
            exhibit=None,
            evidence=f"{capital(names)} ran on {nodes} at a size that only tries the software.",
            cause="Their speeds show nothing, because so little work cannot fill the hardware.",
            action="Run the study again at its standard size.",
            status="unknown",
            weight=0.8,
            summary="The tests ran at a size meant only to try the software.",
            advice="Repeat the tests at their standard size to get a verdict.",
        )
    why = listing(map(void_text, reasons), 3)
    return Argument(
        name="no-proof",
        section="health",
        claim="Some speeds prove nothing about the hardware",
        exhibit=None,
        evidence=f"They are those of {names} on {nodes}.",
        cause=f"They can show no part to be healthy, because {why}.",
        action=f"Run them again {void_remedy(reasons)}.",
        status="unknown",
        weight=0.8,
        summary=f"Some results of {nodes} prove nothing, because {why}.",
        advice=f"Repeat the tests on {nodes} {void_remedy(reasons)}.",
    )


def _unjudged(health: Health) -> Argument | None:
    if not (parts := health.unjudged):
        return None
    what = "GPUs" if any(part.kind == "gpu" for part in parts) else "processors"
    is_all = nodes_of(parts) >= health.nodes - health.faulty_nodes
    of = "" if is_all else f" of {nodes_text(parts, health.context)}"
    own = _SPEEDS[what]
    if not any(subject_of(row) in own for row in health.context.all_headlines):
        return Argument(
            name="no-reference",
            section="health",
            claim=f"Nothing shows that the {what} are as fast as they should be",
            exhibit=None,
            evidence="These results include no test of their memory or of matrix arithmetic.",
            cause="",
            action="Add those two tests, on every node.",
            status="unknown",
            weight=0.8,
            summary=f"The memory and arithmetic of the {what} were not tested.",
            advice=f"Test the speed of the {what} too, before calling any node healthy.",
        )
    return Argument(
        name="no-reference",
        section="health",
        claim=f"Nothing shows that the {what} are as fast as they should be",
        exhibit=None,
        evidence=f"No speed of memory or arithmetic of the {what}{of} was held against that of "
        "healthy parts of the same model.",
        cause="That leaves the verdict open, because a fault that all like parts share passes "
        "every comparison among them.",
        action="Measure memory and arithmetic on this machine and on one that is known to be "
        "good, and keep that one's results as the reference.",
        status="unknown",
        weight=0.8,
        summary=f"The {what}{of} could not be compared with parts known to be healthy.",
        advice="Compare its speeds with those of a like machine that is known to be good.",
    )


def _earlier(notes: list[PastFailure | WentDown | Retested], context: Evaluation) -> Argument:
    how: dict[type[Finding], str] = {
        PastFailure: "failed a test that later passed",
        WentDown: "went down under a job",
        Retested: "had a fault before a retest",
    }
    parts: dict[str, list[Component]] = {
        how[kind]: [part for one in own for part in one.components]
        for kind, own in grouped(notes, type).items()
    }
    every = [part for own in parts.values() for part in own]
    every = [part for part in every if len(part.hosts) < 3] or every  # before whole jobs' nodes
    nodes = nodes_text(every, context)
    clauses = listing(f"{names_of(own, context)} {what}" for what, own in parts.items())
    return Argument(
        name="earlier-trouble",
        section="health",
        claim=f"{counted(len(nodes_of(every)), 'node')} had trouble earlier",
        exhibit=None,
        evidence=f"The record shows that {clauses}.",
        cause="",
        action="Check that each was repaired: trouble that goes by itself is intermittent.",
        status="weak",
        weight=0.55,
        summary=f"Earlier tests had trouble on {nodes}.",
        advice=f"Watch {nodes}, unless a repair explains the earlier trouble.",
        covers=list(notes),
    )
