"""The browsers that a site can be checked in. Each is a module that fits `Launcher`."""

from contextlib import AbstractContextManager
from typing import Protocol

from tabship.bundles.check.browsers import chromium, firefox, webkit
from tabship.bundles.check.browsers.interface import Browser
from tabship.bundles.serving.reach import Reach
from tabship.core.names import BrowserName
from tabship.settings.browser import LaunchSettings


class Launcher(Protocol):
    WITHOUT_ADAPTER: str
    """What to do if it has no WebGPU."""

    def find_program(self) -> str:
        """Raises `InputError` with a remedy if it is not installed."""

    def launch(self, settings: LaunchSettings, needs_gpu: bool, reach: Reach) -> AbstractContextManager[Browser]: ...


BROWSERS: dict[BrowserName, Launcher] = {"chromium": chromium, "firefox": firefox, "webkit": webkit}
