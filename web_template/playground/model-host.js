/** Owns the page's one model: describes it, loads it on request and disposes of it when the options change. */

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
      this.#set({ state: "starting", model: null, error: "" });
      try {
        await previous?.dispose();
        await this.#describe(options);
        this.#set({ state: "idle", optionsAccepted: true });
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
    this.#set({ state: "loading", progress: null, error: "" });
    try {
      const model = await load(this.#siteUrl, { ...this.options, onProgress: (progress) => this.#set({ progress }) });
      this.#set({ state: "ready", model });
      return model;
    } catch (error) {
      this.#set({ state: "error", error: messageOf(error) });
      throw error;
    }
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

  /** @param {Partial<Pick<ModelHost, "state" | "optionsAccepted" | "progress" | "model" | "error">>} fields */
  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}
