"""The links between a node's GPUs: their tiers, explained by the wiring."""

import math
from collections.abc import Iterator

from shakedown.analysis.ceilings import is_switched, nvlink_count
from shakedown.analysis.dimensions import grouped, is_peer_capable, speed, value_of
from shakedown.analysis.topology import path_between, pcie_switches
from shakedown.arguments.base import Argument, Assessment, Score, severity
from shakedown.arguments.scores import score_of, share_of_peak, status_of
from shakedown.arguments.unjudged import unjudged, without_fault
from shakedown.config.report_options import DeclaredLinks
from shakedown.core.wording import capital, counted, digits, listing, percent, plural, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Cell, Chart, Grid, Panels, Status
from shakedown.document.components import numbered, pair_names
from shakedown.document.results import quantity
from shakedown.machine import Machine
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.gpu_fabrics import GpuFabric, gpu_fabrics
from shakedown.topics.link_faults import pairs_of
from shakedown.topics.links import COUNT_WORDS, UNIFORM, mean_of
from shakedown.topics.topology import PATHS

_MAX_MAPS, _MAX_BARS = 3, 12


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    if not (fabrics := gpu_fabrics(context)):
        rows = [matrix.links[0] for matrix in context.links if matrix.of_gpus]
        return unjudged("gpu-links", "the test of the links between GPUs", rows, context)
    # Where GPUs were left out the slowest link is unknown, so those systems stand apart.
    kinds = grouped(fabrics, lambda one: "gpu-links-in-part" if one.missing else "gpu-links")
    return [_argument(name, own, assessment) for name, own in kinds.items()]


def _argument(name: str, fabrics: list[GpuFabric], assessment: Assessment) -> Argument:
    context = assessment.context
    fabrics = sorted(fabrics, key=lambda one: -speed(one.slowest))
    ends = fabrics if len(fabrics) == 1 else [fabrics[0], fabrics[-1]]
    declared = assessment.options.gpu_links
    causes = [(one, _wiring(one, declared.get(one.slowest.system), context)) for one in ends]
    cause = " ".join(
        f"On {listing(_name(one, context) for one, _ in same)}, {text}."
        if len(ends) > 1
        else f"{capital(text)}."
        for text, same in grouped(causes, lambda named: named[1]).items()
        if text
    )
    worst = ends[-1]
    advice = ""
    if len(worst.matrix.ends) > 2 and worst.gap >= 1 + UNIFORM:
        where = context.on_system(worst.slowest)
        advice = f"Give two-GPU jobs{where} the fastest pairs, {_some_pairs(worst.tiers[0])}"
        if _share_a_host_link(worst.tiers[0], context):
            advice += ", unless they mostly copy to and from the host: a pair shares that link"
        advice += "."
    return Argument(
        name=name,
        section=worst.slowest.benchmark,
        claim=_claim(ends, context),
        exhibit=_figure(fabrics, context),
        evidence=" ".join(_evidence(ends, context)),
        cause=cause or None,
        action=_action(worst, context),
        status=min((_status(one, context) for one in fabrics), key=severity),
        weight=0.55 if worst.missing else 0.65,
        summary=_summary(ends, context),
        advice=advice,
        scores=[_score(ends, context)],
    )


def _rate(value: float) -> str:
    return quantity(value, "GB/s", 3)


def _name(fabric: GpuFabric, context: Evaluation) -> str:
    return context.name(fabric.slowest.configuration)


def _some_pairs(tier: list[Result]) -> str:
    pairs = pairs_of(tier)
    return pair_names(pairs) if len(pairs) <= 4 else f"such as {pair_names(pairs[:2])}"


def _share_a_host_link(tier: list[Result], context: Evaluation) -> bool:
    machine = context.machine(tier[0])
    switches = [set(group) for group in pcie_switches(machine)] if machine else []
    return all(any(set(row.ends) <= group for group in switches) for row in tier)


def _status(fabric: GpuFabric, context: Evaluation) -> Status:
    status = min((status_of(row, context) for row in fabric.matrix.links), key=severity)
    is_staged = not all(map(is_peer_capable, fabric.matrix.links))
    return "weak" if is_staged or fabric.faulty else without_fault(status)


