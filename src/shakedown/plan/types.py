"""The plan, as the later stages read it."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from shakedown.config.cluster_settings import Stack
from shakedown.config.programs import Device, Supplied
from shakedown.config.site import Runtime
from shakedown.core.files import digest_of
from shakedown.machine import Machine
from shakedown.model import Params
from shakedown.plan.sizing import Trial

Pairing = Literal["few_pairs", "one_pair", "bisection"]


@dataclass(frozen=True)
class Layout:
    """How a case spreads over nodes, cores and GPUs, in terms that hold for any node."""

    nodes: int = 1
    each_node: bool = False  # a launch of its own on every node of the job, all at once
    ranks_per_node: int = 1  # of all copies together
    copies: int = 1
    threads: int | None = None  # of one rank; None: all the cores of its share
    gpus: list[list[int]] = field(default_factory=list)  # the indices that each local rank drives
    numa: int | None = None
    core: int | None = None
    socket: str | None = None
    feeds_gpu: bool = False
    rails: list[int] = field(default_factory=list)  # the one that each local rank is kept to
    pairing: Pairing | None = None  # its ranks are told their partners

    @property
    def ranks(self) -> int:
        """The ranks of one copy."""
        return self.nodes * self.ranks_per_node // self.copies


@dataclass(frozen=True)
class Toolchain:
    """What a program is built with and runs in."""

    runtime: Runtime
    device: Device
    environment: str | None  # the lock; None for the site's own software
    mpi: Stack | None = None  # None for a program without ranks
    supplied: Supplied | None = None  # the site's build of an external program

    @property
    def name(self) -> str:
        """Its name. Programs that share it are built together."""
        if self.supplied:
            own = self.supplied.name or digest_of(asdict(self.supplied))[:6]
            return f"site-{own}-{self.device}-{self.runtime}"
        site_mpi = "-mpi" if self.mpi == "site" else ""
        return f"{self.environment or self.device + site_mpi}-{self.runtime}"


@dataclass(frozen=True)
class PlannedCase:
    params: Params
    resolved: Params
    arguments: Params  # what the program is given


@dataclass(frozen=True)
class Group:
    """The cases that one launch measures, one after another."""

    id: str
    block: str  # shared by groups that differ only in their variant; they are interleaved
    benchmark: str
    variant: str
    toolchain: Toolchain
    layout: Layout
    cases: list[PlannedCase]
    repeats: int
    seconds: float
    min_samples: int
    launch_seconds: float  # expected
    time_limit: float
    profile: bool = False
    energy: bool = False
    trial: Trial | None = None
    any_nodes: bool = False  # it measures links, so it can do without some of its nodes
    stagger: float = 0.0  # seconds between one node's start and the next's
    timings: float = 0.0  # if it lasts a set time: a launch's work, as a multiple of `seconds`
    on: list[list[str]] = field(default_factory=list)  # its sets of nodes, if a retest names them
    layer: str = ""
    max_repeats: int = 0  # with its second stage, if that is more than `repeats`

    @property
    def most_launches(self) -> int:
        return max(self.repeats, self.max_repeats)

    @property
    def build(self) -> str:
        return f"{self.benchmark}-{self.toolchain.name}"

    @property
    def shared_params(self) -> Params:
        return {
            name: value
            for name, value in self.cases[0].params.items()
            if all(case.params.get(name) == value for case in self.cases)
        }


@dataclass(frozen=True)
class Skipped:
    benchmark: str
    params: Params
    reason: str


@dataclass(frozen=True)
class Job:
    """Groups that share one exclusive allocation."""

    name: str
    nodes: int
    groups: list[str]
    expected_seconds: float
    launches: int = 0
    fewest_nodes: int | None = None  # that it can start with, if others are drained or busy
    hosts: list[str] = field(default_factory=list)  # if it needs these very nodes
    layers: list[str] = field(default_factory=list)  # with any, jobs run one after another
    allowed_seconds: float | None = None  # to ask for, if not by the usual rule
    timed_seconds: float = 0.0  # the part of the expected time that is set, and not estimated
    repeats: dict[str, list[int]] = field(default_factory=dict)  # of groups that span several jobs

    def makes(self, group: Group, repeat: int) -> bool:
        """Whether this launch of one of its groups falls to it, and not to another job."""
        return repeat in self.repeats.get(group.id, [repeat])

    @property
    def is_per_node(self) -> bool:
        """Whether its cases run on each node by itself, so that a node can be measured later."""
        return self.fewest_nodes == 1 and self.nodes > 1 and not self.layers


@dataclass(frozen=True)
class Soak:
    """A round of groups, which is repeated for a set time after all the other jobs."""

    seconds: float
    groups: list[Group]
    jobs: list[Job]  # as expected, if no node fails
    nodes: list[str]


@dataclass(frozen=True)
class Plan:
    machine: Machine  # the node that was probed
    groups: list[Group]
    skipped: list[Skipped]
    jobs: list[Job]
    soak: Soak | None = None

    @property
    def all_groups(self) -> list[Group]:
        """With the soak's, which need their programs too."""
        return self.groups + (self.soak.groups if self.soak else [])

    @property
    def all_jobs(self) -> list[Job]:
        return self.jobs + (self.soak.jobs if self.soak else [])

    @property
    def toolchains(self) -> dict[str, Toolchain]:
        """Where some of a toolchain's programs have ranks, the toolchain of those."""
        ordered = sorted(self.all_groups, key=lambda group: group.toolchain.mpi is not None)
        return {group.toolchain.name: group.toolchain for group in ordered}


def describe(benchmark: str, params: Params) -> str:
    shown = (f"{name}={value}" for name, value in params.items() if name != "size")
    return " ".join([benchmark, *shown])
