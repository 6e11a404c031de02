/** Takes documents out of a corpus with all that quotes them, and puts them back. */

import { tidy } from "../retrieval/passages.js";
import { isSameJson } from "../shared/fields.js";
import { descriptionFromTitles, merge, select } from "./corpus.js";
import { NONE } from "./router.js";

/** @import { Corpus } from "./corpus.js" */
/** @import { Route } from "./router.js" */
/** @import { Document } from "./search.js" */

/** @typedef {{gone: Corpus, came: Corpus}} Difference The records that a change took out, and those that it put in. */

/**
 * @param {string} description It may have started as a list of titles, of which the last was cut.
 * @param {string[]} titles
 */
function withoutTitles(description, titles) {
  const bare = titles.reduce((text, title) => {
    const escaped = title.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return text.replace(new RegExp(String.raw`(?<![\p{L}\d])${escaped}(?![\p{L}\d])`, "giu"), "");
  }, description);
  const items = bare.split(",").map(tidy);
  return items.filter((item) => item && !titles.some((title) => title.startsWith(item))).join(", ");
}

/**
 * @param {Corpus} own Without the documents that went.
 * @param {Document[]} before All that there were, the site's too.
 * @param {Document[]} after
 * @returns {Corpus} Without the titles and evidence of those that went.
 */
export function withoutTraces(own, before, after) {
  const kept = new Map(after.map((document) => [document.id, document]));
  const gone = before.filter(({ id, title, text }) => kept.get(id)?.text !== text || kept.get(id)?.title !== title);
  const titles = gone.map(({ title }) => title).filter((title) => !after.some((other) => other.title === title));
  const [goneTexts, keptTexts] = [gone, gone.length > 0 ? after : []].map((list) => list.map(({ text }) => tidy(text)));
  /** @param {{evidence: string | null}} row */
  function stands({ evidence }) {
    const holds = (/** @type {string} */ text) => text.includes(tidy(evidence ?? ""));
    return !evidence || !goneTexts.some(holds) || keptTexts.some(holds);
  }
  /** @param {Route} route */
  function follow(route) {
    const [was, is] = [before, after].map((documents) => descriptionFromTitles(route.dataset, documents));
    if (route.id !== NONE && !is) return [];
    if (route.description === was) return { ...route, description: is };
    return titles.length > 0
      ? { ...route, description: withoutTitles(route.description, titles) || is || route.name }
      : route;
  }
  return {
    ...own,
    routes: own.routes.flatMap(follow),
    claims: own.claims.filter(stands),
    questions: own.questions.filter(stands),
  };
}

/** @type {(from: Corpus, to: Corpus) => Difference} */
export function differenceOf(from, to) {
  /** @type {(corpus: Corpus, other: Corpus) => any} */
  const only = (corpus, other) =>
    Object.fromEntries(
      Object.entries(corpus).map(([part, records]) => {
        const others = new Set(Reflect.get(other, part).map((/** @type {object} */ record) => JSON.stringify(record)));
        return [part, records.filter((record) => !others.has(JSON.stringify(record)))];
      }),
    );
  return { gone: only(from, to), came: only(to, from) };
}

/**
 * Nothing that was written since is lost: a document whose id has been taken comes back under another.
 * @param {Corpus} own
 * @param {Difference} difference
 */
export function undone(own, { gone, came }) {
  /** @type {(part: "documents" | "routes", id: string) => boolean} */
  const isFree = (part, id) => {
    const [now, then] = [own, came].map((corpus) => corpus[part].find((record) => record.id === id));
    return !now || isSameJson(now, then);
  };
  const returning = select(
    gone,
    (docId) => !own.documents.some((now) => now.id === docId && gone.documents.some((old) => isSameJson(old, now))),
  );
  const taken = returning.documents.filter(({ id }) => !isFree("documents", id));
  const ids = new Map(taken.map(({ id }) => [id, `${id}-${crypto.randomUUID().slice(0, 8)}`]));
  /** @type {<Row extends {docId?: string | null}>(row: Row) => Row} */
  const moved = (row) => (ids.has(row.docId ?? "") ? { ...row, docId: ids.get(row.docId ?? "") } : row);
  /** @type {<Row extends {id: string, docId: string | null}>(rows: Row[], present: Row[]) => Row[]} */
  const beside = (rows, present) =>
    rows.map(moved).map((row) => (present.some(({ id }) => id === row.id) ? { ...row, id: crypto.randomUUID() } : row));
  return merge(own, {
    documents: returning.documents.map((document) => ({ ...document, id: ids.get(document.id) ?? document.id })),
    routes: returning.routes.filter(({ id }) => isFree("routes", id)),
    examples: returning.examples.map(moved),
    claims: beside(returning.claims, own.claims),
    questions: beside(returning.questions, own.questions),
  });
}
