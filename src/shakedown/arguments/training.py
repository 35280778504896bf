"""Language models: what training gets of the hardware, and what a lower precision adds."""

from collections.abc import Iterator
from functools import partial
from typing import TypeVar

from shakedown.analysis.dimensions import grouped, number, uses_all_gpus, value_of
from shakedown.arguments.attained import attained, is_quotable, reference_result
from shakedown.arguments.base import Argument, Assessment, Score
from shakedown.arguments.rate_words import (
    MAX_BARS,
    bar_label,
    case_words,
    rate,
    sentence,
    sentences,
    setting_words,
    span,
)
from shakedown.core.wording import listing, percent, times
from shakedown.document.blocks import Figure
from shakedown.document.charts import Bar, Bars, Mark
from shakedown.document.results import setting
from shakedown.model import COUNTS
from shakedown.model.dataset import Result
from shakedown.topics.base import Evaluation
from shakedown.topics.clocks import loaded_clock
from shakedown.topics.job_share import DecodeShare, JobShare, devices_of, devices_text

Job = TypeVar("Job", JobShare, DecodeShare)
_MAX_JOBS = 6
_NO_COUNTS = (*COUNTS, "device")
_PARTS = {
    "products": "slower matrix products",
    "other_work": "other work",
    "optimizer": "the optimizer",
    "communication": "communication",
    "slowest_rank": "the slowest rank",
    "computing": "computation",
}
_LIMITS = {
    "products": "the main limit is the chips, which miss their peak even in pure arithmetic",
    "other_work": "the main limit is the work between the matrix products",
    "optimizer": "the main limit is the updating of the weights",
    "communication": "the main limit is communication",
    "slowest_rank": "the main limit is waiting for the slowest device",
    "computing": "the main limit is the computation on each device",
}
_REMEDIES = {
    "communication": "Give each device more tokens a step, or check the links between them.",
    "slowest_rank": "Find the slowest device, and test it alone.",
    "other_work": "Try a larger batch or model, which spends more of a step in matrix products.",
    "optimizer": "Take more tokens between the optimizer's steps.",
}
_OUTSIDE = ("communication", "slowest_rank")  # the losses that are the system's, not the code's


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    if jobs := main_jobs(context.found(JobShare), context):
        yield _training(_distinct(jobs), context)
        yield from _precision(jobs, context)


def main_jobs(found: list[Job], context: Evaluation) -> list[Job]:
    """Those that can be quoted, on GPUs if any are, and without the variants if any are not."""
    found = [one for one in found if is_quotable(one.rows[0], context)]
    found = [one for one in found if one.rows[0].params.get("device") == "gpu"] or found
    return [one for one in found if "variant" not in one.rows[0].params] or found


def _distinct(jobs: list[JobShare]) -> list[JobShare]:
    """One of the cases that came to the same job, as 1 GPU and all of a node's only one do."""
    rows = [job.rows[0] for job in jobs]

    def key(job: JobShare) -> tuple[object, ...]:
        row = job.rows[0]
        return row.configuration, number(row, "nodes") or 1, devices_text(row), _case(row, rows)

    alike = grouped(jobs, key).values()
    return [min(own, key=lambda job: uses_all_gpus(job.rows[0])) for own in alike]


def _weights(row: Result) -> str:
    """Such as "8b weights", or "" if it does not say."""
    names = (name for name in row.params if row.definition.parameter(name).label == "{} weights")
    return next((setting(row, name) for name in names), "")


def model_words(rows: list[Result]) -> str:
    """Such as " a model of 8b weights", if all are of one."""
    first, *others = set(map(_weights, rows))
    return f" a model of {first}" if first and not others else ""


def _untrained(rows: list[Result], context: Evaluation) -> list[Result]:
    """A skipped case for each size of model that was never trained in the same way."""
    first, trained = rows[0], {"", "auto weights", *map(_weights, rows)}
    names = [name for name in first.params if first.definition.parameter(name).label == "{}"]
    like = (
        row
        for row in context.dataset.primary
        if (row.benchmark, row.configuration) == (first.benchmark, first.configuration)
        if all(row.params.get(name) == first.params.get(name) for name in (*names, "device"))
    )
    by_model = grouped(like, _weights)
    return [
        own[0]
        for model, own in by_model.items()
        if model not in trained and all(row.status == "skipped" for row in own)
    ]


