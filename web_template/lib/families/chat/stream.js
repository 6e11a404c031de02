/** The page's side of a reply. Each step is a call of its own, so other models get their turn and a signal is heard. */

/** @import { GenerateOptions, Generation } from "./types.js" */
/** @import { Written } from "./decode-loop.js" */

/** @typedef {() => Promise<IteratorResult<string | null, Written>>} Step */

/**
 * @param {Step} begin
 * @param {Step} writeOn
 * @param {Pick<GenerateOptions, "onToken" | "signal">} listeners
 * @returns {Promise<Generation>}
 */
export async function streamReply(begin, writeOn, { onToken, signal }) {
  signal?.throwIfAborted();
  const startedAt = performance.now();
  let firstTokenAt = 0;
  let shown = 0;
  for (let pending = begin(); ; ) {
    const step = await pending;
    const now = performance.now();
    signal?.throwIfAborted();
    if (step.value !== null) firstTokenAt ||= now;
    if (step.done) {
      const { text, tokens } = step.value;
      if (text.length > shown) onToken?.(text.slice(shown));
      const tokensPerSecond = tokens > 1 ? (1000 * (tokens - 1)) / (now - firstTokenAt) : null;
      return { ...step.value, firstTokenMs: firstTokenAt - startedAt, tokensPerSecond };
    }
    // Asked for first, so that the model works while the page draws. If `onToken` throws, nobody awaits it.
    pending = writeOn();
    pending.catch(() => {});
    shown += step.value?.length ?? 0;
    if (step.value) onToken?.(step.value);
  }
}
