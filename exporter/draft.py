"""An export folder that has its assets and still lacks its variants, and the plain way of adding those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file
from tabship.core.limits import Limits
from tabship.core.manifest import TOKENIZER_NAME, CalibrationRecord, Export, Variant
from tabship.core.names import NARROW_PRECISIONS, Precision
from tabship.core.outcomes import Case
from tabship.core.progress import Progress
from tabship.core.trials import Trial
from tabship.exporter.calibration.record import recorded
from tabship.exporter.calibration.sample import Sample
from tabship.exporter.families.protocol import Checkpoint, ExportOptions, Family, Model

if TYPE_CHECKING:
    from tabship.exporter.calibration.calibrate import Calibration

_CALIBRATED: tuple[Precision, ...] = (*NARROW_PRECISIONS, "int8")


@dataclass(frozen=True)
class Draft:
    folder: Path
    assets: list[str]
    family: Family
    checkpoint: Checkpoint
    options: ExportOptions
    progress: Progress
    replaced: Callable[[], Export | None] = lambda: None
    """The export of an earlier checkpoint that this one replaces, if its rounding may be kept."""

    @cached_property
    def model(self) -> Model:
        return self.family.open_model(self.folder)

    @property
    def calibrated_precisions(self) -> list[Precision]:
        """Those that calibration can serve, the smallest first."""
        blueprint = self.checkpoint.blueprint(self.options)
        # A graph that holds its own weights is served as it is, so narrower values would save nothing.
        return [] if not blueprint else ["int8"] if blueprint.single_file else list(_CALIBRATED)

    def calibrate(self, cases: Sequence[Case], has_own: bool) -> "Calibration":
        # It brings in torch, which a plain export does without.
        from tabship.exporter.calibration.calibrate import calibrate

        blueprint = self.checkpoint.blueprint(self.options)
        assert blueprint
        earlier = self.replaced()
        return calibrate(
            blueprint, self.model, cases, self.progress, earlier if self._suits(earlier, has_own) else None
        )

    def _suits(self, earlier: Export | None, has_own: bool) -> bool:
        """Someone who adds cases of their own wants them used, and someone who takes them away wants them gone."""
        if not (earlier and (record := earlier.manifest.calibration)):
            return False
        tokenizer = sha256_of_file(self.folder / TOKENIZER_NAME) if TOKENIZER_NAME in self.assets else None
        was = earlier.manifest.target, bool(record.own_cases), earlier.file_hashes.get(TOKENIZER_NAME)
        return was == (self.options.target, has_own, tokenizer)


@dataclass(frozen=True)
class Written:
    variants: list[Variant]
    limits: dict[Precision, Limits] = field(default_factory=dict)
    """Those that replace the family's defaults."""
    calibration: CalibrationRecord | None = None
    trials: list[Trial] = field(default_factory=list)


class Plan(Protocol):
    """Which variants an export gets."""

    def inputs(self) -> object:
        """All that decides them besides the checkpoint and the options, in a form that JSON takes."""

    def write(self, draft: Draft) -> Written: ...


@dataclass(frozen=True)
class Named:
    """The precisions that the user named."""

    precisions: Sequence[Precision]
    sample: Sample
    calibrate_int8: bool

    @property
    def _calibrated(self) -> list[Precision]:
        return [name for name in _CALIBRATED if name in self.precisions and (name != "int8" or self.calibrate_int8)]

    def inputs(self) -> object:
        return [*self.precisions, *([self._calibrated, self.sample.sha256()] if self._calibrated else [])]

    def write(self, draft: Draft) -> Written:
        calibration, record = self._calibration(draft)
        variants = []
        for precision in self.precisions:
            draft.progress.note(f"Writing {precision} weights and graphs for the {draft.options.target} target")
            if calibration and precision in self._calibrated:
                variants.append(calibration.write(draft.folder, precision, calibration.usual_bits(precision)))
            else:
                variants.append(draft.checkpoint.write_variant(draft.folder, precision, draft.options))
        return Written(variants, calibration=record)

    def _calibration(self, draft: Draft) -> "tuple[Calibration, CalibrationRecord] | tuple[None, None]":
        if not self._calibrated:
            if self.calibrate_int8:
                draft.progress.warn(
                    f"--calibrate serves int8, int6 and int4, so it is idle for {', '.join(self.precisions)}."
                )
            return None, None
        if not draft.calibrated_precisions:
            raise InputError(
                "This architecture is traced by Optimum, and only graphs that tabship builds itself can be calibrated. "
                "Use --precision int8, without --calibrate."
            )
        if (smallest := self._calibrated[0]) not in draft.calibrated_precisions:
            raise InputError(
                f"This model's portable graph is one file, in which {smallest} would be as large as int8. "
                "Use --target web, or --precision int8."
            )
        own, builtin = self.sample.draw(draft.model, draft.progress)
        cases = own + builtin
        calibration = draft.calibrate(cases, bool(own))
        recipes = {name: calibration.usual_bits(name) for name in self._calibrated}
        bits = {name: calibration.bits(name, mean) for name, mean in recipes.items() if name in NARROW_PRECISIONS}
        used, inherited = cases[: calibration.cases], calibration.inherited(recipes)
        return calibration, recorded(used, own, calibration.tokens, bits, inherited)
