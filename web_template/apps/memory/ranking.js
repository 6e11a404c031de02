/** Recall's order: how like the query a fact is, times how far it is believed. */

import { TabshipError } from "../../lib/errors.js";
import { topRows } from "../retrieval/vectors.js";
import { similarities } from "./event-questions.js";
import { stands } from "./lifecycle.js";
import { STATEMENT } from "./records.js";

/** @import { Store } from "../retrieval/store.js" */
/** @import { Models } from "../shared/types.js" */
/** @import { Fact } from "./types.js" */

/** @typedef {{limit?: number, floor?: number, includeReview?: boolean}} RecallOptions `floor` is a cosine. */
/** @typedef {{fact: Fact, sim: number, score: number}} Hit */

/**
 * @param {string} query
 * @param {Fact[]} facts
 * @param {Models} models
 * @param {Store} store
 * @param {RecallOptions} [options]
 * @returns {Promise<Hit[]>}
 */
export async function rank(query, facts, models, store, { limit = 5, floor = 0.15, includeReview = false } = {}) {
  if (!STATEMENT.accepts(query)) throw new TabshipError("input", `A query must be ${STATEMENT.wants}.`);
  const believed = facts.filter((fact) => stands(fact) && (includeReview || fact.status !== "needs_review"));
  const cosines = await similarities(query.trim(), believed, models, store, { keepText: false });
  const scores = cosines.map((cosine, row) => cosine * believed[row].pTrue);
  const near = [...believed.keys()].filter((row) => cosines[row] >= floor);
  return topRows(scores, near, limit).map((row) => ({ fact: believed[row], sim: cosines[row], score: scores[row] }));
}
