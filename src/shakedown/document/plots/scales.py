"""An axis's range and ticks. Labels are placed by pixel, so these are settled before drawing."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from shakedown.core.wording import digits, size
from shakedown.document.charts import Axis, Mark
from shakedown.document.plots.labels import LINE, width_of


@dataclass(frozen=True)
class Scale:
    domain: tuple[float, float]
    pixels: tuple[float, float]
    is_log: bool = False
    ticks: dict[float, str] = field(default_factory=dict)  # none, for a scale without an axis

    def __call__(self, value: float) -> float:
        along: Callable[[float], float] = math.log if self.is_log else float
        low, high = map(along, self.domain)
        share = (along(self.clamped(value)) - low) / (high - low)
        return self.pixels[0] + share * (self.pixels[1] - self.pixels[0])

    def clamped(self, value: float) -> float:
        return min(max(value, self.domain[0]), self.domain[1])


def finite(ends: tuple[float, float] | None) -> tuple[float, float] | None:
    """An interval or a band, if it can be drawn."""
    return ends if ends and all(map(math.isfinite, ends)) else None


def finite_marks(marks: Iterable[Mark]) -> list[Mark]:
    return [replace(mark, band=finite(mark.band)) for mark in marks if math.isfinite(mark.value)]


def scale_for(
    axis: Axis, values: Iterable[float], pixels: tuple[float, float], measured: Iterable[float] = ()
) -> Scale:
    """A scale that holds the values. Counts and sizes have their ticks at those `measured`."""
    ordered = sorted(set(values)) or [1]
    low, high = ordered[0], ordered[-1]
    high = low if math.isclose(low, high) else high
    length, is_upright = abs(pixels[1] - pixels[0]), pixels[1] < pixels[0]
    is_log = axis.scale != "linear" and low > 0
    steps = sorted(set(measured))
    if is_log:
        slack = (high / low) ** (8 / length) if high > low else 2
        low, high = low / slack, high * slack
        choices = _log_ticks(low, high, axis, steps)
    else:
        if axis.is_from_zero and (is_upright or low < 0.2 * high):
            low, high = min(low, 0), max(high, 0)
        pad = (high - low or abs(high) or 1) * (0.07 if is_upright else 8 / length)
        low, high = low - pad if low or 0 < len(steps) <= 64 else 0, high + pad
        is_whole = bool(steps) and all(step == int(step) for step in steps)
        choices = linear_ticks(low, high, length, is_whole=is_whole)
        choices = [steps, *choices] if is_whole and 0 < len(steps) <= 8 else choices
    return with_ticks(Scale((low, high), pixels, is_log), choices, axis.scale == "bytes")


def with_ticks(scale: Scale, choices: Sequence[Sequence[float]], of_bytes: bool = False) -> Scale:
    """The scale with the first choice of ticks whose labels have room."""
    is_upright = scale.pixels[1] < scale.pixels[0]
    ticks: dict[float, str] = {}
    for values in choices:
        ticks, edge = {}, -math.inf
        for value in values:
            is_large = scale.domain[1] >= 1e6
            text = size(value) if of_bytes else _tick_text(value, is_large)
            half = LINE * 0.65 if is_upright else width_of(text) / 2 + 4
            at = abs(scale(value) - scale.pixels[0])
            if at - half >= edge:
                ticks[value], edge = text, at + half
        if len(ticks) == len(values):
            break
    return replace(scale, ticks=ticks)


def linear_ticks(
    low: float, high: float, length: float, *, is_whole: bool = False
) -> list[list[float]]:
    """Round values, at ever wider steps."""
    least = max((high - low) / max(4.9, min(length / 24, 8)), 1 if is_whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    steps = (factor * power for factor in (1, 2, 5, 10, 20, 50) if factor * power >= least)
    return [
        [float(f"{n * step:.12g}") for n in range(math.ceil(low / step), int(high // step) + 1)]
        for step in steps
    ]


def _log_ticks(low: float, high: float, axis: Axis, measured: list[float]) -> list[list[float]]:
    def powers(base: int, factors: Sequence[float], stride: int = 1) -> list[float]:
        exponents = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
        every = (f * float(base) ** n for n in exponents if n % stride == 0 for f in factors)
        return [value for value in every if low <= value <= high]

    if axis.scale == "log":
        choices = [powers(10, factors) for factors in [(1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3)]]
        choices = [ticks for ticks in choices if len(ticks) <= 8]
        choices += [powers(10, [1], stride) for stride in (1, 2, 3, 6)]
    else:
        strides = (1, 2, 4, 5, 10) if axis.scale == "bytes" else (1, 2, 3, 4)
        choices = [measured, *(powers(2, [1], stride) for stride in strides)]
        choices = [ticks for ticks in choices if len(ticks) <= 12]
        if len(measured) == 1:
            return [measured]
    choices = [ticks for ticks in choices if len(ticks) > 1]
    return choices or linear_ticks(low, high, 100)


def _tick_text(value: float, is_large: bool) -> str:
    for factor, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")) if is_large else ():
        if abs(value) >= factor:
            return digits(value / factor) + prefix
    return digits(value, 6)
