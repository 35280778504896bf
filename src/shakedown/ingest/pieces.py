"""One file's share of an import, and what is decided about it beyond what it says itself."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property
from typing import Literal

from shakedown.config.foreign_names import foreign_definition
from shakedown.core.decoding import from_data
from shakedown.core.units import DecimalMark
from shakedown.ingest.discovery import Part
from shakedown.ingest.sources import Source, valid_text
from shakedown.machine import Cpu, Gpu, Machine
from shakedown.machine.merging import LOG_SOURCE
from shakedown.model import BenchmarkInfo, CeilingKind, Evidence, Params, RunInfo
from shakedown.model.dataset import Result, configuration_name
from shakedown.parsers.outcome import Figure, GpuFacts, Measurement, Outcome, Platform

Each = Literal["run", "launch", "node"]
Clock = Literal["utc", "local", "file"]  # a log's date with or without a zone; a modification time
# A host, the program that names it, its CPU model, GPU model, number of GPUs and driver.
Hardware = tuple[str, str, str | None, str | None, int, str | None, GpuFacts | None]
VERSION, GPU_MODEL, HOSTS = "program_version", "gpu_model", "hosts"


@dataclass(frozen=True)
class ImportOptions:
    system: str | None
    labels: dict[str, str]
    format: str | None
    params: Params
    each: Each | None  # None: runs, but only where it is plain which is the later
    decimal: DecimalMark | None
    benchmarks: Mapping[str, BenchmarkInfo]  # definitions to use in place of ours, or of guesses


@dataclass(frozen=True, eq=False)
class File:
    """A file whose content need not be in memory."""

    source: Source
    sha256: str
    load: Callable[[], bytes]

    def evidence(self) -> Evidence:
        return Evidence(valid_text(self.source.path.name), self.load())


@dataclass(frozen=True)
class LostCase:
    """A case that a crashed log stands for, though it stops before it says so."""

    position: int  # of the log's failed measurement
    params: Params
    units: dict[str, str]  # by metric


@dataclass(frozen=True)
class Expected:
    """A program that a log should hold, going by the logs around it, and its headline metric."""

    benchmark: str
    program: str
    params: Params
    metric: str
    unit: str


@dataclass
class Placement:
    """What a file's path and the other files decided about it.

    The run keeps it, so that the file alone can be read to the same result again.
    """

    files: list[int] = field(default_factory=list)  # among the run's: its own, then companions
    part: int = 0  # which of the file's sheets and systems
    hosts: list[str] = field(default_factory=list)  # its node, or the two ends of its link
    params: Params = field(default_factory=dict)  # from --path
    links: bool = False  # its results on two nodes are links
    apart: list[str] = field(default_factory=list)  # the resolved facts that become parameters
    marks: Params = field(default_factory=dict)  # its folder or name, where nothing else differs
    lost: list[LostCase] = field(default_factory=list)
    expected: list[Expected] = field(default_factory=list)  # of a log that names no program
    describes: bool = True  # False: another log gives the same hardware
    again: str | None = None  # when the same failure came back
    is_later: bool = False  # it is dated as a stored run that it supersedes, not by its log
    path: str = ""  # its folder and name, to tell later imports' nodes from it
    is_plain: bool = False  # imported before nodes and hardware were taken from logs

    def as_data(self) -> dict[str, object]:
        """Its fields that are not as by default."""
        own = {name: value for name, value in vars(self).items() if value != _USUAL[name]}
        return own | {name: list(map(vars, own[name])) for name in own.keys() & _LISTS}


_USUAL, _LISTS = vars(Placement()), {"lost", "expected"}


@dataclass(eq=False)
class Piece:
    """What one file holds about one system."""

    files: list[File]  # its own, then its companions
    part: Part
    options: ImportOptions
    system: str
    is_system_named: bool
    started: str
    clock: Clock
    place: Placement

    @property
    def source(self) -> Source:
        return self.files[0].source

    @property
    def outcome(self) -> Outcome:
        return self.part.outcome

    @property
    def labels(self) -> dict[str, str]:
        exported = self.part.exported_run
        return (exported.labels if exported else {}) | self.options.labels

    @property
    def configuration(self) -> str:
        return configuration_name(self.system, self.labels)

    @property
    def has_failed(self) -> bool:
        """Whether it holds only failures."""
        found = self.outcome.measurements
        return bool(found) and all(one.problem and one.problem.status != "skipped" for one in found)

    def hosts_of(self, found: Measurement) -> list[str]:
        """The nodes that a measurement ran on, as far as the log or its path names them."""
        if found.host:
            return [found.host]
        logged = [] if self.place.is_plain else _short_names(found.platform.hosts)
        return logged if len(logged) > len(self.place.hosts) else self.place.hosts

    def is_of_network(self, found: Measurement) -> bool:
        """Whether it measures communication. So does any between a user's {src} and {dst}."""
        return self.place.links or bool(_ceilings(found.benchmark) & {"bus", "network"})

    def ends_of(self, found: Measurement) -> list[str] | None:
        """The two nodes, if the measurement is of the network between them."""
        hosts = self.hosts_of(found)
        is_pair = len(hosts) == found.params.get("nodes", 2) == 2 and "src" not in found.params
        if not (is_pair and self.is_of_network(found)):
            return None
        # A collective has no direction, so the order of its ranks makes no other link.
        return sorted(hosts) if "bus" in _ceilings(found.benchmark) else hosts

    def measurements(self) -> list[Measurement]:
        """Those of the file, with the nodes and parameters under which they are stored."""
        placed = [
            replace(found, host=host, params=params, resolved=resolved)
            for found, host, params, resolved in self._settings()
        ]
        if self.place.is_plain:
            placed = [replace(found, platform=Platform()) for found in placed]
        lost: dict[int, list[Measurement]] = defaultdict(list)
        for case in self.place.lost:
            crash = placed[case.position]
            figures = {name: Figure(None, unit) for name, unit in case.units.items()}
            params = crash.params | case.params
            lost[case.position].append(replace(crash, params=params, figures=figures))
        return [one for at, found in enumerate(placed) for one in lost.get(at, [found])]

    def machines(self) -> list[Machine]:
        """The descriptions in the file, and the hardware that a log names."""
        node = self.place.hosts[0] if len(self.place.hosts) == 1 else None
        described = self.outcome.machines
        if node and len({one.host for one in described} - {""}) < 2:
            described = [replace(one, host=node) for one in described]
        return described + [_machine(one) for one in self.hardware() if self.place.describes]

    def hardware(self) -> list[Hardware]:
        named: dict[Hardware, None] = {}
        for found in [] if self.place.is_plain else self.kinds:
            own = found.platform
            if own.cpu_model or own.gpu_model or own.gpu_facts:
                gpus = (own.gpus_per_host or 1) if own.gpu_model or own.gpu_facts else 0
                facts = own.cpu_model, own.gpu_model, gpus, own.software.get("driver")
                for host in self.hosts_of(found) or [""]:
                    named[host, found.program, *facts, own.gpu_facts] = None
        return list(named)

    def facts_of(self, found: Measurement) -> Params:
        """What is stored beside a measurement's parameters."""
        if self.place.is_plain or not self.part.is_log:
            return found.resolved
        hosts = self.hosts_of(found)
        facts = {VERSION: found.version, GPU_MODEL: found.platform.gpu_model}
        facts[HOSTS] = ",".join(sorted(hosts)) if len(hosts) > 1 else None
        return found.resolved | {name: value for name, value in facts.items() if value}

    @cached_property
    def kinds(self) -> list[Measurement]:
        """One measurement for each benchmark and place: a sweep's many have the same."""
        return list({_kind(found): found for found in self.outcome.measurements}.values())

    def cases(self) -> set[int]:
        """The `case_of` each of its measurements."""
        system = self.configuration
        if self.place.lost:
            return {case_of(system, found) for found in self.measurements()}
        return {_case(system, found, host, params) for found, host, params, _ in self._settings()}

    def _settings(self) -> Iterator[tuple[Measurement, str | None, Params, Params]]:
        """Each measurement with the host, parameters and `resolved` that it is given."""
        place, last = self.place, None
        for found in self.outcome.measurements:
            if (kind := _kind(found)) != last:  # a sweep's many measurements share all this
                last = kind
                resolved, host = dict(self.facts_of(found)), min(self.hosts_of(found), default=None)
                added = place.params | self.options.params | place.marks
                if ends := place.links and self.ends_of(found):
                    host, added = ends[0], added | {"src": ends[0], "dst": ends[1]}
                    resolved.pop(HOSTS, None)
                    resolved["nodes"] = 2
                apart = {name: resolved[name] for name in place.apart if name in resolved}
            params = apart | found.params | added
            if ends:
                params.pop("nodes", None)
            yield found, host, params, resolved


