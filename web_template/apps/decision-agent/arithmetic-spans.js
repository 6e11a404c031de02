/** Finds sums in a request, and completes those that refer to the last result, such as "divide it by 4". */

import { DATE } from "../tools/dates.js";
import { NUMBER, readNumber, spellNumber } from "../tools/text.js";

const INFIX = "[-+*/^×÷−]|(?:plus|minus|times|x|over|mod|divided by|multiplied by|to the power of)(?![a-z])";
const SUFFIX = String.raw`(?:%|per ?cent\b)(?: of\b)?|(?:squared|cubed)\b|[²³]`;
const PREFIX = "(?:square root of|sqrt|abs|round|floor|ceil|ln|log|exp|sin|cos|tan)(?![a-z])|√";
const RUN = new RegExp(
  String.raw`(?<![\p{L}\d-])(?:(?:[$£€]?${NUMBER}|pi\b|[()]|${INFIX}|${SUFFIX}|${PREFIX})\s*)+`,
  "giu",
);
const HAS_OPERATOR = new RegExp(String.raw`[\d)i]\s*(?:${INFIX}|${SUFFIX})|${PREFIX}`, "iu");
const DANGLING = new RegExp(String.raw`\s*(?:${INFIX}|\(| of)\s*$`, "iu");
const LACKS_LEFT_SIDE = new RegExp(String.raw`^(?![-−]\d)(?:${INFIX})`, "iu");
const OPERAND = String.raw`(${NUMBER}|(?:it|that|the (?:result|answer))\b)`;
/** @type {Readonly<Record<string, number>>} */
const SCALES = Object.freeze({ k: 1e3, hundred: 1e2, thousand: 1e3, million: 1e6, billion: 1e9, trillion: 1e12 });
const SCALED = new RegExp(String.raw`(${NUMBER})((?: ?(?:${Object.keys(SCALES).join("|")})\b)+)`, "gi");

/** @type {[RegExp, string][]} */
const VERBS = Object.entries({
  [`multiply ${OPERAND} by ${OPERAND}`]: "$1 * $2",
  [`(?:divide|split) ${OPERAND} (?:by|between|among) ${OPERAND}`]: "$1 / $2",
  [`add ${OPERAND} (?:to|and) ${OPERAND}`]: "$1 + $2",
  [`(?:subtract|take) ${OPERAND} (?:from|off) ${OPERAND}`]: "$2 - $1",
  [`(?:double|twice) ${OPERAND}`]: "$1 * 2",
  [`(?:halve|half of) ${OPERAND}`]: "$1 / 2",
  [`(${NUMBER}) ?(?:%|per ?cent) of (it|that|the)\\b`]: "$1% of $2",
}).map(([pattern, template]) => [new RegExp(pattern, "gi"), template]);

/**
 * Writes "2 million" as 2000000, since a sum would end at the word.
 * @param {string} text
 */
function inDigits(text) {
  return text.replace(SCALED, (_, number, /** @type {string} */ scales) => {
    const factors = scales.toLowerCase().trim().split(" ");
    const value = factors.reduce((product, scale) => product * SCALES[scale], readNumber(number));
    return spellNumber(value, 15);
  });
}

/**
 * @param {string} request
 * @param {string} observation
 */
export function arithmeticSpans(request, observation) {
  const result = new RegExp(`-?${NUMBER}`).exec(observation.split(/[=:] /).at(-1) ?? "")?.[0];
  const text = inDigits(request.replace(new RegExp(DATE, "gi"), ";"));
  const runs = Array.from(text.matchAll(RUN), ([run]) => run.replace(DANGLING, "").trim())
    .filter((run) => /\d/.test(run))
    .map((run) => (LACKS_LEFT_SIDE.test(run) ? `it ${run}` : run))
    .filter((run) => run.startsWith("it ") || HAS_OPERATOR.test(run));
  const spoken = VERBS.flatMap(([pattern, template]) =>
    Array.from(text.matchAll(pattern), (match) => template.replace(/\$(\d)/g, (_, group) => match[group])),
  );
  const pronoun = /\b(?:it|that|the(?: result| answer)?)\b(?! power)/gi;
  return [...spoken, ...runs].flatMap((span) => {
    if (span.search(pronoun) < 0) return span;
    // A power binds more tightly than a minus sign.
    return result ? span.replace(pronoun, result.startsWith("-") ? `(${result})` : result) : [];
  });
}
