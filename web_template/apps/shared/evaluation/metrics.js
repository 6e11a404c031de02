/** Figures about judgements. A share of nothing is null. */

import { percent } from "../../../ui/format.js";

/** @import { Judgement } from "../types.js" */

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => boolean} holds
 */
const fraction = (items, holds) => (items.length > 0 ? items.filter(holds).length / items.length : null);

/**
 * `Map.groupBy`, which Node 20 lacks, as a list.
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function grouped(items, keyOf) {
  const groups = new Map(items.map((item) => [keyOf(item), /** @type {Item[]} */ ([])]));
  for (const item of items) groups.get(keyOf(item))?.push(item);
  return [...groups];
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => boolean} holds
 */
export function share(items, holds) {
  const part = fraction(items, holds);
  return part === null ? "no cases" : `${percent(part)} of ${items.length}`;
}

/**
 * By nearest rank.
 * @param {number[]} numbers
 * @param {number} q
 */
export function quantile(numbers, q) {
  return numbers.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(q * numbers.length) - 1)] ?? null;
}

/**
 * The chance that a positive case outscores a negative one, a tie counting half. Null unless there are both.
 * @param {{score: number, positive: boolean}[]} cases
 */
export function auroc(cases) {
  let [wins, positives, negatives] = [0, 0, 0];
  for (const [, tied] of grouped(cases, ({ score }) => score).sort(([a], [b]) => a - b)) {
    const positive = tied.filter((one) => one.positive).length;
    wins += positive * (negatives + (tied.length - positive) / 2);
    positives += positive;
    negatives += tied.length - positive;
  }
  return positives > 0 && negatives > 0 ? wins / (positives * negatives) : null;
}

/** @param {Judgement[]} judgements */
export function rates(judgements) {
  const acted = judgements.filter((one) => one.acted);
  return {
    count: judgements.length,
    acted: acted.length,
    accuracy: fraction(judgements, (one) => one.correct),
    coverage: fraction(judgements, (one) => one.acted),
    actedAccuracy: fraction(acted, (one) => one.correct),
  };
}

/**
 * What acting on only the most confident would give, at each confidence that occurs.
 * @param {Judgement[]} judgements
 */
export function coverageCurve(judgements) {
  let [taken, right] = [0, 0];
  const levels = grouped(judgements, ({ confidence }) => confidence).sort(([a], [b]) => b - a);
  return levels.map(([confidence, tied]) => {
    taken += tied.length;
    right += tied.filter(({ correct }) => correct).length;
    return { confidence, coverage: taken / judgements.length, accuracy: right / taken };
  });
}

/** @param {Judgement[]} judgements */
export function aurocs(judgements) {
  const named = judgements.flatMap(({ signals = {} }) => Object.entries(signals));
  const signals = grouped(named, ([name]) => name).map(([name, entries]) => ({
    name,
    cases: entries.map(([, one]) => one),
  }));
  const ranking = judgements.map(({ confidence, correct }) => ({ score: confidence, positive: correct }));
  return [...signals, { name: "confidence, for being right", cases: ranking }].map(({ name, cases }) => ({
    name,
    count: cases.length,
    auroc: auroc(cases),
  }));
}

/** @param {Judgement[]} judgements */
export function breakdowns(judgements) {
  const names = new Set(judgements.flatMap(({ groups = {} }) => Object.keys(groups)));
  return [...names].map((name) => {
    const having = judgements.filter(({ groups }) => groups?.[name] !== undefined);
    const byValue = grouped(having, ({ groups }) => String(groups?.[name]));
    const groups = byValue.map(([value, members]) => ({ value, ...rates(members) }));
    return { name, groups: groups.sort((a, b) => a.value.localeCompare(b.value, "en", { numeric: true })) };
  });
}

/** @param {Judgement[]} judgements */
export function confusionOf(judgements) {
  const byLabel = grouped(judgements, ({ expected }) => expected);
  const answers = [...new Set([...byLabel.map(([label]) => label), ...judgements.map(({ got }) => got)])];
  const rows = byLabel.map(([expected, members]) => ({
    expected,
    counts: answers.map((answer) => members.filter(({ got }) => got === answer).length),
  }));
  return { answers, rows };
}
