/** Cuts a text into sentences, and groups them into passages. Every span is a pair of offsets into the text as given. */

import { TabshipError } from "../../lib/errors.js";

/** @typedef {{start: number, end: number}} Span */
/** @typedef {{sentences: number, overlap: number}} Chunking Both count sentences. */

/** @type {Readonly<Chunking>} */
export const DEFAULT_CHUNKING = Object.freeze({ sentences: 2, overlap: 0 });

/** A log or a table can run on with no full stop, and an embedder would read only its beginning. */
const LONGEST_SENTENCE = 500;

/** Blank lines, list items, table rows and headings end a sentence. Any other line break is only wrapping. */
const BLOCK_BREAK =
  /\n[^\S\n]*\n|\n(?=[^\S\n]{0,8}(?:[-*+•|]|#{1,6}|\d{1,3}[.)])\s)|\n(?<=^#{1,6} .{1,200}\r?\n|^={3,}\r?\n|^-{3,}\r?\n)/gm;

const HEADING = /^ {0,3}#{1,6} .*|^\S.{0,200}\r?\n(?:={3,}|-{3,})[^\S\n]*$/gm;

/** Unicode's rules spare decimals and a stop before lower case, but break after each of these. */
const ABBREVIATION =
  /(?:^|[\s(.])(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|Mt|Capt|Lt|Sgt|Gen|Rev|Hon|vs|cf|e\.g|i\.e|approx|[Ff]ig)\.$/u;
const BEFORE_A_NUMBER = /\b(?:No|Nos|Vol|Art|Sec|pp?|ca?|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec)\.$/;
const LIST_NUMBER = /^\d{1,3}\.$/;

const segmenter = new Intl.Segmenter("en", { granularity: "sentence" });

/** Unicode's rules look no further than this, and segmenting a long string is slow in some engines. */
const WINDOW = 2 * LONGEST_SENTENCE;

/**
 * @param {string} sentence
 * @param {string} rest
 */
function runsOn(sentence, rest) {
  const text = sentence.trim();
  return ABBREVIATION.test(text) || LIST_NUMBER.test(text) || (BEFORE_A_NUMBER.test(text) && /^\d/.test(rest));
}

/** @param {string} text Starts with a sentence, whose length is returned. */
function firstSentence(text) {
  for (const { index, segment } of segmenter.segment(text)) {
    const end = index + segment.length;
    if (text.slice(0, end).trimEnd().length > LONGEST_SENTENCE) break;
    if (end === text.length || !runsOn(text.slice(0, end), text.slice(end))) return end;
  }
  const space = text.lastIndexOf(" ", LONGEST_SENTENCE);
  if (space > 0) return space;
  return text.slice(0, LONGEST_SENTENCE).isWellFormed() ? LONGEST_SENTENCE : LONGEST_SENTENCE - 1;
}

/**
 * @param {string} text
 * @returns {Span[]}
 */
export function splitSentences(text) {
  const flat = text.replace(/[^\S ]|\u0085/g, " ");
  const spans = [];
  let start = 0;
  for (const blockEnd of [...Array.from(text.matchAll(BLOCK_BREAK), ({ index }) => index), text.length]) {
    for (;;) {
      while (start < blockEnd && flat[start] === " ") start++;
      if (start >= blockEnd) break;
      const ahead = flat.slice(start, Math.min(blockEnd, start + WINDOW));
      const end = start + ahead.slice(0, firstSentence(ahead)).trimEnd().length;
      spans.push({ start, end });
      start = end;
    }
  }
  return spans;
}

/** @param {string} text */
export const tidy = (text) => text.replace(/\s{2,}|[^\S ]/g, " ").trim();

/** @param {Chunking} chunking */
export function requireChunking({ sentences, overlap }) {
  if (!(Number.isInteger(sentences) && Number.isInteger(overlap) && overlap >= 0 && overlap < sentences)) {
    throw new TabshipError(
      "input",
      `Passages of ${sentences} sentences cannot overlap by ${overlap}. Give whole numbers, with a smaller overlap.`,
    );
  }
}

/**
 * @param {string} text
 * @param {Chunking} [chunking]
 * @returns {(Span & {text: string})[]} Each `text` has its white space tidied, so line endings change nothing.
 */
export function splitPassages(text, { sentences, overlap } = DEFAULT_CHUNKING) {
  requireChunking({ sentences, overlap });
  const passages = [];
  for (const { start: opening, spans } of sectionsOf(text)) {
    for (let first = 0; first < spans.length; first += sentences - overlap) {
      const last = Math.min(first + sentences, spans.length) - 1;
      const [start, end] = [first === 0 ? opening : spans[first].start, spans[last].end];
      passages.push({ start, end, text: tidy(text.slice(start, end)) });
      if (last === spans.length - 1) break;
    }
  }
  return passages;
}

/**
 * A Markdown heading starts a section, and goes with its first passage without counting as a sentence.
 * @param {string} text
 */
function sectionsOf(text) {
  const headings = Array.from(text.matchAll(HEADING), ({ 0: line, index }) => ({
    start: index,
    end: index + line.length,
  }));
  /** @type {{start: number, end: number, spans: Span[]}[]} */
  const sections = [];
  let at = 0;
  for (const span of splitSentences(text)) {
    while (at < headings.length && headings[at].end <= span.start) at++;
    const [last, isHeading] = [sections.at(-1), at < headings.length && headings[at].start <= span.start];
    // A file of nothing but comments is not one long heading.
    const isFull = last && (last.spans.length > 0 || span.end - last.start > LONGEST_SENTENCE);
    if (!last || (isHeading && isFull)) sections.push({ ...span, spans: [] });
    const section = sections[sections.length - 1];
    if (isHeading) section.end = span.end;
    else section.spans.push(span);
  }
  return sections.map(({ start, end, spans }) => ({ start, spans: spans.length > 0 ? spans : [{ start, end }] }));
}
