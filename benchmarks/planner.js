/** The browser's side of planner.py. */

import { chatTools, plan } from "../web_template/apps/chat/index.js";
import { calculate } from "../web_template/apps/tools/calculator.js";
import { load } from "../web_template/lib/tabship.js";

/** @type {import("../web_template/lib/tabship.js").Model} */
let model;

/** @param {{site: string, backend: import("../web_template/lib/types.js").Backend, variant: string}} job */
export async function start({ site, backend, variant }) {
  model = await load(site, { backend, variant });
  return model.info;
}

/** @param {string} expression */
function valueOrNull(expression) {
  try {
    return calculate(expression);
  } catch {
    return null;
  }
}

/**
 * Only plans: no tool is run, and so no service is called.
 * @param {{prompt: string}} job
 */
export async function planOne({ prompt }) {
  const startedAt = performance.now();
  const planned = await plan(model, prompt, chatTools());
  const ms = performance.now() - startedAt;
  const { call } = planned;
  return { ...planned, ms, value: call?.tool === "calculator" ? valueOrNull(call.args.expression) : null };
}
