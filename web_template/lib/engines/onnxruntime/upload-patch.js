/**
 * onnxruntime-web 1.31.1 sends each weight to the GPU through a staging buffer of its own, and never yields in between.
 * The browser then holds all of them at once, twice over. `writeBuffer` in small pieces waits for the GPU instead.
 */

import { discard } from "./weight-file.js";

const WRITE_BYTES = 2 ** 19;
// The only buffer that the browser sees, so that the others can be discarded.
const outgoing = new Uint8Array(WRITE_BYTES);

/** Stands in for one of the runtime's staging buffers. */
class Staging {
  /**
   * @param {GPUQueue} queue
   * @param {number} size
   */
  constructor(queue, size) {
    this.queue = queue;
    this.bytes = new Uint8Array(size);
  }

  getMappedRange() {
    return this.bytes.buffer;
  }

  unmap() {}

  destroy() {
    discard(this.bytes);
  }

  /** @param {GPUBuffer} target */
  writeTo(target) {
    for (let offset = 0; offset < this.bytes.length; offset += WRITE_BYTES) {
      const piece = this.bytes.subarray(offset, offset + WRITE_BYTES);
      outgoing.set(piece);
      this.queue.writeBuffer(target, offset, outgoing, 0, piece.length);
    }
  }
}

/** Changes WebGPU for this worker, which nothing but the runtime uses. */
export function streamWeightUploads() {
  const { createBuffer } = GPUDevice.prototype;
  GPUDevice.prototype.createBuffer = function (descriptor) {
    // The runtime's other buffers all come with a label, if an empty one.
    const stagesWeight = descriptor.mappedAtCreation && !("label" in descriptor);
    return stagesWeight
      ? /** @type {any} */ (new Staging(this.queue, descriptor.size))
      : createBuffer.call(this, descriptor);
  };
  const { copyBufferToBuffer } = GPUCommandEncoder.prototype;
  GPUCommandEncoder.prototype.copyBufferToBuffer = function (/** @type {any[]} */ ...args) {
    const [source, , target] = args;
    if (source instanceof Staging) source.writeTo(target);
    else Reflect.apply(copyBufferToBuffer, this, args);
  };
}