def _share(fabric: GpuFabric, context: Evaluation) -> float | None:
    total = fabric.aggregate
    if total and total.ceiling:
        return total.totals[fabric.matrix.ends[0]] / total.ceiling.value
    return share_of_peak(fabric.slowest, context)


def _shape(fabric: GpuFabric) -> str:
    if len(fabric.tiers) > 1:
        return f"fall into {COUNT_WORDS[len(fabric.tiers)]} tiers"
    return "are uniform" if fabric.is_uniform else "vary, without distinct tiers"


def _speeds(fabric: GpuFabric) -> str:
    """Such as "two tiers, 36.4 and 18.4 GB/s"."""
    means = [mean_of(tier) for tier in fabric.tiers]
    if len(means) > 1:
        text = f"{COUNT_WORDS[len(means)]} tiers, {listing(digits(m, 3) for m in means)} GB/s"
    elif fabric.is_uniform:
        text = f"uniform at {_rate(means[0])}" if len(fabric.matrix.ends) > 2 else _rate(means[0])
    else:
        values = [value_of(row) for row in fabric.tiers[0]]
        text = f"{digits(min(values), 3)} to {_rate(max(values))}"
    return text + (f", worst {_rate(value_of(fabric.slowest))}" if fabric.has_laggard else "")


def _gap(best: GpuFabric, worst: GpuFabric) -> str:
    return times(speed(best.slowest) / speed(worst.slowest))


def _claim(ends: list[GpuFabric], context: Evaluation) -> str:
    best, worst = ends[0], ends[-1]
    if best is not worst:
        first, second = _name(best, context), _name(worst, context)
        if _shape(best) == _shape(worst):
            return f"The GPU links of both {first} and {second} {_shape(best)}"
        return f"The GPU links of {first} {_shape(best)}, and those of {second} {_shape(worst)}"
    where, gpus = context.on_system(best.slowest), best.matrix.ends
    if len(gpus) == 2:
        return f"{numbered('GPU', gpus)}{where} exchange data at {_speeds(best)}"
    among = numbered("GPU", gpus) if best.missing else "the GPUs"
    which = "Faults aside, the links" if best.faulty else "The links"
    apart = f", {times(best.gap)} apart" if len(best.tiers) > 1 else ""
    return f"{which} between {among}{where} {_shape(best)}{apart}"


def _tiers(fabric: GpuFabric) -> str:
    """Each tier with its pairs, one way and both ways."""
    parts: list[str] = []
    for tier in fabric.tiers:
        pairs = pairs_of(tier)
        which = f"{plural('pair', len(pairs))} {pair_names(pairs)}"
        if len(pairs) > 3:
            which = ("the other " if parts and tier is fabric.tiers[-1] else "") + counted(
                len(pairs), "pair"
            )
        verb = "" if parts else " reach" if len(pairs) > 1 else " reaches"
        both = fabric.both_ways(tier)
        parts.append(
            f"{which}{verb} {_rate(mean_of(tier))}"
            + (f" ({digits(both, 3)} both ways)" if both else "")
        )
    return listing(parts)


def _total(fabric: GpuFabric) -> str:
    if not (total := fabric.aggregate) or not total.ceiling:
        return ""
    source = fabric.matrix.ends[0]
    return (
        f"the links of GPU {source} add up to {_rate(total.totals[source])}, "
        f"{percent(total.totals[source] / total.ceiling.value)} of their "
        f"{_rate(total.ceiling.value)}"
    )


def _evidence(ends: list[GpuFabric], context: Evaluation) -> Iterator[str]:
    if len(ends) > 1:
        for one in ends:
            text = "; ".join(filter(None, [_tiers(one), _total(one), _unmeasured(one)]))
            yield f"On {_name(one, context)}, {text}."
        return
    [fabric] = ends
    yield f"{capital(_tiers(fabric))}."
    more = [_total(fabric), _unmeasured(fabric)]
    if fabric.has_laggard:
        more.append(f"the slowest link of all gives {_rate(value_of(fabric.slowest))}")
    elif fabric.staged and not any(more):
        more.append(f"a copy through the host's memory gives {_rate(fabric.staged)}")
    if any(more):
        yield f"{capital('; '.join(filter(None, more)))}."


