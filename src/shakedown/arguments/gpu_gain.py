"""How much faster a system's GPUs run a code than its CPUs, and what each side was."""

from collections.abc import Iterator

from shakedown.analysis.comparisons import Comparison
from shakedown.analysis.dimensions import grouped, number
from shakedown.analysis.pairs import Pair
from shakedown.analysis.peaks import gpus_behind
from shakedown.arguments.attained import attained, is_quotable, reference_result
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.rate_words import (
    MAX_BARS,
    bar_label,
    case_words,
    code_name,
    guest_cause,
    rate,
    sentence,
    sentences,
    span,
)
from shakedown.core.wording import capital, counted, listing, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.model import COUNTS
from shakedown.topics.base import Evaluation

_REFERENCES = {"triad": "memory", "matrix_product": "double-precision arithmetic"}


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    if not (pairs := _pairs(context)):
        return
    low, high = (end(pairs, key=lambda pair: pair.ratio.value) for end in (min, max))
    guest = guest_cause(attained(high.baseline, context), context)
    ratios = span((pair.ratio.value for pair in pairs), times)
    codes = list(dict.fromkeys(code_name(pair.subject, context) for pair in pairs))
    what = codes[0] if len(codes) == 1 else f"{len(codes)} codes"
    gpus, cpus = ({side(pair, context) for pair in pairs} for side in (_gpus, _cpus))
    first = gpus.pop() if len(gpus) == 1 else "GPUs"
    second = cpus.pop() if len(cpus) == 1 else "virtual cores" if guest else "CPUs"
    yield Argument(
        name="gpu-against-cpu",
        section=low.subject.benchmark,
        claim=f"{first} run{'s' if first == '1 GPU' else ''} {what} {ratios} as fast as {second}",
        exhibit=_figure(pairs, context),
        evidence=sentences(*(_case(pair, pairs, context) for pair in [high, low][: len(pairs)])),
        cause=guest or _cause(low, context),
        action="Measure a whole host's CPUs before choosing between the two."
        if guest
        else "Weigh these ratios against the price and the power of each side.",
        weight=0.2 if guest else 0.55,
        # A lead over a guest's cores is no headline.
        summary=""
        if guest
        else f"Moving {what} from {second} to {first} gives {ratios} the speed.",
    )


def _pairs(context: Evaluation) -> list[Pair]:
    """Against one kind of CPU side: a lead over a socket is not a lead over a node."""
    usable = (
        one
        for one in context.comparisons
        if one.kind == "device"
        and one.is_within_a_system
        and one.like_for_like
        and one.subject.metric_info.reference not in _REFERENCES
        and not {"copies", "variant"} & one.subject.params.keys()
    )
    by_part = grouped(usable, lambda one: one.cpu_part)
    for comparisons in (by_part.get("all", []), by_part.get("socket", [])):
        ends = (pair for one in context.at_best(comparisons) for pair in _ends(one))
        found = [p for p in ends if all(is_quotable(r, context) for r in (p.subject, p.baseline))]
        if len(found) > MAX_BARS:  # each code where it gains the least
            codes = grouped(found, lambda pair: pair.subject.benchmark).values()
            found = [min(own, key=lambda pair: pair.ratio.value) for own in codes]
        if found:
            return sorted(found, key=lambda pair: pair.ratio.value)[:MAX_BARS]
    return []


def _ends(comparison: Comparison) -> list[Pair]:
    """Its fewest GPUs; and its most, if the CPU side grows with them."""
    first, last = comparison.pairs[0], comparison.pairs[-1]
    return [first] if first.baseline.key == last.baseline.key else [first, last]


def _gpus(pair: Pair, context: Evaluation) -> str:
    row = pair.subject
    if number(row, "gpus") is None and (ranks := number(row, "ranks")):
        return f"{counted(ranks, 'rank')} with GPUs"
    return counted(gpus_behind(row), "GPU")


def _cpus(pair: Pair, context: Evaluation) -> str:
    row, machine = pair.baseline, context.machine(pair.baseline)
    ranks, threads = number(row, "ranks"), number(row, "threads")
    if not (threads or (ranks and machine)):
        return f"{counted(ranks, 'rank')} without GPUs" if ranks else "the CPUs"
    noun = "virtual core" if machine and machine.virtual else "CPU core"
    return counted((ranks or 1) * (threads or 1), noun)


def _sides(pair: Pair, context: Evaluation) -> str:
    gpus, cpus = _gpus(pair, context), _cpus(pair, context)
    ranks = gpus.removesuffix(" with GPUs")
    return ranks if cpus == f"{ranks} without GPUs" else f"{gpus} against {cpus}"


def _label(pair: Pair, pairs: list[Pair], context: Evaluation) -> str:
    detail = case_words(pair.subject, [other.subject for other in pairs], COUNTS)
    return code_name(pair.subject, context) + (f" ({detail})" if detail else "")


def _case(pair: Pair, pairs: list[Pair], context: Evaluation) -> str:
    cpu = attained(pair.baseline, context)
    share = f", {percent(cpu.share)} of their peak" if cpu.peak else ""
    verb = "gives" if pair.subject.better == "higher" else "takes"
    return sentence(
        f"{_label(pair, pairs, context)}{context.on_system(pair.subject)} {verb} "
        f"{rate(pair.subject)} on {_gpus(pair, context)} and {rate(pair.baseline)} on "
        f"{_cpus(pair, context)}{share}"
    )


def _cause(pair: Pair, context: Evaluation) -> str | None:
    gpu, cpu = attained(pair.subject, context), attained(pair.baseline, context)
    leads = []
    for reference, name in _REFERENCES.items():
        precision = "fp64" if reference == "matrix_product" else None
        fast, slow = (reference_result(one, reference, context, precision) for one in (gpu, cpu))
        if fast and slow and fast.value > slow.value:
            leads.append(f"{times(fast.value / slow.value)} as fast in {name}")
    if not leads or pair.ratio.value < 1:
        return None
    return f"The GPUs likely lead because one is {listing(leads)} as a node's CPUs."


def _figure(pairs: list[Pair], context: Evaluation) -> Figure | None:
    if len(pairs) < 2:
        return None
    is_alike = len({(_gpus(pair, context), _cpus(pair, context)) for pair in pairs}) == 1
    bars = [
        Bar(
            bar_label(
                pair.subject, (one.subject for one in pairs), context, _label(pair, pairs, context)
            )
            + ("" if is_alike else f", {_sides(pair, context)}"),
            pair.ratio.value,
            times(pair.ratio.value),
            context.name(pair.subject.configuration),
        )
        for pair in pairs
    ]
    chart = Bars("Speed over that on the CPUs", bars, [Mark(1, "CPUs")])
    least = pairs[0]
    caption = (
        f"{capital(_label(least, pairs, context))} on {_gpus(least, context)} gains the least."
    )
    return Figure(caption, lambda: chart, [row for p in pairs for row in (p.subject, p.baseline)])
