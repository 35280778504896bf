"""Benchmarks are folders with a benchmark.yaml, found without a central list."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from shakedown.config.parameters import Parameter
from shakedown.config.programs import HARNESS_FORMAT, Device, Outside
from shakedown.config.quantities import Count, Seconds
from shakedown.config.sizes import Size, at_size
from shakedown.config.yaml_files import read_yaml
from shakedown.core.decoding import from_data, naming
from shakedown.core.errors import InputError, suggest
from shakedown.core.paths import PROJECT
from shakedown.model import (
    OUR_PROGRAM,
    SHARED_METRICS,
    SHARED_NAMES,
    BenchmarkInfo,
    Metric,
    OptionalTopic,
    Params,
    Role,
)
from shakedown.parsers.logs import format_names

_DEFINITION = "benchmark.yaml"

# The parameters that place a case on the machine. The planner reads them, not the program.
_ANY = {
    "threads": Parameter("CPU threads of a rank, one a core", "count", ["all", "sweep"]),
    "copies": Parameter("independent copies, started together", "count", ["all", "sweep"]),
}
_EACH_NODE = {"nodes": Parameter("run on every node at once", "word", ["each"])}
_SEVERAL_GPUS = {
    "gpus": Parameter("GPUs in all", "count", ["all", "sweep", "each"]),
    "gpu_set": Parameter("these GPUs of a node, such as 0+1", "set"),
}
_RANKS = _SEVERAL_GPUS | {
    "nodes": Parameter("nodes; by default as few as will do", "count", ["all", "sweep", "each"]),
    "ranks": Parameter("ranks in all; by default one a node", "count", ["all", "sweep"]),
    "socket": Parameter(
        "near the adapter or far; in a node, one socket or two", "word", ["near", "far"]
    ),
}
_PLACEMENT = {
    "none": _EACH_NODE
    | {
        "numa": Parameter("keep to this NUMA node's cores and memory", "index", ["each"]),
        "gpu": Parameter("the GPU's index, as nvidia-smi gives it", "index", ["each"]),
        "core": Parameter("drive the GPU from this core", "index", ["each", "groups"]),
    },
    "gpus": _EACH_NODE | _SEVERAL_GPUS,
    "nodes": {"nodes": Parameter("nodes, with a process each", "count", ["all", "sweep", "each"])},
    "mpi": _RANKS,
    "nccl": _RANKS,
}
_SINGLE_ROLES: tuple[Role, ...] = ("message_size", "pattern", "source", "destination")
_DEVICE_HELP = "what runs it; auto is the GPUs where there are any"
_RESERVED = {"device", "variant", "size", *_ANY}.union(*_PLACEMENT.values())


@dataclass(frozen=True)
class Benchmark:
    title: str
    method: str  # for the report: what is timed, and how the work is counted
    devices: list[Device]
    metrics: dict[str, Metric]
    headline: str = ""  # the first metric, unless named
    sweep: str | None = None
    # One process and at most one GPU; one process on several GPUs; one on each of several nodes,
    # which load a scratch folder together; or ranks, and what carries data.
    parallel: Literal["none", "gpus", "nodes", "mpi", "nccl"] = "none"
    min_ranks: Count = 1  # or GPUs
    feeds_gpu: bool = False  # so a GPU's rank needs its whole share of the nearby cores
    heavy: bool = False  # it draws a node's full power, so the nodes start one after another
    endurance: bool = False  # it loads all GPUs at once for `seconds` in all, with no warm-up
    params: dict[str, Parameter] = field(default_factory=dict)
    seconds: Seconds = 0.5  # of sampling, for each metric of each case
    repeats: Count | None = None
    program: Outside | None = None  # an outside program, in place of sources on the harness
    short_name: str = ""
    name_order: list[str] = field(default_factory=list)
    topics: list[OptionalTopic] = field(default_factory=list)
    unofficial: bool = False
    step: str = ""
    # Set on loading.
    folder: str = ""
    has_roles: bool = False  # false in the header of a run from before they could be declared

    def __post_init__(self) -> None:
        if not (self.devices and self.metrics):
            raise ValueError("a benchmark needs at least one device and one metric")
        if self.headline and self.headline not in self.metrics:
            raise ValueError(f"headline: no such metric; {suggest(self.headline, self.metrics)}")
        for name, parameter in self.params.items():
            if name in _RESERVED:
                raise ValueError(f"params: '{name}' is set by Shakedown; choose another name")
            try:
                if parameter.default is not None:
                    parameter.values(parameter.default)
            except (ValueError, InputError) as error:
                raise ValueError(f"params.{name}.default: {error}") from None
        for name, metric in self.metrics.items():
            if metric.unit in ("s", "ms", "us", "ns") and metric.better != "lower":
                raise ValueError(f"metrics.{name}: a time needs `better: lower`")
        self._check_meaning()
        if self.program:
            self._check_program(self.program)

    def _check_meaning(self) -> None:
        for name, parameter in self.params.items():
            try:
                parameter.check_meaning()
            except ValueError as error:
                raise ValueError(f"params.{name}.{error}") from None
            for metric in {one for own in parameter.metrics.values() for one in own}:
                if metric not in self.metrics:
                    raise ValueError(f"params.{name}.metrics: no metric '{metric}'")
        if self.parallel == "nodes" and not self.loads_scratch:
            raise ValueError("parallel: `nodes` is for a program with `scratch_files`")
        roles = Counter(parameter.role for parameter in self.params.values())
        for role in _SINGLE_ROLES:
            if roles[role] > 1:
                raise ValueError(f"params: only one can have the role {role}")
        if roles["source"] != roles["destination"]:
            raise ValueError("params: a link needs both a source and a destination")
        known = {*self.params, *SHARED_NAMES}
        for name in self.name_order:
            if name not in known:
                raise ValueError(f"name_order: no parameter '{name}'; {suggest(name, known)}")

    def _check_program(self, program: Outside) -> None:
        try:
            program.check_names(self.metrics, ["device", *self.params])
        except ValueError as error:
            raise ValueError(f"program.{error}") from None
        if self.is_read_from_log and any(each.together for each in self.params.values()):
            raise ValueError("an outside program runs one case a launch, so nothing is `together`")

    @property
    def is_read_from_log(self) -> bool:
        return self.program is not None and self.program.format != HARNESS_FORMAT

    @property
    def loads_scratch(self) -> bool:
        return bool(self.program and self.program.scratch_files)

    @property
    def runs_site_checks(self) -> bool:
        return bool(self.program and self.program.passes_or_fails and "check" in self.params)

    def metrics_of(self, case: Params) -> dict[str, Metric]:
        """The metrics that a case gives."""
        for name, parameter in self.params.items():
            if own := parameter.metrics.get(str(case.get(name))):
                return {metric: self.metrics[metric] for metric in own}
        return self.metrics

    @property
    def program_name(self) -> str:
        return (self.program.name or self.name) if self.program else OUR_PROGRAM

    @property
    def name(self) -> str:
        return Path(self.folder).name

    @property
    def has_ranks(self) -> bool:
        return self.parallel in ("mpi", "nccl")

    def parallel_in(self, case: Params) -> str:
        """What carries a case's data: a benchmark of MPI ranks may hand its halos to NCCL."""
        # `verify` judges old runs again, whose headers declare no traits.
        declared = self if self.has_roles else shipped_benchmark(self.name) or self
        uses_nccl = self.parallel == "mpi" and declared._definition.has_trait(case, "nccl")
        return "nccl" if uses_nccl else self.parallel

    @property
    def parameters(self) -> dict[str, Parameter]:
        """All that a study may set: the shared ones, then the benchmark's own."""
        device = Parameter(_DEVICE_HELP, "word", [*self.devices, "auto"], list(self.devices))
        return {"device": device} | _ANY | _PLACEMENT[self.parallel] | self.params

    @property
    def info(self) -> BenchmarkInfo:
        """What a run stores of the definition."""
        info = self._definition
        if self.has_roles:
            return info
        return BenchmarkInfo(info.title, info.method, info.headline, info.sweep)

    @cached_property
    def _definition(self) -> BenchmarkInfo:
        headline = self.headline or next(iter(self.metrics))
        return BenchmarkInfo(
            self.title,
            " ".join(self.method.split()),
            headline,
            self.sweep,
            basis="definition",
            short_name=self.short_name,
            params={name: parameter.info for name, parameter in self.params.items()},
            metrics={name: _with_shared_meaning(name, own) for name, own in self.metrics.items()},
            other_headlines=[name for name in self.metrics if name != headline],
            name_order=self.name_order,
            topics=self.topics,
            unofficial=self.unofficial,
            energy_per_step=not self.is_read_from_log,
            step=self.step,
        )


