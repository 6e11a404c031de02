"""Calibrating a model once, for every quantized variant that may be wanted of it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.manifest import Precision, Variant
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.exporter.calibration.batching import answer_in_batches
from tabship.exporter.calibration.compensation import Compensator, Fitted
from tabship.exporter.calibration.heap import trim_heap
from tabship.exporter.calibration.observer import MAX_RUN_TOKENS, Observer
from tabship.exporter.families.protocol import Model
from tabship.exporter.variants import Blueprint
from tabship.exporter.weights.formats import QuantizedFormat
from tabship.exporter.weights.tuning import Tuning

MAX_TOKENS = 10_000
_COMMON_SHARE = 1 / 4
_LARGE_MODEL_WEIGHTS = 250_000_000


@dataclass(frozen=True)
class Calibration:
    blueprint: Blueprint
    fitted: Mapping[str, Mapping[int, Fitted]]
    """By `Matrix.key`, then by bits."""
    sizes: Mapping[str, int]
    seen_ids: Sequence[int]
    """Those whose embeddings matter most come first."""
    cases: int
    """How many of those offered it took to reach `MAX_TOKENS`."""
    tokens: int

    def usual_wide_share(self, precision: Precision) -> float:
        """Of the matrices' weights, the share that keeps 8 bits. A small model needs it more, and pays less for it."""
        if precision == "int8":
            return 1
        is_large = sum(self.sizes.values()) > _LARGE_MODEL_WEIGHTS
        return self.blueprint.wide_share_factor * (1 / 8 if is_large else 1 / 4)

    def wide_matrices(self, wide_share: float) -> list[str]:
        """Those that gain most from 8 bits for their size, up to that share of all the matrices' weights."""
        if wide_share >= 1:
            return list(self.fitted)
        gains = {key: (fits[4].cost - fits[8].cost) / self.sizes[key] for key, fits in self.fitted.items()}
        wide, room = [], wide_share * sum(self.sizes.values())
        for key in sorted(gains, key=lambda key: -gains[key]):
            if self.sizes[key] <= room:
                wide.append(key)
                room -= self.sizes[key]
        return wide

    def write(self, folder: Path, precision: Precision, wide_share: float) -> Variant:
        wide = set(self.wide_matrices(wide_share))
        matrices = {key: fits[8 if key in wide else 4].rounded for key, fits in self.fitted.items()}
        return self.blueprint.write(folder, precision, Tuning(matrices, self.seen_ids, max(_COMMON_SHARE, wide_share)))


def calibrate(
    blueprint: Blueprint, model: Model, cases: Sequence[Case], precision: Precision, progress: Progress
) -> Calibration:
    """The result serves `precision`, and int8 too if that is int4."""
    weight_format = blueprint.formats[precision, blueprint.options.target]
    assert issubclass(weight_format, QuantizedFormat)
    observer = Observer(replace(blueprint, build=blueprint.rehearsal.build) if blueprint.rehearsal else blueprint)
    used = _observe(observer, model, blueprint, cases, progress)
    if observer.overlong_runs:
        progress.warn(
            f"Calibration learned nothing from {observer.overlong_runs} of the model's runs, which had over "
            f"{MAX_RUN_TOKENS:,} tokens. Shorten the cases in --calibrate."
        )
    observed, stakes, tokens = observer.observed, observer.token_stakes, observer.tokens
    observer.release()

    fitted, sizes = {}, {key: math.prod(seen.matrix.shape) for key, seen in observed.items()}
    for key in progress.track("Rounding matrices", sizes, len(sizes)):
        seen = observed.pop(key)
        spares = weight_format.spares_outliers(seen.matrix)
        compensator = Compensator(seen.matrix.read(), seen.sensitivity.inputs(), seen.sensitivity.outputs(), spares)
        fitted[key] = {bits: compensator.fit(grid_for) for bits, grid_for in weight_format.grids.items()}
        trim_heap()
    return Calibration(blueprint, fitted, sizes, sorted(stakes, key=lambda token: -stakes[token]), used, tokens)


def _observe(observer: Observer, model: Model, blueprint: Blueprint, cases: Sequence[Case], progress: Progress) -> int:
    wanted = itertools.takewhile(lambda _: observer.tokens < MAX_TOKENS, cases)
    answerer = partial(model.answerer, target=blueprint.options.target)
    if blueprint.rehearsal:
        answerer = partial(blueprint.rehearsal.answerer, model)
    answered, used = answer_in_batches(answerer, wanted, observer.run_together), 0
    # Counted in hundredths of the work, which ends with the tokens or with the cases.
    for percent in progress.track("Calibrating, percent", range(1, 101), 100):
        for case, outcome in answered:
            if outcome.result is None:
                raise InputError(
                    f"The model gives NaN for the calibration case {case.name}, before any rounding. "
                    "Use a checkpoint saved before it diverged."
                )
            used += 1
            if percent < 100 and 100 * max(observer.tokens / MAX_TOKENS, used / len(cases)) >= percent:
                break
    return used
