/** Tells a run in words: how it ended, and what happened at each step. */

import { element } from "../../../ui/dom.js";
import { count, percent } from "../../../ui/format.js";
import { foldedBars } from "../../../ui/widgets/bars.js";
import { tag } from "../../../ui/widgets/controls.js";
import { sourceBadge } from "../../shared/page/model-answers.js";
import { nodeOf } from "../nodes.js";
import { asText } from "../options.js";
import { routeName } from "./diagrams.js";
import { ENDINGS, endingTag, settingPercent } from "./widgets.js";

/** @import { DecisionNode, DecisionStep, Run, Step, Workflow } from "../types.js" */

/**
 * @param {Workflow} workflow
 * @param {Run} run
 */
export function verdictOf(workflow, run) {
  const { outcome, unanswered, steps } = run;
  const disposition = outcome?.disposition ?? "unanswered";
  const doubts = steps.flatMap((step) => (step.type === "decision" && step.lowConfidence ? step : []));
  const sentences = [
    outcome?.detail,
    unanswered !== null && `“${nodeOf(workflow, unanswered).label}” has not been asked. Run the case again.`,
    ...doubts.map((step) => `${step.escalated ? "Escalated" : "Flagged"} as unsure at “${step.label}”.`),
    run.truncated && "The text is too long, so the model read only part of it.",
  ];
  const asked = `${count(Object.keys(run.answers).length, "question")} in ${count(run.calls, "call")}`;
  return element(
    "div",
    { class: `run-verdict row banner ${ENDINGS[disposition].tone}`, "data-disposition": disposition },
    element("h4", { dir: "auto" }, outcome?.label ?? "No outcome yet"),
    endingTag(run),
    element(
      "span",
      { class: "row" },
      run.source === "live" && element("small", {}, asked),
      sourceBadge(run.source, run.ms),
    ),
    ...sentences.map((sentence) => (sentence ? element("p", { dir: "auto" }, sentence) : null)),
  );
}

/**
 * @param {Workflow} workflow
 * @param {Run} run
 */
export function stepList(workflow, run) {
  const items = run.steps.map((step) => {
    const [mark, words, ...figures] = partsOf(workflow, step);
    const head = element("header", { class: "row" }, element("h4", { dir: "auto" }, step.label), mark);
    const columns = [element("div", {}, head, words), figures.length > 0 && element("div", {}, ...figures)];
    return element("li", { "data-node": step.node, "data-type": step.type }, ...columns);
  });
  return element("ol", { class: "run-steps" }, ...items);
}

/**
 * @param {Workflow} workflow
 * @param {Step} step
 */
function partsOf(workflow, step) {
  if (step.type === "task") return [tag(`${step.channel}, simulated`), element("p", { dir: "auto" }, step.text)];
  if (step.type === "outcome") {
    const { label, tone } = ENDINGS[step.disposition];
    return [tag(label, tone), element("p", { dir: "auto" }, step.detail)];
  }
  const node = /** @type {DecisionNode} */ (nodeOf(workflow, step.node));
  const bars = node.options.map(({ key, label, route }) => ({
    label,
    fraction: step.probabilities[key],
    top: route === step.route,
  }));
  return [
    step.lowConfidence ? tag(step.escalated ? "Escalated" : "Flagged", "warning") : tag("Sure enough"),
    element("p", { dir: "auto" }, asText(node.question.instructions)),
    element("div", { class: "probabilities" }, ...foldedBars(bars, "option")),
    element("p", { class: "hint", dir: "auto" }, reasonFor(node, step)),
  ];
}

/**
 * @param {DecisionNode} node
 * @param {DecisionStep} step
 */
function reasonFor(node, { route, branchProbability, threshold, lowConfidence, escalated, selected }) {
  const bar = `${node.minConfidence === null ? "the threshold of" : "this node's own"} ${settingPercent(threshold)}`;
  const sentences = [
    node.cutoff !== null && `The answer counts as yes from ${settingPercent(node.cutoff)}.`,
    node.question.type === "score" && `The expected level rounds to ${selected}.`,
    `The branch “${routeName(node, route)}” has ${percent(branchProbability)}, which ${lowConfidence ? "is below" : "reaches"} ${bar}.`,
    lowConfidence && !escalated && "This node has nowhere to escalate to, so the run goes on.",
  ];
  return sentences.filter(Boolean).join(" ");
}
