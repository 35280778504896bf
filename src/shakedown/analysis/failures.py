"""Which crashes, hangs and wrong answers are the hardware's doing, and of which part."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import PLACEMENT, grouped, in_order, names_in
from shakedown.analysis.inventory import node_kind
from shakedown.model import HUNG_AT_START, BuildInfo, Scalar
from shakedown.model.attendance import Attendance, NodeHistory
from shakedown.model.dataset import Dataset, Result

FailureKind = Literal["wrong-answer", "hang", "crash"]
# `intermittent` has passed since, and is still a fault. `past` is only history: a retest, unlike
# any other run, is its user's word that the node was repaired.
FailureState = Literal["present", "intermittent", "past"]
_Part = tuple[str, int | None]  # a node, or one of its GPUs
_Place = frozenset[_Part]

# Reasons are stored as text, by this version, earlier ones, and other people's programs.
_WRONG = re.compile(r"(?:copy \d+: )?(?:wrong answer|its own check failed|it printed ')")
# Earlier versions stored these checks of how a program ran as wrong answers.
_OF_SETUP = re.compile(
    r"'(?:the time that ExecutionTime left out, in s|GPU-aware MPI stayed on"
    r"|the number of (?:ranks|GPUs that it used))'"
)
# A log that merely ends early may have been copied before it was whole.
_NO_CRASH = re.compile(r"its job |on \S+, |cannot |not measured yet|cut off or damaged")
_UNBUILT = re.compile(r"cannot (?:install|build|pull|set up) ")
# The job found a GPU or port gone, and so launched nothing.
_LOST_PART = re.compile(r"on \S+, |cannot test the ports")
_HARDWARE = re.compile(
    r"\bXid\b|uncorrectable|\bECC error|fallen off the bus|GPU is lost|machine check", re.I
)
_SOFTWARE = re.compile(
    r"licen[sc]e|no such file|not found|permission denied|(?:cannot|can't|could not|error) open"
    r"|out of memory|oom[-_]kill|quota|no space left|CANCELLED AT|DUE TO TIME LIMIT|SIG(?:TERM|INT)"
    r"|no kernel image|driver version is insufficient|undefined symbol|loading shared librar"
    r"|unable to (?:allocate resources|create step)|not enough slots|job submission failed",
    re.I,
)
# A route or a firewall refuses a peer in the words that a file's mode has.
_REFUSED_PEER = re.compile(r"connect.{0,80}\d\.\d+\.\d+\.\d.{0,80}permission denied", re.I)
_HUNG = re.compile(r"\bit hung\b|timeout|timed out", re.I)
_DIED = re.compile(r"it crashed with|it hung|CUDA error|Segmentation fault")


@dataclass(frozen=True)
class Failure:
    """The launches that failed in one way because of one component."""

    kind: FailureKind
    state: FailureState
    component: Component
    rows: list[Result]  # one for each launch, oldest first
    dates: list[str]


@dataclass(frozen=True)
class _Event:
    """A case that passed, or a launch that did not."""

    row: Result
    age: float
    date: str
    place: _Place
    build: BuildInfo | None
    retested: frozenset[str]  # the nodes that its run was a retest of


def failures(dataset: Dataset, system: str, suspects: set[str]) -> list[Failure]:
    """A system's failures. `suspects` are nodes whose missing parts explain a shared one."""
    attendance = dataset.attendance[system]
    lost, excused = _without_stray_starts(list(_failed_events(dataset, attendance)))
    benchmarks = {event.row.benchmark for event in lost}
    ok = (
        row
        for row in (dataset.history if lost else [])
        if row.status == "ok" and row.benchmark in benchmarks and row.configuration == system
    )
    passes = (_event(row, dataset, attendance) for row in _one_a_case(ok))
    passed = grouped(passes, lambda event: _work(event, attendance))
    blamed: list[tuple[_Event, _Place, FailureState]] = []
    for (kind, params), own in grouped(lost, lambda event: _work(event, attendance)).items():
        # A log that ends early lacks some of its parameters, and perhaps its GPU's model.
        is_imported = all(dataset.runs[event.row.run].origin == "imported" for event in own)
        like = [
            event
            for (other, its), events in passed.items()
            if (
                kind[:-1] == other[:-1] and params <= its
                if is_imported
                else (kind, params) == (other, its)
            )
            for event in events
        ]
        blamed += _blame(own, like, dataset)
    # One crash ends several cases, of which some may have nothing to be compared with.
    verdicts = {_launch(event): (parts, state) for event, parts, state in blamed}
    judged = {id(event) for event, *_ in blamed}
    rest = (event for event in lost if id(event) not in judged and _launch(event) in verdicts)
    blamed += [(event, *verdicts[_launch(event)]) for event in rest]
    # One that stands in place of a result is a gap, and not yet history.
    gaps = {row.key for row in dataset.results if row.status != "ok"}
    blamed += [(event, event.place, "past") for event in excused if event.row.key not in gaps]
    return _by_component(blamed, attendance, system, suspects)


