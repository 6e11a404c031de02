"""The settings that only a decision model's export takes."""

from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import PATH, PathLike


class DecisionSettings(Settings, panel="Export"):
    laya_calibration: PathLike | None = flag(PATH, "A file from laya's save_calibration.")
