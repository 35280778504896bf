"""Which MPI and fabric: applications under each, with the fabric's part apart from the MPI's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shakedown.analysis.comparisons import variant_of
from shakedown.analysis.contests import (
    FABRICS,
    Contest,
    Part,
    crosses_nodes,
    differing_only_in,
    fabric_of,
    stack_contests,
    stack_of,
    variant_settings,
    versus,
)
from shakedown.analysis.dimensions import dataset_size, grouped, number, thinned, value_of
from shakedown.analysis.pairs import Pair
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import (
    CPUS_ALONE,
    MAX_BARS,
    amount,
    cases_run,
    differs,
    is_judged,
    job_axis,
    job_label,
    lead_score,
    leaves_gpus_idle,
    on_job,
    own_label,
    port_gbit,
    program,
    span_of,
    speed_words,
    stated,
    waiting_cause,
)
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, counted, digits, listing, times
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Bar, Bars, Chart, Mark, Panels
from shakedown.document.results import variant_name
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.comparisons import Compared


@dataclass(frozen=True)
class Choice:
    """What the results say for and against each stack."""

    applications: list[Contest]  # the widest gap that was shown first
    messages: list[Contest]

    def pairs(self, part: Part, context: Evaluation, *, of_messages: bool = False) -> list[Pair]:
        own = self.messages if of_messages else self.applications
        return [pair for one in own for pair in differing_only_in(part, one, context)]


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    choice = choice_of(context)
    if choice.applications:
        yield _applications(choice, context)
    elif not choice.messages and (rows := _tried(context)):
        yield from unjudged(
            "mpi-and-fabric", "the choice of MPI and fabric", rows, context, is_main=True
        )


def _tried(context: Evaluation) -> list[Result]:
    """The cases that ran under a chosen MPI or transport, and show nothing."""
    chosen = [
        row
        for row in cases_run(context)
        if "variant" in row.params and not is_judged([row], context)
        if variant_settings(row, context).given("mpi", "transport")
    ]
    return chosen if len(set(map(variant_of, chosen))) > 1 else []


def choice_of(context: Evaluation) -> Choice:
    def is_a_choice(contest: Contest) -> bool:
        """On a cluster with only Ethernet, TCP is the default again."""
        ranked = contest.ranked
        stacks = {stack_of(row, context) for row in ranked}
        is_known = all(fabric_of(row) for row in ranked)
        return len(stacks) > 1 or not is_known or differs(lead_in(contest, context), context)

    found = [
        one for one in stack_contests(context) if is_judged(one.rows, context) and is_a_choice(one)
    ]
    found.sort(key=lambda one: (not differs(lead_in(one, context), context), -one.gap))
    return Choice(
        [one for one in found if not one.is_of_messages],
        [one for one in found if one.is_of_messages and crosses_nodes(one.ranked[0])],
    )


def lead_in(contest: Contest, context: Evaluation) -> Pair:
    """The fastest over the slowest."""
    return versus(contest.ranked[0], contest.ranked[-1], context)


def stack_name(row: Result, beside: Sequence[Result], context: Evaluation) -> str:
    """Such as "MPICH over InfiniBand", if what the ranks reported tells it from the others."""
    stacks = {variant_of(one): stack_of(one, context) for one in beside}
    library, fabric = stack = stacks[variant_of(row)]
    is_titled = variant_settings(row, context).title or variant_of(row) in context.options.names
    if is_titled or list(stacks.values()).count(stack) > 1 or not fabric:
        return variant_name(row)
    if not library and not row.resolved and variant_of(row).lower() not in FABRICS:
        return variant_name(row)  # an imported name, which says more than the fabric
    return f"{library} over {fabric}" if library else fabric


def sides(pair: Pair, context: Evaluation) -> tuple[str, str]:
    """The two by what they differ in: their fabrics, their libraries, or both."""
    both = [pair.subject, pair.baseline]
    one, other = (stack_of(row, context) for row in both)
    is_named = any(variant_of(row) in context.options.names for row in both)  # by the authors
    for part in () if is_named else (0, 1):
        if one[1 - part] == other[1 - part] and one[part] != other[part] and all(one + other):
            return one[part], other[part]
    return stack_name(both[0], both, context), stack_name(both[1], both, context)


def _applications(choice: Choice, context: Evaluation) -> Argument:
    leads = [lead_in(one, context) for one in choice.applications]
    lead, names = leads[0], sides(leads[0], context)
    alike = [at for at, one in enumerate(leads) if sides(one, context) == names]
    shown = [choice.applications[at] for at in dict.fromkeys((0, alike[-1]))]
    row, is_shown = lead.subject, differs(lead, context)
    route, ports = _shared_route(lead, context), unlike_ports(lead, context)
    evidence = f"{capital(job_label(row, context))} gives {amount(row)} with {names[0]}, against "
    evidence += f"{amount(lead.baseline)} with {names[1]}{route}."
    contrary = contrary_to(lead, choice.applications, context)
    if contrary:
        evidence += f" Against that, {_finding(contrary, context)}."
    elif len(leads) > 1:
        start = "At the other extreme" if len(alike) > 1 else "Elsewhere"
        evidence += f" {start}, {_finding(leads[alike[-1] or 1], context)}."
    programs = list(dict.fromkeys(program(leads[at].subject, context) for at in alike))
    if is_shown:
        runs = "Applications run" if len(programs) > 1 else f"{capital(programs[0])} runs"
        gain = ("up to " if len(alike) > 1 else "") + times(lead.ratio.value)
        claim = f"{runs} {gain} as fast with {names[0]} as with {names[1]}"
        claim += route
        span = span_of(leads[at].ratio.value for at in alike)
        job, *other_jobs = {on_job(leads[at].subject).strip() for at in alike}
        where = capital(job) if job and not other_jobs else "In the largest jobs"
        if leaves_gpus_idle([leads[at].subject for at in alike], context):
            where += f", {CPUS_ALONE}"
        summary = f"{where}, {listing(programs, 3)} ran {span} as fast with {names[0]} "
        summary += f"as with {names[1]}"
        if route:
            summary += route if len(alike) == 1 else ", the widest gap with host staging on both"
        summary += (
            ", small problems gaining most." if _by_size([leads[at] for at in alike]) else "."
        )
        action = f"Use {names[0]} for every job that spans nodes"
        action += f", above all those like {own_label(row, context)}." if len(alike) > 1 else "."
        if not crosses_nodes(row):
            action = f"Use {names[0]} within a node, and compare again across nodes."
        if contrary:
            claim = f"Which of {names[0]} and {names[1]} is faster depends on the work"
            summary = f"{capital(_finding(lead, context))}, but {_finding(contrary, context)}."
            action = f"Time each application with {names[0]} and with {names[1]}."
        advice = f"Use {names[0]} between nodes{f' ({ports})' if ports else ''}."
        advice = action if contrary or not crosses_nodes(row) else advice
    else:
        claim, advice = "No MPI or fabric was shown to be faster than another", ""
        summary = "No difference in application speed was shown between the ways of communicating."
        action = "Choose by cost and support, or repeat the launches to look for a smaller gap."
    first = waiting_cause(lead, names, context) or _by_latency(lead, choice, context)
    causes = [first, ports and f"Beyond their kind, {ports}.", _within_a_node(shown[0], context)]
    causes.append(library_effect(choice, context))
    cause = " ".join(filter(None, causes)) or None
    rows = [row for one in choice.applications for row in one.rows]
    return Argument(
        name="mpi-and-fabric",
        section=row.benchmark,
        claim=claim,
        exhibit=_exhibit(shown, context),
        evidence=evidence,
        cause=cause if is_shown else "",
        action=action,
        weight=0.7 if is_shown else 0.45,
        summary=summary,
        advice=advice,
        scores=[_score(one, context) for one in leads],
        covers=stated(Compared, rows, context),
    )


def contrary_to(lead: Pair, found: list[Contest], context: Evaluation) -> Pair | None:
    """The widest gap by which this pair's loser beats its winner in other work."""
    winner, loser = variant_of(lead.subject), variant_of(lead.baseline)
    pairs = (
        versus(one.deciding[loser], one.deciding[winner], context)
        for one in found
        if one.deciding.keys() >= {winner, loser}
    )
    shown = (pair for pair in pairs if pair.ratio.value > 1 and differs(pair, context))
    return max(shown, key=lambda pair: pair.ratio.value, default=None)


