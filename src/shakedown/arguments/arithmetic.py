"""What matrix products attain in each precision, and the clock that they ran at."""

from collections.abc import Iterator
from functools import partial

from shakedown.analysis.dimensions import grouped
from shakedown.analysis.energy import energy_results
from shakedown.arguments.attained import (
    Attained,
    findings_of,
    is_normal,
    is_stress_test,
    main_results,
    one_of_each,
    only_passes,
    scored,
    status_of_all,
    worst_of,
)
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import (
    ASK_WHY,
    against_peak,
    extremes,
    guest_cause,
    precision_name,
    rate,
    rate_bars,
    sentence,
    sentences,
    share_bars,
    shortfall_action,
    shortfall_cause,
    slowest_device,
    span,
)
from shakedown.core.wording import capital, listing, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.results import quantity
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import LoadedClock, loaded_clock

_EXPLAINED = 0.95  # of what the lowered clock allows
_OVERDRAWN = 1.03  # of the power limit, which a short burst can exceed


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    products = (
        one
        for one in main_results(context)
        if one.row.metric_info.reference == "matrix_product" and not is_stress_test(one.row)
    )
    by_device = grouped(one_of_each(products, lambda one: one.precision), lambda one: one.device)
    for device, found in by_device.items():
        yield _argument(found, context, is_main=device == "gpu" or len(by_device) == 1)


def _argument(found: list[Attained], context: Evaluation, *, is_main: bool) -> Argument:
    worst, status = worst_of(found), status_of_all(found)
    device, is_weak = worst.device.upper(), status == "weak"
    first = _leading(found)
    stated = [first] if first is worst else [first, worst]
    capped = [
        (one, clock)
        for one in found
        if (clock := loaded_clock(one.row, context)) and clock.is_capped
    ]
    cause = (
        shortfall_cause(worst, context)
        or _clock_cause(capped, context)
        or guest_cause(worst, context)
    )
    is_explained = any(one is worst for one, _ in capped)
    action = f"Size dense linear algebra on the {device} from this rate, and not from the peak."
    if capped:
        action = "Compare offers by measured rates at the same power limit, and not by peak."
    elif only_passes([first], context):
        action = ASK_WHY
    if is_normal(stated, context):
        cause = cause or ""
    guest = guest_cause(worst, context)
    if guest and not (is_main or is_weak):  # a share of an unknown peak makes no heading
        return _of_a_guest(found, guest, context)
    rates = listing(f"{rate(one.row)} in {_case(one, context, shares=True)}" for one in stated)
    cores = " on tensor cores" if first.peak and " tensor " in first.peak.formula else ""
    return Argument(
        name=f"{worst.device}-arithmetic",
        section=worst.row.benchmark,
        claim=_claim(found, context),
        exhibit=_figure(found, context),
        evidence=sentences(
            sentence(
                f"in {precision_name(first.precision)}, large matrix products{cores} run at "
                f"{against_peak(first, context)}"
            ),
            sentence(slowest_device(first, context), _other(found, context)),
        ),
        cause=cause,
        action=shortfall_action(worst, context) if is_weak and not is_explained else action,
        status=status,
        weight=0.75 if is_main else 0.25,
        summary="" if worst.has_fault else f"The {device} multiplies matrices at {rates}.",
        advice=f"Find out why the {device}'s arithmetic is slow before relying on it."
        if is_weak and not worst.has_fault
        else "",
        scores=[_score(one, context) for one in stated],
        covers=findings_of(found),
    )


def _of_a_guest(found: list[Attained], remark: str, context: Evaluation) -> Argument:
    rates = listing(f"{rate(one.row)} in {_case(one, context)}" for one in extremes(found))
    return Argument(
        name="cpu-arithmetic",
        section=found[0].row.benchmark,
        claim="The virtual machine's cores give no measure of the CPU's arithmetic",
        exhibit=None,
        evidence=f"Large matrix products run at {rates}. {remark}",
        cause="",
        action="",
        weight=0.1,
        covers=findings_of(found),
    )


def _leading(found: list[Attained]) -> Attained:
    """Double precision, which simulations use; or else the precision that training does."""
    by_precision = grouped(found, lambda one: one.precision)
    usual = (
        by_precision[name] for name in ("fp64", "bf16", "fp16", "fp32") if name in by_precision
    )
    return worst_of(next(usual, found))


