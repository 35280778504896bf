"""From GPU to GPU between nodes: the route, the socket, and what an application makes of them."""

from collections.abc import Callable, Iterator

from shakedown.analysis.contests import Contest, contests, crosses_nodes, variant_settings, versus
from shakedown.analysis.dimensions import dataset_size, number, speed, value_of
from shakedown.analysis.messages import Road, roads
from shakedown.analysis.pairs import Pair
from shakedown.analysis.topology import nearest_adapters
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import (
    MAX_LINES,
    amount,
    differs,
    is_judged,
    job_axis,
    job_label,
    lead_score,
    line_over,
    on_job,
    own_label,
    program,
    span_of,
    speed_words,
    stated,
    waiting_cause,
)
from shakedown.arguments.fabric import host_roads, roads_exhibit
from shakedown.config.variants import Variant
from shakedown.core.wording import capital, digits, listing, percent, plural, times
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Axis, Bar, Bars, Lines
from shakedown.document.results import metric_name, shown_in, variant_name
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.comparisons import Compared
from shakedown.topics.layout import distinct

DIRECT = "GPUDirect RDMA"


def arguments(assessment: Assessment) -> Iterator[Argument]:
    made = (make(assessment.context) for make in (_messages, _sockets, _applications))
    return (argument for argument in made if argument)


def _is_direct(variant: Variant) -> bool:
    return bool(variant.gpudirect) and not variant.gpudirect_threshold


def _gains(fast: Road, slow: Road, context: Evaluation) -> list[Pair]:
    """Of latency, then of bandwidth, as far as both roads have them."""
    both = (fast.latency, slow.latency), (fast.bandwidth, slow.bandwidth)
    return [versus(one, other, context) for one, other in both if one and other]


def _gain_words(pair: Pair) -> str:
    ratio, is_latency = pair.ratio.value, pair.subject.unit == "us"
    verb = "cuts" if is_latency == (ratio > 1) else "raises"
    return f"{verb} {'latency' if is_latency else 'bandwidth'} {times(max(ratio, 1 / ratio))}"


def _from_to(pair: Pair) -> str:
    return f"{metric_name(pair.subject)} from {amount(pair.baseline)} to {amount(pair.subject)}"


def _messages(context: Evaluation) -> Argument | None:
    every = [one for one in roads(context) if one.first.has("gpu_buffer")]

    def road(wanted: Callable[[Variant], bool], system: str | None = None) -> Road | None:
        own = (one for one in every if system in (None, one.first.configuration))
        return next((one for one in own if wanted(variant_settings(one.first, context))), None)

    off = road(lambda variant: variant.gpudirect is False)
    on = off and road(_is_direct, off.first.configuration)
    if not (on and off and (gains := _gains(on, off, context))):
        return None
    system = on.first.configuration
    shown = [pair for pair in gains if differs(pair, context) and pair.ratio.value > 1]
    evidence = f"Between GPUs of two nodes, turning it on takes {listing(map(_from_to, gains))}."
    named = {variant_name(one.first): one for one in (on, off)}
    with_copy = road(lambda variant: variant.gdrcopy is True, system)
    without = road(lambda variant: variant.gdrcopy is False, system)
    action = f"Keep {DIRECT} on, and test it again after each update of a driver."
    needs_copy: set[str] = set()  # the metrics whose gain includes GDRCopy's
    if with_copy and without and (copied := _gains(with_copy, without, context)):
        named[variant_name(without.first)] = without
        if helped := [pair for pair in copied if differs(pair, context) and pair.ratio.value > 1]:
            is_included = not any(differs(one, context) for one in _gains(on, with_copy, context))
            needs_copy = {pair.subject.metric for pair in helped if is_included}
            whose = "Part of that is due to GDRCopy, which" if is_included else "GDRCopy"
            evidence += f" {whose} takes {listing(map(_from_to, helped))}."
            action = action.replace(" on,", " on, with GDRCopy,")
        else:
            evidence += " GDRCopy was not shown to help."
    lost = [pair for pair in gains if differs(pair, context) and pair.ratio.value < 1]
    won = (
        _gain_words(pair) + (" (with GDRCopy)" if pair.subject.metric in needs_copy else "")
        for pair in shown
    )
    effects = " but ".join(filter(None, [listing(won), listing(map(_gain_words, lost))]))
    if lost or not shown:
        action = "Check that the driver for GPU memory is loaded, and the adapter near the GPU."
    lead = max(gains, key=lambda pair: pair.ratio.value)
    caption = "The route matters most to small messages." if lead.subject.unit == "us" else ""
    caption = caption if shown and not lost and len(gains) > 1 else ""
    rows = [row for one in named.values() for row in one.rows]
    return Argument(
        name="gpudirect",
        section=on.first.benchmark,
        claim=f"{DIRECT} {effects or 'was not shown to speed up messages'}",
        exhibit=roads_exhibit(
            caption or "Messages between GPUs of two nodes, by their route and their size.",
            named,
            [],
            otherwise="Messages between GPUs of two nodes, by their route.",
        ),
        evidence=evidence,
        cause=_detour(on, off, context) if shown else None,
        action=action,
        weight=0.6,
        summary=f"Letting the network read GPU memory directly {effects}." if effects else "",
        scores=[
            lead_score(
                f"GPU to GPU {metric_name(pair.subject)}",
                f"{amount(pair.subject)} with {DIRECT}"
                f"{' and GDRCopy' if pair.subject.metric in needs_copy else ''}, "
                f"{amount(pair.baseline)} without",
                pair,
                context,
            )
            for pair in gains
        ],
        covers=stated(Compared, rows, context),
    )


