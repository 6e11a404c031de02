/** Finds the passages of some documents that are nearest to a query. */

import { embedStored } from "../retrieval/embeddings.js";
import { KeywordIndex } from "../retrieval/keywords.js";
import { splitPassages } from "../retrieval/passages.js";
import { transientStore } from "../retrieval/store.js";
import { topRows, VectorIndex } from "../retrieval/vectors.js";

/** @import { Progress } from "../retrieval/embeddings.js" */
/** @import { Chunking } from "../retrieval/passages.js" */
/** @import { Store } from "../retrieval/store.js" */
/** @import { Models } from "../shared/types.js" */

/** @typedef {{id: string, title: string, dataset: string, text: string}} Document */
/** @typedef {{docId: string, dataset: string, text: string, start: number, end: number}} Passage */
/** @typedef {Passage & {cosine: number, score: number}} Hit `score` is what it was ranked by. */
/** @typedef {{k?: number, retriever?: "dense" | "hybrid", docId?: string | null, dataset?: string}} Search */

export const DEFAULT_K = 3;
const COSINE_SHARE = 0.6;

/**
 * @param {Document[]} documents
 * @param {Chunking} [chunking]
 * @returns {Passage[]}
 */
export const passagesOf = (documents, chunking) =>
  documents.flatMap(({ id, dataset, text }) =>
    splitPassages(text, chunking).map((passage) => ({ ...passage, docId: id, dataset })),
  );

/**
 * Whether the hits hold every sentence of some evidence, which may run from one passage into the next.
 * @param {{text: string}[]} hits
 * @param {string} evidence
 */
export const holdEvidence = (hits, evidence) =>
  splitPassages(evidence, { sentences: 1, overlap: 0 }).every((sentence) =>
    hits.some(({ text }) => text.includes(sentence.text)),
  );

/**
 * Adds to the totals of some rows their scores, stretched to run from 0 to `weight`.
 * @param {Float64Array} totals
 * @param {Float64Array} scores
 * @param {number[]} rows
 * @param {number} weight
 */
function addStretched(totals, scores, rows, weight) {
  let [least, most] = [Infinity, -Infinity];
  for (const row of rows) {
    least = Math.min(least, scores[row]);
    most = Math.max(most, scores[row]);
  }
  for (const row of rows) totals[row] += (weight * (scores[row] - least)) / (most - least || 1);
}

export class PassageIndex {
  #vectors;
  /** @type {KeywordIndex | undefined} */
  #keywords;

  /**
   * @param {Document[]} documents
   * @param {Models} models
   * @param {{chunking?: Chunking, store?: Store, onProgress?: Progress}} [options]
   */
  static build(documents, models, { chunking, ...options } = {}) {
    return PassageIndex.embed(passagesOf(documents, chunking), models, options);
  }

  /**
   * `build`, for documents that are already cut up.
   * @param {Passage[]} passages
   * @param {Models} models
   * @param {{store?: Store, onProgress?: Progress}} [options]
   */
  static async embed(passages, models, { store = transientStore(), onProgress } = {}) {
    const texts = passages.map(({ text }) => text);
    return new PassageIndex(passages, new VectorIndex(await embedStored(texts, models, store, onProgress)));
  }

  /**
   * @param {Passage[]} passages
   * @param {VectorIndex} vectors
   */
  constructor(passages, vectors) {
    this.passages = passages;
    this.#vectors = vectors;
  }

  /**
   * @param {string} query
   * @param {Models} models
   * @param {Search} [search]
   */
  async search(query, models, search) {
    const [vector] = await models.embed([query]);
    return this.nearest(query, vector, search);
  }

  /**
   * `search`, for a query that is already embedded.
   * @param {string} query
   * @param {ArrayLike<number>} vector
   * @param {Search} [search]
   * @returns {Hit[]}
   */
  nearest(query, vector, { k = DEFAULT_K, retriever = "dense", docId, dataset } = {}) {
    const { passages } = this;
    const rows = [...passages.keys()].filter(
      (row) => (!docId || passages[row].docId === docId) && (!dataset || passages[row].dataset === dataset),
    );
    const cosines = this.#vectors.cosines(vector);
    let scores = cosines;
    if (retriever === "hybrid") {
      this.#keywords ??= new KeywordIndex(passages.map(({ text }) => text));
      scores = new Float64Array(passages.length);
      addStretched(scores, cosines, rows, COSINE_SHARE);
      addStretched(scores, this.#keywords.scores(query), rows, 1 - COSINE_SHARE);
    }
    return topRows(scores, rows, k).map((row) => ({ ...passages[row], cosine: cosines[row], score: scores[row] }));
  }
}
