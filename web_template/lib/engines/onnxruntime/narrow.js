/** fp32 weights to fp16, rounded to the nearest, and to even on a tie. */

const SMALLEST_NORMAL = 0x38800000;
const EXPONENT_SHIFT = 0x38000000;
const INFINITY = 0x7c00;

/** @param {Float32Array} floats The first half of its bytes gets the result. */
export function narrowInPlace(floats) {
  const words = new Int32Array(floats.buffer, floats.byteOffset, floats.length);
  const halves = new Uint16Array(floats.buffer, floats.byteOffset, floats.length);
  for (let index = 0; index < words.length; index++) {
    const size = words[index] & 0x7fffffff;
    // Around 0.5, fp32's last place is worth as much as that of the smallest fp16 numbers.
    const half =
      size < SMALLEST_NORMAL
        ? (Math.fround(Math.abs(floats[index]) + 0.5) - 0.5) * 2 ** 24
        : Math.min((size - EXPONENT_SHIFT + 0xfff + ((size >> 13) & 1)) >> 13, INFINITY);
    halves[index] = ((words[index] >> 16) & 0x8000) | half;
  }
}