def _detour(on: Road, off: Road, context: Evaluation) -> str | None:
    own = (one for one in host_roads(context) if one.first.configuration == on.first.configuration)
    host = next(own, None)
    for pair in reversed(_gains(on, host, context)) if host else ():
        slow = off.latency if pair.subject.unit == "us" else off.bandwidth
        if slow and speed(slow) < 0.8 * speed(pair.baseline):
            return (
                f"Without {DIRECT} each message is first copied to host memory. That copy is "
                f"likely the limit, because the same network gives {amount(pair.baseline)} from "
                "host to host."
            )
    return None


def _sockets(context: Evaluation) -> Argument | None:
    """Messages whose data must cross from one socket to the other."""
    pairs = [
        comparison.quoted
        for comparison in context.comparisons
        if comparison.parameter == "socket" and comparison.subject.has("point_to_point")
        if comparison.subject.unit == "GB/s" and is_judged(comparison.rows, context)
    ]
    if not pairs:
        return None
    pairs = sorted(pairs, key=lambda pair: pair.ratio.value)[:4]
    worst = pairs[0]
    is_loss = differs(worst, context) and worst.ratio.value < 1

    def where(pair: Pair) -> str:
        road = "between nodes" if crosses_nodes(pair.subject) else "within a node"
        is_mixed = len({one.subject.configuration for one in pairs}) > 1
        return road + (context.on_system(pair.subject) if is_mixed else "")

    def loss(pair: Pair) -> str:
        return f"from {amount(pair.baseline)} to {amount(pair.subject)} {where(pair)}"

    bars = [
        Bar(capital(label), value_of(row), amount(row), series=f"{side} socket")
        for label, pair in zip(distinct(list(map(where, pairs))), pairs, strict=True)
        for side, row in (("near", pair.baseline), ("far", pair.subject))
    ]
    rows = [row for pair in pairs for row in (pair.subject, pair.baseline)]
    cost = percent(1 - worst.ratio.value)
    caption = "Large messages are slower where they must cross between the sockets."
    if not is_loss or pairs[-1].ratio.value >= 1:
        caption = "The bandwidth of large messages, from the near socket and from the far one."
    elif crosses_nodes(worst.subject) and not crosses_nodes(pairs[-1].subject):
        caption = "Crossing between the sockets costs most on the way to another node."
    return Argument(
        name="messages-across-sockets",
        section=worst.subject.benchmark,
        claim=f"The far socket costs messages {'up to ' if len(pairs) > 1 else ''}{cost} of their "
        "bandwidth"
        if is_loss
        else "The far socket was not shown to slow messages",
        exhibit=Figure(
            caption,
            lambda: Bars("Bandwidth (GB/s)", bars, is_sorted=False),
            rows,
        ),
        evidence=f"On the far socket, large messages go {listing(map(loss, pairs[:2]))}.",
        cause=_wiring(worst.subject, context) if is_loss else "",
        action="Give each rank the GPU and the adapter of its own socket."
        if is_loss
        else "Messages need no special placement on these nodes.",
        weight=0.5 if is_loss else 0.2,
        advice="Run each process on the same socket as its GPU and its network adapter."
        if is_loss
        else "",
        scores=[Score("Messages over the far socket", loss(worst), rows=rows[:2])],
    )


