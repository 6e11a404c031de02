/** Owns the page's model: describes it, loads it on request and disposes of it when the options change. */

import { startServiceWorker, updateOfflineCopy } from "../lib/download/offline.js";
import { Queue } from "../lib/queue.js";
import { openSite } from "../lib/site/index.js";
import { describe, load } from "../lib/tabship.js";
import { messageOf } from "./format.js";

/** @import { Description, LoadOptions, Progress } from "../lib/types.js" */
/** @typedef {import("../lib/tabship.js").Model} Model */

/** @param {Description} description */
const missingBytesOf = ({ choice, cachedBytes }) => Math.max(0, choice.bytes - cachedBytes);

/** @type {(model: string, options: LoadOptions) => LoadOptions} It shares the main model's worker. */
const forCompanion = (model, { engine, backend }) => ({ model, engine, backend });

/** @param {(Model | null)[]} models */
const disposeOf = (models) => Promise.all(models.map((model) => model?.dispose()));

/** Fires `change` whenever one of its public fields does. */
export class ModelHost extends EventTarget {
  /** @type {"starting" | "idle" | "loading" | "ready" | "error"} */
  state = "starting";
  /** @type {LoadOptions} */
  options = {};
  /** @type {Description | null} */
  description = null;
  /** False when the library refused `options`, in which case `description` is that of the site's defaults. */
  optionsAccepted = false;
  /** @type {Progress | null} */
  progress = null;
  /** @type {Model | null} */
  model = null;
  /** @type {Model[]} Loaded and disposed of with `model`, as an app's embedder is. */
  companions = [];
  error = "";
  /** True when `error` is about a model that had loaded, and then stopped. */
  lost = false;
  /** Whether the page itself will open without a network. */
  pageKept = false;

  #siteUrl;
  #prepare;
  #companionsWanted;
  #missingCompanionBytes = 0;
  #queue = new Queue();

  /**
   * @param {URL} siteUrl
   * @param {(description: Description) => Promise<void>} prepare Readies the page; the host is "starting" until then.
   * @param {{name: string, bytes: number}[]} [companions] Their bytes are without the runtime, which they share.
   */
  constructor(siteUrl, prepare, companions = []) {
    super();
    this.#siteUrl = siteUrl;
    this.#prepare = prepare;
    this.#companionsWanted = companions;
  }

  /** How much a load would fetch from the network. */
  get missingBytes() {
    return this.description ? missingBytesOf(this.description) + this.#missingCompanionBytes : 0;
  }

  /**
   * Disposes of any model and describes what `options` would load. A failure is reported through `error`.
   * @param {LoadOptions} options
   */
  configure(options) {
    this.options = options;
    return this.#queue.run(async () => {
      const previous = [this.model, ...this.companions];
      this.#set({ state: "starting", model: null, companions: [], error: "", lost: false });
      try {
        await disposeOf(previous);
        await this.#describe(options);
        this.#set({ state: "idle", optionsAccepted: true });
        this.#keepPage();
      } catch (error) {
        // The examples, the proof and the selectors that can put things right all need some description.
        await this.#describeAny(options.model)
          .catch(() => this.#describeAny())
          .catch(() => {});
        this.#set({ state: "error", optionsAccepted: false, error: messageOf(error) });
      }
    });
  }

  /**
   * Calls `task` with the model, loading it first if need be. The model is not disposed of until the task ends.
   * @template Result
   * @param {(model: Model) => Promise<Result>} task
   * @returns {Promise<Result>}
   */
  use(task) {
    return this.#queue.run(async () => task(this.model ?? (await this.#load())));
  }

  /** @param {LoadOptions} options */
  async #describe(options) {
    const description = await describe(this.#siteUrl, options);
    this.description = description;
    this.#missingCompanionBytes = 0;
    for (const { name, bytes } of this.#companionsWanted) {
      const companion = await describe(this.#siteUrl, forCompanion(name, options));
      this.#missingCompanionBytes += Math.min(bytes, missingBytesOf(companion));
    }
    await this.#prepare(description);
  }

  /** @param {string} [model] */
  async #describeAny(model) {
    const { variants } = (await openSite(this.#siteUrl, model)).model;
    await this.#describe({ model }).catch(() => this.#describe({ model, variant: variants[0].precision }));
  }

  async #load() {
    this.#set({ state: "loading", progress: null, error: "", lost: false });
    /** @type {Model[]} */
    const loaded = [];
    try {
      // First, so that the model's worker gets its headers from it.
      await startServiceWorker(this.#siteUrl);
      await this.#loadInto(loaded);
      const [model, ...companions] = loaded;
      this.#set({ state: "ready", model, companions });
      Promise.race(loaded.map(({ lost }) => lost)).then((error) => this.#drop(model, error));
      this.#keepPage();
      return model;
    } catch (error) {
      await disposeOf(loaded);
      this.#set({ state: "error", error: messageOf(error) });
      this.#recount();
      throw error;
    }
  }

  /**
   * Progress counts all the models as one download.
   * @param {Model[]} loaded Gains each as it is ready, so that a later failure can free it.
   */
  async #loadInto(loaded) {
    const wanted = this.#companionsWanted;
    const options = [this.options, ...wanted.map(({ name }) => forCompanion(name, this.options))];
    for (const [at, own] of options.entries()) {
      const earlier = at > 0 ? this.progress : null;
      const laterBytes = wanted.slice(at).reduce((sum, { bytes }) => sum + bytes, 0);
      /** @param {Progress} progress */
      const onProgress = (progress) => {
        const loadedBytes = (earlier?.loadedBytes ?? 0) + progress.loadedBytes;
        const totalBytes = (earlier?.loadedBytes ?? 0) + progress.totalBytes + laterBytes;
        this.#set({ progress: { ...progress, choice: (earlier ?? progress).choice, loadedBytes, totalBytes } });
      };
      loaded.push(await load(this.#siteUrl, { ...own, onProgress }));
    }
  }

  /**
   * The next use loads the model again.
   * @param {Model} model
   * @param {Error} cause
   */
  #drop(model, cause) {
    if (this.model !== model) return;
    if (this.companions.length > 0) disposeOf([model, ...this.companions]).catch(() => {});
    const error = `The model stopped, because ${cause.message}`;
    this.#set({ state: "error", model: null, companions: [], lost: true, error });
    this.#recount();
  }

  /** After a fault, another attempt may need fewer bytes, or choose another backend. */
  #recount() {
    const { options } = this;
    describe(this.#siteUrl, options).then(
      (description) => this.options === options && this.#set({ description }),
      () => {},
    );
  }

  async #keepPage() {
    this.#set({ pageKept: await updateOfflineCopy(this.#siteUrl) });
  }

  /** @param {Partial<Omit<ModelHost, "missingBytes">>} fields */
  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}
