"""Independent copies at once, against as many times a lone copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.causes import Cause, causes_of
from shakedown.analysis.shared import Analysis
from shakedown.analysis.throughput import (
    COPY_DIMENSIONS,
    SLOWED,
    Throughput,
    copies_of,
    is_transfer,
    throughputs,
)
from shakedown.core.wording import capital, digits, percent
from shakedown.document.blocks import Block, Figure, Text, table
from shakedown.document.charts import Axis, Line, Lines, Point
from shakedown.document.hardware import cause_names, explanation
from shakedown.document.results import quantity, subject, value_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, TopicSection, describe
from shakedown.topics.layout import case_names, interval_of

_MAX_LINES = 6


@dataclass(frozen=True, kw_only=True)
class Together(Finding):
    kind: str = "throughput"
    priority = 200
    throughput: Throughput
    causes: list[Cause] | None  # None unless the copies noticeably slow each other

    def interest(self) -> Interest:
        return Interest(self.priority, queue=self.kind)


def analyze(context: Analysis) -> Iterator[Finding]:
    for throughput in throughputs(context):
        most = throughput.together[-1]
        is_slowed = throughput.share(most).value < SLOWED
        yield Together(
            rows=[*throughput.together, throughput.lone],
            severity="notable",
            throughput=throughput,
            causes=causes_of(most, context) if is_slowed else None,
        )


@describe.register
def _describe_together(finding: Together, context: Evaluation) -> Text:
    throughput, row = finding.throughput, finding.throughput.together[-1]
    count, share, lone = digits(copies_of(row)), throughput.share(row), value_text(throughput.lone)
    what = subject(row, COPY_DIMENSIONS) + context.on(row)
    if row.better == "higher":
        claim = (
            f"With {count} copies at once, {what} adds up to {value_text(row)}, "
            f"{percent(share.value)} of {count} times a lone copy's {lone}."
        )
    else:
        claim = (
            f"The slowest of {count} copies of {what} at once takes {value_text(row)}, against "
            f"{lone} for a lone copy."
        )
    data = {
        "copies": copies_of(row),
        "ideal": throughput.ideal(row),
        "share": share.value,
        "verdict": share.verdict(context.margin),
        "causes": cause_names(finding.causes or []),
    }
    return Text(claim, "" if finding.causes is None else explanation(finding.causes), data=data)


def throughput_blocks(benchmark: str | None, context: Evaluation) -> list[Block]:
    """The blocks on one benchmark's transfers or, with None, on all other work."""

    def mine(row: Result) -> bool:
        return row.benchmark == benchmark if is_transfer(row) else benchmark is None

    sets = [throughput for throughput in throughputs(context) if mine(throughput.lone)]
    if not sets:
        return []
    names = case_names([throughput.lone for throughput in sets], COPY_DIMENSIONS)
    if benchmark is None or len(sets) == 1:
        names = [subject(throughput.lone, COPY_DIMENSIONS) for throughput in sets]
    named = {
        name + context.on(throughput.lone): throughput
        for name, throughput in zip(names, sets, strict=True)
    }
    rows = [row for throughput in sets for row in (throughput.lone, *throughput.together)]
    records = [
        {
            "Work": name if row is throughput.together[0] else "",
            "Copies": digits(copies_of(row)),
            "Lone copy": value_text(throughput.lone) if row is throughput.together[0] else "",
            "Together": value_text(row),
            "95% interval": interval_of(row),
            "Ideal": quantity(throughput.ideal(row), row.unit),
            "Of ideal": percent(throughput.share(row).value),
        }
        for name, throughput in named.items()
        for row in throughput.together
    ]
    summed = table("Copies started together, against as many lone copies.", records, rows, "Copies")
    figure = _curves(named)
    return [figure, summed] if figure else [summed]


def _curves(named: dict[str, Throughput]) -> Figure | None:
    """The cases that ran with several numbers of copies, the most slowed first."""
    swept = [(name, one) for name, one in named.items() if len(one.together) > 1]
    swept = sorted(swept, key=lambda item: item[1].share(item[1].together[-1]).value)[:_MAX_LINES]
    lines = [
        Line(
            capital(name),
            [Point(1, 100), *(Point(copies_of(r), 100 * one.share(r).value) for r in one.together)],
        )
        for name, one in swept
    ]
    if not lines or (least := min(p.y for line in lines for p in line.points) / 100) >= SLOWED:
        return None
    chart = Lines(Axis("Copies at once", "counts"), Axis("Of as many lone copies (%)"), lines)
    caption = f"N copies at once fall to {percent(least)} of N times a lone copy."
    rows = [row for _, one in swept for row in (one.lone, *one.together)]
    return Figure(caption, lambda: chart, rows)


TOPIC = Topic(
    80,
    analyze,
    throughput_blocks,
    section=TopicSection("throughput", "Throughput", partial(throughput_blocks, None)),
)
