"""An app with the user's files read, checked and merged into its content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabship.bundles.apps.catalogue import App
from tabship.bundles.apps.headless import run_headless
from tabship.bundles.apps.user_files import read_user_files, warnings_of_unread_files
from tabship.bundles.site.libraries import VENDOR_FOLDER
from tabship.core.errors import InputError

# Nothing that could end a source in a Content-Security-Policy, or stand for many hosts.
_ORIGIN = re.compile(r"https?://(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*)(?::\d{1,5})?")


@dataclass(frozen=True)
class PreparedApp:
    app: App
    content: Any
    hosts: list[str]
    """The origins that its page, and no other, may reach."""
    warnings: list[str]
    gateway: bool = False


def prepare(app: App, paths: Sequence[Path], gateway: bool = False) -> PreparedApp:
    if not all((VENDOR_FOLDER / f"{library}.js").is_file() for library in app.libraries):
        raise InputError(f"The apps' libraries are missing from {VENDOR_FOLDER}. Install tabship again with pip.")
    flag = f"--{app.option}"
    files = read_user_files(flag, paths)
    try:
        prepared = run_headless(app.name, "prepare", {"files": files, "gateway": gateway})
    except InputError as error:
        raise InputError(f"{flag}: {error}" if paths else str(error)) from error
    hosts = list(dict.fromkeys(prepared.get("hosts") or []))
    for host in hosts:
        if not _ORIGIN.fullmatch(host):
            raise InputError(f"{flag}: a page cannot be allowed to reach {host!r}. Name one host, as in https://a.org.")
    warnings = [*warnings_of_unread_files(paths), *prepared.get("warnings", [])]
    return PreparedApp(app, prepared["content"], hosts, [f"{flag}: {text}" for text in warnings], gateway)
