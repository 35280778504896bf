"""The `report:` key of a study: what its authors add to the report, and how it compares."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from shakedown.config.cluster_settings import words
from shakedown.core.decoding import Parsed

Format = Literal["html", "pdf", "docx"]
BY_KNOWN_GOOD = "known-good"  # for `criteria`, in place of a file


def as_read(name: str) -> str:
    """A key that is equal for two names that a reader would take for one."""
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Photograph:
    file: str
    caption: str = ""
    section: str = "system"


@dataclass(frozen=True)
class DeclaredLinks:
    """The direct links of each GPU, for a system that no probe has seen."""

    links: int
    link_gbs: float  # of one link, in one direction

    def __post_init__(self) -> None:
        if self.links <= 0 or self.link_gbs <= 0:
            raise ValueError("links and link_gbs must be above zero")


@dataclass(frozen=True)
class DeclaredNode:
    """What one node of a system is, costs and takes up, where no probe tells."""

    price: float | None = None
    rack_units: float | None = None
    hardware: str | None = None  # in words, for a system that nothing else describes

    def __post_init__(self) -> None:
        if any(value is not None and value <= 0 for value in (self.price, self.rack_units)):
            raise ValueError("price and rack_units must be above zero")


@dataclass(frozen=True)
class ChapterPlan:
    question: str
    sections: list[str]


@dataclass(frozen=True)
class ReportOptions:
    title: str | None = None
    authors: list[str] = field(default_factory=list)
    organisation: str | None = None
    text: dict[str, str] = field(default_factory=dict)  # Markdown, by section
    logo: str | None = None
    photographs: list[Photograph] = field(default_factory=list)
    word_template: str | None = None
    criteria: str | None = None  # a file of acceptance criteria, which gets a section
    answer: str | None = None  # the kind of answer on page 1: a module of shakedown.answers
    follows: str | None = None  # the published evaluation that the study mirrors
    stand_ins: dict[str, list[str]] = field(default_factory=dict)  # for its programs, by benchmark
    chapters: list[ChapterPlan] = field(default_factory=list)
    sections: list[str] = field(default_factory=list)  # these come first, in this order
    titles: dict[str, str] = field(default_factory=dict)  # headings of their own, by section
    headline: str | None = None  # the argument that leads page 1, or its section
    hide: Annotated[list[str], Parsed(words)] = field(default_factory=list)  # sections and figures
    names: dict[str, str] = field(default_factory=dict)  # of systems, benchmarks and their cases
    formats: list[Format] = field(default_factory=lambda: ["html", "pdf"])
    group_by: str | None = None  # a label of the systems
    baseline: str | None = None  # the system that the others are measured against
    baseline_variant: str | None = None
    margin: float = 2.0  # per cent; a smaller difference counts as none
    gpu_links: dict[str, DeclaredLinks] = field(default_factory=dict)  # by system
    systems: dict[str, DeclaredNode] = field(default_factory=dict)
    currency: str | None = None  # of the prices, such as EUR

    def __post_init__(self) -> None:
        if not 0 < self.margin < 100:
            raise ValueError("margin is a percentage above 0 and below 100, such as 2")
        if self.headline in self.hide:
            raise ValueError(f"'{self.headline}' is the headline, and is also under hide")
        self._check_names()
        if not self.formats:
            raise ValueError("formats needs at least one of html, pdf and docx")
        if not self.currency and any(node.price for node in self.systems.values()):
            raise ValueError("a price needs a currency, such as `currency: EUR`")

    def _check_names(self) -> None:
        owners: dict[str, str] = {}
        for name, shown in self.names.items():
            if not shown.strip():
                raise ValueError(f"names: the name for '{name}' is empty")
            if (other := owners.setdefault(as_read(shown), name)) != name:
                raise ValueError(f"names: '{other}' and '{name}' would both be called '{shown}'")

    @property
    def chosen(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        usual = vars(ReportOptions())
        return {key: value for key, value in vars(self).items() if value != usual[key]}

    @property
    def files(self) -> list[str]:
        pictures = (picture.file for picture in self.photographs)
        criteria = None if self.criteria == BY_KNOWN_GOOD else self.criteria
        names = [self.logo, *pictures, self.word_template, criteria]
        return list(dict.fromkeys(name for name in names if name))

    @property
    def named_sections(self) -> list[str]:
        pictured = (picture.section for picture in self.photographs)
        chaptered = (name for chapter in self.chapters for name in chapter.sections)
        return [*self.sections, *chaptered, *self.text, *self.titles, *pictured]
