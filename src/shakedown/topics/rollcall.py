"""The roll call: missing GPUs and ports, failures by node, and what was not tested."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.components import Component, hosts_of, on_node
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.failures import Failure
from shakedown.analysis.inventory import Shortfall, working_ports
from shakedown.analysis.rollcall import Gap, RollCall, roll_call
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import counted, listing, with_detail
from shakedown.document.blocks import Text
from shakedown.document.components import component_names
from shakedown.document.results import name_of
from shakedown.document.rollcall import (
    failure_text,
    gap_text,
    retirement_text,
    shortfall_text,
)
from shakedown.model.dataset import Retirement, UndoneExclusion
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.storage import has_unusable_scratch
from shakedown.topics.symptoms import Diagnosis, Note, NotTested, Symptom, diagnose

_EXCLUDE = "If it was not the hardware, withdraw the result with shakedown exclude."
_DIAGNOSES = {
    "gpu-missing": Diagnosis(
        "A GPU has fallen off the bus, has no power, or was never fitted.",
        "Compare lspci with nvidia-smi -L, since the GPUs after a lost one move up an index, and "
        "look for Xid 79 in the kernel's log. Power-cycle the node; if the GPU stays away, have "
        "it reseated or replaced.",
    ),
    "gpu-problem": Diagnosis(
        "A GPU has stopped answering, or the driver is not loaded or does not match its library.",
        "Run nvidia-smi on the node, and read the kernel's log for Xid and NVRM lines. Reboot it; "
        "if a GPU is still lost, have it replaced.",
    ),
    "memory-missing": Diagnosis(
        "A memory module is dead, badly seated, or switched off by the firmware.",
        "Find the slot with dmidecode -t memory and the BMC's event log, and have it replaced.",
    ),
    "cores-missing": Diagnosis(
        "Cores are switched off in the BIOS, or offline after errors.",
        "Compare lscpu and the BIOS settings with a good node's.",
    ),
    "port-down": Diagnosis(
        "A cable or transceiver is loose or dead, or the switch's port is off.",
        "Read its state with ibstat or mlxlink, reseat the cable at both ends, then swap it.",
    ),
    "port-missing": Diagnosis(
        "An adapter has fallen off the bus or was never fitted, or its driver did not load.",
        "Look for it with lspci and in the kernel's log, then have it reseated or replaced.",
    ),
    "port-slow": Diagnosis(
        "The link came up with fewer or slower lanes, usually because of its cable.",
        "Read its width and speed with mlxlink, reseat the cable, then swap it.",
    ),
    "crash": Diagnosis(
        "The same work runs elsewhere or at other times, which points to this part or its driver.",
        "Read the launch's log, and the kernel's log from that time. Drain the node until the "
        "cause is found.",
        usage=_EXCLUDE,
    ),
    "hang": Diagnosis(
        "A device or link stopped answering, or is far slower than it should be.",
        "Read the kernel's log from that time, and run the case there again.",
        usage=_EXCLUDE,
    ),
    "wrong-answer": Diagnosis(
        "Faulty memory or arithmetic units; where every part fails alike, a library or firmware.",
        "Take it out of service, and run the vendor's diagnostics, such as dcgmi diag -r 3.",
    ),
}
_OF_STORAGE = Diagnosis(
    "A drive, its controller or the file system is failing.",
    "Read the launch's log, the kernel's log and the drives' SMART data, on the servers too if the "
    "file system is shared. Keep data off it until the cause is found.",
)


@dataclass(frozen=True, kw_only=True)
class MissingPart(Symptom):
    """GPUs or ports that are missing, down or slow."""

    urgency = 0
    is_cause = True
    shortfall: Shortfall


@dataclass(frozen=True, kw_only=True)
class FailedPart(Symptom):
    """Crashes, hangs or wrong answers that are the hardware's doing."""

    urgency = 0
    failure: Failure


@dataclass(frozen=True, kw_only=True)
class Untested(NotTested):
    urgency = 1
    why: Gap | Shortfall


