import { Model } from "../../model.js";

/** @import { BatchOptions, CallOptions } from "../../types.js" */
/** @import { Result } from "./answers.js" */
/** @import { DecideOptions, ScanOptions } from "./index.js" */

/** A model that answers questions about a state. */
export class DecisionModel extends Model {
  /**
   * Answers questions about a state, as the laya package's `predict` does. A state that is too long is cut.
   * @param {unknown} state
   * @param {object} questions
   * @param {DecideOptions & CallOptions} [options]
   * @returns {Promise<Result>}
   */
  decide(state, questions, options = {}) {
    return this.call("decide", [state, questions], options);
  }

  /**
   * Scans a long state in overlapping windows, as `predict_long` does.
   * @param {unknown} state
   * @param {object} questions
   * @param {ScanOptions & BatchOptions} [options]
   * @returns {Promise<Result>}
   */
  decideLong(state, questions, options = {}) {
    return this.callLong("decideLong", [state, questions], options);
  }

  /**
   * What a decision model reads for each question, decoded from its tokens. It runs nothing.
   * @param {unknown} state
   * @param {object} questions
   * @param {CallOptions} [options]
   * @returns {Promise<Record<string, string>>}
   */
  sequences(state, questions, options = {}) {
    return this.callPlain("sequences", [state, questions], options);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, state, questions) => model.decide(state, questions);
}
