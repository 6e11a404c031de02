/** A greedy reply with a decision for each token, as exporter/families/chat/reply.py makes PyTorch's. */

import { likeliest } from "./sampling.js";
import { areFinite } from "./writing.js";

/** @import { Decision } from "../../types.js" */
/** @import { Reader } from "./reader.js" */
/** @import { Decode, Meta } from "./types.js" */

/** @typedef {{text: string, stop: "end" | "length", usage: {input_tokens: number, output_tokens: number}}} Result */
/** @typedef {{result: Result | null, decisions: Decision[], texts?: Record<string, string>}} Outcome */

const CANDIDATES = 8;
const SAMPLED_LOGITS = 64;

/**
 * A few from all over the vocabulary.
 * @param {Float32Array} logits
 */
export function spreadOver(logits) {
  const stride = Math.ceil(logits.length / SAMPLED_LOGITS);
  return logits.filter((_, id) => id % stride === 0);
}

/**
 * @param {string} name
 * @param {number[]} tokens
 * @param {Float32Array} logits
 * @param {number[]} options
 * @returns {Decision}
 */
function decision(name, tokens, logits, options) {
  const own = options.map((id) => logits[id]);
  const top = Math.max(...own);
  const total = logits.reduce((sum, logit) => sum + Math.exp(logit - top), 0);
  const samples = { logits: btoa(String.fromCharCode(...new Uint8Array(spreadOver(logits).buffer))) };
  return {
    name,
    tokens,
    logits: own,
    probabilities: own.map((logit) => Math.exp(logit - top) / total),
    extras: {},
    samples,
  };
}

/**
 * @param {{meta: Meta, reader: Reader, decode: Decode}} writer
 * @param {{ids: number[], lasting: number}} prompt
 * @param {number} maxTokens
 * @param {number[][] | null} script For each step, the tokens to compare. The first is read next, whatever won.
 * @returns {Promise<Outcome>}
 */
export async function trace({ meta, reader, decode }, prompt, maxTokens, script) {
  const steps = script?.length ?? Math.min(maxTokens, meta.max_seq_len - prompt.ids.length);
  const ids = [...prompt.ids];
  const decisions = [];
  const picks = [];
  for (let step = 0; step < steps; step++) {
    const logits = await reader.read(ids, prompt.lasting);
    const isSound = areFinite(logits);
    if (!isSound) logits.fill(Number.NaN);
    const ranked = isSound ? likeliest(logits, CANDIDATES + 1) : [...Array(CANDIDATES + 1).keys()];
    const candidates = script?.[step] ?? ranked.slice(0, CANDIDATES);
    // The likeliest of all the others comes last, so the top option is the whole vocabulary's.
    const options = [...candidates, ...ranked.filter((id) => !candidates.includes(id)).slice(0, 1)];
    decisions.push(decision(`token ${step + 1}`, step === 0 ? prompt.ids : ids.slice(-1), logits, options));
    if (!isSound) return { result: null, decisions };
    picks.push(options.reduce((best, id) => (logits[id] > logits[best] ? id : best)));
    ids.push(candidates[0]);
    if (meta.stop_ids.includes(candidates[0])) break;
  }
  const ended = meta.stop_ids.includes(picks[picks.length - 1]);
  const text = decode(ended ? picks.slice(0, -1) : picks);
  const usage = { input_tokens: prompt.ids.length, output_tokens: picks.length };
  return { result: { text, stop: ended ? "end" : "length", usage }, decisions, texts: { reply: text } };
}
