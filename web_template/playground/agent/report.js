/** A plan as the output panel shows it: the prompt with its highlights, then a timeline of the steps. */

import { element } from "../../ui/dom.js";
import { count, difference } from "../../ui/format.js";
import { highlighted, highlightsOf } from "./highlights.js";
import { endCard, stepCard } from "./step-card.js";

/** @import { Report } from "../workbench/output-panel.js" */
/** @import { createResultEditor } from "./result-editor.js" */
/** @import { Plan, Step } from "./types.js" */

const NOT_EXECUTED = "No tool is really called. Results are simulated; edit one to see how the plan goes on from it.";

/**
 * @param {string} prompt
 * @param {Plan} plan
 * @param {ReturnType<typeof createResultEditor>} results
 * @param {Plan} [recorded] PyTorch's plan, when `plan` is a live run of one of the examples.
 * @returns {Report}
 */
export function reportOf(prompt, plan, results, recorded) {
  const highlights = highlightsOf(plan.steps);
  const bySource = Map.groupBy(highlights, ({ source }) => source);
  const byStep = Map.groupBy(highlights, ({ step }) => step);
  /** @type {(text: string, source: number) => (Node | string)[]} */
  const passage = (text, source) => highlighted(text, bySource.get(source) ?? []);
  const cards = plan.steps.map((step, index) => {
    const result = step.result !== null && results.box(step, index, passage(step.result, index + 1));
    return stepCard(step, index, byStep.get(index) ?? [], result);
  });
  const calls = plan.steps.filter(({ call }) => call !== null).length;
  const body = element(
    "div",
    { class: "plan" },
    element("blockquote", { class: "passage", dir: "auto" }, ...passage(prompt, 0)),
    element("ol", { class: "steps" }, ...cards, endCard(plan)),
    calls > 0 && element("p", { class: "hint not-executed" }, NOT_EXECUTED),
  );
  return { size: calls > 0 ? count(calls, "call") : "No call", body: [body], match: recorded && match(plan, recorded) };
}

/**
 * @param {Plan} live
 * @param {Plan} recorded
 */
function match(live, recorded) {
  /** @param {Plan} plan */
  const outline = ({ steps, stop }) =>
    JSON.stringify([stop, steps.map(({ tool, call, missing }) => [tool, call, missing])]);
  if (outline(live) !== outline(recorded))
    return { agrees: false, text: "This plan differs from PyTorch's recording." };
  /** @type {(plan: Plan) => Step[]} */
  const decided = ({ steps, last }) => (last ? [...steps, last] : steps);
  const gaps = decided(recorded).flatMap(({ routes }, index) =>
    Object.entries(routes).map(([name, probability]) => Math.abs(probability - decided(live)[index].routes[name])),
  );
  return {
    agrees: true,
    text: `The plan matches PyTorch's recording; worst route Δp ${difference(Math.max(...gaps))}.`,
  };
}