def _wiring(row: Result, context: Evaluation) -> str | None:
    machine = context.machine(row)
    if not machine or len({gpu.numa for gpu in machine.gpus}) < 2:
        return None
    near = [nearest_adapters(machine, gpu) for gpu in machine.gpus]
    cause = "That is likely because the far route must cross between the sockets"
    if crosses_nodes(row) and all(one and one.path != "SYS" for one in near):
        return (
            f"{cause}. Every GPU{context.on_system(row)} has an adapter on its own socket, so the "
            "loss between nodes can be avoided."
        )
    return f"{cause}."


def route_contests(context: Evaluation) -> list[Contest]:
    """Applications that ran by several routes: the largest problem of the most routes first."""
    found = [
        one
        for one in contests(context)
        if one.subject == "gpu-route" and not one.is_of_messages and is_judged(one.rows, context)
    ]
    return sorted(found, key=lambda one: (-len(one.ranked), -dataset_size(one.ranked[0])))


def direct_gain(contest: Contest, context: Evaluation) -> Pair | None:
    """GPUDirect RDMA on, over off."""
    settings = [(row, variant_settings(row, context)) for row in contest.ranked]
    on = next((row for row, variant in settings if _is_direct(variant)), None)
    off = next((row for row, variant in settings if variant.gpudirect is False), None)
    return versus(on, off, context) if on and off else None


def _applications(context: Evaluation) -> Argument | None:
    if not (found := route_contests(context)):
        return None
    contest = found[0]
    gains = [pair for one in found if (pair := direct_gain(one, context))]
    own = direct_gain(contest, context)
    lead = own or versus(contest.ranked[0], contest.ranked[-1], context)
    row, names = lead.subject, (variant_name(lead.subject), variant_name(lead.baseline))
    route, other = (DIRECT, "with it off") if own else (names[0], f"with {names[1]}")
    is_gain = differs(lead, context) and lead.ratio.value > 1
    case, job = job_label(row, context), on_job(row)
    evidence = f"With {route}, {case} is {speed_words(lead)} {other}"
    if own and len(gains) > 1:
        span = span_of(pair.ratio.value for pair in gains)
        programs = listing(dict.fromkeys(program(pair.subject, context) for pair in gains), 3)
        evidence += f"; over all {len(gains)} problems of {programs} the ratio is {span}"
    evidence += "."
    rivals = [
        f"{speed_words(versus(row, one, context))} with {variant_name(one)}"
        for one in contest.ranked
        if one is not row and one is not lead.baseline and "variant" in one.params
        if not variant_settings(one, context).gpudirect_threshold
    ]
    evidence += f" That job is {listing(rivals[:2])}." if rivals else ""
    best = contest.ranked[0]
    if not differs(versus(best, row, context), context):
        best = row
    choice = DIRECT if own and best is row else variant_name(best)
    choice = f"{DIRECT} off" if own and best is lead.baseline else choice
    is_choice = differs(versus(best, contest.ranked[-1], context), context)
    gain = f"{times(lead.ratio.value)} as fast"
    measure = f"{capital(route)} in {case}"
    summary = f"With {route}, {case} is {speed_words(lead)} {other}."
    if own:
        summary = f"Letting the network read GPU memory directly ({DIRECT}) "
        summary += f"{_effect(case, own, contest, context)}."
    claim = f"was not shown to speed up {program(row, context)}"
    if is_gain:
        claim = f"makes one job of {program(row, context)}{job} {gain} as {other}"
    elif differs(lead, context):
        claim = f"slows {program(row, context)} by {percent(1 - lead.ratio.value)}{job}"
    return Argument(
        name="gpu-route",
        section=row.benchmark,
        claim=f"{capital(route)} {claim}",
        exhibit=_by_route(contest, lead, context),
        evidence=evidence,
        cause=waiting_cause(lead, names, context) if is_gain else None,
        action=f"Run jobs on several nodes with {choice}."
        if is_choice
        else "Any of these routes will do for such jobs.",
        weight=0.75,
        summary=summary,
        advice=f"Send data between GPUs of different nodes with {choice}." if is_choice else "",
        scores=[lead_score(measure, f"{speed_words(lead)} {other}", lead, context)],
        covers=stated(Compared, (row for one in found for row in one.rows), context),
    )


