/** Shows what the model was asked, what it answered, and whether that was just now. */

import { pretty } from "../../../lib/python-json.js";
import { element } from "../../../ui/dom.js";
import { milliseconds } from "../../../ui/format.js";
import { foldedBars } from "../../../ui/widgets/bars.js";
import { button, tag } from "../../../ui/widgets/controls.js";
import { disclosure, emptyNote, hintLine } from "../../../ui/widgets/layout.js";
import { likeliest, probabilitiesOf } from "../ask-model.js";
import { isObject } from "../fields.js";

/** @import { Answer } from "../../../lib/families/decision/answers.js" */
/** @import { AppContext, Source } from "../types.js" */

/**
 * @typedef {{state: unknown, questions: Record<string, any>, answers: Record<string, Answer>, truncated?: boolean,
 *   source: Source, ms?: number}} Shown
 */

/**
 * @param {Source} source
 * @param {number} [ms]
 */
export function sourceBadge(source, ms) {
  const isLive = source === "live";
  const badge = isLive ? tag(ms ? `Live · ${milliseconds(ms)}` : "Live", "accent") : tag("Recorded");
  badge.dataset.source = source;
  badge.title = isLive ? "Answered by the model in this tab." : "Answered by this model when the site was made.";
  return badge;
}

export const notRecordedNote = () =>
  emptyNote("No answer was recorded for this. Load the model, and it is answered in this tab.");

/**
 * @param {Record<string, number>} probabilities
 * @param {string} [chosen]
 */
export function probabilityBars(probabilities, chosen = likeliest(probabilities)) {
  const bars = Object.entries(probabilities).map(([label, fraction]) => ({ label, fraction, top: label === chosen }));
  return element("div", { class: "probabilities" }, ...foldedBars(bars, "option"));
}

/**
 * @param {Shown} exchange
 * @param {{summary?: string, context?: AppContext}} [options] With `context`, the tokens can be shown too.
 */
export function inspectExchange(exchange, { summary = "What the model was asked", context } = {}) {
  const { state, questions, answers, truncated, source, ms } = exchange;
  const details = disclosure(
    summary,
    element("p", { class: "row" }, sourceBadge(source, ms), !!truncated && tag("State cut to fit", "warning")),
    listing("State", typeof state === "string" ? state : pretty(state)),
    ...Object.entries(questions).map(([id, question]) => questionBlock(id, question, answers[id])),
    context ? tokensButton(exchange, context) : null,
  );
  details.classList.add("exchange");
  return details;
}

/**
 * @param {string} heading
 * @param {string} text
 */
function listing(heading, text) {
  const block = element("pre", { class: "listing", dir: "auto", tabindex: 0 }, text);
  return element("div", {}, element("h4", { dir: "auto" }, heading), block);
}

/**
 * @param {string} id
 * @param {any} question
 * @param {Answer | undefined} answer
 */
function questionBlock(id, { type, instructions, criteria }, answer) {
  /** @param {unknown} value */
  const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  /** @param {string} label */
  const described = (label) => {
    const meaning =
      answer?.legend?.[label] ?? (isObject(criteria) && Object.hasOwn(criteria, label) && criteria[label]);
    return meaning ? `${label}: ${textOf(meaning)}` : label;
  };
  const options = Object.entries(answer ? probabilitiesOf(answer) : {}).map(([label, p]) => [described(label), p]);
  return element(
    "div",
    {},
    element("h4", { dir: "auto" }, `${id} · ${type}`),
    element("p", { dir: "auto" }, textOf(instructions)),
    answer ? probabilityBars(Object.fromEntries(options)) : hintLine("Not asked."),
  );
}

/**
 * @param {Shown} exchange
 * @param {AppContext} context
 */
function tokensButton({ state, questions }, context) {
  const show = context.guard(async () => {
    const sequences = await context.live((models) => models.tokensOf(state, questions));
    const blocks = Object.entries(sequences ?? {}).map(([id, text]) => listing(`Tokens for ${id}`, text));
    holder.replaceChildren(...blocks);
  });
  const label = context.isLoaded ? "Show the token sequence" : "Load the model and show the token sequence";
  const holder = element("div", { class: "stack tokens" }, button({ class: "button quiet" }, label, show));
  return holder;
}
