/**
 * A tokenizer that gives the same ids and text as Python's. The modules in tokenizer/ follow the Rust library step by
 * step, and `@huggingface/tokenizers` translates its patterns.
 */

import { addedTokenSplitter } from "./tokenizer/added-tokens.js";
import { bpeEncoder } from "./tokenizer/bpe.js";
import { createDecoder, withoutSpacing } from "./tokenizer/decoders.js";
import { unknownId, unknownStep } from "./tokenizer/faults.js";
import { MAX_KEY_LENGTH, remembering } from "./tokenizer/memoize.js";
import { createNormalizer } from "./tokenizer/normalizers.js";
import { offsetTrimmer } from "./tokenizer/offsets.js";
import { isPairAt, patternCompiler } from "./tokenizer/patterns.js";
import { createPreTokenizer } from "./tokenizer/pre-tokenizers.js";
import { unigramEncoder } from "./tokenizer/unigram.js";
import { wordPieceEncoder } from "./tokenizer/word-piece.js";
import { unicodePattern } from "./unicode-pattern.js";

/** @import { AddedToken } from "./tokenizer/added-tokens.js" */
/** @import { Located } from "./tokenizer/offsets.js" */
/** @import { Piece } from "./tokenizer/pieces.js" */

/** @typedef {(word: string, spans?: [number, number][]) => Iterable<number>} EncodeWord It adds each token's to `spans`. */

/**
 * @typedef {object} Excerpt
 * @property {number[]} tokens The first or last ids of a text, exactly as `encode` gives them.
 * @property {() => number} count How many the whole text has. It may have to read on to the end.
 */

/**
 * @typedef {object} Tokenizer
 * @property {(text: string) => number[]} encode Adds no special tokens.
 * @property {(text: string, limit: number, fromEnd?: boolean) => Excerpt} excerpt Holds no more than `limit` ids.
 * @property {(ids: number[]) => string} decode Keeps special tokens.
 * @property {(text: string) => Located[]} locate `encode`, with each token's offsets.
 * @property {(id: number) => string} tokenOf
 * @property {(tokens: string[]) => string} join Transformers' `convert_tokens_to_string`.
 * @property {boolean} marksSubwords Whether a token within a word has a prefix.
 */

const LONE_SURROGATE = unicodePattern(/\p{Surrogate}/gu);

/**
 * @param {any} config
 * @param {Map<string, number>} ids
 * @returns {EncodeWord}
 */
function wordEncoder(config, ids) {
  switch (config.type) {
    case "BPE":
      return bpeEncoder(config, ids);
    case "Unigram":
      return unigramEncoder(config, ids);
    case "WordLevel":
      return (word, spans) => {
        spans?.push([0, word.length]);
        return [ids.get(word) ?? unknownId(ids.get(config.unk_token), word)];
      };
    case "WordPiece":
      return wordPieceEncoder(config, ids);
    default:
      throw unknownStep("model", config);
  }
}

/**
 * @param {Iterable<number>} stream
 * @param {number} limit
 * @param {boolean} fromEnd
 * @returns {Excerpt}
 */
function excerptOf(stream, limit, fromEnd) {
  const iterator = stream[Symbol.iterator]();
  /** @type {number[]} */
  const tokens = [];
  let count = 0;
  while (fromEnd || count < limit) {
    const { done, value } = iterator.next();
    if (done) break;
    count += 1;
    if (tokens.push(value) > 2 * limit) tokens.splice(0, limit + 1);
  }
  return {
    tokens: tokens.slice(Math.max(0, tokens.length - limit)),
    count() {
      while (!iterator.next().done) count += 1;
      return count;
    },
  };
}

/**
 * @param {typeof import("@huggingface/tokenizers")} library
 * @param {any} definition The contents of an export's `tokenizer.json`.
 * @param {{cleanUpSpaces?: boolean}} [options] `cleanUpSpaces` is Python's `clean_up_tokenization_spaces`.
 * @returns {Tokenizer}
 */
