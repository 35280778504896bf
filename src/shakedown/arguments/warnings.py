"""Signs of trouble that name no faulty part: failed searches, unsteady speeds, warnings."""

from collections.abc import Iterator

from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.naming import names_of
from shakedown.core.wording import capital, counted, listing
from shakedown.document.results import name_of, quantity, subject
from shakedown.topics.base import Evaluation
from shakedown.topics.counters import OtherDiagnostics
from shakedown.topics.culprits import NoCulprit, pattern_text
from shakedown.topics.shapes import Disagreement


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    return filter(None, [_untraced(context), _unsteady(context), _diagnostics(context)])


def _untraced(context: Evaluation) -> Argument | None:
    if not (found := context.found(NoCulprit)):
        return None
    evidence = found[0].traced.evidence
    name, nodes = context.short_name(evidence.search.benchmark), len(evidence.search.hosts)
    return Argument(
        name="untraced",
        section="health",
        claim=f"Trouble with {name} on {counted(nodes, 'node')} could not be traced to a part",
        exhibit=None,
        evidence=f"A search ran it {counted(len(evidence.launches), 'time')} on groups of those "
        f"nodes, and {len(evidence.bad):,} of these failed or were slow.",
        cause=f"No part is named because {pattern_text(found[0])}.",
        action="Read the logs of the bad launches, and the switches' logs from those times.",
        status="weak",
        weight=0.84,
        summary="Jobs on many nodes failed or ran slowly, and no one part is to blame.",
        advice="Find the cause of the trouble with large jobs before relying on them.",
        covers=list(found),
    )


def _unsteady(context: Evaluation) -> Argument | None:
    """On a guest's cores. Anywhere else it is a fault."""
    if not (found := [one for one in context.found(Disagreement) if not one.components]):
        return None
    row, names = found[0].rows[0], listing(dict.fromkeys(name_of(o.rows[0]) for o in found), 3)
    low, high = (quantity(end(row.launch_values), row.unit, 3) for end in (min, max))
    return Argument(
        name="unsteady",
        section=row.benchmark,
        claim=f"The processors give no steady speed in {names}",
        exhibit=None,
        evidence=f"From one launch to the next, {subject(row)}{context.on(row)} gives between "
        f"{low} and {high}.",
        cause="Other guests are the likely cause, because these are a virtual machine's cores.",
        action="Measure again on a host that nothing else uses.",
        status="weak",
        weight=0.6,
        summary="The processors' speed varies too much from run to run to be judged.",
        advice="Measure the processors again on a host that nothing else uses.",
        covers=list(found),
    )


def _diagnostics(context: Evaluation) -> Argument | None:
    if not (found := [one for one in context.found(OtherDiagnostics) if one.severity != "detail"]):
        return None
    verdicts = [pair for one in found for pair in one.verdicts]
    tests = list(dict.fromkeys(verdict.test for _, verdict in verdicts))
    parts = names_of((part for part, _ in verdicts), context)
    return Argument(
        name="diagnostic-warnings",
        section="health",
        claim=f"NVIDIA's diagnostic has remarks in {counted(len(tests), 'test')}",
        exhibit=None,
        evidence=f"{capital(listing(tests, 4))} did not pass cleanly on {parts}. None of the "
        "remarks shows a fault of the hardware.",
        cause="",
        action="Read its words in the appendix, and correct the settings that they name.",
        covers=list(found),
    )
