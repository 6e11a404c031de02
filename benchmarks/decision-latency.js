/** One graph that gives `logits`, run directly: its load time, and its time on each load. */

import { fetchBytes, medianMs, openGraph, startRuntime } from "./harness.js";

/** @import { Session } from "../web_template/lib/engines/index.js" */
/** @import { GraphFiles, Repeats, RuntimeJob } from "./harness.js" */

/** @typedef {Record<string, {type: keyof typeof ARRAYS, dims: number[], values: number[]}>} PlainFeeds */
/** @typedef {{loads: Record<string, PlainFeeds[]>}} Loads A load is the runs that one call makes. */

const ARRAYS = Object.freeze({
  int32: (/** @type {number[]} */ values) => Int32Array.from(values),
  int64: (/** @type {number[]} */ values) => BigInt64Array.from(values, BigInt),
  float32: (/** @type {number[]} */ values) => Float32Array.from(values),
  bool: (/** @type {number[]} */ values) => Uint8Array.from(values),
});
// As layaForWeb cuts its weights. A private window's cache refuses a large file whole.
const PART_BYTES = 24 * 2 ** 20;

/** @type {Session} */
let session;

/** @param {PlainFeeds} feeds */
const tensors = (feeds) =>
  Object.fromEntries(
    Object.entries(feeds).map(([key, { type, dims, values }]) => [key, { dims, data: ARRAYS[type](values) }]),
  );

/** @param {RuntimeJob & GraphFiles} job */
async function open(job) {
  session = await openGraph(await startRuntime(job), job);
}

/**
 * Puts the files in the browser's cache, and times opening them from there and a first answer. Nothing is verified.
 * @param {RuntimeJob & GraphFiles & {first: PlainFeeds}} job
 */
export async function openCached(job) {
  const cache = await caches.open("peer");
  /** @type {Map<string, number>} */
  const sizes = new Map();
  /** @param {string} path */
  const offsets = (path) =>
    Array.from({ length: Math.ceil((sizes.get(path) ?? 0) / PART_BYTES) }, (_, index) => index * PART_BYTES);
  for (const path of [`${job.runtime.stem}.wasm`, ...[job.graph, ...job.weights].map((name) => job.folder + name)]) {
    const bytes = await fetchBytes(path);
    sizes.set(path, bytes.length);
    for (const at of offsets(path)) await cache.put(`${path}?at=${at}`, new Response(bytes.slice(at, at + PART_BYTES)));
  }
  let readingMs = 0;
  /** @param {string} path */
  async function read(path) {
    const startedAt = performance.now();
    const whole = new Uint8Array(sizes.get(path) ?? 0);
    const reads = offsets(path).map(async (at) => {
      const part = /** @type {Response} */ (await cache.match(`${path}?at=${at}`));
      whole.set(new Uint8Array(await part.arrayBuffer()), at);
    });
    await Promise.all(reads);
    readingMs += performance.now() - startedAt;
    return whole;
  }
  const startedAt = performance.now();
  const runtime = await startRuntime(job, read);
  session = await openGraph(runtime, job, read);
  const openedAt = performance.now();
  await session.run(tensors(job.first));
  return {
    threads: runtime.threads,
    stagesMs: { read: readingMs, start: openedAt - startedAt - readingMs, answer: performance.now() - openedAt },
  };
}

/**
 * @param {Loads & Repeats} job
 * @returns {Promise<Record<string, number>>} The median milliseconds for each load.
 */
export async function time(job) {
  /** @type {Record<string, number>} */
  const medians = {};
  for (const [name, plainRuns] of Object.entries(job.loads)) {
    const runs = plainRuns.map(tensors);
    const call = async () => {
      for (const feeds of runs) {
        const { logits } = await session.run(feeds);
        if (![...logits.data].every(Number.isFinite)) throw new Error(`The graph gave NaN on the load "${name}"`);
      }
    };
    // The first load also brings the runtime itself up to speed.
    if (Object.keys(medians).length === 0) await call();
    medians[name] = await medianMs(call, job);
  }
  return medians;
}

/** @param {RuntimeJob & GraphFiles & Loads & Repeats} job */
export async function measure(job) {
  await open(job);
  return time(job);
}
