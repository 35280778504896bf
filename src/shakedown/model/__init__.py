"""A run as it goes into the store. Measured and imported runs have this one shape."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from shakedown.core.files import digest_of
from shakedown.machine import Machine
from shakedown.machine.cluster import Member

Scalar = bool | int | float | str
Params = dict[str, Scalar]
Status = Literal["ok", "failed", "invalid", "skipped"]
Better = Literal["higher", "lower"]
Origin = Literal["measured", "imported", "synthetic"]
CeilingKind = Literal["memory", "arithmetic", "vector", "transfer", "peer", "network", "bus"]
ReferenceKind = Literal[
    "triad",
    "matrix_product",
    "host_link",
    "peer",
    "collective",
    "network",
    "dense_solve",
    "sparse_solve",
]
UNEXPANDED = ("each", "sweep")  # in a case that was skipped before it could be planned
METERS = "meters_run"  # in the `site` of an imported meter log: the run that it describes

# What a benchmark can declare about itself. docs/extending.md explains each word.
Role = Literal[
    "workload",
    "size",
    "dataset_size",
    "length",
    "tuning",
    "switch",
    "message_size",
    "pattern",
    "source",
    "destination",
]
Trait = Literal[
    "weak",
    "strong",
    "below_peak",
    "part_of_node",
    "host_link",
    "on_device",
    "through_host",
    "both_ways",
    "communicates",
    "nccl",
    "gpu_buffer",
    "all_pairs",
    "few_pairs",
    "one_pair",
    "bisection",
    "rail",
    "point_to_point",
    "all_to_all",
    "send_receive",
    "summary",
    "emulated",
    "own_block_size",
    "cuda_context",
    "implies_device",
    "own_panel",
    "disk",
    "shared_disk",
    "site_check",
]
ParameterQuantity = Literal[
    "steps",
    "matrix_order",
    "block_size",
    "grid_rows",
    "grid_columns",
    "local_x",
    "local_y",
    "local_z",
]
MetricQuantity = Literal[
    "elapsed",
    "setup_time",
    "power",
    "peak_power",
    "energy",
    "work_per_watt",
    "first_minute_rate",
    "sustained_rate",
    "errors",
    "failed_checks",
    "ecc_errors",
    "peak_temperature",
    "settling_time",
    "throttled_share",
    "power_limit_share",
    "soak_time",
    "availability",
    "drift",
    "counter_errors",
    "optimizer_share",
    "communication_share",
    "rank_lag",
]
Tag = Role | Trait | ParameterQuantity
OptionalTopic = Literal["top500", "hpcg_rules", "dimms", "idle", "soak", "job_share"]
OUR_PROGRAM = "shakedown"  # the `program` of a built-in benchmark's results
PROFILE = "mpi-profile"  # the benchmark under which MPI profiles are stored
SOAK = "soak"  # the layer of the soak's experiments, and the benchmark of its results
PROFILE_PARAMS = frozenset({"of", "rank", "call", "message_bytes"})  # beside the profiled case's


def case_id(benchmark: str, params: Mapping[str, Scalar], node: str | None = None) -> str:
    """The same on every machine, unless the case is about one named node of a cluster."""
    return f"{benchmark}-{digest_of([benchmark, dict(params), node])}"


@dataclass(frozen=True)
class Metric:
    unit: str
    better: Better = "higher"
    ceiling: CeilingKind | None = None
    label: str = ""  # in a sentence; by default its name
    quantity: MetricQuantity | None = None
    informational: bool = False  # it describes a run, and is neither good nor bad
    depends_on_size: bool | None = None  # a larger problem worsens it; by default the unit decides
    exact: bool = False  # it is counted and not estimated, so one launch settles a clause
    own_message_size: bool = False  # it is not measured at the case's message size
    reference: ReferenceKind | None = None  # the known-good values that it compares with
    # For the roofline: the operations for each value that must move to or from memory.
    intensity: float = 0
    intensity_times: Literal["size", "block_size"] | None = None  # the parameter that multiplies it


@dataclass(frozen=True, kw_only=True)
class ParameterInfo:
    """What a parameter means to analysis, and how a report words it."""

    role: Role = "workload"
    quantity: ParameterQuantity | None = None
    traits: dict[Trait, list[str]] = field(default_factory=dict)  # of these values; [] for all
    implied: str | None = None  # the value of a case that leaves the parameter out
    baseline: str | None = None  # of a switch
    sides: dict[str, str] = field(default_factory=dict)  # the values to compare, and their names
    label: str = ""  # {} stands for the value
    labels: dict[str, str] = field(default_factory=dict)  # by value


def spelling(value: Scalar) -> str:
    """A value as a definition writes it. Tables spell a switch in several ways."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return {"yes": "on", "no": "off"}.get(str(value), str(value))


