/** Filling a tool's arguments from the conversation, so that the call is valid or names what it lacks. */

import { find, findTail, findWord, STRICT_FORMATS, trimmed } from "./extractors.js";
import { accepts, alternatives, get } from "./schemas.js";

/** @import { Value } from "./framing.js" */
/** @import { Schema } from "./schemas.js" */
/** @import { Tool } from "./tools.js" */

/** @typedef {{source: number, start: number, end: number}} Span Source 0 is the prompt, and n step n's result. */
/** @typedef {{value: Value, span: Span | null, by: string}} Candidate `by` is the pointer head, or an extractor. */
/** @typedef {{value: string, span: Span, by: string}} Match */
/** @typedef {(argument: string) => Span | null} Point The pointer head's span, or null if it lacks that name. */

/**
 * What one argument is looked for in.
 * @typedef {object} Search
 * @property {Tool} tool
 * @property {string} name
 * @property {boolean} required
 * @property {string[]} texts
 * @property {Point} point
 * @property {Candidate[]} taken By the call's earlier arguments.
 * @property {Span[]} usedBefore By earlier steps.
 */

/** @type {<T>(value: T, words: string) => [string, T][]} */
const meaning = (value, words) => words.split(",").map((word) => [word, value]);

const BOOLEAN_WORDS = [
  ...meaning(true, "turn on,enable,yes,true,activate"),
  ...meaning(false, "turn off,disable,no,false,deactivate,off"),
];
// Mostly a preposition, so it comes last, and sets no optional flag: "delete it on my laptop" must not mean `force`.
const WITH_BARE_ON = [...BOOLEAN_WORDS, ...meaning(true, "on")];
const MESSAGE_NAMES = "message subject title content body text note summary caption comment description label".split(
  " ",
);
const EXTRACTOR_BY_NAME = new Map([
  ...meaning("path", "path,file,filename,filepath,directory,folder"),
  ...meaning("url", "url,uri,link"),
  ...meaning("capitalised", "city,location,name,person,artist,song,album,place,recipient"),
]);
const EXTRACTOR_FORMATS = ["quoted", "path", "url"];
// A URI must have one, and people leave it out.
const SCHEME = /^https?:\/\//;
// Beyond this, a double would change the number.
const MAX_DIGITS = 15;

/**
 * @param {Tool} tool
 * @param {string[]} texts The prompt and the results so far.
 * @param {Point} point
 * @param {Span[]} usedBefore Matches that earlier steps used are tried last.
 */
export function ground(tool, texts, point, usedBefore) {
  /** @type {Map<string, Candidate>} */
  const found = new Map();
  const missing = [];
  for (const name of tool.args) {
    const schema = tool.schema.properties[name];
    const required = tool.schema.required.includes(name);
    const options = alternatives(schema, tool.schema);
    // OpenAI's strict mode spells an optional argument as a required one that may be null.
    const nullable = options.some(allowsNull) && accepts(schema, null, tool.schema);
    const search = {
      tool,
      name,
      required: required && !nullable,
      texts,
      point,
      taken: [...found.values()],
      usedBefore,
    };
    const best = firstValid(candidates(search, options), schema, tool.schema);
    if (best || (required && nullable)) found.set(name, best ?? { value: null, span: null, by: "schema" });
    else if (required) missing.push(name);
  }
  return { found, missing };
}

/** @param {Schema} option */
function allowsNull(option) {
  return "enum" in option ? option.enum.includes(null) : option.type === "null";
}

/** @type {(ranked: Iterable<Candidate>, schema: unknown, root: Schema) => Candidate | null} */
function firstValid(ranked, schema, root) {
  for (const candidate of ranked) if (accepts(schema, candidate.value, root)) return candidate;
  return null;
}

/**
 * Best first, and lazily, so that the pointer head is asked only when its turn comes.
 * @param {Search} search
 * @param {Schema[]} options
 * @returns {Generator<Candidate>}
 */
function* candidates(search, options) {
  const members = options.flatMap((option) => option.enum ?? []);
  const typed = options.filter((option) => !("enum" in option));
  const types = [...typed.map((option) => option.type), ...members.map((member) => typeof member)];
  yield* named(search, members);
  if (types.includes("boolean")) {
    yield* queue(search, words(search, search.required ? WITH_BARE_ON : BOOLEAN_WORDS, "boolean"));
  }
  if (types.includes("integer") || types.includes("number")) yield* numbers(search);
  for (const format of new Set(typed.filter(({ type }) => type === "string").map((option) => option.format))) {
    yield* strings(search, format);
  }
  for (const option of typed.filter(({ type }) => type === "array")) {
    const items = alternatives(get(option, "items", true), search.tool.schema).filter(({ type }) => type !== "array");
    for (const found of candidates(search, items)) yield { ...found, value: [found.value].flat() };
  }
  if (search.required && members.length === 1 && typed.length === 0 && isExact(members[0])) {
    yield { value: members[0], span: null, by: "schema" };
  }
}

