"""What an argument leaves unjudged: faults, and results that show no speed of the machine."""

from collections.abc import Sequence
from dataclasses import replace

from shakedown.analysis.contests import crosses_nodes
from shakedown.analysis.dimensions import grouped, number
from shakedown.analysis.evidence import disturbance, why_blameless
from shakedown.arguments.base import Argument, Score
from shakedown.arguments.cases import job_axis, program
from shakedown.arguments.rate_words import code_name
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
    brief = _void(name, subject, rows[0], "Its values are in the appendix.", reasons)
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


def unjudged_codes(rows: Sequence[Result], context: Evaluation) -> Argument:
    """The same for the spoilt results of codes that no argument speaks of."""
    tests = {row.benchmark: row for row in rows}.values()
    names = [code_name(row, context) for row in tests]
    reasons = list(dict.fromkeys(why_blameless(row, context.dataset) or "" for row in rows))
    what, why = capital(listing(names, 3)), listing(map(void_text, reasons))
    values = f"The appendix has the values of {listing(names)}."
    return replace(
        _void("not-judged", what, rows[0], values, reasons),
        weight=0.3,
        summary=f"{what} cannot be judged, since {why}.",
        advice=f"Run the study again {void_remedy(reasons)} before deciding anything.",
        scores=[
            Score(capital(name), "ran, but shows no speed", status="unknown", rows=[row])
            for name, row in zip(names, tests, strict=True)
        ],
    )


def _void(name: str, subject: str, row: Result, values: str, reasons: list[str]) -> Argument:
    why = listing(map(void_text, reasons))
    return Argument(
        name=name,
        section=row.benchmark,
        claim=f"{capital(subject)} ran, but cannot be judged",
        exhibit=None,
        evidence=f"{values} They are no measure of the machine, since {why}.",
        cause="",
        action=f"Repeat the tests {void_remedy(reasons)}.",
        status="unknown",
        weight=0.1,
        is_void=True,
    )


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
