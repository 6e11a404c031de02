import { Model } from "../../model.js";

/** @import { BatchOptions } from "../../types.js" */
/** @import { Usage } from "../text/encoding.js" */
/** @import { Answer, Rules } from "./spans.js" */

/** A model that points to a question's answer in a text. */
export class ExtractorModel extends Model {
  /**
   * The best span in all of the context. `answer` is `context.slice(start, end)`, and empty if there is none.
   * @param {string} question
   * @param {string} context
   * @param {Partial<Rules> & BatchOptions} [options]
   * @returns {Promise<Answer & {usage: Usage}>}
   */
  answer(question, context, options = {}) {
    return this.callLong("answer", [question, context], options);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, [question, context]) => model.answer(question, context);
}
