"""What a topic is made of, and how all are run. docs/extending.md shows how to write one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, singledispatch
from typing import Any, ClassVar, Literal, TypeVar

from shakedown import topics
from shakedown.analysis.components import Component
from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.display_names import system_names, with_display_names
from shakedown.analysis.shared import Analysis
from shakedown.config.foreign_names import foreign_definition
from shakedown.core.modules import members
from shakedown.document.blocks import Block, Figure, Severity, Table, Text, prose
from shakedown.document.results import LARGE_SIZES
from shakedown.model import OUR_PROGRAM, BenchmarkInfo, Trace
from shakedown.model.dataset import Dataset, Result

TraceReader = Callable[[str, str], dict[int, list[Trace]]]  # a run's case, to traces by repeat
F = TypeVar("F", bound="Finding")


@dataclass(frozen=True)
class Interest:
    """A notable finding's claim to a place in the abstract."""

    priority: int  # the lowest goes first
    extent: tuple[float, ...] = ()  # then the largest machine and problem
    ratios: Sequence[float] = ()  # then the ratio that is furthest from 1
    is_saturating: bool = False  # it is of a case that was meant to reach its ceiling
    queue: str | None = None  # takes turns under this name, and not under its benchmark's


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A conclusion as numbers and rows. Each kind is a subclass, and `describe` words it."""

    kind: str
    rows: list[Result] = field(default_factory=list)  # that support it
    severity: Severity = "detail"
    system: str | None = None  # the configuration, of a finding that is about no benchmark
    priority: ClassVar[int] = 290  # see Interest
    urgency: ClassVar[int] = 50  # among problems, the lowest goes first
    casts_doubt: ClassVar[bool] = True  # as a problem, it keeps a machine from being called healthy

    @cached_property
    def benchmark(self) -> str | None:
        """Its one benchmark; None if it is about the machine, or about several."""
        benchmarks = {row.benchmark for row in self.rows}
        return benchmarks.pop() if len(benchmarks) == 1 and not self.system else None

    @cached_property
    def configurations(self) -> list[str]:
        names = [self.system] if self.system else (row.configuration for row in self.rows)
        return list(dict.fromkeys(names))

    def interest(self) -> Interest:
        return Interest(self.priority)


@singledispatch
def describe(finding: Finding, context: "Evaluation") -> Text:
    """The finding in words, with its numbers for JSON. Each topic registers its own kinds."""
    raise NotImplementedError(f"{type(finding).__name__} has no @describe.register function")


@dataclass(frozen=True)
class Statement:
    """A finding as `shakedown findings` gives it."""

    kind: str
    severity: Severity
    benchmark: str | None
    configurations: list[str]
    rows: list[Result]
    text: str
    data: dict[str, Any]


@dataclass(frozen=True)
class TopicSection:
    """A section of the report that a topic has to itself."""

    name: str
    title: Callable[["Evaluation"], str] | str
    blocks: Callable[["Evaluation"], list[Block]]


@dataclass(frozen=True)
class Check:
    """Something that was examined, or could not be. What it found wrong is a `Symptom`."""

    name: str  # such as "ECC errors"
    basis: Literal["design", "reference", "peers", "counters", "shape"]
    components: list[Component]
    outcome: Literal["checked", "not readable", "no reference"] = "checked"
    shows_health: bool = False  # it held their own speed against what the part should deliver


@dataclass(frozen=True)
class Topic:
    """A module's TOPIC. Without a layout, its findings are printed as paragraphs."""

    order: int  # within a benchmark's section, and among the findings
    analyze: Callable[[Analysis], Iterable[Finding]]
    benchmark_blocks: Callable[[str, "Evaluation"], list[Block]] | None = None
    benchmark_opening: Callable[[str, "Evaluation"], list[Block]] | None = None  # before them all
    section: TopicSection | None = None
    checks: Callable[["Evaluation"], Iterable[Check]] | None = None  # for `shakedown health`