def _case(row: Result, rows: list[Result]) -> str:
    """Such as "8b weights, FP8". The batch is given only where a study chose it."""
    automatic = [name for name in row.definition.tagged("size") if row.params.get(name) == "auto"]
    return case_words(row, rows, (*_NO_COUNTS, *automatic), automatic_too=True)


def _training(jobs: list[JobShare], context: Evaluation) -> Argument:
    rows = [job.rows[0] for job in jobs]
    series = grouped(jobs, lambda job: (job.rows[0].configuration, _case(job.rows[0], rows)))
    widest = [max(own, key=lambda job: devices_of(job.rows[0])) for own in series.values()]
    worst, best = (end(jobs, key=lambda job: job.share) for end in (min, max))
    ranked = sorted(widest, key=lambda job: job.share)
    shown = list({id(job): job for job in (best, worst, *ranked)}.values())[:_MAX_JOBS]
    of = "peak" if all(job.peak for job in jobs) else "the matrix-product rate"
    shares, limit = span(job.share for job in jobs), worst.limit

    results = (
        f"{_where(job.rows[0], rows, context)} it trains at {rate(job.rows[0])}, which is "
        + ("" if job.arithmetic.key == job.rows[0].key else f"{rate(job.arithmetic)} or ")
        + f"{percent(job.share)} of {of}"
        for job in ([best] if best is worst else [best, worst])
    )
    is_weak = limit in _OUTSIDE
    largest = sorted(worst.losses.items(), key=lambda loss: -loss[1])[:2]
    losses = listing(
        f"{percent(loss)}{_bound(name, worst, context)} to {_PARTS[name]}" for name, loss in largest
    )
    caption = f"Training {_where(worst.rows[0], rows, context)} is furthest from {of}: it loses an "
    caption += f"estimated {losses}."
    usual = "Compare offers by tokens a second on your own model."
    at_worst = ", and" if all(job.limit == limit for job in jobs) else "; at its worst"
    ends = (best, max(widest, key=lambda job: job.share), worst)
    scored = {id(job): job for job in ends}.values()
    untrained = _untrained(rows, context)
    gaps = [f"Training with {listing(map(_weights, untrained))}"] if untrained else []
    unrun = [f"with {_weights(row)} it could not run: {row.reason}" for row in untrained[:1]]
    return Argument(
        name="training-share",
        section=worst.benchmark,
        claim=f"Training{model_words(rows) or ' a language model'} gets {shares} of {of}",
        exhibit=Figure(
            caption,
            partial(_losses, shown, rows, context),
            [r for job in shown for r in job.rows[:2]],
        ),
        evidence=sentences(*map(sentence, [*results, *unrun])),
        cause=_training_cause(worst, context),
        action=_REMEDIES.get(limit, usual),
        status="weak" if is_weak else "neutral",
        weight=0.95,
        summary=f"Training{model_words(rows)} gets {_by_precision(jobs, of)}{at_worst} "
        f"{_main_limit(worst, jobs, context)}.",
        advice=f"Before planning larger jobs, cut the time lost to {_PARTS[limit]}."
        if is_weak
        else "Budget training time by the measured rate, not the peak.",
        scores=[
            Score(
                f"Training {_where(job.rows[0], rows, context)}",
                rate(job.rows[0]),
                percent(job.share) if job.peak else "",
                status="weak" if job.limit in _OUTSIDE else "unknown",
                verdict="" if job.limit in _OUTSIDE else "No reference",
                rows=job.rows[:2],
            )
            for job in scored
        ]
        + _scaling(list(series.values()))
        + [Score(gap, "could not run", status="unknown") for gap in gaps],
        covers=[*jobs],
    )


