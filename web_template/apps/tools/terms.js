/** The terms of a text that a value can turn on: its numbers, signs, units and operators. */

import { MONTHS, WEEKDAYS } from "./dates.js";
import { inDigits, isNumber, NUMERAL, readNumber } from "./numbers.js";
import { findUnit, UNIT } from "./units.js";

/**
 * @typedef {object} Term
 * @property {string} text
 * @property {string} key The same for every spelling.
 * @property {"number" | "unit" | "operator" | "word"} kind
 * @property {"always" | "in a calculation" | "never"} matters
 */
/** @typedef {{text: string, kind: Term["kind"], keys: string[]}} Token */

/** @type {[spellings: string, keys: string][]} `$&` is the text itself. */
const OPERATORS = [
  ["squared|²", "^ 2"],
  ["cubed|³", "^ 3"],
  [String.raw`power|\*\*|\^`, "^"],
  ["square root|sqrt|√", "sqrt"],
  ["per ?cent|%", "%"],
  [String.raw`\+|plus|add(?:ed|ing)?|increased?|more|(?:sum|total)(?= of)`, "+"],
  ["-|minus|negative|subtract(?:ed|ing)?|deduct|decreased?|reduced?|less|fewer|off|away|difference", "-"],
  ["ago|before|earlier|prior|back(?:wards?)?|ahead of|until|till|remove|take(?!.* (?:off|away))", "-"],
  ["[*×·⋅]|x|times|multipl(?:y|ied)|product(?= of)", "*"],
  ["[/÷]|over|divided?|split|per", "/"],
  ["double|twice", "* 2"],
  ["triple|treble|thrice", "* 3"],
  ["half|halve", "/ 2"],
  ["mod|modulo|remainder", "mod"],
  ["(?:third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth|hundredth)s?", "$&"],
  ["square|cube|cubic|root|factorial|reciprocal|inverse|average|mean|median|nearest|rounded|negate|opposite", "$&"],
  ["abs|absolute|round|floor|ceil|ln|log|exp|sine?|cos|cosine|tan|tangent|pi|π", "$&"],
  ["metric|imperial|british|next|last|previous|inclusive|including|excluding|end", "$&"],
  [String.raw`(?!=)[\p{Sm}\p{No}\p{Pd}°′″‰]|(?<=[\d)])!`, "$&"],
];
const TIME_UNIT = /^(second|minute|hour|day|week|weekend|weekday|fortnight|month|year|decade)s?$/;
const COUNT = /^(?:hundred|thousand|million|billion|trillion|dozen)s?$/;
const DAY_NAMES = [...WEEKDAYS.map((name) => name.toLowerCase()), "tomorrow", "yesterday"];
const MONTH_NAMES = MONTHS.map((name) => name.toLowerCase());
const PLAIN_WORDS = new Set(
  [
    "a an the my our your its it that this these those i me we you and or but so if then to of in into on at by for from",
    "with as than after later until till since between among is are was were be been will would do does did has have",
    "make makes equal equals give gives what which how many much there here now today date time result answer value",
    "please thanks exactly again about all total sum tall long high wide deep heavy far big people ways s",
    "convert converted calculate compute express change work out find solve evaluate turn count raise quickly tip",
    "m am up got get ran run walked drove weigh weighs cost costs need ends due like say says had only just",
  ].flatMap((line) => line.split(" ")),
);
const LEADS_A_UNIT = ["to", "in", "into", "many"];
const LEADS_AN_OBJECT = ["in", "into", "after", "before", "from", "until", "till", "since", "prior to"];

const TOKEN = new RegExp(
  [
    `(${NUMERAL})`,
    String.raw`(?<![\p{L}'’])(${UNIT})`,
    ...OPERATORS.map(([spellings]) => String.raw`(${spellings})(?!(?<=[a-z])\p{L})`),
    String.raw`\p{L}+|[.,;:?!]`,
  ].join("|"),
  "giu",
);

/**
 * @param {RegExpExecArray} match
 * @returns {Token}
 */
