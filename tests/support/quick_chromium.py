"""Flags that spare Chromium work on which no page's behaviour depends."""

import re
from dataclasses import replace

from tabship.bundles.check.browsers.chromium import UNOPTIMIZED_WASM_FLAG, Chromium

# Even headless, each window loads pages for its own address bar, and keeps a spare renderer.
_UNSEEN_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,"
    "WebUIReloadButton,SpareRendererForSitePerProcess"
)
# A tiny model is done long before V8 has optimized the runtime for it.
TINY_MODEL_FLAGS = [UNOPTIMIZED_WASM_FLAG]


def add_flags_to_every_launch(monkeypatch):
    start, flags = Chromium.start, []

    def quick_start(chromium):
        if not flags:
            # Only the last --disable-features counts, so ours must repeat Playwright's.
            with start(Chromium(chromium.playwright, ())) as process:
                command = process.browser.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
            disabled = re.findall(r"--disable-features=\S+", command)[-1]
            flags.append(f"{disabled},{_UNSEEN_FEATURES}")
        return start(replace(chromium, flags=[*flags, *TINY_MODEL_FLAGS, *chromium.flags]))

    monkeypatch.setattr(Chromium, "start", quick_start)
