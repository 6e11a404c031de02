/** Runs plans in a page, on a device with WebGPU's baseline limits. */

import { prepareModel } from "/lib/engines/kernels/model.js";
import { Pipelines } from "/lib/engines/kernels/pipelines.js";

const ARRAYS = { int32: Int32Array, int64: BigInt64Array, float32: Float32Array };
// Neither a multiple of a word nor of a block.
const PART_BYTES = 100_003;

export const device = await (await navigator.gpu.requestAdapter()).requestDevice();
// Every tile, though these matrices are too narrow to need the larger ones.
const pipelines = new Pipelines(device, Infinity);

export async function open(folder) {
  const plan = await (await fetch(`${folder}/plan.json`)).json();
  const model = await prepareModel(device, pipelines, plan);
  for (const file of new Set(plan.buffers.map((buffer) => buffer.file))) {
    const bytes = await (await fetch(`${folder}/${file}`)).bytes();
    const starts = Array.from({ length: Math.ceil(bytes.length / PART_BYTES) }, (_, index) => index * PART_BYTES);
    await Promise.all(starts.reverse().map((at) => model.write(file, at, bytes.subarray(at, at + PART_BYTES))));
  }
  return (await model.open()).session;
}

const mapped = (record, change) => Object.fromEntries(Object.entries(record).map(([name, x]) => [name, change(x)]));

export const tensors = (feeds) =>
  mapped(feeds, ({ type, data, dims }) => ({ data: new ARRAYS[type](Uint8Array.fromBase64(data).buffer), dims }));

/** Each run extends the cache of the one at `from`. Gives every run's outputs, for each of `variants`. */
export async function run({ folder, runs, names, variants }) {
  const session = await open(folder);
  const found = [];
  for (const variant of variants) {
    const [caches, results] = [[], []];
    for (const { feeds, from } of runs) {
      const choose = (variants) => variants.find(({ name }) => name === variant);
      const { outputs, present } = await session.extend(caches[from] ?? null, tensors(feeds), names, choose);
      caches.push(present);
      results.push(mapped(outputs, ({ data, dims }) => ({ data: new Uint8Array(data.buffer).toBase64(), dims })));
    }
    found.push(results);
  }
  await session.release();
  return found;
}
