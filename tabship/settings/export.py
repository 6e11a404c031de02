"""The settings that decide what an export holds."""

from functools import cached_property
from pathlib import Path
from typing import Final, Literal, get_args

from tabship.core.errors import InputError
from tabship.core.files import require_file
from tabship.core.names import Precision, Target
from tabship.settings.declaration import Settings, choose, choose_many, flag
from tabship.settings.kinds import BUILTIN, CALIBRATION, NAMES, SWITCH, TEXT, UNCALIBRATED, Names, PathLike

AUTO: Final = "auto"


class VariantSettings(Settings, panel="Export"):
    precision: Names | None = flag(
        NAMES,
        "fp32, fp16, int8, int6 or int4; several with commas. auto finds the smallest that meets the limits. "
        "Default: int8, or fp16 for an agent.",
    )
    target: str | None = flag(
        TEXT, "web, the default, is tuned for the browser; portable uses standard operators only."
    )
    revision: str | None = flag(TEXT, "A branch, tag or commit of the Hub repository.")
    subfolder: str | None = flag(TEXT, "The checkpoint's folder within SOURCE.")

    @cached_property
    def chosen_target(self) -> Target:
        targets: tuple[Target, ...] = get_args(Target)
        return choose("--target", "web" if self.target is None else self.target, targets)

    @cached_property
    def precisions(self) -> list[Precision] | Literal["auto"]:
        """Empty leaves the choice to the family."""
        if self.precision is None:
            return []
        names = choose_many("--precision", self.precision, (*get_args(Precision), AUTO))
        if AUTO in names and len(names) > 1:
            raise InputError("--precision auto picks one variant itself. Give it alone, or name the precisions.")
        return AUTO if AUTO in names else choose_many("--precision", names, get_args(Precision))


class RecipeSettings(VariantSettings, panel="Export"):
    fp16_compute: bool | None = flag(
        SWITCH, "Write graphs that compute in fp16, for onnxruntime. Default: where the kernels cannot run the model."
    )
    calibrate: PathLike | bool | None = flag(
        CALIBRATION,
        "Round int8, int6 and int4 weights to suit these cases. Alone: built-in ones, which a chat model gets unless "
        "this is `none`.",
    )
    keep_rounding: bool = flag(
        SWITCH, "Calibrate a retrain's frozen layers as in the export that it replaces, so visitors keep them.", True
    )

    @cached_property
    def calibration_file(self) -> Path | None:
        """None for the built-in cases."""
        if self.calibrate is None or isinstance(self.calibrate, bool) or self.calibrate in (BUILTIN, UNCALIBRATED):
            return None
        return require_file(Path(self.calibrate))
