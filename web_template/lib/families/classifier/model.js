import { Model } from "../../model.js";
import { withUsage } from "../text/listed.js";

/** @import { BatchOptions, CallOptions } from "../../types.js" */
/** @import { Result } from "../decision/answers.js" */
/** @import { DecideOptions } from "../decision/index.js" */
/** @import { EmbedOptions } from "../embedder/index.js" */
/** @import { Classification, TextOrPair } from "./labels.js" */
/** @import { Ranked } from "./ranking.js" */

/** A model that labels or scores a text, or a pair of texts. */
export class ClassifierModel extends Model {
  /**
   * A classifier's label and scores for a text, or for a pair of texts. One that is too long is cut.
   * @param {TextOrPair} input
   * @param {EmbedOptions & CallOptions} [options] A reranker may have prompts, as an embedder does.
   * @returns {Promise<Classification>}
   */
  classify(input, options = {}) {
    return this.call("classify", [input], options);
  }

  /**
   * `classify` for each input, in batches.
   * @param {TextOrPair[]} inputs
   * @param {EmbedOptions & BatchOptions} [options]
   * @returns {Promise<Classification[]>}
   */
  classifyMany(inputs, options = {}) {
    return this.callLong("classifyMany", [inputs], options);
  }

  /**
   * A reranker's scores for some passages, best first.
   * @param {string} query
   * @param {string[]} passages
   * @param {EmbedOptions & BatchOptions} [options]
   * @returns {Promise<Ranked[] & {usage: Classification["usage"]}>}
   */
  async rank(query, passages, options = {}) {
    const { ranking, usage } = await this.callLong("rankingOf", [query, passages], options);
    return withUsage(ranking, usage);
  }

  /**
   * Answers questions as a decision model does, if the classifier was trained on entailment.
   * @param {unknown} state
   * @param {object} questions
   * @param {DecideOptions & CallOptions} [options]
   * @returns {Promise<Result>}
   */
  decide(state, questions, options = {}) {
    return this.call("decide", [state, questions], options);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, state, questions) => {
    if (questions?.size) return model.decide(state, questions);
    return Array.isArray(state[1]) ? model.rank(state[0], state[1]) : model.classify(state);
  };
}
