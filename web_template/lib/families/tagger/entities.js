/** From tokens' probabilities to entities, by each `aggregation_strategy` of the `transformers` pipeline. */

import { argmax } from "../decision/probability.js";

/** @typedef {"none" | "simple" | "first" | "average" | "max"} Strategy */

/**
 * @typedef {object} Entity
 * @property {string} entity_group Its label, without `B-` or `I-`.
 * @property {number} score
 * @property {string} word As the tokenizer spells it, which may be in lower case, or begin with `##`.
 * @property {number} start
 * @property {number} end
 * @property {string} [entity] With the strategy "none", a token has its whole label here, and its `index`, in place of
 *   `entity_group`.
 * @property {number} [index]
 */

/** @typedef {{probabilities: number[], word: string, start: number, end: number}} Scored */
/** @typedef {Scored & {index: number, isSubword: boolean}} Token */

const OUTSIDE = "O";

/** @param {number[]} numbers */
const mean = (numbers) => numbers.reduce((total, number) => total + number, 0) / numbers.length;
/** @param {Scored} scored */
const topOf = ({ probabilities }) => probabilities[argmax(probabilities)];

/** @type {Readonly<Record<string, (tokens: Token[]) => number[]>>} A word's probabilities, from its tokens'. */
const OF_A_WORD = Object.freeze({
  first: ([first]) => first.probabilities,
  max: (tokens) => tokens[argmax(tokens.map(topOf))].probabilities,
  average: (tokens) => tokens[0].probabilities.map((_, i) => mean(tokens.map(({ probabilities }) => probabilities[i]))),
});
export const STRATEGIES = Object.freeze(["none", "simple", ...Object.keys(OF_A_WORD)]);

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, before: Item) => boolean} continues
 */
function runsOf(items, continues) {
  /** @type {Item[][]} */
  const runs = [];
  for (const [i, item] of items.entries()) {
    if (i > 0 && continues(item, items[i - 1])) runs[runs.length - 1].push(item);
    else runs.push([item]);
  }
  return runs;
}

/**
 * Of two that windows found in one place, the longer stays, or else the likelier.
 * @param {Entity[]} entities
 */
function withoutOverlaps(entities) {
  /** @type {Entity[]} */
  const kept = [];
  for (const entity of entities.toSorted((a, b) => a.start - b.start)) {
    const last = kept.at(-1);
    if (!last || entity.start >= last.end) kept.push(entity);
    else if ((entity.end - entity.start - (last.end - last.start) || entity.score - last.score) > 0) {
      kept[kept.length - 1] = entity;
    }
  }
  return kept;
}

/**
 * Each token once, as the window has it in which it is furthest from an end.
 * @param {Token[][]} windows
 */
function eachOnce(windows) {
  const middles = windows.slice(1).map((next, i) => (next[0].index + windows[i][windows[i].length - 1].index) / 2);
  return windows.flatMap((tokens, i) =>
    tokens.filter(({ index }) => index > (middles[i - 1] ?? -1) && index <= (middles[i] ?? Infinity)),
  );
}

/**
 * @param {Token[][]} windows
 * @param {Strategy} strategy
 * @param {string[]} labels
 * @param {(words: string[]) => string} join
 * @returns {Entity[]}
 */
export function entitiesIn(windows, strategy, labels, join) {
  /** @param {Scored} scored */
  const labelOf = ({ probabilities }) => labels[argmax(probabilities)];
  /** @param {Scored} scored */
  const kindOf = (scored) => labelOf(scored).replace(/^[BI]-/, "");
  /** @param {Scored[]} run */
  const spanOf = (run) => ({
    word: join(run.map(({ word }) => word)),
    start: run[0].start,
    end: run[run.length - 1].end,
  });

  if (strategy === "none") {
    const tokens = eachOnce(windows).filter((token) => labelOf(token) !== OUTSIDE);
    return tokens.map((token) => {
      const { index, word, start, end } = token;
      return /** @type {Entity} */ ({ entity: labelOf(token), score: topOf(token), index, word, start, end });
    });
  }
  /** @type {(tokens: Token[]) => Scored[]} */
  const inWords = (tokens) =>
    runsOf(tokens, ({ isSubword }) => isSubword).map((run) => ({
      probabilities: OF_A_WORD[strategy](run),
      ...spanOf(run),
    }));
  const entities = windows
    .map((tokens) => (strategy === "simple" ? tokens : inWords(tokens)))
    .flatMap((units) =>
      runsOf(units, (unit, before) => !labelOf(unit).startsWith("B-") && kindOf(unit) === kindOf(before)),
    )
    .map((run) => ({ run, name: labelOf(run[0]).replace(/^[^-]*-/, "") }))
    .filter(({ name }) => name !== OUTSIDE)
    .map(({ run, name }) => ({ entity_group: name, score: mean(run.map(topOf)), ...spanOf(run) }));
  return windows.length > 1 ? withoutOverlaps(entities) : entities;
}
