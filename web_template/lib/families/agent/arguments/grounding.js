/** Filling a tool's arguments from the conversation, so that the call is valid or names what it lacks. */

import { isExact, isNeeded, MAX_DIGITS } from "../tools/argument-slots.js";
import { shapeOfTool } from "../tools/definitions.js";
import { accepts } from "../tools/schema-validation.js";
import { FURTHER_FORMATS, find, findTail, findWord, STRICT_FORMATS, trimmed } from "./extractors.js";
import { bestOf, fillShape } from "./filling.js";

/** @import { Candidate, Find, Found, Span } from "./filling.js" */
/** @import { Value } from "../transcript.js" */
/** @import { Schema } from "../tools/schema-validation.js" */
/** @import { Slot } from "../tools/argument-slots.js" */
/** @import { Tool } from "../tools/definitions.js" */

/** @typedef {{value: string, span: Span, by: string}} Match */
/** @typedef {(argument: string) => Span | null} Point The pointer head's span, or null if it lacks that name. */

/**
 * What one slot is looked for in.
 * @typedef {object} Search
 * @property {boolean} flat
 * @property {string} name
 * @property {boolean} vital Whether the call cannot do without it.
 * @property {string[]} texts
 * @property {Point | null} point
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
// Other names for what the extractors find. Most are pydantic's.
const FORMAT_ALIASES = new Map([
  ...meaning("path", "file-path,directory-path"),
  ...meaning("email", "idn-email,name-email"),
  ...meaning("uri", "iri,uri-reference,iri-reference"),
  ...meaning("hostname", "idn-hostname"),
  ...meaning("ip", "ipvanyaddress"),
]);
const CAMEL_HUMP = /(?<=[a-z0-9])(?=[A-Z])/g;
// What stands between two items of a list, with any quotation marks of theirs.
const BETWEEN_ITEMS = /^["”'’]?(?:,? and |,? or |, ?)["“'‘]?$/;
const PLAIN_WORDS = ["please", "Please", "to", "the"];

/**
 * @param {Tool} tool
 * @param {string[]} texts The prompt and the results so far.
 * @param {Point} point
 * @param {Span[]} usedBefore Matches that earlier steps used are tried last.
 * @returns {{values: Record<string, Value>, found: Map<string, Candidate>, missing: string[]}} The last two go by
 *   label, such as `trip.stops.0.city`.
 */
export function ground(tool, texts, point, usedBefore) {
  const flat = tool.flat ?? true;

  /**
   * @param {string[]} unpointed
   * @param {Found[] | null} reserved What the call can do without takes nothing of it, and nothing at all if it is null.
   */
  function fill(unpointed, reserved) {
    /** @type {Find} */
    const firstValid = (slot, vital, earlier) => {
      if (!vital && reserved === null) return null;
      const taken = vital ? earlier : [...earlier, ...(reserved ?? [])];
      const { name } = slot;
      const spent = unpointed.includes(name) || taken.some((one) => one.by === "pointer" && one.slot.name === name);
      const search = { flat, name, vital, texts, point: spent ? null : point, taken, usedBefore };
      for (const found of candidates(search, slot)) if (accepts(slot.schema, found.value, tool.schema)) return found;
      return null;
    };
    return fillShape(shapeOfTool(tool), tool.schema, firstValid);
  }

  /** @type {Found[]} */
  let reserved = [];
  let filled = fill([], reserved);
  // An optional argument may have taken what a later one needs.
  if (!flat && (filled.missing.length > 0 || filled.found.some(({ by }) => by === "tail"))) {
    reserved = fill([], null).found.filter(({ by }) => by !== "tail");
    filled = bestOf([filled, fill([], reserved)]);
  }
  // The head has one span for a name. Fields that share one, as two cities do, go by the order of the text instead.
  const names = filled.found.filter(({ span }) => span).map(({ slot }) => slot.name);
  const pointed = filled.found.filter(({ by }) => by === "pointer").map(({ slot }) => slot.name);
  const shared = pointed.filter((name) => names.indexOf(name) !== names.lastIndexOf(name));
  if (shared.length > 0) filled = bestOf([fill(shared, reserved), filled]);
  return {
    values: /** @type {Record<string, Value>} */ (filled.value[0] ?? {}),
    found: new Map(filled.found.map(({ slot, ...candidate }) => [slot.label, candidate])),
    missing: filled.missing,
  };
}

/**
 * Best first, and lazily, so that the pointer head is asked only when its turn comes.
 * @param {Search} search
 * @param {Slot} slot
 * @returns {Generator<Candidate>}
 */
function* candidates(search, slot) {
  yield* scalars(search, slot.scalars, isNeeded(slot) && slot.lists.length === 0);
  for (const items of slot.lists) {
    const firsts = scalars(search, items, isNeeded(slot));
    if (search.flat) for (const first of firsts) yield { ...first, value: [first.value] };
    else yield* runsFrom(search, firsts, items);
  }
}

/**
 * @param {Search} search
 * @param {Schema[]} options
 * @param {boolean} needed
 * @returns {Generator<Candidate>}
 */
