"""The body: the arguments that fit its pages, in the study's order."""

from collections.abc import Collection, Iterable

from shakedown.analysis.evidence import is_smoke_size
from shakedown.analysis.overall_rankings import overall_rankings
from shakedown.arguments.base import Argument, Assessment, worst_first
from shakedown.document import plots
from shakedown.document.blocks import (
    Block,
    Chapter,
    Figure,
    FrontPage,
    Labelled,
    Paragraph,
    Part,
    Section,
    Table,
)
from shakedown.report.scope import closing, opening
from shakedown.report.sections import section_order

NO_CAUSE = "No second measurement here shows the cause."
_SERVER_PAGES, _CLUSTER_PAGES = 8, 12  # with page 1
# The page's measures, less what is lost where a figure moves to the next page.
_PAGE_MM, _LINE_MM, _HEADING_MM, _CHAPTER_MM, _SCOPE_MM = 215, 4.8, 14, 28, 80
_WORDS_A_LINE = 16
_MIN_ARGUMENTS = 3
_EXPERIMENTS = ("stacks", "gpu_routes", "thresholds", "variants")  # varied on purpose


def fitting(assessment: Assessment, leading: Collection[str]) -> list[Argument]:
    """The arguments that the body has room for. Faults and the `leading` ones always are."""
    ranked, plans = worst_first(assessment.arguments), assessment.options.chapters
    own = ([one for one in ranked if one.section in plan.sections] for plan in plans)
    firsts = [arguments[0].name for arguments in own if arguments]
    needed = {*leading, *firsts, *(one.name for one in ranked if one.status == "fault")}
    room: float = (body_pages(assessment) - 1) * _PAGE_MM - _SCOPE_MM - len(firsts) * _CHAPTER_MM
    ranked = [one for one in ranked if one.name in needed or not _is_aside(one, assessment)]
    repeats = {one.name for one in _void_again(ranked, assessment)} - needed
    ranked = [one for one in ranked if one.name not in repeats]
    needed |= {one.name for one in ranked[:_MIN_ARGUMENTS]}
    chosen = set()
    for argument in sorted(ranked, key=lambda one: one.name not in needed):
        height = _height_mm(argument)
        if argument.name in needed or (height <= room and not _is_only_a_value(argument)):
            chosen.add(argument.name)
            room -= height
    return [one for one in ranked if one.name in chosen]


def _void_again(ranked: list[Argument], assessment: Assessment) -> list[Argument]:
    """The arguments that repeat, subject by subject, that the speeds prove nothing."""
    void, dataset = [one for one in ranked if one.is_void], assessment.context.dataset
    if any(one.name == "no-proof" for one in ranked):
        return void
    return void[1:] if all(is_smoke_size(row, dataset) for row in dataset.results) else []


def _is_only_a_value(argument: Argument) -> bool:
    """Whether it has no figure, no cause and no warning, so that the appendix serves it."""
    return argument.status in ("good", "neutral") and not (argument.exhibit or argument.cause)


def _is_aside(argument: Argument, assessment: Assessment) -> bool:
    """Whether, in a comparison of two, it speaks of one alone or only repeats their ratios."""
    context = assessment.context
    every = overall_rankings(context) if len(context.configurations) == 2 else []
    if not every or argument.status not in ("good", "neutral"):
        return False
    if argument in assessment.made_by("systems"):
        return not (argument.summary or argument.cause)
    if argument in assessment.made_by(*_EXPERIMENTS):
        return False
    own = context.rows_of(argument.section)
    if len({row.configuration for row in own if row.status == "ok"}) < 2:
        return False
    ranked = {row.key for one in every for row in one.rows}
    shown = argument.exhibit.rows if argument.exhibit else []
    is_new = any(row.key not in ranked for row in shown)
    behind = [*shown, *(row for score in argument.scores for row in score.rows)]
    behind += [row for finding in argument.covers for row in finding.rows]
    is_of_one = len({row.configuration for row in behind}) == 1
    return is_of_one or not (argument.cause or is_new)