function tokenOf([text, number, unit, ...operators]) {
  if (number) return { text, kind: "number", keys: [isNumber(text) ? readNumber(text).toString() : text] };
  if (unit) return { text, kind: "unit", keys: [findUnit(text)?.name ?? text] };
  const [, keys] = OPERATORS[operators.findIndex(Boolean)] ?? [];
  if (keys) return { text, kind: "operator", keys: keys === "$&" ? [text] : keys.split(" ") };
  const [, period] = TIME_UNIT.exec(text) ?? [];
  if (period) return { text, kind: "unit", keys: [period] };
  return { text, kind: COUNT.test(text) || DAY_NAMES.includes(text) ? "number" : "word", keys: [text] };
}

/**
 * No list holds every unit and operator, so a word that stands where one would is taken for one.
 * @param {Token[]} tokens
 * @param {number} at
 */
function standsAsTerm(tokens, at) {
  const [before, { text }, after] = [tokens[at - 1], tokens[at], tokens[at + 1]];
  // The longest lead is two words and an article.
  const lead = tokens
    .slice(Math.max(0, at - 3), at)
    .map((token) => ` ${token.text}`)
    .join("")
    .replace(/ (?:the|an?|my|our)$/, "");
  const isObject = LEADS_AN_OBJECT.some((word) => lead.endsWith(` ${word}`));
  if (isObject && /^wh(?:at|ich)$/.test(text)) return true;
  if (PLAIN_WORDS.has(text) || !/\p{L}/u.test(text)) return false;
  const isBeside =
    before?.kind === "number" ||
    after?.kind === "number" ||
    before?.text === "%" ||
    [before?.kind, after?.kind].includes("unit");
  const takesNumber = after?.text === "of" && tokens.slice(at + 2, at + 4).some(({ kind }) => kind === "number");
  return isObject || isBeside || takesNumber;
}

/**
 * @param {Token[]} tokens
 * @param {number} at
 * @returns {Term["matters"]}
 */
function weightOf(tokens, at) {
  const [before, { text, kind }, after] = [tokens[at - 1], tokens[at], tokens[at + 1]];
  const isCounted = before?.kind === "number";
  if (kind === "number") return "always";
  if (TIME_UNIT.test(text)) {
    return isCounted || /s$|^weekend/.test(text) || ["a", "an", "next", "last"].includes(before?.text)
      ? "always"
      : "never";
  }
  if (kind === "unit") {
    return isCounted || text.length > 3 || LEADS_A_UNIT.includes(before?.text) ? "always" : "in a calculation";
  }
  if (kind === "operator") {
    const shiftsDate = ["next", "last"].includes(text) && (after?.kind === "unit" || after?.kind === "number");
    const takesResult = after?.text === "it" || (after?.text === "the" && tokens[at + 2]?.text === "result");
    return isCounted || after?.kind === "number" || shiftsDate || takesResult ? "always" : "in a calculation";
  }
  const isMonth = text.length >= 3 && MONTH_NAMES.some((name) => name.startsWith(text));
  if (isMonth && (isCounted || after?.kind === "number" || before?.text === "in")) return "always";
  return standsAsTerm(tokens, at) ? "in a calculation" : "never";
}

/**
 * @param {string} text
 * @returns {Term[]}
 */
export function termsOf(text) {
  const tokens = Array.from(inDigits(text).toLowerCase().matchAll(TOKEN), tokenOf);
  return tokens.flatMap(({ text, kind, keys }, at) => {
    const matters = weightOf(tokens, at);
    return keys.map((key) => ({ text, key, kind, matters }));
  });
}

/**
 * @param {import("./tool.js").Call} call
 * @param {import("./tool.js").Tool} [tool]
 */
export const termsUsedBy = ({ args }, tool) => [...Object.values(args), tool?.implies?.(args) ?? ""].flatMap(termsOf);

/**
 * Each of `used` takes away one term, the first that it can.
 * @template {Term} Wanted
 * @param {Wanted[]} wanted
 * @param {Term[]} used
 */
export function without(wanted, used) {
  const keys = used.map(({ key }) => key);
  return wanted.filter(({ key }) => !(keys.includes(key) && keys.splice(keys.indexOf(key), 1)));
}

/** @param {Term[]} terms */
export function spellTerms(terms) {
  return new Intl.ListFormat("en-GB").format(new Set(terms.map(({ text }) => `“${text}”`)));
}
