"""A site's own page, with one model loaded as a visitor would load it."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode, urljoin

from playwright.sync_api import Error, Page

from tabship.bundles.check.browsers.chromium import UNOPTIMIZED_WASM_FLAG, BrowserProcess, Chromium, Unresponsive
from tabship.bundles.site.assemble import page_input
from tabship.core.errors import first_line
from tabship.core.outcomes import Case, Outcome
from tabship.parity.verdicts.verdict import Run

_CALLS = files("tabship.bundles.check") / "calls"
# Of a reply, for the time limit. With packed weights on WASM, a token can take a second.
_TOKENS_PER_STEP = 64
# The site's policy forbids a module from elsewhere, so each is sent as the body of a function.
_CONNECT = """async () => {{
  const {{ parseJson }} = await import(new URL("lib/tabship.js", location.href).href);
  const chatResult = (() => {{ {chat}; return publicResult; }})();
  {call};
  return connect(window.tabship.model, parseJson, chatResult);
}}"""
# onnxruntime's verbose log: a heading for each provider, then a line for each of its nodes.
_PLACEMENT_HEADING = re.compile(r"placed on \[(\w+)\]\. Number of nodes: (\d+)")
_PLACED_NODE = re.compile(r"VerifyEachNodeIsAssignedToAnEp\]\s+(\w+ \(.*\))")


class PageFailure(Exception):
    """The page gave an error, crashed or ran out of time."""


class LoadedPage:
    def __init__(self, process: BrowserProcess, url: str, timeout_s: float) -> None:
        self.process = process
        self._timeout_s = timeout_s
        self._log: list[str] = []
        with self._step():
            self._page = page = process.browser.new_page()
            page.set_default_timeout(0)
            page.on("console", lambda message: self._log.append(message.text))
            page.goto(url)
            _wait_for_state(page, "idle")
            page.click("#load")
            _wait_for_state(page, "ready")
            self.info: dict[str, Any] = page.evaluate("window.tabship.model.info")
            scripts = {name: (_CALLS / f"{name}.js").read_text(encoding="utf-8") for name in ("call", "chat")}
            bodies = {name: re.sub("^export ", "", script, flags=re.MULTILINE) for name, script in scripts.items()}
            self._calls = page.evaluate_handle(_CONNECT.format(**bodies))

    def _step(self, count: int = 1) -> AbstractContextManager[None]:
        return self.process.deadline(count * self._timeout_s)

    def meta(self) -> dict[str, Any]:
        with self._step():
            return dict(json.loads(self._page.evaluate("JSON.stringify(window.tabship.model.meta)")))

    def answer(self, case: Case) -> Outcome:
        return self.answer_in_full(case, with_public=False)[0]

    def answer_in_full(self, case: Case, with_public: bool = True) -> tuple[Outcome, list[Any]]:
        """The trace, and what the methods that an app calls give for the same case."""
        asked = page_input(case).model_dump() | {"script": case.script, "withPublic": with_public}
        found = self._call("answer", asked, steps=max(1, math.ceil(len(case.script or ()) / _TOKENS_PER_STEP)))
        return Outcome.model_validate(found["outcome"]), found["results"]

    def has_token_ids(self) -> bool:
        with self._step():
            return bool(self._page.evaluate("'tokenIds' in window.tabship.model"))

    def token_ids(self, cases: list[Case]) -> list[list[list[int]]]:
        return list(self._call("tokenIds", [page_input(case).model_dump() for case in cases]))

    def _call(self, name: str, argument: object, steps: int = 1) -> Any:
        with self._step(steps):
            return json.loads(
                self._calls.evaluate(f"(calls, text) => calls.{name}(JSON.parse(text))", json.dumps(argument))
            )

    def press_run(self) -> None:
        """Prove that the page itself, and not only its library, gives an answer."""
        with self._step():
            self._page.click("#run")
            self._page.wait_for_selector("#answers[data-source=live], #run-error:not(:empty)", state="attached")
            if message := self._page.text_content("#run-error"):
                raise PageFailure(f"the page's Run button gave an error: {message}")

    def cpu_nodes(self) -> list[str] | None:
        """None if the runtime's log does not say. A node whose line cannot be read still counts."""
        provider, count, nodes = None, 0, []
        for line in self._log:
            if heading := _PLACEMENT_HEADING.search(line):
                provider = heading[1]
                if provider == "CPUExecutionProvider" and "All nodes" in line:
                    return [f"all {heading[2]} nodes"]
                count += int(heading[2]) * (provider == "CPUExecutionProvider")
            elif provider == "CPUExecutionProvider" and (node := _PLACED_NODE.search(line)):
                nodes.append(node[1])
        return [*nodes, *["unnamed"] * (count - len(nodes))] if provider else None


@contextmanager
def open_page(chromium: Chromium, url: str, wanted: Run, timeout_s: float) -> Iterator[LoadedPage]:
    """Load exactly the graph and backend of `wanted`. No step may take longer than `timeout_s`."""
    choice = wanted.model_dump(include={"model", "backend", "variant", "compute", "weights"})
    switches = {name: 1 for name, on in {"cut": wanted.cut, "placement": wanted.backend == "webgpu"}.items() if on}
    if wanted.backend == "webgpu" and chromium.adapter and chromium.adapter.software:
        chromium = replace(chromium, flags=[UNOPTIMIZED_WASM_FLAG, *chromium.flags])
    with chromium.start() as process:
        try:
            loaded = LoadedPage(process, urljoin(url, f"index.html?{urlencode(choice | switches)}"), timeout_s)
            # An older site's library says nothing of weights, which the default covers.
            ran = Run.model_validate(loaded.info | {"model": wanted.model})
            if any(getattr(wanted, key) != value for key, value in ran):
                raise PageFailure(f"the page ran {ran.weights} {ran.variant} on {ran.backend} instead")
            yield loaded
        except Unresponsive as error:
            raise PageFailure(str(error)) from error
        except Error as error:
            raise PageFailure(f"the page failed: {first_line(error)}") from error


def _wait_for_state(page: Page, state: str) -> None:
    page.wait_for_selector(f"body[data-state={state}], body[data-state=error]", state="attached")
    if page.get_attribute("body", "data-state") == "error":
        raise PageFailure(f"the model did not load: {page.text_content('#error')}")