# The names that mean the same in every benchmark, unless it declares otherwise.
SHARED_PARAMS = {
    "socket": ParameterInfo(
        role="switch",
        baseline="near",
        sides={"far": "the far socket", "near": "the near socket"},
        traits={"below_peak": ["far"]},
    ),
    "scaling": ParameterInfo(label="{} scaling", traits={"weak": ["weak"], "strong": ["strong"]}),
    "src": ParameterInfo(role="source"),
    "dst": ParameterInfo(role="destination"),
}
RANK_GPUS = "rank_gpus"  # in `resolved`, where links' ends are ranks: "n01:0,n01:1,n02:0"
COUNTS = ("gpus", "nodes", "ranks", "threads", "copies")
SHARED_NAMES = frozenset(
    {*COUNTS, *SHARED_PARAMS, "device", "precision", "dataset", "variant", "size", "meter"}
    | {"gpu", "gpu_set", "numa", "core", "host", "node", "concurrent"}
)
SHARED_METRICS = {
    "elapsed": Metric("s", "lower", quantity="elapsed"),
    "power": Metric("W", "lower", quantity="power"),
    "peak_power": Metric("W", "lower", quantity="peak_power"),
    "energy": Metric("J", "lower", quantity="energy"),
    "work_per_watt": Metric("", quantity="work_per_watt"),
    "ecc_errors": Metric("count", "lower", quantity="ecc_errors"),
    "throttled_share": Metric("%", "lower", quantity="throttled_share"),
    "peak_temperature": Metric("°C", "lower", quantity="peak_temperature", informational=True),
    "settling_time": Metric("s", "lower", quantity="settling_time", informational=True),
    "power_limit_share": Metric("%", quantity="power_limit_share", informational=True),
}
_UNDECLARED_METRIC, _UNDECLARED_PARAMETER = Metric(""), ParameterInfo()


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
    is_one_test: bool = False  # its launches are pieces of a set time, so their errors add up
    stages: int = 1  # after each of which its launches could have ended


@dataclass(frozen=True)
class BenchmarkInfo:
    """A benchmark's definition, as it is stored with each run: the only source of meaning."""

    title: str
    method: str
    headline: str  # the metric that summaries quote
    sweep: str | None = None  # the parameter to plot it against
    # Where the rest comes from. Runs in format 1 have none of it.
    basis: Literal["definition", "names"] | None = None
    short_name: str = ""  # in a sentence; by default its name
    params: dict[str, ParameterInfo] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    other_headlines: list[str] = field(default_factory=list)  # for a case without the first
    name_order: list[str] = field(default_factory=list)  # the parameters that lead a case's name
    topics: list[OptionalTopic] = field(default_factory=list)
    unofficial: bool = False  # it could be taken for the official program of its name
    energy_per_step: bool = False  # and not that of a whole run
    step: str = ""  # what one step is, where that is not obvious
    assumed: list[str] = field(default_factory=list)  # the names whose meaning an import guessed
    undirected: list[str] = field(default_factory=list)  # metrics whose `better` nothing says

    @property
    def headlines(self) -> list[str]:
        """The metrics that can stand for a case, the preferred one first."""
        return [name for name in (self.headline, *self.other_headlines) if name]

    def parameter(self, name: str) -> ParameterInfo:
        return self._params.get(name, _UNDECLARED_PARAMETER)

    def metric(self, name: str) -> Metric:
        return self.metrics.get(name) or SHARED_METRICS.get(name, _UNDECLARED_METRIC)

    def is_power(self, metric: str, unit: str) -> bool:
        """Whether the metric is a power, an energy or a work per watt."""
        return unit in ("W", "J") or self.metric(metric).quantity == "work_per_watt"

    def tagged(self, tag: Tag) -> tuple[str, ...]:
        """The parameters with this role or quantity, or with a value that has this trait."""
        return self._tagged.get(tag, ())

    @cached_property
    def endpoints(self) -> tuple[str, str]:
        """The parameters that name the two ends of a link."""
        return self.tagged("source")[0], self.tagged("destination")[0]

    def has_trait(self, params: Mapping[str, Scalar], trait: Trait) -> bool:
        """Whether a case with these parameters has the trait."""
        for name in self.tagged(trait):
            declared = self._params[name]
            value, values = params.get(name, declared.implied), declared.traits[trait]
            if value is not None and (not values or spelling(value) in map(spelling, values)):
                return True
        return False

    @cached_property
    def _params(self) -> dict[str, ParameterInfo]:
        own = {name: info for name, info in self.params.items() if info != _UNDECLARED_PARAMETER}
        return own | {name: info for name, info in SHARED_PARAMS.items() if name not in own}

    @cached_property
    def _tagged(self) -> dict[Tag | None, tuple[str, ...]]:
        tagged: dict[Tag | None, tuple[str, ...]] = {}
        for name, info in self._params.items():
            for tag in (info.role, info.quantity, *info.traits):
                tagged[tag] = (*tagged.get(tag, ()), name)
        return tagged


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
class FailedTry:
    """A launch that failed, and for which a resumed run has another."""

    benchmark: str
    params: Params
    build: BuildInfo
    hosts: list[str]
    gpu_uuid: str | None
    started: str
    status: Status
    reason: str


