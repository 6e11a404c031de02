/** One answer: its verdict, a bar for each outcome, and what qualifies it. */

import { element } from "../../ui/dom.js";
import { percent } from "../../ui/format.js";
import { barList, foldedBars } from "../../ui/widgets/bars.js";
import { tag } from "../../ui/widgets/controls.js";
import { outcomesOf } from "./outcomes.js";
import { textOf } from "./question-draft.js";

/** @import { Outcome } from "./outcomes.js" */
/** @import { Answer, Usage } from "./types.js" */

/**
 * @param {string} id
 * @param {Map<string, any>} question
 * @param {Answer} answer
 * @param {Usage} usage
 */
export function answerCard(id, question, answer, usage) {
  const outcomes = outcomesOf(answer, question.get("criteria"));
  const verdict =
    answer.type === "score"
      ? [element("small", {}, "expected level "), answer.score?.toFixed(2) ?? ""]
      : [outcomes.find(({ top }) => top)?.label ?? ""];
  return element(
    "article",
    { class: "answer", "data-abstention": answer.abstention ?? false },
    answerHead(id, ...verdict),
    element("p", { class: "asked hint", dir: "auto" }, textOf(question.get("instructions"))),
    ...bars(outcomes, answer.type === "choice"),
    element("p", { class: "qualifiers row hint" }, ...qualifiers(id, answer, usage)),
  );
}

/** @type {(title: string, ...verdict: (Node | string)[]) => HTMLElement} */
export function answerHead(title, ...verdict) {
  const words = element("p", { class: "verdict", dir: "auto" }, ...verdict);
  return element("header", { class: "spread" }, element("h3", { dir: "auto" }, title), words);
}

/**
 * @param {Outcome[]} outcomes
 * @param {boolean} mayReorder
 */
function bars(outcomes, mayReorder) {
  const all = outcomes.map(({ label, probability, top }) => ({ label, fraction: probability, top }));
  return mayReorder ? foldedBars(all, "option") : [barList(all)];
}

/**
 * @param {string} id
 * @param {Answer} answer
 * @param {Usage} usage
 */
function qualifiers(id, answer, usage) {
  const { abstention, window } = answer;
  const threshold = percent(answer.abstention_threshold ?? 0);
  const collapsed = usage.options && Object.hasOwn(usage.options, id) ? usage.options[id] : null;
  /** @type {(text: string, title: string) => HTMLElement} */
  const fact = (text, title) => element("span", { title }, text);
  return [
    fact(`Confidence ${percent(answer.answer_confidence)}`, "answer_confidence, which the threshold applies to"),
    answer.type !== "noul" &&
      fact(`(${percent(answer.confidence)} by entropy)`, "confidence: 1 − entropy / ln(options)"),
    abstention === "abstained" && tag(`Abstained: below ${threshold}`, "warning"),
    abstention === "passed" && tag(`Clears the ${threshold} threshold`, "good"),
    !window && (usage.truncated_questions ?? []).includes(id) && tag("State truncated", "warning"),
    collapsed && tag(`Only ${collapsed.distinct} of ${collapsed.total} options stayed distinct`, "warning"),
    window !== undefined &&
      tag(`Window ${window.index + 1} of ${window.count}, tokens ${window.token_start}–${window.token_end}`),
  ];
}
