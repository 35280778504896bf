"""The faults that nodes had before they were retested."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from shakedown.analysis.components import Component, ComponentKind, hosts_of
from shakedown.analysis.dimensions import grouped
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, counted, listing
from shakedown.document.blocks import Text
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Note, parts_text


@dataclass(frozen=True, kw_only=True)
class Retested(Note):
    """Parts that were faulty when retests of their node began."""

    kind: str = "retested"
    symptoms: list[str]  # kinds of finding
    dates: list[str]


def analyze(context: Analysis) -> Iterator[Finding]:
    for system, attendance in context.dataset.attendance.items():
        found = []
        for run in attendance.runs.values():
            for fault in run.retest.faults if run.retest else []:
                hosts, kind = map(attendance.name, fault.hosts), cast("ComponentKind", fault.part)
                found.append((Component(system, (*hosts,), kind, (*fault.ids,)), fault, run))
        histories = {
            part: (
                tuple(sorted({name for _, fault, _ in own for name in fault.symptoms})),
                tuple(run.started for *_, run in own),
            )
            for part, own in grouped(found, lambda each: each[0]).items()
        }
        for (symptoms, dates), parts in grouped(histories, histories.__getitem__).items():
            yield Retested(system=system, components=parts, symptoms=[*symptoms], dates=[*dates])


@describe.register
def _describe_retested(finding: Retested, context: Evaluation) -> Text:
    parts, dates = finding.components, finding.dates
    retests = f"each of {counted(len(dates), 'retest')}, the last" if len(dates) > 1 else "a retest"
    return Text(
        f"{capital(parts_text(parts, context))} had a fault ({listing(finding.symptoms)}) before "
        f"{retests} on {dates[-1][:10]}.",
        "If it has gone without a repair, it is intermittent.",
        data={"hosts": hosts_of(parts), "symptoms": finding.symptoms, "dates": dates},
    )


TOPIC = Topic(6, analyze, benchmark_blocks=lambda *_: [])  # health lays them out
