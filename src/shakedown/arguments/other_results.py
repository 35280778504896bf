"""The results that no other argument speaks of, so that none is left out of the body."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from shakedown.analysis.dimensions import (
    DATASET_SIZE,
    PROBLEM_SIZES,
    TUNING,
    depends_on_size,
    grouped,
    names_in,
    number,
    speed,
    value_of,
)
from shakedown.analysis.energy import is_idle
from shakedown.analysis.evidence import why_blameless
from shakedown.arguments.attained import (
    Attained,
    findings_of,
    main_results,
    scored,
    status_of_all,
    worst_of,
)
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.out_of_range import out_of_range
from shakedown.arguments.rate_words import (
    MAX_BARS,
    against_peak,
    case_words,
    code_name,
    extremes,
    guest_cause,
    rate,
    rate_bars,
    rate_span,
    sentence,
    sentences,
    share_bars,
    shortfall_action,
    shortfall_cause,
    slowest_device,
    span,
    system_of,
    work_words,
)
from shakedown.arguments.unjudged import unjudged_codes
from shakedown.core.wording import capital, counted, joined, listing, percent, times, with_detail
from shakedown.document.blocks import Figure, Table, table
from shakedown.document.results import metric_name, setting
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.ceilings import Bounded
from shakedown.topics.clocks import loaded_clock

_OF_A_NODE = ("memory", "arithmetic", "vector")
_MAX_SCORES = 4
_USUAL = 0.5  # of its peak: a whole code that reaches this needs no excuse
_ALIKE = 0.95  # of a share that has been stated


def last_arguments(assessment: Assessment, others: list[Argument]) -> Iterator[Argument]:
    context = assessment.context
    spoken = {row.benchmark for one in others for row in _rows(one)}
    spoken |= {one.section for one in others}
    left = [one for one in main_results(context) if _is_work(one.row)]
    lowest = _lowest_stated(others, context)
    bounded = [
        one
        for one in left
        if one.peak
        and not one.row.has("below_peak")
        and one.share < lowest.get(_code(one), math.inf)
        if one.row.metric_info.reference != "triad" or one.row.benchmark not in spoken
        if one.row.ceiling_kind in _OF_A_NODE or one.row.benchmark not in spoken
        # The argument on arithmetic has said that a guest's cores give no measure of it.
        if one.row.metric_info.reference != "matrix_product" or not guest_cause(one, context)
    ]
    spoken |= {one.row.benchmark for one in bounded}
    made = [_shares(_whole_codes(bounded, left, context), context)] if bounded else []
    if left := [one for one in left if one.row.benchmark not in spoken]:
        rates = _rates(left, context)
        is_brief = rates.status != "weak" and len({one.row.benchmark for one in left}) <= 2
        made = [_with_line(made[0], rates)] if made and is_brief else [*made, rates]
    yield from made
    yield from out_of_range([*others, *made], context)
    spoken |= {one.row.benchmark for one in main_results(context)}
    spoilt = [
        row
        for row in context.best
        if row.benchmark not in spoken and _is_work(row) and why_blameless(row, context.dataset)
    ]
    if spoilt:
        yield unjudged_codes(spoilt, context)


def _whole_codes(
    unsaid: list[Attained], among: list[Attained], context: Evaluation
) -> list[Attained]:
    """All their cases, since a range must hold each; a guest's CPU only for want of others."""
    own = [one for one in unsaid if one.status == "weak" or not guest_cause(one, context)]
    kinds = {(*_code(one), one.row.ceiling_kind) for one in own or unsaid}
    alike = (one for one in among if (*_code(one), one.row.ceiling_kind) in kinds)
    return [one for one in alike if one.peak and not one.row.has("below_peak")]


def _with_line(shares: Argument, rates: Argument) -> Argument:
    """A rate or two that have no peak need no section beside those that have one."""
    evidence = f"{shares.evidence} {rates.summary.removesuffix('.')}, against no known peak."
    return replace(shares, evidence=evidence, scores=[*shares.scores, *rates.scores])


def _rows(argument: Argument) -> list[Result]:
    """The speeds that it shows. An argument on energy only divides by them."""
    rows = [*(argument.exhibit.rows if argument.exhibit else [])]
    rows += [row for score in argument.scores for row in score.rows]
    return [] if any(row.is_power for row in rows) else rows


def _code(one: Attained) -> tuple[str, str]:
    return one.row.benchmark, one.device


