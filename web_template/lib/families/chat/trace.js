/** A greedy reply with a decision for each token, as exporter/families/chat/reply.py makes PyTorch's. */

import { areFinite } from "../finite.js";
import { isUnwritten } from "./decode-loop.js";
import { ownLength, Rules } from "./generation-rules.js";
import { likeliest } from "./sampling.js";

/** @import { Decision } from "../../types.js" */
/** @import { Reader } from "./reader.js" */
/** @import { Decode, Meta } from "./types.js" */

/** @typedef {{text: string, stop: "end" | "length" | "stop", usage: {input_tokens: number, output_tokens: number}}} Result */
/** @typedef {{result: Result | null, decisions: Decision[], texts?: Record<string, string>}} Outcome */

const CANDIDATES = 8;
const SAMPLED_LOGITS = 64;
const DEFAULT_REPLY_TOKENS = 64;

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
 * @param {Float32Array} scores The logits after the generation settings.
 * @param {number[]} options
 * @returns {Decision}
 */
function decision(name, tokens, logits, scores, options) {
  const top = Math.max(...options.map((id) => scores[id]));
  const total = scores.reduce((sum, score) => sum + Math.exp(score - top), 0);
  const samples = { logits: btoa(String.fromCharCode(...new Uint8Array(spreadOver(logits).buffer))) };
  return {
    name,
    tokens,
    logits: options.map((id) => logits[id]),
    probabilities: options.map((id) => Math.exp(scores[id] - top) / total),
    extras: {},
    samples,
  };
}

/**
 * @param {{meta: Meta, reader: Reader, decode: Decode}} writer
 * @param {{ids: number[], lasting: number}} prompt
 * @param {number | null} maxTokens With none, the checkpoint's length counts if it is shorter than the usual.
 * @param {number[][] | null} script For each step, the tokens to compare. The first is read next, whatever won.
 * @returns {Promise<Outcome>}
 */
export async function trace({ meta, reader, decode }, prompt, maxTokens, script) {
  const usual = Math.min(ownLength(meta, prompt.ids.length) ?? DEFAULT_REPLY_TOKENS, DEFAULT_REPLY_TOKENS);
  const rules = new Rules(meta, prompt.ids, { maxTokens: maxTokens ?? usual });
  const steps = script?.length ?? rules.limit - prompt.ids.length;
  const ids = [...prompt.ids];
  const decisions = [];
  const picks = [];
  for (let step = 0; step < steps; step++) {
    const logits = await reader.read(ids, prompt.lasting);
    const isSound = areFinite(logits);
    if (!isSound) logits.fill(Number.NaN);
    const scores = isSound ? rules.scores(logits, ids) : logits;
    const ranked = isSound ? likeliest(scores, CANDIDATES + 1) : [...Array(CANDIDATES + 1).keys()];
    const candidates = script?.[step] ?? ranked.slice(0, CANDIDATES);
    // The likeliest of all the others comes last, so the top option is the whole vocabulary's.
    const options = [...candidates, ...ranked.filter((id) => !candidates.includes(id)).slice(0, 1)];
    decisions.push(decision(`token ${step + 1}`, step === 0 ? prompt.ids : ids.slice(-1), logits, scores, options));
    if (!isSound) return { result: null, decisions };
    picks.push(options.reduce((best, id) => (scores[id] > scores[best] ? id : best)));
    ids.push(candidates[0]);
    if (meta.stop_ids.includes(candidates[0]) || rules.completesStop(ids, decode)) break;
  }
  const ended = meta.stop_ids.includes(picks[picks.length - 1]);
  const text = decode((ended ? picks.slice(0, -1) : picks).filter((id) => !isUnwritten(meta, decode([id]))));
  const usage = { input_tokens: prompt.ids.length, output_tokens: picks.length };
  const stop = ended ? "end" : rules.completesStop([...prompt.ids, ...picks], decode) ? "stop" : "length";
  return { result: { text, stop, usage }, decisions, texts: { reply: text } };
}