/**
 * Whether it is a scalar that came from JSON unchanged.
 * @param {unknown} member
 */
function isExact(member) {
  if (typeof member === "number") return Math.abs(member) < 10 ** MAX_DIGITS;
  return typeof member === "string" || typeof member === "boolean";
}

/** @type {(inner: Span, outer: Span) => boolean} */
const within = (inner, outer) => inner.source === outer.source && outer.start <= inner.start && inner.end <= outer.end;

/**
 * A match serves one argument of a call, and takes with it those that it holds, as `turn on` holds `on`.
 * @template {{span: Span}} T
 * @param {Search} search
 * @param {T[]} found
 */
function queue({ taken, usedBefore }, found) {
  /** @type {(span: Span, other: Candidate) => boolean} */
  const isTakenBy = (span, { span: other, by }) =>
    other !== null && within(span, other) && (within(other, span) || (by !== "pointer" && by !== "tail"));
  /** @param {T} candidate */
  const wasUsed = ({ span }) => Number(usedBefore.some((used) => within(span, used)));
  const free = found.filter(({ span }) => !taken.some((other) => isTakenBy(span, other)));
  return free.sort((a, b) => wasUsed(a) - wasUsed(b));
}

/**
 * @param {Search} search
 * @param {[string, Value][]} meanings
 * @param {string} by
 */
function words({ texts }, meanings, by) {
  return meanings.flatMap(([word, value]) =>
    findWord(word, texts[0]).map((slice) => ({ value, span: { source: 0, ...slice }, by })),
  );
}

/** @type {(search: Search, members: unknown[]) => Candidate[]} */
function named(search, members) {
  const spelled = members.filter((member) => typeof member === "string");
  const found = words(
    search,
    spelled.map((member) => [member, member]),
    "enum",
  );
  /** @param {{value: Value, span: Span}} candidate */
  const differs = ({ value, span }) => Number(value !== search.texts[0].slice(span.start, span.end));
  // In the order of the prompt, so that "5 km to miles" fills `from` before `to`.
  found.sort((a, b) => a.span.start - b.span.start || b.span.end - a.span.end || differs(a) - differs(b));
  return queue(search, found);
}

/** @type {(search: Search, span: Span, by: string) => Match} */
const textAt = ({ texts }, span, by) => ({ value: texts[span.source].slice(span.start, span.end), span, by });

/** @type {(search: Search, kind: string) => Match[]} */
function matches(search, kind) {
  // A result is full of stray numbers and names, which only an argument that cannot do without may take.
  const texts = search.required ? search.texts : search.texts.slice(0, 1);
  const found = texts.flatMap((text, source) => find(kind, text).map((at) => textAt(search, { source, ...at }, kind)));
  return queue(search, found);
}

/** @param {Search} search */
function numbers(search) {
  const short = matches(search, "number").filter(({ value }) => value.replace(/\D/g, "").length <= MAX_DIGITS);
  // Python's integers have no negative zero.
  return short.map((found) => ({ ...found, value: Number(found.value.replaceAll(",", "")) || 0 }));
}

/**
 * @param {Search} search
 * @param {string} [format]
 * @returns {Generator<Match>}
 */
function* strings(search, format = "") {
  if (STRICT_FORMATS.includes(format)) return yield* matches(search, format);
  if (format === "uri") {
    for (const found of matches(search, "url")) {
      yield SCHEME.test(found.value) ? found : { ...found, value: `https://${found.value}` };
    }
    return;
  }
  if (format === "arithmetic" || search.name.includes("express")) {
    for (const found of matches(search, "arithmetic")) yield { ...found, value: found.value.replace(/[ ,]/g, "") };
    if (format === "arithmetic") return;
  }
  if (format === "url") yield* matches(search, "url");
  yield* pointed(search, format === "url");
  const byName = EXTRACTOR_BY_NAME.get(search.name.toLowerCase().split("_").at(-1) ?? "");
  for (const kind of [EXTRACTOR_FORMATS.includes(format) && format, byName, "quoted"]) {
    if (kind) yield* matches(search, kind);
  }
  if (search.required && format !== "path" && format !== "url") {
    const tails = findTail(search.texts[0]).map((slice) => textAt(search, { source: 0, ...slice }, "tail"));
    yield* queue(search, tails);
  }
}

/** @type {(search: Search, oneWord: boolean) => Match[]} */
function pointed(search, oneWord) {
  const span = search.point(search.name);
  if (!span) return [];
  const text = search.texts[span.source];
  const found = textAt(search, { source: span.source, ...trimmed(text, span) }, "pointer");
  const isQuoted = () => find("quoted", text).some(({ start, end }) => text.slice(start, end) === found.value);
  const unquotedMessage = MESSAGE_NAMES.includes(search.name) && !isQuoted();
  return found.value && !unquotedMessage && !(oneWord && found.value.includes(" ")) ? [found] : [];
}
