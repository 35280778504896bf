"""The MPI profile: time by scale, by call and by rank, and the sizes of the messages."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.dimensions import dataset_size, grouped, number, thinned
from shakedown.analysis.profiles import Profile, profiles_of
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import (
    capital,
    counted,
    digits,
    listing,
    percent,
    size,
    with_detail,
)
from shakedown.document.blocks import Block, Figure, Text, line
from shakedown.document.charts import Axis, Bar, Bars, Chart, Line, Lines, Panels, Point
from shakedown.document.components import numbered
from shakedown.document.results import automatic, settings_of, variant_name
from shakedown.model import COUNTS, PROFILE, PROFILE_PARAMS
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.layout import case_names, distinct, drawn_note, shared

_UNEVEN_POINTS = 10  # of per cent between a rank and the median
_MAX_BARS, _MAX_CALLS, _MAX_RANKS = 12, 5, 256
_IN_MPI = Axis("Time in MPI (%)")
_Drawing = Callable[[dict[str, Profile]], Chart]
_MAX_PROGRAMS = 2  # on a device of a system


@dataclass(frozen=True, kw_only=True)
class TimeInMpi(Finding):
    kind: str = "mpi-profile"
    profile: Profile
    uneven_ranks: list[int]


def analyze(context: Analysis) -> Iterator[Finding]:
    for profile in profiles_of(context.dataset.of_kind("profile")):
        if profile.in_mpi:
            yield TimeInMpi(rows=profile.rows, profile=profile, uneven_ranks=_uneven(profile.ranks))


def _uneven(ranks: dict[int, float]) -> list[int]:
    median = statistics.median(ranks.values()) if ranks else 0
    return [rank for rank, share in ranks.items() if median - share > _UNEVEN_POINTS]


@describe.register
def _describe_time_in_mpi(finding: TimeInMpi, context: Evaluation) -> Text:
    profile, first = finding.profile, finding.rows[0]
    main = [(call, share / profile.in_mpi) for call, share in profile.calls.items()][:3]
    calls = listing(f"{percent(share)} in {call}" for call, share in main if share >= 0.01)
    more = [_balance(profile.ranks)]
    if any(profile.sizes.values()):
        low, high = map(size, (profile.size_at(0.1), profile.size_at(0.9)))
        count = counted(sum(profile.sizes.values()), "message")
        span = f"the size class of {low}" if low == high else f"the size classes {low} to {high}"
        more.append(f"At least four fifths of the {count} fall in {span}.")
    if first.shares_device:
        more.append("The ranks shared one GPU, so their waits are not those of separate GPUs.")
    total = percent(profile.in_mpi / 100) if profile.in_mpi >= 0.1 else "under 0.1%"
    program = context.short_name(str(first.params.get("of", "the program")))
    name = with_detail(program, settings_of(first, {*PROFILE_PARAMS, *automatic(first)}))
    return Text(
        f"the ranks spend {total} of their time in MPI; of that, {calls}.",
        " ".join(filter(None, more)),
        opening=f"In {name}{context.on(first)}",
        data={
            "in_mpi": profile.in_mpi,
            "calls": profile.calls,
            "uneven_ranks": finding.uneven_ranks,
        },
    )


def _balance(ranks: dict[int, float]) -> str:
    if len(ranks) < 2:
        return ""
    low, high = min(ranks.values()), max(ranks.values())
    if uneven := _uneven(ranks):
        return (
            f"The share is as low as {percent(low / 100)} on {numbered('rank', uneven)}, against a "
            f"median of {percent(statistics.median(ranks.values()) / 100)}: the others may be "
            "waiting for work done there."
        )
    return f"The ranks' shares lie within {digits(max(high - low, 0.1), 2)} percentage points."


def profile_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    if benchmark != PROFILE:
        return []
    profiles = [finding.profile for finding in context.found(TimeInMpi)]
    if not profiles:
        return [line("The profiled launches made no MPI call in their timed region.")]
    profiles.sort(key=_scale)
    order = context.configurations
    programs = grouped(profiles, _program)
    kept = sorted(programs, key=lambda key: (order.index(key[0]), key[2] == "cpu"))[:_MAX_PROGRAMS]
    first, *others = (programs[key] for key in kept)
    figures = [_growth(first, context), *_details(first, context)]
    for own in others:
        growth = _growth(own, context)
        figures += [growth] if growth else _details(own, context)[:1]
    return [figure for figure in figures if figure]


def _what(profiles: list[Profile], context: Evaluation) -> str:
    firsts = [profile.rows[0] for profile in profiles]
    program = capital(context.short_name(str(firsts[0].params.get("of", "the program"))))
    return program + shared(firsts, context, {*PROFILE_PARAMS, *automatic(firsts[0])})


def _named(profiles: list[Profile]) -> dict[str, Profile]:
    names = case_names([profile.rows[0] for profile in profiles], PROFILE_PARAMS, metrics=False)
    return dict(zip(distinct([name or "the job" for name in names]), profiles, strict=True))


def _details(profiles: list[Profile], context: Evaluation) -> list[Figure]:
    """The calls, the ranks and the messages of the smallest and the largest problem."""
    curves = grouped(profiles, _case).values()
    by_problem = grouped(curves, lambda curve: dataset_size(curve[0].rows[0]))
    problems = [by_problem[value] for value in dict.fromkeys((min(by_problem), max(by_problem)))]
    leanest = [min(ways, key=lambda curve: (-len(curve), curve[-1].in_mpi)) for ways in problems]
    ends = [profile for curve in leanest for profile in _ends(curve)]
    shown = profiles
    if len(shown) > _MAX_BARS:
        shown = [
            profile
            for ways, lean in zip(problems, leanest, strict=True)
            for profile in (*_ends(lean), *(curve[-1] for curve in ways if curve is not lean))
        ][:_MAX_BARS]

    def figure(words: str, some: list[Profile], draw: _Drawing) -> list[Figure]:
        rows = [row for profile in some for row in profile.rows]
        return (
            [Figure(f"{_what(some, context)}: {words}", partial(draw, _named(some)), rows)]
            if some
            else []
        )

    note = drawn_note(len(shown), len(profiles), "profiles")
    ranked = [one for one in ends if len(one.ranks) > 1]
    sized = [one for one in ends if any(one.sizes.values())]
    return [
        *figure(
            f"share of the time in each MPI call, averaged over the ranks.{note}", shown, _calls
        ),
        *figure("each rank's time in MPI.", ranked, _ranks),
        *figure("the messages by size, rounded up to a power of two.", sized, _sizes),
    ]


def _calls(named: dict[str, Profile]) -> Bars:
    totals = sum((Counter(profile.calls) for profile in named.values()), Counter[str]())
    main = [call for call, _ in totals.most_common(_MAX_CALLS)]
    bars = []
    for name, profile in named.items():
        shares = {call: profile.calls.get(call, 0) for call in main}
        shares["other calls"] = sum(v for call, v in profile.calls.items() if call not in main)
        bars += [Bar(name, v, percent(v / 100), series=call) for call, v in shares.items() if v]
    return Bars(_IN_MPI.title, bars, is_sorted=False, is_stacked=True)


def _ranks(named: dict[str, Profile]) -> Lines:
    lines = [
        Line(name, [Point(*point) for point in thinned(list(one.ranks.items()), _MAX_RANKS)])
        for name, one in named.items()
    ]
    return Lines(Axis("Rank"), _IN_MPI, lines)


def _sizes(named: dict[str, Profile]) -> Panels:
    classes = sorted({limit for profile in named.values() for limit in profile.sizes})
    return Panels({name: size_bars(profile, classes) for name, profile in named.items()})


def size_bars(profile: Profile, classes: Sequence[int]) -> Bars:
    """The share of its messages in each of these size classes."""
    total = sum(profile.sizes.values()) or 1
    shares = {size(limit): profile.sizes.get(limit, 0) / total for limit in classes}
    bars = [Bar(name, 100 * part, percent(part) if part else "") for name, part in shares.items()]
    return Bars("Share of the messages (%)", bars, is_sorted=False)


def _growth(profiles: list[Profile], context: Evaluation) -> Figure | None:
    """A panel for the smallest and the largest problem, and a line for each variant."""
    curves = [curve for curve in grouped(profiles, _case).values() if len(curve) > 1]
    if not curves:
        return None
    sizes = sorted(dataset_size(curve[0].rows[0]) for curve in curves)
    curves = [c for c in curves if dataset_size(c[0].rows[0]) in (sizes[0], sizes[-1])]
    firsts = [curve[0].rows[0] for curve in curves]
    problems = case_names(firsts, (*PROFILE_PARAMS, *COUNTS, "variant"), metrics=False)
    over_nodes = all(_scale(c[0])[0] < _scale(c[-1])[0] for c in curves)
    axis = Axis("Nodes" if over_nodes else "Ranks", "counts")
    panels: dict[str, Lines] = {}
    for problem, first, curve in zip(problems, firsts, curves, strict=True):
        points = [Point(_scale(one)[0 if over_nodes else 1], one.in_mpi) for one in curve]
        lines = panels.setdefault(problem, Lines(axis, _IN_MPI, [])).lines
        lines.append(Line(variant_name(first), points))
    shown = [profile for curve in curves for profile in curve]
    rows = [row for profile in shown for row in profile.rows if row.metric == "time_share"]
    caption = f"{_what(shown, context)}: share of the time in MPI, by the number of "
    return Figure(f"{caption}{axis.title.lower()}.", partial(Panels, panels), rows)


def _ends(curve: list[Profile]) -> list[Profile]:
    return [curve[0], curve[-1]] if len(curve) > 1 else curve


def _program(profile: Profile) -> tuple[str, object, object]:
    row = profile.rows[0]
    return row.configuration, row.params.get("of"), row.params.get("device")


def _case(profile: Profile) -> object:
    """A key that is equal for one case at every scale."""
    params = profile.rows[0].params.items()
    return frozenset(item for item in params if item[0] not in (*PROFILE_PARAMS, *COUNTS))


def _scale(profile: Profile) -> tuple[float, float]:
    return number(profile.rows[0], "nodes") or 1, len(profile.ranks)


TOPIC = Topic(27, analyze, profile_blocks)
