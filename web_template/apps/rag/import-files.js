/** Reads people's files into a corpus, and reports every fault with its place. */

import { tidy } from "../retrieval/passages.js";
import { Checker, isObject } from "../shared/fields.js";
import { splitFrontMatter } from "../shared/front-matter.js";
import { PASTED, readList, requireFormat } from "../shared/json.js";
import { DEFAULT_DATASET, emptyCorpus, FORMAT, merge, requireWithinLimits } from "./corpus.js";
import { newEntries, withoutOutdated } from "./record-ids.js";
import { brokenLinks, PARTS, readEntry } from "./records.js";

/** @import { UserFile } from "../shared/types.js" */
/** @import { Corpus } from "./corpus.js" */
/** @import { Entry } from "./records.js" */

const LONGEST_TITLE = 60;

/**
 * @param {UserFile[]} files A `folder` is a knowledge base.
 * @param {{dataset?: string, beside?: Corpus}} [options] `dataset` is for the documents that name none. The files may
 *   refer to what is `beside` them, and a new version of a document there gets its id.
 * @returns {Corpus} Only what is not already there.
 */
export function readDocuments(files, { dataset = DEFAULT_DATASET, beside = emptyCorpus() } = {}) {
  const checker = new Checker();
  const subject = files.length === 1 ? files[0].name : "The files";
  const written = files.flatMap((file) =>
    entriesOf(file, checker).map((entry) => completed(readEntry(entry, checker), file.folder ?? dataset)),
  );
  if (written.length + checker.problems.length === 0) checker.problems.push("There is no document in it.");
  checker.finish(subject);

  const entries = newEntries(written, withoutOutdated(beside, written), checker);
  const corpus = emptyCorpus();
  for (const { part, record } of entries) corpus[part].push(record);
  const whole = merge(beside, corpus);
  requireWithinLimits(whole);
  checker.problems = checker.problems.concat(brokenLinks(entries, whole));
  if (whole.documents.length === 0) checker.problems.push("There is no document in it.");
  checker.finish(subject);
  return corpus;
}

/**
 * A labelled set: a list of rows, JSON Lines, or that part of a corpus file.
 * @param {UserFile} file
 * @param {"claims" | "questions"} part
 * @param {Corpus} corpus What the rows refer to.
 */
export function readRows(file, part, corpus) {
  const checker = new Checker();
  const rows = readList(file).flatMap((value) => (isCorpus(value) ? partOf(value, part, file.name, checker) : [value]));
  const written = rows.map((record, at) => readEntry({ part, place: `Row ${at + 1}`, record }, checker));
  if (written.length === 0) checker.problems.push(`It has no ${part}.`);
  checker.finish(file.name);
  const entries = newEntries(written, emptyCorpus(), checker);
  checker.problems = checker.problems.concat(brokenLinks(entries, corpus));
  checker.finish(file.name);
  return entries.map(({ record }) => record);
}

/** @param {unknown} value */
function isCorpus(value) {
  if (!isObject(value)) return false;
  // A record from another program may have a field such as "questions" of its own.
  const isRecord = ["text", "claim", "question"].some((field) => field in value);
  return value.format === FORMAT.format || (!isRecord && PARTS.some((part) => part in value));
}

/**
 * @param {UserFile} file
 * @param {Checker} checker
 * @returns {Entry[]}
 */
function entriesOf({ name, text: saved }, checker) {
  const text = saved.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const isJson = name === PASTED ? /^\s*(\[\s*)?\{\s*"/.test(text) : /\.(jsonl?|ndjson)$/i.test(name);
  if (!isJson) {
    const stem = name === PASTED ? undefined : name.replace(/(?<=.)\.[^.]*$/, "");
    const record = proseDocument(text, stem);
    if (record.text === "") checker.problems.push(`${name} has no text.`);
    return record.text === "" ? [] : [{ part: "documents", place: name, record, stem }];
  }
  return readList({ name, text }).flatMap((value, at) => {
    if (!isCorpus(value)) return [{ part: partLike(value), place: `${name}, record ${at + 1}`, record: value }];
    return PARTS.flatMap((part) =>
      partOf(value, part, name, checker).map((record, index) => {
        return { part, place: `${name}, ${part.slice(0, -1)} ${index + 1}`, record };
      }),
    );
  });
}

/**
 * @param {any} value A record that stands by itself.
 * @returns {keyof Corpus}
 */
function partLike(value) {
  if (value?.claim !== undefined) return "claims";
  return value?.question !== undefined && value.text === undefined ? "questions" : "documents";
}

/**
 * @param {Record<string, any>} file
 * @param {keyof Corpus} part A list, or an object by id.
 * @param {string} name
 * @param {Checker} checker
 * @returns {any[]}
 */
function partOf(file, part, name, checker) {
  requireFormat({ ...FORMAT, ...file }, FORMAT, name);
  const value = file[part] ?? [];
  if (Array.isArray(value)) return value;
  if (isObject(value))
    return Object.entries(value).map(([id, record]) => (isObject(record) ? { ...record, id } : record));
  checker.problems.push(`${name}: "${part}" must be a list, or an object by id.`);
  return [];
}

/**
 * @param {string} whole
 * @param {string} [stem] The title, if the text has none.
 */
function proseDocument(whole, stem) {
  const { settings, body } = splitFrontMatter(whole);
  const text = body.trim();
  const heading = /^title: *["']?(.+?)["']? *$/m.exec(settings) ?? /^#{1,6} +(.+)/.exec(text);
  return { title: tidy(heading?.[1] ?? "") || stem, text };
}

/**
 * @param {Entry} entry
 * @param {string} dataset
 * @returns {Entry}
 */
function completed(entry, dataset) {
  const { part, record } = entry;
  if (part !== "documents" || !record.text) return entry;
  const title = record.title ?? record.id ?? openingOf(record.text);
  return { ...entry, record: { ...record, title, dataset: record.dataset ?? dataset } };
}

/** @param {string} text */
function openingOf(text) {
  const [line] = text.trim().split("\n", 1);
  if (line.length <= LONGEST_TITLE) return line;
  const wholeWords = line.slice(0, LONGEST_TITLE).replace(/\s\S*$/, "");
  return `${wholeWords.toWellFormed()}…`;
}
