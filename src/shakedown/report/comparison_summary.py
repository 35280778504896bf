"""Page 1 and the body of the report of `shakedown compare`."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.dimensions import grouped, value_of
from shakedown.analysis.overall_rankings import fewest_of_each_work
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import Ranking, is_tie
from shakedown.answers.base import MAX_RECOMMENDATIONS, MAX_SCORES, MAX_SENTENCES
from shakedown.arguments.base import Argument, severity
from shakedown.compare.absences import ABSENT
from shakedown.compare.changes import Change, can_regress
from shakedown.compare.comparison import RunComparison, Unmatched
from shakedown.compare.differences import UNKNOWN
from shakedown.compare.outputs import (
    Namer,
    case_count,
    caveats,
    gain_texts,
    headline,
    is_far_ahead,
    opening,
    ranked,
    sides_of,
    tally,
    unmatched_cells,
    verdict_word,
)
from shakedown.compare.unlike import BASELINE, CANDIDATE, idles_gpus, overall_texts
from shakedown.core.wording import capital, counted, digits, joined, listing, times, uncapital
from shakedown.document.blocks import Figure, FrontPage, Table, table
from shakedown.document.charts import Bars, Mark, Status
from shakedown.document.hardware_names import cpu_name
from shakedown.document.rankings import (
    BY_UNIT,
    configuration,
    count_name,
    ratio_bar,
    rows_in,
    span,
    work_name,
)
from shakedown.document.results import name_of, quantity, value_text
from shakedown.model.dataset import Result

_MAX_BARS, _SHORT = 12, 24
_SINGLE = "Some results are of one launch, so their scatter is unknown."
_WORDS: dict[Status, str] = {
    "fault": "Worse",
    "weak": "Looks worse",
    "unknown": "Not judged",
    "good": "Better",
    "neutral": "No regression",
}


def rows_of(changes: list[Change]) -> list[Result]:
    return [row for change in ranked(changes) for row in (change.baseline, change.subject)]


def unmatched_table(caption: str, unmatched: list[Unmatched], name: Namer) -> Table:
    records = [
        {"Case": capital(what), "Why": "" if why == ABSENT else why}
        for what, why in unmatched_cells(unmatched, name)
    ]
    rows = [row for item in unmatched for row in (item.counterpart, item.row) if row]
    return table(caption, records, rows)


def front_page(comparison: RunComparison, found: list[Argument]) -> FrontPage:
    sentences = [headline(comparison), *(one.summary for one in found if one.summary)]
    new, old = sides_of(comparison)
    if comparison.is_a_choice and not comparison.has_losses:
        # A machine that is slower than another has not regressed, so the ratios lead.
        ratios = [*gain_texts(comparison), *sentences[1:]][: MAX_SENTENCES - 1]
        is_open = comparison.outcome == "inconclusive" or not ratios
        sentences = [*ratios, *sentences[:is_open]]
    elif comparison.outcome == "no regression" and comparison.rankings:
        sentences = [*sentences[1:2], *sentences[:1], *sentences[2:]]
    is_single = any(min(one.subject.n, one.baseline.n) < 2 for one in comparison.changes)
    return FrontPage(
        question=f"Is {new} as good as {old}?",
        answer=sentences[:MAX_SENTENCES],
        scorecard=_scorecard(comparison),
        chart=_chart(comparison),
        recommendations=[one.advice for one in found if one.advice][:MAX_RECOMMENDATIONS],
        caveat=" ".join([*caveats(comparison)[:2], *([_SINGLE] if is_single else [])]),
    )


def _verdict(change: Change, comparison: RunComparison) -> str:
    is_open = _status(change) == "neutral" and change.ranking and change.known_ratio
    is_ahead = is_open and change.ratio.value > 1 and not is_tie(change.ratio, comparison.margin)
    if is_ahead:  # a fall of this size is called worse without an interval too
        return "Better" if is_far_ahead(change) else "Looks better"
    is_level = _status(change) == "neutral" and comparison.is_a_choice
    return "No gap shown" if is_level else _WORDS[_status(change)]


def _status(change: Change) -> Status:
    if change.regression:
        return "fault"
    if change.looks_slower:
        return "weak"
    return "unknown" if change.void else "good" if change.verdict == "faster" else "neutral"


def _worst(changes: list[Change]) -> Change:
    """Of the gravest, the one with the lowest ratio. Being better is no more grave than level."""
    rest = severity("good")
    return min(
        changes,
        key=lambda one: (
            min(severity(_status(one)), rest),
            (one.known_ratio and one.ratio.value) or 0,
        ),
    )


def _judged(comparison: RunComparison) -> list[Change]:
    return [one for one in comparison.changes if can_regress(one.subject) and not one.is_other_work]


def _values(change: Change) -> list[str]:
    rows = change.subject, change.baseline
    return [quantity(value_of(row), row.unit, 3).removesuffix(" count") for row in rows]


def _shown(comparison: RunComparison, most: int) -> tuple[list[Change], bool]:
    """Every result if there are few, or else each benchmark's worst, and whether that is so."""
    changes = _judged(comparison)
    if is_reduced := len(changes) > most:
        by_benchmark = grouped(changes, lambda one: one.subject.benchmark)
        changes = list(map(_worst, by_benchmark.values()))
    shown = ranked(changes)[:most]
    if all(one.ranking for one in shown):  # a series reads best by its size
        shown.sort(key=lambda one: (one.ranking.count or 0) if one.ranking else 0)
    return shown, is_reduced


