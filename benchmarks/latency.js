/** Times one graph on each load. Peer and tabship go through the same runtime wrapper, with the same options. */

import { Runtime } from "../web_template/lib/runtime.js";

/** @import { Backend } from "../web_template/lib/types.js" */

/** @typedef {Record<string, {type: keyof typeof ARRAYS, dims: number[], values: number[]}>} PlainFeeds */

const ARRAYS = Object.freeze({
  int32: (/** @type {number[]} */ values) => Int32Array.from(values),
  int64: (/** @type {number[]} */ values) => BigInt64Array.from(values, BigInt),
  float32: (/** @type {number[]} */ values) => Float32Array.from(values),
  bool: (/** @type {number[]} */ values) => Uint8Array.from(values),
});

/** @param {string} path */
const fetchBytes = async (path) => new Uint8Array(await (await fetch(path)).arrayBuffer());

/**
 * @param {object} job
 * @param {Backend} job.backend
 * @param {{script: string, stem: string}} job.runtime
 * @param {string} job.folder
 * @param {string} job.graph
 * @param {string[]} job.weights
 * @param {Record<string, PlainFeeds[]>} job.loads Each is the runs that one call makes.
 * @param {number} job.warmUps
 * @param {number} job.calls
 * @returns {Promise<Record<string, number>>} The median milliseconds for each load.
 */
export async function measure({ backend, runtime, folder, graph, weights, loads, warmUps, calls }) {
  const started = await Runtime.start(backend, {
    script: new URL(runtime.script, location.href).href,
    loader: new URL(`${runtime.stem}.mjs`, location.href).href,
    binary: await fetchBytes(`${runtime.stem}.wasm`),
  });
  const data = await Promise.all(weights.map(async (path) => ({ path, data: await fetchBytes(folder + path) })));
  const session = await started.open(await fetchBytes(folder + graph), data);
  /** @type {Record<string, number>} */
  const medians = {};
  for (const [name, plainRuns] of Object.entries(loads)) {
    const runs = plainRuns.map((feeds) =>
      Object.fromEntries(
        Object.entries(feeds).map(([key, { type, dims, values }]) => [key, { dims, data: ARRAYS[type](values) }]),
      ),
    );
    const times = [];
    for (let call = 0; call < warmUps + calls; call++) {
      const startedAt = performance.now();
      for (const feeds of runs) {
        const { logits } = await session.run(feeds);
        if (![...logits.data].every(Number.isFinite)) throw new Error(`${graph} gave NaN on the load "${name}"`);
      }
      times.push(performance.now() - startedAt);
    }
    medians[name] = times.slice(warmUps).sort((a, b) => a - b)[Math.floor(calls / 2)];
  }
  return medians;
}
