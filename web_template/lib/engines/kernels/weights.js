/** A model's weights on the GPU. Each part of a file goes there as it arrives, in the form in which it is stored. */

import { storageBuffer } from "./device.js";

/** @import { Plan } from "./plan.js" */

// Smaller writes take three times as long, and larger ones only more shared memory.
const WRITE_BYTES = 4 * 2 ** 20;

export class Weights {
  #queue;
  #ranges;
  /** @type {Map<string, Uint8Array<ArrayBuffer>>} The words in which a part begins or ends, for its neighbour. */
  #edges = new Map();

  /**
   * @param {GPUDevice} device
   * @param {Plan["buffers"]} ranges
   */
  constructor(device, ranges) {
    this.#queue = device.queue;
    this.#ranges = ranges;
    this.buffers = ranges.map(({ bytes }) => storageBuffer(device, bytes));
  }

  /**
   * @param {string} file
   * @param {number} offset
   * @param {Uint8Array<ArrayBuffer>} part
   */
  write(file, offset, part) {
    for (const [index, range] of this.#ranges.entries()) {
      const from = Math.max(offset, range.offset);
      const to = Math.min(offset + part.length, range.offset + range.bytes);
      if (range.file === file)
        this.#writeInto(index, from - range.offset, part.subarray(from - offset, Math.max(from, to) - offset));
    }
  }

  /** @type {(index: number, start: number, bytes: Uint8Array<ArrayBuffer>) => void} A GPU takes only whole words. */
  #writeInto(index, start, bytes) {
    for (let done = 0; done < bytes.length; ) {
      const [within, left] = [(start + done) % 4, bytes.length - done];
      const isEdge = within > 0 || left < 4;
      const piece = bytes.subarray(done, done + (isEdge ? 4 - within : Math.min(left - (left % 4), WRITE_BYTES)));
      const at = start + done - within;
      const words = isEdge ? (this.#edges.get(`${index} ${at}`) ?? new Uint8Array(4)) : piece;
      if (isEdge) {
        words.set(piece, within);
        this.#edges.set(`${index} ${at}`, words);
      }
      this.#queue.writeBuffer(this.buffers[index], at, words);
      done += piece.length;
    }
  }

  release() {
    for (const buffer of this.buffers) buffer.destroy();
  }
}
