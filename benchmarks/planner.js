/** The browser's side of planner.py. */

import { Conversation, chatTools, plan } from "../web_template/apps/chat/index.js";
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
    return Number(calculate(expression));
  } catch {
    return null;
  }
}

/**
 * Only plans: no tool is run, and so no service is called.
 * @param {{prompt: string, gateway: boolean}} job
 */
export async function planOne({ prompt, gateway }) {
  const startedAt = performance.now();
  const planned = await plan(model, prompt, chatTools([], gateway ? { gateway: location.origin } : {}));
  const ms = performance.now() - startedAt;
  const { call } = planned;
  return { ...planned, ms, value: call?.tool === "calculator" ? valueOrNull(call.args.expression) : null };
}

/**
 * The default agent's answer, once a tool has given `result`. The plan is given, so that only the answer is judged.
 * @param {{prompt: string, tool: string, result: string, seed: number}} job
 */
export async function answerOne({ prompt, tool, result, seed }) {
  const isPassage = ["web_search", "read_page"].includes(tool);
  const tools = [{ id: "given", whenToUse: "", slots: [], run: async () => ({ text: result, isPassage }) }];
  const planned = { output: "", call: { tool: "given", args: {} }, problem: null };
  /** @type {import("../web_template/lib/react/types.js").Engine} */
  const engine = {
    generateRaw: (messages, onToken, options) => model.generateRaw(messages, onToken, { ...options, seed }),
  };
  const { answer } = await new Conversation({ tools }).send(prompt, { engine, plan: planned });
  return { answer };
}
