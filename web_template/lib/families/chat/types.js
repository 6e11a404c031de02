/** The types that the chat family's modules and their callers share. This module holds no code. */

/** @typedef {{role: "system" | "user" | "assistant" | "tool", content: string}} Message */
/** @typedef {string | Message[]} Prompt Text is one message from the user. */

/**
 * @typedef {object} GenerateOptions
 * @property {number} [maxTokens] 256 by default, or as many as the context has room for.
 * @property {number} [temperature] 0 by default, which always takes the likeliest token.
 * @property {number} [topK] Samples among this many of the likeliest tokens; 50 by default.
 * @property {number} [topP] And among the fewest of those that hold this share of their probability.
 * @property {number} [repetitionPenalty] Above 1, it makes every token that has appeared less likely.
 * @property {number} [seed] The same seed gives the same sample.
 * @property {string[]} [stop] The reply ends before the first of these.
 * @property {object} [schema] A JSON Schema, which the reply then always fits.
 * @property {(text: string) => void} [onToken] Gets the reply piece by piece, in whole characters.
 * @property {AbortSignal} [signal] The call then rejects with its reason, after the step under way.
 */

/**
 * @typedef {object} Generation
 * @property {string} text
 * @property {"end" | "length" | "stop"} stop The model finished, ran out of tokens, or met one of `stop`.
 * @property {number} promptTokens
 * @property {number} cachedTokens Those of the prompt that an earlier call had read.
 * @property {number} tokens
 * @property {number} firstTokenMs
 * @property {number | null} tokensPerSecond After the first; null if there were no others.
 */

/**
 * @typedef {object} Meta
 * @property {number} max_seq_len
 * @property {number} token_count
 * @property {number[]} stop_ids
 * @property {string[]} special_tokens
 * @property {string} chat_template
 * @property {string | null} pinned_template
 * @property {Record<string, string>} template_variables
 * @property {number} cache_values_per_token
 */

/** @typedef {(ids: number[]) => string} Decode */

export {};
