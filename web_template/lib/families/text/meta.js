/** What the families of text encoders all read from `meta.json`. This module holds no code. */

/** @typedef {{token: number, type: number} | {text: 0 | 1, type: number}} Slot A special token, or one of the texts. */
/** @typedef {"cls" | "mean" | "mean_sqrt_len_tokens" | "weightedmean" | "lasttoken"} Pooling */

/**
 * @typedef {object} TextMeta
 * @property {"packed" | "padded"} feeds
 * @property {boolean} token_types Whether the graph takes `token_type_ids`.
 * @property {boolean} rotary Whether a packed graph takes `rotary_positions`.
 * @property {number | null} [unplaced_id] A token of this id has that number as its position, and the others count on.
 * @property {Pooling | null} pooling Read only for a packed graph.
 * @property {number} max_len The most tokens of one text or pair, special ones included.
 * @property {number} row_len The tokens that texts may share in one run, padding included. A longer text runs alone.
 * @property {number | null} [overlap] For a task that reads in windows, the tokens that two of them share.
 * @property {{names: string[], edges: number[]} | null} [scripts] Those of `--scripts`.
 * @property {number} pad_id
 * @property {{single: Slot[], pair: Slot[]}} template
 * @property {"right" | "left"} truncation_side
 * @property {boolean} [pooling_mask] Whether a padded graph takes `pooling_mask`.
 * @property {boolean} [strip] Whether a text loses the white space at its ends.
 * @property {boolean} [lower_case]
 * @property {Record<string, string>} [prompts] By name, what to put before a text, or before the first of a pair.
 * @property {string | null} [default_prompt]
 * @property {Record<string, number>} [unpooled_tokens] By a prompt's name, the tokens at the start that are not pooled.
 */

export {};
