/** The decision family: Laya checkpoints, which answer typed questions about a state in one forward pass. */

import { dumps } from "../../python-json.js";
import { notFinite } from "../finite.js";
import { openTokenizer } from "../text/encoding.js";
import { flagged } from "../text/scripts.js";
import { applyThresholds, toDecision, toResult } from "./answers.js";
import { runSequences } from "./feeds.js";
import { readOptions } from "./options.js";
import { readQuestions } from "./questions.js";
import { mergeWindows, planWindows } from "./scan.js";
import { buildHead, buildSequence, readState } from "./sequence.js";

/** @import { Create } from "../../types.js" */
/** @import { Result } from "./answers.js" */
/** @import { Output } from "./feeds.js" */
/** @import { Meta } from "./meta.js" */
/** @import { DecisionModel } from "./model.js" */
/** @import { Head, State } from "./sequence.js" */

/** @typedef {{minConfidence?: number | Record<string, number> | Map<string, number> | null}} DecideOptions */
/** @typedef {DecideOptions & {window?: number | null, stride?: number | null}} ScanOptions Sizes are in tokens. */

/** @param {Output} output */
function hasFiniteLogits({ logits, actLogits }) {
  return logits.every(Number.isFinite) && actLogits.every(Number.isFinite);
}

/** @type {Create<DecisionModel>} */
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
    const whole = readState(state, encode);
    return { state: whole, questions, heads, sequences: heads.map((head) => buildSequence(head, whole, meta)) };
  }

  /**
   * @param {State[]} states
   * @param {Head[]} heads
   * @returns {Promise<Result[]>} One for each state.
   */
  async function answer(states, heads) {
    const sequences = states.flatMap((state) => heads.map((head) => buildSequence(head, state, meta)));
    const outputs = await runSequences(sequences, context);
    const broken = outputs.find((output) => !hasFiniteLogits(output));
    if (broken) throw notFinite(`question ${dumps(broken.sequence.head.question.id)}`);
    return states.map((state, i) => toResult(outputs.slice(i * heads.length, (i + 1) * heads.length), state, meta));
  }

  return {
    async probe(state, questions) {
      const outputs = await runSequences(readRequest(state, questions).sequences, context);
      return outputs.flatMap(({ logits }) => [...logits]);
    },

    /** Answers like `laya`'s `predict`. A state that does not fit is cut, and `usage` says so. */
    async decide(state, questions, options) {
      const { minConfidence } = readOptions(options, ["minConfidence"]);
      const request = readRequest(state, questions);
      const [result] = await answer([request.state], request.heads);
      return flagged(applyThresholds(result, request.questions, minConfidence), meta, state, questions);
    },

    /** Answers like `laya`'s `predict_long`, which reads all of a long state in overlapping windows. */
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
      return flagged(applyThresholds(result, request.questions, settings.minConfidence), meta, state, questions);
    },

    async sequences(state, questions) {
      const { sequences } = readRequest(state, questions);
      return Object.fromEntries(sequences.map(({ head, tokens }) => [head.question.id, tokenizer.decode(tokens)]));
    },

    /** `decide`, with the tokens and raw numbers behind each answer. The result is null when a logit is not finite. */
    async trace(state, questions, options) {
      const { minConfidence } = readOptions(options, ["minConfidence"]);
      const request = readRequest(state, questions);
      const outputs = await runSequences(request.sequences, context);
      const result = outputs.every(hasFiniteLogits)
        ? applyThresholds(toResult(outputs, request.state, meta), request.questions, minConfidence)
        : null;
      return {
        result: flagged(result, meta, state, questions),
        decisions: outputs.map((output) => toDecision(output, meta)),
      };
    },

    /** The tokens of each of `trace`'s decisions, without running the graph. */
    async tokenIds(state, questions, options) {
      readOptions(options, ["minConfidence"]);
      return readRequest(state, questions).sequences.map(({ tokens }) => tokens);
    },
  };
}
