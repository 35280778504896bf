"""Which matched results have regressed, only look worse, or prove nothing."""

import math
import statistics
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from shakedown.analysis.dimensions import grouped, node_of
from shakedown.analysis.evidence import is_error_count, launches_disagree, why_blameless, why_void
from shakedown.analysis.pairs import Pair, compare_pair
from shakedown.analysis.rankings import Ranking
from shakedown.compare.noise import Noise, Sample, is_one_latency, jitters, noises
from shakedown.core.estimates import t_quantile
from shakedown.document.results import disagreement_text, void_text
from shakedown.model.dataset import Dataset, Result

FALSE_ALARMS = 0.05  # the chance of any wrong interval, in all the comparisons together
LARGE_FALL = 0.3  # of a throughput: a regression even from single launches
MANY_DEVICES = 4
NO_DIRECTION = "nothing says which way is better: import it with a 'better' column"
# The chance of a false alarm by each of the rules beside the intervals, in all results together.
_RISK = 0.005
_SHARED_JITTER = 0.15  # tiny messages on like devices speed up and slow down together
Ground = Literal["interval", "large fall", "like devices agree"]


@dataclass(frozen=True)
class Change(Pair):
    """A pair whose subject is the candidate."""

    ranked_among: tuple[int, int] | None = None  # the nodes or links, if their names differ
    ground: Ground | None = None  # of the verdict `slower`
    looks_slower: bool = False  # though its verdict is inconclusive
    void: str | None = None  # why it cannot show that all is well
    ranking: Ranking | None = None  # if it sets each side's best against the other's

    @property
    def regression(self) -> bool:
        return self.verdict == "slower" and can_regress(self.subject)


def can_regress(row: Result) -> bool:
    """Whether a worse value is a fault. Watts are not: faster work draws more."""
    is_draw = row.kind == "energy" and row.unit == "W"
    return not (is_draw or row.metric_info.informational or row.shares_device)


def corrected_confidence(tests: int) -> float:
    """The confidence of each interval by Bonferroni, which holds for dependent results too."""
    return 1 - FALSE_ALARMS / max(tests, 1)


def changes_of(
    samples: list[Sample], margin: float, confidence: float, datasets: tuple[Dataset, Dataset]
) -> list[Change]:
    """`datasets` are the baseline's and the candidate's."""
    noise = noises(samples, _RISK)
    changes = [_alone(*each, margin, confidence) for each in zip(samples, noise, strict=True)]
    usable = (
        at
        for at, change in enumerate(changes)
        if _is_judged(change) and not why_blameless(change.subject, datasets[1])
    )
    groups = [
        [(at, samples[at], changes[at]) for at in group]
        for group in grouped(usable, lambda at: samples[at].like).values()
        if len(group) >= MANY_DEVICES
    ]
    for group in groups:
        for at in _agreeing(group, noise[group[0][0]], margin, _RISK / len(groups)):
            if changes[at].verdict == "inconclusive":
                changes[at] = _slower(changes[at], "like devices agree")
    return [_weighed(*each, datasets) for each in zip(changes, samples, noise, strict=True)]


def _is_judged(change: Change) -> bool:
    is_moot = change.is_other_work or change.is_same_measurement
    return can_regress(change.subject) and not is_moot


def _slower(change: Change, ground: Ground) -> Change:
    return replace(change, verdict="slower", ground=ground, looks_slower=False)


