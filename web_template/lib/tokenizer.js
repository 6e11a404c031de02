/**
 * A tokenizer that gives the same ids and text as Python's.
 *
 * `@huggingface/tokenizers` 0.2.0 supplies the normalizer, pre-tokenizer, model and decoder. This module mends those
 * that differ from the Rust library, and finds added tokens itself.
 */

/**
 * @typedef {object} Tokenizer
 * @property {(text: string) => number[]} encode Adds no special tokens.
 * @property {(ids: number[]) => string} decode Keeps special tokens.
 */

/**
 * @typedef {object} AddedToken
 * @property {number} id
 * @property {string} content
 * @property {boolean} normalized
 * @property {boolean} single_word
 * @property {boolean} lstrip
 * @property {boolean} rstrip
 */

/** @typedef {{start: number, text: string} | number} Piece Text that is still to be encoded, or an added token's id. */

// JavaScript's \s and trim() take U+FEFF and leave U+0085; Rust does the opposite.
const SPACE = /\p{White_Space}/u;
const BYTE_LEVEL_WORD =
  /'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+/gu;
const WORD_CHAR = "[\\p{Alphabetic}\\p{M}\\p{Nd}\\p{Pc}\\p{Join_Control}]";
const ENDS_IN_WORD = new RegExp(`${WORD_CHAR}$`, "u");
const STARTS_IN_WORD = new RegExp(`^${WORD_CHAR}`, "u");
const LONE_SURROGATE = /\p{Surrogate}/gu;
const CLEAN_UPS = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];

// Rust normalizes by Unicode 9, so it neither reorders nor composes these, which came later (up to Unicode 17).
const NEWER_THAN_RUST = `7fd 897-89f 8ca-8d3 9fe c3c d3b-d3c eba 1715 1abf-1aff 1df6-1dfa a82c 105c0-105ff 10d24-10d27
  10d69-10d6d 10eab-10eac 10efa-10eff 10f46-10f50 10f82-10f85 11070 1133b 11380-113ff 1145e 11839-1183a 11900-1195f
  119e0 11a34 11a47 11a99 11d42-11d45 11d97 11f41-11f42 16100-1613f 16d40-16d7f 16ff0-16ff1 1e08f 1e130-1e136 1e2ae
  1e2ec-1e2ef 1e4ec-1e4ef 1e5ee-1e5ef 1e6e3-1e6f5`;
const KNOWN_TO_RUST = new RegExp(`[^${NEWER_THAN_RUST.replace(/(\w+)\s*/g, "\\u{$1}")}]+`, "gu");

