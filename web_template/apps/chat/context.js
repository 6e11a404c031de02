/** Fits a conversation into the model's context, by leaving out its oldest exchanges. */

import { TabshipError } from "../../lib/errors.js";

/** @import { Engine, Message } from "../../lib/react/types.js" */

/** @typedef {Engine & {countTokens?: (prompt: Message[]) => number | Promise<number>}} CountingEngine */

const DEFAULT_CONTEXT_TOKENS = 2048;
// Any trimming makes the engine read the whole conversation again, so it frees room for several turns at once.
const SHARE_KEPT = 0.6;
const LEAST_ANSWER_TOKENS = 16;
// For an engine that cannot count. English has about four bytes to a token, so this errs on the safe side.
const BYTES_PER_TOKEN = 3;
const TOKENS_PER_MESSAGE = 6;

/** @param {Message[]} messages */
function estimate(messages) {
  const bytes = new Blob(messages.map(({ content }) => content)).size;
  return Math.ceil(bytes / BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE * (messages.length + 1);
}

/**
 * @param {CountingEngine} engine
 * @param {{system: string, exchanges: Message[][], questions: string[]}} conversation Of the `questions`, the first
 *   that leaves room for the answer is asked, or else the last.
 * @param {{contextTokens?: number, maxTokens: number}} limits
 * @returns {Promise<{prompt: Message[], question: string, dropped: number, maxTokens: number}>} `dropped` counts exchanges.
 */
export async function fitContext(engine, { system, exchanges, questions }, limits) {
  const { contextTokens = DEFAULT_CONTEXT_TOKENS, maxTokens } = limits;
  let question = questions[0];
  /** @type {(dropped: number) => Message[]} */
  const promptWithout = (dropped) => [
    ...(system.trim() ? [{ role: /** @type {const} */ ("system"), content: system }] : []),
    ...exchanges.slice(dropped).flat(),
    { role: "user", content: question },
  ];
  /** @param {number} dropped */
  const count = async (dropped) => engine.countTokens?.(promptWithout(dropped)) ?? estimate(promptWithout(dropped));

  const room = contextTokens - Math.min(maxTokens, Math.floor(contextTokens / 2));
  for (const shorter of questions.slice(1)) {
    if ((await count(exchanges.length)) <= room) break;
    question = shorter;
  }
  let dropped = 0;
  let tokens = await count(dropped);
  if (tokens > room) while (dropped < exchanges.length && tokens > room * SHARE_KEPT) tokens = await count(++dropped);
  if (tokens + Math.min(maxTokens, LEAST_ANSWER_TOKENS) > contextTokens) {
    const sizes = `take ${tokens.toLocaleString("en")} tokens, of the ${contextTokens.toLocaleString("en")} that fit`;
    throw new TabshipError("input", `The system prompt and this message ${sizes} with the answer. Shorten either.`);
  }
  return { prompt: promptWithout(dropped), question, dropped, maxTokens: Math.min(maxTokens, contextTokens - tokens) };
}
