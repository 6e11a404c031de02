/** The decision family: Laya checkpoints, which answer typed questions about a state in one forward pass. */

import { dumps } from "../../python-json.js";
import { notFinite } from "../finite.js";
import { openTokenizer } from "../text/encoding.js";
import { applyThresholds, toDecision, toResult } from "./answers.js";
import { runSequences } from "./feeds.js";
import { readOptions } from "./options.js";
import { readQuestions } from "./questions.js";
import { mergeWindows, planWindows } from "./scan.js";
import { buildHead, buildSequence, readState } from "./sequence.js";

/** @import { Decision, FamilyContext } from "../../types.js" */
/** @import { Result } from "./answers.js" */
/** @import { Output } from "./feeds.js" */
/** @import { Meta } from "./meta.js" */
/** @import { Head, State } from "./sequence.js" */

/** @typedef {{minConfidence?: number | Record<string, number> | Map<string, number> | null}} DecideOptions */
/** @typedef {DecideOptions & {window?: number | null, stride?: number | null}} ScanOptions Sizes are in tokens. */

/** @param {Output} output */
function hasFiniteLogits({ logits, actLogits }) {
  return logits.every(Number.isFinite) && actLogits.every(Number.isFinite);
}

/** @param {FamilyContext} context */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const tokenizer = await openTokenizer(context);

  /**
   * A MASK marks an option, so the caller's text must not be able to spell one.
   * @param {string} text
   */
  const unmasked = (text) => text.replaceAll(meta.special_tokens.mask_text, " ");
  /** @param {string} text A state is read whole, since `usage` counts its tokens. */
  const encode = (text) => tokenizer.encode(unmasked(text));
  /** @param {string} text */
  const encodeStart = (text) => tokenizer.excerpt(unmasked(text), Math.max(meta.max_len, meta.head_max_len)).tokens;

  /**
   * @param {unknown} state
   * @param {unknown} definitions
   */
  function readRequest(state, definitions) {
    const questions = readQuestions(definitions);
    const heads = questions.map((question) => buildHead(question, encodeStart, meta));
    return { state: readState(state, encode), questions, heads };
  }

  /**
   * @param {State[]} states
   * @param {Head[]} heads
   */
  const sequencesOf = (states, heads) =>
    states.flatMap((state) => heads.map((head) => buildSequence(head, state, meta)));

  /**
   * @param {State[]} states
   * @param {Head[]} heads
   */
  const forward = (states, heads) => runSequences(sequencesOf(states, heads), context);

  /**
   * @param {State[]} states
   * @param {Head[]} heads
   * @returns {Promise<Result[]>} One for each state.
   */
  async function answer(states, heads) {
    const outputs = await forward(states, heads);
    const broken = outputs.find((output) => !hasFiniteLogits(output));
    if (broken) throw notFinite(`question ${dumps(broken.sequence.head.question.id)}`);
    return states.map((state, i) => toResult(outputs.slice(i * heads.length, (i + 1) * heads.length), state, meta));
  }

  return {
    /**
     * @param {unknown} state
     * @param {unknown} questions
     */
    async probe(state, questions) {
      const request = readRequest(state, questions);
      return (await forward([request.state], request.heads)).flatMap(({ logits }) => [...logits]);
    },

    /**
     * Answers like `laya`'s `predict`. A state that does not fit is cut, and `usage` says so.
     * @param {unknown} state Text, or anything that JSON can express.
     * @param {unknown} questions An object or Map from id to definition.
     * @param {DecideOptions} [options]
     * @returns {Promise<Result>}
     */
    async decide(state, questions, options) {
      const { minConfidence } = readOptions(options, ["minConfidence"]);
      const request = readRequest(state, questions);
      const [result] = await answer([request.state], request.heads);
      return applyThresholds(result, request.questions, minConfidence);
    },

    /**
     * Answers like `laya`'s `predict_long`, which reads all of a long state in overlapping windows.
     * @param {unknown} state
     * @param {unknown} questions
     * @param {ScanOptions} [options]
     * @returns {Promise<Result>}
     */
    async decideLong(state, questions, options) {
      const settings = readOptions(options, ["window", "stride", "minConfidence"]);
      const request = readRequest(state, questions);
      const { tokens } = request.state;
      const spans = planWindows(tokens.length, request.heads, settings, meta);
      // Python passes each window through text, which can change the tokens at its edges.
      const windows = spans?.map(({ start, end }) => readState(tokenizer.decode(tokens.slice(start, end)), encode));
      const results = await answer(windows ?? [request.state], request.heads);
      const result = spans
        ? mergeWindows(results, spans, request.questions)
        : { ...results[0], usage: { ...results[0].usage, windows: 1 } };
      return applyThresholds(result, request.questions, settings.minConfidence);
    },

    /**
     * @param {unknown} state
     * @param {unknown} questions
     */
    async sequences(state, questions) {
      const request = readRequest(state, questions);
      const textOf = (/** @type {Head} */ head) => tokenizer.decode(buildSequence(head, request.state, meta).tokens);
      return Object.fromEntries(request.heads.map((head) => [head.question.id, textOf(head)]));
    },

    /**
     * `decide`, with the tokens and raw numbers behind each answer. The result is null when a logit is not finite.
     * @param {unknown} state
     * @param {unknown} questions
     * @param {DecideOptions} [options]
     * @returns {Promise<{result: Result | null, decisions: Decision[]}>}
     */
    async trace(state, questions, options) {
      const { minConfidence } = readOptions(options, ["minConfidence"]);
      const request = readRequest(state, questions);
      const outputs = await forward([request.state], request.heads);
      const result = outputs.every(hasFiniteLogits)
        ? applyThresholds(toResult(outputs, request.state, meta), request.questions, minConfidence)
        : null;
      return { result, decisions: outputs.map((output) => toDecision(output, meta)) };
    },

    /**
     * The tokens of each of `trace`'s decisions, without running the graph.
     * @param {unknown} state
     * @param {unknown} questions
     * @param {DecideOptions} [options]
     */
    async tokenIds(state, questions, options) {
      readOptions(options, ["minConfidence"]);
      const request = readRequest(state, questions);
      return sequencesOf([request.state], request.heads).map(({ tokens }) => tokens);
    },
  };
}
