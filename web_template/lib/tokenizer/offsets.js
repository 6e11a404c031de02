/** What a post-processor does to the tokens' offsets. */

/** @typedef {{id: number, start: number, end: number, word: number}} Located By code points. `word` counts from 0. */

const SPACE = /[\p{White_Space}Ġ]/u;

/** @param {string[]} characters */
function countSpaces(characters) {
  const first = characters.findIndex((character) => !SPACE.test(character));
  return first < 0 ? characters.length : first;
}

/**
 * Makes a function that takes the spaces at a token's ends out of its offsets, if the tokenizer is set to.
 * @param {any} config The post-processor's entry in `tokenizer.json`.
 * @returns {(token: Located, text: string, isFirst: boolean) => void}
 */
export function offsetTrimmer(config) {
  if (config?.type === "Sequence") {
    const steps = Array.from(config.processors, offsetTrimmer);
    return (...given) => {
      for (const step of steps) step(...given);
    };
  }
  return (token, text, isFirst) => {
    if (!config?.trim_offsets) return;
    const characters = [...text];
    const [leading, trailing] = [characters, characters.toReversed()].map(countSpaces);
    // One space before a text is taken for the tokenizer's own.
    const isOwn = (isFirst || token.start === 0) && config.add_prefix_space && leading === 1;
    if (leading > 0 && !isOwn) token.start = Math.min(token.start + leading, token.end);
    if (trailing > 0 && token.end >= trailing) token.end = Math.max(token.end - trailing, token.start);
  };
}
