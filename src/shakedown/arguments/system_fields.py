"""Three or more systems by one unit: their order, and which leads in which work."""

import math
from dataclasses import replace

from shakedown.analysis.dimensions import grouped, value_of
from shakedown.analysis.energy import MAX_MISMATCH
from shakedown.analysis.overall_rankings import OverallRanking, mean_ratio, places
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import Ranking, Unit
from shakedown.arguments.base import Argument, Score
from shakedown.arguments.system_causes import rivals, speeds_apart
from shakedown.core.wording import capital, counted, joined, listing, times, with_detail
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.rankings import (
    BY_UNIT,
    MEASURES,
    configuration,
    count_name,
    performs,
    ratio_bar,
    rows_in,
    span,
    with_counts,
    work_name,
)
from shakedown.document.results import quantity
from shakedown.topics.base import Evaluation
from shakedown.topics.rankings import against_each

_MAX_BARS, _MAX_SCORES = 16, 8
_RESOURCES: dict[Unit, str] = {
    "node": "For the most from each node",
    "gpu": "For the most from each GPU",
    "system": "For speed",
    "watt": "For the most from each watt",
    "cost": "On a fixed budget",
    "density": "Where space is short",
}


def limiting_resource(unit: Unit) -> str:
    return _RESOURCES[unit]


def scope_of(overall: OverallRanking) -> str:
    """The unit, and a warning where systems with GPUs are compared without them."""
    return BY_UNIT[overall.unit] + (" on the CPUs alone" if overall.is_without_gpus else "")


def ratio_bars(bars: list[Bar], overall: OverallRanking, baseline: str) -> Bars:
    axis = f"{capital(MEASURES[overall.unit])} relative to {baseline}"
    return Bars(axis, bars, [Mark(1, baseline)])


class _Field:
    def __init__(self, overall: OverallRanking, context: Evaluation) -> None:
        self.overall, self.context, self.unit = overall, context, overall.unit
        self.base, self.best = context.name(overall.baseline), overall.places[0]
        self.is_one_work = len(overall.main) == 1
        every = [one for one in context.case_headlines if one.benchmark in overall.benchmarks]
        # Another dataset is worth telling apart only if several systems ran it.
        datasets = grouped(every, lambda row: row.params.get("dataset")).values()
        among = [own[0] for own in datasets if len({row.configuration for row in own}) > 1]
        self.work = counted(len(overall.benchmarks), "benchmark")
        if len(overall.benchmarks) == 1:
            self.work = work_name(rows_in(overall.main), among)

    def name(self, system: str) -> str:
        return with_counts(system, self.overall.main, self.context.name)

    def names(self, systems: list[str]) -> str:
        return listing(map(self.name, systems), 4)

    def ratio(self, system: str) -> str:
        return times(self.overall.ratio(system).value)

    def leaders(self, own: list[Ranking]) -> list[list[str]]:
        baseline, systems = self.overall.baseline, self.overall.systems
        order = sorted(systems, key=lambda name: -mean_ratio(own, name, baseline).value)
        return places(order, own, self.context.margin)

    @property
    def by_work(self) -> dict[str, list[Ranking]]:
        main = self.overall.main
        groups = grouped(main, lambda one: one.work if len(main) <= _MAX_SCORES else one.benchmark)
        return {work_name(rows_in(own), rows_in(main)): own for own in groups.values()}

    @property
    def exceptions(self) -> str:
        """The works in which another system than the overall leaders is ahead."""
        wins = {work: self.leaders(own)[0] for work, own in self.by_work.items()}
        lost = (work for work in wins if not set(wins[work]) & set(self.best))
        by_winner = grouped(lost, lambda work: wins[work][0])
        return listing(
            (f"{self.context.name(name)} for {listing(own, 3)}" for name, own in by_winner.items()),
            3,
        )


def among_many(overall: OverallRanking, context: Evaluation) -> Argument:
    field, scope = _Field(overall, context), capital(scope_of(overall))
    best, others = field.names(field.best), field.exceptions
    if len(overall.places) == 1:
        claim = f"the {len(overall.systems)} systems tie in {field.work}"
    else:
        leads = "share the lead" if field.best[1:] else "leads"
        claim = f"{best} {leads} {'in' if len(overall.benchmarks) == 1 else 'over'} {field.work}"
    plain = " or ".join(map(context.name, field.best[:3]))
    advice = f"{limiting_resource(overall.unit)}, choose {plain}"
    advice += f", but {others}." if others else f" for {field.work}." if field.is_one_work else "."
    return Argument(
        name=f"systems-by-{overall.unit}",
        section="comparison",
        claim=f"{scope}, {claim}",
        exhibit=against_each(
            lambda baseline: _figure(field, baseline), [overall.baseline, *overall.systems], context
        ),
        evidence=_evidence(field),
        cause=None,
        action=_action(field) + _doubt(field),
        summary=_energy_summary(field) or f"{scope}, {_summary(field)}.",
        advice=advice if len(overall.places) > 1 or others else "",
        scores=_scores(field),
    )


