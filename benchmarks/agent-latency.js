/** Times a dispatch and a four-step plan through the library's own heads and planner, on each graph in turn. */

import { create } from "../web_template/lib/families/agent/index.js";
import { rollOut } from "../web_template/lib/families/agent/planner.js";
import { Turns } from "../web_template/lib/worker/turns.js";
import { fetchBytes, median, openGraph, startRuntime } from "./harness.js";

/** @import { GraphFiles, RuntimeJob } from "./harness.js" */

/**
 * @typedef {object} Job
 * @property {string} assets The folder of the heads, which all graphs share.
 * @property {Record<string, GraphFiles & {target: "web" | "portable"}>} graphs
 * @property {string[]} prompts Taken in turn, so that no call finds its own bytes in a cache.
 * @property {number} warmUps
 * @property {number} calls
 */

const STEPS = 4;

/**
 * @param {RuntimeJob & Job} job
 * @returns {Promise<Record<string, Record<string, number>>>} By graph: median milliseconds, and characters planned.
 */
export async function measure(job) {
  const runtime = await startRuntime(job);
  /** @param {string} name */
  const readJson = async (name) => (await fetch(job.assets + name)).json();
  const contenders = [];
  for (const [label, files] of Object.entries(job.graphs)) {
    const { run, extend } = await openGraph(runtime, files);
    /** @type {Record<string, import("../web_template/lib/types.js").Method>} */
    const agent = await create({
      meta: await readJson("meta.json"),
      target: files.target,
      run,
      extend,
      requireRoom() {},
      pace: new Turns("wasm"),
      ahead: () => undefined,
      readJson,
      fetchAsset: (name) => fetchBytes(job.assets + name),
      importTokenizers: () => Promise.reject(new Error("An agent has no tokenizer.")),
      importLibrary: (name) => import(`../web_template/vendor/${name}.js`),
    });
    contenders.push({ label, agent, rows: /** @type {Record<string, number>[]} */ ([]) });
  }
  // Round by round, so that a slow spell of the machine falls on all alike.
  for (let call = 0; call < job.warmUps + job.calls; call++) {
    const prompt = job.prompts[call % job.prompts.length];
    for (const { label, agent, rows } of contenders) {
      const startedAt = performance.now();
      await agent.dispatch(prompt);
      const dispatchedAt = performance.now();
      const { steps } = await rollOut((history) => agent.planStep(prompt, history), { maxSteps: STEPS });
      const plan = performance.now() - dispatchedAt;
      if (steps.length !== STEPS) throw new Error(`${label} planned ${steps.length} steps`);
      const characters = steps.reduce((total, step) => total + `${step.call}${step.result}`.length, 0);
      if (call >= job.warmUps) rows.push({ dispatch: dispatchedAt - startedAt, plan, characters });
    }
  }
  return Object.fromEntries(
    contenders.map(({ label, rows }) => [
      label,
      Object.fromEntries(Object.keys(rows[0]).map((key) => [key, median(rows.map((row) => row[key]))])),
    ]),
  );
}
