"""Calibrating a model once, for every quantized variant that may be wanted of it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from tabship.core.errors import InputError
from tabship.core.manifest import CalibrationRecord, Export, Rounding, Variant
from tabship.core.names import Precision
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.exporter.calibration.batching import answer_in_batches
from tabship.exporter.calibration.compensation import Compensator
from tabship.exporter.calibration.kept_rounding import KeptRounding, digest_of
from tabship.exporter.calibration.observer import MAX_RUN_TOKENS, Observed, Observer
from tabship.exporter.calibration.release_memory import trim_heap
from tabship.exporter.calibration.sample import public_cases
from tabship.exporter.calibration.widths import MAX_BITS, share_bits
from tabship.exporter.families.protocol import Model
from tabship.exporter.variants import Blueprint
from tabship.exporter.weights.formats import QuantizedFormat
from tabship.exporter.weights.grids import GridFor
from tabship.exporter.weights.tuning import Rounded, Tuning

MAX_TOKENS = 10_000
_LARGE_MODEL_WEIGHTS = 250_000_000


@dataclass(frozen=True)
class Calibration:
    """It rounds a matrix only when a variant wants it, and at that variant's width."""

    blueprint: Blueprint
    observed: Mapping[str, Observed]
    """By `Matrix.key`."""
    public_ids: Sequence[int]
    """As in `Tuning`."""
    cases: int
    """How many of those offered it took to reach `MAX_TOKENS`."""
    tokens: int
    progress: Progress
    earlier: Export | None = None
    """Of an earlier checkpoint, whose rounding serves for the layers that are still the same."""
    _latest: dict[str, tuple[tuple[GridFor, bool], Rounded]] = field(default_factory=dict)
    """Each matrix as it was last rounded, which the next recipe of a search may share."""

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """A head over a vocabulary always has 8 bits."""
        return {key: math.prod(seen.matrix.shape) for key, seen in self.observed.items() if not seen.is_head}

    @cached_property
    def _stakes(self) -> dict[str, float]:
        keys = self.progress.track("Weighing matrices", self._sizes, len(self._sizes))
        return {key: self._compensator(key, self.observed[key].matrix.fragile).stake() for key in keys}

    def usual_bits(self, precision: Precision) -> float:
        """A weight's mean width. A small model needs more than int4's name says, and pays less for it."""
        if precision != "int4":
            return 6.1 if precision == "int6" else MAX_BITS
        return (4.75 if sum(self._sizes.values()) > _LARGE_MODEL_WEIGHTS else 5) + self.blueprint.extra_bits

    @cached_property
    def _digests(self) -> dict[str, str]:
        return {key: digest_of(seen.matrix) for key, seen in self.observed.items()}

    def _kept(self, precision: Precision, mean_bits: float) -> KeptRounding | None:
        return KeptRounding.find(self.earlier, precision, mean_bits, self._digests) if self.earlier else None

    def bits(self, precision: Precision, mean_bits: float) -> dict[str, int]:
        """By matrix."""
        fixed = kept.bits if (kept := self._kept(precision, mean_bits)) else {}
        shared = share_bits(self._stakes, self._sizes, mean_bits, fixed) if mean_bits < MAX_BITS else {}
        return dict.fromkeys(self.observed, MAX_BITS) | shared

    def inherited(self, recipes: Mapping[Precision, float]) -> CalibrationRecord | None:
        """The earlier export's record, if any of these recipes keeps rounding that was fitted on its cases."""
        counts = [len(kept.bits) for recipe in recipes.items() if (kept := self._kept(*recipe))]
        if not (self.earlier and counts):
            return None
        self.progress.note(
            f"Keeping the last export's rounding for {counts[0]} of {len(self.observed)} matrices, which have not "
            "changed. --no-keep-rounding rounds them anew"
        )
        return self.earlier.manifest.calibration

    def write(self, folder: Path, precision: Precision, mean_bits: float) -> Variant:
        weight_format, matrices = self.blueprint.formats[precision, self.blueprint.options.target], {}
        assert issubclass(weight_format, QuantizedFormat)
        kept, widths = self._kept(precision, mean_bits), self.bits(precision, mean_bits)
        for key, bits in self.progress.track("Rounding matrices", widths.items(), len(self.observed)):
            if kept and key in kept.bits:
                matrices[key] = kept.rounded(key)
                continue
            seen = self.observed[key]
            how = grid, spares = (
                weight_format.grids[bits],
                weight_format.spares_outliers(seen.matrix) and not seen.is_head,
            )
            if key not in self._latest or self._latest[key][0] != how:
                self._latest[key] = how, self._compensator(key, spares).fit(grid)
            matrices[key] = self._latest[key][1]
        public_ids = [*map(int, kept.rounding.public_ids.split())] if kept else self.public_ids
        variant = self.blueprint.write(folder, precision, Tuning(matrices, public_ids, int(mean_bits)))
        records = {key: (self._digests[key], bits) for key, bits in widths.items()}
        variant.rounding = Rounding(mean_bits=mean_bits, public_ids=" ".join(map(str, public_ids)), matrices=records)
        return variant

    def _compensator(self, key: str, spare_outliers: bool) -> Compensator:
        trim_heap()
        seen = self.observed[key]
        return Compensator(seen.matrix.read(), seen.sensitivity.inputs(), seen.sensitivity.outputs(), spare_outliers)


def calibrate(
    blueprint: Blueprint, model: Model, cases: Sequence[Case], progress: Progress, earlier: Export | None = None
) -> Calibration:
    watched = replace(blueprint, build=blueprint.rehearsal.build) if blueprint.rehearsal else blueprint
    observer = Observer(watched)
    used = _observe(observer, model, blueprint, cases, "Calibrating", progress)
    if observer.overlong_runs:
        progress.warn(
            f"Calibration learned nothing from {observer.overlong_runs} of the model's runs, which had over "
            f"{MAX_RUN_TOKENS:,} tokens. Shorten the cases in --calibrate."
        )
    observer.release()
    public_ids = _public_ids(observer, model, watched, cases, progress) if observer.favours_rows else []
    return Calibration(blueprint, observer.observed, public_ids, used, observer.tokens, progress, earlier)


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
