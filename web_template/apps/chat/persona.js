/** What makes one agent differ from another: its name, its words and how it samples. */

import { between, Checker, optional } from "../shared/fields.js";

/** @import { Field } from "../shared/fields.js" */

/**
 * @typedef {object} Persona
 * @property {string} name
 * @property {string} emoji
 * @property {string} system
 * @property {string} greeting
 * @property {number} temperature
 * @property {number} topP
 * @property {number} repetitionPenalty
 * @property {number} maxTokens
 */

export const MAX_CHARACTERS = Object.freeze({ name: 60, emoji: 32, system: 4000, greeting: 500 });

/** @type {import("../shared/types.js").Parameter[]} */
export const SETTINGS = [
  { name: "temperature", label: "Temperature", min: 0, max: 2, step: 0.05, value: 0.3 },
  { name: "topP", label: "Top p", min: 0.05, max: 1, step: 0.05, value: 0.9 },
  { name: "repetitionPenalty", label: "Repetition penalty", min: 1, max: 2, step: 0.05, value: 1.05 },
  { name: "maxTokens", label: "Longest answer, in tokens", min: 8, max: 1024, step: 8, value: 192 },
];

// Control characters, and those that reverse the text after them.
const HIDDEN = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/u;
const PICTURE = /^[\p{Extended_Pictographic}\p{Regional_Indicator}]|\u20e3$/u;

/**
 * @param {number} most
 * @returns {Field}
 */
const textUpTo = (most) => ({
  wants: `text of up to ${most.toLocaleString("en")} characters`,
  accepts: (value) => typeof value === "string" && value.length <= most && value.isWellFormed(),
});

/** @param {string} text */
const isOneEmoji = (text) => PICTURE.test(text) && [...new Intl.Segmenter().segment(text)].length === 1;

/** @type {Record<string, Field>} */
const FIELDS = {
  name: {
    wants: `one line of 1 to ${MAX_CHARACTERS.name} characters`,
    accepts: (value) => textUpTo(MAX_CHARACTERS.name).accepts(value) && value.trim() !== "" && !HIDDEN.test(value),
  },
  emoji: optional(
    { wants: "one emoji", accepts: (value) => textUpTo(MAX_CHARACTERS.emoji).accepts(value) && isOneEmoji(value) },
    "💬",
  ),
  system: optional(textUpTo(MAX_CHARACTERS.system), ""),
  greeting: optional(textUpTo(MAX_CHARACTERS.greeting), ""),
  ...Object.fromEntries(SETTINGS.map(({ name, min, max, value }) => [name, optional(between(min, max), value)])),
};

/**
 * Gives only the known fields, each checked, so nothing else in `value` can reach a model, a tool or a request.
 * @param {unknown} value
 * @param {string} [subject] Names it in the error.
 * @returns {Persona}
 */
export function readPersona(value, subject = "This agent") {
  const checker = new Checker();
  const persona = checker.record(value, FIELDS, "The agent");
  checker.finish(subject);
  return { ...persona, maxTokens: Math.round(persona.maxTokens) };
}

export const DEFAULT_PERSONA = Object.freeze(
  readPersona({
    name: "Assistant",
    system: "You are a helpful assistant. Answer briefly.",
    greeting: "Hello! Ask me anything, or try one of the examples below.",
  }),
);
