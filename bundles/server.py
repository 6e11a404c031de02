"""A local static server with the headers that a site wants."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from tabship.core.errors import InputError

# Cross-origin isolation, without which WASM gets one thread.
ISOLATION_HEADERS = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
    "cross-origin-resource-policy": "cross-origin",
}
_LOOPBACK = "127.0.0.1"


class SiteHandler(SimpleHTTPRequestHandler):
    # Windows takes these from the registry, where they are often wrong.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def send_head(self) -> BinaryIO | None:
        root = Path(self.directory).resolve()
        path = Path(self.translate_path(self.path)).resolve()
        if not path.is_relative_to(root) or any(part.startswith(".") for part in path.relative_to(root).parts):
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        # Dates are to the second, so a file that was rewritten within one would pass for unchanged.
        del self.headers["If-Modified-Since"]
        return super().send_head()

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def end_headers(self) -> None:
        for name, value in {**ISOLATION_HEADERS, "cache-control": "no-cache"}.items():
            self.send_header(name, value)
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # A tab that closes in the middle of a download.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(folder: Path, port: int = 0, handler: type[SiteHandler] = SiteHandler) -> Iterator[str]:
    """Serve `folder` on the loopback interface, and yield its address. Port 0 picks a free one."""
    try:
        server = ThreadingHTTPServer((_LOOPBACK, port), partial(handler, directory=str(folder)))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port} ({error}). Choose another with --port.") from error
    with server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.server_port}/"
        finally:
            server.shutdown()
