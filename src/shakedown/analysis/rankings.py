"""Which variant runs an application fastest at its largest scale."""

from collections.abc import Iterator

from shakedown.analysis.comparisons import variant_of
from shakedown.analysis.context import Context
from shakedown.analysis.coordinates import apart_from, grouped, speed
from shakedown.analysis.finding import Finding
from shakedown.analysis.ratios import ratio_of
from shakedown.analysis.scaling import Series
from shakedown.analysis.wording import counted, listing, percent, subject, times


def ranking_findings(scaling: list[Series], context: Context) -> Iterator[Finding]:
    """None where the launches put no variant behind the fastest."""
    growing = (one for one in scaling if not one.spread)
    rivals = grouped(growing, lambda one: (one.axis, apart_from(one.rows[-1], ("variant", "host"))))
    for alike in rivals.values():
        ranked = sorted(alike, key=lambda one: -speed(one.rows[-1]))
        best, last = ranked[0], ranked[0].points[-1]
        leads = {variant_of(one.rows[-1]): ratio_of(last.row, one.rows[-1]) for one in ranked[1:]}
        behind = {
            name: lead for name, lead in leads.items() if lead.verdict(context.margin) == "faster"
        }
        if not behind:
            continue
        level = [name for name in leads if name not in behind]
        first, *rest = ((times(lead.value), name) for name, lead in behind.items())
        gaps = ["{} the speed of {}".format(*first), *("{} that of {}".format(*r) for r in rest)]
        efficiencies = {variant_of(one.rows[-1]): one.points[-1].efficiency for one in ranked}
        shares = listing(f"{percent(share)} with {name}" for name, share in efficiencies.items())
        what = subject(last.row, {*best.varying, "variant"}) + context.on(last.row)
        extent = counted(last.count, best.axis)
        extent += " with all their GPUs" * (last.row.params.get("gpus") == "all")
        winners = " or ".join([variant_of(last.row), *level])
        tied = ", which the launches do not separate" * bool(level)
        # The fastest way on many nodes may still be slower than one node.
        start = counted(best.points[0].count, best.axis)
        gain = f"From {start}, it scales {times(last.speedup.value)}."
        yield Finding.about(
            [one.rows[-1] for one in ranked],
            "variant-ranking",
            f"On {extent}, {what} is fastest with {winners}{tied}: {listing(gaps)}. {gain}",
            "notable",
            f"Its efficiency is {shares}.",
            axis=best.axis,
            count=last.count,
            fastest=variant_of(last.row),
            level=level,
            ratios={name: lead.value for name, lead in leads.items()},
            efficiencies=efficiencies,
        )
