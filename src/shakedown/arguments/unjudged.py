"""What an argument leaves unjudged: faults, and results that show no speed of the machine."""

from collections.abc import Sequence

from shakedown.analysis.evidence import why_blameless
from shakedown.arguments.base import Argument
from shakedown.core.wording import capital, listing
from shakedown.document.charts import Status
from shakedown.document.results import void_remedy, void_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation


def without_fault(status: Status) -> Status:
    """An argument's status from its results': a fault has a section of its own."""
    return "weak" if status == "fault" else "neutral" if status == "unknown" else status


def unjudged(
    name: str, subject: str, rows: Sequence[Result], context: Evaluation
) -> list[Argument]:
    """An argument that the subject ran, if the smoke size or a disturbance spoilt these rows."""
    spoilt = (why_blameless(row, context.dataset) for row in rows)
    if not (reasons := list(dict.fromkeys(filter(None, spoilt)))):
        return []
    return [
        Argument(
            name=name,
            section=rows[0].benchmark,
            claim=f"{capital(subject)} ran, but cannot be judged",
            exhibit=None,
            evidence=f"Its values are in the appendix. They are no measure of the machine, since "
            f"{listing(map(void_text, reasons))}.",
            cause="",
            action=f"Repeat the tests {void_remedy(reasons)}.",
            status="unknown",
            weight=0.1,
            is_void=True,
        )
    ]
