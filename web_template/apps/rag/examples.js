/** The examples of a site: which can be recorded, and some made from the documents where their owner wrote none. */

import { splitSentences, tidy } from "../retrieval/passages.js";
import { basesOf } from "./corpus.js";
import { Library } from "./library.js";

/** @import { Corpus, Example } from "./corpus.js" */
/** @import { Document } from "./search.js" */

/** A recording holds the vector of each passage that was searched, and every visitor downloads it. */
const MOST_RECORDED_PASSAGES = 1000;
export const MOST_EXAMPLES = 24;

const EXCERPT_CHARACTERS = 2000;

/**
 * @param {Example} example
 * @param {Library} library
 */
export const isRecordable = (example, library) => library.passages(example).length <= MOST_RECORDED_PASSAGES;

/**
 * The corpus's own, with a claim that can be recorded in first place and at least one question.
 * @param {Corpus} corpus
 * @returns {Example[]}
 */
export function examplesFor(corpus) {
  const library = new Library(corpus);
  const claims = corpus.examples.filter(({ claim }) => claim);
  const questions = corpus.examples.filter(({ question }) => question);
  const first = claims.find((example) => isRecordable(example, library));
  return [
    ...(first ? [first] : claimsFrom(library)),
    ...claims.filter((example) => example !== first),
    ...(questions.length > 0 ? questions : questionsFrom(corpus)),
  ];
}

/**
 * @param {Library} library
 * @returns {Example[]}
 */
function claimsFrom(library) {
  const { documents } = library.corpus;
  const [{ id, text }] = documents;
  const scope = isRecordable({ title: "", docId: id }, library) ? { docId: id } : { text: excerptOf(text) };
  const examples = [{ title: "In the text", claim: longestSentence(documents[0]), ...scope }];
  if (documents.length === 1) return examples;
  return [...examples, { title: "From another document", claim: longestSentence(documents[1]), ...scope }];
}

/**
 * @param {Corpus} corpus
 * @returns {Example[]}
 */
function questionsFrom(corpus) {
  const about = basesOf(corpus)
    .slice(0, 3)
    .map(({ name, dataset }) => {
      const subject = corpus.documents.find((document) => document.dataset === dataset)?.title;
      return { title: name, question: `What should I know about ${subject}?` };
    });
  return [...about, { title: "Small talk", question: "Thanks, have a lovely afternoon!" }];
}

/** @param {string} text */
const excerptOf = (text) => text.trim().slice(0, EXCERPT_CHARACTERS).toWellFormed();

/** @param {Document} document Headings and list items are short, so the longest is likely to state something. */
function longestSentence({ text }) {
  const excerpt = excerptOf(text);
  const sentences = splitSentences(excerpt).map(({ start, end }) => tidy(excerpt.slice(start, end)));
  return sentences.slice(0, 6).reduce((best, sentence) => (sentence.length > best.length ? sentence : best), "");
}