@dataclass(frozen=True)
class SearchLaunch:
    """A launch on some of a search's nodes. It is evidence, and no result."""

    round: int
    hosts: list[str]
    reason: str | None = None  # of its failure
    speed: float | None = None  # only where a low one would be the machine's doing


@dataclass(frozen=True)
class Search:
    """A search for what spoils a case on the whole machine."""

    hosts: list[str]
    symptom: Literal["failed", "slow"] | None  # None: its nodes are merely compared
    benchmark: str = ""
    params: Params = field(default_factory=dict)
    switches: dict[str, list[str]] = field(default_factory=dict)  # above each host, leaf first
    metric: str | None = None  # whose values are the speeds; of a time, its inverse
    least_speed: float | None = None  # of a pair; of any group, if the case was slow
    launches: list[SearchLaunch] = field(default_factory=list)


@dataclass(frozen=True)
class FormerFault:
    """A fault that `health` gave when a retest began."""

    hosts: list[str]
    part: str  # the kind of component
    ids: list[Scalar]
    symptoms: list[str]  # kinds of finding


@dataclass(frozen=True)
class Retest:
    """What a run measures again. Nodes have the names that the cluster gives them."""

    hosts: list[str]
    avoided: list[str] = field(default_factory=list)  # the others that are faulty or untested
    links: list[list[str]] = field(default_factory=list)  # pairs of nodes
    link_tests: list[str] = field(default_factory=list)  # the cases that need only those pairs
    # By id, the cases that belong to no one node: those to do again, with their last nodes.
    again: dict[str, list[str]] = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)  # and those that stand
    faults: list[FormerFault] = field(default_factory=list)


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
    roll: list[Member] = field(default_factory=list)  # the nodes that should have been there
    failed_tries: list[FailedTry] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    retest: Retest | None = None
    # The options under which its files were imported, so that they can be read so again.
    reading: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Run:
    info: RunInfo
    cases: Iterable[Case] = field(default_factory=list)  # a journal's are read on demand
    machines: list[Machine] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)  # beyond that of its launches


SUSPECTED, FEWER_NODES = "suspected", "fewer-nodes"
INTERMITTENT = "intermittent"
HUNG_AT_START = "it hung while its ranks were starting"  # begins a launch's reason
# What each flag on a result means, in words that a report can use.
FLAGS = {
    "foreign-gpu-process": "another process was using the GPU",
    "busy-cores": "other processes were using the same cores",
    "shared-device": "several ranks shared one GPU",
    "oversubscribed": "there were more threads than cores",
    "confined": "it asked for a whole node, and could use only some of the cores",
    "off-plan": "its node has other cores or GPUs than the one that the plan was made for",
    "thermal-throttle": "the processor slowed down because of its temperature",
    "hardware-throttle": "the GPU's hardware slowdown or power brake was active",
    "incomplete": "fewer launches finished than the study asks for",
    "unverified": "the program did not check its answer",
    "unobserved": "where its ranks ran, and over what they communicated, could not be observed",
    "in-progress": "the value is a snapshot of a run that had not finished",
    "excerpt": "the value comes from part of a log, which does not show that the run was sound",
    "stopped-early": "the table stops before its last size, as it does when a run hangs",
    "ran-alone": "each process ran alone, so nothing was communicated",
    "missed-own-limit": "the run missed the bandwidth limit or the reference that was set for it",
    "retried": "an earlier attempt at a launch failed",
    SUSPECTED: "its first launches looked faulty, so it was measured again",
    INTERMITTENT: "a launch failed, and a later one passed",
    FEWER_NODES: "it ran in place of a case on the whole machine, without some of the nodes",
}
# Something else had the hardware, so the speed shows neither that it is good nor that it is bad.
DISTURBING_FLAGS = (
    *("foreign-gpu-process", "busy-cores", "shared-device", "oversubscribed"),
    *("confined", "off-plan"),
)
# The machine's own doing. Running at the power limit is normal, and has no flag.
THROTTLING_FLAGS = ("thermal-throttle", "hardware-throttle")
# A result with one of these says nothing about scaling.
CONTENDED_FLAGS = frozenset({"shared-device", "oversubscribed"})