def _effect(work: str, over_off: Pair, contest: Contest, context: Evaluation) -> str:
    """Against the best route without it: switching it off is only one, and seldom the best."""
    off = over_off.baseline
    staged = [row for row in contest.ranked if variant_settings(row, context).cuda_aware is False]
    rival = max([off, *staged], key=speed)
    pair = versus(over_off.subject, rival, context)
    other = "without it" if rival is off else f"with {variant_name(rival)}"
    if not differs(pair, context):
        return f"was not shown to make {work} faster than {other}"
    only = "only " if pair.ratio.value < 1 else ""
    other = other if rival is off else f"{other}, the best route without it"
    return f"makes {work} {only}{times(pair.ratio.value)} as fast as {other}"


def _by_route(contest: Contest, lead: Pair, context: Evaluation) -> Figure | Table:
    # A route with a size limit runs along one of the others, and would hide it.
    row, ends_of_lead = lead.subject, (lead.subject, lead.baseline)
    shown = [
        one
        for one in contest.ranked
        if one in ends_of_lead or not variant_settings(one, context).gpudirect_threshold
    ][:MAX_LINES]
    axis, case = job_axis(contest.curve(row)), capital(own_label(row, context))
    if len({number(one, axis) for one in contest.curve(row)}) < 2:
        records = [{"Route": capital(variant_name(one)), "Result": amount(one)} for one in shown]
        return table(
            f"{capital(job_label(row, context))}, fastest first.", records, shown, "Result"
        )
    divisor, unit = shown_in(max(map(value_of, contest.rows)), row.unit)
    lines = [
        line_over(axis, variant_name(one), contest.curve(one), divisor, leads=one is row)
        for one in shown
    ]
    starts = {variant_name(one): (contest.curve(one)[0], one) for one in shown}
    start = number(contest.curve(row)[0], axis) or 1
    ends = {
        name: speed(last) / speed(first)
        for name, (first, last) in starts.items()
        if (number(first, axis) or 1) == start
    } or {variant_name(row): speed(row) / speed(contest.curve(row)[0])}
    best, worst = max(ends, key=ends.__getitem__), min(ends, key=ends.__getitem__)
    caption = f"{case} runs {times(ends[best])} as fast{on_job(row)} as on {digits(start)} "
    caption += f"with {best}"
    caption += f", and {times(ends[worst])} with {worst}." if worst != best else "."
    x, y = Axis(capital(plural(axis)), "counts"), Axis(f"{capital(metric_name(row))} ({unit})")
    return Figure(caption, lambda: Lines(x, y, lines), contest.rows)
