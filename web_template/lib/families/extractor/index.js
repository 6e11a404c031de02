/** The extractor family: `transformers` models for extractive question answering. */

import { optionReader, plain, refusal } from "../arguments.js";
import { softmax } from "../decision/probability.js";
import { notFinite } from "../finite.js";
import { stripped } from "../text/prompts.js";
import { createTokenTask } from "../text/token-task.js";
import { inUnits, readWholeText, unitsOf } from "../text/windows.js";
import { bestAnswer } from "./spans.js";

/** @import { Create } from "../../types.js" */
/** @import { Read } from "../text/token-task.js" */
/** @import { ExtractorModel } from "./model.js" */
/** @import { Rules } from "./spans.js" */

/** @param {unknown} input */
function readPair(input) {
  return ["The question", "The context"].map((subject, i) => {
    const text = readWholeText(Array.isArray(input) ? input[i] : null, subject);
    if (stripped(text) === "") throw refusal(subject, text, "give some text");
    return text;
  });
}

/** @type {(options: unknown) => Rules} */
function readRules(options) {
  const option = optionReader(options, ["allowNoAnswer", "maxAnswerTokens"]);
  const [allowNoAnswer, maxAnswerTokens] = [option("allowNoAnswer") ?? true, plain(option("maxAnswerTokens") ?? 15)];
  if (typeof allowNoAnswer !== "boolean") throw refusal("allowNoAnswer", allowNoAnswer, "give true or false");
  if (Number.isInteger(maxAnswerTokens) && maxAnswerTokens > 0) return { allowNoAnswer, maxAnswerTokens };
  throw refusal("maxAnswerTokens", maxAnswerTokens, "give a whole number from 1");
}

/** @type {Create<ExtractorModel>} */
export async function create(context) {
  /** @type {boolean} */
  const hasNull = context.meta.has_null;
  const task = await createTokenTask(context, readPair);

  /** @param {Read} read */
  function decisionsOf({ windows }) {
    return windows.map(({ tokens, located, logits, at }, window) => {
      const rows = [...(hasNull ? [logits[0]] : []), ...logits.slice(at, at + located.length)];
      const starts = new Map(located.toReversed().map(({ word, start }) => [word, start]));
      const ends = new Map(located.map(({ word, end }) => [word, end]));
      return Object.entries({ start: starts, end: ends }).map(([edge, ofWord], column) => ({
        name: `${edge}${window > 0 ? ` in window ${window + 1}` : ""}`,
        tokens: column === 0 ? tokens : [],
        logits: rows.map((row) => row[column]),
        probabilities: softmax(rows.map((row) => row[column])),
        extras: {},
        offsets: located.map(({ word }) => /** @type {number} */ (ofWord.get(word))),
      }));
    });
  }

  /** @type {(read: Read, rules: Rules) => import("./spans.js").Answer & Pick<Read, "usage">} */
  function resultOf(read, rules) {
    const [text, units] = [read.texts[1], unitsOf(read.texts[1])];
    const best = bestAnswer(decisionsOf(read), (start, end) => text.slice(units[start], units[end]), hasNull, rules);
    return { ...best, usage: read.usage };
  }

  return {
    ...task.methods,

    async answer(question, text, options) {
      const rules = readRules(options);
      const read = await task.read([question, text]);
      if (!read.isFinite) throw notFinite("this question");
      return inUnits(resultOf(read, rules), unitsOf(read.texts[1]));
    },

    /** `answer` for `[question, context]`, with offsets in code points. The result is null if a logit is not finite. */
    async trace(pair, _questions, options) {
      optionReader(options, []);
      const read = await task.read(pair);
      return { result: read.isFinite ? resultOf(read, readRules(null)) : null, decisions: decisionsOf(read).flat() };
    },

    /** The tokens of each of `trace`'s decisions, without running the graph. */
    async tokenIds(pair, _questions, options) {
      optionReader(options, []);
      return task.windowsOf(pair).flatMap(({ tokens }) => [tokens, []]);
    },
  };
}
