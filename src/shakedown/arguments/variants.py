"""Containers against none, and the variants and switches that no other argument takes up."""

from collections.abc import Callable, Iterator, Sequence

from shakedown.analysis.comparisons import Comparison, peer_groups_spanned
from shakedown.analysis.contests import contests, variant_settings, versus
from shakedown.analysis.dimensions import grouped, value_of
from shakedown.analysis.pairs import Pair
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.cases import (
    MAX_BARS,
    amount,
    differs,
    is_judged,
    job_label,
    problem_name,
    program,
    span_of,
    speed_words,
    stated,
    waiting_cause,
)
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, counted, digits, joined, listing, percent, times
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.results import metric_name, variant_name
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.comparisons import Compared, compared_names
from shakedown.topics.layout import distinct

_MAX_PROGRAMS = 3
_DEFAULT = "the default"
_IN_AND_OUT = "inside", "outside the container"  # a virtual machine has no bare metal
_Change = tuple[Pair, tuple[str, str]]  # and the names of its two sides


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    contained = [pair for each in context.comparisons for pair in _contained(each, context)]
    if judged := [one for one in contained if is_judged([one.subject, one.baseline], context)]:
        yield _containers(judged, context)
    elif contained:
        rows = [row for pair in contained for row in (pair.subject, pair.baseline)]
        yield from unjudged("containers", "the cost of containers", rows, context, is_main=True)
    by_program = grouped(_changes(context), lambda change: change[0].subject.benchmark).values()
    widest = sorted(by_program, key=lambda own: -max(_gap(pair) for pair, _ in own))
    yield from (_settings(own, context) for own in widest[:_MAX_PROGRAMS])


def _gap(pair: Pair) -> float:
    return max(pair.ratio.value, 1 / pair.ratio.value)


def _contained(comparison: Comparison, context: Evaluation) -> list[Pair]:
    """The comparison's pairs as the container over none, if that is what it compares."""
    if comparison.kind != "variant":
        return []
    one, other = (variant_settings(r, context) for r in (comparison.subject, comparison.baseline))
    if one.in_words() not in ("", "container", "no container") or one.env or other.env:
        return []
    if other.container is False and one.container is not False:
        return comparison.pairs
    if one.container is False and other.container is not False:
        return [versus(pair.baseline, pair.subject, context) for pair in comparison.pairs]
    return []


def _containers(pairs: list[Pair], context: Evaluation) -> Argument:
    machines = [context.machine(pair.baseline) for pair in pairs]
    is_metal = all(machine and machine.virtual is False for machine in machines)
    inside, outside = ("in a container", "on bare metal") if is_metal else _IN_AND_OUT
    by_program = grouped(pairs, lambda pair: pair.subject.benchmark).values()
    lowest = [min(own, key=lambda pair: pair.ratio.value) for own in by_program]
    slower = [pair for pair in pairs if differs(pair, context) and pair.ratio.value < 1]
    worst = min(slower or pairs, key=lambda pair: pair.ratio.value)
    level, margin = sum(one.verdict == "equivalent" for one in pairs), digits(100 * context.margin)
    ratios = span_of(pair.ratio.value for pair in pairs)
    programs = listing((program(pair.subject, context) for pair in lowest), 6)
    cases = counted(len(pairs), "case")
    evidence = f"In {cases} of {programs}, the speed {inside} is {ratios} that {outside}."
    action = "Use containers wherever they are convenient."
    if slower:
        cost = percent(1 - worst.ratio.value)
        claim = f"The container costs {program(worst.subject, context)} up to {cost} of its speed"
        evidence += f" It is slower in {len(slower)}, and most of all in "
        evidence += f"{job_label(worst.subject, context)}."
        action = f"Run {program(worst.subject, context)} {outside} until the gap is understood."
        summary = f"Running in a container loses up to {cost} of the speed."
    elif level == len(pairs):
        claim = f"Containers cost less than {margin}% of the speed"
        evidence += f" The whole 95% interval of every ratio lies within {margin}%."
        summary = f"Programs run as fast {inside} as {outside}, within {margin}%."
    else:
        claim = "Containers were not shown to cost any speed"
        evidence += f" None is slower beyond doubt, and {level or 'none'} "
        evidence += f"{'are' if level > 1 else 'is'} shown to lie within {margin}%."
        summary = f"No program was shown to run slower {inside} than {outside}."
    rows = [row for pair in pairs for row in (pair.subject, pair.baseline)]

    def name(pair: Pair) -> str:
        return program(pair.subject, context) + (f" {inside}" if len(lowest) == 1 else "")

    over_rdma = (one for one in pairs if "rdma" in str(one.subject.resolved.get("transport")))
    caption = f"Each program's worst case: its speed {inside} relative to that {outside}."
    return Argument(
        name="containers",
        section=worst.subject.benchmark,
        claim=claim,
        exhibit=_ratios(caption, lowest, name, outside),
        evidence=evidence,
        cause=_container_cause(
            worst if slower else next(over_rdma, worst), context, is_slower=bool(slower)
        ),
        action=action,
        status="weak" if slower else "good" if level == len(pairs) else "neutral",
        weight=0.55 if len(lowest) > 1 or slower else 0.3,
        summary=summary,
        scores=[
            Score(
                "Speed in a container",
                f"{ratios} that {outside}",
                status="weak" if slower else "good" if level == len(pairs) else "neutral",
                rows=[worst.subject, worst.baseline],
            )
        ],
        covers=stated(Compared, rows, context),
    )


