"""What the scratch disks and the shared file system deliver."""

from collections.abc import Iterator

from shakedown.acceptance.verdicts import AcceptanceResult
from shakedown.analysis.dimensions import grouped, number, speed, value_of
from shakedown.analysis.evidence import can_show_fault
from shakedown.arguments.acceptance import Clauses, judged_by
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.core.wording import capital, counted, listing
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars
from shakedown.document.results import name_of, quantity, setting
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.storage import StorageSpeeds

_MOST_BARS = 10


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    findings = context.found(StorageSpeeds)
    rows = [row for one in findings for row in one.rows if can_show_fault(row, context.dataset)]
    if not rows:
        return
    streams = [row for row in rows if row.unit == "GB/s"]
    lead = streams or [row for row in rows if row.unit == rows[0].unit]
    disks = grouped(lead, lambda row: _disk(row, context))
    (disk, own), *more = disks.items()
    spans = [
        f"{disk} delivers {_span(own)}",
        *(f"{name} {_span(some)}" for name, some in more[-1:]),
    ]
    action = "No healthy values are known for storage, so hold these against the vendor's figures."
    if isinstance(acceptance := judged_by(assessment), AcceptanceResult):
        benchmarks = {row.benchmark for row in rows}
        clauses = Clauses(acceptance, assessment)
        if bound := [one for one in clauses.all if one.criterion.benchmark in benchmarks]:
            action = "Plan checkpoints and the reading of data on these rates."
            if unmet := [one for one in bound if one.verdict != "pass"]:
                action = f"Do not sign for the storage until it meets {clauses.names(unmet)}."
    others = grouped((row for row in rows if row not in lead), lambda row: _disk(row, context))
    sentences = [
        f"{capital(name)} gives {listing(map(_rate, some), 4)}."
        for name, some in [*disks.items(), *others.items()]
    ]
    yield Argument(
        name="storage",
        section=rows[0].benchmark,
        claim=capital(", and ".join(spans)),
        exhibit=_figure(streams[:_MOST_BARS], context),
        evidence=" ".join(sentences[-2:]),
        cause="",
        action=action,
        weight=0.55,
        scores=[
            Score(f"{capital(name)}, {setting(row, 'operation')}", _text(row), rows=[row])
            for name, some in disks.items()
            for row in [min(some, key=speed)]
        ],
        covers=list(findings),
    )


def _disk(row: Result, context: Evaluation) -> str:
    if row.has("shared_disk"):
        name = f"the shared file system (from {counted(number(row, 'nodes') or 1, 'node')})"
    else:
        is_alone = len(context.systems.get(row.configuration, [])) < 2
        name = "the scratch disk" if is_alone else "the median scratch disk"
    return name + context.on_system(row)


def _text(row: Result) -> str:
    return quantity(value_of(row), row.unit, 3)


def _rate(row: Result) -> str:
    return f"{_text(row)} in {setting(row, 'operation')}"


def _span(rows: list[Result]) -> str:
    return " to ".join(dict.fromkeys(_text(end(rows, key=value_of)) for end in (min, max)))


def _figure(rows: list[Result], context: Evaluation) -> Figure | None:
    if len(rows) < 2:
        return None
    has_several = len({row.benchmark for row in rows}) > 1

    def label(row: Result) -> str:
        program = f" ({name_of(row)})" if has_several else ""
        return f"{_disk(row, context).removeprefix('the ')}: {setting(row, 'operation')}{program}"

    chart = Bars("Bandwidth (GB/s)", [Bar(capital(label(r)), value_of(r), _text(r)) for r in rows])
    slowest = min(rows, key=speed)
    caption = f"The slowest stream is {setting(slowest, 'operation')} on {_disk(slowest, context)}."
    return Figure(caption, lambda: chart, rows)
