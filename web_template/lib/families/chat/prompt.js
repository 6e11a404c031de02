/** From a prompt to the tokens that the model reads, as exporter/families/chat/conversation.py does it. */

import { TabshipError } from "../../errors.js";
import { escapePattern } from "../../tokenizer/unicode.js";
import { refusal } from "../arguments.js";
import { PINNED_DAY } from "./conversation.js";
import { render } from "./template/render.js";

/** @import { Template } from "../../../vendor/jinja.js" */
/** @import { Tokenizer } from "../../tokenizer.js" */
/** @import { Conversation } from "./conversation.js" */
/** @import { Meta } from "./types.js" */

const ROLES = ["system", "developer", "user", "assistant", "tool"];
const WORD_JOINER = "\u2060";
// Far above any vocabulary's average, so that a prompt which cannot fit is refused without being tokenized.
const MAX_CHARACTERS_PER_TOKEN = 64;

/**
 * @param {unknown} value
 * @returns {number}
 */
function charactersIn(value) {
  if (value instanceof Map) return charactersIn([...value.values()]);
  if (Array.isArray(value)) return value.reduce((total, item) => total + charactersIn(item), 0);
  return typeof value === "string" ? value.length : 0;
}

/**
 * @template Item
 * @param {Item[]} some
 * @param {Item[]} others
 */
export function sharedLength(some, others) {
  const parting = some.findIndex((id, position) => id !== others[position]);
  return parting < 0 ? some.length : parting;
}

export class Prompter {
  #meta;
  #tokenizer;
  #Template;
  #special;
  /** @type {Map<string, Template>} */
  #parsed = new Map();

  /**
   * @param {Meta} meta
   * @param {Tokenizer} tokenizer
   * @param {typeof Template} templateClass
   */
  constructor(meta, tokenizer, templateClass) {
    this.#meta = meta;
    this.#tokenizer = tokenizer;
    this.#Template = templateClass;
    this.#special = new RegExp(`(?=${meta.special_tokens.map(escapePattern).join("|") || "(?!)"}).`, "gsu");
  }

  /** @param {Conversation} conversation */
  encode(conversation) {
    const { max_seq_len: room, opening_ids: opening = [], closing_ids: closing = [] } = this.#meta;
    const { messages, tools, documents, variables } = conversation;
    const contents = messages.map((message) => [...message].flatMap(([key, value]) => (key === "role" ? [] : [value])));
    const characters = charactersIn([contents, tools, documents, variables]);
    if (characters > MAX_CHARACTERS_PER_TOKEN * room) throw this.#tooLong(`${characters} characters`);
    return [...opening, ...this.#tokenizer.encode(this.#render(conversation)), ...closing];
  }

  /**
   * @param {Conversation} conversation
   * @returns {{ids: number[], lasting: number}} The first `lasting` ids do not depend on the last message's content.
   */
  fit(conversation) {
    const ids = this.encode(conversation);
    if (ids.length >= this.#meta.max_seq_len) throw this.#tooLong(`${ids.length} tokens`);
    if (ids.length === 0) throw new TabshipError("input", "The prompt is empty. Give the model something to read.");
    const { messages } = conversation;
    const last = new Map(messages.at(-1));
    // A template that takes a list of parts need not take text.
    if (typeof last.get("content") !== "string") return { ids, lasting: 0 };
    const other = this.encode({ ...conversation, messages: messages.with(-1, last.set("content", WORD_JOINER)) });
    return { ids, lasting: sharedLength(ids, other) };
  }

  /**
   * An invisible character breaks each special token in a message, which could otherwise end its turn.
   * @type {(value: unknown) => unknown}
   */
  #defused = (value) => {
    if (value instanceof Map)
      return new Map(Array.from(value, (pair) => [this.#defused(pair[0]), this.#defused(pair[1])]));
    if (Array.isArray(value)) return value.map(this.#defused);
    return typeof value === "string" ? value.replace(this.#special, `$&${WORD_JOINER}`) : value;
  };

  /** @param {Conversation} conversation */
  #sourceFor({ tools, variables, today }) {
    const { chat_template: live, pinned_template: pinned, named_templates: named } = this.#meta;
    const sources = new Map(Object.entries({ default: (today === PINNED_DAY && pinned) || live, ...named }));
    const name = variables.get("chat_template") || (tools !== null && sources.has("tool_use") ? "tool_use" : "default");
    const source = sources.get(String(name));
    if (source === undefined) throw refusal("chat_template", name, `this model has ${[...sources.keys()].join(", ")}`);
    return source;
  }

  /** @param {Conversation} conversation */
  #render(conversation) {
    const { messages, tools, documents, variables, today } = conversation;
    const source = this.#sourceFor(conversation);
    for (const [index, message] of messages.entries()) {
      const role = String(message.get("role"));
      // Many a template passes over a role that it does not know, and the model never reads that message.
      if (ROLES.includes(role) || source.includes(`'${role}'`) || source.includes(`"${role}"`)) continue;
      throw refusal(`The message at index ${index}`, message, `give it one of these roles: ${ROLES.join(", ")}`);
    }
    const given = Object.entries({ messages, tools, documents, add_generation_prompt: true });
    const scope = new Map([
      ...Object.entries(this.#meta.template_variables),
      ...variables,
      ...given.map(([name, value]) => /** @type {const} */ ([name, this.#defused(value)])),
    ]);
    try {
      // Jinja reads every kind of line break as one.
      const template = this.#parsed.get(source) ?? new this.#Template(source.replace(/\r\n?/g, "\n"));
      this.#parsed.set(source, template);
      return render(template, scope, today === null ? new Date() : new Date(`${today}T00:00`));
    } catch (error) {
      throw new TabshipError("input", `The model's chat template refuses these messages (${Object(error).message}).`);
    }
  }

  /** @param {string} size */
  #tooLong(size) {
    const room = `this model has room for ${this.#meta.max_seq_len} tokens, its reply included`;
    return new TabshipError("input", `The prompt is too long: ${size}, and ${room}. Shorten it.`);
  }
}
