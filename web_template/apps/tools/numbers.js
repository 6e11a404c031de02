/** How tools read and spell numbers. They are decimals, so that 0.1 + 0.2 is 0.3. */

import { Decimal } from "../../vendor/decimal.js";
import { ToolError } from "./tool.js";

/** @typedef {import("../../vendor/decimal.js").Decimal} Amount */

export const Amount = Decimal.clone({ precision: 100, maxE: 1000, minE: -1000 });
// Past these, the digits of a result such as 1 / 3 * 3 are only what rounding left.
const SOUND_DIGITS = 80;
const MOST_EXACT_DIGITS = 40;

/** The source of a pattern for an unsigned number, in which a comma or a space can only separate thousands. */
export const NUMBER = String.raw`(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\p{Zs}\d{3})+)(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:e[+-]?\d+)?`;
/** All of what was written as one number, even if it cannot be read, as "2,5" cannot. */
export const NUMERAL = String.raw`(?:${NUMBER})(?:[.,'’]\d+)*(?![.,'’]?\d)`;
export const DECIMAL_COMMA = "a comma can only separate thousands; write decimals with a point";

const SMALL = [
  ..."zero one two three four five six seven eight nine ten eleven twelve".split(" "),
  ..."thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(" "),
];
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const IN_WORDS = new RegExp(
  String.raw`\b(?:(${TENS.join("|")})(?:[- ](${SMALL.slice(1, 10).join("|")}))?|(?!(?<=\b(?:which|this|that|the|no|any|each|every) )one)(${SMALL.join("|")}))\b`,
  "gi",
);
/** @type {Readonly<Record<string, number>>} */
const SCALES = Object.freeze({ k: 1e3, hundred: 1e2, thousand: 1e3, million: 1e6, billion: 1e9, trillion: 1e12 });
const SCALED = new RegExp(
  String.raw`(?<![\p{L}\d.,])(${NUMBER})((?: ?(?:${Object.keys(SCALES).join("|")})\b)+)`,
  "giu",
);

/** @param {string} text */
export const isNumber = (text) => new RegExp(`^-?${NUMBER}$`, "iu").test(text);

/** @param {string} text A match of `NUMBER`, with or without a sign. */
export const readNumber = (text) => new Amount(text.replace(/[,\s]/g, ""));

/** @param {string} text A match of `NUMERAL`. */
export function readNumeral(text) {
  if (!isNumber(text)) throw new ToolError(`Cannot read “${text}”: ${DECIMAL_COMMA}.`);
  return readNumber(text);
}

/** @param {Amount} value */
export const settled = (value) => value.toSignificantDigits(SOUND_DIGITS);

/**
 * Without separators, so that the next tool can read it back.
 * @param {Amount} value
 * @param {number} digits How many are significant. A whole part keeps all of its own.
 */
export function spellRounded(value, digits) {
  const isPlain = value.isZero() || (value.e < MOST_EXACT_DIGITS && value.e >= -6);
  if (!isPlain) return value.toSignificantDigits(digits).toExponential();
  return value.toSignificantDigits(Math.max(digits, value.e + 1)).toFixed();
}

/**
 * @param {Amount} value
 * @param {number} digits How many to give if it does not end soon.
 */
export function spellExact(value, digits) {
  const sound = settled(value);
  return spellRounded(sound, sound.precision() > MOST_EXACT_DIGITS ? digits : MOST_EXACT_DIGITS);
}

/**
 * Writes "negative two million" as -2000000, and each dash that can be a minus sign as a hyphen.
 * @param {string} text
 */
export function inDigits(text) {
  /** @type {(list: string[], word?: string) => number} */
  const placeOf = (list, word = "zero") => list.indexOf(word.toLowerCase());
  return text
    .replace(/[−–‒‐‑－]/g, "-")
    .replace(IN_WORDS, (_, tens, ones, small) =>
      String(tens ? 10 * (placeOf(TENS, tens) + 2) + placeOf(SMALL, ones) : placeOf(SMALL, small)),
    )
    .replace(SCALED, (_, number, /** @type {string} */ scales) => {
      const factors = scales.toLowerCase().trim().split(" ");
      return factors.reduce((product, scale) => product.times(SCALES[scale]), readNumber(number)).toString();
    })
    .replace(/\bnegative (\d[\d.]*)(?= ?(?:squared|cubed|to the power|[²³^]))/gi, "(-$1)")
    .replace(/\bnegative (?=\.?\d)/gi, "-")
    .replace(/\bthe (?=(?:day|week|month|year) (?:after|before)\b)/gi, "1 ");
}