def _alone(sample: Sample, noise: Noise, margin: float, confidence: float) -> Change:
    """The verdict by its interval or, where that settles nothing, by the size of its fall."""
    before, after, fall = sample.baseline, sample.candidate, sample.fall
    pair = compare_pair(after, before, margin, confidence=confidence, scatter=noise.scatter)
    change = Change(
        pair.subject, pair.baseline, pair.verdict, pair.known_ratio, sample.ranked_among
    )
    if change.verdict == "slower":
        return _slower(change, "interval")
    if change.verdict != "inconclusive" or not _is_judged(change) or fall <= math.log1p(margin):
        return change
    if math.isinf(fall):
        if jitters(after):  # a program rounds a tiny rate to zero
            return change
        has_stopped = change.subject.better == "higher"
        return _slower(change, "large fall") if has_stopped else replace(change, looks_slower=True)
    launches = min(before.n, after.n)
    # More launches establish a smaller fall, if none of them is as good as any of the baseline's.
    large = -math.log1p(-LARGE_FALL) / math.sqrt(launches if _are_apart(change) else 1)
    if fall > large - 1e-9 and fall > noise.shown and not is_one_latency(sample):
        return _slower(change, "large fall")
    is_near = fall - math.log1p(margin) > noise.own
    return replace(change, looks_slower=is_near or fall > noise.likely)


def _are_apart(pair: Pair) -> bool:
    own, base = pair.subject.launch_values, pair.baseline.launch_values
    return max(own) < min(base) or min(own) > max(base)


def _agreeing(
    group: list[tuple[int, Sample, Change]], noise: Noise, margin: float, risk: float
) -> Iterator[int]:
    """Those that share a fall: with most of the like devices, or with several that stand out."""
    clear = [each for each in group if each[2].looks_slower or each[2].verdict == "slower"]
    risen = sum(-sample.fall > noise.likely for _, sample, _ in group)
    is_tiny = jitters(group[0][1].candidate)
    shared = math.log1p(max(margin, _SHARED_JITTER) if is_tiny else margin)
    # Several that face one baseline share its luck.
    if len({sample.baseline.key for _, sample, _ in clear}) >= MANY_DEVICES + risen:
        yield from (at for at, _, _ in clear)
    finite = [sample for _, sample, _ in group if math.isfinite(sample.fall)]
    # A node's devices share its luck too, so where there are enough nodes each counts once.
    units: dict[Hashable, list[Sample]] = grouped(finite, lambda each: node_of(each.candidate))
    if len(units) < 2 * MANY_DEVICES:
        units = grouped(finite, lambda each: each.baseline.key)
    devices = len({sample.baseline.key for sample in finite})
    if (count := min(len(units), devices)) < MANY_DEVICES:
        return
    falls = [statistics.fmean(sample.fall for sample in own) for own in units.values()]
    mean, error = statistics.fmean(falls), statistics.stdev(falls) / math.sqrt(count)
    if finite[0].ranked_among:  # sorting both sides makes their falls look more alike than they are
        error = max(error, noise.scatter.error / math.sqrt(devices))
    if mean - t_quantile(1 - 2 * risk, count - 1) * error > shared:
        yield from (at for at, sample, _ in group if sample.fall > max(shared, mean / 2))


def _weighed(
    change: Change, sample: Sample, noise: Noise, datasets: tuple[Dataset, Dataset]
) -> Change:
    """The change with what its evidence allows: void values show neither harm nor health."""
    before, after = change.baseline, change.subject
    if not after.has_direction:
        has_moved = change.verdict in ("faster", "slower") or abs(sample.fall) > noise.likely
        verdict = change.verdict if change.verdict == "equivalent" else "inconclusive"
        void = NO_DIRECTION if has_moved and can_regress(after) else None
        return Change(after, before, verdict, None, change.ranked_among, void=void)
    if not can_regress(after):
        return change
    if why_blameless(after, datasets[1]) and change.verdict == "slower":
        change = replace(change, verdict="inconclusive", ground=None, looks_slower=True)
    if reason := why_void(after, datasets[1]):
        return replace(change, void=void_text(reason))
    if reason := why_void(before, datasets[0]):
        return replace(change, void=f"in the baseline, {void_text(reason)}")
    if not is_error_count(after) and launches_disagree(after, datasets[1]):
        least, most = min(after.launch_values), max(after.launch_values)
        if least <= 0 or math.log(most / least) > noise.launch_range:
            return replace(change, void=disagreement_text(after))
    return change