def _shared_route(pair: Pair, context: Evaluation) -> str:
    """The gap is another where the GPUs' data need not pass through the host."""
    settings = (variant_settings(row, context) for row in (pair.subject, pair.baseline))
    return ", both with host staging" if all(one.cuda_aware is False for one in settings) else ""


def _by_size(leads: list[Pair]) -> bool:
    """Whether each program ran several sizes of problem, and gained less with each larger one."""
    programs = grouped(leads, lambda pair: pair.subject.benchmark).values()
    sizes = ([dataset_size(pair.subject) for pair in own] for own in programs)
    return all(len(own) > 1 and own == sorted(set(own)) for own in sizes)


def unlike_ports(pair: Pair, context: Evaluation) -> str:
    """A clause that the two networks differ in rate, and not only in kind."""
    rows = pair.subject, pair.baseline
    (one, other), (fast, slow) = (port_gbit(r, context) for r in rows), map(fabric_of, rows)
    if not (one and other) or one == other or fast == slow:
        return ""
    return f"the ports differ in rate: {fast} has {digits(one)} Gbit/s and {slow} {digits(other)}"


def gap_within_a_node(contest: Contest, context: Evaluation) -> Pair | None:
    """The part of the gap that no network can have caused."""
    ends, point = (contest.ranked[0], contest.ranked[-1]), contest.points[0]
    fast, slow = (point.get(variant_of(row)) for row in ends)
    if not (fast and slow and crosses_nodes(ends[0])) or crosses_nodes(fast):
        return None
    pair = versus(fast, slow, context)
    return pair if pair.ratio.value >= 1 and differs(pair, context) else None


