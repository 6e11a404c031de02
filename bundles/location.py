"""A site given as a folder or as an address."""

import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from tabship.bundles.server import serving
from tabship.bundles.site import SITE_NAME, Site, open_site
from tabship.core.errors import InputError, first_line
from tabship.core.files import parse_json
from tabship.core.version import __version__

_FETCH_TIMEOUT_S = 60


@dataclass(frozen=True)
class OpenSite:
    site: Site
    url: str
    folder: Path
    """Holds the site, or for a remote one, the files fetched so far."""
    is_local: bool
    chromium_flags: list[str] = field(default_factory=list)
    """What Chromium needs, beside any other flags, to reach the site as tabship did. Empty for a folder."""

    def file(self, name: str) -> Path:
        if not self.is_local:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(_fetch(urljoin(self.url, quote(name))))
        return self.folder / name


def _fetch(url: str) -> bytes:
    # Some hosts turn away urllib's own name, and a cache on the way must not answer for the site.
    headers = {"user-agent": f"tabship/{__version__}", "cache-control": "no-cache"}
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=_FETCH_TIMEOUT_S) as response:
            return bytes(response.read())
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"{url} could not be fetched ({first_line(error)}). Give the site's own address.") from error


@contextmanager
def open_location(location: str | Path) -> Iterator[OpenSite]:
    """A folder is served for as long as the block lasts."""
    with ExitStack() as stack:
        address = urlsplit(str(location))
        if address.scheme in ("http", "https"):
            path = address.path.removesuffix("index.html").rstrip("/") + "/"
            url = address._replace(path=path, query="", fragment="").geturl()
            origin = urljoin(url, SITE_NAME)
            site = Site.parse(parse_json(_fetch(origin).decode(errors="replace"), origin), origin)
            yield OpenSite(site, url, Path(stack.enter_context(tempfile.TemporaryDirectory())), is_local=False)
        else:
            folder = Path(location)
            yield OpenSite(open_site(folder), stack.enter_context(serving(folder)), folder, is_local=True)
