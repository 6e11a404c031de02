/** The three pictures of a workflow: a run's path, that run's every option, and the traffic of many runs. */

import { element } from "../../../ui/dom.js";
import { percent } from "../../../ui/format.js";
import { drawGraph } from "../../shared/page/graph.js";
import { traffic } from "../analytics.js";
import { nodeOf } from "../nodes.js";
import { answerAt, decide, takes } from "../routing.js";
import { edgesOf } from "../workflow.js";
import { ENDINGS, settingPercent } from "./widgets.js";

/** @import { GraphEdge, GraphNode } from "../../shared/page/graph.js" */
/** @import { DecisionNode, DecisionStep, Edge, Run, Workflow, WorkflowNode } from "../types.js" */

/** @typedef {{label: string, nodes: GraphNode[], edges: GraphEdge[]}} Picture */

const UNSURE = "unsure";

/**
 * @param {WorkflowNode} node
 * @returns {GraphNode}
 */
function shapeOf(node) {
  const { id, label } = node;
  if (node.type === "task") return { id, label, detail: node.channel, shape: "box" };
  if (node.type === "outcome") return { id, label, shape: "circle", tone: ENDINGS[node.disposition].tone };
  const rules = [
    node.cutoff !== null && `yes from ${settingPercent(node.cutoff)}`,
    node.minConfidence !== null && `needs ${settingPercent(node.minConfidence)}`,
  ];
  return { id, label, detail: rules.filter(Boolean).join("\n"), shape: "diamond" };
}

/**
 * @param {Workflow} workflow
 * @param {Edge} edge
 * @param {string} [amount]
 * @returns {GraphEdge}
 */
function lineOf(workflow, { from, to, kind, key }, amount) {
  const node = nodeOf(workflow, from);
  const name = node.type !== "decision" ? "" : kind === "escalation" ? UNSURE : routeName(node, key);
  return { from, to, label: [name, amount].filter(Boolean).join("\n"), dashed: kind === "escalation" };
}

/**
 * @param {DecisionNode} node
 * @param {string} key
 */
export function routeName({ question }, key) {
  if (question.type === "noul") return key === "true" ? "yes" : "no";
  return question.type === "score" ? `level ${key}` : key;
}

/**
 * Every branch that was asked about has its probability, on the run's path or not.
 * @param {Workflow} workflow
 * @param {Run} [run]
 * @returns {Picture}
 */
export function pathPicture(workflow, run) {
  /**
   * @param {number} place In the run's steps.
   * @param {number} delay
   * @returns {Pick<GraphNode, "state" | "step">}
   */
  const lit = (place, delay) =>
    !run ? {} : place < 0 ? { state: "dim" } : { state: "active", step: 2 * place + delay };
  const visited = [...(run?.steps ?? []).map((step) => step.node), run?.unanswered];
  const edges = edgesOf(workflow).map((edge) => {
    const node = nodeOf(workflow, edge.from);
    const answer = run && node.type === "decision" && edge.kind === "route" && answerAt(workflow, run, node);
    const amount = answer ? percent(decide(node, answer, run.threshold).masses[edge.key]) : undefined;
    return { ...lineOf(workflow, edge, amount), ...lit(run?.steps.findIndex((step) => takes(step, edge)) ?? -1, 1) };
  });
  const nodes = Array.from(workflow.nodes.values(), (node) => ({
    ...shapeOf(node),
    ...lit(visited.indexOf(node.id), 0),
  }));
  return { label: `Diagram of ${workflow.name}`, nodes, edges };
}

/**
 * @param {Workflow} workflow
 * @param {Run[]} runs
 * @returns {Picture}
 */
export function trafficPicture(workflow, runs) {
  const edges = edgesOf(workflow).map((edge) => {
    const taken = traffic(runs, edge);
    const state = /** @type {GraphEdge["state"]} */ (taken > 0 ? "active" : "dim");
    return { ...lineOf(workflow, edge, `${taken} of ${runs.length}`), state, weight: taken / (runs.length || 1) };
  });
  return { label: `Traffic through ${workflow.name}`, nodes: Array.from(workflow.nodes.values(), shapeOf), edges };
}

/**
 * @param {Workflow} workflow
 * @param {Run} run
 * @returns {Picture}
 */
export function optionsPicture(workflow, run) {
  /** @type {Picture} */
  const picture = { label: "Every option of this run's decisions", nodes: [], edges: [] };
  const visited = [...run.steps.map((step) => step.node), ...(run.unanswered === null ? [] : [run.unanswered])];
  for (const [place, id] of visited.entries()) {
    const [node, step] = [nodeOf(workflow, id), run.steps.at(place)];
    const [here, next] = [`step ${place}`, `step ${place + 1}`];
    picture.nodes.push({ ...shapeOf(node), id: here, state: "active" });
    if (step?.type === "task") picture.edges.push({ from: here, to: next, state: "active" });
    if (step?.type !== "decision" || node.type !== "decision") continue;
    for (const option of optionShapes(workflow, node, step)) {
      const name = `${here} option ${option.id}`;
      picture.nodes.push({ ...option, id: name });
      picture.edges.push({ from: here, to: name, state: option.state, weight: option.weight });
      if (option.state !== "active") continue;
      picture.edges.push({
        from: name,
        to: next,
        state: "active",
        ...(step.escalated && { label: UNSURE, dashed: true }),
      });
    }
  }
  return picture;
}

/**
 * @param {Workflow} workflow
 * @param {DecisionNode} node
 * @param {DecisionStep} step
 * @returns {GraphNode[]}
 */
function optionShapes(workflow, node, step) {
  return node.options.map(({ key, label, route }) => ({
    id: key,
    label,
    detail: `${percent(step.probabilities[key])}\n→ ${nodeOf(workflow, String(node.routes.get(route))).label}`,
    shape: "pill",
    weight: step.probabilities[key],
    state: key === step.selected ? "active" : "dim",
  }));
}

/**
 * On a narrow screen a graph scrolls sideways, and what is lit matters most.
 * @param {HTMLElement} box
 */
function keepingPathInView(box) {
  const centre = () => {
    const lit = Array.from(box.querySelectorAll(".node[data-state=active]"), (node) => node.getBoundingClientRect());
    if (lit.length === 0) return;
    const middle = (Math.min(...lit.map(({ left }) => left)) + Math.max(...lit.map(({ right }) => right))) / 2;
    box.scrollLeft += middle - box.getBoundingClientRect().left - box.clientWidth / 2;
  };
  new ResizeObserver(centre).observe(box);
  return box;
}

/** @param {string} id */
export function createDiagram(id) {
  const holder = element("div", { id, class: "workflow-diagram" });
  let drawn = "";
  return {
    element: holder,
    /** @param {Picture} picture The same one again is left alone, so that a moving slider does not make it flicker. */
    show(picture) {
      const wanted = JSON.stringify(picture);
      if (wanted !== drawn) holder.replaceChildren(keepingPathInView(drawGraph(picture)));
      drawn = wanted;
    },
  };
}
