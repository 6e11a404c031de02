/** Reads all of a long text, in windows that overlap as `tokenizers` lays them, and keeps each token's place. */

import { TabshipError } from "../../errors.js";
import { refusal } from "../arguments.js";
import { inTemplate, roomIn } from "./encoding.js";

/** @import { Located } from "../../tokenizer/offsets.js" */
/** @import { Tokenizer } from "../../tokenizer.js" */
/** @import { Encoded } from "./encoding.js" */
/** @import { TextMeta } from "./meta.js" */

/**
 * The text's tokens begin at `at` among the sequence's, and at `first` among all of the text's.
 * @typedef {Encoded & {at: number, first: number, located: Located[]}} Window
 */

const MAX_CHARACTERS = 1_000_000;

/**
 * @param {unknown} text
 * @param {string} subject
 */
export function readWholeText(text, subject) {
  if (typeof text !== "string") throw refusal(subject, text, "give a string");
  if (text.length > MAX_CHARACTERS && (text.length > 2 * MAX_CHARACTERS || [...text].length > MAX_CHARACTERS)) {
    throw new TabshipError("input", `${subject} has over ${MAX_CHARACTERS.toLocaleString("en")} characters. Split it.`);
  }
  return text;
}

/**
 * @param {string[]} texts The last is read in windows, each after any before it.
 * @param {Tokenizer} tokenizer
 * @param {TextMeta} meta
 * @returns {Window[]}
 */
export function windowsOver(texts, tokenizer, meta) {
  const before = texts.slice(0, -1).map(tokenizer.encode);
  const all = tokenizer.locate(texts[texts.length - 1]);
  const room = roomIn(texts.length, meta) - before.flat().length;
  if (all.length > room && room < Math.floor(meta.max_len / 4)) {
    const left = `${Math.max(room, 0)} of the ${meta.max_len} tokens that this model reads at a time`;
    throw new TabshipError("input", `The question leaves room for ${left}. Shorten it.`);
  }
  // Less than usual where a long question leaves little room, or the windows would hardly advance.
  const step = room - Math.min(meta.overlap ?? 0, Math.floor((3 * room) / 4));
  const windows = [];
  for (let first = 0; first === 0 || first - step + room < all.length; first += Math.max(step, 1)) {
    const located = all.slice(first, first + room);
    const sequence = inTemplate([...before, located.map(({ id }) => id)], meta);
    windows.push({ ...sequence, truncated: false, unpooled: 0, first, located });
  }
  return windows;
}

/**
 * By a code point's number, its place in the string. The text's length comes last.
 * @param {string} text
 */
export function unitsOf(text) {
  const units = [0];
  for (const { length } of text) units.push(units[units.length - 1] + length);
  return units;
}

/**
 * With its offsets in UTF-16 units, in place of code points.
 * @template {{start: number, end: number}} Span
 * @param {Span} span
 * @param {number[]} units
 * @returns {Span}
 */
export const inUnits = (span, units) => ({ ...span, start: units[span.start], end: units[span.end] });
