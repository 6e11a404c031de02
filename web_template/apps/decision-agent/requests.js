/** Parts a goal into its requests, and finds the words of a note or a message in it. */

const VERBS =
  "save|send|tell|note|convert|check|find|look|message|text|email|delete|give|let|write|work out|calculate|multiply|divide";
const NEXT_REQUEST = new RegExp(
  String.raw`(?<=[?!;])\s+|(?<=\p{Ll}{3}\.|\d\.)\s+(?!\d)|,? (?:and )?(?:then|after that) |,? and (?=(?:also|what|how|${VERBS})\b)`,
  "iu",
);
// Inside a note, a full stop or an "and then" may be the note's own.
const PLAINLY_NEXT = new RegExp(
  String.raw`,? (?:and|(?:and )?(?:then|also|after that),?) (?=(?:${VERBS}|remember)\b)`,
  "iu",
);

export const QUOTED = /["“]([^"”]+)["”]|(?<![\p{L}\d])['‘](.+?)['’](?![\p{L}\d])/gu;
const WHO = String.raw`[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:[Tt]he|[Mm]y|[Oo]ur) \p{L}+(?: (?:team|desk|office|manager|group|club))?|\p{Lu}\p{L}+(?: \p{Lu}\p{L}+)?`;
const ADDRESSING = "[Tt]o|[Tt]ell|[Mm]essage|[Tt]ext|[Ee]mail|[Ll]et|[Rr]emind|[Nn]otify|[Ss]end|[Aa]sk";
export const RECIPIENT = new RegExp(String.raw`\b(?:${ADDRESSING}) (?=(${WHO}))`, "gu");
const OPENINGS = [
  /\b(?:remember|(?:note|write|jot) down|(?:a note|remind me)(?= to))(?: that| to|:)? /gi,
  new RegExp(String.raw`\b(?!to)(?:${ADDRESSING}) (?:${WHO})(?: know)?(?: that| to say| saying| to|:)? `, "gu"),
  /(?::|\b(?:that|saying|to say)) /gi,
];

/** @param {string} goal */
export const splitRequests = (goal) => goal.split(NEXT_REQUEST);

/**
 * A clause runs to the end of the goal, with its punctuation. Where another request seems to follow, it is offered
 * both with and without that.
 * @param {string} goal
 */
export function clausesOf(goal) {
  const quotes = [...goal.matchAll(QUOTED)];
  const isQuoted = (/** @type {number} */ at) =>
    quotes.some(({ 0: quote, index }) => index < at && at < index + quote.length);
  const isPolite = /^(?:can|could|would|will) you\b/i.test(goal);
  const text = goal.replace(/, (?:please|thanks)[.?!]*$/i, "").replace(isPolite ? /\?$/ : /$/, "");
  const starts = OPENINGS.flatMap((opening) =>
    Array.from(text.matchAll(opening), ({ 0: words, index }) => index + words.length),
  )
    .filter((start) => !isQuoted(start))
    .sort((a, b) => a - b);
  // A "that" further on in the same clause opens nothing new.
  const first = starts.filter((start, at) => at === 0 || PLAINLY_NEXT.test(text.slice(starts[at - 1], start)));
  const clauses = first.flatMap((start) => {
    const rest = text.slice(start);
    const next = rest.search(PLAINLY_NEXT);
    return next > 0 && !isQuoted(start + next) ? [rest.slice(0, next), rest] : [rest];
  });
  const inside = (/** @type {RegExpExecArray} */ [, double, single]) => double ?? single;
  if (clauses.length === 0) return quotes.map(inside);
  return clauses.map((clause) => {
    const whole = quotes.find(([quote]) => [quote, `${quote}.`].includes(clause));
    return whole ? inside(whole) : clause;
  });
}
