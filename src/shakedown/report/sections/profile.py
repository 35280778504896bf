"""The MPI profile: time by call, time by rank, and the sizes of the messages."""

from functools import partial

from shakedown.analysis.coordinates import grouped, number
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.profiles import Profile
from shakedown.analysis.wording import constant
from shakedown.report.document import Block, Figure, prose
from shakedown.report.figures.profiles import call_colours, calls_figure, details_figure

_MOST_BARS = 12
_MOST_DETAILED = 4


def profile_blocks(evaluation: Evaluation) -> list[Block]:
    context = evaluation.context
    findings = [one for one in evaluation.findings if one.kind == "mpi-profile"]
    profiles = [one for one in evaluation.profiles if one.in_mpi]
    if not profiles:
        return prose([], "The profiled launches made no MPI call in their timed region.")
    profiles.sort(key=lambda one: (str(one.rows[0].params.get("of")), _scale(one)))
    common = constant([one.rows[0] for one in profiles]) if profiles[1:] else set()

    def named(some: list[Profile]) -> dict[str, Profile]:
        return {one.name(common) + context.on(one.rows[0]): one for one in some}

    colours = call_colours(profiles)
    shown = profiles[:: 1 + (len(profiles) - 1) // _MOST_BARS]
    caption = "Share of the timed region in each MPI call, averaged over the ranks."
    if len(shown) < len(profiles):
        caption += f" {len(shown)} of {len(profiles):,} profiles are drawn."
    rows = [row for one in shown for row in one.rows if row.metric == "time_share"]
    calls = Figure(caption, partial(calls_figure, named(shown), colours), rows)
    # Each program at its smallest and its largest scale, where the patterns differ most.
    programs = grouped(profiles, lambda one: one.rows[0].params.get("of")).values()
    ends = [alike[at] for alike in programs for at in dict.fromkeys((0, len(alike) - 1))]
    ends = ends[:_MOST_DETAILED]
    details = Figure(
        "Each rank's time in MPI, and the messages by size, rounded up to a power of two.",
        partial(details_figure, named(ends), colours),
        [row for one in ends for row in one.rows],
    )
    lead: list[str | Figure] = [calls, " divides the time among the calls, and ", details]
    told = [one for one in findings if any(one.rows is end.rows for end in ends)]
    return [*prose(told, *lead, " shows the ranks and the message sizes."), calls, details]


def _scale(profile: Profile) -> tuple[float, int]:
    return number(profile.rows[0], "nodes") or 1, len(profile.ranks)
