/** Arithmetic by recursive descent. Nothing here runs its input as code. */

import { Amount, DECIMAL_COMMA, inDigits, NUMBER, readNumber, settled, spellExact } from "./numbers.js";
import { defineTool, MAX_ARGUMENT_CHARACTERS, ToolError } from "./tool.js";

const SIGNIFICANT_DIGITS = 12;
const TOKEN = new RegExp(String.raw`${NUMBER}|[a-z]+|\S`, "gu");

/** @type {[RegExp, string][]} */
const SPELLINGS = [
  // In "6 divided by 1/2", the fraction is one number.
  [/(?<=(?:divided by|over|÷|\s\/|power of) )\d+\/\d+(?![\d./])/g, "($&)"],
  [/\bplus\b/g, "+"],
  [/\bminus\b/g, "-"],
  [/\bto the power of\b|\*\*/g, "^"],
  [/\b(?:the )?square root of\b|√/g, " sqrt "],
  [/\bdivided by\b|\bover\b|÷/g, "/"],
  [/\bper ?cent\b/g, "%"],
  [/\btimes\b|\bmultiplied by\b|[×·⋅]|(?<![a-z])x(?![a-z])|(?<=%\s*)of\b/g, "*"],
  [/\bsquared\b|²/g, "^2"],
  [/\bcubed\b|³/g, "^3"],
  [/[$£€]/g, ""],
];
// The angle is reduced by a pi of only so many digits.
const LARGEST_ANGLE = 1e15;
const ANGLE_PLACES = 60;

/** @type {(name: "sin" | "cos", angle: Amount) => Amount} Rounded, so that the sine of pi is 0. */
const circular = (name, angle) =>
  angle.abs().gt(LARGEST_ANGLE) ? new Amount(Number.NaN) : angle[name]().toDecimalPlaces(ANGLE_PLACES);

/** @type {Map<string, (x: Amount) => Amount>} */
const FUNCTIONS = new Map([
  ["sqrt", (x) => x.sqrt()],
  ["abs", (x) => x.abs()],
  ["round", (x) => x.round()],
  ["floor", (x) => x.floor()],
  ["ceil", (x) => x.ceil()],
  ["ln", (x) => x.ln()],
  ["log", (x) => x.log(10)],
  ["exp", (x) => x.exp()],
  ["sin", (x) => circular("sin", x)],
  ["cos", (x) => circular("cos", x)],
  ["tan", (x) => circular("sin", x).div(circular("cos", x))],
]);
const CONSTANTS = new Map([
  ["pi", Amount.acos(-1)],
  ["e", Amount.exp(1)],
]);

/**
 * `^` binds tightest, and to the right. `%` means a hundredth, so `80 + 10%` is 88, as on a desk calculator.
 * @param {string} expression In symbols or in words.
 */
export function calculate(expression) {
  /** @param {string} why */
  const refusal = (why) => new ToolError(`Cannot work out “${expression}”: ${why}.`);
  if (expression.length > MAX_ARGUMENT_CHARACTERS) throw new ToolError("The expression is too long.");
  if (new Set(expression.match(/[$£€]/g)).size > 1) throw refusal("it mixes currencies");
  const plain = SPELLINGS.reduce((text, [from, to]) => text.replace(from, to), inDigits(expression).toLowerCase());
  /** @type {string[]} */
  const tokens = plain.match(TOKEN) ?? [];
  let at = 0;

  /** @param {string[]} options */
  const take = (...options) => (options.includes(tokens[at]) ? tokens[at++] : null);
  const unexpected = () => {
    if (tokens[at] === ",") return refusal(DECIMAL_COMMA);
    return refusal(at < tokens.length ? `“${tokens[at]}” is out of place` : "it ends too soon");
  };

  /** @returns {Amount} */
  function sum() {
    let value = product();
    for (let sign = take("+", "-"); sign; sign = take("+", "-")) {
      const start = at;
      const operand = product();
      const change = settled(at - start === 2 && tokens[at - 1] === "%" ? value.times(operand) : operand);
      value = settled(value).plus(sign === "+" ? change : change.negated());
    }
    return value;
  }

  function product() {
    let value = signed();
    for (let operator = take("*", "/", "mod"); operator; operator = take("*", "/", "mod")) {
      const operand = signed();
      if (operator !== "*" && operand.isZero()) throw refusal("it divides by zero");
      if (operator === "mod") value = settled(value).mod(settled(operand));
      else value = operator === "*" ? value.times(operand) : value.div(operand);
    }
    return value;
  }

  /** @returns {Amount} */
  function signed() {
    const sign = take("+", "-");
    if (sign) return sign === "-" ? signed().negated() : signed();
    const value = atom().div(take("%") ? 100 : 1);
    return take("^") ? value.pow(settled(signed())) : value;
  }

  /** @returns {Amount} */
  function atom() {
    if (take("(")) {
      const value = sum();
      if (!take(")")) throw unexpected();
      return value;
    }
    const token = tokens[at] ?? "";
    const apply = FUNCTIONS.get(token);
    const value = /^\.?\d/.test(token) ? readNumber(token) : CONSTANTS.get(token);
    if (!apply && value === undefined) throw unexpected();
    at++;
    return apply ? apply(settled(atom())) : /** @type {Amount} */ (value);
  }

  const value = sum();
  if (at < tokens.length) throw unexpected();
  if (!value.isFinite()) throw refusal("the result is not a finite real number");
  return value;
}

export function calculator() {
  return defineTool(
    {
      id: "calculator",
      whenToUse: "arithmetic and percentages",
      slots: [{ name: "expression", instruction: "the expression to evaluate", kinds: ["arithmetic"] }],
    },
    ({ expression }) => ({ text: `${expression} = ${spellExact(calculate(expression), SIGNIFICANT_DIGITS)}` }),
  );
}
