/** From a prompt to the tokens that the model reads, as exporter/families/chat/conversation.py does it. */

import { TabshipError } from "../../errors.js";
import { escapePattern } from "../../tokenizer/unicode.js";
import { refusal } from "../arguments.js";

/** @import { Template } from "../../../vendor/jinja.js" */
/** @import { Tokenizer } from "../../tokenizer.js" */
/** @import { Message, Meta } from "./types.js" */

const ROLES = ["system", "user", "assistant", "tool"];
const WORD_JOINER = "\u2060";
// Far above any vocabulary's average, so that a prompt which cannot fit is refused without being tokenized.
const MAX_CHARACTERS_PER_TOKEN = 64;

/**
 * @param {unknown} prompt As `toData` leaves it, with maps for objects.
 * @returns {Message[]}
 */
export function readMessages(prompt) {
  if (typeof prompt === "string") return [{ role: "user", content: prompt }];
  if (!Array.isArray(prompt) || prompt.length === 0) {
    throw refusal("The prompt", prompt, "pass text, or an array of {role, content}");
  }
  return prompt.map((message, index) => {
    const [role, content] = message instanceof Map ? [message.get("role"), message.get("content")] : [];
    if (ROLES.includes(role) && typeof content === "string") return { role, content };
    throw refusal(
      `The message at index ${index}`,
      message,
      `give text as its content, and a role: ${ROLES.join(", ")}`,
    );
  });
}

/**
 * @param {number[]} some
 * @param {number[]} others
 */
export function sharedLength(some, others) {
  const parting = some.findIndex((id, position) => id !== others[position]);
  return parting < 0 ? some.length : parting;
}

export class Prompter {
  #meta;
  #tokenizer;
  #template;
  #special;

  /**
   * @param {Meta} meta
   * @param {Tokenizer} tokenizer
   * @param {Template} template
   */
  constructor(meta, tokenizer, template) {
    this.#meta = meta;
    this.#tokenizer = tokenizer;
    this.#template = template;
    this.#special = new RegExp(`(?=${meta.special_tokens.map(escapePattern).join("|") || "(?!)"}).`, "gsu");
  }

  /** @param {Message[]} messages */
  encode(messages) {
    const characters = messages.reduce((total, { content }) => total + content.length, 0);
    if (characters > MAX_CHARACTERS_PER_TOKEN * this.#meta.max_seq_len) throw this.#tooLong(`${characters} characters`);
    return this.#tokenizer.encode(this.#render(messages));
  }

  /**
   * @param {Message[]} messages
   * @returns {{ids: number[], lasting: number}} The first `lasting` ids do not depend on the last message's content.
   */
  fit(messages) {
    const ids = this.encode(messages);
    if (ids.length >= this.#meta.max_seq_len) throw this.#tooLong(`${ids.length} tokens`);
    if (ids.length === 0) throw new TabshipError("input", "The prompt is empty. Give the model something to read.");
    const other = this.encode(messages.with(-1, { role: messages[messages.length - 1].role, content: WORD_JOINER }));
    return { ids, lasting: sharedLength(ids, other) };
  }

  /** @param {Message[]} messages */
  #render(messages) {
    // An invisible character breaks each special token in a message, which could otherwise end its turn.
    const defused = messages.map(({ role, content }) => ({
      role,
      content: content.replace(this.#special, `$&${WORD_JOINER}`),
    }));
    const given = { messages: defused, tools: null, documents: null, add_generation_prompt: true };
    try {
      return this.#template.render({ ...this.#meta.template_variables, ...given });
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
