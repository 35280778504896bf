"""Outside programs: how a benchmark runs one, and how a site supplies one."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from shakedown.config.cluster_settings import Bind, Launcher, Name
from shakedown.config.quantities import Seconds
from shakedown.config.variants import Variables
from shakedown.core.decoding import Parsed
from shakedown.core.errors import suggest

Device = Literal["cpu", "gpu"]
HARNESS_FORMAT = "shakedown"  # the program prints the harness's own lines
# What a command may name in braces, beside the benchmark's parameters.
PLACEHOLDERS = (
    *("program", "folder", "input", "hostfile", "seed", "disk"),
    *("nodes", "ranks", "ranks_per_node", "threads", "gpus", "gpus_per_node"),
)
_PACKED = (".tar", ".tar.xz", ".tar.gz", ".tgz")
_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_][a-z0-9_]*)\}")


def command_words(written: object) -> object:
    """A list, or one line as a shell would split it."""
    if not written:
        raise ValueError("expected a command")
    return shlex.split(written) if isinstance(written, str) else written


def _regular_expression(written: object) -> object:
    try:
        re.compile(str(written))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"'{written}' is not a regular expression: {error}") from None
    return written


def _within_the_folder(written: object) -> object:
    if not written or str(written).startswith("/") or ".." in str(written).split("/"):
        raise ValueError(f"'{written}' must be a path within the working folder")
    return written


_Pattern = Annotated[str, Parsed(_regular_expression)]
_Output = Annotated[str, Parsed(_within_the_folder)]
_Command = Annotated[list[str], Parsed(lambda written: written and command_words(written))]


@dataclass(frozen=True)
class Lock:
    """One of our environments that holds the program."""

    name: Name
    devices: list[Device]
    mpi: Literal["openmpi", "mpich"] | None = None  # None: it was built without MPI
    oldest_gpu: float | None = None  # the compute capabilities that it has code for
    newest_gpu: float | None = None


@dataclass(frozen=True)
class Published:
    """An image that its makers publish, which a site may ask us to pull."""

    repository: Name
    tag: Name
    device: Device


@dataclass(frozen=True)
class Outside:
    """A benchmark's `program`. An adapter.py may give the command and the inputs instead."""

    name: str = ""  # for the report; by default the benchmark's
    command: _Command = field(default_factory=list)
    executable: str = ""  # what {program} means, unless the site gives a path
    supplied: bool = False  # it is skipped unless the site file says where it is
    locks: list[Lock] = field(default_factory=list)
    on_path: bool = False  # --runtime host takes the executable from PATH, in place of a lock
    published: Published | None = None
    script: Name | None = None  # NAME.sh starts the vendor's build, in its image or archive
    starts_ranks: bool = False  # it is started once, and starts its own ranks from {hostfile}
    drives_all_gpus: bool = False  # a build without MPI uses a node's GPUs from one process
    dataset_in_place: bool = False  # it only reads its dataset, so that is not copied
    outputs: list[_Output] = field(default_factory=list)  # to read too
    format: str | None = None  # an import format; else `success` and `patterns`
    echoes: list[str] = field(default_factory=list)  # what its log must give as it was planned
    # Which of a log's results is the case's: by the log's parameter, ours that it must equal.
    selects: dict[str, str] = field(default_factory=dict)
    passes_or_fails: bool = False  # its one metric counts failed tests, or is 1 if it exits badly
    scratch_files: list[_Output] = field(default_factory=list)  # the names that it makes in {disk}
    success: _Pattern | None = None
    failure: _Pattern | None = None  # marks a wrong answer
    patterns: dict[str, _Pattern] = field(default_factory=dict)  # by metric; group 1 is its value
    timed_until: _Pattern | None = None  # what it prints when the `elapsed` seconds have passed

    def __post_init__(self) -> None:
        if self.format and (self.success or self.failure or self.patterns):
            raise ValueError("give a format, or success and patterns, but not both")
        if not (self.format or self.passes_or_fails or (self.success and self.patterns)):
            raise ValueError("it needs `success` and `patterns`, or else a `format`")
        for metric, pattern in self.patterns.items():
            if not re.compile(pattern).groups:
                raise ValueError(f"patterns.{metric}: put the number in parentheses")

    def check_names(self, metrics: Collection[str], parameters: Collection[str]) -> None:
        for metric in self.patterns.keys() - set(metrics):
            raise ValueError(f"patterns: no metric '{metric}'; {suggest(metric, metrics)}")
        for metric in set(metrics) - self.patterns.keys() if self.patterns else ():
            raise ValueError(f"patterns: there is none for the metric '{metric}'")
        if self.scratch_files and "scratch" not in parameters:
            raise ValueError("scratch_files: it needs the parameter `scratch`")
        known = [*PLACEHOLDERS, *parameters]
        for name in {name for word in self.command for name in _PLACEHOLDER.findall(word)}:
            if name not in known:
                raise ValueError(f"command: {{{name}}} means nothing; {suggest(name, known)}")


def filled(command: list[str], values: Mapping[str, object]) -> list[str]:
    """The command with its placeholders filled, each within its word. KeyError if one lacks."""
    return [_PLACEHOLDER.sub(lambda found: str(values[found[1]]), word) for word in command]


@dataclass(frozen=True)
class Supplied:
    """One build of a program, in a site file."""

    path: str | None = None  # the program, within the image if there is one
    image: str | None = None  # a SIF file, or a sandbox folder
    pull_from: Name | None = None  # a registry's host, to pull the makers' image from
    tag: Name | None = None  # if not the one that the benchmark pins
    name: Name | None = None  # by which a variant's `build` chooses it
    device: Device | None = None  # if it does not serve both
    mpi: bool = True  # false for a build without MPI
    launcher: Launcher | None = None  # if not the one of the site's MPI
    modules: list[Name] = field(default_factory=list)  # loaded after those of the site's MPI
    binds: list[Bind] = field(default_factory=list)  # for its image alone
    env: Variables = field(default_factory=dict)  # such as its licence server

    def __post_init__(self) -> None:
        if self.image and self.pull_from:
            raise ValueError("give an image or pull_from, but not both")
        if not (self.path or self.in_container or self.modules):
            raise ValueError("it needs a path, an image, pull_from or modules")
        if self.tag and not self.pull_from:
            raise ValueError("a tag needs pull_from")

    @property
    def in_container(self) -> bool:
        return bool(self.image or self.pull_from)


@dataclass(frozen=True)
class SiteCheck:
    """A command of the site's that passes or fails on each node."""

    command: str  # for bash
    seconds: Seconds = 5.0  # expected, which sets its time limit
    folder: str = ""  # in which it runs; by default the site file's

    def __post_init__(self) -> None:
        if not self.command.strip():
            raise ValueError("command: it is empty, so the check could never fail")


def builds_in(build: Supplied, program: Outside) -> list[Supplied]:
    """The builds in a vendor's archive if `path` is its folder, newest CUDA first; or the build."""
    script, folder = f"{program.script}.sh", Path(build.path or "")
    if not program.script or build.in_container or not folder.is_absolute():
        return [build]
    if folder.name.endswith(_PACKED):
        raise ValueError(f"unpack {folder.name}, and give the folder as the path")
    if not folder.is_dir():
        return [build]
    # NVIDIA's newer archives, its older ones, and a checkout of its open source.
    for pattern in (f"cuda[0-9][0-9]/{script}", script, f"bin/{script}"):
        if found := sorted(folder.glob(pattern), reverse=True):
            return [replace(build, path=str(path)) for path in found]
    raise ValueError(f"{folder} is a folder without NVIDIA's {script}; give the program's own path")
