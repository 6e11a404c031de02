/**
 * Makes an engine of a Transformers.js pipeline, for `WebAgent`, the chat app's `Conversation` or the decision agent.
 *
 *     const engine = transformersEngine(await pipeline("text-generation", "HuggingFaceTB/SmolLM2-135M-Instruct"));
 */

import { InterruptableStoppingCriteria, TextStreamer } from "@huggingface/transformers";

/** @import { TextGenerationPipeline } from "@huggingface/transformers" */
/** @import { Engine } from "../web_template/lib/react/types.js" */

/**
 * It ignores `schema` and `topP`, as an engine may.
 * @param {TextGenerationPipeline} generator
 * @returns {Engine}
 */
export function transformersEngine(generator) {
  /** @type {Engine["generateRaw"]} */
  async function generate(prompt, onToken, options = {}) {
    const { signal, onEnd, maxTokens = 256, temperature = 0, repetitionPenalty = 1 } = options;
    signal?.throwIfAborted();
    const stopper = new InterruptableStoppingCriteria();
    const stop = () => stopper.interrupt();
    let [text, tokens] = ["", 0];
    const streamer = new TextStreamer(generator.tokenizer, {
      skip_prompt: true,
      skip_special_tokens: true,
      token_callback_function: () => tokens++,
      callback_function(piece) {
        if (signal?.aborted) return;
        text += piece;
        onToken(piece);
      },
    });
    signal?.addEventListener("abort", stop);
    try {
      await generator(typeof prompt === "string" ? [{ role: "user", content: prompt }] : prompt, {
        max_new_tokens: maxTokens,
        repetition_penalty: repetitionPenalty,
        ...(temperature > 0 ? { do_sample: true, temperature } : { do_sample: false }),
        streamer,
        stopping_criteria: [stopper],
      });
    } finally {
      signal?.removeEventListener("abort", stop);
    }
    signal?.throwIfAborted();
    onEnd?.(tokens >= maxTokens ? "length" : "end");
    return text;
  }

  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  return {
    // Calls take turns, so that a stopped one has let go of the model before the next begins.
    generateRaw(...call) {
      const result = queue.then(() => generate(...call));
      queue = result.catch(() => {});
      return result;
    },
  };
}
