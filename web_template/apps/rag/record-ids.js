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
 * A file is a new version of the document of its name. With the same title, so is a copy such as "fares (1).md", and a
 * text that came from no file of its own.
 * @param {Corpus} beside
 * @param {Entry[]} entries A new version gains the old one's id.
 * @returns {Corpus}
 */
export function withoutOutdated(beside, entries) {
  const written = entries.filter(({ part }) => part === "documents");
  /** @type {(document: Document, name?: string) => string} */
  const nameOf = ({ dataset, title }, name = title) => JSON.stringify([dataset, name]);
  const oldById = new Map(beside.documents.map((document) => [document.id, document]));
  const oldByTitle = unique(beside.documents, (document) => nameOf(document));
  const newByName = unique(written, ({ record, stem }) => nameOf(record, stem));

  /** @param {Entry} entry */
  function earlierOf({ record, stem }) {
    if (record.id) return [oldById.get(record.id)].find((old) => old && nameOf(old) === nameOf(record));
    if (!newByName.get(nameOf(record, stem))) return null;
    const [sameFile, sameTitle] = [oldById.get(stem ?? ""), oldByTitle.get(nameOf(record))];
    if (sameFile?.dataset === record.dataset) return sameFile;
    return sameTitle && (stem ?? sameTitle.id).startsWith(sameTitle.id) ? sameTitle : null;
  }

  const outdated = new Set();
  for (const entry of written) {
    const old = earlierOf(entry);
    if (!old || outdated.has(old) || (old.text === entry.record.text && old.title === entry.record.title)) continue;
    entry.record.id = old.id;
    outdated.add(old);
  }
  return { ...beside, documents: beside.documents.filter((document) => !outdated.has(document)) };
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @returns {Map<string, Item | null>} Null for a key that several have.
 */
function unique(items, keyOf) {
  const found = new Map();
  for (const item of items) found.set(keyOf(item), found.has(keyOf(item)) ? null : item);
  return found;
}
