"""Unlike systems on the work that they share: one argument for each unit of comparison."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.overall_rankings import OverallRanking, left_out, overall_rankings
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import SPEED_UNITS, is_tie, rankings
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.scores import faulty_rows
from shakedown.arguments.system_causes import cause_of, shared_gpu
from shakedown.arguments.system_fields import among_many
from shakedown.arguments.system_pairs import between_two
from shakedown.core.wording import capital, listing, times
from shakedown.document.rankings import REASONS, remarks, rows_in, work_name
from shakedown.topics.base import Evaluation
from shakedown.topics.rankings import NotCompared, Ranked, left_out_table, left_out_work

_WEIGHTS = {"node": 0.6, "gpu": 0.65, "system": 0.5, "watt": 0.7, "cost": 0.75, "density": 0.55}
_LEADING, _ASIDE = 0.9, 0.35


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    every = overall_rankings(context)
    for one in every:
        argument = (between_two if len(one.systems) == 2 else among_many)(one, context)
        if len(one.systems) == 2 and (faulty := _slowed(every, context) & {*one.systems}):
            argument = _pending_repair(argument, one, sorted(faulty), context)
        notes = remarks(one.at_every_count, context.name)[:3]
        notes += (
            omissions(one, context)[:2] if one.unit in SPEED_UNITS else _undeclared(one, context)
        )
        yield replace(
            argument,
            cause=argument.cause or cause_of(one, context),
            evidence=argument.evidence + (f" {capital('; '.join(notes))}." if notes else ""),
            weight=(weight := _weight(one, every[0])),
            scores=[] if weight == _ASIDE else argument.scores,
            covers=[each for each in context.found(Ranked) if each.ranking.unit == one.unit],
        )
    if not every and len({one.system for one in left_out(context)}) > 1:
        yield _nothing_in_common(context)


def _slowed(every: list[OverallRanking], context: Evaluation) -> set[str]:
    """The systems that are ranked by a result which shows a fault."""
    faulty = faulty_rows(context)
    return {row.configuration for one in every for row in one.rows if row.key in faulty}


def _pending_repair(
    argument: Argument, overall: OverallRanking, faulty: list[str], context: Evaluation
) -> Argument:
    """No choice follows from a comparison with a machine that a fault slows."""
    names, cause = listing(map(context.name, faulty)), argument.cause
    if faulty == overall.systems[-1:] and shared_gpu(overall, context):
        cause = f"The GPUs are of one model, so the gap may come from the fault in {names}."
    action = f"Choose nothing by these ratios until {names} can be tested again without faults."
    return replace(argument, cause=cause, action=action, advice="")


def _weight(overall: OverallRanking, leading: OverallRanking) -> float:
    if overall is leading:
        return _LEADING
    is_outdone = overall.unit == "node" and leading.unit == "gpu"
    return _ASIDE if is_outdone else _WEIGHTS[overall.unit]


def _undeclared(overall: OverallRanking, context: Evaluation) -> list[str]:
    """A clause on the systems that ran the work, but lack what its speed is divided by."""
    works = {entry.work for one in overall.main for entry in one.entries}
    ran = {e.system for one in rankings(context) for e in one.entries if e.work in works}
    lacking = [context.name(s) for s in context.configurations if s in ran - {*overall.systems}]
    what = {"watt": "a reading by this meter", "cost": "a price", "density": "a height"}
    return [f"left out for want of {what[overall.unit]}: {listing(lacking, 6)}"] if lacking else []


def omissions(overall: OverallRanking, context: Evaluation) -> list[str]:
    """Clauses on the systems that the overall ratio leaves out, and first any that leads."""
    clauses, base = [], overall.baseline
    named = {one.benchmark for one in overall.main}
    absent = [name for name in context.configurations if name not in overall.systems]
    met = [one for one in overall.partial if base in one.systems and one.systems & set(absent)]
    if met:
        others = [name for name in absent if any(name in one.systems for one in met)]
        ratio, best = max(
            (one.ratio(name, base).value, name) for one in met for name in one.systems & {*others}
        )
        among = rows_in([*overall.main, *met])
        works = listing(dict.fromkeys(work_name(rows_in([one]), among) for one in met), 3)
        who, leader = listing(map(context.name, others), 4), context.name(best)
        where = f", where {leader if others[1:] else 'it'} reaches {times(ratio)} of "
        where = "" if is_tie(Ratio(ratio), context.margin) else where + context.name(base)
        clauses.append(f"the figure leaves out {who}, which shared only {works}{where}")
    told = {one.entries[0].work for one in (*overall.main, *met)}
    if other := [one for one in overall.partial if one.entries[0].work not in told]:
        work = work_name(rows_in(other[:1]), rows_in([*overall.main, *other]))
        leader = context.name(other[0].entries[0].system)
        clauses.append(f"the appendix has work that only some ran, such as {work}, led by {leader}")
    ranked = {name for one in overall_rankings(context) for name in one.systems}
    ranked |= {name for one in met for name in one.systems}
    clauses += [
        f"there is no ratio for {context.name(one.system)} in {left_out_work(one, 2)}, since "
        f"{REASONS[one.reason]}"
        for one in left_out(context)
        if one.system not in ranked and any(row.benchmark in named for row in one.rows)
    ]
    return clauses


def _nothing_in_common(context: Evaluation) -> Argument:
    found = left_out(context)
    names = listing(dict.fromkeys(context.name(one.system) for one in found), 4)
    is_smoke = all(one.reason in ("smoke", "no value") for one in found)
    why = "ran only at a size too small to judge by" if is_smoke else "share no usable work"
    return Argument(
        name="systems-not-compared",
        section="comparison",
        claim="The systems cannot be ranked on these results",
        exhibit=left_out_table(context),
        evidence=f"A ratio needs the same work on both sides, and {names} {why}.",
        cause="A speed belongs to one dataset, size and precision, on hardware that a job had to "
        "itself and could fill.",
        action="Run one full-sized problem on every system, with nothing else running.",
        status="unknown",
        weight=0.3,
        summary=f"No system can be called faster than another: {names} {why}.",
        covers=[*context.found(NotCompared)],
    )
