/** Finds every fault in a workflow's definition. Errors stop it from running; warnings point to likely slips. */

import { isObject } from "../../shared/fields.js";
import { labelProblems } from "../labels.js";
import { nodesOf } from "../nodes.js";
import { checkDecision } from "./decisions.js";
import { either, Findings, isGiven, isText, LIMITS, quote } from "./findings.js";
import { surveyGraph } from "./graph-faults.js";

/** @import { Problem } from "../types.js" */

const DISPOSITIONS = ["auto", "human", "block"];
const CHANNELS = ["email", "ticket", "page", "chat", "audit", "webhook"];
const WORKFLOW_FIELDS = ["id", "name", "start", "nodes", "domain", "entity", "description", "input", "examples"];
const EXAMPLE_FIELDS = ["text", "subject", "outcome", "answers", "split"];
const NODE_FIELDS = new Map([
  ["decision", ["type", "label", "question", "routes", "onLowConfidence", "minConfidence", "cutoff"]],
  ["task", ["type", "label", "next", "channel", "template"]],
  ["outcome", ["type", "label", "disposition", "detail"]],
]);

/**
 * @param {unknown} definition
 * @returns {Problem[]}
 */
export function validate(definition) {
  const found = new Findings();
  if (!isObject(definition)) {
    found.require(false, "The workflow", definition, 'an object with "id", "name", "start" and "nodes"');
    return found.problems;
  }
  for (const name of ["id", "name"]) found.require(isText(definition[name]), name, definition[name], "some text");
  found.optionalTexts(definition, "", ["domain", "entity", "description"]);
  found.unknownFields(definition, "", WORKFLOW_FIELDS);
  checkInput(found, definition.input);
  checkExamples(found, definition.examples);

  const nodes = isObject(definition.nodes) ? Object.entries(definition.nodes) : [];
  found.require(nodes.length > 0, "nodes", definition.nodes, "an object with each node under its id");
  if (!fitsLimits(found, nodes)) return found.problems;
  for (const [id] of nodes) found.targets.set(id, new Set());
  found.link(null, "start", definition.start);
  for (const [id, node] of nodes) checkNode(found, id, node);
  // A broken link would make all that lies behind it look unreachable.
  if (found.problems.some(({ level }) => level === "error")) return found.problems;
  checkShape(found, definition.start);
  const read = { nodes: nodesOf(definition) };
  for (const [i, example] of (definition.examples ?? []).entries()) {
    for (const problem of labelProblems(read, example))
      found.add(`examples[${i}]`, `cannot be evaluated: ${problem}`, "warning");
  }
  return found.problems;
}

/**
 * @param {Findings} found
 * @param {[string, any][]} nodes
 */
function fitsLimits(found, nodes) {
  const routes = nodes.map(([, node]) => (isObject(node?.routes) ? Object.keys(node.routes).length : 0));
  const sizes = [
    { noun: "nodes", size: nodes.length, most: LIMITS.nodes },
    { noun: "routes", size: routes.reduce((total, size) => total + size, 0), most: LIMITS.connections },
  ];
  const over = sizes.filter(({ size, most }) => size > most);
  for (const { noun, size, most } of over) found.add("nodes", `holds ${size} ${noun}; the limit is ${most}.`);
  return over.length === 0;
}

/**
 * @param {Findings} found
 * @param {any} input
 */
function checkInput(found, input) {
  if (!isGiven(input) || !found.require(isObject(input), "input", input, 'like {"subject": true, "key": "ticket"}'))
    return;
  found.require(typeof (input.subject ?? false) === "boolean", "input.subject", input.subject, "true or false");
  found.optionalTexts(input, "input.", ["key"]);
}

/**
 * @param {Findings} found
 * @param {any} examples
 */
function checkExamples(found, examples) {
  if (!isGiven(examples) || !found.require(Array.isArray(examples), "examples", examples, "a list")) return;
  if (examples.length > LIMITS.examples) {
    found.add("examples", `holds ${examples.length} examples; the limit is ${LIMITS.examples}.`);
    return;
  }
  for (const [i, example] of examples.entries()) {
    const at = `examples[${i}]`;
    if (!found.require(isObject(example), at, example, 'an object with a "text"')) continue;
    found.require(isText(example.text), `${at}.text`, example.text, "some text");
    found.optionalTexts(example, `${at}.`, ["subject"]);
    found.unknownFields(example, `${at}.`, EXAMPLE_FIELDS);
  }
}

/**
 * @param {Findings} found
 * @param {string} id
 * @param {any} node
 */
function checkNode(found, id, node) {
  const at = `nodes.${id}`;
  if (!isText(id)) found.add("nodes", "holds a node whose id is blank.");
  if (!found.require(isObject(node), at, node, 'an object with a "type"')) return;
  const fields = NODE_FIELDS.get(node.type);
  found.require(fields !== undefined, `${at}.type`, node.type, either([...NODE_FIELDS.keys()]));
  found.optionalTexts(node, `${at}.`, ["label", "channel", "template", "detail"]);
  if (fields) found.unknownFields(node, `${at}.`, fields);
  if (node.type === "decision") checkDecision(found, id, node);
  if (node.type === "outcome") {
    found.require(DISPOSITIONS.includes(node.disposition), `${at}.disposition`, node.disposition, either(DISPOSITIONS));
  }
  if (node.type === "task") {
    found.link(id, `${at}.next`, node.next);
    if (isText(node.channel) && !CHANNELS.includes(node.channel)) {
      found.add(`${at}.channel`, `is ${quote(node.channel)}, which is not ${either(CHANNELS)}.`, "warning");
    }
  }
}

/**
 * @param {Findings} found
 * @param {string} start
 */
function checkShape(found, start) {
  const { cycles, unreachable, longestPath } = surveyGraph(start, found.targets);
  for (const cycle of cycles) found.add(`nodes.${cycle.at(-2)}`, `closes a cycle: ${cycle.join(" → ")}.`);
  for (const id of unreachable) found.add(`nodes.${id}`, "cannot be reached from the start.");
  if (longestPath.length > LIMITS.steps) {
    const path = `The path to it has ${longestPath.length} steps, and a run takes at most ${LIMITS.steps}`;
    found.add(`nodes.${longestPath.at(-1)}`, `is too far from the start. ${path}.`);
  }
}
