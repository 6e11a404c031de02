/** The types that the chat family's modules and their callers share. This module holds no code. */

/**
 * @typedef {{role: string, content?: string | object[] | null, [key: string]: unknown}} Message The template gets all
 *   of it, such as its `tool_calls`.
 */
/** @typedef {string | Message[]} Prompt Text is one message from the user. */

/**
 * @typedef {object} TemplateOptions
 * @property {object[]} [tools] For the model's template, as in transformers' `apply_chat_template`.
 * @property {object[]} [documents] Likewise.
 * @property {Record<string, unknown>} [templateVariables] The template's own, such as `enable_thinking`.
 * @property {string} [today] The date that the template sees, such as "2025-01-01". By default it is the visitor's.
 */

/** @typedef {ReplyOptions & TemplateOptions} GenerateOptions */

/**
 * @typedef {object} ReplyOptions The checkpoint's own settings come before the defaults that are named here.
 * @property {number} [maxTokens] 256 by default, or as many as the context has room for.
 * @property {number} [temperature] 0 by default, which always takes the likeliest token.
 * @property {number} [topK] Samples among this many of the likeliest tokens; 50 by default.
 * @property {number} [topP] And among the fewest of those that hold this share of their probability.
 * @property {number} [repetitionPenalty] Above 1, it makes every token that has appeared less likely.
 * @property {number} [seed] The same seed gives the same sample.
 * @property {(why: Generation["stop"]) => unknown} [onEnd] As a chat engine's caller may give.
 * @property {string[]} [stop] The reply ends before the first of these.
 * @property {object} [schema] A JSON Schema, which the reply then always fits.
 * @property {(text: string) => void} [onToken] Gets the reply piece by piece, in whole characters.
 * @property {AbortSignal} [signal] The call then rejects with its reason.
 */

/**
 * @typedef {object} Generation
 * @property {string} text
 * @property {"end" | "length" | "stop"} stop The model finished, ran out of tokens, or met a text that ends it.
 * @property {number} promptTokens
 * @property {number} cachedTokens Those of the prompt that an earlier call had read.
 * @property {number} tokens
 * @property {number} firstTokenMs
 * @property {number | null} tokensPerSecond After the first; null if there were no others.
 */

/**
 * @typedef {object} GenerationSettings The checkpoint's, under transformers' names.
 * @property {number | null} max_new_tokens
 * @property {number | null} max_length
 * @property {number | null} min_new_tokens
 * @property {number} min_length
 * @property {string[]} stop_strings
 * @property {[number[], number][]} sequence_bias
 * @property {number} encoder_repetition_penalty
 * @property {number} repetition_penalty
 * @property {number} no_repeat_ngram_size
 * @property {number} encoder_no_repeat_ngram_size
 * @property {number[][]} bad_words_ids
 * @property {number | null} forced_bos_token_id
 * @property {number[]} forced_eos_token_id
 * @property {[number, number] | null} exponential_decay_length_penalty
 * @property {number[]} suppress_tokens
 * @property {number[]} begin_suppress_tokens
 * @property {boolean} do_sample
 * @property {number} temperature
 * @property {number | null} top_h
 * @property {number} top_k
 * @property {number} top_p
 * @property {number} min_p
 * @property {number} typical_p
 * @property {number} epsilon_cutoff
 * @property {number} eta_cutoff
 */

/**
 * @typedef {object} Meta As exporter/families/chat/meta.py describes it. An older export lacks the optional keys.
 * @property {number} max_seq_len
 * @property {number} token_count
 * @property {number[]} stop_ids
 * @property {string[]} special_tokens
 * @property {string} chat_template
 * @property {Record<string, string>} [named_templates]
 * @property {string | null} [pinned_template]
 * @property {number[]} [opening_ids]
 * @property {number[]} [closing_ids]
 * @property {GenerationSettings | null} [generation]
 * @property {Record<string, string>} template_variables
 * @property {number} cache_values_per_token
 */

/** @typedef {(ids: number[]) => string} Decode */

export {};
