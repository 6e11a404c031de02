import { readOptions, readPrompt, rollOut } from "./families/agent/planner.js";
import { streamReply, turnAfter } from "./families/chat/stream.js";
import { toData } from "./python-json.js";
import { warmUp } from "./worker/warm-up.js";

/** @import { Plan, PlanOptions, Step } from "./families/agent/planner.js" */
/** @import { Tool } from "./families/agent/tools/definitions.js" */
/** @import { Outcome } from "./families/agent/trace.js" */
/** @import { Outcome as Reply } from "./families/chat/trace.js" */
/** @import { GenerateOptions, Generation, Prompt, TemplateOptions } from "./families/chat/types.js" */
/** @import { Classification, TextOrPair } from "./families/classifier/labels.js" */
/** @import { Result } from "./families/decision/answers.js" */
/** @import { DecideOptions, ScanOptions } from "./families/decision/index.js" */
/** @import { Embedding, EmbedOptions } from "./families/embedder/index.js" */
/** @import { Slot } from "./worker/pool.js" */
/** @import { Decision, ModelInfo } from "./types.js" */

/** A loaded model. Calls may overlap: they wait their turn, and one that fails does not affect the others. */
export class Model {
  #slot;
  /** @type {Promise<unknown>} Settles when every reply that was asked for is over. */
  #replies = Promise.resolve();

  /**
   * Made by `load`.
   * @param {Slot} slot
   * @param {ModelInfo} info
   * @param {any} meta
   * @param {boolean} [warmsUp]
   */
  constructor(slot, info, meta, warmsUp) {
    this.#slot = slot;
    this.info = info;
    this.meta = meta;
    /** Resolves when the idle-time warm-up is over: true if there was one, and all of it ran. */
    this.warmedUp = warmUp(slot, info, warmsUp);
  }

  /**
   * Resolves if the model stops for good, as when the GPU device is lost. Every call then fails; `load` it again.
   * @returns {Promise<import("./errors.js").TabshipError>}
   */
  get lost() {
    return this.#slot.lost;
  }

  /**
   * Answers questions about a state, as the laya package's `predict` does. A state that is too long is cut.
   * A classifier that was trained on entailment answers them too.
   * @param {unknown} state
   * @param {object} questions
   * @param {DecideOptions} [options]
   * @returns {Promise<Result>}
   */
  decide(state, questions, options = {}) {
    return this.#call("decide", state, questions, options);
  }

  /**
   * Scans a long state in overlapping windows, as `predict_long` does.
   * @param {unknown} state
   * @param {object} questions
   * @param {ScanOptions} [options]
   * @returns {Promise<Result>}
   */
  decideLong(state, questions, options = {}) {
    return this.#call("decideLong", state, questions, options);
  }

  /**
   * What a decision model reads for each question, decoded from its tokens. It runs nothing.
   * @param {unknown} state
   * @param {object} questions
   * @returns {Promise<Record<string, string>>}
   */
  sequences(state, questions) {
    return this.#call("sequences", state, questions);
  }

  /**
   * A classifier's label and scores for a text, or for a pair of texts. One that is too long is cut.
   * @param {TextOrPair} input
   * @param {EmbedOptions} [options] A reranker may have prompts, as an embedder does.
   * @returns {Promise<Classification>}
   */
  classify(input, options = {}) {
    return this.#call("classify", input, options);
  }

  /**
   * `classify` for each input, in batches.
   * @param {TextOrPair[]} inputs
   * @param {EmbedOptions} [options]
   * @returns {Promise<Classification[]>}
   */
  classifyMany(inputs, options = {}) {
    return this.#call("classifyMany", inputs, options);
  }

  /**
   * An embedder's vector for a text. One that is too long is cut.
   * @param {string} text
   * @param {EmbedOptions} [options]
   * @returns {Promise<Embedding>}
   */
  embed(text, options = {}) {
    return this.#call("embed", text, options);
  }

  /**
   * `embed` for each text, in batches.
   * @param {string[]} texts
   * @param {EmbedOptions} [options]
   * @returns {Promise<Embedding[]>}
   */
  embedMany(texts, options = {}) {
    return this.#call("embedMany", texts, options);
  }

