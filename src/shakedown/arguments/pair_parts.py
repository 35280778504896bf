"""The work that two systems share, in the parts that get a bar each, and who leads in each."""

from dataclasses import dataclass

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.gains import CLOSE, gains
from shakedown.analysis.overall_rankings import OverallRanking, mean_ratio
from shakedown.analysis.pairs import Ratio
from shakedown.analysis.rankings import (
    SPEED_UNITS,
    Ranking,
    is_tie,
)
from shakedown.arguments.system_causes import rivals
from shakedown.core.wording import capital, digits, joined, listing, percent, plural, times
from shakedown.document.rankings import (
    count_name,
    rows_in,
    span,
    with_counts,
    work_name,
)
from shakedown.topics.base import Evaluation

_MAX_DETAILED, MAX_PARTS = 8, 14
_TESTS = {"triad": "Memory", "matrix_product": "Arithmetic"}
_HIDDEN = 1.1  # a single ratio this far below every bar is told as well
_FLATTERED = 1.05  # the same, where the summary would say that all the work gains


@dataclass(frozen=True)
class Part:
    """A bar of the figure."""

    work: str
    rankings: list[Ranking]
    ratio: Ratio
    count: str = ""  # where the work has a bar for each of several counts

    @property
    def label(self) -> str:
        return joined(self.plainly, self.count)

    @property
    def is_on_cpus(self) -> bool:
        """Whether it left every system's GPUs idle."""
        return all(e.has_gpus and not e.is_on_gpus for e in self.rankings[0].entries)

    @property
    def resource(self) -> str | None:
        """What it measures, if it is the test of one resource."""
        return _TESTS.get(self.rankings[0].entries[0].row.metric_info.reference or "")

    @property
    def plainly(self) -> str:
        return f"{self.resource}: {self.work}" if self.resource else capital(self.work)


