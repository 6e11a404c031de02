/** Times the RAG app's search over many passages, through its own library and IndexedDB store. */

import { Library, openStore, SCHEMA } from "../web_template/apps/rag/index.js";
import { liveModels } from "../web_template/apps/shared/live.js";
import { summarize } from "../web_template/lib/bench.js";
import { load } from "../web_template/lib/tabship.js";

/** @import { Corpus } from "../web_template/apps/rag/corpus.js" */
/** @import { Models } from "../web_template/apps/shared/types.js" */

/** @typedef {{site: string, words: string[], passages: number, queries: number}} Job */

const PASSAGES_PER_DOCUMENT = 50;
const WORDS_PER_SENTENCE = 12;
const PASSAGES_REALLY_EMBEDDED = 128;

let seed = 1;

function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

/** @param {string[]} words Drawn as often as they are listed, so common ones have long postings, as in real text. */
function sentence(words) {
  const drawn = Array.from({ length: WORDS_PER_SENTENCE }, () => words[Math.floor(random() * words.length)]);
  return `The ${drawn.join(" ")} too.`;
}

/**
 * @template Result
 * @param {() => Result | Promise<Result>} task
 * @returns {Promise<[ms: number, result: Result]>}
 */
async function timed(task) {
  const startedAt = performance.now();
  const result = await task();
  return [performance.now() - startedAt, result];
}

/**
 * As a visitor's page has it when it has just opened.
 * @param {Corpus} corpus
 * @param {Models} models
 */
async function openIndex(corpus, models) {
  const library = new Library(corpus);
  await library.open(await openStore("benchmark", SCHEMA));
  return library.index(models);
}

/** @param {Job} job */
export async function measure({ site, words, passages, queries }) {
  const documents = Array.from({ length: Math.ceil(passages / PASSAGES_PER_DOCUMENT) }, (_, at) => {
    const text = Array.from({ length: 2 * PASSAGES_PER_DOCUMENT }, () => sentence(words)).join(" ");
    return { id: String(at), title: String(at), dataset: "all", text };
  });
  const corpus = { documents, routes: [], examples: [], claims: [], questions: [] };
  const embedder = await load(site, { backend: "wasm" });
  const models = liveModels(embedder, embedder);
  // An exact search costs the same whatever the numbers are, and real ones would take minutes to compute.
  const vector = () => Float32Array.from({ length: embedder.meta.dimensions }, () => random() - 0.5);
  await openIndex(corpus, { ...models, embed: async (texts) => texts.map(vector) });

  const [reopenMs, index] = await timed(() => openIndex(corpus, models));
  const questions = Array.from({ length: queries }, () => sentence(words));
  const vectors = await models.embed(questions);
  /** @param {(question: string, at: number) => unknown} search */
  async function series(search) {
    const times = [];
    for (const [at, question] of questions.entries()) times.push((await timed(() => search(question, at)))[0]);
    return { firstMs: times[0], ...summarize(times.slice(1)) };
  }
  const searches = {
    dense: await series((question, at) => index.nearest(question, vectors[at])),
    hybrid: await series((question, at) => index.nearest(question, vectors[at], { retriever: "hybrid" })),
    "dense, embedding the query too": await series((question) => index.search(question, models)),
  };
  const sample = index.passages.slice(0, PASSAGES_REALLY_EMBEDDED).map(({ text }) => text);
  const [embedMs] = await timed(() => models.embed(sample));
  const { threads } = embedder.info;
  return { passages: index.passages.length, searches, reopenMs, embedPassageMs: embedMs / sample.length, threads };
}
