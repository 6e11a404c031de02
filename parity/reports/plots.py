"""The page's plots, as SVG that takes its colours from the page's style sheet."""

import math
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from tabship.core.sizes import format_size
from tabship.parity.compare.findings import Difference, Explanation
from tabship.parity.compare.metrics import Kind
from tabship.parity.compare.plot_data import BINS_PER_DECADE
from tabship.parity.reports import wording
from tabship.parity.reports.axes import SMALLEST, Axis, Plot, axis_around, log_axis, round_steps
from tabship.parity.reports.markup import element
from tabship.parity.verdicts.verdict import Verdict

_DODGE = 9
_QUARTERS = {n / 4: f"{n / 4:g}" for n in range(5)}
_COUNTED: dict[Kind, str] = {"probabilities": "decisions", "values": "cases", "embeddings": "texts"}


def against_pytorch(verdict: Verdict) -> Element:
    assert verdict.spread and verdict.metrics
    kind = verdict.metrics.kind
    # Near ties among neighbours swap all the time.
    margin = verdict.limits.tie_margin if kind == "embeddings" else -1
    # The sample would miss the few that matter.
    marked = [*verdict.worst, *(difference for difference in verdict.changed if difference.lead > margin)]
    rings = [(difference, _point(difference)) for difference in marked if difference.found]
    x = Axis("PyTorch", 0, 1, _QUARTERS)
    if kind != "probabilities":
        x = axis_around("PyTorch", [n for point in (*verdict.spread.sample, *(at for _, at in rings)) for n in point])
    plot = Plot(f"{verdict.label} against PyTorch", 300, 286, x, replace(x, title=verdict.variant))
    plot.line(x.low, x.low, x.high, x.high, "equal")
    for expected, found in verdict.spread.sample:
        plot.dot(expected, found, 2.4, f"sampled {verdict.variant}")
    for difference, point in rings:
        style = "changed" if difference.top_changed and difference.lead > margin else f"ringed {verdict.variant}"
        plot.dot(*point, 4, style, wording.describe_difference(difference))
    return plot.svg


def _point(difference: Difference) -> tuple[float, float]:
    pairs = zip(difference.expected, difference.found or [], strict=True)
    return max(pairs, key=lambda pair: pair[0] if difference.value_diff is None else abs(pair[0] - pair[1]))


def spread_of_error(verdict: Verdict) -> Element:
    assert verdict.spread and verdict.metrics
    counts, name, limits = verdict.spread.dp_counts, verdict.metrics.errors.name, verdict.limits
    steps = round_steps(max(*counts, 1))
    y = Axis(_COUNTED[verdict.metrics.kind], 0, steps[-1], {step: f"{step:,.0f}" for step in steps})
    plot = Plot(f"The spread of {name} for {verdict.label}", 300, 200, log_axis(name, [SMALLEST, 1], 5), y)
    for index, count in enumerate(counts):
        left, right = (SMALLEST * 10 ** (n / BINS_PER_DECADE) for n in (index, index + 1))
        if count:
            end = f"to {right:.2g}" if index + 1 < len(counts) else "up"
            plot.bar(left, right, count, verdict.variant, f"{count:,} from {left if index else 0:.2g} {end}")
    limit = limits.max_logit_diff if verdict.metrics.values else limits.max_worst_dp
    if verdict.metrics.embeddings:
        limit = None if limits.min_cosine is None else 1 - limits.min_cosine
    if limit is not None:
        plot.mark(limit, f"limit {limit:g}")
    return plot.svg


def reliability(verdict: Verdict) -> Element:
    assert verdict.accuracy
    x, y = Axis("confidence", 0, 1, _QUARTERS), Axis("accuracy", 0, 1, _QUARTERS)
    plot = Plot(f"The calibration of {verdict.label}", 300, 286, x, y)
    plot.line(0, 0, 1, 1, "equal")
    sides = [("PyTorch", "ringed pytorch", 1.5), (verdict.variant, f"solid {verdict.variant}", 0)]
    for (name, style, rim), score in zip(sides, (verdict.accuracy.pytorch, verdict.accuracy.variant), strict=True):
        for tally in filter(lambda tally: tally.labels, score.bins):
            confidence = tally.total_confidence / tally.labels
            radius = rim + 2 + 7 * math.sqrt(tally.labels / verdict.accuracy.labels)
            tip = f"{name}: {tally.right:,} of {tally.labels:,} right, at a mean confidence of {confidence:.2f}"
            plot.dot(confidence, tally.right / tally.labels, radius, style, tip)
    return plot.svg


def size_against_error(verdicts: list[Verdict]) -> Element | None:
    """A dot at each run's mean error, and a stalk up to its worst. The runs of one variant stand side by side."""
    runs = [
        (v, v.download_bytes, v.metrics.errors)
        for v in verdicts
        if v.download_bytes and v.metrics and v.worst and v.metrics.not_finite < v.metrics.decisions
    ]
    if not runs:
        return None
    largest = max(size for _, size, _ in runs)
    budgets = {v.limits.max_size for v, _, _ in runs if v.limits.max_size and v.limits.max_size < 3 * largest}
    steps = round_steps(1.12 * max([largest, *budgets]))
    errors = [error for _, _, m in runs for error in (m.mean, 3 * m.worst)]
    x = Axis("download", 0, steps[-1], {step: format_size(step) if step else "0" for step in steps[:-1]})
    plot = Plot("Size against error", 760, 280, x, log_axis(f"{runs[0][2].name}, mean to worst", errors, 9))
    for budget in sorted(budgets):
        held = dict.fromkeys(v.variant for v, _, _ in runs if v.limits.max_size == budget)
        plot.mark(budget, f"budget for {', '.join(held)}")
    for variant in dict.fromkeys(v.variant for v, _, _ in runs):
        own = [run for run in runs if run[0].variant == variant]
        for place, (verdict, size, m) in enumerate(own):
            at = plot.x(size) + _DODGE * (place - (len(own) - 1) / 2)
            tip = f"{verdict.label}: {format_size(size)}, mean {m.name} {m.mean:.2g}, worst {m.worst:.2g}"
            style = f"{variant} {'solid' if verdict.backend == 'cpu' else 'hollow'}"
            plot.add("path", d=f"M{at:.1f} {plot.y(m.mean):.1f}V{plot.y(m.worst):.1f}m-3 0h6", class_=variant)
            plot.add("circle", element("title", tip), cx=at, cy=plot.y(m.mean), r=4, class_=style)
        top = plot.y(max(m.worst for _, _, m in own))
        plot.add("text", variant, x=plot.x(own[0][1]), y=top - 7, class_=f"name {variant}")
    return plot.svg


def error_by_layer(explanation: Explanation, variant: str) -> Element:
    layers = explanation.layers
    errors = [layer.relative_error for layer in layers if layer.relative_error is not None]
    y = log_axis("relative error", [min(errors, default=1) / 2, max(errors, default=1)], 6)
    x = Axis("layers, from input to output", 0, len(layers), {})
    plot = Plot("The error at each layer", 460, 220, x, y)
    for index, (layer, tip) in enumerate(zip(layers, _layer_tips(explanation), strict=True)):
        height = y.high if layer.relative_error is None else layer.relative_error
        plot.bar(index + 0.1, index + 0.9, height, "departs" if layer.name == explanation.layer else variant, tip)
    return plot.svg


def _layer_tips(explanation: Explanation) -> Iterator[str]:
    return (f"{name}: {error}" for name, error, *_ in wording.layer_rows(explanation))
