import { Model } from "../../model.js";

/** @import { Result } from "../decision/answers.js" */
/** @import { DecideOptions } from "../decision/index.js" */
/** @import { EmbedOptions } from "../embedder/index.js" */
/** @import { Classification, TextOrPair } from "./labels.js" */

/** A model that labels or scores a text, or a pair of texts. */
export class ClassifierModel extends Model {
  /**
   * A classifier's label and scores for a text, or for a pair of texts. One that is too long is cut.
   * @param {TextOrPair} input
   * @param {EmbedOptions} [options] A reranker may have prompts, as an embedder does.
   * @returns {Promise<Classification>}
   */
  classify(input, options = {}) {
    return this.call("classify", input, options);
  }

  /**
   * `classify` for each input, in batches.
   * @param {TextOrPair[]} inputs
   * @param {EmbedOptions} [options]
   * @returns {Promise<Classification[]>}
   */
  classifyMany(inputs, options = {}) {
    return this.call("classifyMany", inputs, options);
  }

  /**
   * Answers questions as a decision model does, if the classifier was trained on entailment.
   * @param {unknown} state
   * @param {object} questions
   * @param {DecideOptions} [options]
   * @returns {Promise<Result>}
   */
  decide(state, questions, options = {}) {
    return this.call("decide", state, questions, options);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, state, questions) => (questions?.size ? model.decide(state, questions) : model.classify(state));
}
