/** Finds sums in a request, and completes those that refer to the last result, such as "divide it by 4". */

import { DATE } from "../tools/dates.js";
import { NUMBER, NUMERAL } from "../tools/numbers.js";

const INFIX = "[-+*/^×÷·⋅]|(?:plus|minus|times|x|over|mod|divided by|multiplied by|to the power of)(?![a-z])";
const PERCENT = String.raw`(?:%|per ?cent\b)`;
const SUFFIX = String.raw`${PERCENT}(?: of\b)?|(?:squared|cubed)\b|[²³]`;
const PREFIX = "(?:square root of|sqrt|abs|round|floor|ceil|ln|log|exp|sin|cos|tan)(?![a-z])|√";
const RUN = new RegExp(
  String.raw`(?<![\p{L}\d-]|\d[.,])(?:(?:[$£€]?${NUMERAL}|pi\b|[()]|${INFIX}|${SUFFIX}|${PREFIX})\s*)+`,
  "giu",
);
const HAS_OPERATOR = new RegExp(String.raw`[\d)i]\s*(?:${INFIX}|${SUFFIX})|${PREFIX}`, "iu");
const DANGLING = new RegExp(String.raw`\s*(?:${INFIX}|\(| of)\s*$`, "iu");
const LACKS_LEFT_SIDE = new RegExp(String.raw`^(?!-[\d.(])(?:${INFIX})`, "iu");
const SIGNED = `-?[$£€]?${NUMERAL}`;
const SHARE = `(${NUMERAL} ?${PERCENT})`;
const OPERAND = String.raw`(?<![\d.,])(${SIGNED}(?: ?${PERCENT})?|\b(?:it|that|the (?:result|answer))\b)`;
const OTHERS = `((?:(?:,? and |, )${SIGNED})+)`;

/** @type {[RegExp, (...operands: string[]) => string][]} */
const VERBS = Object.entries(
  /** @type {Record<string, (...operands: string[]) => string>} */ ({
    [`(?:add(?: up| together)?|sum(?: of)?|total of) ${OPERAND}${OTHERS}`]: (a, rest) => chained(a, rest, "+"),
    [`(?:multiply|product of) ${OPERAND}${OTHERS}`]: (a, rest) => chained(a, rest, "*"),
    [`multiply ${OPERAND} by ${OPERAND}`]: (a, b) => `${a} * ${b}`,
    [`(?:divide|split) ${OPERAND} (?:by|between|among) ${OPERAND}`]: (a, b) => `${a} / ${b}`,
    // A percentage must come second, to be taken of the other.
    [`add ${OPERAND} to ${OPERAND}`]: (a, b) => (/%|cent/.test(a) ? `${b} + ${a}` : `${a} + ${b}`),
    [`(?:subtract|deduct|take(?: away)?) ${OPERAND} (?:away from|from|off) ${OPERAND}`]: (a, b) => `${b} - ${a}`,
    [`${OPERAND} (?:off(?: of)?|subtracted from|(?:less|fewer) than) ${OPERAND}`]: (a, b) => `${b} - ${a}`,
    [`${OPERAND} more than ${OPERAND}`]: (a, b) => `${b} + ${a}`,
    [`${OPERAND} increased by ${OPERAND}`]: (a, b) => `${a} + ${b}`,
    [`${SHARE} tip on ${OPERAND}`]: (a, b) => `${a} of ${b}`,
    [`${OPERAND} (?:decreased|reduced) by ${OPERAND}`]: (a, b) => `${a} - ${b}`,
    [`${OPERAND} with ${OPERAND} off`]: (a, b) => `${a} - ${b}`,
    [`increase ${OPERAND} by ${OPERAND}`]: (a, b) => `${a} + ${b}`,
    [`(?:decrease|reduce) ${OPERAND} by ${OPERAND}`]: (a, b) => `${a} - ${b}`,
    [`(?:double|twice) ${OPERAND}`]: (a) => `${a} * 2`,
    [`(?:halve|half of) ${OPERAND}`]: (a) => `${a} / 2`,
    [`${SHARE} of (it|that|the)\\b`]: (a, b) => `${a} of ${b}`,
  }),
).map(([pattern, write]) => [new RegExp(pattern, "giu"), write]);

/** @type {(first: string, others: string, operator: string) => string} */
const chained = (first, others, operator) => first + others.replace(/,? and |, /gi, ` ${operator} `);

/**
 * @param {string} request With its numbers in digits.
 * @param {string} observation
 */
export function arithmeticSpans(request, observation) {
  const result = new RegExp(`-?${NUMBER}`, "u").exec(observation.split(/[=:] /).at(-1) ?? "")?.[0];
  const text = request
    .replace(new RegExp(String.raw`\b(?:${DATE})`, "giu"), ";")
    .replace(/(?<=\bis )minus (?=\d)/gi, "-");
  const spoken = VERBS.flatMap(([pattern, write]) =>
    Array.from(text.matchAll(pattern), ({ 0: words, index, ...operands }) => ({
      span: write(operands[1], operands[2]),
      holds: (/** @type {number} */ start, /** @type {number} */ end) => index <= start && end <= index + words.length,
    })),
  );
  const runs = Array.from(text.matchAll(RUN), ({ 0: run, index }) => ({ run: run.replace(DANGLING, "").trim(), index }))
    .filter(({ run, index }) => /\d/.test(run) && !spoken.some(({ holds }) => holds(index, index + run.length)))
    .map(({ run }) => (LACKS_LEFT_SIDE.test(run) ? `it ${run}` : run))
    .filter((run) => run.startsWith("it ") || HAS_OPERATOR.test(run));
  const pronoun = /\b(?:it|that|the(?: result| answer)?)\b(?! power)/gi;
  return [...spoken.map(({ span }) => span), ...runs].flatMap((span) => {
    if (span.search(pronoun) < 0) return span;
    // A power binds more tightly than a minus sign.
    return result ? span.replace(pronoun, result.startsWith("-") ? `(${result})` : result) : [];
  });
}
