"""Follows each node and its GPUs from run to run: when it was there, and when it had gone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING

from shakedown.machine import Gpu, Machine
from shakedown.machine.cluster import Member
from shakedown.model import RunInfo

if TYPE_CHECKING:
    from shakedown.model.dataset import Result

# The descriptions that list a node's GPUs. A benchmark's log names only those that it used.
_LISTS_GPUS = ("probe", "nvidia-smi", "hwloc")


@dataclass
class NodeHistory:
    """A node after its system's last run. An age is a run's position, oldest first."""

    host: str  # empty, if the results name no node
    member: Member | None = None  # on the last roll that had it
    descriptions: list[Machine] = field(default_factory=list)  # oldest first
    gpus: dict[int, Gpu] = field(default_factory=dict)
    is_counted: bool = False  # whether `gpus` are all that were seen, and not a job's share
    lost_gpus: list[Gpu] = field(default_factory=list)
    most_gres: int = 0
    sources: set[str] = field(default_factory=set)  # the benchmarks and tools that saw it alone
    seen: int = -1  # the age of the last run that reached it
    gone: int = -1  # of the last that should have, and could not
    gone_because: str = ""
    is_wanted: bool = False  # by some run, and --skip has not left it out since
    changed: dict[int, int] = field(default_factory=dict)  # when an index last lost its GPU

    @property
    def is_gone(self) -> bool:
        return self.gone > self.seen

    def why_outdated(self, row: Result, age: int) -> str | None:
        """Why a result of this age no longer says anything about the node."""
        name = self.host or "the machine"
        if age < self.gone:
            return f"since it was measured, {name} was found {self.gone_because}"
        used = row.gpus_used if self.changed else ()
        for index in self.changed if used is None else used:
            if age < self.changed.get(index, -1):
                how = "is another card" if index in self.gpus else "has gone"
                return f"since it was measured, GPU {index} of {name} {how}"
        return None


@dataclass
class _Sighting:
    """What one run shows of a node."""

    gpus: dict[int, Gpu] = field(default_factory=dict)
    sources: set[str] = field(default_factory=set)
    is_there: bool = False
    probed: Machine | None = None


class Names:
    """One name for each node, though Slurm, ssh and programs may each have their own."""

    def __init__(self, names: Iterable[str], rolls: Iterable[Member]) -> None:
        members, by_short = list(rolls), defaultdict(set)
        self._own = {each.host: each.probed_as for each in members if each.probed_as}
        for name in {*names, *(self._own.get(each.host, each.host) for each in members)}:
            if "." in name and not re.fullmatch(r"[\d.]+", name):
                by_short[name.partition(".")[0]].add(name)
        self._full = {short: own.pop() for short, own in by_short.items() if len(own) == 1}

    def __call__(self, name: str) -> str:
        name = self._own.get(name, name)
        return self._full.get(name, name)


class Attendance:
    """The nodes of one configuration."""

    def __init__(
        self,
        runs: dict[int, RunInfo],
        rows: Mapping[str, list[Result]],
        machines: Mapping[str, list[Machine]],
    ) -> None:
        """`runs` are by age, and the other two by run."""
        self.runs, self.nodes = runs, dict[str, NodeHistory]()
        sightings = {
            age: _sightings(rows.get(run.id, []), machines.get(run.id, []))
            for age, run in runs.items()
        }
        self.name = Names(
            (name for own in sightings.values() for name in own),
            (member for run in runs.values() for member in run.roll),
        )
        self._retested = {
            run.id: frozenset(map(self.name, run.retest.hosts))
            for run in runs.values()
            if run.retest
        }
        for age, run in runs.items():
            seen = {self.name(host): sighting for host, sighting in sightings[age].items()}
            own = rows.get(run.id, [])
            is_withdrawn = bool(own) and all(row.excluded for row in own)
            self._call_roll(run, age)
            if not is_withdrawn:
                self._note_absent(run, seen, age)
            for machine in machines.get(run.id, []):
                self._node(machine.host).descriptions.append(machine)
            self._note_present(run, seen, age, is_withdrawn=is_withdrawn)
        if len(self.nodes) > 1 and (nameless := self.nodes.pop("", None)) and len(self.nodes) == 1:
            [only] = self.nodes.values()
            only.descriptions = only.descriptions or nameless.descriptions

    def nodes_of(self, row: Result) -> list[NodeHistory]:
        """The nodes that a result names or, if it names none, the only one there is."""
        if not (names := row.nodes):
            return list(self.nodes.values()) if len(self.nodes) == 1 else []
        return [self.nodes[name] for name in map(self.name, names) if name in self.nodes]

    def retested(self, run: RunInfo) -> frozenset[str]:
        """The nodes that the run was a retest of."""
        return self._retested.get(run.id, frozenset())

    def retested_since(self, earlier: str) -> set[str]:
        """The nodes of the retests after that run, as the cluster names them."""
        later = takewhile(lambda run: run.id != earlier, reversed(self.runs.values()))
        return {host for run in later if run.retest for host in run.retest.hosts}

    def _node(self, name: str) -> NodeHistory:
        host = self.name(name)
        return self.nodes.get(host) or self.nodes.setdefault(host, NodeHistory(host))

    def _call_roll(self, run: RunInfo, age: int) -> None:
        partitions = {member.partition for member in run.roll} - {None}
        roll = {self.name(member.host): member for member in run.roll}
        for host, node in self.nodes.items():
            if host not in roll and node.member and node.member.partition in partitions:
                roll[host] = Member(node.member.host, "unlisted", node.member.partition)
        skips = "node" in (run.selection or "").partition("--skip")[2]
        for host, member in roll.items():
            node = self._node(host)
            why = member.outage
            if member.left_out == "unlisted":
                why = "not among the nodes of " + (member.partition or "the cluster")
            elif member.gpus < (node.member.gpus if node.member else 0):
                why = why or f"with GPUs missing: Slurm lists {member.gpus}"
            if why and member.left_out:
                node.gone, node.gone_because = age, why
            elif node.is_gone:  # it is back, and its old results stay void
                node.seen = node.gone
            node.is_wanted = member.left_out != "not-chosen" or (node.is_wanted and not skips)
            node.member, node.most_gres = member, max(node.most_gres, member.gpus)

    def _note_absent(self, run: RunInfo, seen: dict[str, _Sighting], age: int) -> None:
        """Marks as gone the nodes that work on most others missed. Work on a few is a retest."""
        if is_narrowed(run):
            return
        sources = {source for sighting in seen.values() for source in sighting.sources}
        if len(seen) < 2 or any(member.partition for member in run.roll):
            return
        for source in sources - {"probe"}:
            known = [node for host, node in self.nodes.items() if host and source in node.sources]
            absent = [node for node in known if node.host not in seen]
            for node in absent if 2 * len(absent) < len(known) else []:
                node.gone, node.gone_because = age, "absent from a later run on the other nodes"

    def _note_present(
        self, run: RunInfo, seen: dict[str, _Sighting], age: int, *, is_withdrawn: bool
    ) -> None:
        counts = [len(sighting.gpus) for sighting in seen.values() if sighting.gpus]
        fullest = max(counts, default=0)
        is_uniform = len(counts) > 2 and min(counts) == fullest  # a choice, and no loss
        for host, sighting in seen.items():
            node = self._node(host)
            if sighting.probed:
                is_whole = not _is_a_share(sighting.probed, node.member, run)
                _count_gpus(node, sighting.gpus, age, is_whole=is_whole)
                is_all = len(node.gpus) > len(sighting.gpus)
                node.is_counted = is_whole or (node.is_counted and is_all)
            elif sighting.gpus:
                is_whole = not (is_withdrawn or is_uniform) and _is_all(sighting, node, fullest)
                _count_gpus(node, sighting.gpus, age, is_whole=is_whole)
                node.is_counted = node.is_counted or not node.member
            node.sources |= sighting.sources
            if sighting.is_there:
                node.seen = age


def is_narrowed(run: RunInfo) -> bool:
    """Whether the run was asked to measure only some of the nodes."""
    slurm = run.site.get("slurm", {})
    has_choice = "node" in (run.selection or "") or "host" in (run.selection or "")
    return bool(run.retest or has_choice or slurm.get("nodes") or slurm.get("max_nodes"))


def _sightings(rows: list[Result], machines: list[Machine]) -> dict[str, _Sighting]:
    seen: dict[str, _Sighting] = defaultdict(_Sighting)
    is_probed = any(machine.is_probed for machine in machines)
    for row in rows:
        nodes = row.nodes
        for host in nodes or ([] if is_probed else [""]):
            seen[host].is_there |= row.status == "ok" or not is_probed
        if len(nodes) < 2 and (nodes or not is_probed) and row.is_on_one_node:
            sighting = seen[nodes[0] if nodes else ""]
            sighting.sources.add(row.benchmark)
            if not is_probed and "excerpt" not in row.flags and "gpu_set" not in row.params:
                for index in (named := row.gpus_named):
                    uuid = row.gpu_uuid if len(named) == 1 else None
                    if uuid or index not in sighting.gpus:
                        sighting.gpus[index] = Gpu(index, uuid=uuid)
    for machine in machines:
        sighting = seen[machine.host]
        sighting.is_there = True
        sighting.probed = machine if machine.is_probed else sighting.probed
        if machine.source.startswith(_LISTS_GPUS):
            sighting.gpus |= {gpu.index: gpu for gpu in machine.gpus}
            sighting.sources.add("probe" if machine.is_probed else machine.source)
    return seen


def _is_a_share(machine: Machine, member: Member | None, run: RunInfo) -> bool:
    """Whether the probe was kept from some GPUs, so that those it did not see may be there."""
    allowed, gres = machine.gpus_allowed, member.gpus if member else 0
    if allowed is None:
        return not machine.gpus and run.site.get("slurm", {}).get("gpu_request") == "none"
    return len(machine.gpus) >= allowed and not 0 < gres <= allowed


def _is_all(sighting: _Sighting, node: NodeHistory, fullest: int) -> bool:
    """Whether an import was meant for all of a node's GPUs. `fullest` is its most on any node."""
    count, before = len(sighting.gpus), len(node.gpus)
    is_repeat = bool(sighting.sources & node.sources)
    if not (node.host or is_repeat) or not sighting.gpus.keys() <= node.gpus.keys():
        return False
    # Those that are left when some fall off the bus are numbered from 0.
    is_half = is_repeat and 2 * count == before > 2 and max(sighting.gpus) < count
    return 2 * count > before or fullest >= before or is_half


