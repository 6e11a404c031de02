/** What the decision family reads from `meta.json`. This module holds no code. */

/**
 * @typedef {object} Meta
 * @property {number} max_len The most tokens in one question's sequence.
 * @property {number} head_max_len The budget for a question's instructions and options.
 * @property {"sequential" | "parallel"} option_layout
 * @property {number} row_len The most tokens in one run of the web graph; at least `max_len`.
 * @property {{cls: number, sep: number, mask: number, pad: number, mask_text: string}} special_tokens
 * @property {boolean} clean_up_tokenization_spaces
 * @property {number[]} temperature By type id, already clamped.
 * @property {Record<string, number>} temperature_by_options By bucket, already clamped.
 * @property {Record<string, {bins: number, values: number[]}>} binning_map By bucket.
 * @property {{names: string[], edges: number[]}} [scripts] Those of `--scripts`.
 */

export {};
