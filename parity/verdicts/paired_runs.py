"""A run beside its earlier self, on the cases that both ran."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tabship.parity.compare.case_figures import Columns
from tabship.parity.compare.findings import Change
from tabship.parity.verdicts import tolerances
from tabship.parity.verdicts.verdict import Verdict

_UNLIKE_PYTORCH = "top answers unlike PyTorch's"
_STANDARD_ERRORS = 2


class PairedRuns:
    """Both verdicts have metrics of one kind. One that the first release wrote has no figures by case."""

    def __init__(self, earlier: Verdict, now: Verdict) -> None:
        assert earlier.metrics and now.metrics
        self._earlier, self._now = earlier, now
        self._before, self._after = earlier.metrics, now.metrics
        self._is_sample = any(verdict.cases < verdict.cases_total for verdict in (earlier, now))
        self._has_same_cases = earlier.cases_sha256 == now.cases_sha256 and not self._is_sample

    @property
    def cases(self) -> int:
        return self._now.cases if self._has_same_cases else len(self._rows[0])

    @property
    def other_answers(self) -> int | None:
        """The cases that PyTorch answers otherwise than it did."""
        if not self._now.by_case or "answer" not in self._now.by_case.columns or not len(self._rows[0]):
            return None
        before, after = self._columns(*self._rows)
        return int((before["answer"] != after["answer"]).sum())

    def error_changes(self) -> Iterator[Change]:
        before, after, is_exact = self._before, self._after, self._now.variant == "fp32"
        average, worst = tolerances.EXACT if is_exact else tolerances.ROUNDED
        of_mean, of_worst = average, worst
        if after.embeddings:
            of_mean, of_worst = tolerances.EXACT_COSINE if is_exact else tolerances.ROUNDED_COSINE
        outputs = [output for output in after.relative_errors if output in before.relative_errors]
        was, now = before.crossings, after.crossings
        has_crossings, name = bool(was and now and was.threshold == now.threshold), after.errors.name
        if self._has_same_cases:
            figures = [self._whole_figures(verdict) for verdict in (self._earlier, self._now)]
        else:
            figures = [_shared_figures(columns, outputs) for columns in self._fair]
            # A sample's worst may be any case's, and is held to the worst that the baseline saw.
            shared = self._columns(*self._rows)
            figures[0]["worst"] = before.errors.worst if self._is_sample else float(shared[0]["worst"].max())
            figures[1]["worst"] = float(shared[1]["worst"].max())
        mean_noise = self._noise(*(each["error"] / np.maximum(each["decisions"], 1) for each in self._fair))
        wanted = [
            ("mean", f"mean {name}", of_mean, mean_noise),
            ("worst", f"worst {name}", of_worst, 0),
            ("neighbours", "changed nearest neighbours", tolerances.COUNT, 0),
            *[("changed", _UNLIKE_PYTORCH, tolerances.COUNT, 0)] * (after.kind == "probabilities"),
            *((f"of {o}", f"relative error of {o}", average, self._relative_noise(o)) for o in outputs),
            *[("crossings", "threshold crossings", tolerances.COUNT, 0)] * has_crossings,
        ]
        for key, figure, tolerance, noise in wanted:
            if all(key in each for each in figures):
                yield tolerance.change(figure, figures[0][key], figures[1][key], noise)

    def accuracy_change(self, max_fall: float | None) -> Change | None:
        """A label that names none of a model's options is wrong, or a retrain could pass by losing a class."""
        earlier, now = self._earlier, self._now
        if not earlier.by_case:
            if not (self._has_same_cases and earlier.accuracy and now.labelled):
                return None
            labels = earlier.accuracy.labels + earlier.labels_left_out
            return tolerances.accuracy_change(
                earlier.accuracy.variant.right / labels, now.accuracy_of_all or 0, labels, max_fall
            )
        before, after = self._fair
        # A label that is a number is read by each model's own order, so a reordering would go unseen.
        names = earlier.by_case.read()["label's name"]
        is_renumbered = (before["label"] == after["label"]) & (before["label's name"] != after["label's name"])
        right_now = after["right"] * ~(is_renumbered & np.isin(after["label's name"], names))
        labels_before = before["labels"] + before["left out"]
        labels_now = np.maximum(after["labels"] + after["left out"], labels_before * (after["left out"] > 0))
        if not (both := (labels_before > 0) & (labels_now > 0)).any():
            return None
        (was, of_was), (got, of_got) = (
            (right[both], labels[both]) for right, labels in ((before["right"], labels_before), (right_now, labels_now))
        )
        noise = self._noise(was / of_was, got / of_got)
        return tolerances.accuracy_change(
            was.sum() / of_was.sum(), got.sum() / of_got.sum(), of_got.sum(), max_fall, noise
        )

    @cached_property
    def _rows(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        earlier, now, none = self._earlier.by_case, self._now.by_case, np.zeros(0, np.intp)
        return earlier.shared_rows(now) if earlier and now else (none, none)

    @cached_property
    def _fair(self) -> tuple[Columns, Columns]:
        """The shared cases, without those that a sample took for their errors."""
        is_fair = np.ones(len(self._rows[0]), bool)
        for verdict, rows in zip((self._earlier, self._now), self._rows, strict=True):
            if verdict.by_case and verdict.cases < verdict.cases_total:
                is_fair &= rows >= verdict.by_case.picked
        return self._columns(self._rows[0][is_fair], self._rows[1][is_fair])

    def _columns(self, earlier_rows: NDArray[np.intp], rows: NDArray[np.intp]) -> tuple[Columns, Columns]:
        now = self._now.by_case
        assert now
        return (self._earlier.by_case or now).read(earlier_rows), now.read(rows)

    def _noise(self, before: NDArray[np.float64], after: NDArray[np.float64]) -> float:
        """How far chance may move a sample's mean. Equal models have none, however few the cases."""
        if not self._is_sample or not len(before):
            return 0
        differences = after - before
        spread = differences.std(ddof=1) if len(differences) > 1 else abs(differences[0])
        return float(_STANDARD_ERRORS * spread / math.sqrt(len(differences)))

    def _relative_noise(self, output: str) -> float:
        squares = ((each[f"error of {output}"], each[f"size of {output}"]) for each in self._fair)
        return self._noise(*(np.sqrt(error / np.where(size > 0, size, 1)) for error, size in squares))

    @staticmethod
    def _whole_figures(verdict: Verdict) -> dict[str, float]:
        m = verdict.metrics
        assert m
        return {
            "mean": m.errors.mean,
            "worst": m.errors.worst,
            "changed": m.changed_tops,
            **({"neighbours": m.embeddings.ranked - m.embeddings.same_nearest} if m.embeddings else {}),
            **({"crossings": m.crossings.fell + m.crossings.rose} if m.crossings else {}),
            **{f"of {output}": error for output, error in m.relative_errors.items()},
        }


def _shared_figures(columns: Columns, outputs: list[str]) -> dict[str, float]:
    """A text's neighbours depend on the other cases, so they are left out."""
    if not (decisions := columns["decisions"].sum()):
        return {}
    relative = {o: columns[f"error of {o}"].sum() / (columns[f"size of {o}"].sum() or 1) for o in outputs}
    return {
        "mean": float(columns["error"].sum() / decisions),
        **{name: float(columns[name].sum()) for name in ("changed", "crossings")},
        **{f"of {output}": math.sqrt(square) for output, square in relative.items()},
    }
