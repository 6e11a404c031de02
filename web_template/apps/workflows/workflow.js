/** Turns a definition into a workflow that can run. */

import { TabshipError } from "../../lib/errors.js";
import { nodesOf } from "./nodes.js";
import { validate } from "./validation/index.js";

/** @import { DecisionNode, Edge, Problem, Workflow } from "./types.js" */

/** Its message lists every error, one a line. */
export class WorkflowError extends TabshipError {
  /**
   * @param {string} subject
   * @param {Problem[]} problems
   */
  constructor(subject, problems) {
    const errors = problems.filter(({ level }) => level === "error");
    super("input", [`${subject} cannot be used.`, ...errors.map(({ at, message }) => `${at} ${message}`)].join("\n"));
    this.problems = problems;
  }
}

/**
 * @param {any} definition
 * @param {string} [subject] What an error calls it.
 * @returns {Workflow}
 * @throws {WorkflowError}
 */
export function readWorkflow(definition, subject = "The workflow") {
  const problems = validate(definition);
  if (problems.some(({ level }) => level === "error")) throw new WorkflowError(subject, problems);
  return {
    definition,
    id: definition.id,
    name: definition.name,
    description: definition.description ?? "",
    domain: definition.domain ?? "",
    entity: definition.entity ?? "",
    start: definition.start,
    stateKey: definition.input?.subject ? definition.input.key || "message" : null,
    nodes: nodesOf(definition),
    examples: definition.examples ?? [],
  };
}

/**
 * @param {Workflow} workflow
 * @returns {DecisionNode[]}
 */
export function decisionsOf(workflow) {
  return [...workflow.nodes.values()].filter((node) => node.type === "decision");
}

/**
 * @param {Workflow} workflow
 * @returns {Edge[]}
 */
export function edgesOf(workflow) {
  return [...workflow.nodes.values()].flatMap((node) => {
    /** @type {(kind: Edge["kind"], to: string, key?: string) => Edge} */
    const edge = (kind, to, key = "") => ({ from: node.id, to, kind, key });
    if (node.type === "outcome") return [];
    if (node.type === "task") return [edge("next", node.next)];
    const routes = Array.from(node.routes, ([key, to]) => edge("route", to, key));
    return node.onLowConfidence === null ? routes : [...routes, edge("escalation", node.onLowConfidence)];
  });
}
