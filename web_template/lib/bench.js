/**
 * Times a site's model in this browser. `tabship bench` and the page's Speed panel both run this.
 *
 *     const { cachedLoadMs, medianMs, p95Ms } = await benchmark("https://example.org/my-site/");
 */

import { MODELS } from "./families/models.js";
import { fetchDocument } from "./site/index.js";
import { describe, load, parseJson, TabshipError } from "./tabship.js";

/** @import { Model } from "./tabship.js" */
/** @import { Description, LoadOptions, ModelInfo } from "./types.js" */

/**
 * @typedef {object} BenchOptions
 * @property {string} [example] The name of the site's example that every call answers; the first by default.
 * @property {number} [calls] How many to time after the first.
 * @property {number} [budgetMs] No call starts after this long, once there are three.
 * @property {AbortSignal} [signal] Stops it after the load or call under way.
 */

/**
 * @typedef {object} Timings Milliseconds. A call is all that its caller waits for, from text to result.
 * @property {ModelInfo} info
 * @property {string} example
 * @property {number | null} tokens In one call, where the family counts them. For a chat model, those written.
 * @property {number | null} coldLoadMs Null if the browser had some of the model already.
 * @property {number | null} cachedLoadMs Null if the browser would not keep the model.
 * @property {number} firstCallMs Straight after the first load, before any warm-up.
 * @property {number} medianMs
 * @property {number} p95Ms
 * @property {number[]} callsMs
 */

/** @typedef {<T>(task: (model: Model) => Promise<T>) => Promise<T>} WithFreshModel Loads anew for each task. */

const FEWEST_CALLS = 3;
const COLD_SHARE = 0.99;
const META_BYTES = 100_000;

/**
 * @param {number[]} values
 * @returns {{medianMs: number, p95Ms: number}} p95 is by nearest rank, so of fewer than 20 it is the slowest.
 */
export function summarize(values) {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return {
    medianMs: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2,
    p95Ms: sorted[Math.ceil((95 * sorted.length) / 100) - 1],
  };
}

/**
 * @param {Description} description
 * @param {string} [name]
 * @returns {Promise<{name: string, ask: (model: Model) => Promise<any>}>}
 */
async function openExample({ family, examplesUrl }, name) {
  /** @type {{examples: {name: string, state_json: string, questions_json: string}[]}} */
  const { examples } = await fetchDocument(new URL(examplesUrl), "tabship-examples");
  const example = examples.find((each) => each.name === (name ?? each.name));
  if (!example) {
    const names = examples.map((each) => JSON.stringify(each.name)).join(", ");
    throw new TabshipError("input", `The site has no example named ${JSON.stringify(name)}. It has: ${names}.`);
  }
  const [state, questions] = /** @type {any[]} */ ([example.state_json, example.questions_json].map(parseJson));
  return { name: example.name, ask: (model) => MODELS[family].ask(model, state, questions) };
}

/**
 * `benchmark`, for a page that loads its model in its own way.
 * @param {Description} description
 * @param {WithFreshModel} withFreshModel
 * @param {BenchOptions} options
 * @returns {Promise<Timings>}
 */
export async function timeModel(description, withFreshModel, options) {
  const { calls = 30, budgetMs = 20_000, signal } = options;
  if (!Number.isInteger(calls) || calls < 1 || !(budgetMs > 0)) {
    throw new TabshipError("input", "calls must be a whole number from 1 up, and budgetMs above 0.");
  }
  const example = await openExample(description, options.example);
  signal?.throwIfAborted();
  const { info, first, callsMs } = await withFreshModel(async (model) => {
    const timeCall = async () => {
      signal?.throwIfAborted();
      const startedAt = performance.now();
      const result = await example.ask(model);
      return { ms: performance.now() - startedAt, tokens: result.usage?.input_tokens ?? result.tokens ?? null };
    };
    const first = await timeCall();
    const deadline = performance.now() + budgetMs;
    const callsMs = [];
    while (callsMs.length < calls && (callsMs.length < FEWEST_CALLS || performance.now() < deadline)) {
      callsMs.push((await timeCall()).ms);
    }
    return { info: model.info, first, callsMs };
  });
  signal?.throwIfAborted();
  const again = info.downloadedBytes > 0 && info.cached ? await withFreshModel(async (model) => model.info) : info;
  // The page has read meta.json by now, so even a first visit finds a little in the cache.
  const wasCold = info.downloadedBytes >= COLD_SHARE * Math.max(1, description.choice.bytes - META_BYTES);
  return {
    info,
    example: example.name,
    tokens: first.tokens,
    coldLoadMs: wasCold ? info.loadMs : null,
    cachedLoadMs: again.downloadedBytes === 0 ? again.loadMs : null,
    firstCallMs: first.ms,
    ...summarize(callsMs),
    callsMs,
  };
}

/**
 * Loads the model, times calls, and loads it again from the cache. Nothing is removed from the cache to begin with.
 * @param {string | URL} url The folder that holds the site's index.html.
 * @param {LoadOptions & BenchOptions} [options]
 * @returns {Promise<Timings>}
 */
export async function benchmark(url, options = {}) {
  const { example, calls, budgetMs, ...loading } = options;
  /** @type {WithFreshModel} */
  async function withFreshModel(task) {
    const model = await load(url, loading);
    return task(model).finally(() => model.dispose());
  }
  return timeModel(await describe(url, loading), withFreshModel, { example, calls, budgetMs, signal: options.signal });
}
