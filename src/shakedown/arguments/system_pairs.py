"""Two systems by one unit: where one is ahead of the other, level with it, and behind."""

from dataclasses import dataclass, replace

from shakedown.analysis.ceilings import gpu_of
from shakedown.analysis.dimensions import Tagged, grouped, names_in, value_of
from shakedown.analysis.entries import is_rated_at_any_size, is_sized_to_fit
from shakedown.analysis.gains import CLOSE, Gains, gains
from shakedown.analysis.overall_rankings import OverallRanking, mean_ratio, overall_rankings
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import (
    SPEED_UNITS,
    Ranking,
    is_tie,
    problem_size,
    rankings,
    speed_entries,
)
from shakedown.arguments.base import Argument, Score
from shakedown.arguments.rate_words import rate
from shakedown.arguments.system_causes import rivals, shared_gpu
from shakedown.arguments.system_fields import limiting_resource, ratio_bars, scope_of
from shakedown.core.wording import capital, counted, digits, joined, listing, percent, plural, times
from shakedown.document.blocks import Figure
from shakedown.document.gains import one_change
from shakedown.document.rankings import (
    MEASURES,
    at_best,
    configuration,
    count_name,
    hardware_used,
    idle_gpus,
    performs,
    ratio_bar,
    rows_in,
    span,
    with_counts,
    work_name,
)
from shakedown.document.results import quantity, setting
from shakedown.topics.base import Evaluation
from shakedown.topics.rankings import against_each

_MAX_DETAILED, _MAX_BARS = 8, 14
_TESTS = {"triad": "Memory", "matrix_product": "Arithmetic"}
_HIDDEN = 1.1  # a single ratio this far below every bar is told as well
_FLATTERED = 1.05  # the same, where the summary would say that all the work gains


@dataclass(frozen=True)
class _Part:
    """A bar of the figure."""

    work: str
    rankings: list[Ranking]
    ratio: Ratio
    count: str = ""  # where the work has a bar for each of several counts

    @property
    def label(self) -> str:
        return joined(self.plainly, self.count)

    @property
    def is_on_cpus(self) -> bool:
        """Whether it left every system's GPUs idle."""
        return all(e.has_gpus and not e.is_on_gpus for e in self.rankings[0].entries)

    @property
    def resource(self) -> str | None:
        """What it measures, if it is the test of one resource."""
        return _TESTS.get(self.rankings[0].entries[0].row.metric_info.reference or "")

    @property
    def plainly(self) -> str:
        return f"{self.resource}: {self.work}" if self.resource else capital(self.work)


