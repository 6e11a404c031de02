/** The best span, as the pipeline of `transformers` 4 finds it. See exporter/families/extractor/spans.py. */

/** @typedef {{answer: string, score: number, start: number, end: number}} Answer */
/** @typedef {{probabilities: number[], offsets: number[]}} Edge */

/**
 * @typedef {object} Rules
 * @property {boolean} allowNoAnswer By default it is true. Only a model that was trained for that gives none.
 * @property {number} maxAnswerTokens By default 15.
 */

const CANDIDATES_IN_A_WINDOW = 12;

/**
 * @param {Edge[]} edges
 * @param {number} skipped The options that come before the tokens.
 * @param {number} maxTokens
 */
function candidatesIn([start, end], skipped, maxTokens) {
  const [starts, ends] = [start, end].map(({ probabilities }) => probabilities.slice(skipped));
  /** @type {Omit<Answer, "answer">[]} */
  const best = [];
  for (const [first, share] of starts.entries()) {
    for (let last = first; last < Math.min(first + maxTokens, ends.length); last++) {
      const score = share * ends[last];
      const place = best.findLastIndex((other) => other.score >= score) + 1;
      if (place === CANDIDATES_IN_A_WINDOW) continue;
      best.splice(place, 0, { score, start: start.offsets[first], end: end.offsets[last] });
      best.splice(CANDIDATES_IN_A_WINDOW);
    }
  }
  return best;
}

/**
 * Spans with the same text add up, whatever their case, and the first one found stands for them.
 * @param {Edge[][]} windows Each has a start and an end.
 * @param {(start: number, end: number) => string} textBetween
 * @param {boolean} hasNull Whether an edge's first option is that of no answer.
 * @param {Rules} rules
 * @returns {Answer}
 */
export function bestAnswer(windows, textBetween, hasNull, { allowNoAnswer, maxAnswerTokens }) {
  /** @type {Map<string, Answer>} */
  const answers = new Map();
  for (const { score, start, end } of windows.flatMap((edges) =>
    candidatesIn(edges, Number(hasNull), maxAnswerTokens),
  )) {
    const answer = textBetween(start, end);
    const known = answers.get(answer.toLowerCase()) ?? { answer, score: 0, start, end };
    answers.set(answer.toLowerCase(), { ...known, score: known.score + score });
  }
  const nulls = windows.map(([start, end]) =>
    hasNull && allowNoAnswer ? start.probabilities[0] * end.probabilities[0] : 0,
  );
  const none = { answer: "", score: nulls.reduce((least, score) => Math.min(least, score)), start: 0, end: 0 };
  return [...answers.values(), none].reduce((best, other) => (other.score > best.score ? other : best));
}
