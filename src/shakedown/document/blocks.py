"""A report before it has a format. Every string in it is plain text, except `Authored.markdown`."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from shakedown.core.wording import capital, uncapital
from shakedown.document.charts import Chart, Status
from shakedown.model.dataset import Result

Severity = Literal["problem", "notable", "detail"]
UNTESTED = "Ratios of single launches have no interval, and so no verdict."
WHISKERS = " Whiskers are 95% intervals."
MAX_FIGURES = 4  # of one kind in one section
_MAX_TABLE_ROWS = 48
_MAX_FINDINGS = 8
_LINE = 100  # characters
_serial = itertools.count(1)


@dataclass(frozen=True)
class Text:
    """A finding in words, in parts that let a paragraph avoid saying the same thing twice."""

    claim: str  # with the opening, a sentence that can stand alone
    more: str = ""  # the sentences that follow it in its own section
    opening: str = ""  # such as "In the stress test"
    opening_again: str = "In the same test"  # after a text with the same opening
    is_untested: bool = False  # it gives ratios of single launches
    severity: Severity = "detail"
    data: dict[str, Any] = field(default_factory=dict)  # its numbers, as JSON values

    @property
    def summary(self) -> str:
        return f"{self.opening}, {self.claim}" if self.opening else self.claim

    @property
    def whole(self) -> str:
        return " ".join(
            filter(None, [self.summary, UNTESTED if self.is_untested else "", self.more])
        )


@dataclass(frozen=True)
class Figure:
    caption: str
    draw: Callable[[], Chart]
    rows: list[Result] = field(default_factory=list)  # what it shows; none, if it shows machines
    label: str = field(default_factory=lambda: f"fig-{next(_serial)}")
    # For the HTML's baseline picker: the figure against each system, its own baseline first.
    against: dict[str, "Figure"] = field(default_factory=dict)
    # What other figures call its series, so that each keeps its colour.
    aliases: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Photo:
    caption: str
    file: str
    label: str = field(default_factory=lambda: f"fig-{next(_serial)}")


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    body: list[list[str]]
    numeric: list[bool]  # by column
    rows: list[Result] = field(default_factory=list)
    label: str = field(default_factory=lambda: f"tbl-{next(_serial)}")
    statuses: list[Status] = field(default_factory=list)  # by line; they colour its last cell
    against: dict[str, "Table"] = field(default_factory=dict)  # as a figure's
    is_html_only: bool = False  # too long for paper, which only says where it is
    anchors: list[str] = field(default_factory=list)  # by line, if HTML only: a `Cell.anchor`


Part = str | Figure | Table  # of a paragraph, in which a figure or a table stands for its number


@dataclass(frozen=True)
class Paragraph:
    parts: list[Part]

    def introduces(self, block: object) -> bool:
        """Whether it says little but to look at that figure or table."""
        words = sum(len(part) for part in self.parts if isinstance(part, str))
        return words < _LINE and any(part is block for part in self.parts)


@dataclass(frozen=True)
class Labelled:
    """A paragraph that opens with a word in bold, such as "Why"."""

    label: str
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Authored:
    markdown: str


Block = Paragraph | Labelled | Bullets | Command | Authored | Figure | Photo | Table


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Chapter:
    question: str | None  # None, in a body that is not divided
    sections: list[Section]
    answer: str = ""


@dataclass(frozen=True)
class FrontPage:
    question: str | None
    answer: list[str]  # sentences
    scorecard: Table | None = None
    chart: Figure | None = None
    recommendations: list[str] = field(default_factory=list)
    caveat: str = ""
    added: list[Block] = field(default_factory=list)  # by the authors, before the answer

    @property
    def blocks(self) -> list[Block]:
        """Its content in order, without its layout."""
        blocks = [
            *self.added,
            line(" ".join(self.answer)),
            self.scorecard,
            self.chart,
            Bullets(self.recommendations) if self.recommendations else None,
            line(self.caveat) if self.caveat else None,
        ]
        return [block for block in blocks if block]


@dataclass(frozen=True)
class Document:
    title: str
    authors: list[str]
    byline: str
    notice: str | None  # repeated on every page
    logo: str | None
    front: FrontPage
    chapters: list[Chapter]
    appendix: list[Section]  # after a list of contents
    systems: list[str] = field(default_factory=list)  # as named, in the order of their colours

    @property
    def body(self) -> list[Section]:
        return [section for chapter in self.chapters for section in chapter.sections]

    @property
    def blocks(self) -> list[Block]:
        sections = *self.body, *self.appendix
        return [*self.front.blocks, *(block for section in sections for block in section.blocks)]


def titled_lists(lists: dict[str, list[str]], most: int = 20) -> list[Block]:
    """Each list that has items, under its title."""
    blocks: list[Block] = []
    for title, items in lists.items():
        more = [f"And {len(items) - most:,} more."] if len(items) > most else []
        blocks += [line(f"{title}:"), Bullets([*items[:most], *more])] if items else []
    return blocks


def line(text: str) -> Paragraph:
    return Paragraph([text])


def table(
    caption: str, records: Sequence[dict[str, str]], rows: Iterable[Result] = (), numeric: str = ""
) -> Table:
    """A table of the records, without empty columns. Those from `numeric` on align right."""
    names = list(dict.fromkeys(name for record in records for name in record))
    first_numeric = names.index(numeric) if numeric else len(names)
    shown = records[:_MAX_TABLE_ROWS]
    header = [name for name in names if any(record.get(name) for record in shown)]
    if len(shown) < len(records):
        caption += f" The first {len(shown)} of {len(records):,} rows; shakedown export has all."
    body = [[record.get(name, "") for name in header] for record in shown]
    right = [names.index(name) >= first_numeric for name in header]
    return Table(capital(caption), header, body, right, list(rows))


def prose(findings: Sequence[Text], *lead: Part) -> list[Block]:
    """Paragraphs of a readable length. Of too many findings, the most severe are given."""
    weight = {"problem": 0, "notable": 1, "detail": 2}
    ranked = sorted(range(len(findings)), key=lambda at: weight[findings[at].severity])
    most = max(_MAX_FINDINGS, min(sum(text.severity != "detail" for text in findings), 12))
    sentences = _without_repeats([findings[at] for at in sorted(ranked[:most])])
    if left := len(findings) - len(sentences):
        sentences.append(f"The command shakedown findings lists {left:,} more of this kind.")
    paragraphs: list[list[Part]] = [list(lead)]
    for sentence in sentences:
        if sum(len(part) for part in paragraphs[-1] if isinstance(part, str)) > 520:
            paragraphs.append([])
        paragraphs[-1].append(" " + sentence)
    return [Paragraph(parts) for parts in paragraphs if parts]


def _without_repeats(texts: list[Text]) -> list[str]:
    """The texts in a row, where they need a shared opening or remark only once."""
    sentences = []
    for before, text, following in zip([None, *texts], texts, [*texts[1:], None], strict=False):
        sentence = text.summary
        if before and text.opening and text.opening == before.opening:
            again = text.opening_again
            sentence = f"{again}, {text.claim}" if again else capital(text.claim)
        if (remark := text.more) and not (following and following.more == remark):
            is_shared = before and before.more == remark
            sentence += f" In each case, {uncapital(remark)}" if is_shared else f" {remark}"
        sentences.append(sentence)
    if any(text.is_untested for text in texts):
        sentences[-1] += f" {UNTESTED}"
    return sentences
