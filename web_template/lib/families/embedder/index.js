/** The embedder family: models that turn a text into one vector, pooled and normalized by the graph. */

import { VECTOR } from "../../worker/probe.js";
import { readList, refusal } from "../arguments.js";
import { requireFinite } from "../finite.js";
import { layOut, textReader, usageOf } from "../text/encoding.js";
import { runTexts } from "../text/feeds.js";
import { readPrompt, tidied } from "../text/prompts.js";

/** @import { Decision, FamilyContext } from "../../types.js" */
/** @import { Encoded, Usage } from "../text/encoding.js" */
/** @import { TextMeta } from "../text/meta.js" */

/**
 * @typedef {object} OwnMeta
 * @property {number} dimensions
 * @property {boolean} normalize
 * @property {"cosine" | "dot" | "euclidean" | "manhattan"} [similarity] How the checkpoint compares two vectors.
 * @property {Record<string, string>} prompts By name, what to put before a text.
 * @property {string | null} default_prompt
 */

/** @typedef {TextMeta & OwnMeta} Meta */
/** @typedef {import("../text/prompts.js").PromptOptions} EmbedOptions */
/** @typedef {{embedding: number[], usage: Usage}} Embedding */

export const probeRule = () => VECTOR;

/**
 * @param {unknown} text
 * @param {string} [subject]
 */
function readText(text, subject = "The text") {
  if (typeof text === "string") return text;
  throw refusal(subject, text, "give a string, or pass a list of them to embedMany()");
}

/** @param {FamilyContext} context */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const encode = await textReader(context);

  /**
   * @param {string[]} texts
   * @param {unknown} [options]
   */
  function encodeAll(texts, options) {
    const prompt = readPrompt(options, meta);
    return texts.map((text) => layOut([encode(tidied(prompt.text + text, meta))], meta, prompt));
  }

  /**
   * @param {string[]} texts
   * @param {unknown} [options]
   */
  async function forward(texts, options) {
    const encoded = encodeAll(texts, options);
    return { encoded, vectors: await runTexts(encoded, "sentence_embedding", context) };
  }

  /**
   * @param {{encoded: Encoded[], vectors: number[][]}} output
   * @returns {Embedding[]}
   */
  function toResults({ encoded, vectors }) {
    return requireFinite(vectors).map((embedding, i) => ({ embedding, usage: usageOf([encoded[i]]) }));
  }

  return {
    /** @param {unknown} text */
    probe: async (text) => (await forward([readText(text)])).vectors[0],

    /**
     * @param {unknown} text
     * @param {EmbedOptions} [options]
     */
    embed: async (text, options) => toResults(await forward([readText(text)], options))[0],

    /**
     * @param {unknown} texts
     * @param {EmbedOptions} [options]
     */
    embedMany: async (texts, options) => toResults(await forward(readList(texts, "embed", readText), options)),

    /**
     * `embed`, with the tokens. The result is null when the vector is not finite.
     * @param {unknown} text
     * @param {unknown} [_questions] Only models that decide have them.
     * @param {EmbedOptions} [options]
     * @returns {Promise<{result: Embedding | null, decisions: Decision[]}>}
     */
    async trace(text, _questions, options) {
      const output = await forward([readText(text)], options);
      const [[{ tokens }], [vector]] = [output.encoded, output.vectors];
      return {
        result: vector.every(Number.isFinite) ? toResults(output)[0] : null,
        decisions: [{ name: "embedding", tokens, logits: [], probabilities: [], extras: {}, vector }],
      };
    },

    /**
     * The tokens of `trace`'s one decision, without running the graph.
     * @param {unknown} text
     * @param {unknown} [_questions]
     * @param {EmbedOptions} [options]
     */
    tokenIds: async (text, _questions, options) => encodeAll([readText(text)], options).map(({ tokens }) => tokens),
  };
}
