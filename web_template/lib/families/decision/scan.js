/** Covers a state that is too long for one pass with windows, and merges their results. */

import { TabshipError } from "../../errors.js";
import { dumps } from "../../python-json.js";
import { argmax, sum } from "./probability.js";

/** @import { Result, Usage } from "./answers.js" */
/** @import { Meta } from "./meta.js" */
/** @import { Options } from "./options.js" */
/** @import { Question } from "./questions.js" */
/** @import { Head } from "./sequence.js" */

/** @typedef {{start: number, end: number}} Span */

const MIN_DEFAULT_WINDOW_TOKENS = 64;
const WINDOW_MARGIN_TOKENS = 8;
const SUMMED = /** @type {const} */ (["input_tokens", "state_tokens", "state_tokens_dropped", "truncated"]);

/**
 * @param {number} stateTokens
 * @param {Head[]} heads
 * @param {Options} options
 * @param {Meta} meta
 * @returns {Span[] | null} Null when one pass reads the whole state.
 */
export function planWindows(stateTokens, heads, { window, stride }, meta) {
  const full = heads.find((head) => head.room === 0);
  if (full) {
    throw new TabshipError(
      "input",
      `Question ${dumps(full.question.id)} takes up all of this model's ${meta.max_len} tokens, so none of the state ` +
        "would be read; give it fewer or shorter options.",
    );
  }
  const wanted = window ?? Math.max(MIN_DEFAULT_WINDOW_TOKENS, meta.max_len - meta.head_max_len - WINDOW_MARGIN_TOKENS);
  const room = heads.length > 0 ? Math.min(...heads.map((head) => head.room)) : wanted;
  const size = Math.min(wanted, room);
  if (stride !== null && stride > wanted) {
    throw new TabshipError(
      "input",
      `A stride of ${stride} tokens would skip part of the state, because a window holds ${size}; use ${size} or less.`,
    );
  }
  // A stride that suited the window until the questions narrowed it is not the caller's mistake.
  const step = stride !== null && stride <= size ? stride : Math.max(1, Math.floor(size / 2));
  if (stateTokens <= (window === null ? room : size)) return null;

  const spans = [];
  for (let start = 0; ; start += step) {
    spans.push({ start, end: Math.min(start + size, stateTokens) });
    if (start + size >= stateTokens) return spans;
  }
}

/**
 * Follows Python in summing `truncated` to a count, and in keeping only the last window's `truncated_questions`.
 * @param {Usage[]} usages
 * @returns {Usage}
 */
function mergeUsage(usages) {
  const merged = { ...usages[usages.length - 1], windows: usages.length };
  for (const key of SUMMED) {
    if (key in merged) merged[key] = sum(usages.map((usage) => Number(usage[key])));
  }
  return merged;
}

/**
 * A statement holds if any window supports it, so a noul takes its strongest evidence. The other types take the
 * window that is most sure.
 * @param {Result[]} results One for each span.
 * @param {Span[]} spans
 * @param {Question[]} questions
 * @returns {Result}
 */
export function mergeWindows(results, spans, questions) {
  const answers = questions.map(({ id }) => {
    const candidates = results.map((result) => result.answers[id]);
    const index = argmax(candidates.map((answer) => answer.noul ?? answer.answer_confidence));
    const window = { index, token_start: spans[index].start, token_end: spans[index].end, count: spans.length };
    return [id, { ...candidates[index], window }];
  });
  const usage = mergeUsage(results.map((result) => result.usage));
  return { model: results[0].model, answers: Object.fromEntries(answers), usage };
}