@dataclass(frozen=True, kw_only=True)
class PastFailure(Note):
    kind: str = "past-failure"
    failure: Failure


@dataclass(frozen=True, kw_only=True)
class WentDown(Note):
    """A node that Slurm lost under a job, which an administrator may have caused."""

    kind: str = "went-down"
    dates: list[str]


@dataclass(frozen=True, kw_only=True)
class Dated(Note):
    """Nodes or benchmarks that the last run left out, and whose earlier results stand."""

    kind: str = "dated"
    date: str
    benchmarks: list[str]


@dataclass(frozen=True, kw_only=True)
class Retired(Note):
    kind: str = "retired"
    retirement: Retirement


@dataclass(frozen=True, kw_only=True)
class Restored(Note):
    kind: str = "restored"
    undone: list[UndoneExclusion]  # at one time, of one exclusion


def analyze(context: Analysis) -> Iterator[Finding]:
    call = roll_call(context.dataset)
    for alike in grouped(call.shortfalls, _shortfall_key).values():
        parts = [part for each in alike for part in each.components]
        short, system = replace(alike[0], components=parts), parts[0].system
        if short.is_doubtful:
            kind = "gpu-problem" if short.problem else "not-tested"
            yield Untested(kind=kind, system=system, components=parts, why=short)
        else:
            yield MissingPart(kind=short.kind, system=system, components=parts, shortfall=short)
    for same in grouped(call.failures, _failure_key).values():
        first, parts = same[0], [each.component for each in same]
        rows, system = [row for each in same for row in each.rows], parts[0].system
        if first.state == "past":
            yield PastFailure(system=system, components=parts, failure=first)
        else:
            yield FailedPart(
                kind=first.kind, system=system, rows=rows, components=parts, failure=first
            )
    for gap in call.gaps:
        if gap.rows and all(map(has_unusable_scratch, gap.rows)):  # which is named as a fault
            continue
        # Failed cases have a finding of their own, and a study need not use every node.
        is_minor = gap.is_expected or gap.rows or gap.kind == "no-result"
        yield Untested(
            system=gap.components[0].system,
            severity="detail" if is_minor else "problem",
            is_expected=gap.is_expected,
            components=gap.components,
            rows=gap.rows,
            why=gap,
        )
    yield from _went_down(context)
    yield from _dated(call, context)
    for each in call.retired:
        parts = [on_node(each.system, each.host)]
        yield Retired(system=each.system, components=parts, retirement=each)
    runs = context.dataset.runs
    undone = (each for each in context.dataset.undone_exclusions if each.key[0] in runs)
    for own in grouped(undone, lambda each: (each.date, each.undone)).values():
        yield Restored(components=[], undone=own)


def _shortfall_key(short: Shortfall) -> object:
    ids = [part.ids for part in short.components]
    return short.components[0].system, *ids, repr(replace(short, components=[]))


def _failure_key(failure: Failure) -> object:
    launches = [(row.benchmark, row.reason) for row in failure.rows]
    days = [date[:10] for date in failure.dates]
    return failure.component.system, failure.kind, failure.state, *launches, *days


def _went_down(context: Analysis) -> Iterator[WentDown]:
    for system, attendance in context.dataset.attendance.items():
        members = (each for run in attendance.runs.values() for each in run.roll if each.went_down)
        for host, own in grouped(members, lambda each: each.probed_as or each.host).items():
            dates = [date for each in own for date in each.went_down]
            yield WentDown(system=system, components=[Component(system, (host,))], dates=dates)


