/**
 * The engine that is onnxruntime-web, of which a worker has one build. Overlapping runs would freeze it.
 */

import { describeAdapter } from "../../device/gpu-adapter.js";
import { IN_NODE, node, thisDevice } from "../../node.js";
import { expandedFile } from "./expanded-file.js";
import { patchWorker } from "./patches.js";
import { plainSession } from "./session.js";
import { asExternalData, widened } from "./virtual-files.js";
import { TEXT_WARM_UPS, WARM_UPS } from "./warm-ups.js";
import { WeightReader } from "./weight-reader.js";

/** @import * as Ort from "onnxruntime-web" */
/** @import { SiteRuntime } from "../../site/index.js" */
/** @import { Backend } from "../../types.js" */
/** @import { Engine, Session, StartEngine, StoredGraph } from "../index.js" */
/** @import { Readable } from "./virtual-files.js" */

const MAX_THREADS = 8;

/** @type {StartEngine} */
export async function start({ backend, siteUrl, runtime, download, onDeviceLost }) {
  const { script, loader, binary } = /** @type {SiteRuntime} */ (runtime);
  const urls = { script: new URL(script, siteUrl).href, loader: new URL(loader, siteUrl).href };
  return createEngine(backend, { ...urls, binary: await download("the runtime", binary) }, onDeviceLost);
}

/**
 * @param {Backend} backend
 * @param {{script: string, loader: string, binary: Uint8Array}} build
 * @param {(cause: string) => void} onDeviceLost
 */
export function createEngine(backend, { script, loader, binary }, onDeviceLost) {
  const onGpu = backend === "webgpu";
  // WebKitGTK isolates a page and still has no shared memory.
  const sharesMemory = (IN_NODE || globalThis.crossOriginIsolated) && typeof SharedArrayBuffer === "function";
  let sessions = 0;
  /** @type {Engine} */
  const engine = {
    adapter: null,
    threads: !onGpu && sharesMemory ? Math.min(thisDevice().hardwareConcurrency, MAX_THREADS) : 1,
    warmUps: (family) => (onGpu ? (WARM_UPS[family] ?? TEXT_WARM_UPS) : []),

    async startThreads() {
      if (engine.threads === 1) return;
      // The runtime starts with its first session, even one that it then refuses. A real fault comes again in `open`.
      const { InferenceSession } = await configured();
      await InferenceSession.create(new Uint8Array(1), { executionProviders: ["wasm"], logSeverityLevel: 4 }).catch(
        () => {},
      );
    },

    async prepare(stored) {
      const readers = new Map([...stored.weightBytes].map(([name, bytes]) => [name, new WeightReader(bytes)]));
      const abandon = () => {
        for (const reader of readers.values()) reader.close();
      };
      return {
        add: (name, offset, obtained) => readers.get(name)?.add(offset, obtained),
        open: ({ thorough }) => open(stored, weightFiles(stored, readers), thorough).finally(abandon),
        abandon,
      };
    },
  };

  async function configured() {
    /** @type {typeof Ort} */
    const ort = await import(/* @vite-ignore */ IN_NODE ? await forNode(script) : script);
    Object.assign(ort.env.wasm, { wasmPaths: { mjs: loader }, wasmBinary: binary, numThreads: engine.threads });
    return ort;
  }

  /** @type {(stored: StoredGraph, files: Map<string, Readable>, logsPlacement: boolean) => Promise<Session>} */
  async function open({ graph, file }, files, logsPlacement) {
    const ort = await configured();
    const gpuCache = Object.fromEntries(graph.cache.map((name) => [name, /** @type {const} */ ("gpu-buffer")]));
    const session = await ort.InferenceSession.create(file(graph.file), {
      // A sum over thousands of products loses too much in fp16.
      executionProviders: [onGpu ? { name: "webgpu", enableMatmulFp32Accumulation: true } : "wasm"],
      externalData: [...files].map(([path, content]) => ({ path, data: asExternalData(content) })),
      ...(onGpu && { preferredOutputLocation: gpuCache }),
      logSeverityLevel: logsPlacement ? 0 : 3,
    });
    for (const content of files.values()) content.close();
    sessions++;
    return plainSession(ort, session, () => sessions--);
  }

  if (onGpu) {
    patchWorker(async (adapter, device) => {
      engine.adapter = describeAdapter(adapter);
      const { reason, message } = await device.lost;
      // The runtime destroys its device along with its last session, and asks for another when it needs one.
      if (reason !== "destroyed" || sessions > 0) onDeviceLost(message);
    });
  }
  return engine;
}

/**
 * With threads, the runtime fetches a loader that is not of `location`'s origin, and Node cannot fetch a file. Imported
 * from a file, it would also take that origin for an address.
 * @param {string} script
 */
async function forNode(script) {
  Object.assign(globalThis, { location: new URL(script) });
  return `data:text/javascript;base64,${await node.fs.promises.readFile(new URL(script), "base64")}`;
}

/**
 * The files that the graph names, which may hold fp32 or expanded matrices where the site stores neither.
 * @param {StoredGraph} stored
 * @param {Map<string, WeightReader>} weights
 */
function weightFiles({ graph, file }, weights) {
  /** @type {Map<string, Readable>} */
  const files = new Map([...weights].map(([name, reader]) => [name, graph.widen ? widened(reader) : reader]));
  if (!graph.expansion) return files;
  const plan = JSON.parse(new TextDecoder().decode(file(graph.expansion.plan)));
  return files.set(plan.file, expandedFile(plan, files));
}