def _with_shared_meaning(name: str, metric: Metric) -> Metric:
    if name not in SHARED_METRICS or metric.quantity:
        return metric
    shared = SHARED_METRICS[name]
    informational = metric.informational or shared.informational
    return replace(metric, quantity=shared.quantity, informational=informational)


def shipped_benchmark(name: str) -> Benchmark | None:
    """Our benchmark of this name, if there is one."""
    return _shipped(name) if name in _shipped_names() else None


@cache
def _shipped_names() -> set[str]:
    return {path.parent.name for path in (PROJECT / "benchmarks").glob(f"*/{_DEFINITION}")}


@cache
def _shipped(name: str) -> Benchmark:
    return _load(PROJECT / "benchmarks" / name / _DEFINITION, "standard")


def load_benchmarks(folders: Iterable[Path] = (), size: Size = "standard") -> dict[str, Benchmark]:
    """Our benchmarks, and those in `folders`: each one a benchmark, or a folder of them."""
    found: dict[str, Benchmark] = {}
    for folder in dict.fromkeys([PROJECT / "benchmarks", *(path.resolve() for path in folders)]):
        definitions = [*folder.glob(_DEFINITION), *sorted(folder.glob(f"*/{_DEFINITION}"))]
        if not definitions:
            raise InputError(f"{folder}: no {_DEFINITION} here or one folder down")
        for definition in definitions:
            benchmark = _load(definition, size)
            if found.setdefault(benchmark.name, benchmark).folder != benchmark.folder:
                raise InputError(
                    f"{benchmark.folder}: there is a benchmark '{benchmark.name}' already, in "
                    f"{found[benchmark.name].folder}; rename the folder"
                )
    return found


def _load(definition: Path, size: Size) -> Benchmark:
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", definition.parent.name):
        raise InputError(
            f"{definition.parent}: a benchmark's folder is its name, which takes only "
            "lower-case letters, digits, '-' and '_'"
        )
    with naming(definition):
        data = at_size(read_yaml(definition), size)
    benchmark = from_data(Benchmark, data, definition)
    benchmark = replace(benchmark, folder=str(definition.parent), has_roles=True)
    if program := benchmark.program:
        if not (program.command or definition.with_name("adapter.py").exists()):
            raise InputError(f"{definition}: program: it needs a command, or an adapter.py")
        if program.format not in (None, HARNESS_FORMAT, *format_names()):
            hint = suggest(program.format, format_names())
            raise InputError(f"{definition}: program.format: no format '{program.format}'; {hint}")
    elif not definition.with_name("CMakeLists.txt").exists():
        raise InputError(f"{definition}: it needs a CMakeLists.txt beside it, or a `program:`")
    return benchmark
