/** The embedder family: models that turn a text into one vector, pooled and normalized by the graph. */

import { VECTOR } from "../../worker/probe.js";
import { readList, refusal } from "../arguments.js";
import { requireFinite } from "../finite.js";
import { layOut, textReader, usageOf } from "../text/encoding.js";
import { runTexts, warmUp } from "../text/feeds.js";
import { readPrompt, tidied } from "../text/prompts.js";
import { flagged } from "../text/scripts.js";

/** @import { Create } from "../../types.js" */
/** @import { Encoded, Usage } from "../text/encoding.js" */
/** @import { TextMeta } from "../text/meta.js" */
/** @import { EmbedderModel } from "./model.js" */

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

/** @type {Create<EmbedderModel>} */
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

  /** @param {Encoded[]} texts */
  const forward = (texts) => runTexts(texts, "sentence_embedding", context);

  /**
   * @param {string[]} inputs
   * @param {unknown} options
   */
  async function embedAll(inputs, options) {
    const texts = encodeAll(inputs, options);
    const vectors = requireFinite(await forward(texts));
    return vectors.map((embedding, i) => flagged({ embedding, usage: usageOf([texts[i]]) }, meta, inputs[i]));
  }

  return {
    probe: async (text) => (await forward(encodeAll([readText(text)])))[0],

    warmUp: warmUp("sentence_embedding", context),

    embed: async (text, options) => (await embedAll([readText(text)], options))[0],

    embedMany: async (texts, options) => embedAll(readList(texts, "embed", readText), options),

    /** `embed`, with the tokens. The result is null when the vector is not finite. */
    async trace(text, _questions, options) {
      const texts = encodeAll([readText(text)], options);
      const [[{ tokens }], [vector]] = [texts, await forward(texts)];
      return {
        result: vector.every(Number.isFinite)
          ? flagged({ embedding: vector, usage: usageOf(texts) }, meta, text)
          : null,
        decisions: [{ name: "embedding", tokens, logits: [], probabilities: [], extras: {}, vector }],
      };
    },

    /** The tokens of `trace`'s one decision, without running the graph. */
    tokenIds: async (text, _questions, options) => encodeAll([readText(text)], options).map(({ tokens }) => tokens),
  };
}
