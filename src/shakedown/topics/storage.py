"""The scratch folders: where they are, and those that are full, broken or unlike the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.components import Component, component_of, hosts_of
from shakedown.analysis.dimensions import cases_of, grouped, number
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import counted, listing, with_detail
from shakedown.document.blocks import Severity, Text
from shakedown.document.components import node_names
from shakedown.document.results import setting, value_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, NotTested, Symptom, diagnose, sound_findings

_DIAGNOSES = {
    "scratch-full": Diagnosis(
        "Files that earlier jobs left fill it, or it is smaller than it should be.",
        "Find them with du -x and lsof +L1, and check that the epilog cleans the folder. "
        "Then test it again.",
    ),
    "scratch-broken": Diagnosis(
        "The file system is mounted read-only, as happens after errors, or its drive is failing.",
        "Read the kernel's log and the drive's SMART data, then check the file system or have the "
        "drive replaced.",
    ),
}


@dataclass(frozen=True, kw_only=True)
class UnusableScratch(Symptom):
    is_cause = True
    spoils_others = False
    urgency = 8


@dataclass(frozen=True, kw_only=True)
class UnlikeScratch(NotTested):
    """Nodes whose scratch folder is not on the kind of disk that most have it on."""

    kind: str = "scratch-unlike"
    usual: Result


@dataclass(frozen=True, kw_only=True)
class ScratchFolders(Finding):
    """The folders that were loaded, on one kind of file system."""

    kind: str = "scratch-folders"


@dataclass(frozen=True, kw_only=True)
class StorageSpeeds(Finding):
    """One benchmark's operations on the median node's disk, or on the shared file system."""

    kind: str = "storage-speeds"
    severity: Severity = "notable"
    priority = 150


@computed_once
def _folders(context: Analysis) -> dict[Component, list[Result]]:
    """Each disk's cases in the last run that looked at it, even if that then skipped them."""
    dataset = context.dataset
    rows = [row for row in dataset.history if "scratch_folder" in row.resolved and not row.excluded]
    by_disk = grouped(sorted(cases_of(rows), key=lambda row: dataset.ages[row.run]), component_of)
    return {disk: [row for row in own if row.run == own[-1].run] for disk, own in by_disk.items()}


def _kind(row: Result) -> str:
    return f"scratch-{row.resolved.get('scratch_state')}"


def has_unusable_scratch(row: Result) -> bool:
    return _kind(row) in _DIAGNOSES


def _place(row: Result) -> tuple[object, bool]:
    """What like nodes agree on. Names of devices and folders may differ by boot and by job."""
    return row.resolved.get("file_system"), row.resolved.get("mount_point") == "/"


def analyze(context: Analysis) -> Iterator[Finding]:
    usable = []
    for disk, rows in _folders(context).items():
        if refused := list(filter(has_unusable_scratch, rows)):
            yield UnusableScratch(kind=_kind(refused[0]), rows=refused, components=[disk])
        else:
            usable.append(rows[0])
    for rows in grouped(usable, lambda row: (row.configuration, row.has("shared_disk"))).values():
        most, *others = sorted(grouped(rows, _place).values(), key=len, reverse=True)
        for own in others if 2 * len(most) > len(rows) else []:
            yield UnlikeScratch(rows=own, components=[*map(component_of, own)], usual=most[0])
        for own in (most, *others):
            if loaded := [row for row in own if row.status == "ok"]:
                yield ScratchFolders(rows=loaded)
    measured = (
        row for row in context.medians if {"scratch_folder", "operation"} <= row.settings.keys()
    )
    for rows in grouped(measured, _disks_and_load).values():
        yield StorageSpeeds(rows=rows)


def _disks_and_load(row: Result) -> object:
    names = ("scratch", "nodes", "size", "variant", "files")
    stated = row.params.get("volume", "auto")
    return row.configuration, row.benchmark, stated, *map(row.params.get, names)


def checks(context: Evaluation) -> Iterator[Check]:
    seen = _folders(context).items()
    disks = [disk for disk, rows in seen if any(row.status == "ok" for row in rows)]
    yield Check("room and data on the scratch disk", "counters", [d for d in disks if d.hosts])


def _where(rows: list[Result]) -> str:
    """Such as "/scratch, on xfs (/dev/md0)"."""
    folders, systems, devices = (
        listing(dict.fromkeys(str(row.resolved[name]) for row in rows if name in row.resolved), 3)
        for name in ("scratch_folder", "file_system", "block_device")
    )
    return f"{folders}, on {with_detail(systems, devices)}" if systems else f"{folders}, missing"


def _text(claim: str, rows: list[Result], more: str = "") -> Text:
    facts = ("scratch_folder", "file_system", "block_device", "free_bytes")
    hosts = hosts_of(map(component_of, rows))
    return Text(claim, more, data={"hosts": hosts} | {n: rows[0].resolved.get(n) for n in facts})


def _subject(rows: list[Result]) -> str:
    hosts = hosts_of(map(component_of, rows))
    return f"The scratch folder of {node_names(hosts)}" if hosts else "The shared folder"


@describe.register
def _describe_unusable(finding: UnusableScratch, context: Evaluation) -> Text:
    rows = finding.rows[:1]
    why = (rows[0].reason or "").partition(f"{rows[0].resolved['scratch_folder']} ")[2]
    return _text(f"{_subject(rows)}{context.on_system(rows[0])}, {_where(rows)}, {why}.", rows)


@describe.register
def _describe_unlike(finding: UnlikeScratch, context: Evaluation) -> Text:
    rows, usual = finding.rows, _where([finding.usual])
    claim = f"{_subject(rows)}{context.on_system(rows[0])} is {_where(rows)}; most have {usual}."
    return _text(claim, rows, "Its own disk may not be mounted.")


@describe.register
def _describe_folders(finding: ScratchFolders, context: Evaluation) -> Text:
    rows = finding.rows
    return _text(f"{_subject(rows)}{context.on_system(rows[0])} is {_where(rows)}.", rows)


@describe.register
def _describe_speeds(finding: StorageSpeeds, context: Evaluation) -> Text:
    first = finding.rows[0]
    if first.has("shared_disk"):
        disk = f"the shared file system, from {counted(number(first, 'nodes') or 1, 'node')},"
    else:
        is_alone = len(context.systems.get(first.configuration, [])) < 2
        disk = "the scratch disk" if is_alone else "the median scratch disk"
    speeds = (f"{value_text(row)} in {setting(row, 'operation')}" for row in finding.rows)
    claim = f"{disk} gives {listing(speeds)}."
    data = {str(row.params["operation"]): row.value for row in finding.rows}
    return Text(claim, opening=f"With {first.program}{context.on(first)}", data=data)


@diagnose.register
def _diagnose(symptom: UnusableScratch, context: Evaluation) -> Diagnosis:
    return _DIAGNOSES[symptom.kind]


TOPIC = Topic(6, analyze, partial(sound_findings, (ScratchFolders, StorageSpeeds)), checks=checks)
