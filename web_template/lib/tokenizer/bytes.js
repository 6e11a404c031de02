/** The two ways in which a vocabulary spells bytes. */

const encoder = new TextEncoder();
// Every unit of these lies below U+0144.
const unitsDecoder = new TextDecoder("utf-16le");
const lenientDecoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** GPT-2's alphabet: a byte that prints stands for itself, and the others take the characters from U+0100 on. */
const UNIT_OF_BYTE = new Uint16Array(256);
for (let byte = 0, spare = 0x100; byte < 256; byte++) {
  UNIT_OF_BYTE[byte] = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad) ? byte : spare++;
}
const BYTE_OF_CHARACTER = new Map(Array.from(UNIT_OF_BYTE, (unit, byte) => [String.fromCharCode(unit), byte]));

/** @param {string} text */
export function toByteLevel(text) {
  if (!/[^ -~]/.test(text)) return text.replaceAll(" ", "Ġ");
  const units = new Uint16Array(encoder.encode(text));
  for (let i = 0; i < units.length; i++) units[i] = UNIT_OF_BYTE[units[i]];
  return unitsDecoder.decode(units);
}

/**
 * A token with a character outside the alphabet stands for itself.
 * @param {string[]} tokens
 */
export function fromByteLevel(tokens) {
  const bytes = tokens.flatMap((token) => {
    const found = Array.from(token, (character) => BYTE_OF_CHARACTER.get(character));
    return found.every((byte) => byte !== undefined) ? found : [...encoder.encode(token)];
  });
  return lenientDecoder.decode(Uint8Array.from(bytes));
}

/**
 * The ids of a text's bytes, as tokens such as `<0x0A>`, or null if the vocabulary lacks one.
 * @param {string} text
 * @param {Map<string, number>} ids
 */
export function byteFallback(text, ids) {
  const spell = (/** @type {number} */ byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, "0")}>`;
  const found = Array.from(encoder.encode(text), (byte) => ids.get(spell(byte)));
  return found.every((id) => id !== undefined) ? found : null;
}
