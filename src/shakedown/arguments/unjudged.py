"""What an argument leaves unjudged: faults, and results that show no speed of the machine."""

from collections.abc import Sequence
from dataclasses import replace

from shakedown.analysis.contests import crosses_nodes
from shakedown.analysis.dimensions import grouped, number
from shakedown.analysis.evidence import disturbance, why_blameless
from shakedown.arguments.base import Argument, Score
from shakedown.arguments.cases import job_axis, program
from shakedown.core.wording import capital, counted, digits, joined, listing
from shakedown.document.blocks import Table, table
from shakedown.document.charts import Status
from shakedown.document.results import variant_name, void_remedy, void_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation


def without_fault(status: Status) -> Status:
    """An argument's status from its results': a fault has a section of its own."""
    return "weak" if status == "fault" else "neutral" if status == "unknown" else status


def unjudged(
    name: str, subject: str, rows: Sequence[Result], context: Evaluation, *, is_main: bool = False
) -> list[Argument]:
    """An argument that the subject ran, if the smoke size or a disturbance spoilt these rows.

    A subject that `is_main` may be a study's question, so it also has words for page 1.
    """
    spoilt = [(why_blameless(row, context.dataset), disturbance(row)) for row in rows]
    reasons = list(dict.fromkeys(one for both in spoilt if both[0] for one in both if one))
    if not reasons:
        return []
    why, remedy = listing(map(void_text, reasons)), void_remedy(reasons)
    brief = Argument(
        name=name,
        section=rows[0].benchmark,
        claim=f"{capital(subject)} ran, but cannot be judged",
        exhibit=None,
        evidence="Its values are in the appendix. "
        f"They are no measure of the machine, since {why}.",
        cause="",
        action=f"Repeat the tests {remedy}.",
        status="unknown",
        weight=0.1,
        is_void=True,
    )
    if not is_main:
        return [brief]
    exhibit, scores = _what_ran(subject, rows, context)
    programs = listing(dict.fromkeys(program(row, context) for row in rows), 4)
    cases = len({(row.run, row.case_id) for row in rows})
    return [
        replace(
            brief,
            claim=f"{capital(subject)} cannot be judged from this run",
            exhibit=exhibit,
            evidence=f"{capital(programs)} gave results in {counted(cases, 'case')}.",
            cause=f"Their speeds are not the machine's, because {why}.",
            weight=0.3,
            summary=f"This run says nothing about {subject}, because {why}.",
            advice=f"Run the study again {remedy} before deciding anything.",
            scores=scores,
        )
    ]


def _what_ran(
    subject: str, rows: Sequence[Result], context: Evaluation
) -> tuple[Table, list[Score]]:
    records, scores = [], []
    for own in grouped(rows, lambda row: row.benchmark).values():
        axis = "nodes" if any(map(crosses_nodes, own)) else job_axis(own)
        variants = list(dict.fromkeys(map(variant_name, own)))
        counts = sorted({number(row, axis) or 1 for row in own})
        sizes = listing([*map(digits, counts[:-1]), counted(counts[-1], axis)], 5) if axis else ""
        ways = listing(variants, 6) if variants != ["default"] else ""
        what = capital(program(own[0], context))
        records.append({"Program": what, "Ran on": sizes, "Ways of running": ways})
        ran = joined(
            f"ran on {sizes}" if sizes else "ran",
            f"{len(variants)} ways" if len(variants) > 1 else "",
        )
        scores.append(Score(f"{capital(subject)} ({what})", ran, status="unknown", rows=own[-1:]))
    return table("The cases that ran to the end.", records, rows), scores
