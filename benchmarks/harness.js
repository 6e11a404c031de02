/** Peers and tabship go through the same engine, with the same options. */

import { summarize } from "../web_template/lib/bench.js";
import { createEngine } from "../web_template/lib/engines/onnxruntime/index.js";

/** @import { Engine } from "../web_template/lib/engines/index.js" */
/** @import { Backend } from "../web_template/lib/types.js" */

/** @typedef {{backend: Backend, runtime: {script: string, stem: string}}} RuntimeJob */
/** @typedef {{folder: string, graph: string, weights: string[], cache?: string[]}} GraphFiles */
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
  const [script, loader] = [runtime.script, `${runtime.stem}.mjs`].map((path) => new URL(path, location.href).href);
  return createEngine(backend, { script, loader, binary: await read(`${runtime.stem}.wasm`) }, console.error);
}

/**
 * @param {Engine} engine
 * @param {GraphFiles} files
 * @param {typeof fetchBytes} [read]
 */
export async function openGraph(engine, { folder, graph, weights, cache = [] }, read = fetchBytes) {
  const contents = await Promise.all(weights.map((name) => read(folder + name)));
  const model = await read(folder + graph);
  const opening = await engine.prepare({
    graph: { file: graph, cache, widen: false },
    file: () => model,
    weightBytes: new Map(weights.map((name, index) => [name, contents[index].length])),
  });
  for (const [index, bytes] of contents.entries()) {
    opening.add(weights[index], 0, { bytes, part: { path: weights[index], bytes: bytes.length, sha256: "" } });
  }
  return opening.open({ thorough: false });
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