class SystemPair:
    def __init__(self, overall: OverallRanking, context: Evaluation) -> None:
        self.overall, self.context, self.unit = overall, context, overall.unit
        self.system, self.baseline = rivals(overall)
        self.name, self.base = context.name(self.system), context.name(self.baseline)
        self.counted = [with_counts(one, overall.main, context.name) for one in rivals(overall)]
        is_even = self.unit in SPEED_UNITS and self.counted == [self.name, self.base]
        self.gains = gains(overall.main, *rivals(overall), context.margin) if is_even else None
        self.parts = sorted(self._parts(), key=lambda part: -part.ratio.value)
        self.level = [part for part in self.parts if self.is_close(part.ratio)]
        apart = [part for part in self.parts if part not in self.level]
        self.ahead = [part for part in apart if part.ratio.value > 1]
        self.behind = [part for part in reversed(apart) if part.ratio.value < 1]

    def is_close(self, ratio: Ratio) -> bool:
        return is_tie(ratio, self.context.margin * (CLOSE if ratio.low is None else 1))

    def is_level(self, ratio: Ratio) -> bool:
        """Whether the gap is within the margin, with its whole interval if it has one."""
        margin = self.context.margin
        return ratio.verdict(margin) == "equivalent" if ratio.low else is_tie(ratio, margin)

    def tie_word(self, parts: list[Part]) -> str:
        if all(self.is_level(part.ratio) for part in parts):
            return "Level"
        is_near = all(self.is_close(Ratio(part.ratio.value)) for part in parts)
        return "Close" if is_near else "Inconclusive"

    @property
    def is_by_size(self) -> bool:
        """Whether all the work starts on the same side, so that only the count can turn it."""
        fewest = {one.ratio(self.system, self.baseline).value > 1 for one in self.overall.main}
        return len(fewest) == 1 and all(part.count for part in self.parts)

    @property
    def spans_nodes(self) -> bool:
        """Whether a number of GPUs also brings in the network."""
        entries = (entry for one in self.overall.at_every_count for entry in one.entries)
        return self.unit == "gpu" and any((entry.nodes or 1) > 1 for entry in entries)

    def _parts(self) -> list[Part]:
        """Each ranking if there are few; or each benchmark, at its two ends if there are few."""
        every = self.overall.at_every_count
        groups = [[one] for one in every]
        labels = {
            (work_name(rows_in([one]), rows_in(every)), one.count) for one in every[:MAX_PARTS]
        }
        if len(groups) > _MAX_DETAILED or len(labels) < len(groups):
            groups = []
            for own in grouped(every, lambda one: one.benchmark).values():
                by_count = grouped(own, lambda one: one.count or 0)
                groups += [by_count[end] for end in dict.fromkeys([min(by_count), max(by_count)])]
        if len(groups) > _MAX_DETAILED:
            groups = list(grouped(self.overall.main, lambda one: one.benchmark).values())
        if len(groups) < len(every):
            groups = [part for own in groups for part in self._by_limit(own)]
        is_counted = (
            len(groups) > len(self.overall.benchmarks) and len({r.count for r in every}) > 1
        )
        return [
            Part(
                work_name(rows_in(own), rows_in(every)),
                own,
                mean_ratio(own, self.system, self.baseline),
                count_name(own[0]) if is_counted else "",
            )
            for own in groups
        ]

    def _by_limit(self, own: list[Ranking]) -> list[list[Ranking]]:
        """A benchmark's works, apart where they follow different limits."""
        codes = self.gains.codes if self.gains else []
        parts = [code.rankings for code in codes if code.whole == own]
        names = {work_name(rows_in(part), rows_in(own)) for part in parts}
        return parts if len(names) == len(parts) > 1 else [own]

    def works(self, parts: list[Part]) -> str:
        """Their benchmarks; or their work and counts, where a benchmark has other parts too."""
        benchmarks = grouped(parts, lambda part: part.rankings[0].benchmark)
        if len(parts) == len(self.parts) and len(benchmarks) > 3:
            return f"all {len(benchmarks)} benchmarks"
        on_gpus = [part for part in self.parts if part.rankings[0].is_on_gpus]
        if len(benchmarks) > 3 and len(parts) == len(on_gpus) and all(p in on_gpus for p in parts):
            return f"the {len(benchmarks)} benchmarks on GPUs"
        names = []
        for benchmark, own in benchmarks.items():
            every = [part for part in self.parts if part.rankings[0].benchmark == benchmark]
            if len(own) == len(every):
                names.append(work_name(rows_in(own[0].rankings), []))
                continue
            for work, same in grouped(own, lambda part: part.work).items():
                is_whole = len(same) == sum(part.work == work for part in every)
                is_whole = is_whole and all(len(part.rankings) == 1 for part in every)
                names.append(
                    work if is_whole or not same[0].count else f"{work} on {counts_of(same)}"
                )
        is_apart = all(part.is_on_cpus for part in parts) and not self.overall.is_without_gpus
        return listing(names, 3) + (" on the CPUs" if is_apart and parts != self.level else "")

    def at_worst(self) -> str:
        """A clause on the lowest single ratio, if the parts' means hide it."""
        every = self.overall.at_every_count
        worst = min(every, key=lambda one: one.ratio(self.system, self.baseline).value)
        ratio = worst.ratio(self.system, self.baseline).value
        lowest = self.parts[-1].ratio.value
        if ratio > (min(1, lowest) / _HIDDEN if self.level or self.behind else lowest / _FLATTERED):
            return ""
        work = work_name(rows_in([worst]), rows_in(every))
        if any(worst is one for part in self.parts for one in part.rankings):
            return f"; these are means, and the ratio falls to {times(ratio)} in {work}"
        return f"; other job sizes go as low as {times(ratio)}, in {work} on {count_name(worst)}"

    def ratios(self, parts: list[Part]) -> str:
        return span([part.ratio.value for part in parts])

    def closeness(self) -> str:
        ratios = [part.ratio for part in self.level]
        if (word := self.tie_word(self.level)) != "Close":
            return "level" if word == "Level" else "not shown to differ"
        return f"within {percent(max(abs(ratio.value - 1) for ratio in ratios) + 0.005, 0)}"


def counts_of(parts: list[Part]) -> str:
    counts = sorted(part.rankings[0].count or 0 for part in parts)
    return f"{listing(map(digits, counts))} {plural(f'{parts[0].rankings[0].unit}s', counts[-1])}"
