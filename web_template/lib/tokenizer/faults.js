/** What a tokenizer refuses. */

import { TabshipError } from "../errors.js";

/**
 * @param {string} stage
 * @param {{type: string}} config
 */
export const unknownStep = (stage, { type }) =>
  new TabshipError("site", `This library does not know the tokenizer's ${type} ${stage}. Use the site's own lib/.`);

/**
 * The id for what a vocabulary lacks. Where there is none, Rust refuses the text too.
 * @param {number | null | undefined} id
 * @param {string} text
 */
export function unknownId(id, text) {
  if (typeof id === "number") return id;
  const quoted = JSON.stringify(text.slice(0, 40));
  throw new TabshipError("input", `This model has no token for ${quoted}, and none for unknown text. Leave it out.`);
}
