/** Shows a result together with where it came from: PyTorch's recording, or a run in this tab. */

import { tag } from "../controls.js";
import { element, fill, setText } from "../dom.js";
import { CUT_WARNING, count, difference, milliseconds, runtimeSummary } from "../wording.js";
import { answerCard } from "./answer-card.js";
import { compareResults } from "./outcomes.js";

/** @import { ModelInfo } from "../../lib/types.js" */
/** @import { Request, Result, Usage } from "./types.js" */

/**
 * @typedef {object} Run
 * @property {ModelInfo} info
 * @property {number} elapsedMs
 * @property {Result} [recorded] PyTorch's result, when the request is one of the examples.
 */

export function createAnswersPanel() {
  const origin = element("div", { class: "origin", role: "status" });
  const staleness = element("p", { id: "stale", class: "notice warning", role: "status" });
  const body = element("div", { class: "answers-body" });
  const root = element("div", { id: "answers" }, origin, staleness, body);

  /**
   * @param {Request} request
   * @param {Result} result
   * @param {"recorded" | "live"} source
   */
  function showResult({ questions }, { answers, usage }, source) {
    const cards = [...questions].map(([id, question]) => answerCard(id, question, answers[id], usage));
    fill(body, ...usageNotices(usage).map((text) => element("p", { class: "notice warning" }, text)), ...cards);
    root.dataset.source = source;
  }

  return {
    element: root,
    /**
     * @param {Request} request
     * @param {Result} result
     */
    showRecorded(request, result) {
      fill(
        origin,
        element("p", {}, tag("Recorded"), element("strong", {}, "From PyTorch, not computed here")),
        element("p", { class: "hint" }, `${tokenSummary(result.usage)} · Run to compute these answers in this tab.`),
      );
      showResult(request, result, "recorded");
    },
    /**
     * @param {Request} request
     * @param {Result} result
     * @param {Run} run
     */
    showLive(request, result, { info, elapsedMs, recorded }) {
      const headline = `Computed in this tab in ${milliseconds(elapsedMs)}`;
      fill(
        origin,
        element("p", {}, tag("Live", "accent"), element("strong", {}, headline)),
        element("p", { class: "hint" }, `${tokenSummary(result.usage)} · ${runtimeSummary(info)}`),
        info.cut ? element("p", { class: "notice warning" }, CUT_WARNING) : recorded ? match(result, recorded) : null,
      );
      showResult(request, result, "live");
    },
    /** @param {string} reason Why the answers no longer belong to what is on the page; empty when they do. */
    markStale(reason) {
      root.toggleAttribute("data-stale", reason !== "");
      setText(staleness, reason && `Out of date: ${reason}. Run to get new answers.`);
    },
  };
}

/** @param {Usage} usage */
function tokenSummary({ input_tokens, windows = 1 }) {
  return count(input_tokens, "token") + (windows > 1 ? ` in ${windows} windows` : "");
}

/**
 * @param {Result} live
 * @param {Result} recorded
 */
function match(live, recorded) {
  const { agreeing, total, worstDp } = compareResults(live, recorded);
  const text = `${agreeing} of ${total} top answers match PyTorch's recording; worst Δp ${difference(worstDp)}.`;
  return element("p", { class: agreeing === total ? "match hint" : "match notice warning" }, text);
}

/** @param {string[]} ids */
function quoted(ids) {
  return new Intl.ListFormat("en-GB").format(ids.map((id) => `“${id}”`));
}

/** @param {Usage} usage */
function usageNotices(usage) {
  const { truncated, truncated_questions = [], state_tokens = 0, state_tokens_dropped = 0, windows = 1 } = usage;
  const dropped = count(state_tokens_dropped, "token");
  const notices = [];
  if (truncated && windows > 1) {
    notices.push(`Truncated: ${count(Number(truncated), "window")} did not fit, and lost ${dropped} in all.`);
  } else if (truncated) {
    notices.push(
      `Truncated: ${quoted(truncated_questions)} lost up to ${dropped} of the state's ` +
        `${state_tokens.toLocaleString("en")}. Turn on “Scan long inputs” to read all of it.`,
    );
  }
  if (usage.options) {
    notices.push(
      `The options of ${quoted(Object.keys(usage.options))} were shortened to fit, and some became identical. ` +
        "Use fewer or shorter options.",
    );
  }
  return notices;
}