def _kind(found: Measurement) -> Hashable:
    """What decides where and with what a measurement ran."""
    where = found.host, found.params.get("nodes"), found.params.get("node"), "src" in found.params
    return (
        found.benchmark,
        found.program,
        found.version,
        where,
        id(found.platform),
        *found.resolved.items(),
    )


def date_text(date: datetime) -> str:
    return date.isoformat(timespec="seconds").replace("+00:00", "Z")


def placements_of(run: RunInfo) -> list[Placement]:
    return from_data(list[Placement], run.reading.get("files", []), f"run {run.id}")


def case_of(configuration: str, found: Measurement | Result) -> int:
    """A number that is the same for two results just if one would supersede the other."""
    return _case(configuration, found, found.host, found.params)


def _case(configuration: str, found: Measurement | Result, host: str | None, params: Params) -> int:
    return hash((configuration, found.benchmark, found.program, host, frozenset(params.items())))


@cache
def _short_names(hosts: tuple[str, ...]) -> list[str]:
    short = (host.partition(".")[0] if host[:1].isalpha() else host for host in hosts)
    return [host for host in dict.fromkeys(short) if host != "localhost"]


@cache
def _ceilings(benchmark: str) -> set[CeilingKind | None]:
    return {metric.ceiling for metric in foreign_definition(benchmark, (), {}).metrics.values()}


def _machine(hardware: Hardware) -> Machine:
    host, program, cpu, gpu, gpus, driver, facts = hardware
    models = [Gpu(index, gpu, **vars(facts or GpuFacts())) for index in range(gpus)]
    return Machine(host, program + LOG_SOURCE, cpu=Cpu(cpu), gpus=models, gpu_driver=driver)
