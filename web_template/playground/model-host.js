/** Owns the page's one model: describes it, loads it on request and disposes of it when the options change. */

import { startServiceWorker, updateOfflineCopy } from "../lib/offline.js";
import { describe, load } from "../lib/tabship.js";
import { messageOf } from "./wording.js";

/** @import { Description, LoadOptions, Progress } from "../lib/types.js" */
/** @typedef {Awaited<ReturnType<typeof load>>} Model */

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
  error = "";
  /** True when `error` is about a model that had loaded, and then stopped. */
  lost = false;
  /** Whether the page itself will open without a network. */
  pageKept = false;

  #siteUrl;
  #prepare;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {URL} siteUrl
   * @param {(description: Description) => Promise<void>} prepare Readies the page; the host is "starting" until then.
   */
  constructor(siteUrl, prepare) {
    super();
    this.#siteUrl = siteUrl;
    this.#prepare = prepare;
  }

  /** How much a load would fetch from the network. */
  get missingBytes() {
    return this.description ? Math.max(0, this.description.choice.bytes - this.description.cachedBytes) : 0;
  }

  /**
   * Disposes of any model and describes what `options` would load. A failure is reported through `error`.
   * @param {LoadOptions} options
   */
  configure(options) {
    this.options = options;
    return this.#enqueue(async () => {
      const previous = this.model;
      this.#set({ state: "starting", model: null, error: "", lost: false });
      try {
        await previous?.dispose();
        await this.#describe(options);
        this.#set({ state: "idle", optionsAccepted: true });
        this.#keepPage();
      } catch (error) {
        // The examples, the proof and the selectors that can put things right all need some description.
        await this.#describe({ model: options.model })
          .catch(() => this.#describe({}))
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
    return this.#enqueue(async () => task(this.model ?? (await this.#load())));
  }

  /** @param {LoadOptions} options */
  async #describe(options) {
    const description = await describe(this.#siteUrl, options);
    this.description = description;
    await this.#prepare(description);
  }

  async #load() {
    this.#set({ state: "loading", progress: null, error: "", lost: false });
    try {
      // First, so that the model's worker gets its headers from it.
      await startServiceWorker(this.#siteUrl);
      const model = await load(this.#siteUrl, { ...this.options, onProgress: (progress) => this.#set({ progress }) });
      this.#set({ state: "ready", model });
      model.lost.then((error) => this.#drop(model, error));
      this.#keepPage();
      return model;
    } catch (error) {
      this.#set({ state: "error", error: messageOf(error) });
      this.#recount();
      throw error;
    }
  }

  /**
   * The next use loads the model again.
   * @param {Model} model
   * @param {Error} cause
   */
  #drop(model, cause) {
    if (this.model !== model) return;
    this.#set({ state: "error", model: null, lost: true, error: `The model stopped, because ${cause.message}` });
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

  /**
   * @template Result
   * @param {() => Promise<Result>} task
   */
  #enqueue(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** @param {Partial<Omit<ModelHost, "missingBytes">>} fields */
  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}
