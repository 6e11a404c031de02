/** Unpacks a part's narrow weights to a byte each. The format is described in tabship/core/bit_packing.py. */

/** @import { Part } from "../site/index.js" */

/**
 * A stretch of a part that is stored in one way. With 8 bits, it is stored as it is.
 * @typedef {{offset: number, length: number, storedAt: number, storedLength: number, bits: number, lowest: number}} Run
 */

const STRIPS = 8;
const IN_EACH_BYTE = 0x01010101;

/** @param {Part} part */
export function runsOf({ bytes, narrow }) {
  /** @type {Run[]} */
  const runs = [];
  let [offset, storedAt] = [0, 0];
  /** @param {number} length */
  const add = (length, bits = 8, lowest = 0) => {
    const storedLength = (length * bits) / STRIPS;
    if (length > 0) runs.push({ offset, length, storedAt, storedLength, bits, lowest });
    offset += length;
    storedAt += storedLength;
  };
  for (const [start, length, bits, lowest] of narrow ?? []) {
    add(start - offset);
    add(length, bits, lowest);
  }
  add(bytes - storedAt);
  return runs;
}

/** @param {Part} part */
export const unpackedLength = (part) => runsOf(part).reduce((total, { length }) => total + length, 0);

/**
 * @param {Run} run
 * @param {Uint8Array} stored Its own bytes.
 * @param {Uint8Array} target
 */
export function unpackRun({ length, bits, lowest }, stored, target) {
  if (bits === 8) return target.set(stored);
  const [from, to] = [stored, target].map((view) => new Int32Array(view.buffer, view.byteOffset, view.length / 4));
  const [words, base, mask] = [length / STRIPS / 4, (lowest * IN_EACH_BYTE) | 0, 2 ** bits - 1];
  for (let strip = 0; strip < STRIPS; strip++) {
    // A value begins in one stored strip, and may end in the next.
    const [first, shift] = [(strip * bits) >> 3, (strip * bits) & 7];
    const lowBits = mask & (0xff >> shift);
    const [lowMask, highMask] = [lowBits * IN_EACH_BYTE, (mask - lowBits) * IN_EACH_BYTE];
    const [low, high, start] = [first * words, Math.min(first + 1, bits - 1) * words, strip * words];
    for (let i = 0; i < words; i++) {
      to[start + i] = (((from[low + i] >>> shift) & lowMask) | ((from[high + i] << (8 - shift)) & highMask)) + base;
    }
  }
}

/**
 * @param {Part} part
 * @param {Uint8Array} stored
 */
export function unpack(part, stored) {
  const bytes = new Uint8Array(unpackedLength(part));
  for (const run of runsOf(part)) {
    const { offset, length, storedAt, storedLength } = run;
    unpackRun(run, stored.subarray(storedAt, storedAt + storedLength), bytes.subarray(offset, offset + length));
  }
  return bytes;
}
