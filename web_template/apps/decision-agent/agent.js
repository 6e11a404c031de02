/** The loop: read, gate, settle a held step, confirm a side effect, run the tool. */

import { TabshipError } from "../../lib/errors.js";
import { unlessAborted } from "../../lib/react/abort.js";
import { messageOf } from "../../ui/format.js";
import { ASK_USER, FINISH } from "../tools/conversation.js";
import { needsPermission, permittedCall } from "../tools/permission.js";
import { checkCall } from "../tools/tool.js";
import { consult } from "./chat-engine.js";
import { gate, historyOf, isRepeat, propose, readSettings } from "./policy.js";
import { readGoal, readRisk, readStep, saidBy } from "./step-questions.js";
import { unusedBy } from "./unused.js";

/** @import { Tool } from "../tools/tool.js" */
/** @import { Call, Decider, Done, Engine, Result, Run, Settings, Step } from "./types.js" */

export const DEFAULT_BUDGET = 8;
// The person asked for these holds, so the engine does not get them.
const PERSONAL_REASONS = ["every-step", "reopened"];

/**
 * @typedef {object} AgentOptions
 * @property {Decider} model
 * @property {Tool[]} tools FINISH must be among them.
 * @property {Partial<Settings>} [settings] Read afresh at each step.
 * @property {number} [budget] The most steps that the run may take.
 * @property {Engine | null} [engine] Is asked about a held step before the person is.
 * @property {(step: Step, run: Run) => Promise<Call | null> | Call | null} [onHeld] Without a call, the run stops.
 * @property {(call: Call, run: Run) => Promise<boolean | Call> | boolean | Call} [confirm] Is asked before a side effect,
 *   and before the first request to a host. Only `true`, or the call with edited arguments, allows it.
 * @property {Set<string>} [allowedHosts] The origins that need no asking. It gains those that the person allows.
 * @property {(run: Run) => void} [onUpdate]
 * @property {AbortSignal} [signal] Makes the run reject, and no tool starts after it.
 * @property {{run: Run, index: number}} [reopen] Holds that step of an earlier run for the person. The steps before it
 *   are kept, and not run again.
 */

/**
 * A tool's error becomes its result.
 * @param {Tool} tool
 * @param {Call} call
 * @param {AbortSignal} [signal]
 * @returns {Promise<Result>}
 */
export async function perform(tool, { args }, signal) {
  try {
    return await tool.run(args, { signal });
  } catch (error) {
    signal?.throwIfAborted();
    return { text: messageOf(error), failed: true };
  }
}

/**
 * The last reply unless it failed, with the sources of all that led to it.
 * @param {Done[]} history
 */
function answerOf(history) {
  if (history.at(-1)?.result.failed) return null;
  const replies = history.filter(({ call }) => call.tool !== ASK_USER).map(({ result }) => result);
  const sources = new Map(replies.flatMap(({ sources = [] }) => sources).map((source) => [source.url, source]));
  const last = replies.at(-1);
  return last && !last.failed
    ? { text: last.text, sources: [...sources.values()], sample: replies.some(({ sample }) => sample) }
    : null;
}

/**
 * @param {Step} step
 * @param {Run} run
 * @param {AgentOptions} options
 * @returns {Promise<[Step["decider"], Call] | null>}
 */
async function settle(step, run, { tools, engine, onHeld, onUpdate, signal }) {
  if (step.reasons.length === 0) return ["model", step.proposal];
  if (engine && !step.reasons.some(({ code }) => PERSONAL_REASONS.includes(code))) {
    const progress = { output: "", problem: /** @type {string | null} */ (null) };
    step.engine = progress;
    onUpdate?.(run);
    /** @param {string} token */
    const onToken = (token) => {
      progress.output += token;
      if (!signal?.aborted) onUpdate?.(run);
    };
    const { call, ...outcome } = await consult(engine, step, tools, onToken, signal);
    signal?.throwIfAborted();
    Object.assign(progress, outcome);
    const history = historyOf(run.steps);
    const unused = call && unusedBy(call, tools, saidBy(run.goal, history), history);
    if (unused) progress.problem = `It leaves ${unused} of the goal unused.`;
    else if (call) return ["engine", call];
    onUpdate?.(run);
  }
  const chosen = await onHeld?.(step, run);
  if (!chosen) return null;
  const { call, problem } = checkCall(chosen, tools);
  if (!call) throw new TabshipError("input", problem);
  return ["person", call];
}

