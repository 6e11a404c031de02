/** A weight file that stays in the browser's cache, on disk, while an engine reads it a tensor at a time. */

import { discard, discardShared } from "../discard.js";

const PIECE_BYTES = 4 * 2 ** 20;

export class WeightReader {
  /** @type {{offset: number, length: number, content: Blob | Uint8Array<ArrayBuffer>}[]} */
  #parts = [];
  #lastRead = new Uint8Array();

  /** @param {number} byteLength */
  constructor(byteLength) {
    this.byteLength = byteLength;
  }

  /**
   * Takes a verified part, and with it the ownership of `bytes`.
   * @param {number} offset
   * @param {Uint8Array<ArrayBuffer>} bytes
   * @param {Blob} [cached] The same bytes, if the cache has them.
   */
  add(offset, bytes, cached) {
    this.#parts.push({ offset, length: bytes.length, content: cached ?? bytes });
    if (cached) discardShared(bytes);
  }

  /** @type {(offset: number, length: number) => Uint8Array} The result lasts until the next call. */
  read(offset, length) {
    discard(this.#lastRead);
    this.#lastRead = new Uint8Array(length);
    this.stream(offset, length, (piece, at) => this.#lastRead.set(piece, at));
    return this.#lastRead;
  }

  /**
   * The same bytes in small pieces, in no particular order, for a caller that would not hold them whole.
   * @param {number} offset
   * @param {number} length
   * @param {(piece: Uint8Array, at: number) => void} onPiece `at` counts from `offset`. A piece lasts for the call.
   */
  stream(offset, length, onPiece) {
    for (const { content, ...part } of this.#parts) {
      const stop = Math.min(offset + length - part.offset, part.length);
      for (let from = Math.max(offset - part.offset, 0); from < stop; from += PIECE_BYTES) {
        const to = Math.min(from + PIECE_BYTES, stop);
        const piece = content instanceof Blob ? readNow(content.slice(from, to)) : content.subarray(from, to);
        onPiece(piece, part.offset + from - offset);
        if (content instanceof Blob) discardShared(piece);
      }
    }
  }

  close() {
    discard(this.#lastRead);
    this.#parts = [];
  }
}

/** @param {Blob} blob */
function readNow(blob) {
  // Only workers have this reader, so the page's types lack it.
  const reader = new /** @type {any} */ (globalThis).FileReaderSync();
  return new Uint8Array(/** @type {ArrayBuffer} */ (reader.readAsArrayBuffer(blob)));
}