class _Pair:
    def __init__(self, overall: OverallRanking, context: Evaluation) -> None:
        self.overall, self.context, self.unit = overall, context, overall.unit
        self.system, self.baseline = rivals(overall)
        self.name, self.base = context.name(self.system), context.name(self.baseline)
        self.counted = [with_counts(one, overall.main, context.name) for one in rivals(overall)]
        is_even = self.unit in SPEED_UNITS and self.counted == [self.name, self.base]
        self.gains = gains(overall.main, *rivals(overall), context.margin) if is_even else None
        self.parts = sorted(self._parts(), key=lambda part: -part.ratio.value)
        self.level = [part for part in self.parts if self.is_close(part.ratio)]
        apart = [part for part in self.parts if part not in self.level]
        self.ahead = [part for part in apart if part.ratio.value > 1]
        self.behind = [part for part in reversed(apart) if part.ratio.value < 1]

    def is_close(self, ratio: Ratio) -> bool:
        return is_tie(ratio, self.context.margin * (CLOSE if ratio.low is None else 1))

    def is_level(self, ratio: Ratio) -> bool:
        """Whether the gap is within the margin, with its whole interval if it has one."""
        margin = self.context.margin
        return ratio.verdict(margin) == "equivalent" if ratio.low else is_tie(ratio, margin)

    def tie_word(self, parts: list[_Part]) -> str:
        if all(self.is_level(part.ratio) for part in parts):
            return "Level"
        is_near = all(self.is_close(Ratio(part.ratio.value)) for part in parts)
        return "Close" if is_near else "Inconclusive"

    @property
    def is_by_size(self) -> bool:
        """Whether all the work starts on the same side, so that only the count can turn it."""
        fewest = {one.ratio(self.system, self.baseline).value > 1 for one in self.overall.main}
        return len(fewest) == 1 and all(part.count for part in self.parts)

    @property
    def spans_nodes(self) -> bool:
        """Whether a number of GPUs also brings in the network."""
        entries = (entry for one in self.overall.at_every_count for entry in one.entries)
        return self.unit == "gpu" and any((entry.nodes or 1) > 1 for entry in entries)

    def _parts(self) -> list[_Part]:
        """Each ranking if there are few; or each benchmark, at its two ends if there are few."""
        every = self.overall.at_every_count
        groups = [[one] for one in every]
        labels = {
            (work_name(rows_in([one]), rows_in(every)), one.count) for one in every[:_MAX_BARS]
        }
        if len(groups) > _MAX_DETAILED or len(labels) < len(groups):
            groups = []
            for own in grouped(every, lambda one: one.benchmark).values():
                by_count = grouped(own, lambda one: one.count or 0)
                groups += [by_count[end] for end in dict.fromkeys([min(by_count), max(by_count)])]
        if len(groups) > _MAX_DETAILED:
            groups = list(grouped(self.overall.main, lambda one: one.benchmark).values())
        if len(groups) < len(every):
            groups = [part for own in groups for part in self._by_limit(own)]
        is_counted = (
            len(groups) > len(self.overall.benchmarks) and len({r.count for r in every}) > 1
        )
        return [
            _Part(
                work_name(rows_in(own), rows_in(every)),
                own,
                mean_ratio(own, self.system, self.baseline),
                count_name(own[0]) if is_counted else "",
            )
            for own in groups
        ]

    def _by_limit(self, own: list[Ranking]) -> list[list[Ranking]]:
        """A benchmark's works, apart where they follow different limits."""
        codes = self.gains.codes if self.gains else []
        parts = [code.rankings for code in codes if code.whole == own]
        names = {work_name(rows_in(part), rows_in(own)) for part in parts}
        return parts if len(names) == len(parts) > 1 else [own]

    def works(self, parts: list[_Part]) -> str:
        """Their benchmarks; or their work and counts, where a benchmark has other parts too."""
        benchmarks = grouped(parts, lambda part: part.rankings[0].benchmark)
        if len(parts) == len(self.parts) and len(benchmarks) > 3:
            return f"all {len(benchmarks)} benchmarks"
        on_gpus = [part for part in self.parts if part.rankings[0].is_on_gpus]
        if len(benchmarks) > 3 and len(parts) == len(on_gpus) and all(p in on_gpus for p in parts):
            return f"the {len(benchmarks)} benchmarks on GPUs"
        names = []
        for benchmark, own in benchmarks.items():
            every = [part for part in self.parts if part.rankings[0].benchmark == benchmark]
            if len(own) == len(every):
                names.append(work_name(rows_in(own[0].rankings), []))
                continue
            for work, same in grouped(own, lambda part: part.work).items():
                is_whole = len(same) == sum(part.work == work for part in every)
                is_whole = is_whole and all(len(part.rankings) == 1 for part in every)
                names.append(
                    work if is_whole or not same[0].count else f"{work} on {_counts(same)}"
                )
        is_apart = all(part.is_on_cpus for part in parts) and not self.overall.is_without_gpus
        return listing(names, 3) + (" on the CPUs" if is_apart and parts != self.level else "")

    def at_worst(self) -> str:
        """A clause on the lowest single ratio, if the parts' means hide it."""
        every = self.overall.at_every_count
        worst = min(every, key=lambda one: one.ratio(self.system, self.baseline).value)
        ratio = worst.ratio(self.system, self.baseline).value
        lowest = self.parts[-1].ratio.value
        if ratio > (min(1, lowest) / _HIDDEN if self.level or self.behind else lowest / _FLATTERED):
            return ""
        work = work_name(rows_in([worst]), rows_in(every))
        if any(worst is one for part in self.parts for one in part.rankings):
            return f"; these are means, and the ratio falls to {times(ratio)} in {work}"
        return f"; other job sizes go as low as {times(ratio)}, in {work} on {count_name(worst)}"

    def ratios(self, parts: list[_Part]) -> str:
        return span([part.ratio.value for part in parts])

    def closeness(self) -> str:
        ratios = [part.ratio for part in self.level]
        if (word := self.tie_word(self.level)) != "Close":
            return "level" if word == "Level" else "not shown to differ"
        return f"within {percent(max(abs(ratio.value - 1) for ratio in ratios) + 0.005, 0)}"


