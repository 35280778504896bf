"""The scorecard's rows for two systems."""

from shakedown.analysis.dimensions import Tagged, grouped, names_in, value_of
from shakedown.analysis.entries import is_rated_at_any_size, is_sized_to_fit
from shakedown.analysis.overall_rankings import OverallRanking
from shakedown.analysis.rankings import (
    SPEED_UNITS,
    problem_size,
    speed_entries,
)
from shakedown.arguments.base import Score
from shakedown.arguments.pair_parts import Part, SystemPair, counts_of
from shakedown.arguments.rate_words import rate
from shakedown.core.wording import capital, counted, joined, listing
from shakedown.document.rankings import (
    MEASURES,
    rows_in,
    span,
    with_counts,
)
from shakedown.document.results import quantity, setting
from shakedown.topics.base import Evaluation


def work_scores(pair: SystemPair, most: int | None = None) -> list[Score]:
    """A row for each work, the best first. The ends and the tests of a resource are cut last."""
    works = sorted(
        grouped(pair.parts, lambda part: part.work).values(),
        key=lambda own: min(part.ratio.value for part in own),
    )
    turns = [works[at // 2 if at % 2 == 0 else -1 - at // 2] for at in range(len(works))]
    turns = turns[:2] + sorted(turns[2:], key=lambda work: not work[0].resource)
    kept = [own for own in reversed(works) if own in turns[:most]]
    return [_score(sorted(own, key=lambda p: p.rankings[0].count or 0), pair) for own in kept]


def scores_by_work(overall: OverallRanking, context: Evaluation, most: int) -> list[Score]:
    return work_scores(SystemPair(overall, context), most)


def range_score(overall: OverallRanking, context: Evaluation) -> Score:
    """One row for all the work, where a scorecard has no room for a row each."""
    pair = SystemPair(overall, context)
    sides = [word for word, own in (("Ahead", pair.ahead), ("Behind", pair.behind)) if own]
    ties = [pair.tie_word(pair.level)] if pair.level else []
    return Score(
        f"{capital(MEASURES[pair.unit])}, {counted(len(overall.benchmarks), 'benchmark')}",
        f"{pair.counted[0]}: {pair.ratios(pair.parts)}",
        reference=pair.counted[1],
        verdict="Mixed" if sides[1:] else capital(" or ".join(sides + ties).lower()),
        rows=rows_in(overall.main),
    )


def _chosen_size(parts: list[Part], context: Evaluation) -> str:
    """Such as "batch 64", where other sizes ran too and the rate is not quoted across them."""
    entries = [entry for part in parts for entry in part.rankings[0].entries]
    row, size = entries[0].row, problem_size(entries[0])
    if not is_sized_to_fit(row) or is_rated_at_any_size(row):
        return ""
    others = (one for one in speed_entries(context) if one.work == entries[0].work)
    is_shared = all(problem_size(one) == size for one in entries)
    if not is_shared or all(problem_size(one) == size for one in others):
        return ""
    names = names_in(row, [Tagged("size")])
    return joined(*(setting(row, name) for name in names if name in row.params))


def _score(parts: list[Part], pair: SystemPair) -> Score:
    ends = parts if len(parts) <= 2 else [parts[0], parts[-1]]
    ratios = [part.ratio.value for part in parts]
    sides = [f"{pair.counted[0]}: {span(ratios)}", f"{pair.counted[1]}: 1×"]
    is_plain = all(len(part.rankings) == 1 for part in ends) and pair.unit in SPEED_UNITS
    is_direct = not any(one.is_scaled(name) for one in ends[0].rankings for name in one.systems)
    if is_plain:
        for at, system in enumerate((pair.system, pair.baseline)):
            rows = [part.rankings[0].of(system).row for part in ends]
            values = listing(map(rate, rows))
            name = with_counts(system, ends[0].rankings, pair.context.name)
            sides[at] = f"{name}: {values}"
    where = f" on {counts_of(ends)}" if ends[0].count else ""
    if all(part in pair.level for part in parts):
        verdict = pair.tie_word(parts)
    else:
        words = {
            "Ahead" if part.ratio.value > 1 else "Behind"
            for part in parts
            if part not in pair.level
        }
        verdict = words.pop() if len(words) == 1 else "Mixed"
    gap = span(ratios)
    if is_plain and ends[0].rankings[0].entries[0].row.unit == "s" and verdict != "Mixed":
        rows = [one.of(name).row for part in ends for one in part.rankings for name in one.systems]
        gaps = (abs(value_of(a) - value_of(b)) for a, b in zip(rows[::2], rows[1::2], strict=True))
        gap = f"by {listing(quantity(one, 's', 3) for one in gaps)}" if is_direct else gap
    is_obvious = where or (pair.unit in SPEED_UNITS and pair.counted == [pair.name, pair.base])
    what = "" if is_obvious else MEASURES[pair.unit]
    size = _chosen_size(ends, pair.context) if is_plain else ""
    return Score(
        joined(parts[0].plainly + where, size, "on the CPUs" if ends[0].is_on_cpus else "", what),
        sides[0],
        reference=sides[1],
        verdict=f"{verdict}, {gap}" if is_plain and verdict != "Level" else verdict,
        rows=rows_in([one for part in parts for one in part.rankings]),
    )
