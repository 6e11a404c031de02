"""Axes, and the SVG on which a plot is drawn between them."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from tabship.parity.compare.plot_data import DP_DECADES
from tabship.parity.reports.markup import element

SMALLEST = 10.0**-DP_DECADES
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 16, 14, 42
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        scale = math.log10 if self.logarithmic else float
        inside = min(max(value, self.low), self.high)
        return (scale(inside) - scale(self.low)) / (scale(self.high) - scale(self.low))


def log_axis(title: str, values: list[float], most_ticks: int) -> Axis:
    low = math.floor(math.log10(max(min(values), SMALLEST)))
    high = max(low + 1, math.ceil(math.log10(max(*values, SMALLEST))))
    powers = range(high, low - 1, -math.ceil((high - low + 1) / most_ticks))
    labels = {10.0**n: f"{10.0**n:g}" if abs(n) < 3 else f"10{str(n).translate(_SUPERSCRIPTS)}" for n in powers}
    return Axis(title, 10.0**low, 10.0**high, labels, logarithmic=True)


def round_steps(highest: float) -> list[float]:
    """About five round values from zero to `highest` or just past it."""
    power = 10.0 ** math.floor(math.log10(max(highest, 5) / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power * 5 >= highest)
    return [step * n for n in range(math.ceil(highest / step) + 1)]


def axis_around(title: str, values: list[float]) -> Axis:
    """Round steps that span `values`, wherever they lie."""
    # As samples are rounded. It also keeps a cosine's last bit from carrying the axis past 1.
    low, high = round(min(values), 4), round(max(values), 4)
    span = max(high - low, 1e-3, abs(high) / 1000)
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power * 5 >= span)
    first = math.floor(low / step)
    ticks = [step * n for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: f"{tick:.6g}" for tick in ticks})


class Plot:
    def __init__(self, label: str, width: int, height: int, x: Axis, y: Axis) -> None:
        self._x, self._y = x, y
        self._right, self._bottom = width - _RIGHT, height - _BOTTOM
        self.svg = element("svg", viewBox=f"0 0 {width} {height}", role="img", aria_label=label)
        for value, text in x.ticks.items():
            self.line(value, y.low, value, y.high, "grid")
            self.add("text", text, x=self.x(value), y=self._bottom + 16, text_anchor="middle")
        for value, text in y.ticks.items():
            self.line(x.low, value, x.high, value, "grid")
            self.add("text", text, x=_LEFT - 7, y=self.y(value) + 4, text_anchor="end")
        self.add("text", x.title, x=(_LEFT + self._right) / 2, y=height - 6, class_="axis")
        self.add("text", y.title, transform=f"translate(12 {(_TOP + self._bottom) // 2}) rotate(-90)", class_="axis")

    def x(self, value: float) -> float:
        return _LEFT + self._x.share(value) * (self._right - _LEFT)

    def y(self, value: float) -> float:
        return self._bottom - self._y.share(value) * (self._bottom - _TOP)

    def add(self, tag: str, /, *children: Element | str, **attributes: str | float) -> None:
        self.svg.append(element(tag, *children, **attributes))

    def line(self, x1: float, y1: float, x2: float, y2: float, style: str) -> None:
        self.add("line", x1=self.x(x1), y1=self.y(y1), x2=self.x(x2), y2=self.y(y2), class_=style)

    def dot(self, x: float, y: float, radius: float, style: str, tip: str = "") -> None:
        self.add("circle", *[element("title", tip)] * bool(tip), cx=self.x(x), cy=self.y(y), r=radius, class_=style)

    def bar(self, left: float, right: float, top: float, style: str, tip: str) -> None:
        # One decision among thousands must still show.
        height = max(self._bottom - self.y(top), 2.0)
        width = max(self.x(right) - self.x(left) - 1, 0.5)
        box = {"x": self.x(left) + 0.5, "y": self._bottom - height, "width": width, "height": height}
        self.add("rect", element("title", tip), class_=style, **box)

    def mark(self, x: float, text: str) -> None:
        self.line(x, self._y.low, x, self._y.high, "limit")
        anchor = "end" if self._x.share(x) > 0.7 else "middle"
        self.add("text", text, x=self.x(x), y=_TOP - 4, text_anchor=anchor, class_="limit")
