import { requireKnown, splitOptions, withoutFunctions } from "./options.js";
import { toData } from "./python-json.js";

/** @import { PlanOptions } from "./families/agent/planner.js" */
/** @import { Outcome } from "./families/agent/trace.js" */
/** @import { Outcome as Reply } from "./families/chat/trace.js" */
/** @import { Classification } from "./families/classifier/labels.js" */
/** @import { Result } from "./families/decision/answers.js" */
/** @import { DecideOptions } from "./families/decision/index.js" */
/** @import { Embedding, EmbedOptions } from "./families/embedder/index.js" */
/** @import { Slot } from "./worker/pool.js" */
/** @import { BatchOptions, Call, CallOptions, Decision, ModelInfo } from "./types.js" */

/**
 * What every loaded model has. Its family's class, in `families/<name>/model.js`, adds the rest.
 * Calls may overlap: they wait their turn, and one that fails or is aborted does not affect the others.
 */
export class Model {
  #slot;

  /**
   * Made by `load`.
   * @param {Slot} slot
   * @param {ModelInfo} info
   * @param {any} meta
   * @param {Call[]} [warmUps]
   */
  constructor(slot, info, meta, warmUps = []) {
    this.#slot = slot;
    this.info = info;
    this.meta = meta;
    /** Resolves when the idle-time warm-up is over: true if there was one, and all of it ran. */
    this.warmedUp = slot.warmUp(warmUps);
  }

  /**
   * Resolves if the model stops for good, as when the GPU device is lost. Every call then fails; `load` it again.
   * @returns {Promise<import("./errors.js").TabshipError>}
   */
  get lost() {
    return this.#slot.lost;
  }

  /**
   * The family's main method, such as `decide` or `embed`, with the token ids and unrounded numbers behind the result.
   * @param {unknown} state Or the text or the prompt. Two arguments, such as a question and its context, are a pair.
   * @param {object | null} [questions]
   * @param {(DecideOptions | EmbedOptions | Pick<PlanOptions, "maxSteps">) & CallOptions} [options]
   * @returns {Promise<{result: Result | Classification | Embedding | {usage: object} | null, decisions: Decision[]} | Outcome | Reply>}
   */
  trace(state, questions, options = {}) {
    return this.call("trace", [state, questions], options);
  }

  /**
   * The `tokens` of `trace`'s decisions, or of the first where the others follow from it. It runs nothing.
   * @param {unknown} state
   * @param {object | null} [questions]
   * @param {(DecideOptions | EmbedOptions) & CallOptions} [options]
   * @returns {Promise<number[][]>}
   */
  tokenIds(state, questions, options = {}) {
    return this.call("tokenIds", [state, questions], options);
  }

  /**
   * Calls a method in the worker. The arguments are copied now, so the caller may change them while the call waits.
   * @protected
   * @param {string} method
   * @param {unknown[]} args
   * @param {unknown} options The worker's method gets them last, without `signal` and the `callbacks`.
   * @param {string[]} [callbacks]
   */
  async call(method, args, options, callbacks) {
    const [own, rest] = splitOptions(options, callbacks);
    const copies = [...args, withoutFunctions(rest)].map((argument) => toData(argument, `An argument of ${method}()`));
    return this.send([method, ...copies], own);
  }

  /**
   * `call`, for a method that reports its progress.
   * @protected
   * @type {(method: string, args: unknown[], options: unknown) => Promise<any>}
   */
  callLong(method, args, options) {
    return this.call(method, args, options, ["onProgress"]);
  }

  /**
   * `call`, for a method whose only option is `signal`.
   * @protected
   * @type {(method: string, args: unknown[], options: unknown) => Promise<any>}
   */
  async callPlain(method, args, options) {
    return this.call(method, args, requireKnown(options, []));
  }

  /**
   * `call`, for arguments that the library made itself.
   * @protected
   * @param {Call} call
   * @param {BatchOptions} options
   */
  send(call, options) {
    return this.#slot.call(call, options);
  }

  /** Frees the model's memory, after the calls already made. A reply under way fails at its next token. */
  dispose() {
    return this.#slot.close();
  }
}
