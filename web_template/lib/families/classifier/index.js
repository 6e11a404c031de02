/** The classifier family: `transformers` sequence classifiers, of which those trained on entailment also decide. */

import { TabshipError } from "../../errors.js";
import { dumps } from "../../python-json.js";
import { LOGITS, VALUES } from "../../worker/probe.js";
import { readList, refusal } from "../arguments.js";
import { applyThresholds } from "../decision/answers.js";
import { readOptions } from "../decision/options.js";
import { readQuestions } from "../decision/questions.js";
import { readState } from "../decision/sequence.js";
import { notFinite, requireFinite } from "../finite.js";
import { layOut, textReader } from "../text/encoding.js";
import { runTexts, warmUp } from "../text/feeds.js";
import { readPrompt, tidied } from "../text/prompts.js";
import { flagged } from "../text/scripts.js";
import * as entailment from "./entailment.js";
import { toClassification, toDecisions } from "./labels.js";
import { readPassages, toRanking } from "./ranking.js";

/** @import { Create } from "../../types.js" */
/** @import { Encoded } from "../text/encoding.js" */
/** @import { Meta } from "./labels.js" */
/** @import { ClassifierModel } from "./model.js" */

const LABELS_QUOTED = 8;

/** @param {Meta} meta */
export const probeRule = ({ problem, labels }) => (problem === "regression" || labels.length === 1 ? VALUES : LOGITS);

/**
 * @param {unknown} input
 * @param {string} [subject]
 * @returns {string[]} One text, or the two of a pair.
 */
function readInput(input, subject) {
  if (typeof input === "string") return [input];
  if (Array.isArray(input) && input.length === 2 && input.every((text) => typeof text === "string")) return input;
  const many = subject ? "" : ", or pass a list of those to classifyMany()";
  throw refusal(subject ?? "The text", input, `give a string or a pair [text, pair]${many}`);
}

/** @param {Meta} meta */
function requireNli({ nli, labels }) {
  if (nli) return nli;
  const listed = labels.slice(0, LABELS_QUOTED).join(", ") + (labels.length > LABELS_QUOTED ? ", …" : "");
  throw new TabshipError(
    "input",
    `Only a classifier with entailment and contradiction labels answers questions. This one's are ${listed}; ` +
      "call classify().",
  );
}

/** @param {entailment.Judged} judged */
const isSound = ({ rows }) => rows.flat().every(Number.isFinite);

/** @param {unknown} questions */
const hasQuestions = (questions) => readQuestions(questions ?? {}).length > 0;

/**
 * @param {unknown} state
 * @returns {state is [unknown, unknown[]]}
 */
const hasPassages = (state) => Array.isArray(state) && state.length === 2 && Array.isArray(state[1]);

