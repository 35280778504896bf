"""Dense solves against the matrix-product rate, and sparse ones against the memory's."""

from collections.abc import Iterator
from functools import partial

from shakedown.analysis.dimensions import (
    GRID,
    LOCAL_SIZES,
    TUNING,
    Tagged,
    grouped,
    key_without,
    names_in,
    number,
)
from shakedown.analysis.entries import nodes_of
from shakedown.analysis.evidence import is_own_solve_across_nodes
from shakedown.analysis.peaks import peak_in
from shakedown.arguments.attained import (
    Attained,
    attained,
    findings_of,
    is_quotable,
    reference_result,
    scored,
    status_of_all,
    worst_of,
)
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.rate_words import (
    against_peak,
    bar_label,
    case_words,
    code_name,
    devices_used,
    extremes,
    guest_cause,
    rate,
    rate_span,
    rounded,
    sentence,
    sentences,
    share_bars,
    shortfall_action,
    shortfall_cause,
    span,
)
from shakedown.core.wording import capital, counted, joined, listing, percent, size, with_detail
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.results import shown_in
from shakedown.model import COUNTS, OUR_PROGRAM
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import loaded_clock
from shakedown.topics.top500 import (
    ORDER,
    Official,
    is_small_solve,
    linpack_results,
)

_ALONG = (*COUNTS, "host", "node", "gpu", Tagged("size"), TUNING, *GRID, "variant")
# A stored matrix has an 8-byte value and a 4-byte index for each multiplication and addition.
_BYTES_AN_OPERATION = 6
_BOUND = 0.6  # of what the memory allows


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    dense = (one.row for one in linpack_results(context) if not is_own_solve_across_nodes(one.row))
    if found := _series_ends(list(dense), context):
        yield _dense([one for one in found if one.peak] or found, context)
    sparse = [row for row in context.best if names_in(row, LOCAL_SIZES) and row.unit == "GFLOP/s"]
    if found := _series_ends(sparse, context):
        yield _sparse(found, context)


def _series_ends(rows: list[Result], context: Evaluation) -> list[Attained]:
    """The GPUs' cases, or else the CPUs': of one series each count, and of several their ends."""
    found = [attained(row, context) for row in rows if is_quotable(row, context)]
    found = [one for one in found if one.device == "gpu"] or found
    series = []
    for own in grouped(found, lambda one: key_without(one.row, _ALONG)).values():
        by_count = grouped(own, _count)
        plainest = partial(max, key=lambda one: ("variant" not in one.row.params, one.value))
        series.append([plainest(by_count[count]) for count in sorted(by_count)])
    ends = (own if len(series) == 1 or len(own) < 3 else [own[0], own[-1]] for own in series)
    return extremes([one for own in ends for one in own])


def _count(one: Attained) -> int:
    return devices_used(one.row, one.device)[0]


def _noun(one: Attained) -> str:
    return devices_used(one.row, one.device)[1]


def _each(one: Attained) -> float:
    return one.value / _count(one)


def _label(one: Attained, found: list[Attained], context: Evaluation) -> str:
    rows = [other.row for other in found]
    code = code_name(one.row, context) if len({row.benchmark for row in rows}) > 1 else ""
    count = counted(_count(one), _noun(one)) if len(set(map(_count, found))) > 1 else ""
    return joined(code, case_words(one.row, rows, _ALONG), count)


def _case(one: Attained, found: list[Attained], context: Evaluation) -> str:
    """Such as "HPL on 8 GPUs"."""
    detail = case_words(one.row, [other.row for other in found], _ALONG)
    name = code_name(one.row, context) + (f" ({detail})" if detail else "")
    return f"{name} on {_devices(one, context)}"


def _is_counted(one: Attained, context: Evaluation) -> bool:
    """A log of several ranks need not say on how many nodes they ran."""
    is_spread = one.device == "cpu" and (number(one.row, "ranks") or 1) > 1
    return not is_spread or nodes_of(one.row, context) is not None


def _devices(one: Attained, context: Evaluation) -> str:
    if _is_counted(one, context):
        return counted(_count(one), _noun(one))
    return f"{number(one.row, 'ranks'):,.0f} processes"


def _a_device(one: Attained, context: Evaluation) -> str:
    """The rate of one GPU or node, or else of the whole job."""
    if _is_counted(one, context):
        return f"{rate(one.row, _count(one))} a {_noun(one)}"
    return f"{rate(one.row)} on {_devices(one, context)}"


def _subject(found: list[Attained], several: str, context: Evaluation) -> str:
    names = {code_name(one.row, context) for one in found}
    return f"{capital(names.pop())} reaches" if len(names) == 1 else f"{several} reach"


