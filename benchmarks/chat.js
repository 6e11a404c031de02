/** Greedy decoding, timed from the first token to the last. The peer's cache stays on the GPU too. */

import { likeliest } from "../web_template/lib/families/chat/sampling.js";
import { load } from "../web_template/lib/tabship.js";
import { median, openGraph, startRuntime } from "./harness.js";

/** @import { Cache } from "../web_template/lib/types.js" */
/** @import { GraphFiles, Repeats, RuntimeJob } from "./harness.js" */

/** @typedef {RuntimeJob & Repeats & {prompt: string, ids: number[], tokens: number}} Job */

/**
 * @param {() => Promise<number>} write Gives its tokens per second.
 * @param {Repeats} repeats
 */
async function medianSpeed(write, { warmUps, calls }) {
  const speeds = [];
  for (let call = 0; call < warmUps + calls; call++) speeds.push(await write());
  return median(speeds.slice(warmUps));
}

/** @param {number[]} values */
const int64 = (values) => ({ data: BigInt64Array.from(values, BigInt), dims: [1, values.length] });

/**
 * A bare loop, which does not turn its tokens into text.
 * @param {Job & {files: GraphFiles}} job
 */
export async function timePeer(job) {
  const { extend } = await openGraph(await startRuntime(job), job.files);
  async function write() {
    let [cache, ids, length, startedAt] = [/** @type {Cache | null} */ (null), job.ids, 0, 0];
    for (let step = 0; step < job.tokens; step++) {
      const positions = ids.map((_, index) => length + index);
      length += ids.length;
      const mask = int64(Array(length).fill(1));
      const feeds = { input_ids: int64(ids), position_ids: int64(positions), attention_mask: mask };
      const { outputs, present } = await extend(cache, feeds, ["logits"]);
      cache?.dispose();
      cache = present;
      ids = likeliest(/** @type {Float32Array} */ (outputs.logits.data).subarray(-outputs.logits.dims[2]), 1);
      startedAt ||= performance.now();
    }
    cache?.dispose();
    return (1000 * (job.tokens - 1)) / (performance.now() - startedAt);
  }
  return { tokensPerSecond: await medianSpeed(write, job) };
}

/**
 * As a page does it: through the library and its worker, to text.
 * @param {Job & {site: string, variant: string}} job
 */
export async function timeOurs(job) {
  const model = await load(job.site, { backend: job.backend, variant: job.variant, warmUp: false });
  async function write() {
    const { tokens, tokensPerSecond } = await model.generate(job.prompt, { maxTokens: job.tokens, temperature: 0 });
    if (tokens < job.tokens) throw new Error(`The reply ended after ${tokens} tokens, so it cannot be compared.`);
    return Number(tokensPerSecond);
  }
  return { tokensPerSecond: await medianSpeed(write, job), weights: model.info.weights };
}