def _summary(field: _Field) -> str:
    overall, base = field.overall, field.name(field.overall.baseline)
    first, second, *_, last = overall.systems
    where = f"in {field.work}" if len(overall.benchmarks) == 1 else f"on average over {field.work}"
    if len(overall.places) == 1:
        return f"nothing separates {field.names(overall.systems)} {where}"
    if first == overall.baseline:
        text = f"no system beats {base} {where}: the nearest, {field.name(second)}, reaches "
        text += field.ratio(second)
    else:
        text = f"{field.name(first)} {performs(field.unit, field.ratio(first), base)} {where}"
        if second != overall.baseline:
            text += f", and the next best, {field.name(second)}, {field.ratio(second)}"
    if last != overall.baseline:
        text += f"; {field.name(last)} comes last, at {field.ratio(last)}"
    elif rest := [overall.ratio(name).value for name in overall.systems[2:-1]]:
        text += f"; the rest reach {span(rest)}"
    return text


def _energy_ratios(field: _Field) -> list[tuple[str, str, str]]:
    """Of a few systems in one work: each one's name, speed and energy against the baseline's."""
    overall = field.overall
    if field.unit != "watt" or not field.is_one_work or len(overall.systems) > 3:
        return []
    found = []
    for system in (name for name in overall.systems if name != overall.baseline):
        saving = overall.ratio(system).value
        energy = f"{times(saving)} less" if saving >= 1 else f"{times(1 / saving)} more"
        speed = times(speeds_apart(overall.main[0], system, overall.baseline))
        found.append((field.name(system), speed, f"{energy} energy"))
    return found


def _energy_summary(field: _Field) -> str:
    each = [
        f"{name} is {speed} as fast with {energy}" for name, speed, energy in _energy_ratios(field)
    ]
    base = field.name(field.overall.baseline)
    return f"Against {base} in {field.work}, {', and '.join(each)}." if each else ""


def _figure(field: _Field, baseline: str) -> Figure:
    overall, context = field.overall, field.context
    order = overall.systems
    kept = {*order[: _MAX_BARS - 2], order[-1], baseline}
    bars = []
    for system in (name for name in order if name in kept):
        ratio = Ratio(1) if system == baseline else overall.ratio(system, baseline)
        bar = ratio_bar(field.name(system), ratio, context.name(system))
        bars.append(bar)
    spread = times(overall.ratio(order[0], order[-1]).value)
    caption = (
        f"The best of the {len(order)} systems has {spread} the {MEASURES[field.unit]} of the "
    )
    caption += f"last, {'in' if field.is_one_work else 'in the geometric mean over'} {field.work}"
    caption += ", each at its best configuration."
    if undrawn := [context.name(name) for name in order if name not in kept]:
        caption += f" Not drawn, from near the end: {listing(undrawn, 4)}."
    chart = ratio_bars(bars, overall, context.name(baseline))
    return Figure(caption, lambda: chart, rows_in(overall.main))


def _result(ranking: Ranking, system: str) -> str:
    entry = ranking.of(system)
    value = quantity(value_of(entry.row), entry.row.unit, 3)
    return value + (f" at {quantity(entry.watts, 'W', 3)}" if ranking.unit == "watt" else "")


def _evidence(field: _Field) -> str:
    overall, name = field.overall, field.context.name
    system, baseline = rivals(overall)
    if field.is_one_work:
        [ranking] = overall.main
        own, base = (
            _result(ranking, one)
            + (f" with {how}" if (how := configuration(ranking.of(one))) else "")
            for one in (system, baseline)
        )
        text = (
            f"{name(system)} does best, at"
            if system == overall.systems[0]
            else f"{name(system)} gives"
        )
        text += f" {own}, and {field.base} gives {base}"
        both = [
            one for one in (*overall.at_every_count, *overall.partial) if one.work == ranking.work
        ]
        both = [one for one in both if {system, baseline} <= one.systems]
        largest = max(both, key=lambda one: one.count or 0)
        if largest.count != ranking.count:
            ratio = times(largest.ratio(system, baseline).value)
            text += f"; on {count_name(largest)}, the most that both ran, the ratio is {ratio}"
    elif others := field.exceptions:
        text = f"The order depends on the work: the best is {others}"
    else:
        text = f"No system is ahead of {field.names(field.best)} in any of the work"
    ties = [listing(map(name, group), 4) for group in overall.places if len(group) > 1]
    more = [f"the results cannot separate {', nor '.join(ties[:3])}"] if ties else []
    more += filter(None, [_energy_check(overall)])
    return f"{text}. {capital('; '.join(more) or 'no two systems tie')}."