def _without_stray_starts(events: list[_Event]) -> tuple[list[_Event], list[_Event]]:
    """The failures, and apart from them the hangs in MPI's start-up that no node had twice."""
    starts = [event for event in events if (event.row.reason or "").startswith(HUNG_AT_START)]
    # A launch of several cases has an event for each.
    launches = {(one.date, one.place, *one.row.evidence[:1]): one for one in starts}.values()
    counts = Counter(host for one in launches for host in dict(one.place))
    stray = {id(one): one for one in starts if all(counts[host] < 2 for host, _ in one.place)}
    return [event for event in events if id(event) not in stray], list(stray.values())


def _launch(event: _Event) -> Hashable:
    row = event.row
    return event.age, event.place, row.benchmark, row.reason, *row.evidence


def _one_a_case(rows: Iterator[Result]) -> list[Result]:
    cases = (row for row in rows if row.kind in ("performance", "link"))
    return list({(row.run, row.case_id): row for row in cases}.values())


def _event(row: Result, dataset: Dataset, attendance: Attendance) -> _Event:
    run, hosts = dataset.runs[row.run], [attendance.name(host) for host in row.nodes]
    hosts = hosts or [node.host for node in attendance.nodes_of(row)] or [""]
    gpus: list[int] = row.gpus_named if len(hosts) == 1 and row.is_on_one_node else []
    if len(hosts) == 1 and (node := attendance.nodes.get(hosts[0])):
        # By today's index, since the GPUs may have been numbered otherwise then.
        same = [i for i, gpu in node.gpus.items() if row.gpu_uuid and gpu.uuid == row.gpu_uuid]
        copy = re.match(r"copy (\d+): ", row.reason or "")
        if copy and row.gpus_used is None and row.settings.get("copies") == len(node.gpus):
            same = sorted(node.gpus)[int(copy[1]) - 1 :][:1]
        gpus = same or gpus
    indices: list[int | None] = [*gpus] or [None]
    place = frozenset((host, gpu) for host in hosts for gpu in indices)
    build, retested = run.builds.get(row.build or ""), attendance.retested(run)
    return _Event(row, dataset.ages[row.run], run.started, place, build, retested)


def _failed_events(dataset: Dataset, attendance: Attendance) -> Iterator[_Event]:
    runs = {run.id: run for run in attendance.runs.values()}
    troubled = {run.id for run in runs.values() if run.failed_tries}
    cases = _one_a_case(
        row
        for row in dataset.history
        if row.run in runs and (row.status != "ok" or row.run in troubled or "retried" in row.flags)
    )
    for row in cases:
        if ran_and_failed(row):
            yield _event(row, dataset, attendance)
        if "retried" in row.flags and row.run not in troubled and not row.excluded:
            tried = replace(row, status="failed", reason="it crashed with no reason on record")
            yield replace(_event(tried, dataset, attendance), age=dataset.ages[row.run] - 0.5)
    by_benchmark = grouped(cases, lambda row: (row.run, row.benchmark))
    for run in runs.values():
        for each in run.failed_tries:
            rows = by_benchmark.get((run.id, each.benchmark), [])
            same = [row for row in rows if row.params == each.params]
            rows = [row for row in same if row.host == each.hosts[0]] or same or rows
            if usable := [row for row in rows if not row.excluded]:
                resolved = usable[0].resolved | {"hosts": ",".join(each.hosts)}
                where = replace(usable[0], host=each.hosts[0], gpu_uuid=each.gpu_uuid)
                row = replace(where, params=each.params, resolved=resolved, kind="performance")
                row = replace(row, status=each.status, reason=each.reason, value=None)
                if ran_and_failed(row):
                    event = _event(row, dataset, attendance)
                    yield replace(event, age=event.age - 0.5, date=each.started, build=each.build)


