/** The fields of each kind of record in a corpus, and what must hold between records. */

import { tidy } from "../retrieval/passages.js";
import { SPLIT_NAMES } from "../shared/evaluation/rows.js";
import { Checker, FLAG, oneOf, optional, TEXT } from "../shared/fields.js";
import { LIMITS, routesOf } from "./corpus.js";
import { NONE } from "./router.js";
import { DEFAULT_K } from "./search.js";

/** @import { Field } from "../shared/fields.js" */
/** @import { Corpus } from "./corpus.js" */
/** @import { Route } from "./router.js" */

/**
 * @typedef {object} Entry
 * @property {keyof Corpus} part
 * @property {string} place Where in which file it stood.
 * @property {any} record
 * @property {string} [stem] What its id is made from, if it has none.
 */

const LABELS = ["supported", "not_supported", "contradicted", "not_mentioned"];

/** @type {Field} */
const ID = { wants: "some text or a whole number", accepts: (value) => TEXT.accepts(value) || Number.isInteger(value) };

/** @type {Field} */
const K = {
  wants: `a whole number from 1 to ${LIMITS.k}`,
  accepts: (value) => Number.isInteger(value) && value >= 1 && value <= LIMITS.k,
};

const ROW = {
  id: optional(ID),
  split: optional(oneOf(SPLIT_NAMES)),
  docId: optional(ID),
  evidence: optional(TEXT),
};

/** @type {Record<keyof Corpus, Record<string, Field>>} */
const FIELDS = {
  documents: { id: optional(ID), title: optional(TEXT), dataset: optional(TEXT), text: TEXT },
  routes: {
    id: TEXT,
    name: optional(TEXT),
    dataset: optional(TEXT),
    description: TEXT,
    retriever: optional(oneOf(["dense", "hybrid"]), "dense"),
    k: optional(K, DEFAULT_K),
  },
  examples: { title: TEXT, claim: optional(TEXT), question: optional(TEXT), docId: optional(ID), text: optional(TEXT) },
  claims: { ...ROW, claim: TEXT, label: oneOf(LABELS), kind: optional(TEXT), text: optional(TEXT) },
  questions: { ...ROW, question: TEXT, route: TEXT, answerable: optional(FLAG) },
};

export const PARTS = /** @type {(keyof Corpus)[]} */ (Object.keys(FIELDS));

/**
 * @param {Entry} entry As it was written.
 * @param {Checker} checker
 * @returns {Entry}
 */
export function readEntry(entry, checker) {
  const { part, place, record: written } = entry;
  // The route that skips retrieval has nothing to search, whatever its file says.
  const skips = part === "routes" && written?.id === NONE;
  const record = checker.record(skips ? { ...written, retriever: null, k: null } : written, FIELDS[part], place);
  for (const name of ["id", "docId"]) if (typeof record[name] === "number") record[name] = String(record[name]);
  if (part === "routes")
    Object.assign(record, { name: record.name ?? record.id, dataset: record.dataset ?? record.id });
  if (part === "questions") record.answerable ??= record.route !== NONE;
  return { ...entry, record };
}

/**
 * @param {Route} route
 * @returns {Route}
 */
export function readRoute(route) {
  const checker = new Checker();
  const { record } = readEntry({ part: "routes", place: "The route", record: route }, checker);
  checker.finish("The change");
  return record;
}

/**
 * @param {Entry[]} entries
 * @param {Corpus} corpus All that they may refer to.
 * @returns {string[]}
 */
export function brokenLinks(entries, corpus) {
  const texts = new Map(corpus.documents.map(({ id, text }) => [id, text]));
  const routeIds = routesOf(corpus).map(({ id }) => id);

  /** @param {Entry} entry */
  function faultOf({ part, record }) {
    if (record.docId && !texts.has(record.docId)) return `there is no document "${record.docId}". Add it first.`;
    const text = record.text ?? texts.get(record.docId);
    if (record.evidence && text && !tidy(text).includes(tidy(record.evidence))) {
      return '"evidence" must be copied word for word from the document.';
    }
    if (part === "documents" && record.dataset === NONE) {
      return `"${NONE}" is the route that skips retrieval. Give the knowledge base another name.`;
    }
    if (
      part === "routes" &&
      record.id !== NONE &&
      !corpus.documents.some(({ dataset }) => dataset === record.dataset)
    ) {
      return `no document has the dataset "${record.dataset}".`;
    }
    if (part === "routes" && routeIds.indexOf(record.id) !== routeIds.lastIndexOf(record.id)) {
      return `"${record.id}" is also the name of a dataset that this route does not search. Give it another id.`;
    }
    if (part === "examples" && !record.claim === !record.question) return 'give either a "claim" or a "question".';
    if (part === "examples" && record.question && text)
      return 'a question is routed, so it takes no "docId" or "text".';
    if (part === "questions" && record.route !== NONE && !routeIds.includes(record.route)) {
      return `there is no route "${record.route}". Choose from ${[...new Set([...routeIds, NONE])].join(", ")}.`;
    }
    if (part === "questions" && record.route === NONE && record.answerable) return "small talk cannot be answerable.";
    return null;
  }

  return entries.flatMap((entry) => {
    const fault = faultOf(entry);
    return fault ? [`${entry.place}: ${fault}`] : [];
  });
}
