"""Why one system is ahead of another: its memory, its GPUs, its cores, its power or its price."""

import math

from shakedown.analysis.ceilings import gpu_arithmetic, gpu_memory
from shakedown.analysis.dimensions import number, speed
from shakedown.analysis.entries import Entry
from shakedown.analysis.gains import gains
from shakedown.analysis.overall_rankings import OverallRanking, mean_ratio
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import Ranking, declared_node, is_tie, rankings
from shakedown.core.wording import counted, digits, times
from shakedown.document.gains import by_limit
from shakedown.document.rankings import count_name, rows_in, work_name
from shakedown.document.results import quantity
from shakedown.topics.base import Evaluation

_NEAR = 1.02


def rivals(overall: OverallRanking) -> tuple[str, str]:
    """The system to talk about and the one to set it against, which is the baseline if it can."""
    first, *_, last = overall.systems
    return last if first == overall.baseline else first, overall.baseline


def cause_of(overall: OverallRanking, context: Evaluation) -> str | None:
    system, baseline = rivals(overall)
    if overall.unit in ("watt", "cost", "density"):
        return _by_divisor(overall, system, baseline, context)
    if by_count := _by_gpu_count(overall, system, baseline, context):
        return by_count
    if (found := gains(overall.main, system, baseline, context.margin)) and found.codes:
        return by_limit(found)
    ratio = overall.ratio(system)
    by_scale = _by_scale(overall, system, baseline)
    if by_scale or is_tie(ratio, context.margin):
        return by_scale
    if model := shared_gpu(overall, context):
        return (
            f"The GPUs are of one model, the {model}, so the gap likely comes from their hosts, "
            "their settings or the way in which the work was run."
        )
    return _by_cores(overall, context) or _by_gpu_design(overall, context)


def shared_gpu(overall: OverallRanking, context: Evaluation) -> str | None:
    """The model, if the rivals are compared GPU for GPU and have the same."""

    def model(entry: Entry) -> str:
        machine = context.machine(entry.row)
        names = {gpu.name or "" for gpu in machine.gpus} if machine else set()
        return str(entry.row.settings.get("gpu_model") or (names.pop() if len(names) == 1 else ""))

    models = {model(one.of(system)) for one in overall.main for system in rivals(overall)}
    is_one = overall.unit == "gpu" and len(models) == 1
    return models.pop().removeprefix("NVIDIA ") or None if is_one else None


def _by_gpu_count(
    overall: OverallRanking, system: str, baseline: str, context: Evaluation
) -> str | None:
    pairs = [(one.of(system), one.of(baseline)) for one in overall.main]
    unequal = [(own, base) for own, base in pairs if own.gpus != base.gpus]
    if overall.unit == "gpu" or not unequal or any(None in (a.gpus, b.gpus) for a, b in unequal):
        return None
    own, base = max(unequal, key=lambda pair: (pair[0].gpus or 0) + (pair[1].gpus or 0))
    text = (
        f"{context.name(system)} used {counted(own.gpus or 0, 'gpus')} where "
        f"{context.name(baseline)} used {digits(base.gpus) if base.gpus else 'none'}"
    )
    works = {one.work for one in overall.main}
    equal = [
        one
        for one in rankings(context)
        if one.unit == "gpu" and one.work in works and {system, baseline} <= one.systems
        if one.of(system).gpus == one.of(baseline).gpus
    ]
    has_more = (own.gpus or 0) > (base.gpus or 0)
    if has_more != (overall.ratio(system).value > 1):
        return None
    gap = "The gap" if len(unequal) == len(pairs) else "The gap in the work on GPUs"
    if not equal:
        return f"{gap} is likely because {text}."
    ratio = mean_ratio(equal, system, baseline)
    remains = has_more == (ratio.value > 1) and not is_tie(ratio, context.margin)
    extent = "partly because" if remains else "because"
    which = "the mean ratio" if len(equal) > 1 else "the ratio"
    return f"{gap} is {extent} {text}: on equal numbers {which} is {times(ratio.value)}."


def _by_cores(overall: OverallRanking, context: Evaluation) -> str | None:
    """For work on CPUs, if the numbers of cores account for most of the ratio."""
    system, baseline = rivals(overall)
    if any(one.of(name).is_on_gpus for one in overall.main for name in (system, baseline)):
        return None
    pair = overall.main[0].of(system), overall.main[0].of(baseline)
    machines = [context.machine(entry.row) for entry in pair]
    counts, noun = [float(len(one.cpu.cores)) if one else 0 for one in machines], "core"
    if not all(counts):
        counts, noun = [_ranks_a_node(entry) for entry in pair], "process"
    ratio = overall.ratio(system).value
    if not all(counts) or not 0.5 < math.log(counts[0] / counts[1]) / math.log(ratio) < 1.5:
        return None
    return (
        f"The gap is likely because {context.name(system)} "
        f"{'has' if noun == 'core' else 'ran'} {digits(counts[0])} "
        f"{'cores' if noun == 'core' else 'processes'} a node against {digits(counts[1])} on "
        f"{context.name(baseline)}: {noun} for {noun}, the ratio is "
        f"{times(ratio * counts[1] / counts[0])}."
    )