export function createTokenizer(library, definition, { cleanUpSpaces = false } = {}) {
  const { model } = definition;
  const compile = patternCompiler(library);
  const normalize = createNormalizer(definition.normalizer, compile);
  const preTokenize = createPreTokenizer(definition.pre_tokenizer, compile);
  const decodeTokens = createDecoder(definition.decoder, compile);
  const trimOffsets = offsetTrimmer(definition.post_processor);

  /** @type {[string, number][]} */
  const vocabulary = Array.isArray(model.vocab)
    ? Array.from(model.vocab, ([piece], id) => [piece, id])
    : Object.entries(model.vocab);
  const encodeWord = wordEncoder(model, new Map(vocabulary));
  const encodeShortWord = remembering((word) => [...encodeWord(word)]);

  const added = /** @type {AddedToken[]} */ (definition.added_tokens).map((token) =>
    token.normalized ? { ...token, content: normalize({ text: token.content, head: 0 }).text } : token,
  );
  const splitRaw = addedTokenSplitter(added.filter((token) => !token.normalized));
  const splitNormalized = addedTokenSplitter(added.filter((token) => token.normalized));

  /** @type {string[]} */
  const tokensById = [];
  for (const [token, id] of vocabulary) tokensById[id] = token;
  for (const { content, id } of added) tokensById[id] = content;

  /**
   * The words, and the added tokens with their ids.
   * @param {string} input
   * @param {number[]} [origins]
   * @returns {Generator<Piece & {id?: number}>}
   */
  function* wordsOf(input, origins) {
    // Half an emoji, as `slice` can leave behind, has no UTF-8 form.
    const text = input.replace(LONE_SURROGATE, "\ufffd");
    for (const raw of splitRaw({ text, head: isPairAt(text, 0) ? 2 : 1, origins })) {
      for (const piece of raw.id === undefined ? splitNormalized(normalize(raw)) : [raw]) {
        yield* piece.id === undefined ? preTokenize(piece) : [piece];
      }
    }
  }

  /** @param {string} input */
  function* stream(input) {
    for (const { text, id } of wordsOf(input)) {
      if (id !== undefined) yield id;
      else yield* text.length > MAX_KEY_LENGTH ? encodeWord(text) : encodeShortWord(text);
    }
  }

  /** @param {string} input */
  function locate(input) {
    /** @type {Located[]} */
    const tokens = [];
    const counted = [...input].flatMap(({ length }, index) => (length === 1 ? index : [index, index]));
    let word = 0;
    for (const { text, id: addedId, origins = [] } of wordsOf(input, counted)) {
      /** @type {[number, number][]} */
      const spans = addedId === undefined ? [] : [[0, text.length]];
      for (const [i, id] of (addedId === undefined ? [...encodeWord(text, spans)] : [addedId]).entries()) {
        const token = { id, start: origins[spans[i][0]], end: origins[spans[i][1] - 1] + 1, word };
        trimOffsets(token, addedId === undefined ? tokensById[id] : text, tokens.length === 0);
        tokens.push(token);
      }
      word += 1;
    }
    return tokens;
  }

  /** @param {string[]} tokens */
  const join = (tokens) => decodeTokens(tokens).join("");

  return {
    encode: (text) => [...stream(text)],
    excerpt: (text, limit, fromEnd = false) => excerptOf(stream(text), limit, fromEnd),
    locate,
    tokenOf: (id) => tokensById[id],
    join,
    marksSubwords: Boolean(model.continuing_subword_prefix),

    decode(ids) {
      const text = join(ids.flatMap((id) => tokensById[id] ?? []));
      // Transformers 5 ignores the setting for BPE, where it would remove spaces that the text really had.
      return cleanUpSpaces && model.type !== "BPE" ? withoutSpacing(text) : text;
    },
  };
}
