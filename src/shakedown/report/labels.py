"""The names by which links, files and authors refer to a report's sections and exhibits."""

import itertools
import re
from dataclasses import replace
from typing import TypeVar

from shakedown.document.blocks import (
    Block,
    Document,
    Figure,
    Paragraph,
    Part,
    Photo,
    Section,
    Table,
)

SCORECARD = "scorecard"  # it has no number
_Block = TypeVar("_Block", bound=Block)
_PROVISIONAL = re.compile(r"(fig|tbl)-\d+")


def labelled(document: Document) -> Document:
    """The document with each exhibit named after its section: fig-stream, then fig-stream-2.

    Such a name stays, so that hiding one figure of a labelled document renames no other.
    """
    names: dict[str, str] = {}
    kept = {block.label for block in document.blocks if isinstance(block, Figure | Photo | Table)}
    taken: set[str] = set()

    def name(block: _Block, place: str) -> _Block:
        if not isinstance(block, Figure | Photo | Table):
            return block
        label = block.label
        if _PROVISIONAL.fullmatch(label) or label in taken:
            label = _free(_stem(block, place), taken | kept)
        taken.add(label)
        names.setdefault(block.label, label)
        return replace(block, label=label)

    def named(sections: list[Section]) -> list[Section]:
        return [replace(s, blocks=[name(block, s.name) for block in s.blocks]) for s in sections]

    front = document.front
    front = replace(
        front,
        scorecard=front.scorecard and name(front.scorecard, SCORECARD),
        chart=front.chart and name(front.chart, "summary"),
        added=[name(block, "abstract") for block in front.added],
    )
    chapters = [replace(one, sections=named(one.sections)) for one in document.chapters]
    document = replace(document, front=front, chapters=chapters, appendix=named(document.appendix))
    for section in *document.body, *document.appendix:
        section.blocks[:] = [_referring(block, names) for block in section.blocks]
    return document


def section_ids(document: Document) -> list[str]:
    """An id for each section of the body and then the appendix, which may repeat a name."""
    ids: list[str] = []
    for section in *document.body, *document.appendix:
        ids.append(_free(f"section-{slug(section.name)}", set(ids)))
    return ids


def _stem(block: Figure | Photo | Table, place: str) -> str:
    if isinstance(block, Table):
        kind = "lookup" if block.is_html_only else "tbl"
        return SCORECARD if place == SCORECARD else f"{kind}-{slug(place)}"
    return f"fig-{slug(place)}{'-photo' if isinstance(block, Photo) else ''}"


def slug(name: str) -> str:
    text = "-".join(re.findall("[a-z0-9]+", name.lower()))[:48].strip("-")
    return text if text[:1].isalpha() else f"x{text}"


def _free(stem: str, taken: set[str]) -> str:
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name not in taken)


def _referring(block: Block, names: dict[str, str]) -> Block:
    def renamed(part: Part) -> Part:
        if isinstance(part, str):
            return part
        if part.label in names:
            return replace(part, label=names[part.label])
        return f"a {type(part).__name__.lower()} that is not shown"

    return Paragraph(list(map(renamed, block.parts))) if isinstance(block, Paragraph) else block
