"""Results set against each other: devices, variants, systems, switches and sets of GPUs."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from shakedown.analysis.context import Context
from shakedown.analysis.dimensions import (
    ENDS,
    MESSAGE_SIZE,
    PATTERN,
    PLACES,
    SIZES,
    SOURCE,
    TUNING,
    WHERE,
    Tagged,
    case_key,
    depends_on_size,
    gpus_in,
    group_by_all_except,
    grouped,
    is_message_size,
    is_peer_capable,
    key_without,
    median_by,
    names_in,
    number,
    param,
    speed,
)
from shakedown.analysis.entries import gpus_of, has_share_of_cores, is_rankable
from shakedown.analysis.pairs import Pair, compare_pair
from shakedown.model import COUNTS, Params, spelling
from shakedown.model.dataset import Result

# With no case in common, each side may have its own best of these.
_ADJUSTABLE = (
    *SIZES,
    TUNING,
    Tagged("length"),
    *ENDS,
    *WHERE,
    "threads",
    "ranks",
    "size",
    "meter",
)
_USUAL: Params = {"precision": "fp64", "copies": 1, "gpus": 1, "nodes": 1}
CpuPart = Literal["all", "share", "socket", "core"]
_ALONG = (*COUNTS, MESSAGE_SIZE)  # one comparison runs along these, rather than one for each value


@dataclass(frozen=True)
class Comparison:
    kind: Literal["device", "variant", "system", "switch", "gpu_set"]
    pairs: list[Pair]  # from the smallest count or size to the largest
    switch: str | None = None
    cpu_part: CpuPart = "all"  # what the baseline of a GPU used
    same_settings: bool = True
    unmatched: list[Result] = field(default_factory=list)  # of the subject, with no baseline
    counts_gpus: bool = True  # if not, a side does not say on how many GPUs it ran

    @property
    def parameter(self) -> str:
        """What differs between the two sides."""
        return self.switch or self.kind

    @property
    def subject(self) -> Result:
        """The subject's first result, which stands for all in what they share."""
        return self.pairs[0].subject

    @property
    def baseline(self) -> Result:
        return self.pairs[0].baseline

    @property
    def is_within_a_system(self) -> bool:
        return self.subject.configuration == self.baseline.configuration

    @property
    def like_for_like(self) -> bool:
        last = self.pairs[-1]
        is_one_program = last.subject.program == last.baseline.program
        return self.same_settings and self.counts_gpus and is_one_program

    @property
    def rows(self) -> list[Result]:
        rows = (row for pair in self.pairs for row in (pair.subject, pair.baseline))
        return list({row.key: row for row in rows}.values())

    @property
    def axes(self) -> list[str]:
        """The counts and sizes that it runs along, those that the study swept first."""
        rows = [*(pair.subject for pair in self.pairs), *self.unmatched]
        names = [
            name
            for name in names_in(rows[0], _ALONG)
            if len({number(row, name) for row in rows}) > 1
        ]
        return sorted(names, key=lambda name: len({row.params.get(name) for row in rows}) == 1)

    @property
    def is_over_message_size(self) -> bool:
        axes = self.axes
        return len(axes) == 1 and is_message_size(self.subject, axes[0])

    @property
    def quoted(self) -> Pair:
        """The pair to quote: that at the largest scale, or a latency's smallest message."""
        is_latency = self.subject.unit == "us" and self.is_over_message_size
        return self.pairs[0 if is_latency else -1]


def device_comparisons(medians: list[Result], context: Context) -> list[Comparison]:
    """GPUs against the system's own CPUs at their best thread count, else another system's."""
    free = ("device", "threads", "ranks", "gpus", "numa", "socket", *WHERE, *SOURCE)
    pairs, unmatched = [], []
    plain = [  # where a case has a default, its variants would only repeat the ratio
        row
        for rows in group_by_all_except(
            (row for row in medians if param(row, MESSAGE_SIZE) is None), ("variant", *WHERE)
        )
        for row in [row for row in rows if "variant" not in row.params] or rows
    ]
    for rows in group_by_all_except(plain, free):
        every = [row for row in rows if row.params.get("device") == "cpu"]
        every = [row for row in every if "numa" not in row.params] or every
        for gpu in (row for row in rows if row.params.get("device") == "gpu"):
            cpus = [row for row in every if _is_counterpart(row, gpu)]
            own = [row for row in cpus if row.configuration == gpu.configuration]
            own = [row for row in own if row.program == gpu.program] or own
            others = [row for row in cpus if context.is_baseline(row)]
            others = others or [row for row in cpus if row.configuration == cpus[0].configuration]
            if own or others:
                cpu = max(own or others, key=speed)
                pairs.append(compare_pair(gpu, cpu, context.margin))
            elif not {"copies", "variant"} & gpu.params.keys():
                unmatched.append(gpu)
    lacking = grouped(unmatched, lambda row: key_without(row, (*_ALONG, *WHERE)))
    found = []
    for series in series_of(pairs, lambda pair: pair.baseline.configuration):
        gpu, cpu = series[0].subject, series[0].baseline
        if gpu.configuration == cpu.configuration:
            missing = lacking.get(key_without(gpu, (*_ALONG, *WHERE)), [])
            missing = [row for row in missing if row.params.keys() == gpu.params.keys()]
            part = _part_of_the_cpus(cpu, context)
            found.append(Comparison("device", series, cpu_part=part, unmatched=missing))
        else:
            found.append(Comparison("device", series, cpu_part=_part_of_the_cpus(cpu, context)))
    return found


