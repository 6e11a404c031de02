"""The settings that decide what a site holds beside its models."""

from pathlib import Path
from typing import Any

from tabship.settings.declaration import Settings, flag
from tabship.settings.kinds import CHECKPOINT, NAMES, PATH, PATHS, SWITCH, TEXT, Names, PathLike, Paths, as_list


def _app_files(help: str) -> Any:
    return flag(PATHS, f"{help} A file or a folder; repeatable. They are public.")


class AppSettings(Settings, panel="Apps"):
    app: Names = flag(
        NAMES,
        "Apps beside the playground, with commas: workflows, rag, decision-agent, memory, chat.",
        default="playground",
    )
    workflows: Paths = _app_files("Your workflows, for the workflows app.")
    documents: Paths = _app_files("Your documents, for the rag app.")
    agent_tools: Paths = _app_files("Your tools, for the decision-agent and chat apps.")
    memories: Paths = _app_files("Your starting facts, for the memory app.")
    embedder: PathLike | None = flag(
        CHECKPOINT, "The checkpoint or export that rag and memory search with. Default: all-MiniLM-L6-v2."
    )
    gateway: bool = flag(
        SWITCH, "Give the chat app web search, page reading and short links. Needs --host cloudflare.", default=False
    )

    def app_files(self) -> dict[str, list[Path]]:
        """Those that were given, by the option that an app's `app.json` names."""
        given = {name: getattr(self, name) for name, each in AppSettings.flags().items() if each.kind is PATHS}
        return {name.replace("_", "-"): [*map(Path, as_list(paths))] for name, paths in given.items() if paths}


class SiteSettings(AppSettings, panel="Site"):
    examples: PathLike | None = flag(PATH, "Cases to offer on the page, with PyTorch's answers. They are public.")
    title: str | None = flag(TEXT, "The page's title. Default: the models' names.")
    license: str | None = flag(TEXT, "The site's licence, and the model's if its checkpoint states none.")
    host: str = flag(TEXT, "huggingface, github-pages or cloudflare.", default="huggingface")
