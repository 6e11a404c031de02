"""A site's own page, with one model loaded as a visitor would load it."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode, urljoin

from tabship.bundles.check.browsers.interface import Browser, PageFailure, Tab, text_of
from tabship.bundles.site.assemble import page_input
from tabship.core.outcomes import Case, Outcome
from tabship.core.run import ExecutionPath, Run

_CALLS = files("tabship.web_template") / "playground" / "proof"
# Of a reply, for the time limit. With packed weights on WASM, a token can take a second.
_TOKENS_PER_STEP = 64
# An older site lacks these modules, and forbids any from elsewhere. So each is sent as the body of a function.
_CONNECT = """async () => {{
  const {{ parseJson }} = await import(new URL("lib/tabship.js", location.href).href);
  const chatResult = (() => {{ {chat}; return publicResult; }})();
  {call};
  window.tabshipCalls = await connect(window.tabship.model, parseJson, chatResult);
}}"""


class LoadedPage:
    def __init__(self, tab: Tab, url: str, load_steps: int = 1) -> None:
        self.tab = tab
        tab.visit(url)
        _wait_for_state(tab, "idle")
        tab.click("#load")
        _wait_for_state(tab, "ready", load_steps)
        self.info: dict[str, Any] = tab.evaluate("window.tabship.model.info")
        scripts = ((_CALLS / name).read_text(encoding="utf-8") for name in ("calls.js", "chat-calls.js"))
        call, chat = (re.sub("^export ", "", script, flags=re.MULTILINE) for script in scripts)
        tab.evaluate(_CONNECT.format(call=call, chat=chat))

    def meta(self) -> dict[str, Any]:
        return dict(json.loads(self.tab.evaluate("JSON.stringify(window.tabship.model.meta)")))

    def answer(self, case: Case) -> Outcome:
        return self.answer_in_full(case, with_public=False)[0]

    def answer_in_full(self, case: Case, with_public: bool = True, steps: int = 1) -> tuple[Outcome, list[Any]]:
        """The trace, and what the methods that an app calls give for the same case."""
        asked = page_input(case).model_dump() | {"script": case.script, "withPublic": with_public}
        found = self._call("answer", asked, steps * max(1, math.ceil(len(case.script or ()) / _TOKENS_PER_STEP)))
        return Outcome.model_validate(found["outcome"]), found["results"]

    def has_token_ids(self) -> bool:
        """A version 1 site's library has not."""
        return bool(self.tab.evaluate("'tokenIds' in window.tabship.model"))

    def token_ids(self, cases: list[Case]) -> list[list[list[int]]]:
        return list(self._call("tokenIds", [page_input(case).model_dump() for case in cases]))

    def _call(self, name: str, argument: object, steps: int = 1) -> Any:
        script = f"(text) => window.tabshipCalls.{name}(JSON.parse(text))"
        return json.loads(self.tab.evaluate(script, json.dumps(argument), steps))

    def press_run(self, steps: int = 1) -> None:
        """Prove that the page itself, and not only its library, gives an answer."""
        self.tab.click("#run")
        self.tab.wait_for("#answers[data-source=live], #run-error:not(:empty)", steps)
        if message := text_of(self.tab, "#run-error"):
            raise PageFailure(f"the page's Run button gave an error: {message}")


@contextmanager
def open_page(browser: Browser, url: str, wanted: Run, timeout_s: float, load_steps: int = 1) -> Iterator[LoadedPage]:
    """Load exactly the path of `wanted`. A step may take `timeout_s`, and loading counts as `load_steps`."""
    query = {"model": wanted.model, **wanted.path._asdict(), "placement": wanted.backend == "webgpu"}
    query = {name: 1 if value is True else value for name, value in query.items() if value}
    with browser.tab(timeout_s, wanted.backend) as tab:
        loaded = LoadedPage(tab, urljoin(url, f"index.html?{urlencode(query)}"), load_steps)
        if (ran := ExecutionPath.model_validate(loaded.info)).path != wanted.path:
            raise PageFailure(f"the page ran {ran.weights} {ran.variant} on {ran.backend} with {ran.engine} instead")
        yield loaded


def _wait_for_state(tab: Tab, state: str, steps: int = 1) -> None:
    tab.wait_for(f"body[data-state={state}], body[data-state=error]", steps)
    if tab.evaluate("document.body.dataset.state") == "error":
        raise PageFailure(f"the model did not load: {text_of(tab, '#error')}")