def _part_of_the_cpus(row: Result, context: Context) -> CpuPart:
    """What the case used. A lead over one core must not pass for a lead over the node."""
    machine, threads = context.machine(row), number(row, "threads")
    if not machine:
        return "all"
    if threads and number(row, "ranks") in (None, 1):
        if row.params.get("socket") == "near" and machine.cpu.sockets > 1:
            return "socket"
        if threads == 1 < len(machine.usable_cores):
            return "core"
    return "share" if has_share_of_cores(machine) else "all"


def _is_counterpart(cpu: Result, gpu: Result) -> bool:
    """Whether the two have as many ranks where both say so, or else as many nodes."""
    if gpu.has("weak") and depends_on_size(gpu):
        # Each rank adds work to a step, so only as many ranks do the same work.
        return (number(cpu, "ranks") or 1) == (number(gpu, "ranks") or number(gpu, "gpus") or 1)
    if "ranks" in gpu.params and "ranks" in cpu.params:
        return cpu.params["ranks"] == gpu.params["ranks"]
    return (number(cpu, "nodes") or 1) == (number(gpu, "nodes") or 1)


def variant_comparisons(results: list[Result], context: Context) -> list[Comparison]:
    """Each variant against the baseline on the same device; of several devices, the median."""
    pairs = []
    varied = {row.benchmark for row in results if "variant" in row.params}
    results = [row for row in results if row.benchmark in varied]
    cases = [
        rows
        for rows in group_by_all_except(results, ("variant", "program"))
        if len(set(map(variant_of, rows))) > 1
    ]
    uses = Counter((row.benchmark, variant_of(row)) for rows in cases for row in rows)
    for rows in cases:
        # A default that few cases have would give one benchmark two baselines.
        most = max(uses[row.benchmark, variant_of(row)] for row in rows)
        rare = 4 * uses[rows[0].benchmark, "default"] < most
        preferred = (context.options.baseline_variant, "bare-metal", None if rare else "default")
        base = next((row for name in preferred for row in rows if variant_of(row) == name), rows[0])
        named = {variant_of(row) for row in rows} >= {"bare-metal", "container"}
        for row in rows:
            # Beside these two, or in the same runtime, the default is one of them again.
            runtime = row.resolved.get("runtime")
            same = (
                variant_of(base) == "bare-metal"
                and runtime
                and runtime == base.resolved.get("runtime")
            )
            again = "variant" not in row.params and (named or same)
            if variant_of(row) != variant_of(base) and not again:
                interleaved = row.run == base.run and _measured(row, context)
                pairs.append(compare_pair(row, base, context.margin, interleaved=interleaved))
    return [
        Comparison("variant", series)
        for series in series_of(median_pairs(pairs), lambda pair: variant_of(pair.baseline))
    ]


def system_comparisons(medians: list[Result], context: Context) -> list[Comparison]:
    """Each system against the baseline: case by case, or with none in common by best rates."""
    free = (*SOURCE, *WHERE, *ENDS, context.options.group_by or "")
    exact = [
        pair
        for rows in group_by_all_except(medians, free)
        for pair in _against_baseline(rows, context)
    ]
    matched = {_sources(pair, context) for pair in exact}
    rates = (row for row in medians if not depends_on_size(row))
    loose = [
        pair
        for rows in grouped(rates, lambda row: _kind_of_work(row, context)).values()
        for pair in _against_baseline(rows, context)
        if _sources(pair, context) not in matched
    ]
    return [
        Comparison(
            "system",
            series,
            same_settings=pairs is exact,
            counts_gpus=all(_counts_gpus(pair, context) for pair in series),
        )
        for pairs in (exact, loose)
        for series in series_of(pairs, lambda pair: _source(pair.baseline))
    ]


def _counts_gpus(pair: Pair, context: Context) -> bool:
    rows = filter(is_rankable, (pair.subject, pair.baseline))
    return all(gpus_of(row, context) is not None for row in rows)


def median_pairs(pairs: list[Pair]) -> list[Pair]:
    """The pair with the median ratio, of each comparison on several devices or links."""
    by_case = grouped(pairs, lambda pair: key_without(pair.subject, (*WHERE, *ENDS))).values()
    return [median_by(group, lambda pair: pair.ratio.value) for group in by_case]


def variant_of(result: Result) -> str:
    return str(result.params.get("variant", "default"))


def _measured(result: Result, context: Context) -> bool:
    return context.dataset.runs[result.run].origin != "imported"


def _source(result: Result) -> tuple[str, str]:
    return result.configuration, result.program


