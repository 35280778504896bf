"""The present results that differ from the last earlier ones of the same cases."""

from collections.abc import Iterator

from shakedown.analysis.dimensions import grouped, value_of
from shakedown.analysis.evidence import can_show_fault
from shakedown.arguments.base import Argument, Assessment
from shakedown.compare.changes import Change
from shakedown.compare.history import Step, changed_facts, histories
from shakedown.core.wording import capital, counted, listing, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.results import case_name, name_of, quantity
from shakedown.topics.base import Evaluation

_MOST_BARS = 8
_NOTABLE = 0.05


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context, dataset = assessment.context, assessment.context.dataset
    if not dataset.superseded:
        return
    current = {row.key for row in context.headlines}
    moved = [
        (change, step)
        for history in histories(dataset, context.margin, lambda row: row.configuration)
        for step in history.steps
        for change in (step.comparison.changes if step.comparison else [])
        if change.verdict in ("slower", "faster") and change.subject.key in current
        if all(can_show_fault(row, dataset) for row in (change.subject, change.baseline))
        if abs(_ratio(change) - 1) >= _NOTABLE
    ]
    if moved:
        yield _argument(sorted(moved, key=lambda pair: _ratio(pair[0])), assessment)


def _ratio(change: Change) -> float:
    return change.known_ratio.value if change.known_ratio else 1


def _argument(moved: list[tuple[Change, Step]], assessment: Assessment) -> Argument:
    context, has_nodes = assessment.context, len(assessment.health.nodes) > 1
    by_verdict = grouped((change for change, _ in moved), lambda change: change.verdict)
    slower = by_verdict.get("slower", [])
    first, step = moved[0] if slower else moved[-1]
    after, before = (quantity(value_of(r), r.unit, 3) for r in (first.subject, first.baseline))
    date = context.dataset.runs[first.baseline.run].started[:10]
    counts = [
        f"{counted(len(own), 'result')} {'is' if len(own) == 1 else 'are'} {verdict}"
        for verdict, own in by_verdict.items()
    ]
    facts = changed_facts(step.comparison) if step.comparison else []
    name = name_of(first.subject) + context.on_system(first.subject)
    return Argument(
        name="history",
        section="history",
        claim=f"{listing(counts)} than when last measured",
        exhibit=_figure([change for change, _ in moved], context, has_nodes=has_nodes),
        evidence=f"{capital(case_name(first.subject, node=has_nodes))}"
        f"{context.on_system(first.subject)} now gives {after}, against {before} on {date}.",
        cause=f"The two runs also differ in {listing(facts, 4)}, which may be why."
        if facts
        else "Nothing that was recorded of the hardware or the software differs between the runs.",
        action="Measure again to confirm it, then undo one change at a time."
        if slower
        else "Take the new results as the baseline.",
        status="weak" if slower else "neutral",
        weight=0.65 if slower else 0.3,
        summary=f"Since {date}, {name} has lost up to {percent(1 - _ratio(first))} of its speed."
        if slower
        else "",
        advice=f"Find out what has slowed {name} since {date}." if slower else "",
    )


def _figure(changes: list[Change], context: Evaluation, *, has_nodes: bool) -> Figure | None:
    shown = sorted(changes, key=lambda one: (_ratio(one) > 1, -abs(_ratio(one) - 1)))[:_MOST_BARS]
    if len(shown) < 2:
        return None
    bars = [
        Bar(
            capital(case_name(one.subject, node=has_nodes)) + context.on_system(one.subject),
            100 * _ratio(one),
            percent(_ratio(one)),
            status="weak" if one.verdict == "slower" else "neutral",
        )
        for one in shown
    ]
    chart = Bars("Share of the earlier speed (%)", bars, [Mark(100, "earlier")])
    span = " to ".join(dict.fromkeys(percent(end(map(_ratio, shown))) for end in (min, max)))
    caption = f"The results that moved most are at {span} of their earlier speed."
    return Figure(caption, lambda: chart, [one.subject for one in shown])