/** @param {string} text */
function escapePattern(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/**
 * Makes a function that cuts text at the leftmost, longest added tokens.
 * @param {AddedToken[]} tokens
 * @returns {(text: string) => Piece[]}
 */
function addedTokenSplitter(tokens) {
  const byContent = new Map(tokens.filter((token) => token.content).map((token) => [token.content, token]));
  const longestFirst = [...byContent.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map(escapePattern).join("|") || "(?!)", "g");

  return (text) => {
    /** @type {Piece[]} */
    const pieces = [];
    let done = 0;
    for (const match of text.matchAll(pattern)) {
      const token = /** @type {AddedToken} */ (byContent.get(match[0]));
      let start = match.index;
      let end = start + match[0].length;
      if (token.single_word) {
        const before = text.slice(Math.max(0, start - 2), start);
        if (ENDS_IN_WORD.test(before) || STARTS_IN_WORD.test(text.slice(end, end + 2))) continue;
      }
      while (token.lstrip && start > done && SPACE.test(text[start - 1])) start -= 1;
      while (token.rstrip && end < text.length && SPACE.test(text[end])) end += 1;
      if (start > done) pieces.push({ start: done, text: text.slice(done, start) });
      pieces.push(token.id);
      done = end;
    }
    if (done < text.length) pieces.push({ start: done, text: text.slice(done) });
    return pieces;
  };
}

/**
 * @param {any} step The library's object. What needs mending is not in its public types.
 * @param {any} config The step's entry in `tokenizer.json`.
 */
function mendPreTokenizer(step, config) {
  if (config?.type === "Sequence") {
    for (const [i, inner] of config.pretokenizers.entries()) mendPreTokenizer(step.tokenizers[i], inner);
  } else if (config?.type === "ByteLevel") {
    step.pattern = BYTE_LEVEL_WORD;
  } else if (config?.type === "Metaspace" && config.split !== false) {
    // The library ignores `split`, which lets merges cross from one word into the next.
    const whole = step.pre_tokenize_text.bind(step);
    const wordStart = new RegExp(`(?=${escapePattern(step.replacement)})`, "u");
    /** @type {(text: string, options: unknown) => string[]} */
    const split = (text, options) => whole(text, options)[0].split(wordStart);
    step.pre_tokenize_text = split;
  }
}

/**
 * @param {any} step
 * @param {any} config
 */
function mendDecoder(step, config) {
  if (config?.type === "Sequence") {
    for (const [i, inner] of config.decoders.entries()) mendDecoder(step.decoders[i], inner);
  } else if (config?.type === "ByteFallback") {
    // When a run of byte tokens is cut in mid-character, Rust gives up on every byte of the run.
    const strict = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    step.text_decoder = {
      /** @param {Uint8Array} bytes */
      decode(bytes) {
        try {
          return strict.decode(bytes);
        } catch {
          return "\ufffd".repeat(bytes.length);
        }
      },
    };
  }
}

/**
 * @param {typeof import("@huggingface/tokenizers")} library
 * @param {any} definition The contents of `tokenizer.json`.
 * @param {{cleanUpSpaces?: boolean}} [options] `cleanUpSpaces` is Python's `clean_up_tokenization_spaces`.
 * @returns {Tokenizer}
 */
export function createTokenizer(library, definition, { cleanUpSpaces = false } = {}) {
  const inner = new library.Tokenizer(definition, {});
  mendPreTokenizer(inner.pre_tokenizer, definition.pre_tokenizer);
  mendDecoder(inner.decoder, definition.decoder);
  const model = /** @type {NonNullable<typeof inner.model>} */ (inner.model);

  /** @param {string} text */
  function normalize(text) {
    if (definition.normalizer?.type === "NFC") return text.replace(KNOWN_TO_RUST, (run) => run.normalize("NFC"));
    return inner.normalizer?.normalize(text) ?? text;
  }

  /** @type {AddedToken[]} */
  const added = definition.added_tokens;
  const splitRaw = addedTokenSplitter(added.filter((token) => !token.normalized));
  const splitNormalized = addedTokenSplitter(
    added.filter((token) => token.normalized).map((token) => ({ ...token, content: normalize(token.content) })),
  );

  /**
   * @param {string} text
   * @param {boolean} isFirst Metaspace can be set to mark only the start of the whole input.
   */
  function encodeWords(text, isFirst) {
    const words = inner.pre_tokenizer?.pre_tokenize(text, { section_index: isFirst ? 0 : 1 }) ?? [text];
    return model(words).map((token) => /** @type {number} */ (inner.token_to_id(token) ?? model.unk_token_id));
  }

  // Transformers 5 ignores the setting for BPE, where it would remove spaces that the text really had.
  const cleanUps = cleanUpSpaces && definition.model.type !== "BPE" ? CLEAN_UPS : [];

  return {
    encode(text) {
      // Half an emoji, as `slice` can leave behind, has no UTF-8 form.
      return splitRaw(text.replace(LONE_SURROGATE, "\ufffd")).flatMap((raw) => {
        if (typeof raw === "number") return raw;
        return splitNormalized(normalize(raw.text)).flatMap((piece) =>
          typeof piece === "number" ? piece : encodeWords(piece.text, raw.start + piece.start === 0),
        );
      });
    },

    decode(ids) {
      // The library throws on an empty list.
      if (ids.length === 0) return "";
      const text = inner.decode(ids, { clean_up_tokenization_spaces: false });
      return cleanUps.reduce((cleaned, spaced) => cleaned.replaceAll(spaced, spaced.trim()), text);
    },
  };
}
