"""A run as it goes into the store. Measured and imported runs have this one shape."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from shakedown.files import digest_of
from shakedown.machine import Machine

Scalar = bool | int | float | str
Params = dict[str, Scalar]
Status = Literal["ok", "failed", "invalid", "skipped"]
Better = Literal["higher", "lower"]
Origin = Literal["measured", "imported", "synthetic"]
CeilingKind = Literal["memory", "arithmetic", "vector", "transfer", "peer", "network"]
OUR_PROGRAM = "shakedown"  # the `program` of a built-in benchmark's results
PROFILE = "mpi-profile"  # the benchmark under which MPI profiles are stored


def case_id(benchmark: str, params: Mapping[str, Scalar], node: str | None = None) -> str:
    """The same on every machine, unless the case is about one named node of a cluster."""
    return f"{benchmark}-{digest_of([benchmark, dict(params), node])}"


@dataclass(frozen=True)
class Metric:
    unit: str
    better: Better = "higher"
    ceiling: CeilingKind | None = None


@dataclass(frozen=True)
class Evidence:
    """A raw log or an imported file, byte for byte."""

    name: str
    content: bytes

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class Trace:
    """One sensor's readings during a launch."""

    source: str  # a GPU's UUID, or a meter's name
    quantity: str  # power, temperature or sm_clock
    unit: str
    seconds: list[float]  # since the launch started
    values: list[float]


@dataclass(frozen=True)
class Launch:
    """What one launch found for one case."""

    repeat: int
    status: Status = "ok"
    reason: str | None = None
    samples: dict[str, list[float]] = field(default_factory=dict)  # by metric
    flags: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    command: str | None = None
    started: str | None = None
    details: dict[str, Any] = field(default_factory=dict)  # placement, verification
    traces: list[Trace] = field(default_factory=list)


@dataclass(frozen=True)
class Case:
    """One benchmark with everything fixed. Its launches decide its status, if it has any."""

    id: str
    benchmark: str
    program: str
    params: Params
    metrics: dict[str, Metric]
    launches: list[Launch] = field(default_factory=list)
    resolved: Params = field(default_factory=dict)
    host: str | None = None
    gpu_uuid: str | None = None
    flags: list[str] = field(default_factory=list)
    unlaunched_status: Status = "skipped"
    unlaunched_reason: str | None = None
    build: str | None = None  # a key of RunInfo.builds


@dataclass(frozen=True)
class BenchmarkInfo:
    title: str
    method: str
    headline: str  # the metric that summaries quote
    sweep: str | None = None  # the parameter to plot it against


@dataclass(frozen=True)
class BuildInfo:
    """What a measured program was made from, and what it ran in."""

    benchmark: str
    device: str
    runtime: str  # container, native or host
    binary_sha256: str | None = None
    lock_sha256: str | None = None
    image_sha256: str | None = None  # of the image's content, whatever its packing
    container: str | None = None  # the program and the way of running that the host allowed
    target: str | None = None
    software: dict[str, str] = field(default_factory=dict)  # compilers and libraries: versions


@dataclass(frozen=True)
class RunInfo:
    id: str
    origin: Origin
    system: str
    started: str  # ISO 8601 in UTC; a later run of a case supersedes an earlier one
    labels: dict[str, str] = field(default_factory=dict)
    finished: bool = True
    command: str | None = None  # repeats the run
    revision: str | None = None
    version: str | None = None
    size: str | None = None
    selection: str | None = None  # its --only and --skip
    study: dict[str, Any] = field(default_factory=dict)
    site: dict[str, Any] = field(default_factory=dict)
    benchmarks: dict[str, BenchmarkInfo] = field(default_factory=dict)
    builds: dict[str, BuildInfo] = field(default_factory=dict)
    # The options under which its files were imported, so that they can be read so again.
    reading: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Run:
    info: RunInfo
    cases: Iterable[Case] = field(default_factory=list)  # a journal's are read on demand
    machines: list[Machine] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)  # beyond that of its launches


# What each flag on a result means, in words that a report can use.
FLAGS = {
    "foreign-gpu-process": "another process was using the GPU",
    "busy-cores": "other processes were using the same cores",
    "shared-device": "several ranks shared one GPU",
    "oversubscribed": "there were more threads than cores",
    "thermal-throttle": "the processor slowed down because of its temperature",
    "hardware-throttle": "the GPU's hardware slowdown or power brake was active",
    "incomplete": "fewer launches finished than the study asks for",
    "unverified": "the program did not check its answer",
    "unobserved": "where its ranks ran, and over what they communicated, could not be observed",
    "in-progress": "the figure is a snapshot of a run that had not finished",
    "retried": "an earlier attempt at a launch failed",
}
# A result with one of these says nothing about scaling.
CONTENDED_FLAGS = frozenset({"shared-device", "oversubscribed"})
