/** Figures over many cases. They come from routing kept answers again, with no model. */

import { answerAt, decide, route, takes } from "./routing.js";
import { decisionsOf } from "./workflow.js";

/** @import { Case, Disposition, Edge, Run, Workflow } from "./types.js" */

/** @typedef {Record<Disposition | "unanswered", number>} Tally */

/** From 0.30 to 0.95. */
export const SWEPT_THRESHOLDS = Object.freeze(Array.from({ length: 14 }, (_, i) => (30 + 5 * i) / 100));

/**
 * Leaves out the cases of other workflows.
 * @param {Workflow[]} workflows
 * @param {Case[]} cases
 * @param {number} threshold
 */
export function routeAll(workflows, cases, threshold) {
  return workflows.flatMap((workflow) =>
    cases.filter(({ workflowId }) => workflowId === workflow.id).map((asked) => route(workflow, asked, threshold)),
  );
}

/**
 * @param {Run[]} runs
 * @returns {Tally}
 */
export function tally(runs) {
  const counts = { auto: 0, human: 0, block: 0, unanswered: 0 };
  for (const { outcome } of runs) counts[outcome?.disposition ?? "unanswered"] += 1;
  return counts;
}

/**
 * @param {Workflow[]} workflows
 * @param {Case[]} cases
 * @param {readonly number[]} [thresholds]
 */
export function sweep(workflows, cases, thresholds = SWEPT_THRESHOLDS) {
  return thresholds.map((threshold) => ({ threshold, ...tally(routeAll(workflows, cases, threshold)) }));
}

/**
 * What each decision made of each run that it was asked about, whether or not the run came by it.
 * @param {Workflow} workflow
 * @param {Run[]} runs Of that workflow.
 */
export function branchProbabilities(workflow, runs) {
  return decisionsOf(workflow).map((node) => ({
    node,
    points: runs.flatMap((run) => {
      const answer = answerAt(workflow, run, node);
      if (!answer) return [];
      const { branchProbability, lowConfidence } = decide(node, answer, run.threshold);
      return [{ run, branchProbability, lowConfidence, onPath: run.steps.some((step) => step.node === node.id) }];
    }),
  }));
}

/**
 * How many of the runs took an edge.
 * @param {Run[]} runs
 * @param {Edge} edge
 */
export function traffic(runs, edge) {
  return runs.filter(({ steps }) => steps.some((step) => takes(step, edge))).length;
}