def _lowest_stated(others: list[Argument], context: Evaluation) -> dict[tuple[str, str], float]:
    """By code, the share below which a case is worse than any whose share the reader has seen."""
    stated = {
        row.key
        for one in others
        if any(isinstance(finding, Bounded) for finding in one.covers)
        or any(score.of_peak for score in one.scores)
        for row in _rows(one)
    }
    seen = (one for one in main_results(context) if one.peak and one.row.key in stated)
    return {code: _ALIKE * min(o.share for o in own) for code, own in grouped(seen, _code).items()}


def _is_work(row: Result) -> bool:
    is_test = is_idle(row) or "soak" in row.definition.topics or row.has("site_check")
    return not (is_test or "scratch_folder" in row.settings)


def _name(one: Attained, context: Evaluation) -> str:
    """Its code, with what tells it from the code's other cases."""
    like = [other for other in main_results(context) if other.row.benchmark == one.row.benchmark]
    rows = [other.headline for other in like if other.device == one.device]
    own = {row.metric for row in rows if row.case_id == one.row.case_id}
    metric = metric_name(one.headline) if len(own) > 1 else ""
    detail = case_words(one.headline, rows, ["device", "ranks", "threads", TUNING])
    where = one.device.upper() if len(rows) < len(like) and "device" in one.row.params else ""
    return with_detail(code_name(one.row, context), joined(metric, detail, where))


def _code_on(own: list[Attained], found: list[Attained], context: Evaluation) -> str:
    """Its name, with its one device where the other codes ran on another too."""
    devices, name = {one.device.upper() for one in own}, code_name(own[0].row, context)
    is_told = len(devices) == 1 < len({one.device for one in found})
    return with_detail(name, devices.pop()) if is_told else name


def _shares(found: list[Attained], context: Evaluation) -> Argument:
    worst, best = worst_of(found), max(found, key=lambda one: one.share)
    by_code = grouped(found, lambda one: one.row.benchmark).values()
    codes = [_code_on(own, found, context) for own in by_code]
    subject = (
        f"{capital(codes[0])} reaches" if len(codes) == 1 else f"{capital(listing(codes, 3))} reach"
    )
    devices = {one.device.upper() for one in found if one.row.ceiling_kind in _OF_A_NODE}
    peak = f"the {devices.pop()}'s peak" if len(devices) == 1 else "peak"
    if len(found) == 1:
        subject, peak = f"{capital(_name(worst, context))} reaches", "its peak"
    shown, status = extremes(found), status_of_all(found)
    bars = [(_name(one, context), one) for one in shown]
    caption = f"Of these, {_name(worst, context)} is the furthest from its peak."
    figure = Figure(caption, partial(share_bars, bars, context), [one.row for one in shown])
    guest = guest_cause(worst, context)
    cause = shortfall_cause(worst, context) or guest or _power(worst, context)
    own = sorted((one for one in found if not guest_cause(one, context)), key=lambda one: one.share)
    return Argument(
        name="shares-of-peak",
        section=worst.row.benchmark,
        claim=f"{subject} {span(one.share for one in found)} of {peak}",
        exhibit=figure if percent(best.share) != percent(worst.share) else None,
        evidence=sentence(
            *(
                f"{_name(one, context)} gives {against_peak(one, context)}"
                for one in ([worst] if best is worst else [worst, best])
            )
        ),
        cause=cause or (None if status == "weak" or worst.share < _USUAL else ""),
        action=shortfall_action(worst, context)
        if status == "weak"
        else "Plan such codes on the measured rates.",
        status=status,
        weight=0.35,
        summary=f"{capital(_name(worst, context))}{context.on_system(worst.row)} reaches "
        f"{percent(worst.share)} of its peak{', in a virtual machine' if guest else ''}.",
        scores=[scored(capital(_name(one, context)), one, context) for one in own[:1]],
        covers=findings_of(found),
    )


def _power(one: Attained, context: Evaluation) -> str | None:
    clock = loaded_clock(one.row, context)
    if not (clock and clock.is_capped):
        return None
    name = code_name(one.row, context)
    return f"Power holds {name} back, because {clock.story}."


def _size(one: Attained) -> tuple[bool, float, float]:
    """A sort key that ends with the slowest case of the largest problem."""
    sizes = (number(one.row, name) or 1 for name in names_in(one.row, PROBLEM_SIZES))
    return one.device == "gpu", math.prod(sizes), -speed(one.headline)


def _work(one: Attained) -> tuple[str, str]:
    """What must be alike for two of a code's rates to be ranked."""
    return work_words(one.row), one.precision


def _verb(row: Result) -> str:
    if not row.has_direction:
        return "is"
    return "takes" if row.unit in ("s", "us") else "reaches" if row.better == "higher" else "is"


def _stated(one: Attained, context: Evaluation) -> str:
    row = one.headline
    return f"{_name(one, context)}{context.on_system(row)} {_verb(row)} {rate(row)}"


