"""A local static server with the headers that a site wants."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO
from weakref import WeakSet

from tabship.bundles.serving.reach import LOOPBACK
from tabship.bundles.site.security_policy import ISOLATION_HEADERS, POLICY_HEADER, policy_of
from tabship.core.errors import InputError


def _public_file(root: Path, path: Path) -> Path | None:
    """The file that `path` stands for, unless it is missing, hidden, or outside `root` once links are followed."""
    try:
        file = (path / "index.html" if path.is_dir() else path).resolve(strict=True)
        hidden = any(part.startswith(".") for part in file.relative_to(root).parts)
    except (OSError, RuntimeError, ValueError):
        return None
    return file if file.is_file() and not hidden else None


class SiteHandler(SimpleHTTPRequestHandler):
    # Windows takes these from the registry, where they are often wrong.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012
    # A page has over a hundred modules, and a connection for each would cost more than sending it.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    _policy: str | None = None

    def send_head(self) -> BinaryIO | None:
        root = Path(self.directory).resolve()
        file = _public_file(root, Path(self.translate_path(self.path)))
        if file is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        # Any script may be a worker's. Pages that someone added to the folder keep their own rules.
        page = _public_file(root, root)
        if page and (file == page or file.suffix in (".js", ".mjs")):
            self._policy = policy_of(page.read_text(encoding="utf-8", errors="replace"))
        # Dates are to the second, so a file that was rewritten within one would pass for unchanged.
        del self.headers["If-Modified-Since"]
        return super().send_head()

    def end_headers(self) -> None:
        for name, value in {**ISOLATION_HEADERS, "cache-control": "no-cache"}.items():
            self.send_header(name, value)
        if self._policy:
            self.send_header(POLICY_HEADER, self._policy)
        self._policy = None
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab that closes in the middle of a download.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    """It stops answering when it is closed, on the connections that browsers keep open too."""

    def __init__(self, *arguments: Any) -> None:
        # On Windows it would take a port on which another program is listening.
        self.allow_reuse_address = sys.platform != "win32"
        self._connections: WeakSet[socket.socket] = WeakSet()
        super().__init__(*arguments)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def server_close(self) -> None:
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()


@contextmanager
def serving(folder: Path, port: int = 0, handler: type[SiteHandler] = SiteHandler) -> Iterator[str]:
    """Serve `folder` on the loopback interface, and yield its address. Port 0 picks a free one."""
    try:
        server = _Server((LOOPBACK, port), partial(handler, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port} ({error}). Choose another with --port.") from error
    with server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/"
        finally:
            server.shutdown()
