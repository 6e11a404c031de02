/** One loaded graph, with plain arrays in and out. */

import { Queue } from "../../queue.js";

/** @import * as Ort from "onnxruntime-web" */
/** @import { Cache, Tensor } from "../../types.js" */

/** @typedef {Record<string, Ort.Tensor>} Tensors */

// A portable graph says `past_key_values.`.
const PAST = /^past\w*\./;
const PRESENT = "present.";

/**
 * @param {typeof Ort} ort
 * @param {Ort.InferenceSession} session
 * @param {() => void} onRelease
 * @returns {import("../index.js").Session}
 */
export function plainSession(ort, session, onRelease) {
  /** @type {Map<Cache, Tensors>} */
  const caches = new Map();
  const turns = new Queue();

  /** @param {Record<string, Tensor>} feeds */
  const toTensors = (feeds) =>
    Object.fromEntries(
      Object.entries(feeds).map(([name, { data, dims }]) => [name, new ort.Tensor(tensorType(data), data, dims)]),
    );

  /** Zeros, with no rows along any axis that grows. */
  function emptyCache() {
    const inputs = /** @type {Ort.InferenceSession.TensorValueMetadata[]} */ (session.inputMetadata);
    const cached = inputs.filter(({ name }) => PAST.test(name));
    return Object.fromEntries(
      cached.map(({ name, type, shape }) => {
        const dims = shape.map((size) => (typeof size === "number" ? size : 0));
        const count = dims.reduce((product, size) => product * size, 1);
        const zeros = type === "float16" ? new Uint16Array(count) : new Float32Array(count);
        return [name, new ort.Tensor(type, zeros, dims)];
      }),
    );
  }

  return {
    run: async (feeds, outputs = [...session.outputNames]) =>
      plain(await turns.run(() => session.run(toTensors(feeds), outputs)), outputs),

    async extend(past, feeds, outputs) {
      const pastNames = session.inputNames.filter((name) => PAST.test(name));
      const cacheNames = pastNames.map((name) => name.replace(PAST, PRESENT));
      const inputs = { ...toTensors(feeds), ...(past ? caches.get(past) : emptyCache()) };
      const results = await session.run(inputs, [...outputs, ...cacheNames]);
      const kept = Object.fromEntries(pastNames.map((name, index) => [name, results[cacheNames[index]]]));
      const present = {
        dispose() {
          if (caches.delete(present)) for (const tensor of Object.values(kept)) tensor.dispose();
        },
      };
      caches.set(present, kept);
      return { outputs: plain(results, outputs), present };
    },

    release() {
      onRelease();
      for (const cache of [...caches.keys()]) cache.dispose();
      return session.release();
    },
  };
}

/**
 * @param {Tensors} results
 * @param {string[]} names
 */
function plain(results, names) {
  return Object.fromEntries(
    names.map((name) => [
      name,
      { data: /** @type {Tensor["data"]} */ (results[name].data), dims: [...results[name].dims] },
    ]),
  );
}

/** @param {Tensor["data"]} data */
function tensorType(data) {
  if (data instanceof Uint8Array) return "bool";
  if (data instanceof Int32Array) return "int32";
  return data instanceof BigInt64Array ? "int64" : "float32";
}
