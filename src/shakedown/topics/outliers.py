"""The slow GPU or node among others of its kind."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.causes import Cause, causes_of
from shakedown.analysis.components import Component, component_of
from shakedown.analysis.dimensions import (
    ENDS,
    WHERE,
    median_result,
    node_of,
    speed,
    value_of,
)
from shakedown.analysis.evidence import can_show_fault
from shakedown.analysis.outliers import Laggard, LikeDevices
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, counted, percent, times
from shakedown.document.blocks import Block, Severity, Text, table
from shakedown.document.hardware import cause_names, explanation
from shakedown.document.results import device_name, name_of, quantity, subject, value_text
from shakedown.model import Scalar
from shakedown.model.dataset import Result
from shakedown.topics.base import Check, Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, diagnosis_of

_MOST_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class SlowDevice(Symptom):
    """A GPU or a node that lags. However many results show it, it is one problem."""

    kind: str = "outlier"

    device: tuple[Scalar | None, Scalar | None]  # its node, and its GPU unless it is a node
    laggard: Laggard
    causes: list[Cause]


@dataclass(frozen=True, kw_only=True)
class Outlier(SlowDevice):
    urgency = 20
    among: LikeDevices


@dataclass(frozen=True, kw_only=True)
class TwoGroups(Finding):
    """Like devices of which a quarter or more lag. Its rows are the two groups' medians."""

    kind: str = "two-groups"
    severity: Severity = "notable"
    priority = 50
    among: LikeDevices


@dataclass(frozen=True, kw_only=True)
class Spread(Finding):
    kind: str = "spread"
    among: LikeDevices
    values: list[float]  # of the devices that do not lag

    @property
    def spread(self) -> float:
        return max(self.values) / min(self.values) - 1


def analyze(context: Analysis) -> Iterator[Finding]:
    for devices in context.like_devices:
        rows = devices.rows
        for laggard in devices.laggards:
            row = rows[laggard.position]
            yield Outlier(
                rows=[row, rows[laggard.median]],
                components=[_component(row)],
                device=(row.params.get("host", node_of(row)), row.params.get("gpu")),
                laggard=laggard,
                causes=causes_of(row, context),
                among=devices,
            )
        slow = {laggard.position for laggard in devices.laggards}
        if len(slow) >= max(2, len(rows) / 4):
            medians = [median_result(rows[at] for at in slow), rows[devices.laggards[0].median]]
            yield TwoGroups(rows=medians, among=devices)
        values = [value_of(row) for position, row in enumerate(rows) if position not in slow]
        yield Spread(rows=rows, among=devices, values=values)


def _component(row: Result) -> Component:
    """A node's median link stands for all its links."""
    component = component_of(row)
    return replace(component, ids=()) if row.kind == "link" else component


def checks(context: Evaluation) -> Iterator[Check]:
    for devices in context.like_devices:
        first = devices.rows[0]
        if can_show_fault(first, context.dataset):
            yield Check(name_of(first), "peers", list(map(_component, devices.rows)))


@diagnose.register
def _diagnose_slow_device(symptom: SlowDevice, context: Evaluation) -> Diagnosis:
    return diagnosis_of(symptom.causes, symptom.components[0], symptom.rows[0])


@describe.register
def _describe_outlier(finding: Outlier, context: Evaluation) -> Text:
    (row, median), devices, laggard = finding.rows, finding.among, finding.laggard
    name = device_name(row, devices.several_hosts)
    count = len(devices.rows)
    peers = counted(count, devices.noun)
    if 2 * len(devices.laggards) >= count:
        peers = f"the faster {count - len(devices.laggards):,} of {peers}"
    return Text(
        f"{capital(name)} is {percent(laggard.shortfall)} slower than its peers in "
        f"{_test_name(devices, context)}: {value_text(row)} against a median of "
        f"{value_text(median)} over {peers} (robust z = {math.floor(laggard.z):,}).",
        explanation(finding.causes),
        data={
            "device": name,
            "host": row.host,
            "gpu": row.params.get("gpu"),
            "shortfall": laggard.shortfall,
            "z": laggard.z,
            "median": median.value,
            "under_full_load": row.kind == "copy",
            "causes": cause_names(finding.causes),
        },
    )


@describe.register
def _describe_two_groups(finding: TwoGroups, context: Evaluation) -> Text:
    (slow, fast), devices = finding.rows, finding.among
    count = len(devices.laggards)
    return Text(
        f"the {devices.noun}s fall into two groups: {len(devices.rows) - count:,} around "
        f"{value_text(fast)}, and {count:,} around {value_text(slow)}.",
        opening=f"In {_test_name(devices, context)}",
        data={"slow": count, "devices": len(devices.rows), "medians": [slow.value, fast.value]},
    )


@describe.register
def _describe_spread(finding: Spread, context: Evaluation) -> Text:
    devices, values, spread = finding.among, finding.values, finding.spread
    apart = f"lie within {percent(max(spread, 0.001))} of each other"
    apart = apart if spread < 0.25 else f"are up to {times(1 + spread)} apart"
    low, high = (quantity(end, finding.rows[0].unit) for end in (min(values), max(values)))
    is_judged = len(finding.rows) > 3 and can_show_fault(finding.rows[0], context.dataset)
    judged = "; none stands out as slow" if is_judged and not devices.laggards else ""
    return Text(
        f"the {'other ' if devices.laggards else ''}{counted(len(values), devices.noun)} {apart}, "
        f"from {low} to {high}{judged}.",
        opening=f"In {_test_name(devices, context)}",
        data={"spread": spread, "median": median_result(finding.rows).value},
    )


def _test_name(devices: LikeDevices, context: Evaluation) -> str:
    first = devices.rows[0]
    name = subject(first, (*WHERE, *ENDS, "concurrent")) + context.on(first)
    if first.kind != "copy":
        return name
    machine, busy = context.machine(first), first.params["concurrent"]
    return f"{name} with {busy if machine and busy != len(machine.gpus) else 'all'} GPUs busy"


def benchmark_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    """The range of each case over its like devices, those with a laggard or a wide range first."""
    spreads = context.found(Spread, benchmark)
    spreads.sort(key=lambda one: (not one.among.laggards, -one.spread))
    records, rows = [], list[Result]()
    for devices in (one.among for one in spreads[:_MOST_ROWS]):
        ends = (
            min(devices.rows, key=speed),
            median_result(devices.rows),
            max(devices.rows, key=speed),
        )
        rows += ends
        records.append(
            {
                "Case": capital(_test_name(devices, context)),
                "Of": counted(len(devices.rows), devices.noun),
                "Slowest device": device_name(ends[0], devices.several_hosts),
            }
            | dict(zip(("Slowest", "Median", "Fastest"), map(value_text, ends), strict=True))
        )
    caption = f"{capital(context.short_name(benchmark))} on like devices."
    if len(spreads) > _MOST_ROWS:
        caption += f" The {_MOST_ROWS} widest of {len(spreads):,} cases."
    return [table(caption, records, rows, "Slowest")] if records else []


TOPIC = Topic(90, analyze, benchmark_blocks, checks=checks)
