/** Reads the nodes of a definition that has no errors. */

import { asText, covers, optionsOf } from "./options.js";

/** @import { Workflow, WorkflowNode } from "./types.js" */

/** @param {any} definition */
export const nodesOf = (definition) =>
  new Map(Object.entries(definition.nodes).map(([id, node]) => [id, readNode(id, node)]));

/**
 * @param {string} id
 * @param {any} node
 * @returns {WorkflowNode}
 */
function readNode(id, node) {
  const { type, question } = node;
  const label = node.label || (type === "decision" ? asText(question.instructions) : id);
  if (type === "outcome") return { type, id, label, disposition: node.disposition, detail: node.detail ?? "" };
  if (type === "task") {
    return { type, id, label, next: node.next, channel: node.channel || "task", template: node.template || label };
  }
  const keys = Object.keys(node.routes);
  const options = optionsOf(question).map((option) => ({
    ...option,
    route: /** @type {string} */ (keys.find((key) => covers(question.type, key, option.key))),
  }));
  return {
    type,
    id,
    label,
    question,
    options,
    routes: new Map([...options.map(({ route }) => route), ...keys].map((key) => [key, node.routes[key]])),
    onLowConfidence: node.onLowConfidence || null,
    minConfidence: node.minConfidence ?? null,
    cutoff: node.cutoff ?? null,
  };
}

/**
 * @param {Workflow} workflow
 * @param {string} id One that validation has seen.
 */
export function nodeOf(workflow, id) {
  return /** @type {WorkflowNode} */ (workflow.nodes.get(id));
}
