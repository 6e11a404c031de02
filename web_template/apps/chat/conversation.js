/** A conversation with one agent. Each turn plans, runs at most one tool, and then answers. */

import { TabshipError } from "../../lib/errors.js";
import { unlessAborted } from "../../lib/react/abort.js";
import { messageOf } from "../../ui/format.js";
import { needsPermission, permittedCall } from "../tools/permission.js";
import { spellTerms, termsOf, termsUsedBy, without } from "../tools/terms.js";
import { ToolError } from "../tools/tool.js";
import { fitContext } from "./context.js";
import { DEFAULT_PERSONA, readPersona } from "./persona.js";
import { plan } from "./planner.js";
import { chatTools } from "./toolbox.js";

/** @import { Message } from "../../lib/react/types.js" */
/** @import { Call, Reply, Tool } from "../tools/tool.js" */
/** @import { CountingEngine } from "./context.js" */
/** @import { Persona } from "./persona.js" */
/** @import { Plan } from "./planner.js" */
/** @import { Shot } from "./planner-examples.js" */

/**
 * @typedef {object} Turn
 * @property {string} text
 * @property {"planning" | "confirming" | "calling" | "answering" | "done" | "refused" | "stopped" | "failed"} stage
 * @property {Plan} [plan]
 * @property {Reply & {failed?: boolean}} [result]
 * @property {boolean} [declined] The person kept a request from being sent, and the model answers without it.
 * @property {string} answer So far.
 * @property {boolean} [cut] The answer ended at its limit of tokens.
 * @property {number} forgotten How many earlier exchanges were given up to make room for this one.
 */

/**
 * @typedef {object} TurnOptions
 * @property {CountingEngine} engine
 * @property {number} [contextTokens] 2,048 by default.
 * @property {(call: Call, tool: Tool) => boolean | Call | Promise<boolean | Call>} [confirm] Is asked before a side
 *   effect, and before the first request to a host. Only `true`, or the call with edited arguments, allows it.
 * @property {Plan} [plan] That of an earlier turn, to try its call again as the person left it.
 * @property {(turn: Turn) => void} [onUpdate]
 * @property {AbortSignal} [signal] Ends the turn as "stopped", with what was written by then.
 */

export const MAX_MESSAGE_CHARACTERS = 4000;

/** @param {unknown} text */
export function readMessage(text) {
  if (typeof text !== "string" || !text.trim()) throw new TabshipError("input", "The message is empty.");
  if (text.length > MAX_MESSAGE_CHARACTERS) {
    const most = MAX_MESSAGE_CHARACTERS.toLocaleString("en");
    throw new TabshipError("input", `The message is over ${most} characters. Shorten it.`);
  }
  return text.trim().toWellFormed();
}

/** @param {Turn} turn */
function questionOf({ text, plan, result }) {
  if (!result) return text;
  if (result.failed) return `${text}\n\n(The ${plan?.call?.tool} tool failed: ${result.text})`;
  return `Fact: ${result.text}\n\nUse that fact to answer in one sentence: ${text}`;
}

/**
 * A sum's result is shown as a fact, so one that leaves out part of the message is not worked out.
 * @param {Plan} planned
 * @param {string} text
 * @returns {Plan}
 */
function withoutFragment(planned, text) {
  if (planned.call?.tool !== "calculator") return planned;
  const wanted = termsOf(text).filter(({ matters, kind }) => matters === "always" && kind !== "unit");
  const unused = spellTerms(without(wanted, termsUsedBy(planned.call)));
  const problem = `The sum “${planned.call.args.expression}” leaves ${unused} of the message unused.`;
  return unused ? { ...planned, call: null, problem } : planned;
}

export class Conversation {
  #persona;
  #tools;
  #shots;
  #allowedHosts;
  /** @type {Message[][]} Exactly as the model read and wrote them, so that its cache stays of use. */
  #exchanges = [];
  /** Aborted for as long as network tools are off, which also ends a request that is under way. */
  #network = new AbortController();
  #isBusy = false;

  /**
   * @param {{persona?: Partial<Persona>, tools?: Tool[], shots?: Shot[], allowedHosts?: Set<string>}} [options]
   *   `allowedHosts` are the origins that need no asking. It gains those that the person allows.
   */
  constructor({ persona = DEFAULT_PERSONA, tools = chatTools(), shots = [], allowedHosts = new Set() } = {}) {
    this.#allowedHosts = allowedHosts;
    this.#persona = readPersona(persona);
    this.#tools = tools;
    this.#shots = shots;
  }

