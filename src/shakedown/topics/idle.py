"""Power at rest, before and after a CUDA context exists."""

from collections.abc import Iterator
from dataclasses import dataclass

from shakedown.analysis.dimensions import grouped, in_order, median_result, value_of
from shakedown.analysis.energy import is_idle, meter_of, partial_device
from shakedown.analysis.shared import Analysis, computed_once
from shakedown.core.wording import counted
from shakedown.document.blocks import Block, Text, table
from shakedown.document.results import device_name, meter_name, quantity
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe


@dataclass(frozen=True)
class IdlePower:
    """One meter's readings at rest, with a row for each GPU that was tried."""

    meter: str
    before: list[Result]
    after: list[Result]

    @property
    def rows(self) -> list[Result]:
        return self.before + self.after


@dataclass(frozen=True, kw_only=True)
class Idle(Finding):
    kind: str = "idle"
    priority = 130
    idle: IdlePower
    before: float | None  # the median GPU's watts
    after: float | None


@computed_once
def idle_powers(context: Analysis) -> list[IdlePower]:
    usable = (
        row
        for row in context.dataset.results
        if is_idle(row) and row.quantity == "power" and row.value and not row.shares_device
    )
    found = []
    for (_, meter), every in grouped(usable, lambda r: (r.configuration, meter_of(r))).items():
        # The benchmark's own reading, where the sampler's stands beside it.
        own = [row for row in every if "meter" not in row.params] or every
        rows = [row for row in own if "gpu" in row.params] or own
        sides = grouped(rows, lambda row: row.has("cuda_context"))
        found.append(IdlePower(meter, sides.get(False, []), sides.get(True, [])))
    return found


def analyze(context: Analysis) -> Iterator[Finding]:
    for idle in idle_powers(context):
        before, after = (
            value_of(median_result(r)) if r else None for r in (idle.before, idle.after)
        )
        yield Idle(rows=idle.rows, severity="notable", idle=idle, before=before, after=after)


@describe.register
def _describe_idle(finding: Idle, context: Evaluation) -> Text:
    idle, first, before, after = finding.idle, finding.rows[0], finding.before, finding.after
    gpus = max(len(idle.before), len(idle.after)) if "gpu" in first.params else 1
    on_board = partial_device(first) == "gpu"
    what = {"gpu": "an idle GPU draws", "cpu": "the idle processors draw"}.get(
        partial_device(first) or "", "the idle node draws"
    )
    if on_board and first.settings.get("copies", 1) != 1:
        what = "the idle GPU that draws most takes"
    parts = [f"{quantity(before, 'W', 3)} without a CUDA context"] if before else []
    if after:
        which = " on a single GPU" if not on_board and gpus > 1 else ""
        parts.append(f"{quantity(after, 'W', 3)} with {'one' if before else 'a context'}{which}")
    more = ""
    if on_board and gpus > 1 and len(idle.before) == len(idle.after):
        low, high = (quantity(sum(map(value_of, r)), "W", 3) for r in (idle.before, idle.after))
        more = f"These are medians; the {counted(gpus, 'GPU')} add up to {low} and {high}."
    return Text(
        f"{what} {' and '.join(parts)}{context.on(first)}.",
        more,
        opening=f"By the {meter_name(idle.meter)} meter",
        opening_again="",
        data={"meter": idle.meter, "before": before, "after": after},
    )


def idle_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    if not any(map(is_idle, context.rows_of(benchmark))):
        return []
    records, rows = [], [row for idle in idle_powers(context) for row in idle.rows]
    for idle in idle_powers(context):
        hosts = len({row.host for row in idle.rows}) > 1
        devices = grouped(idle.rows, lambda r: (in_order(r.host), in_order(r.params.get("gpu"))))
        for _, (first, *others) in sorted(devices.items()):
            watts = {row in idle.after: value_of(row) for row in (first, *others)}
            rise = watts[True] - watts[False] if len(watts) == 2 else None
            records.append(
                {
                    "System": context.name(first.configuration) if context.on_system(first) else "",
                    "Meter": meter_name(idle.meter),
                    "Device": device_name(first, hosts) if "gpu" in first.params else "",
                    "Without a context": _watts(watts.get(False)),
                    "With a context": _watts(watts.get(True)),
                    "Rise": "" if rise is None else f"{rise:+.1f} W".replace("-", "−"),
                }
            )
    return [table("Mean power at rest.", records, rows, "Without a context")] if records else []


def _watts(watts: float | None) -> str:
    return f"{watts:,.1f} W" if watts else "not measured"


TOPIC = Topic(26, analyze, idle_blocks)
