/** Bringing a call's results back, all in one wait. */

import { hurried, roomFor } from "./device.js";

/** @import { Tensor } from "../../types.js" */
/** @import { Submissions } from "./submissions.js" */

/** @param {number[]} dims */
export const bytesOf = (dims) => dims.reduce((total, length) => total * length, 4);

export class Readbacks {
  #device;
  /** @type {GPUBuffer | undefined} */
  #spare;

  /** @param {GPUDevice} device */
  constructor(device) {
    this.#device = device;
  }

  /**
   * @param {number} bytes Of all that will be added.
   * @param {Submissions} submissions
   */
  open(bytes, submissions) {
    if (this.#spare && this.#spare.size < bytes) this.clear();
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const buffer = this.#spare ?? this.#device.createBuffer({ size: roomFor(this.#device, bytes), usage });
    this.#spare = undefined;
    /** @type {{start: number, dims: number[]}[]} */
    const added = [];
    let end = 0;
    return {
      /** @type {(source: GPUBuffer, dims: number[]) => void} */
      add(source, dims) {
        submissions.copy(source, 0, buffer, end, bytesOf(dims));
        added.push({ start: end, dims });
        end += bytesOf(dims);
      },

      /** @returns {Promise<Tensor[]>} */
      read: async () => {
        submissions.send();
        await hurried(this.#device, buffer.mapAsync(GPUMapMode.READ, 0, end));
        const mapped = buffer.getMappedRange(0, end);
        const tensors = added.map(({ start, dims }) => ({
          data: new Float32Array(mapped.slice(start, start + bytesOf(dims))),
          dims,
        }));
        buffer.unmap();
        this.clear();
        this.#spare = buffer;
        return tensors;
      },
    };
  }

  clear() {
    this.#spare?.destroy();
    this.#spare = undefined;
  }
}
