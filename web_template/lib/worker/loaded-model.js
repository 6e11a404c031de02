/** One model inside the worker, from its download to its release. */

import { fetchFile, fetchParts } from "../download/files.js";
import { ExpandedFile } from "../engines/onnxruntime/expanded-file.js";
import { Runtime } from "../engines/onnxruntime/runtime.js";
import { WeightFile } from "../engines/onnxruntime/weight-file.js";
import { TabshipError } from "../errors.js";
import { FAMILIES } from "../families/index.js";
import { parseJson } from "../python-json.js";
import { filesOf, graphOf, RUNTIME_BINARY } from "../site/index.js";
import { LOGITS, probeFault } from "./probe.js";
import { Replay } from "./replay.js";

/** @import { Session } from "../engines/onnxruntime/session.js" */
/** @import { Path, Site, StoredFile } from "../site/index.js" */
/** @import { Amounts, Download } from "../types.js" */

/** @import { OnBytes } from "../download/files.js" */
/** @import { VirtualFile } from "../engines/onnxruntime/weight-file.js" */

/** @type {Promise<{binary: Uint8Array, cached: boolean}> | undefined} Read by the worker's first model, for all. */
let sharedBinary;
/** @type {Promise<Runtime> | undefined} */
let sharedRuntime;

/**
 * @param {string} siteUrl
 * @param {StoredFile} file
 * @param {OnBytes} onBytes
 */
async function fetchBinary(siteUrl, file, onBytes) {
  const fetched = { binary: new Uint8Array(file.bytes), cached: true };
  try {
    await fetchParts(
      siteUrl,
      { [RUNTIME_BINARY]: file },
      (_name, offset, { bytes, cached }) => {
        fetched.cached &&= cached !== undefined;
        fetched.binary.set(bytes, offset);
      },
      onBytes,
    );
    return fetched;
  } catch (error) {
    sharedBinary = undefined;
    throw error;
  }
}

export class HostedModel {
  #site;
  #path;
  #onDeviceLost;
  /** @type {Map<string, Uint8Array>} */
  #files = new Map();
  /** @type {Session | undefined} */
  #session;
  /** @type {Record<string, (...args: any[]) => Promise<any>>} */
  #methods = {};
  #probeRule = LOGITS;
  /** @type {Replay | undefined} */
  #replay;

  /**
   * @param {{site: Site, path: Path}} plan
   * @param {(cause: string) => void} onDeviceLost
   */
  constructor({ site, path }, onDeviceLost) {
    this.#onDeviceLost = onDeviceLost;
    this.#site = site;
    this.#path = path;
  }

  /**
   * @param {(amounts: Amounts) => void} onProgress
   * @returns {Promise<Download>}
   */
  async download(onProgress) {
    const { [RUNTIME_BINARY]: binary, ...files } = filesOf(this.#site, this.#path);
    const { variant, graph } = graphOf(this.#site, this.#path);
    for (const [name, { bytes }] of Object.entries(files)) {
      this.#files.set(
        name,
        variant.weights.includes(name) ? new WeightFile(bytes, graph.widen) : new Uint8Array(bytes),
      );
    }
    let loadedBytes = 0;
    const totalBytes = this.#path.download_bytes - (sharedBinary ? binary.bytes : 0);
    const download = { totalBytes, networkBytes: 0, cached: true };
    /** @type {OnBytes} */
    const count = (bytes, fromNetwork) => {
      loadedBytes += bytes;
      if (fromNetwork) download.networkBytes += bytes;
      onProgress({ loadedBytes, totalBytes });
    };
    sharedBinary ??= fetchBinary(this.#site.url, binary, count);
    const ownFiles = fetchParts(
      this.#site.url,
      files,
      (name, offset, { bytes, cached }) => {
        download.cached &&= cached !== undefined;
        const file = this.#file(name);
        if (file instanceof WeightFile) file.add(offset, bytes, cached);
        else file.set(bytes, offset);
      },
      count,
    );
    const [runtime] = await Promise.all([sharedBinary, ownFiles]);
    this.#files.set(RUNTIME_BINARY, runtime.binary);
    return { ...download, cached: download.cached && runtime.cached };
  }

  /** @param {string} name */
  #file(name) {
    return /** @type {Uint8Array} */ (this.#files.get(name));
  }

  /** @param {boolean} logPlacement */
  async start(logPlacement) {
    const { url, index, model } = this.#site;
    const { backend } = this.#path;
    const { variant, graph } = graphOf(this.#site, this.#path);
    if (!Object.hasOwn(FAMILIES, model.family)) {
      throw new TabshipError("site", `This library does not know "${model.family}" models. Use the site's own lib/.`);
    }
    sharedRuntime ??= Runtime.start(backend, {
      script: new URL(index.runtimes[backend].script, url).href,
      loader: new URL(index.runtimes[backend].loader, url).href,
      binary: this.#file(RUNTIME_BINARY),
    });
    const runtime = await sharedRuntime;
    runtime.onDeviceLost = this.#onDeviceLost;
    /** @param {string} name */
    const readJson = async (name) => JSON.parse(new TextDecoder().decode(this.#file(name)));
    /** @param {string} name */
    const stored = (name) => /** @type {VirtualFile} */ (this.#file(name));
    const weights = variant.weights.map((path) => ({ path, data: stored(path) }));
    if (graph.expansion) {
      const plan = await readJson(graph.expansion.plan);
      weights.push({ path: plan.file, data: new ExpandedFile(plan, stored) });
    }
    this.#session = await runtime.open(this.#file(graph.file), weights, { logPlacement, cacheOutputs: graph.cache });
    for (const { data } of weights) data.close();

    const meta = await readJson("meta.json");
    const family = FAMILIES[model.family];
    this.#probeRule = family.probeRule?.(meta) ?? LOGITS;
    this.#replay = new Replay(this.#session.run);
    this.#methods = await family.create({
      meta,
      target: model.target,
      run: this.#replay.run,
      extend: this.#session.extend,
      readJson,
      fetchAsset: (name) => fetchFile(url, name, model.files[name]),
      importTokenizers: () => import(/* @vite-ignore */ new URL(index.tokenizers, url).href),
      importLibrary: (name) => import(/* @vite-ignore */ new URL(`vendor/${name}.js`, url).href),
    });
    this.#files.clear();
    return { adapter: runtime.adapter, threads: runtime.threads, meta };
  }

  /** Some GPUs and drivers give wrong numbers with no error, so a backend must first reproduce known ones. */
  async probe() {
    const { state_json, questions_json } = this.#site.model.probe;
    /** @type {number[]} */
    const found = await this.#methods.probe(parseJson(state_json), parseJson(questions_json));
    const expected = graphOf(this.#site, this.#path).graph.probe_logits;
    const fault = probeFault(this.#probeRule, expected, found, this.#path.compute);
    if (fault) throw new TabshipError("backend", fault);
  }

  /**
   * @param {string} method
   * @param {unknown[]} args
   */
  call(method, ...args) {
    if (!Object.hasOwn(this.#methods, method)) {
      throw new TabshipError(
        "input",
        `This is a model of the ${this.#site.model.family} family, which has no ${method}().`,
      );
    }
    const call = () => this.#methods[method](...args);
    return method === "trace" && this.#replay ? this.#replay.record(call) : call();
  }

  async release() {
    await this.#session?.release();
  }
}
