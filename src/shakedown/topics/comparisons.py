"""One result against another: GPU and CPU, variants, systems, switches and sets of GPUs."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from shakedown.analysis.comparisons import Comparison, peer_groups_spanned, switch_value, variant_of
from shakedown.analysis.dimensions import (
    DEVICE_IDS,
    ENDS,
    WHERE,
    gpus_in,
    grouped,
    is_message_size,
    number,
    retuned_among,
)
from shakedown.analysis.entries import is_rankable
from shakedown.analysis.pairs import Pair, Ratio
from shakedown.analysis.rankings import rankings
from shakedown.analysis.shared import Analysis
from shakedown.analysis.topology import path_between
from shakedown.core.wording import (
    capital,
    counted,
    digits,
    joined,
    listing,
    percent,
    plural,
    size,
    times,
    uncapital,
)
from shakedown.document.blocks import Block, Figure, Text
from shakedown.document.charts import Bars, Mark
from shakedown.document.components import numbered
from shakedown.document.devices import sides_text
from shakedown.document.rankings import ratio_bar
from shakedown.document.results import (
    name_of,
    setting,
    subject,
    subject_over_nodes,
    value_name,
    value_text,
)
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation, Finding, Interest, Topic, describe
from shakedown.topics.layout import case_names

_MAX_LISTED = 6
_MAX_SWITCHED = 4  # findings of one switch
_MAX_BARS = 24
_PRIORITIES = {
    "precision": 150,
    "device": 170,
    "gpu_set": 210,
    "socket": 220,
    "system": 250,
    "variant": 280,
}
_CPU_PARTS = {
    "all": "the CPU",
    "share": "a share of the host's cores",
    "socket": "one CPU socket",
    "core": "one CPU core",
}


@dataclass(frozen=True, kw_only=True)
class Compared(Finding):
    comparison: Comparison
    is_at_best: bool = True  # if not, the ranking of the systems took another configuration

    def interest(self) -> Interest:
        parameter = self.comparison.parameter
        return Interest(
            _PRIORITIES.get(parameter, self.priority),
            ratios=[pair.ratio.value for pair in self.comparison.pairs],
            queue=self.kind if parameter == "precision" else None,
        )


def analyze(context: Analysis) -> Iterator[Finding]:
    fit = {entry.row.key for one in rankings(context) for entry in one.entries}
    ranked = {(one.benchmark, system) for one in rankings(context) for system in one.systems}

    def is_outdone(row: Result) -> bool:
        is_ranked = is_rankable(row) and (row.benchmark, row.configuration) in ranked
        return is_ranked and row.key not in fit

    for comparison in context.comparisons:
        finding, last = compared(comparison, context.margin), comparison.pairs[-1]
        if comparison.kind == "system" and any(map(is_outdone, (last.subject, last.baseline))):
            finding = replace(finding, severity="detail", is_at_best=False)
        yield finding


def compared(comparison: Comparison, margin: float) -> Compared:
    is_fair = comparison.like_for_like and comparison.cpu_part not in ("core", "share")
    is_fair = is_fair and (comparison.kind != "device" or comparison.is_within_a_system)
    # No gap, and no interval to show that there is none.
    says_nothing = all(
        pair.ratio.low is None and abs(pair.ratio.value - 1) < margin for pair in comparison.pairs
    )
    return Compared(
        kind=f"{comparison.parameter.replace('_', '-')}-comparison",
        rows=comparison.rows,
        severity="notable" if is_fair and not says_nothing else "detail",
        comparison=comparison,
    )


def compared_names(comparison: Comparison, context: Evaluation) -> tuple[str, str]:
    """What to call the subject and the baseline."""
    row, baseline = comparison.subject, comparison.baseline
    systems = context.name(row.configuration), context.name(baseline.configuration)
    match comparison.kind:
        case "device" if comparison.is_within_a_system:
            return "the GPU", _CPU_PARTS[comparison.cpu_part]
        case "device":
            part = "CPU" if comparison.cpu_part == "all" else _CPU_PARTS[comparison.cpu_part]
            return f"{systems[0]} (GPU)", f"{systems[1]} ({part})"
        case "system":
            return (row.program, baseline.program) if comparison.is_within_a_system else systems
        case "variant":
            first, second = variant_of(row), variant_of(baseline)
            return context.options.names.get(first, first), context.options.names.get(
                second, second
            )
        case "gpu_set":
            first, second = _set_name(row, context), _set_name(baseline, context)
            return f"the set of {first}", f"that of {second}"
    name = comparison.parameter
    sides = row.definition.parameter(name).sides

    def side_name(side: Result) -> str:
        value = switch_value(side, name)
        return sides.get(value) or value_name(row.definition, name, side.params.get(name, value))

    return side_name(row), side_name(baseline)


def ratio_label(comparison: Comparison, context: Evaluation) -> str:
    """A label such as "GPU over CPU"."""
    if comparison.kind == "device" and comparison.is_within_a_system:
        part = comparison.cpu_part
        return "GPU over CPU" if part == "all" else f"GPU over {_CPU_PARTS[part]}"
    return " over ".join(compared_names(comparison, context))


def _set_name(row: Result, context: Evaluation) -> str:
    """A set of GPUs, such as "GPUs 0 and 4 (across peer groups)"."""
    indices, machine = gpus_in(row.params["gpu_set"]), context.machine(row)
    name, groups = numbered("GPU", indices), peer_groups_spanned(row, context)
    if machine is None or not groups:
        return name
    if groups > 1:
        return f"{name} (across peer groups)"
    paths = {path_between(machine, indices[0], other) for other in indices[1:]}
    path = f", {paths.pop()}" if len(paths) == 1 and None not in paths else ""
    return f"{name} (one peer group{path})"


def interval(ratio: Ratio) -> str:
    if ratio.low is None or ratio.high is None:
        return ""
    decimals = 3 if 0.9 < ratio.value < 1.1 or ratio.value < 0.1 else 2 if ratio.value < 10 else 1
    return f"{ratio.low:.{decimals}f}–{ratio.high:.{decimals}f}"


def case_of(comparison: Comparison, context: Evaluation, without: Collection[str] = ()) -> str:
    """What is being compared, without the parameters that the comparison itself runs along."""
    row = comparison.pairs[-1].as_asked()
    omitted = {comparison.parameter, *comparison.axes, *DEVICE_IDS, *ENDS, "core", "meter"}
    omitted.add(context.options.group_by or "")
    if comparison.kind == "switch":
        omitted |= retuned_among(comparison.rows)
    one_system = row.configuration == comparison.pairs[-1].baseline.configuration
    link = " on the median link" if row.kind == "link" else ""
    name = subject_over_nodes if "nodes" in comparison.axes else subject
    return name(row, {*omitted, *without}) + link + (context.on(row) if one_system else "")


def imbalance(pair: Pair) -> str:
    """The two counts, such as "4 GPUs against 8", where `all` came to different numbers."""
    for name in pair.unequal_counts:
        first, second = (number(row, name) or 0 for row in (pair.subject, pair.baseline))
        return f"{counted(first, name)} against {digits(second)}"
    return ""


def point_of(row: Result, axes: list[str]) -> str:
    names = [name for name in axes if name in row.params][:2] or axes[:1]
    return ", ".join(setting(row, name) for name in names if name in row.settings)


@describe.register
def _describe_compared(finding: Compared, context: Evaluation) -> Text:
    comparison = finding.comparison
    pairs, (first, second) = comparison.pairs, compared_names(comparison, context)
    verdicts = Counter(pair.verdict for pair in pairs)
    is_untested = all(pair.ratio.low is None for pair in pairs)
    if len(pairs) == 1:
        claim = _one_point(pairs[0], first, second, context.margin)
    else:
        claim = f"{first} runs at {_several_points(comparison, second)}"
        if not is_untested:
            claim += ": " + listing(
                f"{verdict} at {'every point' if count == len(pairs) else counted(count, 'point')}"
                for verdict, count in verdicts.most_common()
            )
    if counts := imbalance(pairs[-1]):
        claim += f", with {counts}"
    if comparison.kind == "switch" and (retuned := retuned_among(comparison.rows)):
        claim += f", each at its best {listing(sorted(retuned))}"
    if not comparison.like_for_like:
        claim += f"; this is not like for like, because {listing(_unlike(comparison))}"
    more = [] if finding.is_at_best else ["One or both did better in another configuration."]
    if comparison.kind == "device":
        sides = sides_text(pairs[-1].subject, pairs[-1].baseline, context)
        more.append(f"At the last point, {uncapital(sides)}" if len(pairs) > 1 else sides)
    if comparison.unmatched and comparison.axes:
        where = _points(comparison.unmatched, comparison.axes)
        more.append(f"There is no ratio at {where}, where {second} has no result.")
    if flags := sorted({flag for row in comparison.rows for flag in row.flags}):
        more.append(f"Some of these results are flagged {listing(flags)}.")
    return Text(
        f"{claim}.",
        " ".join(more),
        opening=f"In {case_of(comparison, context)}",
        is_untested=is_untested,
        data={
            "subject": first,
            "baseline": second,
            "like_for_like": comparison.like_for_like,
            "verdict": next(iter(verdicts)) if len(verdicts) == 1 else "mixed",
            "points": [_point_data(pair, comparison.axes) for pair in pairs],
        },
    )


def _unlike(comparison: Comparison) -> Iterator[str]:
    last = comparison.pairs[-1]
    if last.subject.program != last.baseline.program:
        yield f"the programs differ ({last.subject.program} and {last.baseline.program})"
    if not comparison.counts_gpus:
        yield "the numbers of GPUs are not stated"
    if not comparison.same_settings:
        yield "each side is at its own best settings"


def _one_point(pair: Pair, name: str, baseline: str, margin: float) -> str:
    ratio, values = pair.ratio, f"{value_text(pair.subject)} against {value_text(pair.baseline)}"
    if ratio.low is None:
        return f"{name} runs at {times(ratio.value)} the speed of {baseline}, {values}"
    amount = times(ratio.value) if ratio.value >= 1.5 else percent(abs(ratio.value - 1))
    claim = {
        "faster": f"{name} is {amount} faster than {baseline}",
        "slower": f"{name} is slower than {baseline}, at {times(ratio.value)} its speed",
        "equivalent": f"{name} is equivalent to {baseline} within {digits(margin * 100)}%",
        "inconclusive": f"the difference between {name} and {baseline} is inconclusive",
    }[pair.verdict]
    return f"{claim} ({values}; 95% interval of the ratio {interval(ratio)})"


def _several_points(comparison: Comparison, baseline: str) -> str:
    pairs, axes = comparison.pairs, comparison.axes
    each = [times(pair.ratio.value) for pair in pairs]
    if axes and (len(pairs) <= _MAX_LISTED or len(set(each)) == 1):
        ratios = listing(each if len(set(each)) > 1 else each[:1])
        where = _points([pair.subject for pair in pairs], axes)
        return f"{ratios} the speed of {baseline} at {where}"
    low, *_, high = (
        f"{times(pair.ratio.value)} (at {point_of(pair.subject, axes)})"
        if axes
        else times(pair.ratio.value)
        for pair in sorted(pairs, key=lambda pair: pair.ratio.value)
    )
    return f"between {low} and {high} the speed of {baseline}"


def _points(rows: list[Result], axes: list[str]) -> str:
    values = [number(row, axes[0]) or 0 for row in rows]
    if len(set(values)) < len(values):
        return listing(f"({point_of(row, axes)})" for row in rows)
    if is_message_size(rows[0], axes[0]):
        return listing(map(size, values))
    return f"{listing(map(digits, values))} {plural(axes[0], max(values))}"


def _point_data(pair: Pair, axes: list[str]) -> dict[str, object]:
    return {name: number(pair.subject, name) for name in axes} | {
        "ratio": pair.ratio.value,
        "ci_low": pair.ratio.low,
        "ci_high": pair.ratio.high,
        "verdict": pair.verdict,
    }


def switch_blocks(benchmark: str, context: Evaluation) -> list[Block]:
    """A paragraph for each switch, and for the sets of GPUs, which also get their bars."""
    blocks: list[Block] = []
    changed = (c for c in context.comparisons_of(benchmark) if c.kind in ("switch", "gpu_set"))
    for parameter, group in grouped(changed, lambda comparison: comparison.parameter).items():
        shown = context.at_best(group)
        if parameter == "precision":  # a lone point on all the GPUs repeats the end of a series
            shown = [comparison for comparison in shown if comparison.axes] or shown
        findings = [compared(comparison, context.margin) for comparison in shown[:_MAX_SWITCHED]]
        if group[0].kind == "switch":
            blocks += context.prose(findings)
        else:
            figure = _sets_figure(group, context)
            blocks += [*context.prose(findings), figure]
    return blocks


def _sets_figure(comparisons: list[Comparison], context: Evaluation) -> Figure:
    pairs = [comparison.pairs[-1] for comparison in comparisons[:_MAX_BARS]]
    cases = case_names([pair.subject for pair in pairs], (*WHERE, "gpu_set", "gpus"))
    bars = [
        ratio_bar(
            joined(
                _set_name(pair.subject, context), case, f"over {_set_name(pair.baseline, context)}"
            ),
            pair.ratio,
            context.name(pair.subject.configuration),
        )
        for pair, case in zip(pairs, cases, strict=True)
    ]
    caption = f"{capital(name_of(pairs[0].subject))} on different sets of as many GPUs."
    rows = [row for comparison in comparisons for row in comparison.rows]
    return Figure(caption, lambda: Bars("Ratio of speeds", bars, [Mark(1, "equal")]), rows)


TOPIC = Topic(100, analyze, switch_blocks)
