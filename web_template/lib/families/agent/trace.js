/** A record of every decision in a plan, in the form that `tabship check` compares with PyTorch's. */

import { canonicalCall } from "./transcript.js";
import { softmax } from "./vectors.js";

/** @import { Decision } from "../../types.js" */
/** @import { Plan, PlanStep, Step } from "./planner.js" */
/** @import { Observer } from "./step.js" */

/**
 * @typedef {object} Outcome
 * @property {(Step & {plan: PlanStep[], stop: Plan["stop"]}) | null} result Null when an output is not finite.
 * @property {(Decision & {samples: Record<string, string>})[]} decisions
 * @property {Record<string, string>} texts
 */

export class Trace {
  /** @type {Outcome["decisions"]} */
  #decisions = [];
  #stepNumber = 0;
  #bytesRead = 0;

  /** @type {Observer} */
  observe = (name, scores, { sharpness = 1, withLogits = true } = {}) => {
    this.#decisions.push({
      name: `step ${this.#stepNumber} ${name}`,
      tokens: [],
      logits: withLogits ? scores : [],
      probabilities: softmax(scores.map((score) => score * sharpness)),
      extras: {},
      samples: {},
    });
  };

  /**
   * Records the route, with the rows that end each third of the step's new bytes. All would be megabytes for a case.
   * @param {Uint8Array} ids
   * @param {Record<string, Float32Array>} outputs
   * @param {number[]} routeLogits
   */
  beginStep(ids, outputs, routeLogits) {
    const start = this.#bytesRead;
    this.#bytesRead = ids.length;
    this.#stepNumber++;
    this.observe("route", routeLogits);
    const decision = this.#decisions[this.#decisions.length - 1];
    decision.tokens = Array.from(ids);
    const ends = [1, 2, 3].map((third) => start + Math.floor(((ids.length - start) * third) / 3));
    for (const [name, values] of Object.entries(outputs)) {
      const width = values.length / ids.length;
      const rows = ends.map((end) => new Uint8Array(values.slice((end - 1) * width, end * width).buffer));
      decision.samples[name] = btoa(rows.map((bytes) => String.fromCharCode(...bytes)).join(""));
    }
  }

  /**
   * @param {Plan | null} plan Null when an output was not finite.
   * @returns {Outcome}
   */
  outcome(plan) {
    if (!plan) return { result: null, decisions: this.#decisions, texts: {} };
    const { steps, stop, last } = plan;
    const { result: _, ...first } = /** @type {PlanStep} */ (steps[0] ?? last);
    const calls = steps.map((step) => canonicalCall(String(step.tool), step.arguments));
    const texts = { call: calls[0] ?? "", plan: [...calls, stop].join("\n") };
    return { result: { ...first, plan: steps, stop }, decisions: this.#decisions, texts };
  }
}
