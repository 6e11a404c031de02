/** A weight file that stays in the browser's cache, on disk, while an engine reads it a tensor at a time. */

import { runsOf, unpackRun } from "../../download/bit-packing.js";
import { discard, discardShared } from "../discard.js";

/** @import { Run } from "../../download/bit-packing.js" */
/** @import { Obtained } from "../../download/files.js" */

const PIECE_BYTES = 4 * 2 ** 20;

export class WeightReader {
  /** @type {{offset: number, length: number, content: Blob | Uint8Array<ArrayBuffer>, run?: Run}[]} */
  #parts = [];
  #lastRead = new Uint8Array();
  /** @type {Run | undefined} */
  #lastRun;
  #lastUnpacked = new Uint8Array();

  /** @param {number} byteLength */
  constructor(byteLength) {
    this.byteLength = byteLength;
  }

  /**
   * Takes a verified part, and with it the ownership of its bytes.
   * @param {number} offset
   * @param {Obtained} obtained
   */
  add(offset, { part, bytes, cached }) {
    if (!cached) {
      this.#parts.push({ offset, length: bytes.length, content: bytes });
      return;
    }
    for (const run of runsOf(part)) {
      const content = cached.slice(run.storedAt, run.storedAt + run.storedLength);
      this.#parts.push({ offset: offset + run.offset, length: run.length, content, ...(run.bits < 8 && { run }) });
    }
    discardShared(bytes);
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
    for (const { content: stored, run, ...part } of this.#parts) {
      const [start, stop] = [Math.max(offset - part.offset, 0), Math.min(offset + length - part.offset, part.length)];
      if (start >= stop) continue;
      const content = run ? this.#unpacked(run, /** @type {Blob} */ (stored)) : stored;
      for (let from = start; from < stop; from += PIECE_BYTES) {
        const to = Math.min(from + PIECE_BYTES, stop);
        const piece = content instanceof Blob ? readNow(content.slice(from, to)) : content.subarray(from, to);
        onPiece(piece, part.offset + from - offset);
        if (content instanceof Blob) discardShared(piece);
      }
    }
  }

  /**
   * The last is kept, since a matrix may be read a few rows at a time.
   * @param {Run} run
   * @param {Blob} blob
   */
  #unpacked(run, blob) {
    if (this.#lastRun !== run) {
      discard(this.#lastUnpacked);
      [this.#lastRun, this.#lastUnpacked] = [run, new Uint8Array(run.length)];
      const stored = readNow(blob);
      unpackRun(run, stored, this.#lastUnpacked);
      discardShared(stored);
    }
    return this.#lastUnpacked;
  }

  close() {
    discard(this.#lastRead);
    discard(this.#lastUnpacked);
    this.#parts = [];
  }
}

/** @param {Blob} blob */
function readNow(blob) {
  // Only workers have this reader, so the page's types lack it.
  const reader = new /** @type {any} */ (globalThis).FileReaderSync();
  return new Uint8Array(/** @type {ArrayBuffer} */ (reader.readAsArrayBuffer(blob)));
}
