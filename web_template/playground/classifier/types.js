/** The types that the classifier view's modules share. This module holds no code. */

/** @typedef {import("../../lib/families/classifier/labels.js").Classification} Classification */
/** @typedef {import("../../lib/families/classifier/labels.js").Meta} Meta */
/** @typedef {import("../decision/types.js").Result} Answers */

/**
 * @typedef {object} Request
 * @property {any} state A text, a pair, or a query and a list of passages; with questions, anything that `decide` takes.
 * @property {Map<string, any> | null} questions Null asks for the model's own labels.
 */

/** @typedef {{ranking: import("../../lib/families/classifier/ranking.js").Ranked[], usage: Classification["usage"]}} Ranking */
/** @typedef {Classification | Answers | Ranking} Result */

export {};
