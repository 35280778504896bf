"""The share of the hardware's arithmetic that a training job gets, and where the rest goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from shakedown.analysis.ceilings import Ceiling
from shakedown.analysis.components import Component, on_node
from shakedown.analysis.dimensions import group_by_all_except, is_on_cpu, number, speed, value_of
from shakedown.analysis.evidence import disturbance, is_smoke_size
from shakedown.analysis.shared import Analysis
from shakedown.core.wording import capital, counted, listing, percent
from shakedown.document.blocks import Block, Severity, Text, table
from shakedown.document.results import metric_name, quantity, settings_of, subject, value_text
from shakedown.model import COUNTS, MetricQuantity
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Topic, describe
from shakedown.topics.symptoms import Diagnosis, Symptom, diagnose, diagnosis_of, parts_text

_SLOW_RANK = 0.15  # sound GPUs at their power limit differ by under half of this
LOSSES = {
    "products": "the devices' own rate in large matrix products",
    "other_work": "the work between the products",
    "optimizer": "the optimizer",
    "communication": "communication",
    "slowest_rank": "waiting for the slowest rank",
    "computing": "the computation on each device",  # the first two, if no product was measured
}


@dataclass(frozen=True, kw_only=True)
class JobShare(Finding):
    """One case. `rows` start with its headline."""

    kind: str = "job-share"
    priority = 20
    arithmetic: Result
    peak: Ceiling | None
    products: float | None  # the rate of large matrix products, on as many devices
    losses: dict[str, float]  # as shares of the peak, or without one of `products`

    @cached_property
    def benchmark(self) -> str:
        """The job's own, though the products' result supports it too."""
        return self.rows[0].benchmark

    @property
    def whole(self) -> float:
        return self.peak.value if self.peak else self.products or 0

    @property
    def share(self) -> float:
        return value_of(self.arithmetic) / self.whole

    @property
    def limit(self) -> str:
        return max(self.losses, key=self.losses.__getitem__)


@dataclass(frozen=True, kw_only=True)
class DecodeShare(Finding):
    """A case that memory bounds. `rows` are its headline, its bandwidth and its times."""

    kind: str = "decode-share"
    priority = 60
    peak: Ceiling | None

    @property
    def share(self) -> float | None:
        return value_of(self.rows[1]) / self.peak.value if self.peak else None


@dataclass(frozen=True, kw_only=True)
class SlowRank(Symptom):
    kind: str = "slow-rank"


def analyze(context: Analysis) -> Iterator[Finding]:
    cases = [row for row in context.medians if "job_share" in row.definition.topics]
    for series in group_by_all_except(cases, COUNTS):
        widest = max(series, key=devices_of)
        for row in series:
            yield from _shares(row, context, is_main=row is widest and "variant" not in row.params)
    for row in context.dataset.primary:
        if row.quantity == "rank_lag" and (slow := _slow_device(row, context)):
            yield SlowRank(rows=[row], components=[slow])


def devices_of(row: Result) -> float:
    """The GPUs that it used, or the cores."""
    each = number(row, "threads" if is_on_cpu(row) else "gpus") or 1
    ranks = number(row, "ranks") if is_on_cpu(row) else None
    return each * (ranks or 1) * (number(row, "copies") or 1)


def _shares(headline: Result, context: Analysis, *, is_main: bool) -> Iterator[Finding]:
    own = [row for row in context.dataset.described_by(headline) if row.value is not None]
    parts = {row.quantity: value_of(row) / 100 for row in own if row.unit == "%"}
    is_notable = is_main and not is_smoke_size(headline, context.dataset)
    severity: Severity = "notable" if is_notable else "detail"
    for row in own:
        peak = context.ceiling(row)
        if peak and peak.rules_out(value_of(row)):
            continue  # it is named as suspect
        if row.ceiling_kind == "memory":
            waits = [each for each in own if each.unit == "s"]
            yield DecodeShare(rows=[headline, row, *waits], severity=severity, peak=peak)
        if row.ceiling_kind != "arithmetic":
            continue
        product = _fastest_product(row, context)
        products = value_of(product) * devices_of(row) / devices_of(product) if product else None
        whole = (peak.value if peak else products) or 0
        if value_of(row) >= whole:
            continue
        losses = _losses(value_of(row) / whole, products and products / whole, parts)
        yield JobShare(
            rows=[headline, row, *filter(None, [product])],
            severity=severity,
            arithmetic=row,
            peak=peak,
            products=products,
            losses=losses,
        )


def _losses(
    share: float, products: float | None, parts: dict[MetricQuantity | None, float]
) -> dict[str, float]:
    """What makes `share` up to 1. Each part of a step could have yielded products at their rate."""
    communication, lag = parts.get("communication_share", 0), parts.get("rank_lag", 0)
    times = {"optimizer": parts.get("optimizer_share", 0), "communication": communication}
    times["slowest_rank"] = (1 - communication) * lag / (1 + lag)
    aside = min(sum(times.values()), 1 - 1e-9)
    # The job's own products may have been faster than those measured alone.
    best = min(1, max(products or 1, share / (1 - aside)))
    lost = min(aside * best, best - share)
    losses = {name: lost * time / aside for name, time in times.items() if time}
    losses |= {"products": 1 - best, "other_work" if products else "computing": best - share - lost}
    return {name: loss for name, loss in losses.items() if loss > 1e-12}


def _fastest_product(row: Result, context: Analysis) -> Result | None:
    def kind(each: Result) -> tuple[object, ...]:
        return each.configuration, *map(each.params.get, ("device", "precision", "size"))

    products = (
        each
        for each in context.medians
        if each.metric_info.reference == "matrix_product" and kind(each) == kind(row)
    )
    return max(
        products,
        key=lambda each: (is_on_cpu(each) and devices_of(each), speed(each) / devices_of(each)),
        default=None,
    )


def _slow_device(lag: Result, context: Analysis) -> Component | None:
    """The device that every launch found slowest, and by more than sound ones differ."""
    is_slow = lag.value and lag.n > 1 and min(lag.launch_values) > 100 * _SLOW_RANK
    if not is_slow or disturbance(lag) or is_smoke_size(lag, context.dataset):
        return None
    for node in context.dataset.machines.get(lag.run, []):
        for gpu in node.gpus:
            if gpu.uuid and gpu.uuid == lag.resolved.get("slowest_gpu"):
                return on_node(lag.configuration, node.host, "gpu", gpu.index)
    return None


def devices_text(row: Result) -> str:
    return counted(devices_of(row), "core" if is_on_cpu(row) else "gpus")


@describe.register
def _describe_job_share(finding: JobShare, context: Evaluation) -> Text:
    row, losses, limit = finding.rows[0], finding.losses, finding.limit
    of = "peak" if finding.peak else "rate in large matrix products"
    others = sorted(losses.keys() - {limit}, key=lambda name: -losses[name])
    more = listing(f"{percent(losses[name])} to {LOSSES[name]}" for name in others)
    return Text(
        f"{capital(subject(row, COUNTS))}{context.on(row)} gets {value_text(finding.arithmetic)} "
        f"from {devices_text(row)}, {percent(finding.share)} of the {of}; the largest loss, "
        f"{percent(losses[limit])}, is to {LOSSES[limit]}.",
        f"It loses a further {more}." if others else "",
        data={
            "share": finding.share,
            "peak": finding.peak and finding.peak.value,
            "products": finding.products,
            "limit": limit,
            "losses": losses,
        },
    )


@describe.register
def _describe_decode_share(finding: DecodeShare, context: Evaluation) -> Text:
    (row, bandwidth, *waits), share = finding.rows, finding.share
    of_peak = f", {percent(share)} of the memory's peak" if share else ""
    return Text(
        f"{capital(subject(row))}{context.on(row)} gives {value_text(row)} and reads "
        f"{value_text(bandwidth)}{of_peak}.",
        " ".join(f"Its {metric_name(wait)} is {value_text(wait)}." for wait in waits),
        data={"share": share, "peak": finding.peak and finding.peak.value},
    )


@describe.register
def _describe_slow_rank(finding: SlowRank, context: Evaluation) -> Text:
    [row] = finding.rows
    return Text(
        f"{capital(parts_text(finding.components, context))} holds back a job on "
        f"{devices_text(row)}: in every launch it computed for longest, {value_text(row)} over the "
        "median rank.",
        data={"lag": value_of(row) / 100, "rank": row.resolved.get("slowest_rank")},
    )


@diagnose.register
def _diagnose_slow_rank(finding: SlowRank, context: Evaluation) -> Diagnosis:
    return diagnosis_of([], finding.components[0], finding.rows[0])


def _record(finding: JobShare, context: Evaluation) -> dict[str, str]:
    row, losses = finding.rows[0], finding.losses
    return {
        "System": context.name(row.configuration) if context.on_system(row) else "",
        "Case": settings_of(row, (*COUNTS, "device")),
        "On": devices_text(row),
        "Of": quantity(finding.whole, finding.arithmetic.unit),
        "Gets": percent(finding.share),
        **{capital(n.replace("_", " ")): percent(losses[n]) if n in losses else "" for n in LOSSES},
        "Which rank": str(row.resolved.get("slowest_rank", "")),
    }


def _decode_record(finding: DecodeShare, context: Evaluation) -> dict[str, str]:
    row = finding.rows[0]
    return {
        "System": context.name(row.configuration) if context.on_system(row) else "",
        "Case": settings_of(row),
        "Rate": value_text(row),
        **{capital(metric_name(each)): value_text(each) for each in finding.rows[1:]},
        "Of the peak": percent(finding.share) if finding.share else "",
    }


def share_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    if jobs := context.found(JobShare, benchmark):
        records = [_record(finding, context) for finding in jobs]
        caption = "The share of the arithmetic that each job gets, and what it loses the rest to."
        blocks.append(table(caption, records, [row for each in jobs for row in each.rows], "Of"))
    if served := context.found(DecodeShare, benchmark):
        records = [_decode_record(finding, context) for finding in served]
        rows = [row for each in served for row in each.rows]
        blocks.append(table("Decoding by batch and context.", records, rows, "Rate"))
    return blocks


TOPIC = Topic(15, analyze, share_blocks)
