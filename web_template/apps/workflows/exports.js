/** Writes runs, with the workflows that they followed, as Turtle, JSON-LD or plain JSON. */

import { jsonText } from "../shared/json.js";
import { named, toJsonLd, toTurtle } from "../shared/rdf.js";
import { asText } from "./options.js";
import { own } from "./templates.js";
import { EXPORT_VERSION, NODE_CLASSES, PREFIXES, QUESTION_CLASSES, vocabulary } from "./vocabulary.js";

/** @import { RdfGraph, Thing } from "../shared/rdf.js" */
/** @import { DecisionNode, Run, Workflow, WorkflowNode } from "./types.js" */

/** @typedef {(workflows: Workflow[], runs: Run[]) => string} Export */

/** @type {Export} */
export const runsAsTurtle = (workflows, runs) => toTurtle(describe(workflows, runs));

/** @type {Export} */
export const runsAsJsonLd = (workflows, runs) => toJsonLd(describe(workflows, runs));

/** @type {Export} */
export const runsAsJson = (workflows, runs) =>
  jsonText({
    format: "tabship-workflow-runs",
    version: EXPORT_VERSION,
    workflows: workflows.map(({ definition }) => definition),
    runs,
  });

/**
 * @param {Workflow[]} workflows
 * @param {Run[]} runs
 * @returns {RdfGraph}
 */
function describe(workflows, runs) {
  const entities = [...new Set(workflows.map(({ entity }) => entity).filter(Boolean))].map((entity) => ({
    id: named("entity", entity),
    types: ["owl:Class"],
    properties: { "rdfs:label": entity, "rdfs:subClassOf": { id: "wf:Case" } },
  }));
  const facts = workflows.flatMap((workflow) => [
    ...runs.filter(({ workflowId }) => workflowId === workflow.id).flatMap((run) => runThings(workflow, run)),
    ...workflowThings(workflow),
  ]);
  return { prefixes: PREFIXES, things: [...facts, ...entities, ...vocabulary()] };
}

/**
 * @param {{id: string}} name
 * @param {string} type
 * @param {Thing["properties"]} values By their names in the vocabulary, but for `label` and `comment`.
 * @returns {Thing}
 */
function thing({ id }, type, { label, comment, ...values }) {
  const properties = Object.fromEntries(Object.entries(values).map(([name, value]) => [`wf:${name}`, value]));
  return { id, types: [`wf:${type}`], properties: { "rdfs:label": label, "rdfs:comment": comment, ...properties } };
}

/** @type {(workflow: Workflow, ...parts: string[]) => {id: string}} */
const within = (workflow, ...parts) => ({ id: named("data", "workflow", workflow.id, ...parts) });

/** @param {Workflow} workflow */
function workflowThings(workflow) {
  const nodes = [...workflow.nodes.values()];
  const whole = thing(within(workflow), "Workflow", {
    label: workflow.name,
    comment: workflow.description || null,
    id: workflow.id,
    domain: workflow.domain || null,
    startsAt: within(workflow, "node", workflow.start),
    hasNode: nodes.map(({ id }) => within(workflow, "node", id)),
  });
  return [whole, ...nodes.flatMap((node) => nodeThings(workflow, node))];
}

/**
 * @param {Workflow} workflow
 * @param {WorkflowNode} node
 */
function nodeThings(workflow, node) {
  const name = within(workflow, "node", node.id);
  const common = { label: node.label, id: node.id };
  if (node.type === "outcome") {
    return [thing(name, NODE_CLASSES[node.disposition], { ...common, detail: node.detail || null })];
  }
  if (node.type === "task") {
    const { channel, template, next } = node;
    return [thing(name, NODE_CLASSES.task, { ...common, channel, template, next: within(workflow, "node", next) })];
  }
  const decision = thing(name, NODE_CLASSES.decision, {
    ...common,
    asks: within(workflow, "question", node.id),
    escalatesTo: node.onLowConfidence === null ? null : within(workflow, "node", node.onLowConfidence),
    minConfidence: node.minConfidence,
    cutoff: node.cutoff,
  });
  return [decision, ...questionThings(workflow, node)];
}

/**
 * @param {Workflow} workflow
 * @param {DecisionNode} node
 */
function questionThings(workflow, { id, question, options, routes }) {
  const described = options.map(({ key, label, route }) => {
    const description = Array.isArray(question.criteria) ? null : own(question.criteria, key);
    return thing(within(workflow, "option", id, key), "Option", {
      label,
      comment: description ? asText(description) : null,
      key,
      route,
      routesTo: within(workflow, "node", String(routes.get(route))),
    });
  });
  const asked = thing(within(workflow, "question", id), QUESTION_CLASSES[question.type], {
    instructions: asText(question.instructions),
    hasOption: described.map((option) => ({ id: option.id })),
  });
  return [asked, ...described];
}

/**
 * @param {Workflow} workflow
 * @param {Run} run
 */
function runThings(workflow, run) {
  // With the threshold in the name, two exports of one case can be merged without mixing their paths.
  /** @param {(string | number)[]} parts */
  const part = (...parts) => ({ id: named("data", "run", run.id, run.threshold, ...parts) });
  const steps = run.steps.filter((step) => step.type === "decision");
  const decisions = steps.map((step, i) =>
    thing(part("decision", i + 1), "Decision", {
      atNode: within(workflow, "node", step.node),
      selected: within(workflow, "option", step.node, step.selected),
      branchProbability: step.branchProbability,
      threshold: step.threshold,
      lowConfidence: step.lowConfidence,
      escalated: step.escalated,
      followedBy: i + 1 < steps.length ? part("decision", i + 2) : null,
    }),
  );
  const effects = run.effects.map(({ node, channel, text }, i) =>
    thing(part("effect", i + 1), "Effect", { ofTask: within(workflow, "node", node), channel, text }),
  );
  const input = thing({ id: named("data", "case", run.id) }, "Case", {
    subject: run.input.subject,
    text: run.input.text,
  });
  if (workflow.entity) input.types.push(named("entity", workflow.entity));
  const whole = thing(part(), "Run", {
    id: run.id,
    runOf: within(workflow),
    processes: { id: input.id },
    source: run.source,
    at: new Date(run.at),
    threshold: run.threshold,
    truncated: run.truncated,
    lowestProbability: run.lowestProbability,
    hasDecision: decisions.map(({ id }) => ({ id })),
    performed: effects.map(({ id }) => ({ id })),
    endedAt: run.outcome && within(workflow, "node", run.outcome.node),
    detail: run.outcome?.detail || null,
  });
  return [whole, input, ...decisions, ...effects];
}
