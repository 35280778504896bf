"""Systems that ran the same work in different ways: each one's best against the other's."""

from dataclasses import replace

from shakedown.analysis.context import AnalysisOptions
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.entries import Entry
from shakedown.analysis.gains import Gains, gains
from shakedown.analysis.overall_rankings import fewest_of_each_work, mean_ratio
from shakedown.analysis.rankings import (
    SPEED_UNITS,
    Ranking,
    Unit,
    rank,
    speed_entries,
    watt_entries,
)
from shakedown.analysis.shared import Analysis
from shakedown.compare.noise import Sample
from shakedown.core.wording import capital, joined, times
from shakedown.document.rankings import BY_UNIT, configuration, performs, remarks, with_counts
from shakedown.model.dataset import Dataset, Result

BASELINE, CANDIDATE = "baseline", "candidate"  # the two may have one name


def best_against_best(
    sides: tuple[Dataset, Dataset], by: Unit | None, options: AnalysisOptions
) -> list[Ranking]:
    """The rankings of one system on each side. With no unit, by node where a work fills one."""
    entries: list[Entry] = []
    for name, dataset in zip((BASELINE, CANDIDATE), sides, strict=True):
        context = Analysis(dataset, options)
        side = watt_entries(context) if by == "watt" else speed_entries(context)
        entries += [replace(entry, system=name) for entry in side if entry.unfit != "degraded"]
    # With nothing else, small and disturbed results are compared, and then found void.
    found = rank([entry for entry in entries if not entry.unfit], options.systems)
    found = found or rank(entries, options.systems)
    if by:
        return [one for one in found if one.unit == by]
    chosen = []
    for own in grouped(
        (one for one in found if one.unit in SPEED_UNITS), lambda r: r.work
    ).values():
        unit = min((one.unit for one in own), key=SPEED_UNITS.index)
        chosen += [one for one in own if one.unit == unit]
    return chosen


def one_change_in(sides: tuple[Dataset, Dataset], margin: float) -> Gains | None:
    """The gains, if on like counts of devices just one of memory and arithmetic differs."""
    sound = [
        one
        for one in best_against_best(sides, None, AnalysisOptions())
        if not any(entry.unfit for entry in one.entries)
    ]
    main = fewest_of_each_work(sound)
    is_even = all(len({(e.gpus, e.nodes) for e in one.entries}) == 1 for one in main)
    found = gains(main, CANDIDATE, BASELINE, margin) if is_even else None
    return found if found and found.is_one_change else None


def sample_of(ranking: Ranking, currency: str | None) -> Sample:
    """Its two results, each for one of the ranking's units."""
    divisor = {"watt": "W", "cost": currency, "density": "U"}.get(ranking.unit)

    def side(name: str) -> Result:
        row = ranking.of(name).divided()
        word = "per" if row.better == "higher" else "×"
        return replace(row, unit=f"{row.unit} {word} {divisor}") if divisor else row

    return Sample(side(BASELINE), side(CANDIDATE))


def how_compared(ranking: Ranking) -> str:
    """The unit, and what differs between the two sides' best configurations."""
    sides = [configuration(ranking.of(s), tuning=True).split(", ") for s in (CANDIDATE, BASELINE)]
    new, old = (joined(*(p for p in own if p not in other)) for own, other in (sides, sides[::-1]))
    how = f": {new or 'the default'}, against {old or 'the default'}" if new or old else ""
    return f"{BY_UNIT[ranking.unit]}, each at its best{how}"


def _namer(ranking: Ranking) -> dict[str, str]:
    names = {side: ranking.of(side).row.configuration for side in (BASELINE, CANDIDATE)}
    return names if len(set(names.values())) > 1 else {side: f"the {side}" for side in names}


def idles_gpus(ranking: Ranking) -> bool:
    return ranking.bars_gpus and any(entry.has_gpus for entry in ranking.entries)


def overall_texts(rankings: list[Ranking]) -> list[str]:
    """A sentence for each pair of systems and unit, on the fewest nodes or GPUs of each work."""
    texts = []
    # A mean over both would credit the GPUs with what the CPUs did.
    ordered = sorted(rankings, key=lambda one: (one.unit == "gpu", idles_gpus(one)))
    kinds = grouped(ordered, lambda one: (one.unit, idles_gpus(one), *_namer(one).values()))
    for own in kinds.values():
        main, unit, name = fewest_of_each_work(own), own[0].unit, _namer(own[0]).__getitem__
        new, old = (with_counts(side, main, name) for side in (CANDIDATE, BASELINE))
        ratio = times(mean_ratio(main, CANDIDATE, BASELINE).value)
        mean = " in the geometric mean" if len(main) > 1 else ""
        scope = BY_UNIT[unit] + (" on the CPUs alone" if idles_gpus(own[0]) else "")
        texts.append(f"{capital(scope)}, {new} {performs(unit, ratio, old)}{mean}.")
    return texts


def unlike_caveats(rankings: list[Ranking]) -> list[str]:
    pairs = grouped(rankings, lambda one: tuple(_namer(one).values())).values()
    return [
        f"{capital(text)}." for own in pairs for text in remarks(own, _namer(own[0]).__getitem__)
    ]
