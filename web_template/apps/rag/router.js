/** Sends a question to a knowledge base, or to none. `explore` asks the model; `route` is a pure function of that. */

import { TabshipError } from "../../lib/errors.js";
import { ask, probabilitiesOf } from "../shared/ask-model.js";

/** @import { Exchange, Question } from "../shared/ask-model.js" */
/** @import { Models } from "../shared/types.js" */
/** @import { Hit, PassageIndex } from "./search.js" */

/**
 * @typedef {object} Route
 * @property {string} id The option's label, which the model reads.
 * @property {string} name
 * @property {string} dataset Of the documents that it searches.
 * @property {string} description
 * @property {"dense" | "hybrid"} retriever
 * @property {number} k
 */

/**
 * @typedef {object} Check
 * @property {string} route
 * @property {number} share Of the probability that went to any knowledge base.
 * @property {Hit[]} hits
 * @property {Exchange | null} exchange Null if the base is empty.
 * @property {number} answered
 */

/** @typedef {{question: string, choice: Exchange, checks: Check[]}} Exploration The leading base is checked first. */
/** @typedef {{skip: number, lead: number, answered: number}} Thresholds */

/** @type {Readonly<Thresholds>} */
export const DEFAULT_THRESHOLDS = Object.freeze({ skip: 0.6, lead: 0.55, answered: 0.5 });

export const NONE = "none";
const NO_SEARCH = "greetings, thanks and chat, which need no search";

/** @type {Question} */
const ANSWERED = {
  type: "choice",
  instructions: "Do these passages hold the answer to the question?",
  criteria: { answered: "one of the passages gives the answer", not_answered: "what was asked for is not in them" },
};

/**
 * Always searches and checks the two leading bases, so that any thresholds can be tried on the result.
 * @param {string} question
 * @param {Route[]} routes One with the id `none` only rewords that option.
 * @param {PassageIndex} index
 * @param {Models} models
 * @returns {Promise<Exploration>}
 */
export async function explore(question, routes, index, models) {
  const bases = routes.filter(({ id }) => id !== NONE);
  if (!question.trim()) throw new TabshipError("input", "The question is empty. Write one to route.");
  if (bases.length === 0) throw new TabshipError("input", "There is no knowledge base to route to. Add a document.");
  const criteria = Object.fromEntries(bases.map(({ id, description }) => [id, description]));
  criteria[NONE] = routes.find(({ id }) => id === NONE)?.description ?? NO_SEARCH;
  const instructions = "Which knowledge base would have the answer?";
  const choice = await ask(models, { question }, { route: { type: "choice", instructions, criteria } });

  const p = probabilitiesOf(choice.answers.route);
  const total = bases.reduce((sum, { id }) => sum + p[id], 0);
  const [vector] = await models.embed([question]);
  const checks = [];
  for (const { id, dataset, retriever, k } of bases.toSorted((a, b) => p[b.id] - p[a.id]).slice(0, 2)) {
    const hits = index.nearest(question, vector, { dataset, retriever, k });
    const passages = hits.map(({ text }) => text);
    const exchange = hits.length > 0 ? await ask(models, { question, passages }, { answered: ANSWERED }) : null;
    const answered = exchange ? probabilitiesOf(exchange.answers.answered).answered : 0;
    checks.push({ route: id, share: total > 0 ? p[id] / total : 1 / bases.length, hits, exchange, answered });
  }
  return { question, choice, checks };
}

/**
 * @param {Exploration} exploration
 * @param {Partial<Thresholds>} [thresholds]
 * @returns {{outcome: "skipped" | "answered" | "not_found", pNone: number, searched: Check[], served: Check | null}}
 */
export function route({ choice, checks }, thresholds) {
  const limits = { ...DEFAULT_THRESHOLDS, ...thresholds };
  const pNone = probabilitiesOf(choice.answers.route)[NONE];
  if (pNone >= limits.skip) return { outcome: "skipped", pNone, searched: [], served: null };
  const searched = checks[0].share >= limits.lead ? checks.slice(0, 1) : checks;
  const best = searched.reduce((leader, check) => (check.answered > leader.answered ? check : leader));
  const served = best.hits.length > 0 && best.answered >= limits.answered ? best : null;
  return { outcome: served ? "answered" : "not_found", pNone, searched, served };
}