def ran_and_failed(row: Result) -> bool:
    """Whether it crashed or gave a wrong answer. Any other invalid launch was misplaced."""
    reason = row.reason or ""
    if row.status == "invalid":
        return bool(_WRONG.match(reason)) and not _OF_SETUP.search(reason)
    is_software = _SOFTWARE.search(_REFUSED_PEER.sub("", reason)) and not _HARDWARE.search(reason)
    return row.status == "failed" and not (_NO_CRASH.match(reason) or is_software)


def is_unbuilt(row: Result) -> bool:
    """Whether it was never launched, because its program could not be installed or built."""
    return row.status == "failed" and bool(_UNBUILT.match(row.reason or ""))


def counts_against_machine(row: Result) -> bool:
    """Whether a case's failure may be the machine's, and not its software's or its job's."""
    lost_a_part = row.status == "failed" and bool(_LOST_PART.match(row.reason or ""))
    return lost_a_part or ran_and_failed(row)


def _work(event: _Event, attendance: Attendance) -> tuple[tuple[Hashable, ...], frozenset[object]]:
    """A key for the same work on like hardware, wherever it ran and on however many nodes."""
    row, hosts = event.row, {host for host, _ in event.place}
    is_shared = len(hosts) > 1 or not row.is_on_one_node
    places = ("gpu_set", "numa", "nodes", *(("ranks", "gpus") if is_shared else ()))
    omitted = names_in(row, (*PLACEMENT, *places))
    node = None if is_shared else attendance.nodes.get(min(hosts))
    params = frozenset(item for item in row.params.items() if item[0] not in omitted)
    return (row.program, row.benchmark, is_shared, node and node_kind(node)), params


def _blame(
    lost: list[_Event], passed: list[_Event], dataset: Dataset
) -> Iterator[tuple[_Event, _Place, FailureState]]:
    """Of one piece of work: the failures that are the hardware's, and the parts they point to."""
    passes = grouped(passed, lambda event: event.place)
    in_retests = [event for event in passed if event.retested]

    def is_imported(event: _Event) -> bool:
        return dataset.runs[event.row.run].origin == "imported"

    def later_passes(event: _Event) -> list[_Event]:
        return [other for other in passes.get(event.place, []) if other.age > event.age]

    def occasion(event: _Event) -> Hashable:
        """What failed together: one run or, as each log is a run, all imports until mended."""
        return bool(later_passes(event)) if is_imported(event) else event.row.run

    for together in grouped(lost, occasion).values():
        places, newest = {event.place for event in together}, max(event.age for event in together)
        sound = {
            part
            for event in passed
            if event.place not in places and (is_imported(together[0]) or event.age <= newest + 0.5)
            for part in event.place
            if part != ("", None)
        }
        sizes = {len(place) for place in passes.keys() - places}
        shared = Counter(part for place in places for part in place - sound)
        for event in together:
            reason, later = event.row.reason or "", later_passes(event)
            is_certain = bool(_WRONG.match(reason) or _HARDWARE.search(reason))
            # With nothing to compare, only the same binary's passing there shows a fault.
            is_unsteady = (
                len(places) == 1
                and bool(_DIED.search(reason))
                and any(
                    other.build == event.build and not is_imported(other)
                    for other in passes.get(event.place, [])
                )
            )
            parts = _smallest(event, sound, shared)
            # A job that fails where only smaller ones passed may fail because of its size.
            is_narrow = len(parts) < 3 or len(event.place) in sizes
            is_singled_out = bool(sound) and is_narrow and event.place != {("", None)}
            if _passed_a_retest(event, parts, in_retests):
                yield event, parts, "past"
            elif is_certain or is_singled_out or is_unsteady:
                # After a fix to the program, or a repair that only its user knows of.
                is_mended = is_imported(event) or (
                    not sound and all(other.build != event.build for other in later)
                )
                if not later:
                    yield event, parts, "present"
                else:
                    yield event, parts, "past" if is_mended else "intermittent"
            elif later:
                yield event, parts, "past"


