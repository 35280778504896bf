"""Unlike systems ranked on the same work, and the work that could not be compared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from shakedown.analysis.dimensions import chunks, grouped
from shakedown.analysis.overall_rankings import LeftOut, left_out, places, repeats_by_gpu
from shakedown.analysis.rankings import Ranking, Unit, baseline_among, declared_node, rankings
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, digits, joined, listing, times, with_detail
from shakedown.document.blocks import Block, Figure, Table, Text, table
from shakedown.document.rankings import (
    BY_UNIT,
    MEASURES,
    REASONS,
    at_best,
    configuration,
    count_name,
    remarks,
    rows_in,
    work_name,
)
from shakedown.document.results import meter_name, quantity, value_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe

Exhibit = TypeVar("Exhibit", Figure, Table)
_MAX_ROWS = 48  # of one table


@dataclass(frozen=True, kw_only=True)
class Ranked(Finding):
    kind: str = "ranking"
    ranking: Ranking
    baseline: str


@dataclass(frozen=True, kw_only=True)
class NotCompared(Finding):
    kind: str = "not-compared"
    omission: LeftOut


def analyze(context: Analysis) -> Iterator[Finding]:
    firsts = {id(own[0]) for own in _by_work(rankings(context))}
    for one in rankings(context):
        yield Ranked(
            rows=rows_in([one]),
            severity="notable" if id(one) in firsts else "detail",
            ranking=one,
            baseline=baseline_among(one.unscaled, context),
        )
    for omission in left_out(context):
        yield NotCompared(rows=omission.rows, system=omission.system, omission=omission)


def _by_work(every: list[Ranking]) -> list[list[Ranking]]:
    return list(grouped(every, lambda one: (one.unit, one.work)).values())


def _places(ranking: Ranking, margin: float) -> dict[str, int]:
    """Each system's place, which those that tie share."""
    order = [entry.system for entry in ranking.entries]
    groups = places(order, [ranking], margin)
    return {system: order.index(group[0]) + 1 for group in groups for system in group}


def _subject(ranking: Ranking) -> str:
    first = ranking.entries[0]
    on_cpus = "CPUs" if any(e.has_gpus for e in ranking.entries) and not ranking.is_on_gpus else ""
    meter = f"{meter_name(first.meter)} meter" if first.meter else ""
    count = "scaled to " * (ranking.unscaled != ranking.systems) + count_name(ranking)
    return joined(work_name(rows_in([ranking])), on_cpus, count, meter)


@describe.register
def _describe_ranked(finding: Ranked, context: Evaluation) -> Text:
    ranking, baseline = finding.ranking, finding.baseline
    place = _places(ranking, context.margin)
    ratios = {entry.system: ranking.ratio(entry.system, baseline) for entry in ranking.entries}
    each = (
        with_detail(f"{context.name(e.system)} {times(ratios[e.system].value)}", configuration(e))
        for e in ranking.entries
    )
    notes = remarks([ranking], context.name)
    return Text(
        f"the {MEASURES[ranking.unit]} against {context.name(baseline)}, each at its best, is: "
        f"{'; '.join(each)}.",
        f"{capital('; '.join(notes))}." if notes else "",
        opening=f"In {_subject(ranking)}",
        data={
            "by": ranking.unit,
            "count": ranking.count,
            "baseline": context.name(baseline),
            "ranking": [
                {
                    "system": context.name(entry.system),
                    "place": place[entry.system],
                    "ratio": ratios[entry.system].value,
                    "value": entry.row.value,
                    "nodes": entry.nodes,
                    "gpus": entry.gpus,
                    "configuration": configuration(entry, tuning=True),
                }
                for entry in ranking.entries
            ],
        },
    )


def left_out_work(omission: LeftOut, most: int = 6) -> str:
    """Its work in full if there is little, or else by its programs."""
    rows = omission.rows
    among: list[Result] | None = None if omission.reason == "other work" and len(rows) <= 2 else []
    return listing(dict.fromkeys(work_name([row], among) for row in rows), most)


@describe.register
def _describe_not_compared(finding: NotCompared, context: Evaluation) -> Text:
    omission = finding.omission
    return Text(
        f"Not ranked on {context.name(omission.system)}: some or all of "
        f"{left_out_work(omission)}, since {REASONS[omission.reason]}.",
        data={"reason": omission.reason},
    )


def against_each(
    make: Callable[[str], Exhibit], systems: list[str], context: Evaluation
) -> Exhibit:
    """The exhibit against the first system, with those against the others for the HTML."""
    each = {context.name(system): make(system) for system in dict.fromkeys(systems)}
    return replace(each[context.name(systems[0])], against=each)


def ranking_blocks(context: Evaluation) -> list[Block]:
    """A table for each unit, of each work at the count that most systems ran, and the rest."""
    firsts = [own[0] for own in _by_work(rankings(context)) if not repeats_by_gpu(own[0])]
    blocks: list[Block] = []
    for unit, own in grouped(firsts, lambda one: one.unit).items():
        most = max(1, _MAX_ROWS // max(len(one.entries) for one in own))
        blocks += [_table(unit, some, context) for some in chunks(own, most)]
    return [*blocks, left_out_table(context)] if left_out(context) else blocks


def _table(unit: Unit, own: list[Ranking], context: Evaluation) -> Table:
    systems = {system for one in own for system in one.systems}
    is_one_work = len(own) == 1
    caption = f"{BY_UNIT[unit]}{f' in {_subject(own[0])}' if is_one_work else ''}, "
    caption += f"each system {at_best(unit)}. Systems that tie share a place."
    works = {one.work for one in own}
    if sum(one.unit == unit and one.work in works for one in rankings(context)) > len(own):
        caption += " Each work is shown at one size of job, and others may rank otherwise."
    if any(one.unscaled != one.systems for one in own):
        caption += " Where the sizes of job differ, the ratio takes the speed in proportion."

    def make(chosen: str) -> Table:
        records = []
        for one in own:
            baseline = chosen if chosen in one.systems else baseline_among(one.unscaled, context)
            place = _places(one, context.margin)
            for entry in one.entries:
                node, currency = (
                    declared_node(entry, context.options.systems),
                    context.options.currency,
                )
                ratio = times(one.ratio(entry.system, baseline).value)
                records.append(
                    {
                        "Work": "" if is_one_work else _subject(one),
                        "System": context.name(entry.system),
                        "Configuration": configuration(entry, tuning=True),
                        "Result": value_text(entry.row),
                        "Power": quantity(entry.watts, "W") if unit == "watt" else "",
                        f"Node ({currency})": digits(node.price or 0) if unit == "cost" else "",
                        "Rack units": digits(node.rack_units or 0) if unit == "density" else "",
                        "Ratio": "baseline" if entry.system == baseline else ratio,
                        "Place": str(place[entry.system]),
                    }
                )
        return table(caption, records, rows_in(own), "Result")

    first = baseline_among({name for one in own for name in one.unscaled}, context)
    return against_each(
        make, [first, *(s for s in context.configurations if s in systems)], context
    )


def left_out_table(context: Evaluation) -> Table:
    records = [
        {
            "System": context.name(one.system),
            "Some or all of": left_out_work(one),
            "Why": capital(REASONS[one.reason]),
        }
        for one in left_out(context)
    ]
    rows = [row for one in left_out(context) for row in one.rows]
    return table("Work that could not be compared between the systems.", records, rows)


TOPIC = Topic(114, analyze, benchmark_blocks=lambda benchmark, context: [])
