/**
 * A ReAct loop for any engine. This folder imports nothing from outside itself, so it can be copied and used alone.
 *
 *     const { answer } = await new WebAgent({ llmEngine, tools, onUpdate }).run("What is 6 times 7?");
 */

import { unlessAborted } from "./abort.js";
import { findCall, NAME, readCall, sampleCall, spellCall } from "./calls.js";
import { correction, FINISH, fromModel, opening, resultMessage } from "./prompt.js";

/** @import { Signatures } from "./calls.js" */
/** @import { Call, Engine, Message, Outcome, Step, Tool, Update } from "./types.js" */

/**
 * @typedef {object} WebAgentOptions
 * @property {Engine} llmEngine
 * @property {Tool[]} [tools] One named `finish` replaces the built-in one, and its result is the answer.
 * @property {(update: Update) => void} [onUpdate]
 * @property {(call: Call) => boolean | Promise<boolean>} [confirm] Without it, every side effect is refused.
 * @property {number} [maxSteps] The most turns of the model, corrected ones included.
 */

const DEFAULT_MAX_STEPS = 8;
const MAX_OUTPUT_CHARACTERS = 8000;
/** @type {Tool} */
const FINISH_TOOL = Object.freeze({
  name: FINISH,
  description: "Gives the final answer.",
  usage: "<answer>the answer</answer>",
  execute: (/** @type {Call["args"]} */ { answer }) => answer,
});

export class WebAgent {
  #options;
  #tools;
  /** @type {Signatures} */
  #signatures;

  /** @param {WebAgentOptions} options */
  constructor({ llmEngine, tools = [], onUpdate, confirm, maxSteps = DEFAULT_MAX_STEPS }) {
    if (typeof llmEngine?.generateRaw !== "function") {
      throw new TypeError("llmEngine must be an object with generateRaw(prompt, onToken).");
    }
    if (!Number.isInteger(maxSteps) || maxSteps < 1) throw new TypeError("maxSteps must be a whole number from 1.");
    checkTools(tools);
    this.#options = { llmEngine, onUpdate, confirm, maxSteps };
    this.#tools = tools.some(({ name }) => name === FINISH) ? [...tools] : [...tools, FINISH_TOOL];
    this.#signatures = new Map(this.#tools.map((tool) => [tool.name, Object.keys(sampleCall(tool).args)]));
  }

  /**
   * Rejects if the engine does, or when `signal` aborts; no tool starts after that. Runs share no state.
   * @param {string} task
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<Outcome>}
   */
  async run(task, { signal } = {}) {
    if (typeof task !== "string" || !task.trim()) throw new TypeError("The task must be some text.");
    const { onUpdate, maxSteps } = this.#options;
    const messages = opening(this.#tools, task);
    /** @type {Step[]} */
    const steps = [];
    while (steps.length < maxSteps) {
      const output = await this.#write(messages, signal);
      const read = readCall(output, this.#signatures);
      if ("call" in read) {
        const { call } = read;
        const outcome = await this.#perform(call, signal);
        steps.push({ output, call, ...outcome });
        if (!outcome) return { status: "refused", answer: null, steps };
        if (call.name === FINISH && !outcome.failed) return { status: "finished", answer: outcome.result, steps };
        // In its proper form, since a model copies its own earlier turns.
        messages.push(fromModel(spellCall(call)), resultMessage(outcome.result, outcome.failed));
      } else if (read.isProse && steps.at(-1)?.failed === false) {
        // Given a result, small models tend to answer without calling `finish`.
        return { status: "finished", answer: output.trim(), steps: [...steps, { output }] };
      } else {
        const { problem, name } = read;
        steps.push({ output, problem });
        onUpdate?.({ type: "correction", problem });
        const meant = this.#tools.filter((tool) => tool.name === (name ?? tool.name));
        messages.push(fromModel(output), correction(problem, meant, task));
      }
    }
    return { status: "exhausted", answer: null, steps };
  }

  /**
   * The engine is stopped at the end of the first call, or it would go on to make up the result.
   * @param {Message[]} messages
   * @param {AbortSignal} [signal]
   */
  async #write(messages, signal) {
    signal?.throwIfAborted();
    const { llmEngine, onUpdate } = this.#options;
    const enough = new AbortController();
    const either = signal ? AbortSignal.any([signal, enough.signal]) : enough.signal;
    let streamed = "";
    /** @param {string} text */
    const onToken = (text) => {
      if (either.aborted) return;
      streamed += text;
      onUpdate?.({ type: "token", text });
      if (streamed.length > MAX_OUTPUT_CHARACTERS || findCall(streamed, this.#signatures)?.isClosed) enough.abort();
    };
    /** @type {unknown} */
    let whole;
    try {
      whole = await unlessAborted(
        llmEngine.generateRaw([...messages], onToken, { signal: either, temperature: 0 }),
        signal,
      );
    } catch (error) {
      signal?.throwIfAborted();
      if (!enough.signal.aborted) throw error;
    }
    return (typeof whole === "string" && !enough.signal.aborted ? whole : streamed).slice(0, MAX_OUTPUT_CHARACTERS);
  }

  /**
   * A tool's error becomes its result.
   * @param {Call} call
   * @param {AbortSignal} [signal]
   * @returns {Promise<{result: string, failed: boolean} | null>} Null if it was refused.
   */
  async #perform(call, signal) {
    const { onUpdate, confirm } = this.#options;
    const tool = /** @type {Tool} */ (this.#tools.find(({ name }) => name === call.name));
    onUpdate?.({ type: "tool_call", tool: call });
    signal?.throwIfAborted();
    if (tool.sideEffect && (await unlessAborted(confirm?.(call), signal)) !== true) return null;
    signal?.throwIfAborted();
    let outcome;
    try {
      const value = await unlessAborted(tool.execute(call.args, { signal }), signal);
      outcome = { result: typeof value === "string" ? value : (JSON.stringify(value) ?? "Done."), failed: false };
    } catch (error) {
      signal?.throwIfAborted();
      outcome = { result: error instanceof Error ? error.message : String(error), failed: true };
    }
    onUpdate?.({ type: "tool_result", tool: call, ...outcome });
    return outcome;
  }
}

/** @param {any} example */
function isExample(example) {
  const { task, args, result, answer } = Object(example);
  return [task, result, answer, ...Object.values(args ?? {})].every((text) => typeof text === "string");
}

/** @param {Tool[]} tools */
function checkTools(tools) {
  if (!Array.isArray(tools)) throw new TypeError("tools must be a list.");
  for (const [at, tool] of tools.entries()) {
    const { name, description, usage = "", execute, examples = [] } = Object(tool);
    /** @type {[isMet: boolean, need: string][]} */
    const needs = [
      [typeof name === "string" && new RegExp(`^${NAME}$`).test(name), "a name of letters, digits, _ and -"],
      [tools.findIndex((other) => other?.name === name) === at, "a name that no other tool has"],
      [typeof description === "string", "a description"],
      [typeof execute === "function", "an execute function"],
      [typeof usage === "string" && (!usage.trim() || usage.includes("<")), "a usage such as <city>Oslo</city>"],
      [Array.isArray(examples) && examples.every(isExample), "examples, each a task, args, a result and an answer"],
    ];
    const [, need] = needs.find(([isMet]) => !isMet) ?? [];
    if (need) throw new TypeError(`Tool ${at + 1} needs ${need}.`);
    if (Object.hasOwn(sampleCall(tool).args, name)) {
      throw new TypeError(`Tool ${at + 1} needs its argument to have another name than its own, “${name}”.`);
    }
  }
}