def _counts(parts: list[_Part]) -> str:
    counts = sorted(part.rankings[0].count or 0 for part in parts)
    return f"{listing(map(digits, counts))} {plural(f'{parts[0].rankings[0].unit}s', counts[-1])}"


def between_two(overall: OverallRanking, context: Evaluation) -> Argument:
    pair = _Pair(overall, context)
    (action, advice), worst = _choice(pair), pair.at_worst()
    # That the hosts of two GPUs are level is no news for page 1.
    is_idle = overall.is_without_gpus and not (pair.ahead or pair.behind or worst)
    is_idle = is_idle and overall is not overall_rankings(context)[0]
    argument = Argument(
        name=f"systems-by-{overall.unit}",
        section="comparison",
        claim=f"{capital(scope_of(overall))}, {_claim(pair)}",
        exhibit=against_each(
            lambda baseline: _figure(pair, baseline), [pair.baseline, pair.system], context
        ),
        evidence=_evidence(pair),
        cause=None,
        action=action,
        summary="" if is_idle else f"{capital(scope_of(overall))}, {_summary(pair)}{worst}.",
        advice=advice,
        scores=_scores(pair),
    )
    found = pair.gains
    return _told_by_limit(argument, found, pair) if found and found.is_one_change else argument


def _claim(pair: _Pair) -> str:
    name, base = pair.counted
    if not (pair.ahead or pair.behind):
        return f"{name} and {base} are {pair.closeness()}"
    if pair.ahead and pair.behind:
        if pair.is_by_size and pair.spans_nodes:
            return f"a job's size and the nodes that it spans decide between {name} and {base}"
        what = "size of the job" if pair.is_by_size else "work"
        return f"the {what} decides between {name} and {base}"
    side, parts = ("ahead of", pair.ahead) if pair.ahead else ("behind", pair.behind)
    if not pair.level:
        count = len(pair.overall.benchmarks)
        extent = f" in {pair.works(parts)}" if count > 1 else ""
        return f"{name} is {side} {base}{extent}"
    where = pair.works(parts) if len({part.work for part in parts}) == 1 else "some of the work"
    return f"{name} is {side} {base} in {where}"


def _summary(pair: _Pair) -> str:
    name, base = pair.counted
    clauses: list[str] = []
    for parts in filter(None, [pair.ahead, pair.behind]):
        ratio = pair.ratios(parts)
        lead = f"{ratio}" if clauses else performs(pair.unit, ratio, base)
        clauses.append(f"{lead} in {pair.works(parts)}")
    if not clauses:
        return (
            f"nothing separates {name} from {base}: {pair.closeness()} in {pair.works(pair.level)}"
        )
    text = f"{name} {', but '.join(clauses)}"
    return f"{text}, and is {pair.closeness()} in {pair.works(pair.level)}" if pair.level else text