def _passed_a_retest(event: _Event, parts: _Place, passed: list[_Event]) -> bool:
    """Whether all the parts have since done the same work, in a retest of one of their nodes."""
    hosts, age = {host for host, _ in parts}, math.ceil(event.age)
    later = [each for each in passed if each.age > age and each.retested & hosts]
    resting = 1 if later and event.row.has("bisection") else 0  # of an odd number of nodes
    return len(parts - {part for each in later for part in each.place}) <= resting


def _smallest(event: _Event, sound: set[_Part], shared: Counter[_Part]) -> _Place:
    """Its parts that are in no success and in the most failures; else the path between them."""
    if not (left := event.place - sound):
        return event.place
    most = max(shared[part] for part in left)
    parts = frozenset(part for part in left if shared[part] == most)
    rank = re.search(r"\(rank \d+ on (\S+)\)", event.row.reason or "")
    dead = rank[1].partition(".")[0] if rank else None
    return frozenset(part for part in parts if part[0].partition(".")[0] == dead) or parts


def _by_component(
    blamed: list[tuple[_Event, _Place, FailureState]],
    attendance: Attendance,
    system: str,
    suspects: set[str],
) -> list[Failure]:
    alone = (min(parts) for _, parts, state in blamed if len(parts) == 1 and state != "past")
    known = grouped({*alone, *((host, None) for host in suspects)}, lambda part: part[0])
    found = []
    for event, parts, state in sorted(blamed, key=lambda each: each[0].age):
        row, node = event.row, attendance.nodes.get(min(parts)[0])
        is_there = not (node and row.gpu_uuid) or _has_gpu(node, row.gpu_uuid)
        component = _component(row, _narrowed(row, parts, known), system)
        found.append((component, failure_kind(row), state if is_there else "past", event))
    failures = []
    for own in grouped(found, lambda each: (*each[:2], each[2] == "past")).values():
        component, kind, state, _ = min(own, key=lambda each: each[2] != "present")
        events = [event for *_, event in own]
        rows, dates = [event.row for event in events], [event.date for event in events]
        failures.append(Failure(kind, state, component, rows, dates))
    return failures


def _narrowed(row: Result, parts: _Place, known: dict[str, list[_Part]]) -> _Place:
    """The parts to blame: of several, one that is `known` to be at fault alone."""
    hosts = {host for host, _ in parts}
    if not (bad := hosts & known.keys()):
        return parts
    if len(hosts) > 1:
        return frozenset({(min(bad), None)})
    gpus = frozenset(part for part in known[min(bad)] if part[1] is not None)
    uses_any = row.gpus_used is None and len(gpus) == 1 and min(parts)[1] is None
    return gpus if uses_any else parts & gpus or parts


def _has_gpu(node: NodeHistory, uuid: str | None) -> bool:
    uuids = {gpu.uuid for gpu in node.gpus.values()}
    return uuid in uuids or not any(uuids)


def _component(row: Result, parts: _Place, system: str) -> Component:
    hosts = tuple(sorted({host for host, _ in parts if host}, key=in_order))
    gpus: tuple[Scalar, ...] = tuple(sorted(gpu for _, gpu in parts if gpu is not None))
    whole = component_of(row)
    if whole.kind == "storage":
        return Component(system, hosts if whole.hosts else (), "storage")
    if len(gpus) == 1:
        return Component(system, hosts, "gpu", gpus)
    if whole.kind == "network":
        return Component(
            system, hosts, "node" if len(hosts) == 1 and len(row.nodes) > 1 else "network"
        )
    return Component(system, hosts, whole.kind, gpus)


def failure_kind(row: Result) -> FailureKind:
    reason = row.reason or ""
    return "wrong-answer" if _WRONG.match(reason) else "hang" if _HUNG.search(reason) else "crash"
