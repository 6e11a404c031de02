/** One loaded graph, with plain arrays in and out. */

/** @import * as Ort from "onnxruntime-web" */
/** @import { Cache, Tensor } from "../../types.js" */

/** @typedef {Record<string, Ort.Tensor>} Tensors */

// A portable graph says `past_key_values.`.
const PAST = /^past\w*\./;
const PRESENT = "present.";

export class OrtSession {
  #ort;
  #session;
  #onRelease;
  /** @type {Map<Cache, Tensors>} */
  #caches = new Map();

  /**
   * @param {typeof Ort} ort
   * @param {Ort.InferenceSession} session
   * @param {() => void} onRelease
   */
  constructor(ort, session, onRelease) {
    this.#ort = ort;
    this.#session = session;
    this.#onRelease = onRelease;
  }

  /** @type {import("../../types.js").RunGraph} */
  run = async (feeds, outputs = [...this.#session.outputNames]) =>
    plain(await this.#session.run(this.#inputs(feeds), outputs), outputs);

  /** @type {import("../../types.js").ExtendGraph} */
  extend = async (past, feeds, outputs) => {
    const pastNames = this.#session.inputNames.filter((name) => PAST.test(name));
    const cacheNames = pastNames.map((name) => name.replace(PAST, PRESENT));
    const inputs = { ...this.#inputs(feeds), ...(past ? this.#caches.get(past) : this.#emptyCache()) };
    const results = await this.#session.run(inputs, [...outputs, ...cacheNames]);
    const kept = Object.fromEntries(pastNames.map((name, index) => [name, results[cacheNames[index]]]));
    const present = {
      dispose: () => {
        if (this.#caches.delete(present)) for (const tensor of Object.values(kept)) tensor.dispose();
      },
    };
    this.#caches.set(present, kept);
    return { outputs: plain(results, outputs), present };
  };

  release() {
    this.#onRelease();
    for (const cache of [...this.#caches.keys()]) cache.dispose();
    return this.#session.release();
  }

  /**
   * @param {Record<string, Tensor>} feeds
   * @returns {Tensors}
   */
  #inputs(feeds) {
    const entries = Object.entries(feeds);
    return Object.fromEntries(
      entries.map(([name, { data, dims }]) => [name, new this.#ort.Tensor(tensorType(data), data, dims)]),
    );
  }

  /** Zeros, with no rows along any axis that grows. */
  #emptyCache() {
    const inputs = /** @type {Ort.InferenceSession.TensorValueMetadata[]} */ (this.#session.inputMetadata);
    const cached = inputs.filter(({ name }) => PAST.test(name));
    return Object.fromEntries(
      cached.map(({ name, type, shape }) => {
        const dims = shape.map((size) => (typeof size === "number" ? size : 0));
        const count = dims.reduce((product, size) => product * size, 1);
        const zeros = type === "float16" ? new Uint16Array(count) : new Float32Array(count);
        return [name, new this.#ort.Tensor(type, zeros, dims)];
      }),
    );
  }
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
