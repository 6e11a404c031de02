"""A loopback server that routes requests to named steps, any of which can be told to fail."""

import json
import re
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Refusal(Exception):
    def __init__(self, status, message="Refused", headers=(), **body):
        self.reply = status, {"error": message, **body}, {"x-error-message": message, **dict(headers)}


class Server(BaseHTTPRequestHandler):
    """`routes` maps a step to its methods and path. The method of that name returns a status, a body and headers."""

    def handle(self):
        with suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def do_GET(self):
        path, length = unquote(urlsplit(self.path).path), int(self.headers.get("content-length", 0))
        matches = ((step, re.fullmatch(route, f"{self.command} {path}")) for step, route in self.routes.items())
        step, match = next(((step, match) for step, match in matches if match), (None, None))
        self.hub.requests.append((self.name, step, path, self.headers))
        fault = self.hub.faults[step].pop(0) if self.hub.faults[step] else None
        self.body = self.rfile.read(length // 2 if fault in ("drop", "stall") else length)
        if fault == "stall":
            self.hub.closing.wait()
        if fault in ("drop", "stall") or len(self.body) < length:
            return
        try:
            if callable(fault):
                fault()
            elif fault or not match:
                raise Refusal(*fault) if isinstance(fault, tuple) else Refusal(fault or 404)
            status, body, headers = getattr(self, step)(**match.groupdict())
        except Refusal as refusal:
            status, body, headers = refusal.reply
        self.send(status, body if isinstance(body, bytes) else json.dumps(body).encode(), headers)

    do_HEAD = do_POST = do_PUT = do_OPTIONS = do_GET

    def send(self, status, body, headers):
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Listener(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def listening(handler, certificate=None):
    """Yields the origin. With a trustme certificate, it speaks HTTPS."""
    with _Listener(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.005}, daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