function* scalars(search, options, needed) {
  const members = options.flatMap((option) => option.enum ?? []);
  const typed = options.filter((option) => !("enum" in option));
  const types = [...typed.map((option) => option.type), ...members.map((member) => typeof member)];
  yield* named(search, members);
  if (types.includes("boolean")) {
    yield* queue(search, words(search, search.vital ? WITH_BARE_ON : BOOLEAN_WORDS, "boolean"));
  }
  if (types.includes("integer") || types.includes("number")) yield* numbers(search);
  const texts = typed.filter(({ type }) => type === "string");
  for (const format of new Set(texts.map((option) => option.format))) {
    const alike = texts.filter((option) => option.format === format);
    yield* strings(search, format ?? "", alike);
  }
  if (needed && members.length === 1 && typed.length === 0 && typeof members[0] !== "object" && isExact(members[0])) {
    yield { value: members[0], span: null, by: "schema" };
  }
}

/**
 * The items that the text lists from each first one on, as in "4, 5 and 6", and then ever fewer of them.
 * @param {Search} search
 * @param {Iterable<Candidate>} firsts
 * @param {Schema[]} items
 * @returns {Generator<Candidate>}
 */
function* runsFrom(search, firsts, items) {
  /** @param {Candidate} found */
  const fits = ({ value }) => items.some((item) => accepts(item, value, {}));
  const others = [...scalars({ ...search, point: null }, items, false)]
    .filter(fits)
    .flatMap(({ span, value }) => (span ? [{ span, value }] : []))
    .sort((a, b) => a.span.start - b.span.start);
  for (const first of firsts) {
    if (!fits(first)) continue;
    const runs = [{ ...first, value: [first.value] }];
    for (const { span, value } of others) {
      const soFar = runs[0].span;
      if (!soFar || span.source !== soFar.source || span.start <= soFar.end) continue;
      if (!BETWEEN_ITEMS.test(search.texts[span.source].slice(soFar.end, span.start))) continue;
      runs.unshift({ value: [...runs[0].value, value], span: { ...soFar, end: span.end }, by: first.by });
    }
    yield* runs;
  }
}

/**
 * Whether its pattern tells a value from the words around it, as that of a ticket's number does.
 * @param {Schema} schema
 */
const isCode = ({ pattern }) => pattern !== undefined && !PLAIN_WORDS.some((word) => accepts({ pattern }, word, {}));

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
  const own = members.filter((member) => typeof member === "string");
  /** @type {[string, string][]} */
  const spellings = own.map((member) => [member, member]);
  for (const member of search.flat ? [] : own) {
    const spaced = member.replace(/(?<=[A-Za-z0-9])[_-](?=[A-Za-z0-9])/g, " ");
    if (spaced !== member) spellings.push([spaced, member]);
  }
  const found = words(search, spellings, "enum");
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
  const texts = search.vital ? search.texts : search.texts.slice(0, 1);
  const found = texts.flatMap((text, source) => find(kind, text).map((at) => textAt(search, { source, ...at }, kind)));
  return queue(search, found);
}

/** @param {Search} search */
function numbers(search) {
  const texts = search.flat ? [] : search.texts;
  const wholes = texts.flatMap((text, source) => find("compound", text).map((at) => ({ source, ...at })));
  const all = matches(search, "number");
  // Digits of a date or an address are seldom a number, so only what cannot do without takes them, and last.
  const parts = all.filter(({ span }) => wholes.some((whole) => within(span, whole)));
  const ranked = [...all.filter((found) => !parts.includes(found)), ...(search.vital ? parts : [])];
  const short = ranked.filter(({ value }) => value.replace(/\D/g, "").length <= MAX_DIGITS);
  // Python's integers have no negative zero.
  return short.map((found) => ({ ...found, value: Number(found.value.replaceAll(",", "")) || 0 }));
}

/**
 * @param {Search} search
 * @param {string} given The format.
 * @param {Schema[]} options Those of that format.
 * @returns {Generator<Match>}
 */
function* strings(search, given, options) {
  const { flat } = search;
  const format = flat ? given : (FORMAT_ALIASES.get(given) ?? given);
  const isStrict = STRICT_FORMATS.includes(format) || (FURTHER_FORMATS.includes(format) && !flat);
  if (isStrict) return yield* matches(search, format);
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
  const name = flat ? search.name : search.name.replace(CAMEL_HUMP, "_");
  const byName = EXTRACTOR_BY_NAME.get(name.toLowerCase().split("_").at(-1) ?? "");
  const byPattern = !flat && options.every(isCode) && "word";
  for (const kind of [EXTRACTOR_FORMATS.includes(format) && format, byName, "quoted", byPattern]) {
    if (kind) yield* matches(search, kind);
  }
  if (search.vital && format !== "path" && format !== "url") {
    const tails = findTail(search.texts[0]).map((slice) => textAt(search, { source: 0, ...slice }, "tail"));
    yield* queue(search, tails);
  }
}

/** @type {(search: Search, oneWord: boolean) => Match[]} */
function pointed(search, oneWord) {
  const span = search.point?.(search.name);
  if (!span) return [];
  const text = search.texts[span.source];
  const found = textAt(search, { source: span.source, ...trimmed(text, span) }, "pointer");
  const isQuoted = () => find("quoted", text).some(({ start, end }) => text.slice(start, end) === found.value);
  const unquotedMessage = MESSAGE_NAMES.includes(search.name) && !isQuoted();
  return found.value && !unquotedMessage && !(oneWord && found.value.includes(" ")) ? [found] : [];
}
