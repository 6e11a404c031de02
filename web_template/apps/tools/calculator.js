/** Arithmetic by recursive descent. Nothing here runs its input as code. */

import { NUMBER, readNumber, spellNumber } from "./text.js";
import { defineTool, MAX_ARGUMENT_CHARACTERS, ToolError } from "./tool.js";

const SIGNIFICANT_DIGITS = 12;
const TOKEN = new RegExp(String.raw`${NUMBER}|[a-z]+|\S`, "g");

/** @type {[RegExp, string][]} */
const SPELLINGS = [
  [/\bplus\b/g, "+"],
  [/\bminus\b|[−–]/g, "-"],
  [/\bto the power of\b|\*\*/g, "^"],
  [/\b(?:the )?square root of\b|√/g, " sqrt "],
  [/\bdivided by\b|\bover\b|÷/g, "/"],
  [/\bper ?cent\b/g, "%"],
  [/\btimes\b|\bmultiplied by\b|×|(?<![a-z])x(?![a-z])|(?<=%\s*)of\b/g, "*"],
  [/\bsquared\b|²/g, "^2"],
  [/\bcubed\b|³/g, "^3"],
  [/[$£€]/g, ""],
];
const FUNCTIONS = new Map([
  ["sqrt", Math.sqrt],
  ["abs", Math.abs],
  ["round", (/** @type {number} */ x) => Math.sign(x) * Math.round(Math.abs(x))],
  ["floor", Math.floor],
  ["ceil", Math.ceil],
  ["ln", Math.log],
  ["log", Math.log10],
  ["exp", Math.exp],
  ["sin", Math.sin],
  ["cos", Math.cos],
  ["tan", Math.tan],
]);
const CONSTANTS = new Map([
  ["pi", Math.PI],
  ["e", Math.E],
]);

/**
 * `^` binds tightest, and to the right. `%` means a hundredth, so `80 + 10%` is 88, as on a desk calculator.
 * @param {string} expression In symbols or in words.
 */
export function calculate(expression) {
  /** @param {string} why */
  const refusal = (why) => new ToolError(`Cannot work out “${expression}”: ${why}.`);
  if (expression.length > MAX_ARGUMENT_CHARACTERS) throw new ToolError("The expression is too long.");
  const plain = SPELLINGS.reduce((text, [from, to]) => text.replace(from, to), expression.toLowerCase());
  /** @type {string[]} */
  const tokens = plain.match(TOKEN) ?? [];
  let at = 0;

  /** @param {string[]} options */
  const take = (...options) => (options.includes(tokens[at]) ? tokens[at++] : null);
  const unexpected = () => {
    if (tokens[at] === ",") return refusal("a comma can only separate thousands; write decimals with a point");
    return refusal(at < tokens.length ? `“${tokens[at]}” is out of place` : "it ends too soon");
  };

  /** @returns {number} */
  function sum() {
    let value = product();
    for (let sign = take("+", "-"); sign; sign = take("+", "-")) {
      const start = at;
      const operand = product();
      const change = at - start === 2 && tokens[at - 1] === "%" ? value * operand : operand;
      value += sign === "+" ? change : -change;
    }
    return value;
  }

  function product() {
    let value = signed();
    for (let operator = take("*", "/", "mod"); operator; operator = take("*", "/", "mod")) {
      const operand = signed();
      if (operator !== "*" && operand === 0) throw refusal("it divides by zero");
      value = operator === "*" ? value * operand : operator === "/" ? value / operand : value % operand;
    }
    return value;
  }

  /** @returns {number} */
  function signed() {
    const sign = take("+", "-");
    if (sign) return sign === "-" ? -signed() : signed();
    const value = atom() / (take("%") ? 100 : 1);
    return take("^") ? value ** signed() : value;
  }

  /** @returns {number} */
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
    return apply ? apply(atom()) : Number(value);
  }

  const value = sum();
  if (at < tokens.length) throw unexpected();
  if (!Number.isFinite(value)) throw refusal("the result is not a finite real number");
  return value;
}

export function calculator() {
  return defineTool(
    {
      id: "calculator",
      whenToUse: "arithmetic and percentages",
      slots: [{ name: "expression", instruction: "the expression to evaluate", kinds: ["arithmetic"] }],
    },
    ({ expression }) => ({ text: `${expression} = ${spellNumber(calculate(expression), SIGNIFICANT_DIGITS)}` }),
  );
}
