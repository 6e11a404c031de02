/** The policy: from a case's answers and a threshold to a path through the workflow. It never calls a model. */

import { TabshipError } from "../../lib/errors.js";
import { round4 } from "../../lib/families/decision/probability.js";
import { keyText } from "../../lib/python-json.js";
import { probabilitiesOf } from "../shared/ask-model.js";
import { isSameJson } from "../shared/fields.js";
import { nodeOf } from "./nodes.js";
import { fillTemplate, own } from "./templates.js";

/** @import { Answer } from "../../lib/families/decision/answers.js" */
/** @import { Case, DecisionNode, DecisionStep, Edge, Input, Option, Run, Step, Workflow } from "./types.js" */

export const DEFAULT_THRESHOLD = 0.5;
const DEFAULT_CUTOFF = 0.5;
const NO_SUBJECT = "(no subject)";

/**
 * What the model reads.
 * @param {Workflow} workflow
 * @param {Input} input
 */
export function stateOf({ stateKey }, { subject, text }) {
  return stateKey === null ? text : { [stateKey]: { subject: subject || NO_SUBJECT, text } };
}

/**
 * @param {DecisionNode} node
 * @param {Answer} answer
 */
function selectedKey({ question, options, cutoff }, { choice, score, noul }) {
  if (question.type === "choice") return keyText(choice ?? null);
  if (question.type === "score") return String(Math.max(0, Math.min(options.length - 1, Math.round(Number(score)))));
  return Number.isFinite(noul) ? String(Number(noul) >= (cutoff ?? DEFAULT_CUTOFF)) : null;
}

/**
 * Selects an option, and gates on the probability of all the options that share its route.
 * @param {DecisionNode} node
 * @param {Answer} answer
 * @param {number} threshold The node's own `minConfidence` replaces it.
 * @returns {DecisionStep}
 */
export function decide(node, answer, threshold) {
  const key = selectedKey(node, answer);
  const option = node.options.find((candidate) => candidate.key === key);
  if (!option) throw new TabshipError("input", `The answer for "${node.id}" does not fit its question.`);
  const given = probabilitiesOf(answer);
  const masses = new Map(Array.from(node.routes.keys(), (route) => [route, 0]));
  // Answers have four decimals. Unrounded, 0.1 + 0.7 would fall short of a threshold of 0.8.
  for (const { key, route } of node.options) {
    masses.set(route, Math.min(1, round4(Number(masses.get(route)) + (own(given, key) ?? 0))));
  }
  const branchProbability = Number(masses.get(option.route));
  const needed = node.minConfidence ?? threshold;
  const lowConfidence = !(branchProbability >= needed);
  const escalation = lowConfidence ? node.onLowConfidence : null;
  return {
    type: "decision",
    node: node.id,
    label: node.label,
    probabilities: Object.fromEntries(node.options.map(({ key }) => [key, round4(own(given, key) ?? 0)])),
    masses: Object.fromEntries(masses),
    selected: option.key,
    route: option.route,
    branchProbability,
    threshold: needed,
    lowConfidence,
    escalated: escalation !== null,
    to: escalation ?? /** @type {string} */ (node.routes.get(option.route)),
  };
}

/**
 * The case's answer at a node. It has none if the node's question, or the form of the state, was edited since.
 * @param {Workflow} workflow
 * @param {Case} asked
 * @param {DecisionNode} node
 */
export function answerAt(workflow, asked, node) {
  const then = [asked.state, own(asked.questions, node.id)];
  const now = [stateOf(workflow, asked.input), node.question];
  return isSameJson(then, now) ? own(asked.answers, node.id) : undefined;
}

/**
 * @param {DecisionNode} node
 * @param {string} key
 */
export function optionOf(node, key) {
  return /** @type {Option} */ (node.options.find((option) => option.key === key));
}

/**
 * @param {Workflow} workflow
 * @param {Case} asked A run will do, to route it again.
 * @param {number} [threshold]
 * @returns {Run}
 */
export function route(workflow, asked, threshold = DEFAULT_THRESHOLD) {
  if (typeof threshold !== "number" || !(threshold >= 0 && threshold <= 1)) {
    throw new TabshipError("input", `The threshold is ${threshold}, and must be a number from 0 to 1.`);
  }
  /** @type {Step[]} */
  const steps = [];
  const values = { input: asked.input, answers: Object.create(null) };
  let node = nodeOf(workflow, workflow.start);
  while (node.type !== "outcome") {
    let step;
    if (node.type === "task") {
      const text = fillTemplate(node.template, { ...values, workflow: { id: workflow.id, name: workflow.name } });
      step = { type: node.type, node: node.id, label: node.label, channel: node.channel, text, to: node.next };
    } else {
      const answer = answerAt(workflow, asked, node);
      if (!answer) break;
      step = decide(node, answer, threshold);
      values.answers[node.id] = { ...answer, selected: step.selected, label: optionOf(node, step.selected).label };
    }
    steps.push(step);
    node = nodeOf(workflow, step.to);
  }
  let outcome = null;
  if (node.type === "outcome") {
    const { type, id, label, disposition, detail } = node;
    outcome = { type, node: id, label, disposition, detail: fillTemplate(detail, values) };
    steps.push(outcome);
  }
  return {
    ...asked,
    threshold,
    steps,
    effects: steps.filter((step) => step.type === "task"),
    outcome,
    unanswered: outcome ? null : node.id,
    lowestProbability: Math.min(1, ...steps.map((step) => (step.type === "decision" ? step.branchProbability : 1))),
  };
}

/**
 * @param {Step} step
 * @param {Edge} edge
 */
export function takes(step, edge) {
  if (step.node !== edge.from) return false;
  if (step.type !== "decision") return true;
  return step.escalated ? edge.kind === "escalation" : edge.kind === "route" && edge.key === step.route;
}
