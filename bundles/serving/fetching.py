"""Reading a served site as a visitor does: with no token, and past any cache."""

import ssl
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from http.client import HTTPException, HTTPResponse, HTTPSConnection

from tabship.bundles.serving.certificates import distrust, trusting_context
from tabship.bundles.serving.reach import Reach, Server
from tabship.core.errors import InputError, first_line
from tabship.core.version import __version__

_TIMEOUT_S = 60
_VISITS_AT_ONCE = 8
# Some hosts turn away urllib's own name, and a cache on the way must not answer for the site.
_HEADERS = {"user-agent": f"tabship/{__version__}", "cache-control": "no-cache"}


class FetchFailed(Exception):
    """A failure that may pass. A bad certificate will not, and raises InputError."""


class _Https(urllib.request.HTTPSHandler):
    """It notes every server that is asked, over HTTP too, and each certificate that it verifies."""

    def __init__(self, reach: Reach) -> None:
        # Not the parent's, which would load Python's own authorities.
        urllib.request.AbstractHTTPHandler.__init__(self)
        self._reach = reach

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return trusting_context()

    def default_open(self, request: urllib.request.Request) -> None:
        self._reach.servers.add(Server.of(request.full_url))

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        verified, server = self._reach.certificates, Server.of(request.full_url)

        class Connection(HTTPSConnection):
            def connect(self) -> None:
                super().connect()
                verified.add((self.sock.getpeercert(binary_form=True) or b"", server))

        try:
            return self.do_open(Connection, request, context=self._trust)
        except OSError as error:
            if fault := distrust(error):
                # Without the query, which after a redirect may hold a signature.
                raise InputError(f"The host of {request.full_url.partition('?')[0]} {fault}") from error
            raise


class Fetcher:
    def __init__(self) -> None:
        self.reach = Reach()
        """The servers met so far, redirects included."""
        self._opener = urllib.request.build_opener(_Https(self.reach))

    def read(self, url: str) -> bytes:
        return self._get(url, {}, None)

    def visit(self, urls: list[str]) -> None:
        """Meet the servers behind these files, and download none. A missing file is for the page to report."""

        def visit(url: str) -> None:
            with suppress(FetchFailed):
                self._get(url, {"range": "bytes=0-0"}, 1)

        with ThreadPoolExecutor(_VISITS_AT_ONCE) as pool:
            list(pool.map(visit, urls))

    def _get(self, url: str, headers: dict[str, str], max_bytes: int | None) -> bytes:
        try:
            request = urllib.request.Request(url, headers=_HEADERS | headers)
            with self._opener.open(request, timeout=_TIMEOUT_S) as response:
                return bytes(response.read(max_bytes))
        except (OSError, HTTPException, ValueError) as error:
            raise FetchFailed(f"{url} could not be fetched ({first_line(error)})") from error
