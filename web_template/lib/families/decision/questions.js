/** Checks a request's questions and turns each into the texts that the model reads. */

import { TabshipError } from "../../errors.js";
import { dumps, isScalar, keyText, toData } from "../../python-json.js";
import { stripped } from "../text/prompts.js";

/** @import { Data, Scalar } from "../../python-json.js" */

/** @typedef {"choice" | "score" | "noul"} QuestionType */

/**
 * @typedef {object} Question
 * @property {string} id
 * @property {QuestionType} type
 * @property {string} instructions
 * @property {string[]} options The text of each option, in the caller's order.
 * @property {Scalar[]} outcomes What each option stands for: a choice's label, a level's text, or false and true.
 * @property {number[]} order Slot `s` shows option `order[s]`.
 */

/** @typedef {(problem: string) => TabshipError} Refusal */
/** @typedef {(criteria: Data, refusal: Refusal, labels: Data) => Pick<Question, "options" | "outcomes">} ReadOptions */

/** @type {readonly QuestionType[]} A type's index is its id in the model. */
export const QUESTION_TYPES = Object.freeze(["choice", "score", "noul"]);

const NOUL_KEYS = ["false", "true"];
const NOUL_DESCRIPTIONS = ["no, the statement does not hold", "yes, the statement holds"];

/** @param {Data} value */
function render(value) {
  return typeof value === "string" ? value : dumps(value);
}

/**
 * Python's `str`, which is how a label reaches the model.
 * @param {Scalar} label
 */
function labelText(label) {
  if (typeof label === "string") return label;
  if (typeof label === "boolean") return label ? "True" : "False";
  return dumps(label).replace("Infinity", "inf").replace("NaN", "nan");
}

/**
 * A value that is the same for labels that Python holds equal, such as 1, 1.0 and true.
 * @param {Scalar} label
 */
function labelIdentity(label) {
  if (typeof label === "string" || typeof label === "bigint") return label;
  return Number.isInteger(Number(label)) ? BigInt(Number(label)) : Number(label);
}

/** @type {ReadOptions} */
function choiceOptions(criteria, refusal) {
  const entries = isScalar(criteria) ? [] : Array.isArray(criteria) ? criteria.map((c) => [c, null]) : [...criteria];
  if (entries.length === 0) {
    throw refusal('has nothing to choose from; set "criteria" to a list of labels, or to {label: description}');
  }
  const identities = new Set();
  const keys = new Set();
  const outcomes = entries.map(([label]) => {
    if (label === null || !isScalar(label)) {
      throw refusal(`has the label ${dumps(label)}; make each label a string, a number or a boolean`);
    }
    // Python tells 1 from "1", but they would share one key in `probabilities`.
    if (identities.has(labelIdentity(label)) || keys.has(keyText(label))) {
      throw refusal(`has the label ${dumps(label)} after one that counts as the same; remove or rename one of them`);
    }
    identities.add(labelIdentity(label));
    keys.add(keyText(label));
    return label;
  });
  const options = entries.map(([, description], i) => {
    const label = labelText(outcomes[i]);
    return description === null || description === "" ? label : `${label}: ${render(description)}`;
  });
  return { options, outcomes };
}

/** @type {ReadOptions} */
function scoreOptions(criteria, refusal) {
  if (!Array.isArray(criteria) || criteria.length === 0) {
    throw refusal('has no levels; set "criteria" to a list that describes them, from lowest to highest');
  }
  if (criteria.includes(null)) throw refusal(`leaves level ${criteria.indexOf(null)} null; describe it or remove it`);
  const outcomes = criteria.map(render);
  return { options: outcomes.map((text, level) => `level ${level}: ${text}`), outcomes };
}

/**
 * @param {Data} labels
 * @param {Refusal} refusal
 */