def _dense(found: list[Attained], context: Evaluation) -> Argument:
    best, worst = max(found, key=lambda one: one.value), worst_of(found)
    products = reference_result(best, "matrix_product", context, "fp64")
    several = "Dense solves on GPUs" if best.device == "gpu" else "Dense solves"
    subject, status = _subject(found, several, context), status_of_all(found)
    amount = (
        f"{span(one.share for one in found)} of peak"
        if best.peak
        else rate_span((one.value for one in found), best.row.unit)
    )
    first = f"{_case(best, found, context)} gives {against_peak(best, context)}"
    each = f"{rate(best.row, _count(best))} a {_noun(best)}" if _count(best) > 1 else ""
    if products:
        each = joined(each, f"{percent(_each(best) / products.value)} of the matrix-product rate")
    low = f"{percent(worst.share)} of peak" if worst.peak else rate(worst.row)
    least = f"the lowest is {_case(worst, found, context)}{context.on_system(worst.row)}, at {low}"
    is_small = is_small_solve(best.row, context)
    action = "For a contract's Linpack figure, run the vendor's tuned HPL: this is not one."
    if is_small:
        action = "Repeat the solve with a matrix that fills most of the memory before quoting it."
    elif best.row.program != OUR_PROGRAM:
        action = (
            f"Plan large dense solves on {_a_device(best, context)}{context.on_system(best.row)}."
        )
    stated = [best] if best is worst else [best, worst]
    summary = joined(
        f"{code_name(best.row, context)} solves dense equations at {rate(best.row)} on "
        f"{_devices(best, context)}",
        f"{percent(best.share)} of peak" if best.peak else "",
        "with a matrix too small to show the limit" if is_small else "",
    )
    are_small = all(is_small_solve(one.row, context) for one in found)
    lowest = f"{with_detail('the lowest case', _label(worst, found, context))} reaches {low}"
    lowest += ", likely for its small matrix" if _is_starved(worst, context) else ""
    return Argument(
        name="dense-solve",
        section=best.row.benchmark,
        claim=f"{subject} {amount}" + " on a small problem" * are_small,
        exhibit=_dense_figure(found, products, context),
        evidence=sentences(
            sentence(first), sentence(each and f"that is {each}", "" if worst is best else least)
        ),
        cause=_dense_cause(best, worst, found, context),
        action=shortfall_action(worst, context) if status == "weak" else action,
        status=status,
        weight=0.7,
        summary=sentence(summary, "" if worst is best else lowest),
        scores=[scored(capital(_case(one, found, context)), one, context) for one in stated],
        covers=findings_of(found),
    )


def _is_starved(one: Attained, context: Evaluation) -> bool:
    """Whether its matrix is small, and no solve with less of one for each device did better."""

    def matrix_each(solve: Attained) -> float:
        return (number(solve.row, ORDER) or 0) ** 2 / _count(solve)

    own = (row for row in context.best if row.benchmark == one.row.benchmark)
    others = (attained(row, context) for row in own if is_quotable(row, context))
    return is_small_solve(one.row, context) and not any(
        other.device == one.device
        and 0 < matrix_each(other) < matrix_each(one)
        and other.share > one.share * (1 + context.margin)
        for other in others
    )