def _told_by_limit(argument: Argument, found: Gains, pair: _Pair) -> Argument:
    """The argument as the one thing that happened, where just one of the two resources changed."""
    changed, other, is_faster = found.changed, found.unchanged, found.change > 1
    expected = span([found.change, *(ratio for code in found.bound for ratio in code.ratios)])
    argument = replace(
        argument,
        summary=f"{one_change(found, pair.name, pair.base)}{pair.at_worst()}.",
        action=f"Find out which of the two limits your own codes: expect a ratio of about "
        f"{expected} where {changed} does, and near 1× where {other} does.",
    )
    claim = f"{pair.name}'s {'faster' if is_faster else 'slower'} {changed}"
    if not found.bound:
        return replace(
            argument,
            claim=f"{claim} comes with {'' if found.is_other_level else 'nearly '}the same {other}",
            advice=f"Time a {changed}-bound code of your own on both before choosing.",
        )
    gap = min(max(ratio, 1 / ratio) for code in found.bound for ratio in code.ratios)
    effect = "speeds up" if is_faster else "holds back"
    return replace(
        argument,
        claim=f"{claim} {effect} the codes that {changed} limits",
        advice=f"Choose {pair.name if is_faster else pair.base} for {changed}-bound work if it "
        f"costs less than {times(gap)} as much; for {other}-bound work, take the cheaper"
        f"{_if_it_fits(pair)}.",
    )


def _if_it_fits(pair: _Pair) -> str:
    """A condition on the smaller memory, where the GPUs' sizes differ."""
    sizes = []
    for entry in pair.overall.main[0].entries:
        machine = pair.context.machine(entry.row)
        gpu = gpu_of(entry.row, machine) if machine and entry.is_on_gpus else None
        if gpu and gpu.memory_bytes:
            sizes.append((round(gpu.memory_bytes / 2**30), pair.context.name(entry.system)))
    if len({gib for gib, _ in sizes}) < 2:
        return ""
    (least, _), (most, roomier) = min(sizes), max(sizes)
    return f", if it fits in a GPU's {least} GiB ({roomier} has {most})"


def _figure(pair: _Pair, baseline: str) -> Figure:
    context, overall = pair.context, pair.overall
    system = pair.system if baseline == pair.baseline else pair.baseline
    name, base = pair.counted if baseline == pair.baseline else pair.counted[::-1]
    parts, half = pair.parts, _MAX_BARS // 2
    shown = parts if len(parts) <= _MAX_BARS else parts[:half] + parts[-half:]
    bars = [
        ratio_bar(part.label, mean_ratio(part.rankings, system, baseline), context.name(system))
        for part in shown
    ]
    ratios = span([bar.value for bar in bars])
    if len(bars) == 1:
        bars = [replace(bars[0], label=name), ratio_bar(base, Ratio(1), context.name(baseline))]
    caption = f"{name} has {ratios} the {MEASURES[overall.unit]} of {base}"
    caption += f", each {at_best(overall.unit)}." if _had_a_choice(context) else "."
    if any(len(part.rankings) > 1 for part in shown):
        caption += " A bar is the geometric mean of a benchmark's problems."
    if not shown[0].count and len(overall.at_every_count) > len(overall.main):
        caption += f" Each is on the fewest {plural(f'{overall.unit}s')} that both ran."
    if len(shown) < len(parts):
        caption += f" Of {len(parts)} benchmarks, those in the middle are not drawn."
    chart = ratio_bars(bars, overall, context.name(baseline))
    return Figure(caption, lambda: chart, rows_in([r for part in shown for r in part.rankings]))


def _had_a_choice(context: Evaluation) -> bool:
    """Whether any system ran the same code in more than one way."""
    ways = grouped(
        (row for row in context.dataset.primary if row.status == "ok"),
        lambda row: (
            row.configuration,
            row.benchmark,
            *map(row.params.get, ("device", "precision")),
        ),
    )
    return any(len({row.case_id for row in own}) > 1 for own in ways.values())