def _scorecard(comparison: RunComparison) -> Table | None:
    name = Namer(comparison)
    lost = unmatched_cells(comparison.lost, name)[: MAX_SCORES // 2]
    shown, is_reduced = _shown(comparison, MAX_SCORES - len(lost))
    heading = "Worst result of each benchmark" if is_reduced else "Result"
    cells = [[capital(what), "no value", "", "", "Lost"] for what, _ in lost]
    cells += [
        [
            capital(name.of(one)),
            *_values(one),
            times(one.ratio.value) if one.known_ratio else "",
            _verdict(one, comparison),
        ]
        for one in shown
    ]
    header = [
        heading,
        *(capital(one[4:]) if one.startswith("the ") else one for one in sides_of(comparison)),
        "Ratio",
        "Status",
    ]
    card = table(
        "Scorecard.", [dict(zip(header, one, strict=True)) for one in cells], rows_of(shown)
    )
    statuses: list[Status] = ["fault" for _ in lost]
    return replace(card, statuses=[*statuses, *map(_status, shown)]) if cells else None


def _figure(changes: list[Change], caption: str, comparison: RunComparison) -> Figure | None:
    """None of fewer than two ratios, which a sentence gives as well."""
    name, drawn = Namer(comparison), [one for one in changes if one.known_ratio][:_MAX_BARS]
    (new, old), is_marked = sides_of(comparison), not comparison.is_a_choice
    bars = [
        replace(
            ratio_bar(capital(name.of(one)), one.ratio, one.subject.configuration),
            status=_status(one)
            if is_marked and (one.regression or one.looks_slower)
            else "neutral",
        )
        for one in drawn
    ]
    axis = f"{opening(new)} relative to {old} (more is better)"
    chart = Bars(axis, bars, [Mark(1, old.removeprefix("the "))])
    ratios = span([bar.value for bar in bars] or [1])
    caption = f"{caption}, {new}" if caption else opening(new)
    caption += f" reaches {ratios} the result of {old}."
    return Figure(caption, lambda: chart, rows_of(drawn)) if len(bars) > 1 else None


def _chart(comparison: RunComparison) -> Figure | None:
    shown, is_reduced = _shown(comparison, _MAX_BARS)
    where = "At its worst in each of these benchmarks" if is_reduced else ""
    return _figure(shown, where, comparison)


def arguments(comparison: RunComparison) -> list[Argument]:
    return [*_losses(comparison), *_at_their_best(comparison), *_movements(comparison)]


def _losses(comparison: RunComparison) -> Iterator[Argument]:
    name = Namer(comparison)
    if lost := comparison.lost:
        (what, why), count = unmatched_cells(lost, name)[0], counted(case_count(lost), "case")
        programs = listing(dict.fromkeys(name_of(one.row) for one in lost), 3)
        yield Argument(
            name="lost",
            section="lost",
            claim=f"The candidate has lost results of {programs}",
            exhibit=unmatched_table(f"{count} gave a value in the baseline only.", lost, name),
            evidence="A case that no longer gives a value counts as a regression.",
            cause="",
            action="Remove each cause in the table, and run those cases again.",
            summary=f"There is no longer a value for {what}: {why}.",
            advice=f"Get {programs} running in full before relying on the candidate.",
        )
    if gone := comparison.parts_that_are("lost"):
        yield Argument(
            name="gone",
            section="gone",
            claim="Hardware has gone since the baseline",
            exhibit=None,
            evidence=" ".join(gone[:3]),
            cause="",
            action="Check that each part is seated, powered and seen by its driver.",
            summary=gone[0],
            advice="Restore the missing hardware, or retire it on purpose.",
        )


def _at_their_best(comparison: RunComparison) -> Iterator[Argument]:
    if not (rankings := comparison.rankings):
        return
    every, records, (new, old) = rows_in(rankings), [], sides_of(comparison)
    is_long = len(rankings) > _MAX_BARS
    for one in _ends(fewest_of_each_work(rankings)) if is_long else rankings:
        work = joined(work_name(rows_in([one]), every), "CPUs" if idles_gpus(one) else "")
        record = {"Work": capital(joined(work, count_name(one)))}
        for side, name in zip((CANDIDATE, BASELINE), (new, old), strict=True):
            how = configuration(one.of(side))
            record[opening(name)] = value_text(one.of(side).row) + (f" with {how}" if how else "")
        records.append(record | {"Ratio": times(one.ratio(CANDIDATE, BASELINE).value)})
    ratios = [one.ratio(CANDIDATE, BASELINE).value for one in rankings]
    places = dict.fromkeys(
        "level" if is_tie(Ratio(ratio), comparison.margin) else "ahead" if ratio > 1 else "behind"
        for ratio in sorted(ratios)
    )
    words = {"level": "level with", "ahead": "ahead of", "behind": "behind"}
    claim = f"{new} is {' or '.join(words[place] for place in places)} {old}"
    if {"ahead", "behind"} <= places.keys():
        claim = f"the work decides between {new} and {old}"
    caption = "Each side's best configuration for the same work"
    caption += ", at the highest and lowest ratios on the fewest devices." if is_long else "."
    units = listing(dict.fromkeys(BY_UNIT[one.unit] for one in rankings))
    yield Argument(
        name="unlike",
        section="unlike",
        claim=f"{capital(units)}, {claim}",
        exhibit=table(caption, records, every, "Ratio"),
        evidence=f"The ratio is {span(ratios)} over {counted(len(rankings), 'comparison')}. Each "
        "side's ranks, threads and tuning are those with which it did best.",
        cause=_what_changed(comparison) or None,
        action="Run each system in the configuration that the table gives.",
        summary=" ".join(overall_texts(rankings)[:2]),
        advice=_choice(list(places), new, old),
    )


def _ends(rankings: list[Ranking]) -> list[Ranking]:
    ordered = sorted(rankings, key=lambda one: -one.ratio(CANDIDATE, BASELINE).value)
    half = _MAX_BARS // 2
    return ordered if len(ordered) <= _MAX_BARS else ordered[:half] + ordered[-half:]


def _choice(places: list[str], new: str, old: str) -> str:
    if "ahead" in places and "behind" in places:
        return "Weigh each benchmark by its share of your own work, since neither leads in all."
    if places == ["level"]:
        return "Decide on price and running costs, since these results do not separate the two."
    best = new if "ahead" in places else old
    return f"Choose {best} for such work, unless its price outweighs its lead."


def _what_changed(comparison: RunComparison) -> str:
    facts = [one for own in comparison.differences.values() for one in own if not one.is_checksum]
    known = [one for one in facts if UNKNOWN not in (*one.baseline, *one.candidate)]
    known = [one for one in known if one.fact != "Nodes"]  # their names
    told: list[str] = []
    for one in known:
        new, old = (
            list(map(cpu_name, own)) if one.fact == "Processor" else own
            for own in (one.candidate, one.baseline)
        )
        # The long name of a library's build is for the appendix.
        is_short = not told or max(map(len, (*new, *old, ""))) <= _SHORT
        detail = f" ({listing(new, 2)} against {listing(old, 2)})" if is_short else ""
        told.append(uncapital(one.fact) + detail)
    return f"The cause is likely among the things that differ: {listing(told, 4)}." if told else ""


def _movements(comparison: RunComparison) -> Iterator[Argument]:
    """The results that are worse, in doubt and better, or else that none is."""
    by_status, name = grouped(ranked(_judged(comparison)), _status), Namer(comparison)
    wording: dict[Status, tuple[str, str, str]] = {
        "fault": (
            "{new} is worse in {work}",
            "Undo what differs, one thing at a time, until these results return.",
            "Do not rely on the candidate for {work} until the fall is explained.",
        ),
        "weak": (
            "{new} may be worse in {work}",
            "Run these cases again with more launches on both sides.",
            "Measure {work} again before deciding.",
        ),
        "good": ("{new} is better in {work}", "Keep these results as the new baseline.", ""),
    }
    sides, is_a_choice = sides_of(comparison), comparison.is_a_choice
    if is_a_choice:  # there is nothing to undo
        weigh = "Weigh these gaps by their share of your own work."
        wording["fault"] = wording["fault"][0], weigh, "For {work}, prefer {old} at the same price."
        prefer = "For {work}, prefer {new}, unless its price outweighs its lead."
        wording["good"] = wording["good"][0], weigh, prefer
    # The section on unlike systems has their gains and losses.
    for status in by_status.keys() & ({"good", "fault"} if is_a_choice else {"good"}):
        if all(one.ranking for one in by_status[status]):
            del by_status[status]
    for status, (claim, action, advice) in wording.items():
        if own := by_status.get(status):
            programs = listing(dict.fromkeys(name_of(one.subject) for one in own), 3)
            first, (new, old) = own[0], _values(own[0])
            word = f"is {verdict_word(first)}" if status != "weak" else "looks worse"
            where = f" on {sides[0]}" if is_a_choice else ""
            is_charted = len(_judged(comparison)) <= _MAX_BARS  # then page 1 has every bar
            caption = "Where these gaps are widest"
            total = counted(len(comparison.changes), "result")
            yield Argument(
                name=_WORDS[status].lower().replace(" ", "-"),
                section="results",
                claim=claim.format(new=opening(sides[0]), work=programs),
                exhibit=None if is_charted else _figure(own, caption, comparison),
                evidence=f"This holds for {len(own):,} of {total}. "
                f"The widest gap is in {name.of(first)}: {new} against {old}.",
                cause="" if comparison.rankings else _what_changed(comparison) or None,
                action=action,
                summary=""
                if is_a_choice and first.ranking
                else f"{capital(name.of(first))} {word}{where}: {new} against {old}.",
                advice=advice.format(new=sides[0], old=sides[1], work=programs),
            )
    is_moved = any(by_status.get(status) for status in wording)
    if comparison.changes and not (is_moved or comparison.rankings):
        is_sound = comparison.outcome == "no regression"
        yield Argument(
            name="level",
            section="results",
            claim="No result is shown to have changed",
            exhibit=None,
            evidence=f"Of {counted(len(comparison.changes), 'result')} compared: "
            f"{tally(comparison.changes)}. The margin is {digits(100 * comparison.margin)}%.",
            cause="",
            action="Nothing." if is_sound else "Settle the doubts that the appendix lists.",
            advice="Nothing here speaks against the candidate."
            if is_sound
            else "Repeat both runs at full size on an idle machine, with every case.",
        )