function noulWords(labels, refusal) {
  if (labels === null) return NOUL_KEYS;
  const given = labels instanceof Map && labels.size === 2 ? NOUL_KEYS.map((key) => labels.get(key)) : [];
  const [no, yes] = given.map((word) => (typeof word === "string" ? stripped(word) : ""));
  if (!no || !yes || no === yes) {
    throw refusal('has unusable "labels"; give two different words, as in {"false": "no", "true": "yes"}');
  }
  return [no, yes];
}

/** @type {ReadOptions} */
function noulOptions(criteria, refusal, labels) {
  if (criteria !== null && !(criteria instanceof Map)) {
    throw refusal('is a noul, so leave "criteria" out or write them as {"false": description, "true": description}');
  }
  const descriptions = [...NOUL_DESCRIPTIONS];
  for (const [key, description] of criteria ?? []) {
    const i = NOUL_KEYS.indexOf(keyText(key).toLowerCase());
    if (i < 0) {
      throw refusal(`has the criterion ${dumps(key)}; a noul takes "false" and "true", and "labels" can reword them`);
    }
    descriptions[i] = render(description ?? "") || NOUL_DESCRIPTIONS[i];
  }
  const options = noulWords(labels, refusal).map((word, i) => `${word}: ${descriptions[i]}`);
  return { options, outcomes: [false, true] };
}

/**
 * @param {Data | undefined} order
 * @param {number} count
 * @param {Refusal} refusal
 */
function readOrder(order, count, refusal) {
  const indices = Array.from({ length: count }, (_, i) => i);
  if (order === undefined) return indices;
  const given = new Set(Array.isArray(order) && order.length === count ? order : []);
  if (!indices.every((i) => given.has(i))) {
    throw refusal(`has the "option_order" ${dumps(order)}; list each integer from 0 to ${count - 1} exactly once`);
  }
  return /** @type {number[]} */ (order);
}

/** @param {Data} value */
function isBlank(value) {
  if (typeof value === "string") return !stripped(value);
  return isScalar(value) ? value === null : [...value].length === 0;
}

/**
 * @param {string} id
 * @param {Data} definition
 * @returns {Question}
 */
function readQuestion(id, definition) {
  /** @type {Refusal} */
  const refusal = (problem) => new TabshipError("input", `Question ${dumps(id)} ${problem}.`);
  if (!(definition instanceof Map)) throw refusal('is not an object; write it as {"type": ..., "instructions": ...}');
  /** @param {string} name */
  const field = (name) => definition.get(name) ?? null;

  const type = QUESTION_TYPES.find((known) => known === field("type"));
  if (!type) throw refusal(`has the type ${dumps(field("type"))}; set "type" to "choice", "score" or "noul"`);
  if (isBlank(field("instructions"))) throw refusal('asks nothing; put what you want to know in "instructions"');
  if (type !== "noul" && definition.has("labels")) {
    throw refusal(`is a ${type}, and "labels" belongs to a noul; name the options in "criteria"`);
  }
  const readOptions = { choice: choiceOptions, score: scoreOptions, noul: noulOptions }[type];
  const { options, outcomes } = readOptions(field("criteria"), refusal, field("labels"));
  const order = readOrder(definition.get("option_order"), options.length, refusal);
  return { id, type, instructions: render(field("instructions")), options, outcomes, order };
}

/**
 * @param {unknown} questions An object or Map from id to definition.
 * @returns {Question[]}
 */
export function readQuestions(questions) {
  const definitions = toData(questions, "The set of questions");
  if (!(definitions instanceof Map)) {
    throw new TabshipError("input", "The questions must be an object or a Map, with each question under its id.");
  }
  const ids = new Set();
  return Array.from(definitions, ([key, definition]) => {
    const id = keyText(key);
    if (!(typeof key === "string" ? stripped(key) : Number.isInteger(key)) || ids.has(id)) {
      throw new TabshipError("input", `${dumps(key)} cannot be a question's id; give each question a name of its own.`);
    }
    ids.add(id);
    return readQuestion(id, definition);
  });
}
