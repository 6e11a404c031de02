/** One model inside the worker, from its download to its release. */

import { fetchFile, fetchParts } from "./download.js";
import { TabshipError } from "./errors.js";
import { FAMILIES } from "./families/index.js";
import { parseJson } from "./python-json.js";
import { Runtime } from "./runtime.js";
import { filesOf, graphOf, RUNTIME_BINARY } from "./site.js";
import { WeightFile } from "./weights.js";

/** @import { Session } from "./session.js" */
/** @import { Site } from "./site.js" */
/** @import { Choice, Download } from "./types.js" */

// Logits may miss the probe by this share of their spread, or of 1 if that is more. Rounding stays well inside
// it, and a faulty kernel misses by about the whole spread.
const PROBE_TOLERANCE = Object.freeze({ fp32: 0.02, fp16: 0.2 });

/** @type {Promise<Runtime> | undefined} */
let sharedRuntime;

export class HostedModel {
  #site;
  #choice;
  #onDeviceLost;
  /** @type {Map<string, Uint8Array>} */
  #files = new Map();
  /** @type {Session | undefined} */
  #session;
  /** @type {Record<string, (...args: any[]) => Promise<any>>} */
  #methods = {};

  /**
   * @param {{site: Site, choice: Choice}} plan
   * @param {(cause: string) => void} onDeviceLost
   */
  constructor({ site, choice }, onDeviceLost) {
    this.#onDeviceLost = onDeviceLost;
    this.#site = site;
    this.#choice = choice;
  }

  /**
   * @param {(loadedBytes: number) => void} onProgress
   * @returns {Promise<Download>}
   */
  async download(onProgress) {
    const files = filesOf(this.#site, this.#choice);
    const { variant, graph } = graphOf(this.#site, this.#choice);
    for (const [name, { bytes }] of Object.entries(files)) {
      this.#files.set(
        name,
        variant.weights.includes(name) ? new WeightFile(bytes, graph.widen) : new Uint8Array(bytes),
      );
    }
    let loadedBytes = 0;
    const download = { networkBytes: 0, cached: true };
    await fetchParts(
      this.#site.url,
      files,
      (name, offset, { bytes, cached }) => {
        download.cached &&= cached !== undefined;
        const file = this.#file(name);
        if (file instanceof WeightFile) file.add(offset, bytes, cached);
        else file.set(bytes, offset);
      },
      (bytes, fromNetwork) => {
        loadedBytes += bytes;
        if (fromNetwork) download.networkBytes += bytes;
        onProgress(loadedBytes);
      },
    );
    return download;
  }

  /** @param {string} name */
  #file(name) {
    return /** @type {Uint8Array} */ (this.#files.get(name));
  }

  /** @param {boolean} logPlacement */
  async start(logPlacement) {
    const { url, index, model } = this.#site;
    const { backend } = this.#choice;
    const { variant, graph } = graphOf(this.#site, this.#choice);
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
    const weights = variant.weights.map((path) => ({ path, data: /** @type {WeightFile} */ (this.#file(path)) }));
    this.#session = await runtime.open(this.#file(graph.file), weights, { logPlacement, cacheOutputs: graph.cache });
    for (const { data } of weights) data.close();

    /** @param {string} name */
    const readJson = async (name) => JSON.parse(new TextDecoder().decode(this.#file(name)));
    const meta = await readJson("meta.json");
    this.#methods = await FAMILIES[model.family].create({
      meta,
      target: model.target,
      run: this.#session.run,
      extend: this.#session.extend,
      readJson,
      fetchAsset: (name) => fetchFile(url, name, model.files[name]),
      importTokenizers: () => import(/* @vite-ignore */ new URL(index.tokenizers, url).href),
    });
    this.#files.clear();
    return { adapter: runtime.adapter, threads: runtime.threads, meta };
  }

  /** Some GPUs and drivers give wrong numbers with no error, so a backend must first reproduce known ones. */
  async probe() {
    const { state_json, questions_json } = this.#site.model.probe;
    /** @type {number[]} */
    const found = await this.#methods.probe(parseJson(state_json), parseJson(questions_json));
    const expected = graphOf(this.#site, this.#choice).graph.probe_logits;
    const miss = Math.max(...expected.map((logit, index) => Math.abs(logit - found[index])));
    const allowed = PROBE_TOLERANCE[this.#choice.compute] * Math.max(1, Math.max(...expected) - Math.min(...expected));
    if (!(miss <= allowed)) {
      const amounts = `by ${miss.toPrecision(2)}, where ${allowed.toPrecision(2)} is allowed`;
      throw new TabshipError("backend", `its logits missed the stored probe ${amounts}.`);
    }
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
    return this.#methods[method](...args);
  }

  async release() {
    await this.#session?.release();
  }
}