def _unmeasured(fabric: GpuFabric) -> str:
    verb = "was" if len(fabric.missing) == 1 else "were"
    return f"{numbered('GPU', fabric.missing)} {verb} not measured" if fabric.missing else ""


def _summary(ends: list[GpuFabric], context: Evaluation) -> str:
    best, worst = ends[0], ends[-1]
    slowest = _rate(value_of(worst.slowest))
    if speed(best.slowest) >= (1 + context.margin) * speed(worst.slowest):
        return (
            f"The slowest link between the GPUs of {_name(worst, context)}, at {slowest}, is "
            f"{_gap(best, worst)} slower than that of {_name(best, context)}."
        )
    where = context.on_system(worst.slowest) if best is worst else ""
    among = numbered("GPU", worst.matrix.ends) if worst.missing else "The GPUs"
    if len(worst.matrix.ends) == 2:
        return f"{among}{where} exchange data at {slowest} or more."
    if worst.is_uniform and len(worst.tiers) == 1 and not worst.has_laggard:
        return f"{among}{where} exchange data equally fast, at {_rate(mean_of(worst.tiers[0]))}."
    fastest = _rate(mean_of(worst.tiers[0]))
    return f"{among}{where} exchange data at {fastest} in some pairs, and {slowest} in others."


def _action(fabric: GpuFabric, context: Evaluation) -> str:
    where = context.on_system(fabric.slowest)
    if fabric.missing:
        action = f"Measure {numbered('GPU', fabric.missing)}{where} before placing jobs by this."
    elif len(fabric.matrix.ends) == 2:
        action = f"Overlap the exchanges of a job on both GPUs{where} with its work."
    elif len(fabric.tiers) > 1:
        action = (
            f"Place the ranks that talk most on the fastest pairs{where}: the slowest tier can "
            "hold back a job across all these GPUs."
        )
    elif fabric.has_laggard or not fabric.is_uniform:
        action = "Keep jobs that communicate much off the slowest links."
    else:
        action = f"Place jobs without regard to these links{where}: no pair is better joined."
    return action


def _route(row: Result, machine: Machine) -> str | None:
    if count := nvlink_count(machine, *row.ends):
        return counted(count, "NVLink") + (" through NVSwitch" if is_switched(machine) else "")
    path = PATHS.get(path_between(machine, *row.ends) or "")
    return path if is_peer_capable(row) else "the host's memory, for lack of peer access"


def _wiring(fabric: GpuFabric, declared: DeclaredLinks | None, context: Evaluation) -> str | None:
    """A clause on how the topology, or else the declared links, account for the speeds."""
    machine = context.machine(fabric.tiers[0][0]) or Machine("")
    routes = [list(dict.fromkeys(_route(row, machine) for row in tier)) for tier in fabric.tiers]
    every = [route for tier in routes for route in tier]
    if all(every) and len(set(every)) == len(every):
        names = [" or ".join(map(str, tier)) for tier in routes]
        if len(names) > 1:
            ranks = ["fastest pairs", *["next"] * (len(names) - 2), "slowest"]
            ways = listing(f"the {rank} by {name}" for rank, name in zip(ranks, names, strict=True))
            return f"the tiers differ because the topology joins {ways}"
        if len(fabric.matrix.ends) == 2:
            return f"the topology joins the two by {names[0]}"
        if len(every) == 1 and fabric.is_uniform:
            return f"the pairs are alike because the topology joins each by {names[0]}"
    return _by_declared_links(fabric, declared) if declared else None


def _by_declared_links(fabric: GpuFabric, declared: DeclaredLinks) -> str | None:
    """The whole numbers of links that the tiers need, if they add up to those of one GPU."""
    counts = [math.ceil(mean_of(tier) / declared.link_gbs) for tier in fabric.tiers]
    source = fabric.matrix.ends[0]
    used = sum(
        count
        for count, tier in zip(counts, fabric.tiers, strict=True)
        for row in tier
        if row.ends[0] == source
    )
    if used != declared.links or len(set(counts)) < len(counts):
        return None
    links = f"{counted(declared.links, 'declared link')} of {_rate(declared.link_gbs)}"
    peers = counted(len(fabric.matrix.ends) - 1, "peer")
    if len(counts) == 1:
        return f"the pairs are likely alike because a GPU's {links} give {peers} {counts[0]} each"
    return (
        f"the tiers likely differ because a GPU's {links} are split among {peers}: the fastest "
        f"pairs get {counts[0]}, and the others {' or '.join(map(str, counts[1:]))}"
    )


