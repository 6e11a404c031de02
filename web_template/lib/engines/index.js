/**
 * An engine runs a model's graph in a worker. Each pair of engine and backend has a worker of its own, so an engine may
 * change that worker's globals. To add one, write a module that exports a `StartEngine` as `start`, and list it below.
 */

/** @import { Adapter } from "../device/gpu-adapter.js" */
/** @import { Graph, SiteRuntime, StoredFile } from "../site/index.js" */
/** @import { Backend, Call, ExtendGraph, RunGraph } from "../types.js" */
/** @import { WeightReader } from "./weight-reader.js" */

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
 * No two calls to an engine or its sessions overlap. An error, unless it is a `TabshipError` with another code, makes
 * `load` try the next path.
 * @typedef {object} Engine
 * @property {(model: StoredGraph) => Promise<Session>} open
 * @property {Adapter | null} adapter The GPU in use, known once a session is open.
 * @property {number} threads
 * @property {(family: string) => Call[]} warmUps Calls that spare later ones a wait, to make while the page is idle.
 */

/**
 * @typedef {object} StoredGraph Its files can be read until `open` resolves.
 * @property {Pick<Graph, "file" | "cache" | "widen" | "expansion">} graph As the site lists it.
 * @property {(name: string) => Uint8Array} file One of the path's files, other than weights.
 * @property {Map<string, WeightReader>} weights By file name.
 * @property {boolean} logPlacement Log which nodes run on which device.
 */

/**
 * @typedef {object} Session
 * @property {RunGraph} run
 * @property {ExtendGraph} extend
 * @property {() => Promise<void>} release Frees the weights, and every cache that `extend` gave.
 */

/** @type {Readonly<Record<string, () => Promise<{start: StartEngine}>>>} By the name that a site's paths give. */
export const ENGINES = Object.freeze({
  onnxruntime: () => import("./onnxruntime/index.js"),
});