def _dated(call: RollCall, context: Analysis) -> Iterator[Dated]:
    dataset = context.dataset
    for system, nodes in grouped(call.nodes, lambda node: node.system).items():
        *_, last = dataset.attendance[system].runs.values()
        # Logs of one day are one occasion, though each is a run.
        today = last.started[:10] if last.origin == "imported" else None
        older = (node for node in nodes if node.tested and not node.is_in_last_run)
        for day, own in grouped(older, lambda node: (node.tested or "")[:10]).items():
            if day != today:
                parts = [Component(system, (node.host,)) for node in own]
                yield Dated(system=system, components=parts, date=day, benchmarks=[])
        if last.selection:
            ok = [row for row in dataset.primary if row.configuration == system and row.value]
            fresh = {row.benchmark for row in ok if row.run == last.id}
            left = (row for row in ok if row.benchmark not in fresh)
            for day, rows in grouped(left, lambda row: dataset.runs[row.run].started[:10]).items():
                names = list(dict.fromkeys(map(name_of, rows)))
                yield Dated(system=system, components=[], date=day, benchmarks=names)


def _text(claim: str, components: list[Component], context: Evaluation, **data: object) -> Text:
    """The claim, with the system's name where there are several and it names only nodes."""
    hosts = hosts_of(components)
    if components and len(context.all_systems) > 1 and (hosts or data.get("why")):
        claim = f"{claim[:-1]} (in {context.name(components[0].system)})."
    return Text(claim, data={"host": next(iter(hosts), None), "hosts": hosts} | data)


@describe.register
def _describe_missing(finding: MissingPart, context: Evaluation) -> Text:
    short = finding.shortfall
    counts = {"found": short.found, "expected": short.expected} if short.basis else {}
    return _text(shortfall_text(short), finding.components, context, basis=short.basis, **counts)


@describe.register
def _describe_failure(finding: FailedPart | PastFailure, context: Evaluation) -> Text:
    failure, parts = finding.failure, finding.components
    data = {"state": failure.state, "count": len(failure.rows), "dates": failure.dates}
    return _text(failure_text(failure, parts), parts, context, **data)


@describe.register
def _describe_untested(finding: Untested, context: Evaluation) -> Text:
    why = finding.why
    claim = gap_text(why) if isinstance(why, Gap) else shortfall_text(why)
    return _text(claim, finding.components, context, why=why.kind)


@describe.register
def _describe_went_down(finding: WentDown, context: Evaluation) -> Text:
    node, dates = component_names(finding.components), finding.dates
    claim = f"Node {node} went down under {counted(len(dates), 'job')}, last on {dates[-1][:10]}."
    return _text(claim, finding.components, context, dates=dates)


@describe.register
def _describe_dated(finding: Dated, context: Evaluation) -> Text:
    what = listing(finding.benchmarks) or component_names(finding.components)
    claim = f"The last run left out {what}, whose results date from {finding.date}."
    return _text(claim, finding.components, context, date=finding.date)


@describe.register
def _describe_retired(finding: Retired, context: Evaluation) -> Text:
    each = finding.retirement
    return _text(retirement_text(each), finding.components, context, date=each.date)


@describe.register
def _describe_restored(finding: Restored, context: Evaluation) -> Text:
    first = finding.undone[0]
    excluded = f"{counted(len(finding.undone), 'result')} on {first.date[:10]} ({first.reason})"
    undone = with_detail(first.undone[:10], first.why_undone)
    return Text(f"The exclusion of {excluded} was undone on {undone}.")


@diagnose.register
def _diagnose(symptom: MissingPart | FailedPart, context: Evaluation) -> Diagnosis:
    return _OF_STORAGE if symptom.components[0].kind == "storage" else _DIAGNOSES[symptom.kind]


def checks(context: Evaluation) -> Iterator[Check]:
    for system, attendance in context.dataset.attendance.items():
        nodes = attendance.nodes.values()
        with_gpus = [node for node in nodes if node.is_counted and node.gpus]
        with_ports = [node for node in nodes if working_ports(node)]
        if len(with_gpus) > 1:
            yield Check(
                "GPU counts", "peers", [on_node(system, node.host, "gpu") for node in with_gpus]
            )
        if len(with_ports) > 1:
            yield Check(
                "ports", "peers", [on_node(system, node.host, "port") for node in with_ports]
            )


TOPIC = Topic(5, analyze, benchmark_blocks=lambda *_: [], checks=checks)  # health lays them out
