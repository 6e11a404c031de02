/** The pass that picks a tool, or none. It reads one message, and never the agent's system prompt, which a link sets. */

import { shorten } from "../shared/shorten.js";
import { callSchema } from "../tools/schema.js";
import { checkCall, tierOf } from "../tools/tool.js";
import { fitContext } from "./context.js";
import { GATEWAY_SHOTS, NO_TOOL, SHOTS } from "./planner-examples.js";

/** @import { Message } from "../../lib/react/types.js" */
/** @import { Call, Tool } from "../tools/tool.js" */
/** @import { CountingEngine } from "./context.js" */
/** @import { Shot } from "./planner-examples.js" */

/** @typedef {{output: string, call: Call | null, problem: string | null}} Plan With neither, no tool is wanted. */

const MAX_READ_CHARACTERS = 400;
const MAX_PLAN_TOKENS = 96;
const LEAST_SHOTS = 3;
/** @type {Pick<Tool, "id" | "whenToUse" | "slots">} */
const NOTHING = { id: NO_TOOL, whenToUse: "chat, writing, advice and everything else", slots: [] };

/**
 * A small model picks only what it has seen picked a few times, so examples that a tool lacks are made up.
 * @param {Tool} tool
 * @param {Shot[]} given
 * @returns {Shot[]}
 */
function shotsOf(tool, given) {
  const { id, whenToUse, slots } = tool;
  if (tierOf(tool) === "gateway") return GATEWAY_SHOTS.filter((shot) => shot.tool === id);
  const args = Object.fromEntries(slots.map(({ name, fixed, instruction }) => [name, fixed?.[0] ?? instruction]));
  const own = given.filter((shot) => shot.tool === id);
  const madeUp = Array(Math.max(0, LEAST_SHOTS - own.length)).fill({ text: whenToUse, tool: id, args });
  return [...madeUp, ...own];
}

/**
 * Each tool's are spread among the others, since those at either end are seldom followed.
 * @param {Tool[]} tools
 * @param {Shot[]} given
 */
function shotsFor(tools, given) {
  const builtIn = SHOTS.filter(({ tool }) => tool === NO_TOOL || tools.some(({ id }) => id === tool));
  const added = tools.filter(({ id }) => !SHOTS.some(({ tool }) => tool === id)).map((tool) => shotsOf(tool, given));
  return [builtIn, ...added]
    .flatMap((list) => list.map((shot, at) => ({ shot, place: (at + 1) / (list.length + 1) })))
    .sort((a, b) => a.place - b.place)
    .map(({ shot }) => shot);
}

/**
 * @param {Shot} shot
 * @returns {Message[]}
 */
const exchangeOf = ({ text, tool, args = {} }) => [
  { role: "user", content: text },
  { role: "assistant", content: JSON.stringify(Object.keys(args).length > 0 ? { tool, args } : { tool }) },
];

/**
 * The arguments that are taken from the message, and not written by the model.
 * @param {Pick<Tool, "slots">} tool
 * @param {string} text
 */
const foundIn = ({ slots }, text) =>
  Object.fromEntries(slots.flatMap(({ name, find }) => (find ? [[name, find(text)]] : [])));

/**
 * An engine may ignore the schema, so its text is checked all the same.
 * @param {string} output
 * @param {Tool[]} tools
 * @param {string} text
 * @returns {Omit<Plan, "output">}
 */
function readPlan(output, tools, text) {
  let written;
  try {
    written = JSON.parse(output);
  } catch {
    return { call: null, problem: "The plan is not JSON." };
  }
  if (written?.tool === NO_TOOL) return { call: null, problem: null };
  const tool = tools.find(({ id }) => id === written?.tool);
  return checkCall(tool ? { ...written, args: { ...written.args, ...foundIn(tool, text) } } : written, tools);
}

/**
 * All but the last message depend only on the tools that are possible, so an engine need read them only once.
 * @param {CountingEngine} engine
 * @param {string} text
 * @param {Tool[]} tools The allow-list.
 * @param {{shots?: Shot[], contextTokens?: number, signal?: AbortSignal}} [options] `shots` are examples for the
 *   site's own tools.
 * @returns {Promise<Plan>}
 */
export async function plan(engine, text, tools, { shots = [], contextTokens, signal } = {}) {
  const possible = tools.filter((tool) => Object.values(foundIn(tool, text)).every(Boolean));
  const choices = [...possible, NOTHING];
  const rules = choices.map(({ id, whenToUse }) => `${id}: ${whenToUse}`);
  const whole = {
    system: ["Pick the tool for each message. Reply in JSON.", ...rules].join("\n"),
    exchanges: shotsFor(possible, shots).map(exchangeOf),
    questions: [shorten(text, MAX_READ_CHARACTERS)],
  };
  const { prompt, maxTokens } = await fitContext(engine, whole, { contextTokens, maxTokens: MAX_PLAN_TOKENS });
  const written = choices.map(({ id, slots }) => ({ id, slots: slots.filter(({ find }) => !find) }));
  const options = { signal, temperature: 0, maxTokens, schema: callSchema(written) };
  const output = await engine.generateRaw(prompt, () => {}, options);
  return { output, ...readPlan(output, tools, text) };
}
