/** The pieces of text from which the model picks each argument. It writes none of its own. */

import nlp from "../../vendor/compromise.js";
import { DATE, DURATION, UNREADABLE_DURATION } from "../tools/dates.js";
import { NUMBER } from "../tools/text.js";
import { UNIT } from "../tools/units.js";
import { arithmeticSpans } from "./arithmetic-spans.js";
import { NONE } from "./policy.js";

/** @typedef {{text: string, kind: string}} Span */

const MAX_OPTIONS = 20;
const MAX_SPAN_CHARACTERS = 80;
const MAX_SENTENCE_CHARACTERS = 200;

const QUOTED = /["“]([^"”]+)["”]|(?<![\p{L}\d])['‘](.+?)['’](?![\p{L}\d])/gu;
const CAPITALISED = /\p{Lu}[\p{L}\p{M}\d'’-]*(?: (?:(?:of|the|de|da|van|von|and) ){0,2}\p{Lu}[\p{L}\p{M}\d'’-]*)*/gu;
const NEXT_REQUEST =
  /[?!;]\s+|(?<=\p{Ll}{3}|\d)\.\s+|,? (?:and )?(?:then|after that) |,? and (?=(?:also|save|send|tell|note|convert|check|find|look|message|text|email|delete|give|let|write|what|how)\b)/iu;
const TOPIC =
  /\b(?:about|explain|describe|summari[sz]e|look up|(?:overview|summary|background|notes?|up) (?:of|on|for)|(?:who|what)(?: is| are| was| were|'s))\s+(?=(.+))/gi;
const AFTER_PREPOSITION =
  /\b(?:in|for|at|of) (?=(\p{L}[\p{L}'’-]*(?: \p{L}[\p{L}'’-]*){0,2}?)(?= (?:right )?(?:now|today|tomorrow|this)\b|$))/giu;
const WHO = String.raw`[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:[Tt]he|[Mm]y|[Oo]ur) \p{L}+(?: (?:team|desk|office|manager|group|club))?|\p{Lu}\p{L}+(?: \p{Lu}\p{L}+)?`;
const ADDRESSING = "[Tt]o|[Tt]ell|[Mm]essage|[Tt]ext|[Ee]mail|[Ll]et|[Rr]emind|[Nn]otify|[Ss]end|[Aa]sk";
const RECIPIENT = new RegExp(String.raw`\b(?:${ADDRESSING}) (?=(${WHO}))`, "gu");
const CLAUSES = [
  /(?::|\b(?:that|saying|to say)) (.+)/gi,
  /\b(?:remember|(?:note|write|jot) down|(?:a note|remind me)(?= to))(?: that| to|:)? (.+)/gi,
  new RegExp(String.raw`\b(?!to)(?:${ADDRESSING}) (?:${WHO})(?: know)?(?: that| to say| saying| to|:)? (.+)`, "gu"),
];
// The first alternative uses up each quantity, so that only a unit which stands alone is captured.
const LONE_UNIT = new RegExp(String.raw`${NUMBER} ?${UNIT}|(?<![\p{L}\d'’/])(${UNIT})`, "giu");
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
 * @param {string} text
 * @returns {Record<string, string[]>} What both a request and a tool's reply can hold, by kind.
 */
function things(text) {
  const document = nlp(text);
  /** @param {string[]} phrases */
  const bare = (phrases) => phrases.map(barePhrase).filter((phrase) => !EMPTY_WORDS.test(phrase));
  return {
    name: bare([...found(text, QUOTED), ...properNames(text)]),
    place: bare(document.places().out("array")),
    person: bare(document.people().out("array")),
    organization: bare(document.organizations().out("array")),
    noun: bare(document.match("#Adjective? (#Noun && !#Pronoun)+").out("array")),
    quantity: found(text, new RegExp(String.raw`(?<![\p{L}\d.,]|\d/)[-−]?${NUMBER} ?${UNIT}`, "giu")),
    date: found(text, new RegExp(String.raw`\b(?:${DATE})`, "gi")),
    code: found(text, /(?<![\w-])(?=[\w-]*\d)\w+(?:-\w+)*/g),
    number: found(text, new RegExp(String.raw`(?<![\p{L}\d.,])-?${NUMBER}`, "gu")),
  };
}

/**
 * @param {string} request
 * @param {string} observation
 * @returns {Record<string, string[]>} What only the person's own words can supply, by kind.
 */
function wishes(request, observation) {
  const parts = request.split(NEXT_REQUEST).map((part) => part.replace(/(?:,? (?:please|thanks))?[.?!\s]*$/i, ""));
  /** @param {RegExp} pattern */
  const inParts = (pattern) => parts.flatMap((part) => found(part, pattern));
  const quoted = found(request, QUOTED);
  // With none on offer the step is held, where a part of one would give a wrong date.
  const hasUnreadableDuration = new RegExp(UNREADABLE_DURATION, "i").test(request);
  return {
    topic: [...quoted, ...inParts(TOPIC)].map(barePhrase),
    // A place typed in lower case is a name to no tagger.
    place: inParts(AFTER_PREPOSITION).map(barePhrase),
    unit: Array.from(request.matchAll(LONE_UNIT)).flatMap(([, unit]) => unit ?? []),
    arithmetic: arithmeticSpans(request, observation),
    duration: hasUnreadableDuration ? [] : found(request, new RegExp(String.raw`\b${DURATION}`, "gi")),
    recipient: inParts(RECIPIENT),
    clause: quoted.length > 0 ? quoted : CLAUSES.flatMap(inParts),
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
  const texts = spans
    .filter(({ kind }) => kinds.includes(kind))
    .map(({ text }) => text)
    .filter((text) => !seen.has(text.toLowerCase()) && seen.add(text.toLowerCase()));
  return [...texts.slice(0, MAX_OPTIONS - 1 - extra.length), ...extra];
}
