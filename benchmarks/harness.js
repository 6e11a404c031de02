/** Peers and tabship go through the same runtime wrapper, with the same options. */

import { Runtime } from "../web_template/lib/runtime.js";

/** @import { Backend } from "../web_template/lib/types.js" */

/** @typedef {{backend: Backend, runtime: {script: string, stem: string}}} RuntimeJob */
/** @typedef {{folder: string, graph: string, weights: string[], cache?: string[]}} GraphFiles */

/** @param {string} path */
export const fetchBytes = async (path) => new Uint8Array(await (await fetch(path)).arrayBuffer());

/** @param {number[]} values */
export const median = (values) => [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];

/** @param {RuntimeJob} job */
export async function startRuntime({ backend, runtime }) {
  return Runtime.start(backend, {
    script: new URL(runtime.script, location.href).href,
    loader: new URL(`${runtime.stem}.mjs`, location.href).href,
    binary: await fetchBytes(`${runtime.stem}.wasm`),
  });
}

/**
 * @param {Runtime} runtime
 * @param {GraphFiles} files
 */
export async function openGraph(runtime, { folder, graph, weights, cache }) {
  const data = await Promise.all(weights.map(async (path) => ({ path, data: await fetchBytes(folder + path) })));
  return runtime.open(await fetchBytes(folder + graph), data, { cacheOutputs: cache });
}