/**
 * @param {Run} run
 * @param {AgentOptions & {allowedHosts: Set<string>}} options
 * @param {Step} [reopened]
 * @returns {Promise<Run["status"]>}
 */
async function takeStep(run, options, reopened) {
  const { model, tools, confirm, allowedHosts, onUpdate, signal } = options;
  const history = historyOf(run.steps);
  const previous = history.at(-1)?.call;
  signal?.throwIfAborted();
  run.risk ??= await unlessAborted(readRisk(model, run.goal), signal);
  signal?.throwIfAborted();
  const reading = reopened?.reading ?? (await unlessAborted(readStep(model, tools, run.goal, history), signal));
  const settings = readSettings(options.settings);
  const { reasons } = gate(reading, { tools, risk: run.risk, previous }, settings);
  if (reopened) reasons.unshift({ code: "reopened", text: "You reopened this step." });
  /** @type {Step} */
  const step = { reading, settings, proposal: propose(reading), reasons };
  run.steps.push(step);
  onUpdate?.(run);

  const settled = await unlessAborted(settle(step, run, options), signal);
  if (!settled) return "stopped";
  step.decider = settled[0];
  // A call that failed may be tried again.
  step.repeated = isRepeat(settled[1], previous) && !history.at(-1)?.result.failed;
  const call = step.repeated ? { tool: FINISH, args: {} } : settled[1];
  step.call = call;
  if (call.tool === FINISH) return "finished";

  const tool = /** @type {Tool} */ (tools.find(({ id }) => id === call.tool));
  if (needsPermission(call, tool, allowedHosts)) {
    const permitted = permittedCall(await unlessAborted(confirm?.(call, run), signal), call, tool, allowedHosts);
    step.confirmed = permitted !== null;
    if (!permitted) return "refused";
    step.call = permitted;
  }
  onUpdate?.(run);
  signal?.throwIfAborted();
  step.result = await perform(tool, step.call, signal);
  return "running";
}

/**
 * @param {string} goal
 * @param {AgentOptions} options
 * @returns {Promise<Run>}
 */
export async function runAgent(goal, options) {
  const { tools, budget = DEFAULT_BUDGET, reopen, allowedHosts = new Set(), onUpdate } = options;
  const ids = new Set(tools.map(({ id }) => id));
  if (!ids.has(FINISH) || ids.size < tools.length) {
    throw new TabshipError("input", "The tools must have different ids, and FINISH must be one of them.");
  }
  if (!Number.isInteger(budget) || budget < 1) throw new TabshipError("input", "The budget must be 1 step or more.");
  const steps = reopen?.run.steps.slice(0, reopen.index) ?? [];
  /** @type {Run} */
  const run = {
    id: crypto.randomUUID(),
    goal: readGoal(goal),
    risk: reopen?.run.risk ?? null,
    steps,
    status: "running",
    answer: null,
  };
  try {
    while (run.status === "running") {
      onUpdate?.(run);
      const reopened = steps.length === reopen?.index ? reopen.run.steps[reopen.index] : undefined;
      run.status = steps.length < budget ? await takeStep(run, { ...options, allowedHosts }, reopened) : "exhausted";
    }
    if (run.status === "finished") run.answer = answerOf(historyOf(steps));
    return run;
  } finally {
    if (run.status === "running") run.status = "stopped";
    onUpdate?.(run);
  }
}