  get allowsNetwork() {
    return !this.#network.signal.aborted;
  }

  set allowsNetwork(allowed) {
    if (!allowed) this.#network.abort(new ToolError("Network tools were switched off."));
    else if (!this.allowsNetwork) this.#network = new AbortController();
  }

  /** Those that the planner may pick now. */
  get tools() {
    return this.#tools.filter(({ service }) => !service || this.allowsNetwork);
  }

  /**
   * Rejects if the message is refused or the engine fails. A tool's error is only its result.
   * @param {string} text
   * @param {TurnOptions} options
   * @returns {Promise<Turn>}
   */
  async send(text, options) {
    if (this.#isBusy) throw new TabshipError("input", "The last turn has not ended. Wait for it, or stop it.");
    /** @type {Turn} */
    const turn = { text: readMessage(text), stage: "planning", answer: "", forgotten: 0 };
    /** @param {Partial<Turn>} change */
    const update = (change) => {
      Object.assign(turn, change);
      options.onUpdate?.(turn);
    };
    this.#isBusy = true;
    try {
      turn.stage = await this.#take(turn, options, update);
    } catch (error) {
      turn.stage = options.signal?.aborted ? "stopped" : "failed";
      if (turn.stage === "failed") throw error;
    } finally {
      this.#isBusy = false;
      this.#remember(turn);
      update({});
    }
    return turn;
  }

  /** @param {Turn} turn */
  #remember(turn) {
    if (!turn.answer.trim()) return;
    this.#exchanges.push([
      { role: "user", content: questionOf(turn) },
      { role: "assistant", content: turn.answer },
    ]);
  }

  /**
   * @param {Turn} turn
   * @param {TurnOptions} options
   * @param {(change: Partial<Turn>) => void} update
   * @returns {Promise<"done" | "refused">}
   */
  async #take(turn, { engine, contextTokens, confirm, signal, plan: earlier }, update) {
    const { system, temperature, topP, repetitionPenalty, maxTokens } = this.#persona;
    const limits = { contextTokens, maxTokens };
    update({});
    signal?.throwIfAborted();
    // Before any tool runs for a message that cannot be answered.
    await unlessAborted(fitContext(engine, { system, exchanges: [], question: turn.text }, limits), signal);

    const { tools } = this;
    const planning = earlier ?? plan(engine, turn.text, tools, { shots: this.#shots, contextTokens, signal });
    const planned = withoutFragment(await unlessAborted(planning, signal), turn.text);
    const tool = tools.find(({ id }) => id === planned.call?.tool);
    update({ plan: planned });
    if (tool && planned.call) {
      let call = /** @type {Call | null} */ (planned.call);
      if (needsPermission(tool, this.#allowedHosts)) {
        update({ stage: "confirming" });
        call = permittedCall(
          await unlessAborted(confirm?.(planned.call, tool), signal),
          planned.call,
          tool,
          this.#allowedHosts,
        );
      }
      if (!call && tool.sideEffect) return "refused";
      update(call ? { stage: "calling", plan: { ...planned, call } } : { declined: true });
      if (call) update({ result: await this.#run(tool, call, signal) });
    }

    update({ stage: "answering" });
    const whole = { system, exchanges: this.#exchanges, question: questionOf(turn) };
    const fitted = await unlessAborted(fitContext(engine, whole, limits), signal);
    this.#exchanges = this.#exchanges.slice(fitted.dropped);
    update({ forgotten: fitted.dropped });
    /** @param {string} piece */
    const onToken = (piece) => !signal?.aborted && update({ answer: turn.answer + piece });
    const settings = { signal, temperature, topP, repetitionPenalty, maxTokens: fitted.maxTokens };
    const onEnd = (/** @type {string} */ why) => !signal?.aborted && update({ cut: why === "length" });
    update({ answer: await unlessAborted(engine.generateRaw(fitted.prompt, onToken, { ...settings, onEnd }), signal) });
    return "done";
  }

  /**
   * @param {Tool} tool
   * @param {Call} call
   * @param {AbortSignal} [stop]
   * @returns {Promise<Turn["result"]>}
   */
  async #run(tool, { args }, stop) {
    const signal = AbortSignal.any([...(stop ? [stop] : []), ...(tool.service ? [this.#network.signal] : [])]);
    try {
      signal.throwIfAborted();
      return await unlessAborted(tool.run(args, { signal }), signal);
    } catch (error) {
      stop?.throwIfAborted();
      return { text: messageOf(error), failed: true };
    }
  }
}