def body_pages(assessment: Assessment) -> int:
    """The most that the body may take: more for a cluster than for one or two servers."""
    context = assessment.context
    counts = (row.settings.get("nodes") for row in context.dataset.primary if row.status == "ok")
    spans_nodes = any(isinstance(count, int) and count > 2 for count in counts)
    nodes = sum(len(context.systems.get(name, [name])) for name in context.all_systems)
    return _CLUSTER_PAGES if spans_nodes or nodes > 2 else _SERVER_PAGES


def chapters(
    assessment: Assessment, arguments: list[Argument], front: FrontPage, stated: Iterable[str]
) -> list[Chapter]:
    options = assessment.options
    measured = dict.fromkeys(row.benchmark for row in assessment.context.dataset.results)
    order = [name for name, _ in section_order(options, measured)]
    places = {one.name: one.section if one.section in order else "other" for one in arguments}
    sections = [
        opening(assessment),
        *(Section(one.name, one.claim, argument_blocks(one, front.chart)) for one in arguments),
        closing(assessment),
    ]
    if not options.sections:  # then what page 1 speaks of comes first
        leading = (places[name] for name in stated if name in places)
        order = ["introduction", "acceptance", "health", *leading, *order]
    sections.sort(key=lambda one: order.index(places.get(one.name, one.name)))
    if not options.chapters:
        return [Chapter(None, sections)]

    def taken(names: Collection[str]) -> list[Section]:
        found = [one for one in sections if {one.name, places.get(one.name)} & set(names)]
        sections[:] = [one for one in sections if one not in found]
        return found

    first = Chapter(None, taken(["introduction", "acceptance", "health"]))
    planned = [
        _chapter(plan.question, taken(plan.sections), arguments, front) for plan in options.chapters
    ]
    last = Chapter(None, taken(["conclusion"]))
    return [first, *planned, Chapter("What else do the results show?", sections), last]


def _chapter(
    question: str, sections: list[Section], arguments: list[Argument], front: FrontPage
) -> Chapter:
    """With a short answer, unless one heading or page 1 already gives it."""
    names = {one.name for one in sections}
    ranked = [one for one in worst_first(arguments) if one.name in names]
    # After the weightiest comes whatever the question asks for by name.
    ranked[1:] = sorted(ranked[1:], key=lambda one: one.name not in question.lower())
    own = (one.summary for one in ranked)
    unsaid = [summary for summary in own if summary not in " ".join(front.answer)]
    is_charted = any(one.exhibit is front.chart for one in arguments if one.name in names)
    is_needed = len(sections) > 1 and not (front.chart and is_charted)
    return Chapter(question, sections, " ".join(unsaid[:2]) if is_needed else "")


def in_brief(argument: Argument) -> list[Block]:
    """An argument that the body has no room for, as the appendix gives it."""
    text = " ".join(filter(None, [argument.evidence, argument.cause, argument.action]))
    return [Labelled(argument.claim, text), *([argument.exhibit] if argument.exhibit else [])]


def argument_blocks(argument: Argument, front_chart: Figure | None) -> list[Block]:
    exhibit, cause = argument.exhibit, NO_CAUSE if argument.cause is None else argument.cause
    parts: list[Part] = [argument.evidence] if argument.evidence else []
    if exhibit and exhibit is front_chart:
        parts += [" The chart is on the first page: ", exhibit, "."]
        exhibit = None
    blocks = [
        exhibit,
        Paragraph(parts) if parts else None,
        Labelled("Why", cause) if cause else None,
        Labelled("What to do", argument.action) if argument.action else None,
    ]
    return [block for block in blocks if block]


def _height_mm(argument: Argument) -> float:
    exhibit = argument.exhibit
    texts = [argument.evidence, argument.cause or NO_CAUSE, argument.action]
    texts += [exhibit.caption] if exhibit else []
    lines = sum(len(text.split()) / _WORDS_A_LINE + 1 for text in texts)
    if isinstance(exhibit, Table):
        lines += 1.5 * (len(exhibit.body) + 2)
    drawing = plots.height_mm(exhibit.draw()) if isinstance(exhibit, Figure) else 0
    return _HEADING_MM + drawing + lines * _LINE_MM