def _count_gpus(node: NodeHistory, found: dict[int, Gpu], age: int, *, is_whole: bool) -> None:
    before, earlier = node.gpus, [*node.gpus.values(), *node.lost_gpus]
    now = {} if is_whole else dict(before)
    for index, gpu in found.items():
        old = before.get(index)
        now[index] = old if old and not gpu.uuid and not gpu.name else gpu
    if is_whole or any(gpu.uuid not in {old.uuid for old in earlier} for gpu in found.values()):
        moved = (i for i, old in before.items() if i not in now or not is_same_gpu(old, now[i]))
        node.changed |= dict.fromkeys(moved, age)
    else:  # a job's share may be numbered from 0, whichever GPUs it has
        now |= {index: gpu for index, gpu in before.items() if gpu.uuid}
    slots = {gpu.pci_address for gpu in now.values()} - {None}
    lost = [
        old
        for old in earlier
        if old.pci_address not in slots and not any(is_same_gpu(old, gpu) for gpu in now.values())
    ]
    node.gpus, node.lost_gpus = now, lost[: max(0, len(earlier) - len(now))]


def is_same_gpu(one: Gpu, other: Gpu) -> bool:
    """Whether two are one card. The index comes last: it moves when a GPU falls off the bus."""
    if one.uuid and other.uuid:
        return one.uuid == other.uuid
    if one.pci_address and other.pci_address:
        return one.pci_address.lower()[-12:] == other.pci_address.lower()[-12:]
    return one.index == other.index
