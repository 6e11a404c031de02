#!/usr/bin/env bash
# What TABSHIP_CHROMIUM names during the tests: $REAL_CHROMIUM, spared work on which no page's behaviour depends.

# Even headless, each window loads pages for its own address bar, and keeps a spare renderer.
unseen=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI
unseen+=,WebUIReloadButton,SpareRendererForSitePerProcess

# A tiny model is done long before V8 has optimized the runtime for it, so only the hottest loops are optimized.
flags=("--js-flags=--wasm-tiering-budget=300000000 --wasm-lazy-validation")
for flag in "$@"; do
  # Only the last --disable-features counts.
  [[ $flag == --disable-features=* ]] && flag+=,$unseen
  flags+=("$flag")
done
exec "${REAL_CHROMIUM:?No Chromium was found. Run make chromium.}" "${flags[@]}"
