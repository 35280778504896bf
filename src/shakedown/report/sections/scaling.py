"""Speed-up and efficiency over GPUs, nodes, ranks or threads."""

from functools import partial

from shakedown.analysis.context import name_of
from shakedown.analysis.coordinates import COUNTS, chunks, grouped
from shakedown.analysis.evaluation import Evaluation
from shakedown.analysis.finding import Finding
from shakedown.analysis.wording import capital, counted, digits, listing, percent, plural, times
from shakedown.report.document import MOST_FIGURES, Block, Figure, prose, showing
from shakedown.report.figures.curves import scaling_figure
from shakedown.report.figures.style import MOST_LINES
from shakedown.report.sections.naming import WHERE, distinct, full_names, shared


def scaling_blocks(benchmark: str, evaluation: Evaluation, findings: list[Finding]) -> list[Block]:
    figures = []
    mine = (one for one in evaluation.scaling if one.rows[0].benchmark == benchmark)
    kinds = grouped(mine, lambda one: (one.axis, one.weak, one.rows[0].metric, one.rows[0].unit))
    for (axis, weak, _, _), alike in kinds.items():
        for shown in chunks(alike, MOST_LINES):
            firsts = [one.rows[0] for one in shown]
            unsaid = {"scaling", *(name for one in shown for name in one.varying)}
            names = distinct(
                [name or "measured" for name in full_names(firsts, evaluation.context, unsaid)]
            )
            kind = "Weak scaling" if weak else "Scaling" if shown[0].saturates else "Strong scaling"
            caption = (
                f"{kind} of {name_of(benchmark)}"
                f"{shared(firsts, evaluation.context, unsaid)} over {plural(axis)}."
            )
            if len({one.points[0].count for one in shown}) > 1:
                caption += " A series with a later baseline starts on the ideal line."
            draw = partial(scaling_figure, dict(zip(names, shown, strict=True)))
            figures.append(
                Figure(capital(caption), draw, [row for one in shown for row in one.rows])
            )
    figures = figures[:MOST_FIGURES]
    told = _condensed_scaling(findings, evaluation)
    return [*prose(told, *showing(figures, "the scaling against the ideal")), *figures]


def _condensed_scaling(findings: list[Finding], evaluation: Evaluation) -> list[Finding]:
    """Series that end alike, and have nothing more to say, make one sentence."""

    def ending(one: Finding) -> object:
        data = one.data
        plain = one.severity == "notable" and not (one.more or data["stops_at"])
        shape = data["axis"], data["scaling"], data["baseline"], data["points"][-1]["count"]
        return (*one.configurations, *shape) if plain else id(one)

    told = []
    for alike in grouped(findings, ending).values():
        if len(alike) == 1:
            told += alike
            continue
        data, rows = alike[0].data, [one.rows[0] for one in alike]
        names = full_names(rows, evaluation.context, (*WHERE, *COUNTS))
        ends = [one.data["points"][-1] for one in alike]
        parts = listing(
            f"{times(end['speedup'])} ({name}; {percent(end['efficiency'])} of the ideal)"
            for end, name in zip(ends, names, strict=True)
        )
        how = ", with the work growing in step" * (data["scaling"] == "weak")
        span = f"From {digits(data['baseline'])} to {counted(ends[0]['count'], data['axis'])}"
        what = name_of(rows[0].benchmark) + evaluation.context.on(rows[0])
        told.append(Finding("scaling", f"{span}{how}, {what} scales {parts}.", "notable"))
    return told