def _main_limit(worst: JobShare, jobs: list[JobShare], context: Evaluation) -> str:
    clocks = [loaded_clock(job.rows[0], context) for job in jobs if job.limit == worst.limit]
    capped = [clock for clock in clocks if clock and clock.is_capped]
    if worst.limit == "products" and len(capped) == len(clocks):
        return f"the main limit is power: the {capped[0].limit_name} lowers the clock"
    return _LIMITS[worst.limit]


def _scaling(series: list[list[JobShare]]) -> list[Score]:
    """What a device keeps of its speed in the series that loses the most as it widens."""
    ordered = (sorted(own, key=lambda job: devices_of(job.rows[0])) for own in series)
    ends = [(own[0], own[-1]) for own in ordered]
    ends = [(a, b) for a, b in ends if a.share and devices_of(b.rows[0]) > devices_of(a.rows[0])]
    if not ends:
        return []
    few, many = min(ends, key=lambda pair: pair[1].share / pair[0].share)
    measure = f"Training, from {devices_text(few.rows[0])} to {devices_text(many.rows[0])}"
    kept = f"each keeps {percent(many.share / few.share)} of its speed"
    return [Score(measure, kept + " at worst" * (len(ends) > 1), rows=[few.rows[0], many.rows[0]])]


def _by_precision(jobs: list[JobShare], of: str) -> str:
    """Each precision has a peak of its own, so their shares are not one range."""
    groups = grouped(jobs, lambda job: str(job.rows[0].settings.get("precision", "")).upper())
    parts: list[str] = []
    for name, own in groups.items():
        shares = span(job.share for job in own) + ("" if parts else f" of {of}")
        parts.append(f"{shares} in {_plainly(name)}" if name else shares)
    return listing(parts)


def _plainly(precision: str) -> str:
    """Such as "8-bit FP8"."""
    bits = "".join(filter(str.isdecimal, precision))
    return f"{bits}-bit {precision}" if bits else precision


def _usual_products(job: JobShare, context: Evaluation) -> float | None:
    """Their share of the peak, if it is not that of the fastest, which the losses start from."""
    own = attained(job.rows[0], context)
    usual = reference_result(own, "matrix_product", context, own.precision)
    fastest = percent((job.products or 0) / job.whole)
    return usual.share if usual and usual.peak and percent(usual.share) != fastest else None


def _bound(part: str, job: JobShare, context: Evaluation) -> str:
    """The split assumes the fastest products, which the job may not use."""
    bound = {"products": " or more", "other_work": " or less"}.get(part, "")
    return bound if _usual_products(job, context) else ""


def _training_cause(job: JobShare, context: Evaluation) -> str | None:
    limit, loss = job.limit, percent(job.losses[job.limit]) + _bound(job.limit, job, context)
    own = context.dataset.described_by(job.rows[0])
    parts = {row.quantity: percent(value_of(row) / 100) for row in own if row.value is not None}
    alone = percent((job.products or 0) / job.whole)
    own_work = attained(job.rows[0], context)
    products = f"large {own_work.precision.upper()} matrix products alone reach {alone} of peak"
    if usual := _usual_products(job, context):
        products += f" at best, and {percent(usual)} with the usual options"
    clock = loaded_clock(job.rows[0], context)
    talking, updating = parts.get("communication_share"), parts.get("optimizer_share")
    lag = parts.get("rank_lag")
    reason = {
        "products": products + (f", and {clock.story}" if clock and clock.is_capped else ""),
        "other_work": products if job.peak else None,
        "communication": f"{talking} of each step goes to communication",
        "optimizer": f"{updating} of each step goes to the optimizer",
        "slowest_rank": f"the slowest rank computes for {lag} longer than the median",
    }.get(limit)
    how = f"loses {'an estimated ' * (limit == 'products')}{loss} to {_PARTS[limit]}"
    if limit == "other_work":
        how = f"likely loses {loss} between its products"
    return reason and f"The job with the lowest share {how}, because {reason}."


