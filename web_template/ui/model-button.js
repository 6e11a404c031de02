/** A button whose task needs the model, and which says so whenever pressing it would start a download. */

import { setText } from "./dom.js";
import { megabytes } from "./format.js";
import { button } from "./widgets/controls.js";

/** @import { ModelHost } from "./model-host.js" */

/**
 * @param {ModelHost} host
 * @param {{id: string, action: string, busy: string}} names Such as "run", "Run" and "Running…".
 * @param {() => Promise<void>} task Presses are ignored until it ends.
 */
export function createModelButton(host, { id, action, busy }, task) {
  let running = false;
  const node = button({ id, class: "button primary" }, action, press);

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
    if (running) return busy;
    if (state === "ready" || !host.optionsAccepted) return action;
    const load = host.missingBytes > 0 ? `Load ${megabytes(host.missingBytes)}` : "Load";
    return `${load} and ${action.toLowerCase()}`;
  }

  function show() {
    setText(node, label());
    node.ariaDisabled = String(running);
  }

  host.addEventListener("change", show);
  show();
  return { element: node, press };
}
