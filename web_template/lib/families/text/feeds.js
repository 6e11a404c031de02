/** Puts encoded texts through an encoder's graph, in runs of bounded size. */

import { TabshipError } from "../../errors.js";
import { groupsOf, int32, int64, longest, pad, rowOf, runAll, tokenCount } from "../batches.js";

/** @import { FamilyContext, Tensor } from "../../types.js" */
/** @import { Encoded } from "./encoding.js" */
/** @import { Pooling, TextMeta } from "./meta.js" */

/**
 * @typedef {object} Layout
 * @property {(texts: Encoded[]) => number} size The tokens that one run over these would take.
 * @property {(texts: Encoded[], meta: TextMeta) => Record<string, Tensor>} feeds
 */

/**
 * What a token adds to its text's vector, where the first `skipped` of `count` add nothing.
 * @type {Readonly<Record<Pooling, (index: number, count: number, skipped: number) => number>>}
 */
const POOLING_WEIGHTS = Object.freeze({
  cls: (index) => Number(index === 0),
  lasttoken: (index, count) => Number(index === count - 1),
  mean: (_, count, skipped) => 1 / (count - skipped),
  mean_sqrt_len_tokens: (_, count, skipped) => (count - skipped) ** -0.5,
  weightedmean: (index, count, skipped) => (2 * (index + 1)) / (count * (count + 1) - skipped * (skipped + 1)),
});

/**
 * @param {Encoded[]} texts
 * @param {Pooling} mode
 * @returns {Tensor}
 */
function poolingWeights(texts, mode) {
  const length = tokenCount(texts);
  const data = new Float32Array(texts.length * length);
  let start = 0;
  for (const [index, { tokens, unpooled }] of texts.entries()) {
    const weights = tokens.map((_, i) => (i < unpooled ? 0 : POOLING_WEIGHTS[mode](i, tokens.length, unpooled)));
    data.set(weights, index * length + start);
    start += tokens.length;
  }
  return { data, dims: [texts.length, length] };
}

/**
 * @param {number[]} tokens
 * @param {TextMeta} meta
 */
function positionsOf(tokens, { unplaced_id = null }) {
  let last = unplaced_id ?? -1;
  return tokens.map((id) => (id === unplaced_id ? id : ++last));
}

/** @type {Layout} Texts lie end to end in one row, so that no work is spent on padding. */
const PACKED = {
  size: tokenCount,

  feeds(texts, meta) {
    const length = tokenCount(texts);
    /** @param {(text: Encoded, index: number) => number[]} values */
    const row = (values, tensor = int32) => tensor(texts.flatMap(values), [1, length]);
    /** @param {Encoded} text */
    const positions = ({ tokens }) => positionsOf(tokens, meta);
    return {
      input_ids: row((text) => text.tokens),
      position_ids: row(positions),
      segment_ids: row((text, index) => text.tokens.map(() => index)),
      ...(meta.token_types && { token_type_ids: row((text) => text.types) }),
      ...(meta.rotary && { rotary_positions: row(positions, int64) }),
      ...(meta.pooling && { pooling: poolingWeights(texts, meta.pooling) }),
    };
  },
};

/** @type {Layout} A batch padded on the right. */
const PADDED = {
  size: (texts) => texts.length * longest(texts),

  feeds(texts, meta) {
    const length = longest(texts);
    /** @param {(text: Encoded) => number[]} values */
    const batch = (values, filler = 0) => {
      const padded = texts.flatMap((text) => pad(values(text), length, filler));
      return int64(padded, [texts.length, length]);
    };
    return {
      input_ids: batch((text) => text.tokens, meta.pad_id),
      attention_mask: batch((text) => text.tokens.map(() => 1)),
      ...(meta.token_types && { token_type_ids: batch((text) => text.types) }),
      ...(meta.pooling_mask && {
        pooling_mask: batch((text) => text.tokens.map((_, i) => Number(i >= text.unpooled))),
      }),
    };
  },
};

/**
 * @param {Encoded[]} texts
 * @param {string} output
 * @param {Pick<FamilyContext, "meta" | "run" | "requireRoom" | "pace">} context
 * @returns {Promise<number[][]>} For each text, in order: that output's row, or its tokens' rows end to end.
 */
export async function runTexts(texts, output, { meta, run, requireRoom, pace }) {
  if (texts.some(({ tokens }) => tokens.length === 0)) {
    throw new TabshipError(
      "input",
      "The text is empty, and this model's tokenizer adds no token of its own. Give some.",
    );
  }
  for (const { tokens } of texts) requireRoom(tokens.length);
  const { size, feeds } = meta.feeds === "packed" ? PACKED : PADDED;
  const order = [...texts.keys()];
  // Texts of like length waste the least on padding.
  if (meta.feeds === "padded") order.sort((a, b) => texts[a].tokens.length - texts[b].tokens.length);
  /** @param {number[]} group */
  const members = (group) => group.map((index) => texts[index]);
  /** @type {number[][]} */
  const rows = Array(texts.length);
  const groups = groupsOf(order, (some) => size(members(some)) <= meta.row_len);
  await runAll(
    groups,
    async (group) => {
      const results = await run(feeds(members(group), meta), [output]);
      for (const [i, row] of byText(results[output], members(group)).entries()) rows[group[i]] = row;
    },
    pace,
  );
  return rows;
}

/** @type {(output: Tensor, texts: Encoded[]) => number[][]} */
function byText(output, texts) {
  if (output.dims.length === 2) return texts.map((_, i) => rowOf(output, i));
  const [batch, length, width] = output.dims;
  let start = 0;
  return texts.map(({ tokens }) => {
    const own = /** @type {Float32Array} */ (output.data).subarray(start * width, (start + tokens.length) * width);
    start += batch > 1 ? length : tokens.length;
    return Array.from(own);
  });
}

/**
 * Makes the method by which an engine has sequences of some lengths run, to compile its shaders.
 * @param {string} output
 * @param {FamilyContext} context
 * @returns {(lengths: any) => Promise<unknown>}
 */
export const warmUp = (output, context) => (lengths) => {
  const zeros = (/** @type {number} */ length) => Array(Math.min(length, context.meta.max_len)).fill(0);
  const texts = Array.from(lengths, (length) => ({
    tokens: zeros(length),
    types: zeros(length),
    truncated: false,
    unpooled: 0,
  }));
  return runTexts(texts, output, context);
};
