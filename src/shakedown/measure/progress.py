"""The lines that tell the user how a launch went, and which nodes a job goes on without."""

import statistics
from collections import defaultdict

from shakedown.config.benchmarks import Benchmark
from shakedown.core.hostlists import abbreviated
from shakedown.core.messages import say
from shakedown.core.wording import digits, listing
from shakedown.measure.records import LaunchRecord
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.types import Group, describe

_BAD = ("failed", "invalid")


def aside_text(reasons: dict[str, str]) -> str:
    """The nodes with what each was: "n2 and n3, which were lost during the job"."""
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(name)
    return "; ".join(
        f"{listing(own)}, which {'was' if len(own) == 1 else 'were'} {reason}"
        for reason, own in by_reason.items()
    )


def tell_aside(reasons: dict[str, str]) -> None:
    if reasons:
        say(f"Going on without {aside_text(reasons)}. Cases on the whole machine stay unmeasured.")


def progress(benchmark: Benchmark, group: Group, repeat: int, records: list[LaunchRecord]) -> str:
    outcomes = [outcome for record in records for outcome in record.outcomes]
    what = describe(group.benchmark, group.shared_params)
    what += ", profiled" if repeat == PROFILE_REPEAT else f", launch {repeat}"
    bad = [outcome for outcome in outcomes if outcome.status in _BAD]
    if bad and len(records) > 1:
        lost = (one for one in records if any(outcome.status in _BAD for outcome in one.outcomes))
        what += f" on {abbreviated(slot.host for one in lost for slot in one.planned)}"
    if bad or not any(record.has_figures for record in records):
        return f"{what}: {(bad or outcomes)[0].status}: {(bad or outcomes)[0].reason}"
    medians = defaultdict(list)
    for outcome in outcomes:
        pairs = [(pair.metric, pair.samples) for pair in outcome.pairs]
        for name, samples in [*outcome.samples.items(), *pairs]:
            medians[name].append(statistics.median(samples))
    metric = benchmark.info.headline if benchmark.info.headline in medians else next(iter(medians))
    span = " to ".join(dict.fromkeys(digits(end(medians[metric]), 4) for end in (min, max)))
    flags = sorted({f" [{flag}]" for outcome in outcomes for flag in outcome.flags})
    return f"{what}: {metric} {span} {benchmark.metrics[metric].unit}{''.join(flags)}"
