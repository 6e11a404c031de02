/** fp16 weights to fp32, for backends without fp16 arithmetic. */

/** @type {Float32Array | undefined} */
let valueOfBits;

/** @param {number} bits */
function decodeHalf(bits) {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 0x1f;
  const fraction = (bits & 0x3ff) / 1024;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return exponent === 0 ? sign * fraction * 2 ** -14 : sign * (1 + fraction) * 2 ** (exponent - 15);
}

/**
 * @param {Uint8Array} halves A slice of fp16 data.
 * @param {number} offset Where the slice starts in that data, in bytes.
 * @param {Uint8Array} widened The whole of it in fp32, which is twice as long.
 */
export function widenInto(halves, offset, widened) {
  valueOfBits ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => decodeHalf(bits));
  const table = valueOfBits;
  const source = new Uint16Array(halves.buffer, halves.byteOffset, halves.length / 2);
  const target = new Float32Array(widened.buffer, 2 * offset, source.length);
  for (let index = 0; index < source.length; index++) target[index] = table[source[index]];
}
