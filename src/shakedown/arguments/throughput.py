"""Independent jobs side by side: whether they slow each other."""

from shakedown.analysis.dimensions import (
    grouped,
    is_on_cpu,
    key_without,
    number,
    speed,
    thinned,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.throughput import COPY_DIMENSIONS, SLOWED, copies_of, is_transfer
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import code_name
from shakedown.arguments.unjudged import unjudged
from shakedown.core.wording import capital, digits, listing, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars
from shakedown.document.hardware import likely_causes
from shakedown.document.results import quantity
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.throughput import Together

_MAX_BARS = 12


def arguments(assessment: Assessment) -> list[Argument]:
    context = assessment.context
    every = [one for one in context.found(Together) if not is_transfer(one.throughput.lone)]
    sound = [one for one in every if all(can_show_fault(row, context.dataset) for row in one.rows)]
    if not sound:
        rows = [row for one in every for row in one.rows]
        return unjudged("throughput", "the test of jobs side by side", rows, context)
    sound.sort(key=_share)
    worst, row = sound[0], _most(sound[0])
    is_slowed, kept, work = _share(worst) < SLOWED, percent(_share(worst)), _work(worst, context)
    systems = dict.fromkeys(context.name(_most(one).configuration) for one in sound)
    where = context.on_system(row)
    where = where if is_slowed or not where else f" on {listing(systems, 3)}"
    at_worst = " at worst" if len(sound) > 1 and is_slowed else ""
    jobs = f"{digits(copies_of(row))} copies of {work}"
    together, lone = (quantity(one.value or 0, one.unit, 3) for one in (row, worst.throughput.lone))
    verb = "add up to" if row.better == "higher" else "take"
    evidence = f"{'At worst, ' if len(sound) > 1 else ''}{jobs} {verb} {together}, against {lone} "
    evidence += "for one alone."
    if len(sound) > 1:
        unharmed = sum(_share(one) >= SLOWED for one in sound)
        which = (
            "All" if unharmed == len(sound) else f"{unharmed} of the" if unharmed else "None of the"
        )
        evidence += f" {which} {len(sound)} workloads keep over nine tenths of their speed."
    spread = _spread_over_gpus(sound, context)
    if is_slowed:
        claim = f"Jobs side by side slow each other, to {kept} at worst"
        cause = f"Likely because {likely_causes(worst.causes)}." if worst.causes else None
        action = f"Plan the capacity for {work} by the rate together, not by a lone job's."
    else:
        claim = "The jobs tested run side by side without slowing each other"
        if len({_work(one, context) for one in sound}) == 1:
            claim = f"Copies of {work} run side by side without slowing each other"
        if _share(worst) < 1 - context.margin:
            claim = f"Independent jobs side by side lose at most {percent(1 - _share(worst))}"
        cause = ""  # little is lost, so nothing needs one
        if spread:
            cause = f"They lose little because they exchange no data: by contrast, {spread}."
        action = "For many separate runs like these, give each its own device: the rates add up."
    return [
        Argument(
            name="throughput",
            section="throughput",
            claim=claim,
            exhibit=_figure(sound, context),
            evidence=evidence,
            cause=cause,
            action=action,
            status="weak" if is_slowed else "good",
            weight=0.45,
            summary=f"With several jobs at once{where}, each keeps {kept} of its speed{at_worst}.",
            advice="Run many separate jobs one to a GPU, rather than each on all the GPUs."
            if spread and not is_slowed
            else "",
            scores=[
                Score(
                    f"Several jobs at once{where}",
                    f"each keeps {kept} of its speed{at_worst}",
                    status="weak" if is_slowed else "good",
                    rows=worst.rows,
                )
            ],
        )
    ]


def _most(finding: Together) -> Result:
    return finding.throughput.together[-1]


def _share(finding: Together) -> float:
    return finding.throughput.share(_most(finding)).value


def _work(finding: Together, context: Evaluation) -> str:
    row = _most(finding)
    device = " on CPUs" if is_on_cpu(row) else ""
    return code_name(row, context) + device + context.on_system(row)


def _spread_over_gpus(findings: list[Together], context: Evaluation) -> str | None:
    """A clause on the same work as one job on as many GPUs, if that does clearly worse."""
    free = (*COPY_DIMENSIONS, "gpus", "ranks", "nodes")
    one_job = (row for row in context.medians if copies_of(row) == 1 and row.is_on_one_node)
    cases = grouped(one_job, lambda row: (key_without(row, free), number(row, "gpus")))
    for finding in findings:
        lone, count = finding.throughput.lone, copies_of(_most(finding))
        for row in cases.get((key_without(lone, free), count), []):
            gain = speed(row) / speed(lone)
            is_usable = can_show_fault(row, context.dataset) and not row.has("weak")
            if is_usable and gain < SLOWED * count * _share(finding):
                work = _work(finding, context)
                return f"one job of {work} spread over {digits(count)} GPUs gains {times(gain)}"
    return None


def _figure(findings: list[Together], context: Evaluation) -> Figure | None:
    """Each work once, at its worst. Bars that all reach their ideal would show nothing."""
    named = grouped(findings, lambda one: _work(one, context))
    shown = thinned([own[0] for own in named.values()][::-1], _MAX_BARS)
    if len(shown) < 2 or _share(findings[0]) >= SLOWED:
        return None
    bars = [
        Bar(
            f"{capital(_work(one, context))}, {digits(copies_of(_most(one)))} copies",
            100 * _share(one),
            percent(_share(one)),
            context.name(_most(one).configuration),
            limit=100,
        )
        for one in shown
    ]
    chart = Bars("Speed of each copy (% of a lone one)", bars, limit_name="alone")
    caption = f"{capital(_work(findings[0], context))} suffers most from its neighbours."
    return Figure(caption, lambda: chart, [row for one in shown for row in one.rows])