def _score(ends: list[GpuFabric], context: Evaluation) -> Score:
    best, worst = ends[0], ends[-1]
    judged = score_of("", worst.matrix.links, context)
    shares = [_share(one, context) for one in ends]
    if best is worst:
        measure, result = f"GPU to GPU{context.on_system(worst.slowest)}", _speeds(worst)
        if len(worst.tiers) > 1 and len(fastest := pairs_of(worst.tiers[0])) <= 2:
            result += f", the fastest {pair_names(fastest)}"
        result += f"; {numbered('GPU', worst.missing)} not measured" if worst.missing else ""
    else:
        first, second = (_name(one, context) for one in ends)
        measure = f"GPU to GPU on {first} and {second}"
        result = " against ".join(dict.fromkeys(map(_speeds, ends)))
        if speed(best.slowest) >= (1 + context.margin) * speed(worst.slowest):
            tiers = len(worst.tiers)
            other = f"{COUNT_WORDS[tiers]} tiers" if tiers > 1 else _speeds(worst)
            result = f"{first}: {_speeds(best)}; {second}: {other}, "
            result += f"{'up to ' if tiers > 1 else ''}{_gap(best, worst)} slower than {first}"
            measure = "GPU to GPU"
    is_judged = judged.status != "unknown"
    status = _status(worst, context)
    of_peak = listing(dict.fromkeys(percent(one) for one in shares if one)) if all(shares) else ""
    if of_peak and len(worst.tiers) > 1 and not (worst.aggregate and worst.aggregate.ceiling):
        of_peak += " at worst"
    status = min(judged.status, status, key=severity) if is_judged else status
    is_of_one = status == "weak" != _status(best, context)
    return Score(
        measure,
        result,
        of_peak,
        judged.reference if best is worst and len(worst.tiers) == 1 else "",
        status,
        f"Weak on {_name(worst, context)}" if is_of_one and best is not worst else "",
        rows=[one.slowest for one in ends],
    )


def _map(fabric: GpuFabric) -> Grid:
    values = {row.ends: value_of(row) for row in fabric.matrix.links}
    gpus = fabric.matrix.ends
    cells = [
        Cell(str(one), str(other), value, digits(value, 3) if value else "")
        for one in gpus
        for other in gpus
        for value in [values.get((one, other))]
    ]
    return Grid("From GPU", "To GPU", cells, "GB/s")


def _figure(fabrics: list[GpuFabric], context: Evaluation) -> Figure | None:
    if len(fabrics) == 1 and len(fabrics[0].matrix.ends) == 2:
        return None
    best, worst = fabrics[0], fabrics[-1]
    slowest = _rate(value_of(worst.slowest))
    if best is worst:
        least = _rate(min(map(value_of, best.matrix.links)))
        caption = f"No {'measured ' * bool(best.missing)}pair is slower than {least} one way."
    else:
        caption = (
            f"The slowest link gives {_rate(value_of(best.slowest))} on {_name(best, context)}, "
            f"and {slowest} on {_name(worst, context)}."
        )
    chart: Chart
    if len(fabrics) > _MAX_MAPS:
        fabrics = [*fabrics[: _MAX_BARS - 1], worst][: len(fabrics)]
        named = ((_name(one, context), value_of(one.slowest)) for one in fabrics)
        bars = [Bar(name, value, digits(value, 3), name) for name, value in named]
        chart, rows = Bars("Slowest link, one way (GB/s)", bars), [f.slowest for f in fabrics]
    else:
        maps = {_name(one, context): _map(one) for one in fabrics}
        chart = Panels(maps) if len(maps) > 1 else _map(best)
        rows = [row for one in fabrics for row in one.matrix.links]
        if any(one.matrix.local for one in fabrics):
            caption += " The diagonal, a copy within one GPU, is no link and is left out."
    return Figure(caption, lambda: chart, rows)
