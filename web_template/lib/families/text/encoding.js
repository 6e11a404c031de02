/** Lays a text or a pair out as tokens, as `transformers` does with `truncation=True`. */

import { createTokenizer } from "../../tokenizer.js";
import { tokenCount } from "../batches.js";

/** @import { Excerpt } from "../../tokenizer.js" */
/** @import { FamilyContext } from "../../types.js" */
/** @import { TextMeta } from "./meta.js" */

/** @typedef {{tokens: number[], types: number[], truncated: boolean, unpooled: number}} Encoded */
/** @typedef {{input_tokens: number, truncated: boolean}} Usage */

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

/**
 * @param {Excerpt[]} parts What `textReader` gives for one text, or for the two of a pair.
 * @param {TextMeta} meta
 * @param {{unpooled?: number, keepsSecond?: boolean}} [how]
 * @returns {Encoded}
 */
export function layOut(parts, { template, max_len, truncation_side }, { unpooled = 0, keepsSecond = false } = {}) {
  const slots = parts.length === 2 ? template.pair : template.single;
  // Only when both of a pair overflow does it matter by how much.
  const needsCounts = parts.filter(({ tokens }) => tokens.length > max_len).length === 2;
  const lengths = parts.map(({ tokens, count }) => (needsCounts ? count() : tokens.length));
  const kept = keptLengths(lengths, max_len - slots.filter((slot) => "token" in slot).length, keepsSecond);
  const pieces = slots.map((slot) => {
    if ("token" in slot) return [slot.token];
    const { tokens } = parts[slot.text];
    const start = truncation_side === "left" ? tokens.length - kept[slot.text] : 0;
    return tokens.slice(start, start + kept[slot.text]);
  });
  return {
    tokens: pieces.flat(),
    types: pieces.flatMap((piece, i) => piece.map(() => slots[i].type)),
    truncated: kept.some((length, i) => length < lengths[i]),
    unpooled,
  };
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
