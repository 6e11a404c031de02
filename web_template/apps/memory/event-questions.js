/** Puts an event to the models: what kind it is, and what it does to the facts most like it. Nothing is changed here. */

import { embedStored } from "../retrieval/embeddings.js";
import { topRows, VectorIndex } from "../retrieval/vectors.js";
import { ask } from "../shared/ask-model.js";
import { concerns } from "./lifecycle.js";
import { KIND_QUESTIONS, kindState, PAIR_QUESTIONS, pairState, screen } from "./policy.js";

/** @import { Store } from "../retrieval/store.js" */
/** @import { Models } from "../shared/types.js" */
/** @import { Thresholds } from "./policy.js" */
/** @import { Fact, MemoryEvent, Reading, State, Statement } from "./types.js" */

/** @typedef {{fact: Fact, sim: number, reading: Reading}} Check */
/** @typedef {{event: MemoryEvent, screening: Reading | null, checks: Check[]}} Findings */
/** @typedef {{keepText?: boolean}} Keeping A vector is stored under its text, so a query's or a preview's is not. */

const MOST_CANDIDATES = 6;

/** @param {import("../shared/ask-model.js").Exchange} exchange */
const readingOf = ({ answers, truncated, source, ms }) => ({ answers, truncated, source, ms });

/**
 * @param {Models} models
 * @param {Statement} event
 */
export const readKind = async (models, event) => readingOf(await ask(models, kindState(event), KIND_QUESTIONS));

/**
 * @param {Models} models
 * @param {Statement} fact
 * @param {Statement} event
 */
export const readPair = async (models, fact, event) =>
  readingOf(await ask(models, pairState(fact, event), PAIR_QUESTIONS));

/**
 * The cosine of `text` with each of the `others`.
 * @param {string} text
 * @param {{text: string}[]} others
 * @param {Models} models
 * @param {Store} store
 * @param {Keeping} [keeping]
 */
export async function similarities(text, others, models, store, { keepText = true } = {}) {
  if (others.length === 0) return new Float64Array();
  const [vector] = keepText ? await embedStored([text], models, store) : await models.embed([text]);
  const texts = others.map((other) => other.text);
  const vectors = await embedStored(texts, models, store);
  return new VectorIndex(vectors).cosines(vector);
}

/**
 * @template {{text: string}} T
 * @param {string} text
 * @param {T[]} facts
 * @param {number} floor
 * @param {Models} models
 * @param {Store} store
 * @param {Keeping} [keeping]
 */
export async function mostSimilar(text, facts, floor, models, store, keeping) {
  const cosines = await similarities(text, facts, models, store, keeping);
  const near = [...facts.keys()].filter((row) => cosines[row] >= floor);
  return topRows(cosines, near, MOST_CANDIDATES).map((row) => ({ fact: facts[row], sim: cosines[row] }));
}

/**
 * What the ledger has kept of the model's answers about an event.
 * @param {State} state
 * @param {MemoryEvent} event
 * @returns {Findings}
 */
export function keptFindings({ facts, ledger }, event) {
  /** @type {Findings} */
  const findings = { event, screening: null, checks: [] };
  for (const { eventId, memoryId, reading, sim } of ledger) {
    if (eventId !== event.id || !reading) continue;
    const fact = facts.get(memoryId ?? "");
    if (fact) findings.checks.push({ fact, sim: sim ?? 1, reading });
    else findings.screening = reading;
  }
  return findings;
}

/**
 * The facts that the event concerns and has not been judged against.
 * @param {State} state
 * @param {MemoryEvent} event
 */
export function unjudgedFacts({ facts, ledger }, event) {
  const judged = new Set(ledger.filter((row) => row.eventId === event.id).map((row) => row.memoryId));
  return [...facts.values()].filter((fact) => concerns(event, fact) && !judged.has(fact.id));
}

/**
 * Asks about one event. It keeps what it hears, so that looking again after another tab's change costs little.
 * @param {Models} models
 * @param {Store} store
 * @param {Thresholds} limits
 * @returns {(event: MemoryEvent, facts: Fact[], keeping?: Keeping) => Promise<Findings>} With no `screening` if the
 *   event already has its class.
 */
export function examiner(models, store, limits) {
  /** @type {Reading | null} */
  let kind = null;
  /** @type {Map<string, Reading>} */
  const pairs = new Map();
  return async (event, facts, keeping) => {
    if (!event.verdict) kind ??= await readKind(models, event);
    const screening = event.verdict ? null : kind;
    const verdict = screening ? screen(screening, limits).verdict : event.verdict;
    if (verdict !== "report") return { event, screening, checks: [] };
    const checks = [];
    for (const near of await mostSimilar(event.text, facts, limits.similarity, models, store, keeping)) {
      const reading = pairs.get(near.fact.id) ?? (await readPair(models, near.fact, event));
      pairs.set(near.fact.id, reading);
      checks.push({ ...near, reading });
    }
    return { event, screening, checks };
  };
}
