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
from shakedown.core.wording import capital, counted, digits, percent
from shakedown.document import plots
from shakedown.document.blocks import Block, Figure, Text, line, table
from shakedown.document.hardware import cause_names, explanation
from shakedown.document.results import quantity, shown_in, subject, value_text
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, TopicSection, describe
from shakedown.topics.layout import case_names, interval_of, result_bar
from shakedown.topics.outliers import outlier_blocks

_MAX_PANELS = 4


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
    panels = dict(_panel(*item) for item in list(named.items())[:_MAX_PANELS])
    caption = "The aggregate of N copies at once, as a share of N times a lone copy."
    figure = Figure(caption, partial(plots.bar_figure, panels, "N × a lone copy"), rows)
    reported = [finding for finding in context.found(Together) if mine(finding.rows[0])]
    lead = figure, " and ", summed, " add up the copies."
    blocks = [*context.prose(reported, *lead), figure, summed]
    for name in dict.fromkeys(each.lone.benchmark for each in sets if benchmark is None):
        blocks += outlier_blocks(name, context, lambda row: row.kind == "copy" and mine(row))
    return blocks


def why_no_throughput(context: Evaluation) -> Block:
    if max((len(nodes[0].gpus) for nodes in context.systems.values()), default=0) == 1:
        return line("Not measured: with one GPU there is only the lone copy.")
    return line("Not measured: no case ran both alone and as several copies on their own devices.")


def _panel(name: str, throughput: Throughput) -> tuple[str, list["plots.Bar"]]:
    divisor, unit = shown_in(throughput.ideal(throughput.together[-1]), throughput.lone.unit)
    bars = []
    for row in (throughput.lone, *throughput.together):
        has_ideal = row is not throughput.lone and row.better == "higher"
        ideal = throughput.ideal(row) if has_ideal else None
        bars.append(result_bar(counted(copies_of(row), "copies"), row, divisor, ideal))
    return f"{capital(name)}: {unit}", bars


TOPIC = Topic(
    80,
    analyze,
    throughput_blocks,
    section=TopicSection(
        "throughput", "Throughput", partial(throughput_blocks, None), why_no_throughput
    ),
)
