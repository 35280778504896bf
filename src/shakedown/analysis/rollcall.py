"""The nodes, GPUs and ports that should be there, and for each whether it was tested, and when."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from shakedown.analysis.components import Component, component_of, on_node
from shakedown.analysis.dimensions import cases_of, grouped, in_order, number
from shakedown.analysis.failures import Failure, failures
from shakedown.analysis.inventory import (
    Shortfall,
    gpu_shortfalls,
    host_shortfalls,
    port_shortfalls,
)
from shakedown.analysis.omissions import Omission, omissions
from shakedown.analysis.searches import traced
from shakedown.machine.cluster import LeftOut
from shakedown.model.attendance import Attendance, NodeHistory
from shakedown.model.dataset import Dataset, Result, Retirement

GapKind = Literal[
    LeftOut, "gone", "no-result", "omitted", "failed", "unfinished", "skipped", "excluded"
]


@dataclass(frozen=True)
class Node:
    system: str  # a configuration
    host: str  # empty, if the results name no node
    tested: str | None  # the date of its newest value that still stands
    gpus: dict[int, str | None]  # those that it has now, each with that date
    is_in_last_run: bool


@dataclass(frozen=True)
class Gap:
    """Components that were not tested, for one reason."""

    kind: GapKind
    components: list[Component]
    reason: str | None = None  # Slurm's, or the cases' own
    rows: list[Result] = field(default_factory=list)  # one for each case, if it is about cases
    is_expected: bool = False  # the run was asked to leave it, or the case does not apply
    test: Result | None = None  # what like devices had, if these were omitted from it


@dataclass(frozen=True)
class RollCall:
    nodes: list[Node] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    shortfalls: list[Shortfall] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    retired: list[Retirement] = field(default_factory=list)


def roll_call(dataset: Dataset) -> RollCall:
    """The roll call of a dataset from `Dataset.latest`, whose superseded results it reads too."""
    call = RollCall(retired=[each for each in dataset.retirements if not each.undone])
    by_system = grouped(dataset.of_kind("performance", "link", "copy"), lambda r: r.configuration)
    searches = list(traced(dataset))
    for system, attendance in dataset.attendance.items():
        histories = sorted(attendance.nodes.values(), key=lambda node: in_order(node.host))
        nodes = _nodes(dataset, system, histories)
        short = [*gpu_shortfalls(system, histories), *port_shortfalls(system, histories)]
        short += host_shortfalls(system, histories)
        suspects = {h for each in short if not each.is_doubtful for h in each.components[0].hosts}
        suspects |= {h for one in searches if one.system == system for h in one.conclusion.culprits}
        failed = failures(dataset, system, suspects)
        cases = list(_case_gaps(by_system.get(system, []), attendance, failed))
        named = [*(each.component for each in failed if each.state == "present")]
        named += [part for gap in cases if not gap.is_expected for part in gap.components]
        uses_gpus = any(row.gpus_used != [] for row in by_system.get(system, []))
        gaps = list(_node_gaps(nodes, histories, attendance, set(named), uses_gpus=uses_gpus))
        named += [part for gap in gaps for part in gap.components]
        for omission in omissions(by_system.get(system, []), attendance, dataset):
            cases += _omitted(system, omission, attendance, named)
        for own in grouped(gaps, lambda gap: (gap.kind, gap.reason, gap.is_expected)).values():
            parts = [part for gap in own for part in gap.components]
            call.gaps.append(Gap(own[0].kind, parts, own[0].reason, [], own[0].is_expected))
        call.gaps.extend(cases)
        call.nodes.extend(nodes)
        call.shortfalls.extend(short)
        call.failures.extend(failed)
    return call


def _nodes(dataset: Dataset, system: str, histories: list[NodeHistory]) -> list[Node]:
    attendance = dataset.attendance[system]
    newest: dict[tuple[str, int | None], int] = defaultdict(lambda: -1)
    ok = (row for row in dataset.history if row.status == "ok" and row.kind != "energy")
    for row in cases_of([row for row in ok if dataset.ages[row.run] in attendance.runs]):
        age = dataset.ages[row.run]
        is_on_all = not row.is_on_one_node and (number(row, "nodes") or 0) >= len(histories)
        for node in histories if is_on_all and len(row.nodes) < 2 else attendance.nodes_of(row):
            if not node.why_outdated(row, age):
                for part in (None, *_gpus_tested(row, node)):
                    newest[node.host, part] = max(age, newest[node.host, part])

    def date(host: str, gpu: int | None) -> str | None:
        run = attendance.runs.get(newest[host, gpu])
        return run.started if run else None

    last = max(newest.values(), default=-1)
    return [
        Node(
            system,
            node.host,
            date(node.host, None),
            {index: date(node.host, index) for index in sorted(node.gpus)},
            newest[node.host, None] == last,
        )
        for node in histories
    ]


def _gpus_tested(row: Result, node: NodeHistory) -> list[int]:
    if (used := row.gpus_used) is not None:
        return used
    if row.gpu_uuid and (same := [i for i, gpu in node.gpus.items() if gpu.uuid == row.gpu_uuid]):
        return same
    each = (number(row, "gpus") or number(row, "ranks") or 1) / (number(row, "nodes") or 1)
    return sorted(node.gpus)[: max(1, int(each * (number(row, "copies") or 1)))]


def _node_gaps(
    nodes: list[Node],
    histories: list[NodeHistory],
    attendance: Attendance,
    named: set[Component],
    *,
    uses_gpus: bool,
) -> Iterator[Gap]:
    """The nodes and GPUs with no value that stands. `named` have their reason given already."""
    runs = attendance.runs.values()
    is_selective = not uses_gpus or any(run.selection for run in runs)
    is_capped = any(run.site.get("slurm", {}).get("max_nodes") for run in runs)
    hosts_named = {host for part in named for host in part.hosts or [""]}
    for node, history in zip(nodes, histories, strict=True):
        whole = [on_node(node.system, history.host)]
        left_out = history.member.left_out if history.member else None
        # Measuring some other node does not excuse one that an earlier run could not test.
        is_asked = left_out == "not-chosen" and not history.is_wanted
        left_out = None if left_out == "not-chosen" and not is_asked else left_out
        if history.is_gone:
            kind: GapKind = left_out if left_out and not is_asked else "gone"
            yield Gap(kind, whole, history.gone_because, is_expected=is_asked and history.seen < 0)
        elif not node.tested and left_out:
            yield Gap(left_out, whole, is_expected=is_asked)
        elif not node.tested:
            if node.host not in hosts_named:
                yield Gap("not-chosen" if is_capped else "no-result", whole, is_expected=is_capped)
        else:
            untested = (index for index, date in node.gpus.items() if not date)
            parts = [on_node(node.system, history.host, "gpu", index) for index in untested]
            if parts := [part for part in parts if part not in named]:
                is_asked = is_selective and not history.changed
                is_new = all(part.ids[0] in history.changed for part in parts)
                why = "another card has been there since the last result" if is_new else None
                yield Gap("not-chosen" if is_asked else "no-result", parts, why, [], is_asked)


def _omitted(
    system: str, omission: Omission, attendance: Attendance, named: list[Component]
) -> Iterator[Gap]:
    """Without the devices that are `named` already, and a node as one if it lacks all its GPUs."""
    known = {(host, index) for one in named for host in one.hosts or [""] for index in one.ids}
    whole = {host for one in named if not one.ids for host in one.hosts or [""]}
    left = (one for one in omission.devices if one not in known and one[0] not in whole)
    parts = []
    for host, own in grouped(left, lambda device: device[0]).items():
        gpus = [on_node(system, host, "gpu", index) for _, index in own if index is not None]
        parts += (
            gpus if 0 < len(gpus) < len(attendance.nodes[host].gpus) else [on_node(system, host)]
        )
    if parts:
        yield Gap("omitted", parts, test=omission.test)


def _case_gaps(rows: list[Result], attendance: Attendance, failed: list[Failure]) -> Iterator[Gap]:
    """The cases without a value, other than those that a fault explains."""
    explained = {
        (row.run, row.case_id) for each in failed if each.state == "present" for row in each.rows
    }
    has_gpus = any(node.gpus for node in attendance.nodes.values())
    cases = [
        row
        for row in cases_of([row for row in rows if row.status != "ok" and not row.is_outdated])
        if (row.run, row.case_id) not in explained
        and (has_gpus or row.reason != "no GPU was found")
        and not any(node.is_gone for node in attendance.nodes_of(row))
    ]
    for (kind, reason), own in grouped(cases, _why).items():
        words = set(re.findall(r"[\w.-]*\w", reason))
        words -= attendance.retested_since(own[-1].run)  # the case no longer waits for those
        parts = dict.fromkeys(part for row in own for part in _untested(row, words))
        yield Gap(kind, list(parts), reason, own, is_expected=kind in ("skipped", "excluded"))


def is_unfinished(row: Result) -> bool:
    """Whether the case has no value because its job never came to it."""
    return (row.reason or "").startswith(("its job ", "not measured yet"))


def _why(row: Result) -> tuple[GapKind, str]:
    reason = row.reason or "no reason recorded"
    if row.excluded:
        return "excluded", reason.removeprefix("excluded: ")
    if is_unfinished(row):
        return "unfinished", reason
    return "skipped" if row.status == "skipped" else "failed", reason


def _untested(row: Result, words: set[str]) -> list[Component]:
    """What a case left untested: of several nodes, those that its reason names."""
    whole = component_of(row)
    if whole.ids and not row.gpus_named:  # it was skipped while it still said `gpu: each`
        return [Component(whole.system, whole.hosts, whole.kind)]
    named = [host for host in whole.hosts if {host, host.partition(".")[0]} & words]
    if named and len(named) < len(whole.hosts):
        return [Component(whole.system, (host,), "network") for host in named]
    return [whole]
