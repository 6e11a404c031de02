/** Calls a text family over an export's own fp32 graph, through the class that users call. */

import { readFile } from "node:fs/promises";
import * as ort from "onnxruntime-web";
import { FAMILIES } from "../../../web_template/lib/families/index.js";
import { MODELS } from "../../../web_template/lib/families/models.js";
import { Turns } from "../../../web_template/lib/worker/turns.js";
import { answerCases, job } from "./job.js";

const TYPES = { Int32Array: "int32", BigInt64Array: "int64", Float32Array: "float32" };
const read = (name) => readFile(`${job.folder}/${name}`);
const readJson = async (name) => JSON.parse(await read(name));

const { family, variants } = await readJson("manifest.json");
const [{ graphs, weights }] = variants;
ort.env.wasm.numThreads = 1;
const externalData = await Promise.all(weights.map(async (path) => ({ path, data: await read(path) })));
const session = await ort.InferenceSession.create(await read(graphs[0].file), { externalData });
const tensorOf = ([name, { data, dims }]) => [name, new ort.Tensor(TYPES[data.constructor.name], data, dims)];

let last = Promise.resolve();
const meta = await readJson("meta.json");
const methods = await FAMILIES[family].create({
  meta,
  requireRoom() {},
  pace: new Turns("webgpu"),
  run(feeds) {
    last = last.then(() => session.run(Object.fromEntries(Object.entries(feeds).map(tensorOf))));
    return last;
  },
  readJson,
  importTokenizers: () => import("@huggingface/tokenizers"),
});
const slot = { warmUp() {}, call: async ([method, ...args]) => structuredClone(await methods[method](...args)) };
const model = new MODELS[family](slot, { family }, meta);

await answerCases(async ([method, ...args]) => {
  const returned = await model[method](...args);
  return { returned, usage: returned.usage };
});
