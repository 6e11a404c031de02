/** The playground for chat models: messages on one side, the likeliest reply on the other. */

import { PINNED_DAY } from "../../lib/families/chat/conversation.js";
import { dumps, parseJson } from "../../lib/python-json.js";
import { element } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { hintLine } from "../../ui/widgets/layout.js";
import { createRequestView } from "../workbench/request-view.js";
import { createEditor, shown } from "./editor.js";

/** @import { Result } from "../../lib/families/chat/trace.js" */
/** @import { Request } from "./editor.js" */

const USAGE = `const reply = await model.generateRaw("Why is the sky blue?", (text) => console.log(text));`;
const RECORDED_TOKENS = 64;

/**
 * @param {string} json Of text, messages, or an object that holds them.
 * @param {Result | null} recorded
 * @returns {Request}
 */
function requestOf(json, recorded) {
  // Inner objects stay maps, since a template prints their keys in order.
  const state = parseJson(json);
  const given = state instanceof Map ? state : new Map([["messages", state]]);
  const prompt = given.get("messages");
  const messages = typeof prompt === "string" ? [{ role: "user", content: prompt }] : prompt.map(Object.fromEntries);
  if (messages.length > 1 && messages.at(-1).role === "assistant") messages.pop();
  const [tools, documents, templateVariables] = ["tools", "documents", "chat_template_kwargs"].map(
    (key) => given.get(key) ?? undefined,
  );
  // The checkpoint's own settings may have cut it sooner.
  const usual = recorded?.stop === "length" ? recorded.usage.output_tokens : RECORDED_TOKENS;
  return { messages, maxTokens: Number(given.get("max_tokens") ?? usual), tools, documents, templateVariables };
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

/** @type {import("../workbench/request-view.js").Task<Request, Result & {tokensPerSecond?: number | null}>} */
const CHATTING = {
  name: "chat",
  heading: "Reply",
  usage: () => USAGE,
  createEditor,
  recordings: (examples) =>
    examples.map(({ name, state_json, result }) => ({ name, request: requestOf(state_json, result), result })),
  keyOf: ({ messages, maxTokens, tools, documents, templateVariables }) =>
    dumps([messages, maxTokens, tools, documents, templateVariables]),
  validate({ messages }) {
    if (!shown(messages.at(-1)?.content).trim()) throw new Error("Write a message first.");
  },
  async compute(model, { messages, ...options }) {
    const { text, stop, promptTokens, tokens, tokensPerSecond } = await model.generate(messages, {
      // The day on which PyTorch gave the replies that this one is set beside.
      today: PINNED_DAY,
      ...options,
      temperature: 0,
    });
    const usage = { input_tokens: promptTokens, output_tokens: tokens };
    return { text, stop: stop === "length" ? "length" : "end", usage, tokensPerSecond };
  },
  reportOf(_request, { text, stop, usage, tokensPerSecond }, recorded) {
    const speed = tokensPerSecond ? ` at ${tokensPerSecond.toFixed(1)} a second` : "";
    const cut = hintLine(`Cut off after ${count(usage.output_tokens, "token")}.`);
    return {
      size: `${count(usage.input_tokens, "token")} read, ${usage.output_tokens} written${speed}`,
      body: [element("p", { class: "reply", dir: "auto" }, text), ...(stop === "length" ? [cut] : [])],
      match: recorded && matchOf(text, recorded.text),
    };
  },
};

/** @param {import("../../ui/model-host.js").ModelHost} host */
export const createView = (host) => createRequestView(host, CHATTING);
