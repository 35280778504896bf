"""The node or switch to which a search traced a failed or slow case on the whole machine."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.analysis.components import Component
from shakedown.analysis.searches import Traced, traced
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import clipped, counted, percent
from shakedown.document.blocks import Severity, Text
from shakedown.document.components import component_names, node_names
from shakedown.search.evidence import SLOW_SHARE, Suspect
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Note, Symptom, diagnose

_ON_THE_SWITCH = "Read the ports' states and error counters on the switch, as with ibdiagnet"
_DIAGNOSES = {
    "node": (
        "Whatever its partners, launches fail with it, so it is usually its adapter, cable, "
        "firewall or driver; after a wrong answer, its memory.",
        "Drain it, and compare ibstat, its routes and the kernel's log with a good node's.",
    ),
    "slow node": (
        "Whatever its partners, launches are slow with it, so it is usually one of its ports, "
        "an adapter's PCIe link or GPUDirect RDMA.",
        "Drain it, and compare ibstat, lspci -vv and lsmod with a good node's.",
    ),
    "switch": (
        "Every node on it is struck, even in pairs among themselves, so it is the switch or "
        "something else that they share.",
        f"{_ON_THE_SWITCH}, and compare its firmware and settings with another's.",
    ),
    "uplinks": (
        "Its nodes work among themselves, so it is the cables or the routes to the rest.",
        f"{_ON_THE_SWITCH}, and reseat or swap the uplinks that show errors.",
    ),
    "fabric": (
        "Nodes work within each leaf switch and not between them, so it is the upper switches "
        "or the routing.",
        "Check the subnet manager's log and the upper switches, as with ibdiagnet.",
    ),
    "all": (
        "Every pair of nodes is slow, so it is a setting that all share, such as GPUDirect RDMA, "
        "PCIe ACS or the choice of ports.",
        "Check nvidia_peermem in lsmod, ACSCtl in lspci -vv, and the ports that the launch's log "
        "names.",
    ),
    "set": (
        "These nodes work among themselves and not with the rest, so it is something that they "
        "share, such as a switch's uplinks.",
        "Find the switch that they share, as with ibnetdiscover, and check its uplinks.",
    ),
}
_SYMPTOMS = {"failed": "failed", "slow": "was slow", None: "passed, but failed on fewer"}
_PATTERNS = {
    "every-pair": "every pair of nodes that was tried did the same, so the cause is one that all "
    "share, such as the software or the fabric's settings",
    "some-pairs": "some pairs of nodes were struck, but no node or switch stands out",
    "large-groups": "all pairs of nodes passed and halves of the machine did not, with no one "
    "node to blame",
    "whole-only": "it did so again on all the nodes, but on no smaller group, so the cause is "
    "probably the job's size",
    "not-again": "no later launch did the same, on pairs of nodes or on them all",
}


@dataclass(frozen=True, kw_only=True)
class Culprit(Symptom):
    kind: str = "culprit"
    urgency = 0
    traced: Traced
    suspect: Suspect
    failures: list[str]  # the reasons of its launches that failed; none, if they were only slow


@dataclass(frozen=True, kw_only=True)
class NoCulprit(Note):
    kind: str = "no-culprit"
    severity: Severity = "problem"
    traced: Traced


def analyze(context: Analysis) -> Iterator[Finding]:
    for one in traced(context.dataset):
        launches = one.evidence.launches
        for suspect in one.conclusion.named:
            failures = [why for n in sorted(suspect.launches) if (why := launches[n].reason)]
            # Pairs on different switches may be slower by design, unless the case missed its limit.
            if failures or one.evidence.search.symptom or suspect.kind in ("node", "switch", "all"):
                yield Culprit(
                    system=one.system,
                    rows=one.rows,
                    components=[_component(suspect, one.system, has_failed=bool(failures))],
                    traced=one,
                    suspect=suspect,
                    failures=failures,
                )
        is_amiss = one.evidence.search.symptom or any(launch.reason for launch in launches)
        if one.conclusion.pattern and is_amiss:
            yield NoCulprit(system=one.system, rows=one.rows, components=[], traced=one)


def _component(suspect: Suspect, system: str, *, has_failed: bool) -> Component:
    if suspect.kind in ("switch", "uplinks"):
        return Component(system, suspect.hosts, suspect.kind, (suspect.switch or "",))
    is_node = suspect.kind == "node" and has_failed
    return Component(system, suspect.hosts, "node" if is_node else "network")


def _case(one: Traced, context: Evaluation) -> str:
    search = one.evidence.search
    return f"{context.short_name(search.benchmark)} on {counted(len(search.hosts), 'node')}"


@describe.register
def _describe_culprit(finding: Culprit, context: Evaluation) -> Text:
    evidence, suspect = finding.traced.evidence, finding.suspect
    launches, own = evidence.launches, suspect.launches
    size, bad = len(launches[min(own)].hosts), own & evidence.bad
    equal = {n for n, launch in enumerate(launches) if len(launch.hosts) == size}
    others = equal.difference(*(one.launches for one in (suspect, *evidence.implicated)))
    how = "failed" if len(finding.failures) == len(bad) else "failed or were slow"
    speeds = [(launches[n].speed or 0, evidence.usual_speeds.get(n)) for n in bad]
    if not finding.failures:
        share = statistics.median(speed / usual for speed, usual in speeds if usual)
        how = f"were slow, at {percent(share)} of the speed of the best equal ones"
        how = how if share < SLOW_SHARE else "were below their limit"
    part = component_names(finding.components)
    if suspect.kind == "node":
        part = node_names(suspect.hosts)
    groups = counted(len(own), "pair" if size == 2 else "group")
    if others:
        how += f", against {len(others & evidence.bad):,} of the {len(others):,} others"
    said = f": {clipped(finding.failures[-1].rstrip('.'), 200)}" if finding.failures else ""
    return Text(
        f"A search with {_case(finding.traced, context)} led to {part}: {len(bad):,} of the "
        f"{groups} that used it {how}{said}.",
        data={
            "hosts": list(suspect.hosts),
            "part": suspect.kind,
            "switch": suspect.switch,
            "rounds": launches[-1].round,
            "bad_groups": [launches[n].hosts for n in sorted(bad)],
        },
    )


@diagnose.register
def _diagnose_culprit(symptom: Culprit, context: Evaluation) -> Diagnosis:
    kind = symptom.suspect.kind
    is_slow = kind == "node" and not symptom.failures
    usage = "After the repair, run again with --retest." if kind == "node" else ""
    return Diagnosis(*_DIAGNOSES["slow node" if is_slow else kind], False, usage)


def pattern_text(finding: NoCulprit) -> str:
    return _PATTERNS[finding.traced.conclusion.pattern or ""]


@describe.register
def _describe_no_culprit(finding: NoCulprit, context: Evaluation) -> Text:
    one = finding.traced
    rounds, pattern = one.evidence.launches[-1].round, one.conclusion.pattern or ""
    what = _SYMPTOMS[one.evidence.search.symptom]
    return Text(
        f"{_case(one, context)} {what}, and a search of "
        f"{counted(rounds, 'round')} named no part: {pattern_text(finding)}.",
        data={"pattern": pattern, "rounds": rounds},
    )


TOPIC = Topic(4, analyze, benchmark_blocks=lambda *_: [])  # health lays them out
