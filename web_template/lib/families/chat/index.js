/** The chat family: Llama and Qwen2 models, which write a reply a token at a time. */

import { createTokenizer } from "../../tokenizer.js";
import { optionReader, plain } from "../arguments.js";
import { readSettings } from "./options.js";
import { Prompter, readMessages } from "./prompt.js";
import { Reader } from "./reader.js";
import { spreadOver, trace } from "./trace.js";
import { write } from "./writing.js";

/** @import { FamilyContext } from "../../types.js" */
/** @import { Meta } from "./types.js" */
/** @import { Writing } from "./writing.js" */
/** @import { Ask } from "../index.js" */

/** @type {Ask} */
export const ask = (model, state) =>
  model.generate(state instanceof Map ? state.get("messages") : state, { maxTokens: 32 });

const TRACED_REPLY_TOKENS = 64;

/**
 * A case's state may say how long a reply it wants. It may also end with a reply, which is for the model to write.
 * @param {unknown} state
 */
function readCase(state) {
  const given = state instanceof Map ? state : new Map([["messages", state]]);
  const messages = readMessages(given.get("messages"));
  if (messages.length > 1 && messages.at(-1)?.role === "assistant") messages.pop();
  return { messages, maxTokens: plain(given.get("max_tokens") ?? TRACED_REPLY_TOKENS) };
}

/** @param {FamilyContext} context */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const [library, definition, { Template }] = await Promise.all([
    context.importTokenizers(),
    context.readJson("tokenizer.json"),
    context.importLibrary("jinja"),
  ]);
  const tokenizer = createTokenizer(library, definition);
  const prompter = new Prompter(meta, tokenizer, new Template(meta.chat_template));
  const pinned = meta.pinned_template ? new Prompter(meta, tokenizer, new Template(meta.pinned_template)) : prompter;
  const writer = { meta, reader: new Reader(context), encode: tokenizer.encode, decode: tokenizer.decode };
  /** @type {Writing | undefined} The page sees to it that there is one at a time. */
  let writing;

  /**
   * With caches of its own, so that it costs a conversation nothing of what has been read.
   * @param {number[]} ids
   */
  async function readAside(ids) {
    const reader = new Reader(context);
    try {
      // A GPU has other kernels for a single token than for many.
      return [await reader.read(ids.slice(0, -1)), await reader.read(ids)];
    } finally {
      reader.forget();
    }
  }

  /** @param {unknown} state */
  function fitCase(state) {
    const { messages, maxTokens } = readCase(state);
    return { prompt: pinned.fit(messages), maxTokens };
  }

  return {
    /**
     * @param {unknown} prompt
     * @param {unknown} options
     */
    async generate(prompt, options) {
      writing = write(writer, prompter.fit(readMessages(prompt)), readSettings(options));
      return writing.next();
    },

    writeOn: async () => writing?.next(),

    /** @param {unknown} prompt */
    countTokens: async (prompt) => prompter.encode(readMessages(prompt)).length,

    /**
     * @param {unknown} state
     * @param {unknown} [_questions] Only the decision family has them.
     * @param {unknown} [options]
     */
    async trace(state, _questions, options) {
      const { prompt, maxTokens } = fitCase(state);
      return trace(writer, prompt, maxTokens, plain(optionReader(options, ["script"])("script")));
    },

    /** @param {unknown} state */
    tokenIds: async (state) => [fitCase(state).prompt.ids],

    /** @param {unknown} prompt */
    async probe(prompt) {
      const rows = await readAside(pinned.fit(readMessages(prompt)).ids);
      return rows.flatMap((logits) => [...spreadOver(logits)]);
    },

    /** @param {number} count */
    async warmUp(count) {
      await readAside(Array(count + 1).fill(0));
    },
  };
}
