/** Buckets group questions by type and number of options. Temperatures and thresholds are set for each. */

import { QUESTION_TYPES } from "./questions.js";

/** @import { Question } from "./questions.js" */

const MOST_OPTIONS = Object.entries({ 2: 2, "3-5": 5, "6-10": 10, "11+": Infinity });

export const BUCKETS = Object.freeze(QUESTION_TYPES.flatMap((type) => MOST_OPTIONS.map(([size]) => `${type}:${size}`)));

/** @param {Question} question */
export function bucketOf({ type, options }) {
  return `${type}:${MOST_OPTIONS.find(([, most]) => options.length <= most)?.[0]}`;
}
