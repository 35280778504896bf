"""The ports one by one and all at once, and traffic that missed the fast fabric."""

from collections.abc import Iterator

from shakedown.analysis.dimensions import median_result, speed, value_of
from shakedown.analysis.evidence import can_show_fault
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.scores import healthy_text, limit_of, share_of_peak
from shakedown.core.wording import capital, counted, digits, listing, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Status
from shakedown.document.results import name_of, quantity
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.link_faults import SlowLink, pairs_of
from shakedown.topics.ports import Bisection, Oversubscribed, PortSpread
from shakedown.topics.runs import TcpFallback

_MOST_CASES = 4


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    return filter(None, [_ports(context), _all_at_once(context), _groups(context), _tcp(context)])


def _text(row: Result) -> str:
    return quantity(value_of(row), row.unit, 3)


def _source(row: Result, context: Evaluation) -> str:
    return f"from {'GPU' if row.has('gpu_buffer') else 'host'} memory{context.on_system(row)}"


def _ports(context: Evaluation) -> Argument | None:
    every = context.found(PortSpread)
    rated = (one for one in every if one.rows[0].metric_info.reference)
    usable = [one for one in rated if can_show_fault(one.rows[0], context.dataset)]
    # Of the tests from one kind of memory, the one that reached the most ports.
    widest = {_source(o.rows[0], context): o for o in sorted(usable, key=lambda one: one.ports)}
    cases = sorted(widest.values(), key=lambda one: speed(one.rows[0]))[:_MOST_CASES]
    if not cases:
        return None
    slowest, median = cases[0].rows[0], median_result(cases[0].rows)
    share, healthy = (
        share_of_peak(median, context),
        healthy_text(limit_of(median, context), median.unit),
    )
    evidence = (
        f"Each of {counted(cases[0].ports, 'sound port')} is judged with its fastest partner. "
        "The median one carries "
        f"{_text(median)} {_source(median, context)}"
        + (f", {percent(share)} of the line rate." if share else ".")
        + (f" Healthy ports of this kind give {healthy}." if healthy else "")
    )
    bars = [
        Bar(capital(_source(row, context)), value_of(row), _text(row), series=name)
        for one in cases
        for name, row in (("median port", median_result(one.rows)), ("slowest port", one.rows[0]))
    ]
    chart = Bars(f"Bandwidth of one port ({median.unit})", bars)
    lag = max(1 - speed(one.rows[0]) / speed(median_result(one.rows)) for one in cases)
    caption = f"The slowest sound port is {percent(max(lag, 0.001))} below the median."
    return Argument(
        name="ports",
        section="health",
        claim=f"Every sound network port carries at least {_text(slowest)}",
        exhibit=Figure(caption, lambda: chart, [one.rows[0] for one in cases])
        if cases[1:]
        else None,
        evidence=evidence,
        cause="",
        action="Test the ports one by one again after any recabling: one slow port holds back "
        "every job that uses its node.",
        weight=0.6,
        covers=list(every),
    )


def _all_at_once(context: Evaluation) -> Argument | None:
    every = context.found(Bisection)
    usable = [one for one in every if one.share and can_show_fault(one.rows[0], context.dataset)]
    if not usable:
        return None
    worst = min(usable, key=lambda one: one.share or 0)
    first, share, is_tapered = worst.rows[0], worst.share or 0, isinstance(worst, Oversubscribed)
    whole = "its ports' rates" if worst.is_of_rates else "what its ports give alone"
    total = quantity(sum(map(value_of, worst.rows)) / 2, first.unit, 3)
    taper = f"{digits(1 / share, 2)}:1"
    status: Status = "weak" if is_tapered else "neutral"
    bar = Bar("All nodes at once", 100 * share, percent(share), status=status)
    chart = Bars(f"Share of {whole} (%)", [Bar(capital(whole), 100, "100%"), bar])
    return Argument(
        name="bisection",
        section="health",
        claim=f"The fabric{context.on_system(first)} "
        + (
            f"is oversubscribed about {taper}"
            if is_tapered
            else "keeps up when all nodes send at once"
        ),
        exhibit=Figure(
            f"With all sending at once, a sound node gets {percent(share)} of {whole}.",
            lambda: chart,
            worst.rows,
        ),
        evidence=f"With {len(worst.rows):,} nodes in the test, one half exchanges {total} each "
        "way with the other.",
        cause="The limit is likely in the switches, their routing or each node's PCIe"
        + ("." if worst.is_of_rates else ", because the same ports are faster one at a time.")
        if is_tapered
        else "",
        action="Compare that with the fabric's design. If it is intended, keep jobs that "
        "communicate heavily within one switch."
        if is_tapered
        else "Jobs can be placed on any nodes without much loss of bandwidth.",
        status=status,
        weight=0.75 if is_tapered else 0.5,
        summary=f"When all nodes send at once, each gets only {percent(share)} of its network "
        "speed."
        if is_tapered
        else "",
        advice=f"Check that a network oversubscribed {taper} is what was ordered." * is_tapered,
        scores=[
            Score("Network, all nodes at once", f"{percent(share)} of its speed", status=status)
        ]
        * is_tapered,
        covers=list(every),
    )


def _groups(context: Evaluation) -> Argument | None:
    split = [one for one in context.found(SlowLink) if not one.components]
    if not split:
        return None
    first = min(split, key=lambda one: one.severity != "problem")
    worst, is_doubt = min(first.rows, key=speed), first.severity == "problem"
    return Argument(
        name="fabric-groups",
        section="health",
        claim=f"The network{context.on_system(worst)} is slower between groups of nodes",
        exhibit=None,
        evidence=f"{counted(len(pairs_of(first.rows)), 'pair')} of nodes give {_text(worst)} at "
        f"worst, where the others give {quantity(first.usual, worst.unit, 3)}.",
        cause="It is likely the links between switches, because the slow pairs are those that "
        "join the groups. These results cannot tell a design from an uplink that is down."
        if is_doubt
        else "It is likely the design, because the test of ports found those uplinks sound.",
        action="Compare the switches' uplinks with the design, as iblinkinfo lists them.",
        status="weak" if is_doubt else "neutral",
        weight=0.8 if is_doubt else 0.4,
        summary="Some groups of nodes are joined slowly, either by design or by a fault."
        if is_doubt
        else "",
        advice="Have the links between the switches checked against the design."
        if is_doubt
        else "",
        covers=list(split),
    )


def _tcp(context: Evaluation) -> Argument | None:
    if not (fallbacks := context.found(TcpFallback)):
        return None
    firsts = [one.rows[0] for one in fallbacks]
    names = listing(dict.fromkeys(name_of(row) + context.on_system(row) for row in firsts), 3)
    cases = len({row.key[:2] for one in fallbacks for row in one.rows})
    return Argument(
        name="tcp-fallback",
        section=firsts[0].benchmark,
        claim=f"{capital(names)} did not use the fast fabric",
        exhibit=None,
        evidence=f"In {counted(cases, 'case')} the messages went over TCP, although an RDMA port "
        "is active and nothing asked for TCP.",
        cause="The library likely fell back by itself, because it could not open that port.",
        action="Repeat a case with the RDMA transport forced, which then works or says why not.",
        status="weak",
        weight=0.85,
        summary="Some tests did not use the fast network, so they understate it.",
        advice="Find out why the software avoids the fast network, and test again.",
        covers=list(fallbacks),
    )
