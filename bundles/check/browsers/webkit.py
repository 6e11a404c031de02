"""WebKitGTK, the engine of Safari as Linux packages it, through its own WebDriver server on a virtual display."""

import json
import os
import selectors
import shutil
import socket
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil

from tabship.bundles.check.browsers import webdriver
from tabship.bundles.check.browsers.programs import Program, running
from tabship.bundles.check.browsers.webdriver import Refusal, WebDriverBrowser
from tabship.bundles.serving.reach import LOOPBACK, Reach, closed_port
from tabship.core.errors import InputError
from tabship.settings.browser import LaunchSettings

PROGRAM = Program("WebKitWebDriver", "TABSHIP_WEBKIT", ["WebKitWebDriver"])
WITHOUT_ADAPTER = "WebKitGTK has no WebGPU. Gate Safari's on a device, with `check --outcomes`."
_REMEDY = "Install webkit2gtk-driver and xvfb again."
_DISPLAY_FLAGS = ("-nolisten", "tcp", "-screen", "0", "1280x720x24")
_LIFE_SIGN_S = 2
_NO_TIMEOUTS = {"script": 2**31 - 1, "pageLoad": 2**31 - 1}
# Its windows share one storage.
_CLEAR_STORAGE = """(async () => {
  if (!isSecureContext || origin === "null") return;
  for (const worker of await navigator.serviceWorker.getRegistrations()) await worker.unregister();
  for (const name of await caches.keys()) await caches.delete(name);
  for (const { name } of await indexedDB.databases()) indexedDB.deleteDatabase(name);
  localStorage.clear();
})()"""


def find_program() -> str:
    if sys.platform != "linux":
        raise InputError("tabship runs WebKit only on Linux. Gate Safari on a device, with `check --outcomes`.")
    driver = PROGRAM.chosen() or PROGRAM.installed()
    found = {"webkit2gtk-driver": driver, "xvfb": shutil.which("Xvfb")}
    if missing := " and ".join(package for package, program in found.items() if not program):
        raise InputError(f"WebKit cannot be run without {missing}. On Debian or Ubuntu, install that with apt-get.")
    return str(driver)


def launch(settings: LaunchSettings, needs_gpu: bool, reach: Reach) -> AbstractContextManager[WebDriverBrowser]:
    find_program()
    return webdriver.launch("webkit", _session, _REMEDY, needs_gpu, reach)


@contextmanager
def _display(folder: Path) -> Iterator[str]:
    """It has no headless mode."""
    with (folder / "display").open("wb") as number:
        command = ["Xvfb", "-displayfd", str(number.fileno()), *_DISPLAY_FLAGS]
        with running(command, webdriver.log_in(folder), pass_fds=[number.fileno()]) as server:
            yield f":{webdriver.once_started(server, lambda: int((folder / 'display').read_bytes()))}"


class _Session:
    def __init__(self, port: int, pid: int, capabilities: dict[str, Any]) -> None:
        self._port, self.pid, self._path = port, pid, "/session"
        begun = self._send("", webdriver.START_TIMEOUT_S, capabilities={"alwaysMatch": capabilities})
        self._path += f"/{begun['sessionId']}"
        self.version: str = begun["capabilities"]["browserVersion"]

    def open_tab(self, seconds: float) -> None:
        self._send("/window", seconds, handle=self._send("/window/new", seconds, type="tab")["handle"])

    def navigate(self, url: str, seconds: float) -> None:
        self._send("/url", seconds, url=url)

    def execute(self, expression: str, seconds: float) -> str | None:
        try:
            text: str | None = self._send("/execute/sync", seconds, script=f"return {expression};", args=[])
        except Refusal as refusal:
            if "unload" in str(refusal):
                return None
            raise
        return text

    def close_tab(self, seconds: float) -> None:
        self.execute(_CLEAR_STORAGE, seconds)
        self._send("/window", seconds, handle=self._send("/window", seconds, "DELETE")[0])

    def _send(self, route: str, seconds: float, method: str = "POST", **parameters: Any) -> Any:
        with closing(HTTPConnection(LOOPBACK, self._port, timeout=seconds)) as connection:
            connection.request(method, self._path + route, json.dumps(parameters))
            self._wait_for_reply(connection.sock, seconds)
            response = connection.getresponse()
            value = json.load(response)["value"]
        if response.status != HTTPStatus.OK:
            raise Refusal(value)
        return value

    def _wait_for_reply(self, connection: socket.socket, seconds: float) -> None:
        """The server never replies if its browser crashes while starting."""
        deadline = time.monotonic() + seconds
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            while not selector.select(min(seconds, _LIFE_SIGN_S)):
                if time.monotonic() > deadline:
                    raise TimeoutError("timed out")
                if not psutil.Process(self.pid).children():
                    raise ConnectionAbortedError("it crashed")


@contextmanager
def _session(folder: Path, reach: Reach) -> Iterator[_Session]:
    with _display(folder) as display, closed_port() as proxy_port:
        # The server cannot say which port it has picked, so one is picked for it.
        with closed_port() as port:
            command = [find_program(), f"--host={LOOPBACK}", f"--port={port}"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        environment |= {"HOME": str(folder), "DISPLAY": display, "GDK_BACKEND": "x11", "NO_AT_BRIDGE": "1"}
        with running(command, webdriver.log_in(folder), env=environment) as process:
            webdriver.once_started(process, lambda: socket.create_connection((LOOPBACK, port)).close())
            yield _Session(port, process.pid, _capabilities(folder, reach, proxy_port))


def _capabilities(folder: Path, reach: Reach, proxy_port: int) -> dict[str, Any]:
    closed, trusted = f"{LOOPBACK}:{proxy_port}", []
    for number, (certificate, server) in enumerate(reach.certificates):
        (file := folder / f"{number}.pem").write_text(ssl.DER_cert_to_PEM_cert(certificate), encoding="ascii")
        trusted.append({"host": server.host, "certificateFile": str(file)})
    proxy = {"proxyType": "manual", "httpProxy": closed, "sslProxy": closed, "noProxy": reach.addresses}
    return {"timeouts": _NO_TIMEOUTS, "proxy": proxy, "webkitgtk:browserOptions": {"certificates": trusted}}
