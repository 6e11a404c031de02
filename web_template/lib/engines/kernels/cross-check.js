/**
 * For `tabship check`, whose cases may not have every length that a visitor's will. A run that is being judged is
 * repeated until every variant of the kernels has taken part, and must give the same numbers each time.
 */

import { TabshipError } from "../../errors.js";

/** @import { ExtendGraph, Tensor } from "../../types.js" */
/** @import { Compiled, Variant } from "./pipelines.js" */
/** @import { PlanSession } from "./session.js" */

/** @typedef {{runs: number}} Tally */

// Variants differ only in the order of their sums, which moves a real model's outputs by a tenth of this.
const ALLOWED_SHARE = 1e-3;
// The variant for one token would take far too long over a whole prompt.
const MAX_TOKENS_SINGLY = 16;
// What a decision model gives the options that a question lacks.
const UNUSED = -1e4;

/**
 * Layers take the variants in turn, so that one repeat is enough for a deep model on a software GPU.
 * @type {(session: PlanSession) => ExtendGraph}
 */
export function crossChecked(session) {
  const tallies = talliesOf(session.steps);
  const tallyOf = (/** @type {Variant} */ variant) => /** @type {Tally} */ (tallies.get(variant));
  let waiting = [...tallies.keys()];
  let hasSaidSo = false;
  return async (past, feeds, names) => {
    /** @param {Variant} variant */
    const fits = ({ name }) => name !== "single" || feeds.input_ids.data.length <= MAX_TOKENS_SINGLY;
    const usual = await session.extend(past, feeds, names);
    while (waiting.some((variant) => fits(variant) && tallyOf(variant).runs === 0)) {
      const taken = new Set();
      const { outputs, present } = await session.extend(past, feeds, names, (variants) => {
        const [least] = variants.filter(fits).toSorted((a, b) => tallyOf(a).runs - tallyOf(b).runs);
        if (!tallies.has(least)) return variants[0];
        tallyOf(least).runs++;
        taken.add(least.name);
        return least;
      });
      present.dispose();
      const differing = names.find((output) => !areAlike(usual.outputs[output], outputs[output]));
      if (differing) throw new TabshipError("backend", `its ${[...taken].join(" or ")} tiles gave other ${differing}.`);
    }
    waiting = waiting.filter((variant) => tallyOf(variant).runs === 0);
    if (waiting.length === 0 && !hasSaidSo) console.info("tabship: every variant of the kernels has run.");
    hasSaidSo = waiting.length === 0;
    return usual;
  };
}

/**
 * For the steps that have a choice. Variants with the same code and the same sizes share a tally.
 * @param {Compiled["steps"]} steps
 */
function talliesOf(steps) {
  const choices = steps.filter(({ variants }) => variants.length > 1);
  const all = choices.flatMap(({ step, variants }) => variants.map((variant) => ({ step, variant })));
  /** @type {Map<Variant, Tally>} */
  const tallies = new Map();
  for (const sameCode of Map.groupBy(all, ({ variant }) => variant.pipeline).values()) {
    const bySizes = Map.groupBy(sameCode, ({ step }) => step.kind === "product" && `${step.columns} ${step.depth}`);
    for (const alike of bySizes.values()) {
      const tally = { runs: 0 };
      for (const { variant } of alike) tallies.set(variant, tally);
    }
  }
  return tallies;
}

/** @type {(a: Tensor, b: Tensor) => boolean} */
function areAlike(a, b) {
  const [first, second] = /** @type {Float32Array[]} */ ([a.data, b.data]);
  const largest = first.reduce((most, value) => Math.max(most, value === UNUSED ? 0 : Math.abs(value)), 0.1);
  return first.every(
    (value, index) => Math.abs(value - second[index]) <= ALLOWED_SHARE * largest || Number.isNaN(value),
  );
}
