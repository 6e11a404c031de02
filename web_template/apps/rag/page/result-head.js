/** The head of a result: what was decided, about what, and by a recorded or a live model. */

import { element, setText } from "../../../ui/dom.js";
import { sourceBadge } from "../../shared/page/model-answers.js";

/** @import { Exchange } from "../../shared/ask-model.js" */

/**
 * @param {string} text The claim or the question.
 * @param {Exchange[]} exchanges
 */
export function createOutcome(text, exchanges) {
  const ms = exchanges.reduce((total, exchange) => total + exchange.ms, 0);
  const [name, reason] = [element("strong"), element("span", { dir: "auto" })];
  const banner = element("p", { role: "status" }, name, " ", reason);
  const isCut = exchanges.some(({ truncated }) => truncated);
  const cut = "The passages did not all fit, so the model read only their beginning. Use fewer or shorter ones.";
  return {
    elements: [
      element(
        "p",
        { class: "asked spread" },
        element("q", { dir: "auto" }, text),
        sourceBadge(exchanges[0].source, ms),
      ),
      banner,
      isCut && element("p", { class: "notice warning" }, cut),
    ],
    /**
     * @param {string} outcome
     * @param {"good" | "warning" | "danger" | "neutral"} tone
     * @param {string} explanation
     */
    show(outcome, tone, explanation) {
      banner.className = `outcome row banner ${tone}`;
      setText(name, outcome);
      setText(reason, explanation);
    },
  };
}

/** @param {string} text */
export const heading = (text) => element("h4", { class: "part", dir: "auto" }, text);
