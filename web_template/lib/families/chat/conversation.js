/** Checks a prompt and what its template is to read beside it, as exporter/families/chat/conversation.py does. */

import { plain, refusal } from "../arguments.js";

/** @import { Data, DataMap } from "../../python-json.js" */

/**
 * @typedef {object} Conversation It has maps for objects, as `toData` leaves them.
 * @property {DataMap[]} messages
 * @property {Data} tools
 * @property {Data} documents
 * @property {DataMap} variables
 * @property {string | null} today
 */

export const TEMPLATE_OPTIONS = ["tools", "documents", "templateVariables", "today"];
/** Stored answers would go stale if a template saw today's date. */
export const PINNED_DAY = "2025-01-01";

const REASONING_KEYS = ["reasoning_content", "thinking", "reasoning"];
const SET_BY_THE_PAGE = ["messages", "tools", "documents", "add_generation_prompt", "continue_final_message"];

/** @type {(value: unknown) => value is DataMap[]} */
const areObjects = (value) => Array.isArray(value) && value.every((item) => item instanceof Map);

/**
 * As transformers 5 hands it to a template: without its nulls, and with its reasoning under the usual names.
 * @param {unknown} given
 * @param {number} index
 * @returns {DataMap}
 */
function readMessage(given, index) {
  const message = new Map(given instanceof Map ? [...given].filter(([, value]) => value !== null) : []);
  const [role, content] = [message.get("role"), message.get("content")];
  const hasContent = typeof content === "string" || Array.isArray(content) || content instanceof Map;
  if (typeof role !== "string" || !(hasContent || (role === "assistant" && content === undefined))) {
    throw refusal(`The message at index ${index}`, given, "give it a role, and text as its content");
  }
  const [reasoning] = REASONING_KEYS.filter((key) => message.has(key)).map((key) => message.get(key));
  if (reasoning === undefined) return message;
  return new Map([["thinking", reasoning], ...message, ["reasoning_content", reasoning]]);
}

/**
 * @param {unknown} prompt
 * @param {(name: string) => Data} [option] Gives each of `TEMPLATE_OPTIONS`, or null.
 * @returns {Conversation}
 */
export function readConversation(prompt, option = () => null) {
  const messages = typeof prompt === "string" ? [new Map(Object.entries({ role: "user", content: prompt }))] : prompt;
  if (!Array.isArray(messages) || messages.length === 0) {
    throw refusal("The prompt", prompt, "pass text, or an array of {role, content}");
  }
  const [tools, documents, given, today] = TEMPLATE_OPTIONS.map((name) => option(name));
  for (const [name, listed] of Object.entries({ tools, documents })) {
    if (listed !== null && !areObjects(listed)) throw refusal(name, listed, "give an array with an object for each");
  }
  const variables = given ?? new Map();
  if (!(variables instanceof Map) || SET_BY_THE_PAGE.some((name) => variables.has(name))) {
    throw refusal("templateVariables", given, `give an object without ${SET_BY_THE_PAGE.join(", ")}`);
  }
  if (today !== null && !(typeof today === "string" && Number.isFinite(Date.parse(`${today}T00:00`)))) {
    throw refusal("today", today, `give a day such as "${PINNED_DAY}"`);
  }
  return { messages: messages.map(readMessage), tools, documents, variables, today };
}

/**
 * A case's state may say how long a reply it wants. It may also end with a reply, which is for the model to write.
 * @param {unknown} state
 * @returns {{conversation: Conversation, maxTokens: number | null}}
 */
export function readCase(state) {
  const given = state instanceof Map ? new Map(state) : new Map([["messages", state]]);
  given.set("templateVariables", given.get("chat_template_kwargs")).set("today", PINNED_DAY);
  const conversation = readConversation(given.get("messages"), (name) => given.get(name) ?? null);
  const { messages } = conversation;
  if (messages.length > 1 && messages.at(-1)?.get("role") === "assistant") messages.pop();
  return { conversation, maxTokens: plain(given.get("max_tokens") ?? null) };
}
