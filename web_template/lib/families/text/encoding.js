/** Lays a text or a pair out as tokens, as `transformers` does with `truncation=True`. */

import { createTokenizer } from "../../tokenizer.js";
import { tokenCount } from "../batches.js";

/** @import { Excerpt } from "../../tokenizer.js" */
/** @import { FamilyContext } from "../../types.js" */
/** @import { Slot, TextMeta } from "./meta.js" */

/** @typedef {{tokens: number[], types: number[], truncated: boolean, unpooled: number}} Encoded */

/**
 * @typedef {object} Usage
 * @property {number} input_tokens
 * @property {boolean} truncated
 * @property {number} [windows] For a task that reads all of a text.
 * @property {boolean} [other_scripts] For a model exported with `--scripts`: whether the input has text beyond them.
 */

/**
 * The longer text gives way until both are level, and keeps the odd token.
 * @param {number[]} lengths
 * @param {number} room
 * @param {boolean} keepsSecond Only the first gives way, if that leaves any of it.
 */
function keptLengths(lengths, room, keepsSecond) {
  const [first, second = 0] = lengths;
  if (first + second <= room) return lengths;
  if (lengths.length === 1) return [room];
  if (keepsSecond && second < room) return [room - second, second];
  const shorter = Math.min(first, second, Math.floor(room / 2));
  return first > second ? [room - shorter, shorter] : [shorter, room - shorter];
}

/** @type {(count: number, meta: TextMeta) => Slot[]} For one text, or for two. */
const slotsFor = (count, { template }) => (count === 2 ? template.pair : template.single);

/** @type {(count: number, meta: TextMeta) => number} The tokens that that many texts may have together. */
export const roomIn = (count, meta) => meta.max_len - slotsFor(count, meta).filter((slot) => "token" in slot).length;

/**
 * @param {number[][]} parts
 * @param {TextMeta} meta
 * @returns {{tokens: number[], types: number[], at: number}} The last part begins at `at`.
 */
export function inTemplate(parts, meta) {
  const slots = slotsFor(parts.length, meta);
  const pieces = slots.map((slot) => ("token" in slot ? [slot.token] : parts[slot.text]));
  const last = slots.findIndex((slot) => "text" in slot && slot.text === parts.length - 1);
  const types = pieces.flatMap((piece, i) => piece.map(() => slots[i].type));
  return { tokens: pieces.flat(), types, at: pieces.slice(0, last).flat().length };
}

/**
 * @param {Excerpt[]} parts What `textReader` gives for one text, or for the two of a pair.
 * @param {TextMeta} meta
 * @param {{unpooled?: number, keepsSecond?: boolean}} [how]
 * @returns {Encoded}
 */
export function layOut(parts, meta, { unpooled = 0, keepsSecond = false } = {}) {
  // Only when both of a pair overflow does it matter by how much.
  const needsCounts = parts.filter(({ tokens }) => tokens.length > meta.max_len).length === 2;
  const lengths = parts.map(({ tokens, count }) => (needsCounts ? count() : tokens.length));
  const kept = keptLengths(lengths, roomIn(parts.length, meta), keepsSecond);
  const cut = parts.map(({ tokens }, i) =>
    meta.truncation_side === "left" ? tokens.slice(tokens.length - kept[i]) : tokens.slice(0, kept[i]),
  );
  const { tokens, types } = inTemplate(cut, meta);
  return { tokens, types, truncated: kept.some((length, i) => length < lengths[i]), unpooled };
}

/**
 * @param {Encoded[]} sequences
 * @returns {Usage}
 */
export function usageOf(sequences) {
  return { input_tokens: tokenCount(sequences), truncated: sequences.some(({ truncated }) => truncated) };
}

/**
 * Makes a function that reads as much of a text as the model can take, and one token more.
 * @param {FamilyContext} context
 * @returns {Promise<(text: string) => Excerpt>}
 */
export async function textReader(context) {
  const { excerpt } = await openTokenizer(context);
  return (text) => excerpt(text, context.meta.max_len + 1, context.meta.truncation_side === "left");
}

/** @param {FamilyContext} context */
export async function openTokenizer({ meta, importTokenizers, readJson }) {
  const [library, definition] = await Promise.all([importTokenizers(), readJson("tokenizer.json")]);
  return createTokenizer(library, definition, { cleanUpSpaces: meta.clean_up_tokenization_spaces });
}
