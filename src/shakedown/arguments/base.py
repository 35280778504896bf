"""What an argument is made of, and how all are collected."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

from shakedown import arguments as package
from shakedown.acceptance.delivery import Delivery
from shakedown.analysis.dimensions import grouped
from shakedown.config.report_options import ReportOptions
from shakedown.core.modules import members
from shakedown.core.wording import capital
from shakedown.document.blocks import Figure, Table
from shakedown.document.charts import Status
from shakedown.health.verdict import Health, assess
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic
from shakedown.topics.runs import Flagged, Unfinished
from shakedown.topics.symptoms import Symptom


@dataclass(frozen=True)
class Score:
    """A row of the scorecard, in words that a director knows. Unknown cells stay empty."""

    measure: str
    result: str
    of_peak: str = ""
    reference: str = ""  # what a healthy machine gives, or the baseline
    status: Status = "neutral"
    verdict: str = ""  # a word or two in place of the status's own
    rows: list[Result] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Argument:
    """A section of the body."""

    name: str  # unique, and the same from run to run: authors hide and choose by it
    section: str  # the benchmark or section whose place it takes in the study's order
    claim: str  # the heading, without a full stop
    exhibit: Figure | Table | None  # whose caption is the finding
    evidence: str  # two sentences
    cause: str | None  # from a second measurement; None says that none was found
    action: str  # what to do
    status: Status = "neutral"
    weight: float = 0.5  # from 0 to 1: the lightest go to the appendix when the body is full
    is_void: bool = False  # it says only that its results prove nothing
    summary: str = ""  # one plain sentence for page 1, in other words than the claim
    advice: str = ""  # one short recommendation for page 1, in other words than the action
    scores: list[Score] = field(default_factory=list)
    covers: list[Finding] = field(default_factory=list)  # which nothing else need say


def severity(status: Status) -> int:
    """A sort key that puts the worst first."""
    return get_args(Status).index(status)


def worst_first(found: Iterable[Argument]) -> list[Argument]:
    """Faults, then weak points, then the rest, each by weight."""
    rest = severity("unknown")
    return sorted(found, key=lambda one: (min(severity(one.status), rest), -one.weight))


class Assessment:
    """All that is known of the systems, which arguments and answers are made from."""

    def __init__(
        self, context: Evaluation, options: ReportOptions, files: Mapping[str, bytes]
    ) -> None:
        self.context = context
        self.options = options
        self.files = files  # the authors', by the names that the options use

    @cached_property
    def health(self) -> Health:
        return assess(self.context)

    @cached_property
    def delivery(self) -> Delivery:
        return Delivery(self.context.dataset, self.context.options, self.health)

    @cached_property
    def by_module(self) -> dict[str, list[Argument]]:
        made = {stem: list(make(self)) for stem, make in members(package, "arguments").items()}
        # A module's `last_arguments` is given the others, to speak of what they leave out.
        others = [argument for own in made.values() for argument in own]
        last = members(package, "last_arguments").items()
        return made | {stem: list(make(self, others)) for stem, make in last}

    @cached_property
    def arguments(self) -> list[Argument]:
        made = [argument for own in self.by_module.values() for argument in own]
        return [*made, *_unargued(self.context, made)]

    def made_by(self, *modules: str) -> list[Argument]:
        """The arguments of these modules of the package."""
        return [argument for stem in modules for argument in self.by_module.get(stem, [])]


def is_plain(topic: Topic) -> bool:
    """Whether the topic has no layout, so that its findings are printed as they are."""
    return not (topic.section or topic.benchmark_blocks)


def _unargued(context: Evaluation, made: list[Argument]) -> Iterator[Argument]:
    """Plain sections for the problems that no argument covers, and for added topics' findings."""
    covered = {id(finding) for argument in made for finding in argument.covers}
    left = (
        finding
        for topic, findings in context.by_topic.items()
        for finding in findings
        if finding.severity == "problem" or (finding.severity == "notable" and is_plain(topic))
        # Page 1's caveats have the flags, and the verdict on health the components' symptoms.
        if not (id(finding) in covered or isinstance(finding, Flagged | Unfinished))
        if not (isinstance(finding, Symptom) and finding.components)
    )
    for kind, findings in grouped(left, lambda finding: finding.kind).items():
        first, *others = map(context.text, findings[:3])
        more = [f"There are {len(findings) - 3:,} more like these."] if len(findings) > 3 else []
        yield Argument(
            name=f"finding-{kind}",
            section=findings[0].benchmark or "other",
            claim=capital(kind.replace("-", " ")),
            exhibit=None,
            evidence=" ".join([first.whole, *(text.summary for text in others), *more]),
            cause="",
            action="",
            status="weak" if findings[0].severity == "problem" else "neutral",
            summary=first.summary,
            covers=findings,
        )
