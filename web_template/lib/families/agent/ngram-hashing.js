/** Text as a bag of hashed character n-grams, which is all that the tool tower knows of a tool. */

import { unit } from "./vectors.js";

/** @import { Tool } from "./tools/definitions.js" */

/**
 * zlib's checksum.
 * @param {string} ascii
 */
function crc32(ascii) {
  let crc = -1;
  for (let at = 0; at < ascii.length; at++) {
    crc ^= ascii.charCodeAt(at);
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

/**
 * @param {string} text
 * @param {number} width
 */
export function hashText(text, width) {
  const words = text.toLowerCase().replace(/[^a-z0-9]+/g, " ");
  const padded = ` ${words.trim()} `;
  const counts = new Float64Array(width);
  for (const size of [3, 4, 5]) {
    for (let start = 0; start + size <= padded.length; start++)
      counts[crc32(padded.slice(start, start + size)) % width]++;
  }
  return unit(counts);
}

/**
 * @param {Tool} tool
 * @param {number} width
 */
export function hashTool({ name, description, examples }, width) {
  const total = hashText(`${name} ${description}`, width);
  for (const example of examples) {
    const hashed = hashText(example, width);
    for (let bucket = 0; bucket < width; bucket++) total[bucket] += hashed[bucket] / examples.length;
  }
  return unit(total);
}
