/** One model through the library, on one engine. Every figure is in milliseconds, unless its name says otherwise. */

import { load } from "../web_template/lib/tabship.js";
import { timeLoads } from "./decision-site.js";
import { median, medianMs } from "./harness.js";

/** @import { Model } from "../web_template/lib/tabship.js" */
/** @import { Repeats } from "./harness.js" */

/** @typedef {Repeats & {site: string, engine: string, loads: Record<string, number[]>, texts: string[], cachedLoads: number}} Job */

const IDLE_MS = 5000;
const IDLE_CALLS = 3;
const REPLY_TOKENS = 64;
const PASSAGES = 1000;
const LONG_CALLS = { warmUps: 1, calls: 3 };

/** @type {Record<string, (model: Model, job: Job) => Promise<Record<string, number>>>} */
const FAMILIES = {
  async decision(model, job) {
    const busy = await timeLoads(model, job);
    const afterIdling = [];
    while (afterIdling.length < IDLE_CALLS) {
      const pause = () => new Promise((resolve) => setTimeout(resolve, IDLE_MS));
      afterIdling.push((await timeLoads(model, { loads: { one: job.loads.one }, warmUps: 0, calls: 1 }, pause)).one);
    }
    return { ...busy, "one, after 5 s of idling": median(afterIdling) };
  },

  async chat(model, { texts: [prompt] }) {
    /** @type {Record<string, number>} */
    const found = {};
    for (const [name, temperature] of Object.entries({ "tokens a second": 0, "tokens a second, sampled": 0.7 })) {
      const speeds = [];
      for (let seed = 0; seed <= LONG_CALLS.calls; seed++) {
        speeds.push(
          (await model.generate(prompt, { maxTokens: REPLY_TOKENS, temperature, seed })).tokensPerSecond ?? 0,
        );
      }
      found[name] = median(speeds.slice(1));
    }
    return found;
  },

  async agent(model, job) {
    // In turn, so that no call finds its own bytes in the cache.
    let calls = 0;
    const prompt = () => job.texts[calls++ % job.texts.length];
    return {
      dispatch: await medianMs(() => model.dispatch(prompt()), job),
      plan: await medianMs(() => model.plan(prompt()), job),
    };
  },

  async embedder(model, job) {
    const passages = Array.from({ length: PASSAGES }, (_, index) => `${index}. ${job.texts[index % job.texts.length]}`);
    return {
      "one text": await medianMs(() => model.embed(job.texts[0]), job),
      "1,000 passages": await medianMs(() => model.embedMany(passages), LONG_CALLS),
    };
  },
};

/** @param {Job} job */
export async function measure(job) {
  const options = /** @type {const} */ ({ engine: job.engine, backend: "webgpu", compute: "fp32" });
  let model = await load(job.site, { ...options, warmUp: job.cachedLoads === 0 });
  const loads = [];
  while (loads.length < job.cachedLoads) {
    await model.dispose();
    // The browser is still freeing the last one.
    await new Promise((resolve) => setTimeout(resolve, 1000));
    model = await load(job.site, { ...options, warmUp: loads.length === job.cachedLoads - 1 });
    if (model.info.downloadedBytes > 0) throw new Error("The browser's cache did not keep the model.");
    loads.push(model.info.loadMs);
  }
  await model.warmedUp;
  return {
    ...(loads.length > 0 && { "cache to ready": median(loads) }),
    ...(await FAMILIES[model.info.family](model, job)),
  };
}
