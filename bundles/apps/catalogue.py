"""The apps that come with tabship. Each declares itself in `web_template/apps/<name>/app.json`."""

from importlib.resources import files
from pathlib import Path

from pydantic import BaseModel

from tabship.bundles.site.index import Walk
from tabship.core.files import read_json

APPS_FOLDER = Path(str(files("tabship.web_template"))) / "apps"
PLAYGROUND = "playground"
_DECLARATION_NAME = "app.json"


class App(BaseModel):
    name: str
    title: str
    summary: str
    families: list[str]
    """It runs the site's first model of each. The first family's is the one that the page's menus are about."""
    folders: list[str] = []
    """Its neighbours that it imports from, besides `shared`."""
    vendor: list[str] = []
    option: str | None = None
    """The flag that brings it the user's files."""
    gateway: bool = False
    """Whether it has a use for one."""
    walk: Walk

    @property
    def decides(self) -> bool:
        """Only a decision model's app has recordings and an evaluation view."""
        return self.families[0] == "decision"

    @property
    def libraries(self) -> list[str]:
        # The evaluation view draws charts.
        return [*self.vendor, *(["chart"] if self.decides else [])]

    @classmethod
    def named(cls, name: str) -> "App":
        return cls(name=name, **read_json(APPS_FOLDER / name / _DECLARATION_NAME))


def app_names() -> list[str]:
    """What `--app` takes. Every site has the playground, which shows the proof and is what the gate drives."""
    return [PLAYGROUND, *sorted(path.parent.name for path in APPS_FOLDER.glob(f"*/{_DECLARATION_NAME}"))]
