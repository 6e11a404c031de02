/**
 * For `tabship check`, whose cases may not have every length that a visitor's will. Each variant of the kernels repeats
 * a run that is being judged, and must give the same numbers.
 */

import { TabshipError } from "../../errors.js";

/** @import { ExtendGraph, Tensor } from "../../types.js" */
/** @import { PlanSession } from "./session.js" */

// Variants differ only in the order of their sums, which moves a real model's outputs by a tenth of this.
const ALLOWED_SHARE = 1e-3;
// The variant for one token would take far too long over a whole prompt.
const MAX_TOKENS_SINGLY = 16;
// What a decision model gives the options that a question lacks.
const UNUSED = -1e4;

/** @type {(session: PlanSession) => ExtendGraph} */
export function crossChecked(session) {
  const waiting = new Set(session.variantNames);
  return async (past, feeds, names) => {
    const tokens = feeds.input_ids.data.length;
    const due = [...waiting].filter((name) => name !== "single" || tokens <= MAX_TOKENS_SINGLY);
    for (const name of due) waiting.delete(name);
    const usual = await session.extend(past, feeds, names);
    for (const name of due) {
      const { outputs, present } = await session.extend(past, feeds, names, name);
      present.dispose();
      const differing = names.find((output) => !areAlike(usual.outputs[output], outputs[output]));
      if (differing) throw new TabshipError("backend", `its ${name} tiles gave other ${differing}.`);
    }
    if (due.length > 0 && waiting.size === 0) console.info("tabship: every variant of the kernels has run.");
    return usual;
  };
}

/** @type {(a: Tensor, b: Tensor) => boolean} */
function areAlike(a, b) {
  const [first, second] = /** @type {Float32Array[]} */ ([a.data, b.data]);
  const largest = first.reduce((most, value) => Math.max(most, value === UNUSED ? 0 : Math.abs(value)), 0.1);
  return first.every(
    (value, index) => Math.abs(value - second[index]) <= ALLOWED_SHARE * largest || Number.isNaN(value),
  );
}
