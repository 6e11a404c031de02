/** The Run button, which says so whenever pressing it would start a download. */

import { button } from "../controls.js";
import { setText } from "../dom.js";
import { megabytes } from "../wording.js";

/** @import { ModelHost } from "../model-host.js" */

/**
 * @param {ModelHost} host
 * @param {() => Promise<void>} task Presses are ignored until it ends.
 */
export function createRunButton(host, task) {
  let running = false;
  const attributes = { id: "run", class: "button primary", "aria-keyshortcuts": "Control+Enter Meta+Enter" };
  const node = button(attributes, "Run", press);

  async function press() {
    if (running) return;
    running = true;
    show();
    try {
      await task();
    } finally {
      running = false;
      show();
    }
  }

  function label() {
    const { state, progress } = host;
    if (state === "loading" && progress?.stage === "download" && progress.totalBytes > 0) {
      return `Loading… ${Math.floor((100 * progress.loadedBytes) / progress.totalBytes)}%`;
    }
    if (state === "loading") return "Loading…";
    if (running) return "Running…";
    if (state === "ready" || !host.optionsAccepted) return "Run";
    return host.missingBytes > 0 ? `Load ${megabytes(host.missingBytes)} and run` : "Load and run";
  }

  function show() {
    setText(node, label());
    node.ariaDisabled = String(running);
  }

  host.addEventListener("change", show);
  return { element: node, press };
}
