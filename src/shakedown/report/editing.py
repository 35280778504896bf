"""The authors' `headline` and `hide`.

Both apply once everything has been judged, so they change no number and no verdict.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.answers.base import MAX_SENTENCES, Answer, summed_up
from shakedown.arguments.acceptance import judged_by
from shakedown.arguments.base import Argument, Assessment, worst_first
from shakedown.arguments.rate_words import code_name
from shakedown.core.errors import suggest
from shakedown.core.wording import counted, listing
from shakedown.document.blocks import (
    Block,
    Document,
    Figure,
    FrontPage,
    Labelled,
    Paragraph,
    Part,
    Photo,
    Section,
    Table,
)
from shakedown.document.charts import Grid
from shakedown.model.dataset import Result
from shakedown.report.inputs import warn
from shakedown.report.labels import labelled, section_ids, slug

Exhibit = Figure | Photo | Table
_VERDICTS = ("health", "acceptance")  # the kinds of answer that open with one
_MEASURED = re.compile(r"\d[\d,.]*(?:%|×| \w+/\w+| [nµm]?s\b| k?[WJ]\b)")
_ALL_HIDDEN = "The authors have hidden the results that answer this question."


class Editor:
    def __init__(self, assessment: Assessment) -> None:
        self._assessment = assessment
        self._keys = {_key(name) for name in assessment.options.hide}
        measured = {row.benchmark for row in assessment.context.dataset.results}
        self._benchmarks = {name for name in measured if _key(name) in self._keys}
        self._hidden = [one for one in assessment.arguments if self._hides(one)]
        names = {one.name for one in self._hidden}
        self.shown = [one for one in assessment.arguments if one.name not in names]

    def answer(self, answer: Answer, kind: str) -> Answer:
        """Without what is hidden, and led by the headline. It is not yet cut to length."""
        edited = self._led(self._without_hidden(answer, kind) if self._keys else answer)
        kept = edited.sentences[:MAX_SENTENCES]
        if set(kept) >= set(answer.sentences[:MAX_SENTENCES]):
            return edited
        said = tuple(
            one.name for one in self.shown if one.summary and one.summary in " ".join(kept)
        )
        return replace(edited, states=said)

    def document(self, document: Document) -> Document:
        """Without what is hidden. All else keeps the name that it had in the whole report."""
        if not self._keys:
            return document
        document = labelled(document)
        sections = [*document.body, *document.appendix]
        ids = dict(zip(map(id, sections), section_ids(document), strict=True))
        self._check_names(document, ids.values())
        names = self._keys | {_key(one.name) for one in self._hidden}
        gone = [one for one in sections if names & {_key(one.name), _key(ids[id(one)])}]
        exhibits = [one for one in document.blocks if isinstance(one, Exhibit)]
        labels = {one.label for one in exhibits if self._hides_exhibit(one)}
        labels |= {b.label for one in gone for b in one.blocks if isinstance(b, Exhibit)}

        def kept(some: list[Section]) -> list[Section]:
            left = (one for one in some if not any(one is other for other in gone))
            edited = (replace(one, blocks=self._blocks(one.blocks, labels)) for one in left)
            return [one for one in edited if one.blocks]

        chapters = (replace(one, sections=kept(one.sections)) for one in document.chapters)
        removed = [one for one in exhibits if one.label in labels]
        return replace(
            document,
            front=self._disclosing(self._front(document.front, labels), gone, removed),
            chapters=[one for one in chapters if one.sections],
            appendix=kept(document.appendix),
        )

    def _hides(self, argument: Argument) -> bool:
        is_named = self._keys & {_key(argument.name), _key(argument.section)}
        return bool(is_named) or self._is_of_hidden(_rows_of(argument))

    def _hides_exhibit(self, exhibit: Exhibit) -> bool:
        # An argument's figure keeps its name where it moves to page 1 or to the appendix.
        named = (one for one in self.shown if _figure_name(one) in self._keys)
        captions = (one.exhibit.caption for one in [*self._hidden, *named] if one.exhibit)
        is_of_hidden = not isinstance(exhibit, Photo) and self._is_of_hidden(exhibit.rows)
        return _key(exhibit.label) in self._keys or exhibit.caption in captions or is_of_hidden

    def _is_of_hidden(self, rows: list[Result]) -> bool:
        return bool(rows) and all(row.benchmark in self._benchmarks for row in rows)

    def _quotes_hidden(self, sentence: str) -> bool:
        """Whether it names a hidden benchmark, or has a number of a hidden section."""
        context = self._assessment.context
        rows = (context.rows_of(name)[0] for name in self._benchmarks)
        names = (
            name
            for row in rows
            for name in (context.short_name(row.benchmark), code_name(row, context))
        )
        if any(
            re.search(rf"(?<!\w){re.escape(one)}(?!\w)", sentence, re.IGNORECASE) for one in names
        ):
            return True
        return not _numbers(self._hidden).isdisjoint(_MEASURED.findall(sentence))

    def _chart(self, chart: Figure | None) -> Figure | None:
        """Page 1's chart, or another in place of one that shows what is hidden."""
        if not chart or any(one.exhibit is chart for one in self.shown):
            return chart
        has_hidden = any(row.benchmark in self._benchmarks for row in chart.rows)
        # The grid of nodes is the verdict on them.
        is_hidden = self._hides_exhibit(chart) or (
            has_hidden and not isinstance(chart.draw(), Grid)
        )
        return summed_up(self.shown).chart if is_hidden else chart

    def _without_hidden(self, answer: Answer, kind: str) -> Answer:
        gone = {one.summary for one in self._hidden if one.name != "acceptance"}  # a verdict
        sentences = [one for one in answer.sentences if one not in gone]
        if self._benchmarks or any(one.scores or one.name in answer.states for one in self._hidden):
            # Its own sentences may quote what is hidden. A verdict stays even so.
            first = [one for one in answer.sentences[:1] if one not in gone]
            verdict = [one for one in first if kind in _VERDICTS or not self._quotes_hidden(one)]
            stated = [one.summary for one in self.shown if one.summary in sentences]
            stated.sort(key=sentences.index)
            sentences = list(dict.fromkeys([*verdict, *stated, *summed_up(self.shown).sentences]))
        measures = {score.measure for one in self._hidden for score in one.scores}
        measures -= {score.measure for one in self.shown for score in one.scores}
        troubled = (one for one in self._hidden if one.status in ("fault", "weak"))
        bad = {(one.status, row.key) for one in troubled for row in _rows_of(one)}
        advice = {text for one in self._hidden for text in (one.advice, one.action)}
        advice -= {one.advice for one in self.shown}
        weak = sum(one.status == "weak" for one in self._hidden)
        caveats = [f"the authors have hidden {counted(weak, 'weak point')}"] if weak else []
        return replace(
            answer,
            sentences=sentences or [_ALL_HIDDEN],
            chart=self._chart(answer.chart),
            scores=[
                score
                for score in answer.scores
                if score.measure not in measures and not self._is_of_hidden(score.rows)
                if bad.isdisjoint((score.status, row.key) for row in score.rows)
            ],
            recommendations=[one for one in answer.recommendations if one not in advice],
            caveat="; ".join(filter(None, [*caveats, answer.caveat])),
        )

    def _led(self, answer: Answer) -> Answer:
        if not (wanted := self._assessment.options.headline):
            return answer
        ranked = worst_first(self.shown)
        named = [one for one in ranked if _key(one.name) == _key(wanted)]
        named += [one for one in ranked if _key(one.section) == _key(wanted)]
        if not named:
            hint = _hint(wanted, [_key(one.name) for one in ranked])
            warn(f"headline: the body has no section '{wanted}', so it is not used; {hint}")
            return answer
        lead = named[0]
        others = (one for one in answer.scores if one.measure not in _measures(lead))
        sentences = [lead.summary or f"{lead.claim}.", *answer.sentences]
        return replace(
            answer,
            sentences=list(dict.fromkeys(sentences)),
            scores=[*lead.scores, *others],
            chart=lead.exhibit if isinstance(lead.exhibit, Figure) else answer.chart,
            recommendations=list(
                filter(None, dict.fromkeys([lead.advice, *answer.recommendations]))
            ),
            states=(lead.name, *answer.states),
        )

    def _check_names(self, document: Document, ids: Iterable[str]) -> None:
        labels = (one.label for one in document.blocks if isinstance(one, Exhibit))
        arguments = self._assessment.arguments
        names = [name for one in arguments for name in (one.name, one.section)]
        names += filter(None, map(_figure_name, arguments))
        valid = {*map(_key, [*ids, *labels, *names, *self._benchmarks, "abstract"])}
        for name in self._assessment.options.hide:
            if _key(name) not in valid:
                warn(f"hide: this report has no '{name}'; {_hint(name, valid)}")

    def _blocks(self, blocks: list[Block], labels: set[str]) -> list[Block]:
        claims = {one.claim for one in self._hidden}  # as the appendix gives those without room
        kept: list[Block] = []
        for block in blocks:
            if isinstance(block, Paragraph):
                parts = _without_references(block.parts, labels)
                kept += [Paragraph(parts)] if parts else []
            elif not isinstance(block, Labelled | Exhibit) or block.label not in {*claims, *labels}:
                kept.append(block)
        return kept

    def _front(self, front: FrontPage, labels: set[str]) -> FrontPage:
        card, chart = front.scorecard, front.chart
        return replace(
            front,
            scorecard=None if card and card.label in labels else card,
            chart=None if chart and chart.label in labels else chart,
            added=[] if "abstract" in self._keys else self._blocks(front.added, labels),
        )

    def _disclosing(
        self, front: FrontPage, sections: list[Section], exhibits: list[Exhibit]
    ) -> FrontPage:
        """Page 1 with a sentence on the faults and unmet clauses of which anything is hidden."""
        captions = {one.caption for one in exhibits}
        shown_less = (one for one in self.shown if one.exhibit and one.exhibit.caption in captions)
        touched = [*self._hidden, *shown_less]
        places = {one.name for one in sections} | {one.section for one in touched}
        rows = [row for one in exhibits if not isinstance(one, Photo) for row in one.rows]
        keys = {row.key for row in [*rows, *(row for one in touched for row in _rows_of(one))]}

        def is_hidden(evidence: Iterable[Result]) -> bool:
            return any(row.key in keys or row.benchmark in self._benchmarks for row in evidence)

        health = self._assessment.health
        covered = {id(finding) for one in touched for finding in one.covers}
        faults = sum(
            any(one.name == "health" for one in sections)
            or any(id(each) in covered or is_hidden(each.rows) for each in fault.symptoms)
            for fault in health.faults
        )
        faults = faults or sum(
            one.status == "fault" and one.name != "acceptance" for one in touched
        )
        unmet = self._unmet_clauses()
        clauses = sum("acceptance" in places or is_hidden(evidence) for evidence in unmet)
        counts = {"fault": faults, "unmet clause": clauses}
        if not (what := listing(counted(count, noun) for noun, count in counts.items() if count)):
            return front
        verdicts = {"faulty": health.faults, "not accepted": unmet}
        verdict = listing(word for word, holds in verdicts.items() if holds)
        said = f"The authors have hidden parts of this report that show {what}"
        said += f"; the verdict is still “{verdict}”." if verdict else "."
        shown = (one for one in self.shown if one.status == "fault")
        of_faults = {one.summary or f"{one.claim}." for one in shown}
        others = sorted(front.answer[1:], key=lambda sentence: sentence not in of_faults)
        return replace(front, answer=[*front.answer[:1], *others[: MAX_SENTENCES - 2], said])

    def _unmet_clauses(self) -> list[list[Result]]:
        """For each clause that keeps the delivery from being accepted, the results that do."""
        acceptance = judged_by(self._assessment)
        return [
            [check.row for check in one.checks if check.verdict != "pass"]
            + [row for gap in one.gaps for row in gap.rows]
            for one in (acceptance.results if isinstance(acceptance, AcceptanceResult) else [])
            if one.verdict in ("fail", "not measured")
        ]


