"""Running an app's own JavaScript without a browser, so that its rules and examples are written only once.

Playwright's package carries the JavaScript runtime, so there is nothing more to install. `apps/shared/headless/main.js`
is the other end: each side writes one JSON message a line, and the script asks this process for its model calls.
"""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import IO, Any

from tabship.bundles.apps.catalogue import APPS_FOLDER
from tabship.core.errors import InputError

Call = Callable[[list[list[str]]], list[dict[str, Any]]]
"""Serves a batch of one kind of request, given each one's arguments. A reply has a `result` or a `refusal`."""

_SCRIPT = APPS_FOLDER / "shared" / "headless" / "main.js"
_RUNTIME_VARIABLE = "PLAYWRIGHT_NODEJS_PATH"
_LAST_CHARACTERS_SHOWN = 1500


def run_headless(app: str, task: str, arguments: Mapping[str, Any], calls: Mapping[str, Call] | None = None) -> Any:
    """Give the result of one of the script's tasks. The app's refusal of its input is an `InputError`."""
    # Options meant for the user's own Node, such as a loader, would reach this one too.
    environment = {name: value for name, value in os.environ.items() if name != "NODE_OPTIONS"}
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        pipe = subprocess.PIPE
        command = [_runtime(), str(_SCRIPT)]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=environment) as process:
            assert process.stdin and process.stdout
            try:
                _send(process.stdin, {"app": app, "task": task, **arguments})
                for message in map(json.loads, process.stdout):
                    if "calls" not in message:
                        return _result_of(message)
                    _send(process.stdin, {"replies": _replies(calls or {}, message["calls"])})
            finally:
                process.kill()
                with suppress(OSError):
                    process.stdin.close()
        log.seek(0)
        raise RuntimeError(f"The {app} app stopped in `{task}`:\n{log.read()[-_LAST_CHARACTERS_SHOWN:]}")


def _runtime() -> str:
    carried = Path(str(files("playwright"))) / "driver"
    for candidate in (os.environ.get(_RUNTIME_VARIABLE), carried / "node", carried / "node.exe", "node"):
        if candidate and (found := shutil.which(candidate)):
            return found
    raise InputError(
        "This Playwright came without its JavaScript runtime, which bundling an app needs. Install Playwright again "
        f"with pip, or set {_RUNTIME_VARIABLE} to Node.js 22 or newer."
    )


def _send(pipe: IO[bytes], message: Mapping[str, Any]) -> None:
    with suppress(OSError):  # A broken pipe, which Windows calls an invalid argument. The log says why it stopped.
        pipe.write(json.dumps(message).encode() + b"\n")
        pipe.flush()


def _replies(calls: Mapping[str, Call], batch: list[list[str]]) -> list[dict[str, Any]]:
    kinds = groupby(batch, lambda call: call[0])
    return [reply for name, same in kinds for reply in calls[name]([arguments for _, *arguments in same])]


def _result_of(message: Mapping[str, Any]) -> Any:
    if "refusal" in message:
        raise InputError(message["refusal"])
    return message["result"]
