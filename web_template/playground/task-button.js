/** The button of a long task on the page's model. It says what a press would download, and stops the task too. */

import { setText } from "../ui/dom.js";
import { megabytes } from "../ui/format.js";
import { button } from "../ui/widgets/controls.js";

/** @import { Description, LoadOptions } from "../lib/types.js" */
/** @import { ModelHost } from "../ui/model-host.js" */

/**
 * @param {ModelHost} host
 * @param {Record<string, string>} attributes
 * @param {[start: string, stop: string]} texts
 * @param {(description: Description, options: LoadOptions, signal: AbortSignal) => Promise<void>} task
 */
export function taskButton(host, attributes, [start, stop], task) {
  /** @type {AbortController | null} */
  let running = null;
  const node = button(attributes, "", () => (running ? running.abort() : run()));

  function show() {
    const download = !host.model && host.missingBytes > 0 ? ` (fetches ${megabytes(host.missingBytes)})` : "";
    setText(node, running ? stop : start + download);
    node.disabled = !running && (!host.optionsAccepted || host.state === "starting");
  }

  async function run() {
    if (!host.description) return;
    running = new AbortController();
    show();
    await task(host.description, host.options, running.signal);
    running = null;
    show();
  }

  let shownOptions = host.options;
  host.addEventListener("change", () => {
    // The visitor has turned to another model or path, which the task's next load would undo.
    if (host.options !== shownOptions) running?.abort();
    shownOptions = host.options;
    show();
  });
  show();
  return node;
}
