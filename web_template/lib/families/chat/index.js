/** The chat family: Llama and Qwen2 models, which write a reply a token at a time. */

import { optionReader, plain } from "../arguments.js";
import { openTokenizer } from "../text/encoding.js";
import { readCase, readConversation, TEMPLATE_OPTIONS } from "./conversation.js";
import { write } from "./decode-loop.js";
import { OPTIONS, readSettings } from "./options.js";
import { Prompter } from "./prompt.js";
import { Reader } from "./reader.js";
import { spreadOver, trace } from "./trace.js";

/** @import { Create } from "../../types.js" */
/** @import { ChatModel } from "./model.js" */
/** @import { Meta } from "./types.js" */
/** @import { Writing } from "./decode-loop.js" */

/** @type {Create<Omit<ChatModel, "generate">>} */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const [tokenizer, { Template }] = await Promise.all([openTokenizer(context), context.importLibrary("jinja")]);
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
    async generate(prompt, options) {
      const conversation = readConversation(prompt, optionReader(options, OPTIONS));
      writing = write(writer, prompter.fit(conversation), readSettings(options, meta.generation));
      return writing.next();
    },

    writeOn: async () => writing?.next(),

    async countTokens(prompt, options) {
      return prompter.encode(readConversation(prompt, optionReader(options, TEMPLATE_OPTIONS))).length;
    },

    async trace(state, _questions, options) {
      const { prompt, maxTokens } = fitCase(state);
      return trace(writer, prompt, maxTokens, plain(optionReader(options, ["script"])("script")));
    },

    async tokenIds(state, _questions, options) {
      optionReader(options, []);
      return [fitCase(state).prompt.ids];
    },

    async probe(prompt) {
      const rows = await readAside(fitCase(prompt).prompt.ids);
      return rows.flatMap((logits) => [...spreadOver(logits)]);
    },

    async warmUp(count) {
      await readAside(Array(Number(count) + 1).fill(0));
    },
  };
}
