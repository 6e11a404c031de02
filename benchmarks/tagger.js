/** One tagger as a page would call it, through tabship's library or through Transformers.js. */

import { load } from "../web_template/lib/tabship.js";
import { medianMs } from "./harness.js";

/** @import { Repeats, RuntimeJob } from "./harness.js" */

/** @typedef {RuntimeJob & Repeats & {folder: string, loads: Record<string, string>, texts: string[]}} Job */
/** @typedef {(text: string) => Promise<{entity_group: string, word: string, score: number}[]>} Tag */

/**
 * @param {() => Promise<Tag>} open
 * @param {Job} job
 */
async function measure(open, job) {
  const startedAt = performance.now();
  const tag = await open();
  await tag(Object.values(job.loads)[0]);
  const times = new Map([["first answer", performance.now() - startedAt]]);
  for (const [name, text] of Object.entries(job.loads)) times.set(name, await medianMs(() => tag(text), job));
  const entities = [];
  for (const text of job.texts) entities.push(await tag(text));
  return { times: Object.fromEntries(times), entities };
}

/** @param {Job} job */
export const timeOurs = (job) =>
  measure(async () => {
    const model = await load(job.folder, { backend: job.backend });
    return (text) => model.tag(text);
  }, job);

/**
 * It gets the same onnxruntime as tabship has, and on WASM the smaller build, which is not its default.
 * @param {Job} job
 */
export const timePeer = (job) =>
  measure(async () => {
    const { script, stem } = job.runtime;
    const imports = {
      "@huggingface/transformers": "/transformers.web.min.js",
      "onnxruntime-web/webgpu": script,
      "onnxruntime-common": script,
    };
    const map = { type: "importmap", textContent: JSON.stringify({ imports }) };
    document.head.append(Object.assign(document.createElement("script"), map));
    const { env, pipeline } = await import("@huggingface/transformers");
    Object.assign(env, { allowRemoteModels: false, allowLocalModels: true, localModelPath: "/", useWasmCache: false });
    Object.assign(env.backends.onnx.wasm ?? {}, { wasmPaths: { mjs: `${stem}.mjs`, wasm: `${stem}.wasm` } });
    const name = job.folder.replaceAll("/", "");
    const tagger = await pipeline("token-classification", name, { dtype: "q8", device: job.backend });
    return (text) => tagger(text, { aggregation_strategy: "simple" });
  }, job);