def _losses(jobs: list[JobShare], rows: list[Result], context: Evaluation) -> Bars:
    bars = []
    for job in sorted(jobs, key=lambda job: -job.share):
        row = job.rows[0]
        label = bar_label(row, rows, context, devices_text(row), _case(row, rows))
        parts = {"the job gets": job.share} | {
            words: job.losses[name] for name, words in _PARTS.items() if name in job.losses
        }
        bars += [Bar(label, 100 * part, percent(part), series=name) for name, part in parts.items()]
    return Bars("Share of the arithmetic (%)", bars, is_sorted=False, is_stacked=True)


def _precision(jobs: list[JobShare], context: Evaluation) -> Iterator[Argument]:
    trained = {job.rows[0].key: job for job in jobs}
    pairs = [
        pair
        for comparison in context.comparisons
        if comparison.switch == "precision"
        for pair in comparison.pairs
        if trained.keys() >= {pair.subject.key, pair.baseline.key}
    ]
    if not pairs:
        return
    # Of several precisions against one baseline, the one that gains the most.
    top = max(pairs, key=lambda pair: pair.ratio.value)
    fast, slow = (setting_words(row, "precision") for row in (top.subject, top.baseline))
    pairs = [pair for pair in pairs if setting_words(pair.subject, "precision") == fast]
    pairs.sort(key=lambda pair: pair.ratio.value)
    rows, least = [pair.subject for pair in pairs], pairs[0]
    ratios = span((pair.ratio.value for pair in pairs), times)
    labelled = [
        (
            bar_label(p.subject, rows, context, devices_text(p.subject), _case(p.subject, rows)),
            p.ratio.value,
        )
        for p in [*pairs[:-1][: MAX_BARS - 2], top]
    ]
    sides = (attained(row, context) for row in (top.subject, top.baseline))
    quick, plain = (
        reference_result(one, "matrix_product", context, one.precision) for one in sides
    )
    cause, alone = None, ratios
    if quick and plain:
        gain = quick.value / plain.value
        labelled.append(("Matrix products alone", gain))
        # The losses are reckoned from the fastest products, whose options may not be the usual.
        ours, base = (trained[row.key].products for row in (top.subject, top.baseline))
        at_best = ours / base if ours and base else gain
        if times(at_best) != times(gain):
            labelled.append(("Matrix products at best", at_best))
        alone = span([gain, at_best], times)
        if min(gain, at_best) > top.ratio.value:
            cause = (
                f"It likely gains no more because matrix products alone gain {alone}, and "
                "are only part of a step."
            )
    bars = [Bar(label, ratio, times(ratio)) for label, ratio in labelled]
    chart = Bars(f"Speed in {fast} over that in {slow}", bars, [Mark(1, slow)])
    caption = f"The gain is least {_where(least.subject, rows, context)}."
    if len(pairs) == 1:
        caption = f"Matrix products alone run at {alone} their speed in {slow}."
    gains = least.ratio.value > 1 + context.margin
    yield Argument(
        name="training-precision",
        section=top.subject.benchmark,
        claim=f"{fast} trains at {ratios} the speed of {slow}",
        exhibit=Figure(caption, lambda: chart, [r for p in pairs for r in (p.subject, p.baseline)])
        if len(bars) > 1
        else None,
        evidence=sentence(
            f"{_where(top.subject, rows, context)} it gives {rate(top.subject)} against "
            f"{rate(top.baseline)}"
        )
        + " Only speed was compared, and not the quality of the model.",
        cause=cause,
        action=f"Train in {fast} once your own model is shown to converge in it."
        if gains
        else f"Time your own model in both before leaving {slow}.",
        weight=0.8,
        summary=f"Training is {ratios} as fast in {fast} as in {slow}.",
        advice=f"Use {fast} for training where the model's accuracy allows." if gains else "",
        scores=[Score(f"Training in {fast}, against {slow}", ratios, rows=rows)],
    )


def _where(row: Result, rows: list[Result], context: Evaluation) -> str:
    case = _case(row, rows)
    return f"on {devices_text(row)}{context.on_system(row)}" + (f" ({case})" if case else "")
