/** Draws one run with its runners-up, and many runs merged by tool. */

import { percent } from "../../../ui/format.js";
import { drawGraph } from "../../shared/page/graph.js";
import { FINISH } from "../../tools/conversation.js";
import { saysGoalMet } from "../policy.js";
import { toolTaken } from "../trace.js";
import { DECIDERS } from "./wording.js";

/** @import { GraphEdge, GraphNode } from "../../shared/page/graph.js" */
/** @import { Run } from "../types.js" */

const RUNNERS_UP = 2;
// No tool's id has a space.
const START = "the goal";
/** @type {GraphNode} */
const START_NODE = { id: START, label: "Goal", shape: "pill", pickable: false };

/**
 * @param {Run} run
 * @param {(index: number, tool: string) => unknown} onPick
 */
export function runGraph({ steps }, onPick) {
  /** @type {GraphNode[]} */
  const nodes = [{ ...START_NODE, state: "active" }];
  /** @type {GraphEdge[]} */
  const edges = [];
  let from = START;
  for (const [index, { reading, proposal, call = proposal, decider, confirmed, result }] of steps.entries()) {
    const shares = reading.answers.next_action.probabilities ?? {};
    const to = `${index} ${call.tool}`;
    const tone = result?.failed || confirmed === false ? "danger" : decider ? "accent" : "warning";
    nodes.push({
      id: to,
      label: call.tool,
      detail: Object.values(call.args).join(", "),
      tone,
      state: "active",
      pickable: false,
    });
    const isMet = call.tool === FINISH && saysGoalMet(reading);
    const score = isMet
      ? `goal met ${percent(Number(reading.answers.goal_met.noul))}`
      : percent(shares[call.tool] ?? 0);
    edges.push({
      from,
      to,
      label: `${score}\n${decider ? `by ${DECIDERS[decider]}` : "held"}`,
      state: "active",
      dashed: decider !== "model",
    });
    const others = Object.keys(shares).filter((tool) => tool !== call.tool);
    for (const tool of others.sort((a, b) => shares[b] - shares[a]).slice(0, RUNNERS_UP)) {
      nodes.push({ id: `${index} ${tool}`, label: tool, state: "dim", pickable: true });
      edges.push({ from, to: `${index} ${tool}`, label: percent(shares[tool]), state: "dim" });
    }
    from = to;
  }
  /** @param {string} id */
  const pick = (id) => onPick(Number.parseInt(id, 10), id.split(" ")[1]);
  return drawGraph({ label: "The run, with each step's runners-up", nodes, edges, onPick: pick });
}

/** @param {Run[]} runs */
export function mergedGraph(runs) {
  const moves = runs.flatMap(({ steps }) => {
    const tools = steps.flatMap((step) => toolTaken(step) ?? []);
    return tools.map((to, i) => ({ from: tools[i - 1] ?? START, to }));
  });
  const pairs = [...Map.groupBy(moves, ({ from, to }) => `${from}>${to}`).values()];
  const most = Math.max(...pairs.map(({ length }) => length));
  const tools = [...new Set(moves.map(({ to }) => to))];
  return drawGraph({
    label: "Which tool followed which, over all runs",
    direction: "LR",
    nodes: [START_NODE, ...tools.map((id) => (id === FINISH ? { ...START_NODE, id, label: id } : { id, label: id }))],
    edges: pairs.map((same) => ({ ...same[0], label: `${same.length}×`, weight: (same.length - 1) / most })),
  });
}
