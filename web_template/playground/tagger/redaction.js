/** A text without its entities. */

import { unicodePattern } from "../../lib/unicode-pattern.js";

// These are written without spaces, so a word there is not known to go on.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
const NOT_UNSPACED = `(?![${UNSPACED.map((script) => `\\p{Script=${script}}`).join("")}])`;
const WORD = unicodePattern(new RegExp(`(?:${NOT_UNSPACED}[\\p{L}\\p{N}\\p{M}])+`, "gu"));

/**
 * A model may mark only a part of a name, which would leave the rest to be read. So whole words go.
 * @param {string} text
 * @param {{start: number, end: number, entity_group: string}[]} entities In order.
 */
export function redacted(text, entities) {
  const [starts, ends] = [0, 1].map(() => Int32Array.from({ length: text.length + 1 }, (_, at) => at));
  for (const { index, 0: word } of text.matchAll(WORD)) {
    starts.fill(index, index, index + word.length);
    ends.fill(index + word.length, index + 1, index + word.length);
  }
  let [shown, done] = ["", 0];
  for (const entity of entities) {
    // Some tokenizers count the space before a word as part of it.
    const first = entity.start + Math.max(text.slice(entity.start, entity.end).search(/\S/), 0);
    if (starts[first] >= done) shown += `${text.slice(done, starts[first])}[${entity.entity_group}]`;
    done = Math.max(done, ends[entity.end]);
  }
  return shown + text.slice(done);
}
