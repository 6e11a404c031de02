/** One model inside the worker, from its download to its release. */

import { fetchFile, fetchParts } from "../download/files.js";
import { ENGINES } from "../engines/index.js";
import { WeightReader } from "../engines/weight-reader.js";
import { TabshipError } from "../errors.js";
import { FAMILIES } from "../families/index.js";
import { parseJson } from "../python-json.js";
import { graphOf } from "../site/index.js";
import { LOGITS, probeFault } from "./probe.js";
import { Replay } from "./replay.js";

/** @import { OnBytes } from "../download/files.js" */
/** @import { Engine, Session } from "../engines/index.js" */
/** @import { Path, Site } from "../site/index.js" */
/** @import { Amounts, Download, Method } from "../types.js" */

/** @type {Promise<Engine> | undefined} Started by the worker's first model, for all. */
let sharedEngine;
let isEngineCached = true;

export class LoadedModel {
  #site;
  #path;
  /** @type {Map<string, Uint8Array>} */
  #files = new Map();
  /** @type {Map<string, WeightReader>} */
  #weights = new Map();
  /** @type {Session | undefined} */
  #session;
  /** @type {Record<string, Method>} */
  #methods = {};
  #probeRule = LOGITS;
  /** @type {Replay | undefined} */
  #replay;

  /** @param {{site: Site, path: Path}} plan */
  constructor({ site, path }) {
    this.#site = site;
    this.#path = path;
  }

  /**
   * @param {(amounts: Amounts) => void} onProgress
   * @param {(cause: string) => void} onDeviceLost
   * @returns {Promise<Download>}
   */
  async download(onProgress, onDeviceLost) {
    const files = Object.fromEntries(this.#path.files.map((name) => [name, this.#site.model.files[name]]));
    const { weights } = graphOf(this.#site, this.#path).variant;
    for (const [name, { bytes }] of Object.entries(files)) {
      if (weights.includes(name)) this.#weights.set(name, new WeightReader(bytes));
      else this.#files.set(name, new Uint8Array(bytes));
    }
    const ownBytes = Object.values(files).reduce((total, { bytes }) => total + bytes, 0);
    const totalBytes = sharedEngine ? ownBytes : this.#path.download_bytes;
    let [loadedBytes, networkBytes] = [0, 0];
    /** @type {OnBytes} */
    const count = (bytes, fromNetwork) => {
      loadedBytes += bytes;
      if (fromNetwork) networkBytes += bytes;
      onProgress({ loadedBytes, totalBytes });
    };
    sharedEngine ??= this.#startEngine(count, onDeviceLost).catch((error) => {
      sharedEngine = undefined;
      throw error;
    });
    const ownFiles = fetchParts(
      this.#site.url,
      files,
      (name, offset, { bytes, cached }) => {
        this.#files.get(name)?.set(bytes, offset);
        this.#weights.get(name)?.add(offset, bytes, cached);
      },
      count,
    );
    const [cached] = await Promise.all([ownFiles, sharedEngine]);
    return { totalBytes, networkBytes, cached: cached && isEngineCached };
  }

  /** @type {(onBytes: OnBytes, onDeviceLost: (cause: string) => void) => Promise<Engine>} */
  async #startEngine(onBytes, onDeviceLost) {
    const { url, index } = this.#site;
    const { engine, backend, runtime } = this.#path;
    const { start } = await ENGINES[engine]();
    return start({
      backend,
      siteUrl: url,
      runtime: runtime === null ? null : index.runtimes[runtime],
      async download(name, file) {
        const { bytes, cached } = await fetchFile(url, name, file, onBytes);
        isEngineCached &&= cached;
        return bytes;
      },
      onDeviceLost,
    });
  }

  /** @param {boolean} logPlacement */
  async start(logPlacement) {
    const { url, index, model } = this.#site;
    if (!Object.hasOwn(FAMILIES, model.family)) {
      throw new TabshipError("site", `This library does not know "${model.family}" models. Use the site's own lib/.`);
    }
    /** @param {string} name */
    const file = (name) => /** @type {Uint8Array} */ (this.#files.get(name));
    /** @param {string} name */
    const readJson = async (name) => JSON.parse(new TextDecoder().decode(file(name)));
    const engine = /** @type {Engine} */ (await sharedEngine);
    const { graph } = graphOf(this.#site, this.#path);
    this.#session = await engine.open({ graph, file, weights: this.#weights, logPlacement });
    for (const reader of this.#weights.values()) reader.close();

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
      fetchAsset: async (name) => (await fetchFile(url, name, model.files[name])).bytes,
      importTokenizers: () => import(/* @vite-ignore */ new URL(index.tokenizers, url).href),
      importLibrary: (name) => import(/* @vite-ignore */ new URL(`vendor/${name}.js`, url).href),
    });
    this.#files.clear();
    return { adapter: engine.adapter, threads: engine.threads, warmUps: engine.warmUps(model.family), meta };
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
    const call = () => this.#methods[method](...args);
    return method === "trace" && this.#replay ? this.#replay.record(call) : call();
  }

  async release() {
    await this.#session?.release();
  }
}
