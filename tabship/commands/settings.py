"""Each command's settings: its own, and the groups that it shares. Importing this brings in no heavy library."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tabship.exporter.families.agent.settings import AgentSettings
from tabship.exporter.families.decision.settings import DecisionSettings
from tabship.settings.browser import BrowserGateSettings, LaunchSettings, PageSettings, PathSettings
from tabship.settings.cases import CaseSettings, ColumnSettings
from tabship.settings.config_file import CONFIG_NAME, read_settings
from tabship.settings.declaration import Reported, Settings, flag, required
from tabship.settings.export import RecipeSettings, VariantSettings
from tabship.settings.kinds import CHECKPOINT, COUNT, NAMES, NUMBER, PATH, PATHS, SWITCH, TEXT, Names, PathLike, Paths
from tabship.settings.limits import LimitSettings
from tabship.settings.reports import ExplainSettings, FallSettings, FormatSettings, ReportSettings
from tabship.settings.site import SiteSettings
from tabship.settings.text import TextSettings

_SOURCE = "A folder, a .pt file, a Hub id, demo:decision or demo:agent."
_SITE = "A site's folder or address."


class FamilySettings(DecisionSettings, TextSettings, AgentSettings):
    pass


class Exporting(RecipeSettings, FamilySettings, CaseSettings, LimitSettings, Reported):
    source: PathLike = required(CHECKPOINT, _SOURCE, kw_only=False, argument=True)
    out: PathLike = required(PATH, "The folder to write.", kw_only=False)


class Bundling(SiteSettings, ColumnSettings, Reported):
    pass


class MovedSource(Settings):
    source: PathLike | None = flag(CHECKPOINT, "The export's checkpoint, if it has moved.")


class BuildSettings(Exporting, Bundling, BrowserGateSettings, ReportSettings, ExplainSettings):
    work: PathLike | None = flag(PATH, "Keeps the export and reports. Default: .tabship/OUT.")


def read_config(path: PathLike = CONFIG_NAME) -> dict[str, Any]:
    """The keywords for `tabship.build` that a settings file holds."""
    return read_settings(Path(path), BuildSettings.flags())


class ExportSettings(Exporting):
    reuse: bool = False
    """For Python callers: keep an export that is there already, if it was made from the same inputs."""


class ParitySettings(MovedSource, CaseSettings, LimitSettings, ReportSettings, ExplainSettings, Reported):
    folder: PathLike = required(PATH, "An export folder.", kw_only=False, argument=True)


class BundleSettings(MovedSource, Bundling):
    folders: Paths = required(PATHS, "One export folder or several.", kw_only=False, argument=True)
    out: PathLike = required(PATH, "The folder to write.", kw_only=False)


class CheckSettings(BrowserGateSettings, ReportSettings, Reported):
    site: PathLike = required(TEXT, _SITE, kw_only=False, argument=True)
    reference: PathLike | None = flag(PATH, "An export folder, to use its private cases.")
    outcomes: PathLike | None = flag(PATH, "Judge what the page saved on another device, and open no browser.")


class CompareSettings(ColumnSettings, FormatSettings, FallSettings, Reported):
    old: PathLike = required(PATH, "The earlier release: an export folder or a site.", kw_only=False, argument=True)
    new: PathLike = required(PATH, "The one that would replace it.", kw_only=False, argument=True)
    cases: PathLike = required(PATH, "The cases (JSON, CSV, Parquet, xlsx or text).", kw_only=False)
    precision: str | None = flag(TEXT, "The variant of both. Default: each one's first.")
    model: str | None = flag(TEXT, "Which of a site's models. Default: the first.")
    threshold: float | None = flag(NUMBER, "Count the decisions whose confidence crosses this. It fails nothing.")
    min_accuracy: float | None = flag(NUMBER, "Share of the labels that NEW must answer rightly, from 0 to 1.")

    @cached_property
    def limits(self) -> LimitSettings:
        return LimitSettings(threshold=self.threshold, min_accuracy=self.min_accuracy)


def _switch(help: str) -> Any:
    return flag(SWITCH, help, default=False)


class PublishSettings(BrowserGateSettings, Reported):
    site: PathLike = required(PATH, "A site's folder.", kw_only=False, argument=True)
    space: str = required(TEXT, "The static Space to create or update, as OWNER/NAME.", kw_only=False)
    model_repo: str | None = flag(TEXT, "A public model repository for the weights, as OWNER/NAME.")
    private: bool = _switch("The Space and its page must be private.")
    dry_run: bool = _switch("List what would change, and write nothing.")
    verify: bool = _switch("Run `check` on the Space once it is served.")
    force: bool = _switch("Publish without passed gates, and over files that others wrote.")
    wait: float = flag(NUMBER, "Seconds that --verify waits for the Space to be served.", default=300)


class PredictSettings(ColumnSettings, PageSettings, Reported):
    folder: PathLike = required(PATH, "An export folder or a site.", kw_only=False, argument=True)
    cases: PathLike | Sequence[Any] = required(PATH, "The cases (JSON, CSV, Parquet, xlsx or text).", kw_only=False)
    precision: str | None = flag(TEXT, "The variant to run. Default: the first.")
    backend: str = flag(TEXT, "cpu, or for a site, wasm or webgpu.", default="cpu")
    model: str | None = flag(TEXT, "Which of a site's models. Default: the first.")


class ServeSettings(Settings):
    site: PathLike = required(PATH, "A site's folder.", kw_only=False, argument=True)
    port: int = flag(COUNT, "0 picks a free one.", default=8000)


class BenchSettings(PathSettings, Reported):
    site: PathLike = required(TEXT, _SITE, kw_only=False, argument=True)
    precision: Names | None = flag(NAMES, "The variants to time, with commas. Default: all.")
    model: str | None = flag(TEXT, "Which of the site's models. Default: all.")
    example: str | None = flag(TEXT, "Which of its examples to answer. Default: the first.")
    calls: int = flag(COUNT, "Calls to time on each path, after the first.", default=30)
    budget: float = flag(NUMBER, "Seconds for those calls, beyond --timeout. Three are always made.", default=20)


class InspectSettings(VariantSettings, FamilySettings, Reported):
    path: PathLike = required(TEXT, f"{_SOURCE} Or an export, or a site.", kw_only=False, argument=True)


class DoctorSettings(LaunchSettings):
    pass