def only_slower_used_tcp(pair: Pair) -> bool:
    is_tcp = ["tcp" in str(row.resolved.get("transport")) for row in (pair.subject, pair.baseline)]
    return is_tcp == [False, True]


def _within_a_node(contest: Contest, context: Evaluation) -> str:
    if not (pair := gap_within_a_node(contest, context)):
        return ""
    why = ", where the slower run also used TCP" if only_slower_used_tcp(pair) else ""
    gap = f"the gap in {own_label(pair.subject, context)} is {times(pair.ratio.value)}"
    return f"Not all of it is the network's: {gap} on one node{why}."


def _finding(pair: Pair, context: Evaluation) -> str:
    fast, slow = sides(pair, context)
    speed = speed_words(pair).removesuffix(" as")
    return f"{job_label(pair.subject, context)} is {speed} with {fast} as with {slow}"


def _across(contest: Contest) -> list[dict[str, Result]]:
    """Its jobs on several nodes, if it has any: within a node, no fabric is used."""
    several = [point for point in contest.points if all(map(crosses_nodes, point.values()))]
    return several or contest.points


def _first_pair(contest: Contest, context: Evaluation) -> Pair | None:
    fast, slow = (variant_of(row) for row in (contest.ranked[0], contest.ranked[-1]))
    point = next((one for one in _across(contest) if one.keys() >= {fast, slow}), contest.deciding)
    return None if point is contest.deciding else versus(point[fast], point[slow], context)


def _score(pair: Pair, context: Evaluation) -> Score:
    fast, slow = sides(pair, context)
    result = f"{times(pair.ratio.value)} as fast with {fast} as with {slow}"
    result += _shared_route(pair, context)
    return lead_score(capital(job_label(pair.subject, context)), result, pair, context)


def _by_latency(lead: Pair, choice: Choice, context: Evaluation) -> str | None:
    for contest in choice.messages:
        fast, slow = (contest.deciding.get(variant_of(r)) for r in (lead.subject, lead.baseline))
        if fast and slow and fast.unit == "us" and value_of(slow) > 1.5 * value_of(fast):
            names = sides(lead, context)
            return (
                f"The gap is likely due to latency, because a small message takes {amount(slow)} "
                f"with {names[1]} and {amount(fast)} with {names[0]}."
            )
    return None


