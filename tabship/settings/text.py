"""The settings of the families that read text through an encoder."""

from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import COUNT, NAMES, Names


class VocabularySettings(Settings, panel="Export"):
    scripts: Names | None = flag(NAMES, "Keep only the tokens of these Unicode scripts, such as latin,greek.")


class TextSettings(VocabularySettings, panel="Export"):
    max_length: int | None = flag(COUNT, "The most tokens of a text model's input. Default: the checkpoint's own.")
