"""Whether memory or arithmetic bounds each code, under the roofs that the two set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from shakedown.analysis.dimensions import Tagged, grouped, number
from shakedown.analysis.peaks import peak_in
from shakedown.arguments.attained import (
    Attained,
    findings_of,
    main_results,
    reference_result,
    status_of_all,
    worst_of,
)
from shakedown.arguments.base import Argument, Assessment
from shakedown.arguments.rate_words import (
    code_name,
    devices_used,
    sentence,
    sentences,
    shortfall_cause,
    span,
)
from shakedown.core.wording import capital, digits, listing, percent
from shakedown.document.blocks import Figure
from shakedown.document.charts import Axis, Line, Lines, Point
from shakedown.topics.base import Evaluation

_BYTES = {"fp64": 8, "fp32": 4}
_MAX_CODES = 8


@dataclass(frozen=True)
class _Code:
    one: Attained
    name: str
    intensity: float  # operations a byte

    @property
    def gflops(self) -> float:
        is_traffic = self.one.row.ceiling_kind == "memory"
        return self.one.value * (self.intensity if is_traffic else 1)


@dataclass(frozen=True)
class _Roofline:
    memory: Attained
    products: Attained | None  # in double precision
    peak_gflops: float
    codes: list[_Code]  # by intensity

    @property
    def ridge(self) -> float:
        """The operations a byte at which the two peaks take equally long."""
        return self.peak_gflops / _peak(self.memory)


def _peak(one: Attained) -> float:
    return one.peak.value if one.peak else 0


def intensity_of(one: Attained) -> float | None:
    """Its operations for each byte that it must move, or None if that is not declared."""
    metric, width = one.row.metric_info, _BYTES.get(one.precision)
    factor = number(one.row, Tagged(metric.intensity_times)) if metric.intensity_times else 1
    is_unknown = metric.intensity_times == "block_size" and one.row.has("own_block_size")
    if is_unknown or not (width and factor and metric.intensity * factor > 0):
        return None
    return metric.intensity * factor / width


def arguments(assessment: Assessment) -> Iterator[Argument]:
    context = assessment.context
    alone = (
        one
        for one in main_results(context)
        if one.peak and intensity_of(one) and devices_used(one.row, one.device)[0] == 1
    )
    places = grouped(alone, lambda one: (one.row.configuration, one.device)).values()
    found = [line for own in places if (line := _roofline(own, context))]
    if found:
        best = max(found, key=lambda line: (line.memory.device == "gpu", len(line.codes)))
        yield _argument(best, context)


def _roofline(found: list[Attained], context: Evaluation) -> _Roofline | None:
    memory = reference_result(found[0], "triad", context)
    double = peak_in("arithmetic", found[0].row, context)
    if not (memory and memory.peak and double):
        return None
    ridge, codes = double.value / memory.peak.value, []
    for own in grouped(found, lambda one: one.row.benchmark).values():
        # Under the sloping roof precision does not matter; the level one is double precision's.
        fitting = [
            one for one in own if (intensity_of(one) or 0) < ridge or one.precision == "fp64"
        ]
        if fitting:
            one = min(fitting, key=lambda one: one.share)
            name = code_name(one.row, context)
            name = context.short_name(one.row.benchmark) if one.row is memory.row else name
            if len({other.precision for other in own}) > 1:
                name += f" ({one.precision.upper()})"
            codes.append(_Code(one, name, intensity_of(one) or 0))
    # The two roofs' own tests make no roofline.
    if len(codes) < 3 or all(code.one.row.metric_info.reference for code in codes):
        return None
    codes = sorted(codes, key=lambda code: code.one.share)[:_MAX_CODES]
    products = reference_result(memory, "matrix_product", context, "fp64")
    return _Roofline(memory, products, double.value, sorted(codes, key=lambda c: c.intensity))


def _argument(line: _Roofline, context: Evaluation) -> Argument:
    sides = grouped(
        line.codes, lambda code: "memory" if code.intensity < line.ridge else "arithmetic"
    )
    found = [code.one for code in line.codes]
    worst = min(line.codes, key=lambda code: code.one.share)
    where = f"the {line.memory.device.upper()}{context.on_system(line.memory.row)}"
    counts = [f"{side} bounds {len(own)}" for side, own in sides.items()]
    claim = f"Of {len(found)} codes drawn for {where}, {listing(counts)}"
    if len(sides) == 1:
        claim = f"{capital(next(iter(sides)))} bounds all {len(found)} codes drawn for {where}"
    opening = "The codes divide" if len(sides) > 1 else "That is"
    under, how = f"{digits(line.ridge, 2)} operations a byte", ""
    vector = peak_in("vector", line.memory.row, context)
    if vector and vector.value < line.peak_gflops:  # only matrix products use the tensor cores
        how = " on its tensor cores"
        under = f"{digits(vector.value / _peak(line.memory), 2)} operations a byte"
        under += f" ({digits(line.ridge, 2)} in matrix products)"
    balance = (
        f"{opening} because {where} can do {digits(line.ridge, 2)} double-precision "
        f"operations{how} in the time that its memory delivers a byte."
    )
    return Argument(
        name="roofline",
        section=worst.one.row.benchmark,
        claim=claim,
        exhibit=Figure(
            f"Of the cases drawn, {worst.name} is furthest from the peak that bounds it, at "
            f"{percent(worst.one.share)}. A code has one point, if the fewest bytes that it must "
            "move are known; its other cases may reach less.",
            partial(_chart, line, context),
            [one.row for one in found],
        ),
        evidence=sentences(*(_side(side, own) for side, own in sides.items())),
        cause=sentences(balance, shortfall_cause(worst_of(found), context) or ""),
        action=f"For a double-precision code of under {under}, choose hardware by its memory "
        "bandwidth; above that, by its arithmetic.",
        status="weak" if status_of_all(found) == "weak" else "neutral",
        weight=0.65,
        summary=f"In one case each, {len(found)} codes reach {span(one.share for one in found)} of "
        f"the peak that bounds them, and {worst.name} the least.",
        covers=findings_of(found),
    )


def _side(side: str, codes: list[_Code]) -> str:
    works = span((code.intensity for code in codes), lambda value: digits(value, 2))
    does, reaches = ("does", "reaches") if len(codes) == 1 else ("do", "reach")
    shares = span(code.one.share for code in codes)
    # The vector units have a lower peak than the tensor cores.
    whose = "the peak" if len({_peak(code.one) for code in codes}) == 1 else "their own peaks"
    return sentence(
        f"{listing(code.name for code in codes)} {does} {works} operations a byte, and {reaches} "
        f"{shares} of {whose} of {side}"
    )


def _chart(line: _Roofline, context: Evaluation) -> Lines:
    left = min(line.codes[0].intensity, line.ridge) / 2
    right = max(line.codes[-1].intensity, line.ridge) * 2
    system = context.name(line.memory.row.configuration)

    def roof(label: str, gbs: float, gflops: float) -> Line:
        corners = [(left, left * gbs), (gflops / gbs, gflops), (right, gflops)]
        return Line(label, [Point(x, y / 1000) for x, y in corners], role="guide")

    lines = [roof("peak", _peak(line.memory), line.peak_gflops)]
    if line.products:
        lines.append(roof("measured", line.memory.value, line.products.value))
    vector = {_peak(c.one) for c in line.codes if c.one.row.ceiling_kind == "vector"}
    for gflops in sorted(vector - {line.peak_gflops})[:1]:
        level = [Point(x, gflops / 1000) for x in (gflops / _peak(line.memory), right)]
        lines.append(Line("peak without tensor cores", level, role="guide"))
    points = [
        Point(c.intensity, c.gflops / 1000, label=capital(c.name.removeprefix("the ")))
        for c in line.codes
    ]
    return Lines(
        Axis("Operations a byte", "log"),
        Axis("TFLOP/s", "log"),
        [*lines, Line("", points, system, "points")],
    )