def _evidence(pair: _Pair) -> str:
    """The single results that are furthest apart, which a benchmark's mean would hide."""
    every = sorted(
        pair.overall.at_every_count, key=lambda one: one.ratio(pair.system, pair.baseline).value
    )

    def told(ranking: Ranking) -> str:
        sides = []
        for name, system in ((pair.name, pair.system), (pair.base, pair.baseline)):
            entry = ranking.of(system)
            watts = f" at {quantity(entry.watts, 'W', 3)}" if ranking.unit == "watt" else ""
            watts += f" ({counted(idle, 'gpus')} idle)" if (idle := idle_gpus(entry)) else ""
            is_same = len(set(map(configuration, ranking.entries))) == 1
            how = "" if is_same or not configuration(entry) else f" with {configuration(entry)}"
            value = rate(entry.row)
            sides.append(f"{value}{watts} on {name}{how}")
        work, row = work_name(rows_in([ranking]), rows_in(every)), ranking.entries[0].row
        if len({one.has("weak") for one in rows_in(every) if one.benchmark == row.benchmark}) > 1:
            work += f" with a {'growing' if row.has('weak') else 'fixed'} problem"
        if len({one.count for one in every}) > 1:
            work = joined(work, count_name(ranking))
        elif ranking.unit == "watt" and len(set(map(configuration, ranking.entries))) == 1:
            work = joined(work, hardware_used(ranking.entries[0]))
        return f"{work}: {', against '.join(sides)}"

    if len(every) == 1:
        return f"These are their best results in {told(every[0])}."
    low, high = (times(every[at].ratio(pair.system, pair.baseline).value) for at in (0, -1))
    if low == high:
        return f"The ratio is {high} throughout, as in {told(every[-1])}."
    opening = (
        f"On equal numbers of {plural(f'{pair.unit}s')}, the" if _omits_scaled(pair) else "The"
    )
    return (
        f"{opening} highest ratio, {high}, is in {told(every[-1])}. The lowest, {low}, is in "
        f"{told(every[0])}."
    )


def _omits_scaled(pair: _Pair) -> bool:
    """Whether only the appendix has ratios that take one side's speed in proportion."""
    both = {pair.system, pair.baseline}
    own = (one for one in rankings(pair.context) if one.unit == pair.unit and both <= one.systems)
    is_direct = all(both <= one.unscaled for one in pair.overall.at_every_count)
    return is_direct and any(not both <= one.unscaled for one in own)


def _choice(pair: _Pair) -> tuple[str, str]:
    """What to do, at length and in short."""
    resource = limiting_resource(pair.unit)
    if not (pair.ahead or pair.behind):
        return (
            f"Decide on other grounds: {MEASURES[pair.unit]} does not separate the two.",
            "",
        )
    if pair.ahead and pair.behind:
        spread = " and the nodes that they span" if pair.spans_nodes else ""
        return (
            f"Choose by the size of your own jobs{spread}{_turn(pair)}."
            if pair.is_by_size
            else "Weigh each bar by its share of your own work before choosing.",
            f"{resource}, choose {pair.name} for {pair.works(pair.ahead)}, and {pair.base} for "
            f"{pair.works(pair.behind)}.",
        )
    best, other = (pair.name, pair.base) if pair.ahead else (pair.base, pair.name)
    parts = pair.ahead or pair.behind
    if shared_gpu(pair.overall, pair.context):
        return (
            f"Find what holds the GPUs of {other} back: compare the hosts, the power limits and "
            "the ranks and threads of the runs.",
            f"Find out why the same GPUs do less in {other} than in {best}.",
        )
    if pair.unit in ("node", "gpu"):
        action = _break_even(pair, best, other)
    else:
        action = f"Prefer {best} for such work, after checking the gap on a problem of your own."
    return action, f"{resource}, choose {best}{f' for {pair.works(parts)}' if pair.level else ''}."


