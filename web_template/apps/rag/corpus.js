/** A corpus: documents, the knowledge bases that they form, and any examples and labelled rows about them. */

import { TabshipError } from "../../lib/errors.js";
import { jsonText } from "../shared/json.js";
import { NONE } from "./router.js";
import { DEFAULT_K } from "./search.js";

/** @import { Route } from "./router.js" */
/** @import { Document } from "./search.js" */

/** @typedef {{docId?: string | null, dataset?: string | null, text?: string | null}} Scope None of them: everything. */
/** @typedef {Scope & {title: string, claim?: string | null, question?: string | null}} Example */
/** @typedef {{id: string, split: string | null, docId: string | null, evidence: string | null}} Row */
/** @typedef {Row & {claim: string, label: string, kind: string | null, text: string | null}} ClaimRow */
/** @typedef {Row & {question: string, route: string, answerable: boolean}} QuestionRow */

/**
 * @typedef {object} Corpus
 * @property {Document[]} documents
 * @property {Route[]} routes Only those that someone wrote. `routesOf` adds the rest.
 * @property {Example[]} examples
 * @property {ClaimRow[]} claims
 * @property {QuestionRow[]} questions
 */

export const FORMAT = Object.freeze({ format: "tabship-documents", version: 1 });
export const DEFAULT_DATASET = "documents";

/** The routes' descriptions share one question's budget of tokens. */
export const LIMITS = Object.freeze({ characters: 4_000_000, documents: 10_000, bases: 12, passages: 50_000, k: 10 });

const LONGEST_DESCRIPTION = 120;

/** @returns {Corpus} */
export const emptyCorpus = () => ({ documents: [], routes: [], examples: [], claims: [], questions: [] });

/**
 * Where two share an id, the later record wins.
 * @param {Corpus[]} corpora
 * @returns {Corpus}
 */
export function merge(...corpora) {
  /** @type {(part: keyof Corpus, keyOf?: (record: any) => string) => any[]} */
  const joined = (part, keyOf = ({ id }) => id) => {
    const records = corpora.flatMap((corpus) => /** @type {object[]} */ (corpus[part]));
    return [...new Map(records.map((record) => [keyOf(record), record])).values()];
  };
  return {
    documents: joined("documents"),
    routes: joined("routes"),
    examples: joined("examples", ({ claim, question, docId }) => JSON.stringify([claim, question, docId])),
    claims: joined("claims"),
    questions: joined("questions"),
  };
}

/**
 * A route for every dataset that has documents, and `none` if someone reworded it.
 * @param {Pick<Corpus, "documents" | "routes">} corpus
 * @returns {Route[]}
 */
export function routesOf({ documents, routes }) {
  const bases = [...new Set(documents.map(({ dataset }) => dataset))].flatMap((name) => {
    const written = routes.filter(({ id, dataset }) => id !== NONE && dataset === name);
    return written.length > 0 ? written : [routeFromTitles(name, documents)];
  });
  return [...bases, ...routes.filter(({ id }) => id === NONE)];
}

/** @param {Pick<Corpus, "documents" | "routes">} corpus */
export const basesOf = (corpus) => routesOf(corpus).filter(({ id }) => id !== NONE);

/**
 * @param {string} dataset
 * @param {Document[]} documents
 */
export function descriptionFromTitles(dataset, documents) {
  const titles = documents.filter((document) => document.dataset === dataset).map(({ title }) => title);
  return [...titles.slice(0, LONGEST_DESCRIPTION).join(", ")].slice(0, LONGEST_DESCRIPTION).join("");
}

/**
 * @param {string} dataset
 * @param {Document[]} documents
 * @returns {Route}
 */
function routeFromTitles(dataset, documents) {
  const description = descriptionFromTitles(dataset, documents);
  return { id: dataset, name: dataset, dataset, description, retriever: "hybrid", k: DEFAULT_K };
}

/**
 * Some of the documents, with the examples and rows that are about them.
 * @param {Corpus} corpus
 * @param {(docId: string | null) => boolean} isWanted It is given null for a record that is about no one document.
 * @returns {Corpus}
 */
export function select(corpus, isWanted) {
  const isAbout = (/** @type {Scope} */ { docId }) => isWanted(docId ?? null);
  return {
    documents: corpus.documents.filter(({ id }) => isWanted(id)),
    routes: isWanted(null) ? corpus.routes : [],
    examples: corpus.examples.filter(isAbout),
    claims: corpus.claims.filter(isAbout),
    questions: corpus.questions.filter(isAbout),
  };
}

/**
 * Leaves out whatever refers to a document or a knowledge base that is not there.
 * @param {Corpus} corpus
 * @returns {Corpus}
 */
export function selfContained(corpus) {
  const docIds = new Set(corpus.documents.map(({ id }) => id));
  const inUse = routesOf(corpus);
  const { routes, questions, ...rest } = select(corpus, (docId) => docId === null || docIds.has(docId));
  return {
    ...rest,
    routes: routes.filter((route) => inUse.includes(route)),
    questions: questions.filter(({ route }) => route === NONE || inUse.some(({ id }) => id === route)),
  };
}

/** @param {Corpus} corpus */
export function requireWithinLimits(corpus) {
  const characters = corpus.documents.reduce((total, { text }) => total + text.length, 0);
  requireAtMost(characters, LIMITS.characters, "characters", "Give fewer or shorter documents.");
  requireAtMost(corpus.documents.length, LIMITS.documents, "documents", "Give fewer, or join some.");
  const datasets = new Set(corpus.documents.map(({ dataset }) => dataset)).size;
  const bases = datasets > LIMITS.bases ? datasets : basesOf(corpus).length;
  requireAtMost(bases, LIMITS.bases, "knowledge bases", "Put the documents in fewer datasets or folders.");
}

/**
 * @param {number} amount
 * @param {number} most
 * @param {string} noun
 * @param {string} remedy
 */
export function requireAtMost(amount, most, noun, remedy) {
  if (amount <= most) return;
  const [given, limit] = [amount, most].map((number) => number.toLocaleString("en"));
  throw new TabshipError("input", `That makes ${given} ${noun}, and the limit is ${limit}. ${remedy}`);
}

/**
 * The text of a file that `readDocuments` and `--documents` take.
 * @param {Corpus} corpus
 */
export const writeCorpus = (corpus) => jsonText({ ...FORMAT, ...corpus });
