/** A question as the form holds it. Whatever the form has no field for is carried through unchanged. */

import { pretty } from "../../lib/tabship.js";

/** @typedef {"choice" | "score" | "noul"} QuestionType */

/**
 * @typedef {object} Option
 * @property {any} label A score's levels have none.
 * @property {any} description
 * @property {number} [origin] Its index in the source question, which `option_order` refers to.
 */

/**
 * @typedef {object} Draft
 * @property {string} id
 * @property {any} source The question as it was parsed.
 * @property {boolean} edited Until it is, `source` is written back exactly.
 * @property {QuestionType | null} type Null when the source has a shape that the form cannot show.
 * @property {any} instructions
 * @property {Partial<Record<QuestionType, Option[]>>} options By type, so that a change of type can be taken back.
 */

/**
 * @param {string} id
 * @param {any} source
 * @returns {Draft}
 */
export function toDraft(id, source) {
  const options = source instanceof Map ? readOptions(source.get("type"), source.get("criteria")) : null;
  if (!options) return { id, source, edited: false, type: null, instructions: "", options: {} };
  const type = source.get("type");
  return { id, source, edited: false, type, instructions: source.get("instructions"), options: { [type]: options } };
}

/** @param {Draft[]} others */
export function blankDraft(others) {
  let number = others.length + 1;
  while (others.some(({ id }) => id === `question_${number}`)) number += 1;
  return toDraft(`question_${number}`, new Map(Object.entries({ type: "noul", instructions: "" })));
}

/**
 * @param {unknown} type
 * @param {unknown} criteria
 * @returns {Option[] | null}
 */
function readOptions(type, criteria) {
  if (type === "choice" && criteria instanceof Map) {
    return [...criteria].map(([label, description], origin) => ({ label, description, origin }));
  }
  if (type === "choice" && Array.isArray(criteria)) {
    return criteria.map((label, origin) => ({ label, description: null, origin }));
  }
  if (type === "score" && Array.isArray(criteria)) {
    return criteria.map((description, origin) => ({ label: null, description, origin }));
  }
  const sides = criteria ?? new Map();
  if (type === "noul" && sides instanceof Map && [...sides.keys()].every((key) => key === "true" || key === "false")) {
    return ["true", "false"].map((label) => ({ label, description: sides.get(label) ?? null }));
  }
  return null;
}

/**
 * The options for the draft's present type. A choice and a score start from each other's texts.
 * @param {Draft} draft
 * @returns {Option[]}
 */
export function optionsOf({ type, options }) {
  if (type === null) return [];
  if (type === "noul") {
    options.noul ??= ["true", "false"].map((label) => ({ label, description: null }));
    return options.noul;
  }
  const texts = options.choice?.map(({ label }) => label) ?? options.score?.map(({ description }) => description);
  options[type] ??= (texts ?? ["", ""]).map((text) =>
    type === "choice" ? { label: textOf(text), description: null } : { label: null, description: text },
  );
  return options[type];
}

/**
 * Throws when two ids or two labels are the same, since a map would silently keep only one of them.
 * @param {Draft[]} drafts
 * @returns {Map<string, any>}
 */
export function toQuestions(drafts) {
  const repeated = firstRepeat(drafts.map(({ id }) => id));
  if (repeated !== undefined) throw new Error(`Two questions have the id "${repeated}". Give each its own.`);
  return new Map(drafts.map((draft) => [draft.id, draft.edited ? toQuestion(draft) : draft.source]));
}

/** @param {Draft} draft */
function toQuestion(draft) {
  const options = optionsOf(draft);
  const question = new Map(draft.source).set("type", draft.type).set("instructions", draft.instructions ?? "");
  const criteria = toCriteria(draft, options);
  if (criteria) question.set("criteria", criteria);
  else question.delete("criteria");

  const order = question.get("option_order");
  if (draft.type !== draft.source.get("type")) {
    question.delete("labels");
    question.delete("option_order");
  } else if (Array.isArray(order) && draft.type !== "noul") {
    const kept = order.map((index) => options.findIndex(({ origin }) => origin === index)).filter((at) => at >= 0);
    question.set("option_order", [...new Set([...kept, ...options.keys()])]);
  }
  return question;
}

/**
 * @param {Draft} draft
 * @param {Option[]} options
 */
function toCriteria({ id, type, source }, options) {
  if (type === "score") return options.map(({ description }) => description);
  const described = options.filter(({ description }) => textOf(description) !== "");
  if (type === "noul") {
    return described.length > 0 ? new Map(described.map(({ label, description }) => [label, description])) : null;
  }
  if (described.length === 0 && !(source.get("criteria") instanceof Map)) return options.map(({ label }) => label);
  const repeated = firstRepeat(options.map(({ label }) => textOf(label)));
  if (repeated !== undefined) throw new Error(`Question "${id}" has two options labelled "${repeated}". Rename one.`);
  return new Map(options.map(({ label, description }) => [textOf(label), description]));
}

/** @param {string[]} names */
export function firstRepeat(names) {
  return names.find((name, index) => names.indexOf(name) < index);
}

/**
 * A label, a description or instructions, any of which may be any JSON value, as one piece of text.
 * @param {unknown} value
 */
export function textOf(value) {
  if (value === null || value === undefined) return "";
  return typeof value === "string" ? value : pretty(value).replace(/\n\s*/g, " ");
}
