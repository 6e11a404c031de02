/** Puts a case to a chat model as a visitor's code would. It runs in the site's page, so it imports nothing. */

const TRACED_REPLY_TOKENS = 64;
const PINNED_DAY = "2025-01-01";
const OPTION_NAMES = { tools: "tools", documents: "documents", chat_template_kwargs: "templateVariables" };

/**
 * @param {any} model
 * @param {string | unknown[] | Map<string, any>} state
 * @param {unknown} _questions
 * @param {unknown} _options
 * @returns {Promise<object | null>} As `trace` gives its `result`, or null if the two cannot be compared.
 */
export async function publicResult(model, state, _questions, _options) {
  // The library of a version 1 site may have none of the template's options. Its `trace` then reads none of those keys.
  const takesTemplateOptions = "tokenIds" in model;
  if (model.meta.pinned_template && !takesTemplateOptions) return null;

  const given = state instanceof Map ? state : new Map([["messages", state]]);
  const messages = given.get("messages");
  const endsWithReply = Array.isArray(messages) && messages.length > 1 && messages.at(-1).get("role") === "assistant";
  const prompt = endsWithReply ? messages.slice(0, -1) : messages;
  const keys = Object.entries(OPTION_NAMES).map(([key, option]) => [option, given.get(key)]);
  const forTemplate = takesTemplateOptions ? { ...Object.fromEntries(keys), today: PINNED_DAY } : {};

  // Where the checkpoint's own length is the case's, `generate` is left to find it.
  const { max_new_tokens: ownLength, max_length: ownTotal } = model.meta.generation ?? {};
  const own = ownLength ?? (ownTotal && ownTotal - (await model.countTokens(prompt, forTemplate)));
  const usual = typeof own === "number" && own <= TRACED_REPLY_TOKENS ? undefined : TRACED_REPLY_TOKENS;
  let streamed = "";
  const { text, stop, promptTokens, tokens } = await model.generate(prompt, {
    ...forTemplate,
    temperature: 0,
    maxTokens: given.get("max_tokens") ?? usual,
    onToken: (/** @type {string} */ piece) => {
      streamed += piece;
    },
  });
  if (streamed !== text) throw new Error("The pieces that generate() streamed do not add up to its text.");
  return { text, stop, usage: { input_tokens: promptTokens, output_tokens: tokens } };
}
