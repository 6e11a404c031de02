/**
 * Makes an engine of a WebLLM model, for `WebAgent`, the chat app's `Conversation` or the decision agent.
 *
 *     const engine = webllmEngine(await CreateMLCEngine("SmolLM2-360M-Instruct-q4f32_1-MLC"));
 */

/** @import { MLCEngineInterface } from "@mlc-ai/web-llm" */
/** @import { Engine } from "../web_template/lib/react/types.js" */

/**
 * @param {MLCEngineInterface} model In the page or in a worker.
 * @returns {Engine}
 */
export const webllmEngine = (model) => ({
  async generateRaw(prompt, onToken, options = {}) {
    const { signal, onEnd, schema, maxTokens = 256, temperature, topP, repetitionPenalty } = options;
    signal?.throwIfAborted();
    const chunks = await model.chat.completions.create({
      messages: typeof prompt === "string" ? [{ role: "user", content: prompt }] : prompt,
      stream: true,
      max_tokens: maxTokens,
      temperature,
      top_p: topP,
      repetition_penalty: repetitionPenalty,
      response_format: schema && { type: "json_object", schema: JSON.stringify(schema) },
    });
    let [text, isCut] = ["", false];
    for await (const { choices } of chunks) {
      const piece = choices[0]?.delta.content;
      isCut ||= choices[0]?.finish_reason === "length";
      // Not from a listener: an interruption stops whichever call is running, and this one may still be waiting.
      if (signal?.aborted) model.interruptGenerate();
      else if (piece) {
        text += piece;
        onToken(piece);
      }
    }
    signal?.throwIfAborted();
    onEnd?.(isCut ? "length" : "end");
    return text;
  },
});
