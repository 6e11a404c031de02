/** The playground for chat models: messages on one side, the likeliest reply on the other. */

import { element } from "../dom.js";
import { count } from "../wording.js";
import { createBench } from "../workbench/bench.js";
import { createEditor } from "./editor.js";

/** @import { Result } from "../../lib/families/chat/trace.js" */
/** @import { Request } from "./editor.js" */

const USAGE = `const reply = await model.generateRaw("Why is the sky blue?", (text) => console.log(text));`;
const RECORDED_TOKENS = 64;

/**
 * @param {any} state Text, messages, or an object that holds them.
 * @returns {Request}
 */
function requestOf(state) {
  const given = typeof state === "string" ? [{ role: "user", content: state }] : (state.messages ?? state);
  const messages = given.length > 1 && given.at(-1).role === "assistant" ? given.slice(0, -1) : given;
  return {
    messages: messages.map((/** @type {any} */ { role, content }) => ({ role, content })),
    maxTokens: state.max_tokens ?? RECORDED_TOKENS,
  };
}

/**
 * @param {string} text
 * @param {string} recorded
 */
export function matchOf(text, recorded) {
  if (text === recorded) return { agrees: true, text: "The same reply as PyTorch's, word for word." };
  const [ours, theirs] = [text.split(/\s+/), recorded.split(/\s+/)];
  const parting = theirs.findIndex((word, index) => word !== ours[index]);
  const shared = parting < 0 ? theirs.length : parting;
  const cause = "Rounded weights can swap two close tokens, and all that follows then differs.";
  return { agrees: false, text: `It leaves PyTorch's reply after ${count(shared, "word")}. ${cause}` };
}

/** @type {import("../workbench/bench.js").Task<Request, Result & {tokensPerSecond?: number | null}>} */
const CHATTING = {
  name: "chat",
  heading: "Reply",
  usage: () => USAGE,
  createEditor,
  recordings: (examples) =>
    examples.map(({ name, state_json, result }) => ({ name, request: requestOf(JSON.parse(state_json)), result })),
  keyOf: (request) => JSON.stringify(request),
  validate({ messages }) {
    if (!messages.at(-1)?.content.trim()) throw new Error("Write a message first.");
  },
  async compute(model, { messages, maxTokens }) {
    const { text, stop, promptTokens, tokens, tokensPerSecond } = await model.generate(messages, { maxTokens });
    const usage = { input_tokens: promptTokens, output_tokens: tokens };
    return { text, stop: stop === "length" ? "length" : "end", usage, tokensPerSecond };
  },
  reportOf(_request, { text, stop, usage, tokensPerSecond }, recorded) {
    const speed = tokensPerSecond ? ` at ${tokensPerSecond.toFixed(1)} a second` : "";
    const cut = element("p", { class: "hint" }, `Cut off after ${count(usage.output_tokens, "token")}.`);
    return {
      size: `${count(usage.input_tokens, "token")} read, ${usage.output_tokens} written${speed}`,
      body: [element("p", { class: "reply", dir: "auto" }, text), ...(stop === "length" ? [cut] : [])],
      match: recorded && matchOf(text, recorded.text),
    };
  },
};

/** @param {import("../model-host.js").ModelHost} host */
export const createView = (host) => createBench(host, CHATTING);
