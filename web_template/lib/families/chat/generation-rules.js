/** What the checkpoint's generation settings do to a reply, as in exporter/families/chat/generation_rules.py. */

import { sharedLength } from "./prompt.js";

/** @import { Decode, GenerationSettings, Meta } from "./types.js" */

// Finite, so that tokens which are ruled out can still be ranked, and a schema can overrule the settings.
const RULED_OUT = -1e30;

/** @type {(ids: number[], ending: number[]) => boolean} */
const endsWith = (ids, ending) => ending.every((id, index) => id === ids[ids.length - ending.length + index]);

/**
 * The tokens that would make `ids` end in a run of `size` that is among `earlier`.
 * @type {(ids: number[], earlier: number[], size?: number) => number[]}
 */
const repeats = (ids, earlier, size = 0) =>
  size ? earlier.filter((_, last) => last >= size - 1 && endsWith(ids, earlier.slice(last - size + 1, last))) : [];

/**
 * The length that the checkpoint gives a reply, if it gives one.
 * @param {Meta} meta
 * @param {number} promptTokens
 */
export function ownLength({ generation }, promptTokens) {
  return generation?.max_new_tokens ?? (generation?.max_length && Math.max(generation.max_length - promptTokens, 1));
}

/** For one reply. `ids` is always the prompt and what has followed it. */
export class Rules {
  /** @type {Partial<GenerationSettings>} */
  #settings;
  #stopIds;
  #prompt;

  /**
   * @param {Meta} meta
   * @param {number[]} prompt
   * @param {{maxTokens: number, repetitionPenalty?: number | null}} options
   */
  constructor(meta, prompt, { maxTokens, repetitionPenalty }) {
    this.#settings = meta.generation ?? {};
    this.#stopIds = meta.stop_ids;
    this.#prompt = prompt;
    this.penalty = repetitionPenalty ?? this.#settings.repetition_penalty ?? 1;
    /** The length of `ids` at which the reply is cut. */
    this.limit = Math.min(prompt.length + maxTokens, meta.max_seq_len);
  }

  /**
   * The logits after the settings, in transformers' order.
   * @param {Float32Array} logits
   * @param {number[]} ids
   */
  scores(logits, ids) {
    const [settings, scores, written] = [this.#settings, logits.slice(), ids.length - this.#prompt.length];
    const { forced_bos_token_id: opening = null, forced_eos_token_id: closing = [] } = settings;
    /** @param {number[]} [tokens] */
    const ruleOut = (tokens = []) => {
      for (const id of tokens) scores[id] = RULED_OUT;
    };
    /** @type {(seen: number[], penalty: number) => void} */
    const penalize = (seen, penalty) => {
      for (const id of penalty === 1 ? [] : new Set(seen)) scores[id] *= scores[id] < 0 ? penalty : 1 / penalty;
    };

    // Of two biases for one sequence, the later counts.
    for (const [sequence, bias] of new Map(settings.sequence_bias?.map((pair) => [`${pair[0]}`, pair])).values()) {
      if (endsWith(ids, sequence.slice(0, -1))) scores[sequence[sequence.length - 1]] += bias;
    }
    penalize(this.#prompt, 1 / (settings.encoder_repetition_penalty ?? 1));
    penalize(ids, this.penalty);
    ruleOut(this.#ruledOut(ids));

    const atOpening = ids.length === 1 && opening !== null ? [opening] : [];
    const forced = ids.length === this.limit - 1 && closing.length > 0 ? closing : atOpening;
    if (forced.length > 0) scores.fill(RULED_OUT);
    for (const id of forced) scores[id] = 0;
    const [start, factor] = settings.exponential_decay_length_penalty ?? [written, 1];
    for (const id of written > start ? this.#stopIds : []) {
      const raised = scores[id] + Math.abs(scores[id]) * (factor ** (written - start) - 1);
      if (scores[id] > RULED_OUT / 2) scores[id] = Math.min(raised, -RULED_OUT);
    }
    ruleOut(settings.suppress_tokens);
    if (written === Number(this.#prompt.length === 1 && opening !== null)) ruleOut(settings.begin_suppress_tokens);
    return scores;
  }

  /**
   * Whether the last token finishes one of the stop strings, which may have begun in the prompt.
   * @param {number[]} ids
   * @param {Decode} decode
   */
  completesStop(ids, decode) {
    const stops = this.#settings.stop_strings ?? [];
    if (stops.length === 0) return false;
    const tail = ids.slice(-Math.max(...stops.map((stop) => new TextEncoder().encode(stop).length)) - 1);
    const text = decode(tail);
    const old = sharedLength(decode(tail.slice(0, -1)).split(""), text.split(""));
    return stops.some((stop) => text.includes(stop, old - stop.length + 1));
  }

  /** @param {number[]} ids */
  #ruledOut(ids) {
    const settings = this.#settings;
    const { min_new_tokens: leastNew = null, min_length: leastInAll = 0, bad_words_ids: words = [] } = settings;
    const begun = words.filter(
      (word) => endsWith(ids, word.slice(0, -1)) && (word.length > 1 || !this.#stopIds.includes(word[0])),
    );
    return [
      ...repeats(ids, ids, settings.no_repeat_ngram_size),
      ...repeats(ids, this.#prompt, settings.encoder_no_repeat_ngram_size),
      ...begun.map((word) => word[word.length - 1]),
      ...(ids.length < (leastNew === null ? leastInAll : this.#prompt.length + leastNew) ? this.#stopIds : []),
    ];
  }
}
