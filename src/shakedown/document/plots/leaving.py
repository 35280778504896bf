"""Figures whose callers are moving to `document.charts`."""

from dataclasses import dataclass, field
from typing import Any

from shakedown.analysis.dimensions import grouped, value_of
from shakedown.core.wording import digits, percent, times
from shakedown.document import charts
from shakedown.document.charts import Axis, Bars, Line, Lines, Mark, Panels, Point
from shakedown.model import COUNTS


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    low: float | None = None
    high: float | None = None
    ceiling: float | None = None
    group: str = ""


@dataclass(frozen=True)
class RatioBar:
    name: str
    ratio: Any
    group: str
    like_for_like: bool = True


@dataclass(frozen=True)
class Trend:
    panel: str
    name: str
    axis: str
    values: dict[float, float]
    intervals: dict[float, tuple[float, float]] = field(default_factory=dict)
    position: int | None = None


def bar_figure(by_axis: dict[str, list[Bar]], limit: str = "ceiling") -> Panels:
    def one(bar: Bar) -> charts.Bar:
        text = digits(bar.value) + (f" ({percent(bar.value / bar.ceiling)})" if bar.ceiling else "")
        interval = (bar.low, bar.high) if bar.low and bar.high else None
        return charts.Bar(bar.name, bar.value, text, None, bar.group, interval, bar.ceiling)

    return Panels({t: Bars(t, list(map(one, bars)), [], limit) for t, bars in by_axis.items()})


def ratio_figure(bars: list[RatioBar], margin: float) -> Bars:
    made = [charts.Bar(b.name, b.ratio.value, times(b.ratio.value), None, b.group) for b in bars]
    return Bars("Speed relative to the baseline", made, [Mark(1, "baseline")])


def ratios_figure(rows: list[Any], margin: float) -> Bars:
    worst = [(name, min(ratio.value for ratio, _ in judged)) for name, judged in rows]
    made = [charts.Bar(name, value, times(value)) for name, value in worst]
    return Bars("Relative to the baseline, at worst", made, [Mark(1, "baseline")])


def shares_figure(trends: list[Trend], title: str) -> Panels:
    return Panels(
        {
            name: Lines(
                Axis(some[0].axis, "counts" if some[0].axis in COUNTS else "bytes"),
                Axis(title),
                [Line(t.name, [Point(*pair) for pair in t.values.items()]) for t in some],
            )
            for name, some in grouped(trends, lambda trend: trend.panel).items()
        }
    )


def relative_figure(trends: list[Trend], margin: float) -> Panels:
    return shares_figure(trends, "Relative speed")


def scaling_figure(named: dict[str, Any]) -> Panels:
    trends = [
        Trend("", name, each.axis, {point.count: value_of(point.row) for point in each.points})
        for name, each in named.items()
    ]
    return shares_figure(trends, next(iter(named.values())).rows[0].unit)


def call_colours(profiles: list[Any]) -> dict[str, str]:
    return {}


def calls_figure(named: dict[str, Any], colours: dict[str, str]) -> Bars:
    bars = [
        charts.Bar(name, share, percent(share / 100), series=call)
        for name, profile in named.items()
        for call, share in profile.calls.items()
    ]
    return Bars("Share of the time (%)", bars, is_sorted=False, is_stacked=True)


def details_figure(named: dict[str, Any], colours: dict[str, str]) -> Panels:
    return shares_figure([Trend("", n, "", dict(p.sizes)) for n, p in named.items()], "Messages")
