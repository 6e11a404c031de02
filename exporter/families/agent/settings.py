"""The settings that only an agent's export takes."""

from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import NAMES, PATH_OR_ADDRESS, Names, PathLike


class AgentSettings(Settings, panel="Export"):
    tools: PathLike | None = flag(
        PATH_OR_ADDRESS, "An agent's tools, as a file or hf:// address: meta.json, OpenAI or MCP."
    )
    ptr_args: Names | None = flag(NAMES, "The names of an agent's pointer rows, in order, with commas.")
