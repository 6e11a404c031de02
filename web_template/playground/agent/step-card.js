/** The entries of a plan's timeline: a call with its arguments, or the reason why the plan ends. */

import { element } from "../../ui/dom.js";
import { count, percent, quoted } from "../../ui/format.js";
import { barList } from "../../ui/widgets/bars.js";
import { tag } from "../../ui/widgets/controls.js";
import { hintLine, summaryLine } from "../../ui/widgets/layout.js";

/** @import { Child } from "../../ui/dom.js" */
/** @import { Highlight } from "./highlights.js" */
/** @import { Plan, Step } from "./types.js" */

/**
 * @param {Step} step
 * @param {number} index
 * @param {Highlight[]} highlights This step's own.
 * @param {Child} result
 */
export function stepCard(step, index, highlights, result) {
  const complete = step.call !== null;
  const given = leaves(step.arguments, step).map(([name, value]) => valueRow(name, value, highlights));
  const rows = [...given, ...step.missing.map(missingRow)];
  return element(
    "li",
    { class: "step", "data-kind": complete ? "call" : "incomplete" },
    element("span", { class: "step-marker", "aria-hidden": "true" }, String(index + 1)),
    element(
      "header",
      { class: "row" },
      element("h3", { class: "tool-name" }, step.tool),
      complete ? tag("Valid call", "good") : tag("Incomplete", "warning"),
    ),
    rows.length > 0 && element("dl", { class: "arguments" }, ...rows),
    complete
      ? element("code", { class: "call" }, step.call)
      : element("p", { class: "notice warning" }, `No call was made, for want of ${quoted(step.missing)}.`),
    evidence(step, index === 0),
    result,
  );
}

/**
 * The values within nested arguments, by the labels that `spans` has for them.
 * @param {object} whole
 * @param {Step} step
 * @returns {[string, unknown][]}
 */
function leaves(whole, step, prefix = "") {
  return Object.entries(whole).flatMap(([key, value]) => {
    const label = prefix + key;
    const hasParts = Object.keys(step.spans).some((other) => other.startsWith(`${label}.`));
    return hasParts && typeof value === "object" && value ? leaves(value, step, `${label}.`) : [[label, value]];
  });
}

/** @param {Plan} plan */
export function endCard({ steps, stop, last }) {
  const abstained = steps.length === 0;
  const [title, explanation] = abstained
    ? ["No tool", "The model abstained: it takes this for a request to answer in words."]
    : {
        done: ["Done", "The model asked for no further tool."],
        limit: [`Stopped at the limit of ${count(steps.length, "step")}`, "The model was not asked for another."],
        length: ["Stopped: out of room", "With the last result, the conversation is longer than the model can read."],
        incomplete: ["Stopped", "A plan cannot go on from an incomplete call. Add what it lacks to the prompt."],
      }[stop];
  return element(
    "li",
    { class: "step ending", "data-stop": stop },
    element("span", { class: "step-marker", "aria-hidden": "true" }),
    element("header", { class: "row" }, element("h3", {}, title), abstained && tag("Abstained")),
    hintLine(explanation),
    last && evidence(last, abstained),
  );
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {Highlight[]} highlights
 */
function valueRow(name, value, highlights) {
  const highlight = highlights.find(({ argument }) => argument === name);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const shown = element("span", { class: "value", dir: "auto", "data-hue": highlight?.hue ?? false }, text);
  return argumentRow(name, shown, highlight ? provenance(highlight) : "set by the schema");
}

/** @param {string} name */
function missingRow(name) {
  return argumentRow(name, tag("Missing", "warning"), "required, but nothing in the text fits", "missing");
}

/** @type {(name: string, value: Node, note: string, kind?: string) => HTMLElement} */
function argumentRow(name, value, note, kind) {
  const definition = element("dd", {}, value, element("span", { class: "hint" }, note));
  return element("div", { class: kind ?? false }, element("dt", {}, name), definition);
}

/** @param {Highlight} highlight */
function provenance({ source, by }) {
  const finder = by === "pointer" ? "the pointer head" : `the “${by}” rule`;
  return `from ${source === 0 ? "the prompt" : `result ${source}`}, by ${finder}`;
}

/**
 * @param {Step} step
 * @param {boolean} open
 */
function evidence({ route, routes, tool, tools }, open) {
  const routeBars = Object.entries(routes)
    .sort(([, a], [, b]) => b - a)
    .map(([label, fraction]) => ({ label, fraction, top: label === route }));
  const toolBars = tools.map(({ name, score }) => ({
    label: name,
    fraction: Math.max(score, 0),
    amount: score.toFixed(2).replace("-", "−"),
    top: name === tool,
  }));
  /** @type {(name: string, title: string, unit: string, bars: HTMLElement) => HTMLElement} */
  const chart = (name, title, unit, bars) =>
    element("div", { class: name }, element("h4", {}, title, element("span", { class: "hint" }, unit)), bars);
  return element(
    "details",
    { class: "evidence", open },
    summaryLine(`Route ${route} at ${percent(routes[route])}, and the ranked tools`),
    element(
      "div",
      { class: "charts" },
      chart("routes", "Route", "probability", barList(routeBars)),
      chart("ranking", tool ? "Tools" : "Nearest tools", "cosine", barList(toolBars)),
    ),
  );
}
