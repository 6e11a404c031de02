/** One model inside the worker, from its download to its release. */

import { cachedNote } from "../download/cache.js";
import { fetchFile, fetchParts } from "../download/files.js";
import { sha256Of } from "../download/part.js";
import { ENGINES } from "../engines/index.js";
import { TabshipError } from "../errors.js";
import { FAMILIES } from "../families/index.js";
import { thisDevice } from "../node.js";
import { parseJson } from "../python-json.js";
import { graphOf } from "../site/index.js";
import { LOGITS, probeFault } from "./probe.js";
import { Replay } from "./replay.js";
import { Turns } from "./turns.js";

/** @import { OnBytes } from "../download/files.js" */
/** @import { Engine, Opening, Session } from "../engines/index.js" */
/** @import { Path, Site } from "../site/index.js" */
/** @import { Amounts, Call, Download, Method } from "../types.js" */

/** @type {Promise<Engine> | undefined} Started by the worker's first model, for all. */
let sharedEngine;
let isEngineCached = true;

export class LoadedModel {
  #site;
  #path;
  /** @type {Map<string, Uint8Array<ArrayBuffer>>} All but the weights. */
  #files = new Map();
  /** @type {Promise<Opening> | undefined} */
  #opening;
  /** @type {Promise<{meta: any, methods: Record<string, Method>}> | undefined} */
  #family;
  /** @type {Session | undefined} */
  #session;
  /** @type {Record<string, Method>} */
  #methods = {};
  #probeRule = LOGITS;
  #turns;
  #released = new AbortController();
  #replay = new Replay((feeds, outputs) => this.#opened.run(feeds, outputs));

  /** @param {{site: Site, path: Path}} plan */
  constructor({ site, path }) {
    this.#site = site;
    this.#path = path;
    this.#turns = new Turns(path.backend);
  }

