"""Two systems by one unit: where one is ahead of the other, level with it, and behind."""

from dataclasses import replace

from shakedown.analysis.ceilings import gpu_of
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.gains import Gains
from shakedown.analysis.overall_rankings import OverallRanking, mean_ratio, overall_rankings
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import (
    Ranking,
    rankings,
)
from shakedown.arguments.base import Argument
from shakedown.arguments.pair_parts import MAX_PARTS, SystemPair
from shakedown.arguments.pair_scores import work_scores
from shakedown.arguments.rate_words import rate
from shakedown.arguments.system_causes import rivals, shared_gpu
from shakedown.arguments.system_fields import limiting_resource, ratio_bars, scope_of
from shakedown.core.wording import capital, counted, joined, plural, times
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
    work_name,
)
from shakedown.document.results import quantity
from shakedown.topics.base import Evaluation
from shakedown.topics.rankings import against_each


def between_two(overall: OverallRanking, context: Evaluation) -> Argument:
    pair = SystemPair(overall, context)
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
        scores=work_scores(pair),
    )
    found = pair.gains
    return _told_by_limit(argument, found, pair) if found and found.is_one_change else argument


def _claim(pair: SystemPair) -> str:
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


def _summary(pair: SystemPair) -> str:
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


def _told_by_limit(argument: Argument, found: Gains, pair: SystemPair) -> Argument:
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


def _if_it_fits(pair: SystemPair) -> str:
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


def _figure(pair: SystemPair, baseline: str) -> Figure:
    context, overall = pair.context, pair.overall
    system = pair.system if baseline == pair.baseline else pair.baseline
    name, base = pair.counted if baseline == pair.baseline else pair.counted[::-1]
    parts, half = pair.parts, MAX_PARTS // 2
    shown = parts if len(parts) <= MAX_PARTS else parts[:half] + parts[-half:]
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


def _evidence(pair: SystemPair) -> str:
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


def _omits_scaled(pair: SystemPair) -> bool:
    """Whether only the appendix has ratios that take one side's speed in proportion."""
    both = {pair.system, pair.baseline}
    own = (one for one in rankings(pair.context) if one.unit == pair.unit and both <= one.systems)
    is_direct = all(both <= one.unscaled for one in pair.overall.at_every_count)
    return is_direct and any(not both <= one.unscaled for one in own)


def _choice(pair: SystemPair) -> tuple[str, str]:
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


def _turn(pair: SystemPair) -> str:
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


def _break_even(pair: SystemPair, best: str, other: str) -> str:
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


def in_brief(overall: OverallRanking, context: Evaluation) -> str:
    """One plain sentence for all the work, or "" if the two are level."""
    pair = SystemPair(overall, context)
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
