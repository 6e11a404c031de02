/** Puts a workflow's questions to the model. */

import { TabshipError } from "../../lib/errors.js";
import { TEXT } from "../shared/fields.js";
import { DEFAULT_THRESHOLD, route, stateOf } from "./routing.js";
import { decisionsOf } from "./workflow.js";

/** @import { Models } from "../shared/types.js" */
/** @import { Case, DecisionNode, Input, Run, Workflow } from "./types.js" */

/** @typedef {Pick<Models, "decide"> & Partial<Pick<Models, "source">>} Decider A model from `load` will do. */

/** @param {Input} input */
export function requireText({ text }) {
  if (!TEXT.accepts(text)) throw new TabshipError("input", "The case has no text. Write some first.");
}

/**
 * Asks the given decisions, by default all of them, in one call.
 * @param {Decider} models
 * @param {Workflow} workflow
 * @param {Input} input
 * @param {DecisionNode[]} [nodes]
 * @returns {Promise<Case>}
 */
export async function ask(models, workflow, { subject, text }, nodes = decisionsOf(workflow)) {
  requireText({ text });
  const input = subject ? { subject, text } : { text };
  const blank = {
    id: Array.from(crypto.getRandomValues(new Uint32Array(2)), (n) => n.toString(16).padStart(8, "0")).join(""),
    workflowId: workflow.id,
    input,
    state: stateOf(workflow, input),
    questions: {},
    answers: {},
    source: models.source ?? "live",
    truncated: false,
    calls: 0,
    ms: 0,
    at: new Date().toISOString(),
  };
  return askMore(models, blank, nodes);
}

/**
 * @param {Decider} models
 * @param {Case} asked
 * @param {DecisionNode[]} nodes
 * @returns {Promise<Case>}
 */
async function askMore(models, asked, nodes) {
  if (nodes.length === 0) return asked;
  const questions = Object.fromEntries(nodes.map(({ id, question }) => [id, question]));
  const began = performance.now();
  const { answers, usage, source, ms } = await models.decide(asked.state, questions);
  const skipped = nodes.find(({ id }) => !Object.hasOwn(answers, id));
  if (skipped) throw new TabshipError("backend", `The model gave no answer for "${skipped.id}".`);
  return {
    ...asked,
    questions: { ...asked.questions, ...questions },
    answers: { ...asked.answers, ...answers },
    source: source ?? asked.source,
    truncated: asked.truncated || Boolean(usage?.truncated),
    calls: asked.calls + 1,
    ms: asked.ms + (ms ?? performance.now() - began),
  };
}

/**
 * @param {Decider} models
 * @param {Workflow} workflow
 * @param {Input} input
 * @param {{threshold?: number, batch?: boolean}} [options] Without `batch`, only the decisions on the path are asked,
 *   in a call each. Another threshold may then lead to one that has no answer.
 * @returns {Promise<Run>}
 */
export async function run(models, workflow, input, { threshold = DEFAULT_THRESHOLD, batch = true } = {}) {
  const decisions = decisionsOf(workflow);
  let routed = route(workflow, await ask(models, workflow, input, []), threshold);
  while (routed.unanswered !== null) {
    const next = batch ? decisions : decisions.filter(({ id }) => id === routed.unanswered);
    routed = route(workflow, await askMore(models, routed, next), threshold);
  }
  return routed;
}
