"""A site given as a folder or as an address."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

from tabship.bundles.serving.fetching import Fetcher, FetchFailed
from tabship.bundles.serving.reach import Reach
from tabship.bundles.serving.server import serving
from tabship.bundles.site.index import SITE_NAME, Site, open_site
from tabship.core.errors import InputError
from tabship.core.files import parse_json
from tabship.core.held_files import scratch_folder


@dataclass(frozen=True)
class OpenSite:
    site: Site
    url: str
    folder: Path
    """Holds the site, or for a remote one, the files fetched so far."""
    is_local: bool
    fetcher: Fetcher = field(default_factory=Fetcher)

    @property
    def reach(self) -> Reach:
        return self.fetcher.reach.including(self.url)

    def file(self, name: str) -> Path:
        if not self.is_local:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(_fetch(self.fetcher, urljoin(self.url, quote(name))))
        return self.folder / name


def _fetch(fetcher: Fetcher, url: str) -> bytes:
    try:
        return fetcher.read(url)
    except FetchFailed as error:
        raise InputError(f"{error}. Give the site's own address.") from error


def _with_hosts_met(opened: OpenSite) -> OpenSite:
    """Large files may lie on other hosts, or be redirected there. A bad certificate on any of them ends it here."""
    site = opened.site
    stored = [runtime.binary for runtime in site.runtimes.values()]
    stored += [file for model in site.models for file in model.files.values()]
    parts = (part for file in stored for part in file.parts if part.url or not opened.is_local)
    urls = {urljoin(opened.url, part.url or quote(part.path)) for part in parts}
    opened.fetcher.visit(sorted(url for url in urls if url.startswith(("http://", "https://"))))
    return opened


@contextmanager
def open_location(location: str | Path) -> Iterator[OpenSite]:
    """A folder is served for as long as the block lasts."""
    with ExitStack() as stack:
        address = urlsplit(str(location))
        if address.scheme in ("http", "https"):
            path = address.path.removesuffix("index.html").rstrip("/") + "/"
            url = address._replace(path=path, query="", fragment="").geturl()
            origin, fetcher = urljoin(url, SITE_NAME), Fetcher()
            folder = stack.enter_context(scratch_folder())
            site = Site.parse(parse_json(_fetch(fetcher, origin).decode(errors="replace"), origin), origin)
            yield _with_hosts_met(OpenSite(site, url, folder, is_local=False, fetcher=fetcher))
        else:
            folder = Path(location)
            yield _with_hosts_met(
                OpenSite(open_site(folder), stack.enter_context(serving(folder)), folder, is_local=True)
            )
