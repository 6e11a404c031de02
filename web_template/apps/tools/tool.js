/** What a tool is, and the check that every call to one passes first. */

/**
 * One argument. It has either `fixed` options, or takes any text, for which the spans of its `kinds` and its `extra`
 * literals are offered.
 * @typedef {object} Slot
 * @property {string} name
 * @property {string} instruction A noun phrase, such as "the place".
 * @property {readonly string[]} [fixed]
 * @property {readonly string[]} [kinds]
 * @property {readonly string[]} [extra]
 * @property {(message: string) => string | undefined} [find] Takes it from the message, where a model would miscopy it.
 */

/** @typedef {Record<string, string>} Arguments */
/** @typedef {{tool: string, args: Arguments}} Call */
/** @typedef {{title: string, url: string}} Source */

/**
 * @typedef {object} Reply
 * @property {string} text Plain text, never markup.
 * @property {Source[]} [sources]
 * @property {boolean} [isPassage] It may hold the answer somewhere, and is not the answer itself.
 * @property {boolean} [sample] It was written beforehand, and no service was called.
 */

/**
 * Where a tool's arguments are sent.
 * @typedef {object} Service
 * @property {string} name
 * @property {string[]} origins A gateway's tool gives its whole address, so that it is allowed by itself.
 * @property {string} [onward] Whom a gateway passes them to.
 * @property {(args: Arguments) => string} [hostOf] The host that it passes them to, if that depends on the call.
 */

/**
 * @typedef {object} Tool
 * @property {string} id
 * @property {string} whenToUse
 * @property {Slot[]} slots
 * @property {boolean} [sideEffect] Whoever runs it must ask the person first.
 * @property {Service} [service] A local tool has none.
 * @property {(args: Arguments) => string} [implies] The operators and units that a call uses without naming them.
 * @property {(args: Arguments) => Promise<string>} [preview] What a call would change, if its arguments do not show it.
 * @property {(args: Arguments, context?: {signal?: AbortSignal}) => Promise<Reply>} run
 */

/** What a slot can ask a span extractor for. */
export const SPAN_KINDS = Object.freeze(
  [
    "place person organization name topic noun code number",
    "quantity unit arithmetic date duration clause recipient result",
  ].flatMap((line) => line.split(" ")),
);
export const MAX_ARGUMENT_CHARACTERS = 500;
// The limits of a user's own tool.
export const MAX_SLOTS = 4;
export const MAX_OPTIONS = 19;
export const MAX_LINE_CHARACTERS = 200;

/** @param {Tool} tool */
export const tierOf = ({ service }) => (service ? (service.onward ? "gateway" : "network") : "local");

/** A failure that the person or the agent can act on: a bad argument, an empty result, a service that is down. */
export class ToolError extends Error {
  name = "ToolError";
}

/**
 * @param {Pick<Tool, "id" | "slots">} tool
 * @param {Record<string, unknown>} args
 * @returns {string[]} Every problem, as a sentence.
 */
export function argumentProblems({ id, slots }, args) {
  const foreign = Object.keys(args).filter((key) => !slots.some(({ name }) => name === key));
  return [
    ...foreign.map((key) => `${id} has no argument “${key}”.`),
    ...slots.flatMap(({ name, fixed }) => {
      const value = args[name];
      if (typeof value !== "string" || !value.trim()) return `${id} needs some text for “${name}”.`;
      if (value.length > MAX_ARGUMENT_CHARACTERS) return `“${name}” is over ${MAX_ARGUMENT_CHARACTERS} characters.`;
      return fixed && !fixed.includes(value) ? `“${name}” must be one of: ${fixed.join(", ")}.` : [];
    }),
  ];
}

/**
 * Holds a call from anywhere, such as a generative model, to the tools.
 * @param {any} call
 * @param {Tool[]} tools
 * @returns {{call: Call, problem: null} | {call: null, problem: string}} The arguments are in their slots' order.
 */
export function checkCall(call, tools) {
  const tool = tools.find(({ id }) => id === call?.tool);
  if (!tool) return { call: null, problem: `There is no tool ${JSON.stringify(call?.tool ?? null)}.` };
  const given = Object.entries(call.args ?? {});
  const args = Object.fromEntries(
    given.map(([name, value]) => [name, typeof value === "number" ? String(value) : value]),
  );
  const problems = argumentProblems(tool, args);
  if (problems.length > 0) return { call: null, problem: problems.join(" ") };
  return {
    call: { tool: tool.id, args: Object.fromEntries(tool.slots.map(({ name }) => [name, args[name]])) },
    problem: null,
  };
}

/**
 * Makes a tool that refuses bad arguments before it does anything.
 * @param {Omit<Tool, "run">} description
 * @param {(args: Arguments, signal?: AbortSignal) => Reply | Promise<Reply>} act
 * @returns {Tool}
 */
export function defineTool(description, act) {
  return {
    ...description,
    async run(args, { signal } = {}) {
      const problems = argumentProblems(description, args);
      if (problems.length > 0) throw new ToolError(problems.join(" "));
      return act(args, signal);
    },
  };
}