def _in_brief(own: list[Attained], context: Evaluation) -> str:
    """One code's results from the least to the most."""
    row = own[0].headline
    systems = {one.row.configuration for one in own}
    where = context.on_system(row) if len(systems) == 1 else ""
    values = rate_span((value_of(one.headline) for one in own), row.unit)
    name = code_name(row, context)
    if len(own) == 1 and depends_on_size(row):  # such a rate means nothing without its problem
        sizes = (setting(row, one) for one in names_in(row, [DATASET_SIZE]) if one in row.settings)
        name = with_detail(name, joined(work_words(row), *sizes))
    return f"{name}{where} {_verb(row)} {values}"


def _rates(found: list[Attained], context: Evaluation) -> Argument:
    codes = grouped(
        sorted(found, key=lambda one: one.status != "weak"), lambda one: one.row.benchmark
    )
    leading = [
        max(own, key=lambda one: (one.status == "weak", _size(one))) for own in codes.values()
    ]
    alike = [
        [
            one
            for one in own
            if (one.device, one.headline.metric) == (lead.device, lead.headline.metric)
        ]
        for lead, own in zip(leading, codes.values(), strict=True)
    ]
    shown = found if len(found) <= MAX_BARS else leading[: 2 * MAX_BARS]
    first, status = leading[0], status_of_all(found)
    # A table of many codes is not headed by its first row.
    is_list = len(leading) > 2 and status != "weak"
    briefly = [_in_brief(own, context) for own in alike]
    same = [one for one in alike[0] if _work(one) == _work(first)]
    ends = (end(same, key=lambda one: speed(one.headline)) for end in (max, min))
    fastest, slowest = (_stated(one, context) for one in ends)
    cases = f"{fastest}, where {slowest}" if len(same) > 1 else fastest
    varies = ", depending on the problem" * (len({work_words(one.row) for one in alike[0]}) > 1)
    if len(alike[0]) == 1 or not first.headline.has_direction:
        cases = f"{briefly[0]} in {counted(first.row.n, 'launch')}" if is_list else ""
        cases = cases or f"it is from {counted(first.row.n, 'launch')}"
        version = first.row.settings.get("program_version") or first.row.settings.get("version")
        cases += f" of version {version}" if version else ""
    unbounded = (
        "no peak or healthy range is known for such work, so it is not judged"
        if status == "neutral"
        else ""
    )
    return Argument(
        name="applications",
        section=first.row.benchmark,
        claim=f"{len(leading)} codes give speeds with no peak to hold them against"
        if is_list and not any(one.peak for one in found)
        else capital(briefly[0]) + varies,
        exhibit=_rates_exhibit(shown, context),
        evidence=sentences(sentence(cases, slowest_device(first, context)), sentence(unbounded)),
        cause=_power(first, context) or "",
        action=shortfall_action(first, context)
        if status == "weak"
        else "Compare with the same case on the machine that this one would replace.",
        status=status,
        weight=0.4,
        summary=sentence(listing(briefly[:3]) + varies * (len(briefly) == 1)),
        scores=[_score(*pair, context) for pair in zip(leading, alike, strict=True)][:_MAX_SCORES],
    )


def _score(lead: Attained, alike: list[Attained], context: Evaluation) -> Score:
    """Of the leading case, with the lowest rate of the code's other problems."""
    score = scored(capital(_name(lead, context)), lead, context)
    own = (one for one in alike if one.row.configuration == lead.row.configuration)
    worst = min(own, key=lambda one: speed(one.headline))
    if depends_on_size(lead.headline) or work_words(worst.row) == work_words(lead.row):
        return score
    return replace(score, result=f"{score.result}; another problem gives {rate(worst.headline)}")


def _rates_exhibit(shown: list[Attained], context: Evaluation) -> Figure | Table | None:
    rows = [one.headline for one in shown]
    if len(rows) < 2:
        return None
    labelled = [(_name(one, context), one.headline) for one in shown]
    is_alike = len({(row.benchmark, row.metric, row.unit) for row in rows}) == 1
    is_alike = is_alike and len({(one.device, _work(one)) for one in shown}) == 1
    if is_alike and rows[0].has_direction and not depends_on_size(rows[0]):
        ratio = times(max(map(speed, rows)) / min(map(speed, rows)))
        caption = f"The fastest case runs at {ratio} the rate of the slowest."
        cases = [(case_words(row, rows) or name, row) for name, row in labelled]
        return Figure(caption, partial(rate_bars, cases, context), rows)
    records = [
        {"System": system_of(row, context), "Code": capital(name), "Result": rate(row)}
        for name, row in labelled
    ]
    return table("Each result is of its own work, and is not ranked.", records, rows, "Result")
