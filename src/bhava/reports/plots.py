"""Small plots as inline SVG. They take the page's colours, and escape every name."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from bhava.reports.colours import palette
from bhava.reports.html import render

Point = tuple[float, float]
Range = tuple[float, float]

_WIDTH, _HEIGHT = 480, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 36, 12, 44
_ROW = 24  # of a bar, or a line of the legend
_LETTER = 7  # about the width of one, in pixels
_LONGEST_NAME = 28


@dataclass(frozen=True, slots=True)
class Bar:
    name: str
    value: float
    interval: Range | None = None
    colour: str | None = None
    mark: float | None = None  # a figure to compare with, such as a published one


@dataclass(frozen=True, slots=True)
class Axis:
    """`form` formats the ticks: "{:.0%}" for shares. Without `span`, the axis fits the values."""

    title: str = ""
    span: Range | None = None
    form: str = "{:g}"
    log: bool = False


def share_axis(title: str = "") -> Axis:
    return Axis(title, (0, 1), "{:.0%}")


def confusion_matrix(counts: Sequence[Sequence[int]], rows: Sequence[str], columns: Sequence[str]) -> Markup:
    """Rows are true labels. Each cell shows its count, shaded by its share of the row."""
    shares = [[count / (sum(row) or 1) for count in row] for row in counts]
    left, top = 24 + _room(rows), 24 + round(0.72 * _room(columns))
    return _draw("confusion", counts=counts, shares=shares, rows=rows, columns=columns, left=left, top=top)


def bar_chart(bars: Sequence[Bar], axis: Axis, *, title: str = "") -> Markup:
    """Horizontal bars from the start of the axis, with whiskers for their intervals."""
    values = [value for bar in bars for value in (bar.value, *(bar.interval or ()), bar.mark or bar.value)]
    x = _Scale.fit(axis, values if axis.log else [0, *values], _room([bar.name for bar in bars]), _WIDTH - 60)
    return _draw("bars", bars=bars, x=x, row=_ROW, width=_WIDTH, title=title or axis.title)


def line_chart(
    lines: Mapping[str, Sequence[Point]], x: Axis, y: Axis, *, diagonal: bool = False, title: str = ""
) -> Markup:
    """Several lines get a legend. `diagonal` draws the line from corner to corner."""
    return _plane(lines, x, y, title, joined=True, diagonal=diagonal)


def scatter(points: Mapping[str, Point], x: Axis, y: Axis, *, title: str = "") -> Markup:
    """A point for each name, with a legend."""
    return _plane(
        {name: [point] for name, point in points.items()}, x, y, title, joined=False, diagonal=False
    )


@dataclass(frozen=True, slots=True)
class _Scale:
    """From values to pixels."""

    axis: Axis
    ticks: list[float]
    span: Range
    pixels: Range

    @classmethod
    def fit(cls, axis: Axis, values: Sequence[float], start: float, end: float) -> "_Scale":
        usable = [value for value in values if math.isfinite(value) and (value > 0 or not axis.log)] or [1]
        low, high = axis.span or (min(usable), max(usable))
        ticks = _decades(low, high) if axis.log else _round_steps(low, high)
        span = axis.span or (ticks[0], ticks[-1])
        return cls(axis, [tick for tick in ticks if span[0] <= tick <= span[1]], span, (start, end))

    def __call__(self, value: float) -> float:
        at, low, high = min(max(value, self.span[0]), self.span[1]), *self.span
        if self.axis.log:
            at, low, high = math.log(at), math.log(low), math.log(high)
        return round(self.pixels[0] + (at - low) / (high - low) * (self.pixels[1] - self.pixels[0]), 1)

    def text(self, value: float) -> str:
        return self.axis.form.format(value)


def _round_steps(low: float, high: float) -> list[float]:
    """About five ticks at multiples of 1, 2 or 5 that enclose the range."""
    if high <= low:
        low, high = low - (abs(low) or 1) / 10, low + (abs(low) or 1) / 10
    unit = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times * 6 >= high - low)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(step * count, 12) for count in range(first, last + 1)]


def _decades(low: float, high: float) -> list[float]:
    first = math.floor(math.log10(low))
    return [10.0**power for power in range(first, max(math.ceil(math.log10(high)), first + 1) + 1)]


def _plane(series: Mapping[str, Sequence[Point]], x: Axis, y: Axis, title: str, **style: bool) -> Markup:
    drawn = {name: [p for p in points if all(map(math.isfinite, p))] for name, points in series.items()}
    points = [point for line in drawn.values() for point in line]
    return _draw(
        "plane",
        series=drawn,
        colours=palette(drawn) if len(drawn) > 1 else {},
        x=_Scale.fit(x, [point[0] for point in points], _LEFT, _WIDTH - _RIGHT),
        y=_Scale.fit(y, [point[1] for point in points], _HEIGHT - _BOTTOM, _TOP),
        legend=list(drawn) if len(drawn) > 1 or not style["joined"] else [],
        row=_ROW,
        width=_WIDTH,
        height=_HEIGHT,
        title=title or f"{y.title} against {x.title}",
        **style,
    )


def _room(names: Sequence[str]) -> int:
    return 12 + _LETTER * max((len(_short(name)) for name in names), default=0)


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def _draw(kind: str, **values: object) -> Markup:
    return Markup(render(f"plots/{kind}.svg", short=_short, **values))