  /**
   * @param {(amounts: Amounts) => void} onProgress
   * @param {(cause: string) => void} onDeviceLost
   * @returns {Promise<Download>}
   */
  async download(onProgress, onDeviceLost) {
    const { url, model } = this.#site;
    const { variant, graph } = graphOf(this.#site, this.#path);
    const files = this.#path.files.map((name) => /** @type {const} */ ([name, model.files[name]]));
    const [weights, others] = [true, false].map((is) =>
      files.filter(([name]) => variant.weights.includes(name) === is),
    );
    for (const [name, { bytes }] of others) this.#files.set(name, new Uint8Array(bytes));
    const ownBytes = files.flatMap(([, { parts }]) => parts).reduce((total, { bytes }) => total + bytes, 0);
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
    const file = this.#file;
    const gotOthers = fetchParts(
      url,
      Object.fromEntries(others),
      (name, at, { bytes }) => file(name).set(bytes, at),
      count,
      this.#released.signal,
    );
    const weightBytes = new Map(weights.map(([name, { bytes }]) => [name, bytes]));
    const opening = Promise.all([sharedEngine, gotOthers]).then(([engine]) =>
      engine.prepare({ graph, file, weightBytes }),
    );
    this.#opening = opening;
    // A tokenizer takes a while to build, which it can do while the weights are fetched and hashed.
    this.#family = opening.then(() => this.#createFamily());
    this.#family.catch(() => {});
    const gotWeights = fetchParts(
      url,
      Object.fromEntries(weights),
      async (...part) => (await opening).add(...part),
      count,
      this.#released.signal,
    );
    const cached = await Promise.all([gotOthers, gotWeights, opening]);
    return { totalBytes, networkBytes, cached: cached.every(Boolean) && isEngineCached };
  }

  /** @param {string} name */
  #file = (name) => /** @type {Uint8Array<ArrayBuffer>} */ (this.#files.get(name));

  get #opened() {
    return /** @type {Session} */ (this.#session);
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

  async #createFamily() {
    const { url, index, model } = this.#site;
    if (!Object.hasOwn(FAMILIES, model.family)) {
      throw new TabshipError("site", `This library does not know "${model.family}" models. Use the site's own lib/.`);
    }
    /** @param {string} name */
    const readJson = async (name) => JSON.parse(new TextDecoder().decode(this.#file(name)));
    const meta = await readJson("meta.json");
    const family = FAMILIES[model.family];
    this.#probeRule = family.probeRule?.(meta) ?? LOGITS;
    const methods = await family.create({
      meta,
      target: model.target,
      run: this.#replay.run,
      pace: this.#turns,
      requireRoom: (tokens) => this.#requireRoom(tokens),
      extend: (...run) => this.#opened.extend(...run),
      ahead: () => this.#opened.extendAhead,
      readJson,
      fetchAsset: async (name) => (await fetchFile(url, name, model.files[name])).bytes,
      importTokenizers: () => import(/* @vite-ignore */ new URL(index.tokenizers, url).href),
      importLibrary: (name) => import(/* @vite-ignore */ new URL(`vendor/${name}.js`, url).href),
    });
    return { meta, methods };
  }

  /** @param {number} tokens */
  #requireRoom(tokens) {
    const { max_tokens, engine, backend } = this.#path;
    if (!max_tokens || tokens <= max_tokens) return;
    const hasRoomier = this.#site.model.paths.some((path) => !path.max_tokens);
    const [given, most] = [tokens, max_tokens].map((count) => count.toLocaleString("en"));
    throw new TabshipError(
      "length",
      `This input has ${given} tokens, and ${engine} on ${backend} holds at most ${most}. Shorten it` +
        `${hasRoomier ? ", or use a browser with WebGPU, where tabship's kernels hold it all" : ""}.`,
    );
  }

  async startThreads() {
    await (await sharedEngine)?.startThreads?.();
  }

  /** @param {boolean} thorough */
  async start(thorough) {
    const [engine, opening, family] = await Promise.all([sharedEngine, this.#opening, this.#family]);
    if (!engine || !opening || !family) throw new Error("it was started before it was downloaded.");
    this.#session = await opening.open({ thorough });
    this.#methods = family.methods;
    this.#files.clear();
    const warmUps = engine.warmUps(this.#site.model.family);
    return { adapter: engine.adapter, threads: engine.threads, warmUps, meta: family.meta };
  }

  /**
   * Some GPUs and drivers give wrong numbers with no error, so a backend must first reproduce known ones. WASM gives
   * the same every time, so its pass stands until the browser or the site changes. With expanded weights the probe also
   * shows that a run still fits in memory, while there is a path to fall back to.
   */
  async probe() {
    if (this.#path.backend !== "wasm" || this.#path.needs_spare_memory) return this.#runProbe();
    const { url, index, model } = this.#site;
    const note = cachedNote(url, `probe of ${model.name}`);
    const setting = [thisDevice().userAgent, (await sharedEngine)?.threads, this.#path, index];
    const proved = await sha256Of(new TextEncoder().encode(JSON.stringify(setting)));
    if ((await note.read()) === proved) return;
    await this.#runProbe();
    await note.write(proved);
  }

  async #runProbe() {
    const { model } = this.#site;
    /** @type {number[]} */
    const found = await this.#methods.probe(parseJson(model.probe.state_json), parseJson(model.probe.questions_json));
    const expected = graphOf(this.#site, this.#path).graph.probe_logits;
    const fault = probeFault(this.#probeRule, expected, found, this.#path.compute);
    if (fault) throw new TabshipError("backend", fault);
  }

  /** @type {(id: number, ...call: Call) => ReturnType<Turns["begin"]>} */
  call(id, method, ...args) {
    const call = async () => this.#methods[method](...args);
    // Another call's runs must not come among those that a trace keeps.
    return this.#turns.begin(id, method === "trace" ? () => this.#replay.record(call) : call, method !== "trace");
  }

  /** @param {number} id */
  resume(id) {
    return this.#turns.resume(id);
  }

  /** @param {number} id */
  drop(id) {
    this.#turns.drop(id);
  }

  async release() {
    this.#released.abort();
    if (this.#session) await this.#session.release();
    else await this.#opening?.then((opening) => opening.abandon());
  }
}
