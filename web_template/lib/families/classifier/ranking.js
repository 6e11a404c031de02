/** A reranker's order for a query's passages, as `CrossEncoder.rank` gives it. */

import { TabshipError } from "../../errors.js";
import { refusal } from "../arguments.js";
import { usageOf } from "../text/encoding.js";
import { ACTIVATIONS } from "./labels.js";

/** @import { Encoded } from "../text/encoding.js" */
/** @import { Meta } from "./labels.js" */

/** @typedef {{index: number, score: number}} Ranked `index` is the passage's place among those that were given. */

/**
 * @param {unknown} query
 * @param {unknown} passages
 * @param {Meta} meta
 * @returns {string[][]} The pairs to score.
 */
export function readPassages(query, passages, { labels }) {
  if (labels.length !== 1) {
    throw new TabshipError(
      "input",
      `Only a model with one score ranks, and this one has ${labels.length}; call classify().`,
    );
  }
  if (typeof query !== "string") throw refusal("The query", query, "give a string");
  if (!Array.isArray(passages)) throw refusal("The list of passages", passages, "pass an array of strings");
  return passages.map((passage, index) => {
    if (typeof passage === "string") return [query, passage];
    throw refusal(`The passage at index ${index}`, passage, "give a string");
  });
}

/**
 * @param {Encoded[]} pairs
 * @param {number[][]} rows
 * @param {Meta} meta
 */
export function toRanking(pairs, rows, meta) {
  const activation = meta.ranks_by_sigmoid ? "sigmoid" : meta.activation;
  // By the logits, since a sigmoid makes high scores equal.
  const order = [...rows.keys()].sort((a, b) => rows[b][0] - rows[a][0]);
  const ranking = order.map((index) => ({
    index,
    score: activation ? ACTIVATIONS[activation](rows[index][0]) : rows[index][0],
  }));
  return { ranking, usage: usageOf(pairs) };
}
