/** The chat family: Llama and Qwen2 models, which write a reply a token at a time. */

import { createTokenizer } from "../../tokenizer.js";
import { optionReader, plain } from "../arguments.js";
import { readCase, readConversation, TEMPLATE_OPTIONS } from "./conversation.js";
import { write } from "./decode-loop.js";
import { OPTIONS, readSettings } from "./options.js";
import { Prompter } from "./prompt.js";
import { Reader } from "./reader.js";
import { spreadOver, trace } from "./trace.js";

/** @import { FamilyContext } from "../../types.js" */
/** @import { Meta } from "./types.js" */
/** @import { Writing } from "./decode-loop.js" */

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
  const prompter = new Prompter(meta, tokenizer, Template);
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
    const { conversation, maxTokens } = readCase(state);
    return { prompt: prompter.fit(conversation), maxTokens };
  }

  return {
    /**
     * @param {unknown} prompt
     * @param {unknown} options
     */
    async generate(prompt, options) {
      const conversation = readConversation(prompt, optionReader(options, OPTIONS));
      writing = write(writer, prompter.fit(conversation), readSettings(options, meta.generation));
      return writing.next();
    },

    writeOn: async () => writing?.next(),

    /**
     * @param {unknown} prompt
     * @param {unknown} options
     */
    async countTokens(prompt, options) {
      return prompter.encode(readConversation(prompt, optionReader(options, TEMPLATE_OPTIONS))).length;
    },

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
      const rows = await readAside(fitCase(prompt).prompt.ids);
      return rows.flatMap((logits) => [...spreadOver(logits)]);
    },

    /** @param {number} count */
    async warmUp(count) {
      await readAside(Array(count + 1).fill(0));
    },
  };
}
