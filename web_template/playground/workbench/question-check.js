/** Refuses a set of questions before any download. */

import { readQuestions } from "../../lib/families/decision/questions.js";

/** @param {unknown} questions */
export function checkQuestions(questions) {
  const read = readQuestions(questions);
  if (read.length === 0) throw new Error("Add a question first.");
  // The model takes a blank option, as laya does, and may well pick it.
  const blank = read.find(({ outcomes }) => outcomes.some((outcome) => String(outcome).trim() === ""));
  if (blank) throw new Error(`Question "${blank.id}" has a blank option. Write it, or remove it.`);
}
