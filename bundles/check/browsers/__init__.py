"""The browsers that a site can be checked in. Each is a module with the two functions of `Launcher`."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Protocol

from tabship.bundles.check.browsers import chromium
from tabship.bundles.check.browsers.interface import Browser
from tabship.core.names import BrowserName
from tabship.settings.browser import LaunchSettings


class Launcher(Protocol):
    def find_program(self) -> str:
        """Raises `InputError` with a remedy if it is not installed."""

    def launch(
        self, settings: LaunchSettings, needs_gpu: bool, certificates: Iterable[bytes] = ()
    ) -> AbstractContextManager[Browser]:
        """`certificates` are those of a remote site that tabship has verified, which the browser must trust too."""


BROWSERS: dict[BrowserName, Launcher] = {"chromium": chromium}
