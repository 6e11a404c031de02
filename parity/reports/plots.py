"""The page's plots, as SVG that takes its colours from the page's style sheet."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from tabship.core.sizes import format_size
from tabship.parity.findings import Explanation
from tabship.parity.reports import wording
from tabship.parity.reports.markup import element
from tabship.parity.spread import BINS_PER_DECADE, DP_DECADES
from tabship.parity.verdicts import Verdict

_SMALLEST = 10.0**-DP_DECADES
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 16, 14, 42
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DODGE = 9


@dataclass(frozen=True)
class _Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def share(self, value: float) -> float:
        scale = math.log10 if self.logarithmic else float
        inside = min(max(value, self.low), self.high)
        return (scale(inside) - scale(self.low)) / (scale(self.high) - scale(self.low))


def _log_axis(title: str, values: list[float], most_ticks: int) -> _Axis:
    low = math.floor(math.log10(max(min(values), _SMALLEST)))
    high = max(low + 1, math.ceil(math.log10(max(*values, _SMALLEST))))
    powers = range(high, low - 1, -math.ceil((high - low + 1) / most_ticks))
    labels = {10.0**n: f"{10.0**n:g}" if abs(n) < 3 else f"10{str(n).translate(_SUPERSCRIPTS)}" for n in powers}
    return _Axis(title, 10.0**low, 10.0**high, labels, logarithmic=True)


def _round_steps(highest: float) -> list[float]:
    """About five round values from zero to `highest` or just past it."""
    power = 10.0 ** math.floor(math.log10(max(highest, 5) / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power * 5 >= highest)
    return [step * n for n in range(math.ceil(highest / step) + 1)]


class _Plot:
    def __init__(self, label: str, width: int, height: int, x: _Axis, y: _Axis) -> None:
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


def against_pytorch(verdict: Verdict) -> Element:
    assert verdict.spread
    ticks = {n / 4: f"{n / 4:g}" for n in range(5)}
    label = f"{verdict.label} against PyTorch"
    plot = _Plot(label, 300, 286, _Axis("PyTorch", 0, 1, ticks), _Axis(verdict.variant, 0, 1, ticks))
    plot.line(0, 0, 1, 1, "equal")
    for expected, found in verdict.spread.sample:
        plot.dot(expected, found, 2.4, f"sampled {verdict.variant}")
    # The sample would miss the few that matter.
    for difference in (*verdict.worst, *verdict.changed):
        if difference.found:
            top = difference.expected.index(max(difference.expected))
            style = "changed" if difference.top_changed else f"ringed {verdict.variant}"
            plot.dot(difference.expected[top], difference.found[top], 4, style, wording.describe_difference(difference))
    return plot.svg


def spread_of_dp(verdict: Verdict) -> Element:
    assert verdict.spread
    counts = verdict.spread.dp_counts
    steps = _round_steps(max(*counts, 1))
    y = _Axis("decisions", 0, steps[-1], {step: f"{step:,.0f}" for step in steps})
    plot = _Plot(f"The spread of Δp for {verdict.label}", 300, 200, _log_axis("Δp", [_SMALLEST, 1], 5), y)
    for index, count in enumerate(counts):
        left, right = (_SMALLEST * 10 ** (n / BINS_PER_DECADE) for n in (index, index + 1))
        if count:
            plot.bar(left, right, count, verdict.variant, f"{count:,} from {left if index else 0:.2g} to {right:.2g}")
    if (limit := verdict.limits.max_worst_dp) is not None:
        plot.mark(limit, f"limit {limit:g}")
    return plot.svg


def size_against_error(verdicts: list[Verdict]) -> Element | None:
    """A dot at each run's mean Δp, and a stalk up to its worst. The runs of one variant stand side by side."""
    runs = [(v, v.download_bytes, v.metrics) for v in verdicts if v.download_bytes and v.metrics and v.worst]
    runs = [run for run in runs if not run[0].cut and run[2].not_finite < run[2].decisions]
    if not runs:
        return None
    largest = max(size for _, size, _ in runs)
    budgets = {v.limits.max_size for v, _, _ in runs if v.limits.max_size and v.limits.max_size < 3 * largest}
    steps = _round_steps(1.12 * max([largest, *budgets]))
    errors = [error for _, _, m in runs for error in (m.mean_dp, 3 * m.worst_dp)]
    x = _Axis("download", 0, steps[-1], {step: format_size(step) if step else "0" for step in steps[:-1]})
    plot = _Plot("Size against error", 760, 280, x, _log_axis("Δp, mean to worst", errors, 9))
    for budget in sorted(budgets):
        held = dict.fromkeys(v.variant for v, _, _ in runs if v.limits.max_size == budget)
        plot.mark(budget, f"budget for {', '.join(held)}")
    for variant in dict.fromkeys(v.variant for v, _, _ in runs):
        own = [run for run in runs if run[0].variant == variant]
        for place, (verdict, size, m) in enumerate(own):
            at = plot.x(size) + _DODGE * (place - (len(own) - 1) / 2)
            tip = f"{verdict.label}: {format_size(size)}, mean Δp {m.mean_dp:.2g}, worst {m.worst_dp:.2g}"
            style = f"{variant} {'solid' if verdict.backend == 'cpu' else 'hollow'}"
            plot.add("path", d=f"M{at:.1f} {plot.y(m.mean_dp):.1f}V{plot.y(m.worst_dp):.1f}m-3 0h6", class_=variant)
            plot.add("circle", element("title", tip), cx=at, cy=plot.y(m.mean_dp), r=4, class_=style)
        top = plot.y(max(m.worst_dp for _, _, m in own))
        plot.add("text", variant, x=plot.x(own[0][1]), y=top - 7, class_=f"name {variant}")
    return plot.svg


def error_by_layer(explanation: Explanation, variant: str) -> Element:
    layers = explanation.layers
    errors = [layer.relative_error for layer in layers if layer.relative_error is not None]
    y = _log_axis("relative error", [min(errors, default=1) / 2, max(errors, default=1)], 6)
    x = _Axis("layers, from input to output", 0, len(layers), {})
    plot = _Plot("The error at each layer", 460, 220, x, y)
    for index, (layer, tip) in enumerate(zip(layers, _layer_tips(explanation), strict=True)):
        height = y.high if layer.relative_error is None else layer.relative_error
        plot.bar(index + 0.1, index + 0.9, height, "departs" if layer.name == explanation.layer else variant, tip)
    return plot.svg


def _layer_tips(explanation: Explanation) -> Iterator[str]:
    return (f"{name}: {error}" for name, error, *_ in wording.layer_rows(explanation))
