/** Spares the graph a second run when a call follows a trace of the same input, as each does in `tabship check`. */

/** @import { RunGraph, Tensor } from "../types.js" */

/** @typedef {Record<string, Tensor>} Tensors */

/** @type {(a: ArrayLike<unknown>, b: ArrayLike<unknown>) => boolean} */
const areEqual = (a, b) => a.length === b.length && Array.prototype.every.call(a, (value, i) => value === b[i]);

/** @type {(a: Tensors, b: Tensors) => boolean} */
const areSameFeeds = (a, b) =>
  areEqual(Object.keys(a), Object.keys(b)) &&
  Object.entries(a).every(([name, { data, dims }]) => areEqual(dims, b[name].dims) && areEqual(data, b[name].data));

export class Replay {
  #run;
  #isTracing = false;
  /** @type {{feeds: Tensors, outputs: string[], results: Tensors}[]} */
  #traced = [];

  /** @param {RunGraph} run */
  constructor(run) {
    this.#run = run;
  }

  /**
   * Keeps the runs of `trace`, until any other input comes.
   * @template Result
   * @param {() => Promise<Result>} trace
   */
  async record(trace) {
    this.#traced = [];
    this.#isTracing = true;
    try {
      return await trace();
    } finally {
      this.#isTracing = false;
    }
  }

  /** @type {RunGraph} */
  run = async (feeds, outputs) => {
    if (this.#isTracing) {
      const results = await this.#run(feeds, outputs);
      this.#traced.push(structuredClone({ feeds, outputs: outputs ?? [], results }));
      return results;
    }
    const same = this.#traced.find((run) => areEqual(run.outputs, outputs ?? []) && areSameFeeds(run.feeds, feeds));
    if (same) return structuredClone(same.results);
    this.#traced = [];
    return this.#run(feeds, outputs);
  };
}
