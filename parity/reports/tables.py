"""The tables that the terminal and every report share, as plain text, with the figures that fit the model."""

from collections.abc import Iterable
from typing import NamedTuple

from tabship.core.sizes import format_size
from tabship.parity.compare.accuracy import CALIBRATION_BINS, Score
from tabship.parity.compare.findings import Change
from tabship.parity.compare.metrics import VALUES, Kind, Metrics
from tabship.parity.compare.neighbours import CANDIDATES, NEAREST
from tabship.parity.reports.numbers import format_cosine
from tabship.parity.verdicts.verdict import Verdict

MEANINGS: dict[Kind, str] = {
    "probabilities": "Δp is the largest difference between two answers' option probabilities.",
    "values": "Δvalue is the largest difference between two answers' values.",
    "embeddings": "Each cosine is between a text's embedding and PyTorch's.",
}
_WITHOUT_PYTORCH = (
    "A model that is held to its source's ONNX graph came without PyTorch weights. For that one, read this fp32 graph "
    "wherever PyTorch is named."
)


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    legend: str


def kinds(verdicts: Iterable[Verdict]) -> list[Kind]:
    return list(dict.fromkeys(verdict.metrics.kind for verdict in verdicts if verdict.metrics))


def meanings(verdicts: list[Verdict]) -> list[str]:
    """Sentences that say how to read these verdicts."""
    without_pytorch = any(verdict.reference == "onnx" for verdict in verdicts)
    return [*(MEANINGS[kind] for kind in kinds(verdicts)), *[_WITHOUT_PYTORCH] * without_pytorch]


def runs(verdicts: list[Verdict]) -> Table:
    """A row for each of one model's runs. The first two columns are words, and the rest figures."""
    cells = [
        {
            "Run": verdict.label,
            "Verdict": verdict.status,
            **({"Baseline": _against(verdict.baseline.changes)} if verdict.baseline else {}),
            "Size": format_size(verdict.download_bytes) if verdict.download_bytes else "",
            "Cases": f"{'sampled ' * verdict.sampled}{verdict.cases}/{verdict.cases_total}",
            **(_figures(verdict.metrics) if verdict.metrics else {}),
        }
        for verdict in verdicts
    ]
    headings = list(dict.fromkeys(heading for row in cells for heading in row))
    return Table(headings, [[row.get(heading, "") for heading in headings] for row in cells], _legend(verdicts))


def _against(changes: list[Change]) -> str:
    return "regressed" if any(change.regressed for change in changes) else "held" * bool(changes)


def _figures(m: Metrics) -> dict[str, str]:
    if embeddings := m.embeddings:
        figures = {
            "Mean cosine": format_cosine(embeddings.mean_cosine),
            "Worst cosine": format_cosine(embeddings.worst_cosine),
            "Same nearest": f"{embeddings.same_nearest}/{embeddings.ranked}",
            "Widest swap": f"{embeddings.largest_overturned_gap:.2g}" if embeddings.reordered else "none",
        }
    elif m.values:
        figures = {
            "Mean |Δvalue|": f"{m.values.mean_diff:.2g}",
            "Worst |Δvalue|": f"{m.values.worst_diff:.2g}",
            "Relative error": f"{m.relative_errors.get(VALUES, 0):.2g}",
        }
    else:
        crossings = {"Crossings": f"{m.crossings.fell}↓ {m.crossings.rose}↑"} if m.crossings else {}
        return {
            "Same top": f"{m.decisions - m.not_finite - m.changed_tops}/{m.decisions}",
            "Mean Δp": f"{m.mean_dp:.2g}",
            "Worst Δp": f"{m.worst_dp:.2g}",
            "Max |Δlogit|": f"{m.max_logit_diff:.2g}",
            **crossings,
        }
    # With nothing finite to measure, a cosine of 1 would be a lie.
    return figures if m.not_finite < m.decisions else dict.fromkeys(figures, "–")


def _legend(verdicts: list[Verdict]) -> str:
    if "embeddings" in kinds(verdicts):
        return (
            f"Each text's {NEAREST} nearest neighbours are found among the last {CANDIDATES} cases before it. "
            "A swap's width is the gap between PyTorch's cosines for the two that changed places."
        )
    counts = (verdict.metrics.crossings for verdict in verdicts if verdict.metrics and verdict.metrics.crossings)
    thresholds = " or ".join(dict.fromkeys(f"{crossings.threshold:g}" for crossings in counts))
    return thresholds and f"Crossings are decisions whose confidence fell below (↓) or rose to (↑) {thresholds}."


def accuracy(verdicts: list[Verdict]) -> Table | None:
    """PyTorch has a row above the runs that covered the same labels. Only the first column is words."""
    scored = [(verdict.label, verdict.accuracy) for verdict in verdicts if verdict.accuracy]
    if not scored:
        return None
    scored.sort(key=lambda pair: -pair[1].labels)
    rows, covered = [], 0
    for label, both in scored:
        if both.labels != covered:
            rows.append(
                _score_row(f"PyTorch{f', on the same {both.labels:,}' * bool(covered)}", both.labels, both.pytorch)
            )
        covered = both.labels
        rows.append(_score_row(label, both.labels, both.variant))
    legend = (
        f"Calibration error is the mean gap between confidence and accuracy, over {CALIBRATION_BINS} bins of equal "
        "width."
    )
    if left_out := max(verdict.labels_left_out for verdict in verdicts):
        legend += f" Labels left out for naming no option: {left_out:,}."
    return Table(["Against the labels", "Right", "Accuracy", "Calibration error"], rows, legend)


def _score_row(name: str, labels: int, score: Score) -> list[str]:
    return [name, f"{score.right}/{labels}", f"{score.accuracy:.1%}", f"{score.calibration_error:.3f}"]
