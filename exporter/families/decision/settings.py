"""The settings that only a decision model's export takes."""

from tabship.settings.declaration import flag
from tabship.settings.kinds import PATH, PathLike
from tabship.settings.text import VocabularySettings


class DecisionSettings(VocabularySettings, panel="Export"):
    laya_calibration: PathLike | None = flag(PATH, "A file from laya's save_calibration.")