def _by_gpu_design(overall: OverallRanking, context: Evaluation) -> str | None:
    """If the ratio lies between those of the two GPUs' peak memory bandwidth and arithmetic."""
    system, baseline = rivals(overall)
    peaks = []
    for entry in (overall.main[0].of(system), overall.main[0].of(baseline)):
        machine = context.machine(entry.row)
        if overall.unit != "gpu" or not (machine and machine.gpus):
            return None
        gpu = machine.gpus[0]
        ceilings = gpu_memory(machine, gpu), gpu_arithmetic(machine, gpu, "fp32", tensor=False)
        if not (ceilings[0] and ceilings[1]):
            return None
        peaks.append((ceilings[0].value, ceilings[1].value))
    memory, arithmetic = (own / base for own, base in zip(*peaks, strict=True))
    ratio = overall.ratio(system).value
    if not min(memory, arithmetic) / _NEAR < ratio < max(memory, arithmetic) * _NEAR:
        return None
    return (
        f"The gap is likely because a GPU of {context.name(system)} has {times(memory)} the peak "
        f"memory bandwidth and {times(arithmetic)} the peak arithmetic of one of "
        f"{context.name(baseline)}."
    )


def _ranks_a_node(entry: Entry) -> float:
    """0 if a rank has more threads than a core does, since ranks then say nothing of cores."""
    if not entry.nodes or (number(entry.row, "threads") or 1) > 2:
        return 0
    return max(number(entry.row, "ranks") or 0, 0) / entry.nodes


def _by_scale(overall: OverallRanking, system: str, baseline: str) -> str | None:
    """If the two are level on the fewest nodes or GPUs, and apart on the most."""
    for first in overall.main:
        same = [one for one in overall.at_every_count if one.work == first.work]
        last = max(same, key=lambda one: one.count or 0)
        near, far = first.ratio(system, baseline), last.ratio(system, baseline)
        if abs(math.log(far.value)) > max(3 * abs(math.log(near.value)), math.log(1.2)):
            work = work_name(rows_in([first]), rows_in(overall.main))
            return (
                f"The gap is likely one of communication, because it opens with the size of the "
                f"job: {work} runs at {times(near.value)} on "
                f"{count_name(first)} and {times(far.value)} on {count_name(last)}."
            )
    return None


def speeds_apart(ranking: Ranking, system: str, baseline: str) -> float:
    """The ratio of the speeds themselves, whatever they are divided by."""
    return speed(ranking.of(system).row) / speed(ranking.of(baseline).row)


def _by_divisor(overall: OverallRanking, system: str, baseline: str, context: Evaluation) -> str:
    ratios = sorted(overall.main, key=lambda one: one.ratio(system, baseline).value)
    typical = ratios[(len(ratios) - 1) // 2]
    if is_tie(typical.ratio(system, baseline), context.margin):  # the gap needs explaining
        typical = max(ratios, key=lambda one: abs(math.log(one.ratio(system, baseline).value)))
    own, base = typical.of(system), typical.of(baseline)
    speeds = speeds_apart(typical, system, baseline)
    ratios_of_both = typical.ratio(system, baseline), Ratio(speeds)
    if overall.unit == "watt" and all(is_tie(one, context.margin) for one in ratios_of_both):
        return ""
    if overall.unit == "watt":
        takes = f"draws {quantity(own.watts, 'W', 3)} against {quantity(base.watts, 'W', 3)}"
    else:
        speeds *= (base.nodes or 1) / (own.nodes or 1)
        nodes = [declared_node(entry, context.options.systems) for entry in (own, base)]
        if overall.unit == "cost":
            first, second = (digits(node.price or 0, 6) for node in nodes)
            takes = f"costs {first} {context.options.currency} a node against {second}"
        else:
            first, second = (digits(node.rack_units or 0) for node in nodes)
            takes = f"takes {first}U a node against {second}U"
    return (
        f"In {work_name(rows_in([typical]), None if overall.main[1:] else [])} the ratio is "
        f"{times(typical.ratio(system, baseline).value)} because {context.name(system)} runs at "
        f"{times(speeds)} the speed of {context.name(baseline)} and {takes}."
    )
