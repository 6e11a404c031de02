/** A weight file that stays in the browser's cache, on disk, while the runtime reads it a tensor at a time. */

import { widenInto } from "./widen.js";

const READ_BYTES = 4 * 2 ** 20;

/**
 * Frees a buffer now. Only for one that no browser API has seen: Chromium holds on to those regardless, and detaching
 * them merely hides their size from the garbage collector.
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export function discard(bytes) {
  if (bytes.length > 0) bytes.buffer.transfer?.(0);
}

/** @type {MessagePort | undefined} */
let deadEnd;

/**
 * Frees a buffer that a browser API has seen, by sending it where nobody listens. That costs a copy.
 * @param {Uint8Array} bytes
 */
function discardShared(bytes) {
  if (!deadEnd) {
    const { port1, port2 } = new MessageChannel();
    port2.close();
    deadEnd = port1;
  }
  deadEnd.postMessage(null, [bytes.buffer]);
}

/**
 * onnxruntime-web 1.31.1 takes external data only as a `Uint8Array`, of which it asks nothing but `byteLength` and a
 * `subarray` for each tensor, copied at once. Answering those two spares the tab a second copy of all the weights.
 */
export class VirtualFile extends Uint8Array {
  /** @param {number} byteLength */
  constructor(byteLength) {
    super(0);
    Object.defineProperty(this, "byteLength", { value: byteLength });
  }

  close() {}
}

export class WeightFile extends VirtualFile {
  /** @type {{offset: number, length: number, content: Blob | Uint8Array}[]} */
  #parts = [];
  #widen;
  #lastRead = new Uint8Array();

  /**
   * @param {number} storedBytes
   * @param {boolean} widen The file holds fp16, and is read as fp32.
   */
  constructor(storedBytes, widen) {
    super(storedBytes * (widen ? 2 : 1));
    this.#widen = widen;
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

  /** The result lasts until the next call. */
  subarray(begin = 0, end = this.byteLength) {
    discard(this.#lastRead);
    const tensor = new Uint8Array(end - begin);
    this.#lastRead = tensor;
    const [first, last] = this.#widen ? [begin / 2, end / 2] : [begin, end];
    for (const { offset, length, content } of this.#parts) {
      const stop = Math.min(last - offset, length);
      for (let from = Math.max(first - offset, 0); from < stop; from += READ_BYTES) {
        const to = Math.min(from + READ_BYTES, stop);
        const piece = content instanceof Blob ? readNow(content.slice(from, to)) : content.subarray(from, to);
        if (this.#widen) widenInto(piece, offset + from - first, tensor);
        else tensor.set(piece, offset + from - first);
        if (content instanceof Blob) discardShared(piece);
      }
    }
    return tensor;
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
