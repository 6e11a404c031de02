/** A conversation with one agent. Each turn plans, runs at most one tool, and then answers. */

import { TabshipError } from "../../lib/errors.js";
import { unlessAborted } from "../../lib/react/abort.js";
import { messageOf } from "../../ui/format.js";
import { shorten } from "../shared/shorten.js";
import { needsPermission, permittedCall } from "../tools/permission.js";
import { spellTerms, termsOf, termsUsedBy, without } from "../tools/terms.js";
import { ToolError, tierOf } from "../tools/tool.js";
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
 * @property {boolean} [abridged] The model had room for only the start of the result.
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
const LEAST_RESULT_CHARACTERS = 100;

/** @param {unknown} text */
export function readMessage(text) {
  if (typeof text !== "string" || !text.trim()) throw new TabshipError("input", "The message is empty.");
  if (text.length > MAX_MESSAGE_CHARACTERS) {
    const most = MAX_MESSAGE_CHARACTERS.toLocaleString("en");
    throw new TabshipError("input", `The message is over ${most} characters. Shorten it.`);
  }
  return text.trim().toWellFormed();
}

/**
 * What the model may be asked, with the whole result first and then with less and less of it.
 * @param {Turn} turn
 */
function questionsOf({ text, plan, result }) {
  if (!result) return [text];
  if (result.failed) return [`${text}\n\n(The ${plan?.call?.tool} tool failed: ${result.text})`];
  const parts = [result.text];
  for (let length = result.text.length >> 1; length >= LEAST_RESULT_CHARACTERS; length >>= 1) {
    parts.push(shorten(result.text, length));
  }
  if (result.isPassage) return parts.map((part) => `Text: ${part}\n\nUse that text to answer briefly: ${text}`);
  // Asked to use a result, a small model works the answer out again. Asked to repeat it, it seldom strays.
  return parts.map((part) => `Question: ${text}\n\nThe result is: ${part}\n\nRepeat the result as a short answer.`);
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
  /** Each is aborted for as long as its tools are off, which also ends a request that is under way. */
  #switches = { network: new AbortController(), gateway: new AbortController() };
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
    return !this.#switches.network.signal.aborted;
  }

  set allowsNetwork(allowed) {
    this.#switch("network", allowed);
  }

  get allowsGateway() {
    return !this.#switches.gateway.signal.aborted;
  }

  set allowsGateway(allowed) {
    this.#switch("gateway", allowed);
  }

  /**
   * @param {"network" | "gateway"} tier
   * @param {boolean} allowed
   */
  #switch(tier, allowed) {
    if (!allowed) this.#switches[tier].abort(new ToolError(`The ${tier} tools were switched off.`));
    else if (this.#switches[tier].signal.aborted) this.#switches[tier] = new AbortController();
  }

  /**
   * The network's switch stops the gateway's tools too, since it promises that nothing leaves the tab.
   * @param {Tool} tool
   */
  #switchesOf(tool) {
    const { network, gateway } = this.#switches;
    return { local: [], network: [network.signal], gateway: [network.signal, gateway.signal] }[tierOf(tool)];
  }

  /** Those that the planner may pick now. */
  get tools() {
    return this.#tools.filter((tool) => !this.#switchesOf(tool).some(({ aborted }) => aborted));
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
      update({});
    }
    return turn;
  }

  /**
   * @param {Turn} turn
   * @param {TurnOptions} options
   * @param {(change: Partial<Turn>) => void} update
   * @returns {Promise<"done" | "refused">}
   */
  async #take(turn, options, update) {
    const { engine, contextTokens, confirm, signal, plan: earlier } = options;
    const { system, maxTokens } = this.#persona;
    const limits = { contextTokens, maxTokens };
    update({});
    signal?.throwIfAborted();
    // Before any tool runs for a message that cannot be answered.
    await unlessAborted(fitContext(engine, { system, exchanges: [], questions: [turn.text] }, limits), signal);

    const { tools } = this;
    const planning = earlier ?? plan(engine, turn.text, tools, { shots: this.#shots, contextTokens, signal });
    const planned = withoutFragment(await unlessAborted(planning, signal), turn.text);
    const tool = tools.find(({ id }) => id === planned.call?.tool);
    const isOff = planned.call && !tool;
    update({ plan: isOff ? { ...planned, call: null, problem: `${planned.call?.tool} is switched off.` } : planned });
    if (tool && planned.call) {
      let call = /** @type {Call | null} */ (planned.call);
      if (needsPermission(planned.call, tool, this.#allowedHosts)) {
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

    await this.#answer(turn, options, update);
    return "done";
  }

  /**
   * @param {Turn} turn
   * @param {TurnOptions} options
   * @param {(change: Partial<Turn>) => void} update
   */
  async #answer(turn, { engine, contextTokens, signal }, update) {
    const { system, temperature, topP, maxTokens } = this.#persona;
    update({ stage: "answering" });
    const whole = { system, exchanges: this.#exchanges, questions: questionsOf(turn) };
    const fitted = await unlessAborted(fitContext(engine, whole, { contextTokens, maxTokens }), signal);
    this.#exchanges = this.#exchanges.slice(fitted.dropped);
    update({ forgotten: fitted.dropped, abridged: fitted.question !== whole.questions[0] });
    /** @param {string} piece */
    const onToken = (piece) => !signal?.aborted && update({ answer: turn.answer + piece });
    const onEnd = (/** @type {string} */ why) => !signal?.aborted && update({ cut: why === "length" });
    // A penalty would count against the result's own words and digits.
    const repetitionPenalty = turn.result && !turn.result.failed ? 1 : this.#persona.repetitionPenalty;
    const settings = { signal, temperature, topP, repetitionPenalty, maxTokens: fitted.maxTokens, onEnd };
    try {
      update({ answer: await unlessAborted(engine.generateRaw(fitted.prompt, onToken, settings), signal) });
    } finally {
      if (turn.answer.trim()) {
        this.#exchanges.push([
          { role: "user", content: fitted.question },
          { role: "assistant", content: turn.answer },
        ]);
      }
    }
  }

  /**
   * @param {Tool} tool
   * @param {Call} call
   * @param {AbortSignal} [stop]
   * @returns {Promise<Turn["result"]>}
   */
  async #run(tool, { args }, stop) {
    const signal = AbortSignal.any([...(stop ? [stop] : []), ...this.#switchesOf(tool)]);
    try {
      signal.throwIfAborted();
      return await unlessAborted(tool.run(args, { signal }), signal);
    } catch (error) {
      stop?.throwIfAborted();
      return { text: messageOf(error), failed: true };
    }
  }
}
