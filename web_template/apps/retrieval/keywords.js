/** Okapi BM25, for the words and codes that an embedding blurs. */

const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

/** Scripts written without spaces give a term for each character. */
const TERM =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+/gu;

/** @param {string} text */
const termsOf = (text) => text.normalize("NFKC").toLowerCase().match(TERM) ?? [];

export class KeywordIndex {
  /** @type {Map<string, {rows: number[], counts: number[]}>} By term, the rows that have it, and how often. */
  #postings = new Map();
  #lengths;
  #meanLength;

  /** @param {string[]} texts */
  constructor(texts) {
    this.#lengths = texts.map((text, row) => {
      const terms = termsOf(text);
      for (const term of terms) {
        let posting = this.#postings.get(term);
        if (!posting) {
          posting = { rows: [], counts: [] };
          this.#postings.set(term, posting);
        }
        const last = posting.rows.length - 1;
        if (last >= 0 && posting.rows[last] === row) posting.counts[last]++;
        else {
          posting.rows.push(row);
          posting.counts.push(1);
        }
      }
      return terms.length;
    });
    this.#meanLength = this.#lengths.reduce((total, length) => total + length, 0) / texts.length;
  }

  /**
   * The query's score against each text, in their order.
   * @param {string} query
   */
  scores(query) {
    const scores = new Float64Array(this.#lengths.length);
    for (const term of new Set(termsOf(query))) {
      const { rows = [], counts = [] } = this.#postings.get(term) ?? {};
      const rarity = Math.log(1 + (scores.length - rows.length + 0.5) / (rows.length + 0.5));
      for (let at = 0; at < rows.length; at++) {
        const row = rows[at];
        const count = counts[at];
        const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * this.#lengths[row]) / this.#meanLength);
        scores[row] += (rarity * count * (SATURATION + 1)) / (count + damping);
      }
    }
    return scores;
  }
}
