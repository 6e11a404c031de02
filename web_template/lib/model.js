import { toData } from "./python-json.js";

/** @import { Result } from "./families/decision/answers.js" */
/** @import { DecideOptions, ScanOptions } from "./families/decision/index.js" */
/** @import { Slot } from "./engine.js" */
/** @import { Decision, ModelInfo } from "./types.js" */

/** A loaded model. Calls may overlap: they wait their turn, and one that fails does not affect the others. */
export class Model {
  #slot;

  /**
   * Made by `load`.
   * @param {Slot} slot
   * @param {ModelInfo} info
   * @param {any} meta
   */
  constructor(slot, info, meta) {
    this.#slot = slot;
    this.info = info;
    this.meta = meta;
  }

  /**
   * Answers questions about a state, as the laya package's `predict` does. A state that is too long is cut.
   * @param {unknown} state
   * @param {object} questions
   * @param {DecideOptions} [options]
   * @returns {Promise<Result>}
   */
  decide(state, questions, options = {}) {
    return this.#call("decide", state, questions, options);
  }

  /**
   * Scans a long state in overlapping windows, as `predict_long` does.
   * @param {unknown} state
   * @param {object} questions
   * @param {ScanOptions} [options]
   * @returns {Promise<Result>}
   */
  decideLong(state, questions, options = {}) {
    return this.#call("decideLong", state, questions, options);
  }

  /**
   * `decide`, with the token ids and unrounded numbers behind the result.
   * @param {unknown} state
   * @param {object} questions
   * @param {DecideOptions} [options]
   * @returns {Promise<{result: Result | null, decisions: Decision[]}>}
   */
  trace(state, questions, options = {}) {
    return this.#call("trace", state, questions, options);
  }

  /**
   * The arguments are copied now, so the caller may change them while the call waits its turn.
   * @param {string} method
   * @param {unknown[]} args
   */
  async #call(method, ...args) {
    return this.#slot.run("call", [method, ...args.map((argument) => toData(argument, `An argument of ${method}()`))]);
  }

  /** Frees the model's memory, after the calls already made. */
  dispose() {
    return this.#slot.close();
  }
}
