"""An application's message sizes against the size at which a protocol changes."""

from collections.abc import Iterator
from dataclasses import replace

from shakedown.analysis.comparisons import variant_of
from shakedown.analysis.contests import crosses_nodes, stack_of, variant_settings, versus
from shakedown.analysis.dimensions import is_on_cpu
from shakedown.analysis.messages import Road, message_size, roads
from shakedown.analysis.pairs import Pair
from shakedown.analysis.profiles import Profile
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import (
    MAX_BARS,
    amount,
    differs,
    is_judged,
    job_label,
    profile_of,
    program,
    time_in_mpi,
)
from shakedown.arguments.gpu_routes import DIRECT, direct_gain, route_contests
from shakedown.core.wording import capital, counted, percent, size
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Bars
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.profile import size_bars

_MANY = 0.25  # of the messages
_NEAR = 4  # times the size at a step; larger messages have long made up for it
_WAITING = 10  # per cent of the time in MPI, below which no protocol matters much


def arguments(assessment: Assessment) -> Iterator[Argument]:
    if argument := _declared_limit(assessment.context) or _step(assessment.context):
        yield argument


def _limited(context: Evaluation) -> Iterator[tuple[Pair, int, Profile]]:
    """Each profiled job under a limit, against the same job without one."""
    for contest in route_contests(context):
        if not (gain := direct_gain(contest, context)):
            continue
        for point in contest.points:
            free = point.get(variant_of(gain.subject))
            for row in point.values():
                limit = variant_settings(row, context).gpudirect_threshold
                profile = profile_of(row, context)
                if (
                    free
                    and limit
                    and profile
                    and any(profile.sizes.values())
                    and crosses_nodes(row)
                ):
                    yield versus(row, free, context), limit, profile


def _declared_limit(context: Evaluation) -> Argument | None:
    jobs = list(_limited(context))
    slowed = [job for job in jobs if differs(job[0], context) and job[0].ratio.value < 1]
    over = [job for job in slowed if job[2].share_above(job[1])]
    if not over:
        return None
    pair, limit, profile = min(over, key=lambda job: job[0].ratio.value)
    row, cost = pair.subject, percent(1 - pair.ratio.value)
    below = [job for job in jobs if not job[2].share_above(job[1])]
    evidence = (
        f"Run with that limit as a test, {job_label(row, context)} gives {amount(row)}, against "
        f"{amount(pair.baseline)} without it. The limit slows {len(slowed)} of "
        f"{counted(len(jobs), 'profiled job')}"
    )
    is_clean = below and len(over) == len(slowed)
    evidence += f", and none of the {len(below)} whose messages all fit." if is_clean else "."
    enough = size(max(max(job[2].sizes) for job in over))
    return Argument(
        name="message-size-limit",
        section=row.benchmark,
        claim=f"A {size(limit)} limit on {DIRECT} costs {program(row, context)} up to {cost} of "
        "its speed",
        exhibit=_histogram(profile, limit, row, context),
        evidence=evidence,
        cause=f"Speed is lost because messages above the limit go through host memory, and the "
        f"ranks then spend {time_in_mpi(profile)} of their time in MPI"
        + _against(profile_of(pair.baseline, context)),
        action=f"Where the MPI sets such a limit, raise it to {size(max(profile.sizes))} for this "
        f"job, or to {enough} for all that were slowed."
        if enough != size(max(profile.sizes))
        else f"Where the MPI sets such a limit, raise it to at least {enough}.",
        weight=0.6,
        advice=f"Do not limit {DIRECT} to messages smaller than {enough}.",
        scores=[
            Score(
                f"{DIRECT} limited to {size(limit)}",
                f"up to {cost} slower",
                rows=[row, pair.baseline],
            )
        ],
    )


def _against(profile: Profile | None) -> str:
    return f", against {time_in_mpi(profile)}." if profile else "."


def _histogram(profile: Profile, limit: float, row: Result, context: Evaluation) -> Figure | Table:
    classes = sorted(sorted(profile.sizes, key=lambda one: -profile.sizes[one])[:MAX_BARS])
    plain = size_bars(profile, classes)
    sides = [f"{'above' if one / 2 >= limit else 'up to'} {size(limit)}" for one in classes]
    bars = [replace(bar, series=side) for bar, side in zip(plain.bars, sides, strict=True)]
    caption = (
        f"In {job_label(row, context)}, {percent(profile.share_above(limit))} of the messages are "
        f"larger than {size(limit)}. Sizes are rounded up to a power of two."
    )
    rows = [one for one in profile.rows if "message_bytes" in one.params]
    if len(bars) == 1:
        return table(caption, [{"Size": bars[0].label, "Messages": bars[0].text}], rows)
    return Figure(caption, lambda: Bars(plain.axis, bars, is_sorted=False), rows)


def _takes(row: Result, road: Road, context: Evaluation) -> bool:
    """Whether the application's messages go the way that this road's did."""
    first = road.first
    is_on_gpus = not is_on_cpu(row) and row.resolved.get("gpu_route") == "direct"
    return (
        (row.configuration, variant_of(row)) == (first.configuration, variant_of(first))
        and stack_of(row, context) == stack_of(first, context)
        and is_on_gpus == first.has("gpu_buffer")
    )


def _step(context: Evaluation) -> Argument | None:
    """The busiest job with many messages just above a step in its road's latency."""
    found = []
    for road, step in ((road, step) for road in roads(context) if (step := road.step)):
        limit = message_size(step[0])
        for row in context.medians:
            profile = profile_of(row, context)
            if profile and profile.in_mpi >= _WAITING and crosses_nodes(row) and limit:
                top = max(_NEAR * limit, message_size(step[1]))
                near = profile.share_above(limit) - profile.share_above(top)
                if near >= _MANY and _takes(row, road, context) and is_judged([row], context):
                    found.append((near * profile.in_mpi, near, top, row, profile, step))
    if not found:
        return None
    _, near, top, row, profile, (small, large) = max(found, key=lambda one: one[0])
    limit = message_size(small)
    return Argument(
        name="message-size-limit",
        section=row.benchmark,
        claim=f"Many of {program(row, context)}'s messages lie just above a step in latency",
        exhibit=_histogram(profile, limit, row, context),
        evidence=f"Latency jumps from {amount(small)} at {size(limit)} to {amount(large)} at "
        f"{size(message_size(large))}, more than the added bytes explain. {capital(percent(near))} "
        f"of the messages are between {size(limit)} and {size(top)}.",
        cause="The MPI likely changes its protocol there, which matters because the ranks spend "
        f"{time_in_mpi(profile)} of their time in MPI.",
        action=f"Raise the size at which the MPI changes protocol to {size(top)}, and test it.",
        weight=0.45,
    )
