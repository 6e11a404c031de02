/** The only module that touches onnxruntime-web. A worker starts one build of it, once. */

import { describeAdapter } from "./adapter.js";

/** @import * as Ort from "onnxruntime-web" */
/** @import { Backend, RunGraph, Tensor } from "./types.js" */

const MAX_THREADS = 8;
const MIN_SOUND_SUBGROUP_SIZE = 8;

/**
 * @typedef {object} Session
 * @property {RunGraph} run
 * @property {() => Promise<void>} release
 */

export class Runtime {
  #ort;
  #backend;
  /** The adapter on which the runtime made its device, known once a session exists. */
  adapter = /** @type {string | null} */ (null);

  /**
   * @param {Backend} backend
   * @param {{script: string, loader: string, binary: Uint8Array}} files
   */
  static async start(backend, { script, loader, binary }) {
    /** @type {typeof Ort} */
    const ort = await import(/* @vite-ignore */ script);
    ort.env.wasm.wasmPaths = { mjs: loader };
    ort.env.wasm.wasmBinary = binary;
    return new Runtime(ort, backend);
  }

  /**
   * @param {typeof Ort} ort
   * @param {Backend} backend
   */
  constructor(ort, backend) {
    this.#ort = ort;
    this.#backend = backend;
    const threaded = backend === "wasm" && globalThis.crossOriginIsolated;
    this.threads = threaded ? Math.min(navigator.hardwareConcurrency, MAX_THREADS) : 1;
    ort.env.wasm.numThreads = this.threads;
    if (backend === "webgpu") this.#watchDeviceRequests();
  }

  /**
   * With subgroups of 4, as on SwiftShader, onnxruntime-web 1.31.1's attention gives wrong numbers and no error. It is
   * right without the feature. Passing it a device of our own breaks other things, so its own request is trimmed.
   */
  #watchDeviceRequests() {
    const runtime = this;
    const requestDevice = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = function (descriptor = {}) {
      runtime.adapter = describeAdapter(this).name;
      const sound = (this.info.subgroupMinSize ?? 0) >= MIN_SOUND_SUBGROUP_SIZE;
      const requiredFeatures = [...(descriptor.requiredFeatures ?? [])].filter(
        (feature) => sound || !feature.includes("subgroup"),
      );
      return requestDevice.call(this, { ...descriptor, requiredFeatures });
    };
  }

  /**
   * @param {Uint8Array} graph
   * @param {{path: string, data: Uint8Array}[]} externalData
   * @param {boolean} logPlacement
   * @returns {Promise<Session>}
   */
  async open(graph, externalData, logPlacement) {
    const ort = this.#ort;
    // A sum over thousands of products loses too much in fp16.
    const provider = this.#backend === "webgpu" ? { name: "webgpu", enableMatmulFp32Accumulation: true } : "wasm";
    const session = await ort.InferenceSession.create(graph, {
      executionProviders: [provider],
      externalData,
      logSeverityLevel: logPlacement ? 0 : 3,
    });
    return {
      async run(feeds) {
        const inputs = Object.entries(feeds).map(([name, { data, dims }]) => [
          name,
          new ort.Tensor(tensorType(data), data, dims),
        ]);
        const outputs = Object.entries(await session.run(Object.fromEntries(inputs)));
        return Object.fromEntries(
          outputs.map(([name, { data, dims }]) => [
            name,
            { data: /** @type {Tensor["data"]} */ (data), dims: [...dims] },
          ]),
        );
      },
      release: () => session.release(),
    };
  }
}

/** @param {Tensor["data"]} data */
function tensorType(data) {
  if (data instanceof Uint8Array) return "bool";
  if (data instanceof Int32Array) return "int32";
  return data instanceof BigInt64Array ? "int64" : "float32";
}
