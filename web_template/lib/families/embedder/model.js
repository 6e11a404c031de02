import { Model } from "../../model.js";

/** @import { BatchOptions, CallOptions } from "../../types.js" */
/** @import { Embedding, EmbedOptions } from "./index.js" */

/** A model that turns a text into a vector. */
export class EmbedderModel extends Model {
  /**
   * An embedder's vector for a text. One that is too long is cut.
   * @param {string} text
   * @param {EmbedOptions & CallOptions} [options]
   * @returns {Promise<Embedding>}
   */
  embed(text, options = {}) {
    return this.call("embed", [text], options);
  }

  /**
   * `embed` for each text, in batches.
   * @param {string[]} texts
   * @param {EmbedOptions & BatchOptions} [options]
   * @returns {Promise<Embedding[]>}
   */
  embedMany(texts, options = {}) {
    return this.callLong("embedMany", [texts], options);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, text) => model.embed(text);
}
