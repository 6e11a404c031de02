/** Mends the pre-tokenizers of `@huggingface/tokenizers` 0.2.0 that differ from Rust's. */

import { CHARACTER, escapePattern } from "./unicode.js";

const { space, word, punctuation } = CHARACTER;
const BYTE_LEVEL_WORD =
  /'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+/gu;

/** @type {Readonly<Record<string, RegExp>>} By type, what the text is split at. A captured separator is a word too. */
const SEPARATORS = Object.freeze({
  BertPreTokenizer: new RegExp(`${space}+|(${punctuation})`, "u"),
  Whitespace: new RegExp(`${space}+|(${word}+)`, "u"),
  WhitespaceSplit: new RegExp(`${space}+`, "u"),
});

/**
 * @param {any} step The library's object. What needs mending is not in its public types.
 * @param {any} config The step's entry in `tokenizer.json`.
 */
export function mendPreTokenizer(step, config) {
  if (config?.type === "Sequence") {
    for (const [i, inner] of config.pretokenizers.entries()) mendPreTokenizer(step.tokenizers[i], inner);
  } else if (config?.type === "ByteLevel") {
    step.pattern = BYTE_LEVEL_WORD;
  } else if (config?.type === "Digits") {
    // The library knows only 0 to 9.
    step.pattern = config.individual_digits ? /\P{N}+|\p{N}/gu : /\P{N}+|\p{N}+/gu;
  } else if (config?.type === "Metaspace" && config.split !== false) {
    // The library ignores `split`, which lets merges cross from one word into the next.
    const whole = step.pre_tokenize_text.bind(step);
    const wordStart = new RegExp(`(?=${escapePattern(step.replacement)})`, "u");
    /** @type {(text: string, options: unknown) => string[]} */
    const split = (text, options) => whole(text, options)[0].split(wordStart);
    step.pre_tokenize_text = split;
  } else if (config && Object.hasOwn(SEPARATORS, config.type)) {
    step.pre_tokenize_text = (/** @type {string} */ text) => text.split(SEPARATORS[config.type]).filter(Boolean);
  }
}