def _energy_check(overall: OverallRanking) -> str:
    gaps = [e.mismatch for one in overall.main for e in one.entries if e.mismatch is not None]
    if not gaps or max(gaps) > MAX_MISMATCH:  # which is a finding of its own
        return ""
    return f"time × power agrees with the energy within {max(math.ceil(100 * max(gaps)), 1)}%"


def _action(field: _Field) -> str:
    if len(field.overall.places) == 1:
        return f"Decide on other grounds: {MEASURES[field.unit]} does not separate these systems."
    if field.unit in ("node", "gpu"):
        unit = "GPU" if field.unit == "gpu" else "node"
        return (
            f"Divide each bar by the price of a {unit} before buying, and run each system as the "
            "appendix lists it."
        )
    return (
        "Check the order on a problem of your own, in the configurations that the appendix lists."
    )


def _doubt(field: _Field) -> str:
    if not (stray := field.overall.stray):
        return ""
    gap = times(field.overall.ratio(field.overall.systems[-2], stray).value)
    return f" Check how {field.name(stray)} was run: even the last but one does {gap} as well."


def _scores(field: _Field) -> list[Score]:
    overall, name = field.overall, field.context.name
    if ratios := _energy_ratios(field):
        result = "; ".join(f"{one}: {speed} as fast, {energy}" for one, speed, energy in ratios)
        base = "; ".join(filter(None, [field.name(overall.baseline), _energy_check(overall)]))
        rows = rows_in(overall.main)
        return [Score(f"Energy for {field.work}", result, reference=base, rows=rows)]
    what = "" if field.unit in ("node", "system") else MEASURES[field.unit]
    if field.is_one_work and not what:
        return scores_by_system(overall, field.context, _MAX_SCORES)
    scores = []
    for work, own in field.by_work.items():
        (first, *tied), *_ = groups = field.leaders(own)
        best, last = (
            f"{with_counts(one, own, name)}: {times(mean_ratio(own, one, overall.baseline).value)}"
            for one in (first, groups[-1][-1])
        )
        verdict = "Tie" if tied else name(first)
        score = Score(capital(joined(work, what)), best, reference=f"last is {last}")
        scores.append(replace(score, verdict=verdict, rows=rows_in(own)))
    return scores


def scores_by_system(overall: OverallRanking, context: Evaluation, room: int) -> list[Score]:
    """For one work. The last keeps its row, and those before it share one if there is no room."""
    field = _Field(overall, context)
    [ranking], order = overall.main, overall.systems
    shown = order if len(order) <= room else [*order[: room - 2], order[-1]]
    scores = []
    for group in overall.places:
        place = f"{order.index(group[0]) + 1} of {len(order)}{', tied' if group[1:] else ''}"
        for system in (name for name in group if name in shown):
            entry = ranking.of(system)
            how = "scaled in the ratio" if ranking.is_scaled(system) else ""
            is_base = system == overall.baseline
            scores.append(
                Score(
                    f"{field.work} on {field.context.name(system)}",
                    with_detail(_result(ranking, system), joined(configuration(entry), how)),
                    reference="the baseline"
                    if is_base
                    else f"{field.ratio(system)} {field.name(overall.baseline)}",
                    verdict=place,
                    rows=[entry.row],
                )
            )
    if rest := [name for name in order if name not in shown]:
        ratios = span([overall.ratio(name).value for name in rest])
        ends = dict.fromkeys(_result(ranking, name) for name in (rest[-1], rest[0]))
        together = Score(
            f"{field.work} on {listing(map(context.name, rest), 3)}",
            "" if any(map(ranking.is_scaled, rest)) else " to ".join(ends),
            reference=f"{ratios} {field.name(overall.baseline)}",
            verdict=f"{room - 1} to {len(order) - 1} of {len(order)}",
            rows=[ranking.of(name).row for name in rest],
        )
        scores.insert(-1, together)
    return scores