def _case(one: Attained, context: Evaluation, *, shares: bool = False) -> str:
    share = f" ({percent(one.share)} of peak)" if shares and one.peak else ""
    return precision_name(one.precision) + context.on_system(one.row) + share


def _claim(found: list[Attained], context: Evaluation) -> str:
    worst, bounded = worst_of(found), [one for one in found if one.peak]
    what = "GPU matrix products reach" if worst.device == "gpu" else "CPU arithmetic reaches"
    its = "" if worst.device == "gpu" else "its "
    if not worst.peak:
        return f"{what} {rate(_leading(found).row)} in {_case(_leading(found), context)}"
    if worst.status == "weak":
        return f"{what} only {percent(worst.share)} of {its}peak in {_case(worst, context)}"
    claim = f"{what} {span(one.share for one in bounded)} of {its}peak"
    if len({one.precision for one in found}) == 1:
        return f"{claim} in {precision_name(worst.precision)}"
    clock = loaded_clock(worst.row, context)
    if not (clock and clock.is_capped):
        return claim
    is_of_all = all((own := loaded_clock(one.row, context)) and own.is_capped for one in bounded)
    return f"{claim}, {'' if is_of_all else 'at worst '}held back by the {clock.limit_name}"


def _other(found: list[Attained], context: Evaluation) -> str:
    """A clause on the worst of the other cases."""
    others = [one for one in found if one is not _leading(found)]
    if not others:
        return ""
    worst = worst_of(others)
    return f"in {precision_name(worst.precision)} the rate is {against_peak(worst, context)}"


def _clock_cause(capped: list[tuple[Attained, LoadedClock]], context: Evaluation) -> str | None:
    if not capped:
        return None
    one, clock = min(capped, key=lambda pair: pair[0].share)
    share = clock.share_of(one.row, one.peak)
    partly = "partly " if share and share < _EXPLAINED else ""
    cause = (
        f"{capital(_case(one, context))} falls short {partly}because the {clock.limit_name} "
        f"lowers the clock {clock.fall}."
    )
    cause += f" At that clock it is {percent(share)} of what the GPU can do." if share else ""
    for other, own in capped:
        if other.precision == one.precision and other.share > one.share and own.share < clock.share:
            name = context.name(other.row.configuration)
            cause += f" That is not why {name} gets more, since its clock falls further."
            break
    # A test that was long enough to meter has a mean, which its bursts say nothing against.
    is_metered = any(each.rate is one.row for own in energy_results(context) for each in own)
    if clock.limit_w and clock.watts > _OVERDRAWN * clock.limit_w and not is_metered:
        watts, where = quantity(clock.watts, "W", 3), context.on_system(one.row)
        cause += f" The test{where} was brief and drew a median of {watts}, over the limit,"
        cause += " so a long run may be slower."
    return cause


def _score(one: Attained, context: Evaluation) -> Score:
    what = "GPU matrix products" if one.device == "gpu" else "CPU arithmetic"
    return scored(f"{what}, {precision_name(one.precision)}", one, context)


def _figure(found: list[Attained], context: Evaluation) -> Figure | None:
    shown = extremes([one for one in found if one.peak] or found)
    if len(shown) < 2:
        return None
    # Across systems, only rates in one precision are set against each other.
    alike = [own for own in grouped(shown, lambda one: one.precision).values() if own[1:]]
    ends = (sorted(own, key=lambda one: one.value) for own in alike or [shown])
    slow, *_, fast = max(ends, key=lambda own: own[-1].value / own[0].value)
    names = [one.precision.upper() + context.on_system(one.row) for one in (fast, slow)]
    caption = f"{names[0]} runs at {times(fast.value / slow.value)} the rate of {names[1]}."
    if alike[1:]:
        caption += " In no other precision that was measured are the systems further apart."
    rows = [one.row for one in shown]
    if not shown[0].peak:
        labelled = [(one.precision.upper(), one.row) for one in shown]
        return Figure(caption, partial(rate_bars, labelled, context), rows)
    by_precision = [(one.precision.upper(), one) for one in shown]
    return Figure(caption, partial(share_bars, by_precision, context), rows)