  /**
   * An agent's first step for a prompt: a tool call, a call that names what it lacks, or an abstention.
   * @param {string} prompt
   * @returns {Promise<Step>}
   */
  async dispatch(prompt) {
    return this.#call("dispatch", readPrompt(prompt));
  }

  /**
   * An agent's steps for a prompt, each chosen after reading the results of those before it.
   * Every step waits its own turn, so `execute` may call this model or another.
   * @param {string} prompt
   * @param {PlanOptions} [options]
   * @returns {Promise<Plan>}
   */
  async plan(prompt, options = {}) {
    const text = readPrompt(prompt);
    const settings = readOptions(options, ["maxSteps", "execute"]);
    return rollOut((history) => this.#slot.run("call", ["planStep", text, history]), settings);
  }

  /**
   * The tools that an agent chooses among now. `meta.tools` are those that it was shipped with.
   * @returns {Promise<Tool[]>}
   */
  tools() {
    return this.#call("tools");
  }

  /**
   * Gives an agent another tool, without training. The first new one downloads the tool tower.
   * @param {object} definition In LocalAgent's form, OpenAI's or MCP's, with `examples` of requests if there are any.
   * @returns {Promise<Tool[]>}
   */
  addTool(definition) {
    return this.#call("addTool", definition);
  }

  /**
   * @param {string} name
   * @returns {Promise<Tool[]>}
   */
  removeTool(name) {
    return this.#call("removeTool", name);
  }

  /**
   * A chat model's reply. Replies are written one after another, and other calls take their turns between tokens.
   * @param {Prompt} prompt
   * @param {GenerateOptions} [options]
   * @returns {Promise<Generation>}
   */
  async generate(prompt, options = {}) {
    const { onToken, signal, ...settings } = options;
    const args = [prompt, settings].map((argument) => toData(argument, "An argument of generate()"));
    const begin = () => this.#call("generate", ...args);
    const reply = turnAfter(this.#replies, signal).then(() =>
      streamReply(begin, () => this.#call("writeOn"), { onToken, signal }),
    );
    this.#replies = Promise.allSettled([this.#replies, reply]).then(() => {});
    return reply;
  }

  /**
   * `generate` as an engine offers it, for `WebAgent` and the apps.
   * @param {Prompt} prompt
   * @param {GenerateOptions["onToken"]} [onToken]
   * @param {GenerateOptions} [options]
   */
  async generateRaw(prompt, onToken, options = {}) {
    return (await this.generate(prompt, { ...options, onToken })).text;
  }

  /**
   * How many tokens a chat model reads for a prompt, its template's included. It runs nothing.
   * @param {Prompt} prompt
   * @param {TemplateOptions} [options]
   * @returns {Promise<number>}
   */
  countTokens(prompt, options = {}) {
    return this.#call("countTokens", prompt, options);
  }

  /**
   * `decide`, `classify`, `embed`, `generate` or `plan`, with the token ids and unrounded numbers behind the result.
   * @param {unknown} state Or the text, the pair or the prompt.
   * @param {object | null} [questions]
   * @param {DecideOptions | EmbedOptions | Pick<PlanOptions, "maxSteps">} [options]
   * @returns {Promise<{result: Result | Classification | Embedding | null, decisions: Decision[]} | Outcome | Reply>}
   */
  trace(state, questions, options = {}) {
    return this.#call("trace", state, questions, options);
  }

  /**
   * The `tokens` of `trace`'s decisions, or of the first where the others follow from it. It runs nothing.
   * @param {unknown} state
   * @param {object | null} [questions]
   * @param {DecideOptions | EmbedOptions} [options]
   * @returns {Promise<number[][]>}
   */
  tokenIds(state, questions, options = {}) {
    return this.#call("tokenIds", state, questions, options);
  }

  /**
   * The arguments are copied now, so the caller may change them while the call waits its turn.
   * @param {string} method
   * @param {unknown[]} args
   */
  async #call(method, ...args) {
    return this.#slot.run("call", [method, ...args.map((argument) => toData(argument, `An argument of ${method}()`))]);
  }

  /** Frees the model's memory, after the calls already made. A reply under way fails at its next token. */
  dispose() {
    return this.#slot.close();
  }
}
