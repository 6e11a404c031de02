/** The pieces of text from which the model picks each argument. It writes none of its own. */

import nlp from "../../vendor/compromise.js";
import { BACK_AFTER, BACK_BEFORE, DATE, DURATION, lacksYear } from "../tools/dates.js";
import { inDigits, NUMERAL } from "../tools/numbers.js";
import { QUANTITY, UNIT } from "../tools/units.js";
import { arithmeticSpans } from "./arithmetic-spans.js";
import { NONE } from "./policy.js";
import { clausesOf, QUOTED, RECIPIENT, splitRequests } from "./requests.js";

/** @typedef {{text: string, kind: string}} Span */

const MAX_OPTIONS = 20;
const MAX_SPAN_CHARACTERS = 80;
const MAX_SENTENCE_CHARACTERS = 400;

const CAPITALISED = /\p{Lu}[\p{L}\p{M}\d'’-]*(?: (?:(?:of|the|de|da|van|von|and) ){0,2}\p{Lu}[\p{L}\p{M}\d'’-]*)*/gu;
const TOPIC =
  /\b(?:about|explain|describe|summari[sz]e|look up|(?:overview|summary|background|notes?|up) (?:of|on|for)|(?:who|what)(?: is| are| was| were|'s))\s+(?=(.+))/gi;
const AFTER_PREPOSITION =
  /\b(?:in|for|at|of) (?=(\p{L}[\p{L}'’-]*(?: \p{L}[\p{L}'’-]*){0,2}?)(?= (?:right )?(?:now|today|tomorrow|this)\b|$))/giu;
const WITH_REGION = new RegExp(String.raw`\b(?:in|for|at|of) (${CAPITALISED.source}, ${CAPITALISED.source})`, "gu");
const LOWER_CASE_WITH_CODE = /\b(?:in|for|at) (\p{Ll}+(?: \p{Ll}+)?, (?!or|in|is|me|hi|ok|so|to)\p{L}{2})\b/gu;
const AT_A_NUMBER = String.raw`(?<![\p{L}\d.,/]|\d[ '’]|\d-)`;
const ONE_UNIT = new RegExp(String.raw`(?<=\b(?:in|is) )an? (?=${UNIT})`, "giu");
// The first alternative uses up each quantity, so that only a unit which stands alone is captured.
const LONE_UNIT = new RegExp(String.raw`${QUANTITY}|(?<![\p{L}\d'’/])(${UNIT})`, "giu");
// Of "half an hour" or "an hour and a half", a part would give a wrong time.
const WHOLE_DURATION = new RegExp(
  String.raw`(?:(${BACK_BEFORE}) ?|(?<![\p{L}\d.,/]|(?:half|quarters?)(?: of)? ))(${DURATION})(?! and a (?:half|quarter))(?: (${BACK_AFTER}))?`,
  "giu",
);
const EMPTY_WORDS = /^(?:it|its|that|this|me|i|you|what|who|how|which|when|where|there|please|today|tomorrow|now)$/i;

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {string[]} The first group that took part in each match, or else all of it.
 */
function found(text, pattern) {
  return Array.from(text.matchAll(pattern), ([whole, ...groups]) => groups.find(Boolean) ?? whole);
}

/** @param {string} text */
function barePhrase(text) {
  return text.replace(/^[\s"“'‘(]*(?:(?:the|an?|my|our) )?/, "").replace(/(?:['’]s)?[\s"”'’).,:;?!]*$/, "");
}

/**
 * Capitalised words, less one that only starts its sentence.
 * @param {string} text
 */
function properNames(text) {
  return Array.from(text.matchAll(CAPITALISED)).flatMap(({ 0: run, index }) => {
    const startsSentence = /(?:^|[.?!] )$/.test(text.slice(0, index));
    const isOrdinary = startsSentence && !nlp(run.split(" ")[0]).has("(#ProperNoun|#Singular)");
    const name = isOrdinary ? run.replace(/^\S+ ?(?:\p{Ll}+ )*/u, "") : run;
    return [name, ...name.split(" and ")];
  });
}

/**
 * In a count of days, the words around a date that has no year say which one is meant.
 * @param {string} text
 */
function datesIn(text) {
  const matches = [...text.matchAll(new RegExp(String.raw`\b(?:${DATE})`, "giu"))];
  const isCount = text.search(WHOLE_DURATION) < 0;
  return matches.map(({ 0: date, index }, at) => {
    if (!isCount || !lacksYear(date)) return date;
    const [lead, following] = [text.slice(0, index), matches[at + 1]?.[0]];
    if (/\b(?:since|ago was|last) (?:the )?$/i.test(lead) || (following && !lacksYear(following)))
      return `last ${date}`;
    return at > 0 || /\b(?:until|till|to|before|next) (?:the )?$/i.test(lead) ? `next ${date}` : date;
  });
}

/**
 * @param {string} text
 * @returns {Record<string, string[]>} What both a request and a tool's reply can hold, by kind.
 */
function things(text) {
  const [document, digits] = [nlp(text), inDigits(text)];
  /** @param {string[]} phrases */
  const bare = (phrases) => phrases.map(barePhrase).filter((phrase) => !EMPTY_WORDS.test(phrase));
  return {
    name: bare([...found(text, QUOTED), ...properNames(text)]),
    place: bare(document.places().out("array")),
    person: bare(document.people().out("array")),
    organization: bare(document.organizations().out("array")),
    noun: bare(document.match("#Adjective? (#Noun && !#Pronoun)+").out("array")),
    quantity: found(digits.replace(ONE_UNIT, "1 "), new RegExp(AT_A_NUMBER + QUANTITY, "giu")),
    date: datesIn(digits),
    code: found(text, /(?<![\w-])(?=[\w-]*\d)\w+(?:-\w+)*/g),
    number: found(digits, new RegExp(String.raw`(?<![\p{L}\d.,])-?${NUMERAL}`, "gu")),
  };
}

/**
 * @param {string} request
 * @param {string} observation
 * @returns {Record<string, string[]>} What only the person's own words can supply, by kind.
 */
function wishes(request, observation) {
  const parts = splitRequests(request).map((part) => part.replace(/(?:,? (?:please|thanks))?[.?!\s]*$/i, ""));
  /** @param {RegExp} pattern */
  const inParts = (pattern) => parts.flatMap((part) => found(part, pattern));
  const digits = inDigits(request);
  const durations = Array.from(digits.matchAll(WHOLE_DURATION), ([, before, duration, after]) =>
    before || after ? `${duration} ${/^(?:ago|earlier)$/i.test(after) ? after : "before"}` : duration,
  );
  return {
    topic: [...found(request, QUOTED), ...inParts(TOPIC)].map(barePhrase),
    // A place typed in lower case is a name to no tagger.
    place: [WITH_REGION, LOWER_CASE_WITH_CODE, AFTER_PREPOSITION].flatMap(inParts).map(barePhrase),
    unit: Array.from(digits.replace(ONE_UNIT, "1 ").matchAll(LONE_UNIT)).flatMap(([, unit]) => unit ?? []),
    arithmetic: arithmeticSpans(digits, observation),
    duration: durations,
    recipient: inParts(RECIPIENT),
    clause: clausesOf(request),
  };
}

/**
 * @param {string[]} requests The goal, and whatever the person has said since.
 * @param {string} [observation] The last reply of a tool, unless it failed.
 * @returns {Span[]} Those of the requests come first.
 */
export function extractSpans(requests, observation = "") {
  /** @type {Record<string, string[]>[]} */
  const groups = [
    ...requests.flatMap((request) => [wishes(request, observation), things(request)]),
    { result: [observation] },
    things(observation),
  ];
  return groups
    .flatMap((group) => Object.entries(group))
    .flatMap(([kind, texts]) => {
      const limit = kind === "clause" || kind === "result" ? MAX_SENTENCE_CHARACTERS : MAX_SPAN_CHARACTERS;
      return texts.map((text) => ({ text: text.trim(), kind })).filter(({ text }) => text && text.length <= limit);
    });
}

/**
 * @param {import("../tools/tool.js").Slot} slot
 * @param {Span[]} spans
 * @returns {string[]} With room left for NONE.
 */
export function optionsFor({ fixed, kinds = [], extra = [] }, spans) {
  if (fixed) return [...fixed];
  const seen = new Set([NONE, ...extra].map((text) => text.toLowerCase()));
  const fitting = spans.filter(({ kind }) => kinds.includes(kind));
  // "Austin" and "TX" are each less than "Austin, TX", which is another place than the largest Austin.
  const halves = fitting.flatMap(({ kind, text }) => (kind === "place" && text.includes(", ") ? text.split(", ") : []));
  const texts = fitting
    .map(({ text }) => text)
    .filter((text) => !halves.includes(text))
    .filter((text) => !seen.has(text.toLowerCase()) && seen.add(text.toLowerCase()));
  return [...texts.slice(0, MAX_OPTIONS - 1 - extra.length), ...extra];
}
