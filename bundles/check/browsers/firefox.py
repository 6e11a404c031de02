"""An installed Firefox, through WebDriver BiDi, which it speaks with no driver."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from tabship.bundles.check.browsers import webdriver
from tabship.bundles.check.browsers.programs import Program, running
from tabship.bundles.check.browsers.webdriver import Refusal, WebDriverBrowser
from tabship.bundles.serving.reach import LOOPBACK, Reach, closed_port
from tabship.core.errors import InputError
from tabship.settings.browser import LaunchSettings

PROGRAM = Program(
    "Firefox",
    "TABSHIP_FIREFOX",
    ("firefox", "firefox-esr"),
    on_macos=["Firefox.app/Contents/MacOS/firefox"],
    on_windows=["Mozilla Firefox/firefox.exe"],
)
WITHOUT_ADAPTER = "On Linux, install mesa-vulkan-drivers, which gives it WebGPU in software."
_REMEDY = f"A snap cannot read its profile, so install another build, and name it in {PROGRAM.variable}."
_PREFERENCES = {
    # The only way to read a worker's console.
    "devtools.console.stdout.content": True,
    # It is off on Linux, and Mesa's software driver is on the list.
    "dom.webgpu.enabled": True,
    "gfx.webgpu.ignore-blocklist": True,
    # These would go round the proxy.
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.proxy.allow_hijacking_localhost": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,
}
_SHA256_OID = "OID.2.16.840.1.101.3.4.2.1"


def find_program() -> str:
    if found := PROGRAM.chosen() or PROGRAM.installed():
        return found
    raise InputError(f"No Firefox was found. Install it (firefox-esr on Debian), or set {PROGRAM.variable} to it.")


def launch(settings: LaunchSettings, needs_gpu: bool, reach: Reach) -> AbstractContextManager[WebDriverBrowser]:
    return webdriver.launch("firefox", _session, _REMEDY, needs_gpu, reach)


class _Session:
    def __init__(self, connection: ClientConnection, pid: int) -> None:
        self._connection, self.pid = connection, pid
        self._storage = self._tab = ""
        begun = self._send("session.new", webdriver.START_TIMEOUT_S, capabilities={})
        self.version: str = begun["capabilities"]["browserVersion"]

    def open_tab(self, seconds: float) -> None:
        self._storage = self._send("browser.createUserContext", seconds)["userContext"]
        self._tab = self._send("browsingContext.create", seconds, type="tab", userContext=self._storage)["context"]

    def navigate(self, url: str, seconds: float) -> None:
        self._send("browsingContext.navigate", seconds, context=self._tab, url=url, wait="interactive")

    def execute(self, expression: str, seconds: float) -> str | None:
        script = {"expression": expression, "target": {"context": self._tab}, "awaitPromise": True}
        try:
            reply = self._send("script.evaluate", seconds, **script)
        except Refusal as refusal:
            if "destroyed before query" in str(refusal) or "no longer exist" in str(refusal):
                return None
            raise
        if reply["type"] == "exception":
            raise Refusal({"error": reply["exceptionDetails"]["text"]})
        return str(reply["result"]["value"])

    def close_tab(self, seconds: float) -> None:
        self._send("browser.removeUserContext", seconds, userContext=self._storage)

    def _send(self, method: str, seconds: float, **parameters: Any) -> Any:
        try:
            self._connection.send(json.dumps({"id": 0, "method": method, "params": parameters}))
            reply = json.loads(self._connection.recv(seconds))
        except WebSocketException as error:
            raise ConnectionResetError("it closed its connection") from error
        if reply["type"] == "error":
            raise Refusal(reply)
        return reply["result"]


@contextmanager
def _session(profile: Path, reach: Reach) -> Iterator[_Session]:
    command = [find_program(), "--headless", "--no-remote", "--remote-debugging-port=0", "--profile", str(profile)]
    environment = os.environ | {"HOME": str(profile), "MOZ_CRASHREPORTER_DISABLE": "1"}

    def connection() -> ClientConnection:
        port = json.loads((profile / "WebDriverBiDiServer.json").read_bytes())["ws_port"]
        address, seconds = f"ws://{LOOPBACK}:{port}/session", webdriver.START_TIMEOUT_S
        return connect(address, proxy=None, max_size=None, ping_interval=None, open_timeout=seconds, close_timeout=0)

    with closed_port() as proxy_port:
        _write_profile(profile, reach, proxy_port)
        with (
            running(command, webdriver.log_in(profile), env=environment) as process,
            webdriver.once_started(process, connection) as connected,
        ):
            yield _Session(connected, process.pid)


def _write_profile(profile: Path, reach: Reach, proxy_port: int) -> None:
    proxy = {"type": 1, "no_proxies_on": ",".join(reach.addresses)}
    for scheme in ("http", "ssl"):
        proxy |= {scheme: LOOPBACK, f"{scheme}_port": proxy_port}
    preferences = _PREFERENCES | {f"network.proxy.{name}": value for name, value in proxy.items()}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines), encoding="utf-8")
    # Firefox has authorities of its own, so it is given these servers' own certificates.
    overrides = (
        f"{server}:\t{_SHA256_OID}\t{hashlib.sha256(certificate).digest().hex(':').upper()}\t\n"
        for certificate, server in reach.certificates
    )
    (profile / "cert_override.txt").write_text("".join(overrides), encoding="utf-8")
