/** Typed questions, answered by an NLI model: the state is the premise, and each option makes a hypothesis. */

import { fieldsOfType } from "../decision/answers.js";
import { round4, softmax } from "../decision/probability.js";
import { usageOf } from "../text/encoding.js";

/** @import { Decision } from "../../types.js" */
/** @import { Result } from "../decision/answers.js" */
/** @import { Question } from "../decision/questions.js" */
/** @import { Encoded } from "../text/encoding.js" */
/** @import { Nli } from "./labels.js" */

/**
 * What the model made of one question.
 * @typedef {object} Judged
 * @property {Question} question
 * @property {Encoded[]} pairs One for each hypothesis.
 * @property {number[][]} rows The logits of each pair.
 */

const SLOT = "{}";

/**
 * A yes/no question's instructions are its hypothesis. Otherwise each option fills their slot, or follows them.
 * @param {Question} question
 */
export function hypothesesOf({ type, instructions, options, outcomes }) {
  if (type === "noul") return [instructions];
  const around = instructions.includes(SLOT) ? instructions.split(SLOT) : [`${instructions} `, ""];
  return (type === "score" ? outcomes.map(String) : options).map((option) => around.join(option));
}

/** @param {Encoded[]} pairs */
export const tokensOf = (pairs) => pairs.flatMap((pair) => pair.tokens);

/**
 * @param {Judged} judged
 * @param {Nli} nli
 * @returns {Decision}
 */
export function toDecision({ question, pairs, rows }, { entailment, contradiction }) {
  const logits =
    question.type === "noul" ? [rows[0][contradiction], rows[0][entailment]] : rows.map((row) => row[entailment]);
  return { name: question.id, tokens: tokensOf(pairs), logits, probabilities: softmax(logits), extras: {} };
}

/**
 * Has laya's keys, but for `action`, which comes from a head that an NLI model lacks.
 * @param {Judged[]} all
 * @param {Nli} nli
 * @returns {Result}
 */
export function toResult(all, nli) {
  const answers = all.map((judged) => {
    const { question } = judged;
    const p = toDecision(judged, nli).probabilities;
    return [
      question.id,
      { type: question.type, ...fieldsOfType(question, p), answer_confidence: round4(Math.max(...p)) },
    ];
  });
  const cut = all.filter(({ pairs }) => usageOf(pairs).truncated).map(({ question }) => question.id);
  return {
    model: "entailment",
    answers: Object.fromEntries(answers),
    usage: { ...usageOf(all.flatMap(({ pairs }) => pairs)), output_tokens: 0, truncated_questions: cut },
  };
}
