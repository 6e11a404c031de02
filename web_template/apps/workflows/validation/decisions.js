/** Checks a decision node: its question, its routes and its gate. */

import { TabshipError } from "../../../lib/errors.js";
import { QUESTION_TYPES, readQuestions } from "../../../lib/families/decision/questions.js";
import { isObject } from "../../shared/fields.js";
import { covers, levelRange, optionsOf } from "../options.js";
import { either, isGiven, isText, LIMITS, quote } from "./findings.js";

/** @import { Question } from "../types.js" */
/** @import { Findings } from "./findings.js" */

/**
 * @param {Findings} found
 * @param {string} id
 * @param {Record<string, any>} node
 */
export function checkDecision(found, id, { question, routes, onLowConfidence, minConfidence, cutoff }) {
  const at = `nodes.${id}`;
  const hasOptions = checkQuestion(found, `${at}.question`, question);
  if (found.require(isObject(routes), `${at}.routes`, routes, "an object from each answer to a node's id")) {
    for (const [key, target] of Object.entries(routes)) found.link(id, `${at}.routes.${key}`, target);
    checkRouteKeys(found, `${at}.routes`, Object.keys(routes), question, hasOptions);
  }
  if (isGiven(onLowConfidence) && onLowConfidence !== "") found.link(id, `${at}.onLowConfidence`, onLowConfidence);
  if (isGiven(minConfidence)) {
    const fits = typeof minConfidence === "number" && minConfidence >= 0 && minConfidence <= 1;
    found.require(fits, `${at}.minConfidence`, minConfidence, "a number from 0 to 1");
  }
  if (isGiven(cutoff)) {
    const fits = typeof cutoff === "number" && cutoff > 0 && cutoff < 1;
    found.require(fits, `${at}.cutoff`, cutoff, "a number above 0 and below 1");
    if (["choice", "score"].includes(question?.type)) {
      found.add(`${at}.cutoff`, `belongs to a noul, and this is a ${question.type}. Use "minConfidence".`);
    }
  }
}

/**
 * @param {Findings} found
 * @param {string} at
 * @param {any} question
 * @returns {boolean} Whether its options are known, so that routes can be held to them.
 */
function checkQuestion(found, at, question) {
  if (!found.require(isObject(question), at, question, 'an object with "type" and "instructions"')) return false;
  const { type, instructions, criteria } = question;
  const asks = isText(instructions) || (typeof instructions === "object" && Object.keys(instructions ?? {}).length > 0);
  found.require(asks, `${at}.instructions`, instructions, "the question, as text");
  if (!found.require(QUESTION_TYPES.includes(type), `${at}.type`, type, either(QUESTION_TYPES))) return false;

  const isListed = type === "noul" || Array.isArray(criteria) || (type === "choice" && isObject(criteria));
  const size = type === "noul" ? 2 : Object.keys(isListed ? criteria : {}).length;
  const wanted = type === "score" ? `a list of 2 to ${LIMITS.options} levels` : `2 to ${LIMITS.options} options`;
  if (!found.require(size >= 2 && size <= LIMITS.options, `${at}.criteria`, criteria, wanted)) return false;
  try {
    const [{ outcomes }] = readQuestions({ q: { ...question, instructions: "Checked above" } });
    if (outcomes.some((outcome) => String(outcome).trim() === "")) {
      found.add(`${at}.criteria`, "has a blank option, which the model may pick.", "warning");
    }
    return true;
  } catch (error) {
    if (!(error instanceof TabshipError)) throw error;
    found.add(at, error.message.replace('Question "q" ', ""));
    return type === "noul";
  }
}

/**
 * @param {Findings} found
 * @param {string} at
 * @param {string[]} keys
 * @param {Question} question
 * @param {boolean} hasOptions
 */
function checkRouteKeys(found, at, keys, question, hasOptions) {
  const options = hasOptions ? optionsOf(question) : [];
  for (const key of keys) {
    if (question?.type === "score" && !levelRange(key)) {
      found.add(`${at}.${key}`, 'is not a range of levels. Write it like "2", "0-1" or "2+".');
    } else if (hasOptions && !options.some((option) => covers(question.type, key, option.key))) {
      found.add(`${at}.${key}`, `matches no answer. An answer is ${either(options.map((option) => option.key))}.`);
    }
  }
  for (const option of options) {
    const [first, ...others] = keys.filter((key) => covers(question.type, key, option.key));
    const name = question.type === "score" ? `level ${option.key}` : quote(option.key);
    if (first === undefined) found.add(at, `has no route for ${name}.`);
    if (others.length > 0) found.add(at, `has several routes for ${name}, which takes ${quote(first)}.`, "warning");
  }
}
