/** Starts onnxruntime-web, of which a worker has one build. Only this module and session.js touch it. */

import { describeAdapter } from "../../device/gpu-adapter.js";
import { Session } from "./session.js";
import { streamWeightUploads } from "./upload-patch.js";

/** @import * as Ort from "onnxruntime-web" */
/** @import { Backend } from "../../types.js" */

const MAX_THREADS = 8;
const MIN_SOUND_SUBGROUP_SIZE = 8;

/** The log that tells where nodes are placed also has a line for every dispatch, which takes longer than the dispatch. */
function dropDispatchLines() {
  const { error } = console;
  console.error = (...parts) => {
    if (!String(parts[0]).includes("] Starting program ")) error(...parts);
  };
}

export class Runtime {
  #ort;
  #backend;
  /** @type {Set<Session>} */
  #sessions = new Set();
  /** The adapter on which the runtime made its device, known once a session exists. */
  adapter = /** @type {string | null} */ (null);
  /** @type {(cause: string) => void} */
  onDeviceLost = () => {};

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
    if (backend === "webgpu") {
      this.#watchDeviceRequests();
      streamWeightUploads();
      dropDispatchLines();
    }
  }

  /**
   * With subgroups of 4, as on SwiftShader, onnxruntime-web 1.31.1's attention gives wrong numbers and no error. It is
   * right without the feature. Passing it a device of our own breaks other things, so its own request is trimmed.
   */
  #watchDeviceRequests() {
    const runtime = this;
    const requestDevice = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = async function (descriptor = {}) {
      runtime.adapter = describeAdapter(this).name;
      const sound = (this.info.subgroupMinSize ?? 0) >= MIN_SOUND_SUBGROUP_SIZE;
      const requiredFeatures = [...(descriptor.requiredFeatures ?? [])].filter(
        (feature) => sound || !feature.includes("subgroup"),
      );
      const device = await requestDevice.call(this, { ...descriptor, requiredFeatures });
      device.lost.then(({ reason, message }) => {
        // The runtime destroys its device along with its last session, and asks for another when it needs one.
        if (reason !== "destroyed" || runtime.#sessions.size > 0) runtime.onDeviceLost(message);
      });
      return device;
    };
  }

  /**
   * @param {Uint8Array} graph
   * @param {{path: string, data: Uint8Array}[]} externalData
   * @param {{logPlacement?: boolean, cacheOutputs?: string[]}} [options]
   * @returns {Promise<Session>}
   */
  async open(graph, externalData, { logPlacement = false, cacheOutputs = [] } = {}) {
    const ort = this.#ort;
    // A sum over thousands of products loses too much in fp16.
    const provider = this.#backend === "webgpu" ? { name: "webgpu", enableMatmulFp32Accumulation: true } : "wasm";
    const onGpu = cacheOutputs.map((name) => [name, "gpu-buffer"]);
    const session = await ort.InferenceSession.create(graph, {
      executionProviders: [provider],
      externalData,
      ...(this.#backend === "webgpu" && { preferredOutputLocation: Object.fromEntries(onGpu) }),
      logSeverityLevel: logPlacement ? 0 : 3,
    });
    const opened = new Session(ort, session, () => this.#sessions.delete(opened));
    this.#sessions.add(opened);
    return opened;
  }
}
