/** Puts encoded texts through a classifier's or an embedder's graph, in runs of bounded size. */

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

/** @type {Layout} Texts lie end to end in one row, so that no work is spent on padding. */
const PACKED = {
  size: tokenCount,

  feeds(texts, meta) {
    const length = tokenCount(texts);
    const pooling = new Float32Array(texts.length * length);
    let start = 0;
    for (const [index, { tokens, unpooled }] of texts.entries()) {
      const weights = tokens.map((_, i) =>
        i < unpooled ? 0 : POOLING_WEIGHTS[meta.pooling](i, tokens.length, unpooled),
      );
      pooling.set(weights, index * length + start);
      start += tokens.length;
    }
    /** @param {(text: Encoded, index: number) => number[]} values */
    const row = (values, tensor = int32) => tensor(texts.flatMap(values), [1, length]);
    /** @param {Encoded} text */
    const positions = ({ tokens }) => [...tokens.keys()];
    return {
      input_ids: row((text) => text.tokens),
      position_ids: row(positions),
      segment_ids: row((text, index) => text.tokens.map(() => index)),
      ...(meta.token_types && { token_type_ids: row((text) => text.types) }),
      ...(meta.rotary && { rotary_positions: row(positions, int64) }),
      pooling: { data: pooling, dims: [texts.length, length] },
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
 * @param {Pick<FamilyContext, "meta" | "run">} context
 * @returns {Promise<number[][]>} That output's row for each text, in order.
 */
export async function runTexts(texts, output, { meta, run }) {
  if (texts.some(({ tokens }) => tokens.length === 0)) {
    throw new TabshipError(
      "input",
      "The text is empty, and this model's tokenizer adds no token of its own. Give some.",
    );
  }
  const { size, feeds } = meta.feeds === "packed" ? PACKED : PADDED;
  const order = [...texts.keys()];
  // Texts of like length waste the least on padding.
  if (meta.feeds === "padded") order.sort((a, b) => texts[a].tokens.length - texts[b].tokens.length);
  /** @param {number[]} group */
  const members = (group) => group.map((index) => texts[index]);
  /** @type {number[][]} */
  const rows = Array(texts.length);
  const groups = groupsOf(order, (some) => size(members(some)) <= meta.row_len);
  await runAll(groups, async (group) => {
    const results = await run(feeds(members(group), meta), [output]);
    for (const [i, index] of group.entries()) rows[index] = rowOf(results[output], i);
  });
  return rows;
}
