"""What the answers on scaling and on the fabric share."""

from collections.abc import Mapping, Sequence

from shakedown.analysis.contests import crosses_nodes, fabric_of
from shakedown.answers.base import Answer
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.core.wording import counted, listing


def by_name(made: Sequence[Argument]) -> dict[str, Argument]:
    return {one.name: one for one in made}


def not_measured(named: Mapping[str, Argument], wanted: Mapping[str, str]) -> list[Score]:
    """A row for each measure whose argument could not be made."""
    missing = (measure for name, measure in wanted.items() if name not in named)
    return [Score(measure, "no result to quote", status="unknown") for measure in missing]


def without_an_answer(
    assessment: Assessment, made: Sequence[Argument], lead: str, wanted: Mapping[str, str]
) -> Answer:
    """The answer where the cases ran, but their speeds are not the machine's."""
    named, results = by_name(made), assessment.context.dataset.primary
    between = [row for row in results if row.status == "ok" and crosses_nodes(row)]
    sentences = [named[lead].summary]
    if between:
        cases = counted(len({(row.run, row.case_id) for row in between}), "case")
        fabrics = listing(dict.fromkeys(filter(None, map(fabric_of, between))))
        over = f", over {fabrics}" if fabrics else ""
        sentences.append(
            f"It does show that the nodes work together: {cases} ran across them{over}."
        )
    gaps = [one for one in assessment.made_by("untested") if one.summary][:1]
    ordered = sorted(made, key=lambda one: one.name != lead)
    return Answer(
        sentences=[*sentences, *(one.summary for one in gaps)],
        scores=[*(score for one in ordered for score in one.scores), *not_measured(named, wanted)],
        chart=None,
        recommendations=[named[lead].advice],
        states=tuple(one.name for one in made if one.status == "unknown"),
    )
