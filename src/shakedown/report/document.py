"""A report before it has a format. Every string in it is plain text, except `Authored.markdown`."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure as Drawing

from shakedown.analysis.finding import Finding
from shakedown.analysis.verdicts import UNTESTED
from shakedown.analysis.wording import capital
from shakedown.dataset import Result

MOST_FIGURES = 4  # of one kind in one section
_MOST_TABLE_ROWS = 48
_MOST_FINDINGS = 8
_LINE = 100  # characters
_OPENING = re.compile(r"(In|For|By) ([^(,]|\([^)]*\)|, by )*+, ")
_serial = itertools.count(1)


@dataclass(frozen=True)
class Figure:
    caption: str
    draw: Callable[[], Drawing]
    rows: list[Result] = field(default_factory=list)  # what it shows; none, if it shows machines
    label: str = field(default_factory=lambda: f"fig-{next(_serial)}")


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


@dataclass(frozen=True)
class Paragraph:
    parts: "list[str | Figure | Table]"  # a figure or a table stands for its number

    def introduces(self, block: object) -> bool:
        """Whether it says little but to look at that figure or table."""
        words = sum(len(part) for part in self.parts if isinstance(part, str))
        return words < _LINE and any(part is block for part in self.parts)


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Authored:
    markdown: str


Block = Paragraph | Bullets | Command | Authored | Figure | Photo | Table


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Document:
    title: str
    authors: list[str]
    byline: str
    notice: str | None  # repeated on every page
    logo: str | None
    abstract: list[Block]
    sections: list[Section]

    @property
    def blocks(self) -> list[Block]:
        return [*self.abstract, *(block for section in self.sections for block in section.blocks)]


def line(text: str) -> Paragraph:
    return Paragraph([text])


def table(
    caption: str, records: Sequence[dict[str, str]], rows: Iterable[Result] = (), numeric: str = ""
) -> Table:
    """Columns with nothing in them are dropped. Those from `numeric` onwards align right."""
    names = list(dict.fromkeys(name for record in records for name in record))
    first_numeric = names.index(numeric) if numeric else len(names)
    shown = records[:_MOST_TABLE_ROWS]
    header = [name for name in names if any(record.get(name) for record in shown)]
    if len(shown) < len(records):
        caption += f" The first {len(shown)} of {len(records):,} rows; shakedown export has all."
    body = [[record.get(name, "") for name in header] for record in shown]
    right = [names.index(name) >= first_numeric for name in header]
    return Table(capital(caption), header, body, right, list(rows))


def references(exhibits: Sequence[Figure | Table]) -> "list[str | Figure | Table]":
    """Such as "Figure 3 to Figure 5"."""
    if len(exhibits) < 2:
        return list(exhibits)
    return [exhibits[0], " to " if exhibits[2:] else " and ", exhibits[-1]]


def showing(figures: list[Figure], what: str) -> list[str | Figure | Table]:
    return [*references(figures), f" show{'s' * (len(figures) == 1)} {what}."] if figures else []


def prose(findings: Sequence[Finding], *lead: "str | Figure | Table") -> list[Block]:
    """Paragraphs of a readable length. Of too many findings, the weightiest are told."""
    weight = {"problem": 0, "notable": 1, "detail": 2}
    ranked = sorted(range(len(findings)), key=lambda at: weight[findings[at].severity])
    most = max(_MOST_FINDINGS, min(sum(one.severity != "detail" for one in findings), 12))
    sentences = _without_repeats([findings[at] for at in sorted(ranked[:most])])
    if left := len(findings) - len(sentences):
        sentences.append(f"The command shakedown findings lists {left:,} more of this kind.")
    paragraphs: list[list[str | Figure | Table]] = [list(lead)]
    for sentence in sentences:
        if sum(len(part) for part in paragraphs[-1] if isinstance(part, str)) > 520:
            paragraphs.append([])
        paragraphs[-1].append(" " + sentence)
    return [Paragraph(parts) for parts in paragraphs if parts]


def _without_repeats(findings: list[Finding]) -> list[str]:
    """Each finding can stand alone. In a row, they need a shared opening or remark only once."""
    remarks = [one.more.replace(UNTESTED, "").strip() for one in findings]
    sentences, opening = [], ""
    for at, finding in enumerate(findings):
        text = finding.summary
        if opening and text.startswith(opening):
            rest = text.removeprefix(opening)
            text = (
                capital(rest)
                if finding.kind.startswith("stress") or opening.startswith("By")
                else f"In the same test, {rest}"
            )
        opening = found[0] if (found := _OPENING.match(finding.summary)) else ""
        if (remark := remarks[at]) and remarks[at + 1 : at + 2] != [remark]:
            again = at and remarks[at - 1] == remark
            text += f" In each case, {remark[0].lower()}{remark[1:]}" if again else f" {remark}"
        sentences.append(text)
    if any(UNTESTED in one.more for one in findings):
        sentences[-1] += f" {UNTESTED}"
    return sentences