def _turn(pair: _Pair) -> str:
    """A clause on the smallest job in which the lead has changed, which may have no bar."""
    overall = pair.overall
    starts_ahead = overall.main[0].ratio(pair.system, pair.baseline).value > 1
    first, second = (pair.name, pair.base) if starts_ahead else (pair.base, pair.name)
    kept, turned = list[Ranking](), list[Ranking]()
    for one in sorted(overall.at_every_count, key=lambda one: one.count or 0):
        if not pair.is_close(ratio := one.ratio(pair.system, pair.baseline)):
            (kept if (ratio.value > 1) == starts_ahead else turned).append(one)
    if not turned:
        return ""
    text = f": {second} first leads on {_job_size(turned[0])}"
    if kept and (kept[-1].count or 0) > (turned[0].count or 0):
        text += f", but {first} still leads in a job on {_job_size(kept[-1])}"
    return text


def _job_size(ranking: Ranking) -> str:
    """With the nodes that the leader's GPUs were in."""
    nodes = ranking.entries[0].nodes if ranking.unit == "gpu" else None
    return count_name(ranking) + (f" in {counted(nodes, 'nodes')}" if nodes else "")


def _break_even(pair: _Pair, best: str, other: str) -> str:
    """By the single jobs, since a mean would recommend the wrong one for some of them."""
    winner, loser = (pair.system, pair.baseline) if pair.ahead else (pair.baseline, pair.system)
    ratios = [one.ratio(winner, loser) for one in pair.overall.at_every_count]
    leads = [one.value for one in ratios if one.value > 1 and not pair.is_close(one)]
    start = "A" if len(leads) == len(ratios) else "Where it leads, a"
    leads = leads or [max(one.value for one in ratios)]
    least, most = times(min(leads)), times(max(leads))
    scope = ""
    if pair.overall.is_without_gpus:
        scope = " That holds only for jobs that use no GPU."
    elif pair.unit == "node" and pair.overall.has_unequal_gpus:
        scope = " That holds for one job at a time on all of a node's GPUs."
    limit = (
        "" if least == most else f"; for the one of these jobs that gains most, the limit is {most}"
    )
    return (
        f"{start} {plural(f'{pair.unit}s', 1)} of {best} is the better buy if it costs less than "
        f"{least} as much as one of {other}{limit}.{scope}"
    )


def _scores(pair: _Pair, most: int | None = None) -> list[Score]:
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
    return _scores(_Pair(overall, context), most)


def in_brief(overall: OverallRanking, context: Evaluation) -> str:
    """One plain sentence for all the work, or "" if the two are level."""
    pair = _Pair(overall, context)
    if not (pair.ahead or pair.behind):
        return ""
    name, base = pair.counted
    text = f"{name} {performs(pair.unit, pair.ratios(pair.parts), base)}"
    if pair.at_worst():
        worst = min(overall.at_every_count, key=lambda one: one.ratio(*rivals(overall)).value)
        least = times(worst.ratio(*rivals(overall)).value)
        if any(worst is one for part in pair.parts for one in part.rankings):
            text += f" on average, and {least} in its worst job"
        else:
            text += f", and {least} in its worst job, on {count_name(worst)}"
    decides = "the work decides: " if pair.ahead and pair.behind else ""
    return f"{capital(scope_of(overall))}, {decides}{text}."


def range_score(overall: OverallRanking, context: Evaluation) -> Score:
    """One row for all the work, where a scorecard has no room for a row each."""
    pair = _Pair(overall, context)
    sides = [word for word, own in (("Ahead", pair.ahead), ("Behind", pair.behind)) if own]
    ties = [pair.tie_word(pair.level)] if pair.level else []
    return Score(
        f"{capital(MEASURES[pair.unit])}, {counted(len(overall.benchmarks), 'benchmark')}",
        f"{pair.counted[0]}: {pair.ratios(pair.parts)}",
        reference=pair.counted[1],
        verdict="Mixed" if sides[1:] else capital(" or ".join(sides + ties).lower()),
        rows=rows_in(overall.main),
    )


def _chosen_size(parts: list[_Part], context: Evaluation) -> str:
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


def _score(parts: list[_Part], pair: _Pair) -> Score:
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
    where = f" on {_counts(ends)}" if ends[0].count else ""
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