class Evaluation(Analysis):
    """A dataset's findings, with what it takes to word them and lay them out."""

    def __init__(
        self,
        dataset: Dataset,
        options: AnalysisOptions,
        topics: list[Topic],
        read_traces: TraceReader,
    ) -> None:
        super().__init__(with_display_names(dataset, options.names), options)
        self.read_traces = read_traces
        self.by_topic = {topic: list(topic.analyze(self)) for topic in topics}
        self.findings = [finding for own in self.by_topic.values() for finding in own]
        self._by_benchmark = grouped(self.findings, lambda finding: finding.benchmark)
        self._definitions = {row.benchmark: row.definition for row in self.dataset.results}

    def found(self, kind: type[F], benchmark: str | None = None) -> list[F]:
        """The findings of this class; with `benchmark`, only those about it."""
        findings = self._by_benchmark.get(benchmark, []) if benchmark else self.findings
        return [finding for finding in findings if isinstance(finding, kind)]

    def text(self, finding: Finding) -> Text:
        return replace(describe(finding, self), severity=finding.severity)

    def prose(self, findings: Iterable[Finding | Text], *lead: str | Figure | Table) -> list[Block]:
        """The findings as paragraphs, the first of which starts with `lead`."""
        return prose([one if isinstance(one, Text) else self.text(one) for one in findings], *lead)

    @cached_property
    def statements(self) -> list[Statement]:
        return [self._statement(finding) for finding in self.findings]

    def rows_of(self, benchmark: str) -> list[Result]:
        """The benchmark's results, without the meters' readings unless it has nothing else."""
        rows = [row for row in self.dataset.results if row.benchmark == benchmark]
        return [row for row in rows if row.kind != "energy"] or rows

    def title(self, benchmark: str) -> str:
        # Intel's LINPACK is imported under the same name, and is not Shakedown's solver.
        if benchmark in self._of_other_programs:
            return self.short_name(benchmark)
        return self._definition(benchmark).title

    def short_name(self, benchmark: str) -> str:
        return self._definition(benchmark).short_name or benchmark

    def name(self, configuration: str) -> str:
        """A system's name, with its labels only if they are what tells it from another."""
        return self._system_names.get(configuration, configuration)

    def on(self, result: Result) -> str:
        """The system and the size, for a sentence that would otherwise leave them in doubt."""
        return self.on_system(result) + self.at_size(result)

    def at_size(self, result: Result) -> str:
        size = result.params.get("size")
        return f" at the {size} size" if size in LARGE_SIZES and self._mixes_sizes else ""

    def on_system(self, result: Result) -> str:
        return f" on {self.name(result.configuration)}" if len(self.configurations) > 1 else ""

    def _statement(self, finding: Finding) -> Statement:
        text = self.text(finding)
        about = finding.benchmark, finding.configurations, finding.rows
        return Statement(finding.kind, finding.severity, *about, text.whole, text.data)

    def _definition(self, benchmark: str) -> BenchmarkInfo:
        """A study may name a benchmark that has no results."""
        if benchmark in self._definitions:
            return self._definitions[benchmark]
        runs = reversed(self.dataset.runs.values())
        stored = (run.benchmarks[benchmark] for run in runs if benchmark in run.benchmarks)
        return next(stored, None) or foreign_definition(benchmark, (), {})

    @cached_property
    def _of_other_programs(self) -> set[str]:
        rows = (row for row in self.dataset.results if row.definition.unofficial)
        return {row.benchmark for row in rows if row.program != OUR_PROGRAM}

    @cached_property
    def _system_names(self) -> dict[str, str]:
        return system_names(self.dataset, self.options.names)

    @cached_property
    def _mixes_sizes(self) -> bool:
        return len({row.params.get("size") for row in self.dataset.results}) > 1


def evaluate(
    dataset: Dataset,
    options: AnalysisOptions | None = None,
    read_traces: TraceReader = lambda *_: {},
) -> Evaluation:
    """The dataset's findings. It should hold one run of each case: see `Dataset.latest`."""
    return Evaluation(dataset, options or AnalysisOptions(), all_topics(), read_traces)


def all_topics() -> list[Topic]:
    """The TOPIC of every module in this package that has one, in order."""
    return sorted(members(topics, "TOPIC").values(), key=lambda topic: topic.order)