def _container_cause(pair: Pair, context: Evaluation, *, is_slower: bool) -> str | None:
    inside, outside = (str(r.resolved.get("transport", "")) for r in (pair.subject, pair.baseline))
    if is_slower and "tcp" in inside and "rdma" in outside:
        return "It is slower because its ranks reported TCP in the container, and RDMA outside it."
    if is_slower:
        names = "no container", "the container"
        return waiting_cause(versus(pair.baseline, pair.subject, context), names, context)
    if inside == outside and "rdma" in inside:
        return "That is likely because the ranks use the same RDMA ports inside it as outside."
    return ""


def _ratios(
    caption: str, pairs: Sequence[Pair], name: Callable[[Pair], str], baseline: str
) -> Figure | Table:
    pairs = sorted(pairs, key=_gap, reverse=True)[:MAX_BARS]
    rows = [row for pair in pairs for row in (pair.subject, pair.baseline)]
    if len(pairs) == 1:
        records = [
            {"Case": capital(label), "Result": amount(row)}
            for label, row in zip((name(pairs[0]), baseline), rows, strict=True)
        ]
        return table(f"{capital(metric_name(rows[0]))}, both ways.", records, rows, "Result")
    bars = [
        Bar(capital(label), ratio.value, times(ratio.value), interval=interval)
        for label, pair in zip(distinct(list(map(name, pairs))), pairs, strict=True)
        for ratio in [pair.ratio]
        for interval in [(ratio.low, ratio.high) if ratio.low and ratio.high else None]
    ]
    return Figure(caption, lambda: Bars("Relative speed", bars, [Mark(1, baseline)]), rows)


def _is_argued_elsewhere(comparison: Comparison) -> bool:
    row = comparison.subject
    is_control = comparison.parameter in row.definition.tagged("communicates")
    of_placement = row.kind == "link" or row.has("host_link")
    of_placement |= comparison.parameter == "socket" and row.has("point_to_point")
    return is_control or of_placement or comparison.parameter == "precision"


def _changes(context: Evaluation) -> Iterator[_Change]:
    """Each other variant and switch against its baseline, in its largest job."""
    taken = {row.key for one in contests(context) if one.subject != "other" for row in one.rows}
    for comparison in context.at_best(context.comparisons):
        pair = comparison.quoted
        if not is_judged([pair.subject, pair.baseline], context):
            continue
        if comparison.kind in ("switch", "gpu_set") and not _is_argued_elsewhere(comparison):
            yield pair, compared_names(comparison, context)
        is_own = comparison.kind == "variant" and pair.subject.key not in taken
        if is_own and not _contained(comparison, context):
            base = variant_name(pair.baseline) if "variant" in pair.baseline.params else _DEFAULT
            yield pair, (variant_name(pair.subject), base)


