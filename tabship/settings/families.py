"""The options of single families."""

from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import NAMES, PATH, PATH_OR_ADDRESS, Names, PathLike


class DecisionSettings(Settings, panel="Export"):
    laya_calibration: PathLike | None = flag(PATH, "A file from laya's save_calibration.")


class AgentSettings(Settings, panel="Export"):
    tools: PathLike | None = flag(
        PATH_OR_ADDRESS, "An agent's tools, as a path or hf:// address: meta.json, OpenAI functions or MCP."
    )
    ptr_args: Names | None = flag(NAMES, "The names of an agent's pointer rows, in order, with commas.")


class FamilySettings(DecisionSettings, AgentSettings):
    pass
