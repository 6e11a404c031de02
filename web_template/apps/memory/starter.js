/** Reads a person's file of facts, which may also bring example events, queries and labelled cases. */

import { TabshipError } from "../../lib/errors.js";
import { SPLIT_NAMES } from "../shared/evaluation/rows.js";
import { Checker, isObject, LIST, oneOf, optional, TEXT } from "../shared/fields.js";
import { splitFrontMatter } from "../shared/front-matter.js";
import { readJson, readList } from "../shared/json.js";
import { CASE, MOST_FACTS, NEW_EVENT, NEW_FACT, STATEMENT } from "./records.js";

/** @import { UserFile } from "../shared/types.js" */
/** @import { NewEvent, NewFact } from "./types.js" */

/**
 * @typedef {object} Starter
 * @property {Required<NewFact>[]} facts
 * @property {(Required<NewEvent> & {title: string | null})[]} events
 * @property {string[]} queries
 * @property {object[]} cases
 */

const PARTS = ["facts", "events", "queries", "cases"];
const OPENS_AS_JSON = /^\s*(?:\{|\[\s*["{\]])/;
const OPENS_AS_JSON_LINES = /^\s*\{.*\}[ \t]*\n\s*\{/;
const HEADING_OR_RULE = /^(?:#{1,6}\s|[-=*_]{3,}$)/;
const UNDERLINE = /^={3,}$/;
const LIST_MARK = /^(?:[-*+•]|\d{1,4}[.)])(?:\s+|$)/;
const indentOf = (/** @type {string} */ line) => line.search(/\S/);

/**
 * JSON as it is parsed, or a list of the lines of any other text.
 * @param {UserFile} file
 * @returns {unknown}
 */
export function parseFile(file) {
  if (/\.jsonl$/i.test(file.name) || OPENS_AS_JSON_LINES.test(file.text)) return readList(file, "facts");
  if (/\.json$/i.test(file.name) || OPENS_AS_JSON.test(file.text)) return readJson(file);
  return factsIn(splitFrontMatter(file.text).body);
}

/**
 * One on each line, but a list item goes on in the lines that are indented under it.
 * @param {string} text
 */
function factsIn(text) {
  const lines = text.split("\n");
  const facts = [];
  let itemIndent = Infinity;
  for (const [at, line] of lines.entries()) {
    const words = line.trim();
    const isItem = LIST_MARK.test(words);
    if (!isItem && indentOf(line) > itemIndent) {
      facts[facts.length - 1] += ` ${words}`;
      continue;
    }
    const isHeading = HEADING_OR_RULE.test(words) || (!isItem && UNDERLINE.test(lines[at + 1]?.trim() ?? ""));
    if (!isHeading) facts.push(words.replace(LIST_MARK, ""));
    itemIndent = isItem ? indentOf(line) : Infinity;
  }
  return facts.map((fact) => fact.trim()).filter(Boolean);
}

/**
 * @param {unknown} parsed A list of facts, one fact, or an object with some of PARTS.
 * @param {string} name
 * @returns {Starter}
 */
export function readStarter(parsed, name) {
  const checker = new Checker();
  const isOneFact = isObject(parsed) && "text" in parsed;
  const given = Array.isArray(parsed) ? { facts: parsed } : isOneFact ? { facts: [parsed] } : parsed;
  const lists = Object.fromEntries(PARTS.map((part) => [part, optional(LIST, [])]));
  const parts = checker.record(given, { version: optional(oneOf([1])), ...lists }, "The file");
  checker.finish(name);
  if (PARTS.every((part) => parts[part].length === 0)) {
    throw new TabshipError("input", `${name} holds no facts. Give one on each line, or JSON with a list of "facts".`);
  }
  if (parts.facts.length > MOST_FACTS) {
    throw new TabshipError("input", `${name} holds ${parts.facts.length} facts. The limit is ${MOST_FACTS}.`);
  }
  /** @param {unknown[]} items */
  const asRecords = (items) => items.map((item) => (typeof item === "string" ? { text: item } : item));
  const starter = {
    facts: checker.records(asRecords(parts.facts), NEW_FACT, "Fact"),
    events: checker.records(asRecords(parts.events), { title: optional(TEXT), ...NEW_EVENT }, "Event"),
    queries: checker.records(asRecords(parts.queries), { text: STATEMENT }, "Query").map(({ text }) => text),
    cases: checker.records(parts.cases, { split: optional(oneOf(SPLIT_NAMES)), ...CASE }, "Case"),
  };
  checker.finish(name);
  return starter;
}
