/** The engine interface, and the types of the ReAct loop. This module holds no code. */

/** @typedef {{role: "system" | "user" | "assistant", content: string}} Message */

/**
 * Every engine obeys `signal`. It may ignore the rest, so a caller checks what comes back.
 * @typedef {object} EngineOptions
 * @property {AbortSignal} [signal] Stops the generation, which rejects with its reason.
 * @property {number} [maxTokens]
 * @property {number} [temperature] With 0 the likeliest token is taken. With none, the model's own settings decide.
 * @property {number} [topP]
 * @property {number} [repetitionPenalty]
 * @property {object} [schema] A JSON Schema that the text is to fit.
 * @property {(why: string) => unknown} [onEnd] Is told "length" if the text was cut at its limit.
 */

/**
 * Any generative model. A string is one message from the user. It calls `onToken` with each new piece of text, and
 * resolves to all of it.
 * @typedef {object} Engine
 * @property {(prompt: string | Message[], onToken: (text: string) => void, options?: EngineOptions) => Promise<string>}
 *   generateRaw
 */

/** @typedef {Record<string, string>} Arguments */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {string} [usage] One XML element for each argument, as in `<city>Oslo</city>`.
 * @property {{task: string, args?: Arguments, result: string, answer: string}[]} [examples] They are shown to the model
 *   as earlier exchanges. A small model needs about three.
 * @property {boolean} [sideEffect] It runs only after `confirm` has given `true`.
 * @property {(args: Arguments, context: {signal?: AbortSignal}) => unknown} execute
 */

/** @typedef {{name: string, args: Arguments}} Call */

/**
 * One turn of the model. It has a `call`, a `problem`, or neither if it answered in plain text.
 * @typedef {{output: string, call?: Call, problem?: string, result?: string, failed?: boolean}} Step
 */

/** @typedef {{status: "finished" | "refused" | "exhausted", answer: string | null, steps: Step[]}} Outcome */

/**
 * @typedef {{type: "token", text: string}
 *   | {type: "tool_call", tool: Call}
 *   | {type: "tool_result", tool: Call, result: string, failed: boolean}
 *   | {type: "correction", problem: string}} Update
 */

export {};