def _settings(changes: list[_Change], context: Evaluation) -> Argument:
    changes = sorted(
        changes, key=lambda change: (not differs(change[0], context), -_gap(change[0]))
    )
    pair, (side, base) = changes[0]
    names = {id(one): own for one, own in changes}
    what, is_shown = program(pair.subject, context), differs(pair, context)

    def finding(one: Pair) -> str:
        case = job_label(one.subject, context)
        return f"with {names[id(one)][0]}, {case} is {speed_words(one)} with {names[id(one)][1]}"

    def label(one: Pair) -> str:
        alike = [other.subject for other, own in changes if own == names[id(one)]]
        is_mixed = len({other.subject.configuration for other, _ in changes}) > 1
        change = names[id(one)][0] if len(alike) < len(changes) else ""
        system = context.name(one.subject.configuration) if is_mixed else ""
        return joined(change, problem_name(one.subject, alike), system) or names[id(one)][0]

    evidence = f"{capital(finding(pair))}, {amount(pair.subject)} against {amount(pair.baseline)}."
    if second := next((one for one, own in changes if own != (side, base)), None):
        evidence += f" {capital(finding(second))}."
    decided = [(one, own) for one, own in changes if differs(one, context)]
    ranked = dict.fromkeys(own if one.ratio.value > 1 else own[::-1] for one, own in decided)
    chosen = [f"{fast} to {slow}" for fast, slow in ranked if (slow, fast) not in ranked][:2]
    gains = sum(one.ratio.value > 1 for one, _ in decided)
    helps = dict.fromkeys(own[0] for one, own in decided if one.ratio.value > 1)
    helpful = listing(helps, 4) + (", each on its own" if len(helps) > 1 else "")
    caption = f"Of these changes, each in its largest job, {what} gains speed only with {helpful}."
    if gains in (0, len(changes)):
        caption = (
            f"{capital(what)} gains speed in {'every' if gains else 'no'} case that was tried."
        )
    bases = {own[1] for _, own in changes}
    rows = [row for one, _ in changes for row in (one.subject, one.baseline)]
    up_to = "up to " if sum(own == (side, base) for _, own in changes) > 1 else ""
    effect = f"makes {what} {up_to}{percent(pair.ratio.value - 1)} faster"
    if pair.ratio.value < 1:
        effect = f"slows {what} by {up_to}{percent(1 - pair.ratio.value)}"
    sweeps = (one for one in context.sweeps if one.has_best and not one.has_message_size)
    if up_to and {row.key for one in sweeps for row in one.rows} & {row.key for row in rows}:
        effect += " once it is tuned"  # the gap at a worse setting may be wider
    action = (
        f"Prefer {', and '.join(chosen)}." if chosen else "Choose by convenience, or case by case."
    )
    cause = _setting_cause(pair, (side, base), context) if is_shown else ""
    if bases == {_DEFAULT} and not gains:  # what was changed for the worse is itself the cause
        cause = cause or ""
        if chosen:
            worse = listing(dict.fromkeys(own[0] for _, own in decided), 3)
            action = f"Avoid running with {worse}. The default is this study's; yours may differ."
    return Argument(
        name=f"settings-of-{pair.subject.benchmark}",
        section=pair.subject.benchmark,
        claim=f"Running with {side} {effect}"
        if is_shown
        else f"No other way of running {what} was shown to matter",
        exhibit=_ratios(
            caption, [one for one, _ in changes], label, base if len(bases) == 1 else "unchanged"
        ),
        evidence=evidence,
        cause=cause,
        action=action,
        weight=0.4 if is_shown else 0.15,
        covers=stated(Compared, rows, context),
    )


def _setting_cause(pair: Pair, names: tuple[str, str], context: Evaluation) -> str | None:
    if pair.ratio.value < 1:
        pair, names = versus(pair.baseline, pair.subject, context), (names[1], names[0])

    if "gpu_set" in pair.subject.params:
        near, far = (peer_groups_spanned(row, context) for row in (pair.subject, pair.baseline))
        if near == 1 < far:
            return (
                "The gap opens because the slower set spans GPUs that cannot reach each other's "
                "memory, so their data goes through the host."
            )

    def waits(row: Result) -> dict[str, Result]:
        own = context.dataset.described_by(row)
        return {r.metric: r for r in own if (r.unit, r.better) == ("%", "lower") and r.value}

    fast, slow = waits(pair.subject), waits(pair.baseline)
    for metric in sorted(fast.keys() & slow.keys()):
        if value_of(slow[metric]) - value_of(fast[metric]) >= 50 * (1 - 1 / pair.ratio.value):
            return (
                f"In {job_label(pair.subject, context)}, the gap opens because the "
                f"{metric_name(slow[metric])} is {amount(slow[metric])} "
                f"with {names[1]}, against {amount(fast[metric])} with {names[0]}."
            )
    return waiting_cause(pair, names, context)