/** @type {Create<ClassifierModel>} */
export async function create(context) {
  /** @type {Meta} */
  const meta = context.meta;
  const encode = await textReader(context);

  /** @param {string} text */
  const encodeText = (text) => encode(tidied(text, meta));

  /**
   * @param {string[][]} inputs
   * @param {unknown} [options]
   */
  function encodeAll(inputs, options) {
    const prompt = readPrompt(options, meta);
    return inputs.map(([first, ...second]) => layOut([prompt.text + first, ...second].map(encodeText), meta, prompt));
  }

  /** @param {Encoded[]} texts */
  const forward = (texts) => runTexts(texts, "logits", context);

  /**
   * @param {string[][]} inputs
   * @param {unknown} options
   */
  async function classifyAll(inputs, options) {
    const texts = encodeAll(inputs, options);
    const rows = requireFinite(await forward(texts));
    return rows.map((logits, i) => flagged(toClassification(texts[i], logits, meta), meta, inputs[i]));
  }

  /**
   * The result is null when a logit is not finite.
   * @param {unknown} query
   * @param {unknown} passages
   * @param {unknown} options
   */
  async function rank(query, passages, options) {
    const pairs = encodeAll(readPassages(query, passages, meta), options);
    const rows = await forward(pairs);
    const result = rows.flat().every(Number.isFinite) ? toRanking(pairs, rows, meta) : null;
    const decisions = pairs.map(({ tokens }, i) => ({
      name: `passage ${i + 1}`,
      tokens,
      logits: rows[i],
      probabilities: [],
      extras: {},
    }));
    return { result: flagged(result, meta, query, passages), decisions };
  }

  /**
   * @param {unknown} state
   * @param {unknown} definitions
   * @param {unknown} options
   */
  function readRequest(state, definitions, options) {
    const nli = requireNli(meta);
    const { minConfidence } = readOptions(options, ["minConfidence"]);
    const questions = readQuestions(definitions);
    const prompt = readPrompt(null, meta);
    const premise = readState(state, (text) => encodeText(prompt.text + text)).tokens;
    const how = { keepsSecond: meta.whole_hypothesis };
    const pairs = questions.map((question) =>
      entailment.hypothesesOf(question).map((hypothesis) => layOut([premise, encodeText(hypothesis)], meta, how)),
    );
    return { nli, minConfidence, questions, pairs };
  }

  /**
   * The result is null when a logit is not finite.
   * @param {unknown} state
   * @param {unknown} definitions
   * @param {unknown} options
   */
  async function ask(state, definitions, options) {
    const { nli, minConfidence, questions, pairs } = readRequest(state, definitions, options);
    const rows = await forward(pairs.flat());
    const all = questions.map((question, i) => ({ question, pairs: pairs[i], rows: rows.splice(0, pairs[i].length) }));
    const result = all.every(isSound) ? applyThresholds(entailment.toResult(all, nli), questions, minConfidence) : null;
    return { all, result: flagged(result, meta, state, questions.map(entailment.hypothesesOf)) };
  }

  return {
    probe: async (input) => (await forward(encodeAll([readInput(input)])))[0],

    warmUp: warmUp("logits", context),

    async classify(input, options) {
      if (typeof options === "string") {
        throw new TabshipError("input", "A pair of texts is one argument; call classify([text, pair]).");
      }
      return (await classifyAll([readInput(input)], options))[0];
    },

    classifyMany: async (inputs, options) => classifyAll(readList(inputs, "classify", readInput), options),

    async rankingOf(query, passages, options) {
      const { result } = await rank(query, passages, options);
      if (result) return result;
      throw notFinite("a passage");
    },

    async decide(state, questions, options) {
      const { all, result } = await ask(state, questions, options);
      if (result) return result;
      throw notFinite(`question ${dumps(all.find((judged) => !isSound(judged))?.question.id ?? null)}`);
    },

    /** `decide`, `rank` or `classify`, as the input has it, with the tokens and raw numbers behind the result. */
    async trace(state, questions, options) {
      if (hasQuestions(questions)) {
        const { all, result } = await ask(state, questions, options);
        return { result, decisions: all.map((judged) => entailment.toDecision(judged, requireNli(meta))) };
      }
      if (hasPassages(state)) return rank(state[0], state[1], options);
      const texts = encodeAll([readInput(state)], options);
      const rows = await forward(texts);
      const result = rows[0].every(Number.isFinite) ? toClassification(texts[0], rows[0], meta) : null;
      return { result: flagged(result, meta, state), decisions: toDecisions(texts[0], rows[0], meta) };
    },

    /** The tokens of each of `trace`'s decisions, without running the graph. */
    async tokenIds(state, questions, options) {
      if (hasQuestions(questions)) return readRequest(state, questions, options).pairs.map(entailment.tokensOf);
      if (hasPassages(state))
        return encodeAll(readPassages(state[0], state[1], meta), options).map(({ tokens }) => tokens);
      const anyLogits = meta.labels.map(() => 0);
      return toDecisions(encodeAll([readInput(state)], options)[0], anyLogits, meta).map(({ tokens }) => tokens);
    },
  };
}
