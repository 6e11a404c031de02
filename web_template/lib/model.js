import { toData } from "./python-json.js";

/** @import { PlanOptions } from "./families/agent/planner.js" */
/** @import { Outcome } from "./families/agent/trace.js" */
/** @import { Outcome as Reply } from "./families/chat/trace.js" */
/** @import { Classification } from "./families/classifier/labels.js" */
/** @import { Result } from "./families/decision/answers.js" */
/** @import { DecideOptions } from "./families/decision/index.js" */
/** @import { Embedding, EmbedOptions } from "./families/embedder/index.js" */
/** @import { Slot } from "./worker/pool.js" */
/** @import { Call, Decision, ModelInfo } from "./types.js" */

/**
 * What every loaded model has. Its family's class, in `families/<name>/model.js`, adds the rest.
 * Calls may overlap: they wait their turn, and one that fails does not affect the others.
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
   * @param {DecideOptions | EmbedOptions | Pick<PlanOptions, "maxSteps">} [options]
   * @returns {Promise<{result: Result | Classification | Embedding | {usage: object} | null, decisions: Decision[]} | Outcome | Reply>}
   */
  trace(state, questions, options = {}) {
    return this.call("trace", state, questions, options);
  }

  /**
   * The `tokens` of `trace`'s decisions, or of the first where the others follow from it. It runs nothing.
   * @param {unknown} state
   * @param {object | null} [questions]
   * @param {DecideOptions | EmbedOptions} [options]
   * @returns {Promise<number[][]>}
   */
  tokenIds(state, questions, options = {}) {
    return this.call("tokenIds", state, questions, options);
  }

  /**
   * Calls a method in the worker. The arguments are copied now, so the caller may change them while the call waits.
   * @protected
   * @param {string} method
   * @param {unknown[]} args
   */
  async call(method, ...args) {
    return this.send(method, ...args.map((argument) => toData(argument, `An argument of ${method}()`)));
  }

  /**
   * `call`, for arguments that the library made itself.
   * @protected
   * @param {Call} call
   */
  send(...call) {
    return this.#slot.run("call", call);
  }

  /** Frees the model's memory, after the calls already made. A reply under way fails at its next token. */
  dispose() {
    return this.#slot.close();
  }
}