def best_library(choice: Choice, context: Evaluation) -> Pair | None:
    """The widest gap between two MPIs on the best fabric: in applications, or else in messages."""
    first = next(iter([*choice.applications, *choice.messages]), None)
    fabric = first and fabric_of(first.ranked[0])
    for of_messages in (False, True):
        pairs = choice.pairs("library", context, of_messages=of_messages)
        if own := [pair for pair in pairs if fabric_of(pair.subject) == fabric]:
            return max(own, key=lambda pair: (differs(pair, context), pair.ratio.value))
    return None


def library_effect(choice: Choice, context: Evaluation) -> str:
    """A sentence that sets the MPI's part beside the fabric's, where both were varied."""
    fabrics, pair = choice.pairs("fabric", context), best_library(choice, context)
    if not (fabrics and pair):
        return ""
    row, (fast, slow) = pair.subject, sides(pair, context)
    is_applied = any(row is one for contest in choice.applications for one in contest.ranked)
    if not is_applied:
        return ""
    what = own_label(row, context)
    fabric = f"Changing only the fabric gains {span_of(one.ratio.value for one in fabrics)}"
    if not differs(pair, context):
        return f"{fabric}, and changing only the MPI was not shown to alter {what}."
    return (
        f"{fabric}; changing only the MPI, from {slow} to {fast}, gains "
        f"{times(pair.ratio.value)} in {what}."
    )


def baseline_in(contest: Contest, context: Evaluation) -> Result:
    return contest.deciding.get(context.options.baseline_variant or "") or contest.ranked[-1]


def _exhibit(shown: list[Contest], context: Evaluation) -> Figure | Table:
    lead = lead_in(shown[0], context)
    first, (fast, slow) = _first_pair(shown[0], context), sides(lead, context)
    rows = [row for contest in shown for row in contest.rows]
    if len(shown) == 1 and len(_relative(shown[0], context).bars) < 2:
        records = [
            {"With": capital(name), "Result": amount(row)}
            for name, row in ((fast, lead.subject), (slow, lead.baseline))
        ]
        return table(f"{job_label(lead.subject, context)}, both ways.", records, rows, "Result")
    caption = "Speed relative to the marked baseline, in jobs of the same size."
    if first and lead.ratio.value > (1 + context.margin) * first.ratio.value:
        caption = f"In {own_label(lead.subject, context)}, the lead of {fast} grows from "
        caption += f"{times(first.ratio.value)}{on_job(first.subject)} to "
        caption += f"{times(lead.ratio.value)}{on_job(lead.subject)}"
        caption += f"{_shared_route(lead, context)}."
    elif first:
        caption = f"The gap between {fast} and {slow} does not widen with the job."

    def draw() -> Chart:
        charts = {own_label(one.ranked[0], context): _relative(one, context) for one in shown}
        return Panels(charts) if len(charts) > 1 else next(iter(charts.values()))

    aliases = {
        stack_name(row, one.ranked, context): variant_name(row)
        for one in shown
        for row in one.ranked
    }
    return Figure(caption, draw, rows, aliases=aliases)


def _relative(contest: Contest, context: Evaluation) -> Bars:
    """A bar for each stack at each size of job, over the baseline's."""
    base, beside = baseline_in(contest, context), contest.ranked
    others = [row for row in beside if row is not base]
    axis = job_axis(contest.curve(base))
    points = [point for point in _across(contest) if variant_of(base) in point]
    by_count = grouped(points, lambda point: number(point[variant_of(base)], axis) or 1)
    bars = []
    for count, own in thinned(list(by_count.items()), max(1, min(6, MAX_BARS // len(others)))):
        for other in (row for row in others if variant_of(row) in own[-1]):
            pair = versus(own[-1][variant_of(other)], own[-1][variant_of(base)], context)
            is_open = pair.verdict == "inconclusive" and pair.ratio.low is not None
            text = times(pair.ratio.value) + (" (inconclusive)" if is_open else "")
            label = counted(count, axis) if axis else program(base, context)
            name = stack_name(other, beside, context)
            bars.append(Bar(label, pair.ratio.value, text, series=name))
    mark = Mark(1, stack_name(base, beside, context))
    return Bars("Relative speed", bars, [mark], is_sorted=False)
