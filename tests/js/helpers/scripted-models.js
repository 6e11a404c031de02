/** A stand-in for the apps' `Models`, whose answers a test dictates. */

import { unitVector } from "../../../web_template/apps/shared/unit-vector.js";
import { fieldsOfType } from "../../../web_template/lib/families/decision/answers.js";

const DIMENSIONS = 256;

export function bagOfWords(text) {
  const counts = new Float32Array(DIMENSIONS);
  for (const word of text.toLowerCase().match(/\p{L}+|\d+/gu) ?? []) {
    counts[[...word].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 65521, 7) % DIMENSIONS] += 1;
  }
  return counts;
}

/** `given` is p(true), probabilities by label, or a list of them. Options that it leaves out share the rest. */
export function answerOf({ type, criteria }, given) {
  const outcomes = Array.isArray(criteria) ? criteria : Object.keys(criteria ?? {});
  const keys = outcomes.map((outcome, at) => (type === "choice" && !Array.isArray(given) ? outcome : at));
  const stated = keys.map((key) => given?.[key]);
  const rest = (1 - stated.reduce((sum, p) => sum + (p ?? 0), 0)) / stated.filter((p) => p === undefined).length;
  const p = type === "noul" ? [1 - (given ?? 0.5), given ?? 0.5] : stated.map((share) => share ?? Math.max(0, rest));
  return { type, ...fieldsOfType({ type, outcomes }, p), answer_confidence: Math.max(...p) };
}

export function scriptedModels(script, embed = bagOfWords) {
  const calls = [];
  return {
    calls,
    source: "live",
    embedderId: "scripted",
    async decide(state, questions) {
      calls.push({ state, questions });
      const answers = Object.entries(questions).map(([id, asked]) => [id, answerOf(asked, script(id, asked, state))]);
      const usage = { input_tokens: 0, output_tokens: 0, truncated: false, truncated_questions: [] };
      return { answers: Object.fromEntries(answers), usage, source: "live", ms: 1 };
    },
    embed: async (texts) => texts.map((text) => unitVector(embed(text))),
    tokensOf: async () => null,
  };
}
