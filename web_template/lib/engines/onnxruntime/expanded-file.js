/** A weight file that exists nowhere: each of its matrices is expanded from the stored ones as the runtime asks for it. */

import { discard } from "../discard.js";
import { BLOCK, expandInto } from "./dequantize.js";
import { widenInto } from "./widen.js";

/** @import { Readable } from "./virtual-files.js" */

/** @typedef {[file: string, offset: number, length: number]} Span */

/**
 * See exporter/passes/weight_expansion.py.
 * @typedef {object} ExpandedMatrix
 * @property {number} offset
 * @property {number} inputs
 * @property {number} outputs
 * @property {number} bits
 * @property {Span} values
 * @property {Span} scales
 * @property {Span | null} row_scales
 * @property {Span | null} zero_points
 */

/** @typedef {{file: string, matrices: ExpandedMatrix[]}} Plan */

/** @param {ExpandedMatrix} matrix */
const endOf = ({ offset, inputs, outputs }) => offset + inputs * outputs * 4;

/**
 * @param {Plan} plan
 * @param {Map<string, Readable>} stored
 * @returns {Readable}
 */
export function expandedFile({ matrices }, stored) {
  const byOffset = new Map(matrices.map((matrix) => [matrix.offset, matrix]));
  // Shared by all matrices, since fresh memory costs as much as filling it.
  const floats = new Float32Array(Math.max(...matrices.map(({ inputs, outputs }) => (inputs + BLOCK) * outputs)));
  /** @param {Span} span The result lasts until the next call. */
  const bytesAt = ([file, offset, length]) => /** @type {Readable} */ (stored.get(file)).read(offset, length);

  /** @param {ExpandedMatrix} matrix */
  function scalesOf({ inputs, outputs, scales: span, row_scales }) {
    const blocks = Math.ceil(inputs / BLOCK);
    const scales = new Float32Array(outputs * blocks);
    if (!row_scales) {
      widenInto(bytesAt(span), 0, new Uint8Array(scales.buffer));
      return scales;
    }
    scales.set(bytesAt(span));
    const ofRows = new Float32Array(bytesAt(row_scales).slice().buffer);
    for (let row = 0; row < outputs; row++) {
      for (let index = row * blocks; index < (row + 1) * blocks; index++) scales[index] *= ofRows[row];
    }
    return scales;
  }

  return {
    byteLength: Math.max(...matrices.map(endOf)),
    read(begin, size) {
      const end = begin + size;
      const matrix = byOffset.get(begin);
      if (!matrix || endOf(matrix) !== end)
        throw new RangeError(`No expanded matrix lies at bytes ${begin} to ${end}.`);
      const { inputs, outputs, bits } = matrix;
      const scales = scalesOf(matrix);
      const zeroPoints = matrix.zero_points && bytesAt(matrix.zero_points).slice();
      const { buffer, byteOffset, length } = bytesAt(matrix.values);
      const words = new Int32Array(buffer, byteOffset, length / 4);
      expandInto({ inputs, outputs, bits, words, scales, zeroPoints }, floats);
      return new Uint8Array(floats.buffer, 0, size);
    },
    close: () => discard(new Uint8Array(floats.buffer)),
  };
}
