/** BERT's WordPiece model. */

import { unknownId } from "./faults.js";

/**
 * @param {{unk_token: string, continuing_subword_prefix: string, max_input_chars_per_word: number}} config
 * @param {Map<string, number>} ids
 * @returns {import("../tokenizer.js").EncodeWord}
 */
export function wordPieceEncoder({ unk_token, continuing_subword_prefix, max_input_chars_per_word }, ids) {
  return (word, spans) => {
    const unknown = () => {
      spans?.splice(0, Infinity, [0, word.length]);
      return [unknownId(ids.get(unk_token), word)];
    };
    // A character takes two units at most, so this much shows whether there are too many.
    const characters = [...word.slice(0, 2 * max_input_chars_per_word + 1)];
    if (characters.length > max_input_chars_per_word) return unknown();
    const found = [];
    for (let start = 0, end = characters.length; start < characters.length; ) {
      if (end === start) return unknown();
      const part = characters.slice(start, end).join("");
      const id = ids.get((start > 0 ? continuing_subword_prefix : "") + part);
      if (id === undefined) {
        end -= 1;
      } else {
        found.push(id);
        const at = spans?.at(-1)?.[1] ?? 0;
        spans?.push([at, at + part.length]);
        [start, end] = [end, characters.length];
      }
    }
    return found;
  };
}
