/**
 * The Run button, and a result together with where it came from: PyTorch's recording, or a run in this tab.
 * `tabship check` presses `#run`, then waits for `#answers[data-source=live]` or for text in `#run-error`.
 */

import { element, fill, setText } from "../../ui/dom.js";
import { messageOf, milliseconds, runtimeSummary } from "../../ui/format.js";
import { createModelButton } from "../../ui/model-button.js";
import { sectionHead, tag } from "../../ui/widgets/controls.js";
import { hintLine } from "../../ui/widgets/layout.js";

/**
 * @typedef {object} Report
 * @property {string} size How much work the result took, such as "112 tokens".
 * @property {Node[]} body
 * @property {{agrees: boolean, text: string}} [match] How a live result compares with the recording of its example.
 */

/**
 * @param {import("../../ui/model-host.js").ModelHost} host
 * @param {string} heading
 * @param {() => Promise<void>} task What Run does. Its error, if it throws one, is shown.
 */
export function createOutputPanel(host, heading, task) {
  const origin = element("div", { class: "origin", role: "status" });
  const staleness = element("p", { id: "stale", class: "notice warning", role: "status" });
  const body = element("div", { class: "answers-body" });
  const answers = element("div", { id: "answers" }, origin, staleness, body);
  const runError = element("p", { id: "run-error", class: "notice danger", role: "alert" });
  const clearError = () => setText(runError, "");

  const runButton = createModelButton(host, { id: "run", action: "Run", busy: "Running…" }, async () => {
    clearError();
    try {
      await task();
    } catch (error) {
      setText(runError, messageOf(error));
      runError.scrollIntoView({ block: "nearest" });
    }
  });
  runButton.element.setAttribute("aria-keyshortcuts", "Control+Enter Meta+Enter");

  const shortcut = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘ Enter" : "Ctrl Enter";
  const head = sectionHead(
    element("h2", { id: "answers-heading" }, heading),
    element("kbd", { "aria-hidden": "true" }, shortcut),
    runButton.element,
  );
  const root = element("section", { class: "panel output", "aria-labelledby": "answers-heading" });
  root.append(head, runError, answers);
  // The sticky panel needs its own height, to stay scrollable when it is taller than the window.
  new ResizeObserver(() => root.style.setProperty("--height", `${root.offsetHeight}px`)).observe(root);

  return {
    element: root,
    run: runButton.press,
    clearError,
    /** @param {Report} report */
    showRecorded(report) {
      fill(
        origin,
        element("p", {}, tag("Recorded"), element("strong", {}, "From PyTorch, not computed here")),
        hintLine(`${report.size} · Run to compute this in your browser.`),
      );
      fill(body, ...report.body);
      answers.dataset.source = "recorded";
    },
    /**
     * @param {Report} report
     * @param {import("../../lib/types.js").ModelInfo} info
     * @param {number} elapsedMs
     */
    showLive(report, info, elapsedMs) {
      const headline = `Computed in this tab in ${milliseconds(elapsedMs)}`;
      fill(
        origin,
        element("p", {}, tag("Live", "accent"), element("strong", {}, headline)),
        hintLine(`${report.size} · ${runtimeSummary(info)}`),
        matchLine(report),
      );
      fill(body, ...report.body);
      answers.dataset.source = "live";
    },
    /** @param {string} reason Why the result no longer belongs to what is on the page; empty when it does. */
    markStale(reason) {
      answers.toggleAttribute("data-stale", reason !== "");
      setText(staleness, reason && `Out of date: ${reason}. Run again to update.`);
    },
  };
}

/** @param {Report} report */
function matchLine({ match }) {
  return match ? element("p", { class: match.agrees ? "match hint" : "match notice warning" }, match.text) : null;
}