def _key(name: str) -> str:
    """A name as report.qmd has it, with or without what marks it there as an id."""
    return slug(name.strip("{#@} ").lower().removeprefix("section-"))


def _figure_name(argument: Argument) -> str | None:
    return f"fig-{slug(argument.name)}" if isinstance(argument.exhibit, Figure) else None


def _hint(name: str, valid: Iterable[str]) -> str:
    names = sorted(valid)
    hint = suggest(name, names)
    return hint if hint.startswith("choose") else f"{hint} It has {', '.join(names)}"


def _numbers(arguments: list[Argument]) -> set[str]:
    texts = [text for one in arguments for text in (one.claim, one.summary, one.evidence)]
    texts += [text for one in arguments for s in one.scores for text in (s.result, s.of_peak)]
    return set(_MEASURED.findall("\n".join(texts)))


def _measures(argument: Argument) -> set[str]:
    return {score.measure for score in argument.scores}


def _rows_of(argument: Argument) -> list[Result]:
    rows = [row for score in argument.scores for row in score.rows]
    rows += [row for finding in argument.covers for row in finding.rows]
    return rows + (argument.exhibit.rows if argument.exhibit else [])


def _without_references(parts: list[Part], labels: set[str]) -> list[Part]:
    """A paragraph without its sentences that refer to these exhibits."""

    def refers(some: list[Part]) -> bool:
        return any(not isinstance(part, str) and part.label in labels for part in some)

    if not refers(parts):
        return parts
    sentences: list[list[Part]] = [[]]
    for part in parts:
        if not isinstance(part, str):
            sentences[-1].append(part)
            continue
        first, *others = re.split(r"(?<=\.)(?=\s|$)", part)
        sentences[-1].append(first)
        sentences += [[other] for other in others]
    return [part for sentence in sentences if not refers(sentence) for part in sentence if part]