def _sources(pair: Pair, context: Context) -> Hashable:
    return _kind_of_work(pair.subject, context), frozenset(
        (_source(pair.subject), _source(pair.baseline))
    )


def _kind_of_work(result: Result, context: Context) -> Hashable:
    """A key that is equal for results that differ only in size, tuning and placement."""
    free = names_in(result, (*_ADJUSTABLE, context.options.group_by or ""))
    if result.kind == "link":  # a link is the same work, however many devices were tried
        free.append("gpus")
    declared = result.definition.params
    implied = {name: own.implied for name, own in declared.items() if own.implied}
    ranks = None if param(result, PATTERN) is None else number(result, "ranks")
    return case_key(result, _USUAL | implied | result.params, free), result.unit, ranks


def _against_baseline(rows: list[Result], context: Context) -> Iterator[Pair]:
    best = [max(group, key=speed) for group in grouped(rows, _source).values()]
    order = context.configurations
    base = min(best, key=lambda row: (not context.is_baseline(row), order.index(row.configuration)))
    for row in best:
        if row is not base:
            yield compare_pair(row, base, context.margin)


def series_of(pairs: list[Pair], baseline: Callable[[Pair], Hashable]) -> list[list[Pair]]:
    free = {*_ALONG, *PLACES} - {"numa"}

    def family(pair: Pair) -> Hashable:
        row = pair.subject
        # Messages within a node and between nodes take different roads.
        crosses = param(row, PATTERN) is not None and (number(row, "nodes") or 1) > 1
        # Nor are copies, or nodes with all their GPUs, further points of a sweep over GPUs.
        kind = "copies" in row.params, row.params.get("gpus") == "all"
        return key_without(row, free), baseline(pair), crosses, kind

    groups = grouped((pair for pair in pairs if not pair.is_other_work), family)
    return [
        sorted(series, key=lambda pair: [number(pair.subject, name) or 0 for name in _ALONG])
        for series in groups.values()
    ]


def switch_comparisons(results: list[Result], context: Context) -> list[Comparison]:
    by_benchmark = grouped(results, lambda row: row.benchmark).values()
    switched = [
        comparison
        for rows in by_benchmark
        for name in sorted(rows[0].definition.tagged("switch"))
        for comparison in _switched(rows, name, context)
    ]
    return [*switched, *_gpu_sets(results, context)]


def switch_value(row: Result, name: str) -> str:
    """The value of a switch in this case, or "" if it has none."""
    return spelling(row.params.get(name, row.definition.parameter(name).implied or ""))


def peer_groups_spanned(row: Result, context: Context) -> int:
    """How many peer groups a set of several GPUs reaches into, or 0 if that is unknown."""
    indices, machine = gpus_in(row.params["gpu_set"]), context.machine(row)
    access = context.peer_access(row.configuration, machine) if machine else None
    if access is None or len(indices) < 2:
        return 0
    return sum(not set(group).isdisjoint(indices) for group in access.groups)


def _switched(results: list[Result], name: str, context: Context) -> Iterator[Comparison]:
    """Each value of one benchmark's switch against the baseline, both at their best tuning."""
    definition, pairs = results[0].definition, []
    switch = definition.parameter(name)
    if switch.baseline is None or len({row.params.get(name) for row in results}) < 2:
        return

    def side(row: Result) -> str:
        return switch_value(row, name)

    usable = (row for row in results if side(row) and _can_differ(row, name))
    for rows in group_by_all_except(usable, (name, TUNING)):
        best = {value: max(group, key=speed) for value, group in grouped(rows, side).items()}
        if base := best.pop(spelling(switch.baseline), None):
            compared = (
                row for value, row in best.items() if not switch.sides or value in switch.sides
            )
            pairs += [compare_pair(row, base, context.margin) for row in compared]
    for series in series_of(median_pairs(pairs), lambda _: name):
        yield Comparison("switch", series, name)


def _can_differ(row: Result, switch: str) -> bool:
    """Whether the switch can make any difference to this case."""
    is_lone_gpu = row.settings.get("gpus") == 1
    if is_lone_gpu and switch in row.definition.tagged("communicates"):
        return False
    # Without peer access from the driver, every copy goes through the host.
    return is_peer_capable(row) and not (row.kind == "link" and row.ends[0] == row.ends[1])


def _gpu_sets(results: list[Result], context: Context) -> Iterator[Comparison]:
    """Each set of GPUs against the first within one peer group, never the fastest by chance."""
    pairs = []
    for rows in group_by_all_except(
        (row for row in results if "gpu_set" in row.params), ("gpu_set",)
    ):
        base = min(rows, key=lambda row: (peer_groups_spanned(row, context) > 1, _indices(row)))
        pairs += [compare_pair(row, base, context.margin) for row in rows if row is not base]
    for series in series_of(pairs, lambda pair: pair.baseline.params["gpu_set"]):
        yield Comparison("gpu_set", series)


def _indices(row: Result) -> list[str]:
    return [str(index).zfill(4) for index in gpus_in(row.params["gpu_set"])]
