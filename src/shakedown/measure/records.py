"""What a job writes down: where each group runs, and what each launch found."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from shakedown.core.decoding import from_json
from shakedown.core.errors import InputError
from shakedown.machine import Machine
from shakedown.machine.readings import Diagnostic
from shakedown.measure.protocol import PairSeries
from shakedown.measure.telemetry import Telemetry
from shakedown.model import BuildInfo, Evidence, Params, Search, Status
from shakedown.plan.placement import Slot
from shakedown.plan.types import Group

LOST = "lost during the job"  # as a reason in `JobRecord.aside`


@dataclass(frozen=True)
class Assignment:
    """A group on particular nodes. Its launches count only under the same fingerprint."""

    group: str
    definition: str  # a digest of the group as planned
    nodes: list[int]  # positions in the job
    hosts: list[str]
    gpu_uuid: str | None = None
    fingerprint: str | None = None  # None: it cannot be launched, for `reason`
    status: Status = "ok"
    reason: str | None = None
    resolved: Params = field(default_factory=dict)  # where these nodes give other than the plan's
    flags: list[str] = field(default_factory=list)
    suspects: list[str] = field(
        default_factory=list
    )  # the `case_key` of each that was measured again
    is_extra: bool = False  # beyond the plan: one of the sets of nodes that a search compares

    def slot(self, *, each_node: bool) -> tuple[str, ...]:
        """What it shares with the assignments that it replaces."""
        return self.group, *(self.hosts if each_node or self.is_extra else ())

    @property
    def is_missed(self) -> bool:
        """Whether it stands for hosts that no job got."""
        return not self.nodes


def case_key(params: Params) -> str:
    """What tells a case from the others of its launch, in text whose hosts a bundle can rename."""
    return " ".join(f"{name}={value}" for name, value in sorted(params.items()))


@dataclass(frozen=True)
class JobRecord:
    machines: list[Machine]
    builds: dict[str, BuildInfo]
    assignments: list[Assignment]
    name: str | None = None  # of the job
    # The rest is for layers. A job has another turn when it has lost a node.
    turn: int = 0  # from 1, through the attempt
    given: list[str] = field(default_factory=list)  # the cluster's names for `machines`
    aside: dict[str, str] = field(default_factory=dict)  # by such a name, what the node "was"
    done: list[str] = field(default_factory=list)  # the attempt's groups, reviewed and over
    groups: list[Group] = field(default_factory=list)  # those that the plan lacks
    searches: dict[str, Search] = field(default_factory=dict)  # by group, without their launches

    @property
    def label(self) -> str:
        """Its part of its files' names."""
        return f"{self.name}-turn-{self.turn}" if self.turn else str(self.name)


Placed = tuple[JobRecord, Assignment]


def in_force(records: list[JobRecord], groups: Iterable[Group]) -> dict[str, list[Placed]]:
    """By group, an attempt's assignments that no later turn has replaced."""
    each_node = {group.id: group.layout.each_node or bool(group.on) for group in groups}
    by_slot: dict[tuple[str, ...], list[Placed]] = defaultdict(list)
    for job in sorted(records, key=lambda record: record.turn):
        for each in (each for each in job.assignments if each.group in each_node):
            own = by_slot[each.slot(each_node=each_node[each.group])]
            if own and own[0][0].turn < job.turn:
                own.clear()
            own.append((job, each))
    placed: dict[str, list[Placed]] = {name: [] for name in each_node}
    for (name, *_), own in by_slot.items():
        placed[name] += own
    return placed


@dataclass(frozen=True)
class Outcome:
    """What one launch found for one case."""

    status: Status
    reason: str | None = None
    samples: dict[str, list[float]] = field(default_factory=dict)
    regions: dict[str, list[float]] = field(default_factory=dict)  # Unix times: begin, end
    step_seconds: dict[str, float] = field(default_factory=dict)
    copies: list[dict[str, list[float]]] = field(default_factory=list)  # each one's samples
    pairs: list[PairSeries] = field(default_factory=list)
    transports: list[str] = field(default_factory=list)  # by rank, in a test of ports
    checks: list[dict[str, Any]] = field(default_factory=list)
    notes: Params = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)


@dataclass(frozen=True)
class LaunchRecord:
    repeat: int
    started: str
    seconds: float
    command: str
    environment: dict[str, str]  # only the listed variables, never the whole environment
    statuses: list[int | None]
    planned: list[Slot]
    telemetry: list[Telemetry]  # by node
    library_folders: list[str] | None = None  # in a container, where libraries may come from
    contention: list[str] = field(default_factory=list)  # flags, of all that ran at the same time
    copy_starts: dict[str, list[int]] = field(default_factory=dict)  # lines of each log
    attempt: str = ""  # that made it
    hung_at_start: bool = False
    # These two follow from the above and the logs.
    observed: list[dict[str, Any]] = field(default_factory=list)  # each rank's own account
    outcomes: list[Outcome] = field(default_factory=list)  # in the order of the group's cases

    @property
    def failed(self) -> bool:
        return all(outcome.status == "failed" for outcome in self.outcomes)

    @property
    def has_figures(self) -> bool:
        return any(outcome.status == "ok" for outcome in self.outcomes)

    def as_json(self) -> str:
        """The record with a line for each field, as indenting a large job's would take seconds."""
        lines = (
            f' "{name}": {json.dumps(value, default=_fields, separators=(",", ":"))}'
            for name, value in vars(self).items()
        )
        return "{\n" + ",\n".join(lines) + "\n}\n"


def _fields(value: Any) -> dict[str, object]:
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


@dataclass(frozen=True)
class _Brief:
    """The part of a record that results are made from."""

    __pydantic_config__: ClassVar = {"extra": "ignore"}

    repeat: int
    started: str
    seconds: float
    command: str
    planned: list[Slot]
    outcomes: list[Outcome]


def brief_record(file: Evidence) -> LaunchRecord:
    """A record without its telemetry and the rest that only judging needs, in half the time."""
    brief = from_json(_Brief, file.content, file.name)
    return LaunchRecord(**vars(brief), environment={}, statuses=[], telemetry=[])


def is_whole_record(content: bytes) -> bool:
    try:
        from_json(LaunchRecord, content, "a record")
    except InputError:
        return False
    return True
