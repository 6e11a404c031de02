/** The decoders of the Rust tokenizers library. */

import { unicodePattern } from "../unicode-pattern.js";
import { fromByteLevel } from "./bytes.js";
import { unknownStep } from "./faults.js";
import { replaced } from "./patterns.js";
import { escapePattern } from "./unicode.js";

/** @import { Compile } from "./patterns.js" */

/** @typedef {(tokens: string[]) => string[]} Decode The text is the last step's result, joined. */

const BYTE_TOKEN = /^<0x([0-9A-Fa-f+][0-9A-Fa-f])>$/;
const SPACED = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];
const strictDecoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/**
 * Unlike `replaceAll`, it reads no `$` in the replacement.
 * @type {(text: string, from: string, to: string) => string}
 */
const swap = (text, from, to) => text.replace(unicodePattern(escapePattern(from), "g"), () => to);

/**
 * Transformers' `clean_up_tokenization`.
 * @param {string} text
 */
export const withoutSpacing = (text) => SPACED.reduce((done, spaced) => done.replaceAll(spaced, spaced.trim()), text);

/** @param {string} token */
const cleanedUp = (token) => withoutSpacing(token).replaceAll(" do not", " don't");

/** @type {Decode} */
function joinBytes(tokens) {
  /** @type {(string | number[])[]} */
  const runs = [];
  for (const token of tokens) {
    const byte = Number.parseInt(BYTE_TOKEN.exec(token)?.[1] ?? "", 16);
    const last = runs.at(-1);
    if (Number.isNaN(byte)) runs.push(token);
    else if (Array.isArray(last)) last.push(byte);
    else runs.push([byte]);
  }
  return runs.flatMap((run) => {
    try {
      return typeof run === "string" ? run : strictDecoder.decode(Uint8Array.from(run));
    } catch {
      // When a run is cut in mid-character, Rust gives up on every byte of it.
      return Array.from({ length: run.length }, () => "\ufffd");
    }
  });
}

/**
 * @param {{pad_token: string, word_delimiter_token: string, cleanup: boolean}} config
 * @returns {Decode}
 */
function ctc({ pad_token, word_delimiter_token, cleanup }) {
  return (tokens) =>
    tokens
      .filter((token, i) => token !== tokens[i - 1])
      .map((token) => swap(token, pad_token, ""))
      .map((token) => (cleanup ? swap(cleanedUp(token), word_delimiter_token, " ") : token))
      .filter(Boolean);
}

/**
 * @param {(token: string, index: number, tokens: string[]) => string} change
 * @returns {Decode}
 */
const each = (change) => (tokens) => tokens.map(change);

/**
 * @param {any} config The step's entry in `tokenizer.json`.
 * @param {Compile} compile
 * @returns {Decode}
 */
export function createDecoder(config, compile) {
  switch (config?.type) {
    case undefined:
      return (tokens) => [tokens.join(" ")];
    case "Sequence": {
      const steps = Array.from(config.decoders, (inner) => createDecoder(inner, compile));
      return (tokens) => steps.reduce((result, step) => step(result), tokens);
    }
    case "BPEDecoder":
      return each((token, i, tokens) => swap(token, config.suffix, i === tokens.length - 1 ? "" : " "));
    case "ByteFallback":
      return joinBytes;
    case "ByteLevel":
      return (tokens) => [fromByteLevel(tokens)];
    case "CTC":
      return ctc(config);
    case "Fuse":
      return (tokens) => [tokens.join("")];
    case "Metaspace":
      return each((token, i) =>
        token.replaceAll(config.replacement, i === 0 && config.prepend_scheme !== "never" ? "" : " "),
      );
    case "Replace": {
      const pattern = compile(config.pattern);
      return each((token) => replaced(token, pattern, config.content));
    }
    case "Strip": {
      const leading = new RegExp(`^${escapePattern(config.content)}{0,${config.start}}`, "u");
      return each((token) => token.replace(leading, ""));
    }
    case "WordPiece":
      return each((token, i) => {
        const continued = token.startsWith(config.prefix) ? token.slice(config.prefix.length) : ` ${token}`;
        const spaced = i === 0 ? token : continued;
        return config.cleanup ? cleanedUp(spaced) : spaced;
      });
    default:
      throw unknownStep("decoder", config);
  }
}
