"""Our own dense solver across nodes, where a low rate may be its own doing."""

from collections.abc import Collection, Iterator

from shakedown.analysis.dimensions import number, speed
from shakedown.analysis.evidence import is_own_solve_across_nodes
from shakedown.arguments.attained import attained, is_quotable
from shakedown.arguments.base import Argument, Score
from shakedown.arguments.rate_words import against_peak, code_name, rate
from shakedown.core.wording import capital, counted, percent
from shakedown.model.dataset import ResultKey
from shakedown.topics.base import Evaluation
from shakedown.topics.top500 import linpack_results


def across_nodes(
    name: str, argued: Collection[ResultKey], context: Evaluation
) -> Iterator[Argument]:
    """The largest such solve, unless it is among the results that were `argued` to scale."""
    solves = [one.row for one in linpack_results(context) if is_quotable(one.row, context)]
    rows = list(filter(is_own_solve_across_nodes, solves))
    row = max(rows, key=lambda row: (number(row, "nodes") or 0, speed(row)), default=None)
    if row is None or row.key in argued:
        return
    one, code = attained(row, context), capital(code_name(row, context))
    nodes = counted(number(row, "nodes") or 0, "node")
    where = nodes + context.on_system(row)
    share = percent(one.share) if one.peak else ""
    official = [
        other
        for other in solves
        if other.configuration == row.configuration and not other.definition.unofficial
        if number(other, "nodes") == number(row, "nodes")
    ]
    remedy = "run the vendor's tuned HPL"
    if best := max(official, key=speed, default=None):
        remedy = f"take the {rate(best)} of {code_name(best, context)}"
    yield Argument(
        name=name,
        section=row.benchmark,
        claim=f"{code} across nodes gives only a lower bound on the machine's speed",
        exhibit=None,
        evidence=f"On {nodes} it gives {against_peak(one, context)}.",
        cause="We have not timed this solver on a cluster known to be sound, so a low rate may "
        "be its own doing.",
        action=f"For the machine's Linpack figure across nodes, {remedy}.",
        status="unknown",
        weight=0.3,
        summary=f"{code} gives {rate(row)} on {where}, which may be the solver's limit rather "
        "than the machine's.",
        advice="Judge how far the machine scales by the vendor's HPL or by your own codes.",
        scores=[Score(f"{code} on {where}", rate(row), share, status="unknown", rows=[row])],
    )
