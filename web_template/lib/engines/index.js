/**
 * An engine runs a model's graph in a worker. Each pair of engine and backend has a worker of its own, so an engine may
 * change that worker's globals. To add one, write a module that exports a `StartEngine` as `start`, and list it below.
 */

/** @import { Adapter } from "../device/gpu-adapter.js" */
/** @import { Obtained } from "../download/files.js" */
/** @import { Graph, SiteRuntime, StoredFile } from "../site/index.js" */
/** @import { Backend, Call, ExtendAhead, ExtendGraph, RunGraph } from "../types.js" */

/** @typedef {(context: EngineContext) => Promise<Engine>} StartEngine Called once, as the first model downloads. */

/**
 * @typedef {object} EngineContext
 * @property {Backend} backend
 * @property {string} siteUrl
 * @property {SiteRuntime | null} runtime What the path names in the site's `runtimes`, if anything.
 * @property {(name: string, file: StoredFile) => Promise<Uint8Array>} download Verified, cached and shown as progress.
 * @property {(cause: string) => void} onDeviceLost Ends the worker, and every model in it.
 */

/**
 * An error, unless it is a `TabshipError` with another code, makes `load` try the next path.
 * @typedef {object} Engine
 * @property {(model: StoredGraph) => Promise<Opening>} prepare It and `add` may come while another model runs.
 * @property {Adapter | null} adapter The GPU in use, known once a session is open.
 * @property {number} threads
 * @property {() => Promise<void>} [startThreads] Before a session opens. Its time does not grow with the model.
 * @property {(family: string) => Call[]} warmUps Calls that spare later ones a wait, to make while the page is idle.
 */

/**
 * @typedef {object} StoredGraph
 * @property {Pick<Graph, "file" | "cache" | "widen" | "expansion" | "kernels">} graph As the site lists it.
 * @property {(name: string) => Uint8Array<ArrayBuffer>} file One of the path's files, other than weights.
 * @property {Map<string, number>} weightBytes By file name.
 */

/**
 * @typedef {object} Opening A model whose weights are on their way.
 * @property {(name: string, offset: number, part: Obtained) => unknown} add Takes a verified part for its own. The
 *   download waits for what it gives.
 * @property {(options: {thorough: boolean}) => Promise<Session>} open Once it has every part. When `thorough`, as for
 *   `tabship check`, it logs what that needs to know.
 * @property {() => void} abandon In place of `open`, or after that has failed.
 */

/**
 * @typedef {object} Session One call of a model's may make runs that overlap. Calls do not.
 * @property {RunGraph} run
 * @property {ExtendGraph} extend
 * @property {ExtendAhead} [extendAhead]
 * @property {() => Promise<void>} release Frees the weights, and every cache that `extend` gave.
 */

/** @type {Readonly<Record<string, () => Promise<{start: StartEngine}>>>} By the name that a site's paths give. */
export const ENGINES = Object.freeze({
  kernels: () => import("./kernels/index.js"),
  onnxruntime: () => import("./onnxruntime/index.js"),
});
