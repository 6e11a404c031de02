"""Calibrating a model once, for every quantized variant that may be wanted of it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.manifest import Variant
from tabship.core.names import Precision
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.exporter.calibration.batching import answer_in_batches
from tabship.exporter.calibration.compensation import Compensator, Fitted
from tabship.exporter.calibration.observer import MAX_RUN_TOKENS, Observer
from tabship.exporter.calibration.release_memory import trim_heap
from tabship.exporter.calibration.sample import public_cases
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
    """Of the matrices that int4 may give 4 bits, which are all but a head over a vocabulary."""
    public_ids: Sequence[int]
    """As in `Tuning`."""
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
            return list(self.sizes)
        gains = {key: (self.fitted[key][4].cost - self.fitted[key][8].cost) / size for key, size in self.sizes.items()}
        wide, room = [], wide_share * sum(self.sizes.values())
        for key in sorted(gains, key=lambda key: -gains[key]):
            if self.sizes[key] <= room:
                wide.append(key)
                room -= self.sizes[key]
        return wide

    def write(self, folder: Path, precision: Precision, wide_share: float) -> Variant:
        narrow = self.sizes.keys() - self.wide_matrices(wide_share)
        matrices = {key: fits[4 if key in narrow else 8].rounded for key, fits in self.fitted.items()}
        return self.blueprint.write(
            folder, precision, Tuning(matrices, self.public_ids, max(_COMMON_SHARE, wide_share))
        )


def calibrate(
    blueprint: Blueprint, model: Model, cases: Sequence[Case], precision: Precision, progress: Progress
) -> Calibration:
    """The result serves `precision`, and int8 too if that is int4."""
    weight_format = blueprint.formats[precision, blueprint.options.target]
    assert issubclass(weight_format, QuantizedFormat)
    watched = replace(blueprint, build=blueprint.rehearsal.build) if blueprint.rehearsal else blueprint
    observer = Observer(watched)
    used = _observe(observer, model, blueprint, cases, "Calibrating", progress)
    if observer.overlong_runs:
        progress.warn(
            f"Calibration learned nothing from {observer.overlong_runs} of the model's runs, which had over "
            f"{MAX_RUN_TOKENS:,} tokens. Shorten the cases in --calibrate."
        )
    observed, tokens = observer.observed, observer.tokens
    observer.release()
    public_ids = _public_ids(observer, model, watched, cases, progress) if observer.favours_rows else []

    fitted, sizes = {}, {key: math.prod(seen.matrix.shape) for key, seen in observed.items() if not seen.is_head}
    for key in progress.track("Rounding matrices", list(observed), len(observed)):
        seen = observed.pop(key)
        spares = weight_format.spares_outliers(seen.matrix) and not seen.is_head
        compensator = Compensator(seen.matrix.read(), seen.sensitivity.inputs(), seen.sensitivity.outputs(), spares)
        fitted[key] = {
            bits: compensator.fit(weight_format.grids[bits]) for bits in ([8] if seen.is_head else weight_format.grids)
        }
        trim_heap()
    return Calibration(blueprint, fitted, sizes, public_ids, used, tokens)


def _public_ids(
    observer: Observer, model: Model, blueprint: Blueprint, cases: Sequence[Case], progress: Progress
) -> list[int]:
    """Anyone can read these off a graph, so an observer that was offered any case of a user's has no say in them."""
    public = public_cases(model)
    if any(case not in public for case in cases):
        observer = Observer(blueprint, tokens_only=True)
        _observe(observer, model, blueprint, public, "Weighing tokens on the built-in cases", progress)
    return sorted(observer.token_stakes, key=lambda token: -observer.token_stakes[token])


def _observe(
    observer: Observer, model: Model, blueprint: Blueprint, cases: Sequence[Case], label: str, progress: Progress
) -> int:
    wanted = itertools.takewhile(lambda _: observer.tokens < MAX_TOKENS, cases)
    answerer = partial(blueprint.rehearsal.answerer, model) if blueprint.rehearsal else model.answerer
    target = blueprint.options.target
    answered, used = answer_in_batches(lambda run: answerer(run, target), wanted, observer.run_together), 0
    # Counted in hundredths of the work, which ends with the tokens or with the cases.
    for percent in progress.track(f"{label}, percent", range(1, 101), 100):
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
