/** A result as the output panel shows it: a card for each answer, under any notices about truncation. */

import { element } from "../../ui/dom.js";
import { count, quoted, tokenCount } from "../../ui/format.js";
import { answerCard } from "./answer-card.js";
import { matchOf } from "./outcomes.js";

/** @import { Report } from "../workbench/output-panel.js" */
/** @import { Request, Result, Usage } from "./types.js" */

/**
 * @param {Pick<Request, "questions">} request
 * @param {Result} result
 * @param {Result} [recorded] PyTorch's result, when `result` is a live run of one of the examples.
 * @returns {Report}
 */
export function reportOf({ questions }, result, recorded) {
  const { answers, usage } = result;
  const notices = usageNotices(usage).map((text) => element("p", { class: "notice warning" }, text));
  const cards = [...questions].map(([id, question]) => answerCard(id, question, answers[id], usage));
  return { size: tokenCount(usage), body: [...notices, ...cards], match: recorded && matchOf(result, recorded) };
}

/** @param {Usage} usage */
function usageNotices(usage) {
  const { truncated, truncated_questions = [], state_tokens, state_tokens_dropped = 0, windows = 1 } = usage;
  const dropped = count(state_tokens_dropped, "token");
  const notices = [];
  if (truncated && windows > 1) {
    notices.push(`Truncated: ${count(Number(truncated), "window")} did not fit, and lost ${dropped} in all.`);
  } else if (truncated && state_tokens === undefined) {
    notices.push(`Truncated: the state did not fit beside ${quoted(truncated_questions)}, and was cut.`);
  } else if (truncated) {
    notices.push(
      `Truncated: ${quoted(truncated_questions)} lost up to ${dropped} of the state's ` +
        `${state_tokens?.toLocaleString("en")}. Turn on “Scan long inputs” to read all of it.`,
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
