/** Quantized blocks to a matrix of floats, transposed as MatMul wants it. */

/**
 * A matrix as onnxruntime's MatMulNBits takes it: for each output, a row of blocks of 32 integers.
 * @typedef {object} Blocks
 * @property {number} inputs
 * @property {number} outputs
 * @property {number} bits 4 or 8. The low bits of a byte come first.
 * @property {Int32Array} words The integers.
 * @property {Float32Array} scales One for each block.
 * @property {Uint8Array | null} zeroPoints One for each block, in rows of whole bytes. Without them, the middle value.
 */

export const BLOCK = 32;
// Rows are read a few at a time, so that both they and the columns that they become stay in the processor's cache.
const TILE = 32;
const tileScales = new Float32Array(TILE);
const tileZeros = new Int32Array(TILE);

/**
 * @param {Blocks} matrix
 * @param {Float32Array} target Gets `inputs` rows of `outputs`, and needs room for those of a whole last block.
 */
export function expandInto({ inputs, outputs, bits, words, scales, zeroPoints }, target) {
  const blocks = Math.ceil(inputs / BLOCK);
  const zeroBytes = Math.ceil((blocks * bits) / 8);
  const mask = 2 ** bits - 1;
  tileZeros.fill(2 ** (bits - 1));
  for (let block = 0; block < blocks; block++) {
    for (let first = 0; first < outputs; first += TILE) {
      const count = Math.min(TILE, outputs - first);
      for (let row = 0; row < count; row++) {
        tileScales[row] = scales[(first + row) * blocks + block];
        if (!zeroPoints) continue;
        tileZeros[row] = (zeroPoints[(first + row) * zeroBytes + ((block * bits) >> 3)] >> ((block * bits) & 7)) & mask;
      }
      // A block of 32 integers fills as many words as an integer has bits.
      const [source, stride] = [(first * blocks + block) * bits, blocks * bits];
      expandTile(words, source, stride, bits, target, block * BLOCK * outputs + first, outputs, count);
    }
  }
}

/**
 * One block of each of `count` rows, four integers at a time.
 * @param {Int32Array} words
 * @param {number} source The first row's first word.
 * @param {number} stride Words from one row to the next.
 * @param {number} bits
 * @param {Float32Array} target
 * @param {number} corner Where the first row's first integer goes.
 * @param {number} width
 * @param {number} count
 */
function expandTile(words, source, stride, bits, target, corner, width, count) {
  const mask = (1 << bits) - 1;
  for (let column = 0; column < BLOCK; column += 4) {
    const shift = (column * bits) & 31;
    let from = source + ((column * bits) >> 5);
    let to = corner + column * width;
    for (let row = 0; row < count; row++, from += stride, to++) {
      const four = words[from] >> shift;
      const scale = tileScales[row];
      const zero = tileZeros[row];
      target[to] = Math.fround((four & mask) - zero) * scale;
      target[to + width] = Math.fround(((four >> bits) & mask) - zero) * scale;
      target[to + 2 * width] = Math.fround(((four >> (2 * bits)) & mask) - zero) * scale;
      target[to + 3 * width] = Math.fround(((four >> (3 * bits)) & mask) - zero) * scale;
    }
  }
}
