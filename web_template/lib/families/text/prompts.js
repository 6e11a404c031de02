/** What sentence-transformers does to a text before it tokenizes it. */

import { optionReader, refusal } from "../arguments.js";

/** @import { TextMeta } from "./meta.js" */

/** @typedef {{promptName?: string | null}} PromptOptions One of `meta.prompts`, in place of the default. */
/** @typedef {{text: string, unpooled: number}} Prompt `unpooled` tokens at the start of a sequence are not pooled. */

// Python's white space, which is not that of `trim`.
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python strips these four separators.
const SPACE = /[\p{White_Space}\x1c-\x1f]/u;

/**
 * Python's `str.strip`. A pattern anchored at the end would take quadratic time over many spaces.
 * @param {string} text
 */
export function stripped(text) {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text[start])) start++;
  while (start < end && SPACE.test(text[end - 1])) end--;
  return text.slice(start, end);
}

/**
 * @param {string} text With its prompt, if it has one.
 * @param {TextMeta} meta
 */
export function tidied(text, { strip, lower_case }) {
  const kept = strip ? stripped(text) : text;
  return lower_case ? kept.toLowerCase() : kept;
}

/**
 * @param {unknown} options
 * @param {TextMeta} meta
 * @returns {Prompt}
 */
export function readPrompt(options, { prompts = {}, default_prompt = null, unpooled_tokens = {} }) {
  const name = optionReader(options, ["promptName"])("promptName") ?? default_prompt;
  if (name === null) return { text: "", unpooled: 0 };
  if (typeof name === "string" && Object.hasOwn(prompts, name)) {
    return { text: prompts[name], unpooled: Object.hasOwn(unpooled_tokens, name) ? unpooled_tokens[name] : 0 };
  }
  const names = Object.keys(prompts).join(", ");
  throw refusal("promptName", name, names ? `choose from ${names}` : "this model has no prompts, so leave it out");
}
