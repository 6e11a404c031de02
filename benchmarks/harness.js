/** Peers and tabship go through the same runtime wrapper, with the same options. */

import { summarize } from "../web_template/lib/bench.js";
import { ExpandedFile } from "../web_template/lib/engines/onnxruntime/expanded-file.js";
import { Runtime } from "../web_template/lib/engines/onnxruntime/runtime.js";

/** @import { Plan } from "../web_template/lib/engines/onnxruntime/expanded-file.js" */
/** @import { Backend } from "../web_template/lib/types.js" */

/** @typedef {{backend: Backend, runtime: {script: string, stem: string}}} RuntimeJob */
/** @typedef {{folder: string, graph: string, weights: string[], cache?: string[], plan?: Plan | null}} GraphFiles */
/** @typedef {{warmUps: number, calls: number}} Repeats */

/** @param {string} path */
export const fetchBytes = async (path) => new Uint8Array(await (await fetch(path)).arrayBuffer());

/** @param {number[]} values */
export const median = (values) => summarize(values).medianMs;

/**
 * @param {RuntimeJob} job
 * @param {typeof fetchBytes} [read]
 */
export async function startRuntime({ backend, runtime }, read = fetchBytes) {
  return Runtime.start(backend, {
    script: new URL(runtime.script, location.href).href,
    loader: new URL(`${runtime.stem}.mjs`, location.href).href,
    binary: await read(`${runtime.stem}.wasm`),
  });
}

/**
 * @param {Runtime} runtime
 * @param {GraphFiles} files
 * @param {typeof fetchBytes} [read]
 */
export async function openGraph(runtime, { folder, graph, weights, cache, plan }, read = fetchBytes) {
  /** @type {{path: string, data: any}[]} */
  const files = await Promise.all(weights.map(async (path) => ({ path, data: await read(folder + path) })));
  if (plan) files.push({ path: plan.file, data: new ExpandedFile(plan, (name) => files[weights.indexOf(name)].data) });
  return runtime.open(await read(folder + graph), files, { cacheOutputs: cache });
}

/**
 * @param {() => Promise<unknown>} call
 * @param {Repeats} repeats
 */
export async function medianMs(call, { warmUps, calls }) {
  const times = [];
  for (let count = 0; count < warmUps + calls; count++) {
    const startedAt = performance.now();
    await call();
    times.push(performance.now() - startedAt);
  }
  return median(times.slice(warmUps));
}
