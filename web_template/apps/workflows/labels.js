/** What a labelled case says should happen: the right `answers`, by node, or the right `outcome`, or both. */

import { isObject } from "../shared/fields.js";
import { nodeOf } from "./nodes.js";
import { optionOf } from "./routing.js";
import { own } from "./templates.js";

/** @import { DecisionNode, Labels, OutcomeNode, Workflow } from "./types.js" */

/**
 * Where the routes lead when no gate steps in.
 * @param {Workflow} workflow
 * @param {(node: DecisionNode) => unknown} pick Gives an option's key.
 * @returns {OutcomeNode | null} Null if `pick` has none for a decision on the way.
 */
export function outcomeBy(workflow, pick) {
  let node = nodeOf(workflow, workflow.start);
  while (node.type !== "outcome") {
    if (node.type === "task") {
      node = nodeOf(workflow, node.next);
      continue;
    }
    const key = pick(node);
    if (key === undefined) return null;
    node = nodeOf(workflow, String(node.routes.get(optionOf(node, String(key)).route)));
  }
  return node;
}

/**
 * @param {Workflow} workflow
 * @param {Labels} labels Without problems.
 */
export function expectedOutcome(workflow, { outcome, answers }) {
  if (outcome) return /** @type {OutcomeNode} */ (nodeOf(workflow, outcome));
  return answers ? outcomeBy(workflow, ({ id }) => own(answers, id)) : null;
}

/**
 * @param {Pick<Workflow, "nodes">} workflow
 * @param {Labels} labels
 * @returns {string[]}
 */
export function labelProblems(workflow, { outcome, answers }) {
  /** @param {string} type */
  const idsOf = (type) =>
    [...workflow.nodes.values()].flatMap((node) => (node.type === type ? node.id : [])).join(", ");
  const problems = [];
  if (outcome && workflow.nodes.get(outcome)?.type !== "outcome") {
    problems.push(`"outcome" is ${JSON.stringify(outcome)}, and must be one of ${idsOf("outcome")}.`);
  }
  if (answers && !isObject(answers)) return [...problems, '"answers" must be an object from node ids to options.'];
  for (const [id, answer] of Object.entries(answers ?? {})) {
    const node = workflow.nodes.get(id);
    if (node?.type !== "decision") {
      problems.push(`"answers" names "${id}", and the decisions are ${idsOf("decision")}.`);
    } else if (typeof answer === "object" || !node.options.some(({ key }) => key === String(answer))) {
      const keys = node.options.map(({ key }) => key).join(", ");
      problems.push(`the answer for "${id}" is ${JSON.stringify(answer)}, and must be one of ${keys}.`);
    }
  }
  return problems;
}
