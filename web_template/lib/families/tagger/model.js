import { Model } from "../../model.js";
import { withUsage } from "../text/listed.js";

/** @import { BatchOptions } from "../../types.js" */
/** @import { Usage } from "../text/encoding.js" */
/** @import { Entity, Strategy } from "./entities.js" */

/** A model that finds entities in a text. */
export class TaggerModel extends Model {
  /**
   * The entities in all of a text, in order. `text.slice(start, end)` is each one's own.
   * @param {string} text
   * @param {{aggregationStrategy?: Strategy} & BatchOptions} [options] As in the `transformers` pipeline. Default: "simple".
   * @returns {Promise<Entity[] & {usage: Usage}>}
   */
  async tag(text, options = {}) {
    const { entities, usage } = await this.callLong("entitiesIn", [text], options);
    return withUsage(entities, usage);
  }

  /** @type {import("../models.js").Ask} */
  static ask = (model, text) => model.tag(text);
}
