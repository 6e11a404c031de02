/** Decides which records are new, and what they are called. Reading a file twice adds nothing. */

import { PARTS } from "./records.js";

/** @import { Checker } from "../shared/fields.js" */
/** @import { Corpus } from "./corpus.js" */
/** @import { Entry } from "./records.js" */
/** @import { Document } from "./search.js" */

/**
 * Gives an id to each record that has none, and leaves out those that are there already.
 * @param {Entry[]} entries
 * @param {Corpus} beside
 * @param {Checker} checker
 */
export function newEntries(entries, beside, checker) {
  /** @type {(part: string, record: any) => string} */
  const contentOf = (part, record) => JSON.stringify([part, { ...record, id: null }]);
  // A route is a setting, which a later file may change.
  const before = PARTS.flatMap((part) => (part === "routes" ? [] : beside[part].map((record) => ({ part, record }))));
  const contents = new Set(before.map(({ part, record }) => contentOf(part, record)));
  const byId = new Map(
    before.map(({ part, record }) => [`${part} ${Reflect.get(record, "id")}`, contentOf(part, record)]),
  );
  const taken = new Set([...byId.keys(), ...entries.map(({ part, record }) => `${part} ${record.id}`)]);
  /** @type {Map<string, number>} */
  const counts = new Map();

  /** @type {(part: string, stem: string) => string} */
  function freeId(part, stem) {
    for (let count = (counts.get(stem) ?? 0) + 1; ; count++) {
      const id = count === 1 ? stem : `${stem}-${count}`;
      if (taken.has(`${part} ${id}`)) continue;
      counts.set(stem, count);
      taken.add(`${part} ${id}`);
      return id;
    }
  }

  return entries.filter(({ part, place, record, stem }) => {
    const content = contentOf(part, record);
    const holder = record.id ? byId.get(`${part} ${record.id}`) : undefined;
    if (holder && holder !== content) checker.problems.push(`${place}: the id "${record.id}" is taken.`);
    if (record.id ? holder : contents.has(content)) return false;
    if (part !== "examples") record.id ??= freeId(part, stem ?? part.slice(0, -1));
    contents.add(content);
    byId.set(`${part} ${record.id}`, content);
    return true;
  });
}

/**
 * A document is a new version of the one with its title in its knowledge base, unless their ids differ.
 * @param {Corpus} beside
 * @param {Entry[]} entries A new version gains the old one's id.
 * @returns {Corpus}
 */
export function withoutOutdated(beside, entries) {
  const written = entries.flatMap(({ part, record }) => (part === "documents" ? [record] : []));
  /** @param {Document} document */
  const nameOf = ({ dataset, title }) => JSON.stringify([dataset, title]);
  /** @param {Document[]} documents Each name gives its document, or null if several have it. */
  function byName(documents) {
    /** @type {Map<string, Document | null>} */
    const found = new Map();
    for (const document of documents) found.set(nameOf(document), found.has(nameOf(document)) ? null : document);
    return found;
  }
  const [oldByName, newByName] = [beside.documents, written].map(byName);
  const oldById = new Map(beside.documents.map((document) => [document.id, document]));
  const outdated = new Set();
  for (const record of written) {
    const name = nameOf(record);
    const old = record.id ? oldById.get(record.id) : newByName.get(name) && oldByName.get(name);
    if (!old || nameOf(old) !== name || old.text === record.text) continue;
    record.id = old.id;
    outdated.add(old);
  }
  return { ...beside, documents: beside.documents.filter((document) => !outdated.has(document)) };
}
