"""The line that tells the user how a launch went."""

import statistics
from collections import defaultdict

from shakedown.config.benchmarks import Benchmark
from shakedown.core.hostlists import abbreviated
from shakedown.core.wording import digits
from shakedown.measure.records import LaunchRecord
from shakedown.plan.jobs import PROFILE_REPEAT
from shakedown.plan.types import Group, describe

_BAD = ("failed", "invalid")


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
    span = " to ".join(dict.fromkeys(digits(end(medians[metric])) for end in (min, max)))
    flags = sorted({f" [{flag}]" for outcome in outcomes for flag in outcome.flags})
    return f"{what}: {metric} {span} {benchmark.metrics[metric].unit}{''.join(flags)}"