def _dense_cause(
    best: Attained, worst: Attained, found: list[Attained], context: Evaluation
) -> str | None:
    first = shortfall_cause(worst, context) or guest_cause(worst, context) or ""
    if not first and _is_starved(worst, context):
        matrix = size(8 * (number(worst.row, ORDER) or 0) ** 2 // 1e6 * 1e6)
        which = "it" if best is worst else _case(worst, found, context)
        first = (
            f"{capital(which)} is likely low because its matrix, of {matrix}, is too small to "
            f"keep the {worst.device.upper()} busy between panels."
        )
    clock, second = loaded_clock(best.row, context), ""
    if clock and clock.is_capped:
        second = f"Part of the gap to the peak arises because {clock.story}"
        share = clock.share_of(best.row, best.peak)
        second += f"; at that clock the best solve reaches {percent(share)}." if share else "."
    return sentences(first, second) or None


def _dense_figure(
    found: list[Attained], products: Attained | None, context: Evaluation
) -> Figure | None:
    if not found[0].peak:
        return _per_device_figure(found, None, context)
    labelled = [(_label(one, found, context) or code_name(one.row, context), one) for one in found]
    caption = _spread(found, context)
    if products and products.peak and len({one.row.configuration for one in found}) == 1:
        labelled.append(("matrix products alone", products))
        if all(_each(one) < products.value for one in found):
            gap = span(1 - _each(one) / products.value for one in found)
            caption = f"A solve runs {gap} slower than the matrix products that it is made of."
            if max(map(_count, found)) > 1:
                caption += f" Rates are for one {_noun(found[0])}."
    draw = partial(share_bars, labelled, context, each=True)
    return Figure(caption, draw, [one.row for _, one in labelled]) if len(labelled) > 1 else None


def _spread(found: list[Attained], context: Evaluation) -> str:
    share = percent(min(map(_each, found)) / max(map(_each, found)))
    each = f" for each {_noun(found[0])}" if max(map(_count, found)) > 1 else ""
    kinds = {"systems": "configuration", "programs": "benchmark"}
    unlike = [
        word for word, field in kinds.items() if len({getattr(o.row, field) for o in found}) > 1
    ]
    unlike += ["sizes"] if len({number(one.row, ORDER) for one in found}) > 1 else []
    if unlike == ["systems"] and len(found) == 2:
        slow, fast = (context.name(one.row.configuration) for one in sorted(found, key=_each))
        return f"{slow} gives {share} of the rate of {fast}{each}."
    apart = f" The cases are of different {listing(unlike)}." if unlike else ""
    return f"The slowest case gives {share} of the fastest's rate{each}.{apart}"


def _per_device_figure(
    found: list[Attained], allowed: float | None, context: Evaluation
) -> Figure | None:
    if len(found) < 2:
        return None
    divisor, unit = shown_in(max(map(_each, found)), "GFLOP/s")
    bars = [
        Bar(
            bar_label(
                one.row, (other.row for other in found), context, _label(one, found, context)
            ),
            _each(one) / divisor,
            rate(one.row, _count(one)),
            context.name(one.row.configuration),
        )
        for one in found
    ]
    marks = [Mark(allowed / divisor, "estimate from the memory")] if allowed else []
    chart = Bars(f"{unit} a {_noun(found[0])}", bars, marks)
    return Figure(_spread(found, context), lambda: chart, [one.row for one in found])


def _sparse(found: list[Attained], context: Evaluation) -> Argument:
    # The official program before ours, and then on the fewest devices.
    first = min(found, key=lambda one: (one.row.definition.unofficial, _count(one), -one.value))
    worst, noun = min(found, key=_each), _noun(first)
    peak, memory = peak_in("arithmetic", first.row, context), _memory(first, context)
    allowed = memory[0] / _BYTES_AN_OPERATION if memory else None
    name = capital(code_name(first.row, context))
    each = _a_device(first, context)
    of_peak = f"{percent(first.value / peak.value)} of the arithmetic peak" if peak else ""
    is_bound = bool(allowed and _BOUND <= _each(first) / allowed <= 1 / _BOUND)
    least = f"the least for each {noun} is {rate(worst.row, _count(worst))}, from "
    least += _case(worst, found, context) + context.on_system(worst.row)
    rules = (one.unmet for one in context.found(Official) if first.row in one.rows)
    unmet = any({"too-short", "too-small"}.intersection(own) for own in rules)
    is_one_system = len({one.row.configuration for one in found}) == 1
    action = "Choose hardware for sparse solvers by memory bandwidth, and not by arithmetic."
    if allowed and not is_bound:
        action = f"Run {name} and a test of memory on the same hardware, to see what limits it."
    rates = f"{rate_span(map(_each, found), first.row.unit)} a {noun}"
    rating = f"a rating of {rates if _is_counted(first, context) else each}"
    if all(one.row.definition.unofficial for one in found):
        rating += " (no HPCG result, and it counts skipped work)"
    return Argument(
        name="sparse-solve",
        section=first.row.benchmark,
        claim=f"{name} reaches {each}" + ", likely held back by memory" * is_bound,
        exhibit=_per_device_figure(found, allowed if is_one_system else None, context),
        evidence=sentences(
            sentence(
                joined(
                    f"{_case(first, found, context)}{context.on_system(first.row)} is rated at "
                    f"{rate(first.row)}",
                    of_peak,
                    "in a run too short or too small to be official" if unmet else "",
                )
            ),
            sentence(
                "" if worst is first else least,
            ),
        ),
        cause=_sparse_cause(first, *memory) if memory else None,
        action=action,
        status=status_of_all(found),
        weight=0.55,
        summary=f"Sparse equations are solved at {rating}"
        f"{', likely held back by memory bandwidth' if is_bound else ''}.",
        scores=[scored(capital(_case(first, found, context)), first, context)],
    )


def _memory(one: Attained, context: Evaluation) -> tuple[float, str] | None:
    """One device's bandwidth, as measured or else at its peak, and whose figure that is."""
    if not _is_counted(one, context):
        return None
    if triad := reference_result(one, "triad", context):
        return triad.value, context.short_name(triad.row.benchmark)
    peak = peak_in("memory", one.row, context)
    return (peak.value / _count(one), "the memory's peak") if peak else None


def _sparse_cause(one: Attained, gbs: float, source: str) -> str:
    allowed = gbs / _BYTES_AN_OPERATION
    reading = (
        f"at {_BYTES_AN_OPERATION} bytes of the matrix an operation, the "
        f"{rounded(gbs, 'GB/s')} of {source} would give {rounded(allowed, 'GFLOP/s')}"
    )
    if not _BOUND <= _each(one) / allowed <= 1 / _BOUND:
        return f"{capital(reading)}. The rate is too far from that to be explained by it."
    near = f"{capital(reading)}, and the rating is {percent(_each(one) / allowed)} of that."
    beyond = " A rating can exceed that estimate, because it counts work that a tuned solver skips."
    return near + beyond * (_each(one) > allowed)
